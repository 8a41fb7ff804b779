"""The verification matrix as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from luncosim_core.coverage import CAVEAT, Coverage, Entry
from luncosim_core.text import printable
from luncosim_tui.reports import wording

# An underscore within a word, and `<` before a space or `=`, start nothing. The last two would start a bare link.
_MARKUP = re.compile(r"[\\`*\[\]|&~#$@]|<(?![= ])|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)


def markdown(coverage: Coverage) -> str:
    return "\n\n".join(filter(None, _blocks(coverage))) + "\n"


def _blocks(coverage: Coverage) -> Iterator[str]:
    yield f"# {_text(wording.title(coverage))}"
    yield f"**{wording.headline(coverage)}** {CAVEAT} {wording.IMPRINT}"
    yield "## Matrix"
    yield _table(("Id", "Requirement", *wording.MATRIX_HEADS), map(_row, coverage.entries))
    if signoffs := wording.signoff_rows(coverage):
        yield "## Sign-offs"
        yield "These are people's statements. No run stands behind them."
        yield _table(wording.SIGNOFF_HEADS, signoffs)
    yield "## Requirements and evidence"
    for entry in coverage.entries:
        yield f"### {_text(entry.result.id)}: {entry.result.status}{wording.in_brackets(entry.result)}"
        yield _facts([*wording.statement_facts(coverage, entry), *wording.signoff_facts(coverage, entry)])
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


def _row(entry: Entry) -> tuple[str, ...]:
    result = entry.result
    return result.id, result.text, result.status + wording.in_brackets(result), *wording.matrix_cells(entry)


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(map(_text, row))} |" for row in (heads, ["---"] * len(heads), *rows))


def _facts(facts: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- {_text(name)}: {_text(text)}" for name, text in facts)


def _text(text: str) -> str:
    """On one line, and never at its start, so that no block can begin in it."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split()))
