"""What every port has done so far: whether it moved, how far, and when a reading meant nothing."""

import math
from collections.abc import Sequence

import numpy as np

from luncosim_core.readings import Event
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.policy.events import JOINT_BROKEN
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.verification.timeline import Floats

COMMANDS = {"force": "force_command", "torque": "torque_command"}  # by the kind of actuator
FEW = 8  # a command that takes more values is computed
_VALIDITY = ("ray_hit_valid", "ground_altitude_valid")


class Extremes:
    SAVED = ("low", "high", "_starts", "moved_at", "down", "broken", "entered", "inside", "levels", "peaks", "since")

    def __init__(self, assembly: Assembly) -> None:
        self.low, self.high = np.full(len(assembly.ports), math.inf), np.full(len(assembly.ports), -math.inf)
        self._starts: list[float] = []
        self.moved_at = np.full(len(assembly.ports), math.inf)
        self._flags = [slot for (_, _, name), slot in assembly.physics_slots.items() if name in _VALIDITY]
        self.down: dict[int, tuple[int, int]] = {}  # the first and the last tick at which each of those was 0
        self.peaks: dict[tuple[int, int], tuple[float, float]] = {}  # between ticks, by slot and sign: value and tick
        self.since: dict[int, tuple[Floats, Floats]] = {}  # the lows and the highs, from chosen ticks on
        self.broken: dict[str, int] = {}  # the tick at which each joint broke
        self.entered: dict[str, int] = {}  # the first tick of each event of entering a zone
        self.inside: set[tuple[str, object]] = set()  # each such event, with the id of what entered
        commands = (slot for (_, _, name), slot in assembly.physics_slots.items() if name in COMMANDS.values())
        self.levels: dict[int, dict[float, int]] = {it: {} for it in commands}  # the tick of its first few values

    def follow_from(self, tick: int) -> None:
        self.since[tick] = np.full_like(self.low, math.inf), np.full_like(self.high, -math.inf)

    def feed(self, ticks: Ticks, rows: Floats, events: Sequence[Event], curves: Curves) -> None:
        self.broken |= {it.source: it.tick for it in events if it.name == JOINT_BROKEN}
        self.entered = {it.name: it.tick for it in reversed(events) if it.name.startswith("enter:")} | self.entered
        self.inside |= {
            (it.name, it.value) for it in events if it.name.startswith("enter:") and isinstance(it.value, int)
        }
        if not len(ticks):
            return
        least, most, self._starts = rows.min(axis=0), rows.max(axis=0), self._starts or rows[0].tolist()
        self.low, self.high = np.minimum(self.low, least), np.maximum(self.high, most)
        for slot, curve in curves.items():
            self.low[slot] = curve.values.min(initial=self.low[slot])
            self.high[slot] = curve.values.max(initial=self.high[slot])
            for sign in (1, -1) if len(curve.values) else ():
                at = (sign * curve.values).argmax()
                if sign * curve.values[at] > sign * self.peaks.get((slot, sign), (-sign * math.inf, 0))[0]:
                    self.peaks[slot, sign] = float(curve.values[at]), float(curve.ticks[at])
        for tick, (low, high) in self.since.items():
            later = rows[np.searchsorted(ticks, tick) :]
            self.since[tick] = (
                np.minimum(low, later.min(axis=0, initial=math.inf)),
                np.maximum(high, later.max(axis=0, initial=-math.inf)),
            )
        fresh = np.flatnonzero(((least != self._starts) | (most != self._starts)) & np.isinf(self.moved_at))
        self.moved_at[fresh] = ticks[(rows[:, fresh] != np.take(self._starts, fresh)).argmax(axis=0)]
        for slot, curve in curves.items():
            if self.moved_at[slot] > curve.ticks.min(initial=math.inf):
                self.moved_at[slot] = curve.ticks[curve.values != self._starts[slot]].min(initial=self.moved_at[slot])
        for slot, levels in (it for it in self.levels.items() if len(it[1]) <= FEW):
            values, firsts = np.unique(rows[:, slot], return_index=True)
            for index in np.argsort(firsts)[: FEW + 1]:
                levels.setdefault(float(values[index]), int(ticks[firsts[index]]))
        for flag in (it for it in self._flags if least[it] < 1):
            first, last = ticks[np.flatnonzero(rows[:, flag] < 1)[[0, -1]]].tolist()
            self.down[flag] = self.down.get(flag, (first, last))[0], last

    def start(self, slot: int) -> float:
        return self._starts[slot] if self._starts else math.nan

    def span(self, slot: int) -> float:
        return float(self.high[slot]) - float(self.low[slot])

    def start_of(self, slot: int) -> float | None:
        return self._starts[slot] if self._starts else None

    def has_moved(self, slot: int, end: float) -> bool:
        """By that tick. A run may go on after one of its cases has ended."""
        return bool(self.moved_at[slot] <= math.ceil(end))

    def is_total(self, slot: int) -> bool:
        """It began at 0, and was never below."""
        return self._starts[slot : slot + 1] == [0] and bool(self.low[slot] == 0)

    def is_zero(self, slot: int, end: float) -> bool:
        return self._starts[slot : slot + 1] == [0] and not self.has_moved(slot, end)
