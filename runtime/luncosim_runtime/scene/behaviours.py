"""The nodes that a route may have, and routes written as JSON."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from luncosim_core.diagnostics import advice
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.routes import RouteNode

MAX_DEPTH = 64
MAX_NODES = 20_000
# Gives the path of the prim that a path or an id names. Raises TreeError.
Finder = Callable[[str | int], str]

# Each leaf's numbers, with their defaults.
LEAVES: dict[str, dict[str, float]] = {
    "drive_to": {"speed": 0.6, "radius": 3.0},
    "follow": {"speed": 0.6, "radius": 5.0},
    "arrived": {"radius": 3.0},
    "patrol": {"speed": 0.6, "radius": 3.0, "dwell": 0.0},
    "cruise": {"throttle": 0.0, "steer": 0.0},
    "wait": {"seconds": 1.0},
    "brake": {},
    "hold": {},
    "succeed": {},
    "fail": {},
}
_AIMED = ("drive_to", "follow", "arrived")
_OF_LIST = {
    "sequence": "seq",
    "selector": "sel",
    "reactive_sequence": "reactive_seq",
    "reactive_selector": "reactive_sel",
    "parallel": "par_all",
}
_OF_ONE = {
    "forever": ("forever", ""),
    "invert": ("invert", ""),
    "force_success": ("force_ok", ""),
    "force_failure": ("force_fail", ""),
    "repeat": ("repeat", "times"),
    "retry": ("retry", "times"),
    "timeout": ("timeout", "seconds"),
}


class TreeError(Exception):
    def __init__(self, message: str, code: str = "bad-value", line: int = 0) -> None:
        super().__init__(message)
        self.code = code
        self.line = line  # in the tree's own text, once it is known


class Builder:
    """Builds one tree, within the limits."""

    def __init__(self, find: Finder) -> None:
        self._find = find
        self._nodes = 0

    def count(self, depth: int) -> None:
        self._nodes += 1
        if depth > MAX_DEPTH:
            raise TreeError(f"the tree nests more than {MAX_DEPTH} deep; flatten it", "too-large")
        if self._nodes > MAX_NODES:
            raise TreeError(f"the tree has more than {MAX_NODES} nodes; split the route", "too-large")

    def from_json(self, given: object, depth: int = 1) -> RouteNode:
        self.count(depth)
        if not isinstance(given, dict) or not isinstance(kind := given.get("kind"), str):
            raise TreeError('a node is not an object with a kind; write {"kind": "drive_to", ...}')
        fields = {key: value for key, value in given.items() if key != "kind" and value is not None}
        if kind in _OF_LIST:
            only(kind, fields, ("children", "require") if kind == "parallel" else ("children",))
            if (require := fields.get("require", "all")) not in ("all", "one"):
                raise TreeError(f"parallel cannot require {require!s:.40}; use all or one")
            children = tuple(self.from_json(child, depth + 1) for child in _list(kind, "children", fields))
            return RouteNode("par_race" if require == "one" else _OF_LIST[kind], children)
        if kind in _OF_ONE:
            task, key = _OF_ONE[kind]
            only(kind, fields, ("child", key) if key else ("child",))
            numbers = {key: number(kind, key, fields.get(key), whole=key == "times")} if key else {}
            return RouteNode(task, (self.from_json(fields.get("child"), depth + 1),), numbers=numbers)
        return self.leaf(kind, fields, [*_OF_LIST, *_OF_ONE])

    def leaf(self, kind: str, fields: Mapping[str, Any], others: Sequence[str]) -> RouteNode:
        if kind not in LEAVES:
            known = [*others, *LEAVES]
            fix = advice(kind[:80], known, f"use one of {', '.join(known)}")
            raise TreeError(f"the node {kind:.80} is not supported; {fix}", "unsupported")
        place = ["target"] if kind in _AIMED else ["waypoints"] if kind == "patrol" else []
        only(kind, fields, [*place, *LEAVES[kind]])
        numbers = {key: number(kind, key, fields.get(key, default)) for key, default in LEAVES[kind].items()}
        if kind == "patrol":
            legs = tuple(node for stop in _list(kind, "waypoints", fields) for node in self._stop(stop, numbers))
            return RouteNode("forever", (RouteNode("seq", legs),)) if legs else RouteNode("seq")
        return RouteNode(kind, target=self._target(kind, fields.get("target")) if place else None, numbers=numbers)

    def _stop(self, given: object, numbers: Mapping[str, float]) -> list[RouteNode]:
        self.count(1)
        stop = given if isinstance(given, dict) else {"pos": given}
        only("a patrol's waypoint", stop, ("pos", "dwell", "on_arrival"))
        if stop.get("on_arrival"):
            raise TreeError("on_arrival is not supported; act on waypoint.reached in a script", "unsupported")
        dwell = numbers["dwell"] if stop.get("dwell") is None else number("patrol", "dwell", stop["dwell"])
        driving = {key: numbers[key] for key in LEAVES["drive_to"]}
        leg = RouteNode("drive_to", target=self._target("patrol", stop.get("pos")), numbers=driving)
        return [leg, RouteNode("wait", numbers={"seconds": dwell})] if dwell else [leg]

    def _target(self, kind: str, given: object) -> str | Vector:
        if isinstance(given, str) or type(given) is int:
            return self._find(given)
        if not isinstance(given, list) or len(given) != 3 or not all(map(_is_finite, given)):
            raise TreeError(f"{kind} has no place to go to; give a prim's path or [x, y, z]")
        return float(given[0]), float(given[1]), float(given[2])


def only(kind: str, fields: Mapping[str, object], keys: Sequence[str]) -> None:
    for key in fields:
        if key not in keys:
            raise TreeError(f"{kind} cannot have {key:.80}; {advice(key[:80], keys, 'remove it')}", "unsupported")


def number(kind: str, key: str, value: Any, *, whole: bool = False) -> float:
    is_signed = key in ("throttle", "steer")
    if not _is_finite(value) or (abs(value) > 1 if is_signed else value < 0) or (whole and value % 1):
        wanted = "a number from -1 to 1" if is_signed else f"a {'whole ' * whole}number, 0 or more"
        raise TreeError(f"{key} of {kind} is {'missing' if value is None else f'{value!r:.40}'}; give {wanted}")
    return float(value)


def _is_finite(value: Any) -> bool:
    return math.isfinite(value) if type(value) is float else type(value) is int and abs(value) < 2**63


def _list(kind: str, key: str, fields: Mapping[str, object]) -> list[object]:
    if not isinstance(items := fields.get(key), list):
        raise TreeError(f"{kind} has no list of {key}; give one")
    return items
