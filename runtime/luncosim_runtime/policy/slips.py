"""Parts of a script that its text shows can never run, though they look as if they will."""

import math
from functools import lru_cache

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai.syntax import nodes


@lru_cache(maxsize=64)
def times_between_ticks(script: rhai.ParsedScript, tick_s: float) -> tuple[tuple[float, Location], ...]:
    """Those that `elapsed_seconds()` is asked to equal."""
    found = []
    for node in walk(script.body, *script.definitions):
        if isinstance(node, nodes.Operation) and node.terms[0].operator == "==":
            sides = node.first, node.terms[0].operand
            if any(isinstance(it, nodes.Call) and it.name == "elapsed_seconds" for it in sides):
                times = (it for it in map(nodes.literal_value, sides) if isinstance(it, int | float))
                found += [(it, node.at) for it in times if not math.isclose(it, round(it / tick_s) * tick_s)]
    return tuple(found)


@lru_cache(maxsize=64)
def hidden_hooks(script: rhai.ParsedScript) -> tuple[tuple[str, Location], ...]:
    """`task` and `mission`, where `on_start` always sets what stands in their place and nothing else names them."""
    named = {it.name for it in walk(script.body, *script.definitions) if isinstance(it, nodes.Call | nodes.Name)}
    named.update(call.name for call in script.calls)
    idle = {it.name for it in script.definitions if it.name in ("task", "mission")} - named - script.strings
    starts = (it.body.statements for it in script.definitions if it.name == "on_start")
    found = []
    for statements in starts if idle else ():
        for statement in statements:
            match statement:
                case nodes.Assign(target=nodes.Name(name="this"), steps=[nodes.Property(name=name)]) if name in idle:
                    found.append((name, statement.at))
                case _ if any(isinstance(it, nodes.Jump) for it in walk(statement)):
                    break
    return tuple(found)
