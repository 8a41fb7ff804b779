"""Values, times and trends in few cells."""

import math
from collections.abc import Sequence

from luncosim_core.readable import number as number

VALUE_WIDTH = 7
_VANISHING = 1e-30  # the tail of a decay, which would otherwise be redrawn for ever
_BARS = "▁▂▃▄▅▆▇"  # a full block would run into the row above


def short_number(value: float | None) -> str:
    """At most VALUE_WIDTH cells, by dropping precision: a cut number would read as a different one."""
    if value is None:
        return ""
    if 0 < abs(value) < _VANISHING:
        return "~0"
    return next(text for digits in (4, 3, 2, 1) if len(text := number(value, digits)) <= VALUE_WIDTH)


def quantity(value: float, unit: str, digits: int = 4) -> str:
    return f"{number(value, digits)} {unit}".rstrip()


def clock(seconds: float) -> str:
    """Mission time as MM:SS.s, with hours and days once there are any."""
    minutes, tenths = divmod(math.floor(seconds * 10 + 1e-6), 600)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d{hours:02}:{minutes:02}:{tenths // 10:02}"
    return f"{f'{hours}:' if hours else ''}{minutes:02}:{tenths / 10:04.1f}"


def sparkline(samples: Sequence[float]) -> str:
    """A bar for each sample, scaled to their range."""
    finite = [sample for sample in samples if math.isfinite(sample)]
    low, high = min(finite, default=0.0), max(finite, default=0.0)
    # Rounding noise on a steady value is no trend, and would be redrawn on every frame.
    span = math.inf if math.isclose(low, high, rel_tol=1e-6, abs_tol=1e-9) else high / 2 - low / 2
    return "".join(
        _BARS[round((sample / 2 - low / 2) / span * (len(_BARS) - 1))] if math.isfinite(sample) else "!"
        for sample in samples
    )
