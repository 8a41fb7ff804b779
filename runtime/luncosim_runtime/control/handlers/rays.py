"""The handlers for free rays."""

from luncosim_core.commands import GroundHeight, Height, Raycast, RayHit, TerrainHeight
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import handles
from luncosim_runtime.policy.rays import cast, height_at


@handles
def _raycast(session: Session, command: Raycast) -> RayHit:
    return cast(session.run.simulation.world, command.origin, command.dir, command.max)


@handles
def _ground_height(session: Session, command: GroundHeight) -> Height:
    height = height_at(session.run.simulation.world, command.x, command.z, only_static=False)
    return Height(height is not None, height)


@handles
def _terrain_height(session: Session, command: TerrainHeight) -> Height:
    height = height_at(session.run.simulation.world, command.x, command.z, only_static=True)
    return Height(height is not None, height)
