"""What an articulation says about its bodies as a whole: which collide, and how joints between one pair stack."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.scene.mechanics import Body, Joint, Mechanics
from luncosim_runtime.scene.read.prims import Prim, Reading, as_matrix

_ROOTS = frozenset({"PhysicsArticulationRootAPI", "NewtonArticulationRootAPI"})
_SELF_COLLISION = ("physxArticulation:enabledSelfCollisions", "newton:selfCollisionEnabled")
LINK_SHARE = 1e-7  # of a body's mass, for each link between the joints that are stacked on it
_Filter = tuple[frozenset[str], frozenset[str]]


class Articulations:
    def __init__(self, reading: Reading, joints: Sequence[Joint]) -> None:
        self._reading = reading
        self._roots: dict[str, Prim] = {}  # by body
        self._joints: dict[str, Joint] = {}
        if not any(prim.schemas & _ROOTS for prim in reading.prims):
            return
        self._joints = {joint.path: joint for joint in joints if self._may_articulate(joint)}
        groups = joined_groups(joint.bodies for joint in self._joints.values() if all(joint.bodies))
        for prim in reading.prims:
            joint = self._joints.get(prim.path)
            holder: Prim | None = prim if joint or prim.body else None
            while holder and not holder.schemas & _ROOTS:
                holder = holder.parent
            for body in joint.bodies if joint else (prim.body,):
                if holder and body and body not in self._roots:
                    self._roots |= dict.fromkeys(groups.get(body, {body}), holder)

    def root_of(self, path: str) -> Prim | None:
        """Of a body or a joint."""
        joint = self._joints.get(path)
        return self._roots.get(max(joint.bodies) if joint else path)

    def filters(self, mechanics: Mechanics) -> list[_Filter]:
        shapes: dict[str, set[str]] = defaultdict(set)
        for collider in mechanics.colliders:
            shapes[collider.body].add(collider.path)
        members: dict[Prim, set[str]] = defaultdict(set)
        for body, root in self._roots.items():
            members[root].add(body)
        apart = [(members[root], members[root]) for root in self._reading.each(list(members), _if_passing_through)]
        apart += self._mujoco_neighbours(mechanics.joints)
        apart += [({stack[0].bodies[0]}, {stack[0].bodies[1]}) for stack in self._stacks(mechanics.joints)]
        return [
            (frozenset(one), frozenset(other))
            for pair in apart
            for one, other in [[[path for body in side if body for path in shapes[body]] for side in pair]]
            if one and other
        ]

    def unstacked(self, mechanics: Mechanics) -> Mechanics:
        """Puts a link of next to no mass between joints that each add a freedom to the same body."""
        if not (stacks := self._stacks(mechanics.joints)):
            return mechanics
        bodies, joints = {body.path: body for body in mechanics.bodies}, {it.path: it for it in mechanics.joints}
        for stack in stacks:
            parent, child = stack[0].bodies
            if mechanics.planar:
                message = f"is stacked on {stack[0].path}, which is not supported in a planar scene; put a body between"
                refusal = self._reading.by_path[stack[1].path].refusal("", message, "unsupported")
                self._reading.diagnostics += refusal.diagnostics
            elif child in bodies:
                ends = [parent, *(f"{joint.path}.link" for joint in stack[:-1]), child]
                bodies |= {path: _link(path, bodies[child]) for path in ends[1:-1]}
                for joint, first, second in zip(stack, ends, ends[1:], strict=False):
                    joints[joint.path] = replace(joint, bodies=(first, second))
        return replace(mechanics, bodies=tuple(bodies.values()), joints=tuple(joints.values()))

    def _may_articulate(self, joint: Joint) -> bool:
        prim = self._reading.by_path[joint.path]
        return joint.kind != "distance" and not prim.usd.GetAttribute("physics:excludeFromArticulation").Get()

    def _is_mujocos(self, joint: Joint) -> bool:
        prim = self._reading.by_path.get(joint.path)  # a wheel's kingpin has none
        return bool(prim and "MjcJointAPI" in prim.schemas)

    def _stacks(self, joints: Sequence[Joint]) -> list[list[Joint]]:
        adding = self._reading.each(dict.fromkeys(self._roots.values()), _if_adding_mobility)
        between = defaultdict(list)
        for joint in joints:
            if joint.freedoms and (self._is_mujocos(joint) or self.root_of(joint.path) in adding):
                between[joint.bodies].append(joint)
        return [stack for stack in between.values() if len(stack) > 1]

    def _mujoco_neighbours(self, joints: Sequence[Joint]) -> Iterator[tuple[set[str], set[str]]]:
        """To MuJoCo, bodies that are fixed together are one, so none of them meets the next along a joint."""
        welded = joined_groups(joint.bodies for joint in self._joints.values() if joint.kind == "fixed")
        for joint in filter(self._is_mujocos, joints):
            one, other = (welded.get(body, {body}) for body in joint.bodies)
            if "" not in one | other and len(one | other) > 2 and not joint.bodies_collide:
                yield one, other


def _if_passing_through(root: Prim) -> Prim | None:
    return root if [name for name in _SELF_COLLISION if not root.flag(name, True)] else None


def _if_adding_mobility(root: Prim) -> Prim | None:
    return root if root.flag("newton:jointsAddMobility", False) else None


def joined_groups(pairs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    groups: dict[str, set[str]] = {}
    for pair in pairs:
        small, large = sorted((groups.setdefault(body, {body}) for body in pair), key=len)
        if small is not large:
            large |= small
            groups |= dict.fromkeys(small, large)
    return groups


def _link(path: str, body: Body) -> Body:
    return replace(body, path=path, mass=body.mass * LINK_SHARE, inertia=as_matrix(np.array(body.inertia) * LINK_SHARE))
