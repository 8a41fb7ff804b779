"""Finds the moments between two rows that a verdict depends on.

Ports are straight from one row to the next, but what is computed from them is not: a product peaks, and a band is
entered and left. Each step is looked at in a few places, and again more closely wherever a comparison changes or a
value turns round. Times are whole numbers of parts of a tick, so that they do not depend on the blocks.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.verification import spans
from luncosim_runtime.verification.clause_strides import conditions_in, is_linear
from luncosim_runtime.verification.clauses import Clause, is_mirrored
from luncosim_runtime.verification.spans import Columns, Span, Values
from luncosim_sysml import Term

PARTS = 2**20  # of a tick

Whole = NDArray[np.int64]

_SHARES = np.linspace(0, 1, 9)[:, np.newaxis]
_MOST_IN_A_STEP = 512  # places that need a closer look at once
_ROUNDING = 1e-14  # of a port's value


class Moments(NamedTuple):
    steps: Whole  # the one that each lies in
    times: Whole  # rising
    is_lost: bool  # a step had too many to follow


class Landmarks:
    """What can change or turn round in some clauses while their signals move along straight lines."""

    def __init__(self, clause: Clause, guards: Sequence[Clause], signals: Collection[str]) -> None:
        self._clause = clause
        roots = [term for each in (clause, *guards) for term in each.terms]
        self._conditions = list(dict.fromkeys(it for root in roots for it in conditions_in(root, signals)))
        self._curved = list(dict.fromkeys(it for root in roots for it in _curved(root, signals)))
        self._options = [it for it in clause.options if spans.is_comparison(it)]
        self.are_at_rows = not self._curved and len(self._conditions) < 2  # the ends of a step then decide

    def find(self, starts: Whole, stops: Whole, read: Callable[[Whole, Whole], Columns]) -> Moments:
        """`read` takes some of those steps and a column of times in each, and gives the signals then."""
        steps, first, last = np.arange(len(starts)), starts, stops
        found, is_lost = [np.zeros((2, 0), np.int64)], False
        while len(steps):
            # The instants next to its ends show which way a value leaves and arrives.
            places = np.vstack((first, first + 1 + np.rint(_SHARES * (last - first - 2)).astype(np.int64), last))
            changes, turns = self._look(read(steps, places), places.shape)
            is_wide = np.diff(places, axis=0) > 1
            closer, located = (changes | turns[:-1] | turns[1:]) & is_wide, changes & ~is_wide
            turns[:-1] |= located
            turns[1:] |= located
            found.append(np.vstack((steps[turns.nonzero()[1]], places[turns])))
            steps, first, last = steps[closer.nonzero()[1]], places[:-1][closer], places[1:][closer]
            if (is_busy := np.bincount(steps)[steps] > _MOST_IN_A_STEP).any():
                steps, first, last, is_lost = steps[~is_busy], first[~is_busy], last[~is_busy], True
        steps, times = np.hstack(found)
        is_inner = (starts[steps] < times) & (times < stops[steps])
        times, firsts = np.unique(times[is_inner], return_index=True)
        return Moments(steps[is_inner][firsts], times, is_lost)

    def holds(self, columns: Columns) -> Values:
        return self._clause.evaluate(columns)[0].true

    def _look(self, columns: Columns, shape: tuple[int, ...]) -> tuple[Values, Values]:
        """Between which places a comparison changes, and at which a value turns."""
        changes, turns = np.zeros((shape[0] - 1, shape[1]), np.bool_), np.zeros(shape, np.bool_)
        for term in self._conditions:
            for side in spans.truth(term, columns):
                changes |= np.diff(np.broadcast_to(side, shape), axis=0)
        for values, rounding in self._courses(columns):
            values = np.broadcast_to(values, shape)
            slack = np.fmax(rounding, _ROUNDING * np.abs(values)).max(axis=0)
            moves = np.diff(values, axis=0)
            ways = (moves > slack).astype(np.int8) - (moves < -slack)
            turns[1:-1] |= (ways[1:] != ways[:-1]) & (ways.max(axis=0) > 0) & (ways.min(axis=0) < 0)
        return changes, turns

    def _courses(self, columns: Columns) -> Iterator[tuple[Values, Values]]:
        """Each value that may turn, and how far rounding may have moved it."""
        rounded = {key: _rounded(it.value) for key, it in columns.items()}
        for term in self._curved:
            yield _gap(term, rounded) if spans.is_comparison(term) else _with_width(spans.number(term, rounded))
        if len(self._options) > 1:  # the best of them is worst where it hands over to another
            best: Values = np.nan
            rounding: Values = 0.0
            for term in self._options:
                found = spans.compare(term, columns)
                limit = np.abs(found.left if is_mirrored(term) else found.right)
                scale = np.where(limit > 0, limit, 1.0)
                best = np.fmax(best, found.margin / scale)
                rounding = np.fmax(rounding, (_gap(term, rounded)[1] + spans.TOLERANCE * limit) / scale)
            yield best, rounding


def _curved(term: Term, signals: Collection[str]) -> Iterator[Term]:
    """Each comparison of values that need not be straight, and each operation that bends them."""
    if is_linear(term, signals):
        return
    if spans.is_comparison(term):
        is_bent = not all(is_linear(side, signals) for side in term.operands)
    else:
        is_bent = term.sort == "number" and term.operator not in ("+", "-")
    if is_bent:
        yield term
    for operand in term.operands:
        yield from _curved(operand, signals)


def _rounded(value: Values) -> Span:
    reach = _ROUNDING * np.abs(value)
    return Span(value, value - reach, value + reach)


def _with_width(span: Span) -> tuple[Values, Values]:
    return span.value, span.high - span.low


def _gap(comparison: Term, rounded: Columns) -> tuple[Values, Values]:
    (left, one), (right, other) = (_with_width(spans.number(it, rounded)) for it in comparison.operands)
    return left - right, one + other + _ROUNDING * np.abs(right)
