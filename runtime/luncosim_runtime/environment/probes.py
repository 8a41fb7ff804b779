"""What a probe sees of the Sun and the Earth."""

import math
from struct import Struct

from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.environment.discs import Disc, clear_part, disc_of, share_above, uneclipsed
from luncosim_runtime.environment.glimpses import Glimpses
from luncosim_runtime.environment.landscape import Eye, Landscape
from luncosim_runtime.environment.obstacles import SKYWARD, STATIC, Obstacles, unshading
from luncosim_runtime.environment.sky import Sky
from luncosim_runtime.environment.spots import Spot
from luncosim_runtime.environment.sweeps import Line, Sweep, bow_of, stays_negative
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.scene.ephemeris import AU
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.surroundings import EARTH, MOON, RADII, SUN, Anchor
from luncosim_runtime.scene.vectors import (
    UP,
    ZERO,
    angle_between,
    bearing,
    cross,
    into,
    minus,
    out_of,
    plus,
    pointing,
    scaled,
    turned,
    unit,
)
from luncosim_runtime.terrain.ground import NoGroundError

SOLAR_CONSTANT = 1361.0  # W/m2 at 1 au
_MOUNTS = Struct("6d")  # they have consecutive slots, in the order of the port table
_HEIGHTS = 9  # at which a disc that a shape partly hides is held steady
_CURVE = 1.05  # how much further than from its start a way may lie from its end, in between
_NEAR = math.radians(1)  # of two rims, which is ten times what the sky turns in a stride
_THE_SUN = "the Sun"
_MEAN_SUN = disc_of(SUN, (AU, 0.0, 0.0)).radius
# A disc, its way at the last look, the vertical, the horizon or an eye, where that cuts it, and the bodies left out.
Seen = tuple[Disc, Vector, Vector, float | Eye, float, frozenset[str]]


def _is_near(disc: Disc, cover: Disc) -> bool:
    return (
        cover.distance < disc.distance and abs(angle_between(disc.way, cover.way) - cover.radius) < disc.radius + _NEAR
    )


def _may_graze(was: Vector, disc: Disc, before: Disc, cover: Disc) -> bool:
    """Whether a cover may begin or cease to touch a disc, or to hide all that it can, as both move in a stride."""
    start, end = angle_between(was, before.way), angle_between(disc.way, cover.way)
    bow = bow_of(angle_between(was, disc.way) + angle_between(before.way, cover.way), end)
    return any(
        stays_negative(start - abs(before.radius + rim), end - abs(cover.radius + rim), bow) is None
        for rim in (disc.radius, -disc.radius)
    )


