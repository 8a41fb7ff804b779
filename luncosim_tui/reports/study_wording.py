"""The words and numbers that a study's reports and its console view share."""

import math
import re
from collections.abc import Callable

from luncosim_core import dates, readable
from luncosim_core.studies import (
    Breakdown,
    Finding,
    GridPoint,
    Group,
    Influence,
    Move,
    PassRate,
    Points,
    SearchRun,
    Spread,
    StudyReport,
    Threshold,
    exactly,
)

NO_INTERVAL = "The runs are no random sample, so the pass rate is a count and has no interval."
NO_INFLUENCE = "No input shows an influence in these runs."
_DRAWN_DATE = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
_BARELY = 0.01  # of the least margin
DIRECTIONS = {1: "more raises the margin", -1: "more lowers the margin", 0: ""}


def percent(fraction: float, rounding: Callable[[float], int] = round) -> str:
    """Only all reads as 100%, and only none as 0%."""
    if fraction in (0, 1):
        return f"{fraction:.0%}"
    decimals = next((count for count in range(1, 6) if 1 <= fraction * 10 ** (count + 2) <= 10 ** (count + 2) - 1), 6)
    return f"{rounding(round(fraction * 10 ** (decimals + 2), 6)) / 10**decimals:.{decimals}f}%"


def interval(finding: Finding | Group | PassRate) -> str:
    """Rounded outwards, so that it claims no more than was found."""
    if finding.interval is None:
        return ""
    low, high = finding.interval
    return f"{percent(low, math.floor).removesuffix('%')}-{percent(high, math.ceil)}"


def amount(value: float | str | None, unit: str = "", digits: int = 4) -> str:
    if value is None or isinstance(value, str):
        return dates.shown(value) if value and _DRAWN_DATE.fullmatch(value) else value or ""
    if (scale := readable.scale_for(value, unit)).size > 1:
        value, unit = scale.of(value), scale.unit
    text = f"{value:.0f}" if 10**digits <= abs(value) < 1e6 else f"{value + 0.0:.{digits}g}"
    return f"{text} {unit}".rstrip()


def headline(report: StudyReport) -> str:
    if not report.runs:
        return "No run has ended."
    always = sum(finding.passes == finding.runs > 0 for finding in report.requirements)
    runs = f"{report.runs}" if report.runs == report.planned else f"{report.runs} of {report.planned}"
    faults = f" Faulted: {len(report.faults)}." * bool(report.faults)
    so_far = " so far" * (report.runs < report.planned)
    counted = f"{always} of {len(report.requirements)} requirements pass in every run{so_far}. Runs: {runs}.{faults}"
    if report.search and report.planned == 1:  # the one counted run says little
        return f"Search of {report.search.input}: {threshold(report.search)}.{faults}"
    return counted


def label(finding: Finding) -> str:
    name = finding.name.rpartition("::")[2]
    return name if finding.id == finding.name else f"{finding.id} {name}"


def tally(finding: Finding) -> str:
    others = "".join(f", {count} {status}" for status, count in finding.statuses.items() if status != "pass" and count)
    return f"{finding.passes} of {finding.runs} pass{others}"


def digits_for(spread: Spread) -> int:
    """Enough to show the spread, however narrow it is beside the margin itself."""
    size, width = max(abs(spread.least), abs(spread.most)), spread.most - spread.least
    return next((count for count in range(3, 12) if not 0 < width < size * 10.0 ** (2 - count)), 12)


def quantiles(spread: Spread, unit: str = "") -> str:
    steps = {"least": spread.least, "5%": spread.p05, "median": spread.median, "95%": spread.p95, "most": spread.most}
    return ", ".join(f"{name} {amount(value, unit, digits_for(spread))}" for name, value in steps.items())


def moments(spread: Spread, unit: str) -> str:
    return f"mean {amount(spread.mean, unit, digits_for(spread))}, deviation {amount(spread.deviation, unit, 3)}"


