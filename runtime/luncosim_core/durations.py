"""Lengths of time as people write them: after `--until`, on the console's `:` line and in YAML."""

import math
import re

LONGEST_S = 1e12
_SPELLINGS = {
    1e-6: ("us", "µs", "μs", "microsecond", "microseconds"),
    1e-3: ("ms", "millisecond", "milliseconds"),
    1: ("", "s", "sec", "secs", "second", "seconds"),
    60: ("m", "min", "mins", "minute", "minutes"),
    3600: ("h", "hr", "hrs", "hour", "hours"),
    86400: ("d", "day", "days"),
    604800: ("week", "weeks"),
}
_SECONDS_IN = {unit: seconds for seconds, units in _SPELLINGS.items() for unit in units}
_CLOCK_STEPS_S = (15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200, 86400)
_AMOUNT = re.compile(r"(\+?(?:\d++(?:_\d++)*+\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)\s*+(\w*+)")
_CLOCK = re.compile(r"(?:(\d++)d\s*+)?(?:(\d++):)?(\d++):(\d++\.?\d*+)")


def duration(text: str, *, m_is_minutes: bool = True) -> float | None:
    """The seconds in `90`, `1e3`, `1.5m`, `2 h`, or a clock's `01:30` or `2d03:00:00`; None for anything else.

    Where a length could be written by mistake, as in a file, `m` should not pass for minutes.
    """
    text = text.strip()
    if clock := _CLOCK.fullmatch(text):
        seconds = sum(float(part or 0) * size for part, size in zip(clock.groups(), (86400, 3600, 60, 1), strict=True))
    elif (amount := _AMOUNT.fullmatch(text)) and amount[2] in _SECONDS_IN and (m_is_minutes or amount[2] != "m"):
        seconds = float(amount[1]) * _SECONDS_IN[amount[2]]
    else:
        return None
    return seconds if seconds <= LONGEST_S else None


def clock_step(least_s: float) -> float:
    """The least step, of that or more, that reads well on a clock or a calendar."""
    unit = 86400 if least_s > 86400 else 1.0
    if 10 < least_s <= 86400:
        return next(step for step in _CLOCK_STEPS_S if least_s <= step)
    power = unit * 10.0 ** math.floor(math.log10(least_s / unit))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least_s)
