"""The tick. docs/timing.md gives its steps, with the numbers used here."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.bursts import Bursts
from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.curves import CurveBuilder
from luncosim_runtime.cosim.event_prims import EventPrims
from luncosim_runtime.cosim.events import EventBus
from luncosim_runtime.cosim.participant import Participant
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.strides import Strides
from luncosim_runtime.cosim.tape import Tape
from luncosim_runtime.scene.origin import locate

_PATIENCE = 500  # rounds in which a loop must show that it is closing in
_MOST_LOOP_ROUNDS = 30_000
_SETTLED = 1e-12
_RUNAWAY = 1e200


class Master:
    """Between calls it rests after step 5, where the ports, events and samples belong to one time, or in a stride."""

    SAVED = ("tape", "strides")

    def __init__(
        self,
        clock: Clock,
        table: PortTable,
        bus: EventBus,
        event_prims: EventPrims,
        curves: CurveBuilder,
        participants: Sequence[Participant],
        decide: Callable[[], None],
        strides: Strides,
    ) -> None:
        self.tape = Tape(table.values, bus.unsampled, curves)
        table.wiring.before_change = self.tape.flush  # a block's curves follow one set of wires
        self.interrupted = False  # while set, `advance` returns at the end of a tick
        self._clock = clock
        self._table = table
        self._bus = bus
        self._event_prims = event_prims
        self.participants = participants
        self._decide = decide
        self.strides = strides
        self.bursts: Bursts | None = None
        self._may_be_infinite = np.array([port.may_be_infinite for port in table.ports], bool)
        self._zeros = np.zeros(len(table.values))

    def start(self) -> None:
        self.start_participants()
        with np.errstate(all="ignore"):
            self._observe()

    def start_participants(self) -> None:
        """In place of `start`, for a run that is about to be given saved state."""
        with np.errstate(all="ignore"):
            self._settle()
            for participant in self.participants:
                participant.start()

    def advance(self, ticks: int) -> None:
        """A stride may be left under way."""
        clock, strides = self._clock, self.strides
        last = clock.tick + ticks
        with np.errstate(all="ignore"):
            while clock.tick < last:
                if not strides.under_way and clock.tick >= strides.next_try:
                    strides.begin()
                if not strides.under_way:
                    end = min(last, strides.next_try)
                    if self.bursts:
                        ticks = self.bursts.run(self.participants, end)
                        end = clock.tick if self.interrupted else min(end, clock.tick + ticks)
                    self._visit(end)
                elif strides.follow(last):
                    self.tape.sample(clock.tick)
                if self.interrupted:
                    return

    def cut_stride(self) -> None:
        """Come to the present tick again by strides that end there, so that the next tick can take a command."""
        if self.strides.under_way:
            now = self._clock.tick
            self.strides.drop()
            stops, self.strides.stops = self.strides.stops, {now + 1}
            while self._clock.tick < now:
                self.advance(now - self._clock.tick)
            self.strides.stops = stops

    def finish_stride(self) -> None:
        if stride := self.strides.under_way:
            self.advance(stride.end - self._clock.tick)

    def _visit(self, last: int) -> None:
        clock, wiring, observe = self._clock, self._table.wiring, self._observe
        calls = [(participant.period, participant.step, participant.publish) for participant in self.participants]
        for tick in range(clock.tick, last):
            for period, step, _ in calls:  # 6
                if not tick % period:
                    step(tick)
            clock.tick = tick = tick + 1
            for period, _, publish in calls:  # 1
                if not tick % period:
                    publish()
            wiring.propagate()  # 2
            observe()
            if self.interrupted:
                return

    def _observe(self) -> None:
        if self._table.values.dot(self._zeros):  # NaN if any value is not finite
            self._check_finite()
        self._event_prims.evaluate(self._bus)  # 3
        self._decide()  # 4
        self.tape.sample(self._clock.tick)  # 5

    def _settle(self) -> None:
        """Iterate the outputs to a fixed point, so that no input starts from a false zero."""
        values, propagate = self._table.values, self._table.wiring.propagate
        finite, restarts = values.copy(), set()
        propagate()
        always_zero, strides = values == 0, []
        for _ in range(len(values) + _MOST_LOOP_ROUNDS):
            before = values.copy()
            for participant in self.participants:
                participant.initialise()
            propagate()
            moved = ~np.isclose(values, before, rtol=_SETTLED, atol=1e-15, equal_nan=True)
            moved |= always_zero & (values != 0)  # a first value counts, however small
            always_zero &= values == 0
            broken = self._broken()
            np.copyto(finite, values, where=np.isfinite(values))
            if not moved.any():
                if not broken.any() or finite.tobytes() in restarts:
                    return
                if np.abs(finite).max() > _RUNAWAY:
                    break
                # A loop keeps a NaN from its first false zero for ever, so try again without it.
                restarts.add(finite.tobytes())
                values[:] = finite
            strides.append(np.abs(values - before).max(where=moved & np.isfinite(values), initial=0))
            # A chain settles one link a round, and there are fewer links than ports.
            if len(strides) > len(values) + _PATIENCE and not strides[-1] < 0.9 * strides[-_PATIENCE]:
                break
        problem = "does not settle before the first tick; give its loop a state, or a gain below 1"
        raise self._fault("no-fixed-point", np.flatnonzero(moved | broken).tolist(), problem)

    def _broken(self) -> NDArray[np.bool_]:
        values = self._table.values
        return np.asarray(np.logical_or(np.isnan(values), np.isinf(values) & ~self._may_be_infinite), np.bool_)

    def _check_finite(self) -> None:
        if slots := np.flatnonzero(self._broken()).tolist():
            raise self._fault("non-finite", slots, "is not a finite number; check what computes it")

    def _fault(self, kind: str, slots: list[int], problem: str) -> FaultError:
        # Blame a port that makes the value, not one that a wire carried it to.
        ports = [self._table.ports[slot] for slot in slots]
        port = min(ports, key=lambda port: (port.writable, port.info.direction == "in"))
        prim, _, name = port.info.name.partition(".")
        return FaultError(kind, prim, f"{name} {problem}", locate(port.origin), name)
