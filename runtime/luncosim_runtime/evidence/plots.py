"""Pictures of what was measured, drawn from records through the same probes and windows that judged them."""

import dataclasses
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from luncosim_core.coverage import Evidence, Plot
from luncosim_core.diagnostics import InputError
from luncosim_core.readings import Event, PortInfo, RequirementResult
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks, has_strides, with_ticks
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.evidence.sources import content_digest
from luncosim_runtime.logs.log import Log
from luncosim_runtime.record.chunks import Chunk
from luncosim_runtime.record.curves import during, filled
from luncosim_runtime.record.reader import Record
from luncosim_runtime.verification import Case, Plan, spans
from luncosim_runtime.verification.blocks import Block
from luncosim_runtime.verification.clauses import Margin, in_shown_unit, is_mirrored
from luncosim_runtime.verification.facts import PortFacts, SceneFacts
from luncosim_runtime.verification.judge import CaseJudge
from luncosim_runtime.verification.measures import WHOLE_RUN
from luncosim_runtime.verification.ports import Ports
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.series import Series
from luncosim_runtime.verification.watch import ClauseWatch
from luncosim_sysml import Requirement, Term

# These are drawn as the value so far, because that, and no port, is what a limit is compared with.
_GROWING = {
    "mean": "mean so far",
    "integral": "integral so far",
    "duration": "time since its window opened",
    "time_of": "time until the event",
    "count_of": "events so far",
    "occurred": "whether the event has come",
}
_MOST_GAPS = 20  # that are marked
_PICKED = {"first": "first value", "last": "last value", "min": "lowest value", "max": "highest value"}


def plots_of(plan: Plan, evidence: Sequence[Evidence], points: int = 200) -> list[list[Plot]]:
    """For each item, a plot of each measure that it reads. Those that carry its limit come first."""
    cases = {case.name: case for case in plan.cases}
    by_record: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, item in enumerate(evidence):
        if item.result.status != "stale" and item.record and item.measures and item.result.case in cases:
            by_record[item.record, item.digest].append(index)
    found: dict[int, list[Plot]] = {}
    for case in plan.logged:
        own = {at: it for at, it in enumerate(evidence) if it.result.case == case.name and it.result.status != "stale"}
        with suppress(InputError), np.errstate(all="ignore"):
            found |= zip(own, _from_log(case, list(own.values()), max(1, points)) if own else (), strict=True)
    for (path, digest), indexes in by_record.items():
        with suppress(InputError), Record(Path(path)) as record, np.errstate(all="ignore"):
            if record.meta.get("digest", "") == digest and "tick_s" in record.meta:  # else it is not that run's
                items = [evidence[index] for index in indexes]
                found |= zip(indexes, _from_record(record, cases, items, max(1, points)), strict=True)
    return [found.get(index, []) for index in range(len(evidence))]


def _from_record(record: Record, cases: dict[str, Case], items: Sequence[Evidence], points: int) -> list[list[Plot]]:
    views: dict[str, _CaseView] = {}
    events, tick_of = record.events(), attrgetter("tick")
    events.sort(key=tick_of)
    ports, tick_s = Ports(record.ports, _RecordedFacts(record.ports, events)), record.meta["tick_s"]
    for item in items:
        if item.result.case not in views:
            views[item.result.case] = _CaseView(cases[item.result.case], ports, tick_s, item.observed_s, points)
        views[item.result.case].follow(item)
    seen = 0
    for chunk in record.chunks():
        seen = chunk.stop
        for view in views.values():
            ticks, rows, curves = view.filled(chunk, record.curves(chunk.first_tick, seen, view.blocks.slots))
            for start, stop in view.cuts(chunk.first_tick, seen):
                inside = events[bisect_left(events, start, key=tick_of) : bisect_left(events, stop, key=tick_of)]
                own = {slot: during(curve, start, stop) for slot, curve in curves.items()}
                some = slice(*np.searchsorted(ticks, (start, stop)))
                view.feed(view.blocks.feed(ticks[some], rows[some], inside, own))
    for view in views.values():
        view.feed(view.blocks.rest(is_last_tick=True))
    # A record that has lost ticks may have lost the ones that matter.
    drawn = (view.plots(item) if seen >= (view := views[item.result.case]).ticks else [] for item in items)
    return [[replace(plot, epoch_jd=record.epoch_jd) for plot in plots] for plots in drawn]


