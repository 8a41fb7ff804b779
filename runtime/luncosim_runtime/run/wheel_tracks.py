"""Notes the zones that raycast wheels roll through. They are no shapes, so they raise no event there."""

from collections.abc import Sequence

import numpy as np

from luncosim_core.readings import Event
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.scene.mechanics import Collider, Shape
from luncosim_runtime.scene.vehicles import RaycastWheel

_POSE = (*axes("position"), "quat_w", *axes("quat"))
_HEIGHTS = np.linspace(-1.0, 1.0, 9)  # from its tread to its top, in radii


class WheelTracks:
    SAVED = ("crossed",)

    def __init__(self, assembly: Assembly) -> None:
        mechanics, self._slots = assembly.mission.mechanics, assembly.physics_slots
        self._poses = {it.path: it.pose for it in mechanics.bodies}
        wheels = (it for vehicle in mechanics.vehicles for it in vehicle.wheels if it.carrier in self._poses)
        self._wheels = [it for it in wheels if isinstance(it, RaycastWheel)]
        self._zones = [it for it in mechanics.colliders if it.zone] if self._wheels else []
        self.crossed: dict[str, tuple[int, str]] = {}  # by a zone's path: the first tick, and the wheel

    def feed(self, ticks: Ticks, rows: Values, _events: Sequence[Event], _curves: Curves) -> None:
        """A body that moves has a row at every tick."""
        zones = [it for it in self._zones if it.path not in self.crossed]
        for wheel in self._wheels if zones and len(rows) else ():
            hubs, ups = self._track(wheel, rows)
            for zone in (it for it in zones if _is_near(it, hubs, wheel.radius + wheel.width)):
                points = hubs[:, None] + ups[:, None] * (_HEIGHTS[:, None] * wheel.radius)
                for row in np.flatnonzero(_holds(zone.shape, points, wheel.width / 2).any(axis=1))[:1]:
                    found = int(ticks[row]), wheel.path
                    self.crossed[zone.path] = min(found, self.crossed.get(zone.path, found))

    def _track(self, wheel: RaycastWheel, rows: Values) -> tuple[Values, Values]:
        """Its hub, and the way up from there, at each row."""
        start, pose = self._poses[wheel.carrier], rows[:, [self._slots[wheel.carrier, "out", it] for it in _POSE]]

        def turned(vector: Values) -> Values:
            local = np.array(start.axes) @ vector
            twice = 2 * np.cross(pose[:, 4:], local)
            return np.asarray(local + pose[:, 3:4] * twice + np.cross(pose[:, 4:], twice))

        ups, lifts = turned(np.array(wheel.up)), rows[:, [self._slots[wheel.path, "out", "compression"]]]
        return pose[:, :3] + turned(np.subtract(wheel.hub, start.position)) + ups * lifts, ups


def _is_near(zone: Collider, hubs: Values, reach: float) -> bool:
    low, high = _box(zone.shape)
    local = _local(zone.shape, hubs)
    return bool((local.max(axis=0) >= low - reach).all() and (local.min(axis=0) <= high + reach).all())


def _local(shape: Shape, points: Values) -> Values:
    return np.asarray((points - shape.pose.position) @ np.array(shape.pose.axes).T)


def _box(shape: Shape) -> tuple[Values, Values]:
    """In its own frame."""
    if shape.points:
        corners = _local(shape, np.array(shape.points))
        return corners.min(axis=0), corners.max(axis=0)
    if shape.kind == "plane":
        return np.full(3, -np.inf), np.array([np.inf, np.inf, 0.0])
    half = np.add(shape.half_size, (0.0, 0.0, shape.half_size[0] * (shape.kind == "capsule")))
    return -half, half


def _holds(shape: Shape, points: Values, slack: float) -> Values:
    """A cone or a capsule stands for its cylinder, and a mesh for its box."""
    (low, high), local = _box(shape), _local(shape, points)
    inside = ((local >= low - slack) & (local <= high + slack)).all(axis=-1)
    rounded = {"sphere": 3, "ellipsoid": 3, "cylinder": 2, "capsule": 2, "cone": 2}.get(shape.kind, 0)
    return np.asarray(inside & (np.square(local[..., :rounded] / (high[:rounded] + slack)).sum(axis=-1) <= 1))
