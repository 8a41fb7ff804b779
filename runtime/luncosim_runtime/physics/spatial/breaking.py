"""Finds the joints that carry more than their strength."""

import math
from typing import Any

import mujoco
import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.spatial.model import Model

_WEAKEST = 1e-30


class Breakage:
    def __init__(self, model: Model, data: Any, peaks: dict[int, tuple[float, float]]) -> None:
        """`peaks` takes the greatest force and torque in each joint."""
        self._mj, self._data, self._peaks = model.mj, data, peaks
        joints = model.mechanics.joints
        self.fragile = [
            (link.joint, body, model.anchor(link.joint, link.side), joints[link.joint].strength)
            for link, body in zip(model.links, model.link_ids, strict=True)
            if link.joint is not None and min(joints[link.joint].strength) < math.inf
        ]
        self.worst = -1, 0.0  # a joint, and its load as a multiple of its strength

    def is_overloaded(self) -> bool:
        """Only the worst breaks, since that may relieve the others."""
        mj, data = self._mj, self._data
        mujoco.mj_rnePostConstraint(mj, data)
        for joint, body, anchor, (most_force, most_torque) in self.fragile:
            force, torque = carried(mj, data, body, anchor)
            before = self._peaks.get(joint, (0.0, 0.0))
            self._peaks[joint] = max(force, before[0]), max(torque, before[1])
            share = max(force / max(most_force, _WEAKEST), torque / max(most_torque, _WEAKEST))
            if share > max(1.0, self.worst[1]):
                self.worst = joint, share
        return self.worst[0] >= 0


def carried(mj: Any, data: Any, body: int, anchor: Values) -> tuple[float, float]:
    """The sizes of the force and the torque in the joint that a body hangs from, after `mj_rnePostConstraint`."""
    torque, force = data.cfrc_int[body].reshape(2, 3)
    arm = data.xpos[body] + data.xmat[body].reshape(3, 3) @ anchor - data.subtree_com[mj.body_rootid[body]]
    return math.hypot(*force), math.hypot(*(torque - np.cross(arm, force)))
