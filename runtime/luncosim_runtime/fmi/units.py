"""The unit of an FMU's variable, as text that means the same wherever the port goes."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from luncosim_core.units import UnitError, as_difference, defined, is_logarithmic, parse_unit, undefined

_BASE_UNITS = ("kg", "m", "A", "K", "mol", "cd", "rad", "s")
_ROUNDING = 2e-6  # exporters write a degree as 0.0174533 rad
# Each of these has another size in another country or trade.
_AMBIGUOUS = re.compile(r"(?<![^\W\d])(?:ton|gal|gallon|pt|pint|qt|quart|bbl|barrel|cwt|mil|hp)s?(?![^\W\d])")


def unit_texts(described: Any) -> dict[str, str]:
    """By name, for each unit that the FMU defines."""
    return {unit.name: _text(unit.name, unit.baseUnit) for unit in described.unitDefinitions if unit.baseUnit}


def unit_of(attributes: Mapping[str, str], texts: Mapping[str, str]) -> str:
    name = attributes.get("unit", "")
    text = texts.get(name) or (undefined(name) if _AMBIGUOUS.search(name) else name)
    return as_difference(text) if attributes.get("relativeQuantity", "").strip() in ("true", "1") else text


def _text(name: str, base: Any) -> str:
    """The name alone where it already means that, as it also tells a frequency from a rate of turning."""
    factor, offset = float(base.factor), float(base.offset)
    if not (factor and math.isfinite(factor) and math.isfinite(offset)):
        raise ValueError(f"the unit {name} has a factor of {factor:g} and an offset of {offset:g}")
    powers = ((symbol, int(getattr(base, symbol))) for symbol in _BASE_UNITS)
    product = ".".join(symbol + str(power) * (power != 1) for symbol, power in powers if power)
    text = defined(name, factor, product or "1", offset)
    with suppress(UnitError):
        usual, own = parse_unit(name), parse_unit(text)
        pairs = (usual.scale, own.scale), (usual.offset, own.offset)
        is_alike = usual.dimension == own.dimension and all(math.isclose(*it, rel_tol=_ROUNDING) for it in pairs)
        if is_alike or is_logarithmic(name):
            return name
    return text
