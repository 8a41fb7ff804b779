"""Measures that keep a requirement's limit from being put to the test."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

from msgspec import Struct

from luncosim_core.diagnostics import NOWHERE
from luncosim_runtime.verification import spans
from luncosim_runtime.verification.binding import Binding
from luncosim_runtime.verification.claims import words_of
from luncosim_runtime.verification.clauses import Clause, is_mirrored
from luncosim_runtime.verification.fingerprints import term_key
from luncosim_runtime.verification.measures import WHOLE_RUN, Measure
from luncosim_runtime.verification.orders import is_never_above
from luncosim_sysml import Term

_UP, _DOWN = 1, -1
_BOUNDS = {"<": _UP, "<=": _UP, ">": _DOWN, ">=": _DOWN}  # the way in which the left side breaks it
_BLIND = {"max": (_DOWN, "lower", "min"), "min": (_UP, "upper", "max")}
_EXTREMES = {"peak", "max", "maximum", "minimum", "highest", "lowest"}
MEANS = {"mean", "average", "averaged", "avg", "per"}


class Bound(Struct, frozen=True):
    side: Term  # what is measured
    limit: float  # in SI
    is_ceiling: bool


def bound_of(clause: Clause) -> Bound | None:
    """None unless all that it asks is for something measured to stay on one side of a number."""
    return None if clause.options[1:] else _bound(clause.options[0])


def _bound(term: Term) -> Bound | None:
    if term.operator not in _BOUNDS or term.unbound:
        return None
    sign = -1 if is_mirrored(term) else 1
    side, limit = term.operands[::sign]
    if limit.measures:
        return None
    return Bound(side, float(spans.number(limit, {}).value), _BOUNDS[term.operator] * sign == _UP)


def sets_one_against_another(clause: Clause) -> bool:
    """Whether all that it asks is how measures compare, as `a == b` and `a - b <= 1` do."""

    def opposes(term: Term) -> bool:
        sides = [it for it in term.operands if it.measures]
        if len(sides) == 1:
            return opposes(sides[0])
        is_opposed = term.operator == "-" or spans.is_comparison(term)
        return is_opposed and len({it.measures for it in sides}) > 1

    return all(spans.is_comparison(it) and opposes(it) for it in clause.options)


def limit_on(side: Term, is_ceiling: bool, value: float, premises: tuple[Term, ...] = ()) -> Clause:
    operands = side, Term("constant", "number", value=value, unit=side.unit)
    return Clause(premises, (Term("<=" if is_ceiling else ">=", "boolean", operands, measures=side.measures),))


def untested_limits(
    binding: Binding, clauses: Sequence[Clause], resolve: Callable[[Measure], Measure]
) -> Iterator[str]:
    """`resolve` gives one name to the ports that only forward one another."""
    keys = {key for clause in clauses for key in clause.measures}
    measures = {measure.key: resolve(measure) for measure in binding.measures.values() if measure.key in keys}
    yield from _replaced(binding, [term for clause in clauses for term in clause.options if term.operator in _BOUNDS])
    yield from _half_bands(measures, [clause.options[0] for clause in clauses if len(clause.options) == 1])
    yield from _dead_options(clauses)
    for term in (term for clause in clauses for term in clause.options):
        yield from _against_itself(term, measures)
    for clause in clauses:
        yield from _against_own_extreme(clause, measures)
    for key, measure in measures.items():
        if any(one == other for one, other in zip(measure.ports, measure.minus, strict=False)):
            yield f"{key} takes a port from itself, or from one that only forwards it; check 'minus' ({measure.at})"
        parts = list(zip_longest(measure.ports, measure.minus))
        if len(set(parts)) < len(parts):
            yield f"{key} has one port twice in its norm; check the list ({measure.at})"
        words = words_of(key.rpartition(".")[2])
        if measure.take == "mean" and measure.window == WHOLE_RUN and words & _EXTREMES and not words & MEANS:
            fix = "take the max or the min, or if a mean is meant, put 'mean' in its name"
            yield f"{key} is named as an extreme, and measured as the mean of the whole case; {fix} ({measure.at})"


def _dead_options(clauses: Sequence[Clause]) -> Iterator[str]:
    """A limit that is only ever an alternative to a looser one. In `a and x < 1 or x < 2 and b`, none is."""
    is_dead: dict[Term, bool] = {}
    for clause in clauses:
        bounds = {term: it for term in clause.options if term.measures and (it := _bound(term))}
        rivals = defaultdict(list)
        for term, it in bounds.items():
            rivals[repr(term_key(it.side)), it.is_ceiling].append((term, it.limit if it.is_ceiling else -it.limit))
        for group in rivals.values():
            loosest = max(room for _, room in group)
            is_dead |= {term: is_dead.get(term, True) and room < loosest for term, room in group}
    for term in (term for term, it in is_dead.items() if it):
        fix = "write 'and', or keep one; if the looser is meant, compare with the max or the min of the two"
        yield f"'or' joins two limits on one side of {min(term.measures)}, so the tighter never counts; {fix}"


def _against_own_extreme(clause: Clause, measures: Mapping[str, Measure]) -> Iterator[str]:
    """A value is never above its own maximum, and a flag that is up implies that its maximum is."""
    pairs = [(premise, option) for premise in clause.premises for option in clause.options]
    pairs += [(it.operands[0], it.operands[1]) for it in clause.options if it.operator == "<="]
    pairs += [(it.operands[1], it.operands[0]) for it in clause.options if it.operator == ">="]
    for low, high in ((measures[a.name], measures[b.name]) for a, b in pairs if a.operator == b.operator == "measure"):
        if is_never_above(low, high):
            yield f"{low.key} and {high.key} read one port, and cannot disagree; measure another ({high.at})"


def _against_itself(term: Term, measures: Mapping[str, Measure]) -> Iterator[str]:
    if term.measures and term.operator in (*_BOUNDS, "==", "-", "/"):
        left, right = term.operands
        if _shape(left, measures) == _shape(right, measures):
            names = " and ".join(sorted(term.measures))
            at = measures[max(term.measures)].at
            yield f"a value is set against itself in {names}; measure another port, or window, on one side ({at})"
    for operand in term.operands:
        yield from _against_itself(operand, measures)


def _shape(term: Term, measures: Mapping[str, Measure]) -> object:
    """Equal for terms that differ only in the names of their measures."""
    if term.operator == "measure":
        return replace(measures[term.name], key="", at=NOWHERE, difference=None)
    return term.operator, repr(term.value), term.name, term.unbound, [_shape(it, measures) for it in term.operands]


def _replaced(binding: Binding, comparisons: Sequence[Term]) -> Iterator[str]:
    """A requirement's own default that is set against a measure is its limit."""
    sides = [(one.measures, other.measures) for it in comparisons for one, other in (it.operands, it.operands[::-1])]
    opposed = {key for one, other in sides if other - one for key in one}
    for feature, measure in binding.measures.items():
        value = binding.world.value_of(feature) if measure.key in opposed and not feature.is_of_part else None
        if value and not value.fixed:
            yield f"{measure.key} replaces the model's limit; remove the measure, or the default ({measure.at})"


