"""The stations that a vehicle left with a stay or another figure unheeded."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from luncosim_runtime.policy.world import World
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.routes import DWELL, Traverse, is_time_unit

_SLACK = 3  # ticks by which a stay may differ from its figure


class PassedBy(Struct, frozen=True):
    why: str
    tick: int  # at which it left


def passed_by(world: World) -> tuple[PassedBy, ...]:
    return tuple(it for route in world.piloting.traverses.values() for it in _on_route(world, route))


def _on_route(world: World, route: Traverse) -> Iterator[PassedBy]:
    """Stations at one place count as one."""
    conduct, tick_s, places = world.conduct, world.clock.tick_s, defaultdict[Vector, list[int]](list)
    for index, station in enumerate(route.stations):
        places[station.position].append(index)
    visits = [(vessel, places[at], *its) for (vessel, at), its in conduct.visits.items() if at in places]
    for key in sorted(route.figures):
        is_dwell = key.lower() == DWELL
        values = [it.parameters.get(key) for it in route.stations]
        ticks = [it / tick_s if type(it) is float else 0.0 for it in values]
        # Another column of times is one of stays if the run waited that long at some station.
        is_stay = is_dwell or (
            is_time_unit(route.units.get(key, ""))
            and any(abs(ticks[at] - stay) <= _SLACK < ticks[at] for _, here, stay, _ in visits for at in here)
        )
        for vessel, here, stay, left in visits:
            first = here[0]
            name = route.stations[first].name or f"corner {first}"
            is_cut = is_stay and stay + _SLACK < min(ticks[at] for at in here)
            if is_cut and not (is_dwell and any(f"{vessel} {route.path} {at}" in conduct.stayed_at for at in here)):
                what = f"{vessel} left {name} after {stay * tick_s:.6g} s, though its {key} is {values[first]:.6g} s"
                yield PassedBy(f"{what}; wait there for it", left)
            is_new = route.stations[first].name or not first or values[first] != values[first - 1]
            is_taken = any((route.path, at) in conduct.taken for at in (-1, *here))
            if not (is_dwell or is_cut or is_taken) and is_new and all(values[at] for at in here):
                yield PassedBy(f"{vessel} drove through {name}, whose {key} no script read; read it", left)
