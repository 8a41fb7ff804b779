"""What a script does with the result of each call, as far as its text shows.

A result is followed through variables, arrays, the parameters of the script's own functions, and properties, which are
known by name alone. A host asks only when a call has gone wrong, so a sound script pays nothing.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from types import FrameType
from typing import Literal, NamedTuple

from msgspec.structs import astuple

from luncosim_core.diagnostics import Location
from luncosim_runtime.rhai.errors import SITES
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.rhai.syntax.program import ParsedScript

PROGRAM = "rhai_program"  # among the globals of compiled code
Stack = tuple[tuple[ParsedScript, Location], ...]
_MOST_HOST_FRAMES = 10  # between two of a script's
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in", "!in")


class Use(NamedTuple):
    kind: Literal["dropped", "returned", "kept", "passed", "compared", "tested for ()", "tested for -1", "read"]
    # What it is passed to, or returned from. A closure goes by the function that takes it as its first argument.
    function: str = ""


class _Holder(NamedTuple):
    scope: str  # a function's name and arity; empty for the top level; a dot for a property
    name: str


DROPPED, KEPT, COMPARED, READ = Use("dropped"), Use("kept"), Use("compared"), Use("read")
TESTED_FOR_NOTHING, TESTED_FOR_SIGN = Use("tested for ()"), Use("tested for -1")
_Sink = Use | _Holder


def uses_at(program: ParsedScript, at: Location) -> set[Use]:
    """Of the call that is written there. One that is not, such as a call in `eval`, counts as tested."""
    flows = _flows(program)
    if at not in flows.calls:
        return {TESTED_FOR_NOTHING, TESTED_FOR_SIGN}
    reached, seen = [flows.calls[at]], {flows.calls[at]}
    for sink in reached:
        fresh = flows.reads.get(sink, set()) - seen
        seen |= fresh
        reached += fresh
    return {sink for sink in reached if isinstance(sink, Use)} or {DROPPED}


def uses_of_running_call(by_host: Use) -> set[Use]:
    """For a host function to call. A result that is returned has the uses of its caller's call, up to the host's."""
    found: set[Use] = set()
    frame: FrameType | None = sys._getframe()
    while frame:
        if sites := frame.f_globals.get(SITES):
            uses = uses_at(frame.f_globals[PROGRAM], sites[frame.f_lineno][1])
            found |= {use for use in uses if use.kind != "returned"}
            if all(use.kind != "returned" for use in uses):
                return found
        frame = frame.f_back
    return found | {by_host}


def place_of_running_call() -> Location:
    """For a host function to call."""
    frame: FrameType | None = sys._getframe()
    while frame and SITES not in frame.f_globals:
        frame = frame.f_back
    place: Location = frame.f_globals[SITES][frame.f_lineno][1] if frame else Location("")
    return place


def stack_of_running_call() -> Stack:
    """For a host function to call. The call, then those that led to it from a hook or a step."""
    found, gap = [], 0
    frame: FrameType | None = sys._getframe(1)
    while frame and gap < _MOST_HOST_FRAMES:
        if sites := frame.f_globals.get(SITES):
            found.append((frame.f_globals[PROGRAM], sites[frame.f_lineno][1]))
        frame, gap = frame.f_back, 0 if sites else gap + 1
    return tuple(found)


class _Flows:
    def __init__(self, program: ParsedScript) -> None:
        self.calls: dict[Location, _Sink] = {}
        self.comparisons: dict[Location, _Sink] = {}
        self.arguments: dict[Location, Sequence[nodes.Node]] = {}
        self.reads: dict[_Sink, set[_Sink]] = defaultdict(set)
        self._parameters = {(its.name, len(its.parameters)): its.parameters for its in program.definitions}
        self._scope = ""
        self._result: _Sink = DROPPED
        self._visit(program.body, DROPPED)
        for function in program.definitions:
            self._scope, self._result = f"{function.name}/{len(function.parameters)}", Use("returned", function.name)
            self._visit(function.body, self._result)

    def _visit(self, node: nodes.Node, sink: _Sink) -> None:
        match node:
            case nodes.Name():
                self.reads[_Holder(self._scope, node.name)].add(sink)
                self.reads[_Holder("", node.name)].add(sink)
            case nodes.Call():
                self._call(node.at, "::".join((*node.modules, node.name)), node.args, sink, node.args)
            case nodes.Chain():
                self._chain(node.root, node.steps, sink)
            case nodes.Closure():
                self._closure(node, "")
            case nodes.Operation():
                self._operation(node, sink)
            case _:
                for part, its_sink in self._parts(node, sink):
                    self._visit(part, its_sink)

    def _parts(self, node: nodes.Node, sink: _Sink) -> Iterator[tuple[nodes.Node, _Sink]]:
        match node:
            case nodes.Block():
                yield from ((part, sink if part is node.statements[-1] else DROPPED) for part in node.statements)
            case nodes.Array():
                yield from ((item, sink) for item in node.items)
            case nodes.Map():
                yield from ((value, self._property(key)) for key, value in node.entries.items())
            case nodes.Let():
                yield node.value, _Holder(self._scope, node.variable.name)
            case nodes.Assign(operator=""):
                yield from ((step.key, READ) for step in node.steps if isinstance(step, nodes.Index))
                yield node.value, self._holder(node.target, node.steps)
            case nodes.If():
                yield from (pair for test, body in node.arms for pair in ((test, READ), (body, sink)))
                yield node.otherwise, sink
            case nodes.Switch():
                is_tested = any(None in case.patterns for case in node.cases)
                yield node.subject, TESTED_FOR_NOTHING if is_tested else COMPARED
                yield from ((case.guard, READ) for case in node.cases if case.guard)
                yield from ((body, sink) for body in (*(case.body for case in node.cases), node.otherwise))
            case nodes.While():
                yield from ((node.condition, READ), (node.body, DROPPED))
            case nodes.For():
                yield from ((node.source, _Holder(self._scope, node.item.name)), (node.body, DROPPED))
            case nodes.Export():
                self.reads[_Holder("", node.variable.name)].add(KEPT)
                yield from ((part, DROPPED) for part in [node.declaration] if part)
            case nodes.Try():
                yield from ((node.body, sink), (node.handler, sink))
            case nodes.Jump(keyword="return", value=nodes.Node() as value):
                yield value, self._result
            case _:
                parts = (part for its in astuple(node) for part in (its if isinstance(its, list) else [its]))
                yield from ((part, READ) for part in parts if isinstance(part, nodes.Node))

    def _property(self, name: str) -> _Holder:
        self.reads[holder := _Holder(".", name)].add(KEPT)
        return holder

    def _holder(self, root: nodes.Node, steps: Sequence[nodes.Step]) -> _Sink:
        if names := [step.name for step in steps if isinstance(step, nodes.Property)]:
            return self._property(names[-1])
        return _Holder(self._scope, root.name) if isinstance(root, nodes.Name) and root.name != "this" else KEPT

    def _closure(self, node: nodes.Closure, given_to: str) -> None:
        outer, self._result = self._result, Use("returned", given_to)
        self._visit(node.body, self._result)
        self._result = outer

    def _call(
        self, at: Location, name: str, given: Sequence[nodes.Node], sink: _Sink, every: Sequence[nodes.Node]
    ) -> None:
        """A method's receiver is among `every` argument, and not among those given."""
        self.calls[at], self.arguments[at] = sink, every
        parameters = self._parameters.get((name, len(given)))
        for index, argument in enumerate(given):
            if parameters:
                self._visit(argument, _Holder(f"{name}/{len(given)}", parameters[index].name))
            elif isinstance(argument, nodes.Closure):
                self._closure(argument, "" if index else name)
            else:
                self._visit(argument, _passed_to(name))

    def _chain(self, root: nodes.Node, steps: Sequence[nodes.Step], sink: _Sink) -> None:
        for index in reversed(range(len(steps))):
            match step := steps[index]:
                case nodes.Property():
                    self.reads[_Holder(".", step.name)].add(sink)
                    sink = READ
                case nodes.Index():
                    self._visit(step.key, READ)
                case nodes.Method(name="push", args=[item]):
                    self._visit(item, self._holder(root, steps[:index]))
                    sink = KEPT
                case nodes.Method():
                    receiver = nodes.Chain(root.at, root, list(steps[:index])) if index else root
                    self._call(step.at, step.name, step.args, sink, [receiver, *step.args])
                    sink = _passed_to(step.name)
            if step.optional:
                sink = TESTED_FOR_NOTHING
        self._visit(root, sink)

    def _operation(self, node: nodes.Operation, sink: _Sink) -> None:
        if _only_compares(node):
            self.comparisons[node.terms[0].at] = sink
        if sink == _passed_to("print") and all(term.operator == "+" for term in node.terms):
            for part in (node.first, *(term.operand for term in node.terms)):  # the pieces of a message
                self._visit(part, sink)
            return
        first = node.terms[0]
        self._visit(node.first, _as_operand(first.operator, first.operand))
        for term in node.terms:
            is_fallback = term.operator == "??" and term is node.terms[-1]
            other = node.first if term is first else node
            self._visit(term.operand, sink if is_fallback else _as_operand(term.operator, other))


