"""Reduces a stretch of samples to what a measure takes from it, in constant memory."""

import math
from typing import Literal, NamedTuple

import numpy as np

from luncosim_runtime.verification.measures import Take
from luncosim_runtime.verification.probes import Floats, Probe

# `closed` by its `to`; `ended` with the case; or still `open`.
WindowState = Literal["closed", "ended", "open"]

_SUMS = ("mean", "integral", "count_of", "occurred")
_LOWEST = ("min", "time_of")


class Summary(NamedTuple):
    samples: int = 0
    value: float = 0.0  # the chosen sample, or the sum
    tick: int = 0  # of the chosen sample, or of the last
    last: float = 0.0
    spoiled: bool = False  # a sample that matters could not be used


class Reading(NamedTuple):
    """A window's value so far, and the bounds within which it must end."""

    value: float
    low: float
    high: float
    tick: int


def extend(take: Take, summary: Summary, values: Floats, first_tick: int) -> Summary:
    count = len(values)
    if take in _SUMS:
        # One addition after another, so that the sum does not depend on where a block ends.
        total = float(np.add.accumulate(np.concatenate(((summary.value,), values)))[-1])
        return Summary(summary.samples + count, total, first_tick + count - 1, float(values[-1]), math.isnan(total))
    if take in ("first", "last"):
        row = 0 if take == "first" else count - 1
    else:
        row = int(values.argmin() if take in _LOWEST else values.argmax())  # of the first NaN, if there is one
    spoiled = math.isnan(values[row])
    if spoiled and take in ("min", "max"):
        values = np.nan_to_num(values, nan=math.inf if take == "min" else -math.inf)
        row = int(values.argmin() if take == "min" else values.argmax())
    return join(take, summary, Summary(count, float(values[row]), first_tick + row, spoiled=spoiled))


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


def read(probe: Probe, summary: Summary, start: int, stop: int, state: WindowState) -> Reading:
    """What the measure takes from a window. `stop` is the tick that closed it, else the latest."""
    take = probe.measure.take
    value = summary.value
    if take == "duration":
        value = (stop - start) * probe.tick_s
        return Reading(value, value, value if state == "closed" else math.inf, stop)
    if take == "integral":
        # Each sample holds for the tick that follows it, and none follows the latest.
        value = (value if state == "closed" else value - summary.last) * probe.tick_s
    elif take == "occurred":
        value = min(value, 1.0)
    elif take != "count_of" and not summary.samples:
        value = math.nan
    elif take == "mean":
        value /= summary.samples
    if not probe.floor <= value < math.inf:
        value = math.nan
    low = high = value
    if (state == "open" or summary.spoiled) and take not in ("first", "time_of"):
        low = value if take in ("max", "count_of", "occurred") else -math.inf
        high = value if take == "min" else 1.0 if take == "occurred" else math.inf
    return Reading(value, low, high, summary.tick if summary.samples else stop)
