"""The units of expressions, and how they add and multiply."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.units import Dimension, Unit, UnitError, conversion, parse_unit

Levels = tuple[tuple[float, int], ...]
_RATE = (("time", -1.0),)


class Measure(Struct, frozen=True):
    """The unit of an expression."""

    unit: Unit
    # How many levels it adds up, on each scale's zero. None if a term that could hold a zero is not known.
    levels: Levels | None = ()
    is_time: bool = False  # `time` alone, which people use as a ramp of any quantity
    # Then its levels but for terms that are too small to change its scale. A fit may still divide by `T + 40`.
    likely: Levels | None = None

    @property
    def zeros(self) -> Levels | None:
        return self.likely if self.levels is None else self.levels


class DisagreementError(Exception):
    pass


class QuantityError(DisagreementError):
    """They differ in dimension."""


def is_coherent(text: str) -> bool:
    """Such units never differ in scale or zero, however they are combined."""
    with suppress(UnitError):
        unit = parse_unit(text or "1")
        return math.isclose(unit.scale, 1) and not unit.offset and unit.rotation != "cycles"
    return True


def negative(term: Measure | None) -> Measure | None:
    if not (term and term.zeros):
        return term
    turned = tuple((zero, -count) for zero, count in term.zeros)
    return replace(term, levels=turned) if term.levels else replace(term, likely=turned)


def one_of(terms: Sequence[Measure | None]) -> Measure | None:
    known = [term for term in terms if term]
    for other in known[1:]:
        sum_of([known[0], negative(other)], is_closed=True)
    return min(known, key=lambda term: term.is_time, default=None)


def sum_of(terms: Sequence[Measure | None], is_closed: bool) -> Measure | None:
    """`is_closed` if it is the two sides of an equation or a relation."""
    known = sorted((term for term in terms if term), key=lambda term: term.is_time)
    if not known:
        return None
    for other in known[1:]:
        if not other.is_time or other.unit.dimension == known[0].unit.dimension:
            _check_alike(known[0].unit, other.unit)
    if len(known) < len(terms) or any(term.zeros is None for term in known):
        return replace(known[0], levels=None, likely=None)
    counts: dict[float, int] = {}
    for zero, count in (level for term in known for level in term.zeros or ()):
        counts[zero] = counts.get(zero, 0) + count
    # Levels that cancel leave a difference, and then what is on another scale may be one too.
    if len(counts) > 1 and all(counts.values()) and (is_closed or not sum(counts.values())):
        names = " and ".join(dict.fromkeys(term.unit.text for term in known))
        raise DisagreementError(
            f"{names} start from different zeros; add the offset between them, "
            "or mark each difference with annotation(absoluteValue = false)"
        )
    if any(term.levels is None for term in known):
        return replace(known[0], levels=None, likely=tuple(counts.items()))
    return replace(known[0], levels=tuple(counts.items()))


def _check_alike(first: Unit, second: Unit) -> None:
    is_equal = first.dimension == second.dimension and math.isclose(first.scale, second.scale)
    if is_equal and not (first.rotation and second.rotation):
        return  # a product, such as the derivative of degrees, keeps only an angle's scale
    try:
        factor, _ = conversion(second, first)
    except UnitError:
        message = f"{first.text} and {second.text} are different quantities; correct the equation, or a unit"
        raise (DisagreementError if first.dimension == second.dimension else QuantityError)(message) from None
    if not math.isclose(factor, 1, rel_tol=1e-6):
        raise DisagreementError(
            f"{first.text} and {second.text} differ in scale (1 {second.text} is {factor:.6g} {first.text}); "
            "write that factor, or use one unit"
        )


def product_of(first: Measure | None, second: Measure | None, power: int) -> Measure | None:
    if not (first and second):
        return None
    one, other = first.unit, second.unit
    text = f"{one.text}{'.' if power > 0 else '/'}{_grouped(other)}"
    dimension = _dimension([*one.dimension, *((name, power * size) for name, size in other.dimension)])
    # A pure number leaves a rate counting what it did: cycles, turns or radians.
    kept = one if _is_pure(other) else other if _is_pure(one) and power > 0 else None
    rotation = kept.rotation if kept and kept.dimension == _RATE else ""
    unit = Unit(text, dimension, one.scale * other.scale**power, rotation=rotation)
    # A gain leaves a temperature on its scale.
    scaled = first if not other.dimension else second if not one.dimension and power > 0 else None
    return Measure(unit, scaled.levels, likely=scaled.likely) if scaled else Measure(unit)


def _is_pure(unit: Unit) -> bool:
    return not (unit.dimension or unit.rotation) and not re.search("rad|deg|rev|°", unit.text)


def power_of(term: Measure, power: float) -> Measure | None:
    unit = term.unit
    with suppress(OverflowError):
        if scale := unit.scale**power:
            dimension = _dimension((name, size * power) for name, size in unit.dimension)
            return Measure(Unit(f"{_grouped(unit)}^{power:g}", dimension, scale))
    return None


def _grouped(unit: Unit) -> str:
    return unit.text if unit.text.isalnum() else f"({unit.text})"


def _dimension(powers: Iterable[tuple[str, float]]) -> Dimension:
    total: dict[str, float] = {}
    for name, size in powers:
        total[name] = total.get(name, 0.0) + size
    # Thirds must add up to a whole.
    whole = {name: float(round(size)) if abs(size - round(size)) < 1e-6 else size for name, size in total.items()}
    return tuple(sorted((name, size) for name, size in whole.items() if size))
