"""The tyres of wheels on hinges.

A wheel's shapes ride on a weightless tread, which slides along the axle, rolls about it and twists about the ground's
normal, each against a damper, and is put back after each substep. The tread grips the ground, so the wheel slips by the
tyre's law until friction gives out.
"""

from typing import Any

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.physics.spatial.model import Model
from luncosim_runtime.physics.vehicles.tyres import side_slip

_RIGID = 1e-10  # m/s for each newton
_SIDEWALL = 0.5  # the sine of the steepest contact that counts as rolling


class Treads:
    SAVED = ("_felt",)

    def __init__(self, model: Model, data: Any) -> None:
        self._mj, self._data = mj, _ = model.mj, data
        self._count = count = len(model.treads)
        self.rows = 3 * count
        axes = np.array([[axis.id for axis in tread.axes] for tread in model.treads]).T
        self._slides, self._twists, _ = axes
        self._tendons = np.array([[damper.id for damper in tread.dampers] for tread in model.treads]).T
        self._places, self._dofs = mj.jnt_qposadr[axes], mj.jnt_dofadr[axes]
        self._rolling_slips = np.array([1 / tread.tyre.grip for tread in model.treads])
        self._squared_arms = np.array([(tread.spread, tread.radius**2) for tread in model.treads]).T
        self._turns = data.xmat.reshape(-1, 3, 3)
        self._normals = np.zeros((count, 1, 3))
        self._hinges = mj.jnt_dofadr[[tread.hinge.id for tread in model.treads]]
        self._bodies = mj.jnt_bodyid[self._slides]
        of_body = np.full(mj.nbody, count)
        of_body[self._bodies] = range(count)
        self._of_geom = of_body[mj.body_weldid[mj.geom_bodyid]]
        self._inputs = np.zeros((3, count))
        inputs = ca.SX.sym("inputs", count, 3)
        slips = [
            side_slip(tread.tyre, inputs[at, 0], inputs[at, 1] * tread.radius, inputs[at, 2])
            for at, tread in enumerate(model.treads)
        ]
        law = ca.Function("treads", [ca.vec(inputs)], [ca.vertcat(*slips)], ["inputs"], ["slips"])
        self._law = Kernel(law, self._inputs.ravel())
        self._restored: tuple[Any, ...] = ()
        data.qvel[self._dofs] = 0

    def weigh(self) -> None:
        """A contact is as firm as the wheel's mass would make it."""
        mj = self._mj
        for body in self._bodies:
            mj.body_invweight0[mj.body_weldid == body] = mj.body_invweight0[mj.body_parentid[body]]

    @property
    def _felt(self) -> tuple[Any, ...]:
        """Of the last substep's contacts, by tread: the load on its face and on its side, and their whole push."""
        if self._restored:  # MuJoCo's contacts are not saved
            return self._restored
        data, contact = self._data, self._data.contact
        live = np.flatnonzero(contact.efc_address >= 0)
        treads, forces = self._of_geom[contact.geom[live]], data.efc_force[contact.efc_address[live], None]
        axles = data.xaxis[self._slides.take(treads, mode="clip")]
        on_side = np.abs(axles @ contact.frame[live, :3, None])[:, :, 0] > _SIDEWALL
        rolling, sideways = (
            np.bincount(treads.ravel(), (forces * share).ravel(), self._count + 1)[:-1] for share in (~on_side, on_side)
        )
        pushes = np.tile((0.0, _RIGID, 0.0), (self._count + 1, 1))
        np.add.at(pushes, treads, (forces * (-1, 1))[:, :, None] * contact.frame[live, None, :3])
        return rolling, sideways, pushes[:-1]

    @_felt.setter
    def _felt(self, felt: tuple[Any, ...]) -> None:
        self._restored = felt

    def tune(self, substep_s: float) -> None:
        """From the last substep. A tread is rigid while something pushes on the wheel's side."""
        data, (rolling, sideways, pushes), self._restored = self._data, self._felt, ()
        loads = np.where(rolling > 0, rolling, np.inf)  # one in the air is ready to land
        self._inputs[:] = loads, data.qvel[self._hinges], data.qvel[self._dofs[0]]
        self._law.run()
        slips = self._law.results["slips"] * (sideways == 0)
        turns = np.minimum(slips, self._rolling_slips) / self._squared_arms  # so a wheel that stands still holds
        self._mj.tendon_invweight0[self._tendons] = np.maximum((slips, *turns), _RIGID) / substep_s
        self._normals[:, 0] = pushes / np.linalg.norm(pushes, axis=1, keepdims=True)

    def put_back(self) -> None:
        self._data.qpos[self._places] = 0
        self._mj.jnt_axis[self._twists] = (self._normals @ self._turns[self._bodies])[:, 0]
