"""One clause, followed through a run.

A clause has an axis for each window that it takes values from, and one for the ticks if it reads a port at every tick.
With one axis, rows are judged as they come and then dropped. With several, every combination must hold, so the rows
are kept and judged when a verdict is asked for.
"""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import product

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray

from luncosim_runtime.verification.between import PARTS, Landmarks
from luncosim_runtime.verification.blocks import Block
from luncosim_runtime.verification.clause_strides import is_plain
from luncosim_runtime.verification.clauses import Clause, ClauseTally, judge
from luncosim_runtime.verification.facts import SceneFacts
from luncosim_runtime.verification.fingerprints import term_key
from luncosim_runtime.verification.gates import with_gates
from luncosim_runtime.verification.measures import WHOLE_RUN, Window
from luncosim_runtime.verification.pairing import in_step
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.series import Series, WindowRow, series_of
from luncosim_runtime.verification.spans import Span, exact
from luncosim_runtime.verification.spool import RowSpool
from luncosim_runtime.verification.steps import Rows, with_landmarks
from luncosim_runtime.verification.strides import pieces
from luncosim_runtime.verification.timeline import Flags, Floats
from luncosim_runtime.verification.verdicts import NEVER_HELD, Verdict

MAX_COMBINATIONS = 20_000
MAX_COMBINED_ROWS = 500_000_000
NO_TIME = "its condition held for no time; lengthen the case"
_SUMS = ("integral", "count_of", "occurred")
BLURRED = "really came"
_INSTANT = 2  # parts of a tick


