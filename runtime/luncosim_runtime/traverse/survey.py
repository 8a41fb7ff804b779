"""The ground ahead of a follower, as stretches on each of which it keeps one tilt and one pace."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.scene.followers import Follower
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.vectors import dot, minus, plus, unit
from luncosim_runtime.terrain.globe import Array
from luncosim_runtime.terrain.surface import Surface

_EVEN = math.radians(1.0)  # how far the ground's normal may stray within a stretch
FIRST_STEPS, LATER_STEPS = 8, 128  # that are surveyed at once. A script may change the course in every tick
_TURN_A_STEP = math.radians(0.5)
_CORNERS = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) / 2  # ahead and to the right


class Stand(NamedTuple):
    position: Vector
    vertical: Vector
    normal: Vector
    heading: Vector  # level
    slope: float


class Stretch(NamedTuple):
    end: Stand  # with the normal and the slope of its steepest place
    climb: float  # in the direction of travel


class Barrier(NamedTuple):
    fault: str  # empty if it only stops the vehicle
    reason: str


class Survey(NamedTuple):
    stretches: tuple[Stretch, ...]
    barrier: Barrier | None  # after the last of them


class Surveyor:
    """A vehicle stands on the plane that best fits the ground under its four corners."""

    def __init__(self, mission: Mission, follower: Follower) -> None:
        frame = mission.site_frame()
        assert frame
        self._frame, self._ground = frame, mission.surroundings.ground()
        self._follower, self._surface = follower, Surface(self._ground, frame)
        self.step = min(follower.wheelbase, self._ground.models[0].spacing) / 2 / mission.refinement
        self._even = math.cos(_EVEN / mission.refinement)
        self._turn_a_step = _TURN_A_STEP / mission.refinement
        x, y, z = frame.centre.tolist()
        self.centre: Vector = x, y, z

    def vertical(self, point: Vector) -> Vector:
        return unit(minus(point, self.centre))

    def stand(self, point: Vector, heading: Vector, clearance: float) -> Stand | Barrier:
        """Plumb above or below that point."""
        return self._stands(point, heading, np.zeros(1), 0.0, clearance)[0][0]

    def ahead(self, start: Stand, clearance: float, sense: float, curvature: float, reach: float, steps: int) -> Survey:
        """`sense` is -1 in reverse. The heading turns right by `curvature` for each metre forward."""
        step = min(self.step, self._turn_a_step / abs(curvature)) if curvature else self.step
        reach = min(reach, step * steps)
        runs = np.linspace(0, sense * reach, math.ceil(reach / step) + 1)
        stands, heights = self._stands(start.position, start.heading, runs, curvature, clearance)
        barrier, most = stands[-1] if isinstance(stands[-1], Barrier) else None, self._follower.max_slope
        passable: list[Stand] = []
        for stand in (it for it in stands if isinstance(it, Stand)):
            if passable and stand.slope > most:
                degrees = f"{math.degrees(stand.slope):.1f} degrees, and its limit is {math.degrees(most):.4g}"
                barrier = Barrier("", f"the slope ahead is {degrees}")
                break
            passable.append(stand)
        stretches, first, run = [], 0, abs(float(runs[1]))
        while first < len(passable) - 1:
            last, normal = first + 1, passable[first + 1].normal
            while not curvature and last + 1 < len(passable) and dot(passable[last + 1].normal, normal) > self._even:
                last += 1
            steepest = max(passable[first + 1 : last + 1], key=lambda it: it.slope)
            climb = math.atan2(heights[last] - heights[first], run * (last - first))
            stretches.append(Stretch(passable[last]._replace(normal=steepest.normal, slope=steepest.slope), climb))
            first = last
        return Survey(tuple(stretches), barrier)

    def _stands(
        self, point: Vector, heading: Vector, runs: Array, curvature: float, clearance: float
    ) -> tuple[list[Stand | Barrier], list[float]]:
        """As far as the ground is known, with its heights."""
        frame, size = self._frame, np.array([self._follower.wheelbase, self._follower.track])
        up = self.vertical(point)
        forward = np.array(level(heading, up))
        right, turns = np.cross(forward, up), (runs * curvature)[:, None]
        chords = runs[:, None] * np.sinc(turns / math.tau)
        middles = point + chords * (np.cos(turns / 2) * forward + np.sin(turns / 2) * right)
        ups, headings = frame.up(middles), np.cos(turns) * forward + np.sin(turns) * right
        rights = np.cross(headings, ups)
        rights /= np.linalg.norm(rights, axis=1, keepdims=True)
        headings = np.cross(ups, rights)
        corners = middles[:, None] + (_CORNERS * size) @ np.stack([headings, rights], axis=1)
        latitudes, longitudes, under = frame.to_places(corners)
        if len(runs) <= FIRST_STEPS + 2:  # from patches, which spare the projection when it asks here again
            under -= self._surface.gaps(corners.reshape(-1, 3)).reshape(under.shape)
        if len(runs) > FIRST_STEPS + 2 or np.isnan(under).any():
            under = self._ground.heights(latitudes, longitudes)
        grades, heights = under @ _CORNERS / size, under.mean(axis=1)
        secants = np.sqrt(1 + (grades**2).sum(axis=1))
        normals = (ups - grades[:, :1] * headings - grades[:, 1:] * rights) / secants[:, None]
        positions = middles + ups * (heights + clearance * secants - frame.to_places(middles)[2])[:, None]
        columns = (map(tuple, it.tolist()) for it in (positions, ups, normals, headings))
        stands: list[Stand | Barrier] = list(map(Stand, *columns, np.arctan(np.hypot(*grades.T)).tolist()))
        for row, corner in np.argwhere(np.isnan(under))[:1].tolist():
            problem = self._ground.why_unknown(float(latitudes[row, corner]), float(longitudes[row, corner]))
            stands[row:] = [Barrier(problem.kind, str(problem))]
        return stands, heights.tolist()


def level(way: Vector, vertical: Vector) -> Vector:
    return unit(plus(way, vertical, -dot(way, vertical)))


def start_of(follower: Follower, surveyor: Surveyor) -> Stand | Barrier:
    """Of one with no wheels. It faces its own -Z."""
    assert follower.rating
    x, y, z = follower.pose.axes[2]
    return surveyor.stand(follower.pose.position, (-x, -y, -z), follower.rating.clearance)


def follower_problems(mission: Mission) -> Iterator[Diagnostic]:
    has_terrain = mission.surroundings.elevation and mission.site_frame()
    zones = [it for it in mission.mechanics.colliders if it.zone] if mission.mechanics.followers else []
    for zone in (it for it in zones if it.shape.kind not in ("box", "sphere", "cylinder", "capsule")):
        message = f"{zone.path} is a zone that a route follower cannot sense; use a Cube, Sphere, Cylinder or Capsule"
        yield error("unsupported", message, zone.origin.locate())
    for follower in mission.mechanics.followers:
        path, at = follower.path, follower.origin.locate
        if not has_terrain:
            if not mission.unread:
                yield error("unsupported", f"{path} follows the terrain, but there is none; add a `dem` layer", at())
        elif follower.rating and follower.pose.axes[1][1] < 0.5:
            yield error("bad-value", f"{path} is not upright; turn a route follower only about the vertical", at())
        elif follower.rating and isinstance(start := start_of(follower, Surveyor(mission, follower)), Barrier):
            yield error(start.fault, f"{path} cannot stand on the ground: {start.reason}; move it", at())
