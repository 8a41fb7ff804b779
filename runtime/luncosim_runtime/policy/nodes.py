"""Task nodes from a script's values. A script may write any node as a map."""

from luncosim_core.diagnostics import advice
from luncosim_runtime.policy.arguments import expect, known_keys, number, pointer
from luncosim_runtime.policy.tasks import Task
from luncosim_runtime.rhai import TICK_LIMITS, RhaiError, Value
from luncosim_runtime.rhai.limits import Meter

MAX_DEPTH = 64
MAX_NODES = 100_000  # a node may be used many times, so a short script could build a tree that no tick gets through

OF_LIST = ("seq", "sel", "par_all", "par_race", "reactive_seq", "reactive_sel")
OF_ONE = ("forever", "invert", "force_ok", "force_fail")
COUNTED = ("repeat", "retry")
# The keys that each kind of node needs. One with an `event` may also have a `src`.
_KEYS: dict[str, tuple[str, ...]] = {
    "once": ("act",),
    "step": ("act", "done"),
    "act_for": ("act", "secs"),
    "act_until_event": ("act", "event"),
    "wait": ("secs",),
    "wait_until": ("done",),
    "wait_for": ("event",),
    "check": ("check",),
}
LEAF_KEYS = frozenset({"kind", "src"}.union(*_KEYS.values()))
_LEAVES = {frozenset(keys): kind for kind, keys in _KEYS.items()}
_KEYS |= dict.fromkeys(OF_LIST, ("items",)) | dict.fromkeys(OF_ONE, ("body",)) | dict.fromkeys(COUNTED, ("n", "body"))
_ALIASES = {"all": "par_all", "race": "par_race", "wait_for_from": "wait_for"}
_TOO_DEEP = f"tasks nest more than {MAX_DEPTH} deep; flatten the tree"


def event_name(name: Value) -> str:
    if not expect(name, str, "an event name"):
        raise RhaiError("the event's name is empty; name it")
    return str(name)


def as_task(value: Value, meter: Meter | None = None, level: int = 1) -> Task:
    if isinstance(value, Task):
        return value
    return _from_map(expect(value, dict, "a task, such as seq([...]) or once(...)"), meter or Meter(TICK_LIMITS), level)


def parent_node(kind: str, children: Value, count: Value, meter: Meter, level: int = 1) -> Task:
    if level >= MAX_DEPTH:
        raise RhaiError(_TOO_DEEP)
    meter.spend(len(expect(children, list, "an array of tasks")))
    tasks = tuple(as_task(child, meter, level + 1) for child in children)
    depth = 1 + max((task.depth for task in tasks), default=0)
    if depth > MAX_DEPTH:
        raise RhaiError(_TOO_DEEP)
    size = 1 + sum(task.size for task in tasks)
    if size > MAX_NODES:
        raise RhaiError(f"the task has more than {MAX_NODES} nodes; use repeat or forever")
    rounds = expect(count, int, "a whole number of rounds") if kind in COUNTED else None
    return Task(kind, tasks, count=rounds, depth=depth, size=size)


def _from_map(given: dict[str, Value], meter: Meter, level: int) -> Task:
    meter.spend(4 + len(given))
    node = {key: value for key, value in given.items() if value is not None}
    kind = _kind(node)
    keys = _KEYS[kind]
    known_keys(node, (*keys, "kind", "k", *(["src"] if "event" in keys else [])), f"a {kind} task")
    if missing := [key for key in keys if key not in node]:
        raise RhaiError(f"a {kind} task has no {missing[0]}; give it {' and '.join(keys)}")
    if "items" in node or "body" in node:
        return parent_node(kind, node.get("items", [node.get("body")]), node.get("n"), meter, level)
    action, test, source = node.get("act"), node.get("done", node.get("check")), node.get("src")
    return Task(
        kind,
        action=None if action is None else pointer(action),
        test=None if test is None else pointer(test),
        seconds=number(node.get("secs", 0), "seconds"),
        event=event_name(node["event"]) if "event" in node else "",
        source=source if source is None or type(source) is int else expect(source, str, "a prim's id or path"),
    )


def _kind(node: dict[str, Value]) -> str:
    named = node.get("kind", node.get("k"))
    if named is None:
        known_keys(node, sorted(LEAF_KEYS), "a task")
        if not (leaf := _LEAVES.get(frozenset(node) - {"src"})):
            raise RhaiError("the map is not a task; give it act, one of done, secs and event, or both")
        return leaf
    kind = expect(named, str, "a task's kind")
    kind = _ALIASES.get(kind, kind)
    if kind not in _KEYS:
        raise RhaiError(f"there is no {kind} task; {advice(kind[:80], _KEYS, 'use one of ' + ', '.join(_KEYS))}")
    return kind
