"""Whether what hides a line of sight stays the same all through a stride in which a follower or the sky moves.

Each spot goes straight in a stride, so a line stays as near to where it ends as its two ends do.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from luncosim_runtime.environment.landscape import Eye
from luncosim_runtime.environment.sky import Sky
from luncosim_runtime.environment.spots import Spot
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.surroundings import MOON
from luncosim_runtime.scene.vectors import Transform, minus, out_of, plus


class Line(NamedTuple):
    start: Vector
    end: Vector


def stays_negative(before: float, after: float, bow: float) -> bool | None:
    """Of a gap that lies within `bow` of the straight line between those values. None if its sign may change."""
    return True if max(before, after) < -bow else False if min(before, after) >= bow else None


def bow_of(swing: float, apart: float) -> float:
    """For the angle between two ways that are about so far apart, and that turn smoothly by `swing` in all."""
    return swing * swing / max(2 * math.sin(apart), swing) if swing else 0.0


class Sweep(NamedTuple):
    """A stride, seen from its end."""

    frames: Mapping[str, Transform]  # of each body, at its start
    seconds: float
    sky: Sky  # at its start
    is_still: bool  # no body has moved

    def origin(self, spot: Spot) -> Vector:
        return self.frames[spot.body].outside(spot.offset) if spot.carrier else spot.position()

    def eye(self, spot: Spot, now: Eye) -> Eye:
        """At its start."""
        assert spot.on_moon
        return now.at(plus(now.point, out_of(spot.on_moon.axes, minus(self.origin(spot), spot.position()))))

    def in_sky(self, spot: Spot) -> Vector:
        """At its start."""
        return self.sky.frame(spot.place).outside(spot.from_anchor(self.origin(spot)))

    def from_moon(self, spot: Spot) -> Vector:
        """At its start, in the Moon's own frame."""
        return self.sky.frame(MOON).inside(self.in_sky(spot))
