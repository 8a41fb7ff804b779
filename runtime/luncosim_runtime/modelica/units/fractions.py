"""The variables with no unit that a model shows to be fractions of 1, and not percentages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from luncosim_runtime.modelica.units import terms as t
from luncosim_runtime.modelica.units.equations import SECONDS, Units, sole_definitions
from luncosim_runtime.modelica.units.levels import value_of
from luncosim_runtime.modelica.units.measures import DisagreementError

CHARGES = ("soc", "state_of_charge")
FULL = 1.01  # a run in which one goes above this is no pass
_MOST_LINKS = 12


def fractions(stated: Sequence[t.Statement]) -> frozenset[str]:
    defined = sole_definitions(stated)
    units, found = Units((), defined), set[t.Term]()

    def is_quotient(term: t.Term) -> bool:
        with suppress(DisagreementError):  # its own equation reports that
            return units.is_quotient(term)
        return False

    def is_fraction(term: t.Term, links: int) -> bool:
        match term:
            case t.Variable() if links and term not in found:
                return term in defined and is_fraction(defined[term], links - 1)
            case t.Sum([(t.Number(1), False), (taken, True)]):
                return is_fraction(taken, links)
            case t.Sum(summands) if any(value_of(it) not in (None, 0, 1) for it, _ in summands):
                return False
            case t.Operation("min" | "max" | "noEvent", parts) | t.Choice(parts, [_, *_]):
                rest = [it for it in parts if value_of(it) not in (0, 1)]
                is_flag_or_more = bool(rest) or isinstance(term, t.Choice)
                return _is_clamp(term) or (is_flag_or_more and all(is_fraction(it, links) for it in rest))
        return term in found or is_quotient(term)

    given = defaultdict[tuple[t.Term, str], set[float | None]](set)
    for it in (it for it in stated if it.kind in ("bound", "start") or it.is_initial):
        given[it.left, "bound" if it.kind == "bound" else "start"].add(value_of(it.right))
    found.update(it for (it, kind), values in given.items() if kind == "bound" and values == {0, 1})
    for state, rate in _rates(stated):
        starts = given[state, "start"]
        if starts and all(it is not None and 0 <= it <= 1 for it in starts):
            is_charge = isinstance(state, t.Variable) and state.name.lower() in CHARGES and all(starts)
            found.update([state] * (is_charge or is_quotient(t.Operation("*", [rate, SECONDS]))))
    found.update([it for it in defined if _is_own(it) and is_fraction(it, _MOST_LINKS)])
    return frozenset(it.name for it in found if isinstance(it, t.Variable) and t.is_unitless(it))


def _is_own(term: t.Term) -> bool:
    """A part's variables are too many to follow, and are seldom measured."""
    return isinstance(term, t.Variable) and term.name.count(".") < 2


def _is_clamp(term: t.Term) -> bool:
    match term:
        case t.Operation("min" | "max" as outer, [_, _] as parts):
            for end, inner in (parts, parts[::-1]):
                if isinstance(inner, t.Operation) and {inner.name, outer} == {"min", "max"}:
                    level = int(outer == "min")
                    return value_of(end) == level and 1 - level in map(value_of, inner.operands)
    return False


def _rates(stated: Sequence[t.Statement]) -> Iterator[tuple[t.Term, t.Term]]:
    for it in (it for it in stated if it.kind == "equation" and not (it.is_initial or it.is_ruled_out)):
        match it.left:
            case t.Operation("der", [state]):
                yield state, it.right
            case t.Operation("*", [factor, t.Operation("der", [state])] | [t.Operation("der", [state]), factor]):
                yield state, t.Operation("/", [it.right, factor])
