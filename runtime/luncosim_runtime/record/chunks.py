"""Lossless packing of consecutive samples. Most ports hold still, and the rest change in their low bytes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import zstandard

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks, rows_at


class Chunk(NamedTuple):
    """The rows of some ticks. If a stride leads into them, the last row of the chunk before is in front."""

    first_tick: int
    ticks: Ticks
    rows: Values

    @property
    def stop(self) -> int:
        return int(self.ticks[-1]) + 1

    def own(self) -> tuple[Ticks, Values]:
        """Without the row in front."""
        skipped = int(self.ticks[0] < self.first_tick)
        return self.ticks[skipped:], self.rows[skipped:]

    def around(self, start: int, stop: int) -> tuple[int, int]:
        """Its part of those ticks, widened to the rows on each side."""
        first, last = np.searchsorted(self.ticks, (start + 1, min(stop, self.stop) - 1))
        return max(self.first_tick, int(self.ticks[max(0, first - 1)])), int(self.ticks[last]) + 1

    def at(self, wanted: Ticks) -> Values:
        return rows_at(wanted, self.ticks, self.rows)


def pack_ticks(first_tick: int, ticks: Ticks) -> bytes:
    """How far each is from the one before, and the first from `first_tick - 1`."""
    steps = np.diff(ticks, prepend=first_tick - 1).astype("<i8")
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(steps.tobytes())


def unpack_ticks(packed: bytes, covered: range) -> Ticks:
    """Raises ValueError unless they rise to the end of those ticks, from the first of them or the one before."""
    steps = np.frombuffer(zstandard.decompress(packed), "<i8")
    if not (len(steps) and steps[0] in (0, 1) and (steps[1:] > 0).all() and sum(steps.tolist()) == len(covered)):
        raise ValueError("a chunk's rows do not fit its ticks")
    return np.add(np.cumsum(steps), covered.start - 1, dtype=np.int64)


def pack(rows: Values) -> bytes:
    bits = rows.astype("<f8", copy=False).view("<u8")
    varies = (bits != bits[0]).any(axis=0)
    by_port = np.ascontiguousarray(bits.T[varies])
    head = np.frombuffer(bits[0].tobytes() + varies.tobytes(), np.uint8)
    raw = np.empty(len(head) + by_port.nbytes, np.uint8)
    raw[: len(head)] = head
    # An assignment lets the tick's thread run meanwhile, and `tobytes` would not.
    raw[len(head) :].reshape(8, -1)[:] = by_port.view(np.uint8).reshape(-1, 8).T
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(raw.data)


def unpack_ports(chunk: bytes, count: int, ports: int, slots: Sequence[int]) -> Values:
    """Those columns of `unpack`, without the work for all the others."""
    raw = zstandard.decompress(chunk)
    first, by_byte = np.frombuffer(raw, "<f8", ports), np.frombuffer(raw, np.uint8, offset=9 * ports)
    columns = np.empty((len(slots), count))
    for at, slot in enumerate(slots):
        if raw[8 * ports + slot]:
            place = raw.count(1, 8 * ports, 8 * ports + slot)
            columns[at] = np.frombuffer(by_byte.reshape(8, -1, count)[:, place].T.tobytes(), "<f8")
        else:
            columns[at] = first[slot]
    return columns.T


def unpack(chunk: bytes, count: int, ports: int) -> Values:
    raw = np.frombuffer(zstandard.decompress(chunk), np.uint8)
    first, varies, by_byte = np.split(raw, [8 * ports, 9 * ports])
    rows = np.repeat(first.view("<f8")[None], count, axis=0)
    rows[:, varies.view(bool)] = np.ascontiguousarray(by_byte.reshape(8, -1).T).view("<f8").reshape(-1, count).T
    return rows
