"""The times in which a margin is positive, and their totals."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from luncosim_core import dates
from luncosim_core.commands import CommandError
from luncosim_core.commands.windows import Span, WindowList, Windows
from luncosim_core.durations import duration
from luncosim_runtime.terrain.globe import Array

Pair = tuple[float, float]
_SHARP_S = 0.5  # an edge is held between two samples this close
_BRIEFEST_S = 30.0  # a window or a gap that is shorter may be missed
_TT_FRACTION = 0.184  # of an instant at a whole second of UTC
_MOST_SAMPLES = 2_000_000


class Period(NamedTuple):
    start: float
    end: float
    epoch_jd: float | None

    def span(self, start: float, end: float) -> Span:
        if self.epoch_jd is None:
            return Span(start, end, "", "")
        first, last = (
            dates.iso(round(dates.instant_at(self.epoch_jd, time) - _TT_FRACTION) + _TT_FRACTION)
            for time in (start, end)
        )
        return Span(start, end, first, last)

    def listed(self, place: str, kind: str, pairs: Iterable[Pair]) -> WindowList:
        """Windows that overlap are joined."""
        joined: list[Pair] = []
        for start, end in sorted((max(a, self.start), min(b, self.end)) for a, b in pairs):
            if joined and start <= joined[-1][1]:
                joined[-1] = joined[-1][0], max(end, joined[-1][1])
            elif end > start:
                joined.append((start, end))
        edges = [self.start, *(time for pair in joined for time in pair), self.end]
        first, last = max(zip(edges[::2], edges[1::2], strict=True), key=lambda gap: gap[1] - gap[0])
        total, gap = sum(end - start for start, end in joined), self.span(first, last) if last > first else None
        return WindowList(place, kind, [self.span(*it) for it in joined], total, total / (self.end - self.start), gap)


def period_of(command: Windows, epoch_jd: float | None, usual_length: float) -> Period:
    start = _time(command.start, epoch_jd)
    end = start + usual_length if command.until is None else _time(command.until, epoch_jd)
    if end <= start:
        raise CommandError(f"the period ends at {end:g} s, which is not after its start at {start:g} s; end it later")
    return Period(start, end, epoch_jd)


def positive_spans(margin: Callable[[Array], Array], times: Array, rate: Callable[[Array], Array]) -> list[Pair]:
    """Looks between the times until the margin, which changes no faster than the rate, cannot have been to zero."""
    values = margin(times)
    while True:
        steps, is_open = np.diff(times), values > 0
        may_cross = (np.abs(values[1:]) + np.abs(values[:-1]) < rate(times[:-1]) * steps) & (steps > _BRIEFEST_S)
        (at,) = np.nonzero(np.where(is_open[1:] != is_open[:-1], steps > _SHARP_S, may_cross))
        if not len(at):
            return [(round(start, 1), round(end, 1)) for start, end in crossings(times, np.where(is_open, 1.0, -1.0))]
        middles = (times[at] + times[at + 1]) / 2
        times, values = np.insert(times, at + 1, middles), np.insert(values, at + 1, margin(middles))


def crossings(times: Array, values: Array) -> list[Pair]:
    """Where the straight lines between the values are not below zero."""
    is_open = values >= 0
    (at,) = np.nonzero(is_open[1:] != is_open[:-1])
    inside = times[at] + (times[at + 1] - times[at]) * values[at] / (values[at] - values[at + 1])
    edges = np.concatenate([times[:1][is_open[:1]], inside, times[-1:][is_open[-1:]]]).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def steps_over(start: float, end: float, step: float) -> Array:
    if (count := (end - start) / step) > _MOST_SAMPLES:
        raise CommandError(f"the view changes too often in so long a period; ask for {_MOST_SAMPLES / count:.1%} of it")
    return np.linspace(start, end, int(count) + 2)


def _time(written: float | str, epoch_jd: float | None) -> float:
    try:
        time = dates.time_of(str(written), epoch_jd) if dates.is_date(written) else duration(str(written))
    except dates.DateError as problem:
        raise CommandError(str(problem)) from None
    if time is None:
        raise CommandError(f"{written!r:.60} is no time or date; write it as 90, 18d or {dates.EXAMPLE}")
    return time
