"""A model's statements in the detail that inference needs: one unknown for each element, assignment and call."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic
from luncosim_runtime.modelica.checks.resolver import Resolver, known
from luncosim_runtime.modelica.checks.statements import Statements, passes
from luncosim_runtime.modelica.checks.table_columns import column_statements
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Scope
from luncosim_runtime.modelica.language.flatten import Model
from luncosim_runtime.modelica.language.instances import Component, Member
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.measures import is_coherent
from luncosim_runtime.modelica.units.solving import contradictions
from luncosim_runtime.modelica.units.terms import Statement

_MOST_ELEMENTS = 32  # a longer array has one unit
_MOST_INLINED = 50_000  # statements, over all calls


def inferred_disagreements(model: Model, declared: Statements, differences: Collection[str]) -> Iterable[Diagnostic]:
    units = {it.unit for it in (*declared.units.values(), *declared.variables.values())}
    if all(map(is_coherent, units)) and not any(map(any, model.context.headings.values())):
        return ()
    stated = _Statements(model, resolver := _Resolver(model.context))
    columns = (it for instance in model.instances() for it in column_statements(instance, resolver, model.context))
    calls = _Calls(stated.bodies)
    flat = [it for each in (*columns, *stated.of_model) for it in calls.inlined(each, ())]
    variables = {it for each in flat for it in t.within(each.left, each.right) if _is_unknown(it)}
    # The standard library's functions share their variables among all calls.
    unknowns = {it for it in variables if isinstance(it, t.Variable) and it.home == "model"}
    return contradictions(flat, unknowns, differences)


def _is_unknown(term: t.Term) -> bool:
    """A parameter that is bound to a number counts as that number."""
    return isinstance(term, t.Variable) and term.is_real and not term.unit and term.value is None


def _joined(parts: Sequence[t.Term]) -> t.Term:
    return t.Choice(
        [
            it
            for part in parts
            for it in (part.options if isinstance(part, t.Choice) and not part.conditions else [part])
        ]
    )


def _is_ones(expression: s.Expression | None) -> bool:
    return isinstance(expression, s.Call) and expression.function.dotted == "ones"


class _Resolver(Resolver):
    def term(self, expression: s.Expression | None, scope: Scope) -> t.Term:
        match term := super().term(expression, scope):
            case t.Choice(parts, []) if isinstance(expression, s.Matrix) and not any(it[1:] for it in expression.rows):
                return _joined(parts)
            case t.Operation("cat", [t.Number(1), *parts]):
                return _joined(parts)
            case t.Operation("*", [t.Variable(unit="", value=1, is_array=True), t.Choice() as other]):
                return t.Operation("sum", [other]) if getattr(expression, "operator", "") == "*" else other
        return t.without_unit_gain(term)

    def _component(self, component: Component) -> t.Term:
        if not isinstance(whole := super()._component(component), t.Variable):
            return whole
        # The standard library has given its gains the unit 1, whatever they convert.
        if whole.unit == "1" and whole.is_constant and component.attributes["unit"].at.source.is_standard:
            whole = replace(whole, unit="")
        if not (whole.is_array and _is_unknown(whole) and whole.home == "model"):
            return whole
        match self._context.state(component).shape:
            case [_] if whole.is_constant and component.binding and _is_ones(component.binding.modification.binding):
                return replace(whole, value=1)
            case [size] if 0 < size <= _MOST_ELEMENTS:
                return t.Choice([replace(whole, name=f"{whole.name}[{at + 1}]", is_array=False) for at in range(size)])
        return t.UNKNOWN if whole.is_constant and len(component.dimensions) > 1 else whole

    def _within(self, member: Member | None, parts: Sequence[s.Part], scope: Scope) -> t.Term:
        found = super()._within(member, parts, scope)
        is_picked = any(isinstance(it, s.Constant) for it in parts[-1].subscripts)
        is_whole = isinstance(found, t.Variable) and found.is_array and _is_unknown(found)
        return t.UNKNOWN if is_picked and is_whole else found  # that element may be unlike the rest


class _Statements(Statements):
    _is_algorithm = False

    def _section(self, section: s.Section, scope: Scope) -> Iterator[Statement]:
        self._is_algorithm = section.is_algorithm
        return super()._section(section, scope)

    def _declared(self, component: Component, variable: t.Term) -> Iterator[Statement]:
        for whole in super()._declared(component, variable):
            yield from self._by_parts(whole)

    def _loop(self, loop: s.For, scope: Scope) -> Iterable[Scope]:
        is_outermost = not scope.indices and all(it.range and known(it.range, scope) for it in loop.indices)
        each = list(islice(passes(loop.indices, scope), _MOST_ELEMENTS + 1)) if is_outermost else []
        return each if 0 < len(each) <= _MOST_ELEMENTS else super()._loop(loop, scope)

    def _body(self, body: s.Body, scope: Scope) -> Iterator[Statement]:
        """A variable that is assigned again may hold another unit until then."""
        if not self._is_algorithm:
            yield from super()._body(body, scope)
            return
        steps = [(node, list(Statements._body(self, (node,), scope))) for node in body]
        last = {it.left: it for node, found in steps if isinstance(node, s.Equality) for it in found}
        versions: dict[t.Term, t.Term] = {}
        for node, found in steps:
            for it in found:
                right = _mapped(it.right, lambda term: versions.get(term, term))
                if isinstance(node, s.Equality) and isinstance(it.left, t.Variable) and _is_unknown(it.left):
                    versions[it.left] = it.left if last[it.left] is it or it.left.is_array else replace(it.left)
                yield replace(it, left=versions.get(it.left, it.left), right=right)


class _Calls:
    def __init__(self, bodies: dict[str, list[Statement]]) -> None:
        self._bodies, self._room = bodies, _MOST_INLINED

    def inlined(self, statement: Statement, callers: tuple[str, ...]) -> list[Statement]:
        """With the body of each function that it calls, over variables of that call's own."""
        found: list[Statement] = []

        def result(call: t.Term) -> t.Term:
            if not isinstance(call, t.Call):
                return call
            body = self._bodies.get(call.function, []) if call.function not in callers and self._room > 0 else []
            self._room -= len(body)
            copies: dict[t.Term, t.Term] = {}

            def own(term: t.Term) -> t.Term:
                is_local = isinstance(term, t.Variable) and term.home == "function" and _is_unknown(term)
                return copies.setdefault(term, replace(term, home="model")) if is_local else term

            given = {taker for taker, _ in call.arguments}
            found.extend(Statement(own(taker), value, statement.at) for taker, value in call.arguments)
            for it in (it for it in body if it.kind != "binding" or it.left not in given):
                copy = replace(it, left=_mapped(it.left, own), right=_mapped(it.right, own))
                found.extend(self.inlined(copy, (*callers, call.function)))
            return own(call.results[0]) if call.results else t.UNKNOWN

        if statement.is_ruled_out:
            return []
        whole = replace(statement, left=_mapped(statement.left, result), right=_mapped(statement.right, result))
        return [*found, whole]


def _mapped(term: t.Term, change: Callable[[t.Term], t.Term]) -> t.Term:
    """From its innermost parts outwards."""

    def each(parts: Iterable[t.Term]) -> list[t.Term]:
        return [_mapped(it, change) for it in parts]

    match term:
        case t.Sum(summands):
            term = t.Sum([it for part, negated in summands for it in t.signed(_mapped(part, change), negated)])
        case t.Operation(name, [_, *_] as operands):
            term = t.Operation(name, each(operands))
        case t.Choice(options, conditions):
            term = t.Choice(each(options), each(conditions))
        case t.Call(function, arguments):
            term = t.Call(function, [(taker, _mapped(it, change)) for taker, it in arguments], term.results)
    return change(term)
