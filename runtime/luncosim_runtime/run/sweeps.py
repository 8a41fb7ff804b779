"""Where a shape that moves along a track first lies inside another."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.environment.solids import Solids
from luncosim_runtime.scene.mechanics import Shape

DEPTH = 1e-3  # metres: less is no overlap
_LONGEST_STEP = 0.02  # metres, between two looks at shapes that all but touch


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
        return bool(is_near) and self._shapes[1].kind != "mesh" and self._gap(np.eye(3), np.zeros(3)) < gap

    def first_clear(self, track: Track) -> int | None:
        places = track.of(self._own.middle)
        rows = _spaced(places, _LONGEST_STEP)
        return next((row for row in rows if self._gap(track.turns[row], track.shifts[row]) > _LONGEST_STEP), None)

    def first_inside(self, track: Track) -> int | None:
        """The row by which it was."""
        own, places = self._own, track.of(self._own.middle)
        turned = np.linalg.norm(np.diff(track.turns, axis=0, prepend=track.turns[:1]), axis=(1, 2)) / np.sqrt(2)
        steps = np.linalg.norm(np.diff(places, axis=0, prepend=places[:1]), axis=1) + own.radius * turned
        near = np.flatnonzero(self._its.distances(places) < own.radius + steps)
        if len(near) and self._shapes[1].kind == "mesh":
            return _first_across(_surface(self._shapes[1]), places, max(float(own.half.min()), _LONGEST_STEP))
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
    """The row by which its middle was under the terrain, unless it started there."""
    box = box_of(shape)
    places = track.of(box.middle)
    rows = () if height(*box.middle.tolist()) < 0 else _spaced(places, max(float(box.half.min()), _LONGEST_STEP))
    return next((row for row in rows if height(*places[row].tolist()) < -DEPTH), None)


@lru_cache(maxsize=16)
def _surface(mesh: Shape) -> Solids:
    return Solids([mesh], enclosing=False)


def _first_across(surface: Solids, places: Values, step: float) -> int | None:
    """A mesh has no inside, so the shape's middle must cross it."""
    for last, row in pairwise(_spaced(places, step)):
        if length := float(np.linalg.norm(way := places[row] - places[last])):
            (x, y, z), (a, b, c) = places[last].tolist(), (way / length).tolist()
            if surface.stops((x, y, z), (a, b, c), length):
                return row
    return None


def _spaced(places: Values, step: float) -> Iterator[int]:
    travels = np.cumsum(np.linalg.norm(np.diff(places, axis=0, prepend=places[:1]), axis=1))
    yield from np.unique(travels // step, return_index=True)[1].tolist()
    yield len(places) - 1
