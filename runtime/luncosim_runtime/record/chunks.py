"""Lossless packing of rows. Most ports hold still, and the bits of a smooth one have small differences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks, rows_at

# A port's form is 0 if it holds still, 1 for its bits as they are, and else 1 more than the order of their differences.
_MOST_ORDER = 6
_FEWEST_TRIED = 64  # rows; fewer take first differences
_PLACES = 12  # at which each order is tried
# A row for each order: its first difference, as a sum of consecutive values.
_WEIGHTS = np.array([np.diff(np.eye(_MOST_ORDER + 1, dtype=np.int64), it + 1, axis=0)[0] for it in range(_MOST_ORDER)])

Bits = NDArray[np.int64]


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
    ticks: Ticks = covered.start - 1 + np.cumsum(steps)
    return ticks


def pack(rows: Values) -> bytes:
    """In few calls of NumPy, since after each one this thread takes the GIL from the tick."""
    bits = rows.astype("<f8", copy=False).view("<i8")
    varies = (bits != bits[0]).any(axis=0)
    slots, forms = np.flatnonzero(varies), np.zeros(len(varies), np.uint8)
    forms[slots] = 1 + (orders := _best_orders(bits, slots))
    head = np.frombuffer(bits[0].tobytes() + forms.tobytes(), np.uint8)
    raw = np.empty(len(head) + 8 * len(slots) * len(bits), np.uint8)
    raw[: len(head)] = head
    planes = raw[len(head) :].reshape(8, len(slots), len(bits))
    ranked = np.argsort(-orders)
    found = _differences(np.ascontiguousarray(bits.T[slots[ranked]]), orders[ranked])
    planes[:, ranked] = found.view(np.uint8).reshape(*found.shape, 8).transpose(2, 0, 1)
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(raw.data)


def unpack(chunk: bytes, count: int, ports: int, slots: Sequence[int] | None = None) -> Values:
    """The rows of those ports, or of all."""
    raw = np.frombuffer(zstandard.decompress(chunk), np.uint8)
    first, forms, by_byte = raw[: 8 * ports].view("<i8"), raw[8 * ports : 9 * ports], raw[9 * ports :]
    planes = by_byte.reshape(8, np.count_nonzero(forms), count)
    if slots is not None:
        wanted = np.array(slots, np.intp)
        places, first, forms = forms.nonzero()[0].searchsorted(wanted), first[wanted], forms[wanted]
        planes = planes.take(places[forms > 0], axis=1)
    varying = forms.nonzero()[0]
    by_port, kinds = np.ascontiguousarray(planes.transpose(1, 2, 0)).view("<i8")[:, :, 0], forms[varying]
    for form in (found := set(kinds.tolist())) - {1}:
        if form > 1 + _MOST_ORDER:
            raise ValueError("a chunk has a port of no known form")
        alike = kinds == form if len(found) > 1 else slice(None)
        by_port[alike] = _sums(by_port[alike], form - 1, first[varying[alike]])
    rows = first[np.newaxis].repeat(count, axis=0)
    rows[:, varying] = by_port.T
    return rows.view("<f8")


def _best_orders(bits: Bits, slots: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each of those ports, the order of differences that leaves the fewest bits."""
    if (count := len(bits)) < _FEWEST_TRIED:
        return np.ones(len(slots), np.intp)
    starts = np.linspace(0, count - _MOST_ORDER - 1, _PLACES).astype(np.intp)
    tried = bits[np.add.outer(np.arange(_MOST_ORDER + 1), starts)[:, :, np.newaxis], slots]
    sizes = np.frexp(np.tensordot(_WEIGHTS, tried, 1))[1].sum(axis=1)
    return np.asarray(1 + np.argmin(sizes, axis=0))


def _differences(bits: Bits, orders: NDArray[np.intp]) -> Bits:
    """Of each row's order, the highest first, overwriting `bits`.

    The sign goes in the lowest bit, so a small one has zeros above.
    """
    ours, other = bits, bits.copy()
    for order in range(orders.max(initial=0), 0, -1):
        count = np.count_nonzero(orders >= order)  # a row joins when as many rounds are left as it needs
        given = ours[:count].ravel()
        np.subtract(given[1:], given[:-1], out=other[:count].ravel()[1:])
        other[:count, 0] = 0
        ours, other = other, ours
    np.right_shift(ours, 63, out=other)
    ours <<= 1
    ours ^= other
    return ours


def _sums(differences: Bits, order: int, first: Bits) -> Bits:
    bits: Bits = (differences.view("<u8") >> 1).view("<i8") ^ -(differences & 1)
    for _ in range(order):
        np.add.accumulate(bits, axis=1, out=bits)
    return bits + first[:, np.newaxis]
