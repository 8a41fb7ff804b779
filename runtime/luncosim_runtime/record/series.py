"""A few ports of a record, over a stretch of ticks, and their extremes over the whole of it."""

import math
from array import array
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from luncosim_core.commands.plots import GRAIN, Mark, Span, Traces
from luncosim_core.readings import EventSeverity
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.record.chunks import Chunk, unpack
from luncosim_runtime.record.curves import Envelopes, by_column, envelopes
from luncosim_runtime.record.paths import ThinnedPath
from luncosim_runtime.record.reader import OVERLAPPING, Record

_ROWS_AT_ONCE = 4096
_MOST_KEPT = 32  # ports
_SEVERITIES: tuple[EventSeverity, ...] = get_args(EventSeverity)


class Ahead(NamedTuple):
    """Where a live run's clock is, and its ports there. Inside a stride, that is past its record's last row."""

    tick: int
    row: Values


class SeriesRecord(Record):
    def __init__(self, path: Path, ahead: Ahead | None = None) -> None:
        super().__init__(path)
        self._database.execute("BEGIN")  # so that it does not grow during a reading
        self.ahead = ahead if ahead and 0 <= self.last_tick() < ahead.tick else None

    def reach(self) -> int:
        """How many ticks can be plotted."""
        return 1 + (self.ahead.tick if self.ahead else self.last_tick())

    def few_envelopes(self, slots: Sequence[int], start: int, stop: int) -> Iterator[Envelopes]:
        """As `envelopes`, but quicker for a few ports. Ticks that the record lacks are left out."""
        for chunk in self.few_chunks(slots, start, stop):
            yield envelopes(chunk, by_column(self.curves(chunk.first_tick, chunk.stop, slots), slots), start, stop)

    def few_chunks(self, slots: Sequence[int], start: int, stop: int) -> Iterator[Chunk]:
        """A live run's chunks have only a few rows each."""
        query, due, rows = f"{self._select} WHERE {OVERLAPPING} ORDER BY 1", 0, 0
        batch: list[Chunk] = []
        with self._refusing_damage():
            for first, covered, packed, visited in self._database.execute(query, {"start": start, "stop": stop}):
                if batch and (first != due or rows >= _ROWS_AT_ONCE):
                    yield _as_one(batch)
                    batch, rows = [], 0
                ticks = self._ticks_of(first, covered, packed, visited)
                batch.append(Chunk(first, ticks, unpack(packed, len(ticks), len(self.ports), slots)))
                due, rows = first + covered, rows + len(ticks)
        if batch:
            yield _as_one(batch)

    def events_after(self, row: int, most: int) -> list[tuple[int, int, int]]:
        """The row, the tick and the rank of the severity of each that is not for debugging."""
        query = "SELECT rowid, tick, severity FROM events WHERE rowid > ? AND severity != 'debug' LIMIT ?"
        with self._refusing_damage():
            rows = self._database.execute(query, (row, most))
            return [(row, tick, _SEVERITIES.index(severity)) for row, tick, severity in rows]

    def mark(self, row: int, others: int) -> Mark:
        query = "SELECT tick, name, severity FROM events WHERE rowid = ?"
        with self._refusing_damage():
            tick, name, severity = self._database.execute(query, (row,)).fetchone()
        return Mark(tick, name, severity, others)

    def source(self, path: str) -> bytes | None:
        return next((content for name, content in self.source_files() if name == path), None)


def _as_one(chunks: Sequence[Chunk]) -> Chunk:
    first, *later = chunks
    parts = (first.ticks, first.rows), *(chunk.own() for chunk in later)
    return Chunk(first.first_tick, *map(np.concatenate, zip(*parts, strict=True)))


class _Shape(NamedTuple):
    """A port's extremes in each grain of ticks that has a row, and its straight lines across the rest."""

    ticks: Ticks
    lows: Values
    highs: Values
    stride_ticks: Ticks  # the start and the end of each
    stride_values: Values

    def spans(self, columns: range) -> Values:
        """The lows, then the highs. NaN for a column with no sample."""
        found = np.full((2, len(columns)), np.nan)
        edges = np.append(np.array(columns), columns.stop)
        rows = np.searchsorted(self.ticks, edges)
        if len(filled := np.flatnonzero(np.diff(rows))):
            found[0, filled] = np.fmin.reduceat(self.lows[: rows[-1]], rows[filled])
            found[1, filled] = np.fmax.reduceat(self.highs[: rows[-1]], rows[filled])
        for ends in (edges[:-1], edges[1:] - 1) if len(self.stride_ticks) else ():
            is_inside = np.searchsorted(self.stride_ticks, ends) % 2 == 1
            values = np.where(is_inside, np.interp(ends, self.stride_ticks, self.stride_values), np.nan)
            found = np.array([np.fmin(found[0], values), np.fmax(found[1], values)])
        return found


