"""The recent past of every port: samples for sparklines, and when it last changed."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from luncosim_core.readings import Event
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import LeadIn, Ticks, has_strides, with_ticks
from luncosim_runtime.cosim.traces import NO_CURVES, Curves
from luncosim_runtime.record.changes import LastChanges
from luncosim_runtime.record.curves import envelope, filled
from luncosim_runtime.record.reader import Record

_SAMPLES = 256
_UNKNOWN = -1
_FEWEST_IN_A_RUN = 60
_LONG_TICKS_A_SAMPLE = 60


def ticks_a_sample(tick_s: float, until: float | None) -> int:
    """A second's worth, or many if ticks are longer. Fewer in a run too short to show a trend at that pace."""
    seconds = 1.0 if tick_s <= 1 else _LONG_TICKS_A_SAMPLE * tick_s
    return max(1, round(min(seconds, until / _FEWEST_IN_A_RUN if until else seconds) / tick_s))


def peak_or_sample(before: Values, sample: Values, low: Values, high: Values) -> Values:
    """What a trend shows for the stretch between two samples: the later one, unless the port went outside both."""
    with np.errstate(invalid="ignore", over="ignore"):
        under, over = np.minimum(before, sample) - low, high - np.maximum(before, sample)
    return np.where((over > 0) & ~(under > over), high, np.where(under > 0, low, sample))


class PortHistory:
    """Most ports never move, so a sample holds only those that have, in the order in which they first did."""

    def __init__(self, port_count: int, stride: int) -> None:
        self.changed_at = np.zeros(port_count, np.int64)  # ticks
        self._unread: tuple[Path, int, LastChanges] | None = None  # a record, and the first tick that was recalled
        self._stride = stride
        self._lead_in = LeadIn()
        self._first = self._last = np.zeros(port_count)
        self._before = np.zeros(port_count)  # at the latest sample
        self._low, self._high = np.full((2, port_count), np.nan)  # since then
        self._movers = np.empty(0, np.intp)
        self._places = np.full(port_count, port_count)  # in a sample; past its end for a port that has not moved
        self._samples: deque[Values] = deque(maxlen=_SAMPLES)

    def recall(self, path: Path) -> None:
        """In place of being fed all that a record holds."""
        with Record(path) as record:
            if (last := record.last_tick()) < 0:
                return
            first = record.chunk_at(max(0, last - _SAMPLES * self._stride)).first_tick
            self.changed_at[:] = _UNKNOWN
            for chunk in record.chunks(after=first - 1):
                self.feed(chunk.ticks, chunk.rows, (), record.curves(chunk.first_tick, chunk.stop))
        self._unread = path, first, LastChanges(len(self.changed_at))

    def last_changes(self, slots: Sequence[int]) -> list[int]:
        """Their ticks. What lies before the recalled samples is looked up only for the ports that are asked about."""
        if self._unread and (unknown := [slot for slot in slots if self.changed_at[slot] == _UNKNOWN]):
            path, first, changes = self._unread
            with Record(path) as record:
                changes.catch_up(record)
                for slot, tick in changes.last(record, unknown, first).items():
                    self.changed_at[slot] = tick
        return [int(self.changed_at[slot]) for slot in slots]

    def feed(self, ticks: Ticks, rows: Values, _events: Sequence[Event], curves: Curves = NO_CURVES) -> None:
        if not self._samples:
            self._first = self._last = rows[0].copy()
            self._before = rows[0].copy()
        first_tick, ticks, rows = self._lead_in.joined(ticks, rows)
        if not len(rows):
            return
        changes = np.vstack([rows[0] != self._last, rows[1:] != rows[:-1]])
        self._last = rows[-1].copy()
        moved = np.flatnonzero(changes.any(axis=0))
        self.changed_at[moved] = ticks[len(rows) - 1 - changes[::-1, moved].argmax(axis=0)]
        if curves:
            moved = np.union1d(moved, list(curves))
        new = moved[self._places[moved] == len(self._places)]
        self._places[new] = len(self._movers) + np.arange(len(new))
        self._movers = np.concatenate([self._movers, new])
        traced: Curves = {int(self._places[slot]): curve for slot, curve in curves.items()}
        rows = rows[:, self._movers]
        if has_strides(ticks):
            # One more than is kept, since the stretch before the earliest may reach much further back.
            due = range(-(-first_tick // self._stride) * self._stride, ticks[-1] + 1, self._stride)[-_SAMPLES - 1 :]
            wanted = with_ticks(ticks, first_tick, np.add.outer(due, (0, 1)))[int(ticks[0] < first_tick) :]
            ticks, (rows, traced) = wanted, filled(wanted, ticks, rows, traced)
        self._sample(ticks, rows, traced)

    def _sample(self, ticks: Ticks, rows: Values, traced: Curves) -> None:
        movers, ends = self._movers, np.flatnonzero(ticks % self._stride == 0)
        # Each stretch ends with a sample, but for the last, which stays open and may be empty.
        starts = np.append(0, ends + 1)
        lows, highs = np.full((2, len(starts), len(movers)), np.nan)
        begun = starts[starts < len(rows)]
        lows[: len(begun)], highs[: len(begun)] = np.fmin.reduceat(rows, begun), np.fmax.reduceat(rows, begun)
        for place, curve in traced.items():
            low, high, _ = envelope(curve, ticks, rows[:, place])
            lows[: len(begun), place] = np.fmin.reduceat(low, begun)
            highs[: len(begun), place] = np.fmax.reduceat(high, begun)
        lows[0], highs[0] = np.fmin(lows[0], self._low[movers]), np.fmax(highs[0], self._high[movers])
        samples = np.vstack([self._before[movers], rows[ends]])
        self._before[movers], self._low[movers], self._high[movers] = samples[-1], lows[-1], highs[-1]
        self._samples.extend(peak_or_sample(samples[:-1], samples[1:], lows[:-1], highs[:-1])[-_SAMPLES:].copy())

    def recent(self, slots: Sequence[int], samples: int) -> list[list[float]]:
        """Oldest first, for each slot."""
        kept = list(self._samples)[-samples:] if samples else []
        at = np.array(slots, np.intp)
        places, found = self._places[at], np.tile(self._first[at], (len(kept), 1))
        for row, sample in zip(found, kept, strict=True):
            has_moved = places < len(sample)
            row[has_moved] = sample[places[has_moved]]
        return found.T.tolist()  # type: ignore[no-any-return]
