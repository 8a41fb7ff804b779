"""Where a prim is now, in the scene and in the sky."""

from operator import itemgetter

from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.environment.sky import Sky
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.scene.mechanics import Matrix, Vector
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.vectors import WORLD, ZERO, Transform, axes_of, into, minus


class Carrier:
    """A body, as its ports show it."""

    def __init__(self, mission: Mission, table: PortTable, slots: Slots, body: str) -> None:
        pose = mission.entities[body].pose
        self.start = Transform(pose.position, pose.axes)
        self._cells = table.cells
        self._position = itemgetter(*(slots[body, "out", name] for name in axes("position")))
        self._attitude = itemgetter(*(slots[body, "out", name] for name in ("quat_w", *axes("quat"))))

    def position(self) -> Vector:
        position: Vector = self._position(self._cells)
        return position

    def axes(self) -> Matrix:
        return axes_of(self._attitude(self._cells))

    def frame(self) -> Transform:
        return Transform(self.position(), self.axes())


class Spot:
    def __init__(self, mission: Mission, table: PortTable, slots: Slots, sky: Sky, path: str) -> None:
        entity, surroundings = mission.entities[path], mission.surroundings
        self.path = path
        self.place = surroundings.place_of(path)  # empty if it is nowhere in the sky
        self.placement = surroundings.placements.get(self.place)
        self.is_in_scene = self.place == surroundings.site
        self.carrier = Carrier(mission, table, slots, entity.body) if entity.body else None
        start = self.carrier.start if self.carrier else WORLD
        x, y, z = entity.pose.axes
        self.axes = into(start.axes, x), into(start.axes, y), into(start.axes, z)  # in its carrier's frame
        self._offset = start.inside(entity.pose.position)
        self._anchored_at = mission.entities[self.place].pose.position if self.place else ZERO
        self._sky = sky

    def position(self) -> Vector:
        return self.carrier.frame().outside(self._offset) if self.carrier else self._offset

    def from_anchor(self, position: Vector) -> Vector:
        return minus(position, self._anchored_at)

    def in_sky(self, position: Vector) -> Vector:
        return self._sky.frame(self.place).outside(self.from_anchor(position))
