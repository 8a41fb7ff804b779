"""A script's arithmetic on ports, as the terms that units are judged in."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.packing import Equation
from luncosim_runtime.policy.usage import HOOKS, children, walk
from luncosim_runtime.rhai.syntax import nodes

_ORDERS = ("<", "<=", ">", ">=", "==", "!=")
_OPERATORS = {"*": "*", "/": "/", "**": "^"}
_AS_IN_MODELICA = ("abs", "min", "max", "sqrt", "sin", "cos", "tan")
_UNCHANGED = ("to_float", "to_int", "round", "floor", "ceiling", "find")
_SECONDS = t.Variable("", "s", "function")
_MOST_DEPTH = 60
_MOST_CALLS = 500  # of the script's own functions, which are read again for each call

PortTerm = Callable[[str, str, bool], t.Term]  # of a prim, a name, and whether it is written
_Names = dict[str, t.Term]


class _Text(t.Term, frozen=True):
    """A string, or the prim that it finds."""

    text: str


class Comparison(NamedTuple):
    value: t.Term
    limit: float
    is_ceiling: bool | None  # None if it is not known which side passes


class ScriptTerms:
    def __init__(self, script: rhai.ParsedScript, owner: str, port: PortTerm) -> None:
        self._script, self._owner, self._port = script, _Text(owner), port
        self._functions = {(it.name, len(it.parameters)): it for it in script.definitions}
        assigned = (it for it in walk(script.body, *script.definitions) if isinstance(it, nodes.Assign))
        self._changed = {it.target.name for it in assigned}
        self._fixed: _Names = {}
        self._read()
        # A property may be read above the line that sets it.
        self._fixed = {name: each[0] for name, each in self._given.items() if len(each) == 1 and _is_fixed(each[0])}
        if self._fixed:
            self._read()

    def _read(self) -> None:
        self.equations: list[Equation] = []
        self.comparisons: list[Comparison] = []
        self._properties = dict(self._fixed)
        self._given = defaultdict[str, list[t.Term]](list)
        self._calls = self._depth = 0
        self._results: list[list[t.Term]] = [[]]
        self._shared: _Names = {}
        for statement in self._script.body.statements:
            self._term(statement, self._shared)
        for function in self._script.definitions:
            self._body(function, [self._owner] if function.name in HOOKS else [])

    def _body(self, function: nodes.Function, given: Sequence[t.Term]) -> t.Term:
        names = dict(self._shared)
        for at, it in enumerate(function.parameters):
            names[it.name] = self._declared(it, given[at] if at < len(given) else t.UNKNOWN)
        self._results.append([])
        last = self._term(function.body, names)
        return t.Choice([*earlier, last], [t.UNKNOWN]) if (earlier := self._results.pop()) else last

    def _declared(self, name: nodes.Declaration, value: t.Term) -> t.Term:
        if name.name not in self._changed and (_is_fixed(value) or value is t.UNKNOWN):
            return value
        self._state(variable := t.Variable(name.name, "", "function"), value, name.at)
        return variable

    def _state(self, left: t.Term, right: t.Term, at: Location, text: str = "", kind: t.Kind = "equation") -> None:
        self.equations.append(Equation(left, right, text or "this expression", at, kind))

    def _term(self, node: nodes.Node, names: _Names) -> t.Term:
        self._depth += 1
        found = self._shallow_term(node, names) if self._depth < _MOST_DEPTH else t.UNKNOWN
        self._depth -= 1
        return found

    def _shallow_term(self, node: nodes.Node, names: _Names) -> t.Term:
        match node:
            case nodes.Literal(value=str(text)):
                return _Text(text)
            case nodes.Literal(value=int() | float() as value) if not isinstance(value, bool):
                return t.Number(value)
            case nodes.Name(name=name, modules=() | ("global",)):
                return names.get(name, t.UNKNOWN)
            case nodes.Unary(operator="-" | "+"):
                return t.Sum(t.signed(self._term(node.operand, names), node.operator == "-"))
            case nodes.Operation():
                found = self._term(node.first, names)
                for it in node.terms:
                    found = self._operation(found, it.operator, self._term(it.operand, names), it.at)
                return found if len(node.terms) < _MOST_DEPTH else t.UNKNOWN
            case nodes.Call(modules=()):
                return self._call(node.name, [self._term(it, names) for it in node.args], node.at)
            case nodes.Chain():
                return self._chain(node.root, node.steps, names)
            case nodes.Let():
                names[node.variable.name] = self._declared(node.variable, self._term(node.value, names))
            case nodes.Assign():
                self._assign(node, names)
            case nodes.Block():
                inner = dict(names)
                return [t.UNKNOWN, *(self._term(it, inner) for it in node.statements)][-1]
            case nodes.If():
                tests = [self._term(test, names) for test, _ in node.arms]
                bodies = *(body for _, body in node.arms), node.otherwise
                return t.Choice([self._term(it, names) for it in bodies], tests)
            case nodes.Jump(keyword="return", value=nodes.Node() as result):
                self._results[-1].append(self._term(result, names))
            case nodes.Closure():
                own = {it.name: self._owner if it.name == "me" else t.UNKNOWN for it in node.parameters}
                self._results.append([])
                self._term(node.body, names | own)
                self._results.pop()
            case _:
                inner = names | {it.name: t.UNKNOWN for it in children(node) if isinstance(it, nodes.Declaration)}
                for child in children(node):
                    self._term(child, inner)
        return t.UNKNOWN

    def _chain(self, root: nodes.Node, steps: Sequence[nodes.Step], names: _Names) -> t.Term:
        found = self._term(root, names)
        for step in steps:
            match root, step:
                case nodes.Name(name="this"), nodes.Property(name=name) if step is steps[0]:
                    found = self._properties.setdefault(name, t.Variable(name, "", "function"))
                case _, nodes.Method():
                    found = self._call(step.name, [found, *(self._term(it, names) for it in step.args)], step.at)
                case _:
                    found = t.UNKNOWN
        return found

    def _assign(self, node: nodes.Assign, names: _Names) -> None:
        target, value = self._chain(node.target, node.steps, names), self._term(node.value, names)
        value = self._operation(target, node.operator, value, node.at) if node.operator else value
        match node.target.name, node.steps:
            case "this", [nodes.Property(name=name)]:
                self._given[name].append(value)
        if isinstance(target, t.Variable):
            self._state(target, value, node.at)

    def _operation(self, left: t.Term, operator: str, right: t.Term, at: Location) -> t.Term:
        if isinstance(left, _Text) or isinstance(right, _Text):
            return t.UNKNOWN
        if operator in _ORDERS:
            self._state(left, right, at, "this comparison", "condition")
            self._compare(left, right, None)
            self._compare(right, left, None)
        elif operator in ("+", "-"):
            return t.Sum([*t.signed(left, False), *t.signed(right, operator == "-")])
        elif operator == "??":
            return t.Choice([left, right], [t.UNKNOWN])
        elif operator == "*" and (one := t.number_of(left)) is not None and (other := t.number_of(right)) is not None:
            return t.Number(float(one) * other)
        return t.Operation(_OPERATORS[operator], (left, right)) if operator in _OPERATORS else t.UNKNOWN

    def _compare(self, value: t.Term, limit: t.Term, is_ceiling: bool | None) -> None:
        if (number := t.number_of(limit)) is not None and not _is_fixed(value):
            self.comparisons.append(Comparison(value, number, is_ceiling))

    def _call(self, name: str, given: Sequence[t.Term], at: Location) -> t.Term:
        if function := self._functions.get((name, len(given))):
            self._calls += 1
            return self._body(function, given) if self._calls < _MOST_CALLS else t.UNKNOWN
        match name, given:
            case "get", [_Text(prim), _Text(port)]:
                return self._port(prim, port, False)
            case "set", [_Text(prim), _Text(port), value]:
                self._state(self._port(prim, port, True), value, at, f"this set of {prim}.{port}")
            case ("t_max", [value, *limits, _]) | ("t_range", [value, *limits, _]):
                for limit, is_ceiling in zip(limits[::-1], (True, False), strict=False):
                    self._state(value, limit, at, f"this {name}", "condition")
                    self._compare(value, limit, is_ceiling)
                    if name == "t_max":  # it limits the size
                        self._compare(value, t.Sum(t.signed(limit, True)), False)
            case "elapsed_seconds", []:
                return t.TIME
            case "dt", []:
                return _SECONDS
            case "PI", []:
                return t.Number(math.pi)
            case "to_degrees" | "to_radians", [angle]:
                return t.Operation("*" if name == "to_degrees" else "/", (angle, t.Number(180 / math.pi)))
            case _, [only] if name in _UNCHANGED:
                return only
            case _, [_, *_] if name in _AS_IN_MODELICA:
                self._state(t.UNKNOWN, found := t.Operation(name, given), at, f"this {name}", "condition")
                return found
        return t.UNKNOWN


def _is_fixed(term: t.Term) -> bool:
    return isinstance(term, _Text) or t.number_of(term) is not None
