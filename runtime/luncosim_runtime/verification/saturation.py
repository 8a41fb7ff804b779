"""Passes on a port that physics held back, or that shows only a part of what is limited."""

import math
from collections.abc import Sequence

import numpy as np

from luncosim_runtime.verification import spans
from luncosim_runtime.verification.clauses import Margin, shown_side
from luncosim_runtime.verification.facts import Cap, SceneOrigins
from luncosim_runtime.verification.limits import Bound, bound_of
from luncosim_runtime.verification.measures import WHOLE_RUN
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.stand_ins import whole_mass
from luncosim_runtime.verification.watch import ClauseWatch
from luncosim_sysml import Term

_NEAR = 2e-3  # of a cap: a motor that is all but stalled, or a stop that gives a little
_MOSTLY = 0.1  # the same, for a mean
_NEAR_ZERO = 1e-4  # in SI
_ROUNDED = 1e-6  # a cap may be a `float`


def why_held_back(
    watch: ClauseWatch, margin: Margin | None, bounds: Sequence[Bound], measured: Sequence[int], origins: SceneOrigins
) -> str:
    """`bounds` and `measured` are the whole case's."""
    bound, probe = bound_of(watch.clause), watch.probes[0]
    if not (bound and margin and bound.side.measures == {probe.measure.key} and len(probe.columns) == 1):
        return ""
    if probe.minus or probe.measure.take not in ("", "min", "max", "first", "last", "mean"):
        return ""
    term = watch.clause.options[0]
    others = [it.limit for it in bounds if it.side.name == probe.measure.key and it.is_ceiling != bound.is_ceiling]
    with np.errstate(all="ignore"):
        why = _part_of_mass(term, probe, measured, origins) if bound.is_ceiling else ""
        why = why or _at_cap(term, probe, margin.margin * shown_side(term).unit.scale, others, origins)
    return why and f"{why} ({probe.measure.at})"


def is_at_cap(cap: Cap, extreme: float, end: float) -> bool:
    """Whether a port's extreme came to that end of the cap."""
    near = max(abs(end) * _NEAR, _NEAR_ZERO)
    is_past = cap.is_sole and not cap.low <= extreme <= cap.high and (extreme > cap.high) == (end == cap.high)
    return math.isfinite(end) and (abs(extreme - end) <= near or is_past)


def _part_of_mass(term: Term, probe: MeasureProbe, measured: Sequence[int], origins: SceneOrigins) -> str:
    measure = probe.measure
    if not (found := whole_mass(origins, probe.columns[0].slot, measure.ports[0], "measure", measured)):
        return ""
    is_heaviest = measure.take in ("", "max", "first") and measure.window == WHOLE_RUN
    return "" if _margin(term, probe, found.high if is_heaviest else found.low) >= 0 else found.why


def _at_cap(term: Term, probe: MeasureProbe, margin: float, others: Sequence[float], origins: SceneOrigins) -> str:
    """Only the value that came closest to the limit counts. `others` limit the measure the other way."""
    column, measure = probe.columns[0], probe.measure
    for cap in origins.caps(column.slot):
        low, high = sorted(it * column.scale + column.offset for it in (cap.low, cap.high))
        if measure.norm:
            low, high = max(low, -high, 0.0), max(high, -low)
        inside = (it + way * _ROUNDED * abs(it) if math.isfinite(it) else it for it, way in ((low, 1), (high, -1)))
        span = spans.Span(*np.array([0.0, *inside]))
        end, inward = min((low, 1), (high, -1), key=lambda it: _margin(term, probe, it[0]))
        if not (math.isfinite(end) and spans.truth(term, {measure.key: span}).true):
            continue
        near = inward * max(abs(end) * (_MOSTLY if measure.take == "mean" else _NEAR), _NEAR_ZERO)
        is_reached = margin <= _margin(term, probe, end + near)
        is_reached &= cap.is_sole or margin >= _margin(term, probe, end - near)
        # A band about a cap asks that the port get there, and its near side can fail.
        is_banded = any(low < it < high and (it * end > 0 or end == 0) for it in others)
        if is_reached and not is_banded:
            what = f"{measure.key} was held at {cap.what}, so it could not break its limit"
            return f"{what}; move that beyond the limit, or measure what it held back"
    return ""


def _margin(term: Term, probe: MeasureProbe, value: float) -> float:
    return float(spans.compare(term, {probe.measure.key: spans.exact(np.float64(value))}).margin)
