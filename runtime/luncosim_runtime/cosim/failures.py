"""Wires that fail on purpose, at a time or after an event."""

import math
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.launch import WireFault
from luncosim_core.readings import Event
from luncosim_runtime.cosim.clock import NEVER, Clock, ticks_in
from luncosim_runtime.cosim.events import EventBus
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.strider import Stride, Strider
from luncosim_runtime.cosim.wires import Wire


class Failure(Struct, frozen=True, eq=False):
    fault: WireFault
    wires: tuple[Wire, ...]
    at_source: bool  # its value is in the unit of the wires' source, and not of their sink


class Failures(Strider):
    SAVED = (
        "&_all",
        "_awaiting",
        "_starts",
        "ends",
        "_failed",
        "_amounts",
        "began",
        "overwritten",
        "idle",
        "_answers",
        "_before_scripts",
    )

    def __init__(
        self, failures: Sequence[Failure], table: PortTable, clock: Clock, bus: EventBus, stop: int = 0
    ) -> None:
        """No stride passes the tick `stop`, so a later failure need not shape the strides before it."""
        self._table, self._clock, self._bus = table, clock, bus
        self._all, self._stop = failures, stop
        self._awaiting = [failure for failure in failures if failure.fault.on]
        self._starts = {it: ticks_in(it.fault.at, clock.tick_s) for it in failures if not it.fault.on}
        self.ends: dict[Failure, int] = {}  # of those that last now, and for a set time
        self._before_scripts = table.values.copy()  # of this tick
        self._failed: dict[Wire, Wire] = {}  # what stands in for each
        # Those that last, in the order in which they began, with what each adds to a wire or holds it at.
        self._amounts: dict[Failure, dict[Wire, float]] = {}
        self.began: dict[Failure, int] = {}  # the tick, or the later one at which it first changed a value
        self.overwritten: dict[Failure, set[int]] = {}  # the ports that were set on every tick that it lasted
        self.idle: list[Failure] = []  # those that began, and whose wires have carried what sound ones would
        self._answers: dict[tuple[str, str], Event] = {}  # the first of each event since a failure began
        self._stirred: list[Failure] = []  # of those, by the stride that is being tried
        self._stride_start = 0

    @property
    def is_watching(self) -> bool:
        """Whether it must see every value that a wire carries."""
        return any(it in self._amounts for it in self.idle)

    @property
    def have_all_begun(self) -> bool:
        return not (self._awaiting or self._starts)

    @property
    def answers(self) -> list[Event]:
        return list(self._answers.values())

    def lasts(self, failure: Failure) -> bool:
        return failure in self._amounts

    def tick(self, events: Iterable[Event]) -> None:
        tick = self._clock.tick
        written = self._table.just_written
        for failure in self._amounts:
            self.overwritten[failure] = self.overwritten.get(failure, written) & written
        written.clear()
        if self.idle:
            self._note_changes()
        self._hear(events)
        if self.ends:
            for failure in [it for it, due in self.ends.items() if due <= tick]:
                self._mend(failure)
        if self._starts:
            for failure in [it for it, due in self._starts.items() if due <= tick]:
                self._fail(failure, self._table.values)
        if self._awaiting:
            self._before_scripts[:] = self._table.values

    def reach(self, tick: int) -> int:
        due = min((*self._starts.values(), *self.ends.values()), default=NEVER)
        return NEVER if tick < self._stop <= due else due - 1

    def allows(self, stride: Stride, low: Values, high: Values) -> bool:
        self._stirred = [it for it in self.idle if self._changes(it, low) or self._changes(it, high)]
        self._stride_start = stride.start
        return True

    def end(self, is_taken: bool) -> None:
        self._note_acting(self._stirred if is_taken else [], self._stride_start)
        self._stirred = []

    def after_scripts(self) -> None:
        """A failure on an event of theirs begins in this tick, just as one at this time does."""
        table = self._table
        self._hear(self._bus.undelivered)
        for failure in [it for it, due in self._starts.items() if due <= self._clock.tick]:
            kept = {it.sink: table.cells[it.sink] for it in failure.wires if it.sink in table.just_written}
            self._fail(failure, self._before_scripts)
            for slot, value in kept.items():  # a script's write beats the wire for its tick
                table.cells[slot] = value
                table.wiring.forward(slot)
        if self.idle:
            self._note_changes()

    def _note_changes(self) -> None:
        self._note_acting([it for it in self.idle if self._changes(it, self._table.values)], self._clock.tick)

    def _note_acting(self, failures: Sequence[Failure], tick: int) -> None:
        self.idle = [it for it in self.idle if it not in failures]
        self.began.update(dict.fromkeys(failures, tick))

    def _changes(self, failure: Failure, values: Values) -> bool:
        def carried(wire: Wire) -> float:
            return float(values[wire.source]) * wire.factor + wire.offset

        wires = failure.wires if failure in self._amounts else ()
        return not all(math.isclose(carried(it), carried(self._failed[it]), rel_tol=1e-12) for it in wires)

    def _hear(self, events: Iterable[Event]) -> None:
        for event in events:
            if self.began:
                self._answers.setdefault((event.name, event.source), event)
            for failure in [it for it in self._awaiting if it.fault.on == event.name]:
                self._awaiting.remove(failure)
                self._starts[failure] = self._clock.tick + ticks_in(failure.fault.at, self._clock.tick_s)

    def _fail(self, failure: Failure, values: Values) -> None:
        fault = failure.fault
        del self._starts[failure]
        self.began[failure] = self._clock.tick
        if fault.kind != "biased":  # a bias of zero is the baseline of a search or a grid
            self.idle.append(failure)
        if fault.lasts is not None:
            self.ends[failure] = self._clock.tick + max(1, ticks_in(fault.lasts, self._clock.tick_s))
        self._amounts[failure] = {wire: self._amount(failure, wire, values) for wire in failure.wires}
        self._restack(failure.wires)
        self._bus.raise_event(f"wire.{fault.kind}", fault.port.partition(".")[0], fault.port, "warning")

    def _mend(self, failure: Failure) -> None:
        del self.ends[failure], self._amounts[failure]
        self._restack(failure.wires)
        self._bus.raise_event("wire.mended", failure.fault.port.partition(".")[0], failure.fault.port)

    def _restack(self, wires: Iterable[Wire]) -> None:
        """Each failure acts on what the earlier ones leave."""
        for wire in wires:
            stand_in = wire
            for failure, amount in ((it, amounts[wire]) for it, amounts in self._amounts.items() if wire in amounts):
                if failure.fault.kind == "biased":
                    stand_in = replace(stand_in, offset=stand_in.offset + amount)
                else:
                    stand_in = replace(stand_in, factor=0.0, offset=amount)
            self._table.wiring.swap(self._failed.get(wire, wire), stand_in)
            self._failed[wire] = stand_in

    def _amount(self, failure: Failure, wire: Wire, values: Values) -> float:
        fault, now = failure.fault, self._failed.get(wire, wire)
        if fault.kind == "cut":
            return 0.0
        if fault.value is None:
            return float(values[wire.source]) * now.factor + now.offset
        # A sink sums its wires, so they share a value that is given for the sink.
        amount = fault.value * wire.factor if failure.at_source else fault.value / len(failure.wires)
        return amount if fault.kind == "biased" else amount + wire.offset * failure.at_source
