"""Tasks that stood still for most of a case, before a step that would have put a measure to the test."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.settings import settings_of
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.influence import downstream


class Stall(Struct, frozen=True):
    where: str
    unchanged: frozenset[int]  # the ports that its later steps would change, and that nothing has changed
    worked: frozenset[int]  # those that scripts changed in the second half of the case


def stalls(assembly: Assembly, scripts: Iterable[PolicyScript]) -> Iterator[Stall]:
    for script in scripts:
        if not (found := script.stall()):
            continue
        world, (where, later) = script.world, found
        changed, cells = world.conduct.changed, world.table.cells
        settings = set(settings_of(later, assembly.scripts.parsed.get(script.program, (script.parsed,))))
        unchanged = {
            slot
            for (prim, direction, name), slot in (assembly.names.items() if settings else ())
            if assembly.ports[slot].writable and slot not in changed
            if slot not in world.table.written or cells[slot] == assembly.ports[slot].initial  # a command may have
            for it in settings
            if it.port in (name, f"{direction}puts:{name}") and it.prim in ("", prim) and it.value != cells[slot]
        }
        if unchanged:
            worked = (slot for slot, tick in changed.items() if tick > world.clock.tick / 2)
            yield Stall(where, frozenset(unchanged), frozenset(worked))


def untested(assembly: Assembly, stall: Stall, measured: Iterable[int]) -> str:
    """Where other steps still work on what is measured, the one that waits is taken for a contingency."""
    prims = {assembly.ports[slot].info.prim for slot in measured}

    def reach(slots: Iterable[int]) -> bool:
        return not prims.isdisjoint(downstream(assembly, slots=slots))

    if not reach(stall.unchanged) or reach(stall.worked):
        return ""
    port = next(assembly.ports[slot].info.name for slot in sorted(stall.unchanged) if reach([slot]))
    return f"{stall.where}, so it never changed {port}"
