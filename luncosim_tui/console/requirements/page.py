"""One requirement: what it says, what was seen, and the ways to where it comes from."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from msgspec.structs import replace

from luncosim_core import dates
from luncosim_core.commands import ExplainRequirement, Explanation
from luncosim_core.coverage import CAVEAT, Entry, Evidence, MeasureInfo
from luncosim_core.readings import RequirementResult
from luncosim_tui import result_wording
from luncosim_tui.console.details.page import Jump, LogPlace, Page, Row, field_rows, fixed_row, section, text_rows
from luncosim_tui.console.details.source import place, source_page
from luncosim_tui.console.details.wiring import port_page
from luncosim_tui.console.keys import Key
from luncosim_tui.console.requirements.chart import chart
from luncosim_tui.console.requirements.verdict import (
    comparison,
    margin,
    marked_word,
    own_word,
    status_in_full,
    status_word,
)
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.numbers import clock, quantity

REPLOT_S = 1.0
TALL_CHART_FROM = 120  # columns; a wide screen is taken to be a tall one too
_SET_ASIDE = {
    "": "",
    "lapsed": "LAPSED, since the requirement or its result has changed: ",
    "superseded": "SUPERSEDED by a later one: ",
}


def requirement_page(run: Mirror, opened: RequirementResult) -> Page:
    view = _View(run, opened)
    title = f"Requirement {opened.id}"
    return Page(title, view.rows, jumps=view.jumps, start=lambda: 0)


class _View:
    def __init__(self, run: Mirror, opened: RequirementResult) -> None:
        self._run = run
        self._opened = opened
        self._charted: Explanation | None = None
        self._charts = lru_cache(maxsize=1)(self._chart_rows)

    def _result(self) -> RequirementResult | None:
        """An edit may have moved it."""
        opened = self._opened
        named = [result for result in self._run.requirements if result.name == opened.name]
        return min(named, key=lambda it: (it.file != opened.file, abs(it.line - opened.line)), default=None)

    def rows(self, width: int) -> list[Row]:
        run, result = self._run, self._result()
        if result is None:
            is_loaded = run.status.state not in ("loading", "refused")
            return text_rows("The model no longer has it" if is_loaded else "The model is not loaded", width)
        entry = run.entry(result) or Entry(result)
        explanation = run.answers.to(query := _query(result), every=REPLOT_S)
        if explanation is not self._charted:
            self._charted = explanation
            self._charts.cache_clear()
        problem = explanation.problem if explanation else run.answers.refusal_of(query) or "Reading the evidence"
        heading = f"{marked_word(result)[0]} {result.name} {result.title}".rstrip()
        return [
            *text_rows(heading, width, status_word(result)[1] + palette.STRONG),
            *field_rows(self._fields(result, entry), width),
            *self._charts(width),
            *(text_rows(f"\n{problem}", width, palette.FAINT) if problem else []),
            *section("Evidence", list(self._evidence_rows(entry, explanation, width)) if explanation else []),
            *section("Sign-offs", list(self._signoff_rows(entry, width))),
            *section("Relations", list(self._relation_rows(entry, width))),
            *text_rows(f"\n{CAVEAT}", width, palette.FAINT),
        ]

    def jumps(self) -> dict[Key, Jump]:
        run, result = self._run, self._result()
        if result is None:
            return {}
        jumps: dict[Key, Jump] = {}
        if source := self._source(result.file, result.line):
            jumps[Key.SOURCE] = source
        explanation = run.answers.to(_query(result), every=REPLOT_S)
        if run.browsing or not explanation:
            return jumps
        deciding = sorted(explanation.evidence, key=lambda it: it.result.case != result.case)
        measures = [measure for evidence in deciding for measure in evidence.measures]
        if port := next((port for it in measures for port in it.ports if port in run.wiring.slots), None):
            jumps[Key.PORT] = partial(port_page, run, port)
        event = next((event for measure in measures for event in measure.events), "")
        if event or result.time is not None:
            jumps[Key.EVENT] = _log_place(event, run.status.time if result.time is None else result.time)
        return jumps

    def _fields(self, result: RequirementResult, entry: Entry) -> dict[str, str]:
        statement, own = entry.statement, own_word(result, self._run.may_change)[0]
        date = f", {dates.shown(result.date)}" if result.date else ""
        return {
            "Text": result.text,
            "Assumes": "\n".join(statement.assumptions),
            "Requires": "\n".join(statement.constraints),
            "Status": status_in_full(result) + (f"; {result.reason}" if result.reason else ""),
            "Own": f"{own}, without its nested requirements" if own else "",
            "Observed": comparison(result, 6),
            "Margin": margin(result, 6),
            "Time": "" if result.time is None else f"T+{clock(result.time)}{date}",
            "Exercised": f"for {time}" if (time := result_wording.exercised(result)) else "",
            "Case": result.case or "none",
            "Method": result_wording.methods(replace(entry, result=result, evidence=())),
            "Section": statement.section,
            "Metadata": "\n".join(statement.metadata),
            "Source": place(self._run, result.file, result.line),
        }

    def _chart_rows(self, width: int) -> list[Row]:
        rows: list[Row] = []
        if shown := self._charted:
            for evidence, plots in zip(shown.evidence, shown.plots, strict=True):
                result = evidence.result
                if plots and len(shown.evidence) > 1:
                    rows += text_rows(f"\n{marked_word(result)[0]} {result.case}", width, status_word(result)[1])
                for plot in plots:
                    lines = chart(plot, width, 14 if width >= TALL_CHART_FROM else 7, result.status == "fail")
                    rows += [fixed_row(*line) for line in lines]
        return rows

    def _evidence_rows(self, entry: Entry, explanation: Explanation, width: int) -> Iterator[Row]:
        for evidence, plots in zip(explanation.evidence, explanation.plots, strict=True):
            word, style = marked_word(evidence.result)
            yield from text_rows(f"{word} {evidence.result.case}", width, style)
            yield from field_rows(_evidence_fields(evidence), width)
            if evidence.measures and not plots and evidence.result.status != "stale" and not evidence.result.analysis:
                yield from text_rows("No plot: the record is gone, or has no samples of it", width, palette.FAINT)
            for measure in evidence.measures:
                yield from self._measure_rows(measure, width)
        seen = {evidence.result.case for evidence in explanation.evidence}
        for case in (case for case in entry.cases if case not in seen):
            yield from text_rows(f"{case}: {'not run' if self._run.browsing else 'not in this run'}", width)

    def _measure_rows(self, measure: MeasureInfo, width: int) -> Iterator[Row]:
        run = self._run
        where = place(run, measure.file, measure.line)
        yield from _link(f"measure {measure.key} at {where}", width, self._source(measure.file, measure.line))
        for port in measure.ports:
            yield from _link(f"port {port}", width, partial(port_page, run, port) if port in run.wiring.slots else None)
        for event in measure.events:
            yield from _link(f"event {event}", width, None)

    def _signoff_rows(self, entry: Entry, width: int) -> Iterator[Row]:
        for it in entry.signoffs:
            lapse = _SET_ASIDE[result_wording.set_aside(it)]
            method, date = f" by {it.method}" * bool(it.method), f" on {it.date}" * bool(it.date)
            text = f"{lapse}{it.status}{method}, signed by {it.by}{date}: {it.reason}"
            yield from _link(text, width, self._source(it.file, it.line))

    def _relation_rows(self, entry: Entry, width: int) -> Iterator[Row]:
        if entry.statement.parent:
            yield from _link(f"nested in {entry.statement.parent}", width, None)
        for it in entry.statement.relations:
            yield from _link(f"{it.kind} {it.other}", width, self._source(it.file, it.line))

    def _source(self, file: str, line: int) -> Callable[[], Page] | None:
        return partial(source_page, self._run, file, line) if file else None


def _query(result: RequirementResult) -> ExplainRequirement:
    return ExplainRequirement(result.name, result.file, result.line)


def _log_place(event: str, time: float) -> LogPlace:
    return LogPlace(event.partition("@")[0], time)


def _link(text: str, width: int, opens: Callable[[], Page] | None) -> list[Row]:
    return [Row(row.draw, opens) for row in text_rows(text, width, palette.ACCENT if opens else palette.PLAIN)]


def _evidence_fields(evidence: Evidence) -> dict[str, str]:
    result = evidence.result
    fields = {
        "Result": comparison(result, 6),
        "Margin": margin(result, 6) * (result.uncertainty is not None),
        "Stale" if result.status == "stale" else "Reason": result.reason,
    }
    if result.analysis:
        return fields | {"Method": result_wording.BY_ANALYSIS}
    exercised = result_wording.exercised(result)
    return fields | {
        "Watched": f"{quantity(evidence.observed_s, 's', 6)} of mission time"
        + f", exercised for {exercised}" * bool(exercised),
        "Recorded": evidence.recorded,
        "Record": evidence.record,
        "Test's log": evidence.result.log,
    }
