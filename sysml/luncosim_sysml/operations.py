"""The operators and functions on terms. Each builds a term, or refuses one that has no meaning."""

import math
from collections.abc import Callable
from operator import eq, ge, gt, le, lt, ne

from msgspec.structs import replace

from luncosim_core.units import Unit, as_written
from luncosim_sysml import quantities
from luncosim_sysml.agreement import (
    common_notation,
    notation_of,
    product_notation,
    refuse_likely_degrees,
    require_plain,
)
from luncosim_sysml.decibels import decibel_sum
from luncosim_sysml.elements import ModelError
from luncosim_sysml.quantities import ONE, TEMPERATURE
from luncosim_sysml.temperatures import (
    aligned,
    is_on_scale_of,
    multiple,
    require_one_zero,
    settle,
    signed_sum,
    weighed_sum,
    with_levels,
)
from luncosim_sysml.terms import (
    NEAR_ZERO,
    Sort,
    Term,
    boolean,
    build,
    constant,
    described,
    is_bare_zero,
    like,
)

AGREEMENT = 4e-7  # a few roundings to the 32 bits of a scene's `float`
RELATIONS: dict[str, Callable[[float, float], bool]] = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}
OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_RADIANS = Unit("rad", (), rotation="radians")


def with_unit(number: Term, unit: Unit, absolute: bool) -> Term:
    """`number [unit]`. The library's °C is a difference, but models write absolute limits in it too."""
    if number.sort == "any":
        return number
    require_plain(number, f"[{unit.text}]")
    if number.notation == "parts":
        raise ModelError("unit-mismatch", f"[{unit.text}] is put on {described(number)}; remove one unit")
    term = replace(
        arithmetic("*", number, constant(unit.scale)),
        unit=as_written(unit),
        zero=unit.offset,
        notation=notation_of(unit),
    )
    return settle(term, "absolute") if absolute else term


def arithmetic(name: str, left: Term, right: Term) -> Term:
    if _any_unknown(name, "number", left, right):
        return build(name, "any", left, right)
    if name in ("+", "-"):
        if in_decibels := decibel_sum(name, left, right):
            return in_decibels
        if (left.value, left.notation, right.notation) == (1, "bare", "parts"):
            left = replace(left, notation="")  # `1 - loss` is the whole less a share of it
        total = weighed_sum(name, left, right, signed_sum(name, left, right))
        return replace(total, notation=common_notation(left, right))
    if name in ("min", "max", "%"):
        left, right = aligned(left, right)
        found = like(build(name, "number", left, right), left if is_bare_zero(right) else right)
        return replace(found, notation=common_notation(left, right))
    if name == "**":
        require_plain(right, "an exponent")
        if right.operator != "constant":
            require_plain(left, "a base with a varying exponent")
        unit = quantities.power(left.unit, right.value) if right.operator == "constant" else ONE
    else:
        unit = (quantities.multiply if name == "*" else quantities.divide)(left.unit, right.unit)
    product = replace(build(name, "number", left, right, unit=unit), notation=product_notation(name, left, right, unit))
    require_one_zero(name, left, right)
    for term, factor in ((left, right), (right, left)):
        if term.unit.dimension == unit.dimension == TEMPERATURE:
            return multiple(term, factor.value if name == "*" else 1 / (factor.value or math.nan), product)
        if term.zero and term.temperature == "unstated":
            message = f"{described(term)} may be a level or a difference here; write it in K, or in '°C_abs'"
            raise ModelError("ambiguous-temperature", message)
    product = with_levels(product, left, right)
    # Kelvins that come of other units, as from a power and a thermal resistance, are a rise.
    return replace(product, temperature="difference") if unit.dimension == TEMPERATURE else product


def negative(term: Term) -> Term:
    if _any_unknown("-", "number", term):
        return term
    return replace(like(build("-", "number", constant(0.0), term), term), unit=term.unit)


