"""Arithmetic on units, and the meaning of the library's unit symbols."""

import math
import re
from collections import Counter

from msgspec.structs import replace

from luncosim_core.units import Unit, UnitError, parse_unit
from luncosim_sysml import library

ONE = Unit("", ())
TEMPERATURE = (("temperature", 1.0),)
MASS = (("mass", 1.0),)
_POWER = re.compile("(.+?)(⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)?")
_DIGITS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")


def multiply(left: Unit, right: Unit) -> Unit:
    return _combine(left, right, 1)


def divide(left: Unit, right: Unit) -> Unit:
    return _combine(left, right, -1)


def power(unit: Unit, exponent: float) -> Unit:
    dimension = tuple((name, round(old * exponent, 9)) for name, old in unit.dimension if exponent)
    text = f"{_grouped(unit.text)}^{exponent:g}" if unit.text and exponent != 1 else unit.text
    return _usable(Unit(text, dimension, math.pow(unit.scale, exponent), rotation=unit.rotation))


def scaled(unit: Unit, factor: float, text: str) -> Unit:
    return _usable(Unit(text, unit.dimension, unit.scale * factor, rotation=unit.rotation, is_count=unit.is_count))


def library_unit(name: str) -> Unit | None:
    """A listed symbol or name, or a symbol such as `kg⋅m⁻²` or `Btu/(h⋅ft²)` that is made of listed ones."""
    if name == "one":
        return ONE
    if spelling := library.UNITS.get(name) or library.TEMPERATURE_SCALES.get(name):
        return parse_unit(spelling)
    if name in library.CUSTOMARY_UNITS:
        return parse_unit(name)
    unit = ONE
    above, _, below = name.partition("/")
    for text, sign in ((above, 1), (below.removeprefix("(").removesuffix(")"), -1)):
        for factor in filter(None, text.split("⋅")):
            match = _POWER.fullmatch(factor)
            if not match or match[1] not in library.UNITS:
                return None
            exponent = float((match[2] or "1").translate(_DIGITS))
            unit = multiply(unit, power(parse_unit(library.UNITS[match[1]]), sign * exponent))
    return replace(unit, text=name) if unit is not ONE else None


def _combine(left: Unit, right: Unit, sign: int) -> Unit:
    powers: Counter[str] = Counter()
    powers.update(dict(left.dimension))
    powers.update({name: sign * exponent for name, exponent in right.dimension})
    dimension = tuple(sorted((name, float(exponent)) for name, exponent in powers.items() if abs(exponent) > 1e-9))
    if not right.text:
        text = left.text
    elif sign > 0:
        text = f"{left.text}*{right.text}" if left.text else right.text
    else:
        text = f"{left.text or 1}/{_grouped(right.text)}"
    # An angle over an angle is a plain ratio, and so is a frequency times a time.
    rotations = {left.rotation, right.rotation} - {""}
    cancels = (sign < 0 and left.rotation and right.rotation) or (rotations == {"cycles"} and not dimension)
    rotation = "" if cancels or not rotations else max(rotations)
    # A multiple of a count, or its sum over a time, still does not say what it counts.
    counts = any(it.is_count or it.rotation == "cycles" for it in ((left, right) if sign > 0 else (left,)))
    is_timed = all(name == "time" for name, _ in (*left.dimension, *right.dimension))
    is_count = counts and is_timed and not rotation and not right.dimension == left.dimension != ()
    return _usable(Unit(text[:80], dimension, left.scale * right.scale**sign, rotation=rotation, is_count=is_count))


def _grouped(text: str) -> str:
    return f"({text})" if re.search(r"[*/^.⋅]", text) else text


def _usable(unit: Unit) -> Unit:
    if not 0 < unit.scale < math.inf:
        raise UnitError(f"{unit.text} has no usable size")
    return unit
