"""The ground in a window of the map. What does not depend on the Sun is worked out once for each window."""

import math
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from luncosim_core.commands.map import HOLE, LIT, OFF_MOON, PAST_EDGE, SHADOWED, GroundCut, Relief
from luncosim_core.map_window import Flat, MapWindow, Point
from luncosim_runtime.terrain.globe import MOON_RADIUS, Array, SiteFrame
from luncosim_runtime.terrain.skyline import Skyline

_ROUNDS = 3
_EYE = 0.01  # m above the ground
_RAYS_AT_ONCE = 32  # the compiled loop holds the interpreter, which the ticks need too
_NIGHT = math.radians(-9)  # with the Sun this low, not even the highest peak sees it
_LAMP_TURNS = 8  # slopes are shaded from the Sun's side, in few steps, since each step redraws the whole map
_NORTH_WEST = -0.75 * math.pi
_GENTLEST = 0.05  # of the slopes that are given the whole range of shades
_HEIGHT_SHARE = 0.3  # of a shade; the rest is its slope's


class Survey(Protocol):
    def relief(self, sun: Point | None) -> Relief: ...


def survey_of(skyline: Skyline | None, frame: SiteFrame, window: MapWindow) -> Survey:
    """With no skyline, the Moon is a smooth sphere."""
    return (_Plan if window.aspect == "above" else _Profile)(skyline, frame, window)


class _Surface:
    """Where lines along the scene's y meet the Moon, on its upper or its lower side. Unknown ground is the datum's."""

    def __init__(self, skyline: Skyline | None, frame: SiteFrame, x: Array, z: Array, side: float = 1.0) -> None:
        self._skyline, self._frame = skyline, frame
        self.points = np.stack(np.broadcast_arrays(x, 0.0, z), -1)
        self.heights = np.zeros(self.points.shape[:-1])
        off_axis = np.hypot(x - frame.centre[0], z - frame.centre[2])
        for _ in range(_ROUNDS):
            self._rise(off_axis, side)
            self._places = frame.to_places(self.points)[:2]
            self.heights = skyline.ground.heights(*self._places) if skyline else self.heights
        self.is_on_moon = self._rise(off_axis, side)
        self.heights[~self.is_on_moon] = np.nan

    def samples(self, levels: NDArray[np.int64], sun: Point | None) -> NDArray[np.str_]:
        is_known = ~np.isnan(self.heights)
        found = np.where(self.is_on_moon, PAST_EDGE, OFF_MOON)
        if self._skyline and (lacks := self.is_on_moon & ~is_known).any():
            for model in self._skyline.ground.models:
                covered = model.covers(*model.pixels(*(angles[lacks] for angles in self._places)))
                found[lacks] = np.where(covered, HOLE, found[lacks])
        if is_known.any():
            lit, shadowed = (np.array([*letters])[levels[is_known]] for letters in (LIT, SHADOWED))
            is_lit = self._is_lit(self.points[is_known], sun) if sun else False
            found[is_known] = np.where(is_lit, lit, shadowed)
        return found

    def span(self) -> Flat | None:
        known = self.heights[~np.isnan(self.heights)]
        return (float(known.min()), float(known.max())) if len(known) else None

    def _is_lit(self, points: Array, sun: Point) -> NDArray[np.bool_]:
        """By the horizon that a probe there would have, so ground outside the window casts its shadow too."""
        skyline, ups, way = self._skyline, self._frame.up(points) @ self._frame.axes, sun @ self._frame.axes
        sines = (ups @ way / np.linalg.norm(way)).clip(-1, 1)
        if not skyline:
            return sines > 0
        levels = way - (ups @ way)[:, None] * ups
        levels /= np.maximum(np.linalg.norm(levels, axis=1, keepdims=True), 1e-300)
        eyes, elevations = np.array([skyline.height_under(up) for up in ups.tolist()]) + _EYE, np.arcsin(sines)
        is_lit: NDArray[np.bool_] = elevations > _NIGHT
        for some in np.array_split(np.flatnonzero(is_lit), len(ups) // _RAYS_AT_ONCE + 1):
            horizons, _ = skyline.along_each(ups[some], levels[some], eyes[some], elevations[some])
            is_lit[some] = elevations[some] > horizons
        return is_lit

    def _rise(self, off_axis: Array, side: float) -> NDArray[np.bool_]:
        radius = MOON_RADIUS + np.nan_to_num(self.heights)
        self.points[..., 1] = self._frame.centre[1] + side * np.sqrt(np.maximum(radius**2 - off_axis**2, 0.0))
        return off_axis < radius


class _Plan:
    def __init__(self, skyline: Skyline | None, frame: SiteFrame, window: MapWindow) -> None:
        across = np.array([window.at(column + 0.5, 0)[0] for column in range(window.columns)])
        up = np.array([window.at(0, (half + 0.5) / 2)[1] for half in range(2 * window.rows)])
        self._surface = surface = _Surface(skyline, frame, across, -up[:, None])
        padded = np.pad(surface.heights, 1, "reflect", reflect_type="odd")
        rises = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
        self._slopes = np.nan_to_num(rises) / (2 * window.scale)  # along X and Z

    def relief(self, sun: Point | None) -> Relief:
        step, span = math.tau / _LAMP_TURNS, self._surface.span()
        lamp = round(math.atan2(sun[0], sun[2]) / step) * step if sun else _NORTH_WEST
        facing = -math.sin(lamp) * self._slopes[0] - math.cos(lamp) * self._slopes[1]
        shade = (1 - _HEIGHT_SHARE) * (0.5 + np.tanh(facing / max(_GENTLEST, np.quantile(np.abs(facing), 0.9))) / 2)
        if span:
            shade += _HEIGHT_SHARE * np.nan_to_num(self._surface.heights - span[0]) / max(span[1] - span[0], 1.0)
        levels = (shade * len(LIT)).astype(np.int64).clip(0, len(LIT) - 1)
        return Relief(0, ["".join(row) for row in self._surface.samples(levels, sun).tolist()], heights=span)


class _Profile:
    def __init__(self, skyline: Skyline | None, frame: SiteFrame, window: MapWindow) -> None:
        across = np.array([window.at(column + 0.5, 0)[0] for column in range(window.columns)])
        depth = np.full_like(across, window.depth)
        x, z = (across, depth) if window.aspect == "side" else (depth, -across)
        self._top, bottom = (_Surface(skyline, frame, x, z, side) for side in (1.0, -1.0))
        self._rows = [[window.place((0, y, 0))[1] for y in it.points[:, 1].tolist()] for it in (self._top, bottom)]

    def relief(self, sun: Point | None) -> Relief:
        samples = self._top.samples(np.full(self._top.heights.shape, len(LIT) // 2), sun).tolist()
        cuts = zip(*self._rows, samples, strict=True)
        profile = [None if sample == OFF_MOON else GroundCut(top, bottom, sample) for top, bottom, sample in cuts]
        return Relief(0, profile=profile, heights=self._top.span())
