"""The Engine protocol on pymunk."""

import math
from collections.abc import Sequence

import casadi as ca
import numpy as np
import pymunk

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.engine import Expression, Motion
from luncosim_runtime.physics.planar import native
from luncosim_runtime.physics.planar.contacts import Contacts
from luncosim_runtime.physics.planar.joints import PlanarJoint
from luncosim_runtime.scene.mechanics import Body, Collider, Mechanics, Vector

LEAST_SUBSTEP_RATE = 240.0
MOST_SUBSTEP_RATE = 120_000.0
ITERATIONS = 10
COLLISION_SLOP = 0.002
_RETUNE_AFTER = 0.02  # of a change in a body's mass or moment


class PlanarEngine:
    def __init__(self, mechanics: Mechanics, tick_s: float) -> None:
        self._mechanics = mechanics
        self._tick_s = tick_s
        self.space = space = pymunk.Space()
        space.gravity = mechanics.gravity[:2]
        space.iterations = ITERATIONS
        space.collision_slop = COLLISION_SLOP
        self._bodies = [_new_body(body) for body in mechanics.bodies]
        self._centres = [list(body.centre_of_mass) for body in mechanics.bodies]
        self._tuned_for = [(body.mass, body.moment) for body in self._bodies]
        space.add(*self._bodies)
        by_path = {body.path: made for body, made in zip(mechanics.bodies, self._bodies, strict=True)}
        by_path[""] = space.static_body
        self._contacts = Contacts(mechanics, space, by_path)
        self.touches = self._contacts.touches
        self._joints = [
            PlanarJoint(joint, (by_path[joint.bodies[0]], by_path[joint.bodies[1]]), space)
            for joint in mechanics.joints
        ]
        self._sight = [pymunk.ShapeFilter(group=self._contacts.groups.get(mount.body, 0)) for mount in mechanics.mounts]
        order = {identity: row for row, identity in enumerate(native.body_order(space))}
        self._batch_rows = len(order)
        self._row = {path: order[body.id] for path, body in by_path.items() if path}
        self.state = np.zeros(len(order) * native.STATE_WIDTH)
        self._read_state = native.batch(space, native.STATE_FIELDS, self.state, into_space=False)
        self._loads = np.zeros(len(order) * 3)
        self._apply_loads = native.batch(space, native.LOAD_FIELDS, self._loads, into_space=True)
        self._step = native.stepper(space)
        self.substeps = 0
        self._mistuned = True
        self._read_state()

    def motion(self, state: Expression) -> Motion:
        rows = ca.reshape(state, native.STATE_WIDTH, self._batch_rows).T[list(self._row.values()), :]
        angle, x, y, speed_x, speed_y, spin = ca.horzsplit(ca.vertcat(rows, ca.SX.zeros(1, native.STATE_WIDTH)))
        zero = ca.SX.zeros(angle.size1())
        depth = ca.DM([*(body.pose.position[2] for body in self._mechanics.bodies), 0])
        return Motion(
            position=ca.horzcat(x, y, depth),
            turn=ca.horzcat(ca.cos(angle / 2), zero, zero, ca.sin(angle / 2)),
            velocity=ca.horzcat(speed_x, speed_y, zero),
            spin=ca.horzcat(zero, zero, spin),
        )

    def joint_angle(self, state: Expression, joint: int) -> Expression:
        hinge, paths = self._joints[joint].hinge, self._mechanics.joints[joint].bodies
        first, second = (state[self._row[path] * native.STATE_WIDTH] if path else 0 for path in paths)
        return hinge.sign * (second - first) + hinge.start

    def loads(self, force: Expression, torque: Expression) -> Expression:
        rows = ca.SX.zeros(self._batch_rows, 3)
        rows[list(self._row.values()), :] = ca.horzcat(force[:, :2], torque[:, 2])
        return ca.vec(rows.T)

    def advance(self, loads: Values) -> None:
        if self._mistuned:
            self._tune()
        self._loads[:] = loads
        apply_loads, step, substep_s, fresh = self._apply_loads, self._step, self._substep_s, self._contacts.fresh
        for _ in range(self.substeps):
            for drive in self._watched_drives:
                drive.before_substep()
            apply_loads()  # Chipmunk clears them at each step
            step(substep_s)
            if fresh:
                self._contacts.gather_impacts()
        self._read_state()

    def contact_forces(self) -> list[tuple[Collider, Collider, float]]:
        return self._contacts.forces(self._tick_s, self._substep_s)

    def joint_force(self, joint: int) -> float:
        return self._joints[joint].impulse() / self._substep_s

    def cast(self, mount: int, start: Sequence[float], end: Sequence[float]) -> tuple[float, Vector] | None:
        query = (start[0], start[1]), (end[0], end[1]), 0, self._sight[mount]
        hit = self.space.segment_query_first(*query)
        if hit and not self._blocks(hit, start[2]):
            hits = (hit for hit in self.space.segment_query(*query) if self._blocks(hit, start[2]))
            hit = min(hits, key=lambda hit: hit.alpha, default=None)
        return (hit.alpha, (*hit.normal, 0.0)) if hit else None

    def set_mass(self, body: int, mass: float, inertia: Sequence[float], centre: Sequence[float]) -> None:
        described, made = self._mechanics.bodies[body], self._bodies[body]
        if described.kinematic:
            return
        made.mass, made.moment = mass, (moment := _moment(described, inertia))
        if centre != self._centres[body]:
            self._centres[body] = list(centre)
            position = made.position
            made.center_of_gravity = _centre(described, centre)
            made.position = position  # Chipmunk would keep the centre still and move the shapes
        tuned_mass, tuned_moment = self._tuned_for[body]
        if abs(mass / tuned_mass - 1) + abs(moment / tuned_moment - 1) > _RETUNE_AFTER:
            self._tuned_for[body] = mass, moment
            self._mistuned = True

    def move_to(self, body: int, position: Sequence[float]) -> None:
        made = self._bodies[body]
        made.velocity = ((position[0], position[1]) - made.position) / self._tick_s

    def servo(self, joint: int, target: float) -> None:
        self._mistuned |= self._joints[joint].servo(target)

    def detach(self, joint: int) -> None:
        self._joints[joint].detach()
        self._mistuned = True

    def _blocks(self, hit: pymunk.SegmentQueryInfo, depth: float) -> bool:
        collider = self._contacts.colliders[hit.shape]
        near, far = self._contacts.depths[collider.path]
        return near <= depth <= far and not collider.zone

    def _tune(self) -> None:
        """Choose substeps that resolve the stiffest spring. They only grow, if a mass falls or a servo starts."""
        drives = [(drive, joint.joint) for joint in self._joints for drive in joint.drives]
        rate = LEAST_SUBSTEP_RATE
        for drive, joint in drives:
            rate = max(rate, drive.substep_rate())
            if rate > MOST_SUBSTEP_RATE:
                message = f"its drive needs {rate:.3g} substeps a second for so light a body; soften it, or add mass"
                raise FaultError("too-stiff", joint.path, message, joint.origin.locate())
        self.substeps = max(self.substeps, math.ceil(rate * self._tick_s - 1e-9))
        self._substep_s = self._tick_s / self.substeps
        for drive, _ in drives:
            drive.tune(self._substep_s)
        self._watched_drives = [drive for drive, _ in drives if drive.needs_each_substep]
        self._mistuned = False


def _new_body(body: Body) -> pymunk.Body:
    if body.kinematic:
        made = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
    else:
        made = pymunk.Body(body.mass, _moment(body, [body.inertia[axis][axis] for axis in range(3)]))
        made.center_of_gravity = _centre(body, body.centre_of_mass)
    made.position = body.pose.position[:2]
    made.velocity = body.velocity[:2]
    made.angular_velocity = body.angular_velocity[2]
    return made


def _moment(body: Body, diagonal: Sequence[float]) -> float:
    """About the axis that crosses the plane."""
    (_, _, x), (_, _, y), (_, _, z) = body.pose.axes
    (_, xy, xz), (_, _, yz), _ = body.inertia
    return x * x * diagonal[0] + y * y * diagonal[1] + z * z * diagonal[2] + 2 * (x * y * xy + x * z * xz + y * z * yz)


def _centre(body: Body, centre: Sequence[float]) -> tuple[float, float]:
    x, y, _ = np.array(centre) @ body.pose.axes
    return float(x), float(y)
