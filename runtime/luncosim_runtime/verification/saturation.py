"""Passes on a port that physics held back, or that shows only a part of what is limited."""

import math
from collections.abc import Iterator, Sequence

from luncosim_runtime.verification.clauses import Margin, shown_side
from luncosim_runtime.verification.facts import SceneOrigins
from luncosim_runtime.verification.limits import Bound, bound_of
from luncosim_runtime.verification.watch import ClauseWatch

_NEAR = 2e-3  # of a cap: a motor that is all but stalled, or a stop that gives a little
_NEAR_ZERO = 1e-4  # in SI


def why_held_back(
    watch: ClauseWatch, margin: Margin | None, bounds: Sequence[Bound], measured: Sequence[int], origins: SceneOrigins
) -> str:
    """`bounds` and `measured` are the whole case's. Only the value that came closest to the limit counts."""
    bound = bound_of(watch.clause)
    if not (bound and margin and len(watch.probes) == 1 and _is_plain(bound)):
        return ""
    probe = watch.probes[0]
    measure = probe.measure
    if len(probe.columns) != 1 or probe.minus or measure.take not in ("", "min", "max", "first", "last", "mean"):
        return ""
    slot, key = probe.columns[0].slot, measure.key
    worst = margin.observed * shown_side(watch.clause.options[0]).unit.scale
    rest, parts = origins.carried(slot, measured)
    if rest and bound.is_ceiling and worst + rest > bound.limit:
        what = f"{measure.ports[0]} leaves out the {rest:.6g} kg of the bodies that are joined under it"
        return f"{what}, such as {parts[0]}; measure their masses too, and add them ({measure.at})"
    is_size = measure.norm or bound.side.operator == "abs"
    others = [it for it in bounds if it.side.operator == "measure" and it.side.name == key]
    for cap in origins.caps(slot):
        low, high = sorted(it * probe.columns[0].scale + probe.columns[0].offset for it in (cap.low, cap.high))
        if is_size:
            ends = [max(-low, high)] if bound.is_ceiling else [max(low, -high)] * (low > 0 or high < 0)
        else:
            ends = [high if bound.is_ceiling else low]
        for end in (it for it in ends if math.isclose(worst, it, rel_tol=_NEAR, abs_tol=_NEAR_ZERO)):
            is_beyond = (bound.limit - end) * (1 if bound.is_ceiling else -1) >= -1e-6 * abs(end)
            if is_beyond and not any(_bands(others, bound, low, high, end)):
                what = f"{key} was held at {cap.what}, so it could not break its limit"
                return f"{what}; move that beyond the limit, or measure what it held back ({measure.at})"
    return ""


def _is_plain(bound: Bound) -> bool:
    side = bound.side.operands[0] if bound.side.operator == "abs" else bound.side
    return side.operator == "measure"


def _bands(others: Sequence[Bound], bound: Bound, low: float, high: float, end: float) -> Iterator[bool]:
    """A band about a cap asks that the port get there, and its near side can fail."""
    for other in (it for it in others if it.is_ceiling != bound.is_ceiling):
        yield low < other.limit < high and (other.limit * end > 0 or end == 0)
