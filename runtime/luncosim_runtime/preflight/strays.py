"""Finds each input of a plain prim that nothing reads, and that is evidently meant for something else."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from os.path import commonprefix

from luncosim_core.diagnostics import Diagnostic, advice, error
from luncosim_core.quantity_names import is_other_quantity
from luncosim_runtime.preflight.access import Access
from luncosim_runtime.preflight.interfaces import Interface
from luncosim_runtime.preflight.ports import PortPlan
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.scene.mission import AuthoredPort, Mission, PortAddress

UNTAKEN = "a control that nothing takes; give the vehicle wheels and a drive law, or wire the control to what it moves"
_SHORTEST_SLIP = 4  # shorter names differ by a letter on purpose
_COUNTERS = re.compile(r"\d+|(?<=_)[a-zA-Z]$|^[a-zA-Z](?=_)|(?<=[a-z])[A-Z]$")  # as in cell2, force_x and busA


def stray_inputs(
    mission: Mission, interfaces: Sequence[Interface], plan: PortPlan, scripts: Scripts, measured: Collection[str]
) -> Iterator[Diagnostic]:
    """Any other such port is there to be looked at."""
    access = cache(lambda: Access(scripts))
    exempt = plan.owned | plan.unknown | {event.path for event in mission.events}
    below, children = defaultdict[str, list[Interface]](list), defaultdict[str, list[Interface]](list)
    for model in interfaces:
        path = model.program.path
        children[path.rpartition("/")[0]].append(model)
        while path := path.rpartition("/")[0]:
            below[path].append(model)
    for port in mission.ports:
        address = port.address
        prim, name = address.prim, address.name
        if address.direction == "out" or prim in exempt or port.is_luncosims:
            continue
        draft = plan.by_address[address]
        is_given = access().sets_only(prim, name) if name in scripts.strings else draft.driven
        is_added = f"{prim}.inputs:{name}" in mission.added  # a --set has its own check
        if draft.feeds_a_wire or is_added or not is_given:
            continue
        fixes = (
            *_like_siblings(port, plan),
            *_like_models(port, below[prim], plan, is_below=True),
            *_like_models(port, children[prim.rpartition("/")[0]], plan, is_below=False),
            *_not_of_the_part(port, plan, has_models=bool(below[prim])),
        )
        if fixes and not _is_looked_at(address, mission, access(), measured):
            message = f"{address} is read by nothing; {fixes[0]} To only show it, name it outputs:{name}"
            yield error("unknown-input", message, (port.wire_origin if port.sources else port.origin).locate())


def untaken_controls(mission: Mission, plan: PortPlan, scripts: Scripts, measured: Collection[str]) -> frozenset[int]:
    """The inputs that a vehicle offers, and that nothing acts on or looks at."""
    access, found = cache(lambda: Access(scripts)), set[int]()

    def is_taken(address: PortAddress) -> bool:
        draft = plan.by_address.get(address)
        return bool(draft and (draft.feeds_a_wire or _is_looked_at(address, mission, access(), measured)))

    exempt = plan.unknown | {it.path for it in mission.mechanics.followers}
    for vehicle in (it for it in mission.mechanics.vehicles if it.path not in exempt):
        inputs = [PortAddress(vehicle.path, "in", name) for name in vehicle.controls]
        loose = [it for it in inputs if plan.by_address[it].owner == "prim"]
        mixed = (PortAddress(vehicle.path, "out", name) for name in vehicle.outputs)
        if vehicle.outputs and not vehicle.wheels and not any(map(is_taken, mixed)):
            commands = (PortAddress(vehicle.path, "in", name) for name in ("throttle", "steer"))
            loose += commands if vehicle.path not in {it.path for it in mission.models} else ()
        found.update(plan.by_address[it].slot for it in loose if not is_taken(it))
    return frozenset(found)


def _is_looked_at(address: PortAddress, mission: Mission, access: Access, measured: Collection[str]) -> bool:
    prim, name = address.prim, address.name
    spellings = name, f"{address.direction}puts:{name}"
    is_watched = any(it.prim == prim and it.port in spellings for it in mission.limits)
    is_measured = any(f"{prim}.{it}" in measured for it in spellings)
    return is_watched or is_measured or access.may_read(prim, address.direction, name)


def _like_siblings(port: AuthoredPort, plan: PortPlan) -> Iterator[str]:
    prim = port.address.prim
    for direction in ("in", "out"):
        for name in plan.names_on(prim, direction):
            other = plan.by_address[PortAddress(prim, direction, name)]
            is_result = direction == "out" and other.authored and other.authored.sources
            is_meant = other.feeds_a_wire and not is_result and _is_nearly(port.address.name, name)
            if is_meant and not _shows(port, other.address, other.authored):
                yield f"did you mean {direction}puts:{name}?"


def _like_models(port: AuthoredPort, models: Sequence[Interface], plan: PortPlan, is_below: bool) -> Iterator[str]:
    for model in models:
        path = model.program.path
        if any(source.prim == path for source in port.sources):
            continue
        inputs = {name for name, variable in model.variables.items() if variable.role == "input"} | model.defaulted
        for name in sorted(it for it in inputs | model.settable if _is_nearly(port.address.name, it)):
            address = PortAddress(path, "in", name)
            draft = plan.by_address.get(address)
            own = draft.authored if draft and draft.driven else None
            # A prim beside a model may well show a quantity that the model gets from elsewhere.
            if not _shows(port, address, own) and (is_below or not own):
                yield f"it does not reach {address}, so author it there."


def _not_of_the_part(port: AuthoredPort, plan: PortPlan, has_models: bool) -> Iterator[str]:
    prim = port.address.prim
    read = [name for name in plan.names_on(prim, "in") if plan.by_address[PortAddress(prim, "in", name)].feeds_a_wire]
    if port.is_new_to_part and (read or has_models):
        fix = advice(port.address.name, read, f"it has {', '.join(read) or 'none'}.")
        yield f"the part that is referenced has no such input: {fix}"


def _shows(port: AuthoredPort, address: PortAddress, other: AuthoredPort | None) -> bool:
    """Whether the port only repeats what the other has."""
    if port.sources:
        return address in port.sources or (other is not None and other.sources == port.sources)
    return other is not None and not other.sources and other.value == port.value


def _is_nearly(one: str, other: str) -> bool:
    """The same but for case and underscores, or for one slip of the hand."""
    first, second = (name.lower().replace("_", "") for name in (one, other))
    if first == second:
        return True
    if max(len(first), len(second)) < _SHORTEST_SLIP or abs(len(first) - len(second)) > 1:
        return False
    if _COUNTERS.sub("", one).strip("_") == _COUNTERS.sub("", other).strip("_") or is_other_quantity(one, other):
        return False
    same = len(commonprefix([first, second]))  # noqa: RUF071
    first, second = first[same:], second[same:]
    is_swap = first[:2] == second[:2][::-1] and first[2:] == second[2:]
    return is_swap or first[1:] in (second, second[1:]) or first == second[1:]
