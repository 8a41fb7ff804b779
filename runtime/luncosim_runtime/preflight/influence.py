"""What a change can reach in a scene. It errs towards more: a script may read or set any port that it may mean."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.access import Access
from luncosim_runtime.scene.recent import Recent

_MECHANICS = "mechanics"  # bodies can touch, so they all move one another
_LEADS = Recent[tuple[Assembly, dict[int | str, set[int | str]]]](1)  # with its assembly, so that the id stays its own

Follow = Callable[[int], set[int] | None]


def _unfollowed(_slot: int) -> None:
    return None


def prims_using(assembly: Assembly, file: Path) -> set[str]:
    """A layer can say anything of any prim."""
    if file in assembly.mission.layers:
        return set(assembly.mission.entities)
    models = (
        placed.model
        for placed in assembly.models
        if file in (*placed.model.definition.files, *placed.model.program.files)
    )
    scripts = assembly.mission.scripts if file in assembly.scripts.files else ()
    routes = assembly.mission.routes
    if any(traverse.file == file for traverse in routes.traverses.values()):
        return set(assembly.mission.entities)  # any script or vehicle may follow it
    return {
        *(interface.program.path for model in models for interface in model.interfaces),
        *(program.path for program in scripts),
        *(routes.by_vessel if file in routes.files else ()),
    }


def downstream(
    assembly: Assembly, *, slots: Iterable[int] = (), prims: Iterable[str] = (), overwritten: Collection[int] = ()
) -> set[str]:
    """The prims whose ports or events may change. Only a script sees what comes to a port that scripts overwrite."""
    return {node for node in _walk(assembly, [*slots, *prims], overwritten, {}, _unfollowed) if isinstance(node, str)}


def changed_by(
    assembly: Assembly,
    *,
    slots: Iterable[int] = (),
    prims: Iterable[str] = (),
    overwritten: Collection[int] = (),
    follow: Follow = _unfollowed,
) -> set[str]:
    """As `downstream`. But of a model that can change only in some ports, it has those, as `/Prim.port`.

    `follow` may know better which ports of its own model a port changes.
    """
    narrowed: dict[int, set[int | str]] = {}
    for placed in (it for it in assembly.models if not it.model.network):
        own = placed.slots
        for name, outputs in (it for it in placed.model.definition.feeds.items() if it[0] in own):
            narrowed[own[name]] = {own[it] for it in outputs if it in own}
    reached = _walk(assembly, [*slots, *prims], overwritten, narrowed, follow)
    ports = (f"{prim}.{name}" for (prim, _, name), slot in assembly.names.items() if slot in reached)
    return {*ports, *(node for node in reached if isinstance(node, str))}


def _walk(
    assembly: Assembly,
    pending: list[int | str],
    overwritten: Collection[int],
    narrowed: Mapping[int, set[int | str]],
    follow: Follow,
) -> set[int | str]:
    """`narrowed` has the ports that an input leads to in place of its whole prim."""
    leads = defaultdict(set, _LEADS.get(id(assembly), lambda: (assembly, _leads(assembly)))[1])
    for slot, outputs in narrowed.items():
        leads[slot] = (leads[slot] - {assembly.ports[slot].info.prim}) | outputs
    programs = {program.path for program in assembly.scripts.parsed}
    for slot in overwritten:
        for path in programs:
            leads[path] = leads[path] | leads[slot]
        leads[slot] = leads[slot] & programs
    reached = set(pending)
    while pending:
        fresh = leads[node := pending.pop()] - reached
        if isinstance(node, int) and (own := follow(node)) is not None:
            fresh = (fresh - {assembly.ports[node].info.prim} - narrowed.get(node, set()) | own) - reached
        reached |= fresh
        pending += fresh
    return reached - {_MECHANICS}


def _leads(assembly: Assembly) -> dict[int | str, set[int | str]]:
    """Between ports, by slot, and prims, by path."""
    leads: dict[int | str, set[int | str]] = defaultdict(set)
    scripts = assembly.scripts
    programs = {program.path for program in scripts.parsed}
    access = Access(scripts)
    for (prim, direction, name), slot in assembly.names.items():
        if direction == "in" or assembly.ports[slot].writable:
            leads[slot].add(prim)
        if direction == "out":
            leads[prim].add(slot)
        if access.may_read(prim, direction, name):
            leads[slot] |= programs
        for path in programs if access.may_set(direction, name) else ():
            leads[path].add(slot)
    for wire in assembly.wires:
        leads[wire.source].add(wire.sink)
    for network in assembly.mission.networks:
        _join(leads, network.path, network.members)
    _join(leads, _MECHANICS, {prim for prim, _, _ in assembly.physics_slots})
    for event in assembly.mission.events:
        leads[event.path] |= programs if access.may_hear(event.name) else set()
    for program in scripts.parsed:
        # A script raises events as its owner, hears every other script's, and can watch and part bodies.
        _join(leads, program.path, [_MECHANICS, *programs] if assembly.physics_slots else programs)
        leads[program.path].add(program.owner)
    return leads


def _join(leads: dict[int | str, set[int | str]], hub: str, members: Iterable[str]) -> None:
    for member in members:
        leads[hub].add(member)
        leads[member].add(hub)
