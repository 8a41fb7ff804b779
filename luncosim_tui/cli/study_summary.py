"""A study's report, as text."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from luncosim_core import readable
from luncosim_core.studies import Finding, Move, Points, StudyReport, Threshold
from luncosim_tui.cli.output import Output, shortened
from luncosim_tui.reports import study_wording as wording
from luncosim_tui.reports.search_wording import Answer, answer

_LISTED = 10
_POINTS_LISTED = 20
_INFLUENCES = 5
_DIRECTIONS = {1: "more is better", -1: "less is better", 0: ""}


def summary(report: StudyReport) -> str:
    search, table = _search(report.search) if report.search else "", _table(report)
    search = _answer(found) if (found := answer(report)) else search
    if search and table and report.planned == 1:  # the search is the answer, and the table is of one run
        search, table = "", f"{search}\n\nrun 1, which is no part of the search:\n{table}"
    parts = (
        table,
        *map(_details, report.requirements),
        _points(report.points) if report.points and report.runs else "",
        _faults(report),
        search,
        "\n".join(_timing(report.timing, report.timing_runs)) if report.timing else "",
        _shared_past(report),
        _ending(report),
    )
    return "\n\n".join(filter(None, parts))


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _table(report: StudyReport) -> str:
    rows = [("", "pass", "95% interval", "margin: least, median, most", "worst run", "other runs")]
    for finding in report.requirements:
        rows.append(
            (
                finding.id,
                wording.percent(finding.pass_rate),
                wording.interval(finding),
                _margins(finding),
                str(finding.worst_run),
                ", ".join(f"{count} {status}" for status, count in finding.statuses.items() if status != "pass"),
            )
        )
    return _filled_table(rows) if report.runs else ""


def _filled_table(rows: Sequence[Sequence[str]]) -> str:
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return Output.table(list(zip(*columns, strict=True)))


def _margins(finding: Finding) -> str:
    if not (spread := finding.margin):
        return ""
    among = f" (in {spread.count} of the runs)" * (spread.count < finding.runs)
    scale = readable.scale_for(max(-spread.least, spread.most), finding.unit)
    figures = (readable.number(scale.of(it), 3) for it in (spread.least, spread.median, spread.most))
    return scale.after(", ".join(figures)) + among


def _details(finding: Finding) -> str:
    if steady := wording.steadiness(finding):
        return f"{wording.label(finding)}\n  {steady}"
    rows = [
        (it.input, f"{it.strength:.2f}", wording.swing(it, finding), wording.direction(it, _DIRECTIONS))
        for it in finding.influences[:_INFLUENCES]
    ]
    parts = [_filled_table([("depends on", "influence", "moves the margin by", ""), *rows])] if rows else []
    for it in finding.breakdowns:
        cells = [wording.group_cells(group, finding.unit) for group in it.groups]
        if finding.passes < finding.runs or any(it.input == each.input for each in finding.influences):
            heads = (f"by {it.input}", "passes", "", "95% interval", "least margin")
            parts += filter(None, [_filled_table([heads, *cells]), wording.other_groups(it)])
    return f"{wording.label(finding)}\n" + indent("\n".join(parts), "  ") if parts else ""


def _points(points: Points) -> str:
    listed = wording.worth_listing(points)[:_POINTS_LISTED]
    lines = [Output.table(wording.point_table(listed)), wording.other_points(points, len(listed))] if listed else []
    return (wording.passing(points) + "\n" + indent("\n".join(lines), "  ")).rstrip()


def _more(count: int) -> list[str]:
    return [f"  and {count - _LISTED} more; --json lists them all"] * (count > _LISTED)


def _faults(report: StudyReport) -> str:
    count = len(report.faults)
    lines = [f"  run {it.number}: {shortened(it.reason)}" for it in report.faults[:_LISTED]]
    heading = f"{count} of {report.runs} runs faulted, and count against every requirement"
    return "\n".join([heading, *lines, *_more(count)]) if count else ""


def _search(found: Threshold) -> str:
    if found.passes_at is None or found.fails_at is None:
        return f"search: no threshold of {found.input} for {found.requirement}: {found.note}"
    runs = {
        it.value: f"run {it.run}" + ("" if it.margin is None else f", margin {wording.amount(it.margin, it.unit, 3)}")
        for it in found.probes
    }
    good, bad = (
        f"{wording.searched_value(found, value)} ({runs[value]})" for value in (found.passes_at, found.fails_at)
    )
    text = f"search: {found.requirement} passes with {found.input} at {good}, and not at {bad}"
    return f"{text}\n  {found.note}" if found.note else text


def _answer(found: Answer) -> str:
    lines = [*map(_filled_table, found.tables), *found.notes, *[f"  {found.command}"] * bool(found.command)]
    return f"{found.title.lower()}: {found.headline}\n" + indent("\n".join(lines), "  ")


def _timing(moves: list[Move], runs: int) -> Iterator[str]:
    flagged = sorted((move for move in moves if move.flagged), key=lambda move: not move.overturned)
    verdicts = sum(move.overturned for move in flagged)
    yield (
        f"timing: in {runs} repeated with finer steps, verdicts that moved: {verdicts}; "
        f"other margins that moved by over a quarter: {len(flagged) - verdicts}"
    )
    for move in flagged[:_LISTED]:
        sides = zip(move.statuses, move.margins, strict=True)
        before, after = (
            it if margin is None else f"{it} ({margin:.3g} {move.unit}".strip() + ")" for it, margin in sides
        )
        yield (
            f"  run {move.run}, {move.requirement}: {before} became {after}"
            + ", so it is inconclusive" * move.overturned
        )
    yield from _more(len(flagged))


def _shared_past(report: StudyReport) -> str:
    if report.from_s is None:
        return ""
    varied = ", ".join((*report.inputs, "faults and scripts' draws"))
    return f"nothing was varied before {report.from_s:.10g} s; only from then on can the runs differ, in {varied}"


def _ending(report: StudyReport) -> str:
    runs = f"{report.runs} of {report.planned} runs" if report.runs != 1 or report.planned != 1 else "1 run"
    reused = f", {report.reused} results kept from before" if report.reused else ""
    others: dict[str, object] = {
        "for the timing check": report.timing_runs,
        "for the search": report.search and len(report.search.probes),
    }
    others |= {"for the worst case": report.worst and report.worst.runs, "for the fit": report.fit and report.fit.runs}
    more = "".join(f" and {count} {purpose}" for purpose, count in others.items() if count)
    return (
        f"{report.name}: {report.status}, {runs} of {report.case}{more} in {duration(report.wall_s)}{reused}\n"
        "a study is not coverage; see any run with --open N or --run N"
    )
