"""A requirement's result in words."""

from rich.style import Style

from luncosim_core.readings import RequirementResult, Status
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.numbers import number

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
LEGEND = {PENDING: "pending: it may still change"} | {word: str(status) for status, (word, _) in _WORDS.items()}


def is_settled_as(result: RequirementResult, *statuses: Status) -> bool:
    return result.status in statuses and not result.pending


def status_word(result: RequirementResult) -> tuple[str, Style]:
    return (PENDING, palette.PLAIN) if result.pending else _WORDS[result.status]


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
    if result.pending or result.status in ("pass", "fail"):
        return comparison(result) or result.reason
    return result.reason or comparison(result)
