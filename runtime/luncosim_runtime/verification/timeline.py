"""Some ports over time: their samples and the points between, in one order. Times are in ticks.

Two rows that are more than a tick apart are both on whole ticks, and every port is straight between them.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.cosim.rows import Ticks, ticks_around
from luncosim_runtime.cosim.traces import Curve, Curves, merged, values_at
from luncosim_runtime.verification.delays import Delay, DelayLine

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Stretch(NamedTuple):
    ticks: Floats
    columns: Mapping[int | Delay, Floats]  # by slot


def has_stride(ticks: Floats) -> bool:
    return bool((ticks[1:] - ticks[:-1] > 1).any())


def just_before(tick: float) -> float:
    return math.nextafter(tick, -math.inf)


def just_after(tick: float) -> float:
    return math.nextafter(tick, math.inf)


def logged_at(ticks: Floats, curve: Curve, continuous: bool) -> Floats:
    """On straight lines between the points, or holding each until the next."""
    if continuous:
        return np.interp(ticks, curve.ticks, curve.values)
    return curve.values[np.maximum(np.searchsorted(curve.ticks, ticks, side="right") - 1, 0)]


class Timeline:
    SAVED = ("_blank", "_ticks", "_columns", "_lines")

    def __init__(
        self,
        continuous: Mapping[int, bool],
        blank: Iterable[int] = (),
        lag: int = 0,
        lines: Sequence[DelayLine] = (),
        *,
        is_log: bool = False,
    ) -> None:
        """For each slot, whether it moves between its points. The `blank` ones start as the first tick finds them.

        A stride gets a row `lag` ticks before its end, so that a reader who stays that far behind can come so far.
        """
        self._lag = lag
        self._is_log = is_log
        self._blank = list(blank)
        self._lines = list(lines)
        self._continuous: dict[int | Delay, bool] = dict([*continuous.items(), *((it.delay, True) for it in lines)])
        self._ticks: Floats = np.zeros(0)
        self._columns = dict.fromkeys(self._continuous, self._ticks)

    def extend(self, visited: Ticks, rows: Floats, curves: Curves) -> None:
        ticks = whole = visited.astype(np.float64)
        sampled = np.concatenate((self._ticks[-1:], whole))
        samples = {slot: rows[:, slot] for slot in self._columns if isinstance(slot, int)}
        paths: dict[int | Delay, Curve] = {slot: curves[slot] for slot in samples if slot in curves}
        for delay, line in ((it.delay, it) for it in self._lines):
            own, anchor = (Curve(whole, samples[it]) for it in (delay.slot, delay.anchor))
            paths[delay] = line.extend(own, paths.get(delay.slot), anchor, paths.get(delay.anchor))
        points = [it.ticks for it in paths.values()]
        if sampled[-1] - sampled[0] >= len(sampled):
            around = ticks_around(np.concatenate((np.zeros(0), *points)))
            points += around[around > sampled[0]], sampled[1:][np.diff(sampled) > self._lag] - self._lag
        if points:
            ticks = np.unique(np.concatenate((whole, *points)))
        for slot, column in self._columns.items():
            values = samples[slot] if isinstance(slot, int) else whole * np.nan  # its path has every sample
            if points:
                known = merged(Curve(sampled, np.concatenate((column[-1:], values))), paths.get(slot))
                values = values_at(ticks, known, self._continuous[slot])
            self._columns[slot] = np.concatenate((column, values))
        self._ticks = np.concatenate((self._ticks, ticks))
        while self._blank and self._ticks[-1] >= 1:
            column = self._columns[self._blank.pop()]
            real = np.argmax(column[self._ticks <= 1] != 0)
            column[:real] = column[real]

    def between(self, start: float, stop: float) -> Stretch:
        """With a row at each end, even if they are one time, and at the whole tick next to each."""
        return self.marked(start, stop, (), (just_after(start), stop))

    def marked(self, start: float, stop: float, marks: Iterable[float], near: Iterable[float] = ()) -> Stretch:
        """With a row at each end and mark, and at the ticks around a mark or `near`. It starts at what is kept."""
        start = max(start, float(self._ticks[0]))
        stop = max(start, stop)
        first, last = int(np.searchsorted(self._ticks, start, side="right")), int(np.searchsorted(self._ticks, stop))
        last = max(first, last)
        ticks = np.concatenate(((start,), self._ticks[first:last], (stop,)))
        extra = [mark for mark in marks if start < mark <= stop]
        kept = slice(first - 1, last + 1)
        if has_stride(self._ticks[kept]):
            extra += ticks_around([*extra, *near]).tolist()
        extra = [mark for mark in extra if start < mark < stop]
        if not extra and np.array_equal(ticks, self._ticks[kept]):
            return Stretch(ticks, {slot: column[kept] for slot, column in self._columns.items()})
        return self.at(np.union1d(ticks, extra) if extra else ticks, kept)

    def at(self, ticks: Floats, kept: slice = slice(None)) -> Stretch:
        curves = ((slot, Curve(self._ticks[kept], column[kept])) for slot, column in self._columns.items())
        read = logged_at if self._is_log else values_at
        return Stretch(ticks, {slot: read(ticks, curve, self._continuous[slot]) for slot, curve in curves})

    def last_row_by(self, tick: float) -> float:
        """That tick, or the start of the stride that it lies inside."""
        return min(tick, float(self._ticks[max(0, int(np.searchsorted(self._ticks, tick, side="right")) - 1)]))

    def forget_before(self, tick: float) -> None:
        first = max(0, int(np.searchsorted(self._ticks, tick, side="right")) - 1)
        self._ticks = self._ticks[first:]
        self._columns = {slot: column[first:] for slot, column in self._columns.items()}
