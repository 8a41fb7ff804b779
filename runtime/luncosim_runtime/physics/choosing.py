"""Which engine a scene runs on. Only that one is imported."""

from luncosim_runtime.cosim.kernel import LIGHT, Workload
from luncosim_runtime.physics.engine import Engine
from luncosim_runtime.physics.terrain import Terrain
from luncosim_runtime.scene.mechanics import Mechanics


def engine_for(
    mechanics: Mechanics, tick_s: float, refinement: int = 1, terrain: Terrain | None = None, workload: Workload = LIGHT
) -> Engine:
    """`refinement` is what the tick has been divided by. The substep is divided by the same."""
    if terrain:
        terrain.refuse_buried()
    if mechanics.planar:
        from luncosim_runtime.physics.planar.engine import PlanarEngine

        return PlanarEngine(mechanics, tick_s, refinement, terrain, workload)
    from luncosim_runtime.physics.spatial.engine import SpatialEngine
    from luncosim_runtime.physics.spatial.flying import FlyingEngine, can_fly

    return (FlyingEngine if can_fly(mechanics) else SpatialEngine)(mechanics, tick_s, refinement, terrain)