def compare(relation: str, left: Term, right: Term) -> Term:
    if relation in ("==", "!=") and left.sort == right.sort == "symbol":
        truth = boolean((left.name == right.name) == (relation == "=="))
        return replace(truth, defaults=left.defaults | right.defaults, design=left.design | right.design)
    for flag, number, order in ((left, right, 1), (right, left, -1)):
        is_plain = (number.operator, number.sort, number.unit.text) == ("constant", "number", "")
        if (flag.operator, flag.sort) == ("measure", "boolean") and is_plain:
            off, on = (RELATIONS[relation](*(it, number.value)[::order]) for it in (0.0, 1.0))
            if off == on or number.value not in (0, 1):
                fix = f"write '{flag.name}' or 'not {flag.name}', or measure a count"
                raise ModelError("wrong-type", f"{flag.name} is true or false, which is 1 or 0; {fix}")
            return flag if on else negate(flag)
    if relation in ("==", "!=") and "boolean" in (left.sort, right.sort):
        differ = logic("xor", left, right)
        return differ if relation == "!=" else negate(differ)
    if "any" not in (left.sort, right.sort):
        _any_unknown(relation, "number", left, right)
        if is_on_scale_of(left, right) or is_on_scale_of(right, left):
            left, right = settle(left, "absolute"), settle(right, "absolute")
        left, right = aligned(left, right)
    return build(relation, "boolean", left, right)


def roughly(equal: Term) -> Term:
    """`measured == stated`, but for rounding."""
    if equal.operator != "==":
        return equal
    measured, stated = equal.operands
    if stated.operator == "constant":
        slack = constant(abs(stated.value) * AGREEMENT or NEAR_ZERO)
    else:
        share = build("*", "number", build("abs", "number", stated), constant(AGREEMENT))
        slack = build("max", "number", share, constant(NEAR_ZERO))
    low, high = (like(build(sign, "number", stated, slack), stated) for sign in "-+")
    return logic("and", build(">=", "boolean", measured, low), build("<=", "boolean", measured, high))


def logic(name: str, left: Term, right: Term) -> Term:
    _any_unknown(name, "boolean", left, right)
    return build(name, "boolean", left, right)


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
    return build("not", "boolean", term)


def choose(condition: Term, chosen: Term, otherwise: Term) -> Term:
    if "boolean" in (chosen.sort, otherwise.sort):
        return logic("and", logic("implies", condition, chosen), logic("implies", negate(condition), otherwise))
    _any_unknown("if", "boolean", condition)
    if _any_unknown("if", "number", chosen, otherwise):
        return build("if", "any", condition, chosen, otherwise)
    chosen, otherwise = aligned(chosen, otherwise)
    found = like(build("if", "number", condition, chosen, otherwise), otherwise if is_bare_zero(chosen) else chosen)
    return replace(found, notation=common_notation(chosen, otherwise))


def function(name: str, argument: Term) -> Term:
    if _any_unknown(name, "number", argument):
        return build(name, "any", argument)
    if name == "sqrt":
        return arithmetic("**", argument, constant(0.5))
    if name == "abs":
        argument = settle(argument, "difference") if argument.zero or argument.reference else argument
        return like(build(name, "number", argument), argument)
    is_quotient = "/" in argument.unit.text and argument.notation != "parts" and not argument.unit.rotation
    if argument.unit.dimension or (name in ("floor", "round") and argument.unit.scale != 1 and not is_quotient):
        raise ModelError("unit-mismatch", f"{name} is given {described(argument)}; divide it by its unit first")
    if name in ("sin", "cos", "tan", "cot"):
        refuse_likely_degrees(argument)
    found = build(name, "number", argument, unit=_RADIANS if name.startswith("arc") else ONE)
    return replace(found, notation=argument.notation) if name in ("floor", "round") else found


def _any_unknown(name: str, sort: Sort, *operands: Term) -> bool:
    """Whether an operand's sort is unknown. Refuses one of the wrong sort."""
    for term in operands:
        if term.sort not in (sort, "any"):
            is_chain = {name, term.operator} <= {"<", "<=", ">", ">="}
            fix = "write two comparisons, joined by 'and'" if is_chain else "correct the expression"
            raise ModelError("wrong-type", f"'{name}' needs a {sort}, not {described(term)}; {fix}")
    return any(term.sort == "any" for term in operands)
