"""How far a port goes in the tick by which a script's polled step may be late. Two runs can overshoot alike."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

import numpy as np

from luncosim_core.readings import Event
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.policy.lateness import Lateness
from luncosim_runtime.verification.intervals import Reading

_BEFORE, _AFTER = np.arange(-2, 1), np.arange(2, 5)  # ticks from a step; the median of three leaves out a jump


class Overshoots:
    """Follows a finer run's tape."""

    SAVED = ("_ticks", "_rows", "_kept")

    def __init__(self, slots: Iterable[int], lateness: Lateness) -> None:
        self._slots, self._lateness = sorted(slots), lateness
        self._ticks, self._rows = np.zeros(0, np.int64), np.zeros((0, len(self._slots)))  # the last few
        self._kept: list[tuple[Ticks, Values]] = []  # each port's change in a tick, around the steps

    def feed(self, ticks: Ticks, rows: Values, _events: Sequence[Event], _curves: Curves) -> None:
        ticks, rows = np.append(self._ticks, ticks), np.vstack((self._rows, rows[:, self._slots]))
        self._ticks, self._rows = ticks[-len(_BEFORE) - 1 :], rows[-len(_BEFORE) - 1 :]
        if (steps := self._lateness.ticks) and len(ticks) > 1:
            recent = np.array(steps[bisect_left(steps, int(ticks[0] - _AFTER[-1])) :], np.int64)
            near = np.isin(ticks[1:], np.add.outer(recent, np.arange(_BEFORE[0], _AFTER[-1] + 1)))
            changes = (rows[1:][near] - rows[:-1][near]) / np.diff(ticks)[near, np.newaxis]
            self._kept.append((ticks[1:][near], changes))

    def of(self, reading: Reading, tick_s: float) -> float:
        """In the unit of the margin."""
        tick = round(reading.time_s / tick_s)
        steps = np.array([it for it in self._lateness.ticks if it <= tick], np.int64)
        if not (len(steps) and self._kept):
            return 0.0
        ticks, firsts = np.unique(np.concatenate([it for it, _ in self._kept]), return_index=True)
        changes = np.concatenate([it[:, self._slots.index(reading.slot)] for _, it in self._kept])[firsts]
        before, after = (
            np.median(np.interp(np.add.outer(steps, it), ticks, np.nan_to_num(changes)), axis=1)
            for it in (_BEFORE, _AFTER)
        )
        if reading.is_last:  # only a total, which goes one way, keeps what a step added to it
            is_total = min(before.min(), after.min()) >= 0 or max(before.max(), after.max()) <= 0
            return float(np.abs(after - before).max()) * reading.scale if is_total else 0.0
        is_cause = (steps >= tick - _AFTER[-1]) & (before * after <= 0)
        # It went on for up to a tick before the step saw it, and then until the step's command reached it.
        return float(np.abs(before * (1 + tick - steps))[is_cause].max(initial=0)) * reading.scale
