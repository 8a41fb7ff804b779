"""Convex hulls, and the convex pieces that stand for a concave mesh."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Points = NDArray[np.float64]
Faces = NDArray[np.intp]

# All are shares of a mesh's size.
CLOSE_FIT = 0.01  # how far a piece may stand proud of the mesh before it is cut again
_THIN = 1e-5
_JOGGLE = 1e-8
_ON_PLANE = 1e-6
_SKIN = 1e-3  # the thickness of a piece that would be flat
_ROUGH_CORNERS, _PIECE_CORNERS = 20, 64
_MOST_SAMPLES = 2000


def hull_faces(points: Points, most_corners: int = 1024) -> Faces:
    """Outward triangles over the points that stand out most. There are none if the points are flat."""
    size = np.ptp(points, axis=0).max()
    if len(points) < 4 or not size:
        return np.empty((0, 3), np.intp)
    # The joggle keeps any four points off one plane, where rounding would make faces disagree.
    unit = (points - points[0]) / size + np.random.default_rng(0).uniform(-_JOGGLE, _JOGGLE, points.shape)
    corners = [int(unit[:, 0].argmin())]
    rest = unit - unit[corners[0]]
    for _ in range(3):
        lengths = np.linalg.norm(rest, axis=1)
        corners.append(far := int(lengths.argmax()))
        if lengths[far] < _THIN:
            return np.empty((0, 3), np.intp)
        rest = rest - np.outer(rest @ rest[far], rest[far]) / lengths[far] ** 2
    if np.linalg.det(unit[corners[1:]] - unit[corners[0]]) < 0:
        corners[:2] = corners[1::-1]
    faces = np.array(corners, np.intp)[[(0, 2, 1), (0, 1, 3), (1, 2, 3), (2, 0, 3)],]
    planes, lifted = _planes(unit[faces]), np.column_stack([unit, np.ones(len(unit))])
    outside = np.arange(len(unit))
    heights = (lifted @ planes.T).max(axis=1)
    for _ in range(most_corners - 4):
        outside, heights = outside[heights > _ON_PLANE], heights[heights > _ON_PLANE]
        if not len(outside):
            break
        apex = int(outside[heights.argmax()])
        lit = planes @ lifted[apex] > 0
        edges = {edge for a, b, c in faces[lit].tolist() for edge in ((a, b), (b, c), (c, a))}
        new = np.array([(a, b, apex) for a, b in sorted(edges) if (b, a) not in edges], np.intp)
        stale = (lifted[outside] @ planes[lit].T).max(axis=1) > 0
        faces, planes = np.concatenate([faces[~lit], new]), np.concatenate([planes[~lit], _planes(unit[new])])
        heights[stale] = (lifted[outside[stale]] @ planes.T).max(axis=1)
    return faces


def _areas(triangles: Points) -> Points:
    """Twice each area, along its normal."""
    one, other = triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]
    return one[:, (1, 2, 0)] * other[:, (2, 0, 1)] - one[:, (2, 0, 1)] * other[:, (1, 2, 0)]


def _planes(triangles: Points) -> Points:
    planes = np.empty((len(triangles), 4))
    normals = _areas(triangles)
    planes[:, :3] = normals / np.sqrt((normals * normals).sum(axis=1, keepdims=True) + 1e-300)
    planes[:, 3] = -(planes[:, :3] * triangles[:, 0]).sum(axis=1)
    return planes


def is_closed(triangles: Points) -> bool:
    areas = _areas(triangles)
    return bool(np.linalg.norm(areas.sum(axis=0)) <= _THIN * np.abs(areas).sum())


class _Cell(Struct, frozen=True):
    """What a box holds of a mesh."""

    box: Points  # its lowest and its highest corner
    surface: Points
    points: Points  # whose hull holds all of the solid that is in the box


class _Piece(Struct, frozen=True):
    cell: _Cell
    corners: Points
    gap: float  # how far its hull stands proud of the surface
    worst: Points  # the triangle where it does


def convex_pieces(triangles: Points, most: int) -> tuple[list[Points], float]:
    """The corners of each piece, and the widest gap that they still fill, as a share of the mesh's size.

    The piece that fits worst is cut in two across an axis, wherever that leaves the smallest hulls.
    """
    low, size = triangles.min(axis=(0, 1)), np.ptp(triangles, axis=(0, 1)).max()
    mesh = (triangles - low) / size
    if np.linalg.det(mesh - mesh.mean(axis=(0, 1))).sum() < 0:
        mesh = mesh[:, ::-1]
    solid = mesh if is_closed(mesh) else mesh[:0]
    pieces = [_piece(_cell(solid, np.array([np.zeros(3), mesh.max(axis=(0, 1))]), mesh))]
    while True:
        pieces.sort(key=lambda piece: piece.gap)
        worst = pieces[-1]
        if worst.gap <= CLOSE_FIT or len(pieces) >= most:
            break
        if not (halves := min(_cuts(solid, worst), key=_waste, default=None)):
            break
        pieces[-1:] = map(_piece, halves)
    return [piece.corners * size + low for piece in pieces], worst.gap


def _cell(solid: Points, box: Points, surface: Points) -> _Cell:
    corners = np.array(list(product(*box.T)))
    inward = np.sign(box.mean(axis=0) - corners) * (1, 1.3, 1.7) * _THIN
    inside = corners[[_is_inside(solid, point) for point in corners + inward]]
    return _Cell(box, surface, np.concatenate([surface.reshape(-1, 3), inside]))


def _is_inside(solid: Points, point: Points) -> bool:
    """By the faces that a ray along Z crosses."""
    x, y = solid[:, :, 0] - point[0], solid[:, :, 1] - point[1]
    weights = x[:, (1, 2, 0)] * y[:, (2, 0, 1)] - x[:, (2, 0, 1)] * y[:, (1, 2, 0)]
    facing = (weights > 0).all(axis=1).astype(int) - (weights < 0).all(axis=1)
    above = (weights * (solid[:, :, 2] - point[2])).sum(axis=1) * facing > 0
    return bool(facing[above].sum() > 0)


def _piece(cell: _Cell) -> _Piece:
    points = cell.points
    if not len(faces := hull_faces(points, _PIECE_CORNERS)):
        points = np.concatenate([points, *(points + _SKIN * axis for axis in np.eye(3))])
        faces = hull_faces(points, _PIECE_CORNERS)
    corners = points[np.unique(faces)]
    surface = cell.surface[np.linalg.norm(_areas(cell.surface), axis=1) > _ON_PLANE**2]
    if not len(surface := surface[:: 1 + len(surface) // _MOST_SAMPLES]):
        return _Piece(cell, corners, 0.0, corners[:3])
    walls = _planes(points[faces][np.linalg.norm(_areas(points[faces]), axis=1) > _ON_PLANE**2])
    depths = -(surface.mean(axis=1) @ walls[:, :3].T + walls[:, 3])
    slopes = _planes(surface)[:, :3] @ walls[:, :3].T
    gaps = np.where(slopes > _SKIN, depths / np.maximum(slopes, _SKIN), 1.0).min(axis=1)
    return _Piece(cell, corners, float(gaps.max()), surface[gaps.argmax()])


def _cuts(solid: Points, piece: _Piece) -> Iterator[list[_Cell]]:
    cell = piece.cell
    for axis, (low, high) in enumerate(zip(cell.points.min(axis=0), cell.points.max(axis=0), strict=True)):
        middle = (low + high) / 2
        for at in sorted({middle, min(piece.worst[:, axis], key=lambda at: abs(at - middle))}):
            if low + _SKIN < at < high - _SKIN:
                halves = []
                for end, sign in ((1, 1), (0, -1)):
                    box = cell.box.copy()
                    box[end, axis] = at
                    halves.append(_cell(solid, box, _clipped(cell.surface, sign * (cell.surface[:, :, axis] - at))))
                yield [half for half in halves if len(half.points)]


def _waste(cells: list[_Cell]) -> float:
    """The hulls' volume. Any first cut of a ring leaves the same, so compact pieces are preferred."""
    volumes = (np.linalg.det(cell.points[hull_faces(cell.points, _ROUGH_CORNERS)]).sum() / 6 for cell in cells)
    bulk = sum(volumes)
    spans = [np.linalg.norm(np.ptp(cell.points, axis=0)) for cell in cells]
    return float((bulk + _SKIN**3) * max(spans) ** 0.5)


def _clipped(triangles: Points, heights: Points) -> Points:
    """The parts that are below a plane, given each corner's height over it."""
    heights = np.where(np.abs(heights) < _ON_PLANE, 0.0, heights)
    below, above = (heights < 0).sum(axis=1), (heights > 0).sum(axis=1)
    parts = [triangles[(below > 0) & (above == 0)]]
    for count, lone in ((1, heights.argmin(axis=1)), (2, heights.argmax(axis=1))):
        rows = np.flatnonzero((below == count) & (above > 0))[:, None]
        order = (lone[rows] + np.arange(3)) % 3  # from the corner that is alone on its side
        (a, b, c), (ha, hb, hc) = triangles[rows, order].swapaxes(0, 1), heights[rows, order].T[:, :, None]
        ab, ac = a + (b - a) * ha / (ha - hb), a + (c - a) * ha / (ha - hc)
        kept = [(a, ab, ac)] if count == 1 else [(ab, b, c), (ab, c, ac)]
        parts += [np.stack(corners, axis=1) for corners in kept]
    return np.concatenate(parts)
