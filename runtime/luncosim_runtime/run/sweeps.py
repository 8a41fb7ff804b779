"""Where a shape that moves along a track first lies inside another."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.scene.mechanics import Pose, Shape

DEPTH = 1e-3  # metres: less is no overlap
_LONGEST_STEP = 0.02  # metres, between two looks at shapes that all but touch
_SHEET = 1e-4  # metres: half the thickness that a triangle is given
_ROWS = 32  # of a track, that are set against a mesh together


class Track(NamedTuple):
    """What has become of the world's frame at each row: a turn about its origin, and then a shift."""

    turns: Values
    shifts: Values

    def of(self, point: Values) -> Values:
        return np.asarray(self.turns @ point + self.shifts)

    def rows(self, start: int, stop: int | None) -> "Track":
        return Track(self.turns[start:stop], self.shifts[start:stop])

    @property
    def is_moving(self) -> bool:
        return bool(max(np.abs(self.turns - np.eye(3)).max(), np.abs(self.shifts).max()) > 1e-5)

    def seen_from(self, other: "Track") -> "Track":
        back = other.turns.transpose(0, 2, 1)
        return Track(back @ self.turns, np.einsum("nij,nj->ni", back, self.shifts - other.shifts))


class Box(NamedTuple):
    """About a shape as it starts, along its own axes. A plane's has no end but its top."""

    middle: Values
    axes: Values
    half: Values

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.half))

    @property
    def corners(self) -> Values:
        return np.asarray(np.array(list(product((-1, 1), repeat=3))) * self.half @ self.axes + self.middle)

    def distances(self, points: Values) -> Values:
        local = (points - self.middle) @ self.axes.T
        beyond = np.abs(local) - self.half if np.isfinite(self.half[0]) else local[:, 2:]
        return np.asarray(np.linalg.norm(np.maximum(beyond, 0), axis=1))


def box_of(shape: Shape) -> Box:
    axes, middle = np.array(shape.pose.axes), np.array(shape.pose.position)
    if shape.points:
        local = np.array(shape.points) @ axes.T
        return Box((local.min(axis=0) + local.max(axis=0)) / 2 @ axes, axes, np.ptp(local, axis=0) / 2)
    if shape.kind == "plane":
        return Box(middle, axes, np.full(3, np.inf))
    return Box(middle, axes, np.add(shape.half_size, (0.0, 0.0, shape.half_size[0] * (shape.kind == "capsule"))))


class Sweep:
    """The first shape moves along a track, and the other stays. Exact gaps are sought only where their boxes near."""

    def __init__(self, one: Shape, other: Shape) -> None:
        self._shapes, self._own, self._its = (one, other), box_of(one), box_of(other)

    def starts_within(self, gap: float) -> bool:
        is_near = self._its.distances(self._own.middle[None])[0] < self._own.radius + gap
        return bool(is_near) and self._is_within(gap, Track(np.eye(3)[None], np.zeros((1, 3))))

    def first_clear(self, track: Track) -> int | None:
        rows = _spaced(track.of(self._own.middle), _LONGEST_STEP)
        return next((row for row in rows if not self._is_within(_LONGEST_STEP, track.rows(row, row + 1))), None)

    def first_leap(self, track: Track, own: Track) -> int | None:
        """The row by which it had gone in and out again, in one long step of its `own` track."""
        steps = _steps(self._own, own)
        is_near = self._its.distances(track.of(self._own.middle)) < self._own.radius + _steps(self._own, track)
        for row in np.flatnonzero(is_near & (steps > min(self._own.half.min(), self._its.half.min()))).tolist():
            is_clear = not any(self._is_within(0.0, track.rows(it, it + 1)) for it in (row - 1, row))
            if is_clear and self.first_inside(track.rows(row - 1, row + 1)) is not None:
                return int(row)
        return None

    def _is_within(self, gap: float, place: Track) -> bool:
        """A mesh has no gap, and must be cut."""
        if self._shapes[1].kind == "mesh":
            return self._first_across(place) is not None
        return self._gap(place.turns[0], place.shifts[0]) < gap

    def _first_across(self, track: Track) -> int | None:
        """A mesh has no inside. Each triangle whose plane cuts the shape's box is tried as a thin solid."""
        corners, normals, lows, highs = _triangles(self._shapes[1])
        own = self._own.corners
        for start in range(0, max(len(track.turns) - 1, 1), _ROWS):
            part = track.rows(start, start + _ROWS + 1)
            points = (own @ part.turns.transpose(0, 2, 1) + part.shifts[:, None]).reshape(-1, 3)
            near = np.flatnonzero(((lows < points.max(axis=0)) & (highs > points.min(axis=0))).all(axis=1))
            heights = points @ normals[near].T - (corners[near, 0] * normals[near]).sum(axis=1)
            cut = near[(heights.min(axis=0) < -DEPTH) & (heights.max(axis=0) > DEPTH)]
            rows = (Sweep(self._shapes[0], _sheet(corners[it], normals[it])).first_inside(part) for it in cut)
            if found := [it for it in rows if it is not None]:
                return start + min(found)
        return None

    def first_inside(self, track: Track) -> int | None:
        """The row by which it was."""
        own, places = self._own, track.of(self._own.middle)
        steps = _steps(own, track)
        near = np.flatnonzero(self._its.distances(places) < own.radius + steps)
        if len(near) and self._shapes[1].kind == "mesh":
            return self._first_across(track)
        travels, least = np.cumsum(steps), min(max(float(own.half.min()) / 2, DEPTH), _LONGEST_STEP)
        travel, ends = 0.0, travels[near]
        # No point of it moves further than its travel, so it is safe to go on by the gap.
        while (at := int(ends.searchsorted(travel))) < len(near):
            row, last = int(near[at]), max(int(near[at]) - 1, 0)
            travel = max(travel, travels[last])
            share = (travel - travels[last]) / steps[row] if steps[row] else 1.0
            left, _, right = np.linalg.svd(track.turns[last] + share * (track.turns[row] - track.turns[last]))
            turn, place = left @ right, places[last] + share * (places[row] - places[last])
            if (distance := self._gap(turn, place - turn @ own.middle)) < -DEPTH:
                return row
            if travel >= ends[-1]:
                break
            travel = min(travel + max(distance, least), ends[-1])
        return None

    @cached_property
    def _gap(self) -> Callable[[Values, Values], float]:
        from luncosim_runtime.physics.spatial.gaps import gap_between  # a planar run seldom needs MuJoCo

        return gap_between(*self._shapes).after


