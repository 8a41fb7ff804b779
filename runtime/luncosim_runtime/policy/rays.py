"""Free rays against the scene's solids, for scripts and for commands. One that cannot be cast raises RayError."""

import math
from collections.abc import Callable

from luncosim_core.commands.rays import RayHit
from luncosim_runtime.physics.engine import Hit, RayError
from luncosim_runtime.policy.events import collision_source
from luncosim_runtime.policy.world import World
from luncosim_runtime.scene.mechanics import Collider
from luncosim_runtime.scene.vectors import Numbers, direction_of

SKY = 1e9  # above any scene, and still exact to a micrometre


def first_hit(world: World, start: Numbers, way: Numbers, reach: float, sees: Callable[[Collider], bool]) -> Hit | None:
    if not all(map(math.isfinite, (*start, reach))):
        raise RayError("a ray's start and length must be finite; give each as a number")
    if world.physics:
        return world.physics.engine.probe(start, way, reach, sees)
    if world.terrain and world.terrain.is_alone:
        return world.terrain.probe(start, way, reach, sees, None)
    raise RayError("a ray needs a physics engine, and a scene has one only if it has a body; add a rigid body")


def cast(world: World, start: Numbers, direction: Numbers, reach: float) -> RayHit:
    if not (start and (way := direction_of(direction))):
        raise RayError("a ray needs a start and a direction that is not zero; give each as [x, y, z]")
    if not (hit := first_hit(world, start, way, reach, lambda _: True)):
        return RayHit(False)
    return RayHit(True, world.entities[collision_source(hit.collider)].id, hit.distance, hit.point, hit.normal)


def height_at(world: World, x: float, z: float, *, only_static: bool) -> float | None:
    hit = first_hit(world, (x, SKY, z), (0.0, -1.0, 0.0), 2 * SKY, lambda it: not (only_static and it.body))
    return hit.point[1] if hit else None
