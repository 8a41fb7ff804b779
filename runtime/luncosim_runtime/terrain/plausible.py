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


def _largest_difference(windows: Sequence[Array], order: int) -> float:
    return max(float(np.nanmax(np.abs(np.diff(it, order, axis)), initial=0)) for it in windows for axis in (0, 1))
