"""The radio graph, and places on the planet. A selector is a class, a radio, or a prim with radios inside it."""

import math
from collections import deque

from luncosim_core.diagnostics import advice
from luncosim_runtime.policy.functions.commands import query
from luncosim_runtime.policy.functions.registry import Caller, expect, host, meter
from luncosim_runtime.rhai import RhaiError, Value
from luncosim_runtime.scene.surroundings import Anchor, Orbit


@host
def links(caller: Caller) -> Value:
    return query(caller, "Links")


@host
def link_ids(caller: Caller, graph: Value, selector: Value) -> list[int]:
    if type(selector) is str and selector in _part(graph, "groups"):
        return _ids(caller, graph, "groups", selector)
    entity = caller.world.entity(selector)
    if not entity:
        return []
    return [entity.id] if str(entity.id) in _part(graph, "adj") else _ids(caller, graph, "owners", str(entity.id))


@host
def neighbours(caller: Caller, graph: Value, selector: Value) -> list[int]:
    nodes = link_ids(caller, graph, selector)
    return list(dict.fromkeys(peer for node in nodes for peer in _ids(caller, graph, "adj", str(node))))


@host
def linked(caller: Caller, graph: Value, first: Value, second: Value) -> bool:
    _require_known(caller, graph, first, second)
    return not set(neighbours(caller, graph, first)).isdisjoint(link_ids(caller, graph, second))


@host
def link_path(caller: Caller, start: Value, end: Value) -> list[int]:
    graph = links(caller)
    _require_known(caller, graph, start, end)
    goals, starts = set(link_ids(caller, graph, end)), link_ids(caller, graph, start)
    seen, routes = set(starts), deque([node] for node in starts)
    while routes:
        route = routes.popleft()
        if route[-1] in goals:
            return route
        fresh = [peer for peer in _ids(caller, graph, "adj", str(route[-1])) if peer not in seen]
        seen.update(fresh)
        routes += ([*route, peer] for peer in fresh)
    return []


@host
def link_path_names(caller: Caller, start: Value, end: Value) -> list[str]:
    return [caller.world.by_id[node].path for node in link_path(caller, start, end)]


@host
def reachable(caller: Caller, start: Value, end: Value) -> bool:
    return bool(link_path(caller, start, end))


@host
def can_reach(caller: Caller, start: Value, end: Value) -> bool:
    return reachable(caller, start, end)


@host
def geolocation(caller: Caller, target: Value) -> dict[str, float] | None:
    entity, environment = caller.world.entity(target), caller.world.environment
    if not (entity and environment):
        return None
    spot = environment.spot_of(entity.path)
    if not isinstance(spot.placement, Anchor | Orbit):
        return None
    place = environment.sky.coordinates(spot.placement.body, spot.in_sky(spot.position()))
    return {"lat": math.degrees(place.latitude), "lon": math.degrees(place.longitude), "height": place.height}


def _require_known(caller: Caller, graph: Value, *selectors: Value) -> None:
    """A misspelt name would read as a link that is down."""
    classes = _part(graph, "groups")
    for selector in selectors:
        if type(selector) is str and selector not in classes and not caller.world.entity(selector):
            fix = advice(selector[:80], classes, "name a class or a prim")
            raise RhaiError(f"no radio has the class or the path {selector[:80]}; {fix}")


def _part(graph: Value, name: str) -> dict[str, Value]:
    return expect(expect(graph, dict, "a graph from links()").get(name), dict, "a graph from links()")


def _ids(caller: Caller, graph: Value, part: str, key: str) -> list[int]:
    ids = expect(_part(graph, part).get(key, []), list, "a list of radios")
    meter(caller).spend(len(ids))
    return [expect(node, int, "a radio's id") for node in ids]
