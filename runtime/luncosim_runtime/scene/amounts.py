"""A number with a unit, as a case, an option or a study gives it."""

from math import isclose

from msgspec import Struct

from luncosim_core.regexes import regex
from luncosim_core.units import (
    LEAST_LEVEL,
    UnitError,
    as_difference,
    conversion,
    is_difference,
    parse_unit,
    require_one_kind,
)

_AMOUNT = regex(r"([-+]?(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+) *+(?:\[([^\]]*)\]|((?:[^\W\d_]|[%°]|1/).*))")


class Intake(Struct, frozen=True):
    """What a model's equations show of an input or a parameter, which may make a conversion into it wrong."""

    may_be_rise: bool = False  # a temperature difference
    is_used_as_rise: bool = False  # so no size of value shows it to be a level
    rescaled_by: tuple[float, ...] = ()  # plain numbers that it is multiplied by, though the units need none

    def require_single_conversion(self, given: str, wanted: str, factor: float) -> None:
        if any(isclose(factor, it, rel_tol=1e-3) for it in self.rescaled_by):
            raise UnitError(
                f"{given} is converted to {wanted} here, and the model multiplies it by {factor:.6g} again; "
                'remove that number from the model, or if it is a gain make it a parameter with unit = "1"'
            )

    def require_fit(self, number: float, given: str, wanted: str) -> None:
        """Of a constant that converts."""
        if not (given and wanted):
            return
        source, target = parse_unit(given), parse_unit(wanted)
        factor, offset = conversion(source, target, difference=is_difference(given) or is_difference(wanted))
        self.require_single_conversion(given, wanted, factor)
        is_small = not source.offset and number * source.scale < LEAST_LEVEL
        if offset and self.may_be_rise and (is_small or self.is_used_as_rise or not target.offset):
            raise UnitError(
                f"this may be a temperature difference; write {number:g} {as_difference(given)} if it is, and "
                f"{number * factor + offset:g} {wanted} if it is a level, or mark its variable with "
                "annotation(absoluteValue = false) or true"
            )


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
    require_one_kind(given, wanted)
    is_relative = is_relative or is_difference(given) or is_difference(wanted)
    factor, offset = conversion(parse_unit(given), parse_unit(wanted), difference=is_relative)
    return number * factor + offset
