"""Where a prim is, which way it faces and how it moves. -Z is forward and +Y is up."""

import math

from luncosim_runtime.policy.functions.registry import Caller, host, number, prim_of
from luncosim_runtime.policy.geometry import FORWARD, RIGHT, UP, Numbers, as_vector, degrees_between, rotated, unit
from luncosim_runtime.rhai import Value


@host
def world_pos(caller: Caller, target: Value) -> list[float] | None:
    entity = prim_of(caller, target)
    return list(caller.world.poses.place(entity).position) if entity else None


@host
def world_rotation(caller: Caller, target: Value) -> list[float] | None:
    entity = prim_of(caller, target)
    return list(caller.world.poses.place(entity).turn) if entity else None


def _in_world(caller: Caller, target: Value, axis: Numbers | None) -> list[float] | None:
    turn = world_rotation(caller, target)
    return rotated(turn, axis) if turn and axis else None


@host
def world_forward(caller: Caller, target: Value) -> list[float] | None:
    return _in_world(caller, target, FORWARD)


@host
def world_up(caller: Caller, target: Value) -> list[float] | None:
    return _in_world(caller, target, UP)


@host
def world_right(caller: Caller, target: Value) -> list[float] | None:
    return _in_world(caller, target, RIGHT)


@host
def tilt_deg(caller: Caller, target: Value) -> float:
    up = world_up(caller, target)
    return degrees_between(up, UP) if up else -1.0


@host
def is_tipped(caller: Caller, target: Value, degrees: Value) -> bool:
    tilt = tilt_deg(caller, target)
    return tilt > number(degrees, "degrees") and tilt >= 0


@host
def joint_lock_error_deg(caller: Caller, first: Value, first_axis: Value, second: Value, second_axis: Value) -> float:
    a = _in_world(caller, first, unit(as_vector(first_axis) or ()))
    b = _in_world(caller, second, unit(as_vector(second_axis) or ()))
    return degrees_between(a, b) if a and b else -1.0


@host
def velocity(caller: Caller, target: Value) -> list[float] | None:
    entity = prim_of(caller, target)
    return caller.world.poses.velocity(entity) if entity else None


@host
def speed(caller: Caller, target: Value) -> float:
    return math.hypot(*velocity(caller, target) or ())


@host
def distance(caller: Caller, first: Value, second: Value) -> float:
    a, b = world_pos(caller, first), world_pos(caller, second)
    return math.dist(a, b) if a and b else -1.0


@host
def arrived(caller: Caller, target: Value, point: Value, radius: Value) -> bool:
    here, goal, reach = world_pos(caller, target), as_vector(point), number(radius, "a radius")
    return math.dist(here, goal) <= reach if here and goal else False
