"""Which equation defines each discrete variable that no `when` does."""

from collections.abc import Mapping, Sequence

import casadi as ca
from casadi import SX
from msgspec.structs import replace

from luncosim_runtime.modelica.language.context import Pair
from luncosim_runtime.modelica.translate.graphs import Matching
from luncosim_runtime.modelica.translate.refusals import unsupported
from luncosim_runtime.modelica.translate.symbolic import AFFINE, FALSE, degrees, key, keys_in, substitute


def solve_discretes(
    pairs: Sequence[Pair], undefined: Mapping[int, SX], reals: bool
) -> tuple[dict[int, Pair], list[Pair]]:
    """The definitions, by symbol, and the equations that are left. `reals` if a Real is among the undefined."""

    def alone(pair: Pair) -> list[int]:
        return [key(it) for it in (pair.left, pair.right) if type(it) is SX and key(it) in undefined]

    def within(pair: Pair) -> list[int]:
        return [it for it in keys_in(pair.residual) if it in undefined]

    whole = [it for it in pairs if it.type != "Real"]
    chosen = [it for it in pairs if reals and it.type == "Real" and alone(it)]
    # A Real equation may well decide its other side, and an input's default gives way to all else.
    ordered = sorted([*whole, *chosen], key=lambda it: (it.is_default, it.type == "Real", not _is_left(it, undefined)))
    options = [alone(it) or within(it) for it in ordered]
    matching = Matching(options.__getitem__)
    unmatched = [
        it for at, it in enumerate(ordered) if not matching.add(at) and it.type != "Real" and not it.is_default
    ]
    for pair in unmatched:  # such as `a = b + 1`, where a `when` gives a
        at = ordered.index(pair)
        options[at] = within(pair)
        matching.add(at)
    found = {symbol: _solved(ordered[at], undefined[symbol]) for symbol, at in matching.equation_of.items()}
    used = {ordered[at] for at in matching.unknown_of}
    return found, [it for it in pairs if it not in used and not (it.is_default and it.type != "Real")]


def _is_left(pair: Pair, undefined: Mapping[int, SX]) -> bool:
    return type(pair.left) is SX and key(pair.left) in undefined


def _solved(pair: Pair, symbol: SX) -> Pair:
    for left, right in ((pair.left, pair.right), (pair.right, pair.left)):
        if type(left) is SX and key(left) == key(symbol):
            return replace(pair, left=left, right=right)
    if degrees([pair.residual], [symbol]) != [AFFINE]:
        raise unsupported("this discrete equation is implicit", "write it as `variable = expression`", pair.at.location)
    value = -substitute([pair.residual], [symbol], [FALSE])[0] / ca.jacobian(pair.residual, symbol)
    return replace(pair, left=symbol, right=value)
