"""Statuses, and how several make one."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.readings import ClauseResult, Extremes, RequirementResult, Status
from luncosim_runtime.verification.clauses import Margin
from luncosim_sysml import Catalog, Element, ModelError

# Across cases, and among the parts of one requirement, the first of these wins.
PRECEDENCE: tuple[Status, ...] = ("fail", "error", "stale", "inconclusive", "unverified", "waived", "pass", "vacuous")

NOT_JUDGED = "not judged, since the run ended early; run it to the end of its case"
NEVER_HELD = "its condition never held"


class Verdict(Struct, frozen=True):
    status: Status
    reason: str = ""
    margin: Margin | None = None
    time: float | None = None
    own: Status | None = None  # without its nested requirements, if it has any
    is_lasting: bool = False  # nothing in the run can change it
    analysis: bool = False  # it reads no measure
    exercised: float | None = None  # for how many seconds it could have failed
    unmet: tuple[ClauseResult, ...] = ()
    extremes: tuple[Extremes, ...] = ()


def error_verdict(problem: ModelError) -> Verdict:
    diagnostic = problem.diagnostic
    place = f" ({diagnostic.location})" if diagnostic.file else ""
    return Verdict("error", diagnostic.message + place, is_lasting=True)


def combine(verdicts: Iterable[Verdict]) -> Verdict:
    """The first status by precedence, with the tightest margin that goes with it."""
    found = sorted(verdicts, key=lambda verdict: PRECEDENCE.index(verdict.status))
    status = found[0].status
    deciding = [verdict for verdict in found if verdict.status == status]
    # Until the end, a part that already holds may still be the one with least room.
    showing = [verdict for verdict in found if verdict.status in (status, "pass")] if status == "inconclusive" else None
    tightest: dict[str, tuple[Margin, Verdict]] = {}
    for verdict in showing or deciding:
        margin = verdict.margin
        if margin and (margin.unit not in tightest or margin.margin < tightest[margin.unit][0].margin):
            tightest[margin.unit] = margin, verdict
    shown = min(tightest.values(), key=lambda pair: pair[0].share)[1] if tightest else deciding[0]
    reason = next((verdict.reason for verdict in (shown, *deciding) if verdict.reason and verdict.status == status), "")
    own = min((verdict.own for verdict in found if verdict.own), key=PRECEDENCE.index, default=None)
    is_lasting, analysis = all(each.is_lasting for each in found), all(each.analysis for each in found)
    exercised = min((each.exercised for each in deciding if each.exercised is not None), default=None)
    return Verdict(status, reason, shown.margin, shown.time, own, is_lasting, analysis, exercised)


def conjoin(parts: Sequence[Verdict]) -> Verdict:
    """Of parts that are all required. One that was never put to the test keeps the whole from passing."""
    whole = combine(parts)
    vacuous = [part for part in parts if part.status == "vacuous"]
    return replace(combine(vacuous), analysis=whole.analysis) if vacuous and whole.status == "pass" else whole


def unless_idle(row: RequirementResult, rows: Iterable[RequirementResult]) -> RequirementResult:
    """A case may pass and leave a mode to other cases. One of the `rows` must then have passed in that mode."""
    idle = [{it.clause for it in each.unmet if it.status == "vacuous"} for each in rows if each.status == "pass"]
    if row.status != "pass" or not idle or not set.intersection(*idle):
        return row
    bare = RequirementResult(row.id, row.name, "vacuous", row.text, row.case, NEVER_HELD, own=row.own and "vacuous")
    return replace(bare, **{it: getattr(row, it) for it in ("record", "log", "file", "line", "unmet", "title")})


def result(catalog: Catalog, element: Element, verdict: Verdict, case: str, pending: bool = False) -> RequirementResult:
    if cause := catalog.spoilt.get(element):
        reason = f"it may depend on text that was skipped; mend that ({cause.location})"
        verdict, pending = Verdict("error", reason), False
    margin = verdict.margin
    return RequirementResult(
        id=element.id,
        name=element.qualified_name,
        status=verdict.status,
        text=catalog.text(element),
        case=case,
        reason=verdict.reason,
        observed=margin.observed if margin else None,
        relation=margin.relation if margin else "",
        limit=margin.limit if margin else None,
        margin=margin.margin if margin else None,
        unit=margin.unit if margin else "",
        time=verdict.time,
        exercised=verdict.exercised if verdict.status == "pass" else None,
        analysis=verdict.analysis and verdict.status in ("pass", "fail", "vacuous"),
        own=verdict.own,
        pending=pending,
        file=element.at.file,
        line=element.at.line,
        unmet=verdict.unmet,
        title=element.heading,
        extremes=verdict.extremes,
    )
