"""In a finer run, gives a fast model each moving input as a straight line.

Such a model settles on a held input, so a rate or a lag of it reads 0 at every sample, however short the step. Two runs
that both held would agree on that.
"""

from collections.abc import Mapping, Sequence

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.headings import STEADY, InputCourse
from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.routines import Copy, Routine, Stamp
from luncosim_runtime.cosim.wires import Wiring
from luncosim_runtime.modelica.member import Member

# Time constants in one hold. Below this, what holding does shrinks in step with the period, as error bars assume.
_FAST = 0.1
LEAD_IN = 3  # slopes that must agree before an input is given one


class Ramps:
    """Those of one group. The wires undo what it writes."""

    SAVED = ("_past", "_is_fast", "are_in_use")

    def __init__(
        self, courses: Sequence[InputCourse], wiring: Wiring, period: int, tick_s: float, values: Values
    ) -> None:
        self._holds_s = np.array([max(period, it.period) * tick_s for it in courses])
        self._courses = courses
        self._stale = [(row, it) for row, it in enumerate(courses) if period % it.period]
        self._wiring, self._tick_s, self._values = wiring, tick_s, values
        self._tick, self._is_fast = np.zeros(1), np.zeros(len(courses))
        self._past = np.concatenate((values[[it.slot for it in courses]], np.zeros((LEAD_IN + 2) * len(courses))))
        self.are_in_use = False
        arrays = self._tick, self._past, self._is_fast, values
        arguments = [ca.SX.sym("argument", len(array)) for array in arrays]
        slopes, past = _follow(courses, *arguments)
        names = ["tick", "before", "is_fast", "values"], ["slopes", "past"]
        self._kernel = Kernel(ca.Function("ramps", arguments, [ca.densify(slopes / tick_s), past], *names), *arrays)
        self.slopes = self._kernel.results["slopes"]  # of each course, per second
        self.slopes[:] = 0.0
        self._next, self._past_view = self._kernel.results["past"].data, self._past.data

    def note_speed(self, rows: slice, speed: float) -> None:
        """A model that has once been fast keeps its ramps, since going back to stairs would jolt it."""
        if (is_fast := self._holds_s[rows] * speed > _FAST).any():
            self._is_fast[rows] = np.maximum(self._is_fast[rows], is_fast)
            self.are_in_use = True

    def onsets(self, rows: slice) -> dict[int, float]:
        """By place among those rows, of each that is ramped: the tick of its last sample at rest before it moved."""
        last, last_tick, onset, slope = self._past.reshape(-1, len(self._courses))[:4, rows]
        is_leaving = (slope == 0) & (last != self._values[[it.slot for it in self._courses[rows]]])
        ticks = np.where(is_leaving, last_tick, np.where(onset > 0, onset - 1, -np.inf))
        return {at: float(ticks[at]) for at in np.flatnonzero(self._is_fast[rows]).tolist()}

    def routine(self) -> Routine | None:
        if not self.are_in_use:
            return Routine()
        step = Stamp(self._tick), self._kernel, Copy(self._kernel.results["past"], self._past)
        return None if self._stale else Routine(step, state=[self._past])

    def show(self, tick: int) -> None:
        """Works out the slopes, and carries a slower source's sample along its own."""
        self._tick[0] = tick
        self._kernel.run()
        self._past_view[:] = self._next
        for row, course in self._stale:
            if course.slot in self._wiring.sums:
                self._values[course.slot] += self.slopes[row] * (tick % course.period) * self._tick_s


def ramps_of(
    members: Sequence[Member],
    courses: Mapping[int, InputCourse],
    wiring: Wiring,
    period: int,
    tick_s: float,
    values: Values,
) -> Ramps | None:
    """For the moving inputs of the members that remember anything. Each is told which rows are its own."""
    moving: list[InputCourse] = []
    for member in members:
        machine = member.machine
        if machine.program.states or machine.program.delays or machine.has_samples:
            member.ramped = [at for at, slot in enumerate(member.input_slots) if slot in courses]
            member.ramp_rows = slice(len(moving), len(moving) + len(member.ramped))
            moving += (courses[member.input_slots[at]] for at in member.ramped)
    return Ramps(moving, wiring, period, tick_s, values) if moving else None


def _follow(courses: Sequence[InputCourse], tick: ca.SX, past: ca.SX, is_fast: ca.SX, values: ca.SX) -> list[ca.SX]:
    """The latest slope, as far as the two before it bear it out. So a jump has none, even one shown in two halves."""
    last, last_tick, onset, *known = kept = ca.vertsplit(past, len(courses))
    samples = values[[it.slot for it in courses], :]
    sampled = ca.vertcat(*(tick - ca.fmod(tick, it.period) for it in courses))
    leaves = ca.logic_and(known[0] == 0, samples != last)  # `onset` is 1 more than its tick, so that 0 is none
    fresh = samples, sampled, ca.if_else(leaves, last_tick + 1, onset), (samples - last) / (sampled - last_tick)
    now = [ca.if_else(sampled > last_tick, *it) for it in zip((*fresh, *known[:-1]), kept, strict=True)]
    slope, *earlier = now[3:]
    size = ca.fmin(ca.fabs(slope), (1 + STEADY) * ca.fmin(*(ca.sign(slope) * it for it in earlier)))
    is_sloped = ca.logic_and(is_fast, ca.logic_and(size > 0, size < ca.inf))
    return [ca.if_else(is_sloped, ca.sign(slope) * size, 0), ca.densify(ca.vertcat(*now))]
