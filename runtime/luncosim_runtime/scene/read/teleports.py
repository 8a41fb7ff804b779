"""Refuses a joint whose two anchors start apart, since its body would jump from where the scene puts it."""

from collections.abc import Sequence

import numpy as np

from luncosim_runtime.scene.mechanics import Joint
from luncosim_runtime.scene.read.prims import Prim

_SLACK_M = 0.01  # for rounded anchors


class Teleports:
    def __init__(self, joints: Sequence[Joint]) -> None:
        """A joint that closes a chain is left out: its ends are pulled together."""
        self._joints: dict[str, Joint] = {}
        groups: dict[str, set[str]] = {}
        for joint in (joint for joint in joints if joint.kind != "distance"):
            small, large = sorted((groups.setdefault(body, {body}) for body in joint.bodies), key=len)
            if small is not large:
                self._joints[joint.path] = joint
                large |= small
                groups |= dict.fromkeys(small, large)

    def refuse(self, prim: Prim) -> None:
        if not (joint := self._joints.get(prim.path)):
            return
        first, second = joint.frames
        gap = np.array(first.axes) @ np.subtract(second.position, first.position)
        gap[[freedom.axis for freedom in joint.freedoms if not freedom.angular]] = 0
        if (apart := np.linalg.norm(gap)) > _SLACK_M and not prim.is_luncosims():
            message = (
                f"has anchors that are {apart:.3g} m apart, so {joint.bodies[1] or joint.bodies[0]} would jump; "
                "make physics:localPos0 and physics:localPos1 the same point"
            )
            raise prim.refusal("", message, "bad-joint")