_NO_SHAPE = _Shape(np.zeros(0, np.int64), np.zeros(0), np.zeros(0), np.zeros(0, np.int64), np.zeros(0))


def _joined(shapes: Sequence[_Shape]) -> _Shape:
    return _Shape(*map(np.concatenate, zip(*shapes, strict=True)))


def _shapes(record: SeriesRecord, slots: Sequence[int], start: int, stop: int, grain: int) -> list[_Shape]:
    parts: list[list[_Shape]] = [[_NO_SHAPE] for _ in slots]
    for ticks, lows, highs, true in record.few_envelopes(slots, start, stop):
        firsts = np.flatnonzero(np.diff(ticks // grain, prepend=-1))
        lows, highs = np.fmin.reduceat(lows, firsts), np.fmax.reduceat(highs, firsts)
        ends = np.add.outer(np.flatnonzero(np.diff(ticks) > 1), (0, 1)).ravel()
        for at, own in enumerate(parts):
            own.append(_Shape(ticks[firsts], lows[:, at], highs[:, at], ticks[ends], true[ends, at]))
    return [_joined(own) for own in parts]


class RecordOutline:
    """What has been read of one record, which may still be growing. Only what is new is read again."""

    def __init__(self) -> None:
        self._shapes: dict[int, tuple[int, _Shape]] = {}  # by slot, the last used last, with how many ticks were read
        self._rows, self._ticks, self._severities = array("q"), array("q"), array("b")
        self._paths: dict[tuple[int, ...], ThinnedPath] = {}

    def path(self, record: SeriesRecord, slots: Sequence[int], tick: int) -> Values:
        """The points that three ports have passed through, up to a tick."""
        path, last = self._paths.setdefault(tuple(slots), ThinnedPath()), min(tick, record.last_tick())
        for chunk in record.few_chunks(slots, path.read, last + 1) if path.read <= last else ():
            path.extend(chunk.ticks, chunk.rows)
        if last < 0:
            return path.before(0)
        end = record.ahead.row if record.ahead and tick >= record.ahead.tick else record.row(last)
        points = np.vstack([path.before(last), end[list(slots)]])
        return points if np.isfinite(points[-1]).all() else points[:-1]

    def spans(self, record: SeriesRecord, slots: Sequence[int], ticks: range) -> list[Values]:
        """For each slot, the extremes of each step of those ticks."""
        last = record.last_tick()
        if ticks.step < GRAIN or ticks.start % GRAIN:
            shapes = _shapes(record, slots, ticks.start, ticks.stop, 1)
        else:
            self._catch_up(record, slots, min(ticks.stop, last + 1))
            shapes = [self._shapes[slot][1] for slot in slots]
        if record.ahead:
            ends, rows = np.array([last, record.ahead.tick]), np.array([record.row(last), record.ahead.row])
            tails = (_NO_SHAPE._replace(stride_ticks=ends, stride_values=rows[:, slot]) for slot in slots)
            shapes = list(map(_joined, zip(shapes, tails, strict=True)))
        return [shape.spans(ticks) for shape in shapes]

    def finite_spans(self, record: SeriesRecord, slots: Sequence[int], ticks: range) -> list[list[Span | None]]:
        """As `spans`, with None for a step that is not finite."""
        return [
            [(low, high) if math.isfinite(low) and math.isfinite(high) else None for low, high in extremes.T.tolist()]
            for extremes in self.spans(record, slots, ticks)
        ]

    def traces(self, record: SeriesRecord, slots: Sequence[int], ticks: range) -> Traces:
        count = record.last_tick() + 1
        if not ticks:
            return Traces([[] for _ in slots], [], count)
        return Traces(self.finite_spans(record, slots, ticks), self.marks(record, ticks), count)

    def marks(self, record: SeriesRecord, ticks: range) -> list[Mark]:
        while batch := record.events_after(self._rows[-1] if self._rows else 0, 10_000):
            for kept, new in zip((self._rows, self._ticks, self._severities), zip(*batch, strict=True), strict=True):
                kept.extend(new)
        edges = np.searchsorted(self._ticks, [*ticks, ticks.stop]).tolist()
        return [
            record.mark(self._rows[first + int(np.argmax(self._severities[first:after]))], after - first - 1)
            for first, after in pairwise(edges)
            if first < after
        ]

    def _catch_up(self, record: SeriesRecord, slots: Sequence[int], stop: int) -> None:
        behind: dict[int, list[int]] = {}
        for slot in dict.fromkeys(slots):
            self._shapes[slot] = read, _ = self._shapes.pop(slot, (0, _NO_SHAPE))
            if read < stop:
                behind.setdefault(read, []).append(slot)
        for start, group in behind.items():
            for slot, more in zip(group, _shapes(record, group, start, stop, GRAIN), strict=True):
                self._shapes[slot] = stop, _joined((self._shapes[slot][1], more))
        for slot in list(self._shapes)[:-_MOST_KEPT]:
            del self._shapes[slot]
