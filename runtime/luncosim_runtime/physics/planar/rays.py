"""A ray in the plane. It sees the solids that reach its own depth."""

from collections.abc import Sequence

import pymunk

from luncosim_runtime.physics.planar.contacts import Contacts
from luncosim_runtime.physics.planar.native import ray_caster
from luncosim_runtime.scene.mechanics import Mount, Vector


class Ray:
    def __init__(self, mount: Mount, space: pymunk.Space, contacts: Contacts) -> None:
        self._space = space
        self._sight = pymunk.ShapeFilter(group=contacts.groups.get(mount.body, 0))
        in_depth = {path for path, (near, far) in contacts.depths.items() if near <= mount.position[2] <= far}
        self._solid = {shape for shape, its in contacts.colliders.items() if its.path in in_depth and not its.zone}
        self._first = ray_caster(space, self._sight, self._solid)

    def cast(self, start: Sequence[float], end: Sequence[float]) -> tuple[float, Vector] | None:
        first = self._first(start[0], start[1], end[0], end[1])
        if first is not True:
            return first or None
        hits = self._space.segment_query((start[0], start[1]), (end[0], end[1]), 0, self._sight)
        hit = min((hit for hit in hits if hit.shape in self._solid), key=lambda hit: hit.alpha, default=None)
        return (hit.alpha, (*hit.normal, 0.0)) if hit else None
