"""Coverage as the JSON that `coverage` and `report` both give."""

from collections import Counter
from typing import Any

import msgspec

from luncosim_core.coverage import CAVEAT, Coverage
from luncosim_tui import result_wording
from luncosim_tui.reports.review import Review


def coverage_json(coverage: Coverage) -> dict[str, Any]:
    """Each requirement has the keys that `run` gives it, and then the rest of its entry."""
    rows = [
        (entry := msgspec.to_builtins(it)).pop("result") | entry | {"method": result_wording.methods(it)}
        for it in coverage.entries
    ]
    return {
        "status": "ok",
        "name": coverage.name,
        "note": CAVEAT,
        "covered": coverage.covered_share,
        "totals": dict(Counter(entry.result.status for entry in coverage.entries)),
        "provisional": sum(result_wording.is_provisional(entry.result) for entry in coverage.entries),
        "requirements": rows,
        "gaps": coverage.gaps,
        "diagnostics": coverage.diagnostics,
    }


def report_json(review: Review) -> dict[str, Any]:
    found, kept = coverage_json(review.coverage), review.baseline
    rows = zip(found["requirements"], review.coverage.entries, strict=True)
    return found | {
        "requirements": [row | review.columns(entry) for row, entry in rows],
        "baseline": {"name": kept.name, "version": kept.version, "revision": kept.revision, "written": kept.written},
        "since": review.earlier and review.earlier.name,
        "changes": [change._asdict() for change in review.changes],
        "studies": review.studies,
    }
