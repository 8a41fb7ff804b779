"""Numbers as people say them: `15.9 d`, `2.4 Gbit`, `28.8 %`. Files for programs keep the exact ones."""

import math
import re
from typing import NamedTuple

# From how many seconds on each is used, and its length.
_TIMES = ((172_800, 86_400, "d"), (7200, 3600, "h"), (1000, 60, "min"), (0.1, 1, "s"), (1e-9, 1e-3, "ms"))
_LARGE = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
_PREFIXES = {
    **dict.fromkeys(("bit", "bit/s", "B", "B/s", "J", "Wh", "W.h", "W*h", "Hz", "Pa", "N", "N.s", "N*s"), _LARGE),
    **dict.fromkeys(("W", "V", "A"), (*_LARGE, (1, ""), (1e-3, "m"))),
    "m": ((1e3, "k"), (1, ""), (1e-3, "m")),
}
_PLAIN_FROM = 0.1  # 0.25 m is not said as 250 mm
_SPELLINGS = {"1": "", "one": "", "percent": "%", "degC": "°C", "degF": "°F"}
_PERCENTAGE = re.compile(r"(?<![\d.])(\d{1,3}(?:\.\d{1,9})?)\s?(?:%|per ?cent)")


class Scale(NamedTuple):
    """A unit to say a value in, and its size in the unit that the value has."""

    size: float
    unit: str

    def of(self, value: float) -> float:
        """Fourteen digits undo the rounding of the division."""
        return value if self.size == 1 else float(f"{value / self.size:.14g}")

    def after(self, figures: str) -> str:
        return f"{figures} {self.unit}".rstrip()


def scale_for(value: float, unit: str) -> Scale:
    """A unit that its author chose for its size, such as `h` or `mm`, is kept."""
    size = abs(value) if math.isfinite(value) else 0.0
    if unit == "s":
        return next((Scale(length, name) for least, length, name in _TIMES if size >= least), Scale(1, unit))
    fitting = (Scale(step, prefix + unit) for step, prefix in _PREFIXES.get(unit, ()) if size >= step)
    plain = Scale(1, _SPELLINGS.get(unit, unit))
    return plain if _PLAIN_FROM <= size < 1 else next(fitting, plain)


def scale_for_limit(limit: float, unit: str, text: str) -> Scale:
    """A bare number is a percentage only if the text gives it as one, since it may be a count or a ratio."""
    is_fraction = limit and any(math.isclose(float(said), 100 * limit) for said in _PERCENTAGE.findall(text))
    return Scale(0.01, "%") if is_fraction and unit in ("", "1", "one") else scale_for(limit, unit)


def number(value: float, digits: int = 4) -> str:
    value += 0.0  # no negative zero
    if 10**digits - 0.5 <= abs(value) < 1e6:
        return f"{value:.0f}"
    mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def quantity(value: float, unit: str, digits: int = 3) -> str:
    scale = scale_for(value, unit)
    return scale.after(number(scale.of(value), digits))


def percent(share: float) -> str:
    return quantity(100 * share, "%", 2 if abs(share) < 0.1 else 3)
