"""Vehicles that follow the terrain. They take no file."""

from collections.abc import Sequence
from functools import partial

from luncosim_runtime.kinds.kind import Built, Host, Instance, Kind
from luncosim_runtime.policy.events import raise_blockage, raise_crossing
from luncosim_runtime.traverse.follower import Following
from luncosim_runtime.traverse.handover import Handover
from luncosim_runtime.traverse.ports import follower_ports


def _build(_instances: Sequence[Instance[None]], host: Host) -> Built:
    mission, world = host.mission, host.world
    rest = world.table, host.slots, world.clock, host.tracing
    told = partial(raise_crossing, world), partial(raise_blockage, world)
    for it in mission.mechanics.followers:
        if it.rating:
            world.followers[it.path] = Following(mission, it, *rest, *told)
        else:
            assert world.physics
            world.followers[it.path] = Handover(world.physics, mission, it, *rest, *told)
    return Built({f"the follower {path}": it for path, it in world.followers.items()})


FOLLOWER = Kind(name="follower", ports=follower_ports, build=_build)
