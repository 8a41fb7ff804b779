"""The result that a waiver was given for, and whether a later one is worse."""

from collections.abc import Mapping

from msgspec.structs import replace

from luncosim_core.coverage import Waived
from luncosim_core.readings import ClauseResult, RequirementResult, Status
from luncosim_runtime.verification.nodes import YamlNode

_RESULT_KEYS = ("result", "margin", "unit", "uncertainty")
WAIVER_KEYS = (*_RESULT_KEYS, "clauses")
# By the status that was waived, those that its waiver does not cover. With no current result nothing worse is known.
_BEYOND: dict[Status, tuple[Status, ...]] = {
    "fail": ("error", "vacuous"),
    "error": ("fail",),
    "inconclusive": ("fail", "error"),
    "vacuous": ("fail", "error"),
    "unverified": ("fail", "error"),
    "stale": ("fail", "error"),
    "pass": ("fail", "error", "inconclusive", "vacuous"),
}
_NOISE = 1e-6  # of a margin, between machines and in its written form


def waived_of(row: RequirementResult) -> Waived:
    if row.margin is None or row.status not in ("fail", "inconclusive"):
        return Waived(row.status, clauses=row.unmet)
    return Waived(row.status, row.margin, row.unit, row.uncertainty or 0.0, row.unmet)


def unmet_of(row: RequirementResult) -> tuple[ClauseResult, ...]:
    """Of one case's row. A script's verdict, and a doubt about the whole run, belong to no clause."""
    if row.unmet or row.pending or row.status in ("pass", "unverified", "stale"):
        return row.unmet
    return (ClauseResult(row.case, "", row.status, row.margin, row.unit, row.uncertainty),)


def outgrown(row: RequirementResult, waived: Waived) -> str:
    """What was waived, if the result is worse than that."""
    if row.pending:
        return ""
    if _is_worse(row, waived):
        return spelt(waived)
    if not waived.clauses:
        is_many = waived.status in ("fail", "error") and sum(it.status != "vacuous" for it in row.unmet) > 1
        return f"{spelt(waived)}, of one clause in one case" if is_many else ""
    for now in row.unmet if row.status != "pass" else ():
        same = [it for it in waived.clauses if it.case == now.case and now.clause in ("", it.clause)]
        before = same or [ClauseResult(now.case, now.clause, "pass")]
        clause, case = f"clause {now.clause}" * bool(now.clause), f"in {now.case}" * bool(now.case)
        if now.check and all(it.check not in ("", now.check) for it in before):
            return f"{clause} {case}: {spelt(before[0])}; its measure, criterion or end has changed since"
        if all(_is_worse(now, it) for it in before):
            return f"{clause} {case}".strip() + f": {spelt(before[0])}; now {spelt(now)}"
    return ""


def _is_worse(row: RequirementResult | ClauseResult, waived: Waived | ClauseResult) -> bool:
    if (waived.status, row.status) == ("fail", "inconclusive") and row.uncertainty is None:
        return True  # how bad it is can no longer be told
    # Without its finer run, a result that depends on the step may be a plain fail.
    may_be_same = (waived.status, row.status) == ("inconclusive", "fail") and waived.uncertainty
    if row.status in _BEYOND[waived.status] and not may_be_same:
        return True
    if waived.status not in ("fail", "inconclusive") or row.status not in ("fail", "inconclusive"):
        return False
    if row.margin is None or waived.margin is None:  # one with no margin is another constraint's
        return row.status == "fail" and waived.margin is not None
    slack = max(waived.uncertainty or 0.0, _NOISE * abs(waived.margin))
    if row.status == "fail":  # an inconclusive one may be as uncertain as it is bad
        slack = max(slack, min(row.uncertainty or 0.0, abs(waived.margin)))
    return row.margin < 0 and (row.unit != waived.unit or row.margin < waived.margin - slack)


def spelt(waived: Waived | ClauseResult) -> str:
    return waived.status + ("" if waived.margin is None else f", margin {waived.margin:.4g} {waived.unit}".rstrip())


def waiver_fields(waived: Waived) -> dict[str, object]:
    clauses = [{"case": it.case, "clause": it.clause, **_fields(it), "check": it.check} for it in waived.clauses]
    written = [{key: text for key, text in it.items() if text} for it in clauses]
    return {**_fields(waived), **({"clauses": written} if written else {})}


def _fields(waived: Waived | ClauseResult) -> dict[str, str]:
    margin = "" if waived.margin is None else f"{waived.margin:.8g}"
    texts = waived.status, margin, waived.unit, f"{waived.uncertainty:.3g}" if waived.uncertainty else ""
    return {key: text for key, text in zip(_RESULT_KEYS, texts, strict=True) if text}


def read_waived(fields: Mapping[str, YamlNode], *, is_waiver: bool) -> Waived | None:
    given = [key for key in WAIVER_KEYS if key in fields]
    if not given:
        return None
    if not is_waiver:
        raise fields[given[0]].problem(f"only a waiver has a {given[0]}; remove it", "bad-signoff")
    clauses = map(_read_clause, fields["clauses"].items() if "clauses" in fields else ())
    return replace(_read_result(fields), clauses=tuple(clauses))


def _read_clause(node: YamlNode) -> ClauseResult:
    fields = node.mapping(("case", "clause", *_RESULT_KEYS, "check"))
    case, clause, check = (fields[key].text() if key in fields else "" for key in ("case", "clause", "check"))
    found = _read_result(fields)
    return ClauseResult(case, clause, found.status, found.margin, found.unit, found.uncertainty, check)


def _read_result(fields: Mapping[str, YamlNode]) -> Waived:
    named = fields["result"].text() if "result" in fields else "fail"
    status = next((status for status in _BEYOND if status == named), None)
    if status is None:
        raise fields["result"].problem(f"result must be one of {', '.join(_BEYOND)}", "bad-signoff")
    margin, uncertainty = (fields[key].number() if key in fields else None for key in ("margin", "uncertainty"))
    return Waived(status, margin, fields["unit"].text() if "unit" in fields else "", uncertainty or 0.0)
