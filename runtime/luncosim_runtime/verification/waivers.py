"""The result that a waiver was given for, and whether a later one is worse."""

from collections.abc import Mapping

from luncosim_core.coverage import Waived
from luncosim_core.readings import RequirementResult, Status
from luncosim_runtime.verification.nodes import Node

WAIVER_KEYS = ("result", "margin", "unit", "uncertainty")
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
        return Waived(row.status)
    return Waived(row.status, row.margin, row.unit, row.uncertainty or 0.0)


def is_worse(row: RequirementResult, waived: Waived) -> bool:
    if row.pending:
        return False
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
    slack = max(waived.uncertainty, _NOISE * abs(waived.margin))
    if row.status == "fail":  # an inconclusive one may be as uncertain as it is bad
        slack = max(slack, min(row.uncertainty or 0.0, abs(waived.margin)))
    return row.margin < 0 and (row.unit != waived.unit or row.margin < waived.margin - slack)


def spelt(waived: Waived) -> str:
    return waived.status + ("" if waived.margin is None else f", margin {waived.margin:.4g} {waived.unit}".rstrip())


def waiver_fields(waived: Waived) -> dict[str, str]:
    margin = "" if waived.margin is None else f"{waived.margin:.8g}"
    texts = waived.status, margin, waived.unit, f"{waived.uncertainty:.3g}" * bool(waived.uncertainty)
    return {key: text for key, text in zip(WAIVER_KEYS, texts, strict=True) if text}


def read_waived(fields: Mapping[str, Node], *, is_waiver: bool) -> Waived | None:
    given = [key for key in WAIVER_KEYS if key in fields]
    if not given:
        return None
    if not is_waiver:
        raise fields[given[0]].problem(f"only a waiver has a {given[0]}; remove it", "bad-signoff")
    named = fields["result"].text() if "result" in fields else "fail"
    status = next((status for status in _BEYOND if status == named), None)
    if status is None:
        raise fields["result"].problem(f"result must be one of {', '.join(_BEYOND)}", "bad-signoff")
    margin, uncertainty = (fields[key].number() if key in fields else None for key in ("margin", "uncertainty"))
    return Waived(status, margin, fields["unit"].text() if "unit" in fields else "", uncertainty or 0.0)
