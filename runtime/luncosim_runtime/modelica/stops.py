"""The numbers at which a model stops or resets one of its states, or drops a flag that watches an output."""

import math
from collections.abc import Iterator

from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.modelica import intervals
from luncosim_runtime.modelica.intervals import ANY, Interval, Values
from luncosim_runtime.modelica.model import CompiledModel
from luncosim_runtime.modelica.ranges import OutputFormula, formulas_of

_BESIDE = 1e-6  # of a state's size
_NEAR = 0.02  # of a state's size: a limit further from a halt is a rating, as a top speed is to a cruising speed


def stops(model: CompiledModel, name: str) -> Iterator[tuple[float, float, float]]:
    """Each level, how near to it the state counts as on it, and how far past it a limit is about it, with its sign."""
    formulas = formulas_of(model)
    at = formulas.places[name]
    start = abs(float(formulas.firsts[at])) if formulas.firsts[at].is_constant() else 0.0
    for condition, reach in ((formulas.halts[at], _NEAR), (formulas.resets[at], math.inf)):
        if condition.is_constant():
            continue
        acts = OutputFormula(model, name, condition)
        for level in acts.edges():
            size = max(abs(level), start) or 1.0
            below, above = (acts.may_hold((it, it)) for it in (level - _BESIDE * size, level + _BESIDE * size))
            if below != above:
                yield level, _BESIDE * size, reach * size * (1 if above else -1)


def while_flag(model: CompiledModel, name: str, flag: str, *, is_up: bool) -> Values:
    """What an output can be while a flag is up, or else down, by that flag's own tests of it."""
    formulas = formulas_of(model)
    value = formulas.outputs[formulas.places[flag]]
    is_so, found = OutputFormula(model, name, value if is_up else value < ACTIVE), ANY
    for level in is_so.edges():
        cells: list[Interval] = intervals.around(level)
        open_cells = [it for it in cells if is_so.may_hold(it)]
        found = intervals.union(part for it in open_cells for part in intervals.within(found, it))
    return found or ANY


def excludes(model: CompiledModel, name: str, cell: Interval, other: str, its: Interval) -> bool:
    """Whether another output is computed from this one, and cannot be in its range while this is in that cell."""
    formulas = formulas_of(model)
    value = formulas.outputs[formulas.places[other]]
    is_within = value >= its[0] if math.isinf(its[1]) else value <= its[1]
    return not OutputFormula(model, name, is_within).may_hold(cell)
