"""Why the ports behind a pass do not bear it out. The one list, for a case's measures and for a script's readings."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from luncosim_runtime.verification.facts import Look, SceneFacts


class Basis(NamedTuple):
    slots: Sequence[int]  # all that it rests on
    followed: Sequence[int]  # those of which more than the start counts
    resting: Sequence[int]  # those that are judged, if none of them moved
    is_still: bool  # those that are followed stayed at values other than 0


def why_idle(facts: SceneFacts, judged: Mapping[int, str], read: Mapping[int, str]) -> str:
    """What the scene alone shows. Each has ports with their names."""
    if judged and all(stills := [facts.port(it).stillness for it in judged]):
        return f"{next(iter(judged.values()))} cannot change {stills[0]}"
    for port, name in ((facts.port(slot), name) for slot, name in read.items()):
        if port.placeholder or port.unwritten:
            return port.placeholder or port.why_unwritten(name)
    return ""


def look_doubts(facts: SceneFacts, looks: Sequence[Look], end: float, *, peaks: bool = False) -> Iterator[str]:
    """An empty one is none. With `peaks`, a running extreme must have been assigned too."""
    for it in looks:
        yield facts.unassigned(*it.valued, peaks=peaks)
        yield facts.invalid(it.slots, it.events, it.last) or facts.fallen(it.slots, it.last, end)
    for it in looks:
        yield facts.origins.void({*it.slots, *it.triggers}, it.events, it.since, it.last)
        if len(set(it.events)) == 1:
            yield facts.origins.foreign_contact(it, end)


def port_doubts(facts: SceneFacts, basis: Basis, end: float) -> Iterator[str]:
    yield facts.untested(basis.slots, end, skipped=True)
    if basis.resting and (why := facts.muted(basis.resting)):
        yield f"nothing that it reads moved, and {why}; correct it, or give a value instead"
    if end:
        yield facts.unloaded(basis.followed) or facts.origins.unfed(basis.followed, end, is_still=basis.is_still)
    masses = (it for it in basis.slots if facts.port(it).unit in ("kg", "kg.m2"))  # which are wrong from the start
    yield facts.origins.clamped(basis.slots, end) or facts.origins.unheeded([*basis.followed, *masses])


def why_unprovoked(
    facts: SceneFacts, lasting: Sequence[int], end: float, zeros: Iterable[tuple[Sequence[int], float]]
) -> str:
    """Why the cause of those values had not come. `zeros` has quantities, with the tick up to which they were 0."""
    why = facts.origins.unmet(lasting, end)
    return why or next(filter(None, (facts.origins.unexercised(slots, last) for slots, last in zeros)), "")
