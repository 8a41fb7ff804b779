"""Finds requirements that no values could break, by searching the measures' ranges for values that do.

In an analysis, the values that the model writes down stand for the measures.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import permutations

import numpy as np

from luncosim_runtime.verification import spans
from luncosim_runtime.verification.clauses import Clause, terms_within
from luncosim_runtime.verification.fingerprints import term_key
from luncosim_runtime.verification.limits import bound_of
from luncosim_runtime.verification.measures import Measure
from luncosim_runtime.verification.orders import is_never_above
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.spans import Columns, Values
from luncosim_sysml import Term
from luncosim_sysml.free_values import NOTHING

_TRIALS, _KEPT, _ROUNDS = 2048, 32, 40
_BESIDE = 1e-9
_SIZES = 10.0 ** np.arange(-9, 25)
_BLURRED = 1e6  # times the greatest constant: beyond it, `x - 1` may pass for equal to `x`

_Goal = list[tuple[Term, bool]]  # the truth that each term is to have
_Probes = Mapping[str, MeasureProbe]
_Resolve = Callable[[Measure], Measure]
_Ranges = Mapping[str, tuple[float, float]]


def cannot_fail(
    required: Sequence[Clause],
    assumed: Sequence[Clause],
    written: Mapping[str, float],
    probes: _Probes,
    resolve: _Resolve,
) -> bool:
    """`written` has the model's values. `resolve` gives one name to the ports that only forward one another."""
    open_clauses = (it for it in required if it.measures)
    with np.errstate(all="ignore"):
        return not any(_can_break(it, assumed, _signs(it, written), probes, resolve) for it in open_clauses)


def _signs(clause: Clause, written: Mapping[str, float]) -> _Ranges:
    """Values that are set against themselves, or against a sum of nothing, are sizes: `x <= 1.1 * x` limits no x."""
    if clause.terms[1:]:
        return {}
    reads, pending = Counter[str](), list(clause.terms)
    for term in pending:
        pending += term.operands
        reads.update([term.name] * (term.operator == "measure"))
    is_own = clause.measures <= written.keys()
    if not (max(reads.values()) > 1 or NOTHING in clause.terms[0].design if is_own else min(reads.values()) > 1):
        return {}
    return {key: (-np.inf, 0.0) if written.get(key, 0.0) < 0 else (0.0, np.inf) for key in reads}


def _can_break(clause: Clause, assumed: Sequence[Clause], signs: _Ranges, probes: _Probes, resolve: _Resolve) -> bool:
    assumed = [each for each in assumed if each.measures & clause.measures]
    if any(each.unbound for each in (clause, *assumed)):
        return True
    own = (probes[key] for key in clause.measures if key in probes)
    is_narrowed = signs or any(_range(it) != (it.least, it.most) for it in own)
    if (
        not (assumed or clause.terms[1:] or is_narrowed)
        and (bound := bound_of(clause))
        and bound.side.operator == "measure"
    ):
        return True  # a plain limit, which `bounds` holds to its measure's range
    search = _Search([clause, *assumed], signs, probes, resolve)
    # Each of these needs one of its terms to have that truth.
    applies = [[*((it, False) for it in each.premises), *((it, True) for it in each.options)] for each in assumed]
    broken = [[(it, True)] for it in clause.premises] + [[(it, False)] for it in clause.options]
    # What can never apply is vacuous, and a run says so.
    return search.finds(applies + broken) or not search.finds(applies + [[(it, True)] for it in clause.conditions])


def _range(probe: MeasureProbe) -> tuple[float, float]:
    """Within what its own window admits: a length that is fixed, or a `while` that bounds the same port."""
    measure, gate, least, most = probe.measure, probe.gate, probe.least, probe.most
    if measure.take == "duration" and not (gate or measure.events) and np.isfinite(most):
        return most, most
    if not (gate and gate.condition) or measure.minus or measure.norm or measure.take == "integral":
        return least, most
    same, terms = {it.measure.key for it in gate.parts if _slots(it) == _slots(probe)}, [gate.condition]
    for term in terms:
        terms += term.operands if term.operator == "and" else ()
        bound = bound_of(Clause((), (term,)))
        if bound and bound.side.operator == "measure" and bound.side.name in same:
            edge = bound.limit
            edge = edge if "=" in term.operator else math.nextafter(edge, -math.inf if bound.is_ceiling else math.inf)
            least, most = (least, min(most, edge)) if bound.is_ceiling else (max(least, edge), most)
    return least, most


