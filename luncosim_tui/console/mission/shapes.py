"""Plane geometry on character cells."""

import math
from collections.abc import Iterable, Iterator, Sequence

from rich.style import Style

from luncosim_core.commands.mission import Point
from luncosim_core.map_window import Flat

Turn = tuple[float, float, float, float]  # w, x, y, z
Cell = tuple[int, int]  # a column and a row
Marks = dict[Cell, tuple[str, Style]]
ARROWS = "→↗↑↖←↙↓↘"


def eighth(across: float, up: float) -> int:
    """The nearest of eight directions, anticlockwise from the right."""
    return round(math.atan2(up, across) / (math.pi / 4)) % 8


def stroke(start: Flat, end: Flat, columns: int, rows: int) -> Iterator[Cell]:
    """The cells of a straight line, as far as they are in the window."""
    (x, y), (across, down) = start, (end[0] - start[0], end[1] - start[1])
    if abs(down) > abs(across):
        yield from ((column, row) for row, column in stroke(start[::-1], end[::-1], rows, columns))
        return
    low, high = sorted((x, end[0]))
    for column in range(max(0, math.floor(low)), min(columns, math.floor(high) + 1)):
        row = math.floor(y + (min(max(column + 0.5, low), high) - x) * down / (across or 1.0))
        if 0 <= row < rows:
            yield column, row


def placed(points: Iterable[Point], position: Point, turn: Turn) -> Iterator[Point]:
    w, x, y, z = turn
    k = 2 / (w * w + x * x + y * y + z * z or 1.0)
    for a, b, c in points:
        u, v, t = y * c - z * b + w * a, z * a - x * c + w * b, x * b - y * a + w * c
        yield (
            position[0] + a + k * (y * t - z * v),
            position[1] + b + k * (z * u - x * t),
            position[2] + c + k * (x * v - y * u),
        )


def hull(points: Iterable[Flat]) -> list[Flat]:
    ordered = sorted(set(points))
    outline: list[Flat] = []
    for sweep in (ordered, ordered[::-1]):
        chain: list[Flat] = []
        for x, y in sweep:
            while len(chain) > 1:
                (ax, ay), (bx, by) = chain[-2:]
                if (bx - ax) * (y - ay) > (by - ay) * (x - ax):
                    break
                chain.pop()
            chain.append((x, y))
        outline += chain[:-1]
    return outline or ordered


def centres(low: float, high: float, count: int) -> range:
    """The cells whose centres lie from `low` up to but not at `high`, so that neighbouring shapes share none."""
    return range(max(0, math.ceil(low - 0.5)), min(count, math.ceil(high - 0.5)))


def spans(outline: Sequence[Flat], columns: int, rows: int) -> Iterator[tuple[int, range]]:
    """Each row of a convex outline, with the cells inside it."""
    heights = [y for _, y in outline]
    edges = [(a, b) if a[1] < b[1] else (b, a) for a, b in zip(outline, [*outline[1:], outline[0]], strict=True)]
    for row in centres(min(heights), max(heights), rows):
        y = row + 0.5
        crossings = [ax + (y - ay) / (by - ay) * (bx - ax) for (ax, ay), (bx, by) in edges if ay <= y < by]
        if crossings:
            yield row, centres(min(crossings), max(crossings), columns)
