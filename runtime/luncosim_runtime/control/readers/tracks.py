"""Where bodies have been, as strokes between the cells of a map."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from luncosim_core.commands.map import Track
from luncosim_core.map_window import MapWindow, seen
from luncosim_runtime.record.series import RecordOutline, SeriesRecord
from luncosim_runtime.terrain.globe import Array

_FARTHEST = 2.0**40  # cells


def track_in(
    window: MapWindow, bodies: Sequence[Sequence[int]], tick: int, record: SeriesRecord, outline: RecordOutline
) -> Track:
    """Each body is the slots of its position."""
    paths = [path for slots in bodies if len(path := outline.path(record, slots, tick))]
    if not paths:
        return Track([], [])
    strokes = np.unique(np.concatenate([_strokes(path, window) for path in paths]), axis=0)
    every = np.concatenate(paths)
    corners = every.min(axis=0).tolist(), every.max(axis=0).tolist()
    return Track([(a, b, c, d) for a, b, c, d in strokes.tolist()], [(x, y, z) for x, y, z in corners])


def _strokes(path: Array, window: MapWindow) -> NDArray[np.int64]:
    x, y, z = path.T
    cells = np.floor(np.column_stack(window.place(seen((x, y, z), window.aspect))).clip(-_FARTHEST, _FARTHEST))
    starts, ends, size = cells[:-1], cells[1:], (window.columns, window.rows)
    may_show = ((np.maximum(starts, ends) >= 0) & (np.minimum(starts, ends) < size)).all(axis=1)
    return np.compress(may_show & (starts != ends).any(axis=1), np.hstack([starts, ends]).astype(np.int64), axis=0)
