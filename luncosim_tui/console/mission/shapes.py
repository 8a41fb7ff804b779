"""Plane geometry on character cells."""

import math
from collections.abc import Iterable, Iterator, Sequence

from luncosim_core.commands.mission import Point
from luncosim_tui.console.mission.window import Flat

Turn = tuple[float, float, float, float]  # w, x, y, z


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
