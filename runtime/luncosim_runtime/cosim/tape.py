"""Samples every port at each visited tick, and hands the samples on in blocks so that a tick pays for one copy."""

from collections.abc import Callable, Sequence
from math import inf
from time import monotonic

import numpy as np

from luncosim_core.readings import Event
from luncosim_runtime.cosim.curves import CurveBuilder
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import NO_CURVES, Curves

# Takes the ticks, their rows (which are reused afterwards), and the events and curves since the block before.
Consumer = Callable[[Ticks, Values, Sequence[Event], Curves], None]

_BLOCK_BYTES = 4 * 2**20
_MOST_ROWS = 2048
MOST_HELD_S = 0.25  # however slow the ticks are, so that a kill loses little


class Tape:
    SAVED = ("last_tick",)

    def __init__(self, values: Values, events: list[Event], curves: CurveBuilder) -> None:
        self._curves = curves
        self.consumers: list[Consumer] = []
        self.previewers: list[Consumer] = []  # consumers that are also shown how far a stride has come
        self.last_tick = -1  # that has been handed on
        self._values = values
        self._events = events
        self._most_rows = max(16, min(_MOST_ROWS, _BLOCK_BYTES // max(1, values.nbytes)))
        self._block = np.empty((self._most_rows, len(values)))
        self._ticks: list[int] = []
        self._due = 0.0
        self._alarm = inf
        self.on_alarm: Callable[[], None] = lambda: None

    def set_alarm(self, moment: float) -> float:
        """Have `on_alarm` called after the first sample from that wall time on, and its flush. Gives the old time."""
        old, self._alarm, self._due = self._alarm, moment, min(self._due, moment)
        return old

    def sample(self, tick: int) -> None:
        ticks = self._ticks
        self._block[filled := len(ticks)] = self._values
        ticks.append(tick)
        if filled + 1 == self._most_rows or monotonic() >= self._due:
            self._hand_on()

    def room(self) -> Values:
        """The rows that the next samples go into, for whoever fills them and then calls `take`."""
        return self._block[len(self._ticks) :]

    def take(self, first: int, count: int) -> None:
        self._ticks += range(first, first + count)
        if count and (len(self._ticks) == self._most_rows or monotonic() >= self._due):
            self._hand_on()

    def _hand_on(self) -> None:
        self.flush()
        if monotonic() >= self._alarm:
            self.on_alarm()

    def flush(self) -> None:
        if not self._ticks:
            return
        last, ticks, rows = self._ticks[-1], np.array(self._ticks, np.int64), self._block[: len(self._ticks)]
        self._ticks, self.last_tick, self._due = [], last, min(monotonic() + MOST_HELD_S, self._alarm)
        # After a fault, the tick that was never sampled may have events.
        events = [event for event in self._events if event.tick <= last]
        del self._events[: len(events)]
        curves = self._curves.of_block(ticks, rows)
        for consume in self.consumers:
            consume(ticks, rows, events, curves)

    def preview(self, tick: int) -> None:
        """After a flush, if the clock rests inside a stride. The ports do not tell a held output's true value."""
        for consume in self.previewers if tick > self.last_tick >= 0 and self._curves.is_idle else ():
            consume(np.array([tick]), self._values[np.newaxis], (), NO_CURVES)
