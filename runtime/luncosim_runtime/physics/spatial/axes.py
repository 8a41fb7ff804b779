"""What must be set afresh in each substep: joints' speed limits, and friction that grows with a joint's load."""

import math
from typing import Any

import mujoco
import numpy as np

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
        self.are_needed = bool(model.governors or self._loaded)

    def before(self, substep_s: float) -> None:
        """A speed limit is a pair of stops that stand one substep's travel away."""
        if len(self._tendons):
            self._mj.tendon_range[self._tendons] = self._data.qpos[self._addresses, None] + self._speeds * substep_s

    def after(self) -> None:
        if self._loaded:
            mujoco.mj_rnePostConstraint(self._mj, self._data)
        for row, freedom, body, anchor in self._loaded:
            loads = carried(self._mj, self._data, body, anchor)
            grip = math.fsum(share * load for share, load in zip(freedom.load_friction, loads, strict=True))
            self._drives.limit(row, freedom.friction + grip)
