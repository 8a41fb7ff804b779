"""The bodies' masses, which may change in any tick."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.physics.rotations import quaternion_of
from luncosim_runtime.physics.spatial.model import TOLERANCE, Model
from luncosim_runtime.scene.mechanics import Body, Mechanics

_IMMOVABLE = 1e9  # a kinematic body weighs this many times all the others
_RETUNE_AFTER = 0.1  # of a change in a mass


class Masses:
    SAVED = ("rows", "_tuned_for")

    def __init__(self, mechanics: Mechanics) -> None:
        self._bodies = bodies = mechanics.bodies
        self._immovable = _IMMOVABLE * (1 + sum(body.mass for body in bodies if not body.kinematic))
        self._axes = [np.array(body.pose.axes) for body in bodies]
        self._upright = [quaternion_of(body.pose.axes) if _is_diagonal(body) else None for body in bodies]
        # For each body: its mass, its inertia's diagonal and its centre.
        self.rows = np.array([(body.mass, *np.diag(body.inertia), *body.centre_of_mass) for body in bodies])
        self._tuned_for: list[float] = self.rows[:, 0].tolist()

    def change(self, model: Model, body: int, row: Sequence[float]) -> bool:
        """True if it has changed so much that the model is due to be weighed again."""
        self.rows[body] = row
        self._write(model, body)
        return abs(row[0] / self._tuned_for[body] - 1) > _RETUNE_AFTER

    def fill(self, model: Model) -> None:
        for body in range(len(self._bodies)):
            self._write(model, body)

    def weigh(self, model: Model, scratch: Any) -> None:
        """Renew what MuJoCo derives from the masses."""
        mj = model.mj
        mujoco.mj_setConst(mj, scratch)
        mj.body_sameframe[model.link_ids] = 0
        if any(body.kinematic for body in self._bodies):
            mj.opt.tolerance = TOLERANCE / _IMMOVABLE**2  # it is relative to the mean inertia
        self._tuned_for = self.rows[:, 0].tolist()

    def _write(self, model: Model, index: int) -> None:
        body, mj, shares, row = self._bodies[index], model.mj, model.shares[index], self.rows[index]
        mass, moments, turn = row[0], row[1:4], self._upright[index]
        if body.kinematic:
            mass, moments, turn = self._immovable, np.full(3, 100 * self._immovable), [1, 0, 0, 0]
        elif turn is None:
            inertia = np.array(body.inertia) * body.inertia_scale(mass)
            np.fill_diagonal(inertia, moments)
            moments, principal = np.linalg.eigh(inertia)
            if not moments[0] > 0:
                message = f"its least principal inertia is {moments[0]:g}, and must be above 0; check what drives it"
                raise FaultError("bad-mass", body.path, message, body.origin.locate(), "inertia_xx")
            turn = quaternion_of((principal.T * np.linalg.det(principal) @ self._axes[index]).tolist())
        centre = (row[4:] - body.centre_of_mass) @ self._axes[index]
        for share in shares:
            gained = mass / len(shares) - mj.body_mass[share]
            mj.body_mass[share], mj.body_inertia[share] = mass / len(shares), moments / len(shares)
            mj.body_ipos[share], mj.body_iquat[share] = centre, turn
            above = share
            while above:
                mj.body_subtreemass[above] += gained
                above = mj.body_parentid[above]


def _is_diagonal(body: Body) -> bool:
    (xx, xy, xz), (_, yy, yz), (_, _, zz) = body.inertia
    return abs(xy) + abs(xz) + abs(yz) <= 1e-12 * (xx + yy + zz)
