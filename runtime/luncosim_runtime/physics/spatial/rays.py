"""Rays against the solids, where the clock has them."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import mujoco
import numpy as np

from luncosim_runtime.physics.engine import Hit
from luncosim_runtime.physics.interiors import Interiors
from luncosim_runtime.physics.spatial.model import Model
from luncosim_runtime.physics.spatial.shapes import SEEN, UNSEEN
from luncosim_runtime.scene.mechanics import Collider, Vector

_GEOM = mujoco.mjtGeom
_SKIN = 1e-3  # metres: a start that is no deeper in a plane may look away from it


class Rays:
    """A ray that starts inside a solid meets it at once, as in the plane."""

    def __init__(self, model: Model, view: Any) -> None:
        self._model, self._view, self._interiors = model, view, Interiors(model.mechanics)
        self._groups = model.mj.geom_group
        self._shown = (np.arange(mujoco.mjNGROUP) == SEEN).astype(np.uint8)
        self._geom, self._normal = np.zeros(1, np.int32), np.zeros(3)
        self._kinds = model.mj.geom_type.tolist()
        self._squares = np.where(model.mj.geom_type == int(_GEOM.mjGEOM_PLANE), np.inf, model.mj.geom_rbound**2)
        self._places, self._axes = view.geom_xpos, view.geom_xmat
        owned = defaultdict(list)
        self._geoms_of = defaultdict(list)
        for geom, collider in enumerate(model.colliders):
            self._geoms_of[collider.path].append(geom)
            if collider.body:
                owned[collider.body].append(geom)
        self._own = [np.array(owned[mount.body], np.intp) for mount in model.mechanics.mounts]

    def cast(self, mount: int, start: Sequence[float], end: Sequence[float]) -> tuple[float, Vector] | None:
        if inside := self._interiors.cast(start, end):
            return inside
        own, way = self._own[mount], [far - near for near, far in zip(start, end, strict=True)]
        self._groups[own] = UNSEEN
        share = self._first(start, way)
        self._groups[own] = SEEN
        return (share, self._facing()) if share <= 1 else None

    def probe(
        self, start: Sequence[float], direction: Sequence[float], reach: float, sees: Callable[[Collider], bool]
    ) -> Hit | None:
        hidden: list[int] = []
        hit = None
        while not hit and (distance := self._first(start, direction)) <= reach and distance < math.inf:
            collider = self._model.colliders[self._geom[0]]
            if sees(collider):
                x, y, z = (near + distance * way for near, way in zip(start, direction, strict=True))
                hit = Hit(collider, distance, (x, y, z), self._facing())
            else:
                hidden += self._geoms_of[collider.path]
                self._groups[hidden] = UNSEEN
        if hidden:
            self._groups[hidden] = SEEN
        return hit

    def _facing(self) -> Vector:
        x, y, z = self._normal.tolist()
        return x, y, z

    def _first(self, start: Sequence[float], way: Sequence[float]) -> float:
        offsets = start - self._places
        for geom in (np.einsum("ij,ij->i", offsets, offsets) < self._squares).nonzero()[0].tolist():
            if self._groups[geom] == SEEN and self._holds(geom, start, way):
                self._geom[0], self._normal[:] = geom, np.divide(way, -math.hypot(*way))
                return 0.0
        found = mujoco.mj_ray(self._model.mj, self._view, start, way, self._shown, True, -1, self._geom, self._normal)
        return float(found) if found >= 0 else math.inf

    def _holds(self, geom: int, start: Sequence[float], way: Sequence[float]) -> bool:
        """From inside, the first face that a ray meets looks away from it."""
        mj, kind, normal = self._model.mj, self._kinds[geom], self._normal
        if kind == int(_GEOM.mjGEOM_PLANE):
            up = self._axes[geom, 2::3]
            height = up.dot(start - self._places[geom])
            return bool(height < 0 and (height < -_SKIN or up.dot(way) < 0))
        if kind == int(_GEOM.mjGEOM_MESH):
            found = mujoco.mj_rayMesh(mj, self._view, geom, start, way, normal)
        elif kind == int(_GEOM.mjGEOM_HFIELD):
            found = mujoco.mj_rayHfield(mj, self._view, geom, start, way, normal)
        else:
            found = mujoco.mju_rayGeom(
                self._places[geom], self._axes[geom], mj.geom_size[geom], start, way, kind, normal
            )
        return bool(found >= 0 and normal.dot(way) > 0)
