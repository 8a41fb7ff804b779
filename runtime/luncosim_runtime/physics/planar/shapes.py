"""A solid becomes its side view, and a mesh its section at z = 0. Each keeps its depth range."""

import math
from collections import defaultdict
from functools import lru_cache
from itertools import product

import numpy as np
import pymunk
from numpy.typing import NDArray

from luncosim_runtime.physics.planar.plane import across_plane
from luncosim_runtime.scene.mechanics import Shape

Point = tuple[float, float]
_RIM_POINTS = 64
_PLANE_REACH = 1e6
_PLANE_THICKNESS = 1e3
_KEPT = 64  # shapes


@lru_cache(maxsize=_KEPT)
def depth_range(shape: Shape) -> tuple[float, float]:
    if shape.kind in ("plane", "terrain"):
        return -math.inf, math.inf
    points, rounding = _outline(shape)
    return float(points[:, 2].min()) - rounding, float(points[:, 2].max()) + rounding


def flatten(shape: Shape, body: pymunk.Body) -> list[pymunk.Shape]:
    centre, axis = np.array(shape.pose.position[:2]) - body.position, np.array(shape.pose.axes[2])
    if shape.kind == "terrain":  # its slabs come and go
        return []
    if shape.kind == "mesh":
        return _section(shape, body)
    if shape.pieces:
        outlines = (np.array(piece)[:, :2] - body.position for piece in shape.pieces)
        return [pymunk.Poly(body, [_point(point) for point in outline]) for outline in outlines]
    if shape.kind == "plane":
        return [] if across_plane(axis.tolist()) else [_half_space(centre, axis[:2] / np.hypot(*axis[:2]), body)]
    if shape.kind == "sphere" or (shape.kind in ("cylinder", "capsule", "cone") and across_plane(axis.tolist())):
        return [pymunk.Circle(body, shape.half_size[0], _point(centre))]
    points, rounding = _outline(shape)
    corners = [_point(point) for point in points[:, :2] - body.position]
    if shape.kind == "capsule":
        return [pymunk.Segment(body, corners[0], corners[1], rounding)]
    return [pymunk.Poly(body, corners)]  # it takes the hull


@lru_cache(maxsize=_KEPT)
def _outline(shape: Shape) -> tuple[NDArray[np.float64], float]:
    """The shape is the hull of these points, grown by this radius."""
    if shape.points:
        return np.array(shape.points), 0.0
    x, y, z = shape.half_size
    turns = np.linspace(0, 2 * math.pi, _RIM_POINTS, endpoint=False)
    rim = [(x * math.cos(turn), y * math.sin(turn)) for turn in turns]
    local = {
        "box": list(product((-x, x), (-y, y), (-z, z))),
        "sphere": [(0, 0, 0)],
        "capsule": [(0, 0, -z), (0, 0, z)],
        "cylinder": [(*point, end) for point in rim for end in (-z, z)],
        "cone": [(0, 0, z), *((*point, -z) for point in rim)],
    }[shape.kind]
    return np.array(local) @ shape.pose.axes + shape.pose.position, x if shape.kind in ("sphere", "capsule") else 0.0


def _half_space(point: NDArray[np.float64], normal: NDArray[np.float64], body: pymunk.Body) -> pymunk.Shape:
    along = np.array([normal[1], -normal[0]]) * _PLANE_REACH
    corners = [point + side * along - depth * normal for side in (-1, 1) for depth in (0, _PLANE_THICKNESS)]
    return pymunk.Poly(body, [_point(corner) for corner in corners])


@lru_cache(maxsize=4)
def _edges(shape: Shape) -> tuple[tuple[Point, Point], ...]:
    points = np.array(shape.points)
    # A mesh that only touches the plane, or misses it, is cut just inside its nearest face.
    low, high = points[:, 2].min(), points[:, 2].max()
    depth = points[:, 2] - np.clip(0.0, low + 1e-9 * (high - low), high - 1e-9 * (high - low))
    triangles = np.array(shape.triangles, int).reshape(-1, 3)
    beyond = depth[triangles] > 0
    edges: dict[tuple[Point, Point], None] = {}
    for triangle in triangles[beyond.any(axis=1) & ~beyond.all(axis=1)].tolist():
        cuts = [
            points[near] + (points[far] - points[near]) * depth[near] / (depth[near] - depth[far])
            for near, far in product(triangle, triangle)
            if depth[near] <= 0 < depth[far]
        ]
        start, end = sorted(_point(cut[:2].round(9)) for cut in cuts)
        if math.dist(start, end) > 1e-6:
            edges[start, end] = None
    return tuple(edges)


def _section(shape: Shape, body: pymunk.Body) -> list[pymunk.Shape]:
    edges = _edges(shape)
    neighbours = defaultdict(list)
    for start, end in edges:
        neighbours[start].append(end)
        neighbours[end].append(start)
    segments: list[pymunk.Shape] = []
    for start, end in edges:
        segment = pymunk.Segment(body, start, end, 0)
        # So that nothing catches on the seam between two segments.
        before = next((point for point in neighbours[start] if point != end), start)
        segment.set_neighbors(before, next((point for point in neighbours[end] if point != start), end))
        segments.append(segment)
    return segments


def _point(array: NDArray[np.float64]) -> Point:
    return float(array[0]), float(array[1])
