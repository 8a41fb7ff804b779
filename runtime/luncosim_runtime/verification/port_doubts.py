"""Why the ports behind a pass do not bear it out. The one list, for a case's measures and for a script's readings."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from luncosim_runtime.verification.facts import SceneFacts
from luncosim_runtime.verification.measures import EventName


class Look(NamedTuple):
    """Ports and events, and the first and the last tick at which they counted."""

    slots: Sequence[int]
    events: Sequence[EventName]
    since: float
    last: float
    triggers: Sequence[int] = ()  # of those events


class Basis(NamedTuple):
    looks: Sequence[Look]
    slots: Sequence[int]  # all that it rests on
    followed: Sequence[int]  # those of which more than the start counts
    resting: Sequence[int]  # those that are judged, if none of them moved
    is_still: bool  # those that are followed stayed at values other than 0


def port_doubts(facts: SceneFacts, basis: Basis, end: float) -> Iterator[str]:
    """An empty one is none."""
    for it in basis.looks:
        yield facts.invalid(it.slots, it.events, it.last) or facts.fallen(it.slots, it.last, end)
    yield facts.untested(basis.slots, end, skipped=True)
    for it in basis.looks:
        yield facts.origins.void({*it.slots, *it.triggers}, it.events, it.since, it.last)
        if it.triggers and len(set(it.events)) == 1:  # a value at an event is read just before the touch
            yield facts.origins.foreign_contact(it.slots, it.triggers, min(end, it.last + 2))
    if basis.resting and (why := facts.muted(basis.resting)):
        yield f"nothing that it reads moved, and {why}; correct it, or give a value instead"
    if end:
        yield facts.unloaded(basis.followed) or facts.origins.unfed(basis.followed, end, is_still=basis.is_still)
    yield facts.origins.clamped(basis.slots, end) or facts.origins.unheeded(basis.followed)
