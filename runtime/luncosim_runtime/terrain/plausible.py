"""Refuses a raster's numbers where they cannot be the Moon's ground."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from luncosim_runtime.terrain.globe import MOON_RADIUS, Array
from luncosim_runtime.terrain.raster import RasterError

SAY_UNIT = "state its unit, as with `gdal_edit -units km` or `-units m`"
_LOWEST, _HIGHEST = -9500.0, 11_000.0  # the Moon's ground is from -9.2 to 10.8 km
_NOT_FLAT = 50_000.0  # over so many metres, real ground has more relief than the Moon has in km
_GENTLE = 0.003  # real ground is steeper somewhere, unless its heights are in km
_CLIFF_SLOPE, _CLIFF_HEIGHT = 5.0, 100.0
_SHEER = 20.0  # a slope that no ground has for the most part
_VARIED = 5  # different heights along a rim, which a wall that was made by hand lacks


def require_not_km(file: Path, windows: Sequence[Array], spacing: float, width: float) -> None:
    """Of values with no unit. Level ground, and a smooth slope through zero, are made by hand and mean metres."""
    values = np.concatenate([it[~np.isnan(it)] for it in windows])
    middle = next((it for it in (0, MOON_RADIUS / 1000) if (np.abs(values - it) < 11).all()), None)
    if middle is None or (values == np.round(values)).all() or not np.ptp(values):
        return
    steps, bends = (_largest_difference(windows, order) for order in (1, 2))
    is_varied = len(np.unique(values)) > 50
    is_by_hand = np.abs(values).min() <= steps and not (is_varied and bends > steps / 4)
    if (is_varied and width > _NOT_FLAT) or (steps < _GENTLE * spacing and not is_by_hand):
        found = f"has values from {values.min():g} to {values.max():g} across {width / 1000:.3g} km"
        raise RasterError(f"{file.name} {found}, which look like km; {SAY_UNIT}")


def require_lunar(file: Path, heights: Array, is_filled: bool, spacing: float) -> None:
    """`is_filled` says that its holes were stored as a number, which resampling may have mixed into the ground."""
    refill = "export it again from its source, with its nodata value declared"
    if (is_beyond := (heights < _LOWEST) | (heights > _HIGHEST)).any():
        found = f"has a height of {heights[is_beyond][0]:g} m, which no ground on the Moon has"
        raise RasterError(f"{file.name} {found}; check its scale, unit and byte order, or {refill}")
    for lines in (heights, heights.T) if is_filled else ():
        is_hole, steps = np.isnan(lines), np.abs(np.diff(lines))
        for rim in (steps[:, 1:][is_hole[:, :-2]], steps[:, :-1][is_hole[:, 2:]]):
            if (cliffs := rim[rim > max(_CLIFF_HEIGHT, _CLIFF_SLOPE * spacing)]).size:
                found = f"steps by {cliffs.max():.0f} m beside a hole, as if nodata were mixed into the ground"
                raise RasterError(f"{file.name} {found}; {refill}")


def require_not_sheer(file: Path, windows: Sequence[Array], spacing: float) -> None:
    """A grid in degrees or km that is taken for metres squeezes the ground."""
    steps = np.concatenate([np.abs(np.diff(it, axis=axis)).ravel() for it in windows for axis in (0, 1)])
    if (steps := steps[~np.isnan(steps)]).size and (step := np.median(steps)) > _SHEER * spacing:
        found = f"typically steps by {step:.3g} m between pixels that are {spacing:.3g} m apart"
        raise RasterError(f"{file.name} {found}; its grid may be in degrees or km, so check its projection and unit")


def require_no_zero_fill(file: Path, values: Array, spacing: float) -> None:
    """Of values in metres, before any offset: stored zeros that end at a cliff, with uneven ground beyond it."""
    if not (values == 0).any():
        return
    for lines in (values, values[:, ::-1], values.T, values.T[:, ::-1]):
        is_rim = (lines[:, :-3] == 0) & (lines[:, 1:-2] == 0)
        rim, beyond = lines[:, 2:-1][is_rim], lines[:, 3:][is_rim]
        cliffs = np.abs(rim[(np.abs(rim) > max(_CLIFF_HEIGHT, spacing)) & (np.abs(beyond - rim) < np.abs(rim) / 5)])
        if len(np.unique(cliffs)) >= _VARIED:
            found = f"has zeros that end at a step of {cliffs.max():.0f} m, as if they filled a hole"
            fix = "declare them with `gdal_edit -a_nodata 0`, or another nodata value if they are ground"
            raise RasterError(f"{file.name} {found}; {fix}")


def _largest_difference(windows: Sequence[Array], order: int) -> float:
    return max(float(np.nanmax(np.abs(np.diff(it, order, axis)), initial=0)) for it in windows for axis in (0, 1))