class _Search:
    """Tries the clauses' own numbers and every size, and then closes in from the nearest misses."""

    def __init__(self, clauses: Sequence[Clause], signs: _Ranges, probes: _Probes, resolve: _Resolve) -> None:
        terms = [it for clause in clauses for whole in clause.terms for it in terms_within(whole)]
        self._keys = sorted({key for clause in clauses for key in clause.measures})
        ranges = [_range(probes[key]) if key in probes else (-np.inf, np.inf) for key in self._keys]
        low, high = np.array([signs.get(key, (-np.inf, np.inf)) for key in self._keys]).T
        least, most = np.array(ranges).T
        self._least, self._most = np.clip(low, least, most), np.clip(high, least, most)
        measures = {at: resolve(probes[key].measure) for at, key in enumerate(self._keys) if key in probes}
        self._orders = [(a, b) for a, b in permutations(measures, 2) if is_never_above(measures[a], measures[b])]
        numbers = np.abs([1.0, *(it.value for it in terms if it.operator == "constant")])
        self._numbers = np.unique(numbers[np.isfinite(numbers)])
        self._random = np.random.default_rng(0)

    def finds(self, goals: Sequence[_Goal]) -> bool:
        random, rows = self._random, self._first_rows()
        for _ in range(_ROUNDS):
            rows = self._ordered(np.clip(rows, self._least, self._most))
            columns = {key: spans.exact(column) for key, column in zip(self._keys, rows.T, strict=True)}
            is_sharp = np.abs(rows).max(axis=1) <= _BLURRED * self._numbers[-1]
            misses = np.zeros(len(rows))
            for goal in goals:
                misses += reduce(np.minimum, (_miss(term, wanted, columns, is_sharp) for term, wanted in goal), np.inf)
            if not misses.all():
                return True
            best = rows[np.argsort(misses, kind="stable")[:_KEPT]]
            rows = np.tile(best, (_TRIALS // _KEPT, 1))
            steps = (np.abs(rows) + 1) * 10 ** random.uniform(-12, 1, (len(rows), 1)) * random.normal(size=rows.shape)
            rows = np.vstack((best, rows + steps * random.integers(2, size=rows.shape), self._first_rows()[::4]))
        return False

    def _ordered(self, rows: Values) -> Values:
        """Each measure is raised to those that it is never below."""
        while broken := [(low, high) for low, high in self._orders if (rows[:, low] > rows[:, high]).any()]:
            for low, high in broken:
                rows[:, high] = np.maximum(rows[:, low], rows[:, high])
        return rows

    def _first_rows(self) -> Values:
        random, shape = self._random, (_TRIALS, len(self._keys))
        own = np.outer(self._numbers, (1, 1, 1 - _BESIDE, 1 + _BESIDE)).ravel()
        others = np.r_[_SIZES, random.uniform(0, 2, len(_SIZES)) * random.choice(self._numbers, len(_SIZES))]
        kinds = [np.zeros(shape), random.choice(own, shape), random.choice(own, shape), random.choice(others, shape)]
        rows = np.choose(random.integers(len(kinds), size=shape), kinds) * random.choice((1, 1, -1), shape)
        return np.where(random.random(shape) < 0.1, rows[:, :1], rows)  # some measures are alike


def _miss(term: Term, wanted: bool, columns: Columns, is_sharp: Values) -> Values:
    """0 where the term has that truth, and elsewhere the more the further it is from it."""
    if term.operator == "not":
        return _miss(term.operands[0], not wanted, columns, is_sharp)
    if term.operator in ("and", "or", "implies"):
        left, right = term.operands
        first = _miss(left, wanted != (term.operator == "implies"), columns, is_sharp)
        join = np.add if wanted == (term.operator == "and") else np.minimum
        return join(first, _miss(right, wanted, columns, is_sharp))
    if not spans.is_comparison(term):
        return np.where(spans.truth(term, columns)[not wanted], 0.0, 1.0)
    found = spans.compare(term, columns)
    is_met = found.truth[not wanted] & (is_sharp | (found.margin != 0))
    gap = np.abs(found.left - found.right)
    return np.where(is_met, 0.0, np.where(np.isnan(gap), np.inf, _BESIDE + np.log1p(gap)))


def repeated_measure(terms: Sequence[Term]) -> str:
    """A measure that one sum, `min` or `max` takes twice in the same form."""
    pending, seen = list(terms), set[Term]()
    while pending:
        if (term := pending.pop()) in seen:
            continue
        seen.add(term)
        chain, operands = list(term.operands), []
        while chain:
            if (it := chain.pop()).operator == term.operator and it not in seen:
                seen.add(it)
                chain += it.operands
            else:
                operands.append(it)
        pending += operands
        if term.operator in ("+", "min", "max"):
            forms: dict[str, int] = {}
            for index, it in enumerate(operands):
                if it.measures and forms.setdefault(repr(term_key(it)), index) != index:
                    return min(it.measures)
    return ""


def _slots(probe: MeasureProbe) -> list[tuple[int, float, float]]:
    return [(it.slot, it.scale, it.offset) for it in probe.columns]
