"""Finds how finely a tick must be cut for a fast body to meet just the shapes that lie in its way."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.cosim.participant import Values

_ROUND = {int(mujoco.mjtGeom.mjGEOM_SPHERE): 0, int(mujoco.mjtGeom.mjGEOM_CYLINDER): 1}


class Passing:
    """Arrays go by body. Their last row is the world's, which is also the owner of a static shape."""

    def __init__(self, mj: Any, view: Any, ids: NDArray[np.intp], owners: NDArray[np.intp]) -> None:
        self._mj, self._view, self._ids, self._owners = mj, view, ids, owners
        strides, sizes, arms, self._radii = np.full(len(ids), np.inf), *np.zeros((3, len(ids)))
        self._solid = solid = mj.geom_contype > 0  # not the terrain's planes, nor its feelers
        offsets = np.linalg.norm(mj.geom_pos, axis=1)
        # The spin of a ball or a wheel about its own axis brings it no nearer to anything.
        kinds = zip(mj.geom_type.tolist(), mj.geom_size[:, 1], mj.geom_rbound, strict=True)
        swept = [half_height * _ROUND[kind] if kind in _ROUND else bound for kind, half_height, bound in kinds]
        np.minimum.at(strides, owners[solid], mj.geom_aabb[solid, 3:].min(axis=1) / 2)
        np.maximum.at(sizes, owners, mj.geom_aabb[:, 3:].max(axis=1))
        np.maximum.at(arms, owners[solid], (offsets + swept)[solid])
        np.maximum.at(self._radii, owners[solid], (offsets + mj.geom_rbound)[solid])
        self.strides = strides[:-1]  # a body that moves less in a substep cannot pass through anything
        self.sizes = np.where(sizes > 0, sizes, np.inf)[:-1]  # half the length of its longest shape
        self.arms = arms[:-1]

    def sizes_passed(self, travels: Values, tick_s: float, least: float) -> tuple[float, int]:
        """The most times its own size that a body moves in this tick past a shape within reach, and which body."""
        mj, view, ids, owners = self._mj, self._view, self._ids, self._owners
        most = 0.0, 0
        if not len(fast := np.flatnonzero(travels + travels.max() > least * self.sizes)):
            return most
        places, twists = view.xpos[ids], view.cvel[ids]
        velocities = twists[:, 3:] + np.cross(twists[:, :3], places - view.subtree_com[mj.body_rootid[ids]])
        # What forces and spins may add to the travel.
        extra = np.maximum(np.append(travels, 0.0) - np.linalg.norm(velocities, axis=1) * tick_s, 0)
        axes = view.geom_xmat.reshape(-1, 3, 3)
        for body in fast.tolist():
            relative = np.linalg.norm(velocities - velocities[body], axis=1) * tick_s
            reach = (relative + extra + extra[body])[owners] + self._radii[body]
            inside = np.einsum("gi,gij->gj", places[body] - view.geom_xpos, axes) - mj.geom_aabb[:, :3]
            apart = np.linalg.norm(np.maximum(np.abs(inside) - mj.geom_aabb[:, 3:], 0), axis=1)
            most = max(
                most, (relative[owners[(apart < reach) & self._solid]].max(initial=0.0) / self.sizes[body], body)
            )
        return most
