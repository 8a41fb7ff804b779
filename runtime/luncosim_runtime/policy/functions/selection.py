"""Choosing among the scene's prims."""

import math
from collections.abc import Callable, Iterator

from luncosim_runtime.policy.arguments import as_vector, pointer
from luncosim_runtime.policy.functions.components import component
from luncosim_runtime.policy.functions.registry import Caller, expect, host, meter, number
from luncosim_runtime.policy.steering import CONTROLS
from luncosim_runtime.rhai import FnPtr, RhaiError, Value, clone
from luncosim_runtime.scene.mission import Entity
from luncosim_runtime.scene.paths import is_within
from luncosim_runtime.scene.vectors import Numbers

_OPERATIONS_PER_ITEM = 8


def placed(caller: Caller) -> Iterator[tuple[Entity, Numbers]]:
    world = caller.world
    meter(caller).spend(_OPERATIONS_PER_ITEM * len(world.entities))
    return ((entity, world.poses.place(entity).position) for entity in world.entities.values())


def others_than(caller: Caller, target: Value) -> Iterator[tuple[Entity, Numbers]]:
    excluded = caller.world.entity(target)
    return ((entity, at) for entity, at in placed(caller) if not (excluded and is_within(entity.path, excluded.path)))


def _point(value: Value) -> list[float]:
    point = as_vector(value)
    if not point:
        raise RhaiError("the point is not three finite numbers; give [x, y, z]")
    return point


def _each(caller: Caller, items: Value, function: Value) -> Iterator[tuple[Value, Value]]:
    """Each item, with what the script's function makes of it."""
    given = pointer(function)
    arity = len(given.curried) + 1
    if given.bodies and arity not in given.bodies:
        raise RhaiError("the function must take one item; give it one parameter")
    bodies = {arity: given.bodies[arity]} if given.bodies else {}
    budget = meter(caller)
    for item in clone(expect(items, list, "an array"), budget):
        budget.spend(_OPERATIONS_PER_ITEM)
        yield item, caller.callback(FnPtr(given.name, bodies, (*given.curried, item), given.captured))()


def _matching(caller: Caller, items: Value, test: Value) -> list[Value]:
    return [item for item, result in _each(caller, items, test) if expect(result, bool, "true or false from the test")]


def _extreme(caller: Caller, items: Value, metric: Value, pick: Callable[..., Value]) -> Value:
    scored = [(item, number(score, "a number from the metric")) for item, score in _each(caller, items, metric)]
    return pick(scored, key=lambda pair: pair[1])[0] if scored else None


def _by_distance(caller: Caller, point: Value, test: Value, pick: Callable[..., Value]) -> Value:
    start = _point(point)
    return pick(_matching(caller, list_entities(caller), test), key=lambda e: math.dist(start, e["pos"]), default=None)


@host
def kind(caller: Caller, target: Value) -> str:
    entity = caller.world.entity(target)
    ports = caller.world.table.readable(entity.path) if entity else {}
    return "rover" if all(f"inputs:{name}" in ports for name in CONTROLS) else "unknown"


@host
def has_component(caller: Caller, target: Value, name: Value) -> bool:
    entity = caller.world.entity(target)
    return entity is not None and component(caller, entity, expect(name, str, "a component's name")) is not None


@host
def list_entities(caller: Caller) -> list[dict[str, Value]]:
    meter(caller).allow_items(len(caller.world.entities))
    return [
        {"id": entity.id, "name": entity.path, "type": kind(caller, entity.id), "catalog_id": None, "pos": list(at)}
        for entity, at in placed(caller)
    ]


@host
def all_of_type(caller: Caller, wanted: Value) -> list[dict[str, Value]]:
    return [record for record in list_entities(caller) if record["type"] == expect(wanted, str, "a kind")]


@host
def nearest(caller: Caller, point: Value, exclude: Value) -> int | None:
    start = _point(point)
    others = ((math.dist(start, at), entity.id) for entity, at in others_than(caller, exclude))
    return min(others, key=lambda pair: pair[0], default=(0.0, None))[1]


@host
def entities_in_radius(caller: Caller, point: Value, radius: Value) -> list[int]:
    start, reach = _point(point), number(radius, "a radius")
    return [entity.id for entity, at in placed(caller) if math.dist(start, at) <= reach]


@host
def nearest_where(caller: Caller, point: Value, test: Value) -> Value:
    return _by_distance(caller, point, test, min)


@host
def farthest_where(caller: Caller, point: Value, test: Value) -> Value:
    return _by_distance(caller, point, test, max)


@host
def min_by(caller: Caller, items: Value, metric: Value) -> Value:
    return _extreme(caller, items, metric, min)


@host
def max_by(caller: Caller, items: Value, metric: Value) -> Value:
    return _extreme(caller, items, metric, max)


@host
def count_where(caller: Caller, items: Value, test: Value) -> int:
    return len(_matching(caller, items, test))
