"""Whether a clause can be judged from the two ends of a stride, across which each of its signals is straight."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.verification import spans
from luncosim_runtime.verification.clauses import Clause, is_mirrored
from luncosim_runtime.verification.spans import Columns, Span, Values
from luncosim_runtime.verification.strides import is_steady, never_turns
from luncosim_sysml import Term


def is_plain(clause: Clause, guards: Sequence[Clause], columns: Columns, signals: Collection[str]) -> Values:
    """For each stride, which is a column of the signals: no condition changes, and the margin is worst at an end."""
    plain: Values = np.True_
    for term in (it for each in (clause, *guards) for root in each.terms for it in conditions_in(root, signals)):
        true, false = spans.truth(term, columns)
        plain = plain & is_steady(true) & is_steady(false)
        if not term.operands:
            continue
        if term.operator in ("==", "!="):  # which may change for one tick only
            plain = plain & is_steady(spans.truth(replace(term, operator="<"), columns).true)
        if not all(is_linear(side, signals) for side in term.operands):
            # It may change and change back between two of the places, unless its bounds rule that out.
            ranges = dict(columns)
            surely = spans.truth(_over_stride(term, columns, signals, ranges), ranges)
            plain = plain & (surely.true | surely.false | ~(true | false).any(axis=0))
    compared = [(term, spans.compare(term, columns)) for term in clause.options if spans.is_comparison(term)]
    best: Values = np.nan
    size: Values = 0.0
    for term, found in compared:
        limit = np.abs(found.left if is_mirrored(term) else found.right) if len(compared) > 1 else 1.0
        scale = np.where(limit > 0, limit, 1.0)
        best = np.fmax(best, found.margin / scale)
        for values in (found.left, found.right, *(columns[key].value for key in term.measures)):
            size = np.fmax(size, np.abs(values) / scale)
    return plain & never_turns(best, size)


def conditions_in(term: Term, signals: Collection[str]) -> Iterator[Term]:
    """The comparisons and flags in it that read a signal."""
    if term.measures.isdisjoint(signals):
        return
    if spans.is_comparison(term) or (term.sort == "boolean" and not term.operands):
        yield term
    for operand in term.operands:
        yield from conditions_in(operand, signals)


def is_linear(term: Term, signals: Collection[str]) -> bool:
    moving = [it for it in term.operands if not it.measures.isdisjoint(signals)]
    is_scaled = len(moving) == 1 and (term.operator == "*" or (term.operator == "/" and moving[0] is term.operands[0]))
    return not moving or ((is_scaled or term.operator in ("+", "-")) and all(is_linear(it, signals) for it in moving))


def _over_stride(term: Term, columns: Columns, signals: Collection[str], ranges: dict[str, Span]) -> Term:
    """With each linear part as a measure, whose range goes in `ranges`. So `x - y` stays small if both move alike."""
    if term.measures.isdisjoint(signals):
        return term
    if not is_linear(term, signals):
        return replace(term, operands=tuple(_over_stride(it, columns, signals, ranges) for it in term.operands))
    value, low, high = spans.number(term, columns)
    ranges[name := f"part {len(ranges)}"] = Span(value[0], low.min(axis=0), high.max(axis=0))
    return replace(term, operator="measure", operands=(), name=name)
