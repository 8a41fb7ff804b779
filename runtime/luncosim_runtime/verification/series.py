"""The measures that share a window, followed through a run. Times are in ticks."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from luncosim_runtime.cosim.clock import SHARP
from luncosim_runtime.verification import takes
from luncosim_runtime.verification.blocks import Block
from luncosim_runtime.verification.causes import Occurrence
from luncosim_runtime.verification.edges import (
    caught_up,
    first_from,
    last_before,
    lead_in,
    lead_start,
    once_inputs_are_taken,
)
from luncosim_runtime.verification.measures import Window
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.takes import Summary, Taken, WindowState
from luncosim_runtime.verification.timeline import Flags, Floats
from luncosim_runtime.verification.windows import Edge, WindowClock

_EMPTY = Summary()
_SPANNING = ("duration", *takes.AREAS)
_INSTANT = 1e-6  # of a tick
_LED_INTO = ("min", "max", *takes.AREAS)


class WindowRow(Struct, frozen=True):
    """One window: its rows, how long it lasted, and what each measure takes from it."""

    rows: range
    length: float
    readings: Mapping[str, Taken]
    doubts: Mapping[str, str]  # why a reading cannot count towards a pass
    is_sure: bool = True  # else a latched prim kept back the event that closes it


class _Opened(Struct, frozen=True):
    """Open windows overlap and close together, so each sums up only the rows before the next one's start."""

    tick: float
    row: int
    edge: Edge
    firsts: dict[str, Taken]
    leads: dict[str, Summary]
    summaries: dict[str, Summary] = field(default_factory=dict)
    timed: dict[str, Occurrence] = field(default_factory=dict)  # the event that each `time_of` first met
    uncounted: set[str] = field(default_factory=set)  # the measures whose event's trigger rose without raising it


class _Reaction(Struct, frozen=True):
    """A held port changes only at a tick, so from an event between two it is read at the tick that raised that."""

    start: float
    tick: float
    values: Mapping[str, float]


