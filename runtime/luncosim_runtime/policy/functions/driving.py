"""Driving any prim that has throttle, steer and brake inputs."""

import math

from luncosim_runtime.policy.functions.commands import cmd
from luncosim_runtime.policy.functions.motion import world_forward, world_pos
from luncosim_runtime.policy.functions.registry import Caller, expect, host, number
from luncosim_runtime.policy.geometry import Numbers, as_vector, cross, dot, minus, unit
from luncosim_runtime.rhai import Value

CONTROLS = ("throttle", "steer", "brake")
_STEERING_GAIN = 2.5
_SLOWEST_APPROACH = 0.15


def _control(caller: Caller, target: Value, *values: float) -> Value:
    writes = [list(pair) for pair in zip(CONTROLS, values, strict=True)]
    return cmd(caller, "SetPorts", {"target": target, "writes": writes})


@host
def drive(caller: Caller, target: Value, throttle: Value, steer: Value) -> Value:
    return _control(caller, target, number(throttle, "a throttle"), number(steer, "a number to steer by"), 0.0)


@host
def brake(caller: Caller, target: Value) -> Value:
    return _control(caller, target, 0.0, 0.0, 1.0)


def _course(caller: Caller, target: Value, point: Value) -> tuple[float, float, float] | None:
    """The distance to the point, the cosine of the heading's error, and the steering that reduces it."""
    here, forward, goal = world_pos(caller, target), world_forward(caller, target), as_vector(point)
    if not (here and forward and goal):
        return None
    direction: Numbers = unit(minus(goal, here)) or forward
    ahead, left = dot(forward, direction), cross(forward, direction)[1]
    steer = min(max(-_STEERING_GAIN * left, -1.0), 1.0) if ahead >= 0 else -1.0 if left > 0 else 1.0
    return math.dist(here, goal), ahead, steer + 0.0


@host
def steer_to(caller: Caller, target: Value, point: Value) -> float | None:
    course = _course(caller, target, point)
    return course[2] if course else None


@host
def nav_to(caller: Caller, target: Value, point: Value, speed: Value, radius: Value) -> bool:
    cruise, reach = number(speed, "a speed"), number(radius, "a radius")
    course = _course(caller, target, point)
    if not course:
        caller.warn_once("nav_to did nothing, as its prim or its point is missing; give an id and [x, y, z]")
        return False
    away, ahead, steer = course
    if away <= reach:
        brake(caller, target)
        return True
    alignment = 0.25 + 0.75 * ahead if ahead >= 0 else 0.0
    approach = min(max((away - reach) / reach / 2, _SLOWEST_APPROACH), 1.0) if reach > 0 else 1.0
    drive(caller, target, cruise * alignment * approach, steer)
    return False


@host
def run_plan(caller: Caller, target: Value, plan: Value, index: Value, speed: Value, radius: Value) -> int:
    points, at = expect(plan, list, "an array of points"), expect(index, int, "the index of a point")
    return at + nav_to(caller, target, points[at], speed, radius) if 0 <= at < len(points) else at


@host
def is_controlled(caller: Caller, target: Value) -> bool:
    """An operator drives a prim by overriding one of its inputs."""
    entity, table = caller.world.entity(target), caller.world.table
    return entity is not None and any(map(table.is_overridden, table.readable(entity.path).values()))


@host
def controller(caller: Caller, target: Value) -> str | None:
    return "Operator" if is_controlled(caller, target) else None


@host
def owner_of(caller: Caller, target: Value) -> int | None:
    return 0 if is_controlled(caller, target) else None
