"""Checked expressions. Names are resolved, every number is in SI, and the units are known to agree.

A term is what the runtime evaluates. The functions here build terms and refuse those that have no meaning.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.units import Unit, UnitError, conversion
from luncosim_sysml import quantities
from luncosim_sysml.elements import ModelError
from luncosim_sysml.quantities import ONE, TEMPERATURE

MAX_DEPTH = 200
MAX_SIZE = 5000
AGREEMENT = 4e-7  # a few roundings to the 32 bits of a scene's `float`
_NEAR_ZERO = 1e-9

# `any` is the sort of a value that nothing supplies, and of whatever is computed from one.
Sort = Literal["number", "boolean", "symbol", "any"]
# `unstated` is a temperature whose feature allows either reading; empty is a literal or no temperature at all.
Temperature = Literal["", "absolute", "difference", "unstated"]
# How a number without a dimension is written. `bare` has no unit at all, so 90 may mean 90 %. `parts` is in percent,
# ppm or the like. `hundredfold` has been multiplied by 100, and is bare once its units cancel.
Notation = Literal["", "bare", "parts", "hundredfold"]

OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_FOLDS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": math.pow,
}
_RADIANS = Unit("rad", (), rotation="radians")


class Term(Struct, frozen=True, eq=False):
    operator: str  # constant, measure, unbound, or an operator or function of the operands
    sort: Sort
    operands: tuple[Term, ...] = ()
    value: float = math.nan  # of a constant; true is 1
    name: str = ""  # of a measure or a symbol
    unit: Unit = ONE  # gives the dimension, and how to show the value
    temperature: Temperature = ""
    zero: float = 0.0  # kelvins still to add if this Celsius or Fahrenheit value turns out to be absolute
    levels: float | None = None  # how many temperature levels a sum or a multiple holds: 2 in a + b, 1 in their mean
    is_multiple: bool = False  # of a Celsius or Fahrenheit value, so that as a level it depends on the scale's zero
    measures: frozenset[str] = frozenset()
    unbound: frozenset[str] = frozenset()
    defaults: frozenset[str] = frozenset()  # features whose `default` stands in for a measure
    design: frozenset[str] = frozenset()  # features of a part whose value the model alone gives
    notation: Notation = ""
    size: int = 1
    depth: int = 1


def constant(value: float, unit: Unit = ONE) -> Term:
    return Term("constant", "number", value=value, unit=unit)


def literal(value: float) -> Term:
    return replace(constant(value), notation="bare")


def notation_of(unit: Unit | None) -> Notation:
    """Of a value that is given in this unit. One that is computed, such as Wh over kWh, is a plain ratio."""
    if unit is None:
        return "bare"
    return "parts" if unit.scale != 1 and not (unit.dimension or unit.rotation) else ""


def boolean(value: bool) -> Term:
    return Term("constant", "boolean", value=float(value))


def symbol(name: str) -> Term:
    """A string or an enumeration's literal."""
    return Term("constant", "symbol", name=name)


def unbound(name: str, sort: Sort = "any", unit: Unit = ONE) -> Term:
    return Term("unbound", sort, unit=unit, unbound=frozenset({name}))


def with_unit(number: Term, unit: Unit, absolute: bool) -> Term:
    """`number [unit]`. The library's °C is a difference, but models write absolute limits in it too."""
    if number.sort == "any":
        return number
    _require_plain(number, f"[{unit.text}]")
    if number.notation == "parts":
        raise ModelError("unit-mismatch", f"[{unit.text}] is put on {_described(number)}; remove one unit")
    term = replace(
        arithmetic("*", number, constant(unit.scale)), unit=unit, zero=unit.offset, notation=notation_of(unit)
    )
    return settle(term, "absolute") if absolute else term


def settle(term: Term, temperature: Temperature) -> Term:
    """The term, now known to be an absolute temperature or a difference."""
    if term.is_multiple and (term.temperature, temperature) != ("difference", "difference"):
        raise _ambiguous_factor(term)
    if {term.temperature, temperature} == {"absolute", "difference"}:
        message = "an absolute temperature is used as a difference; use '°C' or K for differences, '°C_abs' for levels"
        raise ModelError("unit-mismatch", message)
    if term.zero and temperature == "absolute":
        term = _build("+", "number", term, constant(term.zero), unit=term.unit)
    elif (term.operator, term.temperature, temperature) == ("measure", "unstated", "difference") and term.unit.offset:
        term = _build("-", "number", term, constant(term.unit.offset), unit=term.unit)  # it was read as a level
    return replace(term, temperature=temperature, zero=0.0, levels=None, is_multiple=False)


