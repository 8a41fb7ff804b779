"""When a clock ticks. Each tick lasts for one pass of an event, since a counter of ticks ends it."""

from collections.abc import Callable
from functools import cached_property

import casadi as ca
from casadi import SX
from msgspec import Struct

from luncosim_runtime.modelica.language.clocks import uses
from luncosim_runtime.modelica.language.clocks.inference import Timing
from luncosim_runtime.modelica.language.context import Context
from luncosim_runtime.modelica.language.dynamic import pre_of
from luncosim_runtime.modelica.language.scalars import symbolic
from luncosim_runtime.modelica.language.variables import items_of
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.flat import Check, Discrete
from luncosim_runtime.modelica.translate.symbolic import FALSE, TRUE, both, choose, either, key

# Times that are this near, in seconds and as a share of the time, are one instant.
_SAME_INSTANT_S, _ROUNDING = 1e-11, 2e-15


class _Base(Struct, frozen=True):
    """A clock whose ticks are not known in advance."""

    active: SX
    count: SX  # of the earlier ticks
    first_interval: SX
    due: SX | None  # when it next ticks, if time decides that


def pre(symbol: SX, context: Context) -> SX:
    component, at = context.owners[key(symbol)]
    return pre_of(component, context).items[at]


class Clocks:
    """Builds each clock once."""

    def __init__(self, context: Context, has_inputs: bool) -> None:
        self.context, self.flat, self._has_inputs = context, context.flat, has_inputs
        self._ticks: dict[Timing, Ticks] = {}
        self._bases: dict[uses.Use, _Base] = {}

    def ticks(self, timing: Timing, named: Named) -> "Ticks":
        if timing not in self._ticks:
            self._ticks[timing] = Ticks(self, timing, Named(f"the clock of {named.name}", named.at))
        return self._ticks[timing]

    def keep(self, name: Named, before: SX, definition: SX, start: SX = FALSE) -> SX:
        """A discrete that begins as `start`."""
        symbol, definition = SX.sym("kept"), choose(self.flat.initial, before, definition)
        self.flat.discretes.append(Discrete(name, symbol, before, definition, "variable", start, fixed=True))
        return symbol

    @cached_property
    def time_has_passed(self) -> SX:
        """For a limit: true at the start and at the end of a step, and false in the passes of a later event."""
        time, last = self.flat.time, SX.sym("limit")
        self.flat.limits.append((last, time))
        return either(time <= 0, time * (1 - _ROUNDING) > last + _SAME_INSTANT_S)

    def is_due(self, time: SX, is_start: SX) -> SX:
        """A tick waits for the inputs of the step that begins with it. With no inputs, the first need not wait."""
        due = either(self.flat.clock_time >= time, FALSE if self._has_inputs else is_start)
        return choose(self.flat.initial, FALSE, due)

    def check_interval(self, interval: SX, when: SX, source: uses.Use) -> None:
        if not interval.is_constant():
            message = ("the interval of this clock is ", interval, "; make it positive")
            broken = both(when, ca.logic_not(interval > 0))
            self.flat.checks.append(Check("error", broken, message, source.at.location, momentary=True))

    def base(self, source: uses.Varying | uses.Triggered) -> _Base:
        if source not in self._bases:
            name, count = Named(source.at.text, source.at.location), SX.sym("pre")
            if isinstance(source, uses.Varying):
                self._bases[source] = self._varying(source, name, count)
            else:
                self._bases[source] = self._triggered(source, name, count)
            self.keep(name, count, count + self._bases[source].active)
        return self._bases[source]

    def _varying(self, source: uses.Varying, name: Named, count: SX) -> _Base:
        (variable,), elapsed = source.joined, SX.sym("pre")
        active = self.is_due(elapsed / source.resolution, ca.eq(count, 0))
        total = self.keep(name, elapsed, choose(active, elapsed + variable, elapsed))
        self.flat.next_samples.append(total / source.resolution)
        self.check_interval(variable, active, source)
        return _Base(active, count, self._start(variable) / source.resolution, elapsed / source.resolution)

    def _triggered(self, source: uses.Triggered, name: Named, count: SX) -> _Base:
        """It ticks in the pass after its condition rises, so the condition may depend on what the tick changes."""
        level, seen, start = SX.sym("pre"), SX.sym("pre"), self._start(source.condition)
        self.keep(name, level, source.condition, start)
        self.keep(name, seen, level, start)
        active = choose(self.flat.initial, FALSE, both(level, ca.logic_not(seen)))
        return _Base(active, count, source.start_interval, None)

    def _start(self, expression: SX) -> SX:
        owner = self.context.owners.get(key(expression))
        return symbolic(items_of(owner[0], "start", 0, self.context)[owner[1]]) if owner else FALSE


class Ticks:
    def __init__(self, clocks: Clocks, timing: Timing, name: Named) -> None:
        self._clocks, self._timing, self._name = clocks, timing, name
        self._flat, self._limits = clocks.flat, dict[int, SX]()
        count = SX.sym("pre")
        self.is_first = ca.eq(count, 0)
        self.ticks_at_start = not (timing.shift or isinstance(timing.base, uses.Triggered))
        self.due: SX | None  # when it next ticks, if time decides that
        self._interval: Callable[[], SX]
        if isinstance(timing.base, uses.Varying | uses.Triggered):
            self._follow(clocks.base(timing.base), count)
        else:
            self._repeat(timing.base, count)
        self.time = self._flat.time if self.due is None else self.due

    def _repeat(self, base: uses.Periodic | None, count: SX) -> None:
        clocks, period, shift = self._clocks, self._timing.period, self._timing.shift
        unit = symbolic(base.period) if base else TRUE
        parts = period.denominator * shift.denominator

        def time_of(tick: SX) -> SX:
            # Whole numbers are divided once, so that all clocks which tick together get the same bits.
            return unit * ((float(shift * parts) + tick * float(period * parts)) / float(parts))

        self.due = time_of(count)
        self.active = clocks.is_due(self.due, FALSE if shift else self.is_first)
        self._flat.next_samples.append(time_of(clocks.keep(self._name, count, count + self.active)))
        self._interval = lambda: unit * float(period)
        if base:
            clocks.check_interval(unit, TRUE, base)

    def _follow(self, base: _Base, count: SX) -> None:
        period, shift = float(self._timing.period), float(self._timing.shift)
        self.due, self.active = base.due, both(base.active, ca.eq(base.count, shift + count * period))
        self._clocks.keep(self._name, count, count + self.active)

        def interval() -> SX:
            last = SX.sym("pre")
            self._clocks.keep(self._name, last, choose(self.active, self.time, last))
            return choose(self.is_first, base.first_interval * period, self.time - last)

        self._interval = interval

    @cached_property
    def interval(self) -> SX:
        return self._interval()

    def left_limit(self, expression: SX) -> SX:
        """Its value before any event at the instant of the tick, or as the pass that triggered the tick left it."""
        if key(expression) not in self._limits:
            limit = self._limits[key(expression)] = SX.sym("limit")
            # A tick at the end of a step waits for the next step, and the other events of its instant do not.
            value = expression if self.due is None else choose(self._clocks.time_has_passed, expression, limit)
            self._flat.limits.append((limit, value))
        return self._limits[key(expression)]
