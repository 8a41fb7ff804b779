"""Whether two terms can be set against each other: their units, and how a number without one is written."""

from luncosim_core.units import Unit, UnitError, conversion, gram_note, require_one_kind
from luncosim_sysml.elements import ModelError
from luncosim_sysml.quantities import TEMPERATURE
from luncosim_sysml.terms import Notation, Term, described, is_bare_zero


class UnlikeQuantitiesError(ModelError):
    """Both have a dimension."""


def notation_of(unit: Unit | None) -> Notation:
    """Of a value that is given in this unit. One that is computed, such as Wh over kWh, is a plain ratio."""
    if unit is None:
        return "bare"
    return "parts" if unit.scale != 1 and not (unit.dimension or unit.rotation) else ""


def require_unit(term: Term, unit: Unit, what: str) -> None:
    """Refuse a value that does not have the dimension that its feature is declared with."""
    if not (term.sort == "any" or is_bare_zero(term) or (term.sort == "number" and _agree(term.unit, unit))):
        message = f"{what} is measured in {unit.text} but is given {described(term)}; correct the unit"
        raise ModelError("unit-mismatch", message)


def require_like_notation(one: Term, other: Term) -> None:
    """Refuse a bare 90 beside a percentage or an angle in degrees: it would be read as 9000 %, or as 90 radians."""
    for bare, scaled in ((one, other), (other, one)):
        is_bare = bare.notation in ("bare", "hundredfold") and not (bare.unit.dimension or bare.unit.rotation)
        is_scaled = scaled.notation == "parts" or scaled.unit.rotation == "turns"
        if is_bare and is_scaled and not is_bare_zero(bare):
            fix = "give the number a unit too"
            if bare.notation == "hundredfold":
                fix = "remove the factor 100"
            elif bare.measures:
                names = " and of ".join(sorted(bare.measures))
                fix = f'give the port of {names} a unit, which is 1 for a fraction: in Modelica, (unit = "1")'
            raise ModelError("unit-mismatch", f"{described(scaled)} cannot be set against a bare number; {fix}")


def common_notation(left: Term, right: Term) -> Notation:
    notations = {term.notation for term in (left, right) if not is_bare_zero(term)} or {left.notation}
    return "parts" if "parts" in notations else "" if "" in notations else max(notations)


def product_notation(name: str, left: Term, right: Term, unit: Unit) -> Notation:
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


def refuse_likely_degrees(number: Term) -> None:
    if number.notation == "bare" and not number.unit.text and abs(number.value) > 6.3:  # 2 pi, however it is rounded
        message = f"a bare {number.value:g} is an angle in radians, of more than a turn; give it a unit, ['°'] or [rad]"
        raise ModelError("unit-mismatch", message)


def _is_in_radians(term: Term) -> bool:
    """Not after a factor, which may be 180 / pi."""
    if term.unit.rotation != "radians" or term.unit.dimension or term.operator in ("*", "/", "constant"):
        return False
    return all(_is_in_radians(it) for it in term.operands if it.unit.rotation and it.measures)


def _is_product(term: Term) -> bool:
    makes_unit = bool(term.operands) and all(it.unit.text != term.unit.text for it in term.operands)
    return term.is_product or makes_unit or any(map(_is_product, term.operands))


def require_agreement(left: Term, right: Term) -> None:
    for one, other in ((left, right), (right, left)):
        # Zero is zero in every unit, except on a temperature scale.
        if is_bare_zero(one) and (other.unit.dimension != TEMPERATURE or other.temperature == "difference"):
            return
        if _is_in_radians(other):
            refuse_likely_degrees(one)
    require_like_notation(left, right)
    bare_angle = {left.unit.rotation, right.unit.rotation} == {"turns", ""} and not left.unit.dimension
    try:
        if (left.unit.is_count or right.unit.is_count) and left.unit.dimension == right.unit.dimension:
            conversion(left.unit, right.unit)
        if not (_is_product(left) or _is_product(right)):
            require_one_kind(left.unit.text, right.unit.text)
    except UnitError as problem:
        raise ModelError("unit-mismatch", str(problem)) from None
    if bare_angle or not _agree(left.unit, right.unit):
        message = f"{described(left)} cannot be set against {described(right)}{gram_note(left.unit, right.unit)}"
        kind = UnlikeQuantitiesError if left.unit.dimension and right.unit.dimension else ModelError
        raise kind("unit-mismatch", f"{message}; give both the same kind of unit")


def _agree(left: Unit, right: Unit) -> bool:
    try:
        conversion(left, right)
    except UnitError:
        return False
    return True


def require_plain(term: Term, what: str) -> None:
    if term.sort != "number" or term.unit.dimension or term.unit.rotation:
        raise ModelError("unit-mismatch", f"{what} needs a plain number, not {described(term)}; remove the unit")