def arithmetic(name: str, left: Term, right: Term) -> Term:
    if _any_unknown(name, "number", left, right):
        return _build(name, "any", left, right)
    if name in ("+", "-"):
        if (left.value, left.notation, right.notation) == (1, "bare", "parts"):
            left = replace(left, notation="")  # `1 - loss` is the whole less a share of it
        total = _weighed_sum(name, left, right, _sum(name, left, right))
        return replace(total, notation=_common_notation(left, right))
    if name in ("min", "max", "%"):
        left, right = _aligned(left, right)
        found = _like(_build(name, "number", left, right), left if _is_bare_zero(right) else right)
        return replace(found, notation=_common_notation(left, right))
    if name == "**":
        _require_plain(right, "an exponent")
        if right.operator != "constant":
            _require_plain(left, "a base with a varying exponent")
        unit = quantities.power(left.unit, right.value) if right.operator == "constant" else ONE
    else:
        unit = (quantities.multiply if name == "*" else quantities.divide)(left.unit, right.unit)
    product = replace(
        _build(name, "number", left, right, unit=unit), notation=_product_notation(name, left, right, unit)
    )
    for term, factor in ((left, right), (right, left)):
        if term.unit.dimension == unit.dimension == TEMPERATURE:
            return _multiple(term, factor.value if name == "*" else 1 / (factor.value or math.nan), product)
        if term.zero and term.temperature == "unstated":
            message = f"{_described(term)} may be a level or a difference here; write it in K, or in '°C_abs'"
            raise ModelError("ambiguous-temperature", message)
    # Kelvins that come of other units, as from a power and a thermal resistance, are a rise.
    return replace(product, temperature="difference") if unit.dimension == TEMPERATURE else product


def negative(term: Term) -> Term:
    if _any_unknown("-", "number", term):
        return term
    return replace(_like(_build("-", "number", constant(0.0), term), term), unit=term.unit)


def compare(relation: str, left: Term, right: Term) -> Term:
    if relation in ("==", "!=") and left.sort == right.sort == "symbol":
        truth = boolean((left.name == right.name) == (relation == "=="))
        return replace(truth, defaults=left.defaults | right.defaults, design=left.design | right.design)
    if relation in ("==", "!=") and "boolean" in (left.sort, right.sort):
        differ = logic("xor", left, right)
        return differ if relation == "!=" else negate(differ)
    if "any" not in (left.sort, right.sort):
        _any_unknown(relation, "number", left, right)
        if _is_on_scale_of(left, right) or _is_on_scale_of(right, left):
            left, right = settle(left, "absolute"), settle(right, "absolute")
        left, right = _aligned(left, right)
    return _build(relation, "boolean", left, right)


def roughly(equal: Term) -> Term:
    """`measured == stated`, but for rounding."""
    if equal.operator != "==":
        return equal
    measured, stated = equal.operands
    if stated.operator == "constant":
        slack = constant(abs(stated.value) * AGREEMENT or _NEAR_ZERO)
    else:
        share = _build("*", "number", _build("abs", "number", stated), constant(AGREEMENT))
        slack = _build("max", "number", share, constant(_NEAR_ZERO))
    low, high = (_like(_build(sign, "number", stated, slack), stated) for sign in "-+")
    return logic("and", _build(">=", "boolean", measured, low), _build("<=", "boolean", measured, high))


def logic(name: str, left: Term, right: Term) -> Term:
    _any_unknown(name, "boolean", left, right)
    return _build(name, "boolean", left, right)


