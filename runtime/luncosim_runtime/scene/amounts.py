"""A number with a unit, as a case, an option or a study gives it."""

from luncosim_core.regexes import regex
from luncosim_core.units import UnitError, conversion, is_difference, parse_unit

_AMOUNT = regex(r"([-+]?(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+) *+(?:\[([^\]]*)\]|((?:[^\W\d_]|[%°]|1/).*))")


def amount_in(text: str) -> tuple[float, str] | None:
    """Of `45 W` or `45 [W]`. None for a plain number, or for anything else."""
    found = _AMOUNT.fullmatch(text)
    return (float(found[1]), found[3] or found[2]) if found else None


def converted(number: float, given: str, wanted: str, *, is_relative: bool = False) -> float:
    """Raises UnitError."""
    if {given, wanted} <= {"", "1"}:
        return number
    if not wanted:
        fix = f"declare one, or give a plain number; from a model, divide by the unit, as in 'x / 1 [{given}]'"
        raise UnitError(f"the value is in {given}, and this states no unit; {fix}")
    if not given:
        raise UnitError(f"this is in {wanted}, and the value has no unit; give it one")
    is_relative = is_relative or is_difference(given) or is_difference(wanted)
    factor, offset = conversion(parse_unit(given), parse_unit(wanted), difference=is_relative)
    return number * factor + offset
