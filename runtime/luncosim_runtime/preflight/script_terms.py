"""Scripts' arithmetic on ports, as the terms that units are judged in."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from luncosim_core.diagnostics import Location
from luncosim_runtime import rhai
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.packing import Equation
from luncosim_runtime.policy.usage import HOOKS, children, walk
from luncosim_runtime.preflight.script_calls import HostCalls
from luncosim_runtime.preflight.script_values import Holder, Text, Values, either, local
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.scene.mission import ProgramPrim

_ORDERS = ("<", "<=", ">", ">=", "==", "!=")
_OPERATORS = {"*": "*", "/": "/", "**": "^"}
_AS_IN_MODELICA = ("abs", "min", "max", "sqrt", "sin", "cos", "tan")
_UNCHANGED = ("to_float", "to_int", "int", "fraction", "round", "floor", "ceiling", "find", "find_or_none")
_SUBSETS = ("filter", "extract", "drain", "retain", "split", "take")  # of an array or a map
_PICKS = ("pop", "shift", "remove", "find")  # one of its items
_VISITS = (*_SUBSETS, "find", "map", "find_map", "for_each", "some", "all", "min_by", "max_by", "count_where")
_OPAQUE = ("call", "eval", "curry", "parse_float", "to_string", "hypot")  # may give back what they are given
_ANGLES = {"to_degrees": ("rad", "deg"), "to_radians": ("deg", "rad")}  # what each takes and gives
_MOST_DEPTH = 60
_MOST_CALLS = 5000  # of the script's own functions and of loops' bodies, which are read again each time
_MOST_ROUNDS = 16  # of one loop
_LONGEST_TEXT = 1000

_Names = dict[str, t.Term]


class _Closure(t.Term, frozen=True):
    node: nodes.Closure
    names: _Names
    script: rhai.ParsedScript


class Comparison(NamedTuple):
    value: t.Term
    limit: float
    is_size: bool
    is_written: bool  # else it is the other sign of a limit on a size


class ScriptTerms:
    """Of one program: its script, and the modules that it imports."""

    def __init__(
        self,
        program: ProgramPrim,
        scripts: Sequence[rhai.ParsedScript],
        values: Values,
        host: HostCalls,
        fixed: _Names,
    ) -> None:
        """`fixed` is that of an earlier reading, since a property may be read above the line that sets it."""
        self._program, self._scripts, self._values, self._host = program, scripts, values, host
        self._angles: dict[t.Term, str] = {}  # each converted number, and the function that made it
        self._owner, self._event = Text(program.owner), values.holder()
        self._functions = {(script, it.name, len(it.parameters)): it for script in scripts for it in script.definitions}
        parts = {script: list(walk(script.body, *script.definitions)) for script in scripts}
        self._imports = {it: [node for node in each if isinstance(node, nodes.Import)] for it, each in parts.items()}
        self._changed = {it.target.name for each in parts.values() for it in each if isinstance(it, nodes.Assign)}
        self.equations: list[Equation] = []
        self.comparisons: list[Comparison] = []
        self.unfollowed: Location | None = None  # the first place that is past a limit
        self._open: list[nodes.Node] = []  # the functions and closures that are being read
        self._properties = dict(fixed)
        self._given = defaultdict[str, list[t.Term]](list)
        self._calls = self._depth = 0
        self._results: list[list[t.Term]] = [[]]
        self._heard: t.Term = t.UNKNOWN  # the name that the event is known to have here
        self._shared: dict[rhai.ParsedScript, _Names] = {script: {} for script in scripts}
        self._reached: set[nodes.Function] = set()
        for self._script in reversed(scripts):
            for statement in self._script.body.statements:
                self._term(statement, self._shared[self._script])
        # What is called is read with its arguments, so it comes last.
        called = {call.name.rpartition("::")[2] for script in scripts for call in script.calls}
        for (script, name, _), function in sorted(self._functions.items(), key=lambda it: it[0][1] in called):
            if name in HOOKS:
                self._body(script, function, [self._owner, self._event][: HOOKS[name]])
            elif function not in self._reached:
                self._body(script, function, [])

    @property
    def fixed(self) -> _Names:
        return {name: each[0] for name, each in self._given.items() if len(each) == 1 and _is_fixed(each[0])}

    def _body(self, script: rhai.ParsedScript, function: nodes.Function, given: Sequence[t.Term]) -> t.Term:
        self._reached.add(function)
        return self._run(script, function, dict(self._shared[script]), given)

    def _run(
        self, script: rhai.ParsedScript, code: nodes.Function | nodes.Closure, names: _Names, given: Sequence[t.Term]
    ) -> t.Term:
        if self._open.count(code) > 1:  # one round of a recursion shows what it does to units
            return either(given)
        for at, it in enumerate(code.parameters):
            unsaid = self._owner if it.name == "me" and isinstance(code, nodes.Closure) else t.UNKNOWN
            names[it.name] = self._declared(it, given[at] if at < len(given) else unsaid)
        self._results.append([])
        caller, self._script = self._script, script
        self._open.append(code)
        last = self._term(code.body, names)
        self._open.pop()
        self._script = caller
        return t.Choice([*earlier, last], [t.UNKNOWN]) if (earlier := self._results.pop()) else last

    def _may_read_again(self, at: Location) -> bool:
        self._calls += 1
        return self._is_within(self._calls < _MOST_CALLS, at)

    def _is_within(self, is_so: bool, at: Location) -> bool:
        if not is_so:
            self.unfollowed = self.unfollowed or at
        return is_so

    def _declared(self, name: nodes.Declaration, value: t.Term) -> t.Term:
        is_plain = _is_fixed(value) or value is t.UNKNOWN or isinstance(value, Holder | _Closure)
        if name.name not in self._changed and is_plain:
            return value
        self._state(variable := local(name.name), value, name.at)
        self._values.assigned[variable].append(value)
        return variable

    def _state(self, left: t.Term, right: t.Term, at: Location, text: str = "", kind: t.Kind = "equation") -> None:
        self.equations.append(Equation(left, right, text or "this expression", at, kind))

    def _term(self, node: nodes.Node, names: _Names) -> t.Term:
        self._depth += 1
        found = self._shallow_term(node, names) if self._is_within(self._depth < _MOST_DEPTH, node.at) else t.UNKNOWN
        self._depth -= 1
        return found

    def _shallow_term(self, node: nodes.Node, names: _Names) -> t.Term:
        match node:
            case nodes.Literal(value=str(text)):
                return Text(text)
            case nodes.Literal(value=int() | float() as value) if not isinstance(value, bool):
                return t.Number(value)
            case nodes.Name(name=name, modules=() | ("global",)):
                return names.get(name, t.UNKNOWN)
            case nodes.Name(name=name, modules=[*_, alias]):
                return either(self._shared[it][name] for it in self._modules(alias) if name in self._shared[it])
            case nodes.Array():
                return self._values.holder([(t.Number(at), self._term(it, names)) for at, it in enumerate(node.items)])
            case nodes.Map():
                return self._map({key: self._term(it, names) for key, it in node.entries.items()}, node.at)
            case nodes.Template():
                parts = [self._term(it, names) for it in node.parts]
                return _joined([it.text for it in parts if isinstance(it, Text)], len(parts))
            case nodes.For():
                self._loop(node, names)
            case nodes.Switch():
                return self._switch(node, names)
            case nodes.Unary(operator="-" | "+"):
                return t.Sum(t.signed(self._term(node.operand, names), node.operator == "-"))
            case nodes.Operation():
                found = self._term(node.first, names)
                for it in node.terms:
                    found = self._operation(found, it.operator, self._term(it.operand, names), it.at)
                return found if self._is_within(_chained(node) < _MOST_DEPTH, node.at) else t.UNKNOWN
            case nodes.Call():
                return self._call(node.name, [self._term(it, names) for it in node.args], node.at, node.modules)
            case nodes.Chain():
                return self._chain(node.root, node.steps, names)
            case nodes.Let():
                names[node.variable.name] = self._declared(node.variable, self._term(node.value, names))
            case nodes.Assign():
                self._assign(node, names)
            case nodes.Block():
                return self._block(node, dict(names))
            case nodes.If():
                tests = [self._term(test, names) for test, _ in node.arms]
                arms = [self._hearing(self._tested(test, "==", names), body, names) for test, body in node.arms]
                return t.Choice([*arms, self._term(node.otherwise, names)], tests)
            case nodes.Jump(keyword="return", value=nodes.Node() as result):
                self._results[-1].append(self._term(result, names))
            case nodes.Closure():
                self._run(self._script, node, dict(names), [])
                return _Closure(node, dict(names), self._script)
            case _:
                inner = names | {it.name: t.UNKNOWN for it in children(node) if isinstance(it, nodes.Declaration)}
                for child in children(node):
                    self._term(child, inner)
        return t.UNKNOWN

    def _block(self, node: nodes.Block, names: _Names) -> t.Term:
        last: t.Term = t.UNKNOWN
        before = self._heard
        for it in node.statements:
            last = self._term(it, names)
            match it:
                case nodes.If(arms=[(test, nodes.Block(statements=[*_, nodes.Jump()]))]):
                    self._heard = self._tested(test, "!=", names) or self._heard
        self._heard = before
        return last

    def _loop(self, node: nodes.For, names: _Names) -> None:
        """Each item of an array that is written out has a round of its own, as they may differ in unit."""
        source = self._term(node.source, names)
        items = self._values.items(source)
        self._calls += len(items[:_MOST_ROUNDS])
        if not 0 < len(items) <= _MOST_ROUNDS or not self._may_read_again(node.at):
            items = [self._values.member(source, t.UNKNOWN, node.at)]
        for item in items:
            counter = {node.counter.name: t.UNKNOWN} if node.counter else {}
            self._term(node.body, names | counter | {node.item.name: self._declared(node.item, item)})

    def _switch(self, node: nodes.Switch, names: _Names) -> t.Term:
        self._term(node.subject, names)
        found = []
        for patterns, guard, body in node.cases:
            if guard:
                self._term(guard, names)
            heard = either(Text(str(it)) for it in patterns) if self._is_event_name(node.subject, names) else None
            found.append(self._hearing(heard, body, names))
        return either([*found, self._term(node.otherwise, names)])

    def _is_event_name(self, node: nodes.Node, names: _Names) -> bool:
        match node:
            case nodes.Chain(root=nodes.Name(name=name), steps=[nodes.Property(name="name")]):
                return names.get(name) is self._event
        return False

    def _tested(self, test: nodes.Node, operator: str, names: _Names) -> t.Term | None:
        """The name that an event has if a test with `==` holds, or if one with `!=` fails."""
        match test:
            case nodes.Operation(terms=[nodes.Term(operand=nodes.Literal(value=str(name))) as term, *rest]):
                joins = "&&" if operator == "==" else "||"
                if term.operator == operator and all(it.operator == joins for it in rest):
                    return Text(name) if self._is_event_name(test.first, names) else None
        return None

    def _hearing(self, name: t.Term | None, body: nodes.Node, names: _Names) -> t.Term:
        before, self._heard = self._heard, name or self._heard
        found = self._term(body, names)
        self._heard = before
        return found

    def _map(self, entries: _Names, at: Location) -> t.Term:
        """It may be a step of a timeline, or a task."""
        if "emit" in entries and "value" in entries:
            self._call_host("emit", [entries["emit"], entries["value"]], at)
        if "cmd" in entries and "params" in entries:
            parameters = either([entries["params"], self._values.holder([(Text("target"), self._owner)])])
            self._call_host("cmd", [entries["cmd"], parameters], at)
        if "secs" in entries:
            self._call_host("wait", [entries["secs"]], at)
        return self._values.holder([(Text(key), value) for key, value in entries.items()])

    def _key(self, step: nodes.Step, names: _Names) -> t.Term:
        if isinstance(step, nodes.Index):
            key = self._term(step.key, names)
            return t.UNKNOWN if isinstance(key, t.Number) and key.value < 0 else key
        return Text(step.name) if isinstance(step, nodes.Property) else t.UNKNOWN

    def _chain(self, root: nodes.Node, steps: Sequence[nodes.Step], names: _Names) -> t.Term:
        found = self._term(root, names)
        for step in steps:
            match root, step:
                case nodes.Name(name="this"), nodes.Property(name=name) if step is steps[0] and found is t.UNKNOWN:
                    found = self._properties.setdefault(name, local(name))
                case _, nodes.Property(name="value") if found is self._event:
                    found = self._values.member(self._host.events, self._heard, step.at)
                case _, nodes.Property(name="timestamp" | "sim_secs") if found is self._event:
                    found = t.TIME
                case _, nodes.Method():
                    found = self._call(step.name, [found, *(self._term(it, names) for it in step.args)], step.at)
                case _:
                    found = self._member(found, self._key(step, names), step.at)
        return found

    def _member(self, holder: t.Term, key: t.Term, at: Location) -> t.Term:
        """Text is looked up at once, so that a table of prims and ports keeps each pair together."""
        is_written_out = isinstance(holder, Holder) and isinstance(key, Text | t.Number)
        known = self._values.members(holder, key) if is_written_out else []
        return known[0] if len(known) == 1 and _is_fixed(known[0]) else self._values.member(holder, key, at)

    def _assign(self, node: nodes.Assign, names: _Names) -> None:
        target, value = self._chain(node.target, node.steps, names), self._term(node.value, names)
        value = self._operation(target, node.operator, value, node.at) if node.operator else value
        match node.target.name, node.steps:
            case "this", [nodes.Property(name=name)]:
                self._given[name].append(value)
            case _, [*steps, last]:
                return self._values.store(self._chain(node.target, steps, names), self._key(last, names), value)
        if isinstance(target, t.Variable):
            self._state(target, value, node.at)
            self._values.assigned[target].append(value)
        return None

    def _operation(self, left: t.Term, operator: str, right: t.Term, at: Location) -> t.Term:
        if isinstance(left, Text) or isinstance(right, Text):
            parts = [it.text for it in (left, right) if isinstance(it, Text)]
            return _joined(parts, 2) if operator == "+" else t.UNKNOWN
        if operator == "+" and (isinstance(left, Holder) or isinstance(right, Holder)):
            items = (self._values.member(it, t.UNKNOWN, at) for it in (left, right))
            return self._values.holder([(t.UNKNOWN, it) for it in items])
        if operator == "%":
            return t.Operation("mod", (left, right))
        if operator in _ORDERS:
            self._state(left, right, at, "this comparison", "condition")
            self._compare(left, right, at)
            self._compare(right, left, at)
        elif operator in ("+", "-"):
            return t.Sum([*t.signed(left, False), *t.signed(right, operator == "-")])
        elif operator == "??":
            return t.Choice([left, right], [t.UNKNOWN])
        elif operator == "*" and (one := t.number_of(left)) is not None and (other := t.number_of(right)) is not None:
            return t.Number(float(one) * other)
        return t.Operation(_OPERATORS[operator], (left, right)) if operator in _OPERATORS else t.UNKNOWN

    def _compare(
        self, value: t.Term, limit: t.Term, at: Location, *, is_size: bool = False, is_written: bool = True
    ) -> None:
        if limit in self._angles and isinstance(value, t.Variable):  # a converted number says which unit it is in
            taken, given = _ANGLES[self._angles[limit]]
            if (unit := re.sub(rf"\b{taken}\b", given, value.unit)) != value.unit:
                self._state(value, t.Variable("", unit, "function"), at, "this comparison", "condition")
        if (number := t.number_of(limit)) is not None and not _is_fixed(value):
            self.comparisons.append(Comparison(value, number, is_size, is_written))

    def _modules(self, alias: str) -> Iterator[rhai.ParsedScript]:
        """Those that the present script may import under that name."""
        for it in self._imports[self._script]:
            if it.alias and it.alias.name == alias:
                path = nodes.literal_value(it.path)
                stem = PurePosixPath(path).stem if isinstance(path, str) else None
                yield from (module for module in self._scripts if stem in (None, PurePosixPath(module.file).stem))

    def _call_host(self, name: str, given: Sequence[t.Term], at: Location) -> t.Term | None:
        return self._host.call(name, given, at, self._program.path)

    def _call(self, name: str, given: Sequence[t.Term], at: Location, modules: Sequence[str] = ()) -> t.Term:
        for script in self._modules(modules[-1]) if modules else [self._script]:
            if function := self._functions.get((script, name, len(given))):
                return self._body(script, function, given) if self._may_read_again(at) else either(given)
        if modules:
            return either(given)
        return self._of_numbers(name, given, at) or self._of_holders(name, given, at) or self._of_host(name, given, at)

    def _of_host(self, name: str, given: Sequence[t.Term], at: Location) -> t.Term:
        return self._call_host(name, given, at) or (either(given) if name in _OPAQUE else t.UNKNOWN)

    def _apply(self, code: t.Term, given: Sequence[t.Term], at: Location) -> t.Term:
        if isinstance(code, _Closure) and self._may_read_again(at):
            return self._run(code.script, code.node, dict(code.names), given)
        return (
            self._call(code.text, given, at) if isinstance(code, Text) and self._may_read_again(at) else either(given)
        )

    def _of_holders(self, name: str, given: Sequence[t.Term], at: Location) -> t.Term | None:
        values = self._values
        match name, given:
            case "Fn", [code]:
                return code
            case "call", [code, *rest]:
                return self._apply(code, rest, at)
            case ("push", [holder, value]) | ("insert" | "pad", [holder, _, value]):
                values.store(holder, t.UNKNOWN, value)
            case "append" | "mixin" | "fill_with" | "splice", [holder, *_, other]:
                values.store(holder, t.UNKNOWN, values.member(other, t.UNKNOWN, at))
            case "values", [holder]:
                return holder
            case "reduce" | "reduce_rev", [holder, code, *first]:
                item, so_far = values.member(holder, t.UNKNOWN, at), local()
                for value in (*first, self._apply(code, [so_far, item], at)):
                    self._state(so_far, value, at)
                return so_far
            case _, [holder, *rest] if name in (*_VISITS, *_PICKS):
                item = values.member(holder, t.UNKNOWN, at)
                result = self._apply(rest[0], [item], at) if rest and name in _VISITS else t.UNKNOWN
                if name in ("map", "find_map"):
                    return values.holder([(t.UNKNOWN, result)]) if name == "map" else result
                return holder if name in _SUBSETS else item if name in _PICKS else None
        return None

    def _of_numbers(self, name: str, given: Sequence[t.Term], at: Location) -> t.Term | None:
        match name, given:
            case ("t_max", [value, *limits, _]) | ("t_range", [value, *limits, _]):
                for limit in limits:
                    self._compare(value, limit, at, is_size=name == "t_max")
                    if name == "t_max":
                        self._compare(value, t.Sum(t.signed(limit, True)), at, is_written=False)
            case "elapsed_seconds", []:
                return t.TIME
            case "parent", [Text(path)]:
                return Text(path.rpartition("/")[0])
            case "PI", []:
                return t.Number(math.pi)
            case "to_degrees" | "to_radians", [angle]:
                turned = t.Operation("*" if name == "to_degrees" else "/", (angle, t.Number(180 / math.pi)))
                if t.number_of(angle):
                    self._angles[turned] = name
                return turned
            case _, [only] if name in _UNCHANGED:
                return only
            case _, [_, *_] if name in _AS_IN_MODELICA:
                self._state(t.UNKNOWN, found := t.Operation(name, given), at, f"this {name}", "condition")
                return found
        return None


def _chained(node: nodes.Operation) -> int:
    """How deep its term is. A sum is flat."""
    return sum(it.operator in (*_OPERATORS, "%", "??") for it in node.terms)


def _joined(texts: Sequence[str], count: int) -> t.Term:
    return Text(whole) if len(texts) == count and len(whole := "".join(texts)) < _LONGEST_TEXT else t.UNKNOWN


def _is_fixed(term: t.Term) -> bool:
    return isinstance(term, Text) or t.number_of(term) is not None
