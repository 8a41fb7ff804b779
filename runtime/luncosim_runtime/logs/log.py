"""A case's log as the rows, events and gaps that monitors take.

Monitors count in ticks, and take rows anywhere between two. So a log's tick is longer than the time between its rows,
and a stretch without rows is filled with rows of NaN. Nothing else is added, so only what was measured is judged.
"""

import dataclasses
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import cast

import numpy as np
from msgspec.structs import replace

from luncosim_core import dates
from luncosim_core.diagnostics import Diagnostic, InputError, Location, advice, error
from luncosim_core.large_files import content_or_reference
from luncosim_core.readings import Event, PortInfo
from luncosim_runtime.cosim.clock import SHARP, instants
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.logs.events import changes, event_key, keys_in, notes
from luncosim_runtime.logs.readings import Readings, readings_of
from luncosim_runtime.tables import Column, Series, read_series
from luncosim_runtime.tables.channels import refuse_beside
from luncosim_runtime.tables.notes import Notes
from luncosim_runtime.verification import Case
from luncosim_runtime.verification.blocks import in_ticks
from luncosim_runtime.verification.claims import words_of
from luncosim_runtime.verification.facts import PortFacts, SceneFacts
from luncosim_runtime.verification.log_keys import LogKeys
from luncosim_runtime.verification.meanings import measure_info
from luncosim_runtime.verification.measures import EventName, Measure
from luncosim_runtime.verification.timeline import Floats, just_after, just_before

_MOST_TICKS = 2**16
_ROWS_AT_ONCE = 2**15
_EVENTS_AT_ONCE = 32  # the work on a block grows with the square of its events


