"""Which part of the world the map shows. It moves seldom, since every move rewrites the whole map."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from luncosim_core.commands.mission import Point

Aspect = Literal["side", "above", "end"]
Flat = tuple[float, float]

CELL_HEIGHT = 2  # in cell widths
SCALES = [digit * 10.0**power for power in range(-3, 9) for digit in (1, 2, 5)]  # metres to a column
_EDGE = 0.1  # of the window, on each side
_LEAST_FITTED = 0.1
_SPARE = 1.2


def seen(point: Point, aspect: Aspect) -> Point:
    """Rightwards, upwards and towards the viewer. No aspect is a mirror image."""
    x, y, z = point
    return point if aspect == "side" else (x, -z, y) if aspect == "above" else (-z, y, x)


@dataclass(frozen=True)
class MapWindow:
    aspect: Aspect
    columns: int
    rows: int
    scale: float
    centre: Flat = (0.0, 0.0)
    depth: float = 0.0  # where a side view cuts the ground

    def place(self, point: Point) -> Flat:
        """The column and row of a point as `seen` gives it. A cell spans from its number to the next."""
        across, up = (point[0] - self.centre[0]) / self.scale, (point[1] - self.centre[1]) / self.scale
        return self.columns // 2 + 0.5 + across, self.rows // 2 + 0.5 - up / CELL_HEIGHT

    def holds(self, point: Point) -> bool:
        """Whether it is clear of the edges."""
        column, row = self.place(point)
        return abs(column / self.columns - 0.5) <= 0.5 - _EDGE and abs(row / self.rows - 0.5) <= 0.5 - _EDGE

    def around(self, points: Sequence[Point]) -> "MapWindow":
        across, up, _ = ((min(axis) + max(axis)) / 2 for axis in zip(*points, strict=True))
        return replace(self, centre=(across, up))

    def fitting(self, points: Sequence[Point]) -> "MapWindow":
        centred = self.around(points)
        windows = (replace(centred, scale=scale) for scale in SCALES if scale >= _LEAST_FITTED)
        across, up, depth = zip(*points, strict=True)
        corners = (min(across), min(up), depth[0]), (max(across), max(up), depth[0])
        return next((window for window in windows if all(map(window.holds, corners))), centred)


def kept_on(window: MapWindow, points: Sequence[Point], *, fits: bool) -> MapWindow:
    """The same window, unless a point nears its edge or, if it fits them, they have drawn close together."""
    if fits:
        fitted = window.fitting(points)
        # It closes in only with room to spare, or it would swing between two scales.
        roomy = [(_SPARE * across, _SPARE * up, depth) for across, up, depth in points]
        is_loose = window.fitting(roomy).scale < window.scale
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


def zoomed(scale: float, steps: int) -> float:
    at = min(range(len(SCALES)), key=lambda at: abs(math.log(SCALES[at] / scale)))
    return SCALES[max(0, min(at + steps, len(SCALES) - 1))]
