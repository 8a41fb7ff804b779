"""Turns clocked equations into discrete definitions, so that nothing after this knows of clocks."""

from collections.abc import Sequence

from casadi import SX
from msgspec.structs import replace

from luncosim_runtime.modelica.language.clocks import uses
from luncosim_runtime.modelica.language.clocks.inference import infer
from luncosim_runtime.modelica.language.clocks.limits import Limits
from luncosim_runtime.modelica.language.clocks.partitions import Partition, Partitions
from luncosim_runtime.modelica.language.clocks.solving import Clocked, values_at_tick
from luncosim_runtime.modelica.language.clocks.ticks import Clocks, Ticks, pre
from luncosim_runtime.modelica.language.context import Context, Pair
from luncosim_runtime.modelica.language.equations import Equations
from luncosim_runtime.modelica.language.instances import Component, Enumeration
from luncosim_runtime.modelica.language.parameters import fixed_flags
from luncosim_runtime.modelica.language.scalars import symbolic
from luncosim_runtime.modelica.language.variables import items_of, symbols_of, type_of
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.flat import Check, Discrete, Unknown
from luncosim_runtime.modelica.translate.graphs import components
from luncosim_runtime.modelica.translate.refusals import invalid
from luncosim_runtime.modelica.translate.symbolic import (
    TRUE,
    Substitution,
    both,
    choose,
    dependencies,
    key,
    keys_in,
    resolve,
    substitute_each,
)


def lower_clocks(variables: list[Component], equations: Equations, context: Context) -> list[Component]:
    """Returns the variables that are not clocks."""
    rest = [it for it in variables if it.primitive != "Clock"]
    if context.clock_uses or len(rest) < len(variables):
        _Lowering(variables, equations, context).run()
    return rest


