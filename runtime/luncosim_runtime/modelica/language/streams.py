"""`stream` variables: what flows into a connector is the mixture of what flows out of the others."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from luncosim_runtime.modelica.language import scalars, switches
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.connections import Connections, End, named_elements
from luncosim_runtime.modelica.language.context import Context, Pair, Scope
from luncosim_runtime.modelica.language.scalars import Scalar
from luncosim_runtime.modelica.language.tensors import MistakeError, Tensor
from luncosim_runtime.modelica.language.variables import attribute

_LEAST_FLOW = 1e-10  # keeps a mixture defined when nothing flows


class Streams:
    def __init__(self, connections: Connections, context: Context) -> None:
        self._connections, self._context = connections, context
        context.connection_queries |= dict.fromkeys(("inStream", "actualStream"), self._query)

    @cached_property
    def _groups(self) -> dict[End, Sequence[End]]:
        groups = self._connections.sets.groups()
        return {end: group for group in groups if group[0].component.kind == "stream" for end in group}

    def equations(self) -> Iterator[Pair]:
        for end in (it for it in self._groups if not it.is_inside):
            yield Pair(self._connections.value(end), self._mixture(end), "Real", self._connections.places[end])

    def _query(self, node: s.Call, scope: Scope) -> Tensor:
        name = node.arguments[0]
        assert isinstance(name, s.Name)

        def value(item: object) -> Scalar:
            if not isinstance(item, tuple) or item[0].kind != "stream":
                raise MistakeError(f"{name.at.text} is not a stream variable", "name one")
            end = End(item[0], item[1], True)
            if node.function.dotted == "inStream":
                return self._mixture(end)
            enters = switches.relation(">", self._connections.value(_flow(end)), 0, scope, node.at)
            return scalars.choose(enters, self._mixture(end), self._connections.value(end))

        return named_elements(name, scope).map(value, "Real")

    def _mixture(self, end: End) -> Scalar:
        others = [it for it in self._groups.get(end, ()) if it != end]
        givers = [it for it in others if self._can_give(it)] or others
        value = self._connections.value
        given = [value(it) if it.is_inside else self._mixture(it._replace(is_inside=True)) for it in givers]
        if len(given) < 2:
            return given[0] if given else value(end)
        weights = [
            scalars.larger(-value(_flow(it)) if it.is_inside else value(_flow(it)), _LEAST_FLOW) for it in givers
        ]
        return scalars.divide(scalars.total(map(scalars.multiply, weights, given)), scalars.total(weights))

    def _can_give(self, end: End) -> bool:
        limit = attribute(_flow(end).component, "min" if end.is_inside else "max", self._context)
        return (
            not limit or not isinstance(bound := limit.item, int | float) or (bound < 0 if end.is_inside else bound > 0)
        )


def _flow(end: End) -> End:
    owner = end.component.owner
    while owner.parent and owner.kind != "connector":
        owner = owner.parent
    flows = [it for it in owner.components if it.kind == "flow"]
    if len(flows) != 1 or flows[0].dimensions:
        raise MistakeError(f"the connector of {end.component.path} needs exactly one scalar flow", "give it one")
    return End(flows[0], 0, end.is_inside)
