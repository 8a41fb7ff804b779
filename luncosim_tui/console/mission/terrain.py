"""The ground: its section from the side, and its height from above."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from luncosim_core.commands.mission import Ground, Point
from luncosim_core.map_window import Aspect, Flat, MapWindow, seen
from luncosim_tui.console.mission.shapes import centres, spans

Cells = dict[tuple[int, int], str]  # by column and row
Segment = tuple[Point, Point]

SHADES = ".:-=+%"  # from low to high
_SURFACE = "▁▂▃▄▅▆▇"
SOLID = "░"
_LEVEL = 1e-3  # m


def section(ground: Sequence[Ground], aspect: Aspect, depth: float) -> list[list[Segment]]:
    """Where the upright plane at this depth cuts each shape."""
    return [list(_cuts([seen(point, aspect) for point in shape.points], shape, depth)) for shape in ground]


def _cuts(points: Sequence[Point], shape: Ground, depth: float) -> Iterator[Segment]:
    near = [point[2] > depth for point in points]
    for a, b, c in shape.triangles:
        if not near[a] == near[b] == near[c]:
            # Each edge is taken from its far end, so that two triangles which share it agree to the last bit.
            edges = [(j, i) if near[i] else (i, j) for i, j in ((a, b), (b, c), (c, a)) if near[i] != near[j]]
            left, right = sorted(_between(points[i], points[j], depth) for i, j in edges)
            yield left, right


def _between(far: Point, near: Point, depth: float) -> Point:
    share = (depth - far[2]) / (near[2] - far[2])
    return far[0] + share * (near[0] - far[0]), far[1] + share * (near[1] - far[1]), depth


def height_at(cuts: Sequence[Sequence[Segment]], across: float, below: float = math.inf) -> float | None:
    heights = (
        a[1] + (across - a[0]) / (b[0] - a[0]) * (b[1] - a[1])
        for shape in cuts
        for a, b in shape
        if a[0] <= across < b[0]
    )
    return max((height for height in heights if height <= below), default=None)


def surface_glyph(top: float) -> str:
    return _SURFACE[min(int((1 - top % 1) * len(_SURFACE)), len(_SURFACE) - 1)]


def from_the_side(cuts: Sequence[Sequence[Segment]], window: MapWindow) -> Cells:
    """A closed shape is filled between its faces, and an open one downwards."""
    cells: Cells = {}
    for shape in cuts:
        crossings = defaultdict(list)
        for start, end in shape:
            (ax, ay), (bx, by) = window.place(start), window.place(end)
            for column in centres(ax, bx, window.columns):
                crossings[column].append(ay + (column + 0.5 - ax) / (bx - ax) * (by - ay))
        for column, rows in crossings.items():
            rows.sort()
            for top, bottom in zip_longest(rows[::2], rows[1::2], fillvalue=window.rows):
                surface = math.floor(top)
                if 0 <= surface < window.rows and cells.get((column, surface)) != SOLID:
                    cells[column, surface] = surface_glyph(top)
                cells.update(((column, row), SOLID) for row in centres(surface + 1, bottom, window.rows))
    return cells


def from_above(ground: Sequence[Ground], window: MapWindow) -> tuple[Cells, Flat | None]:
    """The shades, and the lowest and highest ground in the window."""
    heights: dict[tuple[int, int], float] = {}
    for shape in ground:
        flat = [window.place(seen(point, "above")) for point in shape.points]
        for a, b, c in shape.triangles:
            (ax, ay), (bx, by), (cx, cy) = outline = flat[a], flat[b], flat[c]
            if not centres(min(ay, by, cy), max(ay, by, cy), window.rows):
                continue  # as with most of a fine mesh that is seen from afar
            if not centres(min(ax, bx, cx), max(ax, bx, cx), window.columns):
                continue
            if not (area := (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)):
                continue
            base = shape.points[a][1]
            to_b, to_c = shape.points[b][1] - base, shape.points[c][1] - base
            per_column = (to_b * (cy - ay) - to_c * (by - ay)) / area
            per_row = (to_c * (bx - ax) - to_b * (cx - ax)) / area
            for row, columns in spans(outline, window.columns, window.rows):
                for column in columns:
                    height = base + per_column * (column + 0.5 - ax) + per_row * (row + 0.5 - ay)
                    heights[column, row] = max(height, heights.get((column, row), height))
    if not heights:
        return {}, None
    low, high = min(heights.values()), max(heights.values())
    step = (high - low) / len(SHADES) if high - low > _LEVEL else math.inf
    return {cell: SHADES[min(int((at - low) / step), len(SHADES) - 1)] for cell, at in heights.items()}, (low, high)
