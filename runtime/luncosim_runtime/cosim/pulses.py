"""In a finer run, shows each reader the pulses that fall between its samples.

No step is short enough for every pulse, so two runs can miss the same one and agree. Here a pulse that a reader would
miss is stretched over its next period instead. A margin that depends on the pulse then moves. A jump between two
samples is shown as its period's mean, so that what a model adds up does not depend on where the samples fell. In the
tick of a collision, scripts are shown the speeds from before it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.traces import Trace

Shown = tuple[int, float, float]  # a slot, its own value, and the one that it was given


class Reading(Struct, frozen=True):
    """An output on its way to a participant or to the scripts."""

    slot: int  # that is read
    source: int
    period: int  # the longer of the reader's and the source's
    by_script: bool
    is_speed: bool = False  # a body's, which an impact takes away before a script can read it


class _Stretch:
    """The readings that share a period."""

    def __init__(self, table: PortTable, readings: Sequence[Reading]) -> None:
        self.period = readings[0].period
        self.readings = readings
        self.sources = np.array([reading.source for reading in readings], np.intp)
        self.has_samples = any(table.ports[it.source].info.period < self.period for it in readings)
        self.start = self.low = self.high = np.zeros(len(readings))
        self.means: Values | None = None  # where the period held a jump
        # A unitless port may be a mode, which has no mean.
        self.has_unit = np.array([table.ports[it.source].info.unit not in ("", "1") for it in readings])
        self.to_model = np.array([not it.by_script and table.ports[it.source].owner == "model" for it in readings])
        self.moved = False  # whether `low` and `high` hold anything
        self.missed: list[tuple[Reading, float]] = []  # with how far each pulse lay from the sample

    def widen(self, low: Values, high: Values) -> None:
        self.low, self.high = (np.fmin(self.low, low), np.fmax(self.high, high)) if self.moved else (low, high)
        self.moved = True

    def end(self, now: Values, collided: bool) -> None:
        self.missed = []
        if self.moved:
            above, below = self.high - np.maximum(self.start, now), np.minimum(self.start, now) - self.low
            shown = np.where(above > below, self.high, self.low)
            is_pulse = np.fmax(above, below) > 0
            has_mean = self.to_model & (self.has_unit | ((self.low >= 0) & (self.high <= 1)))
            shown = np.where(is_pulse, shown, np.nan if self.means is None else np.where(has_mean, self.means, np.nan))
            off = shown - now
            missed = ((self.readings[at], off[at]) for at in np.flatnonzero(np.abs(off) > 0).tolist())
            self.missed = [(reading, by) for reading, by in missed if not reading.is_speed]
        if collided:
            self.missed += ((it, self.start[at] - now[at]) for at, it in enumerate(self.readings) if it.is_speed)
        self.start, self.moved, self.means = now, False, None


class Pulses:
    """A participant that steps before all the others. The wires undo what it writes."""

    period = 1

    def __init__(self, table: PortTable, readings: Iterable[Reading]) -> None:
        self._table = table
        by_period = defaultdict(list)
        for reading in readings:
            by_period[reading.period].append(reading)
        self._stretches = [_Stretch(table, alike) for alike in by_period.values()]
        self._columns: dict[tuple[int, ...], list[tuple[_Stretch, list[int]]]] = {}

    def follow(self, trace: Trace) -> None:
        if (slots := tuple(trace.slots)) not in self._columns:
            column = {slot: at for at, slot in enumerate(slots)}
            found = ((it, [column.get(reading.source, -1) for reading in it.readings]) for it in self._stretches)
            self._columns[slots] = [(stretch, columns) for stretch, columns in found if max(columns) >= 0]
        if not self._columns[slots]:
            return
        rows, length = np.column_stack((trace.rows, np.full(len(trace.rows), np.nan))), trace.ticks[-1] - trace.ticks[0]
        low, high, steps = rows.min(axis=0), rows.max(axis=0), np.diff(trace.ticks)
        for stretch, columns in self._columns[slots]:
            stretch.widen(low[columns], high[columns])
            if round(length) == stretch.period and not steps.all():
                jumps = np.diff(rows, axis=0)[steps == 0].any(axis=0)
                means = np.where(jumps, steps @ (rows[:-1] + rows[1:]) / (2 * length), np.nan)[columns]
                stretch.means = means if stretch.means is None else np.fmax(means, stretch.means)

    def show_to_scripts(self, tick: int, collided: bool) -> list[Shown]:
        """Call it on every tick, once the wires have propagated."""
        values = self._table.values
        for stretch in self._stretches:
            if not tick % stretch.period:
                stretch.end(values[stretch.sources], collided)
            elif stretch.has_samples:
                stretch.widen(now := values[stretch.sources], now)
        return self._show(to_scripts=True)

    def take_back(self, shown: list[Shown]) -> None:
        cells = self._table.cells
        for slot, before, after in reversed(shown):
            if cells[slot] == after:
                cells[slot] = before

    def step(self, tick: int) -> None:
        self._show(to_scripts=False)

    def _show(self, *, to_scripts: bool) -> list[Shown]:
        cells, sums, shown = self._table.cells, self._table.wiring.sums, []
        for stretch in self._stretches:
            for reading, pulse in stretch.missed:
                slot = reading.slot
                if reading.by_script == to_scripts and (slot in sums or slot == reading.source):
                    before = cells[slot]
                    cells[slot] += pulse * (sums[slot].weights.get(reading.source, 0.0) if slot in sums else 1.0)
                    shown.append((slot, before, cells[slot]))
        return shown

    def initialise(self) -> None: ...

    def start(self) -> None: ...

    def publish(self) -> None: ...

    def close(self) -> None: ...
