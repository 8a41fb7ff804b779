"""The terrain's cross-section at z = 0, as slabs that come and go around the bodies.

A shape rests a little way into the ground, so it would catch on the end of a segment. A slab ends in a ramp instead,
which runs on under its neighbour.
"""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np
import pymunk

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.planar.contacts import Contacts
from luncosim_runtime.physics.terrain import Terrain
from luncosim_runtime.terrain.surface import NEAR, STEEPEST

_CUTS_A_PIXEL, _LONGEST_CELL = 8, 0.5
_CELLS_A_STRETCH, _KEPT_STRETCHES = 256, 256
_RAMP, _SUNK = 8, 0.004  # the cells that it spans, and the metres by which it ends below the ground
_THICKNESS, _STRAIGHT = 1.0, 2e-4  # metres


class Section:
    def __init__(self, terrain: Terrain, contacts: Contacts, bodies: Mapping[str, pymunk.Body], tick_s: float) -> None:
        self._terrain, self._contacts, self._tick_s = terrain, contacts, tick_s
        self._cell = min(terrain.surface.spacing / _CUTS_A_PIXEL, _LONGEST_CELL)
        self._length = self._cell * _CELLS_A_STRETCH
        self._bodies = {it.body: bodies[it.body] for it in terrain.carried}
        self._radii = {path: _radius(body) for path, body in self._bodies.items()}
        # By body: where it was last looked at, how far it may move from there, and the stretches that it needs.
        self._looked = dict.fromkeys(self._bodies, (pymunk.Vec2d.zero(), -math.inf, range(0)))
        self._laid: dict[int, list[pymunk.Shape]] = {}
        self._corners = lru_cache(_KEPT_STRETCHES)(self._read_corners)
        self.follow(0.0)

    def follow(self, gain: float) -> None:
        """Before a tick, in which a body's speed may grow by `gain`."""
        is_changed = False
        for path, body in self._bodies.items():
            (place, slack, before), now = self._looked[path], body.position
            travel = 2 * (math.hypot(*body.velocity) + gain) * self._tick_s
            if math.dist(place, now) + travel > slack:
                self._looked[path] = now, *self._look(path, now, self._radii[path] + travel)
                is_changed |= self._looked[path][2] != before
        if is_changed:
            wanted = {stretch for *_, stretches in self._looked.values() for stretch in stretches}
            for stretch in sorted(self._laid.keys() - wanted):
                self._contacts.remove_ground(self._laid.pop(stretch))
            for stretch in sorted(wanted - self._laid.keys()):
                self._laid[stretch] = list(self._slabs(stretch))
                self._contacts.add_ground(self._laid[stretch])

    def _look(self, path: str, place: pymunk.Vec2d, reach: float) -> tuple[float, range]:
        terrain, (x, y), radius = self._terrain, place, self._radii[path]
        if math.isnan(gap := float(terrain.surface.far_gaps(np.array([x, y, 0.0])))):
            gap = terrain.clearance(path, (x, y - radius, 0.0)) + radius
        if (slack := gap / (1 + STEEPEST) - radius) > reach + NEAR:
            return slack, range(0)
        stretches = range(int((x - reach - NEAR) // self._length), int((x + reach + NEAR) // self._length) + 1)
        corners = np.concatenate([self._corners(stretch) for stretch in stretches])
        if not len(unknown := corners[np.isnan(corners[:, 1]), 0]):
            return reach - radius + NEAR, stretches
        nearest = float(unknown[np.abs(unknown - x).argmin()])
        if abs(nearest - x) < radius:
            terrain.clearance(path, (nearest, y - radius, 0.0))
        return min(max(abs(nearest - x) - radius, self._cell), NEAR), stretches

    def _slabs(self, stretch: int) -> Iterator[pymunk.Shape]:
        corners = self._corners(stretch)
        for first, last in _straight_runs(corners, _RAMP, _RAMP + _CELLS_A_STRETCH):
            run, rise = corners[last] - corners[first]
            outline = []
            for end, beyond in ((first, corners[first - _RAMP : first]), (last, corners[last + 1 : last + 1 + _RAMP])):
                (x, y), (along, up), way = corners[end], (beyond - corners[end]).T, 1 if end == last else -1
                length = _RAMP * self._cell
                foot = y + length * np.nanmin([way * rise / run, *(up / abs(along))]) - _SUNK
                outline += [(x, y), (x + way * length, foot), (x + way * length, foot - _THICKNESS)]
            yield pymunk.Poly(self._contacts.space.static_body, outline)

    def _read_corners(self, stretch: int) -> Values:
        """With those of its neighbours that its ramps lie under."""
        x = (stretch * _CELLS_A_STRETCH + np.arange(-_RAMP, _CELLS_A_STRETCH + _RAMP + 1)) * self._cell
        return np.column_stack([x, self._terrain.surface.ground.under(self._terrain.surface.frame, x, 0.0)])


def _straight_runs(corners: Values, first: int, last: int) -> Iterator[tuple[int, int]]:
    """Split at the corner that strays most, until none does. Unknown ground is left out."""
    x, y = corners[first : last + 1].T
    if np.isnan(y).all():
        return
    strays = np.abs(y - np.interp(x, x[[0, -1]], y[[0, -1]]))
    if strays.max() <= _STRAIGHT:
        yield first, last
    elif last - first > 1:
        split = (first + last) // 2 if np.isnan(y).any() else first + int(strays.argmax())
        yield from _straight_runs(corners, first, split)
        yield from _straight_runs(corners, split, last)


def _radius(body: pymunk.Body) -> float:
    x, y = body.position
    boxes = (shape.cache_bb() for shape in body.shapes)
    return max(math.hypot(max(it.right - x, x - it.left), max(it.top - y, y - it.bottom)) for it in boxes)
