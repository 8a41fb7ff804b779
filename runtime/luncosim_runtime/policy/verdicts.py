"""Whether a script that gave an empty array of checks had any other way to fail."""

from collections.abc import Sequence
from functools import lru_cache

from luncosim_runtime import rhai
from luncosim_runtime.policy.usage import calls_any, walk
from luncosim_runtime.rhai.syntax import nodes


@lru_cache(maxsize=16)
def can_fail_by_hand(scripts: tuple[rhai.ParsedScript, ...]) -> bool:
    """Many scripts test with `if`, and collect only their failures."""
    if calls_any(scripts, {"fail_fast"}) or any("FAIL" in script.strings for script in scripts):
        return True
    every = [node for script in scripts for node in walk(script.body, *script.definitions)]
    given = [it.args[0] for it in every if isinstance(it, nodes.Call) and it.name == "report_verdict" and it.args]
    if not given:
        return True
    holders = {_holder(it) for it in given if not _is_only_checks(it)}
    return "" in holders or any(_fills(node, holders) for node in every)


def _holder(node: nodes.Node, steps: Sequence[nodes.Step] = ()) -> str:
    """The name of a variable, or of a property of anything."""
    if isinstance(node, nodes.Chain):
        steps = node.steps
    if steps:
        return steps[-1].name if isinstance(steps[-1], nodes.Property) else ""
    return node.name if isinstance(node, nodes.Name) else ""


def _is_only_checks(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Array):
        return all(map(_is_only_checks, node.items))
    return isinstance(node, nodes.Call) and node.name.startswith("t_")


def _fills(node: nodes.Node, holders: set[str]) -> bool:
    """Whether it may put anything but a check's result into one of them."""
    match node:
        case nodes.Let():
            return node.variable.name in holders and not _is_only_checks(node.value)
        case nodes.Assign():
            return _holder(node.target, node.steps) in holders and not _is_only_checks(node.value)
        case nodes.Map():
            return any(key in holders and not _is_only_checks(value) for key, value in node.entries.items())
        case nodes.Function() | nodes.Closure():
            return any(parameter.name in holders for parameter in node.parameters)
        case nodes.Call(args=[first, *rest]) if node.name != "report_verdict":
            return _holder(first) in holders and not all(map(_is_only_checks, rest))
        case nodes.Chain(steps=[*before, nodes.Method(name=name, args=args)]) if _holder(node.root, before) in holders:
            return not all(map(_is_only_checks, args)) or not (args or name in ("len", "is_empty", "clear"))
    return False
