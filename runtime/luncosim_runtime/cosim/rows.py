"""Rows of samples, each with its own tick. Across a stride, every port is on the straight line between two rows."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.traces import NO_CURVES, Curve, Curves, merged

Ticks = NDArray[np.int64]  # strictly rising
_MOST_AT_ONCE = 1024


def has_strides(ticks: Ticks) -> bool:
    return bool(ticks[-1] - ticks[0] >= len(ticks))


def with_ticks(ticks: Ticks, *more: ArrayLike) -> Ticks:
    """With those whole ticks that lie between its first and its last."""
    found = np.concatenate([ticks, *map(np.ravel, more)])
    return np.unique(found[(found >= ticks[0]) & (found <= ticks[-1])].astype(np.int64))


def ticks_around(times: ArrayLike) -> Values:
    """The tick whose sample each of those times comes with, and the one before it."""
    later = np.ceil(np.ravel(times))
    return np.concatenate((later - 1, later))


def points_of(curves: Iterable[Curve]) -> Values:
    return np.concatenate([np.zeros(0), *(curve.ticks for curve in curves)])


def rows_at(wanted: Ticks, ticks: Ticks, rows: Values, curves: Curves = NO_CURVES) -> Values:
    """Rows at whole ticks from the first to the last. A column with one of `curves` gets its true value."""
    before = np.searchsorted(ticks, wanted, side="right") - 1
    found: Values = rows[before]
    if len(inside := np.flatnonzero(ticks[before] != wanted)):
        start, before = found[inside], before[inside]
        stop, passed = rows[before + 1], (wanted[inside] - ticks[before])[:, np.newaxis]
        with np.errstate(invalid="ignore", over="ignore"):
            slope = (stop - start) / (ticks[before + 1] - ticks[before])[:, np.newaxis]
            found[inside] = np.where(start == stop, start, slope * passed + start)  # the same bits as `np.interp`
    for column, curve in curves.items():
        known = merged(Curve(ticks.astype(np.float64), rows[:, column]), curve)
        found[:, column] = np.interp(wanted, known.ticks, known.values)
    return found


def crossings(ticks: Ticks, rows: Values, levels: ArrayLike) -> Values:
    """The ticks on each side of where a column passes a level inside a stride. `levels` broadcasts with the rows."""
    strides = np.flatnonzero(np.diff(ticks) > 1)
    with np.errstate(all="ignore"):
        start = rows[strides]
        share = (np.asarray(levels) - start) / (rows[strides + 1] - start)
        times = ticks[strides, np.newaxis] + share * np.diff(ticks)[strides, np.newaxis]
    near = np.rint(times[(share >= 0) & (share <= 1)])
    return np.concatenate((near - 1, near, near + 1))


class LeadIn:
    """Keeps the last row of each block, for the stride that may lead from it into the next."""

    SAVED = ("tick", "row")

    def __init__(self) -> None:
        self.tick = -1
        self.row: Values = np.zeros(0)

    def joined(self, ticks: Ticks, rows: Values) -> tuple[int, Ticks, Values]:
        """The first tick that a block adds, and its rows from there. The row before a stride is in front of them."""
        last, row = self.tick if self.tick >= 0 else int(ticks[0]) - 1, self.row
        if ticks[0] <= last:  # a preview has shown these
            ticks, rows = ticks[ticks > last], rows[ticks > last]
        if len(ticks):
            self.tick, self.row = int(ticks[-1]), rows[-1].copy()
        if not len(ticks) or ticks[0] == last + 1:
            return last + 1, ticks, rows
        return last + 1, np.concatenate(((last,), ticks)), np.concatenate((row[np.newaxis], rows))


def ticks_every(seconds: float, tick_s: float, start: int, stop: int) -> Iterator[Ticks]:
    """Of the ticks from `start` up to `stop`, the nearest to each multiple of that time, a few at once."""
    step = max(1.0, seconds / tick_s)
    multiples = range(math.floor(start / step), math.ceil(stop / step) + 1)
    for first in multiples[::_MOST_AT_ONCE]:
        ticks = np.floor(np.arange(first, min(multiples.stop, first + _MOST_AT_ONCE)) * step + 0.5)
        if len(ticks := ticks[(ticks >= start) & (ticks < stop)]):
            yield ticks.astype(np.int64)
