"""A shape as triangles. Those of a round one lie just inside it."""

import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.scene.mechanics import Shape

Points = NDArray[np.float64]
Triangles = NDArray[np.int64]

PLANE_REACH = 1e6
_SIDES = 8


def facets_of(shape: Shape) -> tuple[Points, Triangles]:
    """In the world frame."""
    if shape.points:
        return np.array(shape.points), np.array(shape.triangles, np.int64).reshape(-1, 3)
    x, y, z = shape.half_size
    square = np.array([(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)])
    turns = np.arange(_SIDES) * 2 * np.pi / _SIDES
    ring = square * (x, y) if shape.kind == "box" else np.column_stack([np.cos(turns), np.sin(turns)]) * x
    cap = 0.0 if shape.kind == "sphere" else z
    slant = np.sqrt(0.5)
    # From end to end along Z: the ring's scale and its height.
    match shape.kind:
        case "plane":
            ring, levels = square * PLANE_REACH, [(0.0, 0.0), (1.0, 0.0)]
        case "box" | "cylinder":
            levels = [(0, -z), (1, -z), (1, z), (0, z)]
        case "cone":
            levels = [(0, -z), (1, -z), (0, z)]
        case _:
            upper = [(1.0, cap), (slant, cap + slant * x), (0.0, cap + x)]
            levels = [*((scale, -height) for scale, height in reversed(upper)), *upper]
    local = np.array([(*(corner * scale), height) for scale, height in levels for corner in ring])
    sides = len(ring)
    quads = [(at, at - at % sides + (at + 1) % sides) for at in range(len(local) - sides)]
    triangles = [(a, b, b + sides) for a, b in quads if levels[a // sides][0]]
    triangles += [(a, b + sides, a + sides) for a, b in quads if levels[a // sides + 1][0]]
    return local @ np.array(shape.pose.axes) + shape.pose.position, np.array(triangles, np.int64)