_flows = lru_cache(maxsize=64)(_Flows)


def arguments_at(program: ParsedScript, at: Location) -> Sequence[nodes.Node]:
    """Of the call that is written there, with a method's receiver first."""
    return _flows(program).arguments.get(at, ())


def comparisons(program: ParsedScript) -> Iterator[tuple[Location, Use]]:
    """Each whose result is not stored, with what becomes of it at once."""
    return ((at, sink) for at, sink in _flows(program).comparisons.items() if isinstance(sink, Use))


def _only_compares(node: nodes.Node) -> bool:
    """`ready && act()` is a way to write `if`."""
    if not isinstance(node, nodes.Operation):
        return False
    last = node.terms[-1]
    return last.operator in _COMPARISONS or (last.operator in ("&&", "||") and _only_compares(last.operand))


def _passed_to(function: str) -> Use:
    return TESTED_FOR_NOTHING if function == "type_of" else Use("passed", function)


def _as_operand(operator: str, other: nodes.Node) -> Use:
    if operator == "??":
        return TESTED_FOR_NOTHING
    if operator not in _COMPARISONS:
        return READ
    match other:
        case nodes.Literal(value=None):
            return TESTED_FOR_NOTHING
        case nodes.Literal(value=-1 | int(0)) | nodes.Unary(operator="-", operand=nodes.Literal(value=1)):
            return TESTED_FOR_SIGN
        case nodes.Literal(value=0.0) if operator in ("<", ">="):
            return TESTED_FOR_SIGN
    return COMPARED
