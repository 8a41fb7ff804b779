"""`connect`: potentials that are joined are equal, and flows add up to zero."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from math import prod
from operator import ne
from typing import NamedTuple

from luncosim_runtime.modelica.language import buses, functions, loops, references, scalars, subscripts
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.algorithms import condition_of
from luncosim_runtime.modelica.language.builtins import Site
from luncosim_runtime.modelica.language.context import Context, Pair, Part, Scope, locating
from luncosim_runtime.modelica.language.instances import Class, Component
from luncosim_runtime.modelica.language.scalars import Scalar
from luncosim_runtime.modelica.language.spanning import Graph
from luncosim_runtime.modelica.language.tensors import Item, MistakeError, Tensor, check_shapes, scalar, stack
from luncosim_runtime.modelica.language.variables import (
    FIXED,
    is_present,
    settled_item,
    shape_of,
    type_of,
    value_of,
    whole_number,
)
from luncosim_runtime.modelica.translate.sets import Sets

_GRAPH_CALLS = ("Connections.branch", "Connections.root", "Connections.potentialRoot")


class End(NamedTuple):
    """One scalar of a connector, as its own model sees it or as the model around that does."""

    component: Component
    element: int
    is_inside: bool  # of a component, in the model that connects it


@cache
def is_wiring(node: s.Node) -> bool:
    """Whether it is or holds a `connect`, or an operator that builds the graph of overdetermined connectors."""
    if isinstance(node, s.For):
        return any(map(is_wiring, node.body))
    if isinstance(node, s.If | s.When):
        bodies = [*(body for _, body in node.branches), node.otherwise if isinstance(node, s.If) else ()]
        return any(is_wiring(it) for body in bodies for it in body)
    return isinstance(node, s.Connect) or (isinstance(node, s.Call) and node.function.dotted in _GRAPH_CALLS)


def _wiring(body: s.Body, scope: Scope) -> Iterator[tuple[s.Node, Scope]]:
    for node in filter(is_wiring, body):
        with locating(node.at):
            if isinstance(node, s.For):
                found = [it for each in loops.passes(node.indices, node.body, scope) for it in _wiring(node.body, each)]
            elif isinstance(node, s.If):
                found = list(_wiring(_chosen(node, scope), scope))
            elif isinstance(node, s.When) or scope.momentary:
                raise MistakeError("connections cannot change during a run", "move them out of the `when`")
            else:
                found = [(node, scope)]
        yield from found


def _chosen(node: s.If, scope: Scope) -> s.Body:
    for test, body in node.branches:
        condition = settled_item(condition_of(test, scope), scope.context)
        if not scalars.is_false(condition):
            if not scalars.is_true(condition):
                raise MistakeError("connections cannot change during a run", "make the condition one of parameters")
            return body
    return node.otherwise


def _elements(component: Component, context: Context) -> Tensor:
    """Of a variable, each is the variable and a position in it."""
    scope = Scope(context, component.layer)
    if not component.primitive:
        return value_of(component, scope)
    shape = shape_of(component, scope)
    return Tensor(type_of(component), shape, [(component, at) for at in range(prod(shape))])


def named_elements(name: s.Name, scope: Scope) -> Tensor:
    found, outer = references.components(name, scope)
    parts = [_elements(it, scope.context) for it in found]
    if given := name.parts[-1].subscripts:
        places = [subscripts.places(it.shape, given, scope, name.at) for it in parts]
        if any(len(options) != 1 or not scalars.is_true(options[0][0]) for it in places for options in it.options):
            raise MistakeError(f"the subscripts of {name.at.text} can change", "compute them from parameters")
        parts = [subscripts.read(*each) for each in zip(parts, places, strict=True)]
    return stack(parts, outer) if outer else parts[0]


def _path(item: Item) -> str:
    return item.instance.path[:-1] if isinstance(item, Part) else item[0].path


def _is_connector(component: Component) -> bool:
    holder = component.owner.component
    return component.cls.definition.kind == "connector" or bool(holder and _is_connector(holder))


def _constraint(component: Component) -> Class | None:
    found = component.cls.static.member("equalityConstraint")
    return found if isinstance(found, Class) else None


class Connections:
    def __init__(self, sections: Sequence[tuple[s.Body, Scope]], context: Context) -> None:
        self._context, self._graph = context, Graph()
        self.sets = Sets[End]()
        self.places: dict[End, s.Span] = {}
        self.equations: list[Pair] = []
        self._uses = Counter[object]()
        self._optional: list[tuple[Component, Component, tuple[bool, bool], Scope, s.Span]] = []
        wiring = [it for body, scope in sections for it in _wiring(body, scope)]
        connects = [(node, scope) for node, scope in wiring if isinstance(node, s.Connect)]
        self.on_buses = buses.expand(connects, context) if context.has_buses else set()
        for node, scope in wiring:
            with locating(node.at), suppress(references.AbsentError):
                if isinstance(node, s.Connect):
                    try:
                        self._connect(node, scope)
                    except references.AbsentError:
                        context.idle_connects.append((node, scope))
                elif isinstance(node, s.Call):
                    self._add_to_graph(node, scope)
        self._close_graph()
        context.connection_queries |= {
            "cardinality": self._cardinality,
            "Connections.isRoot": lambda node, scope: scalar(
                "Boolean", int(not self._graph.depths.get(_node(node.arguments[0], scope), 1))
            ),
            **dict.fromkeys(("rooted", "Connections.rooted"), self._rooted),
        }

    def _connect(self, node: s.Connect, scope: Scope) -> None:
        ends, insides = [], []
        for name in (node.left, node.right):
            ends.append(named_elements(name, scope))
            first = references.head(name, scope)[0]
            assert isinstance(first, Component)
            insides.append(first.cls.definition.kind != "connector" or "outer" in first.prefixes)
        for name in (node.left, node.right):
            for component in references.components(name, scope)[0][:1]:
                if not _is_connector(component):
                    raise MistakeError(f"{name.at.text} is not a connector", "use an equation, or a connector class")
        self._uses.update(it.instance if isinstance(it, Part) else it for end in ends for it in end.items)
        self._join(ends[0], ends[1], (insides[0], insides[1]), scope, node.at)

    def _join(self, left: Tensor, right: Tensor, insides: tuple[bool, bool], scope: Scope, at: s.Span) -> None:
        if left.items or right.items:
            check_shapes(left, right)
        for one, other in zip(left.items, right.items, strict=True):
            if isinstance(one, Part) and isinstance(other, Part):
                self._join_parts(one, other, insides, scope, at)
                continue
            if left.type != right.type or _sort(one[0]) != _sort(other[0]):
                raise MistakeError(f"{_path(one)} and {_path(other)} are of different kinds", "join like to like")
            ends = End(one[0], one[1], insides[0]), End(other[0], other[1], insides[1])
            self.sets.join(*ends)
            for end in ends:
                self.places.setdefault(end, at)
                self._context.state(end.component).reads += 1

    def _join_parts(self, one: Part, other: Part, insides: tuple[bool, bool], scope: Scope, at: s.Span) -> None:
        first, second = ({it.name: it for it in self._members(part)} for part in (one, other))
        if first.keys() != second.keys():
            carried = " against ".join(", ".join(it) or "nothing" for it in (first, second))
            what = f"{_path(one)} and {_path(other)} are different kinds of connector ({carried})"
            raise MistakeError(what, "join like to like")
        for name, component in first.items():
            if _constraint(component):
                self._optional.append((component, second[name], insides, scope, at))
            else:
                left, right = (_elements(it, self._context) for it in (component, second[name]))
                self._join(left, right, insides, scope, at)

    def _members(self, part: Part) -> Iterator[Component]:
        is_bus = buses.is_bus(part.instance)
        return (
            it
            for it in part.instance.components
            if is_present(it, self._context) and (not is_bus or it in self.on_buses)
        )

    def _add_to_graph(self, node: s.Call, scope: Scope) -> None:
        site, given = Site(node.function.dotted, scope, node.at), [*node.arguments, *node.named.values()]
        kind = site.name.partition(".")[2]
        site.need(len(given) in {"branch": (2,), "root": (1,), "potentialRoot": (1, 2)}[kind], "other arguments")
        first = _node(given[0], scope)
        if kind == "branch":
            self._graph.branches[first, _node(given[1], scope)] = node.at
        elif kind == "root":
            self._graph.roots[first] = node.at
        else:
            priority = whole_number(scope.value(given[1]), self._context, "a priority") if given[1:] else 0
            site.need(priority >= 0, "a priority of 0 or more")
            self._graph.candidates.append((priority, first))

    def _close_graph(self) -> None:
        cut = self._graph.cut([((one.path, other.path), at) for one, other, *_, at in self._optional])
        for number, (one, other, insides, scope, at) in enumerate(self._optional):
            with locating(at):
                if number in cut and (constraint := _constraint(one)):
                    both = [value_of(it, scope) for it in (one, other)]
                    (residues,) = functions.call(constraint, both, {}, Site("equalityConstraint", scope, at))
                    self.equations += [Pair(it, 0, "Real", at) for it in residues.items]
                else:
                    self._join(_elements(one, self._context), _elements(other, self._context), insides, scope, at)

    def _cardinality(self, node: s.Call, scope: Scope) -> Tensor:
        name = node.arguments[0]
        assert isinstance(name, s.Name)
        if not all(map(_is_connector, references.components(name, scope)[0])):
            raise MistakeError(f"{name.at.text} is not a connector", "name one")
        item = named_elements(name, scope).item
        return scalar("Integer", self._uses[item.instance if isinstance(item, Part) else item])

    def _rooted(self, node: s.Call, scope: Scope) -> Tensor:
        if (found := self._graph.is_rooted(_node(node.arguments[0], scope))) is None:
            raise MistakeError(f"{node.arguments[0].at.text} does not begin exactly one branch", "give it one")
        return scalar("Boolean", int(found))

    def value(self, end: End) -> Scalar:
        return value_of(end.component, Scope(self._context, end.component.layer)).items[end.element]

    def balance(self, variables: Sequence[Component]) -> Iterator[Pair]:
        """The equations of all connections, and a flow of zero where there is none."""
        yield from self.equations
        for first, *rest in self.sets.groups():
            component = first.component
            if component.kind == "flow":
                flows = (self.value(it) if it.is_inside else -self.value(it) for it in (first, *rest))
                yield Pair(scalars.total(flows), 0, "Real", self.places[first])
            elif component.variability in FIXED:
                for end in rest:
                    differ = scalars.compare(ne, self.value(first), self.value(end))
                    message = (
                        f"{component.path} and {end.component.path} are connected, and differ; give them one value"
                    )
                    Scope(self._context, component.layer).check(differ, [message], self.places[end])
            elif not component.kind:
                yield from (Pair(self.value(first), self.value(it), type_of(component), self.places[it]) for it in rest)
        for component in (it for it in variables if it.kind == "flow" and _is_connector(it)):
            ends = (End(component, at, True) for _, at in _elements(component, self._context).items)
            yield from (Pair(self.value(it), 0, "Real", component.at) for it in ends if it not in self.sets)


def _sort(component: Component) -> tuple[str, str]:
    return component.kind, component.variability if component.variability in FIXED else ""


def _node(name: s.Expression, scope: Scope) -> str:
    found = references.components(name, scope)[0] if isinstance(name, s.Name) else []
    if len(found) != 1 or not _constraint(found[0]) or not _is_connector(found[0]):
        raise MistakeError(f"{name.at.text} is no overdetermined variable of a connector", "name one")
    return found[0].path
