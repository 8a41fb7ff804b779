"""What a model states, in one form: equations, bindings, connections, assignments and conditions."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from luncosim_runtime.modelica.checks.resolver import Resolver, known, over_any
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Scope
from luncosim_runtime.modelica.language.flatten import Model
from luncosim_runtime.modelica.language.instances import Component, Instance
from luncosim_runtime.modelica.language.tensors import scalar
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.terms import Statement


class Statements:
    def __init__(self, model: Model, resolver: Resolver | None = None) -> None:
        self._context, self._resolver = model.context, resolver or Resolver(model.context)
        instances, components = model.instances(), model.variables()
        members = map(self._resolver.member, components)
        self.variables = {it.name: it for it in members if isinstance(it, t.Variable)}
        self.of_model = list(self._of(components, instances))
        self.bodies: dict[str, list[Statement]] = {}  # by the function's name
        self.units = self._resolver.units
        called, done = self._resolver.functions, 0
        while bodies := list(called.values())[done:]:  # reading one may call others
            done = len(called)
            own = [it for it in bodies if not all(layer.definition.at.source.is_standard for layer in it.layers)]
            self.bodies |= {it.cls.name: list(self._of(it.components, [it])) for it in own}
        self.of_functions = [it for body in self.bodies.values() for it in body]

    def _of(self, components: Sequence[Component], instances: Sequence[Instance]) -> Iterator[Statement]:
        for component in components:
            if component.primitive == "Real" and (variable := self._resolver.member(component)) is not t.UNKNOWN:
                yield from self._declared(component, variable)
            elif component.primitive == "Boolean" and (bound := component.binding) and bound.modification.binding:
                yield Statement(t.UNKNOWN, self._resolver.given_by(bound), bound.modification.binding.at, "condition")
        for layer in (it for instance in instances for it in instance.layers):
            for section in layer.definition.sections:
                found = self._section(section, Scope(self._context, layer))
                yield from (replace(it, is_initial=True) for it in found) if section.is_initial else found

    def _section(self, section: s.Section, scope: Scope) -> Iterator[Statement]:
        return self._body(section.body, scope)

    def _loop(self, loop: s.For, scope: Scope) -> Iterable[Scope]:
        return passes(loop.indices, scope) if _picks_parts(loop.body) else [over_any(loop.indices, scope)]

    def _declared(self, component: Component, variable: t.Term) -> Iterator[Statement]:
        attributes = {name: component.attributes.get(name) for name in ("start", "min", "max")}
        for name, modifier in {"binding": component.binding, **attributes}.items():
            if modifier and (value := modifier.modification.binding):
                stated = Statement(variable, self._resolver.given_by(modifier), value.at)
                yield replace(stated, kind=name if name in ("binding", "start") else "bound")

    def _body(self, body: s.Body, scope: Scope) -> Iterator[Statement]:
        def term(expression: s.Expression) -> t.Term:
            return self._resolver.term(expression, scope)

        for node in body:
            match node:
                case s.Equality(at, s.Outputs(_, targets), right) if isinstance(call := term(right), t.Call):
                    for place, target in enumerate(targets):
                        if target:
                            yield Statement(term(target), replace(call, results=call.results[place:]), at)
                case s.Equality(at, left, right):
                    yield from self._by_parts(Statement(term(left), term(right), at))
                case s.Connect(at, left, right):
                    yield from self._by_parts(Statement(term(left), term(right), at, "connection"))
                case s.Call(at, function, [state, value]) if function.dotted == "reinit":
                    yield Statement(term(state), term(value), at)
                case s.Call(at):
                    yield Statement(t.UNKNOWN, term(node), at, "condition")
                case s.If(_, branches, otherwise):
                    yield from self._branches(branches, otherwise, scope)
                case s.When(_, branches):
                    yield from self._branches(branches, (), scope)
                case s.While(_, condition, inner):
                    yield from self._branches([(condition, inner)], (), scope)
                case s.For(_, _, inner):
                    for each in self._loop(node, scope):
                        yield from self._body(inner, each)

    def _branches(
        self, branches: Sequence[tuple[s.Expression, s.Body]], otherwise: s.Body, scope: Scope
    ) -> Iterator[Statement]:
        is_decided = False
        for condition, body in (*branches, (None, otherwise)):
            if condition:
                yield Statement(t.UNKNOWN, self._resolver.term(condition, scope), condition.at, "condition")
            holds = known(condition, scope) if condition and not is_decided else None
            is_ruled_out = is_decided or (holds is not None and not any(holds.items))
            yield from (replace(it, is_ruled_out=True) if is_ruled_out else it for it in self._body(body, scope))
            is_decided |= holds is not None and not is_ruled_out

    def _by_parts(self, whole: Statement) -> Iterator[Statement]:
        """One for each field of two records, and for each element of an array that is written out."""
        match whole.left, whole.right:
            case t.Record(instance), t.Record() as other:
                for it in instance.components:
                    if whole.kind == "equation" or it.variability not in ("parameter", "constant"):
                        kind = "flow" if it.kind == "flow" and whole.kind == "connection" else whole.kind
                        sides = self._resolver.member(it), self._resolver.field(other, it.name)
                        yield from self._by_parts(Statement(*sides, whole.at, kind))
            case t.Choice(lefts, []), t.Choice(rights, []) if len(lefts) == len(rights):
                for left, right in zip(lefts, rights, strict=True):
                    yield from self._by_parts(replace(whole, left=left, right=right))
            case t.Choice(lefts, []), t.Variable() | t.Number():
                yield from (replace(whole, left=it) for it in lefts)
            case left, right if whole.kind == "equation" or t.UNKNOWN not in (left, right):
                yield whole


def _picks_parts(body: s.Body) -> bool:
    """Whether each pass of a loop may read other components. An array of numbers is one variable."""
    names = (it for it in s.descendants(body) if isinstance(it, s.Name | s.Connect))
    return any(isinstance(it, s.Connect) or any(part.subscripts for part in it.parts[:-1]) for it in names)


def passes(indices: Sequence[s.Index], scope: Scope) -> Iterator[Scope]:
    if not indices:
        yield scope
    elif (values := known(indices[0].range, scope) if indices[0].range else None) and len(values.shape) == 1:
        for item in values.items:
            inner = replace(scope, indices={**scope.indices, indices[0].name: scalar(values.type, item)})
            yield from passes(indices[1:], inner)
    else:
        yield from passes(indices[1:], over_any(indices[:1], scope))