def negate(term: Term) -> Term:
    """`not`, pushed inwards so that each comparison keeps a margin of its own."""
    _any_unknown("not", "boolean", term)
    if term.operator in OPPOSITES:
        return replace(term, operator=OPPOSITES[term.operator])
    if term.operator == "not":
        return term.operands[0]
    if term.operator in ("and", "or", "implies"):
        left, right = term.operands
        first = left if term.operator == "implies" else negate(left)
        return logic("or" if term.operator == "and" else "and", first, negate(right))
    return _build("not", "boolean", term)


def choose(condition: Term, chosen: Term, otherwise: Term) -> Term:
    if "boolean" in (chosen.sort, otherwise.sort):
        return logic("and", logic("implies", condition, chosen), logic("implies", negate(condition), otherwise))
    _any_unknown("if", "boolean", condition)
    if _any_unknown("if", "number", chosen, otherwise):
        return _build("if", "any", condition, chosen, otherwise)
    chosen, otherwise = _aligned(chosen, otherwise)
    found = _like(_build("if", "number", condition, chosen, otherwise), otherwise if _is_bare_zero(chosen) else chosen)
    return replace(found, notation=_common_notation(chosen, otherwise))


def function(name: str, argument: Term) -> Term:
    if _any_unknown(name, "number", argument):
        return _build(name, "any", argument)
    if name == "sqrt":
        return arithmetic("**", argument, constant(0.5))
    if name == "abs":
        argument = settle(argument, "difference") if argument.zero else argument
        return _like(_build(name, "number", argument), argument)
    if argument.unit.dimension or (name in ("floor", "round") and argument.unit.scale != 1):
        raise ModelError("unit-mismatch", f"{name} is given {_described(argument)}; divide it by its unit first")
    if name in ("sin", "cos", "tan", "cot"):
        _refuse_likely_degrees(argument)
    found = _build(name, "number", argument, unit=_RADIANS if name.startswith("arc") else ONE)
    return replace(found, notation=argument.notation) if name in ("floor", "round") else found


def require_unit(term: Term, unit: Unit, what: str) -> None:
    """Refuse a value that does not have the dimension that its feature is declared with."""
    if not (term.sort == "any" or _is_bare_zero(term) or (term.sort == "number" and _agree(term.unit, unit))):
        message = f"{what} is measured in {unit.text} but is given {_described(term)}; correct the unit"
        raise ModelError("unit-mismatch", message)


def require_like_notation(one: Term, other: Term) -> None:
    """Refuse a bare 90 beside a percentage or an angle in degrees: it would be read as 9000 %, or as 90 radians."""
    for bare, scaled in ((one, other), (other, one)):
        is_bare = bare.notation in ("bare", "hundredfold") and not (bare.unit.dimension or bare.unit.rotation)
        is_scaled = scaled.notation == "parts" or scaled.unit.rotation == "turns"
        if is_bare and is_scaled and not _is_bare_zero(bare):
            fix = "give the number a unit too"
            if bare.notation == "hundredfold":
                fix = "remove the factor 100"
            elif bare.operator == "measure":
                fix = f"give the port of {bare.name} a unit, which is 1 for a fraction"
            raise ModelError("unit-mismatch", f"{_described(scaled)} cannot be set against a bare number; {fix}")


def _common_notation(left: Term, right: Term) -> Notation:
    notations = {term.notation for term in (left, right) if not _is_bare_zero(term)} or {left.notation}
    return "parts" if "parts" in notations else "" if "" in notations else max(notations)


def _product_notation(name: str, left: Term, right: Term, unit: Unit) -> Notation:
    notations = {left.notation, right.notation}
    if name == "**":
        return "bare" if notations == {"bare"} else ""
    hundreds = [(term.value, term.notation) == (100, "bare") for term in (left, right)]
    if "parts" in notations and (hundreds[1] or (hundreds[0] and name == "*")):
        raise ModelError("unit-mismatch", "a percentage is already a share of the whole; remove the factor 100")
    if name == "/" and (right.notation in ("parts", "hundredfold") or hundreds[1]):
        return ""
    if name == "/" and notations == {"bare"} and right.operator != "constant":
        return ""  # a ratio of two counts
    if notations == {"bare"} and not (name == "*" and any(hundreds)):
        return "bare"
    if "hundredfold" in notations or (name == "*" and any(hundreds)):
        return "hundredfold"
    return "parts" if "parts" in notations and not (unit.dimension or unit.rotation) else ""


