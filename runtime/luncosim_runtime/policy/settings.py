"""The ports that a task's steps would set, as far as the script's text shows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from luncosim_runtime import rhai
from luncosim_runtime.policy.tasks import Task
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai.syntax import nodes


class Setting(NamedTuple):
    prim: str  # empty if it is computed
    port: str
    value: float | None  # None if it is computed


def settings_of(steps: Iterable[Task], scripts: Sequence[rhai.Program]) -> Iterator[Setting]:
    pending, actions = list(steps), set[str]()
    while pending:
        step = pending.pop()
        pending += step.children
        actions.update([step.action.name] if step.action else ())
    return (it for action in sorted(actions) for script in scripts for it in _settings(script, action))


@lru_cache(maxsize=256)
def _settings(script: rhai.Program, action: str) -> tuple[Setting, ...]:
    """Those in a closure or function of that name, and in the functions that it calls."""
    bodies, found = _bodies(script), []
    pending, seen = [action], {action}
    while pending:
        for call in (it for it in walk(*bodies.get(pending.pop(), ())) if isinstance(it, nodes.Call | nodes.Method)):
            if call.name == "set" and len(call.args) == 2 + isinstance(call, nodes.Call):
                *target, port, value = call.args
                if isinstance(name := nodes.literal_value(port), str):
                    given = nodes.literal_value(value)
                    number = float(given) if isinstance(given, int | float) else None
                    found.append(Setting(_path(target[0]) if target else "", name, number))
            elif call.name not in seen:
                seen.add(call.name)
                pending.append(call.name)
    return tuple(found)


@lru_cache(maxsize=64)
def _bodies(script: rhai.Program) -> dict[str, list[nodes.Node]]:
    """By the name that a pointer to each has."""
    found: dict[str, list[nodes.Node]] = {}
    for node in walk(script.body, *script.definitions):
        if isinstance(node, nodes.Function | nodes.Closure):
            name = node.name if isinstance(node, nodes.Function) else f"anon${node.at.line}_{node.at.column}"
            found.setdefault(name, []).append(node.body)
    return found


def _path(target: nodes.Node) -> str:
    is_found = isinstance(target, nodes.Call) and target.name == "find" and len(target.args) == 1
    path = nodes.literal_value(target.args[0] if isinstance(target, nodes.Call) and is_found else target)
    return path if isinstance(path, str) and path.startswith("/") else ""
