"""Ports, times and numbers as people type them."""

import math

from luncosim_core.dates import DateError, is_date, time_of
from luncosim_core.diagnostics import advice
from luncosim_core.durations import duration
from luncosim_tui.console.run.wiring import WireIndex


class TypingError(Exception):
    """What was typed means nothing, and the message says why."""


def port_named(wiring: WireIndex, text: str) -> str:
    """By its whole name, or by as much of its end as tells it from the others."""
    if text in wiring.slots:
        return text
    labelled = [name for name in wiring.slots if name.endswith(f"/{text}")]
    matches = labelled or [name for name in wiring.slots if name.endswith(f".{text}")]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise TypingError(f"{text} may be {' or '.join(map(wiring.port_label, matches[:4]))}; give more of its path")
    fix = advice(text, map(wiring.port_label, wiring.slots), "tab lists them")
    raise TypingError(f"there is no port {text}; {fix}")


def finite_number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise TypingError(f"{text} is not a number; give one in the port's own unit, such as 0.5")
    return value


def mission_time(text: str, now: float, epoch_jd: float | None) -> float | None:
    """With a sign it counts from now. It may be a date."""
    if is_date(text):
        try:
            return time_of(text, epoch_jd)
        except DateError as problem:
            raise TypingError(str(problem)) from None
    sign = {"+": 1, "-": -1}.get(text[:1], 0)
    seconds = duration(text[abs(sign) :].removeprefix("T+"))
    return seconds if seconds is None or not sign else max(0.0, now + sign * seconds)
