"""What the Moon's ground hides from a point. Probes, radios and `windows` all ask here.

Points and directions are in the Moon's own frame.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.environment.discs import share_above
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.surroundings import Surroundings
from luncosim_runtime.scene.vectors import WORLD, angle_between, direction_of, dot, minus, plus, scaled, unit
from luncosim_runtime.terrain.globe import MOON_RADIUS, Array, angles_of
from luncosim_runtime.terrain.ground import NoGroundError
from luncosim_runtime.terrain.skyline import EXACT, FARTHEST, Horizon, Skyline, Slack
from luncosim_runtime.terrain.skyline_loops import HIGHEST

MOST_DOUBT = 0.01  # of a disc, which ground with no data may be able to hide
_DEEPEST = 0.5  # a point this far under the ground is taken to be on it, since wheels sink and surveys differ
_LOWEST = 0.01  # above the ground
_WIDE, _HAIR = math.radians(45), 1e-6
_MOST_BEND = 0.02  # of a disc's radius, by which a skyline that crosses it may leave the straight line
_MOST_PARTS, _LEAST_PART = 256, 1 / 128  # of a stride, past which a shorter one is tried
_AIRBORNE = 1000.0
_LIFT = "lift it, or place it by lunco:anchor:lat and lon with no height"


class Eye(NamedTuple):
    up: Vector
    height: float  # above the datum
    floor: float | None  # the height of the smooth Moon that it sees where there is no data; None if it needs data

    @property
    def point(self) -> Vector:
        return scaled(self.up, MOON_RADIUS + self.height)

    def at(self, point: Vector) -> "Eye":
        return Eye(unit(point), math.hypot(*point) - MOON_RADIUS, self.floor)


Sight = tuple[Eye, Eye | Vector]  # an eye, and what it looks at


def is_aloft(distance: float) -> bool:
    """From the Moon's centre. Above all mountains, the Moon is a sphere at the datum."""
    return distance > MOON_RADIUS + HIGHEST


def dip(height: float, floor: float) -> float:
    """The elevation of a smooth Moon's horizon."""
    return -math.acos((MOON_RADIUS + floor) / (MOON_RADIUS + max(height, floor)))


