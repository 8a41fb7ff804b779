"""The ports that probes, lights and radios offer, and the events that radios raise."""

import math
import re
from collections.abc import Iterable, Iterator

from luncosim_runtime.physics.ports import PhysicsPort, axes
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.surroundings import MOST_ELEVATION

LIGHT_PORTS = ("sun_azimuth", "sun_elevation")
LOOK_EVERY_S = 0.25  # the sky, shadows and links are worked out this often
COARSE_TICK_S = 600.0  # from here, a record keeps what came into sight or left it within a tick, for its windows
ACQUIRED, LOST = "link.aos", "link.los"
_GUIDES = {"zenith": "1", "sunward": "1", "orbit_rate": "rad/s", "rate": "rad/s"}
_SIGHTING = {"azimuth": "rad", "elevation": "rad", "visible": "1"}


def link_port(role: str, name: str) -> str:
    return "_".join(("link", re.sub(r"\W", "_", role), name))


def environment_ports(mission: Mission) -> Iterator[PhysicsPort]:
    """None for a prim that could not be read."""
    surroundings, entities = mission.surroundings, mission.entities
    for path in filter(entities.__contains__, surroundings.probes):
        yield from _probe_ports(mission, path)
    if (light := surroundings.light) and light.path in entities:
        limits = math.inf, MOST_ELEVATION  # an azimuth may wind on
        for name, angle, most in zip(LIGHT_PORTS, (light.azimuth, light.elevation), limits, strict=True):
            yield PhysicsPort(light.path, "out", name, "rad", "", angle, entities[light.path].origin)
            yield PhysicsPort(light.path, "in", name, "rad", "", angle, entities[light.path].origin, most)
    for radio in surroundings.radios:
        units = {"connected": "1", "range_m": "m"}
        units |= {"elevation_deg": "deg"} if surroundings.has_horizon(radio.path) else {}
        roles = sorted({other.role for other in surroundings.radios if other.role and other is not radio})
        named = {link_port(role, name): unit for role in roles for name, unit in units.items()}
        for name, unit in named.items() if radio.path in entities else ():
            yield PhysicsPort(radio.path, "out", name, unit, "", 0.0, entities[radio.path].origin)


def sight_slots(mission: Mission, slots: Slots) -> frozenset[int]:
    """The ports that change when something comes into a line of sight."""
    ports = (it for it in environment_ports(mission) if it.name.endswith(("_visible", "_irradiance", "_connected")))
    return frozenset(slots[it.prim, it.direction, it.name] for it in ports)


def smooth_slots(mission: Mission, slots: Slots) -> frozenset[int]:
    """The other outputs: ranges, angles and directions, which are worked out only at the samples."""
    outputs = frozenset(slots[it.prim, "out", it.name] for it in environment_ports(mission))
    return outputs - sight_slots(mission, slots)


def placeholders(mission: Mission) -> Iterator[tuple[str, str, str]]:
    """The prim and the name of each probe's port that this scene cannot compute, and why."""
    found = mission.surroundings
    site = "author lunco:anchor:lat, lunco:anchor:lon and lunco:time:epoch"
    for path in filter(mission.entities.__contains__, found.probes):
        if not found.place_of(path):
            yield from ((path, name, f"the scene has no site; {site}") for name in axes("earth_mount"))
            if not (found.light or found.is_dark):
                why = f"the scene has no Sun; add a DistantLight, or {site}"
                yield from ((path, name, why) for name in axes("sun_mount"))
        elif _is_away(mission, path):
            why = "gravity is known only in the scene; read a probe there"
            yield from ((path, name, why) for name in ("gravity_accel", *axes("gravity")))


def environment_events(mission: Mission) -> Iterator[tuple[str, str]]:
    """The name and the source of each event that the environment can raise."""
    radios = mission.surroundings.radios
    paths = [radio.path for radio in radios]
    # Each is the source of its link to this one.
    last = max(reversed(paths), key=lambda path: _is_away(mission, path), default="")
    return ((name, path) for path in paths if path != last for name in (ACQUIRED, LOST))


def link_source(mission: Mission, ends: Iterable[str]) -> str:
    """The end that a link's events come from: the first that is at the site, else the first."""
    return min(ends, key=lambda path: _is_away(mission, path))


def _is_away(mission: Mission, path: str) -> bool:
    return mission.surroundings.place_of(path) != mission.surroundings.site


def _probe_ports(mission: Mission, path: str) -> Iterator[PhysicsPort]:
    gravity, origin = mission.mechanics.gravity, mission.entities[path].origin
    yield PhysicsPort(path, "out", "gravity_accel", "m/s2", "", math.hypot(*gravity), origin)
    for name, part in zip(axes("gravity"), gravity, strict=True):
        yield PhysicsPort(path, "out", name, "m/s2", "world", part, origin)
    units = dict.fromkeys((*axes("sun_mount"), *axes("earth_mount")), "1")
    is_placed = bool(mission.surroundings.place_of(path))
    if is_placed or mission.surroundings.light:
        units |= {f"sun_{name}": unit for name, unit in _SIGHTING.items()} | {"sun_irradiance": "W/m2"}
    if is_placed:
        units |= {f"earth_{name}": unit for name, unit in _SIGHTING.items()}
    if mission.mechanics.central and mission.entities[path].body:
        units |= {name: unit for family, unit in _GUIDES.items() for name in axes(f"{family}_mount")}
    for name, unit in units.items():
        yield PhysicsPort(path, "out", name, unit, "", 0.0, origin)
