"""What a moving ray passes over between two substeps, however thin it is.

A reading can only leap or turn where the ray crosses an edge. So the ray is cast again between each two such crossings.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.engine import Engine, Hit
from luncosim_runtime.scene.facets import facets_of
from luncosim_runtime.scene.mechanics import Mechanics, Shape

_WITHIN = (0.01, 0.5, 0.99)  # of the way from one crossing to the next
ROUNDING = 1e-9
_BRIEFEST = 1e-6  # of a substep: crossings that are closer are one
_DEPTH = 1e3  # m: in the plane a corner is an edge across it
_ROUNDS = 4  # of the secant method, on what is nearly a straight line
_NEXT, _LAST = [1, 2, 0], [2, 0, 1]


class _Edges(NamedTuple):
    """Of one body's solids or of the static ones, where they are at time zero."""

    starts: Values
    ways: Values
    lines: Values  # times a ray's way and moment, gives the side on which that passes each


class RaySweeps:
    """A pose is a body's position, then the quaternion of its turn since time zero. A ray is its start and its end."""

    def __init__(self, mechanics: Mechanics, engine: Engine) -> None:
        self._engine, self._mechanics = engine, mechanics
        shapes = defaultdict(list)
        for it in mechanics.colliders:
            if not it.zone and it.shape.kind not in ("plane", "terrain"):
                shapes[it.body].append(it.shape)
        self._edges = {body: _edges_of(own, mechanics.planar) for body, own in shapes.items()}
        self._origins = np.array([it.pose.position for it in mechanics.bodies])
        self._radii = np.full(len(mechanics.bodies), -math.inf)
        self._flat = np.array([1.0, 1.0, not mechanics.planar])
        for row, body in enumerate(mechanics.bodies):
            if edges := self._edges.get(body.path):
                corners = np.vstack((edges.starts, edges.starts + edges.ways))
                self._radii[row] = np.linalg.norm((corners - body.pose.position) * self._flat, axis=1).max()

    def lines_beside(self, body: str) -> tuple[Values, NDArray[np.intp]]:
        """Of all edges but that body's, with the row of each one's body. The world's is the last."""
        paths = [*(it.path for it in self._mechanics.bodies), ""]
        own = {
            row: self._edges[it].lines.T for row, it in enumerate(paths) if it in self._edges and it != (body or None)
        }
        rows = np.repeat(np.array(list(own), np.intp), [len(it) for it in own.values()])
        return np.vstack([np.zeros((0, 6)), *own.values()]), rows

    def readings(
        self, mount: int, rays: Values, poses: Values, substeps: int = 1
    ) -> Iterator[tuple[float, list[float]]]:
        """Given both at the start and after each step of so many substeps: times in steps, with the ports then."""
        ray, paths = self._mechanics.mounts[mount], self._mechanics.carriers
        near = [row for row in self._near(rays, poses) if paths[row] != ray.body]
        if near and self._mechanics.planar:  # whose shapes lag by half a substep
            poses = poses - np.diff(poses, axis=0, prepend=2 * poses[:1] - poses[1:2]) / (2 * substeps)
        seen = {"": rays} | {paths[row]: self._as_at_first(row, rays, poses[:, row]) for row in near}
        times = sorted(at for body, own in seen.items() if body in self._edges for at in self._crossings(body, own))
        if not times:
            return
        ends = {it for at in times for it in (math.floor(at), min(math.floor(at) + 1, len(rays) - 1))}
        # The engine has each body where the tick left it, so the ray is carried there with the body.
        aims = {"": rays} | {paths[row]: self._as_now(row, seen[paths[row]], poses[-1, row]) for row in near}
        for first, last in pairwise(sorted({*times, *ends})):
            if last - first > _BRIEFEST and not (first in ends and last in ends and first not in times):
                for at in (first + it * (last - first) for it in _WITHIN):
                    hits = filter(None, (self._hit(body, _between(own, at), ray.limit) for body, own in aims.items()))
                    yield at, _ports(min(hits, key=lambda it: it.distance, default=None), _between(rays, at))

    def static_shares(self, rays: Values) -> list[float]:
        """Of the way from one ray to another: one between each two crossings of the static shapes' edges."""
        times = sorted(self._crossings("", rays)) if "" in self._edges else []
        return [(first + last) / 2 for first, last in pairwise(times) if last - first > _BRIEFEST]

    def _near(self, rays: Values, poses: Values) -> list[int]:
        """The bodies that may have come to the ray's line."""
        ways = rays[:, 1] - rays[:, 0]
        ways /= np.sqrt((ways * ways).sum(axis=1))[:, None]
        offsets = (poses[:, :, :3] - rays[:, :1]) * self._flat
        aside = offsets - (offsets @ ways[:, :, None]) * ways[:, None]
        moves = aside[1:] - aside[:-1]
        reach = self._radii + np.sqrt((moves * moves).sum(axis=2).max(axis=0))
        found: list[int] = np.flatnonzero(np.sqrt((aside * aside).sum(axis=2).min(axis=0)) < reach).tolist()
        return found

    def _as_at_first(self, row: int, rays: Values, poses: Values) -> Values:
        origin: Values = self._origins[row]
        return origin + _turned(poses[:, None, 3:] * (1, -1, -1, -1), rays - poses[:, None, :3])

    def _as_now(self, row: int, rays: Values, pose: Values) -> Values:
        return _turned(pose[3:], rays - self._origins[row]) + pose[:3]

    def _crossings(self, body: str, rays: Values) -> list[float]:
        edges, ways = self._edges[body], rays[:, 1] - rays[:, 0]
        sides = np.hstack((ways, _cross(rays[:, 0], ways))) @ edges.lines
        # A ray that runs along an edge, or lies still on one, does not cross it.
        steps, which = np.nonzero((sides[:-1] * sides[1:] <= 0) & (np.abs(sides[1:] - sides[:-1]) > ROUNDING))
        if not len(steps):
            return []
        before, after = sides[steps, which], sides[steps + 1, which]
        starts, along = edges.starts[which], edges.ways[which]
        shares = before / (before - after)
        with np.errstate(all="ignore"):
            for _ in range(_ROUNDS):
                ray = rays[steps] + shares[:, None, None] * (rays[steps + 1] - rays[steps])
                way, apart = ray[:, 1] - ray[:, 0], ray[:, 0] - starts
                normal = _cross(way, along)
                shares = np.clip(shares + (apart * normal).sum(axis=1) / (before - after), 0, 1)
            on_ray, on_edge = (
                (_cross(it, apart) * normal).sum(axis=1) / (normal * normal).sum(axis=1) for it in (along, way)
            )
        is_met = (np.abs(on_ray - 0.5) <= 0.5) & (np.abs(on_edge - 0.5) <= 0.5 + ROUNDING)
        found: list[float] = (steps + shares)[is_met].tolist()
        return found

    def _hit(self, body: str, ray: Values, reach: float) -> Hit | None:
        way = (ray[1] - ray[0]) * self._flat
        return self._engine.probe(ray[0].tolist(), (way / math.hypot(*way)).tolist(), reach, lambda it: it.body == body)


