"""What must be set afresh in each substep: speed limits, and friction that grows with a joint's load."""

import math
from typing import Any

import mujoco
import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.spatial.breaking import carried
from luncosim_runtime.physics.spatial.drives import Drives
from luncosim_runtime.physics.spatial.model import Model


class Axes:
    def __init__(self, model: Model, data: Any, drives: Drives) -> None:
        self._mj, self._data, self._drives = model.mj, data, drives
        self._tendons = np.array([tendon.id for tendon in model.governors.values()], np.intp)
        self._addresses = model.mj.jnt_qposadr[[model.axes[key] for key in model.governors]]
        self._speeds = np.array([(-freedom.most_speed, freedom.most_speed) for _, freedom in model.governors])
        hung = {link.joint: (body, link.side) for link, body in zip(model.links, model.link_ids, strict=True)}
        self._loaded = [
            (row, freedom, hung[joint][0], model.anchor(joint, hung[joint][1]))
            for row, (joint, freedom, role) in enumerate(model.drives)
            if role == "friction" and any(freedom.load_friction)
        ]
        bodies, caps = model.mechanics.bodies, {cap.body: (cap.spin, cap.speed) for cap in model.mechanics.speed_caps}
        capped = [row for row, body in enumerate(bodies) if body.path in caps and not body.kinematic]
        self._capped, self._caps = model.ids[capped], np.array([caps[bodies[row].path] for row in capped])
        self._roots = model.mj.body_rootid[self._capped]
        self._unbraked: Values | None = None
        self.are_needed = bool(model.governors or self._loaded or capped)

    def before(self, substep_s: float) -> None:
        """A speed limit is a pair of stops that stand one substep's travel away."""
        if len(self._tendons):
            self._mj.tendon_range[self._tendons] = self._data.qpos[self._addresses, None] + self._speeds * substep_s

    def brake(self, substep_s: float) -> None:
        """Takes from a body the momentum that it has beyond its cap. What it is joined to may still push it on."""
        if not len(self._capped):
            return
        mj, data = self._mj, self._data
        # A bound on each body's spin and speed, so that most substeps need no more.
        bounds = np.linalg.norm(data.cvel[self._capped].reshape(-1, 2, 3), axis=2)
        bounds[:, 1] += bounds[:, 0] * np.linalg.norm(data.xipos[self._capped] - data.subtree_com[self._roots], axis=1)
        for index in np.flatnonzero((bounds > self._caps).any(axis=1)):
            if self._unbraked is None:
                self._unbraked = data.qfrc_applied.copy()
            body, jacobians = self._capped[index], np.zeros((2, 3, mj.nv))
            mujoco.mj_jacBodyCom(mj, data, jacobians[1], jacobians[0], body)
            spin, velocity = (
                rate * (1 - cap / size if (size := math.hypot(*rate)) > cap else 0.0)
                for rate, cap in zip(jacobians @ data.qvel, self._caps[index], strict=True)
            )
            axes = data.ximat[body].reshape(3, 3)
            angular, linear = axes @ (mj.body_inertia[body] * (spin @ axes)), mj.body_mass[body] * velocity
            data.qfrc_applied -= (angular @ jacobians[0] + linear @ jacobians[1]) / substep_s

    def after(self) -> None:
        if self._unbraked is not None:
            self._data.qfrc_applied, self._unbraked = self._unbraked, None
        if self._loaded:
            mujoco.mj_rnePostConstraint(self._mj, self._data)
        for row, freedom, body, anchor in self._loaded:
            loads = carried(self._mj, self._data, body, anchor)
            grip = math.fsum(share * load for share, load in zip(freedom.load_friction, loads, strict=True))
            self._drives.limit(row, freedom.friction + grip)
