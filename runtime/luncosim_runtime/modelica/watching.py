"""The traces of one instance in a group."""

from collections.abc import Sequence

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.traces import Trace, Tracing
from luncosim_runtime.modelica.machine import Machine
from luncosim_runtime.modelica.refiner import Stretch
from luncosim_runtime.modelica.straightness import LIMIT_COUNT, MAX_ROWS, Scale, judge, misleading, thinned
from luncosim_runtime.modelica.tracer import Tracer

SAMPLE_COUNT = 4  # of the fused step, for each output: at the start, inside and at the end, and whether more hides


class Watch:
    """The outputs of one instance that something watches. `columns` are their places among all its outputs."""

    SAVED = ("_scale", "_limits")

    def __init__(self, machine: Machine, tracing: Tracing, period: int) -> None:
        slots = [machine.instance.slots[port.name] for port in machine.program.outputs]
        self.columns = [at for at, slot in enumerate(slots) if slot in tracing.slots]
        self.slots = [slots[at] for at in self.columns]
        self._machine, self._keep, self._period = machine, tracing.keep, period
        self._motions = [machine.program.motions[at] for at in self.columns]

    def start(self, values: Values, limits: Values) -> None:
        """The machine holds its initial values. `limits` is where the fused step reads what it takes as straight."""
        self._values, self._limits = values, limits
        self._scale = Scale(self._machine.outputs[self.columns].tolist(), self._machine.instance.tolerance)
        self.tracer = Tracer(self._machine, self.columns, self._scale)
        limits[:] = self._scale.limits()

    def judge(self, samples: ca.SX, previous: ca.SX, limits: ca.SX) -> tuple[ca.SX, ca.SX, ca.SX]:
        """For the fused step: whether any output jumps, whether any bends, and the first row."""
        parts = ca.vertsplit(samples, SAMPLE_COUNT), previous.nonzeros(), ca.vertsplit(limits, LIMIT_COUNT)
        jumps, bends = zip(*map(judge, *parts, self._motions), strict=True)
        return sum(jumps), sum(bends), samples[::SAMPLE_COUNT]

    def line(self, tick: int, first: Values, outputs: Values) -> None:
        """A period that is straight once it has begun."""
        rows = first.tolist(), outputs[self.columns].tolist()
        for row in rows:
            self._scale.widen(row)
        self._limits[:] = self._scale.limits()
        self._keep(Trace(self.slots, np.array((tick, tick + self._period), dtype=float), np.array(rows)))

    def hold(self, tick: int, outputs: Values) -> None:
        """A period that begins with the model terminated."""
        if self._period > 1 or (outputs[self.columns] != self._values[self.slots]).any():
            self.line(tick, outputs[self.columns], outputs)

    def curve(self, tick: int, stretches: Sequence[Stretch], end: float, outputs: Values) -> None:
        """Any other period."""
        start = stretches[0][0]
        times, rows = self.tracer.follow(stretches, outputs[self.columns].tolist(), end)
        self._limits[:] = self._scale.limits()
        if self._period == 1 and not self._misleading(times, rows):
            return
        ticks, table = tick + (np.array(times) - start) / (end - start) * self._period, np.array(rows)
        if len(ticks) <= MAX_ROWS:
            self._keep(Trace(self.slots, ticks, table))
            return
        for slot, values in zip(self.slots, table.T, strict=True):
            fewer, kept = thinned(ticks, values)
            self._keep(Trace((slot,), fewer, kept[:, None]))

    def _misleading(self, times: list[float], rows: list[list[float]]) -> bool:
        scale, samples = self._scale, self._values[self.slots].tolist()
        for at, (values, previous) in enumerate(zip(zip(*rows, strict=True), samples, strict=True)):
            exact = self._motions[at] == "stepwise"
            allowed = (0.0, 0.0) if exact else (scale.high[at] - scale.low[at], scale.slack(at))
            if misleading(times, values, previous, *allowed):
                return True
        return False
