"""Which shapes of a scene could meet another. "It never touched" shows nothing of one that could not."""

from functools import cached_property

from luncosim_runtime.scene.mechanics import Collider, Mechanics


class Touching:
    def __init__(self, mechanics: Mechanics) -> None:
        self._mechanics = mechanics
        self._solids = [it for it in mechanics.colliders if not it.zone]
        self._dynamic = {body.path for body in mechanics.bodies if not body.kinematic}

    def can_touch(self, prim: str) -> bool:
        """For a body or a collider."""
        own = (it for it in self._solids if prim in (it.path, it.body))
        return any(self._can_meet(one, other) for one in own for other in self._solids)

    def why_no_touch(self, source: str, *, of_zone: bool) -> str:
        """What keeps collisions, or a zone, from being noticed. `source` is the prim that the event must come from."""
        if source and not of_zone:
            return "" if self.can_touch(source) else f"{source} has no collider that anything can touch"
        if self._shapeless:
            return f"{self._shapeless[0]} has no collider"
        can_collide = any(self._can_meet(it, other) for it in self._solids if it.body for other in self._solids)
        return "" if of_zone or can_collide else "no body has anything to collide with"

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
