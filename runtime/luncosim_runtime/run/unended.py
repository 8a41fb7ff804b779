"""The activities of plans that had not ended when a case did."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from luncosim_core.commands.timeline import STATE_AFTER
from luncosim_core.diagnostics import place
from luncosim_runtime.policy.world import World
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.influence import downstream


class Unended(Struct, frozen=True):
    why: str
    ports: frozenset[int]  # that it sets
    events: frozenset[str]
    is_overdue: bool  # by its plan it would have got further, so the case was not merely meant to be short


def unended_activities(assembly: Assembly, world: World) -> Iterator[Unended]:
    for plan in assembly.scripts.plans:
        for it in plan.activities:
            if (plan.program.owner, name := it.row.name) in world.conduct.activity_ends:
                continue
            has_begun = f"{name}.start" in world.bus.names
            slots = (assembly.names.get((port.prim, port.direction, port.name)) for port in it.holds)
            yield Unended(
                f"{name} ({place(it.row.at)}) never {'ended' if has_begun else 'began'}",
                frozenset(slot for slot in slots if slot is not None),
                frozenset({it.row.cells["event"], *(f"{name}.{moment}" for moment in STATE_AFTER)}),
                (it.end if has_begun else it.start) + world.clock.tick_s < world.clock.time,
            )


def bearing_on(assembly: Assembly, found: Sequence[Unended], slots: Sequence[int], events: Sequence[str]) -> str:
    """The first that could have changed one of those ports or raised one of those events."""
    prims = {assembly.ports[slot].info.prim for slot in slots}
    changing = {it for it in {it.ports for it in found} if not prims.isdisjoint(downstream(assembly, slots=it))}
    return next((it.why for it in found if it.ports in changing or not it.events.isdisjoint(events)), "")
