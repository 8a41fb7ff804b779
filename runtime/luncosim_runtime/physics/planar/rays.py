"""A ray in the plane. It sees the solids that reach its own depth."""

import math
from collections.abc import Callable, Sequence

import pymunk

from luncosim_runtime.physics.engine import Hit, RayError
from luncosim_runtime.physics.planar.contacts import TERRAIN, Contacts
from luncosim_runtime.physics.planar.native import Cast, ray_caster
from luncosim_runtime.physics.planar.plane import in_plane
from luncosim_runtime.scene.mechanics import Collider, Mount, Vector

_FARTHEST = 1e100
_SOLIDS = pymunk.ShapeFilter(mask=pymunk.ShapeFilter.ALL_MASKS() ^ TERRAIN)  # which has rays of its own


def caster(mount: Mount, space: pymunk.Space, contacts: Contacts) -> Cast:
    sight = pymunk.ShapeFilter(group=contacts.groups.get(mount.body, 0), mask=_SOLIDS.mask)
    in_depth = {path for path, (near, far) in contacts.depths.items() if near <= mount.position[2] <= far}
    solid = {shape for shape, its in contacts.colliders.items() if its.path in in_depth and not its.zone}

    def through_the_rest(start: Sequence[float], end: Sequence[float]) -> tuple[float, Vector] | None:
        hits = space.segment_query((start[0], start[1]), (end[0], end[1]), 0, sight)
        hit = min((hit for hit in hits if hit.shape in solid), key=lambda hit: hit.alpha, default=None)
        return (hit.alpha, (*hit.normal, 0.0)) if hit else None

    return ray_caster(space, sight, solid, through_the_rest)


def probe(
    contacts: Contacts, start: Sequence[float], way: Sequence[float], reach: float, sees: Callable[[Collider], bool]
) -> Hit | None:
    if not in_plane(way):
        raise RayError("the ray looks out of the plane of this planar scene; keep it in the plane of X and up")
    origin, direction, first = pymunk.Vec2d(start[0], start[1]), pymunk.Vec2d(way[0], way[1]), None
    far_x, far_y = origin + direction * min(reach, _FARTHEST)
    swept = pymunk.BB(min(origin.x, far_x), min(origin.y, far_y), max(origin.x, far_x), max(origin.y, far_y))
    for shape in sorted(contacts.space.bb_query(swept, _SOLIDS), key=contacts.order.__getitem__):
        collider = contacts.colliders[shape]
        nearest, deepest = contacts.depths[collider.path]
        if collider.zone or not nearest <= start[2] <= deepest or not sees(collider):
            continue
        # Only the stretch that passes the shape is cast, as Chipmunk loses a small shape along a long ray.
        box = shape.bb
        middle = (box.center() - origin).dot(direction)
        half = math.hypot(box.right - box.left, box.top - box.bottom) / 2 + 1
        near, far = max(0.0, middle - half), min(reach, middle + half)
        if not near < far:
            continue
        begin, end = origin + direction * near, origin + direction * far
        if hit := shape.segment_query(begin, end):
            reach = near + hit.alpha * (far - near)
            x, y = begin.interpolate_to(end, hit.alpha)
            first = Hit(collider, reach, (x, y, start[2]), (*hit.normal, 0.0))
    return first
