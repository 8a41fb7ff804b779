"""Sums, multiples and comparisons, in which a temperature level is kept apart from a difference."""

import math
import re

from msgspec.structs import replace

from luncosim_sysml.agreement import (
    require_agreement,
)
from luncosim_sysml.decibels import on_one_reference
from luncosim_sysml.elements import ModelError
from luncosim_sysml.quantities import TEMPERATURE
from luncosim_sysml.terms import (
    NEAR_ZERO,
    Temperature,
    Term,
    build,
    constant,
    described,
    is_bare_zero,
    like,
)

_DEGREES = re.compile(r"(?<!delta_)(?:°|deg)[CF]")
# An untyped constant in K is a margin below the first, and a level from the second. Between them it may be either.
_MOST_MARGIN, _SURE_LEVEL = 50, 200


def settle(term: Term, temperature: Temperature) -> Term:
    """The term, now known to be an absolute temperature or a difference."""
    if term.is_multiple and (term.temperature, temperature) != ("difference", "difference"):
        raise _ambiguous_factor(term)
    if {term.temperature, temperature} == {"absolute", "difference"}:
        message = "an absolute temperature is used as a difference; use '°C' or K for differences, '°C_abs' for levels"
        raise ModelError("unit-mismatch", message)
    if term.zero and temperature == "absolute":
        term = build("+", "number", term, constant(term.zero), unit=term.unit)
    elif (term.operator, term.temperature, temperature) == ("measure", "unstated", "difference") and term.unit.offset:
        term = build("-", "number", term, constant(term.unit.offset), unit=term.unit)  # it was read as a level
    return replace(term, temperature=temperature, zero=0.0, reference=0.0, levels=None, is_multiple=False)


def signed_sum(name: str, left: Term, right: Term) -> Term:
    require_agreement(left, right)
    shown = right if is_bare_zero(left) else left
    if shown.unit.dimension != TEMPERATURE:
        total = build(name, "number", left, right, unit=shown.unit)
        return replace(total, holds_level=left.holds_level != right.holds_level or (name == "+" and left.holds_level))
    if with_kelvins := _sum_with_kelvins(name, left, right):
        return with_kelvins
    kinds = (left.temperature, right.temperature)
    if (left.zero or right.zero) and "absolute" not in kinds and "difference" not in kinds:
        # Two Celsius values make a third that can still be read either way; with a kelvin literal, likewise.
        if any(term.temperature == "unstated" and not term.zero for term in (left, right)):
            raise _ambiguous_temperature(left if left.zero else right)
        if left.zero and right.zero and left.zero != right.zero:
            raise _ambiguous_temperature(right)
    total = build(name, "number", left, right, unit=(right if right.zero else shown).unit)
    if name == "-" and left.temperature == "absolute" and right.zero:
        # Less a level it is a difference, and less a difference it is a level. Both lie one zero apart.
        return replace(build("-", "number", total, constant(right.zero), unit=right.unit), zero=right.zero)
    if name == "-" and right.temperature == "absolute":
        level = settle(left, "absolute")
        return replace(build("-", "number", level, right, unit=total.unit), temperature="difference")
    if "absolute" in kinds:
        both = name == "-" and right.temperature == "unstated"
        return replace(total, temperature="difference" if both else "absolute")
    if zero := left.zero or (right.zero if name == "+" else 0.0):
        return replace(total, temperature="unstated" if "unstated" in kinds else "", zero=zero)
    if kinds == ("unstated", "unstated") and name == "-":
        return replace(total, temperature="difference")
    return replace(total, temperature="unstated" if "unstated" in kinds else max(kinds))


def _sum_with_kelvins(name: str, left: Term, right: Term) -> Term | None:
    """A sum with an untyped constant in K that is large enough to be a level."""
    for kelvins, other in ((right, left), (left, right)) if name == "+" else ((right, left),):
        is_untyped = kelvins.operator == "constant" and not (kelvins.temperature or kelvins.zero or kelvins.is_multiple)
        if not is_untyped or kelvins.value < _MOST_MARGIN or other.is_multiple:
            continue
        total = build(name, "number", left, right, unit=kelvins.unit)
        if other.zero and other.operator == "constant":
            if name == "+":
                _require_level(kelvins.value, other)
                return replace(total, temperature="absolute")
            if abs(other.value) < _SURE_LEVEL <= kelvins.value:
                return _sum_with_kelvins(name, settle(other, "absolute"), kelvins)
        elif (name, other.temperature) == ("-", "absolute"):
            return replace(total, temperature="unstated", reference=kelvins.value)
        elif (name, other.temperature) == ("+", "difference"):
            return replace(total, temperature="unstated")
    return None


def _require_level(kelvins: float, degrees: Term) -> None:
    """Of a constant in K and a value in °C, one is the level and the other the difference."""
    if not abs(degrees.value) < _SURE_LEVEL <= kelvins:
        what = f"{kelvins:g} K may be a level or a difference beside {described(degrees)}"
        raise ModelError("ambiguous-temperature", f"{what}; write both in K, or the level in '°C_abs'")


def _levels(term: Term) -> float:
    if term.levels is not None:
        return term.levels
    return float(bool(term.zero) or term.temperature in ("absolute", "unstated"))


def multiple(term: Term, factor: float, product: Term) -> Term:
    """1.2 * 25 °C is 30 °C to some, and 1.2 * 298.15 K to others. Only for a difference or a mean do they agree."""
    if term.temperature == "difference" and not term.is_multiple:
        return replace(product, temperature="difference")
    levels = _levels(term) * factor
    if not (term.unit.offset or term.is_multiple):
        return replace(product, levels=levels)
    if math.isclose(levels, 1) and not term.is_multiple:
        return replace(like(product, term), levels=1.0)
    kind: Temperature = "difference" if term.zero or term.temperature == "difference" else ""
    return replace(product, unit=term.unit, temperature=kind, levels=levels, is_multiple=True)


