"""A live run's ports as they were earlier, from its own record."""

from collections.abc import Sequence

import numpy as np

from luncosim_core.readings import PortReading
from luncosim_runtime.control.readers.moments import Moments, tick_at
from luncosim_runtime.cosim.rows import rows_at
from luncosim_runtime.record.reader import Record
from luncosim_runtime.run.run import Run

_ANSWERS_KEPT = 8  # a few consoles, each of which repeats its question


class PastPorts:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._moments: Moments | None = None
        self._saved_to = -1
        self._answers: dict[tuple[int, tuple[int, ...], int], dict[int, PortReading]] = {}

    def readings(self, time: float, slots: Sequence[int], history: int) -> dict[int, PortReading]:
        run = self._run
        tick = min(tick_at(time, run.clock.tick_s), run.clock.tick)
        if (key := (tick, tuple(slots), history)) not in self._answers:
            if tick > self._saved_to:
                run.save(wait=True)
            with Record(run.record.path) as record:
                self._moments = self._moments or Moments(record)
                self._moments.catch_up(record)
                self._saved_to = last = record.last_tick()
                row = None
                if 0 <= last < tick and not run.fault:  # the clock rests inside a stride
                    ends = np.array([record.row(last), run.simulation.table.values])
                    row = rows_at(np.array([tick]), np.array([last, run.clock.tick]), ends)[0]
                at = min(tick, last) if row is None else tick
                self._answers[key] = self._moments.readings(record, at, slots, history, row)
            if len(self._answers) > _ANSWERS_KEPT:
                del self._answers[next(iter(self._answers))]
        return self._answers[key]
