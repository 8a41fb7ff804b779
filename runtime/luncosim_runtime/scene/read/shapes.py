"""Reads a prim's geometry, and works out its volume and inertia."""

import math

import numpy as np
from msgspec import Struct

from luncosim_runtime.scene.hulls import hull_faces, is_closed
from luncosim_runtime.scene.mechanics import Pose, Shape, ShapeKind
from luncosim_runtime.scene.read.prims import Array, Prim, as_vector, pose_of

GEOMETRY_TYPES = ("Cube", "Sphere", "Cylinder", "Capsule", "Cone", "Plane", "Mesh")
# The kind, and UsdGeom's fallback radius and height.
_ROUND: dict[str, tuple[ShapeKind, float, float]] = {
    "Cylinder": ("cylinder", 1.0, 2.0),
    "Capsule": ("capsule", 0.5, 1.0),
    "Cone": ("cone", 1.0, 2.0),
}
_SAME_SIZE = 1e-5
_SIDES = 48  # round an ellipsoid


class Bulk(Struct, frozen=True):
    """A solid of unit density, in the world frame."""

    volume: float
    centre: Array
    inertia: Array  # about the centre


def read_shape(prim: Prim) -> Shape:
    prim.require_still()
    if prim.type not in GEOMETRY_TYPES:
        message = f"is a {prim.type or 'typeless'} collider, which is not supported; use a {', '.join(GEOMETRY_TYPES)}"
        raise prim.refusal("", message, "unsupported")
    position, axes = prim.transform
    if prim.type == "Mesh":
        return _read_mesh(prim)
    if prim.type not in ("Cube", "Sphere"):
        axes = np.roll(axes, 2 - "XYZ".index(prim.choice("axis", "Z", "XYZ")), axis=0)
    kind: ShapeKind
    if prim.type == "Cube":
        kind, half = "box", np.full(3, prim.number("size", 2.0) / 2)
    elif prim.type == "Sphere":
        kind, half = "sphere", np.full(3, prim.number("radius", 1.0))
    elif prim.type == "Plane":
        kind, half = "plane", np.ones(3)
    else:
        kind, radius, height = _ROUND[prim.type]
        radius = prim.number("radius", radius)
        half = np.array([radius, radius, prim.number("height", height) / 2])
    scale = np.linalg.norm(axes, axis=1)
    half = half * scale
    if not (half > 0).all():
        raise prim.refusal("", "has no volume; give it a size and a scale above 0")
    if np.abs(axes @ axes.T / np.outer(scale, scale) - np.eye(3)).max() > _SAME_SIZE:
        message = "is sheared by an uneven scale above it, which is not supported; scale only the shapes themselves"
        raise prim.refusal("", message, "unsupported")
    radii = {"box": half[:1], "plane": half[:1], "sphere": half}.get(kind, half[:2])
    if np.ptp(radii) > _SAME_SIZE * radii[0]:
        if kind == "sphere":
            return _ellipsoid(pose_of(position, axes), half)
        raise prim.refusal("", "is scaled out of round, which is not supported; scale it evenly", "unsupported")
    return Shape(kind, pose_of(position, axes), as_vector(half))


