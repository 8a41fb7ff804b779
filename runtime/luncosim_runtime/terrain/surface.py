"""The ground as bodies and rays meet it: how far points of the scene are above it.

A projection costs too much to call in every tick, so heights are taken once for each small patch. A patch depends on
its place alone, and not on what asked for it or when. Its lattice lies on the pixels' own, so neighbours agree.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from msgspec import Struct

from luncosim_runtime.terrain.globe import MOON_RADIUS, Array, SiteFrame, angles_of, level_axes
from luncosim_runtime.terrain.ground import Ground

NEAR = 2.0  # metres. A body that is this close to where the ground would be needs to know it
STEEPEST = 3.0  # rise over run, of the ground between two places that have been looked at
_COARSEST_CELL, _CELLS_A_SIDE, _KEPT_PATCHES = 2.0, 16, 256
_POLAR, _MOST_MISFIT = math.radians(80), 0.002  # the second in metres
_SKY_CUBE = 128.0  # metres
_AROUND = np.array([(math.cos(turn), math.sin(turn)) for turn in np.arange(16) * math.tau / 16])


class _Patch(Struct, frozen=True):
    to_lattice: Array  # from a point on the datum, taken from the Moon's centre: a row and a column
    first: Array  # what to take off those
    heights: Array
    terms: list[float]  # the first two again, for one point at a time
    is_true: bool  # if not, the ground itself is asked


class Surface:
    def __init__(self, ground: Ground, frame: SiteFrame) -> None:
        self.ground, self.frame = ground, frame
        self.spacing = ground.models[0].spacing  # of the finest pixels
        self.side = _CELLS_A_SIDE * min(max(self.spacing, 0.25), _COARSEST_CELL)  # of a patch
        self.centre = frame.centre.tolist()
        self._patch = lru_cache(_KEPT_PATCHES)(self._new_patch)
        self.narrowest = min(min(it.rows, it.columns) * it.spacing for it in ground.models)
        self._headroom = lru_cache(_KEPT_PATCHES)(self._cube_headroom)
        self._keys = b""
        self._has_meridians = any(it.is_cylindrical for it in ground.models)

    def far_gaps(self, points: Array) -> Array:
        """Heights above the ground, NaN where it is unknown. It makes no patch, so it suits points that lie apart."""
        latitude, longitude, height = self.frame.to_places(points)
        return height - self.ground.heights(latitude, longitude)

    def gaps(self, points: Array) -> Array:
        """The same, for rows of points that are asked about again and again."""
        away = points - self.frame.centre
        radii = np.sqrt(np.einsum("pi,pi->p", away, away))
        away *= (MOON_RADIUS / radii)[:, None]
        keys = np.floor(away / self.side)
        if keys.tobytes() != self._keys:
            self._gather(keys)
        exact = np.einsum("pij,pj->ip", self._to_lattice, away) - self._firsts
        whole = exact.astype(np.intp)
        down, across = exact - whole
        corners = self._pool.take(whole[0] * self._widths + whole[1] + self._corners)
        upper, lower = corners[:2] + across * (corners[2:] - corners[:2])
        found: Array = radii - MOON_RADIUS - upper - down * (lower - upper)
        if len(self._untrue):
            found[self._untrue] = self.far_gaps(points[self._untrue])
        return found

    def gap(self, x: float, y: float, z: float) -> float:
        """The same for one point, where NumPy would be ten times slower."""
        (at_x, at_y, at_z), side = self.centre, self.side
        x, y, z = x - at_x, y - at_y, z - at_z
        radius = math.hypot(x, y, z)
        scale = MOON_RADIUS / radius
        x, y, z = x * scale, y * scale, z * scale
        patch = self._patch(x // side, y // side, z // side)
        if not patch.is_true:
            latitude, longitude = angles_of(np.array([x, y, z]) @ self.frame.axes)
            return radius - MOON_RADIUS - self.ground.height(float(latitude), float(longitude))
        (a, b, c, d, e, f, top, left), height = patch.terms, patch.heights.item
        down, across = a * x + b * y + c * z - top, d * x + e * y + f * z - left
        row, column = int(down), int(across)
        down, across = down - row, across - column
        upper = height(row, column) * (1 - across) + height(row, column + 1) * across
        lower = height(row + 1, column) * (1 - across) + height(row + 1, column + 1) * across
        return float(radius - MOON_RADIUS - upper - down * (lower - upper))

    def headroom(self, x: float, y: float, z: float) -> float:
        """A distance within which there is no ground. It is 0 unless the point is high up, and makes no patch."""
        return self._headroom(x // _SKY_CUBE, y // _SKY_CUBE, z // _SKY_CUBE)

    def clearance(self, point: Sequence[float]) -> float:
        """Of a point over unknown ground: its height above the nearest that is known. Raises NoGroundError if low."""
        above, lacking = self._above_nearest(point)
        if above <= NEAR:
            raise self.ground.why_unknown(*lacking)
        return above

    def _above_nearest(self, point: Sequence[float] | Array) -> tuple[float, tuple[float, float]]:
        """With the nearest place that lacks a height. A patch lacks whole cells, so that may be beside the point."""
        latitude, longitude, height = map(float, self.frame.to_places(point))
        east, up, south = level_axes(latitude, longitude)
        to_site = self.frame.axes[1] - up
        ways = np.vstack([_AROUND @ (east, south), to_site / max(np.linalg.norm(to_site), 1e-12)])
        reaches = np.append(0.0, self.side / _CELLS_A_SIDE / MOON_RADIUS * 2.0 ** np.arange(-3, 23))
        latitudes, longitudes = angles_of(up + reaches[:, None, None] * ways)
        rings = self.ground.heights(latitudes, longitudes)
        at_site = self.ground.heights(*angles_of(self.frame.axes[1]))
        level = next((np.nanmax(ring) for ring in (*rings, at_site) if not np.isnan(ring).all()), 0.0)
        nearest = np.isnan(rings).argmax()
        return float(height - level), (float(latitudes.flat[nearest]), float(longitudes.flat[nearest]))

    def _cube_headroom(self, *key: float) -> float:
        middle = np.add(key, 0.5) * _SKY_CUBE
        if math.isnan(above := float(self.far_gaps(middle))):
            above, _ = self._above_nearest(middle)
        return max(above / (1 + STEEPEST) - _SKY_CUBE, 0.0)

    def _gather(self, keys: Array) -> None:
        numbers: dict[tuple[float, ...], int] = {}
        which = np.array([numbers.setdefault(tuple(key), len(numbers)) for key in keys.tolist()])
        patches = [self._patch(*key) for key in numbers]
        self._keys = keys.tobytes()
        self._untrue = np.flatnonzero(np.array([not patch.is_true for patch in patches])[which])
        self._pool = np.concatenate([patch.heights.ravel() for patch in patches])
        self._to_lattice = np.array([patch.to_lattice for patch in patches])[which]
        self._firsts = np.array([patch.first for patch in patches])[which].T.copy()
        self._widths = widths = np.array([patch.heights.shape[1] for patch in patches])[which]
        starts = np.cumsum([0, *(patch.heights.size for patch in patches)])[which]
        self._corners = np.array([starts, starts + widths, starts + 1, starts + widths + 1])

    def _new_patch(self, *key: float) -> _Patch:
        """For the part of the datum that lies in one cube of space."""
        latitude, longitude = angles_of(np.add(key, 0.5) @ self.frame.axes)
        east, up, south = level_axes(float(latitude), float(longitude))
        middle, level, reach = up * MOON_RADIUS, np.array([east, south]), 0.87 * self.side
        rates, at_middle = self._lattice(middle, level, reach)
        spans = np.linalg.norm(rates, axis=1) * reach
        first, last = np.floor(at_middle - spans), np.ceil(at_middle + spans)
        nodes = np.stack(np.meshgrid(*map(np.arange, first, last + 1), indexing="ij"), -1).astype(float)

        def heights_at(nodes: Array) -> Array:
            return self.ground.heights(*angles_of(middle + (nodes - at_middle) @ np.linalg.inv(rates).T @ level))

        heights, is_true = heights_at(nodes), True
        if self._has_meridians and abs(latitude) > _POLAR:  # there the columns close in, and no lattice lies on them
            between = (heights[1:, 1:] + heights[1:, :-1] + heights[:-1, 1:] + heights[:-1, :-1]) / 4
            is_true = not (np.abs(heights_at(nodes[1:, 1:] - 0.5) - between) > _MOST_MISFIT).any()
        to_lattice, first = rates @ level @ self.frame.axes.T, first - at_middle
        return _Patch(to_lattice, first, heights, [*to_lattice.ravel().tolist(), *first.tolist()], is_true)

    def _lattice(self, middle: Array, level: Array, reach: float) -> tuple[Array, Array]:
        """Its rows and columns for each metre east and south, and those of the middle. It cuts pixels evenly."""
        cell = _COARSEST_CELL
        places = angles_of(middle + reach * np.vstack([level, -level, np.zeros(3)]))
        for model in self.ground.models:
            if model.covers(*(found := model.pixels(*places))).any():
                pixels, cell = np.array(found), min(model.spacing / 2, cell)
                rates = (pixels[:, :2] - pixels[:, 2:4]) / (2 * reach)
                sizes = np.linalg.norm(rates, axis=1)
                # At a map's pole or seam the pixels form no lattice.
                if sizes.max() * cell < 4 and abs(np.linalg.det(rates)) > sizes.prod() / 2:
                    cuts = np.ceil(0.49 / (sizes * cell))
                    return rates * cuts[:, None], pixels[:, 4] * cuts % 1
                break
        return np.eye(2) / cell, np.zeros(2)
