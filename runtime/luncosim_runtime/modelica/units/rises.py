"""The variables that a model uses only as it would a temperature difference."""

from collections.abc import Iterable, Iterator
from math import isclose

from luncosim_core.units import LEAST_LEVEL
from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.equations import RELATIONS
from luncosim_runtime.modelica.units.levels import value_of

_OF_LEVELS = (1.38e-23, 8.617e-5, 8.314, 287.0)  # Boltzmann's constant in J and eV, the gas constant, and that of air


def used_as_rises(stated: Iterable[t.Statement]) -> frozenset[str]:
    """Each is only a factor, or the limit of a difference."""
    uses: dict[str, bool] = {}
    for it in stated:
        for side in (it.left, it.right) if it.kind in ("equation", "connection") else (it.right,):
            for name, is_rise in _uses(side):
                uses[name] = is_rise and uses.get(name, True)
    return frozenset(name for name, is_rise in uses.items() if is_rise)


def _uses(whole: t.Term) -> Iterator[tuple[str, bool]]:
    pending = [(whole, False)]
    while pending:
        term, is_rise = pending.pop()
        match term:
            case t.Variable(name, unit) if unit:
                yield name, is_rise
            case t.Operation("*", factors):
                inner = list(t.within(term))
                names = [it.name for it in inner if isinstance(it, t.Variable)]
                is_of_level = any(isclose(value_of(it) or 0, each, rel_tol=2e-3) for it in inner for each in _OF_LEVELS)
                has_quantity = sum(isinstance(it, t.Variable) and bool(it.unit) for it in inner) > 1
                is_factor = (is_rise or has_quantity) and not is_of_level and len(set(names)) == len(names)
                pending += ((it, is_factor) for it in factors) if is_factor else _as_levels(term)
            case t.Operation("/", [above, below]):
                pending += ((above, is_rise), *_as_levels(below))
            case t.Operation("^" | "sqrt"):
                pending += _as_levels(term)
            case t.Operation(name, [left, right]) if name in RELATIONS:
                pending += ((left, _is_difference(right)), (right, _is_difference(left)))
            case _:
                pending += ((it, False) for it in t.parts(term))


def _as_levels(term: t.Term) -> Iterator[tuple[t.Term, bool]]:
    return ((it, False) for it in t.within(term) if isinstance(it, t.Variable))


def _is_difference(term: t.Term) -> bool:
    match term:
        case t.Operation("abs", [only]):
            return _is_difference(only)
        case t.Sum([(t.Variable() as one, sign), (t.Variable() as other, other_sign)]):
            # A constant may be a rise, which leaves a level.
            taken = other if other_sign else one
            is_rise = taken.is_level is False or (taken.unit == "K" and 0 < abs(taken.value or 0) < LEAST_LEVEL)
            return sign != other_sign and one.unit == other.unit != "" and not is_rise
    return isinstance(term, t.Variable) and term.is_level is False