def _sum(name: str, left: Term, right: Term) -> Term:
    _require_agreement(left, right)
    shown = right if _is_bare_zero(left) else left
    if shown.unit.dimension != TEMPERATURE:
        return _build(name, "number", left, right, unit=shown.unit)
    kinds = (left.temperature, right.temperature)
    if (left.zero or right.zero) and "absolute" not in kinds and "difference" not in kinds:
        # Two Celsius values make a third that can still be read either way; with a kelvin literal, likewise.
        if any(term.temperature == "unstated" and not term.zero for term in (left, right)):
            raise _ambiguous_temperature(left if left.zero else right)
        if left.zero and right.zero and left.zero != right.zero:
            raise _ambiguous_temperature(right)
    total = _build(name, "number", left, right, unit=(right if right.zero else shown).unit)
    if name == "-" and left.temperature == "absolute" and right.zero:
        # Less a level it is a difference, and less a difference it is a level. Both lie one zero apart.
        return replace(_build("-", "number", total, constant(right.zero), unit=right.unit), zero=right.zero)
    if name == "-" and right.temperature == "absolute":
        level = settle(left, "absolute")
        return replace(_build("-", "number", level, right, unit=total.unit), temperature="difference")
    if "absolute" in kinds:
        both = name == "-" and right.temperature == "unstated"
        return replace(total, temperature="difference" if both else "absolute")
    if zero := left.zero or (right.zero if name == "+" else 0.0):
        return replace(total, temperature="unstated" if "unstated" in kinds else "", zero=zero)
    if kinds == ("unstated", "unstated") and name == "-":
        return replace(total, temperature="difference")
    return replace(total, temperature="unstated" if "unstated" in kinds else max(kinds))


def _levels(term: Term) -> float:
    if term.levels is not None:
        return term.levels
    return float(bool(term.zero) or term.temperature in ("absolute", "unstated"))


def _multiple(term: Term, factor: float, product: Term) -> Term:
    """1.2 * 25 °C is 30 °C to some, and 1.2 * 298.15 K to others. Only for a difference or a mean do they agree."""
    if term.temperature == "difference" and not term.is_multiple:
        return replace(product, temperature="difference")
    levels = _levels(term) * factor
    if not (term.unit.offset or term.is_multiple):
        return replace(product, levels=levels)
    if math.isclose(levels, 1) and not term.is_multiple:
        return replace(_like(product, term), levels=1.0)
    kind: Temperature = "difference" if term.zero or term.temperature == "difference" else ""
    return replace(product, unit=term.unit, temperature=kind, levels=levels, is_multiple=True)


def _weighed_sum(name: str, left: Term, right: Term, total: Term) -> Term:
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
        if abs(levels) < _NEAR_ZERO and not (total.zero or "difference" in kinds):
            return replace(total, temperature="difference")
        return replace(total, temperature="", zero=0.0, levels=levels, is_multiple=True)
    if not (left.is_multiple or right.is_multiple):
        return replace(total, levels=None if total.temperature == "difference" else levels)
    if (name == "+" and "absolute" in kinds) or left.zero:
        return total
    if "absolute" in kinds or "unstated" in kinds:
        raise _ambiguous_factor(left if left.is_multiple else right)
    return replace(total, is_multiple=True)


def _is_on_scale_of(port: Term, limit: Term) -> bool:
    """A port in °C compares with a limit in °C in the same way, whether both are levels or both are differences."""
    return (port.operator, port.temperature) == ("measure", "unstated") and 0 != limit.zero == port.unit.offset


def _refuse_likely_degrees(number: Term) -> None:
    if number.notation == "bare" and not number.unit.text and abs(number.value) > 6.3:  # 2 pi, however it is rounded
        message = f"a bare {number.value:g} is an angle in radians, of more than a turn; give it a unit, ['°'] or [rad]"
        raise ModelError("unit-mismatch", message)


def _is_in_radians(term: Term) -> bool:
    """Not after a factor, which may be 180 / pi."""
    if term.unit.rotation != "radians" or term.unit.dimension or term.operator in ("*", "/", "constant"):
        return False
    return all(_is_in_radians(it) for it in term.operands if it.unit.rotation and it.measures)


