"""Judges an event that never came, or a flag that never changed, as a limit on the quantity behind it."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from luncosim_core.case_runs import ClauseMargin
from luncosim_runtime.verification.facts import Reach, SceneFacts, Trip
from luncosim_runtime.verification.port_doubts import why_idle, why_unprovoked
from luncosim_runtime.verification.saturation import is_at_cap

_FAR = 1e30
_MOST_DOUBLINGS, _CLOSELY = 40.0, 1e-12
_ROUNDED = 1e-6  # a cap may be a `float`


class Silence(NamedTuple):
    what: str  # that did not happen
    trips: Sequence[Trip | None]  # None for a way that is not understood
    since: float  # with `last`, the ticks in which it counted
    last: float


def why_silent(facts: SceneFacts, silence: Silence, end: float, *, is_expected: bool) -> str:
    """`is_expected` unless the case says that it is meant to end early."""
    trips = [it for it in silence.trips if it and it.slots]
    idle = {it: _why_idle(facts, it) for it in trips}
    are_all_idle = all(it and idle.get(it) for it in silence.trips)
    reasons = [why for it, why in idle.items() if it.is_needed or are_all_idle]
    reasons += (_why_dead(it) for it in trips if it.is_dead)
    reasons += (_why_capped(facts, it) for it in trips)
    if is_expected and end and len(trips) == len(silence.trips):
        unmet = [_why_unprovoked(facts, it, end) for it in trips]
        reasons += unmet if all(unmet) else ()
    return next((f"{silence.what}, but {why}" for why in reasons if why), "")


def margins(facts: SceneFacts, silence: Silence) -> Iterator[tuple[str, ClauseMargin]]:
    """How far each quantity stayed from its threshold, by a name for that limit."""
    for trip in (it for it in silence.trips if it and it.is_prompt):
        reaches = trip.reaches() if trip.reaches else [facts.origins.reach(it) for it in trip.slots]
        value, point = _worst(trip, [(it.low, it.high) for it in reaches])
        is_then = all(_is_within(it, at, silence) for it, at in zip(reaches, point, strict=True))
        if is_then and 0 < (margin := _margin(trip, value)) < math.inf:
            relation = "<" if trip.is_ceiling else ">"
            name = f"{silence.what} while {trip.name} {relation} {trip.level:.4g} {trip.unit}".strip()
            units = {facts.port(it).unit for it in trip.slots}
            if trip.formula and len(units) == 1 and (growth := _growth_to_trip(trip, point)):
                size = math.hypot(*point)  # so that a square of a port is judged as the port is
                yield name, ClauseMargin(size, "<", size * growth, size * (growth - 1), min(units))
            else:
                yield name, ClauseMargin(value, relation, trip.level, margin, trip.unit)


def _growth_to_trip(trip: Trip, point: Sequence[float]) -> float:
    """How many times larger the ports would have to be; 0 if that would not do it."""

    def is_past(power: float) -> bool:
        return _margin(trip, trip.of(*(it * 2**power for it in point))) <= 0

    low, high = 0.0, _MOST_DOUBLINGS
    if not is_past(high):
        return 0.0
    while high - low > _CLOSELY:
        middle = (low + high) / 2
        low, high = (low, middle) if is_past(middle) else (middle, high)
    return float(2**high)


def _is_within(reach: Reach, value: float, silence: Silence) -> bool:
    tick = reach.high_at if value == reach.high else reach.low_at
    return tick is None or silence.since - 1 <= tick <= silence.last + 1


def _why_idle(facts: SceneFacts, trip: Trip) -> str:
    return why_idle(facts, dict.fromkeys(trip.slots, trip.name), {})


def _why_dead(trip: Trip) -> str:
    side = "above" if trip.is_ceiling else "below"
    return f"a script asks if {trip.name} is {side} {trip.level:g}, which a flag never is; compare it with 0.5"


def _why_capped(facts: SceneFacts, trip: Trip) -> str:
    for cap in () if trip.slots[1:] else facts.origins.caps(trip.slots[0]):
        reach = facts.origins.reach(trip.slots[0])
        value, (end,) = _worst(trip, [(max(cap.low, -_FAR), min(cap.high, _FAR))])
        _, (extreme,) = _worst(trip, [(reach.low, reach.high)])
        is_beyond = _margin(trip, value) > _ROUNDED * abs(trip.level)
        if is_beyond and any(is_at_cap(cap, extreme, it) for it in (cap.low, cap.high) if trip.of(it) == trip.of(end)):
            what = (
                f"{trip.name} was held at {cap.what}, short of the {f'{trip.level:.4g} {trip.unit}'.strip()} it needs"
            )
            return f"{what}; move that beyond the threshold, or measure what it held back"
    return ""


def _why_unprovoked(facts: SceneFacts, trip: Trip, end: float) -> str:
    """A threshold that the least touch passes asks that the touch never come. One with room asks how hard it is."""
    if not (trip.is_ceiling and trip.level > 1):
        return ""
    zeros = [it for it in trip.slots if facts.port(it).is_contact and facts.origins.was_zero(it, end)]
    why = why_unprovoked(facts, trip.slots, end, [(zeros, end)] if zeros else [])
    return why and f"{why}; make it happen in the case, or if it is meant to end so, add 'complete_on: until'"


def _margin(trip: Trip, value: float) -> float:
    return trip.level - value if trip.is_ceiling else value - trip.level


def _worst(trip: Trip, ranges: Sequence[tuple[float, float]]) -> tuple[float, tuple[float, ...]]:
    """The value nearest to the threshold, and the ports' values there. A size is least at 0."""
    points = product(*((low, high, min(max(0.0, low), high)) for low, high in ranges))
    choose: Callable[..., tuple[float, tuple[float, ...]]] = max if trip.is_ceiling else min
    return choose((trip.of(*it), it) for it in points)
