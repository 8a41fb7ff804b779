"""States in metres and seconds of Terrestrial Time from J2000, and the polynomials through them."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
_PART = 8192  # intervals at a time, which bounds the memory
_FINE_DEGREE = 7


class Rule(NamedTuple):
    """A polynomial through the nearest positions, and their velocities too if it is Hermite's."""

    is_hermite: bool
    degree: int


USUAL_RULE = Rule(True, _FINE_DEGREE)


class Segment:
    def __init__(
        self, body: int, is_fixed: bool, times: Array, states: Array, rule: Rule, span: tuple[float, float], line: int
    ) -> None:
        self.body, self.is_fixed = body, is_fixed  # else its axes are the ICRF's
        self.times, self.states, self._rule = times, states, rule
        self.start, self.stop = span
        self.line = line
        self._starts: list[float] = times[:-1].tolist()
        self._interval = -1
        self._terms: list[list[float]] = []

    def position(self, time: float) -> tuple[float, float, float]:
        if (interval := max(0, bisect_right(self._starts, time) - 1)) != self._interval:
            nodes, terms = self._newton(np.array([interval]), self._rule)
            self._interval, self._terms = interval, np.column_stack((nodes[0], terms[0]))[::-1].tolist()
        x = y = z = 0.0
        for node, a, b, c in self._terms:
            since = time - node
            x, y, z = a + since * x, b + since * y, c + since * z
        return x, y, z

    def errors(self) -> Array:
        """For each interval in use, how far a polynomial of another degree lies from the stated one at its middle."""
        most = 2 * len(self.times) - 1
        is_hermite, degree = self._rule
        finer = min(most, degree + 2 if is_hermite else _FINE_DEGREE)
        other = Rule(True, most - 1 if is_hermite and degree >= most else finer)
        errors = np.zeros(len(self._starts))
        used = np.flatnonzero((self.times[1:] > self.start) & (self.times[:-1] < self.stop))
        for part in np.split(used, range(_PART, len(used), _PART)):
            errors[part] = np.linalg.norm(self._middles(part, self._rule) - self._middles(part, other), axis=1)
        return errors

    def fastest_turn(self) -> float:
        """In rad/s. Its speed over its distance, so that a fall counts too."""
        distances, speeds = np.linalg.norm(self.states.reshape(-1, 2, 3), axis=2).T
        return float((speeds / distances).max())

    def _middles(self, intervals: Indices, rule: Rule) -> Array:
        nodes, terms = self._newton(intervals, rule)
        middles, places = (self.times[intervals] + self.times[intervals + 1]) / 2, np.zeros((len(intervals), 3))
        for at in reversed(range(nodes.shape[1])):
            places = terms[:, at] + (middles - nodes[:, at])[:, None] * places
        return places

    def _newton(self, intervals: Indices, rule: Rule) -> tuple[Array, Array]:
        """The nodes and the divided differences around each interval. A velocity makes its node count twice."""
        repeats = 1 + rule.is_hermite
        count = min(len(self.times), rule.degree // repeats + 1)
        first = np.clip(intervals + 1 - (count + 1) // 2, 0, len(self.times) - count)
        rows = first[:, None] + np.arange(count).repeat(repeats)[: rule.degree + 1]
        nodes, terms = self.times[rows], self.states[rows, :3]
        for order in range(1, rows.shape[1]):
            spans = (nodes[:, order:] - nodes[:, :-order])[..., None]
            steps = terms[:, order:] - terms[:, order - 1 : -1]
            terms[:, order:] = np.divide(steps, spans, out=self.states[rows[:, order:], 3:], where=spans != 0)
        return nodes, terms
