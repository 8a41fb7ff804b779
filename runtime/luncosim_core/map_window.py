"""Which part of the world the map shows. It moves seldom, since every move rewrites the whole map."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

Point = tuple[float, float, float]  # in metres, with +Y up
Aspect = Literal["side", "above", "end"]
Flat = tuple[float, float]

MOST_COLUMNS, MOST_ROWS = 1000, 300
CELL_HEIGHT = 2  # in cell widths
SCALES = [digit * 10.0**power for power in range(-3, 9) for digit in (1, 2, 5)]  # metres to a column
_EDGE = 0.1  # of the window, on each side
LEAST_FITTED = 0.1
_SPARE = 1.2
_STRETCHES = (10, 5, 2)
_STRETCHED_FROM = 500.0  # metres to a column, at which no shape is large enough to be distorted
_Metres = Annotated[float, Meta(ge=-1e15, le=1e15)]


def seen(point: Point, aspect: Aspect) -> Point:
    """Rightwards, upwards and towards the viewer. No aspect is a mirror image."""
    x, y, z = point
    return point if aspect == "side" else (x, -z, y) if aspect == "above" else (-z, y, x)


class MapWindow(Struct, frozen=True, forbid_unknown_fields=True):
    aspect: Aspect
    columns: Annotated[int, Meta(ge=1, le=MOST_COLUMNS)]
    rows: Annotated[int, Meta(ge=1, le=MOST_ROWS)]
    scale: Annotated[float, Meta(ge=SCALES[0], le=SCALES[-1])]  # metres to a column
    centre: tuple[_Metres, _Metres] = (0.0, 0.0)
    depth: _Metres = 0.0  # where a side view cuts the ground
    stretch: Annotated[int, Meta(ge=1, le=_STRETCHES[0])] = 1  # of heights, in a side view

    def place(self, point: Point) -> Flat:
        """The column and row of a point as `seen` gives it. A cell spans from its number to the next."""
        across, up = (point[0] - self.centre[0]) / self.scale, (point[1] - self.centre[1]) / self.scale
        return self.columns // 2 + 0.5 + across, self.rows // 2 + 0.5 - up * self.stretch / CELL_HEIGHT

    def at(self, column: float, row: float) -> Flat:
        """The reverse of `place`."""
        across, up = column - self.columns // 2 - 0.5, (self.rows // 2 + 0.5 - row) * CELL_HEIGHT / self.stretch
        return self.centre[0] + across * self.scale, self.centre[1] + up * self.scale

    def holds(self, point: Point) -> bool:
        """Whether it is clear of the edges."""
        column, row = self.place(point)
        return abs(column / self.columns - 0.5) <= 0.5 - _EDGE and abs(row / self.rows - 0.5) <= 0.5 - _EDGE

    def around(self, points: Sequence[Point]) -> "MapWindow":
        across, up, _ = ((min(axis) + max(axis)) / 2 for axis in zip(*points, strict=True))
        return replace(self, centre=(across, up))

    def fitting(self, points: Sequence[Point], least: float = LEAST_FITTED) -> "MapWindow":
        """A long, low flight is stretched upwards, or it would lie in the same row as the ground."""
        centred = self.around(points)
        windows = (
            replace(centred, scale=scale, stretch=stretch)
            for scale in SCALES
            if scale >= least
            for stretch in (*(_STRETCHES if self.aspect != "above" and scale >= _STRETCHED_FROM else ()), 1)
        )
        across, up, depth = zip(*points, strict=True)
        corners = (min(across), min(up), depth[0]), (max(across), max(up), depth[0])
        return next((window for window in windows if all(map(window.holds, corners))), centred)


def kept_on(window: MapWindow, points: Sequence[Point], *, fits: bool, least: float = LEAST_FITTED) -> MapWindow:
    """The same window, unless a point nears its edge or, if it fits them, they have drawn close together."""
    if fits:
        fitted = window.fitting(points, least)
        # It closes in only with room to spare, or it would swing between two scales.
        roomy = [(_SPARE * across, _SPARE * up, depth) for across, up, depth in points]
        is_loose = window.fitting(roomy, least).scale < window.scale
        if is_loose or not all(map(window.holds, points)):
            window = replace(fitted, scale=fitted.scale if is_loose else max(fitted.scale, window.scale))
    elif not all(map(window.holds, points)):
        window = window.around(points)
    depth = points[0][2]
    return (
        replace(window, depth=depth)
        if window.aspect != "above" and abs(depth - window.depth) > window.scale
        else window
    )


def zoomed(window: MapWindow, steps: int) -> MapWindow:
    at = min(range(len(SCALES)), key=lambda at: abs(math.log(SCALES[at] / window.scale)))
    scale = SCALES[max(0, min(at + steps, len(SCALES) - 1))]
    return replace(window, scale=scale, stretch=window.stretch if scale >= _STRETCHED_FROM else 1)