class Landscape:
    def __init__(self, surroundings: Surroundings) -> None:
        plains = (layer.plain for layer in surroundings.elevation if layer.plain is not None)
        self._plain = max(plains, default=None)
        self.skyline = Skyline(surroundings.ground(is_whole=True), self._plain)

    def ground_under(self, up: Vector) -> float:
        """Its height. Raises NoGroundError where there is no data, since the plain beyond serves only skylines."""
        height = self.skyline.height_under(up)
        if math.isnan(height) or (
            height == self._plain and np.isnan(self.skyline.ground.heights(*angles_of(np.array(up))))
        ):
            raise self.skyline.why_unknown(up, up, 0.0)
        return height

    def without_plain(self, ups: Array, heights: Array) -> Array:
        """Those heights of the skyline's, with NaN for each that only the plain gives."""
        found, level = heights.copy(), heights == self._plain
        if level.any():
            found[level] = self.skyline.ground.heights(*angles_of(ups[level]))
        return found

    def eye(self, point: Vector, floor: float, *, may_be_away: bool, remedy: str = _LIFT) -> Eye:
        """One that flies, or is a far station, may be away from the data. Raises NoGroundError."""
        up, height = unit(point), math.hypot(*point) - MOON_RADIUS
        ground = self.skyline.height_under(up)
        if math.isnan(ground):
            if not may_be_away:
                raise self.skyline.why_unknown(up, up, 0.0)
            return Eye(up, height, floor)
        if height < ground - _DEEPEST:  # at a model's rim, the skyline's heights are a little off the ground's own
            height += ground - self.skyline.ground.height(*map(float, angles_of(np.array(up))))
        if height < ground - _DEEPEST:
            raise NoGroundError("under-ground", f"it is {ground - height:.1f} m under the ground; {remedy}")
        return Eye(up, max(height, ground + _LOWEST), floor if height > ground + _AIRBORNE else None)

    def horizon(self, eye: Eye, way: Vector, radius: float, name: str) -> float:
        """Its elevation under a disc, if it crosses that. Raises NoGroundError if the data cannot tell."""
        elevation = math.pi / 2 - angle_between(way, eye.up)
        known, possible, gap = self._towards(eye, way, elevation - radius, FARTHEST, enough=elevation + radius + _HAIR)
        if possible > known:
            most, least = (share_above((it - elevation) / radius) for it in (known, possible))
            if most - least > MOST_DOUBT:
                raise self._doubt(eye, way, gap, f"{name}, at {math.degrees(elevation):.1f} degrees,")
        return known

    def clearance(self, eye: Eye, target: Vector) -> float:
        """The angle by which something far off is above the known horizon, or less."""
        way = minus(target, eye.point)
        elevation = math.pi / 2 - angle_between(way, eye.up)
        return elevation - max(self._towards(eye, way, elevation - _WIDE, FARTHEST).known, elevation - _WIDE)

    def keeps_its_side(self, before: Sight, now: Sight, radius: float = 0.0) -> bool | None:
        """Whether the known ground hides any of a disc or a point, all the way between two sights. None if unsure.

        A skyline that crosses the disc must keep near a straight line.
        """
        elevation, horizon = self._skyline_under(now, radius)
        if horizon < elevation - radius:
            return False if self.stays_clear(before, now, radius) else None
        if horizon >= elevation + radius:
            return self._stays(before, now, lambda _, __, high: (high + radius, math.inf)) or None
        first, bend = self._skyline_under(before, radius)[1], _MOST_BEND * radius

        def band(share: float, *_: float) -> tuple[float, float]:
            chord = first + share * (horizon - first)
            return chord - bend, chord + bend

        return self._stays(before, now, band) or None

    def stays_clear(self, before: Sight, now: Sight, radius: float = 0.0) -> bool:
        return self._stays(before, now, lambda _, low, __: (-math.inf, low - radius))

    def _skyline_under(self, sight: Sight, radius: float) -> tuple[float, float]:
        way, elevation, reach = _sight(*sight)
        least = elevation - 2 * radius - _HAIR
        return elevation, max(self._towards(sight[0], way, least, reach).known, least)

    def _stays(self, before: Sight, now: Sight, band: Callable[[float, float, float], tuple[float, float]]) -> bool:
        """Halves the way until thick rays hold the skyline within a band.

        That is given a part's share of the way, and the target's least and greatest elevation in it.
        """
        parts = [(0.0, 1.0)]
        for _ in range(_MOST_PARTS):
            start, end = parts.pop()
            middle = (start + end) / 2
            sights = [_between(before, now, share) for share in (start, middle, end)]
            (first, eye, last), views = (it[0] for it in sights), [_sight(*it) for it in sights]
            ways, elevations, reaches = zip(*views, strict=True)
            near = math.dist(first.up, last.up) * MOON_RADIUS / 2
            levels = [_level(it[0], way) for it, way in zip(sights, ways, strict=True)]
            turn = max(math.dist(it, levels[1]) for it in levels[::2])
            rise, (low, high) = abs(first.height - last.height) / 2, band(middle, min(elevations), max(elevations))
            for side, limit in ((side, it) for side, it in ((1, high), (-1, low)) if math.isfinite(it)):
                shifted, slack = eye._replace(height=eye.height - side * rise), (side * near, side * turn)
                found = self._towards(shifted, ways[1], limit - _HAIR, reaches[1], slack, limit + _HAIR)
                if side * (found.known - limit) > 0:
                    if end - start <= _LEAST_PART:
                        return False
                    parts += [(start, middle), (middle, end)]
                    break
            if not parts:
                return True
        return False

    def parts(self, first: Eye | Vector, second: Eye | Vector) -> bool:
        """Whether ground lies between them. A plain point is aloft. Raises NoGroundError if the data cannot tell."""
        doubt = None
        for eye, other in ((first, second), (second, first)):
            if not isinstance(eye, Eye):
                continue
            way, elevation, reach = _sight(eye, other)
            known, possible, gap = self._towards(eye, way, elevation, reach, enough=elevation + _HAIR)
            if known > elevation:
                return True
            if possible > elevation:
                doubt = self._doubt(eye, way, gap, "the line to the other radio")
        if doubt:
            raise doubt
        return False

    def _towards(
        self, eye: Eye, way: Vector, least: float, reach: float, slack: Slack = EXACT, enough: float = math.inf
    ) -> Horizon:
        found = self.skyline.along(eye.up, _level(eye, way), eye.height, least, reach, slack, enough)
        if eye.floor is None:
            return found
        smooth = dip(eye.height, eye.floor)
        is_met = found.gap > 0 and (reach > -smooth * MOON_RADIUS or least < _drop(eye, reach))
        known = max(found.known, smooth) if is_met else found.known
        return Horizon(known, known, 0.0)

    def _doubt(self, eye: Eye, way: Vector, gap: float, subject: str) -> NoGroundError:
        why = self.skyline.why_unknown(eye.up, _level(eye, way), gap)
        plain = ", or say that a plain lies beyond with lunco:layer:plainHeightM" * (why.kind == "terrain-edge")
        return NoGroundError(
            why.kind,
            f"cannot tell whether {subject} clears the ground: {gap / 1000:.3g} km that way, {why}; "
            f"add a wider, coarser dem layer{plain}",
        )