class ClauseWatch:
    SAVED = ("_spool", "_tally", "_end", "_before", "_ranges", "_extremes", "_own")

    def __init__(
        self,
        clause: Clause,
        guards: tuple[Clause, ...],
        probes: Mapping[str, MeasureProbe],
        series: Mapping[Window, Series],
        facts: SceneFacts,
    ) -> None:
        self.clause = clause
        self.guards = guards
        self.probes = [probes[key] for key in sorted(clause.measures.union(*(guard.measures for guard in guards)))]
        self._read = in_step(self.probes, facts)
        self._own: list[Series] = []  # other clauses read its ports as they are
        if [it.delays for it in self._read] != [it.delays for it in self.probes]:
            series = series_of(self._read)
            self._own += series.values()
        self._series = {probe.measure.key: series[probe.measure.window] for probe in self.probes}
        self._signals = [probe.measure.key for probe in self.probes if not probe.measure.take]
        self._moving = [it for it in self._read if it.continuous and not (it.measure.take or it.is_logged)]
        self._gated = with_gates(clause, {it.measure.key for it in self.probes if it.columns})
        self._landmarks = Landmarks(clause, guards, self._signals)
        self._axes = list(dict.fromkeys(self._series[p.measure.key] for p in self.probes if p.measure.take))
        # A port with no window of its own is read whenever the others are.
        self._gating = [each for key in self._signals if (each := self._series[key]).window != WHOLE_RUN]
        self._spool = RowSpool(len(self._signals) + 4) if self._signals and self._axes else None
        self._is_streamed = len(self._axes) + bool(self._signals) < 2
        for axis in () if self._is_streamed else self._axes:
            axis.history = []
        self._tally = ClauseTally() if self.probes else judge(clause, guards, {}, np.full(1, np.nan), _parts([0]))
        self._end = 0.0
        self._before = [math.nan] * len(self._signals) + [0.0]  # at the last row that was fed, and whether it was sure
        self._ranges = dict.fromkeys(self._signals, (math.nan, math.nan))
        self._extremes = dict.fromkeys(self._series, (math.inf, -math.inf))  # within their windows

    @property
    def probes_in_step(self) -> Sequence[MeasureProbe]:
        return self._read if self._own else ()

    @property
    def violation_lasts(self) -> float:
        """In ticks and on average, for a clause on ports at every moment."""
        tally = self._tally
        is_broken = self._signals and tally.first_violation is not None
        return tally.broken / PARTS / max(tally.breaks, 1) if is_broken else math.inf

    def key(self) -> object:
        """Equal for two watches that judge the same thing."""
        clauses = (self.clause, *self.guards)
        floors = [probe.floor for probe in self.probes]
        return floors, [[list(map(term_key, terms)) for terms in (each.premises, each.options)] for each in clauses]

    def feed(self, block: Block) -> None:
        """Take in the block that the series have just been fed."""
        for series in self._own:
            series.feed(block)
        self._end = float(block.ticks[-1])
        for axis in (it for it in self._axes if it.closed):
            self._extremes = _with_taken(self._extremes, axis.closed)
        if self._signals:
            signals = [self._series[key].signals[key] for key in self._signals]
            gating = self._gating or [self._series[self._signals[0]]]
            inside = reduce(np.logical_or, (each.inside | each.unsure for each in gating))
            sure = reduce(np.logical_and, (~each.unsure for each in gating))
            ticks, lengths = block.ticks[1:], np.diff(_parts(block.ticks))
            for key, values in zip(self._signals, signals, strict=True) if len(signals) > 1 else ():
                low, high = self._ranges[key]
                self._ranges[key] = (
                    float(np.fmin.reduce(values, initial=low)),
                    float(np.fmax.reduce(values, initial=high)),
                )
            for key, values in zip(self._signals, signals, strict=True):
                (low, high), judged = self._extremes[key], values[inside & sure]
                self._extremes[key] = (
                    float(np.fmin.reduce(judged, initial=low)),
                    float(np.fmax.reduce(judged, initial=high)),
                )
            if self._spool:
                self._spool.append(np.column_stack((*signals, inside, sure, ticks, lengths)))
            else:
                self._tally += self._judge_rows(self._before, Rows(signals, inside, sure, ticks, lengths), {})
                self._before = [float(values[-1]) for values in (*signals, sure)]
        elif self._is_streamed and self._axes and self._axes[0].closed:
            self._tally += self._judge_windows(self._axes[0].closed, ())

    def extremes(self) -> Mapping[str, tuple[float, float]]:
        """Of each measure, once the case is complete."""
        unclosed = (row for axis in self._axes if not axis.is_spare for row in axis.unclosed(True))
        return _with_taken(self._extremes, list(unclosed))

    @property
    def paired(self) -> list[list[MeasureProbe]]:
        """The probes in groups, within which it matters what is read at the same moment."""
        signals = [it for it in self.probes if not it.measure.take]
        columns = {key: Span(*np.array([low, low, high])) for key, (low, high) in self._ranges.items()}
        if not self._axes and len(signals) > 1 and self.clause.evaluate(columns)[0].true:
            return [[it] for it in signals]  # it holds for any of their values together
        return [signals, *([it] for it in self.probes if it.measure.take)]

    def verdict(self, complete: bool) -> Verdict:
        """Before the case is complete, a `pass` or a `fail` is given only if nothing later can change it."""
        tally = self._current_tally(complete)
        if tally is None:
            return Verdict("error", "too many combinations of windows; give the constraint's measures one window")
        margin = tally.worst.margin if tally.worst else None
        tick = tally.worst.tick if tally.worst else math.nan
        if tally.first_violation is not None and (self._signals or not tally.worst):
            tick = tally.first_violation
        time = None if math.isnan(tick) else round(tick * self.probes[0].tick_s, 9)
        if tally.first_violation is not None:
            doubt = self._doubt((self.clause,), complete) if complete else ""
            return Verdict("fail", f"violated; {doubt}" if doubt else "violated", margin, time)
        if tally.undefined:
            return Verdict("error", "undefined value, such as a division by zero; guard it with an assumption")
        # What is wrong with an excused constraint does not matter, but what is wrong with its assumptions does.
        is_excused = tally.excused and not (tally.held or tally.undecided)
        relied_on = self.guards if is_excused else (*self.guards, self.clause)
        if unbound := sorted(name for clause in relied_on for name in clause.unbound):
            return Verdict("inconclusive", f"unbound: {unbound[0]}; give it a measure", margin, time)
        doubt = self._doubt(relied_on, complete)
        if not complete and (self._signals or any(axis.window.repeats for axis in self._axes) or not tally.held):
            return Verdict("inconclusive", "", margin, time)
        if not complete and not tally.applied:
            return Verdict("inconclusive", "", margin, time)
        if not (tally.held or tally.excused or tally.undecided):
            doubt = f"no window opened for {self._windowed_key()}"
        elif self._end and not (doubt or tally.exercised) and (summed := self._summed_key()):
            doubt = f"empty window: {summed}" if tally.applied else ""
        elif tally.is_lost and not doubt:
            doubt = "it turns too often between two samples to be followed; shorten the tick"
        if doubt or tally.undecided:
            reason = doubt or self._blur(tally.blurred) or "windows differ; give the constraint's ports one window"
            return Verdict("inconclusive", reason if complete else "", margin, time)
        if not tally.applied:
            return Verdict("vacuous", "assumption false" if is_excused else NEVER_HELD)
        is_conditional = self._gated.conditions or self.guards
        if self._end and self._signals and is_conditional and tally.exercised <= _INSTANT:
            return Verdict("inconclusive", NO_TIME, margin, time)
        ticks = min(tally.exercised / PARTS, self._end)  # windows may overlap
        exercised = round(ticks * self.probes[0].tick_s, 6) if self.probes else None
        return Verdict("pass", "", margin, time, exercised=exercised)

    def _blur(self, keys: frozenset[str]) -> str:
        for probe, measure in ((probe, probe.measure) for probe in self.probes if probe.measure.key in keys):
            if measure.take in ("count_of", "occurred"):
                fix = "unlatch it, or lengthen the case if its qualification time had not run out"
                return f"the trigger of {measure.event} rose without raising it; {fix}"
            if measure.take in ("duration", "time_of"):
                return f"{measure.key} is within a step, or an event's delay, of its limit; shorten that"
            if not (probe.lag and measure.take == "first") and (events := " or ".join(map(str, measure.events))):
                return f"{measure.key} depends on when {events} {BLURRED}"
            if measure.take == "first" or probe.lag:
                return f"{measure.key} jumps within its models' delay of its window's opening; measure it upstream"
        for key in (it.measure.key for it in self._moving if it.hides_jumps and it.measure.key in keys):
            return f"it breaks between two samples unless {key} jumps there; if it does, make its program 'sampled'"
        return ""

    def _doubt(self, clauses: Sequence[Clause], complete: bool) -> str:
        keys = sorted(key for clause in clauses for key in clause.measures)
        return next((found for key in keys if (found := self._series[key].doubt(key, complete))), "")

    def _summed_key(self) -> str:
        """A sum over no time is zero whatever the design does."""
        return next((it.measure.key for it in self.probes if it.measure.take in _SUMS), "")

    def _windowed_key(self) -> str:
        return next((key for key, each in self._series.items() if each.window != WHOLE_RUN), "the constraint")

    def _current_tally(self, complete: bool) -> ClauseTally | None:
        if self._is_streamed:
            unclosed = self._axes[0].unclosed(complete) if self._axes else []
            found = self._judge_windows(unclosed, ()) if unclosed else ClauseTally()
            is_idle = bool(unclosed) and self._axes[0].is_spare and found.first_violation is None
            return self._tally if is_idle else self._tally + found
        rows = [[*(axis.history or ()), *axis.unclosed(complete)] for axis in self._axes]
        if not all(rows):
            return ClauseTally()
        if self._spool:
            return self._rescan(self._spool, rows)
        longest, *others = sorted(rows, key=len, reverse=True)
        if not _is_affordable(math.prod(map(len, others)), len(longest) * 100):
            return None
        return _of_combinations([self._judge_windows(longest, fixed) for fixed in product(*others)])

    def _rescan(self, spool: RowSpool, rows: Sequence[Sequence[WindowRow]]) -> ClauseTally | None:
        # A value taken from a port's own window goes with that window's ticks only.
        paired = [index for index, axis in enumerate(self._axes) if axis in self._gating]
        count = math.prod(map(len, rows))
        length = max((len(row.rows) for index in paired for row in rows[index]), default=spool.length)
        if not _is_affordable(count, length):
            return None
        tallies = []
        for fixed in product(*rows):
            start = max((fixed[index].rows.start for index in paired), default=0)
            stop = min((fixed[index].rows.stop for index in paired), default=spool.length)
            tally, before = ClauseTally(), self._before
            for chunk in spool.chunks(start, stop):
                *signals, inside, sure, ticks, lengths = chunk.T
                kept = Rows(signals, inside > 0, sure > 0, ticks, lengths)
                tally += self._judge_rows(before, kept, self._scalars(fixed))
                before = [float(values[-1]) for values in (*signals, sure)]
            tallies.append(tally)
        return sum(tallies, ClauseTally()) if len(paired) == len(rows) == 1 else _of_combinations(tallies)

    def _judge_rows(self, before: Sequence[float], rows: Rows, fixed: dict[str, Span]) -> ClauseTally:
        """With the ticks inside their strides that matter. `before` is of the row before the first."""
        signals, inside, sure, ticks, lengths = rows
        if not (inside & (lengths > PARTS)).any():
            return self._judge_ticks(before, rows, fixed)
        known = np.concatenate((ticks[:1] - lengths[0] / PARTS, ticks))
        lines = [np.concatenate(((first,), values)) for first, values in zip(before[:-1], signals, strict=True)]

        def plain(places: Floats) -> Flags:
            values = (exact(np.interp(places, known, line)) for line in lines)
            columns = dict(zip(self._signals, values, strict=True)) | fixed
            is_judged = inside[np.searchsorted(ticks, places[-1])]
            return np.asarray(~is_judged | is_plain(self.clause, self.guards, columns, self._signals))

        tally = ClauseTally()
        if lengths[0] <= PARTS:  # its length is rounded, so it does not give the time of the row before
            head = Rows([it[:1] for it in signals], inside[:1], sure[:1], ticks[:1], lengths[:1])
            tally = self._judge_ticks(before, head, fixed)
            before = [float(it[0]) for it in (*signals, sure)]
        for part in pieces(known if lengths[0] > PARTS else ticks, plain):
            values, at = [np.interp(part[1:], known, line) for line in lines], np.searchsorted(ticks, part[1:])
            piece = Rows(values, inside[at], sure[at], part[1:], np.diff(_parts(part)))
            tally += self._judge_ticks(before, piece, fixed)
            before = [float(it[-1]) for it in (*values, piece.sure)]
        return tally

    def _judge_ticks(self, before: Sequence[float], rows: Rows, fixed: dict[str, Span]) -> ClauseTally:
        if not rows.inside.any():
            return ClauseTally()
        is_lost = False
        if self._moving and not self._landmarks.are_at_rows:
            probes = [it for it in self._read if not it.measure.take]
            rows, is_lost = with_landmarks(rows, before, probes, self._landmarks, fixed)
        signals, inside, sure, ticks, lengths = rows
        if not inside.all():
            signals = [values[inside] for values in signals]
            sure, ticks, lengths = sure[inside], ticks[inside], lengths[inside]
        columns = dict(zip(self._signals, map(exact, signals), strict=True)) | fixed
        return replace(judge(self._gated, self.guards, columns, ticks, lengths, sure), is_lost=is_lost)

    def _judge_windows(self, rows: Sequence[WindowRow], fixed: Sequence[WindowRow]) -> ClauseTally:
        columns = self._scalars(fixed)
        timed = self.clause.measures
        latest = max((row.readings[key].tick for row in fixed for key in timed if key in row.readings), default=np.nan)
        ticks = np.full(len(rows), latest, dtype=np.float64)
        for key in self._series:
            if key in rows[0].readings:
                value, low, high, tick = np.array([row.readings[key] for row in rows], dtype=np.float64).T
                columns[key] = Span(value, low, high)
                ticks = np.fmax(ticks, tick) if key in timed else ticks
        sure = np.array([row.is_sure for row in rows]) & all(row.is_sure for row in fixed)
        return judge(self._gated, self.guards, columns, ticks, _parts([row.length for row in rows]), sure)

    def _scalars(self, rows: Sequence[WindowRow]) -> dict[str, Span]:
        readings = ((key, row.readings[key]) for row in rows for key in self._series if key in row.readings)
        return {key: Span(*map(np.float64, reading[:3])) for key, reading in readings}


def _with_taken(
    extremes: Mapping[str, tuple[float, float]], rows: Sequence[WindowRow]
) -> dict[str, tuple[float, float]]:
    found = dict(extremes)
    for key, (low, high) in extremes.items():
        if values := [
            it.readings[key].value for it in rows if it.is_sure and key in it.readings and key not in it.doubts
        ]:
            found[key] = min(low, *values), max(high, *values)
    return found


def _parts(ticks: ArrayLike) -> NDArray[np.int64]:
    return np.rint(np.multiply(ticks, PARTS)).astype(np.int64)


def _of_combinations(tallies: Sequence[ClauseTally]) -> ClauseTally:
    """They judge the same times over again."""
    return replace(sum(tallies, ClauseTally()), exercised=max(tally.exercised for tally in tallies))


def _is_affordable(combinations: int, rows_each: int) -> bool:
    return combinations <= 1 or (combinations <= MAX_COMBINATIONS and combinations * rows_each <= MAX_COMBINED_ROWS)
