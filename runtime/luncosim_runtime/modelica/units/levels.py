"""Levels in degC or degF: what leaves one on its scale, and where a result depends on that scale's zero."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from luncosim_core.units import parse_unit
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.measures import Measure, is_offset_level, not_absolute

_Of = Callable[[t.Term], Measure | None]
_PRESSURE = parse_unit("Pa").dimension
_LEAST_OFFSET = 200  # a number from this on may be the offset of a scale, or a level in K


def is_offset(term: t.Term) -> bool:
    return abs(_value(term) or 0) >= _LEAST_OFFSET


def beside_level(
    summands: Sequence[tuple[t.Term, bool]], found: Sequence[Measure | None], may_hold_offset: Callable[[t.Term], bool]
) -> Sequence[Measure | None]:
    """The measures of a sum's terms, where those that cannot move a level off its scale are differences."""
    signs = [sum(count for zero, count in it.zeros or () if zero) if it else 0 for it in found]
    if sum(map(abs, signs)) != 1:
        return found
    level = next(it for it, sign in zip(found, signs, strict=True) if it and sign)
    settled = list(found)
    for at, ((term, negated), measure) in enumerate(zip(summands, found, strict=True)):
        is_computed_level = measure and measure.zeros and _value(term) is None and not _is_swing(term)
        if signs[at] or is_computed_level or (measure and measure.zeros == ()):
            continue
        is_against = (negated != ((_value(term) or 0) < 0)) == (sum(signs) > 0)
        may_be_reference = is_against and not _is_swing(term)
        if not (may_be_reference or any(is_offset(it) or may_hold_offset(it) for it in added_in(term))):
            settled[at] = replace(measure or level, levels=None, likely=())
    return settled


def added_in(term: t.Term) -> Iterator[t.Term]:
    """The terms whose size it may take."""
    parts: Sequence[t.Term] = ()
    match term:
        case t.Sum():
            parts = t.parts(term)
        case t.Choice(parts) | t.Operation("min" | "max", parts):
            pass
        case t.Operation("*", factors):
            parts = () if any(map(_is_shape, factors)) else [it for it in factors if not isinstance(it, t.Number)]
        case t.Operation("/", [above, _]):
            parts = [above]
        case t.Operation(name, operands) if name in t.KEEPS_UNIT:
            parts = operands[t.KEEPS_UNIT[name] :][:1]
        case _:
            yield term
    yield from (it for part in parts for it in added_in(part))


def _value(term: t.Term) -> float | None:
    return term.value if isinstance(term, t.Variable) else t.number_of(term)


def _is_shape(term: t.Term) -> bool:
    return isinstance(term, t.Operation) and term.name in t.SHAPES


def _is_swing(term: t.Term) -> bool:
    """Whether it passes through 0 as a wave, a ramp or a step does, and so is no reference."""
    match term:
        case t.Operation("*", factors):
            return any(map(_is_swing, factors))
        case t.Operation("/", [above, _]):
            return _is_swing(above)
        case t.Choice(options, [_, *_]):
            return any(_value(it) == 0 or _is_swing(it) for it in options)
    return term is t.TIME or _is_shape(term)


def check_levels(left: t.Term, right: t.Term, of: _Of) -> None:
    """The uses that no fit and no enthalpy makes of a level. Those multiply it, and raise it to whole powers."""
    terms = list(t.within(left, right))
    if not any(isinstance(it, t.Variable) and is_offset_level(of(it)) for it in terms):
        return
    powers = [it for term in terms if (it := _as_power(term))]
    is_polynomial = any(power in (2, 3) and is_offset_level(of(base)) for base, power in powers)
    for base, power in powers:
        if not ((measure := of(base)) and is_offset_level(measure)):
            continue
        if power == 4 and not is_polynomial:
            raise not_absolute("a fourth power", measure)
        if power < 0 or power % 1:
            _refuse_level("a divisor" if power < 0 else "a root", [base], of)
    for divisor in (it for it in t.operations(left, right) if it.name == "/"):
        _refuse_level("a divisor", _factors(divisor.operands[1]), of)
    factors = [*_factors(left), *_factors(right)]
    if any((measure := of(it)) and measure.unit.dimension == _PRESSURE for it in factors):
        _refuse_level("a gas law", factors, of)


def _as_power(term: t.Term) -> tuple[t.Term, float] | None:
    match term:
        case t.Operation("^", [base, exponent]) if (power := t.number_of(exponent)) is not None:
            return base, power
        case t.Operation("sqrt", [base]):
            return base, 0.5
    return None


def _factors(term: t.Term) -> list[t.Term]:
    """Those that it is proportional to."""
    match term:
        case t.Operation("*", factors):
            return [it for factor in factors for it in _factors(factor)]
        case t.Operation("/", [above, _]):
            return _factors(above)
    return [term]


def _refuse_level(use: str, terms: Sequence[t.Term], of: _Of) -> None:
    """Not a sum, in which a fit may shift the zero by a constant that is itself in degC."""
    for measure in (of(it) for it in terms if not isinstance(it, t.Sum)):
        if measure and is_offset_level(measure) and abs(sum(count for _, count in measure.levels or ())) == 1:
            raise not_absolute(use, measure)