class _Lowering:
    def __init__(self, variables: Sequence[Component], equations: Equations, context: Context) -> None:
        self._equations, self._context, self._flat = equations, context, context.flat
        for clock in (
            it for it in variables if it.primitive == "Clock" and it.variability in ("parameter", "constant")
        ):
            raise invalid(f"the clock {clock.path} is a {clock.variability}", "remove that word", clock.at.location)
        self._partitions = partitions = Partitions(variables, equations, context)
        ports = (it for it in variables if context.state(it).is_port)
        inputs = {key(it) for each in ports for it in symbols_of(each, context).items}
        self._clocks = Clocks(context, bool(inputs))
        clocked = {symbol for symbol, it in partitions.switches.items() if partitions.find(it.symbol)}
        self._flat.discretes[:] = [it for it in self._flat.discretes if key(it.symbol) not in clocked]
        rest = (it for symbol, it in partitions.switches.items() if symbol not in clocked)
        self._limits = Limits(equations, rest, inputs, context)
        # A relation in a clocked equation raises no event.
        held = [it.symbol for it in partitions.switches.values()]
        self._written_out = Substitution(held, resolve(held, [it.definition for it in partitions.switches.values()]))
        self._values: list[tuple[Named, SX, SX]] = []

    def run(self) -> None:
        flat, partitions = self._flat, self._partitions
        checks = dict[Partition | None, list[int]]()
        for at, check in enumerate(flat.checks):
            checks.setdefault(partitions.find(check.active, *check.message), []).append(at)
        for partition, timing, methods in list(infer(partitions, self._context)):
            if partition.variables or partition.pairs or partition in checks:
                self._add(partition, self._clocks.ticks(timing, partition.named), methods, checks.get(partition, []))
        for use in (it for it in partitions.uses if isinstance(it, uses.Hold)):
            name = Named(use.at.text, use.at.location)
            flat.discretes.append(Discrete(name, use.symbol, SX.sym("pre"), use.source, "variable", fixed=True))
        needs = dependencies([it[2] for it in self._values], [it[1] for it in self._values])
        for first, *rest in components(needs):
            if rest or first in needs[first]:
                name = self._values[first][0]
                what = f"{name.name} depends on itself through a conversion between clocks"
                raise invalid(what, "break the loop with `previous`", name.at)

    def _add(self, partition: Partition, ticks: Ticks, methods: set[str], checks: Sequence[int]) -> None:
        context, flat = self._context, self._flat
        variables, rates = [self._clocked(*it) for it in partition.variables], dict[int, Clocked]()
        used = set(keys_in(*substitute_each([it.residual for it in partition.pairs], self._written_out)))
        for variable in variables:  # it grows, for derivatives of derivatives
            name, symbol = variable.unknown.name, variable.unknown.symbol
            if (rate := context.rates.get(key(symbol))) is not None and self._is_used(rate, used):
                rates[key(symbol)] = Clocked(Unknown(Named(f"der({name.name})", name.at), rate), SX.sym("pre"))
                variables.append(rates[key(symbol)])
        values = values_at_tick(partition, variables, rates, methods, ticks, self._written_out)
        results = {key(it.symbol): (it.symbol, self._result(it, ticks)) for it in partition.uses}
        at_tick = Substitution(
            [flat.time, *(it[0] for it in results.values())], [ticks.time, *(it[1] for it in results.values())]
        )
        for variable, value in zip(variables, substitute_each(values, at_tick), strict=True):
            self._define(variable, value, ticks)
        for at in checks:
            flat.checks[at] = self._on_clock(flat.checks[at], ticks, at_tick)

    def _is_used(self, rate: SX | None, used: set[int]) -> bool:
        return rate is not None and (key(rate) in used or self._is_used(self._context.rates.get(key(rate)), used))

    def _clocked(self, name: Named, symbol: SX) -> Clocked:
        context = self._context
        if key(symbol) not in context.owners:
            return Clocked(Unknown(name, symbol), SX.sym("pre"))
        component, at = context.owners[key(symbol)]
        start = items_of(component, "start", int(isinstance(component.primitive, Enumeration)), context)[at]
        is_fixed = bool(fixed_flags(component, False, context)[at])
        return Clocked(Unknown(name, symbol, symbolic(start), fixed=is_fixed), pre(symbol, context))

    def _result(self, use: uses.Use, ticks: Ticks) -> SX:
        """What its symbol stands for at a tick. A clock is true then, as the guard of the checks in its `when`."""
        if isinstance(use, uses.Sample):
            return self._limits.read(use, ticks)
        if isinstance(use, uses.Conversion):
            owner = self._context.owners.get(key(use.source))
            is_value = use.value is not None or (owner and owner[0].primitive != "Clock")
            return use.source if is_value else TRUE
        return {
            "previous": lambda: pre(use.joined[0], self._context),
            "interval": lambda: ticks.interval,
            "firstTick": lambda: ticks.is_first,
            **dict.fromkeys(("Clock", "when"), lambda: TRUE),
        }[use.name]()

    def _define(self, variable: Clocked, value: SX, ticks: Ticks) -> None:
        unknown, equations = variable.unknown, self._equations
        symbol, definition = unknown.symbol, choose(ticks.active, value, variable.pre)
        self._values.append((unknown.name, symbol, value))
        if not (owner := self._context.owners.get(key(symbol))):
            self._flat.discretes.append(
                Discrete(unknown.name, symbol, variable.pre, definition, "variable", fixed=True)
            )
            return
        kind, at = type_of(owner[0]), owner[0].at
        equations.definitions[key(symbol)] = Pair(symbol, definition, kind, at)
        self._context.rates.pop(key(symbol), None)
        if not unknown.fixed:  # no other initial equation may decide how it begins
            equations.initial.append(Pair(variable.pre, unknown.start, kind, at))
        if not ticks.ticks_at_start:  # until then it measures nothing
            equations.assignments[key(symbol)].append((ticks.active, value))

    def _on_clock(self, check: Check, ticks: Ticks, at_tick: Substitution) -> Check:
        def converted(part: SX) -> SX:
            return substitute_each([part], self._written_out, at_tick)[0]

        message = tuple(it if isinstance(it, str) else converted(it) for it in check.message)
        return replace(check, active=both(ticks.active, converted(check.active)), message=message, momentary=True)
