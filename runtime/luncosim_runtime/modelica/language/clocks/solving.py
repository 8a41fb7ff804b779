"""The value that each variable of a partition takes at a tick. Derivatives are integrated from tick to tick."""

from collections.abc import Mapping, Sequence

from casadi import SX
from msgspec import Struct

from luncosim_runtime.modelica.language.clocks.partitions import Partition
from luncosim_runtime.modelica.language.clocks.ticks import Ticks
from luncosim_runtime.modelica.translate.flat import Equation, Unknown
from luncosim_runtime.modelica.translate.graphs import Matching
from luncosim_runtime.modelica.translate.refusals import invalid, unsupported
from luncosim_runtime.modelica.translate.solving import Incidence, solve
from luncosim_runtime.modelica.translate.symbolic import Substitution, choose, key, substitute_each

# The weight of the derivative at the end of an interval. That at its start has the rest.
_METHODS = {"ExplicitEuler": 0.0, "ImplicitTrapezoid": 0.5, "ImplicitEuler": 1.0}


class Clocked(Struct, frozen=True, eq=False):
    """A variable of a partition, or a derivative of one."""

    unknown: Unknown
    pre: SX


def values_at_tick(
    partition: Partition,
    variables: Sequence[Clocked],
    rates: Mapping[int, Clocked],
    methods: set[str],
    ticks: Ticks,
    written_out: Substitution,
) -> list[SX]:
    """`variables` include the `rates`, which are by the symbol that each is the derivative of."""
    pairs = [*partition.pairs, *partition.initial]
    residuals = substitute_each([it.residual for it in pairs], written_out)
    stated = [
        (Equation(residual, it.at.location), it.is_default) for it, residual in zip(pairs, residuals, strict=True)
    ]
    own, initial = stated[: len(partition.pairs)], [it for it, _ in stated[len(partition.pairs) :]]
    required, defaults = ([it for it, is_default in own if is_default is wanted] for wanted in (False, True))
    unknowns = [it.unknown for it in variables]
    if not rates:
        if initial:
            what = f"{partition.named.name} is clocked, so no initial equation can decide it"
            raise invalid(what, "give it a start value", initial[0].at)
        return _solved(_completed(required, defaults, unknowns), unknowns)
    states = [it for it in variables if key(it.unknown.symbol) in rates]
    weight = _weight(states[0].unknown, methods)
    others = [it for it in unknowns if key(it.symbol) not in rates]
    equations = _completed(required, defaults, others)
    if len(equations) == len(others) and len(_completed([], equations, others)) < len(others):
        what = f"a constraint ties the clocked state {states[0].unknown.name.name}, or another on its clock"
        raise unsupported(what, "write the equations with free states", states[0].unknown.name.at)
    steps, fixed, open_ones = [], list[Equation](), list[Equation]()
    for state in states:
        unknown, rate = state.unknown, rates[key(state.unknown.symbol)]
        slope = weight * rate.unknown.symbol + (1 - weight) * rate.pre
        steps.append(Equation(unknown.symbol - (state.pre + ticks.interval * slope), unknown.name.at))
        (fixed if unknown.fixed else open_ones).append(Equation(unknown.symbol - unknown.start, unknown.name.at))
    # On a variable that `previous` reads, `fixed` speaks of the time before the first tick.
    remembered = {key(it.joined[0]) for it in partition.uses if it.name == "previous"}
    fixed += [
        Equation(it.symbol - it.start, it.name.at) for it in others if it.fixed and key(it.symbol) not in remembered
    ]
    later = _solved([*equations, *steps], unknowns)
    first = _solved(_completed([*equations, *initial, *fixed], open_ones, unknowns), unknowns)
    return [choose(ticks.is_first, *both) for both in zip(first, later, strict=True)]


def _weight(state: Unknown, methods: set[str]) -> float:
    name, at = state.name.name, state.name.at
    if len(methods) != 1:
        what = f"{name} is clocked and has a derivative, and its clock has {len(methods)} solver methods"
        raise invalid(what, 'give it one, as in `Clock(c, "ImplicitEuler")`, or use `hold` before it', at)
    (method,) = methods
    if method not in _METHODS:
        raise unsupported(f"the solver method {method} of {name} is not supported", f"use {', '.join(_METHODS)}", at)
    return _METHODS[method]


def _completed(
    required: Sequence[Equation], optional: Sequence[Equation], unknowns: Sequence[Unknown]
) -> list[Equation]:
    """With each optional equation that still has something to decide."""
    every = [*required, *optional]
    matching = Matching(Incidence(every, unknowns))
    return [it for at, it in enumerate(every) if matching.add(at) or at < len(required)]


def _solved(equations: Sequence[Equation], unknowns: Sequence[Unknown]) -> list[SX]:
    if not (equations or unknowns):
        return []
    solution = solve(equations, unknowns, ())
    for tear in solution.tears:
        what = f"the clocked equations for {tear.name.name} are implicit and not linear"
        raise unsupported(
            what, "write them as `variable = expression`, or break the loop with `previous`", tear.name.at
        )
    return solution.express([it.symbol for it in unknowns])