def _aligned(left: Term, right: Term) -> tuple[Term, Term]:
    """Two values on one footing, so that they can be compared."""
    _require_agreement(left, right)
    if TEMPERATURE not in (left.unit.dimension, right.unit.dimension):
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
    if left.zero != right.zero:
        raise _ambiguous_temperature(left if left.zero else right)
    return left, right


def _require_agreement(left: Term, right: Term) -> None:
    for one, other in ((left, right), (right, left)):
        # Zero is zero in every unit, except on a temperature scale.
        if _is_bare_zero(one) and (other.unit.dimension != TEMPERATURE or other.temperature == "difference"):
            return
        if _is_in_radians(other):
            _refuse_likely_degrees(one)
    require_like_notation(left, right)
    bare_angle = {left.unit.rotation, right.unit.rotation} == {"turns", ""} and not left.unit.dimension
    if bare_angle or not _agree(left.unit, right.unit):
        message = f"{_described(left)} cannot be set against {_described(right)}; give both the same kind of unit"
        raise ModelError("unit-mismatch", message)


def _agree(left: Unit, right: Unit) -> bool:
    try:
        conversion(left, right)
    except UnitError:
        return False
    return True


def _require_plain(term: Term, what: str) -> None:
    if term.sort != "number" or term.unit.dimension or term.unit.rotation:
        raise ModelError("unit-mismatch", f"{what} needs a plain number, not {_described(term)}; remove the unit")


def _any_unknown(name: str, sort: Sort, *operands: Term) -> bool:
    """Whether an operand's sort is unknown. Refuses one of the wrong sort."""
    for term in operands:
        if term.sort not in (sort, "any"):
            raise ModelError("wrong-type", f"'{name}' needs a {sort}, not {_described(term)}; correct the expression")
    return any(term.sort == "any" for term in operands)


def _is_bare_zero(term: Term) -> bool:
    return term.sort == "number" and term.value == 0 and not term.unit.text and not term.unit.dimension


def _like(term: Term, other: Term) -> Term:
    kept = ("unit", "temperature", "zero", "levels", "is_multiple", "notation")
    return replace(term, **{name: getattr(other, name) for name in kept})


def _described(term: Term) -> str:
    if term.sort != "number":
        return {"boolean": "a Boolean", "symbol": "text or an enumeration"}.get(term.sort, "an unknown value")
    return f"a value in {term.unit.text}" if term.unit.text else "a plain number"


def _ambiguous_temperature(term: Term) -> ModelError:
    message = f"{term.unit.text} may be a level or a difference here; give the measure 'difference: true' or 'false'"
    return ModelError("ambiguous-temperature", message)


def _ambiguous_factor(term: Term) -> ModelError:
    what = f"a factor on a level in {term.unit.text} may scale its degrees or its kelvins"
    return ModelError("ambiguous-temperature", f"{what}; write the result itself, or put the factor on a value in K")


def _build(name: str, sort: Sort, *operands: Term, unit: Unit = ONE) -> Term:
    defaults = frozenset().union(*(term.defaults for term in operands))
    design = frozenset().union(*(term.design for term in operands))
    if name in _FOLDS and all(term.operator == "constant" for term in operands):
        try:
            value = _FOLDS[name](*(term.value for term in operands))
        except (ArithmeticError, ValueError):
            value = math.nan
        if not math.isfinite(value):
            raise ModelError("undefined-value", f"this '{name}' has no finite result; correct its operands")
        return Term("constant", "number", value=value, unit=unit, defaults=defaults, design=design)
    size = 1 + sum(term.size for term in operands)
    depth = 1 + max(term.depth for term in operands)
    if size > MAX_SIZE or depth > MAX_DEPTH:
        message = f"the expression has more than {MAX_SIZE} terms or {MAX_DEPTH} levels; split the constraint"
        raise ModelError("too-deep", message)
    measures = frozenset().union(*(term.measures for term in operands))
    unbound_names = frozenset().union(*(term.unbound for term in operands))
    return Term(
        name,
        sort,
        operands,
        unit=unit,
        measures=measures,
        unbound=unbound_names,
        defaults=defaults,
        design=design,
        size=size,
        depth=depth,
    )
