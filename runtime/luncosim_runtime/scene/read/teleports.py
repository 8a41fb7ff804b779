"""Refuses a joint whose two frames start apart, since its body would jump from where the scene puts it."""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np

from luncosim_runtime.scene.mechanics import Joint
from luncosim_runtime.scene.read.articulations import Articulations
from luncosim_runtime.scene.read.prims import Prim
from luncosim_runtime.scene.vectors import angle_between

_SLACK_M = 0.01  # for rounded anchors
_SLACK_DEG = 1.0


class Teleports:
    def __init__(self, joints: Sequence[Joint]) -> None:
        """A joint that closes a chain is left out: its ends are pulled together."""
        self._all = joints
        self._articulations: Articulations | None = None
        self._joints: dict[str, Joint] = {}
        groups: dict[str, set[str]] = {}
        for joint in (joint for joint in joints if joint.kind != "distance"):
            small, large = sorted((groups.setdefault(body, {body}) for body in joint.bodies), key=len)
            if small is not large:
                self._joints[joint.path] = joint
                large |= small
                groups |= dict.fromkeys(small, large)

    def refuse(self, prim: Prim) -> None:
        if not (joint := self._joints.get(prim.path)) or self._is_posed(prim, joint):
            return
        if (apart := gap_of(joint)) and not prim.is_luncosims() and not self._places_link(prim, joint):
            message = (
                f"has anchors that are {apart:.3g} m apart, so {joint.bodies[1] or joint.bodies[0]} would jump; "
                "make physics:localPos0 and physics:localPos1 the same point"
            )
            raise prim.refusal("", message, "bad-joint")
        if (turn := math.degrees(_locked_turn(joint))) > _SLACK_DEG and not prim.is_luncosims():
            message = (
                f"has frames that differ by {turn:.3g} degrees about an axis that it locks, so "
                f"{joint.bodies[1] or joint.bodies[0]} would snap round; "
                "make physics:localRot0 and physics:localRot1 the same frame"
            )
            raise prim.refusal("", message, "bad-joint")

    def _is_posed(self, prim: Prim, joint: Joint) -> bool:
        """A link of an articulation goes where its joint's state puts it, whatever its own transform says."""
        return any(name.endswith(":position") for name in prim.names_in("state:")) and self._is_link(prim, joint)

    def _places_link(self, prim: Prim, joint: Joint) -> bool:
        """PhysX and Newton work out where a link is from its joint. The planar engine would drag both bodies."""
        scenes = (it for it in prim.reading.prims if it.type == "PhysicsScene")
        return self._is_link(prim, joint) and not any(
            it.flag("lunco:physics:planar", False) for it in islice(scenes, 1)
        )

    def _is_link(self, prim: Prim, joint: Joint) -> bool:
        self._articulations = self._articulations or Articulations(prim.reading, self._all)
        return all(joint.bodies) and bool(self._articulations.root_of(joint.path))


def gap_of(joint: Joint) -> float:
    """The distance between the anchors that the joint's slides cannot take up, or 0 if it is only rounding."""
    first, second = joint.frames
    gap = np.array(first.axes) @ np.subtract(second.position, first.position)
    gap[[freedom.axis for freedom in joint.freedoms if not freedom.angular]] = 0
    return apart if (apart := math.hypot(*gap)) > _SLACK_M else 0.0


def _locked_turn(joint: Joint) -> float:
    """The angle between the frames that the joint's free turns cannot take up."""
    first, second = (frame.axes for frame in joint.frames)
    match [freedom.axis for freedom in joint.freedoms if freedom.angular]:
        case []:
            return math.acos(np.clip((np.vdot(first, second) - 1) / 2, -1, 1))
        case [axis]:
            return angle_between(first[axis], second[axis])
        case [one, other]:  # the pins of a universal joint stay square
            return abs(angle_between(first[one], second[other]) - math.pi / 2)
    return 0.0
