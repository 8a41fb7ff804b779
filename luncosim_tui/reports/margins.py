"""A result's numbers for people: in the unit that they say, as a share of the limit, and whether that is thin."""

import math
from contextlib import suppress

from msgspec.structs import replace

from luncosim_core import readable, units
from luncosim_core.coverage import Entry
from luncosim_core.readings import RequirementResult
from luncosim_tui import result_wording

THIN_PERCENT = 10.0
THIN_KELVINS = 5.0
THIN_DECIBELS = 3.0
THIN_UNCERTAINTIES = 3.0
_SIZED = ("<", "<=", ">", ">=")
_UNMEASURED = {
    "pass": "held",
    "fail": "violated",
    "stale": "out of date",
    "vacuous": "never applied",
    "inconclusive": "undecided",
    "error": "not evaluated",
}


def scale_of(result: RequirementResult) -> readable.Scale:
    """One for the value and its limit, so that they can be compared at a glance."""
    if result.limit:
        return readable.scale_for_limit(result.limit, result.unit, result.text)
    return readable.scale_for(result.observed or 0.0, result.unit)


def figures(result: RequirementResult) -> tuple[str, str, str]:
    """The observed value, the limit and the margin. Rounding never makes two that differ look equal."""
    if result.observed is None or result.limit is None:
        return "", "", ""
    scale = scale_of(result)
    side = _side(result.observed, result.limit)
    observed, limit = scale.of(result.observed), scale.of(result.limit)
    exact = readable.number(limit, 12)
    is_round = scale.size == 1 or len(exact) < 10  # 100000 s is no round number of hours
    pairs = (
        (readable.number(observed, digits), exact if is_round else readable.number(limit, digits))
        for digits in range(4, 13)
    )
    faithful = (pair for pair in pairs if _side(*map(float, pair)) == side)
    if not (pair := next(faithful, None)):
        scale, pair = readable.Scale(1, result.unit), (repr(result.observed), repr(result.limit))
    if scale.unit == "%":
        step = scale._replace(unit="% points")
    else:  # a narrow margin on kilometres is said in metres
        step = readable.scale_for(result.margin, result.unit) if result.margin else scale
    value, spread = (it and step.of(it) for it in (result.margin, result.uncertainty))
    margin = result_wording.margin(replace(result, margin=value, uncertainty=spread), 4)
    return scale.after(pair[0]), f"{result.relation} {scale.after(pair[1])}", margin and step.after(margin)


def observed(result: RequirementResult) -> str:
    """In words where no number was compared, as for a Boolean, a script's verdict or a sign-off."""
    if value := figures(result)[0]:
        return value
    if result_wording.is_signed(result) and result.status != "waived":
        return f"signed as {result.status}"
    return _UNMEASURED.get(result.status, "no number" if result.status == "waived" else "not measured")


def share(result: RequirementResult) -> float | None:
    """The margin over the limit. None where the scale's zero is a convention, or the limit has no size."""
    if result.margin is None or not result.limit or result.relation not in _SIZED:
        return None
    if units.is_logarithmic(result.unit) or _is_level(result.unit):
        return None
    return found if math.isfinite(found := result.margin / abs(result.limit)) else None


def share_text(result: RequirementResult) -> str:
    return "" if (found := share(result)) is None else readable.percent(found)


def is_exact_count(entry: Entry) -> bool:
    """Of events, and the same under finer steps. It needs no margin."""
    result, measures = entry.result, [it for evidence in entry.evidence for it in evidence.measures]
    is_whole = result.observed is not None and result.observed % 1 == 0 and result.unit in ("", "1")
    return is_whole and not result.uncertainty and bool(measures) and not any(it.ports for it in measures)


def why_thin(result: RequirementResult, percent: float) -> str:
    """Empty unless it passes narrowly."""
    if result.status != "pass" or result.margin is None or result.relation not in _SIZED:
        return ""
    if (found := share(result)) is not None and round(100 * found, 9) < percent:
        return f"margin under {percent:g} % of the limit"
    if result.unit.startswith("dB") and result.margin < THIN_DECIBELS:
        return f"margin under {THIN_DECIBELS:g} dB"
    with suppress(units.UnitError):
        if _is_level(result.unit):
            factor, _ = units.conversion(units.parse_unit(result.unit), units.parse_unit("K"), difference=True)
            if result.margin * factor < THIN_KELVINS:
                return f"margin under {THIN_KELVINS:g} K"
    if result.margin < THIN_UNCERTAINTIES * (result.uncertainty or 0.0):
        return f"margin under {THIN_UNCERTAINTIES:g} times its uncertainty"
    return ""


def thin_rule(percent: float) -> str:
    return (
        f"A pass is thin if its margin is under {percent:g} % of its limit, {THIN_KELVINS:g} K, {THIN_DECIBELS:g} dB "
        f"or {THIN_UNCERTAINTIES:g} times its uncertainty, or if a run of a current study does not pass it. "
        "An exact count of events needs no margin."
    )


def _is_level(unit: str) -> bool:
    return bool(unit) and units.has_levels(unit) and not units.is_difference(unit)


def _side(value: float, limit: float) -> tuple[bool, bool]:
    return value > limit, value < limit
