"""What the lower pane says of a requirement, a run, the search and the timing check."""

from rich.segment import Segment

from luncosim_core.studies import Finding, Move, Points, StudyReport, Threshold
from luncosim_tui.console.details.page import Page, Row, field_rows, fixed_row, section, text_rows
from luncosim_tui.console.keys import Key
from luncosim_tui.console.requirements.verdict import evidence, status_word
from luncosim_tui.console.study.histogram import histogram
from luncosim_tui.console.study.results import StudyResults
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.columns import Cell, Column, share, table_heading, table_row
from luncosim_tui.console.text.lines import width_of
from luncosim_tui.reports import study_wording as wording
from luncosim_tui.reports.search_wording import Answer

_BAR = 10
_BAR_LINES = (2, 12)
_INFLUENCES_IN_SIGHT = 4
_MOST_MOVES = 50
_EFFECTS = {1: "↑ raises", -1: "↓ lowers", 0: ""}


def finding_page(finding: Finding, results: StudyResults, height: int) -> Page:
    def rows(width: int) -> list[Row]:
        spread, unit = finding.margin, finding.unit
        worst = "" if finding.worst_run is None else f"; worst is run {finding.worst_run}"
        top = text_rows(wording.tally(finding) + worst, width)
        influences = [*_breakdown_rows(finding, width), *_influence_rows(finding, results, width)]
        if not finding.runs:
            return text_rows("No run has ended yet.", width)
        notes = [] if finding.interval else text_rows(wording.NO_INTERVAL, width, palette.FAINT)
        if not spread:
            return [*top, *text_rows("No run gave a margin.", width), *influences, *notes]
        if spread.least == spread.most:
            same = f"The margin is {wording.amount(spread.least, unit)} in {spread.count} of {finding.runs} runs."
            return [*top, *text_rows(same, width), *influences, *notes]
        top += text_rows(f"Margin{f' ({unit})' * bool(unit)}: {wording.quantiles(spread)}", width)
        top += text_rows(left_out, width, palette.WARNING) if (left_out := wording.left_out(finding)) else []
        top += text_rows(steady, width) if (steady := wording.steadiness(finding)) else []
        spare = height - len(top) - 2 - min(len(influences), _INFLUENCES_IN_SIGHT + 1)
        bars = histogram(spread, width, max(_BAR_LINES[0], min(_BAR_LINES[1], spare)))
        moments = text_rows(f"Margin: {wording.moments(spread, unit)}", width, palette.FAINT)
        return [*top, *(fixed_row(*line) for line in bars), *influences, *moments, *notes]

    return Page(" ".join(dict.fromkeys([finding.id, finding.name])), rows)


def _breakdown_rows(finding: Finding, width: int) -> list[Row]:
    found: list[Row] = []
    for it in finding.breakdowns:
        cells = [wording.group_cells(group, finding.unit) for group in it.groups]
        columns = share(
            width - 1,
            Column("value", 10, grows_to=max(width_of(row[0]) for row in cells), cut="middle"),
            Column("passes", max(6, *(len(row[1]) for row in cells)), right=True),
            Column("rate", 7, right=True),
            Column("95% interval", 13, right=True, shown_from=70),
            Column("least margin", 14, right=True),
        )
        heads = ("value", "passes", "rate", "95% interval", "least margin")
        lines = [table_heading(columns), *(table_row(columns, dict(zip(heads, row, strict=True))) for row in cells)]
        found += text_rows(f"By {it.input}", width, palette.STRONG)
        found += [fixed_row(Segment(" "), *line) for line in lines]
        found += text_rows(others, width, palette.FAINT) if (others := wording.other_groups(it)) else []
    return found


def points_page(points: Points) -> Page:
    heads, *listed = wording.point_table(wording.worth_listing(points))
    lines = [
        f"run {run}: " + ", ".join(f"{name} = {value}" for name, value in zip(heads[1:], values, strict=True) if value)
        for run, *values in listed
    ]
    text = "\n".join([f"{wording.passing(points)}.", *lines, wording.other_points(points, len(lines))])
    return text_page("Combinations", text.rstrip())


