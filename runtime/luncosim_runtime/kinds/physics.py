"""The kinds that take no file: bodies, thrust allocation and the environment."""

from collections.abc import Iterator, Sequence
from functools import partial

from luncosim_core.diagnostics import FaultError, InputError, error
from luncosim_runtime.environment.participant import environment_of
from luncosim_runtime.environment.ports import environment_ports
from luncosim_runtime.kinds.kind import Built, Host, Instance, Kind
from luncosim_runtime.physics.allocation import Allocation, allocation_ports
from luncosim_runtime.physics.choosing import engine_for
from luncosim_runtime.physics.participant import Physics
from luncosim_runtime.physics.ports import PhysicsPort, physics_ports
from luncosim_runtime.physics.terrain import Terrain
from luncosim_runtime.physics.vehicles.ports import vehicle_ports
from luncosim_runtime.policy.events import raise_break, raise_touch
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.terrain.surface import Surface


def _ports(mission: Mission) -> Iterator[PhysicsPort]:
    if mission.mechanics.bodies:
        yield from physics_ports(mission.mechanics)
    yield from vehicle_ports(mission.mechanics)


def _physics(_instances: Sequence[Instance[None]], host: Host) -> Built:
    mechanics, world = host.mission.mechanics, host.world
    if host.mission.surroundings.elevation and (frame := host.mission.site_frame()):
        world.terrain = Terrain(mechanics, Surface(host.mission.surroundings.ground(), frame))
    if not mechanics.bodies:
        return Built()
    try:
        engine = engine_for(mechanics, world.clock.tick_s, host.mission.refinement, world.terrain, host.workload(1))
    except FaultError as fault:  # nothing has run yet, so the scene is refused
        raise InputError(error(fault.kind, fault.message, fault.at)) from None
    on_touch = partial(raise_touch, world)
    world.physics = Physics(
        mechanics,
        engine,
        world.table,
        host.slots,
        world.clock,
        on_touch,
        partial(raise_break, world),
        host.tracing,
        host.workload(1),
        not host.mission.every_tick,
        host.mission.surroundings.ground() if host.mission.surroundings.elevation else None,
        world.terrain.surface if world.terrain else None,
    )
    return Built({"physics": world.physics})


def _allocation(_instances: Sequence[Instance[None]], host: Host) -> Built:
    mission = host.mission
    return Built({"thrust allocation": Allocation(mission, host.world.table, host.slots)} if mission.allocators else {})


def _environment(_instances: Sequence[Instance[None]], host: Host) -> Built:
    world = host.world
    rest = world.table, host.slots, world.clock, world.bus, host.tracing
    world.environment = environment_of(
        host.mission, *rest, lambda: [it for it in world.followers.values() if it.is_following]
    )
    return Built({"the environment": world.environment} if world.environment else {})


PHYSICS = Kind(name="physics", ports=_ports, build=_physics)
ALLOCATION = Kind(name="allocation", ports=allocation_ports, build=_allocation)
ENVIRONMENT = Kind(name="environment", ports=environment_ports, build=_environment)
