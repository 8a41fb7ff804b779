"""In a finer run, shows the scripts a value just past each of their numbers that a port or the clock is about to pass.

A script's conditions cannot be tried out as a model's can. So any number that it spells is taken for a threshold, and
two that are passed in one tick for the ends of a band.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import copysign, inf, isclose, nextafter

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.headings import Headings, InputCourse
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.pulses import Shown
from luncosim_runtime.policy.readings import Readings

_HAIR = 1e-12


class Thresholds:
    SAVED = ("_clear", "_headings", "readings")

    def __init__(
        self, numbers: Iterable[float], courses: Sequence[InputCourse], table: PortTable, clock: Clock, plain_s: float
    ) -> None:
        """`plain_s` is the tick of the run that this one checks."""
        self._numbers = [-inf, *sorted({sign * number for number in numbers for sign in (1, -1)}), inf]
        self._courses, self._table, self._plain_s = courses, table, plain_s
        self._clear = np.zeros((2, len(courses)))  # for each course, the two numbers that it lies between
        self._headings: Headings | None = None
        self.readings = Readings(clock, self._on_the_way)

    def start(self) -> None:
        """The ports have settled."""
        if self._courses:
            self._headings = Headings(self._courses, 1, self._table.values, _meeting, self._clear.reshape(-1))

    def show(self, tick: int) -> list[Shown]:
        if not tick:
            self.start()
        if not self._headings:
            return []
        headings, cells, shown = self._headings, self._table.cells, []
        for row in headings.meeting_at(tick):
            slot, origin, target = self._courses[row].slot, float(headings.origins[row]), float(headings.targets[row])
            above = min(max(1, bisect_left(self._numbers, target)), len(self._numbers) - 1)
            self._clear[:, row] = self._numbers[above - 1 : above + 1]
            if (value := self._on_the_way(origin, cells[slot], target)) != cells[slot]:
                shown.append((slot, cells[slot], value))
                cells[slot] = value
        return shown

    def time(self, clock: Clock) -> float:
        """A time that the plain run has a tick for is met there exactly, and so it is here."""
        now = clock.time
        passed = self._passed(now, nextafter(clock.time_of(clock.tick + 1), 0))
        if not clock.tick or all(isclose(it / self._plain_s, round(it / self._plain_s)) for it in passed):
            return now
        return _middle(passed) if len(passed) > 1 else _past(passed[0], 1)

    def _on_the_way(self, origin: float, sample: float, target: float) -> float:
        if len(passed := self._passed(origin, target)) > 1:
            return _middle(passed)
        ahead = self._passed(sample, target) if sample != target else []
        return _past(ahead[0], target - sample) if ahead else sample

    def _passed(self, start: float, end: float) -> list[float]:
        return self._numbers[bisect_left(self._numbers, min(start, end)) : bisect_right(self._numbers, max(start, end))]


def _past(number: float, direction: float) -> float:
    """By more than Rhai's comparisons take for equal."""
    return number + copysign(_HAIR * (abs(number) or 1), direction)


def _middle(numbers: Sequence[float]) -> float:
    """Of the narrowest band."""
    return sum(min(pairwise(numbers), key=lambda pair: pair[1] - pair[0])) / 2


def _meeting(arguments: Sequence[ca.SX], origins: ca.SX, samples: ca.SX, targets: ca.SX) -> ca.SX:
    below, above = ca.vertsplit(arguments[-1], samples.numel())
    low, high = (bound(bound(origins, samples), targets) for bound in (ca.fmin, ca.fmax))
    return ca.logic_and(low < high, ca.logic_or(low <= below, high >= above))
