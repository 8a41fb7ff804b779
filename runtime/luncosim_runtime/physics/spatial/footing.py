"""Keeps each feeler's plane tangent to the terrain under it, however far its body travels."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.spatial.model import Model
from luncosim_runtime.physics.terrain import Terrain
from luncosim_runtime.terrain.surface import STEEPEST

_STEP = 0.01  # metres that a feeler on the ground moves before its plane is laid again
_MOST_STEP = 0.05  # of a pixel. If it could move more in a tick, it is followed in each substep
_LOW = 20.0  # metres. Above this, a feeler needs no patch
_SPREAD = 1 / 8  # of a feeler's radius, over which the slope is taken, so that it rolls over a crease
_LEVEL = 0.1  # radians from lying or standing level, within which a cylinder is borne about its middle
_STENCIL = np.vstack([np.eye(3), -np.eye(3)])
_TO_SLOPE = np.column_stack([_STENCIL / 2, np.full(6, 1 / 6)])
_NOWHERE = 1e8  # metres below a feeler, where its plane meets nothing


class Footing:
    SAVED = ("_laid_at", "_gaps", "_slack", "_normals", "_planes")

    def __init__(self, model: Model, terrain: Terrain, owners: NDArray[np.intp], strides: Values, view: Any) -> None:
        self._mj = mj = model.mj
        self._terrain, self._surface, self._feelers = terrain, terrain.surface, model.feelers
        ids = np.array([(it.geom.id, it.plane.id, it.pair.id) for it in model.feelers]).T.copy()
        self._geoms, self._plane_ids, self._pairs = ids
        mj.geom_sameframe[self._plane_ids] = 0
        self._owners, self._margins = owners[self._geoms], mj.pair_margin[self._pairs]
        self._halves, self._bounds = mj.geom_aabb[self._geoms, 3:], mj.geom_rbound[self._geoms]
        self._strides = strides[self._owners]
        kinds = mj.geom_type[self._geoms]
        self._cylinders = np.flatnonzero(kinds == mujoco.mjtGeom.mjGEOM_CYLINDER)
        self._ovals = np.flatnonzero(np.isin(kinds, (mujoco.mjtGeom.mjGEOM_ELLIPSOID, mujoco.mjtGeom.mjGEOM_MESH)))
        self._spreads = np.maximum(self._halves[:, :1] * _SPREAD, 1e-3)
        self._stencils = self._spreads[:, None] * _STENCIL
        self._most_step = _MOST_STEP * min(self._surface.spacing, 2.0)
        count = len(self._geoms)
        self._laid_at, self._normals = view.geom_xpos[self._geoms], np.zeros((count, 3))
        self._gaps, self._slack = np.full(count, np.inf), np.zeros(count)
        self.is_fast = False  # whether this tick must follow the ground in each substep
        for _ in range(3):  # where a round shape touches depends on the slope there
            self._slack[:] = -1
            self.follow(view)
        mujoco.mj_kinematics(mj, view)

    @property
    def _planes(self) -> list[Values]:
        return [self._mj.geom_pos, self._mj.geom_quat, self._mj.pair_margin]

    def begin_tick(self, view: Any, speeds: Values, tick_s: float) -> float:
        """Gives the substeps in which no body near the ground passes half a pixel, nor its stride as it touches."""
        self.follow(view)
        self.is_fast = False
        if max(speeds.tolist()) * tick_s <= self._most_step:
            return 0.0
        travels = speeds[self._owners] * tick_s
        most = float(travels[travels > self._slack].max(initial=0.0))
        self.is_fast = most > self._most_step
        landing = (travels / self._strides)[travels > self._gaps]
        return max(most / self._surface.spacing * 2, float(landing.max(initial=0.0)))

    def reach(self, margins: Values) -> None:
        """By geom. A pair does not take its geoms' margins."""
        self._mj.pair_margin[self._pairs] = self._margins + margins[self._geoms]

    def follow_substep(self, data: Any) -> None:
        mujoco.mj_kinematics(self._mj, data)
        self.follow(data)

    def follow(self, view: Any) -> None:
        centres = view.geom_xpos.take(self._geoms, 0)
        moves = centres - self._laid_at
        moved = np.sqrt(np.einsum("pi,pi->p", moves, moves))
        if not (is_due := moved > self._slack).any():
            return
        if (is_high := self._gaps > _LOW).any() and is_due[is_high].any():
            self._look_down(np.flatnonzero(is_high), centres)
            moves[is_high], is_high = 0, self._gaps > _LOW
        if is_due[~is_high].any() or (self._slack < 0).any():
            # For the middle of its next move. A plane that lagged would lift a wheel in every hollow.
            ahead = moves * (np.minimum(moved, self._most_step) / (2 * moved + 1e-12))[:, None]
            touching = centres + ahead - self._extents(view)
            self._lay(np.flatnonzero(~is_high) if is_high.any() else slice(None), centres, touching)

    def _look_down(self, which: NDArray[np.intp], centres: Values) -> None:
        """A level plane, which stops even what falls the whole way in one substep."""
        points = centres[which]
        gaps, ups = self._surface.far_gaps(points), self._surface.frame.up(points)
        self._place(which, centres, points, gaps, ups, gaps - self._bounds[which])
        self._slack[which[self._gaps[which] <= _LOW]] = -1

    def _lay(self, which: NDArray[np.intp] | slice, centres: Values, touching: Values) -> None:
        points = touching[which]
        around = self._surface.gaps((points[:, None] + self._stencils[which]).reshape(-1, 3))
        found = around.reshape(-1, 6) @ _TO_SLOPE
        slopes = found[:, :3] / self._spreads[which]
        steepness = np.sqrt(np.einsum("pi,pi->p", slopes, slopes))
        gaps = found[:, 3] / steepness
        self._place(which, centres, points, gaps, slopes / steepness[:, None], gaps - self._bounds[which])

    def _place(
        self, which: NDArray[np.intp] | slice, centres: Values, points: Values, gaps: Values, ups: Values, least: Values
    ) -> None:
        """`least` is the gap that each is sure to have, however it turns."""
        if (unknown := np.isnan(gaps)).any():
            least[unknown] = self._clearances(np.arange(len(centres))[which][unknown], points[unknown])
            gaps[unknown], ups[unknown] = _NOWHERE, self._surface.frame.up(points[unknown])
        planes = self._plane_ids[which]
        self._mj.geom_pos[planes] = points - gaps[:, None] * ups
        self._mj.geom_quat[planes] = _turns_to(ups)
        self._laid_at[which], self._normals[which], self._gaps[which] = centres[which], ups, least
        self._slack[which] = np.maximum(least / (1 + STEEPEST), _STEP)

    def _clearances(self, which: NDArray[np.intp], points: Values) -> Values:
        """Over unknown ground, each body's lowest feeler answers for it."""
        heights, owners = self._surface.frame.to_places(points)[2] - self._bounds[which], self._owners[which]
        found = np.zeros(len(which))
        for owner in np.unique(owners):
            own = np.flatnonzero(owners == owner)
            lowest = own[heights[own].argmin()]
            found[own] = self._terrain.clearance(self._feelers[which[lowest]].collider.body, points[lowest].tolist())
        return found

    def _extents(self, view: Any) -> Values:
        """From the point of each that is nearest to its plane, to its centre."""
        extents: Values = self._normals * self._halves[:, :1]
        if len(which := self._cylinders):
            axles, normals, halves = view.geom_xmat[self._geoms[which], 2::3], self._normals[which], self._halves[which]
            along = np.einsum("pi,pi->p", axles, normals)[:, None]
            across = (normals - along * axles) / np.sqrt(np.maximum(1 - along**2, _LEVEL**2))
            extents[which] = across * halves[:, :1] + axles * halves[:, 2:] * along / np.maximum(abs(along), _LEVEL)
        if len(which := self._ovals):
            axes = view.geom_xmat[self._geoms[which]].reshape(-1, 3, 3) * self._halves[which, None]
            local = np.einsum("pi,pij->pj", self._normals[which], axes)
            extents[which] = np.einsum("pij,pj->pi", axes, local / np.linalg.norm(local, axis=1, keepdims=True))
        return extents


def _turns_to(normals: Values) -> Values:
    """Quaternions that turn +Z to each."""
    turns = normals @ ((0.0, 0.0, 1.0, 0.0), (0.0, -1.0, 0.0, 0.0), (1.0, 0.0, 0.0, 0.0)) + (1.0, 0.0, 1e-30, 0.0)
    found: Values = turns / np.sqrt(np.einsum("pi,pi->p", turns, turns))[:, None]
    return found
