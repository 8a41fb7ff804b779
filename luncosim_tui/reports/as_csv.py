"""The verification matrix as one table, whose first column says what each row is."""

import csv
import io
from collections.abc import Iterator

from luncosim_core.coverage import CAVEAT, Evidence
from luncosim_core.readings import RequirementResult
from luncosim_core.text import printable
from luncosim_tui import result_wording
from luncosim_tui.reports import margins, wording
from luncosim_tui.reports.review import Review

_Row = dict[str, str | float | None]
_COLUMNS = (
    *("row", "id", "name", "text", "status", "own_status", "basis", "reason", "method", "cases"),
    *("observed", "relation", "limit", "margin", "unit", "time_s", "watched_s"),
    *("record", "recorded", "digest", "fingerprint", "by", "parent", "assumptions", "constraints", "relations"),
    *("count", "source", "uncertainty", "provisional", "exercised_s", "date", "time_utc"),
    *("subsystem", "observed_text", "margin_percent", "thin", "runs", "before"),
)
_SIGNOFF_COLUMNS = "row", "id", "status", "method", "by", "date", "reason", "source"


def csv_text(review: Review) -> str:
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, _COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: inert(value) for key, value in row.items()} for row in matrix_rows(review))
    return buffer.getvalue()


def matrix_rows(review: Review) -> Iterator[_Row]:
    coverage = review.coverage
    yield {"row": "note", "text": f"{CAVEAT} {wording.IMPRINT}"}
    for entry in coverage.entries:
        result, statement, decided = entry.result, entry.statement, wording.deciding(entry)
        yield _judged(result, decided) | {
            "row": "requirement",
            "text": result.text,
            "basis": _basis(result, decided),
            "method": result_wording.methods(entry),
            "cases": "; ".join(entry.cases),
            "parent": statement.parent,
            "assumptions": "; ".join(statement.assumptions),
            "constraints": "; ".join(statement.constraints),
            "relations": "; ".join(f"{relation.kind} {relation.other}" for relation in statement.relations),
            "source": wording.place(coverage, result.file, result.line),
            "observed_text": margins.observed(result),
            **review.columns(entry),
        }
        for found in entry.evidence:
            yield _judged(found.result, found) | {"row": "case", "cases": found.result.case}
        for name, rate in review.rates(entry):
            counted: _Row = {"status": rate.worst} if rate.worst else {"count": rate.passes, "runs": rate.runs}
            yield {"row": "study", "id": result.id, "name": name, **counted}
    for change in review.changes:
        yield {"row": "change", "id": change.id, "reason": change.what, "before": change.before, "text": change.now}
    for name, text in review.facts():
        yield {"row": "baseline", "name": name, "text": text}
    for cells in wording.signoff_rows(coverage):
        yield dict(zip(_SIGNOFF_COLUMNS, ("sign-off", *cells), strict=True))
    provisional = result_wording.provisional_total(entry.result for entry in coverage.entries)
    for status, count in wording.totals(coverage).items():
        yield {"row": "total", "status": status, "count": count, "text": provisional * (status == "pass")}
    for gap in coverage.gaps:
        source = wording.place(coverage, gap.file, gap.line)
        yield {"row": "gap", "id": gap.requirement, "reason": gap.kind, "text": gap.message, "source": source}
    for message, source in wording.problem_rows(coverage):
        yield {"row": "warning", "text": message, "source": source}


def _basis(result: RequirementResult, decided: Evidence | None) -> str:
    if result_wording.is_signed(result):
        return "sign-off"
    return result_wording.ANALYSIS if result.analysis else "run" if decided else ""


def _judged(result: RequirementResult, found: Evidence | None) -> _Row:
    keys = ("id", "name", "status", "reason", "observed", "relation", "limit", "margin", "unit", "uncertainty")
    row: _Row = {key: getattr(result, key) for key in keys} | {"own_status": result.own, "time_s": result.time}
    row |= {"provisional": "yes" * result_wording.is_provisional(result), "exercised_s": result.exercised}
    row["time_utc"] = result.date
    row["fingerprint"] = found.fingerprint if found else ""
    if found and not found.result.analysis:
        row |= {key: getattr(found, key) for key in ("record", "recorded", "digest")}
        row["watched_s"] = found.observed_s
    return row


def inert(value: str | float | None) -> str | float | None:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
