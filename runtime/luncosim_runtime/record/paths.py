"""The path of a body through a run, in a bounded number of points."""

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks

MOST_POINTS = 2**15
_FINEST = 1e-3  # m


class ThinnedPath:
    """It keeps a point for each stretch of its length, so standing still costs nothing. The stretch grows with it."""

    def __init__(self) -> None:
        self.read = 0  # ticks
        self._ticks: Ticks = np.zeros(0, np.int64)
        self._points: Values = np.zeros((0, 3))
        self._along: Values = np.zeros(0)
        self._stretch = _FINEST

    def extend(self, ticks: Ticks, points: Values) -> None:
        is_new = (ticks >= self.read) & np.isfinite(points).all(axis=1)
        self.read = max(self.read, int(ticks[-1]) + 1)
        if not is_new.any():
            return
        ticks, points = ticks[is_new], points[is_new]
        last, along = (self._points[-1:], self._along[-1]) if len(self._along) else (points[:1], 0.0)
        steps = np.linalg.norm(np.diff(points, axis=0, prepend=last), axis=1)
        self._ticks, self._points = np.append(self._ticks, ticks), np.vstack([self._points, points])
        self._along = np.append(self._along, along + np.cumsum(steps))
        self._thin()
        while len(self._ticks) > MOST_POINTS:
            self._stretch *= 2
            self._thin()

    def before(self, tick: int) -> Values:
        return self._points[: np.searchsorted(self._ticks, tick)]

    def _thin(self) -> None:
        """The first and the last point of each stretch stay, so that a stride keeps both its ends."""
        parts = np.diff(self._along // self._stretch) != 0
        stays = np.append(True, parts) | np.append(parts, True)
        self._ticks, self._points, self._along = self._ticks[stays], self._points[stays], self._along[stays]
