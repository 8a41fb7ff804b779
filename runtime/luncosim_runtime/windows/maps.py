"""Sunlight, Earth view and slope around a place, as GeoTIFF.

Near ground is swept on the map's own grid, with a margin. Far ground is found by rays from a coarser lattice.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from luncosim_core.commands import CommandError
from luncosim_core.commands.windows import Windows
from luncosim_runtime.environment.discs import share_above
from luncosim_runtime.environment.landscape import MOST_DOUBT
from luncosim_runtime.scene.surroundings import SUN
from luncosim_runtime.terrain.globe import MOON_RADIUS, Array, angles_of, level_axes
from luncosim_runtime.terrain.raster import MAP_MAKER
from luncosim_runtime.terrain.skyline import Skyline, horizon_map
from luncosim_runtime.windows.discs import sighting
from luncosim_runtime.windows.forecast import DISCS
from luncosim_runtime.windows.spans import steps_over
from luncosim_runtime.windows.viewpoints import USUAL_HEIGHT, Outlook

_USUAL_PIXELS, _MOST_PIXELS, _WIDEST_M = 200, 2000, 200e3
_MARGIN, _LATTICE = 128, 12  # in pixels
_AZIMUTHS = 180
_STEP_S = 1800.0
_LEVELS = 512  # of the table from a horizon to the time above it
_SHARES = np.linspace(-1, 1, 65), np.array([share_above(it) for it in np.linspace(-1, 1, 65)])


class Maps(NamedTuple):
    latitude: float  # of the middle, about which the grid is stereographic
    longitude: float
    pixel: float
    layers: dict[str, Array]  # NaN where the data cannot tell

    def geotiff(self, name: str, tags: dict[str, str]) -> bytes:
        import rasterio

        size, half = len(self.layers[name]), len(self.layers[name]) * self.pixel / 2
        crs = f"+proj=stere +lat_0={math.degrees(self.latitude)} +lon_0={math.degrees(self.longitude)} +R={MOON_RADIUS}"
        place = rasterio.Affine(self.pixel, 0, -half, 0, -self.pixel, half)
        with rasterio.MemoryFile() as memory:
            with memory.open("GTiff", size, size, 1, crs, place, "float32", nodata=np.nan, compress="deflate") as file:
                file.write(self.layers[name].astype(np.float32), 1)
                file.update_tags(TIFFTAG_SOFTWARE=MAP_MAKER, **tags)
                file.set_band_description(1, name)
            return bytes(memory.read())


class _Grid(NamedTuple):
    axes: Array
    pixel: float
    size: int
    heights: Array  # with the margin

    def ups(self, pixels: Array) -> Array:
        """At the crossings of those rows and columns of the map."""
        x, z = np.meshgrid(*2 * [(pixels - (self.size - 1) / 2) * self.pixel / (2 * MOON_RADIUS)])
        parts = np.stack([2 * x, 1 - x * x - z * z, 2 * z], -1) / (1 + x * x + z * z)[..., None]
        ups: Array = parts @ self.axes
        return ups


def maps_around(outlook: Outlook, command: Windows, up: Sequence[float], width: float, pixel: float) -> Maps:
    """A width or a pixel of zero is chosen from the terrain."""
    if not outlook.landscape:
        raise CommandError("maps need terrain; give the scene a dem layer", CommandError.WRONG_STATE)
    skyline, (latitude, longitude) = outlook.landscape.skyline, map(float, angles_of(np.array(up)))
    under = (it for it in skyline.ground.models if it.covers(*it.pixels(latitude, longitude)))
    pixel = pixel or max(next(under, skyline.ground.models[-1]).spacing, width / _USUAL_PIXELS)
    size = round((width or min(_USUAL_PIXELS * pixel, _WIDEST_M)) / pixel)
    if not 3 <= size <= _MOST_PIXELS or size * pixel > _WIDEST_M + pixel:
        limits = f"give 3 to {_MOST_PIXELS} pixels, and at most {_WIDEST_M / 1000:g} km"
        raise CommandError(f"the map would be {size} pixels of {pixel:g} m across; {limits}")
    grid = _Grid(level_axes(latitude, longitude), pixel, size, np.empty(0))
    ups = grid.ups(np.arange(-_MARGIN, size + _MARGIN, dtype=float))
    grid = grid._replace(heights=skyline.heights_under(ups))
    ground = outlook.landscape.without_plain(ups, grid.heights)
    del ups
    middle = np.nan_to_num(grid.heights[_MARGIN + size // 2, _MARGIN + size // 2])
    times = steps_over(outlook.period.start, outlook.period.end, min(_STEP_S, np.ptp(outlook.period[:2]) / 100))
    centres = outlook.almanac.from_moon((times[1:] + times[:-1]) / 2)
    layers, lift = {}, USUAL_HEIGHT if command.height is None else command.height
    seen = [
        sighting(grid.axes[1] * (MOON_RADIUS + middle), it, body)
        for it, body in zip(centres, DISCS.values(), strict=True)
    ]
    left = _uneclipsed(seen)
    for (name, body), (_, levels, elevations, radii) in zip(DISCS.items(), seen, strict=True):
        azimuths = np.arctan2(levels @ grid.axes[0], -levels @ grid.axes[2])
        sectors = np.round(azimuths * _AZIMUTHS / math.tau) % _AZIMUTHS
        most, least = np.zeros((2, size, size))
        for at in (sectors == it for it in np.unique(sectors)):
            azimuth = float(np.angle(np.exp(1j * azimuths[at]).mean()))
            table = np.linspace((elevations - radii)[at].min(), (elevations + radii)[at].max(), _LEVELS)
            shown = np.interp((table[:, None] - elevations[at]) / radii[at], *_SHARES)
            above = shown @ (left[at] if body == SUN else np.ones(at.sum())) / len(sectors)
            for total, horizons in zip((most, least), _horizons(skyline, grid, azimuth, lift, table[0]), strict=True):
                total += np.interp(horizons, table, above)
        layers[name] = np.where(most - least > MOST_DOUBT, np.nan, most)
    inside = slice(_MARGIN, -_MARGIN), slice(_MARGIN, -_MARGIN)
    layers["slope"] = np.degrees(np.arctan(np.hypot(*np.gradient(ground, pixel))))[inside]
    unknown = np.isnan(ground[inside])
    return Maps(latitude, longitude, pixel, {name: np.where(unknown, np.nan, it) for name, it in layers.items()})


def _uneclipsed(seen: list[tuple[Array, Array, Array, Array]]) -> Array:
    """The share of the Sun that the Earth leaves, taking its edge to be straight."""
    (sun, _, _, radii), (earth, _, _, sizes) = seen
    left: Array = np.interp((sizes - np.linalg.norm(sun - earth, axis=-1)) / radii, *_SHARES)
    return left


def _horizons(skyline: Skyline, grid: _Grid, azimuth: float, lift: float, least: float) -> Iterator[Array]:
    """The known ones and the possible ones, as elevations at the map's middle."""
    inside = slice(_MARGIN, -_MARGIN), slice(_MARGIN, -_MARGIN)
    pixels, nodes = np.arange(grid.size, dtype=float), np.linspace(0, grid.size - 1, -(-grid.size // _LATTICE) + 1)
    weights = np.array([np.interp(pixels, nodes, it) for it in np.eye(len(nodes))]).T
    ups, way = grid.ups(nodes), grid.axes[0] * math.sin(azimuth) - grid.axes[2] * math.cos(azimuth)
    levels = way - (ups @ way)[..., None] * ups
    levels /= np.linalg.norm(levels, axis=-1, keepdims=True)
    ground = skyline.heights_under(ups)
    ground[np.isnan(ground)] = np.nanmin(grid.heights, initial=0.0)
    sunward = grid.ups(pixels) @ way
    far = skyline.far_slopes(ups, levels, ground + lift, least - 0.1, (_MARGIN - 1) * grid.pixel)
    near = horizon_map(grid.heights, (grid.pixel, grid.pixel), azimuth, lift=lift)[inside]
    for is_possible, (slopes, distances) in enumerate(far):
        # From another height, the same far ground is seen at another slope.
        spread = [weights @ it @ weights.T for it in (slopes + ground / distances, 1 / distances)]
        if is_possible and (lacking := np.isnan(grid.heights)).any() and not lacking.all():
            filled = np.where(lacking, np.nanmax(grid.heights), grid.heights)
            near = horizon_map(filled, (grid.pixel, grid.pixel), azimuth, lift=lift)[inside]
        yield np.fmax(near, np.arctan(spread[0] - grid.heights[inside] * spread[1])) - sunward
