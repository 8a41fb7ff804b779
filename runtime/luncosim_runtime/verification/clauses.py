"""A constraint as clauses that are judged apart, so that each keeps its own windows and its own margin."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property, reduce

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from luncosim_runtime.policy.signs import MIRRORED
from luncosim_runtime.verification import spans
from luncosim_runtime.verification.fingerprints import term_key
from luncosim_runtime.verification.spans import Columns, Comparison, Truth, Values
from luncosim_sysml import ModelError, Term
from luncosim_sysml.operations import logic, negate

MAX_ALTERNATIVES = 256
_TRUE = Truth(np.True_, np.False_)


class Clause(Struct, frozen=True, eq=False, dict=True):
    """If all the premises are true, one of the options must be."""

    premises: tuple[Term, ...]
    options: tuple[Term, ...]
    conditions: tuple[Term, ...] = ()  # the premises that must come true at some time, or it could not have failed

    @cached_property
    def measures(self) -> frozenset[str]:
        return frozenset().union(*(term.measures for term in self.premises + self.options))

    @cached_property
    def unbound(self) -> frozenset[str]:
        return frozenset().union(*(term.unbound for term in self.premises + self.options))

    @cached_property
    def defaults(self) -> frozenset[str]:
        return frozenset().union(*(term.defaults for term in self.premises + self.options))

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.premises + self.options

    def evaluate(self, columns: Columns) -> tuple[Truth, Truth, list[tuple[Term, Comparison]]]:
        """The truth of the clause, where its comparisons decide that, and those comparisons."""
        applies = reduce(spans.both, (spans.truth(term, columns) for term in self.premises), _TRUE)
        compared = [(term, spans.compare(term, columns)) for term in self.options if spans.is_comparison(term)]
        flags = (spans.truth(term, columns) for term in self.options if not spans.is_comparison(term))
        flagged = reduce(spans.either, flags, Truth(applies.false, applies.true))
        holds = reduce(spans.either, (comparison.truth for _, comparison in compared), flagged)
        # A margin means something only where nothing else has already made the clause true.
        return holds, Truth(flagged.false, flagged.true), compared


def split(term: Term) -> list[Clause]:
    if term.operator not in ("and", "or", "implies"):
        return [Clause((), (term,))]
    left, right = term.operands
    if term.operator == "and":
        return _branches(left, right) or split(left) + split(right)
    if term.operator == "implies":
        return [Clause((left, *it.premises), it.options, (left, *it.conditions)) for it in split(right)]
    # `not a or b` is an implication too.
    for negated, other in ((left, right), (right, left)):
        if negated.operator == "not" and other.operator != "not":
            return split(logic("implies", negated.operands[0], other))
    lefts, rights = split(left), split(right)
    if len(lefts) * len(rights) > MAX_ALTERNATIVES:
        raise ModelError("too-deep", f"the constraint has more than {MAX_ALTERNATIVES} alternatives; split it")
    return [
        Clause(one.premises + other.premises, one.options + other.options, one.conditions + other.conditions)
        for one in lefts
        for other in rights
    ]


def _branches(left: Term, right: Term) -> list[Clause]:
    """The clauses of an `if` with an `else`, or none. One of its branches always applies, so neither has to."""
    if (left.operator, right.operator) != ("implies", "implies"):
        return []
    if term_key(negate(left.operands[0])) != term_key(right.operands[0]):
        return []
    asking = [side for side in (left, right) if (side.operands[1].operator, side.operands[1].value) != ("constant", 1)]
    if len(asking) == 1:
        return split(asking[0])
    return [replace(clause, conditions=()) for side in asking for clause in split(side)]


class Margin(Struct, frozen=True):
    """A comparison at one row, in the limit's own unit."""

    observed: float
    relation: str
    limit: float
    margin: float
    unit: str

    @property
    def share(self) -> float:
        """The margin in a form that can be set against one in another unit."""
        return self.margin / (abs(self.limit) or 1.0)


class Worst(Struct, frozen=True):
    rank: tuple[bool, float]  # violations come before all else
    tick: float  # NaN for a value that belongs to no time
    margin: Margin


class ClauseTally(Struct, frozen=True):
    """What the rows so far have shown. Adding two gives the same as judging their rows together."""

    held: bool = False
    excused: bool = False  # an assumption was false
    undecided: bool = False
    undefined: bool = False  # undecided although every value was there
    first_violation: float | None = None
    worst: Worst | None = None
    blurred: frozenset[str] = frozenset()  # the measures that left a row undecided, as sampling does not settle them
    applied: bool = False  # its conditions were true at a row that held
    exercised: int = 0  # for how long, in the unit of the rows' lengths
    is_lost: bool = False  # its course between two rows could not be followed
    broken: int = 0  # for how long it was violated
    breaks: int = 0  # and how many times

    def __add__(self, later: ClauseTally) -> ClauseTally:
        violations = [tick for tick in (self.first_violation, later.first_violation) if tick is not None]
        worst = [found for found in (self.worst, later.worst) if found]
        return ClauseTally(
            self.held or later.held,
            self.excused or later.excused,
            self.undecided or later.undecided,
            self.undefined or later.undefined,
            min(violations, default=None),
            min(worst, key=lambda found: found.rank, default=None),
            self.blurred | later.blurred,
            self.applied or later.applied,
            self.exercised + later.exercised,
            self.is_lost or later.is_lost,
            self.broken + later.broken,
            self.breaks + later.breaks,
        )


