"""The verification matrix as one HTML file, which needs no script and no network."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from luncosim_core.coverage import CAVEAT, Coverage, Entry, Evidence, Plot
from luncosim_core.readings import RequirementResult
from luncosim_tui import result_wording
from luncosim_tui.reports import wording
from luncosim_tui.reports.markup import Markup, joined, tag
from luncosim_tui.reports.page import badge, document, fact_list, table
from luncosim_tui.reports.svg import figure

Plots = Mapping[Evidence, Sequence[Plot]]

_MATRIX_KEY = (
    "A margin below zero is a violation, and ± is how far it moved under finer steps. At is the time of the worst "
    "value or the first violation. Watched for is the mission time that the deciding case covered; a pass says nothing "
    "of later times. Exercised for is the part of it in which the requirement could have failed. A status includes "
    "those of nested requirements."
)
_PLOT_KEY = (
    "In a plot, the solid trace spans every value, at and between ticks. A dashed line is the limit, shading shows "
    "when the measure was looking, and dotted lines mark events and the moment that was judged."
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
        "Warnings": [table(("Warning", "Where"), wording.problem_rows(coverage))] * bool(coverage.diagnostics),
        "Approval": [_approval(coverage)],
    }
    lead = [tag("p", wording.headline(coverage), class_="headline"), tag("p", CAVEAT, class_="caveat")]
    return document(wording.title(coverage), [tag("small", written), *lead], parts)


def _matrix(coverage: Coverage) -> Markup:
    rows = []
    for index, entry in enumerate(coverage.entries):
        result = entry.result
        methods, cases, *numbers = wording.matrix_cells(entry)
        status = joined(_status(result), *(tag("small", note) for note in wording.status_notes(result)))
        why = tag("small", result.reason) if result.reason not in ("", "no case", "violated") else ""
        name = joined(_link(index, entry), tag("small", _breakable(result.id.rpartition("::")[0])))
        rows.append((name, joined(result.text, why), status, methods, _breakable(cases), *numbers))
    return table(("Id", "Requirement", *wording.MATRIX_HEADS), rows, class_="matrix")


def _signoffs(coverage: Coverage) -> list[Markup]:
    rows = wording.signoff_rows(coverage)
    note = tag("p", "These are people's statements. No run stands behind them.")
    return [tag("div", note, table(wording.SIGNOFF_HEADS, rows), class_="signoffs")] if rows else []


def _section(coverage: Coverage, index: int, plots: Plots) -> Markup:
    entry = coverage.entries[index]
    result = entry.result
    return tag(
        "section",
        tag("h3", result.id, " ", _status(result), wording.in_brackets(result)),
        tag("p", result.text),
        fact_list(wording.statement_facts(coverage, entry)),
        *(_evidence(coverage, found, plots.get(found, ())) for found in entry.evidence),
        fact_list(wording.signoff_facts(coverage, entry), class_="signoffs") if entry.signoffs else "",
        id=f"r{index}",
    )


def _evidence(coverage: Coverage, found: Evidence, plots: Sequence[Plot]) -> Markup:
    heading = tag("h4", f"Case {found.result.case} ", _status(found.result), wording.in_brackets(found.result))
    pictures = list(map(figure, plots))
    if not pictures and found.measures and found.result.status != "stale" and not found.result.analysis:
        pictures = [tag("small", "No plot: the record is missing or damaged, or holds no value for these measures.")]
    facts = fact_list(wording.evidence_facts(coverage, found))
    return tag("div", tag("div", heading, facts), tag("div", *pictures), class_="evidence")


def _totals(coverage: Coverage) -> Markup:
    links: dict[str, list[str]] = defaultdict(list)
    for index, entry in enumerate(coverage.entries):
        links[entry.result.status] += [_link(index, entry), " "]
    rows = (
        (badge(status), str(count), joined(wording.MEANINGS[status], tag("small", *links[status], class_="ids")))
        for status, count in wording.totals(coverage).items()
    )
    return table(("Status", "Count", "Meaning and requirements"), rows)


def _gaps(coverage: Coverage) -> Iterator[Markup]:
    for kind, gaps in wording.gaps_by_kind(coverage).items():
        yield tag("h3", f"{kind} ({len(gaps)})")
        yield table(("Gap", "Where"), ((gap.message, wording.place(coverage, gap.file, gap.line)) for gap in gaps))


def _approval(coverage: Coverage) -> Markup:
    signatures = table(("Role", "Name", "Signature", "Date"), ((role, "", "", "") for role in ("Prepared", "Approved")))
    return tag("div", tag("p", f"{wording.headline(coverage)} {CAVEAT}"), signatures, class_="approval")


def _status(result: RequirementResult) -> Markup:
    return badge(result.status, " signed" * result_wording.is_signed(result))


def _link(index: int, entry: Entry) -> Markup:
    return tag("a", entry.result.id.rpartition("::")[2], href=f"#r{index}", title=entry.result.name)


def _breakable(name: str) -> Markup:
    """A qualified name may wrap after each `::`."""
    return Markup("<wbr>".join(map(joined, re.split("(?<=::)", name))))
