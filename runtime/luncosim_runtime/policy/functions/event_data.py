"""Reading the events that zones and collisions raise."""

import re

from luncosim_runtime.policy.events import zone_events
from luncosim_runtime.policy.functions.registry import Caller, expect, host, prim_of
from luncosim_runtime.rhai import Value

_PAIR = re.compile(r"([0-9]{1,18}):([0-9]{1,18})")


def _field(event: Value, key: str) -> Value:
    return expect(event, dict, "an event").get(key)


@host
def zone_of(_caller: Caller, event: Value) -> str | None:
    side, _, zone = expect(_field(event, "name"), str, "an event with a name").partition(":")
    return zone if zone and side in ("enter", "exit") else None


@host
def collision_pair(caller: Caller, event: Value) -> list[int] | None:
    """For a zone's event, the zone and then the entrant."""
    source, value = _field(event, "source"), _field(event, "value")
    if zone_of(caller, event):
        return [source, value] if type(source) is type(value) is int else None
    ids = _PAIR.fullmatch(value) if type(value) is str and _field(event, "name") in zone_events("") else None
    return [int(ids[1]), int(ids[2])] if ids else None


@host
def collision_other(caller: Caller, event: Value, own: Value) -> int | None:
    pair, entity = collision_pair(caller, event), prim_of(caller, own)
    its_id = entity.id if entity else own
    return pair[pair[0] == its_id] if pair and type(its_id) is int and its_id in pair else None


def _touches(caller: Caller, event: Value, own: Value, parting: bool) -> bool:
    name = zone_events(zone_of(caller, event) or "")[parting]
    return _field(event, "name") == name and collision_other(caller, event, own) is not None


@host
def entered(caller: Caller, event: Value, own: Value) -> bool:
    return _touches(caller, event, own, parting=False)


@host
def exited(caller: Caller, event: Value, own: Value) -> bool:
    return _touches(caller, event, own, parting=True)


@host
def entered_zone(_caller: Caller, event: Value, zone: Value) -> bool:
    return bool(expect(zone, str, "a zone's name") and _field(event, "name") == zone_events(zone)[0])


@host
def exited_zone(_caller: Caller, event: Value, zone: Value) -> bool:
    return bool(expect(zone, str, "a zone's name") and _field(event, "name") == zone_events(zone)[1])


@host
def emitter(_caller: Caller, event: Value) -> int:
    return expect(_field(event, "source"), int, "an event with a source")


@host
def from_entity(caller: Caller, event: Value, target: Value) -> bool:
    entity = prim_of(caller, target)
    return entity is not None and emitter(caller, event) == entity.id
