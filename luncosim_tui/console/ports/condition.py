"""How far a port's value can be trusted, and how it stands against its limits."""

from dataclasses import dataclass

from rich.style import Style

from luncosim_core.commands.alarms import Limits, ListLimits
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import WireIndex
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.numbers import number

WORD_WIDTH = 5
Word = tuple[str, Style]


@dataclass(frozen=True)
class Freshness:
    word: str  # an age, or why there is none
    mark: str = " "  # follows the value
    style: Style = palette.PLAIN  # of the value
    is_alert: bool = False  # the word is worth the trend's place in a narrow table


def freshness(run: Mirror, port: str) -> Freshness:
    if not (reading := run.reading(port)):
        return Freshness("")
    if run.moment is not None:
        return Freshness("PAST", "~", palette.FAINT)
    if run.contact != "live" or run.status.state == "fault":
        return Freshness("STALE", "~", palette.FAINT, is_alert=True)
    if reading.overridden:
        return Freshness("OVRD", "*", palette.WARNING, is_alert=True)
    is_running = run.status.state == "running"
    # A slow port is fresh for one tick at a time, which would only flicker.
    if not reading.age and not (is_running and _is_slow(run.wiring, port)):
        return Freshness("now")
    return Freshness(_age_text(reading.age, is_running), "~", palette.FAINT)


def _is_slow(wiring: WireIndex, port: str) -> bool:
    pending, seen = [port], {port}
    for name in pending:
        sources = {wire.source for wire in wiring.wires_into.get(name, ()) if not wire.problem}
        if not sources and (info := wiring.ports[wiring.slots[name]]).direction == "out" and info.period > 1:
            return True
        pending += sources - seen
        seen |= sources
    return False


def _age_text(age: float, is_running: bool) -> str:
    """Coarse while it grows, so that it is seldom written again."""
    if age >= 60:
        size, unit = next(step for step in ((86400, "d"), (3600, "h"), (60, "m")) if age >= step[0])
        return f"{age // size:.0f}{unit}"
    if is_running:
        return "<1s" if age < 1 else "<10s" if age < 10 else "<1m"
    return f"{number(age, 2)}s" if age >= 0.1 else f"{number(age * 1000, 2)}ms" if age >= 0.001 else "<1ms"


def limits_of(run: Mirror, port: str) -> Limits | None:
    return (run.answers.to(ListLimits(), keep=True) or {}).get(port)


def breach_word(limits: Limits | None, *values: float | None) -> Word | None:
    """For the worst of the values."""
    breaches = (limits.breach(value) for value in values if limits and value is not None)
    if not (breach := max(filter(None, breaches), key=lambda it: it[0] == "critical", default=None)):
        return None
    word = "HIGH" if breach[1] else "LOW"
    return (f"{word}!", palette.BAD) if breach[0] == "critical" else (word, palette.WARNING)


def limits_text(limits: Limits | None) -> str:
    """What breaches them, from the lowest up, as in `<0.1! <0.3 >340`."""
    if not limits:
        return ""
    sides = (
        ("<", limits.critical_low, "!"),
        ("<", limits.warning_low, ""),
        (">", limits.warning_high, ""),
        (">", limits.critical_high, "!"),
    )
    return " ".join(f"{side}{number(limit, 6)}{level}" for side, limit, level in sides if limit is not None)
