"""Looks into a running script without touching it."""

import copy
from dataclasses import replace
from typing import Any, NoReturn

from luncosim_core.diagnostics import NOWHERE, FaultError
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.world import Dispatch
from luncosim_runtime.rhai import Value, to_display

_DEEPEST = 32
_LONGEST_SHOWN = 2000


class WouldChangeError(FaultError):
    """The code tried to change the simulation. As a fault, it passes through a script's `try`."""

    def __init__(self) -> None:
        super().__init__("would-change", "", "", NOWHERE)


def refuse_change(*_: Any, **__: Any) -> NoReturn:
    raise WouldChangeError


def plain(value: Value, depth: int = 0) -> Any:
    """A copy as JSON could hold it, with closures, tasks and the like as text."""
    if type(value) is list and depth < _DEEPEST:
        return [plain(item, depth + 1) for item in value]
    if type(value) is dict and depth < _DEEPEST:
        return {key: plain(item, depth + 1) for key, item in value.items()}
    return value if value is None or type(value) in (bool, int, float, str) else to_display(value)


def shown(value: Value) -> Any:
    """As `plain`, for a reply. One long string in each item of a long array would make that enormous."""

    def cut(item: Any) -> Any:
        if type(item) is list:
            return list(map(cut, item))
        if type(item) is dict:
            return {key: cut(part) for key, part in item.items()}
        return f"{item[:_LONGEST_SHOWN]}..." if type(item) is str and len(item) > _LONGEST_SHOWN else item

    return cut(plain(value))


def evaluate_aside(script: PolicyScript, code: str, queries: Dispatch) -> tuple[Any, list[str]]:
    """The value, and what was printed. It runs on a twin of the script, in a world that refuses every change."""
    printed: list[str] = []
    table, bus = copy.copy(script.world.table), copy.copy(script.world.bus)
    vars(table)["set"] = vars(bus)["raise_event"] = refuse_change
    world = replace(script.world, table=table, bus=bus, dispatch=queries, say=lambda text, *_: printed.append(text))
    twin = PolicyScript(script.program, script.parsed, world, script.parameters)
    twin.decisions, twin.this = script.decisions, plain(script.this)
    value = twin.evaluate(code)
    if twin.this != plain(script.this):
        raise WouldChangeError
    return shown(value), printed
