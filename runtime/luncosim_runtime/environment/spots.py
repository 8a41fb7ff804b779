"""Where a prim is now, in the scene and in the sky."""

import math
from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.environment.landscape import Eye, Landscape, is_aloft
from luncosim_runtime.environment.sky import Sky, ground_frame
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.scene.mechanics import Matrix, Vector
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.surroundings import MOON, Anchor, Orbit, Trajectory
from luncosim_runtime.scene.vectors import WORLD, ZERO, Transform, axes_of, into, minus
from luncosim_runtime.terrain.ground import NoGroundError


class Carrier:
    """A body, as its ports show it."""

    def __init__(self, mission: Mission, table: PortTable, slots: Slots, body: str) -> None:
        pose = mission.entities[body].pose
        self.start = Transform(pose.position, pose.axes)
        self._cells = table.cells
        self._pose = itemgetter(*(slots[body, "out", name] for name in (*axes("position"), "quat_w", *axes("quat"))))

    def position(self) -> Vector:
        position: Vector = self._pose(self._cells)[:3]
        return position

    def axes(self) -> Matrix:
        return self.frame().axes

    def pose(self) -> tuple[float, ...]:
        pose: tuple[float, ...] = self._pose(self._cells)
        return pose

    def frame(self) -> Transform:
        return _frame_of(self._pose(self._cells))

    def frame_in(self, values: Values) -> Transform:
        return _frame_of(self._pose(values.data))


@lru_cache(64)
def _frame_of(pose: tuple[float, ...]) -> Transform:
    """Adding zero clears a negative zero, which the cache cannot tell from 0."""
    x, y, z, *attitude = (it + 0.0 for it in pose)
    return Transform((x, y, z), axes_of(attitude))


class Spot:
    def __init__(self, mission: Mission, carrier_of: Callable[[str], Carrier] | None, sky: Sky, path: str) -> None:
        """With no carriers, it stays where it starts."""
        entity, surroundings = mission.entities[path], mission.surroundings
        self.path, self.body = path, entity.body
        self.place = surroundings.place_of(path)  # empty if it is nowhere in the sky
        self.placement = surroundings.placements.get(self.place)
        self.is_in_scene = self.place == surroundings.site
        self.is_on_globe = path in surroundings.on_globe
        self.carrier = carrier_of(entity.body) if carrier_of and entity.body else None
        start = self.carrier.start if self.carrier else WORLD
        x, y, z = entity.pose.axes
        self.axes = into(start.axes, x), into(start.axes, y), into(start.axes, z)  # in its carrier's frame
        self.offset = start.inside(entity.pose.position)
        self._anchored_at = mission.entities[self.place].pose.position if self.place else ZERO
        if isinstance(self.placement, Anchor):
            self._anchored_at = minus(self._anchored_at, self.placement.offset)
        self._sky, self._origin = sky, entity.origin
        anchor = self.placement if isinstance(self.placement, Anchor) and self.placement.body == MOON else None
        self.on_moon = ground_frame(anchor) if anchor else None  # its place's frame, in the Moon's own
        self._floor = min(anchor.height, 0.0) if anchor else 0.0

    def position(self) -> Vector:
        return self.carrier.frame().outside(self.offset) if self.carrier else self.offset

    def from_anchor(self, position: Vector) -> Vector:
        return minus(position, self._anchored_at)

    def is_aloft(self, position: Vector) -> bool:
        """Above all the mountains, though its place is on the Moon."""
        return bool(self.on_moon and is_aloft(math.hypot(*self.on_moon.outside(self.from_anchor(position)))))

    def eye(self, landscape: Landscape | None, position: Vector) -> Eye | None:
        """None unless it is among the terrain."""
        if not (landscape and self.on_moon):
            self.require_clear(landscape, position)
            return None
        if is_aloft(math.hypot(*(point := self.on_moon.outside(self.from_anchor(position))))):
            return None
        try:
            return landscape.eye(point, self._floor, may_be_away=bool(self.carrier) or not self.is_in_scene)
        except NoGroundError as problem:
            raise self.fault(problem) from None

    def require_clear(self, landscape: Landscape | None, position: Vector) -> None:
        """An ellipse or an ephemeris file takes no notice of the terrain."""
        if not (landscape and isinstance(self.placement, Orbit | Trajectory)):
            return
        if not is_aloft(math.hypot(*(point := self._sky.frame(MOON).inside(self.in_sky(position))))):
            try:
                landscape.eye(point, 0.0, may_be_away=True, remedy="its orbit goes through the terrain, so raise that")
            except NoGroundError as problem:
                raise self.fault(problem) from None

    def fault(self, problem: NoGroundError) -> FaultError:
        return FaultError(problem.kind, self.path, str(problem), self._origin.locate())

    def in_sky(self, position: Vector) -> Vector:
        return self._sky.frame(self.place).outside(self.from_anchor(position))