def _half_bands(measures: Mapping[str, Measure], required: Sequence[Term]) -> Iterator[str]:
    """The greatest value says nothing of a band's lower side, nor the least of its upper."""
    bounded: dict[str, set[int]] = defaultdict(set)
    for term in (term for term in required if term.operator in _BOUNDS):
        for side, sign in zip(term.operands, (1, -1), strict=True):
            for key, way in _ways(side, sign * _BOUNDS[term.operator], measures):
                bounded[key].add(way)
    for key, measure in measures.items():
        if measure.take in _BLIND and len(bounded[key]) == 2:
            way, word, other_take = _BLIND[measure.take]
            others = (it for it in measures.values() if it.ports == measure.ports and it.take in ("", other_take))
            if not any(way in bounded[it.key] for it in others):
                fix = f"remove 'take'. If only the {measure.take} is meant, give each bound a requirement of its own"
                yield f"'take: {measure.take}' leaves the {word} bound of {key} unchecked; {fix} ({measure.at})"


def two_sided(clause: Clause, measures: Mapping[str, Measure]) -> set[str]:
    """The greatest and least values that could break it by rising or by falling, as they could a square's bound."""
    return {key for key, it in measures.items() if it.take in _BLIND and len(breaking_ways(clause, key)) == 2}


def at_their_best(clause: Clause, measures: Mapping[str, Measure]) -> set[str]:
    """The greatest values that only have a floor, the least that only have a ceiling, and those that one value meets.

    A flag that must be true has a floor, and one that must be false a ceiling.
    """
    equal = {key for it in clause.options if _is_equality(it) for key in it.measures}
    extremes = ((key, _BLIND[it.take][0]) for key, it in measures.items() if it.take in _BLIND)
    return {key for key, way in extremes if key in equal or breaking_ways(clause, key) == {way}}


