"""In a finer run, gives a model the inputs between two samples at which it does something that neither sample shows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from math import inf

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.headings import Headings, InputCourse
from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.wires import Wiring
from luncosim_runtime.modelica.machine import Machine
from luncosim_runtime.modelica.program import HEADER_SIZE, TIME

THRESHOLDS = "thresholds"  # the function, which a model has only if an input decides a relation or a corner
_PAST = 1e-9  # of the way: how far beyond a threshold counts as just past it
_ROUNDS = 4  # in which a threshold is located
_MOST_THRESHOLDS = 16  # in one period; a table with many rows is no narrow band
_ROUNDING = 1e-9


class Swept:
    """One instance. `places` are those of its inputs that have a course, and `rows` are those courses."""

    def __init__(self, machine: Machine, slots: list[int], state: slice, rows: dict[int, int]) -> None:
        self._real, self._slots, self.state = machine, slots, state
        self.places = [at for at, slot in enumerate(slots) if slot in rows]
        self.rows = [rows[slots[at]] for at in self.places]

    def meets(self, time: ca.SX, values: ca.SX, state: ca.SX, *points: ca.SX) -> ca.SX:
        """Whether the points do not all lie on one side of each threshold."""
        layout = self._real.program.layout
        work = ca.SX(self._real.work)
        work[TIME], work[layout.states : layout.delays] = time, state[self.state, :]
        work[HEADER_SIZE : layout.slopes] = values[self._slots, :]
        sides = []
        for point in points:
            work[[HEADER_SIZE + at for at in self.places]] = point[self.rows, :]
            sides.append(ca.sign(self._real.model.function(THRESHOLDS).call([work], True)[0]))
        return ca.mmax(ca.vertcat(*(ca.fabs(side - sides[-1]) > 0 for side in sides[:-1])))

    @cached_property
    def _copy(self) -> tuple[Machine, Kernel]:
        machine = Machine(self._real.instance)
        return machine, Kernel(machine.model.function(THRESHOLDS), machine.work)

    def given(self, time: float, inputs: Values, state: Values, origin: Values, target: Values) -> Values:
        """A point of the way at which an output or a rate stands out, else its end if that is past a threshold."""
        machine, kernel = self._copy
        work = self._real.work.copy()
        layout = machine.program.layout
        work[TIME], work[HEADER_SIZE : layout.slopes], work[layout.states : layout.delays] = time, inputs, state
        sample = inputs[self.places]

        def phases_at(point: Values) -> Values:
            machine.work[:] = work
            machine.inputs[self.places] = point
            kernel.run()
            return kernel.results["phases"].copy()

        def effects_at(point: Values) -> Values:
            phases_at(point)
            machine.settle(time, -inf)
            kernel.run()
            return np.concatenate((machine.outputs, kernel.results["rates"]))

        def crossings() -> Iterator[float]:
            for at in np.flatnonzero(np.sign(first) != np.sign(last))[:_MOST_THRESHOLDS].tolist():
                low, high = (0.0, first[at]), (1.0, last[at])
                for _ in range(_ROUNDS):
                    share = low[0] + (high[0] - low[0]) * low[1] / (low[1] - high[1])
                    phase = phases_at(origin + share * (target - origin))[at]
                    if not abs(phase) > _PAST * abs(last[at] - first[at]):
                        break
                    low, high = ((share, phase), high) if phase * low[1] > 0 else (low, (share, phase))
                yield float(share)

        def arguments_at(point: Values) -> list[float]:
            with suppress(FaultError):  # it comes again below
                effects_at(point)
            return list(machine.table_arguments.tolist())

        # A table's thresholds are only those of its present piece.
        rows = machine.pieces.edges(arguments_at(origin), arguments_at(target)) if machine.program.lookups else ()
        first, last = phases_at(origin), phases_at(target)
        shares = sorted(share for share in (*crossings(), *rows) if 0 <= share <= 1)
        shares = [*(min(1.0, it + _PAST) for it in shares), *((a + b) / 2 for a, b in pairwise(shares))]
        points = [origin, target, *(origin + share * (target - origin) for share in shares)]
        effects = []
        for point in points:
            try:
                effects.append(effects_at(point))
            except FaultError:
                return point if len(effects) > 1 else sample  # between two samples that it takes, so it would fault
        if len(standing := _standing_out(np.array(effects))) and standing.max() > 0:
            return points[2 + int(standing.argmax())]
        return sample if np.array_equal(np.sign(phases_at(sample)), np.sign(last)) else target


def _standing_out(effects: NDArray[np.float64]) -> Values:
    """For each row after the first two: how far it lies outside them, as a share of each column's size."""
    low, high, sizes = effects[:2].min(axis=0), effects[:2].max(axis=0), np.abs(effects).max(axis=0)
    beyond = np.maximum(effects[2:] - high, low - effects[2:]) / sizes
    return np.asarray(np.where(beyond > _ROUNDING, beyond, 0).sum(axis=1), np.float64)


class Sweeps:
    """Those of one group. Made when its machines hold their initial values. The wires undo what it writes."""

    SAVED = ("_headings",)

    def __init__(
        self,
        members: Sequence[tuple[Machine, list[int], slice]],
        courses: Sequence[InputCourse],
        wiring: Wiring,
        period: int,
        tick_s: float,
        values: Values,
        state: Values,
    ) -> None:
        rows = {course.slot: row for row, course in enumerate(courses)}
        self._swept = [(Swept(*member, rows), member[1]) for member in members]
        self._wiring, self._tick_s, self._values, self._state = wiring, tick_s, values, state
        self._headings = Headings(courses, period, values, self._meeting, state)

    def _meeting(self, arguments: Sequence[ca.SX], *points: ca.SX) -> ca.SX:
        tick, values, state = arguments
        return ca.vertcat(*(it.meets(tick * self._tick_s, values, state, *points) for it, _ in self._swept))

    def show(self, tick: int) -> None:
        headings, values = self._headings, self._values
        for swept, slots in map(self._swept.__getitem__, headings.meeting_at(tick)):
            way = headings.origins[swept.rows], headings.targets[swept.rows]
            given = swept.given(tick * self._tick_s, values[slots], self._state[swept.state], *way)
            for slot, value in zip(headings.slots[swept.rows].tolist(), given.tolist(), strict=True):
                if slot in self._wiring.sums:
                    values[slot] = value
