"""Vectors, and quaternions in the order that scripts use: x, y, z, w."""

import math
from collections.abc import Sequence

from luncosim_runtime.rhai import Value

Numbers = Sequence[float]
RIGHT, UP, FORWARD = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, -1.0)


def finite(value: Value) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def as_vector(value: Value, size: int = 3) -> list[float] | None:
    if type(value) is list and len(value) == size and all(map(finite, value)):
        return [float(part) for part in value]
    return None


def plus(a: Numbers, b: Numbers, times: float = 1.0) -> list[float]:
    return [a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]]


def minus(a: Numbers, b: Numbers) -> list[float]:
    return plus(a, b, -1.0)


def dot(a: Numbers, b: Numbers) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Numbers, b: Numbers) -> list[float]:
    return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]


def unit(a: Numbers) -> list[float] | None:
    length = math.hypot(*a)
    return [part / length for part in a] if 0 < length < math.inf else None


def degrees_between(a: Numbers, b: Numbers) -> float:
    return math.degrees(math.atan2(math.hypot(*cross(a, b)), dot(a, b)))


def rotated(turn: Numbers, vector: Numbers) -> list[float]:
    return plus(vector, cross(turn, plus(cross(turn, vector), vector, turn[3])), 2.0)


def composed(outer: Numbers, inner: Numbers) -> list[float]:
    return [*plus(plus(cross(outer, inner), inner, outer[3]), outer, inner[3]), outer[3] * inner[3] - dot(outer, inner)]


def inverse(turn: Numbers) -> list[float]:
    return [-turn[0], -turn[1], -turn[2], turn[3]]