def judge(
    clause: Clause,
    guards: tuple[Clause, ...],
    columns: Columns,
    ticks: Values,
    lengths: Values,
    sure: Values = np.True_,
) -> ClauseTally:
    """Judge a clause at each row, under the assumptions that are judged row by row with it.

    A row that is not `sure` may lie outside the window. It can keep the clause from passing, and nothing else.
    """
    assumed = reduce(spans.both, (guard.evaluate(columns)[0] for guard in guards), _TRUE)
    holds, decides, compared = clause.evaluate(columns)
    active = assumed.true & sure & np.ones(len(ticks), dtype=np.bool_)
    held, violated = active & holds.true, active & holds.false
    undecided = (sure & ~(held | violated | assumed.false)) | (~sure & assumed.true & holds.false)
    undefined, blurred = False, frozenset[str]()
    if (any_undecided := bool(undecided.any())) and not any(each.unbound for each in (clause, *guards)):
        settled = (span.low == span.high for span in columns.values())
        undefined = bool(reduce(np.logical_and, settled, undecided & sure).any())
        blurred = frozenset(key for key, it in columns.items() if (undecided & (~sure | (it.low < it.high))).any())
    any_violated = bool(violated.any())
    worst = _worst(compared, violated if any_violated else active & decides.true, any_violated, ticks)
    first = float(ticks[violated].min()) if any_violated else None
    applied = reduce(np.logical_and, (spans.truth(term, columns).true for term in clause.conditions), held)
    found = bool(held.any()), bool((assumed.false & sure).any()), any_undecided, undefined, first, worst, blurred
    tally = ClauseTally(*found, bool(applied.any()), int(lengths[applied].sum()))
    if not any_violated:
        return tally
    return replace(tally, broken=int(lengths[violated].sum()), breaks=int((violated[1:] & ~violated[:-1]).sum()))


def _worst(compared: list[tuple[Term, Comparison]], rows: Values, violated: bool, ticks: Values) -> Worst | None:
    scores = [comparison.margin for _, comparison in compared]
    if len(scores) > 1:
        # The option that is nearest to holding, or holds best, speaks for the row.
        limits = [np.abs(c.left if is_mirrored(term) else c.right) for term, c in compared]
        scores = [score / np.where(limit > 0, limit, 1.0) for score, limit in zip(scores, limits, strict=True)]
    best = reduce(np.fmax, scores) if scores else np.float64(np.nan)
    ranked = np.where(rows & np.isfinite(best), best, np.inf)
    row = int(ranked.argmin())
    if math.isinf(ranked[row]):
        return None

    def at_row(values: Values) -> float:
        return float(values[row] if values.ndim else values)

    term, comparison = next(pair for pair, score in zip(compared, scores, strict=True) if at_row(score) == ranked[row])
    margin = in_shown_unit(term, at_row(comparison.left), at_row(comparison.right), at_row(comparison.margin))
    return Worst((not violated, float(ranked[row])), float(ticks[row]), margin)


def terms_within(term: Term) -> Iterator[Term]:
    """Itself too. One that is shared comes once."""
    pending, seen = [term], {term}
    while pending:
        yield (term := pending.pop())
        pending += (fresh := [it for it in dict.fromkeys(term.operands) if it not in seen])
        seen.update(fresh)


def is_mirrored(term: Term) -> bool:
    """Whether the limit is written first."""
    left, right = term.operands
    return bool(right.measures) and not left.measures


def shown_side(term: Term) -> Term:
    """The side of a comparison in whose unit it is shown."""
    observed, limit = reversed(term.operands) if is_mirrored(term) else term.operands
    return limit if limit.unit.text or not observed.unit.dimension else observed


def in_shown_unit(term: Term, left: float, right: float, margin: float) -> Margin:
    mirrored, side = is_mirrored(term), shown_side(term)
    unit = side.unit
    offset = unit.offset if side.temperature in ("absolute", "unstated") and not side.zero else 0.0
    # Twelve digits undo the rounding of the way to SI and back, so that a limit of 12.6 is shown as 12.6.
    left, right = (float(f"{(value - offset) / unit.scale:.12g}") for value in (left, right))
    margin = float(f"{margin / unit.scale:.12g}")
    if mirrored:
        return Margin(right, MIRRORED[term.operator], left, margin, unit.text)
    return Margin(left, term.operator, right, margin, unit.text)
