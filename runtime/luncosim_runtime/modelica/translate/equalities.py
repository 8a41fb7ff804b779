"""Removes the equations that only make two unknowns equal or opposite, which are most of what `connect` gives."""

from collections.abc import Iterator, Mapping

import casadi as ca
from casadi import SX

from luncosim_runtime.modelica.translate.flat import PREFERRED, Equation, Flat, Unknown
from luncosim_runtime.modelica.translate.symbolic import key, substitute


def equalities(flat: Flat, more: Mapping[int, int] = {}) -> Iterator[tuple[int, int, int, bool]]:
    """Each such equation and its two unknowns, by position, and whether they are opposite. `more` adds symbols."""
    position = {key(unknown.symbol): at for at, unknown in enumerate(flat.unknowns)} | dict(more)
    for row, equation in enumerate(flat.equations):
        residual = equation.residual.dep(0) if equation.residual.op() == ca.OP_NEG else equation.residual
        if (operation := residual.op()) not in (ca.OP_ADD, ca.OP_SUB):
            continue
        opposite, ends = operation == ca.OP_ADD, []
        for side in (residual.dep(0), residual.dep(1)):
            if (end := position.get(key(side))) is None and side.op() == ca.OP_NEG:
                opposite, end = not opposite, position.get(key(side.dep(0)))
            ends.append(end)
        if ends[0] is not None and ends[1] is not None:
            yield row, ends[0], ends[1], opposite


def remove_equalities(flat: Flat) -> None:
    """An unknown goes only if the one that replaces it says as much about its start, its scale and being a state."""
    unknowns, dynamic = flat.unknowns, {*flat.derivative_of, *flat.derivative_of.values()}
    replaced: dict[int, tuple[int, bool]] = {}

    def root(at: int) -> tuple[int, bool]:
        path, opposite = [], False
        while at in replaced:
            path.append((at, opposite))
            at, flip = replaced[at]
            opposite ^= flip
        for step, so_far in path:
            replaced[step] = at, opposite ^ so_far
        return at, opposite

    def yields(at: int, to: int) -> bool:
        own, other = unknowns[at], unknowns[to]
        if at in dynamic or own.fixed or own.preference >= PREFERRED or own.has_start > other.has_start:
            return False
        return to in flat.derivative_of or _is_scaled(own) <= _is_scaled(other)

    dropped = set()
    for row, first, second, opposite in equalities(flat):
        (first, one), (second, another) = sorted((root(first), root(second)))
        for at, to in ((second, first), (first, second)) if first != second else ():
            if yields(at, to):
                replaced[at] = to, opposite ^ one ^ another
                dropped.add(row)
                break
    if not replaced:
        return
    for at in list(replaced):
        to, opposite = root(at)
        symbol = unknowns[to].symbol
        flat.aliases.append((unknowns[at].symbol, SX.unary(ca.OP_NEG, symbol) if opposite else symbol))
    kept = [equation for row, equation in enumerate(flat.equations) if row not in dropped]
    old, new = zip(*flat.aliases, strict=True)
    residuals = substitute([equation.residual for equation in kept], old, new)
    flat.equations = [Equation(residual, equation.at) for residual, equation in zip(residuals, kept, strict=True)]
    places = {at: place for place, at in enumerate(at for at in range(len(unknowns)) if at not in replaced)}
    flat.unknowns = [unknowns[at] for at in places]
    flat.derivative_of = {places[state]: places[rate] for state, rate in flat.derivative_of.items()}


def _is_scaled(unknown: Unknown) -> bool:
    return not unknown.nominal.is_one()