class Log(SceneFacts):
    is_log = True

    def __init__(self, case: Case, series: Series | None = None) -> None:
        """Raises InputError."""
        keys = case.log or LogKeys()
        self.content = _content(case.scene)  # taken first, so that an edit meanwhile makes the result stale
        declared = Notes((*keys.notes, *keys.events, *keys.states), "notes: [{}]")
        self._case, self._series = case, (series := series or read_series(case.scene, keys.sheet, keys.time, declared))
        self._times, self.epoch_jd = _counted(series, keys, case.location)
        self._first = int(np.searchsorted(self._times, 0.0))
        self.end_s = float(self._times[-1]) if case.until is None else case.until
        self._longest = keys.max_gap or _longest_step(series)
        self.tick_s, self._ticks, self._rows = self._laid_out()
        self._columns = self._read(keys)
        refuse_beside(series, [it.column for it in self._columns.values()], declared)
        self.ports = tuple(PortInfo(name, "out", it.unit) for name, it in self._columns.items())
        self._readings = list(self._columns.values())
        self._values = [self._spread(it.values) for it in self._readings]
        self.raisable: dict[str, frozenset[str]] = {}
        self._unsaid: dict[str, Floats] = {}  # the ticks at which each column of text is unknown
        self.events = sorted(self._events(keys), key=attrgetter("tick"))

    @property
    def starts_late(self) -> bool:
        """Whether `start` leaves rows out."""
        return self._first > 0

    def uncut(self) -> "Log | None":
        """With all its rows, if `start` or `until` leaves some out."""
        if not self.starts_late and self.end_s >= self._times[-1]:
            return None
        first = 0.0 if self._series.is_dated else float(self._series.times[0])
        keys = self._case.log or LogKeys()
        keys = replace(keys, start=first, has_start=True) if self.starts_late else keys
        return Log(dataclasses.replace(self._case, log=keys, until=None), self._series)

    def pieces(self, cuts: Sequence[float] = ()) -> Iterator[tuple[Ticks, Floats, Sequence[Event]]]:
        """Rows in order, with their events. A piece ends before each of those ticks."""
        ticks, moments = self._ticks, [it.tick for it in self.events]
        others = np.searchsorted(ticks, [*cuts, *moments[::_EVENTS_AT_ONCE]])
        starts = np.union1d(np.arange(0, len(ticks), _ROWS_AT_ONCE), others[others < len(ticks)]).tolist()
        for start, stop in zip(starts, [*starts[1:], len(ticks)], strict=True):
            rows = np.array([it[start:stop] for it in self._values]).reshape(-1, stop - start).T
            some = slice(bisect_left(moments, ticks[start]), bisect_left(moments, just_after(ticks[stop - 1])))
            yield cast(Ticks, ticks[start:stop]), rows, self.events[some]

    def heading(self, name: str) -> tuple[str, Location]:
        column = self._columns[name].column
        return column.heading, self._series.table.at(None, column)

    def port(self, slot: int) -> PortFacts:
        readings = self._readings[slot]
        return PortFacts(continuous=not readings.is_held, seems_level=readings.seems_level())

    def lateness(self, name: str, source: str) -> float:
        """A state may have been entered at any time since the row before."""
        return 1.0

    def gaps_in(self, slots: Iterable[int]) -> Floats:
        """The times at which those columns' gaps begin."""
        unknown = np.any([np.isnan(self._values[slot]) for slot in slots] or [self._rows < 0], axis=0)
        return np.asarray(self._ticks[unknown & np.diff(unknown, prepend=False)] * self.tick_s)

    def gap(self, measure: Measure, slots: Iterable[int], last: float) -> str:
        start, stop = self._span(measure)
        stop = min(stop, last)
        # A window that begins or ends between two rows reads both.
        low, high = np.searchsorted(self._ticks, (just_after(start), stop)).tolist()
        for slot in slots:
            is_held = self._readings[slot].is_held
            some = slice(max(0, low - 1), high + (not is_held or bool((self._ticks[high : high + 1] == stop).any())))
            if (unknown := np.isnan(self._values[slot][some])).any():
                return self._worded(some.start + int(unknown.argmax()), self._readings[slot])
        return self._unheard(measure.events, start, stop)

    def mistaken_column(self, measure: Measure) -> str:
        """As when `batteryTemp` reads "radio temp", beside "battery temp"."""
        if len(measure.ports) != 1 or measure.minus or not (read := self._columns.get(measure.ports[0])):
            return ""
        named, own = words_of(measure.key.rpartition(".")[2]), words_of(read.column.name)
        if not (named & own and named - own and own - named):
            return ""
        for other in (it for it in self._series.table.columns if words_of(it.name) == named):
            what = f"{measure.key} reads {read.column.name}, but the log also has {other.name}"
            return f"{what}; read that, or rename the measure ({measure.at})"
        return ""

    def lost_event(self, measure: Measure, tick: float, is_ceiling: bool) -> str:
        start, stop = self._span(measure)
        opening, closing = measure.window.start, measure.window.stop
        is_sure_early = not measure.take or (is_ceiling and measure.take in ("max", "count_of", "occurred"))
        if not measure.events or (is_sure_early and not isinstance(closing, EventName)):
            return ""
        if measure.take in ("count_of", "occurred") and not isinstance(closing, EventName):
            tick = stop
        if isinstance(opening, EventName):
            closed = max((it.tick for it in self._named(closing) if it.tick < tick - SHARP), default=0.0)
            opened = (it for it in self._named(opening) if it.tick >= closed)
            # A state that is first seen after a gap may have been entered in it.
            start = min((it.cause[is_sure_early] for it in opened if it.cause), default=start)
        return self._unheard(measure.events, start, tick)

    def _named(self, name: object) -> list[Event]:
        return [it for it in self.events if isinstance(name, EventName) and name.matches(it)]

    def _span(self, measure: Measure) -> tuple[float, float]:
        start, stop, end = measure.window.start, measure.window.stop, in_ticks(self.end_s, self.tick_s)
        first = in_ticks(start, self.tick_s) if isinstance(start, float) else 0.0
        return first, min(end, just_before(in_ticks(stop, self.tick_s))) if isinstance(stop, float) else end

    def _unheard(self, names: Iterable[EventName], start: float, stop: float) -> str:
        for source in sorted(source for name in names for source in self.raisable.get(name.name, ())):
            ticks = self._unsaid[source]
            if len(inside := ticks[(ticks >= start) & (ticks <= stop)]):
                return self._worded(int(np.searchsorted(self._ticks, inside[0])), source[1:])
        return ""

    def _worded(self, index: int, of: Readings | str) -> str:
        def place(row: int) -> str:
            return f"({self._case.scene.name}:{self._series.table.at(row).line})"

        if (row := int(self._rows[index])) >= 0:
            what = f"{of} has no value" if isinstance(of, str) else self._series.mark(row, of.column) or of.lack(row)
            return f"a gap in the log at {self._times[row]:.10g} s: {what} {place(row)}"
        before, last = int(self._rows[: index + 1].max()), len(self._times) - 1
        if before == last:
            return f"the log ends at {self._times[last]:.10g} s, before the case; shorten 'until' {place(last)}"
        if before < 0:
            first = self._first
            return f"the log begins at {self._times[first]:.10g} s, after the case; give it a 'start' {place(first)}"
        span = f"{self._times[before]:.10g} s to {self._times[before + 1]:.10g} s"
        return f"a gap in the log: no rows from {span}; if that is by design, give 'max_gap' {place(before + 1)}"

    def _laid_out(self) -> tuple[float, Floats, Ticks]:
        """The length of a tick, the ticks of the rows, and the log's row behind each, or -1."""
        times, end = self._times[self._first :], self.end_s
        steps = np.diff(times)
        is_gap = steps > self._longest * (1 + 1e-6)
        tick_s = 2.0 ** math.ceil(
            math.log2(max(steps[~is_gap].max(initial=1e-6), max(end, times[-1]) / _MOST_TICKS) * 1.001)
        )
        ticks, last = _rising(instants(times / tick_s, tick_s), in_ticks(end, tick_s)), in_ticks(end, tick_s)
        holes = [(just_after(ticks[row]), ticks[row + 1]) for row in np.flatnonzero(is_gap).tolist()]
        holes += [(0.0, ticks[0])] * bool(times[0] > min(self._longest * (1 + 1e-6), end))
        holes += [(just_after(ticks[-1]), last + 1)] * bool(last > ticks[-1])
        rows = np.arange(self._first, len(self._times))
        if not holes:
            return tick_s, ticks, rows
        blanks = np.sort(np.concatenate([np.arange(start, stop, 0.5) for start, stop in holes]))
        blanks = np.setdiff1d(blanks, ticks)
        places = np.searchsorted(ticks, blanks)
        return tick_s, np.insert(ticks, places, blanks), np.insert(rows, places, -1)

    def _spread(self, values: Floats) -> Floats:
        if len(self._rows) == len(values) - self._first:
            return values[self._first :]
        return np.where(self._rows < 0, np.nan, values[self._rows])

    def _column(self, name: str, at: Location) -> Column:
        if column := self._series.table.find(name):
            return column
        names = [it.name for it in self._series.columns]
        hint = advice(name, names, f"name one of {', '.join(names[:12])}")
        raise InputError(error("missing-port", f"{self._case.scene.name} has no column {name}; {hint}", at))

    def _read(self, keys: LogKeys) -> dict[str, Readings]:
        steady = {self._column(name, self._case.location) for name in keys.steady}
        named = {name: measure.at for measure in self._case.measures for name in measure_info(measure).ports}
        found, problems = {}, list[Diagnostic]()
        read = set(map(self._series.table.find, named))  # a flag that the case reads means what the case says
        series = replace(self._series, validities=tuple(it for it in self._series.validities if it not in read))
        series = replace(series, qualities=tuple(it for it in series.qualities if it.column not in read))
        for name, at in named.items():
            try:
                column = self._column(name, at)
                if self._series.table.has_words(column):
                    fix = "to judge a state, name the column under 'states', and the states in 'from' and 'to'"
                    raise InputError(error("bad-case", f"{column.name} holds text, not numbers; {fix}", at))
                found[name] = readings_of(series, column, keys.missing, is_steady=column in steady)
            except InputError as problem:
                problems += problem.diagnostics
        if problems:
            raise InputError(*problems)
        return found

    def _events(self, keys: LogKeys) -> Iterator[Event]:
        sources = defaultdict[str, set[str]](set)
        real = np.flatnonzero(self._rows >= 0)
        asked = [*(it for measure in self._case.measures for it in measure.events), self._case.complete_on]
        for is_state, columns in ((False, keys.events), (True, keys.states)):
            for name, allowed in columns.items():
                column = self._column(name, self._case.location)
                if not is_state:
                    self._series.table.refuse_shared(column)
                source, named = f"/{name}", {it.name for it in asked if it}
                texts = keys_in(self._series.table, column, allowed, named)[self._first :]
                spellings = defaultdict[str, list[str]](list)  # an event is raised as the case spells it
                for each in sorted(named):
                    spellings[event_key(each)].append(each)
                unknown = self._rows < 0
                unknown[real] = [is_state and not text for text in texts]
                self._unsaid[source] = self._ticks[unknown]
                for key in {*texts, *map(event_key, allowed)} - {""}:
                    for each in spellings.setdefault(key, [key]):
                        sources[each].add(source)
                for row, text in (changes if is_state else notes)(texts):
                    tick = float(self._ticks[index := real[row]])
                    cause = (float(self._ticks[index - 1]) if is_state and index else just_before(tick)), tick
                    for each in spellings[text]:
                        yield Event(cast(int, tick), tick * self.tick_s, each, source, moment=tick, cause=cause)
        self.raisable = {name: frozenset(each) for name, each in sources.items()}


