"""The horizon on the curved ground: from one point, or from every cell of a grid.

Points and directions are in the body's own frame. An azimuth is clockwise from north.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from luncosim_runtime.terrain import skyline_loops as loops
from luncosim_runtime.terrain.charts import Charts
from luncosim_runtime.terrain.compiled import Compiled
from luncosim_runtime.terrain.globe import MOON_RADIUS, Array, angles_of
from luncosim_runtime.terrain.ground import Ground, NoGroundError

FARTHEST = 600e3  # the highest ground has set by there, even for an eye that is as high
# Metres and radians. The horizon is then the highest of all rays that start and point so near; or below 0, the lowest.
Slack = tuple[float, float]
EXACT = 0.0, 0.0
_STEEPEST = math.radians(89)


class Horizon(NamedTuple):
    known: float  # the elevation of the highest ground in the data
    possible: float  # the same, if the ground with no data were as high as it can be
    gap: float  # how far off the data stops, on the way to that


class Skyline:
    """Each answer is worked out afresh, so none depends on what was asked before."""

    def __init__(self, ground: Ground, plain: float | None = None) -> None:
        """`plain` is the height of level ground past the data's edge, if that is known."""
        self.ground, self._charts = ground, _charts(tuple(ground.models), plain)
        self._height_at, self._march = (_loops().functions[name] for name in ("height_at", "march"))
        self._ray = np.zeros(loops.RAY)
        self._ray_address = self._ray.ctypes.data

    def height_under(self, up: Sequence[float]) -> float:
        """NaN where there is no data."""
        while math.isnan(height := self._height_at(*self._charts.addresses, *up)) and self._charts.read_wanted():
            pass
        return height

    def heights_under(self, ups: Array) -> Array:
        points = np.zeros((*ups.shape[:-1], 4))
        points[..., :3] = ups
        self._fill(_loops().functions["heights_at"], points.ctypes.data, points.size // 4)
        return points[..., 3].copy()

    def along(
        self,
        up: Sequence[float],
        level: Sequence[float],
        height: float,
        least: float,
        reach: float = FARTHEST,
        slack: Slack = EXACT,
        enough: float = math.inf,
    ) -> Horizon:
        """From a height above the datum, in a level direction.

        Ground below the elevation `least` may be left out, and so may all that is behind ground above `enough`.
        """
        highest = math.tan(max(enough, -_STEEPEST)) if enough < _STEEPEST else math.inf
        lowest = math.tan(min(max(least, -_STEEPEST), _STEEPEST))
        self._ray[: loops.KNOWN] = *up, *level, height, 0.0, reach, lowest, highest, *slack
        self._fill(self._march, self._ray_address, 1)
        known, possible, gap = self._ray[loops.KNOWN : loops.PEAK].tolist()
        return Horizon(math.atan(known), math.atan(possible), gap)

    def along_each(self, ups: Array, levels: Array, heights: ArrayLike, least: ArrayLike) -> tuple[Array, Array]:
        """The known and the possible elevations of `along`, for arrays that broadcast."""
        rays = self._cast(ups, levels, heights, least, 0.0)
        return np.arctan(rays[..., loops.KNOWN]), np.arctan(rays[..., loops.POSSIBLE])

    def far_slopes(
        self, ups: Array, levels: Array, heights: Array, least: float, nearest: float
    ) -> list[tuple[Array, Array]]:
        """The slope to the highest known ground past a distance, and how far that is. Then the same of the possible."""
        rays = self._cast(ups, levels, heights, least, nearest)
        known, possible, _, peak, feared = np.moveaxis(rays[..., loops.KNOWN :], -1, 0)
        pairs = (known, peak), (possible, np.where(possible > known, feared, peak))
        lowest = math.tan(max(least, -_STEEPEST))
        return [
            (np.maximum(it, lowest), np.where(it > lowest, np.maximum(far, nearest), FARTHEST)) for it, far in pairs
        ]

    def why_unknown(self, up: Sequence[float], level: Sequence[float], gap: float) -> NoGroundError:
        arc = 2 * math.atan(gap / (2 * MOON_RADIUS))
        place = math.cos(arc) * np.array(up) + math.sin(arc) * np.array(level)
        return self.ground.why_unknown(*map(float, angles_of(place)))

    def _cast(self, ups: Array, levels: Array, heights: ArrayLike, least: ArrayLike, nearest: float) -> Array:
        rays = np.zeros((*np.broadcast_shapes(ups.shape, levels.shape)[:-1], loops.RAY))
        rays[..., :3], rays[..., 3:6], rays[..., loops.EYE_HEIGHT] = ups, levels, heights
        rays[..., loops.NEAREST], rays[..., loops.REACH], rays[..., loops.ENOUGH] = nearest, FARTHEST, math.inf
        rays[..., loops.LEAST] = np.tan(np.clip(least, -_STEEPEST, _STEEPEST))
        self._fill(self._march, rays.ctypes.data, rays.size // loops.RAY)
        return rays

    def _fill(self, loop: Callable[..., float], address: int, count: int) -> None:
        done = 0.0
        while (done := loop(*self._charts.addresses, address, done, count)) < count:
            self._charts.read_wanted()


def horizon_map(
    heights: ArrayLike, spacing: tuple[float, float], azimuth: float, radius: float = MOON_RADIUS, lift: float = 0.0
) -> Array:
    """The elevation of the horizon from each cell of a grid of heights above the datum, as far as the grid goes.

    `lift` is the eye's height above the cell.
    The spacing is that of the rows and of the columns. The azimuth is clockwise from the way to row 0, so the way to
    the last column is a quarter turn. A cell with nothing beyond it has a level horizon, and one with no height NaN.
    """
    grid = np.asarray(heights, float)
    down, across = round(-math.cos(azimuth), 12) / spacing[0], round(math.sin(azimuth), 12) / spacing[1]
    flips = slice(None, None, -1 if down > 0 else 1), slice(None, None, -1 if across > 0 else 1)
    order = (1, 0) if abs(down) > abs(across) else (0, 1)
    turned = np.ascontiguousarray(grid[flips].transpose(order))
    slopes, hull = np.zeros(turned.shape), np.empty(2 * turned.shape[1])
    slow, fast = sorted((abs(down), abs(across)))
    addresses = (it.ctypes.data for it in (turned, slopes, hull))
    _loops().functions["sweep"](*addresses, *turned.shape, slow / fast, 1 / fast, 1 / radius, lift)
    slopes[np.isnan(turned)] = np.nan
    found: Array = np.arctan(slopes, out=slopes).transpose(order)[flips]
    return found


@cache
def _loops() -> Compiled:
    return Compiled(loops)


_charts = lru_cache(4)(Charts)  # so that the runs of a study share what has been read
