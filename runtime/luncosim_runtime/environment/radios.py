"""Which radios see each other."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

from luncosim_runtime.cosim.events import EventBus
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.environment.discs import disc_of
from luncosim_runtime.environment.glimpses import Glimpses
from luncosim_runtime.environment.landscape import Eye, Landscape
from luncosim_runtime.environment.obstacles import SKYWARD, STATIC, Obstacles
from luncosim_runtime.environment.ports import ACQUIRED, LOST, link_port, link_source
from luncosim_runtime.environment.sky import MOON_TURN, Sky
from luncosim_runtime.environment.spots import Spot
from luncosim_runtime.environment.sweeps import Line, Sweep, bow_of, stays_negative
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.scene.footing import NEAR_M
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.surroundings import MOON, RADII, Anchor, Radio
from luncosim_runtime.scene.vectors import ZERO, angle_between, bearing, into, minus, plus, scaled, unit
from luncosim_runtime.terrain.ground import NoGroundError

_DEEPEST_GROUND = 20_000.0  # below the highest
_SLIGHT, _UNSEEN = math.radians(0.01), math.radians(3)  # margins: the least, and one that is not worked out
_GRAZE = 1e-3  # metres by which a line may cut a globe, since an end may be exactly on it


class Path(NamedTuple):
    """Between two radios, which go by their place in the list."""

    ends: tuple[int, int]
    is_up: bool
    length: float
    elevations: tuple[float, float]  # of the other end, as each sees it
    places: "tuple[_End, _End]"


class _End(NamedTuple):
    radio: Radio
    spot: Spot
    position: Vector
    in_sky: Vector
    is_on_curve: bool
    is_aloft: bool
    eye: Eye | None


class Radios:
    def __init__(
        self,
        radios: Sequence[Radio],
        spot_of: Callable[[str], Spot],
        sky: Sky,
        obstacles: Sequence[Obstacles],
        landscape: Landscape | None,
        *,
        is_round: bool,
        glimpses: Glimpses | None = None,
    ) -> None:
        self._glimpses = glimpses
        self.radios = radios
        self._spots = [spot_of(radio.path) for radio in radios]
        self._sky = sky
        self._turns = {spot: sky.fastest_turn([spot.place]) for spot in self._spots}
        self._obstacles, self._landscape, self._is_round = obstacles, landscape, is_round

    def paths(self, up: Container[tuple[int, int]] | None = None) -> Iterator[Path]:
        """`up` has the links that are up, if that is known."""
        return self._paths(self._ends(), up)

    def is_steady(self, sweep: Sweep, paths: Sequence[Path]) -> bool:
        """Whether no link came and went on the way to these paths."""
        return all(self._is_steady(sweep, *it.places, it) for it in paths)

    def _is_steady(self, sweep: Sweep, a: _End, b: _End, path: Path) -> bool:
        """It is if one thing cuts it all the way, or if nothing may."""
        if not (talks(a.radio, b.radio) and talks(b.radio, a.radio)):
            return True
        cuts = set()
        for cut in self._cuts(sweep, a, b, path):
            if cut:
                return True
            cuts.add(cut)
        return None not in cuts

    def _cuts(self, sweep: Sweep, a: _End, b: _End, path: Path) -> Iterator[bool | None]:
        """Whether each thing that can cut a link does so all through a stride. None if that may change."""
        moved = sum(math.dist(sweep.origin(end.spot), end.position) for end in (a, b))
        if a.spot.place != b.spot.place:
            yield from self._cuts_in_sky(sweep, a, b, path)
        elif moved:
            swing = moved / max(path.length - moved, _GRAZE) + moved / RADII[MOON]
            for end, elevation in zip((a, b), path.elevations, strict=True):
                yield None if abs(path.length - end.radio.reach) < moved else path.length > end.radio.reach
                if _has_mask(end) and (least := end.radio.least_elevation) > -math.pi / 2:
                    yield None if abs(elevation - least) < swing else elevation < least
        near, far = (a, b) if a.spot.is_in_scene else (b, a)
        if near.spot.is_in_scene and any(self._obstacles):
            lines = self._lines(sweep, near, far, path.length)
            but = STATIC if near.is_aloft and far.is_aloft and self._is_round else frozenset()
            yield from (its.always_stop(sweep, *lines, but) for its in self._obstacles)
        for end, other in ((a, b), (b, a)) if moved or not (a.eye and b.eye) else ():
            if end.eye and self._landscape:
                was = sweep.eye(other.spot, other.eye) if other.eye else sweep.from_moon(other.spot)
                target = other.eye or self._sky.frame(MOON).inside(other.in_sky)
                sights = (sweep.eye(end.spot, end.eye), was), (end.eye, target)
                if not path.is_up:
                    yield self._landscape.keeps_its_side(*sights)
                elif not self._landscape.stays_clear(*sights):
                    yield None

    def _cuts_in_sky(self, sweep: Sweep, a: _End, b: _End, path: Path) -> Iterator[bool | None]:
        """Reach, masks and globes, for ends that the sky carries. Each goes along an arc, which sags from its chord."""
        skies, places = (sweep.sky, self._sky), [(sweep.in_sky(it.spot), it.in_sky) for it in (a, b)]
        bodies = [getattr(it.spot.placement, "body", MOON) for it in (a, b)]
        turns = [self._turns[it.spot] * sweep.seconds for it in (a, b)]
        arms = (math.dist(it.in_sky, self._sky.centre(body)) for it, body in zip((a, b), bodies, strict=True))
        sag = sum(arm * turn**2 for arm, turn in zip(arms, turns, strict=True)) / 4
        sag += path.length * (MOON_TURN * sweep.seconds) ** 2 / 4
        spans, length = [minus(far, near) for near, far in zip(*places, strict=True)], max(path.length, _GRAZE)
        shift = math.dist(*spans)
        if (reach := min(a.radio.reach, b.radio.reach)) < math.inf:
            yield stays_negative(reach - math.hypot(*spans[0]), reach - path.length, sag + shift**2 / length / 4)

        def dips(at: int, body: int, edge: Callable[[float], float]) -> bool | None:
            """Whether the line from that end is nearer to a body's centre than the edge, at its distance."""
            downs = [minus(sky.centre(body), place) for sky, place in zip(skies, places[at], strict=True)]
            angles = [angle_between(down, scaled(it, 1 - 2 * at)) for down, it in zip(downs, spans, strict=True)]
            before, after = (angle - edge(math.hypot(*down)) for angle, down in zip(angles, downs, strict=True))
            swing = shift / length + max(angle_between(*downs), turns[at] * (body == bodies[at]))
            return stays_negative(before, after, bow_of(swing, angles[1]) + sag / length)

        for at, end in enumerate((a, b)):
            if isinstance(end.spot.placement, Anchor) and (least := end.radio.least_elevation) > -math.pi / 2:
                yield dips(at, bodies[at], partial(_mask_edge, least))
        for body, radius in self._radii(a, b).items():
            at = math.dist(b.in_sky, self._sky.centre(body)) < math.dist(a.in_sky, self._sky.centre(body))
            yield dips(at, body, partial(_limb_edge, radius))

    def _lines(self, sweep: Sweep, near: _End, far: _End, length: float) -> tuple[Line, Line, float]:
        """In the scene, at the start and the end of a stride, and how far the sky may have turned it besides."""
        origin = sweep.origin(near.spot)
        if far.spot.is_in_scene:
            return Line(origin, sweep.origin(far.spot)), Line(near.position, far.position), 0.0
        way = into(self._sky.frame(near.spot.place).axes, unit(minus(far.in_sky, near.in_sky)))
        end = plus(near.position, way, min(length, SKYWARD))
        arm = math.dist(far.in_sky, self._sky.centre(getattr(far.spot.placement, "body", MOON)))
        rate = 0.0 if far.spot.on_moon else MOON_TURN + 2 * self._turns[far.spot] * arm / length
        return (
            Line(origin, end),
            Line(near.position, end),
            rate * sweep.seconds + math.dist(origin, near.position) / length,
        )

    def margin(self, gain: float) -> float:
        """For two radios: about how far the line must turn before the link changes. It is positive if that is up.

        An angle at an end on the Moon counts `gain` times, since the line may turn more slowly there.
        """
        a, b = ends = self._ends()
        (path,) = self._paths(ends)
        angles = []
        for end, other, elevation in zip((a, b), (b, a), path.elevations, strict=True):
            angles.append((end.radio.reach - path.length) / max(path.length, _GRAZE) / 2)
            if isinstance(anchor := end.spot.placement, Anchor):
                weight = gain if end.spot.on_moon else 1.0
                angles.append(weight * (elevation - end.radio.least_elevation))
                if end.eye and self._landscape and not other.eye:
                    angles.append(
                        weight * self._landscape.clearance(end.eye, self._sky.frame(MOON).inside(other.in_sky))
                    )
                elif not (end.eye or end.is_aloft) and end.spot.place != other.spot.place:
                    angles.append(weight * elevation if anchor.body != MOON or not other.spot.on_moon else _UNSEEN)
        if (a.eye and b.eye) or not all(isinstance(end.spot.placement, Anchor) for end in ends):
            angles.append(self._limb_angle(a, b))
        least = min(angles)
        return max(least, _SLIGHT) if path.is_up else min(least, -_SLIGHT)

    def _limb_angle(self, a: _End, b: _End) -> float:
        """How far the line is clear of each globe that neither end stands on."""
        stood_on = {end.spot.placement.body for end in (a, b) if isinstance(end.spot.placement, Anchor)}
        angles = [_UNSEEN if a.eye and b.eye else math.pi]
        for body in RADII.keys() - stood_on:
            near, far = sorted((a.in_sky, b.in_sky), key=partial(math.dist, self._sky.centre(body)))
            disc = disc_of(body, minus(self._sky.centre(body), near))
            angles.append(angle_between(disc.way, minus(far, near)) - disc.radius)
        return min(angles)

    def _ends(self) -> list[_End]:
        positions = [spot.position() for spot in self._spots]
        # Even a scene with flat ground is flat only near its site.
        on_curve = [
            spot.on_moon
            and (self._is_round or spot.is_on_globe or math.hypot(*spot.from_anchor(position)[::2]) > NEAR_M)
            for spot, position in zip(self._spots, positions, strict=True)
        ]
        has_far_ends = self._is_round or any(on_curve) or len({spot.place for spot in self._spots}) > 1
        ends = []
        for radio, spot, position, is_curved in zip(self.radios, self._spots, positions, on_curve, strict=True):
            in_sky = spot.in_sky(position) if has_far_ends and spot.place else ZERO
            is_aloft = has_far_ends and spot.is_aloft(position)
            ends.append(
                _End(radio, spot, position, in_sky, bool(is_curved), is_aloft, spot.eye(self._landscape, position))
            )
        return ends

    def _paths(self, ends: list[_End], up: Container[tuple[int, int]] | None = None) -> Iterator[Path]:
        for (first, a), (second, b) in combinations(enumerate(ends), 2):
            is_flat = a.spot.place == b.spot.place and not (a.is_on_curve or b.is_on_curve)
            if a.spot.place == b.spot.place:
                span = minus(b.position, a.position)
                ways = span, scaled(span, -1.0)
            elif a.spot.place and b.spot.place:
                span = minus(b.in_sky, a.in_sky)
                ways = (
                    into(self._sky.frame(a.spot.place).axes, span),
                    into(self._sky.frame(b.spot.place).axes, scaled(span, -1.0)),
                )
            else:
                continue
            if is_flat:
                elevations = bearing(ways[0])[1], bearing(ways[1])[1]
            else:
                elevations = self._elevation(a, ways[0]), self._elevation(b, ways[1])
            length = math.hypot(*span)
            if up is not None:
                yield Path((first, second), (first, second) in up, length, elevations, (a, b))
                continue
            near = (a, ways[0]) if a.spot.is_in_scene and not (a.is_aloft and b.spot.is_in_scene) else (b, ways[1])
            is_up = (
                _accepts(a, b, length, elevations[0])
                and _accepts(b, a, length, elevations[1])
                and (is_flat or not self._is_behind_a_globe(a, b))
                and not self._is_obstructed(*near, length, f"{first} {second}")
                and not self._is_behind_terrain(a, b)
            )
            yield Path((first, second), is_up, length, elevations, (a, b))

    def _elevation(self, end: _End, way: Vector) -> float:
        """Above the level where the radio is, which tilts away from its anchor's with distance."""
        if not isinstance(anchor := end.spot.placement, Anchor):
            return bearing(way)[1]
        up = into(self._sky.frame(end.spot.place).axes, minus(end.in_sky, self._sky.centre(anchor.body)))
        return math.pi / 2 - angle_between(way, up)

    def _is_behind_a_globe(self, a: _End, b: _End) -> bool:
        return self._sky.hidden_by(a.in_sky, b.in_sky, self._radii(a, b)) is not None

    def _radii(self, *ends: _End) -> dict[int, float]:
        """A globe is no higher than an end that stands on it, and is level with the scene's anchor."""
        floors: dict[int, list[float]] = {body: [] for body in RADII}
        for end in ends:
            if isinstance(anchor := end.spot.placement, Anchor) and not end.is_aloft:
                level = RADII[anchor.body] + (anchor.height if end.spot.is_in_scene else anchor.level)
                floors[anchor.body].append(min(level, math.dist(end.in_sky, self._sky.centre(anchor.body))) - _GRAZE)
        radii = {body: min(levels, default=RADII[body]) for body, levels in floors.items()}
        if any(end.eye for end in ends):  # the terrain decides, and none of it is lower than this
            radii[MOON] -= _DEEPEST_GROUND
        return radii

    def _is_behind_terrain(self, a: _End, b: _End) -> bool:
        if not (self._landscape and (a.eye or b.eye)):
            return False
        try:
            return self._landscape.parts(*(end.eye or self._sky.frame(MOON).inside(end.in_sky) for end in (a, b)))
        except NoGroundError as problem:
            raise (a if a.eye else b).spot.fault(problem) from None

    def _is_obstructed(self, end: _End, way: Vector, length: float, link: str) -> bool:
        """What is fixed in the scene, such as an endless plane, does not follow the Moon's curve up to an orbit."""
        but = STATIC if end.is_aloft and self._is_round else frozenset()
        if not end.spot.is_in_scene:
            return False
        line = end.position, unit(way), length, but
        passed = self._glimpses and self._glimpses.passed(link, self._obstacles, *line)
        return passed(unit(way)) if passed else any(its.stop(*line) for its in self._obstacles)


