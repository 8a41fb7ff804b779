"""The functions that build task nodes."""

from collections.abc import Callable

from luncosim_runtime.policy.arguments import pointer
from luncosim_runtime.policy.functions.registry import REGISTRY, Caller, expect, host, meter, number, text
from luncosim_runtime.policy.nodes import COUNTED, OF_LIST, OF_ONE, as_task, event_name, parent_node
from luncosim_runtime.policy.tasks import Task
from luncosim_runtime.rhai import RhaiError, Value, clone

__all__ = ["as_task", "event_name", "prim_path", "span"]
_ROUNDING = 1e-9  # of a time that is the difference of two others


def prim_path(caller: Caller, target: Value) -> str:
    entity = caller.world.entity(target)
    if not entity:
        raise RhaiError(f"there is no entity {text(caller, target)}; give a prim's id or path")
    return entity.path


def span(seconds: Value) -> float:
    if (found := number(seconds, "seconds")) < -_ROUNDING:
        raise RhaiError(f"a task cannot last {found:g} s; give it 0 or more")
    return max(found, 0.0)


@host
def once(_caller: Caller, action: Value) -> Task:
    return Task("once", action=pointer(action))


@host
def step(_caller: Caller, action: Value, done: Value) -> Task:
    return Task("step", action=pointer(action), test=pointer(done))


@host
def wait(_caller: Caller, seconds: Value) -> Task:
    return Task("wait", seconds=span(seconds))


@host
def wait_until(_caller: Caller, test: Value) -> Task:
    return Task("wait_until", test=pointer(test))


@host
def check(_caller: Caller, test: Value) -> Task:
    return Task("check", test=pointer(test))


@host
def wait_for(_caller: Caller, name: Value) -> Task:
    return Task("wait_for", event=event_name(name))


@host
def wait_for_from(caller: Caller, name: Value, source: Value) -> Task:
    return Task("wait_for", event=event_name(name), source=prim_path(caller, source))


@host
def act_for(_caller: Caller, action: Value, seconds: Value) -> Task:
    return Task("act_for", action=pointer(action), seconds=span(seconds))


@host
def act_until_event(caller: Caller, action: Value, name: Value, source: Value = None) -> Task:
    path = None if source is None else prim_path(caller, source)
    return Task("act_until_event", action=pointer(action), event=event_name(name), source=path)


@host
def objective(caller: Caller, name: Value, spec: Value) -> Value:
    keys = clone(expect(spec, dict, "a map of the objective's keys"), meter(caller))
    return keys | {"id": expect(name, str, "an objective's id")}


def _of_list(kind: str) -> Callable[[Caller, Value], Task]:
    return lambda caller, items: parent_node(kind, items, None, meter(caller))


def _of_one(kind: str) -> Callable[[Caller, Value], Task]:
    return lambda caller, child: parent_node(kind, [child], None, meter(caller))


def _counted(kind: str) -> Callable[[Caller, Value, Value], Task]:
    return lambda caller, count, child: parent_node(kind, [child], count, meter(caller))


REGISTRY |= {(kind, 1): _of_list(kind) for kind in OF_LIST}
REGISTRY |= {(kind, 1): _of_one(kind) for kind in OF_ONE}
REGISTRY |= {(kind, 2): _counted(kind) for kind in COUNTED}
