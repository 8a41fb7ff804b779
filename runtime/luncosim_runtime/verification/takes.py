"""Reduces a stretch of rows to what a measure takes from it, in constant memory. Times are in ticks."""

import math
from typing import Literal, NamedTuple

import numpy as np

from luncosim_runtime.verification.measures import Take
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.timeline import Floats

# `closed` by its `to`; `ended` with the case; or still `open`.
WindowState = Literal["closed", "ended", "open"]

AREAS = ("mean", "integral")
_SUMS = (*AREAS, "count_of", "occurred")
_LOWEST = ("min", "time_of")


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


def extend(take: Take, summary: Summary, values: Floats, ticks: Floats, terms: Floats) -> Summary:
    """`terms` are what a sum adds: the samples, or the area from each row to the next."""
    count = len(values)
    if take in _SUMS:
        # One addition after another, so that the sum does not depend on where a block ends.
        total = float(np.add.accumulate(np.concatenate(((summary.value,), terms)))[-1])
        total = math.nan if np.isnan(values).any() else total
        tick, last = (float(ticks[-1]), float(values[-1])) if count else (summary.tick, summary.last)
        return Summary(summary.samples + count, total, tick, last, math.isnan(total))
    if not count:
        return summary
    if take in ("first", "last"):
        row = 0 if take == "first" else count - 1
    else:
        row = int(values.argmin() if take in _LOWEST else values.argmax())  # of the first NaN, if there is one
    spoiled = math.isnan(values[row])
    if spoiled and take in ("min", "max"):
        values = np.nan_to_num(values, nan=math.inf if take == "min" else -math.inf)
        row = int(values.argmin() if take == "min" else values.argmax())
    return join(take, summary, Summary(count, float(values[row]), float(ticks[row]), spoiled=spoiled))


def join(take: Take, earlier: Summary, later: Summary) -> Summary:
    if not (earlier.samples and later.samples):
        return earlier if earlier.samples else later
    samples, spoiled = earlier.samples + later.samples, earlier.spoiled or later.spoiled
    if take in _SUMS:
        return Summary(samples, earlier.value + later.value, later.tick, later.last, spoiled)
    if take in ("first", "last"):
        return (earlier if take == "first" else later)._replace(samples=samples)
    later_wins = later.value < earlier.value if take in _LOWEST else later.value > earlier.value
    chosen = later if later_wins else earlier
    return Summary(samples, chosen.value, chosen.tick, spoiled=spoiled)


def read(probe: MeasureProbe, summary: Summary, start: float, stop: float, state: WindowState) -> Taken:
    """What the measure takes from a window. `stop` is when it closed, else the latest time."""
    take = probe.measure.take
    value = summary.value
    if take == "duration":
        value = (stop - start) * probe.tick_s
        return Taken(value, value, value if state == "closed" else math.inf, stop)
    if take == "integral":
        value *= probe.tick_s
    elif take == "occurred":
        value = min(value, 1.0)
    elif take != "count_of" and not summary.samples:
        value = math.nan
    elif take == "mean":
        value = value / (stop - start) if stop > start else summary.last
    if not probe.floor <= value < math.inf:
        value = math.nan
    low = high = value
    if (state == "open" or summary.spoiled) and take not in ("first", "time_of"):
        low = value if take in ("max", "count_of", "occurred") else -math.inf
        high = value if take == "min" else 1.0 if take == "occurred" else math.inf
    return Taken(value, low, high, summary.tick if summary.samples else stop)
