"""Which outputs a parameter or an input can change, with the values that a scene gives the rest. It errs towards more.

The model's functions are worked through once on ranges. What comes to one number hangs on nothing, so a factor of 0
cuts a path, and so does a test of the time that cannot hold before the run ends.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

import casadi as ca

from luncosim_runtime.modelica import intervals
from luncosim_runtime.modelica.intervals import ANY, ZERO, Values, is_one_number, union
from luncosim_runtime.modelica.machine import derived_parameters
from luncosim_runtime.modelica.model import CompiledModel
from luncosim_runtime.modelica.program import CLOCK_TIME, HEADER_SIZE, TIME

_Term = tuple[Values, int]  # what it can be, and a bit for each place of the work vector that it hangs on
_Numbers = tuple[tuple[str, float], ...]
# Loops, tables, delays and samples are not told apart. They share this place, and each hangs on all that enters any.
_SHARED = CLOCK_TIME
_UNKNOWN: _Term = ANY, 1 << _SHARED


class Paths:
    def __init__(
        self, model: CompiledModel, given: _Numbers, chosen: frozenset[str], until: float, usual: _Numbers = ()
    ) -> None:
        """`given` has parameters, and inputs that never change. Those `chosen` may be anything.

        One that has a `usual` value lies between that and its given one.
        """
        program, layout, fixed = model.program, model.program.layout, dict(given)
        self._places = {it.name: at for at, it in enumerate(program.inputs, HEADER_SIZE)}
        own = {it.name: at for at, it in enumerate(program.parameters, layout.parameters)}
        self._places |= own
        self._needs = [0] * layout.size
        self._work: list[_Term] = [(ANY, 1 << at) for at in range(layout.size)]
        for at in (*range(layout.tears, layout.memory), *range(layout.limits, layout.size)):
            self._needs[at] = 1 << _SHARED
        for at in range(layout.slopes, layout.parameters):
            self._needs[at] = 1 << (at - layout.slopes + HEADER_SIZE)
        start = program.experiment.start or 0.0
        self._work[TIME] = ((min(start, 0.0), until + max(start, 0.0)),), 0

        def note_defaults() -> None:
            results = _through(model.function("defaults"), self._work[layout.parameters : layout.states])
            for (name, at), (_, needs) in zip(own.items(), results.pop("defaults"), strict=True):
                self._needs[at] = 0 if name in fixed else needs
            self._share(results)

        note_defaults()
        open_ = self._reached(chosen)
        for name, value in (fixed | derived_parameters(model, fixed) if own else fixed).items():
            if name in self._places and math.isfinite(value) and not open_ >> self._places[name] & 1:
                self._work[self._places[name]] = ((value, value),), 0
        for name, value in (it for it in usual if it[0] in own and it[0] in fixed):
            self._work[own[name]] = ((min(value, fixed[name]), max(value, fixed[name])),), 1 << own[name]
        note_defaults()
        self._share(_through(model.function("guess"), self._work))
        initial = _through(model.function("initial"), self._work)
        first = dict(enumerate(initial.pop("state"), layout.parameters))
        for at in own.values():  # the initial equations decide some
            self._work[at] = first[at][0], 1 << at
        event = _through(model.function("event"), self._work)
        later = dict(enumerate(event.pop("state"), layout.states))
        for at in range(layout.memory, layout.limits):
            self._work[at] = union(first[at][0] + later[at][0]), 1 << at
        motion, count = _through(model.function("motion"), self._work)["motion"], len(program.states)
        rates = motion[:count] if until else []
        for at, (_, needs) in (*first.items(), *later.items(), *enumerate(rates, layout.states)):
            self._needs[at] |= needs
        shown = zip(program.outputs, motion[count:], event.pop("outputs"), strict=False)
        self._outputs = {it.name: between[1] | at_event[1] for it, between, at_event in shown}
        self._stops = [needs for _, needs in (*initial.pop("active"), *event.pop("active"))]
        for results in (initial, event, {"residuals": motion[count + len(program.outputs) :]}):
            self._share(results)

    def changed_by(self, name: str) -> set[str] | None:
        """Itself too, and the parameters that follow it. None if it shapes the equations, or may stop the run."""
        reached = self._reached([name])
        if name not in self._places or any(needs & reached for needs in self._stops):
            return None
        outputs = (it for it, needs in self._outputs.items() if needs & reached)
        return {*outputs, *(it for it, at in self._places.items() if reached >> at & 1)}

    def _share(self, results: Mapping[str, Iterable[_Term]]) -> None:
        for _, needs in (it for terms in results.values() for it in terms):
            self._needs[_SHARED] |= needs

    def _reached(self, names: Collection[str]) -> int:
        reached, before = sum(1 << self._places[it] for it in names if it in self._places), 0
        while reached != before:
            before = reached
            for at, needs in enumerate(self._needs):
                reached |= bool(needs & reached) << at
        return reached


paths_of = lru_cache(maxsize=64)(Paths)


def _through(function: ca.Function, work: list[_Term]) -> dict[str, list[_Term]]:
    results = [[(ZERO, 0)] * function.nnz_out(at) for at in range(function.n_out())]
    held: dict[int, _Term] = {}
    for step in range(function.n_instructions()):
        operation = function.instruction_id(step)
        taken, made = function.instruction_input(step), function.instruction_output(step)
        if operation == ca.OP_OUTPUT:
            results[made[0]][made[1]] = held[taken[0]]
        elif operation == ca.OP_INPUT:
            held[made[0]] = _UNKNOWN if taken[0] else work[taken[1]]
        elif operation == ca.OP_CONST:
            value = function.instruction_constant(step)
            held[made[0]] = ((value, value),) if math.isfinite(value) else ANY, 0
        else:
            needs = 0
            for at in taken:
                needs |= held[at][1]
            values = _applied(operation, [held[at][0] for at in taken])
            held |= dict.fromkeys(made, (values, 0 if is_one_number(values) else needs))
    return dict(zip(function.name_out(), results, strict=True))


def _applied(operation: int, taken: list[Values]) -> Values:
    if operation == ca.OP_IF_ELSE_ZERO:
        truth = intervals.truths(taken[0])
        return ZERO if truth == ZERO else taken[1] if truth == intervals.ONE else union(ZERO + taken[1])
    if operation == ca.OP_CALL or all(it == ANY for it in taken):
        return ANY
    return intervals.apply(operation, taken[0], taken[1] if taken[1:] else ZERO) or ANY
