"""One GeoTIFF or PDS elevation model. Only the blocks that are asked for are read."""

import math
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from luncosim_runtime.terrain.globe import MOON_RADIUS, Array

# Naming the driver keeps out formats that can lead to other files or to the network.
DRIVERS = {".tif": "GTiff", ".tiff": "GTiff", ".lbl": "PDS", ".img": "PDS"}
_NO_SIDECARS = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": "NO"}
_PLACES = "IAU_2015:30100"
_BLOCK = 256
_KEPT_BLOCKS = 512


class RasterError(Exception):
    """The file is no elevation model of the Moon that can be read."""


class ElevationModel:
    def __init__(self, file: Path) -> None:
        import rasterio  # a scene with no terrain does not load it

        if file.suffix.lower() not in DRIVERS:
            raise RasterError(f"{file.name} is no GeoTIFF or PDS label; give a file that ends in .tif or .lbl")
        try:
            with rasterio.Env(**_NO_SIDECARS):
                self._raster = raster = rasterio.open(file, driver=DRIVERS[file.suffix.lower()])
                self.files = tuple(map(Path, raster.files))
        except rasterio.RasterioIOError as problem:
            raise RasterError(f"{file.name} cannot be read: {problem}") from None
        if not raster.crs:
            raise RasterError(f"{file.name} does not say where it is; export it with its projection")
        self.file, self.crs, self.transform = file, raster.crs, raster.transform
        self.rows, self.columns = int(raster.height), int(raster.width)
        self._to_pixels = ~raster.transform
        self._scale, offset = raster.scales[0], raster.offsets[0]
        self._offset = offset - MOON_RADIUS if offset > MOON_RADIUS / 2 else offset  # LOLA's values are radii
        unit = math.radians(MOON_RADIUS) if raster.crs.is_geographic else raster.crs.linear_units_factor[1]
        self.spacing = float(min(raster.res) * unit)  # in metres, where the projection is true
        self._block = lru_cache(_KEPT_BLOCKS)(self._read_block)

    def pixels(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[Array, Array]:
        """The rows and columns of places. A whole number is the middle of a pixel."""
        from rasterio.warp import transform

        north, east = np.broadcast_arrays(np.degrees(latitude), np.degrees(longitude))
        x, y = (np.reshape(it, north.shape) for it in transform(_PLACES, self.crs, east.ravel(), north.ravel()))
        a, b, c, d, e, f = self._to_pixels[:6]
        return d * x + e * y + f - 0.5, a * x + b * y + c - 0.5

    def places(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """The latitudes and longitudes of pixels."""
        from rasterio.warp import transform

        x, y = self.transform @ (np.ravel(columns) + 0.5, np.ravel(rows) + 0.5)
        east, north = (np.radians(it).reshape(np.shape(rows)) for it in transform(self.crs, _PLACES, x, y))
        return north, east

    def covers(self, rows: Array, columns: Array) -> NDArray[np.bool_]:
        return (rows >= -0.5) & (rows <= self.rows - 0.5) & (columns >= -0.5) & (columns <= self.columns - 0.5)

    def sample(self, rows: Array, columns: Array) -> Array:
        """Heights, straight between the middles of pixels. NaN in a hole or past the edge."""
        found, inside = np.full(np.shape(rows), np.nan), self.covers(rows, columns)
        top, down = np.divmod(np.clip(rows[inside], 0, self.rows - 1), 1)
        left, across = np.divmod(np.clip(columns[inside], 0, self.columns - 1), 1)
        (bands, row), (stacks, column) = np.divmod(top.astype(int), _BLOCK), np.divmod(left.astype(int), _BLOCK)
        keys, corners = bands * self.columns + stacks, np.empty((4, len(top)))
        order = np.argsort(keys, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else ():
            block, r, c = self._block(int(bands[group[0]]), int(stacks[group[0]])), row[group], column[group]
            corners[:, group] = block[r, c], block[r, c + 1], block[r + 1, c], block[r + 1, c + 1]
        upper, lower = corners[::2] + across * (corners[1::2] - corners[::2])
        found[inside] = upper + down * (lower - upper)
        return found

    def read(self, top: int, left: int, rows: int, columns: int) -> NDArray[np.float32]:
        """The heights of a window, as far as it lies in the raster."""
        window = (top, min(top + rows, self.rows)), (left, min(left + columns, self.columns))
        raw = self._raster.read(1, window=window, masked=True, out_dtype="float64")
        heights: NDArray[np.float32] = (raw.filled(np.nan) * self._scale + self._offset).astype(np.float32)
        return heights

    def _read_block(self, band: int, stack: int) -> NDArray[np.float32]:
        """With one more row and column, so that each cell's corners are in one block."""
        block = self.read(band * _BLOCK, stack * _BLOCK, _BLOCK + 1, _BLOCK + 1)
        return np.pad(block, [(0, _BLOCK + 1 - size) for size in block.shape], "edge")


def elevation_model(file: Path) -> ElevationModel:
    """The same object while the file is unchanged, so that the runs of a study share what has been read."""
    status = file.stat()
    return _opened(file, status.st_mtime_ns, status.st_size)


@lru_cache(16)
def _opened(file: Path, _changed: int, _size: int) -> ElevationModel:
    return ElevationModel(file)