def _mask_edge(least: float, _distance: float) -> float:
    return math.pi / 2 + least


def _limb_edge(radius: float, distance: float) -> float:
    return math.asin(radius / max(radius, distance))


def _accepts(end: _End, other: _End, length: float, elevation: float) -> bool:
    is_high_enough = elevation >= end.radio.least_elevation or not _has_mask(end)
    return length <= end.radio.reach and is_high_enough and talks(end.radio, other.radio)


def _has_mask(end: _End) -> bool:
    return end.spot.placement is None or isinstance(end.spot.placement, Anchor)


def talks(radio: Radio, other: Radio) -> bool:
    return not radio.peers or other.role in radio.peers


class RadioLinks:
    """The radios' ports and events."""

    SAVED = ("up", "_announced")

    def __init__(self, mission: Mission, table: PortTable, slots: Slots, bus: EventBus, radios: Radios) -> None:
        self.radios = radios
        self.up: dict[tuple[int, int], float] = {}  # the length of each link, by its ends
        self._announced: set[tuple[int, int]] = set()
        self._mission = mission
        self._cells = table.cells
        self._bus = bus
        roles = {radio.role for radio in radios.radios}
        self._slots = [
            {
                role: tuple(
                    slots.get((radio.path, "out", link_port(role, name)))
                    for name in ("connected", "range_m", "elevation_deg")
                )
                for role in roles
            }
            for radio in radios.radios
        ]

    def sweep(self, is_calm: bool = False) -> list[Path]:
        """In a calm, no link has come or gone."""
        paths = list(self.radios.paths(self.up if is_calm else None))
        radios, self.up = self.radios.radios, {}
        choices = defaultdict(list)
        for (first, second), is_up, length, elevations, _ in paths:
            if is_up:
                self.up[first, second] = length
            choices[self._slots[first][radios[second].role]].append((not is_up, length, elevations[0]))
            choices[self._slots[second][radios[first].role]].append((not is_up, length, elevations[1]))
        for slots, peers in choices.items():
            is_down, length, elevation = min(peers)
            for slot, value in zip(slots, (float(not is_down), length, math.degrees(elevation)), strict=True):
                if slot is not None:
                    self._cells[slot] = value
        return paths

    def announce(self) -> None:
        for ends in sorted(self.up.keys() ^ self._announced):
            paths = [self.radios.radios[end].path for end in ends]
            source = link_source(self._mission, paths)
            ids = "-".join(str(self._mission.entities[path].id) for path in paths)
            self._bus.raise_event(ACQUIRED if ends in self.up else LOST, source, ids)
        self._announced = set(self.up)
