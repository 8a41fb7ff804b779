"""A clause's worst margin, and the port, or the two events whose distance, it limits."""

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


class Reading(NamedTuple):
    """The one port that a clause limits."""

    slot: int
    scale: float  # from its unit to the margin's
    time_s: float
    is_last: bool  # or else it is an extreme


class Tightest(NamedTuple):
    margin: Margin
    interval: Interval | None
    reading: Reading | None = None


def tightest_of(watch: ClauseWatch) -> Tightest | None:
    verdict = watch.verdict(True)
    if not (margin := verdict.margin):
        return None
    if verdict.time is None:
        return Tightest(margin, None)
    if not (ends := _ends(watch)):
        return Tightest(margin, None, _reading(watch, margin, verdict.time))
    first, last = (it.name if isinstance(it, EventName) else "" for it in ends[:: -1 if margin.observed < 0 else 1])
    unit_s = parse_unit(margin.unit or "s").scale
    return Tightest(margin, Interval(first, verdict.time - abs(margin.observed) * unit_s, last, verdict.time, unit_s))


def _reading(watch: ClauseWatch, margin: Margin, time_s: float) -> Reading | None:
    bound = bound_of(watch.clause)
    probe = next((it for it in watch.probes if bound and it.measure.key == bound.side.name), None)
    if not (probe and probe.continuous and probe.measure.take in ("", "min", "max", "last") and margin.margin):
        return None
    column, *others = (*probe.columns, *probe.minus)
    scale = abs(column.scale) / (parse_unit(margin.unit).scale if margin.unit else 1.0)
    return None if others else Reading(column.slot, scale, time_s, probe.measure.take == "last")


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
