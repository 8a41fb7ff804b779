"""Which shapes of a scene could meet another. "It never touched" shows nothing of one that could not."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.scene.mechanics import Collider, Joint, Mechanics, Shape, Vector
from luncosim_runtime.scene.vehicles import RaycastWheel

_BURIED = 0.005  # metres


class Touching:
    def __init__(self, mechanics: Mechanics) -> None:
        self._mechanics = mechanics
        self._solids = [it for it in mechanics.colliders if not it.zone]
        self._dynamic = {body.path for body in mechanics.bodies if not body.kinematic}

    def pairs(self, prim: str) -> Iterator[tuple[Collider, Collider]]:
        """Each shape of a body or a collider, with each that it could meet."""
        return (pair for pair in self._pairs(prim) if not self._barrier(*pair, None))

    def passages(self, prim: str, mechanism: Collection[str]) -> Iterator[tuple[Vector, str, Collider, str]]:
        """Where each shape of a body or a collider starts, its body, a solid of another mechanism, and any barrier."""
        for own, other in (it for it in self._pairs(prim) if it[1].body not in mechanism):
            yield own.shape.pose.position, own.body, other, self._barrier(own, other, None)
        if self.is_bare(prim, mechanism):
            for body, other in product((it for it in self._mechanics.bodies if it.path == prim), self._solids):
                yield body.pose.position, prim, other, f"{prim} has no collider"

    def is_bare(self, prim: str, mechanism: Collection[str]) -> bool:
        """Whether no shape, wheel or joint to the world keeps it out of things."""
        is_held = any("" in it.bodies and any(body in mechanism for body in it.bodies) for it in self._mechanics.joints)
        is_wheeled = any(prim in it.bodies for it in self._mechanics.vehicles if it.wheels)
        return not (is_held or is_wheeled or any(it.body in (prim, *mechanism) for it in self._solids))

    def barred(self, prims: Collection[str]) -> Iterator[tuple[Collider, Collider, str]]:
        """Each shape of a body with each solid or zone that it cannot meet, and why, where one is of those prims."""
        every = self._mechanics.colliders
        asked = [it for it in every if it.path in prims or it.body in prims]
        for one in (it for it in self._solids if it.body):
            for other in every if one.path in prims or one.body in prims else asked:
                is_new = one.body != other.body and (not other.body or one.path < other.path)
                if is_new and (why := self._barrier(one, other, ())):
                    yield one, other, why

    def why_untouchable(self, prim: str, parted: Collection[str] | None = None) -> str:
        """What keeps a body or a collider from all others. `parted` has the joints that did; by default any may."""
        if not any(prim in (it.path, it.body) for it in self._solids):
            return f"{prim} has no collider"
        return self._why_apart(self._pairs(prim), parted, f"the scene has no other collider for {prim} to touch")

    def meets_wheels(self, prim: str, *, or_is_borne: bool) -> bool:
        """Whether raycast wheels may stand on it."""
        owners = {prim, *(it.body for it in self._solids if it.path == prim)}
        return any(
            (or_is_borne and prim == wheel.carrier) or owners.isdisjoint(vehicle.bodies)
            for vehicle in self._mechanics.vehicles
            for wheel in vehicle.wheels
            if isinstance(wheel, RaycastWheel)
        )

    def why_no_collision(self, source: str, parted: Collection[str] | None = None) -> str:
        """`source` is the prim that the event must come from."""
        if source:
            return self.why_untouchable(source, parted)
        pairs = (pair for body in self._mechanics.bodies for pair in self._pairs(body.path))
        return self._why_shapeless() or self._why_apart(pairs, parted, "no body has anything to collide with")

    def why_no_entry(self, zones: Sequence[Collider]) -> str:
        """A route follower enters a zone with no collider."""
        if (why := self._why_shapeless()) or not zones:
            return why
        pairs = ((it, zone) for it in self._solids if it.body for zone in zones)
        why = "" if self._mechanics.followers else self._why_apart(pairs, None, "no body has a collider")
        return why or self._why_buried(zones)

    def lowest(self, body: str) -> float:
        """The least height of a body's origin, where a rigid and level plane keeps it up."""
        start = next((it.pose.position for it in self._mechanics.bodies if it.path == body), None)
        found = [-np.inf]
        for own, ground in self.pairs(body) if start else ():
            is_floor = ground.shape.kind == "plane" and not (ground.body or ground.surface or own.surface)
            if start and is_floor and (level := _lowest_ground(ground.shape)) < start[1]:
                found.append(level + _inner_radius(own.shape) - math.dist(own.shape.pose.position, start))
        return max(found)

    def clearance(self, body: str) -> float:
        """The least height of a body's origin over a rigid terrain, or 0 if that is more."""
        starts = (it.pose.position for it in self._mechanics.bodies if it.path == body)
        heights = (
            _inner_radius(own.shape) - math.dist(own.shape.pose.position, start)
            for start, (own, ground) in product(starts, self.pairs(body))
            if ground.shape.kind == "terrain" and not (ground.surface or own.surface)
        )
        return min(max(heights, default=-math.inf), 0.0)

    def _pairs(self, prim: str) -> Iterator[tuple[Collider, Collider]]:
        own = (it for it in self._solids if prim in (it.path, it.body))
        return ((one, other) for one in own for other in self._solids if one.body != other.body)

    def _why_apart(self, pairs: Iterable[tuple[Collider, Collider]], parted: Collection[str] | None, none: str) -> str:
        first = ""
        for pair in pairs:
            if not (why := self._barrier(*pair, parted)):
                return ""
            first = first or f"{pair[0].path} passes through {pair[1].path}, since {why}"
        return first or none

    def _barrier(self, one: Collider, other: Collider, parted: Collection[str] | None) -> str:
        """The filter of both engines."""
        if not other.zone and self._dynamic.isdisjoint((one.body, other.body)):
            return "each is kinematic or static"
        return self.why_exempt(one, other, parted)

    def is_filtered(self, ones: Collection[str], others: Collection[str]) -> bool:
        sides = ((a, b) for pair in self._mechanics.filtered for a, b in (pair, pair[::-1]))
        return any(not (a.isdisjoint(ones) or b.isdisjoint(others)) for a, b in sides)

    def why_exempt(self, one: Collider, other: Collider, parted: Collection[str] | None) -> str:
        """What the scene says to let the two overlap."""
        if self.is_filtered([one.path], [other.path]):
            return "physics:filteredPairs or a collision group keeps them apart"
        for joint in self._joints.get(frozenset((one.body or one.path, other.body or other.path)), ()):
            if parted is not None and joint.path not in parted:
                return f"{joint.path} joins them, and its physics:collisionEnabled is not true"
        return ""

    @cached_property
    def _joints(self) -> dict[frozenset[str], list[Joint]]:
        """Those that keep a body from another, or from a static prim. A vehicle releases its couplings unseen."""
        found, couplings = defaultdict(list), {path for it in self._mechanics.vehicles for path in it.couplings}
        for joint in (it for it in self._mechanics.joints if not (it.bodies_collide or it.path in couplings)):
            for pair in (joint.bodies, *product(joint.bodies, joint.fixture)):
                found[frozenset(pair)].append(joint)
        return found

    def _why_shapeless(self) -> str:
        return f"{self._shapeless[0]} has no collider" if self._shapeless else ""

    def _why_buried(self, zones: Sequence[Collider]) -> str:
        """The ground that keeps every body from those zones, if there is one."""
        covers = [self._cover(_corners(it.shape)) if it.shape.kind != "plane" else "" for it in zones]
        return f"{zones[0].path} lies wholly under {covers[0]}; move it up" if covers and all(covers) else ""

    def _cover(self, corners: Values) -> str:
        """Under a slab with edges there may be a lower floor, and a zone that is wider catches what falls off."""
        filtered = {path for pair in self._mechanics.filtered for side in pair for path in side}
        bodies = self._mechanics.bodies
        grounds = [it for it in self._solids if not it.body and it.path not in filtered]
        if not bodies or len(self._dynamic) < len(bodies):  # a kinematic body passes through the ground
            return ""
        starts, top = np.array([it.pose.position for it in bodies]), corners[:, 1].max() + _BURIED
        for plane in (it for it in grounds if it.shape.kind == "plane"):
            normal, level = np.array(plane.shape.pose.axes[2]), plane.shape.pose.position
            if ((corners - level) @ normal).max() < -_BURIED and ((starts - level) @ normal).min() >= 0:
                return plane.path
        if starts[:, 1].min() < top or any(_lowest_ground(it.shape) < top for it in grounds):
            return ""
        for slab in (it for it in grounds if it.shape.kind in ("box", "mesh", "hull")):
            own, flat = _corners(slab.shape)[:, ::2], corners[:, ::2]
            if (own.min(axis=0) <= flat.min(axis=0)).all() and (own.max(axis=0) >= flat.max(axis=0)).all():
                return slab.path
        return ""

    @cached_property
    def _shapeless(self) -> list[str]:
        """The free bodies that pass through everything. A link may well have no shape of its own."""
        joined = {body for joint in self._mechanics.joints for body in joint.bodies}
        return sorted(self._dynamic - joined - {it.body for it in self._solids})


def _corners(shape: Shape) -> Values:
    """Of itself, or of the box around it."""
    if shape.points:
        return np.array(shape.points)
    half = np.add(shape.half_size, (0.0, 0.0, shape.half_size[0] * (shape.kind == "capsule")))
    return np.asarray(np.array(list(product((-1, 1), repeat=3))) * half @ shape.pose.axes + shape.pose.position)


def _inner_radius(shape: Shape) -> float:
    """How near its centre can come to a plane. That of a shape with no plain middle may be outside it."""
    if shape.points or shape.kind not in ("sphere", "box", "cylinder", "capsule"):
        return -float(np.linalg.norm(_corners(shape) - shape.pose.position, axis=1).min())
    return shape.half_size[0] if shape.kind in ("sphere", "capsule") else min(shape.half_size)


def _lowest_ground(shape: Shape) -> float:
    """The least height at which something could stand on it."""
    if shape.kind == "plane":
        return shape.pose.position[1] if shape.pose.axes[2][1] > 1 - 1e-9 else -np.inf
    if shape.kind == "terrain":
        return -np.inf
    heights = np.sort(_corners(shape)[:, 1])
    return float(heights[4 if shape.kind == "box" else 0])