class Series:
    SAVED = (
        *("_clock", "_opened", "_at_cause", "_reaction", "_tick", "_rows_seen", "_longest", "_last_opened"),
        *("_last_open", "_timed", "_doubts", "history", "first_opened"),
    )

    def __init__(self, window: Window, probes: Sequence[MeasureProbe]) -> None:
        self.window = window
        self._clock = WindowClock(window, probes[0].gate, probes[0].tick_s)
        self._signals = [probe for probe in probes if not probe.measure.take]
        self._taken = [probe for probe in probes if probe.measure.take]
        self._lasts = [probe.measure.key for probe in probes if probe.measure.take == "last"]
        self._sampled = [probe for probe in probes if probe.measure.take != "duration"]
        self._held = [probe for probe in probes if probe.columns and not probe.continuous]
        self._opened: list[_Opened] = []
        self._at_cause: dict[
            Occurrence, dict[int, WindowRow]
        ] = {}  # each open window, had it closed at this event's cause
        self._reaction: _Reaction | None = None
        self._tick, self._rows_seen = 0.0, 0
        self._longest = 0.0  # of the windows that have closed
        self._last_opened = self._last_open = 0.0
        self.first_opened = np.inf
        self._timed: dict[str, float] = {}  # when each `time_of` had its event in the latest window
        self._doubts: dict[str, str] = {}
        self._unclosed: dict[bool, list[WindowRow]] = {}
        self.history: list[WindowRow] | None = None  # every closed window, if a watch asks for them
        # What the latest block held.
        self.closed: list[WindowRow] = []
        self.inside: Flags = np.zeros(0, dtype=np.bool_)
        self.unsure: Flags = self.inside  # between an event's cause and the event, so inside or not
        self.signals: dict[str, Floats] = {}

    def feed(self, block: Block) -> None:
        edges, inside, is_undefined = self._clock.advance(block)
        for probe in (*self._signals, *self._taken) if is_undefined else ():
            what = f"'while: {self.window.gate}' is neither true nor false at times"
            self._doubts[probe.measure.key] = f"{what}; add with 'and' the flag that says when its ports are valid"
        self._tick, self._rows_seen = float(block.ticks[-1]), block.first_row + len(block.ticks) - 1
        self._unclosed, self.closed = {}, []
        self.inside, self.unsure = inside[1:], self._unsure(block, inside)[1:]
        self.first_opened = min([self.first_opened, *block.ticks[inside][:1].tolist()])
        self._last_opened = max([self._last_opened, *(block.ticks[it.row] for it in edges if it.kind == "open")])
        if len(rows := np.flatnonzero(inside)):
            self._last_open = float(block.ticks[min(rows[-1] + 1, len(inside) - 1)])
        is_taking = bool(self._taken and (edges or self._opened))
        samples = {probe: probe.rows(block) for probe in (self._sampled if is_taking else self._signals)}
        for row in (edge.row for edge in edges if edge.kind == "open" and edge.is_first):
            for probe in (probe for probe in samples if probe.skips_leftover):
                if (value := once_inputs_are_taken(probe, float(block.ticks[row]), block.timeline)) is not None:
                    samples[probe][row] = value
        if self._held:
            self._follow_reactions(block, edges, inside, samples)
        for probe in self._signals:
            values = samples[probe][1:]
            if (np.isnan(values) & self.inside).any():
                self._doubts[probe.measure.key] = probe.unusable
            self.signals[probe.measure.key] = np.where(self.inside | self.unsure, values, np.nan)
        if is_taking:
            self._take(block, edges, {probe: values for probe, values in samples.items() if probe.measure.take})

    def last_read(self, probe: MeasureProbe) -> float:
        """The last moment so far that could bear on its value."""
        if probe.measure.take == "first" or (self.is_spare and self.window.at_each_stop):  # which opens as it closes
            return float(self._last_opened) + probe.lag
        timed = self._timed.get(probe.measure.key, -1.0)
        return timed if timed >= self._last_opened else self._last_open

    @property
    def is_spare(self) -> bool:
        """Whether what is open is only the time since the last of a repeating event. That can fail, and no more."""
        return self._clock.is_spare

    def unclosed(self, complete: bool) -> list[WindowRow]:
        """The windows that are open now."""
        if complete not in self._unclosed:
            is_nothing = self.is_spare and self.window.at_each_stop
            rows = [] if is_nothing else self._rows(self._tick, self._rows_seen, "ended" if complete else "open")
            is_spanning = all(it.measure.take in _SPANNING for it in self._taken)
            if complete and self._longest and is_spanning:
                rows = [it for it in rows if it.length > _INSTANT]  # one that opens as the case ends is no part of it
            self._unclosed[complete] = [replace(row, doubts={}) for row in rows] if self.is_spare else rows
        return self._unclosed[complete]

    def doubt(self, key: str, complete: bool) -> str:
        """Why the measure cannot count towards a pass as things stand, if it cannot."""
        if key in self._doubts:
            return self._doubts[key]
        if self._clock.missed:
            return f"{self.window.start} is latched and its trigger rose again, so a window is missing; unlatch it"
        if self._clock.awaits_stop and not (complete and self._opened_at_the_end()):
            stop = self.window.stop
            return f"never reached {f'{stop:g} s' if isinstance(stop, float) else stop}, which closes the window"
        take = next((probe.measure.take for probe in self._taken if probe.measure.key == key), "")
        for row in self.unclosed(complete) if self.window.gate and take in (*takes.AREAS, "last") else ():
            # One that is open all through the case is the case. One that is shorter than another tells no more.
            if row.rows.start and row.length > self._longest:
                return f"{self.window.gate} is still up when the case ends, so {key} is unfinished; lengthen the case"
        return next((row.doubts[key] for row in self.unclosed(complete) if key in row.doubts), "")

    def _opened_at_the_end(self) -> bool:
        """Whether all that is open began as the case ended, after an earlier window had closed."""
        return bool(self._longest and not self.window.gate) and all(it.length <= _INSTANT for it in self.unclosed(True))

    def _unsure(self, block: Block, inside: Flags) -> Flags:
        unsure = np.zeros(len(inside), dtype=np.bool_)
        for found in self._clock.opening(block) if self._signals else ():
            start = min(lead_start(probe, found) for probe in self._signals)
            # Where nothing is known between two samples, the row just after the earlier is from before the cause.
            rows = slice(block.row_at(start + SHARP * (found.held - start > SHARP)), block.row_at(found.moment))
            unsure[rows] |= (~inside & self._clock.allows(block))[rows]
        for found in self._clock.closing(block) if self._signals else ():
            rows = slice(block.row_at(found.before + SHARP), block.row_at(found.moment))
            unsure[rows] |= inside[rows]
        return unsure

    def _follow_reactions(
        self, block: Block, edges: list[Edge], inside: Flags, samples: dict[MeasureProbe, Floats]
    ) -> None:
        def reaction(found: Occurrence, start: float) -> _Reaction:
            at_tick = block.timeline.between(found.event.tick, found.event.tick)
            values = {probe.measure.key: float(probe.samples(at_tick)[0]) for probe in self._held}
            return _Reaction(start, found.event.tick, values)

        def show(reaction: _Reaction, rows: Flags | np.bool_) -> bool:
            rows = rows & (block.ticks >= reaction.start) & (block.ticks < reaction.tick)
            changed = False
            for probe in filter(samples.__contains__, self._held):
                changed |= bool((samples[probe][rows] != reaction.values[probe.measure.key]).any())
                samples[probe] = np.where(rows, reaction.values[probe.measure.key], samples[probe])
            return changed

        for opening in self._clock.opening(block) if self.unsure.any() else ():
            show(reaction(opening, opening.before), ~inside)
        changed = bool(self._reaction and show(self._reaction, np.True_))
        for edge in edges:
            found = edge.occurrence
            if edge.kind == "open" and edge.is_first and found and found.moment < found.event.tick:
                self._reaction = reaction(found, found.moment)
                changed = show(self._reaction, np.True_)
            elif edge.kind == "close" and changed and self._reaction and block.ticks[edge.row] <= self._reaction.tick:
                reason = "a window closed before the tick that raised its event; shorten the tick"
                self._doubts = {probe.measure.key: reason for probe in self._held} | self._doubts
        if self._reaction and self._reaction.tick < self._tick:
            self._reaction = None

    def _take(self, block: Block, edges: list[Edge], samples: Mapping[MeasureProbe, Floats]) -> None:
        areas = {it: it.areas(block.ticks, values) for it, values in samples.items() if it.measure.take in takes.AREAS}
        done = 0
        for edge in edges:
            self._absorb(block, samples, areas, done, edge.row)
            done, tick, row = edge.row, float(block.ticks[edge.row]), block.first_row + edge.row - 1
            if edge.kind == "open":
                self._opened.append(self._open(block, edge, tick, row))
            elif edge.kind == "cause" and edge.occurrence:
                self._at_cause[edge.occurrence] = {it.rows.start: it for it in self._rows(tick, row, "closed")}
            else:
                self.closed += self._close(block, edge, tick, row)
                self._opened = []
        self._absorb(block, samples, areas, done, len(block.ticks))
        self._at_cause = {found: rows for found, rows in self._at_cause.items() if found.moment > self._tick}
        for closed in self.closed:
            self._doubts = {**closed.doubts, **self._doubts}
            self._longest = max(self._longest, closed.length)
        if self.history is not None:
            self.history += self.closed

    def _absorb(
        self,
        block: Block,
        samples: Mapping[MeasureProbe, Floats],
        areas: Mapping[MeasureProbe, Floats],
        start: int,
        stop: int,
    ) -> None:
        if not self._opened or start >= stop:
            return
        latest, rows = self._opened[-1], slice(max(start, 1), stop)
        for probe, values in samples.items():
            key, take = probe.measure.key, probe.measure.take
            terms = areas[probe][start:stop] if probe in areas else values[rows]
            summary = takes.extend(take, latest.summaries.get(key, _EMPTY), values[rows], block.ticks[rows], terms)
            latest.summaries[key] = summary
            if any(start <= block.row_at(it.moment) < stop for it in probe.occurrences(block, raised=False)):
                latest.uncounted.add(key)
            if take == "time_of" and key not in latest.timed and summary.samples and summary.value < math.inf:
                latest.timed[key] = next(it for it in probe.occurrences(block) if it.moment == summary.tick)
                self._timed[key] = summary.tick

    def _open(self, block: Block, edge: Edge, tick: float, row: int) -> _Opened:
        opened = _Opened(tick, row, edge, {}, {})
        for probe in self._taken if (found := edge.occurrence) else ():
            assert found
            if probe.measure.take == "first" and probe.continuous and found.event.tick:
                opened.firsts[probe.measure.key] = first_from(probe, found, block.timeline)
            elif probe.measure.take in _LED_INTO and (lead := lead_in(probe, found, block.timeline)).samples:
                opened.leads[probe.measure.key] = lead
        for probe in (probe for probe in self._taken if probe.lag):
            value = float(probe.samples(block.timeline.between(tick, tick))[0])
            if probe.skips_leftover and (taken := once_inputs_are_taken(probe, tick, block.timeline)) is not None:
                value = taken
            reading = opened.firsts.get(probe.measure.key, Taken(value, value, value, tick))
            opened.firsts[probe.measure.key] = caught_up(reading, probe, tick, block.timeline)
        return opened

    def _close(self, block: Block, edge: Edge, tick: float, row: int) -> list[WindowRow]:
        found, closed = edge.occurrence, []
        at_cause = self._at_cause.get(found, {}) if found else {}
        reopened = self.window.at_each_stop and self._opened[0].edge.is_again
        for window in self._rows(tick, row, "closed"):
            if reopened and not window.rows:  # two events at one instant
                continue
            readings = dict(window.readings)
            for probe in (probe for probe in self._taken if probe.measure.key not in window.doubts):
                key, take = probe.measure.key, probe.measure.take
                reading = readings[key]
                if take == "duration":
                    shortest = max(0.0, reading.low + edge.earliest * probe.tick_s)
                    readings[key] = reading.widened(shortest, reading.high + edge.latest * probe.tick_s)
                elif edge.latest == math.inf:
                    readings[key] = reading.widened(*takes.TAKES[take].bounds(reading.value))
                elif take == "last" and found and not found.is_sharp:
                    readings[key] = last_before(probe, found, block.timeline)
                elif take in _LED_INTO and (sooner := at_cause.get(window.rows.start)):
                    readings[key] = reading.widened(sooner.readings[key].low, sooner.readings[key].high)
            lost = {key: self._unusable(key) for key, it in readings.items() if math.isnan(it.value)}
            if found and not found.before:
                still = (key for key in self._lasts if readings[key].value == 0)
                lost |= dict.fromkeys(still, f"{self.window.stop} came as the run began; start further from it")
            closed.append(
                WindowRow(
                    window.rows,
                    window.length,
                    readings,
                    lost | dict(window.doubts),
                    not found or found.kind == "raised",
                )
            )
        return closed

    def _unusable(self, key: str) -> str:
        return next(probe.unusable for probe in self._taken if probe.measure.key == key)

    def _rows(self, stop: float, stop_row: int, state: WindowState) -> list[WindowRow]:
        rows = []
        totals: dict[str, Summary] = {}
        timed: dict[str, Occurrence] = {}
        uncounted: set[str] = set()
        for opened in reversed(self._opened):
            readings, doubts = {}, {}
            timed |= opened.timed
            uncounted |= opened.uncounted
            for probe in self._taken:
                key = probe.measure.key
                total = takes.join(probe.measure.take, opened.summaries.get(key, _EMPTY), totals.get(key, _EMPTY))
                totals[key] = total
                readings[key] = self._reading(probe, opened, total, stop, state, timed.get(key))
                if key in uncounted and probe.measure.take != "time_of":
                    readings[key] = readings[key].widened(1.0 if probe.measure.take == "occurred" else math.inf)
                if doubt := _doubt(probe, total, readings[key], state, opened.tick):
                    doubts[key] = doubt
            rows.append(WindowRow(range(opened.row, stop_row), stop - opened.tick, readings, doubts))
        return rows[::-1]

    def _reading(
        self,
        probe: MeasureProbe,
        opened: _Opened,
        total: Summary,
        stop: float,
        state: WindowState,
        timed: Occurrence | None,
    ) -> Taken:
        key, take, tick_s = probe.measure.key, probe.measure.take, probe.tick_s
        reading = takes.read(probe, total, opened.tick, stop, state)
        if math.isnan(reading.value):
            return reading
        if take == "duration":
            shortest = max(0.0, reading.value - opened.edge.latest * tick_s)
            return reading.widened(shortest, reading.value - opened.edge.earliest * tick_s)
        if opened.edge.earliest == -math.inf:
            rule = takes.TAKES["last" if take in ("first", "time_of") else take]
            return reading.widened(*rule.bounds(reading.value))
        if timed:
            return reading.widened(timed.earliest * tick_s, timed.latest * tick_s)
        if take != "first" and key in opened.firsts and reading.tick <= opened.tick + probe.lag:
            reading = reading.widened(opened.firsts[key].low if take == "max" else opened.firsts[key].high)
        if key in opened.leads and opened.edge.occurrence:
            start = lead_start(probe, opened.edge.occurrence)
            return reading.widened(takes.read(probe, takes.join(take, opened.leads[key], total), start, stop, state)[0])
        return opened.firsts.get(key, reading) if take == "first" else reading


def _doubt(probe: MeasureProbe, summary: Summary, reading: Taken, state: WindowState, opened: float) -> str:
    measure = probe.measure
    if measure.take == "duration":
        return "" if state == "closed" else f"still growing: {measure.key}"
    if not summary.spoiled and not math.isnan(reading.value):
        return ""
    if measure.event:
        where = f" in the window that opened at {opened * probe.tick_s:.6g} s" if opened > 0 else ""
        return f"no {measure.event} event{where}, so {measure.key} is unbound"
    return probe.unusable if summary.samples else f"empty window: {measure.key}"


def series_of(probes: Iterable[MeasureProbe]) -> dict[Window, Series]:
    by_window: dict[Window, list[MeasureProbe]] = defaultdict(list)
    for probe in probes:
        by_window[probe.measure.window].append(probe)
    return {window: Series(window, each) for window, each in by_window.items()}
