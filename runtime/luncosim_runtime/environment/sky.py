"""Where anchors, orbits and libration points are now, in the solar frame."""

import math
from collections.abc import Callable, Collection, Mapping
from copy import copy
from functools import lru_cache

from luncosim_core import dates
from luncosim_core.dates import DAY_S, J2000
from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.oem.message import read_message
from luncosim_runtime.scene.ephemeris import Ephemeris, from_icrf
from luncosim_runtime.scene.kepler import along, equinox_of, plane_of
from luncosim_runtime.scene.mechanics import Matrix, Vector
from luncosim_runtime.scene.surroundings import (
    EARTH,
    GM,
    MOON,
    RADII,
    SUN,
    Anchor,
    Libration,
    Orbit,
    Surroundings,
    Trajectory,
)
from luncosim_runtime.scene.vectors import WORLD, Transform, cross, dot, minus, out_of, plus, scaled, turned

NAMES = {SUN: "Sun", EARTH: "Earth", MOON: "Moon"}
MOON_TURN = math.tau / (27.3 * DAY_S)


class Sky:
    def __init__(self, surroundings: Surroundings, clock: Clock, ephemeris: Ephemeris | None = None) -> None:
        self._ephemeris = ephemeris or Ephemeris(surroundings.epoch_jd or J2000)
        self._placements = surroundings.placements
        self._clock = clock
        self._planes = {path: self._plane(its) for path, its in self._placements.items() if isinstance(its, Orbit)}
        self._start = dates.instant_at(self._ephemeris.epoch_jd)
        self._messages = {
            path: read_message(its.file) for path, its in self._placements.items() if isinstance(its, Trajectory)
        }
        self._ends = {path: message.seconds_from(self._start) for path, message in self._messages.items()}
        self.known_until = min(self._ends.values(), default=math.inf)  # when the first ephemeris file runs out
        self.lag = 0.0  # in ticks: how far behind the clock it stands
        self._tick: float = clock.tick
        self._frames: dict[int | str, Transform] = {}
        self._frames_at: Callable[[float], dict[int | str, Transform]] = lru_cache(4)(lambda _: {})

    def frame(self, of: int | str) -> Transform:
        """Of a body, or of a placed prim. What is not on the ground has the solar frame's axes."""
        if self._tick != (tick := self._clock.tick - self.lag):
            self._tick, self._frames = tick, self._frames_at(tick)  # a sweep starts where the last one ended
        if of not in self._frames:
            self._frames[of] = self._find(of, self._tick * self._clock.tick_s)
        return self._frames[of]

    def earlier(self, ticks: float) -> "Sky":
        sky = copy(self)  # on the same clock, so it is good only for now
        sky.lag += ticks
        return sky

    def fastest_turn(self, places: Collection[str] | None = None) -> float:
        """In rad/s: of the ground under an anchor, or of an orbit at its periapsis."""
        rates = [MOON_TURN]
        places = self._placements if places is None else places
        for its in map(self._placements.get, places):
            if isinstance(its, Orbit):
                e = its.eccentricity
                rates.append(math.sqrt(GM[its.body] * (1 + e) / (its.semi_major_axis * (1 - e)) ** 3))
            elif isinstance(its, Anchor) and its.body == EARTH:
                rates.append(math.tau / DAY_S)
        messages = (message for path, message in self._messages.items() if path in places)
        rates += (it.fastest_turn() for each in messages for it in each.stretch_from(self._start))
        return max(rates)

    def centre(self, body: int) -> Vector:
        return self.frame(body).origin

    def coordinates(self, body: int, point: Vector) -> Anchor:
        x, y, z = self.frame(body).inside(point)
        return Anchor(body, math.atan2(z, math.hypot(x, y)), math.atan2(y, x), math.hypot(x, y, z) - RADII[body])

    def hidden_by(self, start: Vector, end: Vector, radii: Mapping[int, float] = RADII) -> int | None:
        """A body that lies between two points."""
        span = minus(end, start)
        square = dot(span, span)
        for body, radius in radii.items():
            to_centre = minus(self.centre(body), start)
            ahead = dot(to_centre, span)
            if 0 < ahead < square and math.hypot(*plus(to_centre, span, -ahead / square)) < radius:
                return body
        return None

    def _find(self, of: int | str, time: float) -> Transform:
        if isinstance(of, int):
            return WORLD if of == SUN else self._ephemeris.frame(of, time)
        match self._placements[of]:
            case Anchor() as anchor:
                globe, (east, up, south) = self.frame(anchor.body), _ground_axes(anchor)
                axes = out_of(globe.axes, east), out_of(globe.axes, up), out_of(globe.axes, south)
                return Transform(plus(globe.origin, axes[1], RADII[anchor.body] + anchor.height), axes)
            case Orbit() as orbit:
                since = (self._ephemeris.epoch_jd - orbit.epoch_jd) * DAY_S + time
                return Transform(
                    plus(self.centre(orbit.body), out_of(self._planes[of], along(orbit, since))), WORLD.axes
                )
            case Libration() as point:
                return Transform(self._libration(point, time), WORLD.axes)
            case Trajectory() as trajectory:
                return Transform(self._follow(of, trajectory, time), WORLD.axes)

    def _follow(self, path: str, trajectory: Trajectory, time: float) -> Vector:
        if time > self._ends[path]:
            end = dates.shown(self._messages[path].stretch_from(self._start)[-1].stop)
            message = f"{trajectory.file.name} has no states just after {end}; end the run by then, or extend the file"
            raise FaultError("outside-ephemeris", path, message, trajectory.origin.locate())
        segment = self._messages[path].segment_at(self._start + time)
        globe, position = self.frame(segment.body), segment.position(self._start + time)
        return globe.outside(position) if segment.is_fixed else plus(globe.origin, from_icrf(position))

    def _plane(self, orbit: Orbit) -> Matrix:
        pole = self._ephemeris.frame(orbit.body, 0.0).axes[2]
        return plane_of(orbit, pole, equinox_of(pole))

    def _libration(self, point: Libration, time: float) -> Vector:
        primary = self.centre(point.primary)
        line = minus(self.centre(point.secondary), primary)
        if point.point in ("L4", "L5"):
            ahead = cross(self._ephemeris.orbit_pole(point.secondary, point.primary, time), line)
            return plus(primary, turned(line, ahead, math.pi / 3 if point.point == "L4" else -math.pi / 3))
        return plus(primary, line, _balance(point))


def ground_frame(anchor: Anchor) -> Transform:
    """In its body's own frame."""
    axes = _ground_axes(anchor)
    return Transform(scaled(axes[1], RADII[anchor.body] + anchor.height), axes)


@lru_cache(maxsize=256)
def _ground_axes(anchor: Anchor) -> Matrix:
    outward = math.cos(anchor.longitude), math.sin(anchor.longitude), 0.0
    east = -outward[1], outward[0], 0.0
    up = turned(outward, (0.0, 0.0, 1.0), anchor.latitude)
    return east, up, cross(east, up)


@lru_cache(maxsize=256)
def _balance(point: Libration) -> float:
    """Where the two pulls just hold a turn with the pair, along their line: 0 at the primary, 1 at the secondary."""
    share = GM[point.secondary] / (GM[point.primary] + GM[point.secondary])
    low, high = {"L1": (0.0, 1.0), "L2": (1.0, 2.0), "L3": (-2.0, 0.0)}[point.point]
    for _ in range(50):
        at = (low + high) / 2
        outward = at - share - (1 - share) * at / abs(at) ** 3 - share * (at - 1) / abs(at - 1) ** 3
        low, high = (low, at) if outward > 0 else (at, high)
    return low
