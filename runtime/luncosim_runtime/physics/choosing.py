"""Which engine a scene runs on. Only that one is imported."""

from luncosim_runtime.physics.engine import Engine
from luncosim_runtime.scene.mechanics import Mechanics


def engine_for(mechanics: Mechanics, tick_s: float, refinement: int = 1) -> Engine:
    """`refinement` is what the tick has been divided by. The substep is divided by the same."""
    if mechanics.planar:
        from luncosim_runtime.physics.planar.engine import PlanarEngine

        return PlanarEngine(mechanics, tick_s, refinement)
    from luncosim_runtime.physics.spatial.engine import SpatialEngine

    return SpatialEngine(mechanics, tick_s, refinement)
