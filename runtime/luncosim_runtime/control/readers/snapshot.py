"""A run's ports and wires as they stand at one tick."""

import math
from collections.abc import Iterator
from functools import cached_property

from luncosim_core.commands.wiring import Cause, PortRow, Trace, WireBinding, WireEnd, WireState
from luncosim_core.readings import WireInfo
from luncosim_runtime.run.run import Run


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


class WiringSnapshot:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._assembly = run.setup.assembly
        self._flow = self._assembly.flow
        self._table = run.simulation.table
        self._tick, self._seconds = run.clock.tick, run.clock.time_of
        self._periods_of: dict[int, frozenset[int]] = {}

    def rows(self, prim: str) -> list[PortRow]:
        return [self.row(slot) for slot in self._table.slots_on.get(prim, ())]

    def row(self, slot: int) -> PortRow:
        port, periods = self._table.ports[slot], self._periods(slot)
        return PortRow(
            name=port.info.name.partition(".")[2].removeprefix("inputs:"),
            port=port.info.name,
            direction=port.info.direction,
            value=finite(self._table.cells[slot]),
            unit=port.info.unit,
            frame=port.info.frame,
            owner=port.owner,
            period_secs=self._seconds(max(periods)) if periods else None,
            age_secs=self.age(slot),
            overridden=self._table.is_overridden(slot),
        )

    def age(self, slot: int) -> float | None:
        """Of the oldest sample in a port's value. None if it keeps its value until it is set."""
        periods = self._periods(slot)
        return self._seconds(max(self._tick % period for period in periods)) if periods else None

    def end(self, port: str) -> WireEnd:
        path = port.partition(".")[0]
        entity = self._assembly.mission.entities.get(path)
        return WireEnd(port, path, entity.id if entity else None)

    def bindings(self) -> Iterator[WireBinding]:
        for wire in self._assembly.wire_infos:
            overridden = self._table.is_overridden(self._slots[wire.sink])
            state, reason = self._state(wire)
            reason += ", but an override holds the sink" if overridden and state in ("bound", "waiting") else ""
            yield WireBinding(
                self.end(wire.source), self.end(wire.sink), wire.factor, wire.offset, state, reason, overridden
            )

    def trace(self, first: int, limit: int) -> Trace:
        causes: list[Cause] = []
        followed: set[int] = set()
        # Each is a port, what it feeds and through what, and the tick at which its value counted.
        pending: list[tuple[int, int | None, str, int]] = [(first, None, "", self._tick)]
        for at, (slot, feeds, through, tick) in enumerate(pending):
            if at == limit:
                break
            entity = self._assembly.mission.entities[self._table.ports[slot].info.prim]
            delay = self._seconds(self._tick - tick)
            causes.append(Cause(entity.id, entity.path, self.row(slot), feeds, through, delay, slot in followed))
            if slot in followed or len(pending) > limit:
                followed.add(slot)
                continue
            followed.add(slot)
            if stepper := self._flow.producer.get(slot):
                read_at = tick - tick % stepper.period - stepper.period
                # Every body has dozens of inputs that nothing drives.
                inputs = (each for each in stepper.inputs if not stepper.is_physics or each in self._table.driven)
                pending += ((each, at, stepper.path, read_at) for each in inputs)
            else:
                pending += ((source, at, "", tick) for source in self._live_sources(slot))
        return Trace(causes, len(pending) > limit)

    @cached_property
    def _slots(self) -> dict[str, int]:
        return {port.info.name: slot for slot, port in enumerate(self._table.ports)}

    def _live_sources(self, slot: int) -> list[int]:
        return [] if self._table.is_overridden(slot) else self._flow.sources.get(slot, [])

    def _periods(self, slot: int) -> frozenset[int]:
        """Of the models and bodies whose samples make up a port's value."""
        known, pending = self._periods_of, [slot]
        while pending:
            port = pending[-1]
            sources = self._live_sources(port)
            if unknown := [source for source in sources if source not in known]:
                pending += unknown
                continue
            own = [self._flow.producer[port].period] if port in self._flow.producer else []
            known[pending.pop()] = frozenset(own).union(*(known[source] for source in sources))
        return known[slot]

    def _state(self, wire: WireInfo) -> tuple[WireState, str]:
        if problem := wire.problem or self._table.ports[self._slots[wire.sink]].ignored:
            return "unresolved", problem
        if self._run.fault:
            return "terminal", self._run.fault.message
        if self._run.simulation.terminated:
            return "terminal", "a model's terminate has ended the run"
        periods = self._periods(self._slots[wire.source])
        if not periods:
            return "bound", "its source keeps its value until it is set"
        if any(self._tick % period == 0 for period in periods):
            return "bound", "its source was sampled at this tick"
        due = min(self._tick - self._tick % period + period for period in periods)
        return "waiting", f"its source's next sample is at {self._seconds(due):.10g} s"
