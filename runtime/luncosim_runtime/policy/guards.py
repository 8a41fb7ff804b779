"""The conditions that a call is under, from the text."""

from collections.abc import Iterator
from functools import lru_cache

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.policy.slips import spelling
from luncosim_runtime.policy.usage import children, walk
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.rhai.uses import Stack

_Call = nodes.Call | nodes.Method
_Guard = tuple[nodes.Node, nodes.Node | None]  # what may be skipped, and the condition on which it runs, if it has one
_SIDES = {">": 1, ">=": 1, "<": -1, "<=": -1}


def call_at(script: rhai.ParsedScript, at: Location) -> _Call | None:
    return _calls(script).get(at, (None,))[0]


@lru_cache(maxsize=256)
def function_at(script: rhai.ParsedScript, at: Location) -> nodes.Node | None:
    """The innermost one, or closure, around a call."""
    every = [it for it in walk(script.body, *script.definitions) if isinstance(it, nodes.Function | nodes.Closure)]
    call = call_at(script, at)
    return next((it for it in reversed(every) if call and call in walk(it)), None)


@lru_cache(maxsize=256)
def is_conditional(stack: Stack, given: Stack) -> bool:
    """Whether one call might not have been made, given that another was. A loop may skip its own next round."""
    own, known = (
        [it for script, at in each for it in _calls(script).get(at, (None, ()))[1]] for each in (stack, given)
    )
    return bool(own) if stack == given else any(not any(_implies(it, guard) for it in known) for guard in own)


def _implies(one: _Guard, other: _Guard) -> bool:
    match one[1], other[1]:
        case nodes.Operation(first=left, terms=[first]), nodes.Operation(first=right, terms=[second]):
            a, b, side = nodes.literal_value(first.operand), nodes.literal_value(second.operand), _SIDES.get
            is_alike = spelling(left) == spelling(right) != "" and side(first.operator) == side(second.operator, 0)
            if is_alike and {type(a), type(b)} <= {int, float}:
                return bool((a - b) * _SIDES[first.operator] >= 0)
    return one[0] is other[0]


@lru_cache(maxsize=64)
def _calls(script: rhai.ParsedScript) -> dict[Location, tuple[_Call, tuple[_Guard, ...]]]:
    found: dict[Location, tuple[_Call, tuple[_Guard, ...]]] = {}
    pending: list[tuple[nodes.Node, tuple[_Guard, ...]]] = [(it, ()) for it in (script.body, *script.definitions)]
    while pending:
        node, guards = pending.pop()
        if isinstance(node, _Call):
            found[node.at] = node, guards
        pending += _parts(node, () if isinstance(node, nodes.Closure) else guards)
    return found


def _parts(node: nodes.Node, guards: tuple[_Guard, ...]) -> Iterator[tuple[nodes.Node, tuple[_Guard, ...]]]:
    match node:
        case nodes.If():
            is_sure = _all_write_alike([*(body for _, body in node.arms), node.otherwise])
            for condition, body in (*node.arms, (None, node.otherwise)):
                yield from [(condition, guards)] if condition else ()
                yield body, guards if is_sure else (*guards, (body, condition if body is node.arms[0][1] else None))
        case nodes.Switch() | nodes.While() | nodes.Try():
            yield from ((it, (*guards, (it, None))) for it in children(node))
        case nodes.Term(operator="&&" | "||" | "??"):
            yield node.operand, (*guards, (node, None))
        case nodes.Block():
            last = guards
            for statement in node.statements:
                yield statement, last
                if any(isinstance(it, nodes.Jump) for it in walk(statement, skip=(nodes.Closure,))):
                    last = (*guards, (statement, None))
        case _:
            yield from ((it, guards) for it in children(node))


def _all_write_alike(arms: list[nodes.Node]) -> bool:
    """Then the condition only chooses the value."""

    def ports(arm: nodes.Node) -> set[tuple[str, ...]]:
        calls = (it for it in children(arm) if isinstance(it, nodes.Call) and it.name == "set")
        return {tuple(map(spelling, it.args[:-1])) for it in calls}

    first, *others = map(ports, arms)
    return bool(first) and all(it == first for it in others)
