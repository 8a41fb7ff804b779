"""A few ports of a record, over a stretch of ticks, and their extremes over the whole of it."""

from array import array
from collections.abc import Sequence
from itertools import pairwise
from typing import get_args

import msgspec
import numpy as np
import zstandard

from luncosim_core.commands.plots import GRAIN, Mark
from luncosim_core.readings import EventSeverity
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import rows_at
from luncosim_runtime.record.curves import envelope
from luncosim_runtime.record.reader import OVERLAPPING, Record

_TICKS_AT_ONCE = GRAIN * 4096
_MOST_KEPT = 32  # ports
_SEVERITIES: tuple[EventSeverity, ...] = get_args(EventSeverity)


class SeriesRecord(Record):
    def envelopes(self, slots: Sequence[int], start: int, stop: int) -> Values:
        """For each slot, each tick's lowest value since the tick before, then its highest. NaN if it has no sample."""
        query = f"{self._select} WHERE {OVERLAPPING}"
        found = np.full((len(slots), 2, stop - start), np.nan)
        with self._refusing_damage():
            for first, ticks, chunk, visited in self._database.execute(query, {"start": start, "stop": stop}):
                begin, end = max(first, start), min(first + ticks, stop)
                own_ticks = self._ticks_of(first, ticks, chunk, visited)
                rows = _unpack_ports(chunk, len(own_ticks), len(self.ports), slots)
                rows = rows_at(np.arange(begin, end), own_ticks, rows.T).T
                curves = self.curves(begin, end, slots)
                for slot, row, own in zip(slots, rows, found[:, :, begin - start : end - start], strict=True):
                    own[:] = envelope(curves[slot], np.arange(begin, end), row)[:2] if slot in curves else row
        return found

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
        with self._refusing_damage():
            found = self._database.execute("SELECT content FROM sources WHERE path = ?", (path,))
            return next((msgspec.convert(content, bytes) for (content,) in found), None)


def _unpack_ports(chunk: bytes, ticks: int, ports: int, slots: Sequence[int]) -> Values:
    """As `chunks.unpack`, but by port, and without the work for all the others."""
    raw = zstandard.decompress(chunk)
    first, by_byte = np.frombuffer(raw, "<f8", ports), np.frombuffer(raw, np.uint8, offset=9 * ports)
    rows = np.empty((len(slots), ticks))
    for at, slot in enumerate(slots):
        if raw[8 * ports + slot]:
            place = raw.count(1, 8 * ports, 8 * ports + slot)
            rows[at] = np.frombuffer(by_byte.reshape(8, -1, ticks)[:, place].T.tobytes(), "<f8")
        else:
            rows[at] = first[slot]
    return rows


def _extremes(lows: Values, highs: Values, stride: int) -> Values:
    """The lows, then the highs, of each `stride` values."""
    starts = np.arange(0, len(lows), stride)
    return np.array([np.fmin.reduceat(lows, starts), np.fmax.reduceat(highs, starts)])


class RecordOutline:
    """What has been read of one record, which may still be growing. Only what is new is read again."""

    def __init__(self) -> None:
        self._grains: dict[int, tuple[int, Values]] = {}  # by slot, the last used last: ticks read, and their extremes
        self._rows, self._ticks, self._severities = array("q"), array("q"), array("b")

    def spans(self, record: SeriesRecord, slots: Sequence[int], ticks: range) -> list[Values]:
        """For each slot, the extremes of each step of those ticks."""
        if ticks.step < GRAIN or ticks.start % GRAIN:
            return [_extremes(low, high, ticks.step) for low, high in record.envelopes(slots, ticks.start, ticks.stop)]
        self._catch_up(record, slots, ticks.stop)
        within = slice(ticks.start // GRAIN, -(-ticks.stop // GRAIN))
        grains = (self._grains[slot][1][:, within] for slot in slots)
        return [_extremes(lows, highs, ticks.step // GRAIN) for lows, highs in grains]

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
            self._grains[slot] = read, _ = self._grains.pop(slot, (0, np.empty((2, 0))))
            if read < stop:
                behind.setdefault(read - read % GRAIN, []).append(slot)
        for start, group in behind.items():
            parts = [[self._grains[slot][1][:, : start // GRAIN]] for slot in group]
            for first in range(start, stop, _TICKS_AT_ONCE):
                envelopes = record.envelopes(group, first, min(stop, first + _TICKS_AT_ONCE))
                for part, (lows, highs) in zip(parts, envelopes, strict=True):
                    part.append(_extremes(lows, highs, GRAIN))
            self._grains |= {slot: (stop, np.hstack(part)) for slot, part in zip(group, parts, strict=True)}
        for slot in list(self._grains)[:-_MOST_KEPT]:
            del self._grains[slot]
