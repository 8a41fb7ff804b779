"""Driving any prim that has throttle, steer and brake inputs."""

import math

from luncosim_runtime.policy.arguments import as_vector
from luncosim_runtime.policy.functions.commands import command
from luncosim_runtime.policy.functions.registry import Caller, expect, host, number, posed, prim_of
from luncosim_runtime.policy.misses import Rule, always, is_ignored
from luncosim_runtime.policy.navigation import Status, drop_goal, head_for
from luncosim_runtime.policy.steering import CONTROLS, STOPPED, course_to
from luncosim_runtime.rhai import RhaiError, Value
from luncosim_runtime.scene.vectors import Numbers

_OWNERS = {"Operator": 0, "AiAgent": 1}


def _control(caller: Caller, target: Value, *values: float, is_unnoticed: Rule = is_ignored) -> Value:
    writes = [list(pair) for pair in zip(CONTROLS, values, strict=True)]
    return command(caller, "SetPorts", {"target": target, "writes": writes}, is_unnoticed)


def _by_hand(caller: Caller, target: Value, *values: float) -> Value:
    if entity := caller.world.entity(target):
        drop_goal(caller.world, entity.path)
    return _control(caller, target, *values)


def navigate(caller: Caller, vessel: str, point: Numbers, speed: float, radius: float) -> Status:
    status, setting = head_for(caller.world, vessel, point, speed, radius)
    if status != "bound" or setting != caller.world.followers[vessel].setting():
        _control(caller, vessel, *setting, is_unnoticed=always)
    return status


@host
def drive(caller: Caller, target: Value, throttle: Value, steer: Value) -> Value:
    return _by_hand(caller, target, number(throttle, "a throttle"), number(steer, "a number to steer by"), 0.0)


@host
def brake(caller: Caller, target: Value) -> Value:
    return _by_hand(caller, target, *STOPPED)


@host
def steer_to(caller: Caller, target: Value, point: Value) -> float | None:
    world = caller.world
    entity, goal = posed(caller, target, should_move=True), as_vector(point)
    if not (entity and goal):
        return None
    return course_to(world.poses.place(entity), goal, world.piloting.handling(entity.path)).steer


@host
def nav_to(caller: Caller, target: Value, point: Value, speed: Value, radius: Value) -> bool:
    cruise, reach = number(speed, "a speed"), number(radius, "a radius")
    entity, goal = prim_of(caller, target), as_vector(point)
    if not (entity and goal):
        raise RhaiError("nav_to's prim or its point is missing; give an id and [x, y, z]")
    return navigate(caller, entity.path, goal, cruise, reach) == "arrived"


@host
def run_plan(caller: Caller, target: Value, plan: Value, index: Value, speed: Value, radius: Value) -> int:
    points, at = expect(plan, list, "an array of points"), expect(index, int, "the index of a point")
    return at + nav_to(caller, target, points[at], speed, radius) if 0 <= at < len(points) else at


@host
def min_friction(caller: Caller, target: Value) -> float | None:
    entity, physics = prim_of(caller, target), caller.world.physics
    vehicles = [its for its in physics.mechanics.vehicles if its.path == entity.path] if entity and physics else []
    return min((wheel.friction for vehicle in vehicles for wheel in vehicle.wheels), default=None)


@host
def slip_limit(caller: Caller, target: Value) -> float | None:
    friction = min_friction(caller, target)
    return None if friction is None else math.degrees(math.atan(friction))


@host
def exceeds_slip(caller: Caller, target: Value, grade: Value) -> bool:
    limit = slip_limit(caller, target)
    return limit is not None and number(grade, "a grade in degrees") > limit


@host
def controller(caller: Caller, target: Value) -> str | None:
    entity = prim_of(caller, target)
    return (entity and caller.world.piloting.controller(entity.path)) or None


@host
def is_controlled(caller: Caller, target: Value) -> bool:
    return controller(caller, target) is not None


@host
def owner_of(caller: Caller, target: Value) -> int | None:
    return _OWNERS.get(controller(caller, target) or "")
