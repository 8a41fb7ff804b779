"""Finds a level in degC or degF that is multiplied or divided by, where the result depends on the scale's zero."""

from collections.abc import Callable, Iterator

from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.measures import Measure, is_offset_level, not_absolute

_Of = Callable[[t.Term], Measure | None]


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
