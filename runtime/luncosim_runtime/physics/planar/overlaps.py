"""How deep the shapes of free bodies lie in others at the start."""

from collections.abc import Iterator, Mapping

import pymunk

from luncosim_runtime.physics.buried import free_bodies
from luncosim_runtime.physics.planar.shapes import depth_range
from luncosim_runtime.scene.mechanics import Collider, Mechanics


def overlaps(
    mechanics: Mechanics, space: pymunk.Space, colliders: Mapping[pymunk.Shape, Collider]
) -> Iterator[tuple[Collider, Collider, float]]:
    free = free_bodies(mechanics)
    for shape, one in colliders.items():
        for hit in space.shape_query(shape) if one.body in free else ():
            other = colliders[hit.shape]
            (low, high), (other_low, other_high) = depth_range(one.shape), depth_range(other.shape)
            is_filtered = any(
                (one.path in first and other.path in second) or (one.path in second and other.path in first)
                for first, second in mechanics.filtered
            )
            if one.body != other.body and low < other_high and other_low < high and not is_filtered:
                yield from ((one, other, -point.distance) for point in hit.contact_point_set.points)