def left_out(finding: Finding) -> str:
    count = finding.runs - finding.margin.count if finding.margin else 0
    return f"Not drawn: {count} with no margin{f' in {finding.unit}' * bool(finding.unit)}." if count else ""


def driver(finding: Finding) -> Influence | None:
    return next((it for it in finding.influences if it.strength > 0 and not steadiness(finding)), None)


def steadiness(finding: Finding) -> str:
    """Empty unless the margin barely moves. Influence is on ranks, so it can be 1 even then."""
    spread = finding.margin
    if not spread or not spread.count == finding.passes == finding.runs:
        return ""
    width = spread.most - spread.least
    if not width and finding.runs > 1:
        return "The margin is the same in every run."
    is_steady = 0 < width < _BARELY * spread.least
    return f"The margin barely moves: by {amount(width, finding.unit, 2)} in all." * is_steady


def swing(influence: Influence, finding: Finding) -> str:
    return amount(influence.swing, finding.unit, 3)


def direction(influence: Influence, phrases: dict[int, str]) -> str:
    phrase = phrases[influence.direction]
    return phrase.replace("more", "later").replace("less", "earlier") if dates.is_epoch(influence.input) else phrase


def group_cells(group: Group, unit: str) -> tuple[str, str, str, str, str]:
    """Its value, passes, pass rate, interval and least margin."""
    passes, rate = f"{group.passes} of {group.runs}", percent(group.passes / group.runs)
    return amount(group.value, digits=8), passes, rate, interval(group), amount(group.least, unit, 3)


def other_groups(breakdown: Breakdown) -> str:
    return f"and {breakdown.left_out} more that do no worse" * bool(breakdown.left_out)


def passing(points: Points) -> str:
    undecided = f"; {points.undecided} have runs to come" * bool(points.undecided)
    return f"{points.passing} of {points.count} combinations pass every requirement in every run{undecided}"


def worth_listing(points: Points) -> list[GridPoint]:
    return points.listed if points.passing < points.count else []


def point_table(listed: list[GridPoint]) -> list[tuple[str, ...]]:
    """With its heading."""
    names = list(dict.fromkeys(name for point in listed for name in point.inputs))
    rows = [(str(it.run), *(amount(it.inputs.get(name), digits=8) for name in names)) for it in listed]
    return [("run", *names), *rows]


def other_points(points: Points, shown: int) -> str:
    return f"and {points.passing - shown} more; the CSV has every run" * (0 < shown < points.passing)


def searched_value(found: Threshold, value: float) -> str:
    """As `--set` takes it."""
    return f"{exactly(value)} {found.unit}".rstrip()


def threshold(found: Threshold) -> str:
    ends = {"passes": found.passes_at, "does not pass": found.fails_at}
    known = " and ".join(f"{verb} at {searched_value(found, at)}" for verb, at in ends.items() if at is not None)
    return "; ".join(filter(None, [known and f"{found.requirement} {known}", found.note]))


def probes(found: Threshold) -> list[tuple[SearchRun, str]]:
    """Each run of the search, with its value."""
    return [(probe, exactly(probe.value)) for probe in found.probes]


def timing(moves: list[Move]) -> str:
    if not moves:
        return "No run has been repeated with finer steps"
    verdicts = sum(map(_changes_verdict, moves))
    margins = sum(move.flagged and not _changes_verdict(move) for move in moves)
    return f"With finer steps, verdicts moved: {verdicts}; other margins flagged: {margins}"


def worst_first(moves: list[Move]) -> list[Move]:
    return sorted(moves, key=lambda move: (not _changes_verdict(move), not move.flagged))


def _changes_verdict(move: Move) -> bool:
    return move.overturned or move.statuses[0] != move.statuses[1]


def sides(move: Move) -> list[str]:
    """At the scene's tick, and with finer steps."""
    return [
        status + ("" if margin is None else f", margin {amount(margin, move.unit, 6)}")
        for status, margin in zip(move.statuses, move.margins, strict=True)
    ]
