"""The units that a script gives to the host's functions, and gets from them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from luncosim_core.diagnostics import Location
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.packing import Equation
from luncosim_runtime.policy.functions.signatures import (
    COMMAND_SIGNATURES,
    COMPONENTS,
    LIKE,
    SIGNATURES,
    STATION,
    TIMES,
    Shape,
    Signature,
)
from luncosim_runtime.preflight.access import LISTINGS
from luncosim_runtime.preflight.script_values import ANY_INDEX, Holder, Text, Values, either

Names = set[str] | None  # None stands for any
PortTerms = Callable[[Names, Names, bool], Sequence[t.Variable]]  # of prims, names, and whether they are written
ParameterTerms = Callable[[Names, Names], Sequence[t.Term]]  # of prims and names


class HostCalls:
    def __init__(self, values: Values, ports: PortTerms, parameters: ParameterTerms, columns: dict[str, Shape]) -> None:
        """`columns` are the units of the stations' parameters."""
        station: Shape = {**STATION, "params": columns}
        of_routes = {"route_station": Signature((), station), "route_stations": Signature((), [station])}
        self._signatures = {**SIGNATURES, **of_routes}
        self._values, self._ports, self._parameters = values, ports, parameters
        self.events, self._settings = values.holder(), values.holder()
        self._equations: list[Equation] = []
        self._sets: list[tuple[t.Term, t.Term, t.Term, Location]] = []
        self._writes: list[tuple[t.Term, t.Term, Location]] = []  # a prim, and its pairs of a name and a value

    def equations(self) -> Iterator[Equation]:
        """Once the values are settled."""
        yield from self._equations
        values, sets = self._values, list(self._sets)
        for prim, writes, at in self._writes:
            for pair in values.members(writes, t.UNKNOWN):
                name, value = (either(values.members(pair, t.Number(place))) for place in (0, 1))
                sets.append((prim, name, value, at))
        for prim, name, value, at in sets:
            for port in self._ports_of(prim, name, is_written=True):
                yield Equation(port, value, f"this set of {port.name}", at)

    def call(self, name: str, given: Sequence[t.Term], at: Location, program: str) -> t.Term | None:
        """None if it is not the host's."""
        values = self._values
        match name, given:
            case "get", [prim, key]:
                return self._get(prim, key, at)
            case "set", [prim, key, value]:
                values.store(prim, key, value)  # it may be a map
                self._sets.append((prim, key, value, at))
            case "param", [prim, key, *_]:
                prims = either([prim, Text(program)])
                return values.later(lambda: (*self._parameters(values.texts(prims), values.texts(key)), *given[2:]), at)
            case "emit" | "set_twin_setting", [key, value]:
                values.store(self.events if name == "emit" else self._settings, key, value)
            case "get_twin_setting", [key]:
                return values.member(self._settings, key, at)
            case "cmd" | "query" | "cmd_data", [Text(command), *rest]:
                data = self._command(command, either(rest), at)
                return values.holder([(Text("data"), data)]) if name == "cmd" else data
            case _ if name in self._signatures:
                return self._typed(name, self._signatures[name], given, at)
            case _:
                return None
        return t.UNKNOWN

    def _get(self, prim: t.Term, key: t.Term, at: Location) -> t.Term:
        values = self._values
        if isinstance(key, Text) and (fields := key.text.split("."))[0] in COMPONENTS:
            found = self._made(COMPONENTS[fields[0]], t.UNKNOWN)
            for field in (it for it in fields[1:] if it != "0"):
                found = values.member(found, Text(field), at)
            return found
        if isinstance(prim, Text) and isinstance(key, Text):
            return either(self._ports({prim.text}, {key.text}, False))
        return values.later(lambda: (*values.members(prim, key), *self._ports_of(prim, key, is_written=False)), at)

    def _ports_of(self, prim: t.Term, name: t.Term, *, is_written: bool) -> Sequence[t.Variable]:
        """None if it is an array or a map, which have a `get` and a `set` too."""
        if any(isinstance(it, Holder) for it in self._values.options(prim)):
            return ()
        return self._ports(self._values.texts(prim), self._values.texts(name), is_written)

    def _command(self, name: str, parameters: t.Term, at: Location) -> t.Term:
        def field(key: str) -> t.Term:
            return self._values.member(parameters, Text(key), at)

        if name == "GetPort":
            return self._get(field("api_id"), field("name"), at)
        if name == "SetPort":
            self._sets.append((field("api_id"), field("name"), field("value"), at))
        elif name == "SetPorts":
            self._writes.append((field("target"), field("writes"), at))
        elif name in LISTINGS:  # any port may be at any depth of the reply
            reply = self._values.holder()
            for item in (reply, *self._ports(None, None, False)):
                self._values.store(reply, t.UNKNOWN, item)
            return reply
        return self._typed(name, COMMAND_SIGNATURES.get(name, Signature()), [parameters], at)

    def _typed(self, name: str, signature: Signature, given: Sequence[t.Term], at: Location) -> t.Term:
        taken = [it for pair in zip(signature.takes, given, strict=False) for it in self._taken(*pair, at)]
        alike = [value for unit, value in taken if unit == LIKE]
        self._equations += (Equation(*pair, f"this {name}", at, "condition") for pair in pairwise(alike))
        result = either(alike)
        for unit, value in taken:
            if unit == TIMES:
                result = t.Operation("*", (result, value))
            elif unit != LIKE:
                self._equations.append(Equation(_quantity(unit), value, f"this {name}, which takes {unit}", at))
        return self._made(signature.gives, result)

    def _taken(self, shape: Shape, value: t.Term, at: Location) -> Iterator[tuple[str, t.Term]]:
        if not isinstance(shape, str):
            for key, inner in _entries(shape):
                yield from self._taken(inner, self._values.member(value, key, at), at)
        elif shape:
            yield shape, value

    def _made(self, shape: Shape, like: t.Term) -> t.Term:
        if isinstance(shape, str):
            return like if shape == LIKE else _quantity(shape) if shape else t.UNKNOWN
        return self._values.holder([(key, self._made(inner, like)) for key, inner in _entries(shape)])


def _entries(shape: list[Shape] | dict[str, Shape]) -> Iterable[tuple[t.Term, Shape]]:
    return [(ANY_INDEX, shape[0])] if isinstance(shape, list) else [(Text(key), it) for key, it in shape.items()]


def _quantity(unit: str) -> t.Term:
    return t.Variable("", unit, "function")
