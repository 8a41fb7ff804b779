"""The shape that a mesh collides as, by its `physics:approximation`."""

import hashlib
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from luncosim_core.folders import read_cache, write_cache
from luncosim_runtime.scene import hulls
from luncosim_runtime.scene.mechanics import Shape
from luncosim_runtime.scene.read.prims import Array, Prim, as_vector, pose_of

_NAME = "physics:approximation"
_APPROXIMATIONS = (
    "none",
    "convexHull",
    "convexDecomposition",
    "meshSimplification",
    "boundingSphere",
    "boundingCube",
    "sdf",
    "sphereFill",
)
_MOST_HULLS = "physxConvexDecompositionCollision:maxConvexHulls"
_DEFAULT_HULLS = 32  # as in PhysX
_EXACT_HULLS = 128
_LOOSEST_FIT = 0.05  # of its size, for a mesh that is meant to collide as itself
_CACHE = "convex-pieces"


def approximated(mesh: Shape, prim: Prim, group: Prim) -> Shape:
    """The mesh's own settings come before those of the group that makes it a collider."""
    holder = prim if prim.value(_NAME) is not None else group
    approximation = holder.choice(_NAME, "none", _APPROXIMATIONS)
    group.ask(_NAME)
    if approximation == "convexHull":
        return replace(mesh, kind="hull")
    if approximation in ("boundingSphere", "boundingCube"):
        points = np.array(mesh.points)[np.unique(mesh.triangles)]
        shape = _sphere(points, mesh) if approximation == "boundingSphere" else _box(points, mesh)
        if min(shape.half_size) <= 1e-9 * max(shape.half_size):
            raise holder.refusal(_NAME, "has no volume around this flat mesh; give the mesh a thickness")
        return shape
    if not prim.body or prim.text("lunco:triggerZone"):
        return mesh
    # The engines move only convex shapes.
    is_exact = approximation != "convexDecomposition"
    most = _EXACT_HULLS if is_exact else int(holder.number(_MOST_HULLS, _DEFAULT_HULLS, least=1))
    points, scale = np.array(prim.value("points"), float), np.linalg.norm(prim.transform[1], axis=1)
    pieces, gap = _pieces((points * scale)[np.array(mesh.triangles)], min(most, _EXACT_HULLS))
    if is_exact and gap > _LOOSEST_FIT:
        message = f"is {approximation!r}, but {most} convex pieces cannot follow this moving mesh"
        raise holder.refusal(_NAME, f"{message}; use convexDecomposition or convexHull", "unsupported")
    position, axes = prim.transform
    placed = (tuple(map(as_vector, np.array(piece) / scale @ axes + position)) for piece in pieces)
    return replace(mesh, kind="hull", pieces=tuple(placed) if len(pieces) > 1 else ())


def _pieces(triangles: Array, most: int) -> tuple[list[list[list[float]]], float]:
    """Cutting takes up to seconds, so the result is kept."""
    key = hashlib.sha256(Path(hulls.__file__).read_bytes() + b"%d " % most + triangles.tobytes()).hexdigest()
    if (kept := read_cache(_CACHE, key)) is None:
        pieces, gap = hulls.convex_pieces(triangles, most)
        write_cache(_CACHE, key, kept := msgspec.msgpack.encode(([piece.tolist() for piece in pieces], gap)))
    return msgspec.msgpack.decode(kept, type=tuple[list[list[list[float]]], float])


def _box(points: Array, mesh: Shape) -> Shape:
    """Along the mesh's own axes, or along its points' principal ones if that is clearly smaller."""
    axes, principal = np.array(mesh.pose.axes), np.linalg.eigh(np.cov(points.T))[1].T
    if np.ptp(points @ principal.T, axis=0).prod() < 0.99 * np.ptp(points @ axes.T, axis=0).prod():
        axes = principal
    local = points @ axes.T
    centre = (local.min(axis=0) + local.max(axis=0)) / 2 @ axes
    return Shape("box", pose_of(centre, axes), as_vector(np.ptp(local, axis=0) / 2))


def _sphere(points: Array, mesh: Shape) -> Shape:
    """Ever shorter steps towards the farthest point close in on the smallest sphere."""
    centre, tried = (points.min(axis=0) + points.max(axis=0)) / 2, []
    for step in range(2, 200):
        distances = np.linalg.norm(points - centre, axis=1)
        tried.append((float(distances.max()), as_vector(centre)))
        centre = centre + (points[distances.argmax()] - centre) / step
    radius, best = min(tried)
    return Shape("sphere", replace(mesh.pose, position=best), (radius, radius, radius))