class SkyProbe:
    SAVED = ("_sun", "_earth", "_sun_share")

    def __init__(
        self,
        mission: Mission,
        table: PortTable,
        slots: Slots,
        sky: Sky,
        spot: Spot,
        obstacles: Obstacles,
        landscape: Landscape | None,
        glimpses: Glimpses | None,
    ) -> None:
        path = spot.path
        self._spot = spot
        self.is_carried = spot.carrier is not None
        self._sky = sky
        self._cells = table.cells
        self._obstacles, self._landscape, self._glimpses = obstacles, landscape, glimpses
        self._is_round = mission.is_round
        self._has_weight = any(mission.mechanics.gravity)
        self._mounts = slots[path, "out", "sun_mount_x"] * table.cells.itemsize
        self._slots = {name: slots[path, "out", name] for name in table.readable(path) if (path, "out", name) in slots}
        self.own = unshading(mission, path)
        self._sun = self._earth = ZERO
        self._sun_share = 0.0

    def look(self, light: tuple[float, float] | None, sweep: Sweep | None = None) -> list[Seen]:
        """Find the Sun and the Earth, and what hides them. The light's angles, if given, stand in for the Sun's."""
        spot, sky = self._spot, self._sky
        position = spot.position()
        seen: list[Seen] = []
        covers: list[Disc] = []
        up = UP
        horizon: float | Eye = 0.0 if self._has_weight else -math.inf
        is_aloft = spot.is_aloft(position)
        ignored = self.own | STATIC if is_aloft and self._is_round else self.own
        if spot.placement:
            spot.require_clear(self._landscape, position)
            discs = self._discs(sky, eye := spot.in_sky(position))
            below = max((MOON, EARTH), key=lambda body: discs[body].radius)
            up, horizon, covers = scaled(discs[below].way, -1.0), -math.inf, list(discs.values())
            if isinstance(spot.placement, Anchor) and not is_aloft:  # with no terrain, the ground is level with it
                radius = RADII[below] + spot.placement.height
                level = -math.acos(radius / max(radius, math.dist(eye, sky.centre(below))))
                horizon = spot.eye(self._landscape, position) or level
                covers.remove(discs[below])
            earth = discs[EARTH]
            share = (
                1.0 if below == EARTH else self._share(position, earth, "the Earth", up, horizon, ignored, seen, sweep)
            )
            self._earth = earth.way
            self._show("earth", earth.way, up, share * uneclipsed(earth, covers))
        if light and spot.is_in_scene:
            sun, distance, covers = Disc(pointing(*light), _MEAN_SUN, AU), AU, [discs[MOON]] if is_aloft else []
        elif spot.placement:
            sun, distance = discs[SUN], math.dist(sky.centre(SUN), eye)
        else:
            return seen
        share = self._share(position, sun, _THE_SUN, up, horizon, ignored, seen, sweep) * uneclipsed(sun, covers)
        self._sun, self._sun_share = sun.way, share
        self._show("sun", sun.way, up, share)
        self._cells[self._slots["sun_irradiance"]] = share * SOLAR_CONSTANT * (AU / distance) ** 2
        return seen

    def is_steady(self, sweep: Sweep, seen: list[Seen]) -> bool:
        """Whether no shadow came and went on the way to that look."""
        spot, landscape = self._spot, self._landscape
        position = spot.position()
        origin = position if sweep.is_still else sweep.origin(spot)
        discs = self._discs(self._sky, spot.in_sky(position)) if spot.placement else {}
        for disc, was, up, eye, low, ignored in seen:
            for body, cover in discs.items():
                if _is_near(disc, cover) and _may_graze(
                    was, disc, self._discs(sweep.sky, sweep.in_sky(spot))[body], cover
                ):
                    return False
            if not isinstance(eye, Eye) and eye > -math.inf:
                level = Disc(scaled(up, -1.0), math.pi / 2 + eye, 0.0)
                if _is_near(disc, level) and _may_graze(was, disc, level, level):
                    return False
            if isinstance(eye, Eye):
                assert landscape and spot.on_moon
                old, new = (plus(eye.point, out_of(spot.on_moon.axes, it), disc.distance) for it in (was, disc.way))
                if landscape.keeps_its_side((sweep.eye(spot, eye), old), (eye, new), disc.radius) is None:
                    return False
            if low >= 1 or not (spot.is_in_scene and self._obstacles):
                continue
            turn = _CURVE * angle_between(was, disc.way)
            if self._obstacles.is_plain(sweep, position, disc.way, disc.radius + turn, ignored):
                continue
            upward = unit(cross(cross(disc.way, up), disc.way))
            for count in (2, _HEIGHTS):
                answers = set()
                for step in range(count):
                    way = turned(disc.way, upward, (low + (1 - low) * step / (count - 1)) * disc.radius)
                    before, now = (Line(it, plus(it, way, SKYWARD)) for it in (origin, position))
                    answers.add(self._obstacles.always_stop(sweep, before, now, turn, ignored))
                if None in answers:
                    return False
                if len(answers) == 1:
                    break
        return True

    def follow(self, light: tuple[float, float] | None) -> None:
        """Between looks, only the light's direction changes."""
        if light and self._spot.is_in_scene:
            self._sun = pointing(*light)

    def publish(self) -> None:
        spot, sun, earth = self._spot, scaled(self._sun, self._sun_share), self._earth
        if spot.carrier:
            axes = spot.carrier.axes()
            sun, earth = into(axes, sun), into(axes, earth)
        (a, b, c), (x, y, z) = into(spot.axes, sun), into(spot.axes, earth)
        # Adding zero clears a negative zero, which would swing an atan2 by half a turn.
        _MOUNTS.pack_into(self._cells, self._mounts, a + 0.0, b + 0.0, c + 0.0, x + 0.0, y + 0.0, z + 0.0)

    def _discs(self, sky: Sky, eye: Vector) -> dict[int, Disc]:
        axes = sky.frame(self._spot.place).axes
        return {body: disc_of(body, into(axes, minus(sky.centre(body), eye))) for body in RADII}

    def _show(self, name: str, way: Vector, up: Vector, share: float) -> None:
        cells, slots = self._cells, self._slots
        cells[slots[f"{name}_azimuth"]] = bearing(way)[0]
        cells[slots[f"{name}_elevation"]] = math.pi / 2 - angle_between(way, up)
        cells[slots[f"{name}_visible"]] = share

    def _share(
        self,
        position: Vector,
        disc: Disc,
        name: str,
        up: Vector,
        horizon: float | Eye,
        ignored: frozenset[str],
        seen: list[Seen],
        sweep: Sweep | None,
    ) -> float:
        """How much of a disc shows. An edge that crosses it is taken to be level."""
        eye = horizon
        if isinstance(horizon, Eye):
            assert self._landscape and self._spot.on_moon
            try:
                horizon = self._landscape.horizon(horizon, out_of(self._spot.on_moon.axes, disc.way), disc.radius, name)
            except NoGroundError as problem:
                raise self._spot.fault(problem) from None
        elevation = math.pi / 2 - angle_between(disc.way, up)
        low, high = max(-1.0, (horizon - elevation) / disc.radius), 1.0
        seen.append((disc, self._sun if name == _THE_SUN else self._earth, up, eye, low, ignored))
        if low >= high:
            return 0.0
        if not (self._spot.is_in_scene and self._obstacles):
            return share_above(low)
        sight = self._spot.path + name, [self._obstacles], position, disc.way, SKYWARD, ignored
        passed = self._glimpses and self._glimpses.passed(*sight)
        if sweep and (stops := self._obstacles.all_stop(sweep, position, disc.way, disc.radius, ignored)) is not None:
            return 0.0 if stops else share_above(low)
        upward = unit(cross(cross(disc.way, up), disc.way))

        def is_hidden(height: float) -> bool:
            way = turned(disc.way, upward, height * disc.radius)
            return passed(way) if passed else self._obstacles.stop(position, way, SKYWARD, ignored)

        low, high = clear_part(low, high, is_hidden)
        return share_above(low) - share_above(high)
