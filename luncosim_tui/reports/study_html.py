"""A study as one HTML page: how much margin each requirement has, and what drives it."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from luncosim_core.coverage import CAVEAT
from luncosim_core.studies import Finding, Move, Points, StudyReport, Trial
from luncosim_tui.reports import study_wording as wording
from luncosim_tui.reports.markup import Markup, joined, tag
from luncosim_tui.reports.page import badge, document, fact_list, table
from luncosim_tui.reports.search_wording import Answer, answer
from luncosim_tui.reports.study_figures import Rows, gauge, histogram, judged, scatters

_MOST_LISTED = 200
_RATES_KEY = (
    "A margin below zero is a violation. Every run that did not pass counts against the pass rate, and so does a run "
    "that faulted. A gauge runs from 0 to 100%: its bar is the 95% interval and its stroke is the pass rate."
)
_FIGURE_KEY = (
    "A dashed line is the limit. In a scatter, a dot passed and a cross did not; where runs overlap, the one with the "
    "least margin is drawn, so judge how common a margin is from the histogram. Point at a mark for its run's number."
)
_RATE_HEADS = ("Requirement", "Passes", "Pass rate", "95% interval", "Least margin", "Median margin", "Strongest input")


def study_html(report: StudyReport, rows: Rows, options: Sequence[str]) -> str:
    command = shlex.join(["luncosim-tui", "study", report.file, *options, "--open"])
    findings = report.requirements
    wanted = {finding.worst_run for finding in findings}
    worst: dict[int, Trial] = {}
    texts: dict[int, str] = {}
    for trial, result in rows():
        if trial.number in wanted:
            worst[trial.number] = trial
        if len(texts) < len(findings):
            texts |= {at: each.text for at, each in enumerate(judged(findings, result)) if each and each.text}
    clouds = scatters(findings, rows)
    sections = [
        _section(it, index, command, texts.get(index, ""), worst.get(it.worst_run or 0), clouds.get(index, Markup()))
        for index, it in enumerate(findings)
    ]
    found = answer(report)
    parts = {
        **({found.title: _answer(found)} if found else {}),
        "Pass rates": [tag("p", tag("small", _RATES_KEY)), _rates(findings)],
        "Combinations": _points(report.points) if report.points else [],
        "Search": _search(report),
        "Timing check": [] if report.timing is None else _timing(report.timing),
        "Margins and influences": [tag("small", _FIGURE_KEY), *sections] if sections else [],
        "Faulted runs": _faults(report),
        "Warnings": [tag("p", str(item)) for item in report.diagnostics],
    }
    facts = [("Case", report.case), ("Study file", report.file), ("Reopen a run", tag("code", f"{command} NUMBER"))]
    unfinished = f"The study is unfinished: these results are of {report.runs} of its {report.planned} runs. "
    lead = [
        tag("small", f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, luncosim-tui {version('luncosim-tui')}"),
        tag("p", f"{found.title}: {found.headline}." if found else wording.headline(report), class_="headline"),
        tag("p", unfinished * (report.status != "finished"), CAVEAT, class_="caveat"),
        fact_list(facts),
    ]
    return document(f"Study {report.name}", lead, parts)


def _rates(findings: Sequence[Finding]) -> Markup:
    rows = []
    for index, it in enumerate(findings):
        margins = (it.margin.least, it.margin.median) if it.margin else (None, None)
        strongest = wording.driver(it)
        rows.append(
            (
                tag("a", wording.label(it), href=f"#r{index}", title=it.name),
                f"{it.passes} of {it.runs}",
                _rate(it),
                joined(gauge(*it.interval, it.pass_rate), wording.interval(it))
                if it.interval
                else "no random sample" * bool(it.runs),
                *(wording.amount(margin, it.unit) for margin in margins),
                strongest.input if strongest else "",
            )
        )
    return table(_RATE_HEADS, rows, class_="rates")


def _rate(finding: Finding) -> Markup:
    if not finding.runs:
        return Markup()
    style, sign = ("pass", "✓") if finding.passes == finding.runs else ("fail", "✗")
    return tag("span", f"{sign} {wording.percent(finding.pass_rate)}", class_=f"status {style}")


def _section(finding: Finding, index: int, command: str, text: str, worst: Trial | None, cloud: Markup) -> Markup:
    spread, unit = finding.margin, finding.unit
    facts = [("Runs", joined(wording.tally(finding)))]
    figures = []
    if spread:
        steps = wording.quantiles(spread, unit)
        facts.append(
            ("Margin", joined(steps, tag("small", f"{wording.moments(spread, unit)}. {wording.left_out(finding)}")))
        )
        figures = [histogram(spread, unit), cloud] * (spread.least < spread.most)
    else:
        facts.append(("Margin", joined("No run gave one.")))
    if finding.worst_run is not None:
        facts.append(("Worst run", joined(f"{finding.worst_run}: ", tag("code", f"{command} {finding.worst_run}"))))
    if steady := wording.steadiness(finding):
        facts.append(("Influences", joined(steady)))
    elif worst and worst.inputs and not finding.influences:
        facts.append(("Influences", joined(wording.NO_INFLUENCE)))
    heading = tag("h3", wording.label(finding), " ", _rate(finding))
    body = (tag("p", text), fact_list(facts), *_breakdowns(finding), tag("div", *figures, class_="figures"))
    return tag("section", heading, *body, _influences(finding, worst), id=f"r{index}")


def _breakdowns(finding: Finding) -> Iterator[Markup]:
    for it in finding.breakdowns:
        heads = (it.input, "Passes", "Pass rate", "95% interval" * bool(finding.interval), "Least margin")
        yield table(heads, [wording.group_cells(group, finding.unit) for group in it.groups])
        if others := wording.other_groups(it):
            yield tag("p", others)


def _points(points: Points) -> list[Markup]:
    heads, *rows = wording.point_table(wording.worth_listing(points))
    listed = [table(heads, rows), tag("p", wording.other_points(points, len(rows)))] if rows else []
    return [tag("p", f"{wording.passing(points)}."), *listed]


def _influences(finding: Finding, worst: Trial | None) -> Markup:
    inputs = worst.inputs if worst else {}
    ranked = {
        it.input: (
            joined(gauge(0, it.strength), f"{it.strength:.2f}"),
            wording.swing(it, finding),
            wording.direction(it, wording.DIRECTIONS),
        )
        for it in finding.influences
    }
    rows = [
        (name, *ranked.get(name, ("", "", "")), wording.amount(inputs.get(name), digits=6))
        for name in dict.fromkeys([*ranked, *inputs])
    ]
    heads = ("Influence, from 0 to 1", "Moves the margin by", "Direction") if ranked else ("", "", "")
    return table(("Input", *heads, "In the worst run"), rows) if rows else Markup()


def _search(report: StudyReport) -> list[Markup]:
    if not (found := report.search):
        return []
    rows = [
        (value, badge(probe.status), wording.amount(probe.margin, probe.unit), str(probe.run))
        for probe, value in wording.probes(found)
    ]
    facts = fact_list([("Varied", found.input), ("Result", wording.threshold(found))])
    return [facts, *_listed(("Value", "Status", "Margin", "Run"), rows)]


def _answer(found: Answer) -> list[Markup]:
    tables = (table(heads, rows) for heads, *rows in found.tables)
    return [*tables, *(tag("p", it) for it in found.notes), *[tag("code", found.command)] * bool(found.command)]


def _timing(moves: list[Move]) -> list[Markup]:
    rows = [
        (tag("span", "! moves", class_="status fail") if it.flagged else "holds", it.requirement, str(it.run), *sides)
        for it in wording.worst_first(moves)
        for sides in [wording.sides(it)]
    ]
    heads = ("Result", "Requirement", "Run", "At the scene's tick", "With finer steps")
    return [tag("p", f"{wording.timing(moves)}."), *_listed(heads, rows)]


def _faults(report: StudyReport) -> list[Markup]:
    rows = [(str(run.number), run.status, run.reason) for run in report.faults]
    return _listed(("Run", "Status", "Why"), rows) or [tag("p", "None.")]


def _listed(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Markup]:
    rest = tag("p", f"These are the first {_MOST_LISTED} of {len(rows)}. The study's JSON has them all.")
    return [table(heads, rows[:_MOST_LISTED]), *[rest] * (len(rows) > _MOST_LISTED)] if rows else []
