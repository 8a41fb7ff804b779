"""Takes many ordinary ticks in one call of machine code. Each is sampled, and has the bits that Python's would."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, cast

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Participant
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.routines import Action, HasRoutine, Require, Routine
from luncosim_runtime.cosim.strider import Periodic
from luncosim_runtime.cosim.tape import Tape
from luncosim_runtime.scene.recent import Recent

if TYPE_CHECKING:
    from luncosim_runtime.cosim.machine_loop import MachineLoop

WORTH_BURSTS = 10_000  # ticks in a run, which repay compiling
_SHORTEST = 4  # ticks, which cost about as much as one try
_LONGEST_WAIT = 256


class Bursts:
    """Where they begin and end changes no result, so nothing here is saved."""

    def __init__(self, clock: Clock, table: PortTable, tape: Tape, rest: Callable[[int], Routine | None]) -> None:
        """`rest` gives what follows the wires in a tick."""
        self._clock, self._table, self._tape, self._rest = clock, table, tape, rest
        self._loops: Recent[MachineLoop | None] = Recent(8)
        self._wait = 1
        values = ca.SX.sym("values", len(table.values))
        finite = [slot for slot, port in enumerate(table.ports) if not port.may_be_infinite]
        unordered = ca.sum1(ca.logic_not(values[sorted({*range(values.numel())} - {*finite}), :] <= np.inf))
        total = ca.sum1(ca.fabs(values[finite, :])) + ca.if_else(unordered, np.inf, 0)
        self._sizing = Kernel(ca.Function("size", [values], [ca.densify(total)], ["values"], ["size"]), table.values)

    def run(self, participants: Sequence[Participant], last: int) -> int:
        """Goes as far towards that tick as it can. Gives how many ticks Python should take before the next try."""
        tick, routines = self._clock.tick, []
        for participant in participants:
            if participant.period > 1:
                routine: Routine | None = Routine(until=Periodic(participant.period).reach(tick))
            else:
                routine = cast(HasRoutine, participant).routine(tick) if hasattr(participant, "routine") else None
            if routine is None:
                return self._put_off()
            routines.append(routine)
        if (rest := self._rest(tick)) is None:
            return self._put_off()
        rows = self._tape.room()[: max(0, min(last, *(it.until for it in (*routines, rest))) - tick)]
        if not len(rows) or not (loop := self._loop(routines, rest)):
            return self._put_off()
        done = loop.run(tick, rows)
        self._clock.tick += done
        self._tape.take(tick + 1, done)
        if done < min(_SHORTEST, len(rows)):
            return self._put_off()
        self._wait = 1
        return int(done < len(rows))

    def _put_off(self) -> int:
        wait, self._wait = self._wait, min(2 * self._wait, _LONGEST_WAIT)
        return wait

    def _loop(self, routines: Sequence[Routine], rest: Routine) -> "MachineLoop | None":
        step = [action for routine in routines for action in routine.step]
        publish = [action for routine in routines for action in routine.publish]
        is_finite = Require(self._sizing.results["size"], float(np.finfo(float).max))
        publish += self._table.wiring.kernel, self._sizing, is_finite, *rest.publish

        def build() -> "MachineLoop | None":
            from luncosim_runtime.cosim.machine_loop import MachineLoop

            if not all(it.compile(keep=True) for it in (*step, *publish) if isinstance(it, Kernel)):
                return None
            return MachineLoop(step, publish, [array for it in routines for array in it.state], self._table.values)

        return self._loops.get(_identity((*step, *publish)), build)


def _identity(actions: Sequence[Action]) -> Hashable:
    """A loop keeps its actions alive, so no other object can come to have one of these ids."""
    parts: list[object] = []
    for action in actions:
        parts += (type(action), *action) if isinstance(action, tuple) else (action,)
    return tuple([it if type(it) is float else id(it) for it in parts])
