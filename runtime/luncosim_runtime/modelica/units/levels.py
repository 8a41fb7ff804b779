"""Levels in degC or degF: what leaves one on its scale."""

import math
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.measures import DisagreementError, Measure

_LEAST_OFFSET = 200  # a number from this on may be the offset of a scale, or a level in K
_TEMPERATURE = (("temperature", 1.0),)
_SCALE_NUMBERS = (32, 273, 273.15, 459.67, 460, 491.67)


def is_offset(term: t.Term) -> bool:
    return abs(value_of(term) or 0) >= _LEAST_OFFSET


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
        is_computed_level = measure and measure.zeros and value_of(term) is None and not is_swing(term)
        if signs[at] or is_computed_level or (measure and measure.zeros == ()):
            continue
        is_against = (negated != ((value_of(term) or 0) < 0)) == (sum(signs) > 0)
        may_be_reference = is_against and not is_swing(term)
        if not (may_be_reference or any(is_offset(it) or may_hold_offset(it) for it in added_in(term))):
            settled[at] = replace(measure or level, levels=None, likely=())
    return settled


def check_rescaling(left: t.Term, right: t.Term, of: Callable[[t.Term], Measure | None]) -> None:
    """A straight line from one size of degree to another, with only the scales' own numbers, must meet both zeros."""
    variables = [it for it in t.within(right) if isinstance(it, t.Variable)]
    if len(variables) != 1 or not isinstance(left, t.Variable) or not (line := _line(right)):
        return
    source, target = of(variables[0]), of(left)
    if not (source and target and source.levels and target.levels and source.unit.dimension == _TEMPERATURE):
        return
    slope, start, addends = line
    ratio = source.unit.scale / target.unit.scale
    is_conversion = target.unit.dimension == _TEMPERATURE and math.isclose(slope, ratio, rel_tol=0.01)
    if is_conversion and not math.isclose(ratio, 1) and addends <= {*_SCALE_NUMBERS}:
        true = (source.unit.offset - target.unit.offset) / target.unit.scale
        if abs(start - true) > 2:
            raise DisagreementError(
                f"0 {source.unit.text} is {true:.6g} {target.unit.text}, and this makes it {start:.6g}; "
                "correct the offset, or mark a difference with annotation(absoluteValue = false)"
            )


def _line(term: t.Term) -> tuple[float, float, set[float]] | None:
    """Its slope in its one variable, its value at 0, and the numbers that are added on the way."""
    match term:
        case t.Variable():
            return 1, 0, set()
        case _ if (number := t.number_of(term)) is not None:
            return 0, number, {abs(number)}
        case t.Sum(summands):
            lines = [(line, -1 if negated else 1) for it, negated in summands if (line := _line(it))]
            if len(lines) == len(summands):
                slope, start = sum(sign * it[0] for it, sign in lines), sum(sign * it[1] for it, sign in lines)
                return slope, start, {number for it, _ in lines for number in it[2]}
        case t.Operation("*" | "/" as name, [inner, factor]):
            if name == "*" and t.number_of(inner):
                inner, factor = factor, inner
            if (number := t.number_of(factor)) and (line := _line(inner)):
                gain = number if name == "*" else 1 / number
                return line[0] * gain, line[1] * gain, line[2]
    return None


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


def value_of(term: t.Term) -> float | None:
    return term.value if isinstance(term, t.Variable) else t.number_of(term)


def _is_shape(term: t.Term) -> bool:
    return isinstance(term, t.Operation) and term.name in t.SHAPES


def is_swing(term: t.Term) -> bool:
    """Whether it passes through 0 as a wave, a ramp or a step does, and so is no reference."""
    match term:
        case t.Operation("*", factors):
            return any(map(is_swing, factors))
        case t.Operation("/", [above, _]):
            return is_swing(above)
        case t.Choice(options, [_, *_]):
            return any(value_of(it) == 0 or is_swing(it) for it in options)
    return term is t.TIME or _is_shape(term)
