"""The functions that build task nodes."""

from collections.abc import Callable

from luncosim_runtime.policy.arguments import pointer
from luncosim_runtime.policy.functions.registry import REGISTRY, Caller, expect, host, number
from luncosim_runtime.policy.tasks import Task
from luncosim_runtime.rhai import RhaiError, Value, to_display

MAX_DEPTH = 64
MAX_NODES = 100_000  # a node may be used many times, so a short script could build a tree that no tick gets through


def as_task(value: Value) -> Task:
    return expect(value, Task, "a task, such as seq([...]) or once(...)")


def _source(caller: Caller, source: Value) -> str:
    entity = caller.world.entity(source)
    if not entity:
        raise RhaiError(f"there is no entity {to_display(source)} to wait on; give a prim's id or path")
    return entity.path


def _event(name: Value) -> str:
    if not expect(name, str, "an event name"):
        raise RhaiError("the event's name is empty; name it")
    return str(name)


def _parent(kind: str, children: list[Value], count: int | None = None) -> Task:
    tasks = tuple(map(as_task, children))
    depth = 1 + max((task.depth for task in tasks), default=0)
    if depth > MAX_DEPTH:
        raise RhaiError(f"tasks nest more than {MAX_DEPTH} deep; flatten the tree")
    size = 1 + sum(task.size for task in tasks)
    if size > MAX_NODES:
        raise RhaiError(f"the task has more than {MAX_NODES} nodes; use repeat or forever")
    return Task(kind, tasks, count=count, depth=depth, size=size)


@host
def once(_caller: Caller, action: Value) -> Task:
    return Task("once", action=pointer(action))


@host
def step(_caller: Caller, action: Value, done: Value) -> Task:
    return Task("step", action=pointer(action), test=pointer(done))


@host
def wait(_caller: Caller, seconds: Value) -> Task:
    return Task("wait", seconds=number(seconds, "seconds"))


@host
def wait_until(_caller: Caller, test: Value) -> Task:
    return Task("wait_until", test=pointer(test))


@host
def check(_caller: Caller, test: Value) -> Task:
    return Task("check", test=pointer(test))


@host
def wait_for(_caller: Caller, name: Value) -> Task:
    return Task("wait_for", event=_event(name))


@host
def wait_for_from(caller: Caller, name: Value, source: Value) -> Task:
    return Task("wait_for", event=_event(name), source=_source(caller, source))


@host
def act_for(_caller: Caller, action: Value, seconds: Value) -> Task:
    return Task("act_for", action=pointer(action), seconds=number(seconds, "seconds"))


@host
def act_until_event(caller: Caller, action: Value, name: Value, source: Value = None) -> Task:
    path = "" if source is None else _source(caller, source)
    return Task("act_until_event", action=pointer(action), event=_event(name), source=path)


@host
def objective(_caller: Caller, name: Value, spec: Value) -> Value:
    return expect(spec, dict, "a map of the objective's keys") | {"id": expect(name, str, "an objective's id")}


def _of_list(kind: str) -> Callable[[Caller, Value], Task]:
    return lambda _caller, items: _parent(kind, expect(items, list, "an array of tasks"))


def _of_one(kind: str) -> Callable[[Caller, Value], Task]:
    return lambda _caller, child: _parent(kind, [child])


def _counted(kind: str) -> Callable[[Caller, Value, Value], Task]:
    return lambda _caller, count, child: _parent(kind, [child], expect(count, int, "a whole number of rounds"))


REGISTRY |= {
    (kind, 1): _of_list(kind) for kind in ("seq", "sel", "par_all", "par_race", "reactive_seq", "reactive_sel")
}
REGISTRY |= {(kind, 1): _of_one(kind) for kind in ("forever", "invert", "force_ok", "force_fail")}
REGISTRY |= {(kind, 2): _counted(kind) for kind in ("repeat", "retry")}
