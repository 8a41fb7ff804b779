"""The readings that a script stores or compares for a verdict, in code that runs before the verdict is due."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.policy.given import assigned, holder_of
from luncosim_runtime.policy.idle_checks import CHECKS
from luncosim_runtime.policy.signs import ORDERS
from luncosim_runtime.policy.usage import children, walk
from luncosim_runtime.rhai.syntax import nodes

_VERDICTS = ("report_verdict", "fail_fast")


@lru_cache(maxsize=16)
def stored_for_verdict(scripts: tuple[rhai.ParsedScript, ...]) -> dict[str, frozenset[Location]]:
    """Each variable or property that a verdict rests on, with the calls that its stored values come from."""
    sources, stores = (defaultdict[str, list[nodes.Node]](list) for _ in range(2))
    judged: list[nodes.Node] = []
    functions = [it for script in scripts for it in script.definitions]
    parameters = {it.name: it.parameters for it in functions}
    speakers = {it.name for it in functions if _must_speak(it.body, ())}
    for function in functions:
        sources[f"{function.name}()"].append(function.body)
        for node, conditions, is_due in placed(function.body, (), speakers, is_due=function.name == "on_start"):
            for name, value in _writes(node):
                sources[name] += (value, *conditions)
                if not is_due and (not isinstance(node, nodes.Let) or any(map(_weighs, walk(value)))):
                    stores[name] += (value, *conditions)
            if isinstance(node, nodes.Call | nodes.Method):
                for parameter, argument in zip(parameters.get(node.name, ()), node.args, strict=False):
                    sources[parameter.name].append(argument)
            if _speaks(node) or (isinstance(node, nodes.Call) and node.name in CHECKS):
                judged += (node, *conditions)

    def behind(roots: Iterable[nodes.Node]) -> tuple[set[str], frozenset[Location]]:
        names, calls, pending = set[str](), set[Location](), list(roots)
        while pending:
            for node in walk(pending.pop()):
                calls.update([node.at] if isinstance(node, nodes.Call | nodes.Method) else ())
                for name in _read(node) - names:
                    names.add(name)
                    pending += sources[name]
        return names, frozenset(calls)

    return {name: behind(stores[name])[1] for name in sorted(behind(judged)[0] & stores.keys())}


def placed(
    node: nodes.Node, conditions: tuple[nodes.Node, ...], speakers: Container[str], *, is_due: bool
) -> Iterator[tuple[nodes.Node, tuple[nodes.Node, ...], bool]]:
    """Each node, the conditions that it is under, and whether a verdict is sure to follow it."""
    yield node, conditions, is_due
    match node:
        case nodes.If():
            for condition, body in (*node.arms, (node.arms[-1][0], node.otherwise)):
                conditions = (*conditions, condition)
                yield from placed(condition, (), speakers, is_due=is_due)
                yield from placed(body, conditions, speakers, is_due=is_due)
        case nodes.Block():
            for part in reversed(node.statements):
                is_due = _must_speak(part, speakers) or (is_due and not _leaves(part))
                yield from placed(part, conditions, speakers, is_due=is_due)
        case _:
            for part in children(node):
                yield from placed(part, conditions, speakers, is_due=is_due)


def _must_speak(node: nodes.Node, speakers: Container[str]) -> bool:
    """`speakers` has the functions that must."""
    match node:
        case nodes.If():
            return all(_must_speak(it, speakers) for it in (*(body for _, body in node.arms), node.otherwise))
        case nodes.Closure():
            return False
        case nodes.Call() | nodes.Method() if node.name in speakers or _speaks(node):
            return True
    for part in children(node):
        if _must_speak(part, speakers):
            return True
        if _leaves(part):
            break
    return False


def _leaves(node: nodes.Node) -> bool:
    """With no verdict."""
    return any(isinstance(it, nodes.Jump) for it in walk(node)) and not any(map(_speaks, walk(node)))


def _writes(node: nodes.Node) -> Iterator[tuple[str, nodes.Node]]:
    match node:
        case nodes.Let():
            yield node.variable.name, node.value
        case nodes.Assign() if name := assigned(node):
            yield name, node.value
        case nodes.Chain(steps=[*before, nodes.Method(name="push", args=[item])]):
            yield from (
                (name, item) for name in _read(nodes.Chain(node.at, node.root, before) if before else node.root)
            )


def _read(node: nodes.Node) -> set[str]:
    if isinstance(node, nodes.Chain):
        return {f"this.{it.name}" for it in node.steps if isinstance(it, nodes.Property)}
    return {holder_of(node)} - {""}


def _speaks(node: nodes.Node) -> bool:
    if not isinstance(node, nodes.Call):
        return False
    words = (it.value for it in walk(*node.args) if isinstance(it, nodes.Literal))
    return node.name in _VERDICTS or (node.name == "emit" and any(it in ("PASS", "FAIL") for it in words))


def _weighs(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Operation):
        return any(it.operator in ORDERS for it in node.terms)
    return isinstance(node, nodes.Call | nodes.Method) and node.name in (*CHECKS, "max", "min")
