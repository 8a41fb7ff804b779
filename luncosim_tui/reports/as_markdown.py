"""The review package as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from luncosim_core.coverage import CAVEAT, Entry
from luncosim_core.text import printable
from luncosim_tui import result_wording
from luncosim_tui.reports import wording
from luncosim_tui.reports.review import SUBSYSTEM_HEADS, Review

# An underscore within a word, and `<` before a space or `=`, start nothing. The last two would start a bare link.
_MARKUP = re.compile(r"[\\`*\[\]|&~#$@]|<(?![= ])|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)


def markdown(review: Review) -> str:
    return "\n\n".join(filter(None, _blocks(review))) + "\n"


def _blocks(review: Review) -> Iterator[str]:
    coverage = review.coverage
    yield f"# {_text(review.title)}"
    yield f"**{wording.headline(coverage)}** {CAVEAT} {wording.IMPRINT}"
    yield _facts(review.facts())
    for answer in review.answers():
        yield f"## {_text(answer.question)}"
        yield _table(answer.heads, answer.rows) if answer.rows else "Nothing."
        yield _text(answer.note)
    yield "## Matrix"
    yield _table(SUBSYSTEM_HEADS, review.subsystem_rows()) * (len(review.subsystems) > 1)
    for name, indexes in review.subsystems.items():
        yield f"### {_text(name)}"
        yield _table(review.matrix_heads(), (_row(review, coverage.entries[index]) for index in indexes))
    if signoffs := wording.signoff_rows(coverage):
        yield "## Sign-offs"
        yield "These are people's statements. No run stands behind them."
        yield _table(wording.SIGNOFF_HEADS, signoffs)
    yield "## Requirements and evidence"
    for entry in coverage.entries:
        yield f"### {_text(entry.result.id)}: {entry.result.status}{wording.in_brackets(entry.result)}"
        yield _facts(
            [
                *wording.statement_facts(coverage, entry),
                *review.study_facts(entry),
                *wording.signoff_facts(coverage, entry),
            ]
        )
        for found in entry.evidence:
            yield f"#### Case {_text(found.result.case)}: {found.result.status}{wording.in_brackets(found.result)}"
            yield _facts(wording.evidence_facts(coverage, found))
    yield "## Totals"
    totals = wording.totals(coverage).items()
    yield _table(("Status", "Count", "Meaning"), ((it, str(count), wording.MEANINGS[it]) for it, count in totals))
    yield "## Gaps"
    yield "" if coverage.gaps else "None."
    for kind, gaps in wording.gaps_by_kind(coverage).items():
        yield f"### {kind} ({len(gaps)})"
        yield _table(("Gap", "Where"), ((gap.message, wording.place(coverage, gap.file, gap.line)) for gap in gaps))
    if coverage.diagnostics:
        yield "## Warnings"
        yield _table(("Warning", "Where"), wording.problem_rows(coverage))


def _row(review: Review, entry: Entry) -> tuple[str, ...]:
    result, studies = entry.result, ["; ".join(review.rate_texts(entry))] * review.has_rates
    status = result.status + wording.in_brackets(result) + " (thin)" * bool(review.why_thin(entry))
    numbers = wording.number_cells(result)
    method = result_wording.methods(entry) + f" ({', '.join(entry.cases)})" * bool(entry.cases)
    return result.id, result.text, status, *numbers, *studies, method, wording.moment(result)


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(map(_text, row))} |" for row in (heads, ["---"] * len(heads), *rows))


def _facts(facts: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- {_text(name)}: {_text(text)}" for name, text in facts)


def _text(text: str) -> str:
    """On one line, and never at its start, so that no block can begin in it."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split()))
