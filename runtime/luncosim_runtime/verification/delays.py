"""A port as the models downstream of it had it, so that it is set against the output that belongs to it.

A model reads a step after the sample, and the next model a period later. That skew is the exchange's and not the
design's. Times are in ticks.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.cosim.clock import SHARP
from luncosim_runtime.cosim.traces import Curve, merged, once_begun

Floats = NDArray[np.float64]

_ROUNDING = 1e-9
_NO_POINTS = Curve(np.zeros(0), np.zeros(0))


class Delay(NamedTuple):
    slot: int
    anchor: int  # the port that it is set against
    periods: tuple[int, ...]  # of the models by which the anchor is behind it, in order
    start: float | None = None  # before a command at tick 0
    only_jumps: bool = False  # even where the anchor is drawn as a line

    def read_at(self, ticks: Floats) -> Floats:
        """The tick of the sample that the anchor shows at each of those times."""
        ticks = np.ceil(ticks / self.periods[-1]) * self.periods[-1]
        for period in reversed(self.periods):
            ticks = (ticks // period - 1) * period
        return ticks

    def shown_from(self, ticks: Floats) -> Floats:
        """The tick just after which the anchor shows a change at each of those times."""
        for period in self.periods:
            ticks = (np.ceil(ticks / period) + 1) * period
        return ticks - self.periods[-1]


class DelayLine:
    SAVED = ("_samples", "_points", "_last")

    def __init__(self, delay: Delay, added: Callable[[Delay, list[int]], list[float]]) -> None:
        self.delay, self._added = delay, added
        self._samples = self._points = _NO_POINTS
        self._last = _NO_POINTS  # the anchor's latest sample

    def extend(self, samples: Curve, points: Curve | None, anchor: Curve, anchor_points: Curve | None) -> Curve:
        """Up to the last of those samples. It has the anchor's points, so the two agree on the lines between them."""
        delay, since, until = self.delay, max(self._last.ticks, default=-1.0), samples.ticks[-1]
        self._samples, self._points = _joined(self._samples, samples), _joined(self._points, points or _NO_POINTS)
        published, path = merged(self._points, self._samples), merged(self._samples, self._points)
        shown = merged(_joined(self._last, anchor), anchor_points)
        arrivals = delay.shown_from(self._samples.ticks)  # which may lie inside a stride
        ticks = np.union1d(shown.ticks, np.clip(np.concatenate((arrivals, arrivals + 1)), shown.ticks[0], until))
        read = delay.read_at(ticks)
        values = np.interp(read, published.ticks, published.values, left=delay.start)
        values += self._added(delay, read.astype(int).tolist())
        line = self._with_jumps(Curve(ticks, values), np.interp(ticks, shown.ticks, shown.values))
        line = merged(line, self._missed(path, since, until))
        self._last = Curve(anchor.ticks[-1:], anchor.values[-1:])
        needed = until - 2 * sum(delay.periods) - max(delay.periods)
        self._samples, self._points = _since(self._samples, needed), _since(self._points, needed)
        return Curve(line.ticks[line.ticks > since], line.values[line.ticks > since])

    def _with_jumps(self, line: Curve, anchor: Floats) -> Curve:
        """A change jumps, unless the anchor is drawn as a line through that tick."""
        before, after = line.values[:-1], line.values[1:]
        is_open = (line.ticks[:-1] % 1 == 0) & (np.diff(line.ticks) > SHARP) & (np.diff(line.ticks) <= 1)
        jumps = is_open & (before != after) & (self.delay.only_jumps | (np.diff(anchor) == 0))
        return merged(line, Curve(once_begun(line.ticks[:-1][jumps]), after[jumps]))

    def _missed(self, path: Curve, since: float, until: float) -> Curve:
        """A pulse between two readings, which no model had. It still counts."""
        period, lag = self.delay.periods[-1], sum(self.delay.periods)
        readings = np.floor(path.ticks / period) * period
        ends = np.interp([readings, readings + period], path.ticks, path.values)
        slack = _ROUNDING * np.abs(path.values)
        is_out = (path.values < ends.min(axis=0) - slack) | (path.values > ends.max(axis=0) + slack)
        is_edge = (np.diff(path.ticks) < SHARP) & (is_out[:-1] | is_out[1:]) & (path.ticks[:-1] % 1 > 0)
        is_out[:-1] |= is_edge
        is_out[1:] |= is_edge
        kept = is_out & (path.ticks > since - lag) & (path.ticks <= until - lag)
        bits, count = (path.ticks[kept] + lag).view(np.int64), np.arange(kept.sum())
        ticks = (np.minimum.accumulate((bits - count)[::-1])[::-1] + count).view(np.float64)  # a jump keeps both points
        return Curve(ticks, path.values[kept])


def _joined(first: Curve, second: Curve) -> Curve:
    return Curve(np.concatenate((first.ticks, second.ticks)), np.concatenate((first.values, second.values)))


def _since(curve: Curve, tick: float) -> Curve:
    first = max(0, int(np.searchsorted(curve.ticks, tick, side="right")) - 1)
    return Curve(curve.ticks[first:], curve.values[first:])
