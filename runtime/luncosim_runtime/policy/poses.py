"""Where each prim is now. One that a body carries moves with that body."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.physics.rotations import quaternion_of
from luncosim_runtime.scene.mission import Entity
from luncosim_runtime.scene.vectors import Numbers, composed, cross, inverse, minus, plus, rotated

_POSITION, _TURN = axes("position"), ("quat_w", *axes("quat"))


class Place(NamedTuple):
    position: Numbers
    turn: Numbers  # w, x, y, z

    @property
    def rotation(self) -> list[float]:
        """As scripts hold it: x, y, z, w."""
        return [*self.turn[1:], self.turn[0]]

    def seen_from(self, other: "Place") -> "Place":
        back = inverse(other.turn)
        return Place(rotated(back, minus(self.position, other.position)), composed(back, self.turn))


def _authored(entity: Entity) -> Place:
    return Place([float(part) for part in entity.pose.position], quaternion_of(entity.pose.axes))


class Poses:
    def __init__(self, entities: Mapping[str, Entity], table: PortTable) -> None:
        self._entities = entities
        self._table = table
        self._fixed: dict[str, Place] = {}  # in the frame of the prim's body, or of the world

    def place(self, entity: Entity) -> Place:
        if entity.path not in self._fixed:
            place = _authored(entity)
            self._fixed[entity.path] = place.seen_from(_authored(self._entities[entity.body])) if entity.body else place
        fixed = self._fixed[entity.path]
        if not entity.body:
            return fixed
        body = Place(self._outputs(entity.body, _POSITION), self._outputs(entity.body, _TURN))
        if entity.body == entity.path:
            return body
        return Place(plus(body.position, rotated(body.turn, fixed.position)), composed(body.turn, fixed.turn))

    def velocity(self, entity: Entity) -> list[float] | None:
        """Of a body's centre of mass, or of a carried prim's origin."""
        if not entity.body:
            return None
        velocity = self._outputs(entity.body, axes("velocity"))
        if entity.body == entity.path:
            return velocity
        body = self.place(self._entities[entity.body])
        centre = plus(body.position, rotated(body.turn, self._outputs(entity.body, axes("com"))))
        arm = minus(self.place(entity).position, centre)
        return [*plus(velocity, cross(self._outputs(entity.body, axes("angvel")), arm))]

    def spin(self, entity: Entity) -> list[float] | None:
        return self._outputs(entity.body, axes("angvel")) if entity.body else None

    def _outputs(self, body: str, names: Sequence[str]) -> list[float]:
        slots, cells = self._table.readable(body), self._table.cells
        return [cells[slots[name]] for name in names]
