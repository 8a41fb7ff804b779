"""Unknowns that a parameter of zero takes out of an equation, as `C = 0` does in `C * der(T) = Q`.

Solving for one would divide by zero. So those parameters are written into the equations, and become structural.
"""

from collections.abc import Sequence

import casadi as ca
from casadi import SX
from msgspec.structs import replace

from luncosim_runtime.modelica.language.context import Context, Pair
from luncosim_runtime.modelica.language.parameters import Stated
from luncosim_runtime.modelica.language.scalars import symbolic
from luncosim_runtime.modelica.language.variables import frozen, settled_item
from luncosim_runtime.modelica.translate.flat import Equation, Unknown
from luncosim_runtime.modelica.translate.graphs import Matching, components
from luncosim_runtime.modelica.translate.symbolic import FALSE, column, dependencies, key, keys_in, resolve, substitute

_MOST_ROUNDS = 30


def without_zero_terms(pairs: list[Pair], parameters: Sequence[Stated], context: Context) -> list[Pair]:
    if not (zeros := _zero_parameters(parameters, context)):
        return pairs
    residuals = [it.residual for it in pairs]
    reduced, sources = _spread(residuals, zeros, context)
    unknowns = [
        it for it in ca.symvar(column(residuals)) if key(it) in context.continuous and key(it) not in context.rates
    ]
    unknowns = [it for it in unknowns if key(it) != key(context.flat.time)]
    whole, left = dependencies(residuals, unknowns), dependencies(reduced, unknowns)
    places = {key(it): at for at, it in enumerate(unknowns)}
    for symbol, row in sources.items():
        left[row] = [places[symbol]]
    found = list(pairs)
    rates = {places[at] for at in map(key, context.rates.values()) if at in places}
    lost_rates = {row for row, used in enumerate(whole) if not rates.intersection(used) <= set(left[row])}
    for row in lost_rates | _needed(whole, left):
        causes, rows = dict[int, SX](), [row]
        for cause in rows:
            for symbol in (it for it in keys_in(residuals[cause]) if it in zeros and it not in causes):
                causes[symbol] = zeros[symbol]
                rows += [sources[symbol]] if symbol in sources else []
        own = [it for at, it in causes.items() if sources.get(at) != row]
        if all(at in sources or frozen(context.owners[at][0], context) for at in causes):
            context.flat.other_uses.append(residuals[row])
            found[row] = replace(pairs[row], left=substitute([residuals[row]], own, [FALSE] * len(own))[0], right=0)
    return found


def drop_zero_delays(parameters: Sequence[Stated], context: Context) -> None:
    """A delay of no length has no past to read. It becomes an equation, and its length becomes structural."""
    flat = context.flat
    zeros = list(_zero_parameters(parameters, context).values()) if flat.delays else []
    lengths = substitute([it.duration for it in flat.delays], zeros, [FALSE] * len(zeros))
    delays, flat.delays = flat.delays, []
    for delay, length in zip(delays, lengths, strict=True):
        if delay.lag is None and length.is_zero() and type(settled_item(delay.duration, context)) is not SX:
            flat.unknowns.append(Unknown(delay.name, delay.symbol))
            flat.equations.append(Equation(delay.symbol - delay.source, delay.name.at))
        else:
            flat.delays.append(delay)


def _needed(whole: list[list[int]], left: list[list[int]]) -> set[int]:
    """The equations that would be solved for an unknown that has vanished from them."""
    found: set[int] = set()
    while any(len(left[row]) < len(whole[row]) for row in range(len(whole)) if row not in found):
        edges = list(left)
        matching = Matching(edges.__getitem__)
        unmatched = [row for row in range(len(edges)) if not matching.add(row)]
        edges[:] = [left[row] if row in found else it for row, it in enumerate(whole)]
        for row in unmatched:
            matching.add(row)
        if not (fresh := {row for row, unknown in matching.unknown_of.items() if unknown not in left[row]}):
            break
        found |= fresh
    return found


def _zero_parameters(parameters: Sequence[Stated], context: Context) -> dict[int, SX]:
    known = [
        (symbol, symbolic(value))
        for it in parameters
        if (own := context.state(it.component).symbols) and (it.component.binding or "start" in it.component.attributes)
        for symbol, value, is_fixed in zip(own.items, it.values, it.fixed, strict=True)
        if is_fixed
    ]
    needs = dependencies([it for _, it in known], [it for it, _ in known])
    # A cycle is left unresolved here, and refused when the parameters are sorted.
    known = [known[first] for first, *rest in components(needs) if not rest and first not in needs[first]]
    values = resolve([it for it, _ in known], [it for _, it in known])
    return {key(symbol): symbol for (symbol, _), value in zip(known, values, strict=True) if value.is_zero()}


def _spread(residuals: list[SX], zeros: dict[int, SX], context: Context) -> tuple[list[SX], dict[int, int]]:
    """Adds the variables that are zero in turn. Returns what is left, and the equation that makes each of them zero."""
    sources: dict[int, int] = {}
    fresh = list(zeros.values())
    for _ in range(_MOST_ROUNDS):
        residuals, fresh = substitute(residuals, fresh, [FALSE] * len(fresh)), []
        for row, residual in enumerate(residuals):
            lone = residual.dep(0) if residual.is_op(ca.OP_NEG) else residual
            is_plain = (at := key(lone)) in context.continuous and at in context.owners and at not in context.rates
            if is_plain and at not in zeros:
                zeros[at], sources[at] = lone, row
                fresh.append(lone)
        if not fresh:
            break
    return residuals, sources
