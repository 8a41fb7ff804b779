"""Notes where a shape or a raycast wheel went into another that did not stop it.

"It touched nothing" is then void. So is the motion that followed, if the scene has both as solid.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from luncosim_core.readings import Event
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.run.extremes import Extremes
from luncosim_runtime.run.port_graph import PortGraph
from luncosim_runtime.run.sweeps import DEPTH, Box, Sweep, Track, box_of, first_under
from luncosim_runtime.scene.mechanics import Collider, Pose, Shape
from luncosim_runtime.scene.vectors import cross, plus, scaled
from luncosim_runtime.scene.vehicles import RaycastWheel

_POSE = (*axes("position"), "quat_w", *axes("quat"))
_PLATE = 0.02  # metres
_MOST_KEPT = 1 << 18  # numbers. Tracks are looked at when a check asks, or when they come to this


class _Part(NamedTuple):
    path: str
    body: str
    shape: Shape
    wheel: RaycastWheel | None = None


class _Pair(NamedTuple):
    one: _Part  # it moves
    other: _Part
    prims: frozenset[str]  # whose touch it would have been
    why: str  # they cannot meet
    is_zone: bool = False
    is_inner: bool = False  # only "it touched nothing" is at stake, as with a strut and the hull that it slides into
    stops: frozenset[str] = frozenset()  # the bodies whose motion the touch would have changed
    is_leap: bool = False  # they do collide, unless the first is put past the other within a tick


class Passages:
    SAVED = ("_kept", "_is_read", "_found", "_parted")

    def __init__(self, graph: PortGraph, extremes: Extremes) -> None:
        self._graph, self._extremes = graph, extremes
        self._mechanics, self._slots = graph.assembly.mission.mechanics, graph.assembly.physics_slots
        self.watched: frozenset[str] = frozenset()  # the bodies, colliders and zones that a check may ask about
        self.followed: frozenset[str] = frozenset()  # the bodies whose motion it may ask about
        self.over_terrain: Callable[[float, float, float], float] = lambda _x, _y, _z: math.inf
        self._kept = bytearray()  # rows of a tick and `_columns`
        self._is_read = True
        self._found: dict[int, int] = {}  # by a pair's place: the first tick
        self._parted: set[int] = set()  # the pairs that have been clear of each other

    def feed(self, ticks: Ticks, rows: Values, _events: Sequence[Event], _curves: Curves) -> None:
        """A body that moves has a row at every tick."""
        if len(ticks) and self._pairs:
            self._kept += np.column_stack((ticks, rows[:, list(self._columns)])).tobytes()
            self._is_read = False
            if len(self._kept) > 8 * _MOST_KEPT:
                self._look()

    def first(self, prims: Collection[str], until: float, since: float = 0.0, *, inner: bool = True) -> str:
        """What one of those went into, or what went into it, between those ticks."""
        return self._first(lambda it: bool(it.prims.intersection(prims)) and (inner or not it.is_inner), since, until)

    def unstopped(self, bodies: Collection[str], until: float) -> str:
        """The solid that should have changed the motion of one of those by that tick."""
        return self._first(lambda it: not it.stops.isdisjoint(bodies), 0.0, math.floor(until))

    def _first(self, is_asked: Callable[[_Pair], bool], since: float, until: float) -> str:
        if not any(map(is_asked, self._pairs)):
            return ""
        self._look()
        for at, tick in sorted(self._found.items(), key=lambda it: it[::-1]):
            pair = self._pairs[at]
            if since <= tick <= math.ceil(until) and is_asked(pair):
                verb = "rolled into" if pair.one.wheel else "went through"
                time = tick * self._graph.assembly.mission.tick_s
                return f"{pair.one.path} {verb} {pair.other.path} at {time:.4g} s, {pair.why}"
        return ""

    def first_touch(self, prim: str) -> float:
        slot = self._slots.get((prim, "out", "contact"))
        return math.inf if slot is None else self._extremes.moved_at[slot] if self._extremes.is_zero(slot, -1) else 0.0

    def _look(self) -> None:
        if self._is_read:
            return
        rows = np.frombuffer(bytes(self._kept)).reshape(-1, 1 + len(self._columns))
        self._kept, self._is_read = bytearray(rows[-1].tobytes()), True
        rows = rows[np.append(True, np.diff(rows[:, 1:], axis=0).any(axis=1)) & np.isfinite(rows).all(axis=1)]
        track = cache(lambda body, wheel: self._track(body, wheel, rows))
        boxes: dict[int, Box] = {}
        for at, pair in enumerate(self._pairs):
            last = max(map(self.first_touch, pair.prims & self.watched)) if pair.is_inner else math.inf
            if at in self._found or not (count := int(rows[:, 0].searchsorted(last))):
                continue
            one, other = pair.one, pair.other
            is_terrain = other.shape.kind == "terrain"
            if not (other.body or is_terrain) and _is_far(one, other, track(one.body, one.wheel), boxes):
                self._parted.add(at)
                continue
            moves = track(one.body, one.wheel).rows(0, count)
            if other.body:
                moves = moves.seen_from(track(other.body, None).rows(0, count))
            if pair.is_leap:
                row = Sweep(one.shape, other.shape).first_leap(moves, track(one.body, None))
            elif is_terrain:
                row = first_under(one.shape, self.over_terrain, moves)
            else:
                row = self._first_inside(at, moves)
            if row is not None:
                self._found[at] = int(rows[row, 0])

    def _first_inside(self, at: int, moves: Track) -> int | None:
        """Shapes that start in each other must part first. Within a mechanism they may do as they like."""
        pair = self._pairs[at]
        sweep = Sweep(pair.one.shape, pair.other.shape)
        if pair.is_inner:
            return sweep.first_inside(moves) if moves.is_moving and not sweep.starts_within(DEPTH) else None
        start = 0 if pair.is_zone or at in self._parted or not sweep.starts_within(-DEPTH) else sweep.first_clear(moves)
        if start is None:
            return None
        self._parted.add(at)
        row = sweep.first_inside(moves.rows(start, None))
        return None if row is None else start + row

    def _track(self, body: str, wheel: RaycastWheel | None, rows: Values) -> Track:
        start = next(it.pose for it in self._mechanics.bodies if it.path == body)
        pose = rows[:, [self._columns[self._slots[body, "out", it]] for it in _POSE]]
        own, vector = np.array(start.axes).T[None], pose[:, None, 4:]
        twice = 2 * np.cross(vector, own)
        turns = (own + pose[:, None, 3:4] * twice + np.cross(vector, twice)).transpose(0, 2, 1)
        shifts = pose[:, :3] - turns @ start.position
        if wheel:
            shifts += turns @ wheel.up * rows[:, [self._columns[self._slots[wheel.path, "out", "compression"]]]]
        return Track(turns, shifts)

    @cached_property
    def _columns(self) -> dict[int, int]:
        """Each slot's place in a row that is kept."""
        parts = [part for it in self._pairs for part in (it.one, it.other) if part.body]
        keys = {(it.body, name) for it in parts for name in _POSE} | {
            (it.path, "compression") for it in parts if it.wheel
        }
        return {slot: at for at, slot in enumerate(sorted(self._slots[prim, "out", name] for prim, name in keys), 1)}

    @cached_property
    def _pairs(self) -> list[_Pair]:
        asked = self.watched | self.followed
        every = (*self._of_shapes(asked), *self._of_leaps(), *self._of_unsolid(), *self._of_wheels()) if asked else ()
        needed = (it for it in every if it.prims & self.watched or it.stops & self.followed)
        return [it for it in needed if not (it.one.wheel and it.other.shape.kind == "terrain")]

    def _of_shapes(self, asked: frozenset[str]) -> Iterator[_Pair]:
        touching, parts = self._graph.touching, {it.path: _part(it) for it in self._mechanics.colliders}
        for one, other, why in touching.barred(asked):
            own, its = parts[one.path], parts[other.path]
            prims = frozenset([other.path] if other.zone else [*own[:2], *its[:2]]) - {""}
            is_inner = other.body in self._mechanism(one.body)
            is_meant = is_inner or other.zone or touching.why_exempt(one, other, ())
            stops = frozenset(() if is_meant else (one.body, other.body)) - {""}
            yield _Pair(own, its, prims, f"since {why}; let the two collide", bool(other.zone), is_inner, stops)
        for body in (it for it in self._mechanics.bodies if it.path in asked):
            if touching.is_bare(body.path, self._mechanism(body.path)):
                yield from self._of_bare(body.path, Shape("sphere", body.pose, (DEPTH * 2,) * 3), {body.path})

    def _of_bare(self, body: str, shape: Shape, mechanism: Collection[str]) -> Iterator[_Pair]:
        why, own = f"since {body} has no collider; give it one", frozenset(mechanism)
        for solid in (it for it in self._mechanics.colliders if not (it.zone or it.body in own)):
            yield _Pair(_Part(body, body, shape), _part(solid), own, why, stops=own)

    def _of_leaps(self) -> Iterator[_Pair]:
        why = "within one tick, so no contact was found; move it there by a ramp, not a step"
        for body in (it for it in self._mechanics.bodies if it.kinematic):
            for one, other in self._graph.touching.pairs(body.path):
                if not self._graph.touching.why_exempt(one, other, ()):
                    prims, stops = frozenset((one.path, one.body, other.path, other.body)), frozenset([other.body])
                    yield _Pair(_part(one), _part(other), prims, why, stops=stops, is_leap=True)

    def _of_unsolid(self) -> Iterator[_Pair]:
        solids = [_part(it) for it in self._mechanics.colliders if not it.zone] if self.watched else []
        known = {"", *(it.path for it in self._mechanics.bodies)}
        for path, body, shape, why in (it for it in self._mechanics.unsolid if it[1] in known):
            for solid in (it for it in solids if it.body != body):
                one, other = (solid, _Part(path, body, shape)) if solid.body else (_Part(path, body, shape), solid)
                yield _Pair(one, other, frozenset([*one[:2], *other[:2]]) - {""}, why, is_inner=True)

    def _mechanism(self, body: str) -> Collection[str]:
        return self._graph.mechanisms.get(self._slots[body, "out", "position_x"], ())

    def _of_wheels(self) -> Iterator[_Pair]:
        """A wheel climbs what is lower than its hub, so its vehicle's run stands. What it clipped was still touched."""
        colliders, bodies = self._mechanics.colliders, {it.path for it in self._mechanics.bodies}
        for vehicle in self._mechanics.vehicles:
            own = frozenset(vehicle.bodies).union(it.path for it in colliders if it.body in vehicle.bodies)
            for wheel in (it for it in vehicle.wheels if isinstance(it, RaycastWheel) and it.carrier in bodies):
                whole, top = (_Part(wheel.path, wheel.carrier, it, wheel) for it in _shapes_of(wheel))
                for other in (it for it in colliders if it.path not in own):
                    yield from self._of_wheel(whole, top, own, other)
            rolling = [it for it in vehicle.wheels if isinstance(it, RaycastWheel) and it.carrier == vehicle.path]
            if rolling and vehicle.path in bodies and not any(it.body in own and not it.zone for it in colliders):
                yield from self._of_bare(vehicle.path, _deck_of(rolling), own)

    def _of_wheel(self, whole: _Part, top: _Part, own: frozenset[str], other: Collider) -> Iterator[_Pair]:
        its, prims = _Part(other.path, other.body, other.shape), frozenset((other.path, other.body)) - {""}
        if other.zone:
            why = "and a raycast wheel raises no event; make the zone tall enough to meet the hull"
            yield _Pair(whole, its, prims, why, is_zone=True)
            return
        why = "and a raycast wheel feels only what is under its hub; steer clear, or give the vehicle a collider there"
        is_meant = self._graph.touching.is_filtered(own, [other.path])
        yield _Pair(top, its, own | prims, why, stops=frozenset(() if is_meant else {*own, other.body} - {""}))
        if not other.body:
            yield _Pair(whole, its, prims, why, is_inner=True)


