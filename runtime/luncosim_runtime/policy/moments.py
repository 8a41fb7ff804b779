"""The properties in which a script notes the time of something, or the time since another, for its verdict."""

from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.policy.given import assigned, holder_of
from luncosim_runtime.policy.overwrites import placed
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai.syntax import nodes

_CLOCKS = ("elapsed_seconds", "sim_tick", "sim_secs", "timestamp")


class Moment(NamedTuple):
    at: Location  # where it is noted
    is_end: bool  # of a span: it is set against another such property
    starts: tuple[str, ...]  # those that are taken from it; "" if it is itself an earlier moment less something


@lru_cache(maxsize=16)
def noted_moments(scripts: tuple[rhai.ParsedScript, ...]) -> dict[str, Moment]:
    """By the property's name. A longest or a total time that `on_tick` keeps may rightly stay at 0, and is none."""
    functions = [it for script in scripts for it in script.definitions if it.name != "on_start"]
    every = [(function.name, *it) for function in functions for it in placed(function.body, (), (), is_due=False)]
    timed = {f"{it.name}()" for it in functions if _is_timed(it.body, ())}
    for _, node, *_ in every:
        if isinstance(node, nodes.Let) and _is_timed(node.value, timed):
            timed.add(node.variable.name)
    found: dict[str, Location] = {}
    for hook, node, conditions, _ in every:
        if isinstance(node, nodes.Assign) and (name := assigned(node)).startswith("this."):
            is_tally = hook != "on_event" and _rests_on_itself(name, node, conditions)
            if not is_tally and _is_timed(node.value, timed):
                found.setdefault(name, node.at)
    pairs = (pair for _, node, *_ in every for pair in _differences(node) if {*pair} <= found.keys())
    spans = sorted({(end.removeprefix("this."), start.removeprefix("this.")) for end, start in pairs})
    stores = (node for _, node, *_ in every if isinstance(node, nodes.Assign) and assigned(node) in found)
    backwards = (it for it in stores if any(end in found for end, _ in _differences(it.value)))
    own = {assigned(it).removeprefix("this.") for it in backwards}
    places = {name.removeprefix("this."): at for name, at in found.items()}
    return {
        name: Moment(
            at,
            any(name in it for it in spans),
            (*(start for end, start in spans if end == name), *[""] * (name in own)),
        )
        for name, at in places.items()
    }


def reads_clock(scripts: Sequence[rhai.ParsedScript]) -> bool:
    return any(_is_timed(it.body, ()) for script in scripts for it in script.definitions)


def _is_timed(value: nodes.Node, timed: Container[str]) -> bool:
    return any(
        (isinstance(it, nodes.Call | nodes.Property) and it.name in _CLOCKS) or holder_of(it) in timed
        for it in walk(value)
    )


def _rests_on_itself(name: str, store: nodes.Assign, conditions: Sequence[nodes.Node]) -> bool:
    """To compare it with a number only asks whether it is still unset."""
    sides = (
        [it.first, it.terms[0].operand] for it in walk(*conditions) if isinstance(it, nodes.Operation) and it.terms
    )
    is_weighed = any(name in map(holder_of, it) and [*map(nodes.literal_value, it)] == [None, None] for it in sides)
    return bool(store.operator) or is_weighed or name in map(holder_of, walk(store.value))


def _differences(node: nodes.Node) -> Iterator[tuple[str, str]]:
    if isinstance(node, nodes.Operation):
        before = [node.first, *(it.operand for it in node.terms)]
        for one, term in zip(before, node.terms, strict=False):
            if term.operator == "-":
                yield holder_of(one), holder_of(term.operand)
