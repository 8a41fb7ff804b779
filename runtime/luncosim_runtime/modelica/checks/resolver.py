"""From an expression's syntax to the variables that it reads."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import Literal

from casadi import SX
from msgspec.structs import replace

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica.language import ports, references
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Context, Scope
from luncosim_runtime.modelica.language.instances import Class, Component, Instance, Member, Modifier
from luncosim_runtime.modelica.language.tensors import MistakeError, Tensor, scalar
from luncosim_runtime.modelica.language.variables import FIXED, UndefinedStringError, real_component
from luncosim_runtime.modelica.units import terms as t

# Flattening does not look into a branch that the parameters rule out, so that may hold anything.
_MISTAKES = (InputError, MistakeError, UndefinedStringError)
_SIGNS = ("+", "-", ".+", ".-")
_PLAIN_CALLS = ("size", "div", "mod", "min", "max", "integer")
ANY_INDEX = Tensor("Integer", (0,), ())  # of a loop that is read once for all its passes


def known(expression: s.Expression, scope: Scope) -> Tensor | None:
    """Its value, if flattening has already fixed all that it depends on."""
    if scope.layer.instance.is_local:
        return None
    for node in s.descendants(expression):
        if isinstance(node, s.Call) and node.function.dotted not in _PLAIN_CALLS:
            return None
        if isinstance(node, s.Name) and scope.indices.get(node.parts[0].name) is ANY_INDEX:
            return None
    with suppress(*_MISTAKES):
        value = scope.value(expression)
        return None if SX in map(type, value.items) else value
    return None


def over_any(indices: Sequence[s.Index], scope: Scope) -> Scope:
    return replace(scope, indices={**scope.indices, **{it.name: ANY_INDEX for it in indices}})


def _array(items: Sequence[t.Term]) -> t.Term:
    return t.Choice(items) if items else t.UNKNOWN


class Resolver:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._terms: dict[Component, t.Term] = {}
        self._bindings: dict[object, t.Term] = {}
        self.units: dict[s.Span, t.Variable] = {}  # by where each is written
        self.functions: dict[s.Definition, Instance] = {}  # those that have been called

    def term(self, expression: s.Expression | None, scope: Scope) -> t.Term:
        match expression:
            case s.Name():
                with suppress(*_MISTAKES):
                    return self._name(expression, scope)
            case s.Constant(_, int() | float() as value) if not isinstance(value, bool):
                return t.Number(value)
            case s.Binary(_, operator, left, right):
                if operator in _SIGNS:
                    return self._sum(expression, scope)
                return t.Operation(operator.removeprefix("."), (self.term(left, scope), self.term(right, scope)))
            case s.Unary(_, operator, operand):
                inner = self.term(operand, scope)
                return t.Sum(t.signed(inner, operator == "-")) if operator in _SIGNS else t.Operation("", (inner,))
            case s.Conditional():
                conditions, options = [], []
                while isinstance(expression, s.Conditional):
                    conditions.append(self.term(expression.condition, scope))
                    options.append(self.term(expression.then, scope))
                    expression = expression.otherwise
                return t.Choice([*options, self.term(expression, scope)], conditions)
            case s.Array(_, items) | s.Outputs(_, items):
                return _array([self.term(it, scope) for it in items])
            case s.Matrix(_, rows):
                return _array([self.term(it, scope) for row in rows for it in row])
            case s.Comprehension(_, body, indices):
                return t.Choice([self.term(body, over_any(indices, scope))])
            case s.Subscripted(_, base):
                whole = self.term(base, scope)
                return t.Operation("", (whole,)) if isinstance(whole, t.Choice) else whole
            case s.Call():
                with suppress(*_MISTAKES):
                    return self._call(expression, scope)
        return t.UNKNOWN

    def given_by(self, modifier: Modifier) -> t.Term:
        expression = modifier.modification.binding
        if (place := (expression, modifier.layer)) not in self._bindings:
            self._bindings[place] = self.term(expression, Scope(self._context, modifier.layer))
        term = self._bindings[place]
        for pick in modifier.picks:
            if isinstance(pick, str):
                term = self.field(term, pick)
            elif isinstance(term, t.Choice) and not term.conditions and len(term.options) > 1:
                index, shape = pick
                term = term.options[index[0]] if shape == (len(term.options),) else t.UNKNOWN
        return term

    def field(self, holder: t.Term, name: str) -> t.Term:
        return self.member(holder.instance.member(name)) if isinstance(holder, t.Record) else t.UNKNOWN

    def member(self, member: Member | None) -> t.Term:
        if not isinstance(member, Component):
            return t.UNKNOWN
        if member not in self._terms:
            self._terms[member] = t.UNKNOWN
            with suppress(*_MISTAKES):
                real = real_component(member)
                if not (self._is_absent(member) or self._is_absent(real)):
                    self._terms[member] = self._component(member) if real is member else self.member(real)
        return self._terms[member]

    def _is_absent(self, component: Component) -> bool:
        return component.condition is not None and not self._context.state(component).is_present

    def _component(self, component: Component) -> t.Term:
        owner, context = component.owner, self._context
        if not component.primitive:
            if not owner.is_simulated or owner.is_local:
                return t.Record(component.instance())
            if not (value := context.state(component).value):
                return t.UNKNOWN
            records = [t.Record(it.instance) if hasattr(it, "instance") else t.UNKNOWN for it in value.items]
            return _array(records) if value.shape else records[0]
        home: Literal["model", "package", "function"]
        home = "function" if owner.is_local else "model" if owner.is_simulated else "package"
        is_constant, unit, is_level = component.variability in FIXED, "", None
        with suppress(*_MISTAKES):
            unit, is_level = ports.unit_of(component, context), ports.is_level(component, context)
        number = None
        if is_constant and (binding := component.binding):
            nodes = s.descendants(binding.modification.binding) if not component.dimensions else None
            if nodes and not any(isinstance(it, s.Name) for it in nodes):
                number = t.number_of(self.given_by(binding))
        is_real = component.primitive == "Real"
        traits = is_real, is_constant, is_level, number, bool(component.dimensions)
        variable = t.Variable(component.path, unit, home, component.causality, *traits)
        if unit:
            self.units.setdefault(component.attributes["unit"].at, variable)
        return variable

    def _name(self, name: s.Name, scope: Scope) -> t.Term:
        if name.parts[0].name in scope.indices and not name.is_global:
            return t.UNKNOWN
        member, position = references.head(name, scope)
        if member is None and name.dotted == "time":
            return t.TIME
        return self._within(member, name.parts[position:], scope)

    def _within(self, member: Member | None, parts: Sequence[s.Part], scope: Scope) -> t.Term:
        def rest(holder: t.Term) -> t.Term:
            if len(parts) == 1:
                return holder
            inner = holder.instance.member(parts[1].name) if isinstance(holder, t.Record) else None
            return self._within(inner, parts[1:], scope)

        whole = self.member(member)
        if not (isinstance(whole, t.Choice) and isinstance(member, Component)):
            return rest(whole)
        shape = self._context.state(real_component(member)).shape or ()
        found = [rest(whole.options[at]) for at in _positions(shape, parts[0].subscripts, scope)]
        return found[0] if len(found) == 1 else _array(found)

    def _sum(self, expression: s.Expression, scope: Scope) -> t.Sum:
        """Without recursion, since a sum may have thousands of terms."""
        parts = []
        while isinstance(expression, s.Binary) and expression.operator in _SIGNS:
            parts.append((expression.right, expression.operator.endswith("-")))
            expression = expression.left
        parts.append((expression, False))
        return t.Sum([it for part, negated in reversed(parts) for it in t.signed(self.term(part, scope), negated)])

    def _call(self, call: s.Call, scope: Scope) -> t.Term:
        given = [self.term(it, scope) for it in call.arguments]
        named = {name: self.term(it, scope) for name, it in call.named.items()}
        function = references.callee(call.function, scope)
        if function is None or function is scope.layer.root.predefined["Clock"]:
            return t.Operation(call.function.dotted, [*given, *named.values()])
        if not isinstance(function, Class) or function.definition.kind != "function" or call.is_partial:
            return t.Operation("", [*given, *named.values()])
        if function.name.rpartition(".")[0] == "Modelica.Math":
            return t.Operation(function.definition.name, [*given, *named.values()])
        body = function.static
        self.functions.setdefault(function.definition, body)
        inputs, outputs = (
            [self.member(it) for it in body.components if it.causality == side and not it.is_protected]
            for side in ("input", "output")
        )
        by_name = ((self.member(body.member(name)), it) for name, it in named.items())
        return t.Call(function.name, [*zip(inputs, given, strict=False), *by_name], outputs)


def _positions(shape: Sequence[int], subscripts: Sequence[s.Expression], scope: Scope) -> list[int]:
    """Of the elements that the subscripts may choose."""
    found = [0]
    for axis, size in enumerate(shape):
        chosen: Sequence[int] = range(size)
        if axis < len(subscripts) and not isinstance(subscripts[axis], s.Colon):
            value = known(subscripts[axis], replace(scope, end=scalar("Integer", size)))
            if value and value.type not in ("Real", "String"):
                first = 0 if value.type == "Boolean" else 1
                chosen = [int(it) - first for it in value.items if first <= it < size + first]
        found = [before * size + at for before, at in product(found, chosen)]
    return found
