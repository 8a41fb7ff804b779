"""A clause's worst margin, and the two events whose distance it limits, if it is of that kind."""

from typing import NamedTuple

from luncosim_core.units import parse_unit
from luncosim_runtime.verification.clauses import Margin
from luncosim_runtime.verification.limits import bound_of
from luncosim_runtime.verification.measures import EventName
from luncosim_runtime.verification.watch import ClauseWatch


class Interval(NamedTuple):
    """An end that is no event has no name."""

    first: str
    start_s: float
    last: str
    stop_s: float
    unit_s: float  # of the margin


class Tightest(NamedTuple):
    margin: Margin
    interval: Interval | None


def tightest_of(watch: ClauseWatch) -> Tightest | None:
    verdict = watch.verdict(True)
    if not (margin := verdict.margin):
        return None
    if verdict.time is None or not (ends := _ends(watch)):
        return Tightest(margin, None)
    first, last = (it.name if isinstance(it, EventName) else "" for it in ends[:: -1 if margin.observed < 0 else 1])
    unit_s = parse_unit(margin.unit or "s").scale
    return Tightest(margin, Interval(first, verdict.time - abs(margin.observed) * unit_s, last, verdict.time, unit_s))


def _ends(watch: ClauseWatch) -> tuple[object, object] | None:
    if not (bound := bound_of(watch.clause)):
        return None
    measures = {it.measure.key: it.measure for it in watch.probes}
    terms = bound.side.operands if bound.side.operator == "-" else (bound.side,)
    match [measures[it.name] if it.operator == "measure" else None for it in terms]:
        case [one] if one and one.take == "duration":
            return one.window.start, one.window.stop
        case [one] if one and one.take == "time_of":
            return None, one.event
        case [later, earlier] if later and earlier and later.take == earlier.take == "time_of":
            return earlier.event, later.event
    return None
