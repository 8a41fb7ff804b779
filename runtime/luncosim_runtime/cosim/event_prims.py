"""Raises events from ports. A trigger is followed through its traces, so a pulse between two ticks counts."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import casadi as ca
import numpy as np

from luncosim_core.readings import Event
from luncosim_runtime.cosim.clock import NEVER, SHARP, Clock, instants
from luncosim_runtime.cosim.curves import rising_ticks
from luncosim_runtime.cosim.events import EventBus
from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.routines import RequireSame, Routine
from luncosim_runtime.cosim.strider import Stride, Strider
from luncosim_runtime.cosim.traces import ACTIVE, Trace
from luncosim_runtime.cosim.wires import readers_of, sum_at
from luncosim_runtime.scene.mission import EventPrim


class _Rise(NamedTuple):
    moment: float  # when the trigger will have held for long enough
    prim: int
    cause: tuple[float, float]
    shown: int  # the tick whose sample first follows it; scripts must not hear of it sooner
    value: float


class EventPrims(Strider):
    SAVED = ("_sampled", "_high", "_qualifying", "_qualified", "_spent", "_means", "_coming")

    def __init__(
        self,
        prims: Sequence[EventPrim],
        triggers: Sequence[int],
        table: PortTable,
        clock: Clock,
        last_tick: int | None,
        on_relapse: Callable[[Event], None],
    ) -> None:
        """`on_relapse` gets each event that a latched prim keeps back."""
        self._on_relapse = on_relapse
        self._prims = prims
        self._triggers, self._trigger_slots = triggers, np.array(triggers, np.intp)
        self._table = table
        self._clock = clock
        self._last_tick = last_tick
        self._comparing = Kernel(_thresholds(len(table.values), tuple(triggers)), table.values)
        self._flags = self._comparing.results["active"]
        self._sampled = self._flags.tobytes()
        self._high = [False] * len(prims)
        self._qualifying: dict[int, _Rise] = {}
        self._qualified: list[_Rise] = []
        self._spent: set[int] = set()
        self._fed_by = readers_of(table.wiring.sums, triggers)
        self._means: dict[int, int] = {}  # the tick whose sample is a mean on the other side of the threshold
        self._coming: dict[int, tuple[float, float]] = {}  # when each source of a sum next publishes, and what

    def follow(self, trace: Trace) -> None:
        if self._fed_by.keys().isdisjoint(trace.slots):
            return
        columns = {slot: column for column, slot in enumerate(trace.slots) if slot in self._fed_by}
        start, end = round(trace.ticks[0]), round(trace.ticks[-1])
        for prim in sorted({prim for slot in columns for prim in self._fed_by[slot]}):
            made = sum_at(self._table.wiring.sums, self._triggers[prim])
            if columns.keys().isdisjoint(made.weights):  # it is overridden
                continue
            values = np.full(len(trace.ticks), made.offset)
            for source, weight in made.weights.items():
                if source in columns:
                    values += weight * trace.rows[:, columns[source]]
                    self._coming[source] = end, trace.rows[-1, columns[source]]
                else:
                    due, value = self._coming.get(source, (start, 0.0))
                    values += weight * (value if due > start else self._table.cells[source])
            high = values >= ACTIVE
            if trace.ends_in_mean and high[-1] != high[-2]:
                high[-1], self._means[prim] = high[-2], end
            if high.all() if self._high[prim] else not high.any():
                continue
            ticks = [float(start), *rising_ticks([trace], self._clock.tick_s).tolist()]
            for row in np.flatnonzero(np.diff(high, prepend=self._high[prim])).tolist():
                self._turn(prim, (ticks[row], ticks[row + 1]), end, float(values[row]))

    def evaluate(self, bus: EventBus) -> None:
        self._comparing.run()
        if self._flags.tobytes() != self._sampled or self._means:
            self._note_samples()
        if self._qualifying or self._qualified:
            self._raise_due(bus)

    def reach(self, tick: int) -> int:
        rises = (*self._qualifying.values(), *self._qualified)
        return tick if self._means else min((math.ceil(it.moment - SHARP) - 1 for it in rises), default=NEVER)

    def routine(self, tick: int) -> Routine:
        return Routine(publish=(self._comparing, RequireSame(self._flags)), until=self.reach(tick))

    def allows(self, stride: Stride, low: Values, high: Values) -> bool:
        triggers = self._trigger_slots
        return not ((low[triggers] < ACTIVE) & (high[triggers] >= ACTIVE)).any()

    def _note_samples(self) -> None:
        changed, self._sampled = self._flags != np.frombuffer(self._sampled), self._flags.tobytes()
        tick = self._clock.tick
        prims = sorted({*np.flatnonzero(changed).tolist(), *self._means})
        self._means = {prim: end for prim, end in self._means.items() if end >= tick}
        for prim in prims:
            if bool(self._flags[prim]) != self._high[prim] and prim not in self._means:
                self._turn(prim, (max(0.0, tick - 1.0), float(tick)), tick, self._table.cells[self._triggers[prim]])

    def _turn(self, prim: int, between: tuple[float, float], shown: int, value: float) -> None:
        self._high[prim] = not self._high[prim]
        before, after = between
        if not self._high[prim]:
            if (rise := self._qualifying.pop(prim, None)) and rise.moment <= before + SHARP:
                self._qualified.append(rise)
        else:
            wait = self._prims[prim].qualification_s / self._clock.tick_s
            moment = max(after, float(instants(before + wait, self._clock.tick_s))) if wait else after
            self._qualifying[prim] = _Rise(moment, prim, between, shown, value)

    def _raise_due(self, bus: EventBus) -> None:
        tick = self._clock.tick
        for rise in [rise for rise in self._qualifying.values() if rise.moment <= tick + SHARP]:
            self._qualified.append(self._qualifying.pop(rise.prim))
        # A period may outlast the run, and what happened in it so far still counts.
        shown = math.inf if tick == self._last_tick else tick
        due = sorted(it for it in self._qualified if it.moment <= tick + SHARP and it.shown <= shown)
        if not due:
            return
        self._qualified = sorted(set(self._qualified).difference(due))
        for rise in due:
            prim, now = self._prims[rise.prim], self._table.cells[self._triggers[rise.prim]]
            value, moment = now if now >= ACTIVE else rise.value, min(rise.moment, float(tick))
            send = self._on_relapse if rise.prim in self._spent else bus.send
            send(Event(tick, self._clock.time, prim.name, prim.source, prim.severity, value, moment, rise.cause))
            if prim.latched:
                self._spent.add(rise.prim)


@lru_cache(maxsize=4)
def _thresholds(ports: int, triggers: tuple[int, ...]) -> ca.Function:
    values = ca.SX.sym("values", ports)
    return ca.Function("triggers", [values], [values[list(triggers), :] >= ACTIVE], ["values"], ["active"])
