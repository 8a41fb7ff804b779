"""The review package as one HTML file, which needs no script and no network."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from luncosim_core.commands.timeline import PlanTimeline
from luncosim_core.coverage import CAVEAT, Coverage, Entry, Evidence, Plot
from luncosim_core.readings import RequirementResult
from luncosim_core.text import printable
from luncosim_core.timeline_drawing import timeline_svg
from luncosim_tui import result_wording
from luncosim_tui.reports import wording
from luncosim_tui.reports.markup import Markup, joined, tag
from luncosim_tui.reports.page import badge, document, fact_list, table
from luncosim_tui.reports.review import SUBSYSTEM_HEADS, Answer, Review
from luncosim_tui.reports.svg import figure

Plots = Mapping[Evidence, Sequence[Plot]]

_MATRIX_KEY = (
    "A margin below zero is a violation, and ± is how far it moved under finer steps. Of limit is the margin over the "
    "limit; it is left out for a limit of 0, an equality, a temperature and decibels. At is the time of the worst "
    "value or the first violation. A status includes those of nested requirements."
)
_EVIDENCE_KEY = (
    "Watched for is the mission time that a case covered; a pass says nothing of later times. Exercised for is the "
    "part of it in which the requirement could have failed. "
)
_NUMBER_HEADS = ("Observed", "Limit", "Margin", "Of limit")
_PLOT_KEY = (
    "In a plot, the solid trace spans every value, at and between ticks. A dashed line is the limit, shading shows "
    "when the measure was looking, and dotted lines mark events and the moment that was judged."
)


def html(review: Review, plots: Plots, timelines: Mapping[str, PlanTimeline]) -> str:
    """The timelines go by the names of their cases."""
    coverage = review.coverage
    answers = review.answers()
    counts = table(SUBSYSTEM_HEADS, review.subsystem_rows(), class_="counts")
    parts = {
        "Summary": [_answer(coverage, at, answer) for at, answer in enumerate(answers)],
        "Subsystems": [counts] * (len(review.subsystems) > 1),
        "Matrix": [tag("p", tag("small", _MATRIX_KEY)), _matrix(review)],
        "Planned against actual": [
            tag(
                "figure",
                tag("figcaption", f"Case {case}"),
                Markup(printable(timeline_svg(timeline))),
                class_="timeline",
            )
            for case, timeline in timelines.items()
        ],
        "Sign-offs": _signoffs(coverage),
        "Requirements and evidence": [
            tag("small", _EVIDENCE_KEY, _PLOT_KEY * any(plots.values())),
            *(
                part
                for name, indexes in review.subsystems.items()
                for part in (tag("h3", name, class_="subsystem"), *(_section(review, it, plots) for it in indexes))
            ),
        ],
        "Totals": [_totals(coverage)],
        "Gaps": list(_gaps(coverage)) or [tag("p", "None.")],
        "Warnings": [table(("Warning", "Where"), wording.problem_rows(coverage))] * bool(coverage.diagnostics),
        "Approval": [_approval(coverage)],
    }
    cover = tag("div", fact_list(review.facts()), _tiles(coverage, answers), class_="cover")
    lead = [tag("p", wording.headline(coverage), class_="headline"), cover, tag("p", CAVEAT, class_="caveat")]
    return document(review.title, lead, parts)


def _tiles(coverage: Coverage, answers: Sequence[Answer]) -> Markup:
    passed = sum(it.result.status == "pass" and not it.result.provisional for it in coverage.entries)
    tiles = [(passed, f"of {len(coverage.entries)} pass", "good", "matrix")]
    tiles += ((len(it.rows), it.label, "watch" if at else "bad", f"a{at}") for at, it in enumerate(answers))
    links = (
        tag("a", tag("b", str(count)), label, class_=f"tile {tone * bool(count)}", href=f"#{anchor}")
        for count, label, tone, anchor in tiles
    )
    return tag("div", *links, class_="tiles")


def _answer(coverage: Coverage, at: int, answer: Answer) -> Markup:
    links = {entry.result.id: _link(index, entry) for index, entry in enumerate(coverage.entries)}
    rows = [
        (
            links.get(name, name),
            *(_unbroken(it) if head in _NUMBER_HEADS else it for head, it in zip(answer.heads[1:], cells, strict=True)),
        )
        for name, *cells in answer.rows
    ]
    body = table(answer.heads, rows) if rows else tag("p", "Nothing.")
    return tag("div", tag("h3", answer.question), body, tag("small", answer.note), class_="answer", id=f"a{at}")


def _matrix(review: Review) -> Markup:
    heads = review.matrix_heads()
    groups = (
        tag(
            "tbody",
            tag("tr", tag("th", name, scope="rowgroup", colspan=len(heads)), class_="group"),
            *(tag("tr", *(tag("td", cell) for cell in _row(review, index))) for index in indexes),
        )
        for name, indexes in review.subsystems.items()
    )
    return tag(
        "table", tag("thead", tag("tr", *(tag("th", it, scope="col") for it in heads))), *groups, class_="matrix"
    )


def _row(review: Review, index: int) -> tuple[str, ...]:
    entry = review.coverage.entries[index]
    result = entry.result
    thin = tag("span", "thin", class_="thin") if review.why_thin(entry) else ""
    status = joined(
        _unbroken(joined(_status(result), thin)), *(tag("small", it) for it in wording.status_notes(result))
    )
    why = tag("small", result.reason) if result.reason not in ("", "no case", "violated") else ""
    name = joined(_link(index, entry), tag("small", _breakable(result.id.rpartition("::")[0])))
    studies = [joined(*(tag("div", text) for text in review.rate_texts(entry)))] * review.has_rates
    time, _, date = wording.moment(result).removesuffix(")").partition(" (")
    at = _unbroken(joined(time, tag("small", date)))
    method = joined(result_wording.methods(entry), tag("small", _breakable(", ".join(entry.cases))))
    numbers = map(_unbroken, wording.number_cells(result))
    return name, joined(result.text, why), status, *numbers, *studies, method, at


def _unbroken(text: str) -> Markup:
    return tag("span", text, class_="number")


def _signoffs(coverage: Coverage) -> list[Markup]:
    rows = wording.signoff_rows(coverage)
    note = tag("p", "These are people's statements. No run stands behind them.")
    return [tag("div", note, table(wording.SIGNOFF_HEADS, rows), class_="signoffs")] if rows else []


def _section(review: Review, index: int, plots: Plots) -> Markup:
    coverage = review.coverage
    entry = coverage.entries[index]
    result = entry.result
    return tag(
        "section",
        tag("h3", result.id, " ", _status(result), wording.in_brackets(result)),
        tag("p", result.text),
        fact_list([*wording.statement_facts(coverage, entry), *review.study_facts(entry)]),
        *(_evidence(coverage, found, plots.get(found, ())) for found in entry.evidence),
        fact_list(wording.signoff_facts(coverage, entry), class_="signoffs") if entry.signoffs else "",
        id=f"r{index}",
    )


def _evidence(coverage: Coverage, found: Evidence, plots: Sequence[Plot]) -> Markup:
    heading = tag("h4", f"Case {found.result.case} ", _status(found.result), wording.in_brackets(found.result))
    pictures = [figure(plot, found.result.text) for plot in plots]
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