def _from_log(case: Case, items: Sequence[Evidence], points: int) -> list[list[Plot]]:
    log = Log(case)
    view = _CaseView(dataclasses.replace(case, until=log.end_s), Ports(log.ports, log), log.tick_s, log.end_s, points)
    for item in items:
        view.follow(item)
    for ticks, rows, events in log.pieces([stop for _, stop in view.cuts(0, view.ticks)]):
        view.feed(view.blocks.feed(ticks, rows, events, {}))
    view.feed(view.blocks.rest(is_last_tick=True))

    def with_gaps(plot: Plot) -> Plot:
        times = log.gaps_in(view.tracks[plot.label.rpartition(": ")[0]].probe.slots)
        gaps = [(time, "gap") for time in times[times <= log.end_s][:_MOST_GAPS].tolist()]
        return replace(plot, marks=[*gaps, *plot.marks], epoch_jd=log.epoch_jd)

    digest = content_digest(log.content)
    return [[*map(with_gaps, view.plots(it))] if it.digest == digest else [] for it in items]


class _RecordedFacts(SceneFacts):
    """As much as a picture needs."""

    def __init__(self, ports: Sequence[PortInfo], events: Sequence[Event]) -> None:
        self._ports = ports
        self._late: dict[str, float] = defaultdict(float)
        for event in (event for event in events if event.moment is not None):
            self._late[event.name] = max(self._late[event.name], event.tick - (event.moment or 0.0))

    def port(self, slot: int) -> PortFacts:
        return PortFacts(continuous=self._ports[slot].direction == "out")

    def lateness(self, name: str, source: str) -> float:
        return self._late[name]


class _Track:
    """One measure in SI, as its lowest and highest value in each stretch of `stride` ticks."""

    def __init__(self, probe: MeasureProbe, stride: int) -> None:
        self.probe = probe
        self._series = Series(probe.measure.window, [probe])
        self._stride = stride
        self._points: dict[int, tuple[float, float, float]] = {}
        self._windows: list[tuple[float, float]] = []
        self._marks: dict[tuple[int, str], float] = {}
        self._was_inside = False

    def feed(self, block: Block) -> None:
        """Take in no more than about one stretch."""
        measure, ticks = self.probe.measure, block.ticks[1:]
        self._series.feed(block)
        stretch, now = math.ceil(ticks[-1]) // self._stride, float(ticks[-1]) * self.probe.tick_s
        values = np.array(self._so_far(now)) if measure.take in _GROWING else self.probe.samples(block.stretch)[1:]
        if len(values := values[np.isfinite(values)]):
            _, low, high = self._points.get(stretch, (now, math.inf, -math.inf))
            self._points[stretch] = now, min(low, float(values.min())), max(high, float(values.max()))
        inside = np.concatenate(([self._was_inside], self._series.inside))
        if measure.window != WHOLE_RUN and len(rows := np.flatnonzero(inside)):
            start, stop = block.ticks[[rows[0], min(rows[-1] + 1, len(ticks))]].tolist()
            # Windows within one stretch are drawn as one, which bounds their number.
            if self._windows and (self._was_inside or self._windows[-1][1] > stretch * self._stride):
                start = self._windows.pop()[0]
            self._windows.append((start, stop))
        self._was_inside = bool(inside[-1])
        for found in block.occurrences:
            if found.kind == "raised" and any(name.matches(found.event) for name in measure.events):
                self._marks.setdefault((stretch, found.event.name), found.moment * self.probe.tick_s)

    def _so_far(self, now: float) -> list[float]:
        measure = self.probe.measure
        unclosed = [row.readings[measure.key].value for row in self._series.unclosed(complete=False)]
        if measure.take == "time_of":
            unclosed = [now if math.isnan(value) else value for value in unclosed]
        idle = [0.0] if measure.take == "duration" and not self._series.inside.all() else []
        return [*(row.readings[measure.key].value for row in self._series.closed), *unclosed, *idle]

    def plot(self, unit: str, convert: Callable[[float], float]) -> Plot:
        key, take, tick_s = self.probe.measure.key, self.probe.measure.take, self.probe.tick_s
        note = f"its {_PICKED[take]} counts" if take in _PICKED else _GROWING.get(take, "every value counts")
        if self.probe.measure.window != WHOLE_RUN and not (self._windows or self._marks):
            note += "; no window opened"
        return Plot(
            f"{key}: {note}",
            unit,
            [time for time, _, _ in self._points.values()],
            [convert(low) for _, low, _ in self._points.values()],
            [convert(high) for _, _, high in self._points.values()],
            windows=[(start * tick_s, stop * tick_s) for start, stop in self._windows],
            marks=[(time, name) for (_, name), time in self._marks.items()],
        )


