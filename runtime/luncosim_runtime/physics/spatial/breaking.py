"""Finds the joints that carry more than their strength."""

import math
from typing import Any

import mujoco
import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.spatial.model import Model


class Breakage:
    def __init__(self, model: Model, data: Any) -> None:
        self._mj, self._data = model.mj, data
        joints = model.mechanics.joints
        self.fragile = [
            (link.joint, body, model.anchor(link.joint, link.side), joints[link.joint].strength)
            for link, body in zip(model.links, model.link_ids, strict=True)
            if link.joint is not None and min(joints[link.joint].strength) < math.inf
        ]
        self.broken: set[int] = set()

    def check(self) -> None:
        mj, data = self._mj, self._data
        mujoco.mj_rnePostConstraint(mj, data)
        for joint, body, anchor, (most_force, most_torque) in self.fragile:
            force, torque = carried(mj, data, body, anchor)
            if force > most_force or torque > most_torque:
                self.broken.add(joint)


def carried(mj: Any, data: Any, body: int, anchor: Values) -> tuple[float, float]:
    """The sizes of the force and the torque in the joint that a body hangs from, after `mj_rnePostConstraint`."""
    torque, force = data.cfrc_int[body].reshape(2, 3)
    arm = data.xpos[body] + data.xmat[body].reshape(3, 3) @ anchor - data.subtree_com[mj.body_rootid[body]]
    return math.hypot(*force), math.hypot(*(torque - np.cross(arm, force)))
