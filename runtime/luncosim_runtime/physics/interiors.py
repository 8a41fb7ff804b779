"""The insides of closed static meshes, of which the engines know only the faces. A ray that starts in one reads 0."""

import math
from collections.abc import Sequence

import numpy as np

from luncosim_runtime.scene.hulls import is_closed
from luncosim_runtime.scene.mechanics import Mechanics, Shape, Vector

_ASIDE = np.array([1e-7, 0.0, math.pi * 1e-7])  # metres, so that no plumb line runs along an edge


class _Interior:
    def __init__(self, mesh: Shape) -> None:
        self.corners = np.array(mesh.points)[np.array(mesh.triangles, np.intp).reshape(-1, 3)]
        self._lows, self._highs = self.corners.min(axis=1).T.copy(), self.corners.max(axis=1).T.copy()
        self._box = list(zip(self._lows.min(axis=1).tolist(), self._highs.max(axis=1).tolist(), strict=True))

    def holds(self, point: Sequence[float]) -> bool:
        """A plumb line through it then has an odd number of faces above, and another below."""
        if not all(low < it < high for it, (low, high) in zip(point, self._box, strict=True)):
            return False
        lows, highs, at = self._lows, self._highs, point + _ASIDE
        near = self.corners[(lows[0] < at[0]) & (at[0] < highs[0]) & (lows[2] < at[2]) & (at[2] < highs[2])] - at
        x, y, z = near.transpose(2, 0, 1)
        shares = x[:, (1, 2, 0)] * z[:, (2, 0, 1)] - z[:, (1, 2, 0)] * x[:, (2, 0, 1)]
        heights = (np.abs(shares) * y).sum(axis=1)[(shares > 0).all(axis=1) | (shares < 0).all(axis=1)]
        return bool((heights > 0).sum() % 2 and (heights < 0).sum() % 2)


class Interiors:
    """A mesh that a body starts in is a room."""

    def __init__(self, mechanics: Mechanics) -> None:
        has_rays = any(it.kind == "ray" for it in mechanics.mounts)
        shapes = (it.shape for it in mechanics.colliders if has_rays and not (it.body or it.zone))
        closed = (it for it in (_Interior(it) for it in shapes if it.kind == "mesh") if is_closed(it.corners))
        self._solid = [it for it in closed if not any(it.holds(body.pose.position) for body in mechanics.bodies)]

    def cast(self, start: Sequence[float], end: Sequence[float]) -> tuple[float, Vector] | None:
        for solid in self._solid:
            if solid.holds(start):
                return at_once(start, end)
        return None


def at_once(start: Sequence[float], end: Sequence[float]) -> tuple[float, Vector]:
    """The hit of a ray that starts inside a solid. It faces the ray."""
    x, y, z = ((near - far) / (math.dist(start, end) or 1.0) for near, far in zip(start, end, strict=True))
    return 0.0, (x, y, z)
