"""The points that ports passed through between their samples: how a chunk keeps them, and what they add to a tick."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import zstandard
from numpy.typing import ArrayLike

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks, has_strides, points_of, rows_at, ticks_around, with_ticks
from luncosim_runtime.cosim.traces import Curve, Curves, merged
from luncosim_runtime.record.chunks import Chunk

MOST_IN_A_TICK = 16  # points of one port


class Envelopes(NamedTuple):
    """By row and column: the lowest and highest value within the row's tick, and the true value at it."""

    ticks: Ticks
    lows: Values
    highs: Values
    true: Values


def joined(parts: Iterable[Curves]) -> dict[int, Curve]:
    """Of consecutive stretches of ticks. A port with no point is left out."""
    by_slot = defaultdict(list)
    for part in parts:
        for slot, curve in part.items():
            if len(curve.ticks):
                by_slot[slot].append((curve.ticks, curve.values))
    return {slot: Curve(*map(np.concatenate, zip(*own, strict=True))) for slot, own in sorted(by_slot.items())}


def by_column(curves: Curves, slots: Iterable[int]) -> dict[int, Curve]:
    return {at: curves[slot] for at, slot in enumerate(slots) if slot in curves}


def during(curve: Curve, start: int, stop: int) -> Curve:
    """The points that come with the samples of those ticks."""
    first, after = np.searchsorted(curve.ticks, [start - 1, stop - 1], side="right")
    return Curve(curve.ticks[first:after], curve.values[first:after])


def envelope(curve: Curve, ticks: Ticks, samples: Values) -> tuple[Values, Values, Values]:
    """For each sample: the lowest and highest value since the one before, and its true value. No stride leads in."""
    curve = during(curve, int(ticks[0]), int(ticks[-1]) + 1)
    rows, true = np.searchsorted(ticks, curve.ticks), samples.copy()
    is_whole = ticks[rows] == curve.ticks
    true[rows[is_whole]] = curve.values[is_whole]
    lows, highs = true.copy(), true.copy()
    np.fmin.at(lows, rows, curve.values)
    np.fmax.at(highs, rows, curve.values)
    return lows, highs, true


def filled(wanted: Ticks, ticks: Ticks, rows: Values, curves: Curves) -> tuple[Values, Curves]:
    """The samples and curves as if those ticks had been visited. `curves` is by column."""
    true = rows_at(wanted, ticks, rows, curves) if curves else rows
    whole = {at: merged(Curve(wanted.astype(np.float64), true[:, at]), curve) for at, curve in curves.items()}
    return rows_at(wanted, ticks, rows), whole


def envelopes(chunk: Chunk, curves: Curves, start: int, stop: int, marks: ArrayLike = ()) -> Envelopes:
    """Of a chunk's ticks from `start` up to `stop`, with a row at each end and mark."""
    start, stop = max(start, chunk.first_tick), min(stop, chunk.stop)
    near = slice(np.searchsorted(chunk.ticks, start, side="right") - 1, np.searchsorted(chunk.ticks, stop - 1) + 1)
    ticks, rows = chunk.ticks[near], chunk.rows[near]
    curves = {at: own for at, it in curves.items() if len((own := during(it, int(ticks[0]), int(ticks[-1]) + 1)).ticks)}
    if has_strides(ticks):
        wanted = with_ticks(ticks, start, stop - 1, marks, ticks_around(points_of(curves.values())))
        wanted = wanted[(wanted >= start) & (wanted < stop)]
        ticks, (rows, curves) = wanted, filled(wanted, ticks, rows, curves)
    found = Envelopes(ticks, *(rows.copy() if curves else rows for _ in range(3)))
    for at, curve in curves.items():
        found.lows[:, at], found.highs[:, at], found.true[:, at] = envelope(curve, ticks, rows[:, at])
    return found


def pack_curves(curves: Curves) -> bytes:
    """The number of ports, their slots, their numbers of points, all the ticks and all the values, in byte planes."""
    kept = [_thinned(curve) for curve in curves.values()]
    head = [len(kept), *curves, *(len(curve.ticks) for curve in kept)]
    numbers = np.concatenate([head, *(it.ticks for it in kept), *(it.values for it in kept)], dtype="<f8")
    planes = np.ascontiguousarray(numbers.view(np.uint8).reshape(-1, 8).T)
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(planes.data)


def unpack_curves(packed: bytes, ticks: range, ports: int) -> dict[int, Curve]:
    """Raises ValueError unless they are curves of those ticks and of that many ports."""
    planes = np.frombuffer(zstandard.decompress(packed), np.uint8).reshape(8, -1)
    first, numbers = np.split(np.ascontiguousarray(planes.T).view("<f8").ravel(), [1])
    count = int(first.item())
    slots, sizes = ([int(it) for it in part] for part in np.split(numbers[: 2 * count], 2))
    times, values = np.split(numbers[2 * count :], 2)
    if sum(sizes) != len(times) or min(sizes) < 1 or not 0 <= min(slots) <= max(slots) < ports:
        raise ValueError("a chunk's curves do not fit its ports")
    edges = np.cumsum(sizes[:-1], dtype=np.intp)
    curves = dict(zip(slots, map(Curve, np.split(times, edges), np.split(values, edges)), strict=True))
    is_ordered = all((np.diff(curve.ticks) > 0).all() for curve in curves.values())
    if not (is_ordered and ticks.start - 1 < times.min() and times.max() <= ticks.stop - 1):
        raise ValueError("a chunk's curves do not fit its ticks")
    return curves


def _thinned(curve: Curve) -> Curve:
    """A crowded tick keeps its last point, and the extremes of each of a few equal parts. So no peak is lost."""
    ticks = np.ceil(curve.ticks)
    lasts = np.flatnonzero(np.diff(ticks, append=np.inf))
    counts = np.diff(lasts, prepend=-1)
    kept = np.repeat(counts <= MOST_IN_A_TICK, counts)
    if kept.all():
        return curve
    crowded, parts_in_a_tick = np.flatnonzero(~kept), (MOST_IN_A_TICK - 1) // 2
    ticks, values = ticks[crowded], curve.values[crowded]
    within = np.minimum(np.floor((ticks - curve.ticks[crowded]) * parts_in_a_tick), parts_in_a_tick - 1)
    parts = ticks * parts_in_a_tick - within
    starts = np.flatnonzero(np.diff(parts, prepend=-np.inf))
    for signed in (values, -values):  # NaN sorts last in both
        kept[crowded[np.lexsort((signed, parts))[starts]]] = True
    kept[lasts] = True
    return Curve(curve.ticks[kept], curve.values[kept])
