"""Limits that what is measured cannot break, whatever the mission does."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from luncosim_runtime.verification import spans
from luncosim_runtime.verification.clauses import Clause, terms_within
from luncosim_runtime.verification.limits import bound_of
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_sysml import Term

_CLEARLY = 1e-6  # below the least value, in SI
_BESIDE = 1e-9


def unreachable_limits(clauses: Sequence[Clause], probes: Mapping[str, MeasureProbe]) -> Iterator[str]:
    """One may be the idle side of a band, or a floor of 0 beside a real limit. None is below absolute zero."""
    measured = [it for it in clauses if it.measures and it.measures <= probes.keys()]
    sure = {it: term for it in measured for term in it.options if _always_holds(term, probes, 0.0)}
    limited = {key for it in measured if it not in sure for key in it.measures}
    for term in sure.values():
        if angle := next((probes[key] for key in sorted(term.measures) if probes[key].wraps), None):
            if not term.measures <= limited:
                what = f"{angle.measure.key} stays within {np.degrees(angle.most):g} deg however far it turns"
                yield f"{what}, so its limit always holds; measure the integral of a rate ({angle.measure.at})"
            continue
        if not _always_holds(term, probes, 0.0, is_capped=False):
            if not term.measures <= limited:
                yield _above_range(min((probes[key] for key in sorted(term.measures)), key=lambda it: it.most))
            continue
        probe = max((probes[key] for key in sorted(term.measures)), key=lambda it: it.least)
        is_lost = _always_holds(term, probes, _CLEARLY, is_capped=False) and (
            probe.is_level or not term.measures <= limited
        )
        if is_lost or not limited:
            key, at = probe.measure.key, probe.measure.at
            if any(it.operator in ("if", "min", "max") for it in term.operands):
                yield f"the constraint keeps {key} within the limit, so that always holds; remove the clamp ({at})"
            elif probe.is_level:
                yield f"{key} cannot fall below absolute zero, so its limit always holds; check the limit's unit ({at})"
            elif _CLEARLY < abs(probe.least) < np.inf:
                is_height = bool(probe.source.unit and probe.source.unit.dimension == (("length", 1.0),))
                what = f"{key} is never below about {probe.least:.2g}{' m, where the ground holds it' * is_height}"
                fix = "raise the limit, or measure the body's contact" if is_height else "check the limit"
                yield f"{what}, so its limit always holds; {fix} ({at})"
            else:
                yield f"a size cannot be negative, so the limit on {key} always holds; check its sign ({at})"


def _above_range(probe: MeasureProbe) -> str:
    key, at = probe.measure.key, probe.measure.at
    if probe.measure.take == "duration":
        return f"{key} cannot outlast its window of {probe.most:.6g} s, so its limit always holds; move 'to' ({at})"
    fix = "use 'count_of', or require 0" if probe.measure.event else "check the limit"
    if probe.valid and probe.most != 1:
        fix = "check the limit, and the ray's lunco:raycast:maxDistance"
    return f"{key} is never above {probe.most:g}, so its limit always holds; {fix} ({at})"


def idle_sizes(clauses: Sequence[Clause], probes: Mapping[str, MeasureProbe]) -> Iterator[str]:
    """`abs` of a temperature level changes nothing, so its bracket was meant to close later."""
    for term in (it for clause in clauses for whole in clause.terms for it in terms_within(whole)):
        inner = term.operands[0] if term.operator == "abs" else None
        if inner and inner.operator == "measure" and inner.name in probes and probes[inner.name].is_level:
            fix = f"take it of a difference, as in abs({inner.name} - 300 [K]), or remove it"
            yield f"{inner.name} is an absolute temperature, so abs changes nothing; {fix}"


def _always_holds(term: Term, probes: Mapping[str, MeasureProbe], below: float, *, is_capped: bool = True) -> bool:
    if not (term.measures and spans.is_comparison(term)) or term.unbound:
        return False
    ranges = {key: (probes[key].least - below, probes[key].most if is_capped else np.inf) for key in term.measures}
    columns = _pieces(term, ranges)
    with np.errstate(all="ignore"):
        if below:  # the size that `abs` gives has no measure whose range could be widened
            left, right = (spans.number(it, columns) for it in term.operands)
            if np.any((left.low == right.high) | (left.high == right.low)):
                return False
        return bool(np.all(spans.truth(term, columns).true))


def _pieces(term: Term, ranges: Mapping[str, tuple[float, float]]) -> spans.Columns:
    """The ranges, cut where an `if` switches. Only a lone measure's is cut, so that the pieces stay few."""
    if len(ranges) > 1:
        return {key: spans.Span(*np.array([1.0, *ends])) for key, ends in ranges.items()}
    ((key, (least, most)),) = ranges.items()
    conditions = (bound_of(Clause((), it.operands[:1])) for it in terms_within(term) if it.operator == "if")
    cuts = np.array(sorted({it.limit for it in conditions if it and least < it.limit < most}))
    beside = _BESIDE * np.where(cuts, np.abs(cuts), 1.0)
    lows, highs = np.r_[least, cuts + beside, cuts], np.r_[cuts - beside, most, cuts]
    return {key: spans.Span(np.ones(len(lows)), lows, highs)}
