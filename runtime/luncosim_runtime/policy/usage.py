"""What a script's text shows about how it uses the host."""

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import astuple

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.rhai.syntax import nodes

HOOKS = {"on_start": 1, "task": 1, "mission": 1, "on_event": 2, "on_tick": 1, "on_stop": 1}


class MapEntry(NamedTuple):
    """One key of a map as written. A value that is computed is NOT_LITERAL."""

    key: str
    value: rhai.Value
    beside: Mapping[str, rhai.Value]  # the whole map
    at: Location


def argument(call: rhai.CallSite, index: int) -> rhai.Value:
    """A method's receiver is its first argument."""
    given = (rhai.NOT_LITERAL,) * call.method + call.literal_args
    return given[index] if index < len(given) else rhai.NOT_LITERAL


def calls_any(scripts: Sequence[rhai.ParsedScript], names: Container[str]) -> bool:
    return any(call.name in names for script in scripts for call in script.calls)


@lru_cache(maxsize=64)
def map_entries(script: rhai.ParsedScript) -> tuple[MapEntry, ...]:
    found = []
    for written in (it for it in walk(script.body, *script.definitions) if isinstance(it, nodes.Map)):
        values = {key: nodes.literal_value(node) for key, node in written.entries.items()}
        found += [MapEntry(key, values[key], values, node.at) for key, node in written.entries.items()]
    return tuple(sorted(found, key=lambda entry: (entry.at.line, entry.at.column)))


def children(node: nodes.Node) -> Iterator[nodes.Node]:
    """Those directly in it, in the order of its fields."""
    pending = list(astuple(node))[::-1]
    while pending:
        if isinstance(item := pending.pop(), nodes.Node):
            yield item
        elif isinstance(item, list | tuple | dict):
            pending += reversed(item.values() if isinstance(item, dict) else item)


def walk(*roots: nodes.Node, skip: tuple[type[nodes.Node], ...] = ()) -> Iterator[nodes.Node]:
    """They and all the nodes in them, in no set order. A node of a kind to skip is left out whole."""
    pending: list[object] = list(roots)
    while pending:
        item = pending.pop()
        if isinstance(item, nodes.Node) and not isinstance(item, skip):
            yield item
            pending += astuple(item)
        elif isinstance(item, list | tuple | dict):
            pending += item.values() if isinstance(item, dict) else item
