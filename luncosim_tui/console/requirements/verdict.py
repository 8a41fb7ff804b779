"""A requirement's result in words."""

from rich.style import Style

from luncosim_core.readings import RequirementResult, Status
from luncosim_tui import result_wording
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.numbers import number, quantity

_WORDS: dict[Status, tuple[str, Style]] = {
    "pass": ("PASS", palette.GOOD),
    "fail": ("FAIL", palette.BAD),
    "error": ("ERR", palette.BAD),
    "inconclusive": ("INC", palette.WARNING),
    "stale": ("OLD", palette.WARNING),
    "vacuous": ("VAC", palette.WARNING),
    "unverified": ("NONE", palette.FAINT),
    "waived": ("WAIV", palette.FAINT),
}
PENDING = "..."
PASS = _WORDS["pass"][0]
SIGNED = "SIGN"
UNCONFIRMED = "*"  # after a provisional pass
LEGEND = {word: str(status) for status, (word, _) in _WORDS.items()} | {
    PASS + UNCONFIRMED: f"pass, but {result_wording.PROVISIONAL}: {result_wording.UNTIL_VERIFIED}",
    SIGNED: "signed off: passed elsewhere, and not by a run",
    PENDING: "pending: it may still change",
}


def is_settled_as(result: RequirementResult, *statuses: Status) -> bool:
    return result.status in statuses and not result.pending


def status_word(result: RequirementResult) -> tuple[str, Style]:
    if result.pending:
        return PENDING, palette.PLAIN
    return (SIGNED, palette.ACCENT) if result.elsewhere and result.status == "pass" else _WORDS[result.status]


def marked_word(result: RequirementResult) -> tuple[str, Style]:
    word, style = status_word(result)
    return word + UNCONFIRMED * (word == PASS and result_wording.is_provisional(result)), style


def status_in_full(result: RequirementResult) -> str:
    return LEGEND[marked_word(result)[0]]


def margin(result: RequirementResult, digits: int) -> str:
    if result.margin is None:
        return ""
    if result.uncertainty is None:
        return quantity(result.margin, result.unit, digits)
    return f"{result_wording.margin(result, digits)} {result.unit}".rstrip()


def own_word(result: RequirementResult, may_change: bool) -> tuple[str, Style]:
    """Of a parent's own constraints. A child's failure settles the roll-up, but not these."""
    if result.own is None:
        return "", palette.PLAIN
    is_open = result.pending or (may_change and result.status == "fail")
    return (PENDING, palette.PLAIN) if is_open and result.own not in ("fail", "error") else _WORDS[result.own]


def comparison(result: RequirementResult, digits: int = 3) -> str:
    """`observed relation limit unit`, with as many more digits as keep two different numbers apart."""
    observed, limit = result.observed, result.limit
    if observed is None or limit is None:
        return ""
    while digits < 17 and observed != limit and number(observed, digits) == number(limit, digits):
        digits += 1
    return f"{number(observed, digits)} {result.relation} {number(limit, max(digits, 6))} {result.unit}".rstrip()


def evidence(result: RequirementResult) -> str:
    """The comparison where it decides the status, else the reason."""
    if not result.elsewhere and (result.pending or result.status in ("pass", "fail")):
        return comparison(result) or result.reason
    if result.status == "waived":
        return "; ".join(filter(None, [comparison(result), result.reason]))
    return result.reason or comparison(result)
