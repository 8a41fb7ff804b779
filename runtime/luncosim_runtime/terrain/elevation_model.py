"""One raster of heights, from a file or a recipe. Only the blocks that are asked for are read."""

import math
from copy import copy
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from luncosim_core.diagnostics import FaultError, Location
from luncosim_runtime.terrain.globe import MOON_RADIUS, Array, angles_of, level_axes
from luncosim_runtime.terrain.projections import projection_of
from luncosim_runtime.terrain.raster import Raster, RasterError
from luncosim_runtime.terrain.raster_files import DRIVERS, images_of, open_raster
from luncosim_runtime.terrain.recipes import SUFFIX, generated_rasters
from luncosim_runtime.terrain.side_notes import side_files

BLOCK = 256
_KEPT_BLOCKS = 512
_ON_A_LINE = 1e-6  # of a pixel; a corner with less weight than this plays no part


class ElevationModel:
    """A whole row or column is the middle of a pixel."""

    def __init__(self, raster: Raster) -> None:
        self._raster, self.file, self.rows, self.columns = raster, raster.file, raster.rows, raster.columns
        self._projection = projection_of(raster.terms, raster.radius)
        a, b, _, d, e, _ = raster.transform
        self._inverse = tuple(it / (a * e - b * d) for it in (e, -b, -d, a))
        self.bounds = -0.5, self.rows - 0.5, -0.5, self.columns - 0.5
        self._block, self._rim = lru_cache(_KEPT_BLOCKS)(self._read_block), lru_cache(_KEPT_BLOCKS)(self._find_rim)
        self.around = lru_cache(16)(self._around)  # the same object, so that what others work out from it is kept
        self._turn = math.inf if b or d else self._projection.turn / abs(a)  # in columns
        self.is_cylindrical = self._turn < math.inf
        self.wraps = abs(self._turn - self.columns) < 0.1
        self._poles = [row for row in (0, self.rows - 1) if self.wraps and self._is_polar(row)]
        self.middle = tuple(map(float, self.places((self.rows - 1) / 2, (self.columns - 1) / 2)))
        self.spacing = self.spacing_at(*self.middle)  # in metres
        if not 0 < self.spacing < math.inf:
            raise RasterError(f"{self.file.name} has its middle off the Moon; check its projection")

    def _around(self, latitude: float, longitude: float, window: float) -> "ElevationModel":
        """As a site uses it: with the spacing there, and no more than a square of that side, if it is above 0."""
        view, (row, column) = copy(self), self.pixels(latitude, longitude)
        if self.covers(row, column):
            view.spacing = self.spacing_at(latitude, longitude)
        if window:
            down, across = window / 2 * self._pixels_per_metre(latitude, longitude)
            top, bottom, left, right = self.bounds
            view.bounds = (
                *(max(top, row - down), min(bottom, row + down)),
                *(max(left, column - across), min(right, column + across)),
            )
        return view

    def spacing_at(self, latitude: float, longitude: float) -> float:
        """The longer side of a pixel on the ground."""
        return float(1 / self._pixels_per_metre(latitude, longitude).min())

    def pixels(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[Array, Array]:
        """The rows and columns of places."""
        x, y = self._projection.forward(_numbers(latitude), _numbers(longitude))
        x, y, (a, b, d, e) = x - self._raster.transform[2], y - self._raster.transform[5], self._inverse
        rows, columns = d * x + e * y - 0.5, a * x + b * y - 0.5
        if self._turn < math.inf:
            first = (self.columns - 1 - self._turn) / 2
            columns = first + (columns - first) % self._turn
        if self.wraps:  # a label rounds its scale, which leaves a sliver at the seam and the poles
            columns = np.minimum(np.maximum(columns, -0.5), self.columns - 0.5)
            rows = np.maximum(rows, -0.5) if 0 in self._poles else rows
            rows = np.minimum(rows, self.rows - 0.5) if self.rows - 1 in self._poles else rows
        return rows, columns

    def places(self, rows: Any, columns: Any) -> tuple[Array, Array]:
        """The latitudes and longitudes of rows and columns."""
        (a, b, c, d, e, f), across, down = self._raster.transform, columns + 0.5, rows + 0.5
        return self._projection.inverse(a * across + b * down + c, d * across + e * down + f)

    def covers(self, rows: Array, columns: Array, margin: float = 0.0) -> NDArray[np.bool_]:
        top, bottom, left, right = self.bounds
        in_rows = (rows >= top - margin) & (rows <= bottom + margin)
        return in_rows & (columns >= left - margin) & (columns <= right + margin)

    def sample(self, rows: Array, columns: Array) -> Array:
        """Heights, straight between the middles of pixels. NaN in a hole or past the edge."""
        found, inside = np.full(np.shape(rows), np.nan), self.covers(rows, columns)
        rows, columns = np.asarray(rows)[inside], np.asarray(columns)[inside]
        within = np.clip(rows, 0, self.rows - 1)
        columns = columns % self.columns % self.columns if self.wraps else np.clip(columns, 0, self.columns - 1)
        top, left = within.astype(int), columns.astype(int)
        down, across = within - top, columns - left
        cells, corners = top % BLOCK * (BLOCK + 1) + left % BLOCK, np.empty((4, len(top)))
        for band, stack, group in _by_block(top, left):
            block, at = self._block(band, stack).ravel(), cells[group]
            corners[:, group] = block[at], block[at + 1], block[at + BLOCK + 1], block[at + BLOCK + 2]
        heights = _between(_between(corners[0], corners[1], across), _between(corners[2], corners[3], across), down)
        for row in self._poles:  # all longitudes meet there, at one height
            if (near := (within == row) & (rows != row)).any():
                heights[near] += (self._polar_heights[row] - heights[near]) * 2 * np.abs(rows[near] - row)
        found[inside] = heights
        return found

    def sample_one(self, row: Any, column: Any) -> float:
        """As `sample`, at a fraction of its cost for one point."""
        row, column = float(row), float(column)
        if not self.covers(row, column):
            return math.nan
        if 0 <= row <= self.rows - 1 and 0 <= column <= self.columns - 1:
            (band, r), (stack, c) = divmod(int(row), BLOCK), divmod(int(column), BLOCK)
            (a, b), (d, e) = self._block(band, stack)[r : r + 2, c : c + 2].tolist()
            upper, lower = a + column % 1 * (b - a), d + column % 1 * (e - d)
            if not math.isnan(height := float(upper + row % 1 * (lower - upper))):
                return height
        return float(self.sample(np.array(row), np.array(column)))

    def nearest_known(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """For points that have no height, the nearest that do. NaN if there is none within a block."""
        top, bottom, left, right = self.bounds
        rows, columns = np.clip(rows, top, bottom), np.clip(columns, left, right)
        holes = np.flatnonzero(np.isnan(self.sample(rows, columns)))
        for band, stack, group in _by_block(rows[holes].astype(int), columns[holes].astype(int)):
            rim = np.concatenate([self._rim(band + i, stack + j) for i in (-1, 0, 1) for j in (-1, 0, 1)])
            for some in np.array_split(holes[group], 1 + len(holes[group]) * len(rim) // 2**20):
                apart = np.abs((rows[some] + 1j * columns[some])[:, None] - rim)
                nearest = rim[apart.argmin(1)] if len(rim) else complex(math.nan, math.nan)
                rows[some], columns[some] = np.real(nearest), np.imag(nearest)
        return rows, columns

    def read(self, top: int, left: int, rows: int, columns: int) -> NDArray[np.float32]:
        """The heights of a window, as far as it lies in the raster."""
        window = range(top, min(top + rows, self.rows)), range(left, min(left + columns, self.columns))
        try:
            heights = self._raster.heights(*window).astype(np.float32)
        except RasterError as problem:
            raise FaultError("terrain-damaged", "the terrain", str(problem), Location(str(self.file))) from None
        heights[~self.covers(np.array(window[0], float)[:, None], np.array(window[1], float), 1.0)] = np.nan
        return heights

    def _read_block(self, band: int, stack: int) -> NDArray[np.float32]:
        """With one more row and column, so that each cell's corners are in one block."""
        block = self.read(band * BLOCK, stack * BLOCK, BLOCK + 1, BLOCK + 1)
        if self.wraps and block.shape[1] <= BLOCK:
            block = np.hstack([block, self.read(band * BLOCK, 0, BLOCK + 1, 1)])
        return np.pad(block, [(0, BLOCK + 1 - size) for size in block.shape], "edge")

    def _find_rim(self, band: int, stack: int) -> NDArray[np.complex128]:
        """Row and column of each pixel that has a height, and shares a cell with one that has none."""
        if not (0 <= band * BLOCK < self.rows and 0 <= stack * BLOCK < self.columns):
            return np.empty(0, complex)
        hole = np.isnan(self._block(band, stack))
        near = np.pad(hole, 1)
        near = near[:-2] | near[1:-1] | near[2:]
        rows, columns = np.nonzero((near[:, :-2] | near[:, 1:-1] | near[:, 2:]) & ~hole)
        rim: NDArray[np.complex128] = rows + band * BLOCK + 1j * (columns + stack * BLOCK)
        return rim[self.covers(rim.real, rim.imag)]

    def _is_polar(self, row: int) -> bool:
        edge, inner = (abs(self.places(row + step if row else -step, 0)[0]) for step in (0.5, 0.4))
        return bool(abs(edge - math.pi / 2) < abs(edge - inner))

    @cached_property
    def _polar_heights(self) -> dict[int, float]:
        rows = {row: self.read(row, 0, 1, self.columns) for row in self._poles}
        return {row: float(np.ma.masked_invalid(it).mean(axis=1).filled(np.nan)[0]) for row, it in rows.items()}

    def _pixels_per_metre(self, latitude: float, longitude: float) -> Array:
        """Of rows, and of columns."""
        east, up, south = level_axes(latitude, longitude)
        steps = np.array([0 * up, east, south]) / MOON_RADIUS
        rows, columns = self.pixels(*angles_of(up + steps))
        across = columns[1:] - columns[0]
        across = (across + self._turn / 2) % self._turn - self._turn / 2 if self._turn < math.inf else across
        return np.array([math.hypot(*rows[1:] - rows[0]), math.hypot(*across)])


def _numbers(given: ArrayLike) -> Any:
    return given if isinstance(given, float) else np.asarray(given, float)


def _between(first: Array, second: Array, share: Array) -> Array:
    found = first + share * (second - first)
    if (lacking := np.isnan(found)).any():
        found = np.where(
            lacking & (share < _ON_A_LINE), first, np.where(lacking & (share > 1 - _ON_A_LINE), second, found)
        )
    return found


def _by_block(rows: NDArray[np.int64], columns: NDArray[np.int64]) -> list[tuple[int, int, Any]]:
    """Each block's band and stack, with the index of the pixels in it."""
    if not len(rows):
        return []
    bands, stacks = rows // BLOCK, columns // BLOCK
    keys = (bands - bands.min()) * (stacks.max() + 1) + stacks
    if (most := keys.max()) == keys.min():
        return [(int(bands[0]), int(stacks[0]), slice(None))]
    order = np.argsort(keys.astype(np.min_scalar_type(most)), kind="stable")  # short keys sort in linear time
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return [(int(bands[group[0]]), int(stacks[group[0]]), group) for group in groups]


def elevation_models(file: Path) -> tuple[ElevationModel, ...]:
    """The same objects while the files are unchanged, so that the runs of a study share what has been read."""
    if file.suffix.lower() not in (*DRIVERS, SUFFIX):
        raise RasterError(f"{file.name} is no GeoTIFF, PDS3 label or recipe; give a .tif, .lbl or .toml file")
    statuses = [it.stat() for it in (file, *(file.parent / name for name in images_of(file)))]
    statuses += [it.lstat() for it in side_files(file)]
    return _opened(file, tuple((it.st_mtime_ns, it.st_ctime_ns, it.st_size) for it in statuses))


@lru_cache(16)
def _opened(file: Path, _stamps: object) -> tuple[ElevationModel, ...]:
    rasters = generated_rasters(file) if file.suffix.lower() == SUFFIX else [open_raster(file)]
    return tuple(map(ElevationModel, rasters))
