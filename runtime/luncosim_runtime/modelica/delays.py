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


def fit(samples: Values, tolerance: float) -> tuple[Values, float]:
    """The polynomial through samples at the nodes, and its squared error as a share of the tolerance."""
    with np.errstate(all="ignore"):
        weights = _FIT @ (samples - samples[0])
        weights[0] = samples[0]
        return weights, float((weights[-1] * _LAST_TERM / (tolerance * (1 + np.abs(samples).max()))) ** 2)


class History:
    """One polynomial for each accepted step, in the time at which it will be read."""

    def __init__(self, duration: float, initial: float, tolerance: float) -> None:
        self.duration = duration
        self._tolerance = tolerance
        self._starts = [-inf]
        self._pieces: list[tuple[float, list[float]]] = [(inf, [initial])]
        self._jumps: deque[float] = deque()

    def record(self, time: float, length: float, weights: Values) -> None:
        start = time + self.duration
        before = sum(self._pieces[-1][1])
        if abs(weights[0] - before) > 0.1 * self._tolerance * (1 + abs(before)):
            self._jumps.append(start)
        self._starts.append(start)
        self._pieces.append((length, weights.tolist()))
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
