"""A DAE's variables and equations as a flat model."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf, isfinite, nan, prod

import casadi as ca
from casadi import SX
from msgspec.structs import replace
from msgspec.structs import replace as replace_struct

from luncosim_core.diagnostics import Location
from luncosim_runtime.modelica.program import BOUND_SLACK, Declared, Named, Role
from luncosim_runtime.modelica.translate.dae import MAX_SCALARS, Dae, Json, invalid, tagged, unsupported
from luncosim_runtime.modelica.translate.defaults import DEFAULT_SUFFIX, PADDING, drop_supplied, is_default
from luncosim_runtime.modelica.translate.events import Events, family
from luncosim_runtime.modelica.translate.expressions import Evaluator, Scope
from luncosim_runtime.modelica.translate.flat import Check, Delay, Discrete, Equation, Flat, Parameter, Unknown
from luncosim_runtime.modelica.translate.folded import STRUCTURAL, folded_names
from luncosim_runtime.modelica.translate.graphs import components, reachable
from luncosim_runtime.modelica.translate.rewrites import CARRIER_SUFFIX
from luncosim_runtime.modelica.translate.symbolic import either, key, keys_in, resolve, substitute, symbols
from luncosim_runtime.modelica.translate.temperatures import Temperatures
from luncosim_runtime.modelica.translate.tensors import Tensor, element_names, filled, scalar

_STATE_PREFERENCE = {"Never": -16, "Avoid": -8, "Default": 0, "Prefer": 8, "Always": 16}
_SMALLEST_SCALE = 1e-14  # a start value below this only keeps a state off zero
_FREE = "the initial equations decide it"
_SYNCHRONOUS = ("previous", "clock_interval")


def lower(dae: Dae, name: str, at: Location) -> Flat:
    return _Lowering(dae, Flat(name, at)).run()


class _Lowering:
    def __init__(self, dae: Dae, flat: Flat) -> None:
        self._dae = dae
        self._flat = flat
        self._variables: list[Json] = dae.storage["variables"]
        self._evaluator = Evaluator(dae, flat, self._coordinate)
        self._events = Events(dae, flat, self._evaluator)
        self._temperatures = Temperatures(dae)
        self._static = Scope(events=False)
        self._values: dict[tuple[str, int], Tensor] = {}
        self._defaults: set[Equation] = set()
        self._initial_values = {
            entry["target"]: entry["value"]
            for table in ("initial_discrete_values", "initial_parameter_values")
            for entry in dae.storage[table]
        }

    def run(self) -> Flat:
        storage, flat = self._dae.storage, self._flat
        if sum(prod(self._shape(index)) for index in range(len(self._variables))) > MAX_SCALARS:
            raise unsupported(
                f"{flat.name} has over {MAX_SCALARS} scalar variables", "split it into several models", flat.at
            )
        for ownership in storage["clock_ownerships"]:
            if ownership["sampled"]:
                at = self._dae.locate(ownership["provenance"])
                raise unsupported("the clocked `sample(u)` is not supported", "use `when sample(start, period)`", at)
        declared = [index for index, variable in enumerate(self._variables) if variable["name"] != PADDING]
        for index in declared:
            self._declare(index)
        flat.equations += self._equations(storage["continuous_equation_operations"], initial=False)
        flat.initial_equations += self._equations(storage["initialization_equation_operations"], initial=True)
        if len(declared) < len(self._variables):
            drop_supplied(flat, self._defaults)
        self._events.lower(self._own, self._add_discrete, self._has_start, self._initial_values)
        self._sort_parameters()
        self._settle_defaults()
        return flat

    def _shape(self, index: int) -> tuple[int, ...]:
        return self._dae.shape(self._variables[index]["value_type"])

    def _type(self, index: int) -> str:
        return self._dae.scalar_type(self._variables[index]["value_type"])

    def _is_enumeration(self, index: int) -> bool:
        start = self._variables[index]["attributes"].get("start")
        return self._type(index) == "enumeration" or (
            start is not None and "enumeration" in self._dae.nodes[start].fields
        )

    def _names(self, index: int) -> list[Named]:
        variable = self._variables[index]
        at = self._dae.locate(variable["declaration"])
        return [Named(name, at) for name in element_names(variable["name"], self._shape(index))]

    def _attribute(self, index: int, name: str, otherwise: float) -> list[SX]:
        node = self._variables[index]["attributes"].get(name)
        value = scalar(otherwise) if node is None else self._evaluator.value(node, self._static)
        return value.spread(self._shape(index)).numbers

    def _has_start(self, index: int) -> bool:
        """rumoca fills in a missing start value, and gives it the span of the declaration."""
        variable = self._variables[index]
        start = variable["attributes"].get("start")
        return start is not None and self._dae.nodes[start].provenance["span"] != variable["declaration"]["span"]

    def _fixed(self, index: int, otherwise: bool) -> list[bool]:
        flags: list[bool] = self._variables[index]["attributes"].get("fixed") or [otherwise]
        return flags * prod(self._shape(index)) if len(flags) == 1 else flags

    def _is_constant(self, index: int) -> bool:
        """Whether the value is written into the equations. Other parameters stay symbols, settable or not."""
        variable = self._variables[index]
        if variable["role"] not in ("parameter", "constant") or index in self._initial_values:
            return False
        return variable["role"] == "constant" or variable["attributes"]["evaluable"] or self._type(index) == "string"

    def _own(self, kind: str, index: int) -> Tensor:
        """The symbols for a variable's value, `pre` or derivative."""
        if (kind, index) not in self._values:
            variable, shape = self._variables[index], self._shape(index)
            attributes = variable["attributes"]
            if self._is_constant(index):
                node = attributes["start"] if attributes.get("binding") is None else attributes["binding"]
                tensor = filled(shape, 0) if node is None else self._evaluator.value(node, self._static).spread(shape)
            else:
                tensor = Tensor(shape, symbols(variable["name"], prod(shape)))
                if kind != "pre" and variable["role"] in ("state", "algebraic", "output"):
                    self._evaluator.continuous.update(map(key, tensor.items))
                elif kind == "pre" and not variable["role"].startswith("discrete"):
                    self._flat.limits += zip(tensor.items, self._read(index).items, strict=True)
            self._values[kind, index] = tensor
        return self._values[kind, index]

    def _read(self, index: int) -> Tensor:
        """Ports are all floats: a Boolean input is true from 0.5, and an Integer input is rounded."""
        own = self._own("value", index)
        if self._variables[index]["role"] != "input" or self._type(index) == "real":
            return own
        boolean = self._type(index) == "boolean"
        return Tensor(own.shape, [port >= 0.5 if boolean else ca.floor(port + 0.5) for port in own.numbers])

    def _coordinate(self, kind: str, which: Json, at: Location) -> Tensor:
        if kind in ("parameter", "input", "state", "algebraic", "discrete_real", "discrete_value"):
            return self._read(which)
        if kind == "pre_state":
            return self._read(which)  # a pass applies `reinit` last
        if kind.startswith("pre_") or kind == "derivative":
            return self._own(kind.partition("_")[0], which)
        if kind == "time":
            return scalar(self._flat.time)
        if kind == "condition":
            return scalar(self._events.level(which))
        if kind == "delay":
            return self._delay(which, at)
        remedy = "use `when sample(...)` and `pre`" if kind in _SYNCHRONOUS else "judge the end of a run in the scene"
        raise unsupported(f"`{kind.removeprefix('clock_')}()` is not supported", remedy, at)

    def _delay(self, index: int, at: Location) -> Tensor:
        if ("delay", index) not in self._values:
            entry = self._dae.storage["delays"][index]
            kind, timing = tagged(entry["kind"])
            varies = kind != "parameter_delay"
            source = self._evaluator.value(entry["source"], Scope(events=True))
            duration = self._evaluator.value(
                timing["delay_max" if varies else "delay_time"]["expression"], self._static
            ).item
            lag = self._evaluator.value(timing["delay_time"], Scope(events=True)).item if varies else None
            if lag is not None:
                message = ("this delay is ", lag, " s; keep it from 0 to its maximum of ", duration, " s")
                self._flat.checks.append(Check("error", either(lag < 0, lag > duration), message, at))
            delayed = symbols("delayed", len(source.items))
            self._evaluator.continuous.update(map(key, delayed))
            name = Named(self._dae.spelling(entry["provenance"]), at)
            self._flat.delays += [Delay(name, *pair, duration, lag) for pair in zip(delayed, source.items, strict=True)]
            self._values["delay", index] = Tensor(source.shape, delayed)
        return self._values["delay", index]

    def _declare(self, index: int) -> None:
        variable, flat = self._variables[index], self._flat
        role, attributes, names = variable["role"], variable["attributes"], self._names(index)
        if self._type(index) == "string" and role in ("parameter", "constant"):
            flat.declared += [Declared(item.name, "parameter", "", None, item.at, "it is a String") for item in names]
            return
        if self._type(index) in ("string", "record") and names:
            raise unsupported(
                f"the {self._type(index)} variable {variable['name']} is not supported", "use numbers", names[0].at
            )
        own = list(zip(names, self._own("value", index).numbers, strict=True))
        public: Role = "local"
        reason = ""
        if role == "input":
            public = "input"
            flat.inputs += own
        elif role in ("parameter", "constant"):
            public, reason = "parameter", self._add_parameters(index, own)
        else:
            if attributes["causality"] == "output" or self._in_output_record(variable["name"]):
                public = "output"
            if not role.startswith("discrete"):
                self._add_unknowns(index, own)
        source = self._dae.flat["variables"].get(variable["name"], {})
        if role == "input" or "Input" in source.get("causality", ""):
            self._bound(index, own, is_input=True)
        elif public != "parameter" and not self._has_library_bounds(attributes):
            self._bound(index, own, is_input=False)
        is_added = variable["name"].endswith((DEFAULT_SUFFIX, f"{CARRIER_SUFFIX}.value"))
        if source.get("is_protected") or attributes["origin"] != "source" or is_added:
            if public == "parameter":
                reason = "it is protected"
            elif public != "input":
                return
        if public in ("output", "local"):
            flat.outputs += own
        unit = attributes.get("unit") or ""
        modifiable = public == "parameter" and reason in ("", STRUCTURAL) and "[" not in "".join(n.name for n in names)
        literal = self._type(index) if modifiable and not self._is_enumeration(index) else ""
        is_level = self._temperatures.is_level(variable)
        flat.declared += [Declared(item.name, public, unit, None, item.at, reason, literal, is_level) for item in names]

    def _bound(self, index: int, own: list[tuple[Named, SX]], is_input: bool) -> None:
        attributes = self._variables[index]["attributes"]
        if (attributes.get("min") is None and attributes.get("max") is None) or self._is_constant(index):
            return
        bounds = self._attribute(index, "min", -inf), self._attribute(index, "max", inf)
        for (name, value), low, high in zip(own, *bounds, strict=True):
            under, over = (BOUND_SLACK * (1 + ca.fabs(bound)) for bound in (low, high))
            outside = either(value < low - under, value > high + over)
            message = f"{'the input ' * is_input}{name.name} is ", value, "; keep it from ", low, " to ", high
            self._flat.checks.append(Check("error", outside, message, name.at, bounded=name.name * is_input))

    def _has_library_bounds(self, attributes: Json) -> bool:
        """The standard library's types give typical ranges, which its own models leave."""
        nodes = (attributes[name] for name in ("min", "max") if attributes.get(name) is not None)
        return all(self._dae.is_standard(self._dae.nodes[node].provenance) for node in nodes)

    def _in_output_record(self, name: str) -> bool:
        flat = self._dae.flat
        is_output = "Output" in flat["variables"].get(name, {}).get("causality", "")
        return is_output and name.partition(".")[0] in flat["record_instances"]

    def _add_parameters(self, index: int, own: list[tuple[Named, SX]]) -> str:
        """Returns why they cannot be set, if they cannot."""
        variable = self._variables[index]
        attributes = variable["attributes"]
        final = self._dae.flat["variable_final_flags"].get(variable["name"])
        if self._is_constant(index):
            if variable["role"] == "constant":
                return "it is a constant"
            return "it is final" if final else STRUCTURAL
        bound = attributes.get("binding") is not None
        values = self._attribute(index, "binding" if bound else "start", 0)
        free = [not fixed for fixed in self._fixed(index, True)]
        if index in self._initial_values:
            values, bound, free = self._initial_value(index), True, [True] * len(own)
        bounds = zip(self._attribute(index, "min", -inf), self._attribute(index, "max", inf), strict=True)
        if self._type(index) == "boolean":
            bounds = zip([SX(0)] * len(own), [SX(1)] * len(own), strict=True)
        self._flat.parameters += [
            Parameter(name, symbol, value, limits, self._type(index) != "real", is_free, bound, self._has_start(index))
            for (name, symbol), value, limits, is_free in zip(own, values, bounds, free, strict=True)
        ]
        return "it is final" if final else "" if attributes["is_tunable"] else STRUCTURAL

    def _initial_value(self, index: int) -> list[SX]:
        value = self._evaluator.guarded(self._initial_values[index], self._static, self._flat.initial, momentary=True)
        return value.spread(self._shape(index)).numbers

    def _add_unknowns(self, index: int, own: list[tuple[Named, SX]]) -> None:
        variable, flat = self._variables[index], self._flat
        attributes = variable["attributes"]
        is_state = variable["role"] == "state"
        authored = self._has_start(index)
        preference = _STATE_PREFERENCE[attributes["state_select"]] + 4 * is_state + authored
        columns = self._attribute(index, "start", 0), self._attribute(index, "nominal", 1), self._fixed(index, False)
        for position, ((name, symbol), guess, nominal, fixed) in enumerate(zip(own, *columns, strict=True)):
            rank, scale = preference + 2 * fixed, ca.fabs(nominal)
            if is_state and attributes.get("nominal") is None:
                scale = self._scale_of(guess)
            flat.unknowns.append(Unknown(name, symbol, guess, scale, fixed, authored, rank, is_state))
            if is_state:
                flat.derivative_of[len(flat.unknowns) - 1] = len(flat.unknowns)
                rate = self._own("derivative", index).numbers[position]
                flat.unknowns.append(
                    Unknown(Named(f"der({name.name})", name.at), rate, nominal=ca.fabs(nominal), preference=-1)
                )

    def _scale_of(self, start: SX) -> SX:
        """A state that starts far below 1 would otherwise get no error control."""
        size = ca.fabs(start)
        return ca.if_else(size > _SMALLEST_SCALE, ca.fmin(size, 1), 1)

    def _add_discrete(self, index: int, definitions: list[SX]) -> None:
        initialised = index in self._initial_values
        starts = self._initial_value(index) if initialised else self._attribute(index, "start", 0)
        columns = self._names(index), self._own("value", index).items, self._own("pre", index).items, definitions
        self._flat.discretes += [
            Discrete(name, symbol, pre, definition, "variable", start, fixed or initialised)
            for name, symbol, pre, definition, start, fixed in zip(
                *columns, starts, self._fixed(index, False), strict=True
            )
        ]

    def _equations(self, operations: Json, initial: bool) -> Iterator[Equation]:
        scope = Scope(events=not initial)

        def residual(node: int, scope: Scope) -> Tensor:
            if initial:
                return self._evaluator.guarded(node, scope, self._flat.initial, momentary=True)
            return self._evaluator.value(node, scope)

        for kind, operation in map(tagged, operations):
            at = self._dae.locate(operation["provenance"])
            structure = operation if kind == "structured" else None
            for body in operation["bodies"] if structure else [operation["residual"]]:
                equations = [Equation(item, at) for item in family(self._dae, structure, body, scope, residual)]
                if is_default(self._dae, operation):
                    self._defaults.update(equations)
                yield from equations

    def _parameter_needs(self) -> list[list[int]]:
        position = {key(parameter.symbol): at for at, parameter in enumerate(self._flat.parameters)}
        return [[position[used] for used in keys_in(item.value) if used in position] for item in self._flat.parameters]

    def _sort_parameters(self) -> None:
        parameters, needs = self._flat.parameters, self._parameter_needs()
        for block in components(needs):
            if len(block) > 1 or block[0] in needs[block[0]]:
                name = parameters[block[0]].name
                raise invalid(f"the value of {name.name} depends on itself", "break the cycle", name.at)
            if any(parameters[need].free for need in needs[block[0]]):
                parameters[block[0]] = replace(parameters[block[0]], free=True)
        self._flat.parameters = [parameters[block[0]] for block in components(needs)]

    def _settle_defaults(self) -> None:
        """Fill in default values, and fix the parameters whose values are already part of something else."""
        flat = self._flat
        parameters = [item.symbol for item in flat.parameters]
        formulas = {item.name.name: item.symbol for item in flat.parameters if item.bound or item.has_start}
        integral = {variable["name"] for index, variable in enumerate(self._variables) if self._type(index) != "real"}
        folded = folded_names(self._dae.flat, integral, self._evaluator.tables)
        uses: dict[str, list[SX]] = defaultdict(list)
        for index, variable in enumerate(self._variables):
            names = [item.name for item in self._names(index)]
            if variable["role"] == "input" and variable["attributes"].get("binding") is not None:
                values = self._attribute(index, "binding", 0)
                formulas.update(zip(names, values, strict=True))
                uses["an input's default is computed from it"] += values
            elif self._is_constant(index) and self._type(index) != "string":
                formulas.update(zip(names, self._own("value", index).items, strict=True))
            elif variable["role"] == "parameter" and self._type(index) != "string":
                for reason in {folded[name] for name in (variable["name"], *names) if name in folded}:
                    uses[reason] += self._own("value", index).items
        values = resolve(parameters, [SX(nan) if item.free else item.value for item in flat.parameters])
        numbers = substitute(list(formulas.values()), parameters, values)
        known = {name: float(number) for name, number in zip(formulas, numbers, strict=True) if number.is_constant()}
        reasons: dict[str, str] = {}
        for reason in sorted(uses):
            used = set(keys_in(*uses[reason]))
            direct = [at for at, symbol in enumerate(parameters) if key(symbol) in used]
            reasons |= {flat.parameters[at].name.name: reason for at in reachable(self._parameter_needs(), direct)}
        free = {item.name.name for item in flat.parameters if item.free}
        flat.declared = [
            replace_struct(
                item,
                default=known[item.name] if isfinite(known.get(item.name, inf)) else None,
                fixed_because=_FREE if item.name in free else item.fixed_because or reasons.get(item.name, ""),
                literal="" if item.name in free else item.literal,
            )
            for item in flat.declared
        ]
