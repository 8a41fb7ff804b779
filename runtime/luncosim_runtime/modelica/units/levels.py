"""Levels in degC or degF: what leaves one on its scale, and where a result depends on that scale's zero."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.measures import Measure, is_offset_level, not_absolute

_Of = Callable[[t.Term], Measure | None]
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
    """Levels of both signs may cancel, as in `G * a - G * b` or a weighted mean. A state may relax towards 0."""
    terms = list(t.within(left, right))
    if not any(isinstance(it, t.Variable) and is_offset_level(of(it)) for it in terms):
        return
    states, balances = set[t.Term](), [(left, right)]
    for term in terms:
        match term:
            case t.Operation("/", [_, below]) if (measure := of(below)) and is_offset_level(measure):
                raise not_absolute("a divisor", measure)
            case t.Operation("der", operands):
                states.update(operands)
            case t.Operation("<" | "<=" | ">" | ">=", [one, other]):
                balances.append((one, other))
            case t.Operation(name, operands) if name not in ("*", "/", *t.CHOOSES, *t.KEEPS_UNIT):
                balances += ((it, t.UNKNOWN) for it in operands)
            case t.Call(_, arguments):
                balances += arguments
    for one, other in balances:
        uses = [*_uses(one, False, False, of), *_uses(other, True, False, of)]
        if len({negated for _, negated, _ in uses}) == 1:
            for level, _, is_scaled in uses:
                if is_scaled and level not in states and (measure := of(level)):
                    raise not_absolute("a product", measure)


def _uses(term: t.Term, negated: bool, is_scaled: bool, of: _Of) -> Iterator[tuple[t.Term, bool, bool]]:
    """Each level, whether it is taken away, and whether another quantity multiplies it."""
    match term:
        case t.Variable() if (measure := of(term)) and is_offset_level(measure):
            yield term, negated != (sum(count for _, count in measure.levels or ()) < 0), is_scaled
        case t.Sum(summands):
            # What else is added may be the offset or a reference.
            is_plain = all(is_offset_level(of(it)) or not _may_shift(it, of) for it, _ in summands)
            for it, sign in summands:
                yield from _uses(it, negated != sign, is_scaled and is_plain, of)
        case t.Operation("*", [one, other]):
            yield from _uses(one, negated, is_scaled or _is_quantity(other, of), of)
            yield from _uses(other, negated, is_scaled or _is_quantity(one, of), of)
        case t.Operation("/", [above, below]):
            yield from _uses(above, negated, is_scaled or _is_quantity(below, of), of)
        case t.Choice(parts) | t.Operation("min" | "max", parts):
            for it in parts:
                yield from _uses(it, negated, is_scaled, of)
        case t.Operation(name, operands) if name in t.KEEPS_UNIT:
            for it in operands[t.KEEPS_UNIT[name] :][:1]:
                yield from _uses(it, negated, is_scaled, of)


def _may_shift(term: t.Term, of: _Of) -> bool:
    return not (measure := of(term)) or measure.levels != ()


def _is_quantity(term: t.Term, of: _Of) -> bool:
    return any(isinstance(it, t.Variable) and (measure := of(it)) and measure.unit.dimension for it in t.within(term))
