"""The range of each port over a run whose verdict a script gives."""

from collections.abc import Sequence

import numpy as np

from luncosim_core.readings import Event
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.verification.timeline import Floats


class Extremes:
    SAVED = ("low", "high", "moved_at")

    def __init__(self, count: int) -> None:
        self.low, self.high = np.full(count, np.inf), np.full(count, -np.inf)
        self.moved_at = np.full(count, np.inf)  # the first sampled tick with another value

    def feed(self, ticks: Ticks, rows: Floats, _events: Sequence[Event], curves: Curves) -> None:
        if not len(ticks):
            return
        differs = rows != np.where(self.low > self.high, rows[0], self.low)
        firsts = np.where(differs.any(axis=0), np.asarray(ticks)[differs.argmax(axis=0)], np.inf)
        self.moved_at = np.minimum(self.moved_at, firsts)
        self.low, self.high = np.minimum(self.low, rows.min(axis=0)), np.maximum(self.high, rows.max(axis=0))
        for slot, curve in curves.items():
            self.low[slot] = curve.values.min(initial=self.low[slot])
            self.high[slot] = curve.values.max(initial=self.high[slot])
