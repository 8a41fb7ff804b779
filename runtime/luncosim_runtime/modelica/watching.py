"""The traces of one instance in a group."""

from collections.abc import Sequence

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.traces import Trace, Tracing
from luncosim_runtime.modelica.machine import Machine
from luncosim_runtime.modelica.refiner import Stretch
from luncosim_runtime.modelica.straightness import FLOOR, MAX_ROWS, judge, misleading, thinned
from luncosim_runtime.modelica.tracer import Tracer

MEMORY_SIZE = 3  # for each watched output: its last sample, and its lowest and highest value so far
SAMPLE_COUNT = 4  # of the fused step, for each output: at the start, inside and at the end, and whether more hides


class Watch:
    """Made when the machine holds its initial values."""

    def __init__(self, machine: Machine, tracing: Tracing, period: int) -> None:
        slots = [machine.instance.slots[port.name] for port in machine.program.outputs]
        self.columns = [at for at, slot in enumerate(slots) if slot in tracing.slots]
        self._slots = tuple(slots[at] for at in self.columns)
        self._keep, self._period = tracing.keep, period
        self._tolerance = machine.instance.tolerance
        self._program = machine.program
        self._smooth = np.array([at not in machine.program.stepwise for at in self.columns], dtype=float)
        self.tracer = Tracer(machine, self.columns)

    def judge(self, samples: ca.SX, memory: ca.SX) -> tuple[ca.SX, ca.SX, ca.SX, ca.SX]:
        """For the fused step: whether any output jumps, whether any bends, the new memory, and the first row."""
        parts = zip(ca.vertsplit(samples, SAMPLE_COUNT), ca.vertsplit(memory, MEMORY_SIZE), self.columns, strict=True)
        found = [
            judge(own, before, self._tolerance, at in self._program.stepwise, at in self._program.continuous)
            for own, before, at in parts
        ]
        jumps, bends = (ca.sum1(ca.vertcat(*(each[at] for each in found))) for at in range(2))
        return jumps, bends, ca.vertcat(*(value for each in found for value in each[2:])), samples[::SAMPLE_COUNT]

    def line(self, tick: int, first: Values, memory: Values) -> None:
        """A period that is straight once it has begun. `memory` is that of its end."""
        ticks = np.array((tick, tick + self._period), dtype=float)
        self._keep(Trace(self._slots, ticks, np.array((first, memory[::MEMORY_SIZE]))))

    def curve(self, tick: int, stretches: Sequence[Stretch], end: float, before: Values, memory: Values) -> None:
        """Any other period. `memory` holds its last row, and is given the range."""
        tracer, start = self.tracer, stretches[0][0]
        tracer.low, tracer.high = before[1::MEMORY_SIZE].tolist(), before[2::MEMORY_SIZE].tolist()
        times, rows = tracer.follow(stretches, memory[::MEMORY_SIZE].tolist(), end)
        low, high = memory[1::MEMORY_SIZE], memory[2::MEMORY_SIZE]
        low[:], high[:] = tracer.low, tracer.high
        ticks = tick + (np.array(times) - start) / (end - start) * self._period
        if self._period == 1:
            slack = self._tolerance * np.maximum(high, -low) + FLOOR
            if not misleading(ticks, rows, before[::MEMORY_SIZE], (high - low) * self._smooth, slack * self._smooth):
                return
        if len(ticks) <= MAX_ROWS:
            self._keep(Trace(self._slots, ticks, rows))
            return
        for slot, values in zip(self._slots, rows.T, strict=True):
            fewer, kept = thinned(ticks, values)
            self._keep(Trace((slot,), fewer, kept[:, None]))
