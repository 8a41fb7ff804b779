"""Where a prim is, which way it faces and how it moves. -Z is forward and +Y is up."""

import math

from luncosim_runtime.physics.ports import axes
from luncosim_runtime.policy.arguments import as_vector
from luncosim_runtime.policy.functions.registry import Caller, host, not_carried, number, posed, prim_of
from luncosim_runtime.policy.misses import Rule, is_untested, is_used
from luncosim_runtime.rhai import Value
from luncosim_runtime.scene.mission import Entity
from luncosim_runtime.scene.vectors import FORWARD, RIGHT, UP, Numbers, angle_between, direction_of, rotated


def _note_read(caller: Caller, entity: Entity | None, *names: str) -> None:
    """A verdict then rests on those ports of its body, as if `get` had read them."""
    world = caller.world
    if world.conduct.grounds and entity and entity.body:
        for slot in map(world.table.readable(entity.body).__getitem__, names):
            world.conduct.grounds.note_read(caller.path, slot, world.clock.tick, world.table.cells)


@host
def world_pos(caller: Caller, target: Value) -> list[float] | None:
    entity = posed(caller, target)
    _note_read(caller, entity, *axes("position"))
    return list(caller.world.poses.place(entity).position) if entity else None


@host
def world_rotation(caller: Caller, target: Value) -> list[float] | None:
    entity = posed(caller, target)
    _note_read(caller, entity, *axes("quat"))
    return caller.world.poses.place(entity).rotation if entity else None


def _in_world(caller: Caller, target: Value, axis: Numbers | None) -> list[float] | None:
    entity = posed(caller, target)
    _note_read(caller, entity, *axes("quat"))
    return [*rotated(caller.world.poses.place(entity).turn, axis)] if entity and axis else None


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
    posed(caller, target, should_move=True)
    up = world_up(caller, target)
    return math.degrees(angle_between(up, UP)) if up else -1.0


@host
def is_tipped(caller: Caller, target: Value, degrees: Value) -> bool:
    tilt = tilt_deg(caller, target)
    return tilt > number(degrees, "degrees") and tilt >= 0


@host
def joint_lock_error_deg(caller: Caller, first: Value, first_axis: Value, second: Value, second_axis: Value) -> float:
    a = _in_world(caller, first, direction_of(as_vector(first_axis) or ()))
    b = _in_world(caller, second, direction_of(as_vector(second_axis) or ()))
    return math.degrees(angle_between(a, b)) if a and b else -1.0


def _velocity(caller: Caller, target: Value, is_unnoticed: Rule) -> list[float] | None:
    entity = prim_of(caller, target)
    if entity and not entity.body:
        caller.missed(lambda: not_carried(entity), is_unnoticed)
    _note_read(caller, entity, *axes("velocity"))
    return caller.world.poses.velocity(entity) if entity else None


@host
def velocity(caller: Caller, target: Value) -> list[float] | None:
    return _velocity(caller, target, is_untested)


@host
def speed(caller: Caller, target: Value) -> float:
    return math.hypot(*_velocity(caller, target, is_used) or ())


@host
def distance(caller: Caller, first: Value, second: Value) -> float:
    a, b = world_pos(caller, first), world_pos(caller, second)
    ends = [it for it in map(caller.world.entity, (first, second)) if it and not it.body]
    for end in (it for it in ends if len(ends) == 2 and caller.world.groups.beside(it.path)):
        posed(caller, end.id, should_move=True)
    return math.dist(a, b) if a and b else -1.0


@host
def arrived(caller: Caller, target: Value, point: Value, radius: Value) -> bool:
    posed(caller, target, should_move=True)
    here, goal, reach = world_pos(caller, target), as_vector(point), number(radius, "a radius")
    return math.dist(here, goal) <= reach if here and goal else False
