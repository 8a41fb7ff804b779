"""Results as attributes of the requirements, for the team's own tool."""

from datetime import UTC, datetime

from msgspec.structs import replace

from luncosim_core.coverage import Coverage, Entry
from luncosim_runtime.requirement_files.results import reqif_with
from luncosim_runtime.verification import Plan
from luncosim_runtime.verification.statements import counted_for
from luncosim_sysml.links import TraceLink, TraceLinks
from luncosim_tui import result_wording
from luncosim_tui.reports import wording


def reqif(plan: Plan, coverage: Coverage, *, as_archive: bool) -> bytes:
    results = dict(zip(plan.catalog.counted, map(_attributes, coverage.entries), strict=True))
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return reqif_with(results, plan.catalog, _links(plan), plan.files, coverage.name, now, as_archive)


def _links(plan: Plan) -> list[TraceLink]:
    """Those between two requirements. A part is no object of the file, so its links are only in `Links`."""
    return [
        replace(link, source=source, target=target)
        for link in TraceLinks(plan.model).found
        for source in counted_for(plan.catalog, link.source)
        for target in counted_for(plan.catalog, link.target)
    ]


def _attributes(entry: Entry) -> dict[str, str]:
    result, decided = entry.result, wording.deciding(entry)
    numbers = {"Observed": result.observed, "Limit": result.limit, "Margin": result.margin}
    # A filter on `pass` in the other tool must not find what is not coverage yet.
    is_partial = result.status == "pass" and (result.provisional or result.scene_only)
    return {
        "Status": "provisional" if is_partial else result.status,
        "Reason": result.reason,
        **{name: f"{value:.15g} {result.unit}".strip() for name, value in numbers.items() if value is not None},
        "Relation": result.relation,
        "Method": result_wording.methods(entry),
        "Cases": "; ".join(entry.cases),
        "Links": "; ".join(f"{it.kind} {it.other}" for it in entry.statement.relations),
        "Recorded": decided.recorded if decided else "",
        "Fingerprint": decided.fingerprint if decided else "",
    }
