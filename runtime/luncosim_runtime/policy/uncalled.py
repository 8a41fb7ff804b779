"""The functions of a script and its modules that nothing can call."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.policy.usage import HOOKS, argument, walk
from luncosim_runtime.rhai.syntax import nodes


@lru_cache(maxsize=64)
def uncalled(scripts: tuple[rhai.ParsedScript, ...]) -> tuple[nodes.Function, ...]:
    """A function goes by its name alone, and any text may name one. If a name is computed, all can be called."""
    for call in (call for script in scripts for call in script.calls):
        if call.name == "eval" or (call.name == "Fn" and not isinstance(argument(call, 0), str)):
            return ()
    left = defaultdict(list)
    for function in (it for script in scripts for it in script.definitions):
        left[function.name].append(function)
    names = [*HOOKS, *(name for script in scripts for name in _named(script.body, is_dropped=True))]
    for name in names:
        for function in left.pop(name, ()):
            names += _named(function.body, is_dropped=name.startswith("on_") and name in HOOKS)
    return tuple(it for functions in left.values() for it in functions)


def uncalled_places(scripts: tuple[rhai.ParsedScript, ...]) -> set[Location]:
    """Of all that is written in those functions."""
    return {it.at for it in walk(*uncalled(scripts))}


def _named(body: nodes.Block, *, is_dropped: bool) -> Iterator[str]:
    """A name that stands alone as a statement calls nothing. `is_dropped` says that nothing takes the body's value."""
    every = list(walk(body))
    alone = {it for block in every if isinstance(block, nodes.Block) for it in block.statements[:-1]}
    alone.update(body.statements if is_dropped else ())
    for node in every:
        if isinstance(node, nodes.Call | nodes.Method) or (isinstance(node, nodes.Name) and node not in alone):
            yield node.name
        elif isinstance(node, nodes.Literal) and isinstance(node.value, str):
            yield node.value
