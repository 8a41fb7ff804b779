"""What each kind of measure takes from a stretch of rows, in constant memory. Times are in ticks."""

import math
from collections.abc import Callable
from operator import gt, lt
from typing import Literal, NamedTuple, SupportsInt

import numpy as np

from luncosim_runtime.verification.measures import Take
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.timeline import Floats

# `closed` by its `to`; `ended` with the case; or still `open`.
WindowState = Literal["closed", "ended", "open"]


class Summary(NamedTuple):
    samples: int = 0
    value: float = 0.0  # the chosen sample, or the sum
    tick: float = 0.0  # of the chosen sample, or of the last
    last: float = 0.0
    spoiled: bool = False  # a sample that matters could not be used


class Taken(NamedTuple):
    """A window's value so far, and the bounds within which it must end."""

    value: float
    low: float
    high: float
    tick: float

    def widened(self, *values: float) -> "Taken":
        known = [value for value in values if not math.isnan(value)]
        return self._replace(low=min((self.low, *known)), high=max((self.high, *known)))


class _Sum:
    def extend(self, summary: Summary, values: Floats, ticks: Floats, terms: Floats) -> Summary:
        # One addition after another, so that the sum does not depend on where a block ends.
        total = float(np.add.accumulate(np.concatenate(((summary.value,), terms)))[-1])
        total = math.nan if np.isnan(values).any() else total
        tick, last = (float(ticks[-1]), float(values[-1])) if len(values) else (summary.tick, summary.last)
        return Summary(summary.samples + len(values), total, tick, last, math.isnan(total))

    def join(self, earlier: Summary, later: Summary) -> Summary:
        samples, spoiled = earlier.samples + later.samples, earlier.spoiled or later.spoiled
        return Summary(samples, earlier.value + later.value, later.tick, later.last, spoiled)


class _End(NamedTuple):
    row: Literal[0, -1]

    def extend(self, summary: Summary, values: Floats, ticks: Floats, terms: Floats) -> Summary:
        if not len(values):
            return summary
        value = float(values[self.row])
        return _join(self, summary, Summary(len(values), value, float(ticks[self.row]), spoiled=math.isnan(value)))

    def join(self, earlier: Summary, later: Summary) -> Summary:
        return (earlier, later)[self.row]._replace(samples=earlier.samples + later.samples)


class _Extreme(NamedTuple):
    find: Callable[[Floats], SupportsInt]  # the row, or that of the first NaN
    beats: Callable[[float, float], bool]
    for_nan: float | None  # what stands for a NaN, so that the other samples still bound the value

    def extend(self, summary: Summary, values: Floats, ticks: Floats, terms: Floats) -> Summary:
        if not len(values):
            return summary
        row = int(self.find(values))
        spoiled = math.isnan(values[row])
        if spoiled and self.for_nan is not None:
            values = np.nan_to_num(values, nan=self.for_nan)
            row = int(self.find(values))
        return _join(self, summary, Summary(len(values), float(values[row]), float(ticks[row]), spoiled=spoiled))

    def join(self, earlier: Summary, later: Summary) -> Summary:
        chosen = later if self.beats(later.value, earlier.value) else earlier
        spoiled = earlier.spoiled or later.spoiled
        return Summary(earlier.samples + later.samples, chosen.value, chosen.tick, spoiled=spoiled)


_Fold = _Sum | _End | _Extreme


def _join(fold: _Fold, earlier: Summary, later: Summary) -> Summary:
    if not (earlier.samples and later.samples):
        return earlier if earlier.samples else later
    return fold.join(earlier, later)


def _chosen(summary: Summary, ticks: float, tick_s: float) -> float:
    return summary.value if summary.samples else math.nan


def _mean(summary: Summary, ticks: float, tick_s: float) -> float:
    if not summary.samples:
        return math.nan
    return summary.value / ticks if ticks > 0 else summary.last


def _settled(value: float) -> tuple[float, float]:
    return value, value


def _anywhere(value: float) -> tuple[float, float]:
    return -math.inf, math.inf


def _no_lower(value: float) -> tuple[float, float]:
    return value, math.inf


class TakeRule(NamedTuple):
    fold: _Fold
    value: Callable[[Summary, float, float], float]  # also given the window's length, and that of a tick in seconds
    bounds: Callable[[float], tuple[float, float]]  # of where that value may end, while more may come
    is_area: bool = False  # its terms are the areas between rows
    is_length: bool = False  # of the window, so it reads no sample and is known only once that has closed


TAKES: dict[Take, TakeRule] = {
    "first": TakeRule(_End(0), _chosen, _settled),
    "last": TakeRule(_End(-1), _chosen, _anywhere),
    "min": TakeRule(_Extreme(np.ndarray.argmin, lt, math.inf), _chosen, lambda value: (-math.inf, value)),
    "max": TakeRule(_Extreme(np.ndarray.argmax, gt, -math.inf), _chosen, _no_lower),
    "mean": TakeRule(_Sum(), _mean, _anywhere, is_area=True),
    "integral": TakeRule(_Sum(), lambda total, _, tick_s: total.value * tick_s, _anywhere, is_area=True),
    "duration": TakeRule(_Sum(), lambda _, ticks, tick_s: ticks * tick_s, _no_lower, is_length=True),
    "time_of": TakeRule(_Extreme(np.ndarray.argmin, lt, None), _chosen, _settled),
    "count_of": TakeRule(_Sum(), lambda total, *_: total.value, _no_lower),
    "occurred": TakeRule(_Sum(), lambda total, *_: min(total.value, 1.0), lambda value: (value, 1.0)),
}
AREAS = tuple(take for take, rule in TAKES.items() if rule.is_area)


def extend(take: Take, summary: Summary, values: Floats, ticks: Floats, terms: Floats) -> Summary:
    """`terms` are what a sum adds: the samples, or the area from each row to the next."""
    return TAKES[take].fold.extend(summary, values, ticks, terms)


def join(take: Take, earlier: Summary, later: Summary) -> Summary:
    return _join(TAKES[take].fold, earlier, later)


def read(probe: MeasureProbe, summary: Summary, start: float, stop: float, state: WindowState) -> Taken:
    """What the measure takes from a window. `stop` is when it closed, else the latest time."""
    rule = TAKES[probe.measure.take]
    value = rule.value(summary, stop - start, probe.tick_s)
    if rule.is_length:
        return Taken(value, *(_settled if state == "closed" else rule.bounds)(value), stop)
    if not probe.floor <= value < math.inf:
        value = math.nan
    bounds = rule.bounds if state == "open" or summary.spoiled else _settled
    return Taken(value, *bounds(value), summary.tick if summary.samples else stop)
