"""Where a script's text sets a port against a fixed number, through a value that may not follow the port."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.policy.signs import ORDERS
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai.syntax import nodes

_PEAK = re.compile(r"(?<![a-z])(?:peak|max|maximum|highest|hottest|worst)(?![a-z])")
_ONE_MOMENT = re.compile(r"(?<![a-z])(?:start|initial|init|first|final|last|end|after|at|now)(?![a-z])|\D0$")

Port = tuple[str, str]  # a prim, which is empty for the script's own, and a name
_Lets = Mapping[str, nodes.Node]


class Reading(NamedTuple):
    # A check of a peak that reads once; a property that is to follow an extreme; a value from when a task was built.
    kind: Literal["once", "tracker", "built"]
    name: str
    port: Port
    level: float
    at: Location
    start: float = 0.0  # of a tracker


@lru_cache(maxsize=64)
def stale_readings(script: rhai.ParsedScript) -> tuple[Reading, ...]:
    shared = _lets(script.body)
    scopes = {it: {**shared, **_lets(it)} for it in script.definitions}
    trackers = dict(it for hook, lets in scopes.items() for it in _trackers(script, hook, lets))
    found: list[Reading] = []
    for function, lets in scopes.items():
        for node in walk(function):
            match node:
                case nodes.Call(name="t_max", args=[value, limit, what]) if (level := _number(limit, lets)) is not None:
                    label = str(nodes.literal_value(what))
                    if (port := _port(value, lets)) and _PEAK.search(label.lower()) and not _is_one_moment(label):
                        found.append(Reading("once", label, port, level, node.at))
                    elif (name := _property(value)) in trackers:
                        port, start = trackers[name]
                        found.append(Reading("tracker", f"this.{name}", port, level, node.at, start))
        if function.name in ("task", "mission"):
            found += _read_when_built(function, lets)
    return tuple(found)


def _is_one_moment(name: str) -> bool:
    return bool(_ONE_MOMENT.search(name.lower()))


def _read_when_built(task: nodes.Function, lets: _Lets) -> Iterator[Reading]:
    """A baseline is sound: it is set against a later reading, not against a number."""
    early = {it.variable.name for it in task.body.statements if isinstance(it, nodes.Let)}
    for node in set(walk(*(it for it in walk(task) if isinstance(it, nodes.Closure)))):
        match node:
            case nodes.Operation(first=left, terms=[nodes.Term(operator=test, operand=right)]) if test in ORDERS:
                pairs = [(left, right), (right, left)]
            case nodes.Call(name="t_max" | "t_range", args=[value, *limits, _]):
                pairs = [(value, it) for it in limits]
            case _:
                continue
        for one, other in pairs:
            if isinstance(one, nodes.Name) and one.name in early and not _is_one_moment(one.name):
                port, level = _port(one, lets), _number(other, lets)
                if port and level is not None:
                    yield Reading("built", one.name, port, level, lets[one.name].at)


def _trackers(script: rhai.ParsedScript, hook: nodes.Function, lets: _Lets) -> Iterator[tuple[str, tuple[Port, float]]]:
    """The properties that take a port's extreme on every tick. One that has a window may well stay at its start."""
    if hook.name != "on_tick" or any(isinstance(it, nodes.Jump) for it in walk(hook)):
        return
    for statement in hook.body.statements:
        match statement:
            case nodes.If(
                arms=[(nodes.Operation(first=left, terms=[test]), nodes.Block(statements=[nodes.Assign() as it, *_]))]
            ) if test.operator in ORDERS:
                sides = [left, test.operand]
            case nodes.Assign(value=nodes.Call(name="min" | "max", args=sides)) as it:
                pass
            case _:
                continue
        name, ports = _property(it), [port for side in sides if (port := _port(side, lets))]
        others = (each for each in walk(*script.definitions) if isinstance(each, nodes.Assign) and each is not it)
        starts = [each for each in others if _property(each) == name]
        start = _number(starts[0].value, lets) if len(starts) == 1 else None
        if name and ports and name in map(_property, sides) and start is not None:
            yield name, (ports[0], start)


def _lets(scope: nodes.Node) -> _Lets:
    """The variables that are declared once and never changed, with their values. A parameter stands for itself."""
    values = defaultdict[str, list[nodes.Node]](list)
    for node in walk(scope):
        match node:
            case nodes.Let():
                values[node.variable.name].append(node.value)
            case nodes.Assign():
                values[node.target.name] += (node, node)
            case nodes.Closure() | nodes.Function():
                for it in node.parameters:
                    values[it.name].append(it)
    return {name: each[0] if len(each) == 1 else scope for name, each in values.items()}


def _value(node: nodes.Node, lets: _Lets) -> nodes.Node:
    return lets.get(node.name, node) if isinstance(node, nodes.Name) else node


def _number(node: nodes.Node, lets: _Lets) -> float | None:
    value = nodes.literal_value(_value(node, lets))
    return float(value) if type(value) in (int, float) else None


def _property(node: nodes.Node) -> str:
    match node:
        case (
            nodes.Chain(root=nodes.Name(name="this"), steps=[nodes.Property(name=name)])
            | nodes.Assign(target=nodes.Name(name="this"), steps=[nodes.Property(name=name)])
        ):
            return name
    return ""


def _port(node: nodes.Node, lets: _Lets) -> Port | None:
    match _value(node, lets):
        case nodes.Call(name="get", args=[nodes.Name(name="me"), nodes.Literal(value=str(name))]):
            return "", name
        case nodes.Call(name="get", args=[prim, nodes.Literal(value=str(name))]):
            match _value(prim, lets):
                case nodes.Call(name="find", args=[given]) if (
                    type(path := nodes.literal_value(_value(given, lets))) is str
                ):
                    return path, name
    return None
