"""What an elevation model needs from a file or a recipe."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from luncosim_runtime.terrain.globe import Array

Affine = tuple[float, float, float, float, float, float]  # x = a column + b row + c, and y = d column + e row + f

MAP_MAKER = "luncosim-tui windows"  # the software tag of a map that is no elevation model


class RasterError(Exception):
    """The file is no elevation model of the Moon that can be read."""


class Raster(Struct, frozen=True):
    file: Path
    rows: int
    columns: int
    terms: Mapping[str, Any]  # of its projection, as PROJ names them
    radius: float  # of the sphere that is projected
    transform: Affine  # from the outer corner of the first pixel
    heights: Callable[[range, range], Array]  # of rows and columns; above the datum, and NaN where there is none
