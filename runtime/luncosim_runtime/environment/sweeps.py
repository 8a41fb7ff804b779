"""Whether what hides a line of sight stays the same all through a stride in which a follower moves.

Each spot goes straight in a stride, so a line stays as near to where it ends as its two ends do.
"""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from luncosim_runtime.environment.landscape import Eye, Landscape
from luncosim_runtime.environment.spots import Spot
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.vectors import Transform, minus, plus, unit
from luncosim_runtime.terrain.globe import MOON_RADIUS

_LOOKS_A_PIXEL = 4
_MOST_LOOKS = 256
_MOST_BEND = 0.02  # of a disc's radius, by which a skyline that crosses it may leave the straight line


class Line(NamedTuple):
    start: Vector
    end: Vector


class Sweep(NamedTuple):
    """A stride, seen from its end."""

    frames: Mapping[str, Transform]  # of each body, at its start
    seconds: float

    def origin(self, spot: Spot) -> Vector:
        return self.frames[spot.body].outside(spot.offset) if spot.carrier else spot.offset

    def eyes(self, landscape: Landscape, ends: Iterable[tuple[Spot, Eye]]) -> list[list[Eye]] | None:
        """Each one's way, in steps finer than the terrain, and one step past both ends. None if that is too many."""
        ways = []
        for spot, eye in ends:
            assert spot.on_moon
            ways.append((eye, minus(spot.on_moon.outside(spot.from_anchor(self.origin(spot))), eye.point)))
        longest = max(math.hypot(*back) for _, back in ways)
        count = max(1, math.ceil(_LOOKS_A_PIXEL * longest / landscape.skyline.ground.models[0].spacing))
        if count > _MOST_LOOKS:
            return None
        return [[_shifted(eye, back, step / count) for step in range(-1, count + 2)] for eye, back in ways]


def _shifted(eye: Eye, way: Vector, share: float) -> Eye:
    point = plus(eye.point, way, share)
    return Eye(unit(point), math.hypot(*point) - MOON_RADIUS, eye.floor)


def keeps_its_side(values: list[float], radius: float = 0.0) -> bool:
    """Between two of those steps, a clearance strays by no more than it changes in the steps beside them."""
    count = len(values)
    stray = max(abs(a - b) for a, b in pairwise(values))
    if min(values[1:-1]) - stray > radius or max(values[1:-1]) + stray < -radius:
        return True
    chord = values[1] + (values[-2] - values[1]) * (np.arange(count) - 1) / (count - 3)
    return bool(np.abs(values - chord).max() < _MOST_BEND * radius)
