"""Limits that a requirement states and that no clause holds to, however they are worded."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from luncosim_core.units import Dimension, is_logarithmic, parse_unit
from luncosim_runtime.verification.clauses import Clause, split, terms_within
from luncosim_runtime.verification.limits import Bound, bound_of, limit_on
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.rereadings import Suspicion
from luncosim_runtime.verification.stated import Stated
from luncosim_sysml import Term
from luncosim_sysml.quantities import ONE, TEMPERATURE

_ROUNDED = 0.01
_NEAR = 2.0  # a temperature that is further from the limit than this factor may be a difference
_BORNE_BY_THE_CASE = (ONE.dimension, parse_unit("s").dimension)  # a share or a time may be in its windows or its scene


def looser_limits(
    stated: Sequence[Stated], clauses: Sequence[Clause], around: Sequence[Clause], probes: Mapping[str, MeasureProbe]
) -> Mapping[Clause, list[Suspicion]]:
    """`around` has those clauses, and all that the requirement assumes or nests."""
    found = defaultdict(list)
    bounds = bounds_in([*around, *gates_of(around, probes)]) if stated else []
    for clause in clauses if stated else ():
        if not (bound := bound_of(clause)) or not clause.measures:
            continue
        for it in _meant(bound, stated, bounds):
            way = bound.is_ceiling if it.is_ceiling is None else it.is_ceiling
            what = f"its {it.where} says {it.words}, which is not the limit on {', '.join(sorted(bound.side.measures))}"
            fix = "correct one, or state the constraint's own limit there too"
            found[clause].append(Suspicion(limit_on(bound.side, way, _value(it, bound), clause.premises), what, fix))
    return found


def _meant(bound: Bound, stated: Sequence[Stated], bounds: Sequence[Bound]) -> Iterator[Stated]:
    """From each place that states limits, the one that this bound should have been, if that is tighter."""
    sign = 1 if bound.is_ceiling else -1
    alike = [it for it in stated if _is_alike(it, bound)]
    ways = {it.is_ceiling for it in bounds if it.side.measures == bound.side.measures}
    # A figure with no side may be the middle of a band, or a remark beside the limit.
    needs_way = len(ways) > 1 or any(_matches(it, bound) or it.is_ceiling == bound.is_ceiling for it in alike)
    for where in dict.fromkeys(it.where for it in alike):
        here = [it for it in alike if it.where == where]
        own = [it for it in here if _matches(it, bound) and it.is_ceiling in (None, bound.is_ceiling)]
        free = own or [it for it in here if not any(_matches(it, other) for other in bounds)]
        free = [it for it in free if _could_limit(it, bound)]
        same = [it for it in free if it.is_ceiling == bound.is_ceiling]
        same += (it for it in free if it.is_ceiling is None and it.role == "limit" and not needs_way)
        loosest = max(same, key=lambda it: sign * _value(it, bound), default=None)
        if loosest and sign * (bound.limit - _value(loosest, bound)) > 1e-9 * abs(bound.limit):
            yield loosest
        if len(ways) == 1:
            opposite = (it for it in here if it.is_ceiling == (not bound.is_ceiling) and _could_limit(it, bound))
            for it in (it for it in opposite if it.role == "limit" and it.number * bound.limit > 0):
                matched = [other for other in bounds if _matches(it, other)]
                if (it.is_band and not matched) or (it.is_symbol and matched == [bound] and not own):
                    yield it


def holds_to(stated: Stated, bound: Bound) -> bool:
    """Whether the bound is on its side, and no looser."""
    if stated.is_ceiling != bound.is_ceiling or not (_is_alike(stated, bound) and _is_plain(bound.side)):
        return False
    return (1 if bound.is_ceiling else -1) * (bound.limit - _value(stated, bound)) <= 1e-9 * abs(bound.limit)


def _could_limit(stated: Stated, bound: Bound) -> bool:
    side, value = bound.side, _value(stated, bound)
    if stated.role == "tolerance":
        return side.operator == "abs" and (side.operands[0].operator == "-" or not stated.words.count("±"))
    if stated.role not in ("limit", "aside") or not _is_plain(side):
        return False
    if side.unit.dimension == TEMPERATURE:
        return value > 0 and 1 / _NEAR <= bound.limit / value <= _NEAR
    return value * bound.limit >= 0 or is_logarithmic(side.unit.text)  # words may carry the sign, but not a level's


def _is_plain(side: Term) -> bool:
    """With no offset or factor, which would move its limit."""
    return side.operator == "measure" or (
        side.operator in ("+", "abs", "max", "min") and all(map(_is_plain, side.operands))
    )


def _is_alike(stated: Stated, bound: Bound) -> bool:
    unit = bound.side.unit
    is_alike = stated.unit.dimension == unit.dimension and bool(stated.unit.rotation) == bool(unit.rotation)
    # A port with no unit may hold a percentage as a plain number.
    return is_alike and (
        unit.dimension != ONE.dimension or bool(unit.rotation) or unit.text == "%" or 0 < bound.limit < 1
    )


def _value(stated: Stated, bound: Bound) -> float:
    return stated.value(stated.role != "tolerance" and bound.side.temperature != "difference")


def _matches(stated: Stated, bound: Bound) -> bool:
    if not _is_alike(stated, bound):
        return False
    value = _value(stated, bound)
    if is_logarithmic(stated.unit.text):
        return math.isclose(value, bound.limit, rel_tol=_ROUNDED)
    # A hundredth of a temperature in K is no rounding.
    return math.isclose(
        abs(value), abs(bound.limit), rel_tol=_ROUNDED / (10 if stated.unit.dimension == TEMPERATURE else 1)
    )


def bounds_in(clauses: Iterable[Clause]) -> list[Bound]:
    return [it for clause in clauses for term in clause.terms if (it := bound_of(Clause((), (term,))))]


def gates_of(clauses: Iterable[Clause], probes: Mapping[str, MeasureProbe]) -> list[Clause]:
    gates = (probes[key].gate for key in sorted({key for it in clauses for key in it.measures}))
    return [clause for it in gates if it and it.condition for clause in split(it.condition)]


def narrower_conditions(
    stated: Sequence[Stated], clauses: Sequence[Clause], probes: Mapping[str, MeasureProbe]
) -> Iterator[str]:
    """A `while` that leaves out some of the time for which the requirement is stated."""
    gates = bounds_in(gates_of(clauses, probes)) if stated else []
    for gate in (it for it in gates if _is_plain(it.side) and not any(_matches(each, it) for each in stated)):
        conditions = (it for it in stated if it.role == "condition" and it.is_ceiling == gate.is_ceiling)
        for it in (it for it in conditions if _is_alike(it, gate) and not any(_matches(it, each) for each in gates)):
            if (gate.limit < _value(it, gate)) == gate.is_ceiling:
                what = f"its {it.where} sets a condition at {it.words}, and 'while' leaves out a part of that"
                yield f"{what}; correct one, or state the level of 'while' there too"


def unjudged_limits(
    stated: Sequence[Stated], around: Sequence[Clause], probes: Mapping[str, MeasureProbe], unread: Iterable[str]
) -> Iterator[str]:
    """A plain limit on a kind of quantity that nothing reads. One on an `unread` measure is judged on the run."""
    terms = [
        it for clause in (*around, *gates_of(around, probes)) for term in clause.terms for it in terms_within(term)
    ]
    own = [probes[key] for clause in around for key in clause.measures]
    # A flag, a count, an event or a port with no unit may stand for any quantity.
    leaves = (it for it in terms if not it.operands and (it.measures or it.design))
    if any(it.sort != "number" or it.unit.text in ("", "1") for it in leaves) or any(it.measure.event for it in own):
        return
    if any(it.unbound for it in around) or any(it.measure.take == "duration" for it in own):
        return
    kinds = {it.unit.dimension for it in terms}
    kinds.update(unit.dimension for key in unread if (unit := probes[key].source.unit))
    yield from unjudged_kinds(stated, kinds, "the constraint")


def unjudged_kinds(stated: Iterable[Stated], kinds: Iterable[Dimension], judge: str) -> Iterator[str]:
    known = {*_BORNE_BY_THE_CASE, *kinds}
    for it in stated:
        if it.role == "limit" and it.is_ceiling is not None and it.unit.dimension not in known:
            fix = f"add that to {judge}, or give it a requirement of its own"
            yield f"its {it.where} sets a limit of {it.words}, and nothing in {it.unit.text} is judged; {fix}"