def _part(collider: Collider) -> _Part:
    return _Part(collider.path, collider.body, collider.shape)


def _deck_of(wheels: Sequence[RaycastWheel]) -> Shape:
    """The least that a vehicle with no collider has between its wheels: a plate that is level with their tops."""
    first = wheels[0]
    own = (first.forward, first.up, cross(first.forward, first.up))
    tops = np.array([plus(it.hub, scaled(it.up, it.radius)) for it in wheels]) @ np.array(own).T
    x, y, z = ((tops.min(axis=0) + tops.max(axis=0)) / 2 @ own).tolist()
    a, b, c = (np.ptp(tops, axis=0) / 2 + _PLATE).tolist()
    return Shape("box", Pose((x, y, z), own), (a, b, c))


def _is_far(one: _Part, other: _Part, moves: Track, boxes: dict[int, Box]) -> bool:
    """By the box about its whole track, which many static shapes are set against."""
    if id(one) not in boxes:
        own = box_of(one.shape)
        places = moves.of(own.middle)
        boxes[id(one)] = Box(
            (places.min(axis=0) + places.max(axis=0)) / 2, np.eye(3), np.ptp(places, axis=0) / 2 + own.radius
        )
    its = box_of(other.shape)
    return bool(boxes[id(one)].distances(its.middle[None])[0] > its.radius)


def _shapes_of(wheel: RaycastWheel) -> tuple[Shape, Shape]:
    """All of it, and what is above its hub."""
    axle, radius, half = cross(wheel.forward, wheel.up), wheel.radius, max(wheel.width / 2, DEPTH)
    pose = Pose(wheel.hub, (wheel.forward, wheel.up, axle))
    rim = (
        plus(scaled(wheel.forward, math.cos(it)), scaled(wheel.up, math.sin(it))) for it in np.linspace(0, math.pi, 9)
    )
    points = tuple(
        plus(plus(wheel.hub, scaled(it, radius)), scaled(axle, side)) for it in rim for side in (-half, half)
    )
    return Shape("cylinder", pose, (radius, radius, half)), Shape("hull", pose, points=points)