class _CaseView:
    def __init__(self, case: Case, ports: Ports, tick_s: float, observed_s: float, points: int) -> None:
        self._judge = CaseJudge(case, ports, tick_s, {})
        self.blocks = self._judge.blocks
        self.ticks = ticks_in(observed_s if case.until is None else min(observed_s, case.until), tick_s) + 1
        self._stride = math.ceil(self.ticks / points)
        self.tracks: dict[str, _Track] = {}
        self._requirements: dict[str, list[Requirement]] = defaultdict(list)
        for requirement in self._judge.checks:
            if requirement.credited:
                self._requirements[requirement.credited.qualified_name].append(requirement)

    def follow(self, item: Evidence) -> None:
        for key in (measure.key for measure in item.measures):
            if key not in self.tracks and (probe := self._judge.probes.get(key)):
                self.tracks[key] = _Track(probe, self._stride)

    def feed(self, blocks: Iterator[Block]) -> None:
        for block in blocks:
            for track in self.tracks.values():
                track.feed(block)

    def filled(self, chunk: Chunk, curves: Curves) -> tuple[Ticks, Values, Curves]:
        """With a row on each side of where a stretch ends, and of how far the measures have come by then."""
        if not has_strides(chunk.ticks):
            return chunk.ticks, chunk.rows, curves
        lag, ends = self.blocks.lag, np.append(np.arange(0, self.ticks, self._stride), self.ticks)
        ticks = with_ticks(chunk.ticks, chunk.first_tick, np.add.outer(ends, (-lag - 1, -lag, -1, 0)))
        return ticks, *filled(ticks, chunk.ticks, chunk.rows, curves)

    def cuts(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """Those ticks, up to the case's end, in pieces that each lie within one stretch."""
        stop = min(stop, self.ticks)
        while start < stop:
            end = min(stop, start - start % self._stride + self._stride)
            yield start, end
            start = end

    def plots(self, item: Evidence) -> list[Plot]:
        result, plots = item.result, []
        limited = {key: (term, is_conditional) for key, term, is_conditional in self._limited(result)}
        for key in (measure.key for measure in item.measures if measure.key in self.tracks):
            track = self.tracks[key]
            if key in limited:
                term, is_conditional = limited[key]
                plot = track.plot(result.unit, partial(_as_observed, term))
                label = plot.label + "; the limit is conditional" * is_conditional
                plot = replace(plot, label=label, limit=result.limit, relation=result.relation)
            else:
                plot = track.plot(*_own_unit(track.probe))
            if result.time is not None and (key in limited or not limited):
                plot = replace(plot, marks=[*plot.marks, (result.time, "judged")])
            plots.append(plot)
        return sorted((plot for plot in plots if plot.times), key=lambda plot: plot.limit is None)

    def _limited(self, result: RequirementResult) -> Iterator[tuple[str, Term, bool]]:
        """Each measure that is compared, just as it is, with the result's limit."""
        parts = (each for requirement in self._requirements[result.name] for each in requirement.walk())
        for watch in (check.body for part in parts for check in self._judge.checks[part]):
            if not isinstance(watch, ClauseWatch):
                continue
            clause = watch.clause
            for term in filter(spans.is_comparison, clause.options):
                observed, limit = reversed(term.operands) if is_mirrored(term) else term.operands
                if not limit.measures:
                    shown = _both_sides(term, float(spans.number(limit, {}).value))
                    if (shown.relation, shown.limit, shown.unit) == (result.relation, result.limit, result.unit):
                        is_conditional = bool(clause.premises or clause.options[1:] or watch.guards)
                        yield from ((key, term, is_conditional) for key in _bounded(observed, shown.relation))


def _bounded(observed: Term, relation: str) -> Iterator[str]:
    """The measures that must each keep to a limit on this term. A ceiling on `max(a, b)` is one on both."""
    if observed.operator == "measure":
        yield observed.name
    elif (observed.operator, relation[0]) in (("max", "<"), ("min", ">")):
        for operand in observed.operands:
            yield from _bounded(operand, relation)


def _both_sides(term: Term, value: float) -> Margin:
    return in_shown_unit(term, value, value, 0.0)


def _as_observed(term: Term, value: float) -> float:
    return _both_sides(term, value).observed


def _own_unit(probe: MeasureProbe) -> tuple[str, Callable[[float], float]]:
    unit = probe.source.unit
    offset = probe.columns[0].offset if probe.columns and not probe.minus else 0.0
    if offset and probe.measure.take == "integral":  # of kelvins, whatever scale the port has
        return "K*s", float
    scale = unit.scale if unit else 1.0
    return unit.text if unit and unit.text != "1" else "", lambda value: (value - offset) / scale