def landscape_of(surroundings: Surroundings) -> Landscape | None:
    return Landscape(surroundings) if surroundings.elevation else None


def check_footing(mission: Mission) -> Iterator[Diagnostic]:
    """A probe or a radio that stands still in the scene must be over the terrain."""
    found = mission.surroundings
    paths = dict.fromkeys((*found.probes, *(radio.path for radio in (*found.radios, *found.wifi))))
    if not (found.elevation and found.site in mission.entities and (frame := mission.site_frame())):
        return
    landscape = cache(lambda: Landscape(found))  # it loads the compiled loops, so only if one stands still
    for entity in (mission.entities[path] for path in paths if path in mission.entities):
        x, y, z = ((entity.pose.position - frame.centre) @ frame.axes).tolist()
        if not entity.body and found.place_of(entity.path) == found.site and not is_aloft(math.hypot(x, y, z)):
            try:
                landscape().eye((x, y, z), 0.0, may_be_away=False)
            except NoGroundError as problem:
                yield error(problem.kind, f"{entity.path}: {problem}", entity.origin.locate())


def _sight(eye: Eye, other: Eye | Vector) -> tuple[Vector, float, float]:
    """The way to it, its elevation, and how far to look."""
    target = other.point if isinstance(other, Eye) else other
    way, arc = minus(target, eye.point), angle_between(eye.up, target)
    # Samples are closest near an eye, so each of two takes its own half.
    reach = min(FARTHEST, 2 * MOON_RADIUS * math.tan(arc / (3.9 if isinstance(other, Eye) else 2)))
    return way, math.pi / 2 - angle_between(way, eye.up), reach


def _between(before: Sight, now: Sight, share: float) -> Sight:
    def mixed(old: Eye | Vector, new: Eye | Vector) -> Vector:
        first, last = (it.point if isinstance(it, Eye) else it for it in (old, new))
        return plus(first, minus(last, first), share)

    eye, other = map(mixed, before, now)
    return now[0].at(eye), now[1].at(other) if isinstance(now[1], Eye) else other


def _level(eye: Eye, way: Vector) -> Vector:
    return direction_of(plus(way, eye.up, -dot(way, eye.up))) or WORLD.axes[0]


def _drop(eye: Eye, reach: float) -> float:
    """The elevation of the smooth Moon at a distance."""
    return math.atan2((eye.floor or 0.0) - eye.height - reach * reach / (2 * MOON_RADIUS), reach)