def _ellipsoid(pose: Pose, half: Array) -> Shape:
    """Its facets are for what has no exact law for it, such as the planar engine and shadows."""
    turns, tilts = np.arange(_SIDES) * math.tau / _SIDES, np.arange(1, _SIDES // 2) * math.tau / _SIDES
    rings = [
        (math.sin(tilt) * math.cos(turn), math.sin(tilt) * math.sin(turn), math.cos(tilt))
        for tilt in tilts
        for turn in turns
    ]
    points = np.array([*rings, (0, 0, 1), (0, 0, -1)]) * half @ pose.axes + pose.position
    top, bottom = len(rings), len(rings) + 1
    triangles = []
    for at in range(len(rings)):
        beside = at - at % _SIDES + (at + 1) % _SIDES
        triangles.append((at, beside, at - _SIDES if at >= _SIDES else top))
        triangles.append((beside, at, beside + _SIDES if at + _SIDES < top else bottom))
    return Shape("ellipsoid", pose, as_vector(half), tuple(map(as_vector, points)), tuple(triangles))


def _read_mesh(prim: Prim) -> Shape:
    position, axes = prim.transform
    points = np.array(prim.value("points") or (), float).reshape(-1, 3)
    counts, corners = (list(prim.value(name) or ()) for name in ("faceVertexCounts", "faceVertexIndices"))
    if not corners or sum(counts) != len(corners) or min(corners) < 0 or max(corners) >= len(points):
        raise prim.refusal("faceVertexIndices", "does not match the points and faceVertexCounts; fix the mesh")
    if not np.isfinite(points).all():
        raise prim.refusal("points", "are not all finite; fix the mesh")
    starts = np.cumsum([0, *counts]).tolist()
    triangles = tuple(
        (corners[start], corners[start + turn], corners[start + turn + 1])
        for start, count in zip(starts, counts, strict=False)
        for turn in range(1, count - 1)
    )
    if not triangles or not np.ptp(points[corners] @ axes, axis=0).any():
        raise prim.refusal("faceVertexCounts", "gives no face with an area; fix the mesh")
    world = tuple(map(as_vector, points @ axes + position))
    return Shape("mesh", pose_of(position, axes), points=world, triangles=triangles)


def bulk_of(shape: Shape, moves: bool) -> Bulk:
    if shape.points and shape.kind != "ellipsoid":
        return _mesh_bulk(shape, moves)
    x, y, z = shape.half_size
    height = 0.0  # of the centre
    # `spread` is the mean square distance from the centre along each axis.
    match shape.kind:
        case "box":
            volume, spread = 8 * x * y * z, [x * x / 3, y * y / 3, z * z / 3]
        case "sphere":
            volume, spread = 4 / 3 * math.pi * x**3, [x * x / 5] * 3
        case "ellipsoid":
            volume, spread = 4 / 3 * math.pi * x * y * z, [x * x / 5, y * y / 5, z * z / 5]
        case "cylinder":
            volume, spread = 2 * math.pi * x * x * z, [x * x / 4, x * x / 4, z * z / 3]
        case "cone":
            volume, spread, height = 2 / 3 * math.pi * x * x * z, [0.15 * x * x, 0.15 * x * x, 0.15 * z * z], -z / 2
        case "capsule":
            tube, caps = 2 * math.pi * x * x * z, 4 / 3 * math.pi * x**3
            volume = tube + caps
            across = (tube * x * x / 4 + caps * x * x / 5) / volume
            spread = [across, across, (tube * z * z / 3 + caps * (z * z + 0.75 * z * x + x * x / 5)) / volume]
        case _:
            volume, spread = 0.0, [0.0] * 3
    axes = np.array(shape.pose.axes)
    return Bulk(volume, shape.pose.position + height * axes[2], _inertia(volume * axes.T @ np.diag(spread) @ axes))


def _mesh_bulk(shape: Shape, moves: bool) -> Bulk:
    """Sums the signed tetrahedra between each triangle and one point. An open mesh that moves fills its hull."""
    points = np.array(shape.points)
    apex = points.mean(axis=0)
    corners = (points - apex)[np.array(shape.triangles, int).reshape(-1, 3)]
    if moves and not is_closed(corners):
        corners = (points - apex)[hull_faces(points)]
    volumes = np.linalg.det(corners) / 6
    volumes *= np.sign(volumes.sum())
    volume = float(volumes.sum())
    if not volume:
        return Bulk(0.0, apex, np.zeros((3, 3)))
    sums = corners.sum(axis=1)
    centre = volumes @ sums / 4 / volume
    second = np.einsum("t,tci,tcj->ij", volumes, corners, corners) + np.einsum("t,ti,tj->ij", volumes, sums, sums)
    return Bulk(volume, apex + centre, _inertia(second / 20 - volume * np.outer(centre, centre)))


def point_inertia(offset: Array) -> Array:
    """What a unit mass at this offset adds to an inertia."""
    return _inertia(np.outer(offset, offset))


def _inertia(second_moments: Array) -> Array:
    inertia: Array = np.trace(second_moments) * np.eye(3) - second_moments
    return inertia