def _ports(hit: Hit | None, ray: Values) -> list[float]:
    if not hit:
        return [0.0] * 8
    return [hit.distance, 1.0, *(ray[0] + (ray[1] - ray[0]) * (hit.distance / math.dist(*ray))), *hit.normal]


def _between(rays: Values, at: float) -> Values:
    step = int(at)
    ray: Values = rays[step] + (at - step) * (rays[step + 1] - rays[step])
    return ray


def _edges_of(shapes: Sequence[Shape], is_planar: bool) -> _Edges:
    found = []
    for points, triangles in map(facets_of, shapes):
        if is_planar:
            corners = np.unique(points * (1, 1, 0), axis=0)
            found.append(corners[:, None] + np.array([(0, 0, -_DEPTH), (0, 0, _DEPTH)]))
        else:
            sides = np.sort(np.stack((triangles, triangles[:, _NEXT]), axis=2).reshape(-1, 2), axis=1)
            found.append(points[np.unique(sides, axis=0)])
    ends = np.concatenate(found)
    starts, ways = ends[:, 0], ends[:, 1] - ends[:, 0]
    return _Edges(starts, ways, np.hstack((_cross(starts, ways), ways)).T.copy())


def _turned(quaternions: Values, vectors: Values) -> Values:
    unit = quaternions / np.sqrt((quaternions * quaternions).sum(axis=-1, keepdims=True))
    twice = 2 * _cross(unit[..., 1:], vectors)
    turned: Values = vectors + unit[..., :1] * twice + _cross(unit[..., 1:], twice)
    return turned


def _cross(first: Values, second: Values) -> Values:
    """Several times as fast as NumPy's on so few."""
    return first.take(_NEXT, -1) * second.take(_LAST, -1) - first.take(_LAST, -1) * second.take(_NEXT, -1)
