"""Maths on three-item arrays. A bad vector gives `()`, so that a missing measurement stays missing."""

import math
from collections.abc import Callable

from luncosim_runtime.policy.arguments import as_vector, finite
from luncosim_runtime.policy.functions.registry import REGISTRY, Caller, host
from luncosim_runtime.rhai import RhaiError, Value
from luncosim_runtime.scene.vectors import (
    Numbers,
    angle_between,
    cross,
    direction_of,
    dot,
    minus,
    plus,
    rotated,
    scaled,
)


def _on_vectors(operation: Callable[..., Value]) -> Callable[..., Value]:
    def call(_caller: Caller, *values: Value) -> Value:
        vectors = [as_vector(value) for value in values]
        result = None if None in vectors else operation(*vectors)
        return [*result] if type(result) is tuple else result

    return call


def _on_directions(operation: Callable[[Numbers, Numbers], float]) -> Callable[..., Value]:
    """A length far from 1 is more likely a position, passed by mistake."""
    return _on_vectors(lambda a, b: operation(a, b) if all(0.5 <= math.hypot(*v) <= 2 for v in (a, b)) else None)


def _turn_to_the_right(a: Numbers, b: Numbers) -> float:
    return math.degrees(math.atan2(a[0] * b[2] - a[2] * b[0], a[0] * b[0] + a[2] * b[2]))


REGISTRY |= {
    ("vadd", 2): _on_vectors(plus),
    ("vsub", 2): _on_vectors(minus),
    ("vcross", 2): _on_vectors(cross),
    ("vdot", 2): _on_vectors(dot),
    ("vlen", 1): _on_vectors(lambda a: math.hypot(*a)),
    ("vnorm", 1): _on_vectors(direction_of),
    ("angle_deg", 2): _on_directions(lambda a, b: math.degrees(angle_between(a, b))),
    ("yaw_delta_deg", 2): _on_directions(_turn_to_the_right),
}


@host
def vscale(_caller: Caller, vector: Value, factor: Value) -> Value:
    parts = as_vector(vector)
    return [*scaled(parts, factor)] if parts and finite(factor) else None


@host
def qrot(_caller: Caller, quaternion: Value, vector: Value) -> Value:
    given, parts = as_vector(quaternion, 4) or (), as_vector(vector)
    if not (parts and 0 < (length := math.hypot(*given)) < math.inf):
        return None
    x, y, z, w = (part / length for part in given)
    return [*rotated((w, x, y, z), parts)]


@host
def clamp(_caller: Caller, value: Value, low: Value, high: Value) -> Value:
    given = value, low, high
    if not all(type(item) in (int, float) and not math.isnan(item) for item in given):
        return None
    if low > high:
        raise RhaiError(f"clamp's lower limit {low} is above its upper limit {high}; swap them")
    result = min(max(value, low), high)
    return result if all(type(item) is int for item in given) else float(result)
