"""Arithmetic on single vectors and quaternions (w, x, y, z), for which tuples are several times faster than arrays."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from luncosim_runtime.scene.mechanics import Matrix, Vector

Numbers = Sequence[float]
Quaternion = tuple[float, float, float, float]
ZERO: Vector = (0.0, 0.0, 0.0)
RIGHT: Vector = (1.0, 0.0, 0.0)
UP: Vector = (0.0, 1.0, 0.0)
FORWARD: Vector = (0.0, 0.0, -1.0)


def plus(a: Numbers, b: Numbers, times: float = 1.0) -> Vector:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


def minus(a: Numbers, b: Numbers) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def scaled(a: Numbers, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


def dot(a: Numbers, b: Numbers) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Numbers, b: Numbers) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def unit(a: Numbers) -> Vector:
    length = math.hypot(*a)
    return (a[0] / length, a[1] / length, a[2] / length) if length else ZERO


def direction_of(a: Numbers) -> Vector | None:
    """As `unit`, for a vector that may have no direction."""
    return unit(a) if 0 < math.hypot(*a) < math.inf else None


def turned(first: Vector, second: Vector, angle: float) -> Vector:
    """From one of two square unit vectors towards the other."""
    return plus(scaled(first, math.cos(angle)), second, math.sin(angle))


def angle_between(a: Numbers, b: Numbers) -> float:
    (i, j, k), (x, y, z) = a, b
    return math.atan2(math.hypot(j * z - k * y, k * x - i * z, i * y - j * x), i * x + j * y + k * z)


def into(axes: Matrix, vector: Vector) -> Vector:
    """The vector's parts along the axes."""
    (a, b, c), (d, e, f), (g, h, i) = axes
    x, y, z = vector
    return a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z


def out_of(axes: Matrix, parts: Vector) -> Vector:
    (a, b, c), (d, e, f), (g, h, i) = axes
    x, y, z = parts
    return a * x + d * y + g * z, b * x + e * y + h * z, c * x + f * y + i * z


def rotated(turn: Numbers, vector: Numbers) -> Vector:
    axis = turn[1:]
    return plus(vector, cross(axis, plus(cross(axis, vector), vector, turn[0])), 2.0)


def composed(outer: Numbers, inner: Numbers) -> Quaternion:
    a, b = outer[1:], inner[1:]
    return outer[0] * inner[0] - dot(a, b), *plus(plus(cross(a, b), b, outer[0]), a, inner[0])


def inverse(turn: Numbers) -> Quaternion:
    return turn[0], -turn[1], -turn[2], -turn[3]


def axes_of(quaternion: Numbers) -> Matrix:
    w, x, y, z = quaternion
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)),
        (2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)),
        (2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)),
    )


def bearing(way: Vector) -> tuple[float, float]:
    """The azimuth, from +Z towards +X, and the elevation."""
    x, y, z = way
    return math.atan2(x, z), math.atan2(y, math.hypot(x, z))


def pointing(azimuth: float, elevation: float) -> Vector:
    level = math.cos(elevation)
    return level * math.sin(azimuth), math.sin(elevation), level * math.cos(azimuth)


class Transform(NamedTuple):
    origin: Vector
    axes: Matrix

    def inside(self, point: Vector) -> Vector:
        return into(self.axes, minus(point, self.origin))

    def outside(self, point: Vector) -> Vector:
        return plus(self.origin, out_of(self.axes, point))


WORLD = Transform(ZERO, (RIGHT, UP, (0.0, 0.0, 1.0)))