def first_under(shape: Shape, height: Callable[[float, float, float], float], track: Track) -> int | None:
    """The row by which it was under the terrain, unless it started there."""
    box = box_of(shape)
    middles, least = track.of(box.middle), float(box.half.min())
    points = np.array(shape.points) if shape.points else box.corners if shape.kind == "box" else None

    def is_under(turn: Values, shift: Values) -> bool:
        lowest = box.middle - least * turn[1] if points is None else points[(points @ turn[1]).argmin()]
        return height(*(turn @ lowest + shift).tolist()) < -DEPTH

    rows = () if height(*box.middle.tolist()) < 0 else _spaced(middles, max(least, _LONGEST_STEP))
    if least <= 2 * DEPTH or is_under(np.eye(3), np.array([0.0, -_LONGEST_STEP, 0.0])):  # it stands on the ground
        return next((row for row in rows if height(*middles[row].tolist()) < -DEPTH), None)
    return next((row for row in rows if is_under(track.turns[row], track.shifts[row])), None)


def _steps(box: Box, track: Track) -> Values:
    """The most that any point of it moves on the way to each row."""
    places = track.of(box.middle)
    turned = np.linalg.norm(np.diff(track.turns, axis=0, prepend=track.turns[:1]), axis=(1, 2)) / np.sqrt(2)
    return np.asarray(np.linalg.norm(np.diff(places, axis=0, prepend=places[:1]), axis=1) + box.radius * turned)


@lru_cache(maxsize=16)
def _triangles(mesh: Shape) -> tuple[Values, Values, Values, Values]:
    """The corners and the normals of those with an area, and the least and the most of their coordinates."""
    corners = np.array(mesh.points)[np.array(mesh.triangles, np.intp).reshape(-1, 3)]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    sizes = np.linalg.norm(normals, axis=1)
    kept = sizes > DEPTH * np.ptp(corners, axis=1).max(axis=1)
    return corners[kept], normals[kept] / sizes[kept, None], corners[kept].min(axis=1), corners[kept].max(axis=1)


def _sheet(corners: Values, normal: Values) -> Shape:
    along = (corners[1] - corners[0]) / np.linalg.norm(corners[1] - corners[0])
    rows = np.vstack([along, np.cross(normal, along), normal, corners + _SHEET * normal, corners - _SHEET * normal])
    x, y, z, *points = ((a, b, c) for a, b, c in rows.tolist())
    return Shape("hull", Pose(points[0], (x, y, z)), points=tuple(points))


def _spaced(places: Values, step: float) -> Iterator[int]:
    travels = np.cumsum(np.linalg.norm(np.diff(places, axis=0, prepend=places[:1]), axis=1))
    yield from np.unique(travels // step, return_index=True)[1].tolist()
    yield len(places) - 1