def _content(file: Path) -> bytes:
    try:
        return content_or_reference(file)
    except OSError as problem:
        message = f"cannot read this ({problem.strerror}); check its permissions"
        raise InputError(error("unreadable", message, Location(str(file)))) from None


def _counted(series: Series, keys: LogKeys, at: Location) -> tuple[Floats, float | None]:
    """The rows' times from the case's start, and the date of that."""
    table, start = series.table, keys.start
    if isinstance(start, str):
        if not series.is_dated:
            raise InputError(error("bad-case", f"{table.file.name} has no dates; give 'start' as a time", at))
        start = dates.instant_of(start)
    elif series.is_dated:
        start += float(series.times[0])
    # Times that count from long ago are only good to a microsecond.
    times = np.round(series.times - start, 6 if abs(start) > 1e6 else 9) + 0.0
    if times[0] < 0 and not keys.has_start:
        raise table.refusal("the times begin before 0; give the case a 'start'", 0, series.time)
    if times[-1] <= max(times[0], 0):
        raise table.refusal("no time passes in this log after the case's start; add rows, or correct 'start'")
    return times, dates.julian_of(start) if series.is_dated else None


def _longest_step(series: Series) -> float:
    """Where rows come at a steady rate, one that is missing shows."""
    steps = np.diff(series.times)
    usual = float(np.quantile(steps := steps[steps > 0], 0.5, method="lower"))
    return 1.5 * usual if np.mean(np.abs(steps - usual) < 0.1 * usual) >= 0.75 else series.usual_gap()


def _rising(ticks: Floats, end: float) -> Floats:
    """Rows of one time come the least step apart: from that time on, or up to it where the case ends then."""
    at_end, order = np.flatnonzero(ticks == end), np.arange(len(ticks))
    bits = np.maximum.accumulate(ticks.view(np.int64) - order) + order
    bits[at_end] -= max(0, len(at_end) - 1) * (end > 0)
    return bits.view(np.float64)