def _is_equality(term: Term) -> bool:
    return term.operator in ("==", "!=") and [it.operator for it in term.operands if it.measures] == ["measure"]


def breaking_ways(clause: Clause, key: str) -> set[int]:
    """How that measure might move to break it."""
    return {way for term in clause.options for name, way in _turns(term, _DOWN) if name == key}


def _turns(term: Term, way: int) -> set[tuple[str, int]]:
    """How each measure might move to move the term that way. True is above false."""
    either = {(key, each) for key in term.measures for each in (_UP, _DOWN)}
    match term.operator, term.operands:
        case "measure", _:
            return {(term.name, way)}
        case "not", (inner,):
            return _turns(inner, -way)
        case "<" | "<=" | "implies" | "arccos", (left, *right):
            return _turns(left, -way).union(*(_turns(it, way) for it in right))
        case ">" | ">=" | "-", (left, right):
            return _turns(left, way) | _turns(right, -way)
        case "+" | "min" | "max" | "and" | "or" | "floor" | "round" | "arcsin" | "arctan", operands:
            return set[tuple[str, int]]().union(*(_turns(it, way) for it in operands))
        case "==" | "!=", operands if all(it.operator == "measure" or not it.measures for it in operands):
            return set()  # it asks for the extreme itself
        case "*", (left, right) if left.measures & right.measures:
            return set() if way == _DOWN and _turns(left, _UP) == _turns(right, _UP) else either
        case "*" | "/", (left, right) if left.measures.isdisjoint(right.measures):
            right_way = way * _sign(left) * (-1 if term.operator == "/" else 1)
            return _turns(left, way * _sign(right)) | _turns(right, right_way)
        case "**", (base, power) if power.operator == "constant":
            way *= _sign(power)
            return _turns(base, way) if power.value % 2 else either if way == _UP else set()
        case "**", (base, power) if base.operator == "constant":
            return _turns(power, way if base.value > 1 else -way)
        case "abs", _ if way == _DOWN:
            return set()  # a size that must be reached is reached if the extreme reaches it
    return either


def _sign(term: Term) -> int:
    return -1 if term.operator == "constant" and term.value < 0 else 1


def _ways(term: Term, way: int, measures: Mapping[str, Measure]) -> Iterator[tuple[str, int]]:
    """How each measure must move to move the term that way, where that is plain."""
    match term.operator, term.operands:
        case "measure", _:
            yield term.name, way
        case "+" | "-" | "min" | "max", (left, right):
            yield from _ways(left, way, measures)
            yield from _ways(right, -way if term.operator == "-" else way, measures)
        case "*" | "/", (varying, factor) if factor.operator == "constant":
            yield from _ways(varying, way if factor.value > 0 else -way, measures)
        case "*", (factor, varying) if factor.operator == "constant":
            yield from _ways(varying, way if factor.value > 0 else -way, measures)
        case "abs", (inner,) if way == _UP:
            yield from _ways(inner, _UP, measures)
            if not (inner.operator == "measure" and measures[inner.name].norm):
                yield from _ways(inner, _DOWN, measures)