def weighed_sum(name: str, left: Term, right: Term, total: Term) -> Term:
    if total.unit.dimension != TEMPERATURE:
        return total
    kinds = (left.temperature, right.temperature)
    # What is written in °C and added to a level is a difference.
    one, other = (
        0.0 if "absolute" in kinds and (term.zero or term.temperature == "difference") else _levels(term)
        for term in (left, right)
    )
    levels = one + other if name == "+" else one - other
    if any(term.is_multiple and term.temperature != "difference" for term in (left, right)):
        if math.isclose(levels, 1) and not (total.zero or "difference" in kinds):
            return replace(total, temperature=total.temperature or "unstated", levels=1.0)
        if abs(levels) < NEAR_ZERO and not (total.zero or "difference" in kinds):
            return replace(total, temperature="difference")
        return replace(total, temperature="", zero=0.0, levels=levels, is_multiple=True)
    if not (left.is_multiple or right.is_multiple):
        return replace(total, levels=None if total.temperature == "difference" else levels)
    if (name == "+" and "absolute" in kinds) or left.zero:
        return total
    if "absolute" in kinds or "unstated" in kinds:
        raise _ambiguous_factor(left if left.is_multiple else right)
    return replace(total, is_multiple=True)


def require_one_zero(name: str, left: Term, right: Term) -> None:
    """A number in °C enters a product as a difference. Beside a level, or in a power, it is as likely to be a level."""
    for term, other in ((left, right), (right, left)):
        is_open = term.zero or (term.is_multiple and term.unit.offset)
        is_level = other.holds_level or other.temperature in ("absolute", "unstated")
        if is_open and (is_level or name == "**" or (name == "*" and other.zero)):
            message = f"{described(term)} may be a level or a difference here; write it in K, or in '°C_abs'"
            raise ModelError("ambiguous-temperature", message)
        is_ratio = name == "/" and term.unit.dimension == other.unit.dimension
        if is_ratio and other.holds_level and not term.holds_level and _DEGREES.search(term.unit.text):
            raise ambiguous_zero(term.unit.text)


def with_levels(product: Term, *factors: Term) -> Term:
    """A level enters a product in kelvins, as in a gas law. Beside a time, it may count from another zero."""
    levels = [it for it in factors if it.temperature == "absolute" or (it.temperature == "unstated" and it.unit.offset)]
    for level in levels:
        if level.temperature == "unstated":
            raise _ambiguous_temperature(level)
        if level.unit.offset and any([name for name, _ in it.unit.dimension] == ["time"] for it in factors):
            raise ambiguous_zero(level.unit.text)
    if levels and any(_DEGREES.search(it.unit.text) for it in factors if it.unit.dimension != TEMPERATURE):
        raise ambiguous_zero("°C or °F")
    if levels:
        product = replace(product, unit=replace(product.unit, text=_DEGREES.sub("K", product.unit.text)))
    return replace(product, holds_level=bool(levels) or any(it.holds_level for it in factors))


def ambiguous_zero(scale: str) -> ModelError:
    what = f"a level in a product or an integral in {scale} may count from the scale's zero or from 0 K"
    return ModelError("ambiguous-temperature", f"{what}; subtract a reference first, as 'minus' does, or use K alone")


def is_on_scale_of(port: Term, limit: Term) -> bool:
    """A port in °C compares with a limit in °C in the same way, whether both are levels or both are differences."""
    return (port.operator, port.temperature) == ("measure", "unstated") and 0 != limit.zero == port.unit.offset


def aligned(left: Term, right: Term) -> tuple[Term, Term]:
    """Two values on one footing, so that they can be compared."""
    left, right = on_one_reference(left, right)
    require_agreement(left, right)
    if TEMPERATURE not in (left.unit.dimension, right.unit.dimension):
        for one, other in ((left, right), (right, left)):
            if one.holds_level and _DEGREES.search(other.unit.text):
                raise ambiguous_zero(other.unit.text)
        return left, right
    for one, other in ((left, right), (right, left)):
        if one.is_multiple and (one.temperature != "difference" or other.temperature in ("absolute", "unstated")):
            raise _ambiguous_factor(one)
    if (left.is_multiple or right.is_multiple) and all(it.is_multiple or not it.temperature for it in (left, right)):
        left, right = (replace(settle(it, "difference"), is_multiple=True) for it in (left, right))
        return left, right
    for known in (left.temperature, right.temperature):
        if known in ("absolute", "difference"):
            return settle(left, known), settle(right, known)
    for one, other in ((left, right), (right, left)):
        if one.reference and other.zero:
            _require_level(one.reference, other)
            return settle(left, "difference"), settle(right, "difference")
    if left.zero != right.zero:
        raise _ambiguous_temperature(left if left.zero else right)
    for one, other in ((left, right), (right, left)):
        if one.temperature == "unstated" and one.unit.offset not in (0, other.unit.offset):
            raise _ambiguous_temperature(one)
    return left, right


def _ambiguous_temperature(term: Term) -> ModelError:
    message = f"{term.unit.text} may be a level or a difference here; give the measure 'difference: true' or 'false'"
    return ModelError("ambiguous-temperature", message)


def _ambiguous_factor(term: Term) -> ModelError:
    what = f"a factor on a level in {term.unit.text} may scale its degrees or its kelvins"
    return ModelError("ambiguous-temperature", f"{what}; write the result itself, or put the factor on a value in K")
