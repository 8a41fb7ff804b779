"""Keys that a script looks up in a map of its own, and that are a slip for one which the map has."""

from collections import defaultdict
from collections.abc import Iterator

from luncosim_core.diagnostics import Location
from luncosim_core.spelling import misspelt
from luncosim_runtime import rhai
from luncosim_runtime.policy.given import Holders, holder_of
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai.syntax import nodes


def misspelt_keys(script: rhai.ParsedScript, holders: Holders) -> Iterator[tuple[str, Location]]:
    """A missing key gives (), so `??`, `in` or a comparison hides the slip."""
    every = list(walk(script.body, *script.definitions))
    added = {key for it in every if isinstance(it, nodes.Assign) for step in it.steps for key in _keys(step, holders)}
    asked = defaultdict[str, dict[str, Location]](dict)
    for node in every:
        for holder, texts in _lookups(node, holders):
            asked[holder].update(dict.fromkeys(texts, node.at))
    for holder, keys in sorted(asked.items()):
        held = holders.keys(holder)
        unread = sorted(held - keys.keys())
        for key in sorted(keys.keys() - held - added):
            if meant := [it for it in unread if misspelt(key, [it])]:
                yield f"looks up {key:.80} in {holder}, which has {meant[0]:.80}; correct one", keys[key]


def _lookups(node: nodes.Node, holders: Holders) -> Iterator[tuple[str, list[str]]]:
    match node:
        case nodes.Chain(root=nodes.Name(name="this"), steps=[nodes.Property(name=name), *rest]):
            yield "this", [name]
            yield from ((f"this.{name}", _keys(it, holders)) for it in rest[:1])
        case nodes.Chain(steps=[step, *_]):
            yield holder_of(node.root), _keys(step, holders)
        case nodes.Operation(terms=[nodes.Term(operator="in" | "!in", operand=among), *_]):
            yield holder_of(among), holders.texts(node.first)


def _keys(step: nodes.Step, holders: Holders) -> list[str]:
    match step:
        case nodes.Property():
            return [step.name]
        case nodes.Index(key=key) | nodes.Method(name="get" | "contains", args=[key]):
            return holders.texts(key)
    return []
