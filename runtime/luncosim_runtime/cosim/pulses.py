"""In a finer run, shows each reader the pulses that fall between its samples.

No step is short enough for every pulse, so two runs can miss the same one and agree. Here a reader is given, for one
period, what it would have missed. A margin that depends on that then moves.

| In the last period | The reader is given |
| A source left the span of its two samples | The furthest value; in a lasting swing, now and then the other side |
| Its sources turned at different times, or one on a steep ramp | Their values at one instant, in the midst of that |
| A source jumped, and one had in the period before | The value between the two jumps |
| A source only jumped | Its mean, so that what a model adds up does not depend on where the samples fell |
| Bodies collided | The speeds from before that |
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from luncosim_runtime.cosim.clock import NEVER
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.strider import Strider
from luncosim_runtime.cosim.traces import Curve, Trace

_STEEP = 0.25  # of a change: how far its path strays from a straight line
_SAME = 1e-9  # ticks
_SWINGS = 6  # periods in a row with a pulse, after which the samples say nothing of a source's frequency
_NOISE = 1e-6  # of a value

Shown = tuple[int, float, float]  # a slot, its own value, and the one that it was given


def take_back(table: PortTable, shown: list[Shown]) -> None:
    for slot, before, after in reversed(shown):
        if table.cells[slot] == after:
            table.cells[slot] = before


class PulseRoute(Struct, frozen=True):
    """An output on its way to a participant or to the scripts."""

    slot: int  # that is read
    source: int
    period: int  # the longer of the reader's and the source's
    reader: str  # empty for the scripts
    is_speed: bool = False  # a body's, which an impact takes away before it is read


class _Stretch:
    """The readings that share a period."""

    SAVED = ("start", "low", "high", "paths", "_averaged", "collided", "moved", "missed", "_streaks", "swung")

    def __init__(self, table: PortTable, readings: Sequence[PulseRoute]) -> None:
        self.period = readings[0].period
        self.readings = readings
        self.sources = np.array([reading.source for reading in readings], np.intp)
        self.has_samples = any(table.ports[it.source].info.period < self.period for it in readings)
        self.start = self.low = self.high = np.zeros(len(readings))
        self.paths: dict[int, Curve] = {}  # of the readings whose model was traced over the whole period
        self.of_model = [table.ports[it.source].owner == "model" for it in readings]
        self._has_unit = [table.ports[it.source].info.unit not in ("", "1") for it in readings]
        self._averaged: set[str] = set()  # the readers that were given a mean in place of the last sample
        self.collided = False
        self.moved = False  # whether `low` and `high` hold anything
        self.missed: list[tuple[PulseRoute, float]] = []  # with how far each pulse lay from the sample
        self._streaks, self.swung = np.zeros(len(readings)), np.zeros(len(readings))

    def widen(self, low: Values, high: Values) -> None:
        self.low, self.high = (np.fmin(self.low, low), np.fmax(self.high, high)) if self.moved else (low, high)
        self.moved = True

    def end(self, now: Values) -> None:
        self.missed = []
        averaged, self._averaged = self._averaged, set()
        if self.moved:
            above, below = self.high - np.maximum(self.start, now), np.minimum(self.start, now) - self.low
            is_pulse = np.fmax(above, below) > 0
            self._note_swings(np.fmax(above, below))
            is_lessers_turn = (np.fmin(above, below) > 0) & (self._streaks % _SWINGS == 2)
            shown = np.where(is_pulse, np.where((above > below) != is_lessers_turn, self.high, self.low), now)
            for at, value in self._of_turns(now, is_pulse, averaged):
                shown[at] = value
            missed = ((self.readings[at], shown[at] - now[at]) for at in np.flatnonzero(shown != now).tolist())
            self.missed = [(reading, by) for reading, by in missed if not reading.is_speed]
        else:
            self._streaks.fill(0)
        if self.collided:
            self.missed += ((it, self.start[at] - now[at]) for at, it in enumerate(self.readings) if it.is_speed)
        self.start, self.moved, self.collided, self.paths = now, False, False, {}

    def _note_swings(self, pulses: Values) -> None:
        sizes = np.fmax(np.abs(self.low), np.abs(self.high))
        self._streaks = (self._streaks + 1) * (pulses > _NOISE * sizes)
        if (is_swinging := self._streaks >= _SWINGS).any():
            shares = np.divide(pulses, sizes, out=np.zeros(len(sizes)), where=is_swinging & (sizes > 0))
            self.swung = np.maximum(self.swung, shares)

    def _of_turns(self, now: Values, is_pulse: NDArray[np.bool_], averaged: set[str]) -> Iterator[tuple[int, float]]:
        by_reader: dict[str, dict[int, _Turn]] = defaultdict(dict)
        for at, path in self.paths.items():
            if not is_pulse[at] and (turn := _turn_of(path, self.start[at], now[at])):
                by_reader[self.readings[at].reader][at] = turn
        for reader, turns in by_reader.items():
            first, last = min(it.tick for it in turns.values()), max(it.tick for it in turns.values())
            for at in turns:
                path = self.paths[at]
                if last - first > _SAME or not all(it.is_jump for it in turns.values()):
                    yield at, float(np.interp((first + last) / 2, path.ticks, path.values))
                elif reader in averaged:
                    yield at, float(self.start[at])
                # A unitless port may be a mode, which has no mean.
                elif reader and (self._has_unit[at] or (self.low[at] >= 0 and self.high[at] <= 1)):
                    if first > path.ticks[0] + _SAME:  # one that jumps as its own inputs come has its sample for a mean
                        self._averaged.add(reader)
                    yield at, float(np.trapezoid(path.values, path.ticks)) / self.period


class _Turn(NamedTuple):
    tick: float  # when half of the change was made
    is_jump: bool


def _turn_of(path: Curve, start: float, end: float) -> _Turn | None:
    """None if the change from one sample to the next was spread over the period."""
    if start == end:
        return None
    made, ticks = (path.values - start) / (end - start), path.ticks
    if np.abs(made - (ticks - ticks[0]) / (ticks[-1] - ticks[0])).max() < _STEEP:
        return None
    row = int((made >= 0.5).argmax())
    if not row or ticks[row] == ticks[row - 1]:
        return _Turn(float(ticks[row]), True)
    return _Turn(float(np.interp(0.5, made[row - 1 : row + 1], ticks[row - 1 : row + 1])), False)


class MissedPulses(Strider):
    """A participant that steps before all the others. The wires undo what it writes."""

    SAVED = ("_stretches", "_given")
    period = 1

    def __init__(self, table: PortTable, readings: Iterable[PulseRoute], judged: Iterable[int] = ()) -> None:
        self._table = table
        self._given: dict[int, dict[tuple[int, int], float]] = {source: {} for source in judged}
        by_period = defaultdict(list)
        for reading in readings:
            by_period[reading.period].append(reading)
        self._stretches = [_Stretch(table, alike) for alike in by_period.values()]
        self._columns: dict[tuple[int, ...], list[tuple[_Stretch, list[int]]]] = {}

    def follow(self, trace: Trace) -> None:
        if (slots := tuple(trace.slots)) not in self._columns:
            places = {slot: at for at, slot in enumerate(slots)}
            found = ((it, [places.get(reading.source, -1) for reading in it.readings]) for it in self._stretches)
            self._columns[slots] = [(stretch, columns) for stretch, columns in found if max(columns) >= 0]
        if not self._columns[slots]:
            return
        low, high = np.append(trace.rows.min(axis=0), np.nan), np.append(trace.rows.max(axis=0), np.nan)
        for stretch, columns in self._columns[slots]:
            stretch.widen(low[columns], high[columns])
            for at, column in enumerate(columns) if round(trace.ticks[-1] - trace.ticks[0]) == stretch.period else ():
                if column >= 0 and stretch.of_model[at]:
                    stretch.paths[at] = Curve(trace.ticks, trace.rows[:, column])

    def show_to_scripts(self, tick: int, collided: bool) -> list[Shown]:
        """Call it on every tick, once the wires have propagated."""
        values = self._table.values
        for stretch in self._stretches:
            stretch.collided |= collided
            if not tick % stretch.period:
                stretch.end(values[stretch.sources])
            elif stretch.has_samples:
                stretch.widen(now := values[stretch.sources], now)
        return self._show(to_scripts=True)

    def swing(self, slot: int) -> float:
        """By what share of its size a source of that input has turned faster than it was read."""
        found = (pair for it in self._stretches for pair in zip(it.readings, it.swung.tolist(), strict=True))
        return max((share for reading, share in found if reading.slot == slot), default=0.0)

    def step(self, tick: int) -> None:
        self._show(to_scripts=False)
        for reading, by in (it for stretch in self._stretches for it in stretch.missed):
            if reading.reader and reading.source in self._given:
                self._given[reading.source][reading.period, tick] = float(by)

    def given(self, source: int) -> Mapping[tuple[int, int], float]:
        """By period and tick, how far from its sample a judged source was given to the models."""
        return self._given.get(source, {})

    def strider(self) -> Strider:
        return self

    def reach(self, tick: int) -> int:
        return tick if any(it.missed for it in self._stretches if it.period == 1) else NEVER

    def _show(self, *, to_scripts: bool) -> list[Shown]:
        cells, sums, shown = self._table.cells, self._table.wiring.sums, []
        for stretch in self._stretches:
            for reading, pulse in stretch.missed:
                slot = reading.slot
                if (not reading.reader) == to_scripts and (slot in sums or slot == reading.source):
                    before = cells[slot]
                    cells[slot] += pulse * (sums[slot].weights.get(reading.source, 0.0) if slot in sums else 1.0)
                    shown.append((slot, before, cells[slot]))
        return shown

    def initialise(self) -> None: ...

    def start(self) -> None: ...

    def publish(self) -> None: ...

    def close(self) -> None: ...
