"""The past of a signal that `delay` reads."""

from bisect import bisect_right
from collections import deque
from math import inf

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.program import DELAY_NODES

_FIT = np.linalg.inv(np.vander(DELAY_NODES, increasing=True))
# What the highest power adds to the best polynomial of one degree less, over a unit interval.
_LAST_TERM = 1 / 128
_ON_LINE = 1e-3  # of what a ramp changes by within the delay


def fit(samples: Values, tolerance: float) -> tuple[Values, float]:
    """The polynomial through samples at the nodes, and its squared error as a share of the tolerance."""
    with np.errstate(all="ignore"):
        weights = _FIT @ (samples - samples[0])
        weights[0] = samples[0]
        return weights, float((weights[-1] * _LAST_TERM / (tolerance * (1 + np.abs(samples).max()))) ** 2)


class History:
    """One polynomial for each accepted step, in the time at which it will be read."""

    SAVED: tuple[str, ...] = ("_starts", "_pieces", "_jumps")

    def __init__(self, duration: float, initial: float, tolerance: float) -> None:
        self.duration = duration
        self._tolerance = tolerance
        self._starts = [-inf]
        self._pieces: list[tuple[float, list[float]]] = [(inf, [initial])]
        self._jumps: deque[float] = deque()

    def record(self, time: float, length: float, weights: Values) -> None:
        before = sum(self._pieces[-1][1])
        if abs(weights[0] - before) > 0.1 * self._tolerance * (1 + abs(before)):
            self._jumps.append(time + self.duration)
        self._append(time, length, weights.tolist())

    def _append(self, time: float, length: float, weights: list[float]) -> None:
        while self._starts[-1] > time + self.duration:  # a period that is taken again
            del self._starts[-1], self._pieces[-1]
        self._starts.append(time + self.duration)
        self._pieces.append((length, weights))
        if (stale := bisect_right(self._starts, time) - 2) > len(self._starts) // 2:
            del self._starts[:stale], self._pieces[:stale]

    def horizon(self, time: float, slack: float) -> float:
        """How far a step may go: to the next jump, and never into what has not been recorded."""
        while self._jumps and self._jumps[0] <= time + slack:
            self._jumps.popleft()
        return self._jumps[0] if self._jumps else time + self.duration

    def load(self, slots: Values, time: float, length: float, slack: float) -> float:
        """Write the polynomial for a step into the work vector, and return its squared error."""
        slack = min(slack, length / 2) if length else slack
        # At a jump, the start of a step reads what comes after it and the end what came before.
        sides = (slack, *[0.0] * (len(DELAY_NODES) - 2), -slack) if length else [slack] * len(DELAY_NODES)
        samples = [self._value(time + node * length, side) for node, side in zip(DELAY_NODES, sides, strict=True)]
        slots[:2] = time, length or 1.0
        slots[2:], error = fit(np.array(samples), self._tolerance)
        # A pulse between the nodes would have been recorded in pieces of its own.
        first, last = (bisect_right(self._starts, edge) for edge in (time + slack, time + length - slack))
        for start in self._starts[first:last]:
            value = self._value(start, 0.0)
            misfit = np.polyval(slots[:1:-1], (start - time) / length) - value
            error = max(error, float(misfit / (self._tolerance * (1 + abs(value)))) ** 2)
        return error

    def _value(self, time: float, side: float) -> float:
        at = max(0, bisect_right(self._starts, time + side) - 1)
        length, weights = self._pieces[at]
        share = 0.0 if length == inf else min(1.0, max(0.0, (time - self._starts[at]) / length))
        return sum(weight * share**power for power, weight in enumerate(weights))


class HeldHistory(History):
    """The past of a signal that only events and inputs change. Its jumps are known at once, so no step is too long."""

    def hold(self, time: float, value: float, slope: float) -> None:
        """It has a slope only while an input has."""
        expected, known = self._line(-1, time + self.duration)
        if abs(value - expected) + abs(slope - known) * self.duration > _ON_LINE * abs(slope) * self.duration:
            self._jumps.append(time + self.duration)
            self._append(time, inf, [value, slope])

    def _line(self, at: int, time: float) -> tuple[float, float]:
        value, *slope = self._pieces[at][1]
        return (value + slope[0] * (time - self._starts[at]), slope[0]) if any(slope) else (value, 0.0)

    def horizon(self, time: float, slack: float) -> float:
        jump = super().horizon(time, slack)
        return jump if self._jumps else inf

    def load(self, slots: Values, time: float, length: float, slack: float) -> float:
        slots[:4], slots[4:] = (time, 1.0, *self._line(max(0, bisect_right(self._starts, time + slack) - 1), time)), 0.0
        return 0.0


class VaryingHistory(History):
    """The past for a delay of varying length. Its jumps cannot be foreseen, so error control finds them."""

    SAVED = (*History.SAVED, "_lags", "_time", "_length", "_present", "_loaded")

    def __init__(self, longest: float, initial: float, tolerance: float) -> None:
        super().__init__(longest, initial, tolerance)
        self._lags = np.full(len(DELAY_NODES), longest)
        self._time = self._length = 0.0
        self._present: Values | None = None  # the signal over the step being tried, which a short delay reads
        self._loaded = np.zeros(len(DELAY_NODES))

    def horizon(self, time: float, slack: float) -> float:
        self._jumps.clear()
        return inf

    def load(self, slots: Values, time: float, length: float, slack: float) -> float:
        if (time, length) != (self._time, self._length):
            self._lags[:] = self._lags[0 if time == self._time else -1]
            self._time, self._length, self._present = time, length, None
        self._loaded = samples = self._read()
        slots[:2] = time, length or 1.0
        slots[2:], error = fit(samples, self._tolerance)
        # A pulse between the nodes would have been recorded in pieces of its own.
        moments = self._moments() + self.duration
        first, last = (bisect_right(self._starts, edge) for edge in (moments.min(), moments.max()))
        spread = float(np.ptp(samples))
        for start in self._starts[first:last]:
            excess = abs(self._value(start, 0.0) - samples.mean()) - 2 * spread
            error = max(error, self._share(max(0.0, excess)))
        return error

    def revise(self, lags: Values, present: Values | None = None) -> float:
        """Take the lengths and the signal that a step came to. Returns the squared change in what it should read."""
        self._lags, self._present = np.clip(np.nan_to_num(lags), 0, self.duration), present
        return self._share(10 * float(np.abs(self._read() - self._loaded).max()))

    def _share(self, misfit: float) -> float:
        share = misfit / (self._tolerance * (1 + float(np.abs(self._loaded).max())))
        return share * share

    def _moments(self) -> Values:
        return np.asarray(self._time + self._length * np.array(DELAY_NODES) - self._lags)

    def _read(self) -> Values:
        present, time = self._present, self._time
        return np.array(
            [
                np.polyval(present[::-1], (moment - time) / self._length)
                if present is not None and moment >= time
                else self._value(moment + self.duration, 0.0)
                for moment in self._moments().tolist()
            ]
        )
