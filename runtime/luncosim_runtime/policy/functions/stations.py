"""The stations of routes that are given by latitude and longitude."""

import math

from luncosim_core.diagnostics import advice
from luncosim_runtime.policy.functions.registry import Caller, expect, host, meter
from luncosim_runtime.rhai import RhaiError, Value, clone
from luncosim_runtime.scene.routes import Station, Traverse


def traverse_of(caller: Caller, route: Value) -> Traverse:
    traverses, entity = caller.world.piloting.traverses, caller.world.entity(route)
    if not entity or entity.path not in traverses:
        path = entity.path if entity else str(route)[:200]
        fix = advice(path, traverses, "name a prim that has lunco:route:source or lunco:route:latLon")
        raise RhaiError(f"{path} is no route; {fix}")
    return traverses[entity.path]


def _as_map(station: Station, index: int) -> dict[str, Value]:
    return {
        "name": station.name,
        "index": index,
        "lat": math.degrees(station.latitude),
        "lon": math.degrees(station.longitude),
        "pos": list(station.position),
        "params": dict(station.parameters),
    }


@host
def route_stations(caller: Caller, route: Value) -> Value:
    traverse = traverse_of(caller, route)
    caller.world.conduct.taken.add((traverse.path, -1))
    return clone([_as_map(it, index) for index, it in enumerate(traverse.stations)], meter(caller))


@host
def route_points(caller: Caller, route: Value) -> Value:
    return clone([list(station.position) for station in traverse_of(caller, route).stations], meter(caller))


@host
def route_station(caller: Caller, route: Value, which: Value) -> Value:
    traverse = traverse_of(caller, route)
    index = station_index(traverse, which)
    caller.world.conduct.taken.add((traverse.path, index))
    return clone(_as_map(traverse.stations[index], index), meter(caller))


def station_index(traverse: Traverse, which: Value) -> int:
    if type(which) is str:
        names = [station.name for station in traverse.stations]
        if names.count(which) > 1:
            raise RhaiError(f"{traverse.path} has {names.count(which)} stations named {which!r:.60}; give an index")
        if which not in names:
            fix = advice(which[:80], filter(None, names), "give the name of one that it has")
            raise RhaiError(f"{traverse.path} has no station named {which!r:.60}; {fix}")
        which = names.index(which)
    if not 0 <= (index := expect(which, int, "a station's name or index")) < len(traverse.stations):
        raise RhaiError(f"{traverse.path} has no station {index}; give 0 to {len(traverse.stations) - 1}")
    return int(index)
