"""Generated terrain. A height depends only on the recipe and the place, so any window can be made alone."""

import math
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from luncosim_core.tomlfile import convert_toml, read_toml
from luncosim_runtime.terrain.globe import MOON_RADIUS, Array
from luncosim_runtime.terrain.raster import Raster

SUFFIX = ".toml"
_Length = Annotated[float, Meta(ge=0.01, le=2e6)]
_Offset = Annotated[float, Meta(ge=-1e6, le=1e6)]
_Height = Annotated[float, Meta(ge=-1e4, le=1e4)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_RIM = 0.2  # of a crater's depth
_EJECTA = 2.0  # in radii, where a crater ends
_LEAST_HILL, _LEAST_CRATER = 4, 8  # in pixels; a tile leaves out what it cannot show


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Tile(_Table, frozen=True):
    size: _Length
    spacing: _Length


class Hills(_Table, frozen=True):
    longest: _Length  # from one crest to the next
    slope: _Share  # the typical rise over run that each halving of that length adds


class Craters(_Table, frozen=True):
    largest: _Length
    cover: Annotated[float, Meta(ge=0, le=0.2)]  # the share of the ground that each halving of the diameter covers
    depth: _Share = 0.1  # of the diameter, for the freshest


class _Placed(_Table, frozen=True):
    east: _Offset
    north: _Offset
    diameter: _Length


class Hill(_Placed, frozen=True):
    height: _Height


class Crater(_Placed, frozen=True):
    depth: _Height  # from the rim


class Flat(_Placed, frozen=True):
    """Level ground, which joins the rest within twice its diameter."""


class Recipe(_Table, frozen=True):
    latitude: Annotated[float, Meta(ge=-90, le=90)]
    longitude: Annotated[float, Meta(ge=-360, le=360)]
    tile: Annotated[tuple[Tile, ...], Meta(min_length=1, max_length=8)]
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    height: _Height = 0.0
    hills: Hills | None = None
    craters: Craters | None = None
    hill: Annotated[tuple[Hill, ...], Meta(max_length=1000)] = ()
    crater: Annotated[tuple[Crater, ...], Meta(max_length=1000)] = ()
    flat: Annotated[tuple[Flat, ...], Meta(max_length=100)] = ()


def generated_rasters(file: Path) -> Iterator[Raster]:
    """One for each tile. All are centred on the recipe's place, with north up."""
    keys = [name for table in (Recipe, Tile, Hills, Craters, Crater) for name in table.__struct_fields__]
    recipe = convert_toml(file, read_toml(file), Recipe, keys, "bad-terrain")
    terms = {"proj": "stere", "lat_0": recipe.latitude, "lon_0": recipe.longitude, "R": MOON_RADIUS}
    for tile in recipe.tile:
        half, step = math.ceil(tile.size / tile.spacing / 2), tile.spacing
        edge = (half + 0.5) * step
        heights = partial(_window, recipe, step, half)
        yield Raster(file, 2 * half + 1, 2 * half + 1, terms, MOON_RADIUS, (step, 0, -edge, 0, -step, edge), heights)


def _window(recipe: Recipe, spacing: float, half: int, rows: range, columns: range) -> Array:
    x, y = (np.array(columns) - half) * spacing, (half - np.array(rows[::-1])) * spacing
    found = _relief(recipe, spacing, x, y)
    for flat in recipe.flat:
        for part, radii in _within(x, y, flat.east, flat.north, flat.diameter / 2, 2):
            found[part] += (_level(recipe, flat) - found[part]) * _bump(radii - 1)
    return found[::-1]


@lru_cache(256)
def _level(recipe: Recipe, flat: Flat) -> float:
    """The same in every tile, and blind to what is smaller than the flat itself."""
    return float(_relief(recipe, flat.diameter / 2, np.array([flat.east]), np.array([flat.north]))[0, 0])


def _relief(recipe: Recipe, spacing: float, x: Array, y: Array) -> Array:
    """On the grid of two rising axes."""
    found, craters = np.full((len(y), len(x)), recipe.height), list(recipe.crater)
    if hills := recipe.hills:
        for level, length in _halvings(hills.longest, _LEAST_HILL * spacing):
            found += hills.slope * length * _noise(recipe.seed, level, 2 * x / length, 2 * y / length)
    if recipe.craters:
        for level, diameter in _halvings(recipe.craters.largest, _LEAST_CRATER * spacing):
            craters += _scattered(recipe.seed, level, diameter, recipe.craters, x, y)
    for hill in recipe.hill:
        for part, radii in _within(x, y, hill.east, hill.north, hill.diameter / 2, 1):
            found[part] += hill.height * _bump(radii)
    for crater in craters:
        for part, radii in _within(x, y, crater.east, crater.north, crater.diameter / 2, _EJECTA):
            ejecta = _RIM * np.maximum((_EJECTA - radii) / (_EJECTA - 1), 0) ** 3
            found[part] += crater.depth * np.where(radii < 1, radii * radii - 1 + _RIM, ejecta)
    return found


def _halvings(largest: float, least: float) -> Iterator[tuple[int, float]]:
    return ((level, largest / 2**level) for level in range(math.floor(math.log2(largest / least)) + 1))


def _within(x: Array, y: Array, east: float, north: float, radius: float, reach: float) -> Iterator[tuple[Any, Array]]:
    """The part of the grid that a round thing reaches, if any, and its distances in radii."""
    across = slice(*x.searchsorted((east - reach * radius, east + reach * radius)))
    up = slice(*y.searchsorted((north - reach * radius, north + reach * radius)))
    if across.start < across.stop and up.start < up.stop:
        yield (up, across), np.sqrt((x[across] - east) ** 2 + (y[up, None] - north) ** 2) / radius


def _bump(share: Array) -> Array:
    """From 1 at 0 to 0 at 1, level at both."""
    share = np.clip(share, 0, 1)
    return 1 - share * share * (3 - 2 * share)


def _scattered(seed: int, level: int, largest: float, craters: Craters, x: Array, y: Array) -> Iterator[Crater]:
    """At most one in each cell, of between half and all of that diameter."""
    cell = 1.5 * largest
    columns, rows = (np.arange(math.floor(it[0] / cell) - 1, math.floor(it[-1] / cell) + 2) for it in (x, y))
    chance, east, north, size, age = (_random(seed, 100 + 5 * level + it, rows, columns) for it in range(5))
    chosen = chance < craters.cover * cell**2 / (math.pi / 4 * 7 / 12 * largest**2)
    diameter = largest * (1 + size) / 2
    drawn = (
        (columns + east) * cell,
        (rows[:, None] + north) * cell,
        diameter,
        craters.depth * diameter * (1 - 0.8 * age),
    )
    return (Crater(*each) for each in zip(*(it[chosen].tolist() for it in drawn), strict=True))


def _noise(seed: int, level: int, x: Array, y: Array) -> Array:
    """A cubic B-spline through random values at whole x and y, shifted so that no two levels share their knots."""
    (columns, across), (rows, up) = _knots(x + 0.618 * level), _knots(y + 0.382 * level)
    lattice = _random(seed, level, np.arange(rows[0], rows[-1] + 4), np.arange(columns[0], columns[-1] + 4)) - 0.5
    lines = sum(lattice[:, columns - columns[0] + at] * weight for at, weight in enumerate(across))
    found = sum(np.take(lines, rows - rows[0] + at, 0) * weight[:, None] for at, weight in enumerate(up))
    return np.array(found * 2.2, float)  # so that its slope has a root mean square of 1/2 for each knot


def _knots(places: Array) -> tuple[NDArray[np.int64], Array]:
    whole, t = np.divmod(places, 1)
    s = 1 - t
    weights = s * s * s, 4 - 3 * t * t * (1 + s), 4 - 3 * s * s * (1 + t), t * t * t
    return whole.astype(np.int64), np.array(weights) / 6


def _random(seed: int, stream: int, rows: NDArray[np.int64], columns: NDArray[np.int64]) -> Array:
    """From 0 to 1 for each cell, by hashing, so that no release of NumPy changes the ground."""
    state = np.array([[seed << 16 | stream]], np.uint64)
    for word in (np.uint64(0), rows[:, None].astype(np.uint64), columns.astype(np.uint64)):
        state = state + word + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):  # SplitMix64's constants
            state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    return (state >> np.uint64(11)) / 2.0**53