def _influence_rows(finding: Finding, results: StudyResults, width: int) -> list[Row]:
    if not finding.influences:
        return text_rows(wording.NO_INFLUENCE, width)
    row = None if finding.worst_run is None else results.row(finding.worst_run)
    inputs = row[0].inputs if row else {}
    longest = max(width_of(influence.input) for influence in finding.influences)
    columns = share(
        width - 1,
        Column("input", 12, grows_to=longest, cut="middle"),
        Column("influence", _BAR + 5),
        Column("margin", 8),
        Column("by", 12),
        Column("worst run", 11, grows_to=24, shown_from=70),
    )
    lines = [table_heading(columns)]
    for it in finding.influences:
        cells: dict[str, Cell] = {
            "input": it.input,
            "influence": (f"{it.strength:.2f} " + "■" * round(it.strength * _BAR), palette.ACCENT),
            "margin": _EFFECTS[it.direction],
            "by": wording.swing(it, finding),
            "worst run": wording.amount(inputs.get(it.input), digits=5),
        }
        lines.append(table_row(columns, cells))
    return [fixed_row(Segment(" "), *line) for line in lines]


def run_page(number: int, results: StudyResults, remark: str = "") -> Page:
    def rows(width: int) -> list[Row]:
        if not (row := results.row(number)):
            return text_rows(f"Run {number} has no result." if results.lacks(number) else "Reading…", width)
        trial, result = row
        ending = f"{result.status}: {result.problem}" if result.problem else f"{result.status}, seed {trial.seed}"
        found = text_rows(remark, width, palette.WARNING) if remark else []
        found += text_rows(ending, width, palette.PLAIN if result.status == "finished" else palette.BAD)
        values = {name: wording.amount(value, digits=8) for name, value in trial.inputs.items()}
        inputs = [line for name, value in values.items() for line in text_rows(f"{name} = {value}", width)]
        longest = max((width_of(each.id) for each in result.requirements), default=0)
        names = Column("id", min(longest, width // 3), cut="middle")
        columns = share(width - 1, Column("status", 4), names, Column("evidence", 1, grows_to=width))
        verdicts = (
            table_row(columns, {"status": status_word(each), "id": each.id, "evidence": evidence(each)})
            for each in result.requirements
        )
        judged = [fixed_row(Segment(" "), *line) for line in verdicts]
        return [*found, *section("Inputs", inputs), *section("Requirements", judged)]

    return Page(f"Run {number}", rows)


def search_page(found: Threshold) -> Page:
    def rows(width: int) -> list[Row]:
        columns = (
            Column("run", 7, right=True),
            Column("value", 18, right=True),
            Column("margin", 16, right=True),
            Column("status", 13),
        )
        lines = [
            table_row(
                columns,
                {"run": str(it.run), "value": value, "margin": wording.amount(it.margin, it.unit), "status": it.status},
            )
            for it, value in wording.probes(found)
        ]
        tried = [fixed_row(*line) for line in [table_heading(columns), *lines]] if lines else []
        return [*field_rows({"Varied": found.input, "Result": wording.threshold(found)}, width), *tried]

    return Page("Search", rows)


def answer_page(found: Answer) -> Page:
    rows = [
        f"{name}: " + "; ".join(f"{head} {cell}" for head, cell in zip(heads[1:], cells, strict=True) if cell)
        for heads, *body in found.tables
        for name, *cells in body
    ]
    return text_page(found.title, "\n".join([f"{found.headline}.", *rows, *found.notes, found.command]).rstrip())


def timing_page(moves: list[Move]) -> Page:
    def rows(width: int) -> list[Row]:
        found = text_rows(f"{wording.timing(moves)}.", width)
        for move in wording.worst_first(moves)[:_MOST_MOVES]:
            word, style = ("MOVES", palette.BAD) if move.flagged else ("holds", palette.PLAIN)
            found += text_rows(f"{word} {moved(move)}", width, style)
        return found + text_rows("The list above has the rest.", width) * (len(moves) > _MOST_MOVES)

    return Page("Timing check", rows)


def moved(move: Move) -> str:
    return f"run {move.run}, {move.requirement}: {' → '.join(wording.sides(move))}"


def problems_page(report: StudyReport) -> Page:
    return text_page("Errors and warnings", "\n".join(map(str, report.diagnostics)))


def text_page(title: str, text: str) -> Page:
    return Page(title, lambda width: text_rows(text, width))


def help_page() -> Page:
    keys = {
        Key.OPEN.shown: "On a requirement: its worst run. On a run: reopen it in the console",
        "0-9": "Type a run's number to see it",
        Key.FOCUS.shown: "The other pane",
        Key.BACK.shown: "Back",
        **{key.shown: key.meaning for key in (Key.MOVE, Key.FILTER, Key.REDRAW, Key.LEAVE)},
    }
    terms = {
        "Margin": "Below zero is a violation",
        "Pass rate": "Every run that did not pass counts against it, and so does one that faulted",
        "Influence": "From 0 to 1. The arrow is what more of the input does to the margin, and BY is how far",
    }
    return Page("Keys", lambda width: [*field_rows(keys, width), *section("Terms", field_rows(terms, width))])
