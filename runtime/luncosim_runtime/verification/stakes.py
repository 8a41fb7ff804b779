"""The clauses that only more of one event, or another value of one port, could break."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.foregone import holds_within, lone_probe, measured_range
from luncosim_runtime.verification.measures import EventName
from luncosim_runtime.verification.probes import MeasureProbe
from luncosim_runtime.verification.watch import ClauseWatch

_MANY = 1e9


class EventStake(NamedTuple):
    event: EventName
    # How often it must be able to come. A dwell that spaces it out is the design's own, so twice answers any limit.
    # So is a latch, where the limit asks for one.
    times: int
    allows: Callable[[float], bool] = operator.not_  # that it comes so often
    probe: MeasureProbe | None = None


class PortStake(NamedTuple):
    slot: int
    holds: Callable[[float, float], bool]  # wherever the port lies between two values
    probe: MeasureProbe | None = None


def flag_stake(slot: int) -> PortStake:
    return PortStake(slot, _stays_down)


def _stays_down(_low: float, high: float) -> bool:
    return high < ACTIVE


def stakes_of(watches: Sequence[ClauseWatch]) -> list[EventStake | PortStake]:
    """Of one requirement. A ceiling on a count that has a floor too is the idle side of a band."""
    found = [it for watch in watches for it in _stakes_of(watch)]
    wanted = {it.event for it in found if isinstance(it, EventStake) and not it.times}
    return [it for it in found if isinstance(it, PortStake) or it.event not in wanted]


def _stakes_of(watch: ClauseWatch) -> Iterator[EventStake | PortStake]:
    demand = Clause((), watch.clause.options)
    probes = [it for it in watch.probes if it.measure.key in demand.measures]
    if demand.unbound or not probes:
        return
    if (probe := lone_probe(watch, demand)) and probe.measure.take != "first":
        yield PortStake(probe.columns[0].slot, partial(_holds_between, demand, probe), probe)
    elif all(it.measure.take in ("count_of", "occurred") for it in probes):

        def holds(probe: MeasureProbe, times: float) -> bool:
            counts = ((it.measure.key, times * (it is probe)) for it in probes)
            return holds_within(demand, {key: ((count, count),) for key, count in counts})

        for it in probes:
            if it.measure.event and not holds(it, 0.0):
                yield EventStake(it.measure.event, 0)
            elif it.measure.event and not holds(it, 1.0 if it.measure.take == "occurred" else _MANY):
                yield EventStake(it.measure.event, 2 if holds(it, 2.0) else 1, partial(holds, it), it)


def _holds_between(demand: Clause, probe: MeasureProbe, low: float, high: float) -> bool:
    return holds_within(demand, {probe.measure.key: measured_range(probe, [((low, high),)])})
