"""Which shapes of a scene could meet another. "It never touched" shows nothing of one that could not."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.scene.mechanics import Collider, Mechanics, Shape

_BURIED = 0.005  # metres


class Touching:
    def __init__(self, mechanics: Mechanics) -> None:
        self._mechanics = mechanics
        self._solids = [it for it in mechanics.colliders if not it.zone]
        self._dynamic = {body.path for body in mechanics.bodies if not body.kinematic}

    def can_touch(self, prim: str) -> bool:
        """For a body or a collider."""
        return any(self.pairs(prim))

    def pairs(self, prim: str) -> Iterator[tuple[Collider, Collider]]:
        """Each of its shapes, with each that it could meet."""
        own = (it for it in self._solids if prim in (it.path, it.body))
        return ((one, other) for one in own for other in self._solids if self._can_meet(one, other))

    def why_no_touch(self, source: str, *, of_zone: bool) -> str:
        """What keeps collisions, or a zone, from being noticed. `source` is the prim that the event must come from."""
        if source and not of_zone:
            return "" if self.can_touch(source) else f"{source} has no collider that anything can touch"
        if self._shapeless:
            return f"{self._shapeless[0]} has no collider"
        can_collide = any(self._can_meet(it, other) for it in self._solids if it.body for other in self._solids)
        return "" if of_zone or can_collide else "no body has anything to collide with"

    def why_buried(self, zones: Sequence[Collider]) -> str:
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

    def _can_meet(self, one: Collider, other: Collider) -> bool:
        sides = ((a, b) for pair in self._mechanics.filtered for a, b in (pair, pair[::-1]))
        return (
            one.body != other.body
            and not self._dynamic.isdisjoint((one.body, other.body))
            and not any(one.path in a and other.path in b for a, b in sides)
        )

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


def _lowest_ground(shape: Shape) -> float:
    """The least height at which something could stand on it."""
    if shape.kind == "plane":
        return shape.pose.position[1] if shape.pose.axes[2][1] > 1 - 1e-9 else -np.inf
    if shape.kind == "terrain":
        return -np.inf
    heights = np.sort(_corners(shape)[:, 1])
    return float(heights[4 if shape.kind == "box" else 0])
