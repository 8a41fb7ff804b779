"""The tests of ports that stand between a script and an event that it emits, or a flag that it raises."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from luncosim_runtime import rhai
from luncosim_runtime.policy.settings import Threshold, fixed_names, threshold_of
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.rhai.syntax import nodes

_MOST_DEPTH = 8  # of names that stand for conditions

Parameters = Mapping[str, float | None]


class Guard(NamedTuple):
    threshold: Threshold
    is_size: bool  # of the port's `abs`
    is_needed: bool
    is_strict: bool  # it does not hold at the level itself


def guards_of_event(script: rhai.ParsedScript, name: str, parameters: Parameters) -> list[Guard | None]:
    """None stands for a way that is not understood."""
    return _guards(
        script, parameters, lambda it: it.name == "emit" and [*map(nodes.literal_value, it.args[:1])] == [name]
    )


def guards_of_flag(script: rhai.ParsedScript, port: str, parameters: Parameters) -> list[Guard | None]:
    def raises(call: nodes.Call) -> bool:
        given = [*map(nodes.literal_value, call.args[1:])]
        return call.name == "set" and len(given) == 2 and given[0] == port and given[1] != 0

    return _guards(script, parameters, raises)


def _guards(
    script: rhai.ParsedScript, parameters: Parameters, acts: Callable[[nodes.Call], bool]
) -> list[Guard | None]:
    every, fixed = list(walk(script.body, *script.definitions)), fixed_names(script)
    calls = [it for it in every if isinstance(it, nodes.Call) and acts(it)]
    arms = [(test, list(walk(body))) for it in every if calls and isinstance(it, nodes.If) for test, body in it.arms]
    arms += (it for node in every if calls for it in _waits(node))
    found: list[Guard | None] = []
    for call in calls:
        tests = [test for test, inside in arms if any(it is call for it in inside)]
        if call.name == "set" and isinstance(value := call.args[2], nodes.If):
            tests += [test for test, _ in value.arms[:1] if not value.arms[1:] and _is_up(value.arms[0][1])]
        elif call.name == "set" and nodes.literal_value(call.args[2]) is rhai.NOT_LITERAL:
            tests.append(call.args[2])
        found += [it for test in tests for it in _parts(test, fixed, parameters, len(calls) == 1, _MOST_DEPTH)] or [
            None
        ]
    return found


def _waits(node: nodes.Node) -> Iterator[tuple[nodes.Node, list[nodes.Node]]]:
    """The condition of each `wait_until` of a `seq`, with all that comes after it."""
    match node:
        case nodes.Call(name="seq", args=[nodes.Array(items=steps)]):
            for at, step in enumerate(steps):
                match step:
                    case nodes.Call(name="wait_until", args=[nodes.Closure(body=body), *_]):
                        for test in body.statements[-1:] if isinstance(body, nodes.Block) else [body]:
                            yield test, list(walk(*steps[at + 1 :]))


def _is_up(body: nodes.Node) -> bool:
    return isinstance(body, nodes.Block) and [*map(nodes.literal_value, body.statements)] == [1]


def _parts(
    test: nodes.Node, fixed: Mapping[str, nodes.Node], parameters: Parameters, is_needed: bool, depth: int
) -> Iterator[Guard | None]:
    if isinstance(test, nodes.Name) and test.name in fixed and depth:
        yield from _parts(fixed[test.name], fixed, parameters, is_needed, depth - 1)
    elif not isinstance(test, nodes.Operation):
        yield None
    elif joined := [it for it in test.terms if it.operator in ("&&", "||")]:
        before = test.terms[: -len(joined)]  # an operation is flat, so the first comparison is a part of it
        is_needed &= all(it.operator == "&&" for it in joined)
        for it in (replace(test, terms=before) if before else test.first, *(term.operand for term in joined)):
            yield from _parts(it, fixed, parameters, is_needed, depth)
    else:
        inner = _inside_abs(
            fixed.get(test.first.name, test.first) if isinstance(test.first, nodes.Name) else test.first
        )
        threshold = threshold_of(replace(test, first=inner) if inner else test, fixed, parameters)
        yield threshold and Guard(threshold, bool(inner), is_needed, test.terms[0].operator in ("<", ">"))


def _inside_abs(node: nodes.Node) -> nodes.Node | None:
    match node:
        case nodes.Call(name="abs", args=[inner]):
            return inner
        case nodes.Chain(root=inner, steps=[nodes.Method(name="abs", args=[])]):
            return inner
    return None
