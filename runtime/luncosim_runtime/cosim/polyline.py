"""A participant whose outputs are known beforehand, as straight lines between rows."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.strider import Stride, Strider
from luncosim_runtime.cosim.traces import Trace, Tracing

_ON_A_TICK = 1e-6  # ticks; a row this near to one is only rounded


class Polyline(Strider):
    """Two rows at one time are a jump, and the later one shows at that time. A step past `end_s` faults."""

    SAVED = ("_outputs",)

    def __init__(
        self,
        times: Values,
        rows: Values,
        end_s: float,
        fault: Callable[[], FaultError],
        slots: Sequence[int],
        period: int,
        tick_s: float,
        values: Values,
        tracing: Tracing,
    ) -> None:
        self.period = period
        ticks = times / tick_s
        self._ticks = np.where(np.abs(ticks - ticks.round()) < _ON_A_TICK, ticks.round(), ticks)
        self._rows, self._fault, self._values, self._keep = rows, fault, values, tracing.keep
        self._last = math.floor(end_s / tick_s + _ON_A_TICK)
        self._slots = np.array(slots, np.intp)
        self._watched = [at for at, slot in enumerate(slots) if slot in tracing.slots]
        self._outputs = self._at(0, self._passed(0))

    def initialise(self) -> None:
        self.publish()

    def start(self) -> None:
        pass

    def step(self, tick: int) -> None:
        if (end := tick + self.period) > self._last:
            raise self._fault()
        stop = self._passed(end)
        self._outputs = self._at(end, stop)
        if self._watched and (self.period > 1 or self._ticks[stop - 1] > tick):
            self._trace(tick, end, stop)

    def publish(self) -> None:
        self._values[self._slots] = self._outputs

    def close(self) -> None:
        pass

    def strider(self) -> Strider | None:
        return self if self.period == 1 else None

    def reach(self, tick: int) -> int:
        """A stride stays on one line."""
        row = self._passed(tick)
        return min(self._last, math.ceil(self._ticks[row]) - 1) if row < len(self._ticks) else tick

    def arrive(self, stride: Stride) -> bool:
        self._values[self._slots] = self._at(stride.end, self._passed(stride.end))
        return True

    def _passed(self, tick: int) -> int:
        """How many rows are at that tick or before it."""
        return int(self._ticks.searchsorted(float(tick), "right"))

    def _at(self, tick: int, passed: int) -> Values:
        row: Values = self._rows[passed - 1]
        if passed == len(self._ticks):
            return row.copy()
        start, stop = self._ticks.item(passed - 1), self._ticks.item(passed)
        change: Values = self._rows[passed] - row
        return np.asarray(row + change * ((tick - start) / (stop - start)))

    def _trace(self, tick: int, end: int, stop: int) -> None:
        first = self._passed(tick)
        ticks = np.append(float(tick), self._ticks[first:stop])
        rows = np.vstack((self._at(tick, first), self._rows[first:stop]))
        if ticks[-1] < end:
            ticks, rows = np.append(ticks, end), np.vstack((rows, self._outputs))
        if self.period > 1 or len(ticks) > 2:
            self._keep(Trace(self._slots[self._watched].tolist(), ticks, rows[:, self._watched]))
