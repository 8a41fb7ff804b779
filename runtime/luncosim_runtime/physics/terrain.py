"""What both engines do with terrain: rays against it, and the messages about bodies that it cannot carry."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from luncosim_core.diagnostics import FaultError, InputError, error
from luncosim_runtime.physics.buried import least_heights
from luncosim_runtime.physics.engine import Hit
from luncosim_runtime.physics.interiors import at_once
from luncosim_runtime.scene.mechanics import Body, Collider, Mechanics, Vector
from luncosim_runtime.terrain.ground import NoGroundError
from luncosim_runtime.terrain.rays import meet_ground
from luncosim_runtime.terrain.surface import Surface

Cast = tuple[float, Vector] | None


class Terrain:
    def __init__(self, mechanics: Mechanics, surface: Surface) -> None:
        collider = next(it for it in mechanics.colliders if it.shape.kind == "terrain")
        self.collider, self.surface, self._mechanics = collider, surface, mechanics
        self._bodies = {body.path: body for body in mechanics.bodies}
        self.is_alone = all(it is collider or it.zone for it in mechanics.colliders)  # no other solid stops a ray
        sides = [(one, other) for pair in mechanics.filtered for one, other in (pair, pair[::-1])]
        passing = {path for one, other in sides if collider.path in one for path in other}
        # The shapes that it stops.
        self.carried = [
            it
            for it in mechanics.colliders
            if it.body and not self._bodies[it.body].kinematic and it.path not in passing
        ]

    def refuse_buried(self) -> None:
        for collider, least in least_heights(self._mechanics, self.carried):
            middle = np.mean(collider.shape.points or [collider.shape.pose.position], axis=0)
            middle[2] *= not self._mechanics.planar
            if self.surface.far_gaps(middle) < least:
                (x, y, z), body = middle, self._bodies[collider.body]
                level = float(self.surface.ground.under(self.surface.frame, x, z))
                message = (
                    f"{collider.path} starts in the ground: its middle is at y = {y:.3f} m, and the ground at "
                    f"x = {x:g} m, z = {z:g} m is at y = {level:.3f} m; raise {body.path} until it is clear"
                )
                raise InputError(error("bad-value", message, body.origin.locate()))

    def clearance(self, body: str, point: Sequence[float]) -> float:
        """Of a point of that body over unknown ground. Raises FaultError if it is low."""
        try:
            return self.surface.clearance(point)
        except NoGroundError as problem:
            raise _lost(self._bodies[body], point, problem) from None

    def check_wheel(self, body: str, start: Sequence[float], way: Sequence[float], reach: float) -> None:
        """Of a raycast wheel that has found no ground. Raises FaultError if that is for lack of data."""
        end = [near + reach * along for near, along in zip(start, way, strict=True)]
        if not self.surface.headroom(*end) and math.isnan(self.surface.gap(*start) + self.surface.gap(*end)):
            self.clearance(body, end)

    def cast(self, start: Sequence[float], end: Sequence[float], other: Cast) -> Cast:
        """`other` is what the ray meets besides."""
        if self._mechanics.planar:
            start, end = (start[0], start[1], 0.0), (end[0], end[1], 0.0)
        reach = math.dist(start, end)
        if not 0 < reach < math.inf:
            return other
        if not self.surface.headroom(*start) and self.surface.gap(*start) < 0:
            return at_once(start, end)
        way = [(far - near) / reach for near, far in zip(start, end, strict=True)]
        if met := meet_ground(self.surface, start, way, reach * other[0] if other else reach):
            return met[0] / reach, self._facing(met[1])
        return other

    def probe(
        self,
        start: Sequence[float],
        way: Sequence[float],
        reach: float,
        sees: Callable[[Collider], bool],
        other: Hit | None,
    ) -> Hit | None:
        met = meet_ground(self.surface, start, way, other.distance if other else reach) if sees(self.collider) else None
        if not met:
            return other
        x, y, z = (near + met[0] * along for near, along in zip(start, way, strict=True))
        return Hit(self.collider, met[0], (x, y, z), self._facing(met[1]))

    def _facing(self, normal: Vector) -> Vector:
        if not self._mechanics.planar:
            return normal
        size = math.hypot(*normal[:2])
        return normal[0] / size, normal[1] / size, 0.0


def _lost(body: Body, point: Sequence[float], problem: NoGroundError) -> FaultError:
    message = (
        f"it is near the ground at x = {point[0]:.1f} m, z = {point[2]:.1f} m, but {problem}; "
        f"keep {body.path} clear of there, or add a dem layer that covers the place"
    )
    return FaultError(problem.kind, body.path, message, body.origin.locate())
