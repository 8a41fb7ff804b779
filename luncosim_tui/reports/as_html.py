"""The verification matrix as one HTML file, which needs no script and no network."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from luncosim_core.coverage import CAVEAT, Coverage, Entry, Evidence, Plot
from luncosim_core.readings import RequirementResult
from luncosim_tui.reports import wording
from luncosim_tui.reports.markup import Markup, joined, tag
from luncosim_tui.reports.style import STYLE
from luncosim_tui.reports.svg import figure

Plots = Mapping[Evidence, Sequence[Plot]]

_HEAD = (
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
    f'<meta name="generator" content="{wording.IMPRINT}">'
)
_SIGNS = {"pass": "✓", "fail": "✗", "error": "!", "stale": "↻", "inconclusive": "?", "vacuous": "∅", "waived": "§"}
_MATRIX_KEY = (
    "A margin below zero is a violation. At is the time of the worst value or the first violation. Watched for is the "
    "mission time that the deciding case covered; a pass says nothing of later times. A status includes those of "
    "nested requirements."
)
_PLOT_KEY = (
    "In a plot, the solid trace spans every tick's value, a dashed line is the limit, shading shows when the measure "
    "was looking, and dotted lines mark events and the moment that was judged."
)


def html(coverage: Coverage, plots: Plots, written: str) -> str:
    """`written` says when, and by which version."""
    parts = {
        "Matrix": [tag("p", tag("small", _MATRIX_KEY)), _matrix(coverage)],
        "Sign-offs": _signoffs(coverage),
        "Requirements and evidence": [
            tag("small", _PLOT_KEY * any(plots.values())),
            *(_section(coverage, index, plots) for index in range(len(coverage.entries))),
        ],
        "Totals": [_totals(coverage)],
        "Gaps": list(_gaps(coverage)) or [tag("p", "None.")],
        "Warnings": [_table(("Warning", "Where"), wording.problem_rows(coverage))] * bool(coverage.diagnostics),
        "Approval": [_approval(coverage)],
    }
    anchors = {name: name.split()[0].lower() for name, part in parts.items() if part}
    body = [
        tag("h1", wording.title(coverage)),
        tag("small", written),
        tag("p", wording.headline(coverage), class_="headline"),
        tag("p", CAVEAT, class_="caveat"),
        tag("nav", *(joined(tag("a", name, href=f"#{anchor}"), " ") for name, anchor in anchors.items())),
        *(each for name, anchor in anchors.items() for each in (tag("h2", name, id=anchor), *parts[name])),
    ]
    head = tag("head", Markup(_HEAD), tag("title", wording.title(coverage)), tag("style", Markup(STYLE)))
    return "<!DOCTYPE html>\n" + tag("html", head, tag("body", Markup("\n".join(body))), lang="en") + "\n"


def _matrix(coverage: Coverage) -> Markup:
    rows = []
    for index, entry in enumerate(coverage.entries):
        result = entry.result
        methods, cases, *numbers = wording.matrix_cells(entry)
        status = joined(_status(result), *(tag("small", note) for note in wording.status_notes(result)))
        why = tag("small", result.reason) if result.reason not in ("", "no case", "violated") else ""
        name = joined(_link(index, entry), tag("small", _breakable(result.id.rpartition("::")[0])))
        rows.append((name, joined(result.text, why), status, methods, _breakable(cases), *numbers))
    return _table(("Id", "Requirement", *wording.MATRIX_HEADS), rows, class_="matrix")


def _signoffs(coverage: Coverage) -> list[Markup]:
    rows = wording.signoff_rows(coverage)
    note = tag("p", "These are people's statements. No run stands behind them.")
    return [tag("div", note, _table(wording.SIGNOFF_HEADS, rows), class_="signoffs")] if rows else []


def _section(coverage: Coverage, index: int, plots: Plots) -> Markup:
    entry = coverage.entries[index]
    result = entry.result
    notes = "".join(f" ({note})" for note in wording.status_notes(result))
    return tag(
        "section",
        tag("h3", result.id, " ", _status(result), notes),
        tag("p", result.text),
        _facts(wording.statement_facts(coverage, entry)),
        *(_evidence(coverage, found, plots.get(found, ())) for found in entry.evidence),
        _facts(wording.signoff_facts(coverage, entry), class_="signoffs") if entry.signoffs else "",
        id=f"r{index}",
    )


def _evidence(coverage: Coverage, found: Evidence, plots: Sequence[Plot]) -> Markup:
    heading = tag("h4", f"Case {found.result.case} ", _status(found.result))
    pictures = list(map(figure, plots))
    if not pictures and found.measures and found.result.status != "stale":
        pictures = [tag("small", "No plot: the record is missing or damaged, or holds no value for these measures.")]
    facts = _facts(wording.evidence_facts(coverage, found))
    return tag("div", tag("div", heading, facts), tag("div", *pictures), class_="evidence")


def _totals(coverage: Coverage) -> Markup:
    links: dict[str, list[str]] = defaultdict(list)
    for index, entry in enumerate(coverage.entries):
        links[entry.result.status] += [_link(index, entry), " "]
    rows = (
        (_badge(status), str(count), joined(wording.MEANINGS[status], tag("small", *links[status], class_="ids")))
        for status, count in wording.totals(coverage).items()
    )
    return _table(("Status", "Count", "Meaning and requirements"), rows)


def _gaps(coverage: Coverage) -> Iterator[Markup]:
    for kind, gaps in wording.gaps_by_kind(coverage).items():
        yield tag("h3", f"{kind} ({len(gaps)})")
        yield _table(("Gap", "Where"), ((gap.message, wording.place(coverage, gap.file, gap.line)) for gap in gaps))


def _approval(coverage: Coverage) -> Markup:
    table = _table(("Role", "Name", "Signature", "Date"), ((role, "", "", "") for role in ("Prepared", "Approved")))
    return tag("div", tag("p", f"{wording.headline(coverage)} {CAVEAT}"), table, class_="approval")


def _status(result: RequirementResult) -> Markup:
    return _badge(result.status, " signed" * wording.is_signed(result))


def _badge(status: str, style: str = "") -> Markup:
    return tag("span", f"{_SIGNS.get(status, '○')} {status}", class_=f"status {status}{style}")


def _link(index: int, entry: Entry) -> Markup:
    return tag("a", entry.result.id.rpartition("::")[2], href=f"#r{index}", title=entry.result.name)


def _breakable(name: str) -> Markup:
    """A qualified name may wrap after each `::`."""
    return Markup("<wbr>".join(map(joined, re.split("(?<=::)", name))))


def _facts(facts: Iterable[tuple[str, str]], **attributes: str) -> Markup:
    return tag("dl", *(joined(tag("dt", name), tag("dd", text)) for name, text in facts), **attributes)


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]], **attributes: str) -> Markup:
    head = tag("thead", tag("tr", *(tag("th", text, scope="col") for text in heads)))
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))
    return tag("table", head, body, **attributes)
