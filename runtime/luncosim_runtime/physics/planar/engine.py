"""The Engine protocol on pymunk.

Chipmunk moves a body and then changes its velocity, which is first order. Its positions are therefore kept half a
substep behind the clock, and `motion` adds that half back. The same steps are then the second-order leapfrog.
"""

import math
from collections.abc import Callable, Hashable, Sequence

import casadi as ca
import numpy as np
import pymunk

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.kernel import LIGHT, Workload
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.buried import refuse_buried_bodies
from luncosim_runtime.physics.engine import LEAST_SUBSTEP_RATE, MOST_SUBSTEP_RATE, Expression, Hit, Motion, Pair
from luncosim_runtime.physics.interiors import Interiors
from luncosim_runtime.physics.planar import native
from luncosim_runtime.physics.planar.contacts import Contacts
from luncosim_runtime.physics.planar.drives import Drag
from luncosim_runtime.physics.planar.joints import PlanarJoint, burdens
from luncosim_runtime.physics.planar.overlaps import overlaps
from luncosim_runtime.physics.planar.rays import caster, probe
from luncosim_runtime.physics.planar.section import Section
from luncosim_runtime.physics.planar.stops import Stops
from luncosim_runtime.physics.planar.substepper import Substepper
from luncosim_runtime.physics.planar.sweep import Sweep
from luncosim_runtime.physics.substeps import FEW_SUBSTEPS, Pulses, SubstepLog
from luncosim_runtime.physics.terrain import Terrain
from luncosim_runtime.scene.mechanics import Body, Collider, Drive, Mechanics, Vector

COLLISION_SLOP = 0.002
_RETUNE_AFTER = 0.02  # of a change in a body's mass or moment
_SEAT_EVERY_S = 0.5
_CALLING_COST = 2000  # of a tick's calls to Chipmunk from Python, in operations of a kernel
_CONSTANTS = 6  # a body's centre of mass, then the four that bound its substeps in `loads`


class PlanarEngine:
    SAVED = None  # Chipmunk's bits depend on its tree of boxes and its cached impulses, which it does not show
    time = 0.0

    def __init__(
        self,
        mechanics: Mechanics,
        tick_s: float,
        refinement: int = 1,
        terrain: Terrain | None = None,
        workload: Workload = LIGHT,
    ) -> None:
        self.terrain = terrain
        self._mechanics = mechanics
        self._tick_s = tick_s
        self._refinement = refinement
        self.space = space = pymunk.Space()
        space.gravity = mechanics.gravity[:2]
        space.collision_slop = COLLISION_SLOP
        # A contact that Chipmunk remembers across a gap reports its old impulse again, without applying it.
        space.collision_persistence = 1
        self._bodies = [_new_body(body) for body in mechanics.bodies]
        # A rotor turns with the second body of its joint. Its share of the first body's turning is left out.
        self._rotors = {joint.bodies[1]: joint.rotor_inertia for joint in mechanics.joints if joint.rotor_inertia}
        for body, made in zip(mechanics.bodies, self._bodies, strict=True):
            if body.path in self._rotors and not body.kinematic:
                made.moment += self._rotors[body.path]
        self._centres = [list(body.centre_of_mass) for body in mechanics.bodies]
        self._moment_weights = [_moment_weights(body) for body in mechanics.bodies]
        self._tuned_for = [(body.mass, body.moment) for body in self._bodies]
        space.add(*self._bodies)
        by_path = {body.path: made for body, made in zip(mechanics.bodies, self._bodies, strict=True)}
        by_path[""] = space.static_body
        self._contacts = Contacts(mechanics, space, by_path)
        self.touches = self._contacts.touches
        self.broken: list[int] = []
        self._section = Section(terrain, self._contacts, by_path, tick_s) if terrain else None
        refuse_buried_bodies(mechanics, overlaps(mechanics, space, self._contacts.colliders))
        self._joints = [
            PlanarJoint(joint, (by_path[joint.bodies[0]], by_path[joint.bodies[1]]), space)
            for joint in mechanics.joints
        ]
        self._drags = {
            index: Drag(body, by_path[body.path], space)
            for index, body in enumerate(mechanics.bodies)
            if (body.linear_damping or body.angular_damping) and not body.kinematic
        }
        shapes: dict[str, list[pymunk.Shape]] = {path: [] for path in by_path}
        for shape, collider in self._contacts.colliders.items():
            shapes[collider.body].append(shape)
        self._sweeps = [Sweep(by_path[body.path], shapes[body.path]) for body in mechanics.bodies]
        mounts = enumerate(mechanics.mounts)
        self._interiors = Interiors(mechanics)
        self._rays = {index: caster(mount, space, self._contacts) for index, mount in mounts if mount.kind == "ray"}
        order = {identity: row for row, identity in enumerate(native.body_order(space))}
        self._batch_rows = len(order)
        self._row = {path: order[body.id] for path, body in by_path.items() if path}
        self.layout: Hashable = tuple(self._row.values()), self._batch_rows
        # Chipmunk's rows, then a row of constants for each body, then how far behind the clock Chipmunk's rows are.
        self._batch_size = len(order) * native.STATE_WIDTH
        self.state = np.zeros(self._batch_size + _CONSTANTS * len(self._bodies) + 1)
        constants, gravity = self.state[self._batch_size : -1].reshape(-1, _CONSTANTS), math.hypot(*mechanics.gravity)
        whole_s = tick_s * refinement
        constants[:] = [
            (*sweep.body.center_of_gravity, tick_s / body.mass, tick_s * gravity, sweep.reach, whole_s / sweep.stride)
            for body, sweep in zip(mechanics.bodies, self._sweeps, strict=True)
        ]
        self._offsets = constants[:, :2]
        self._loads = np.zeros(len(order) * 3 + 2)
        self._load_cells = self._loads.data
        self._substepper = Substepper(space, self.state, self._loads, self._contacts.changing)
        self.substeps = self._least_substeps = 0
        self._substep_s = 0.0
        self._ticks_to_seating = 0
        self._mistuned = True
        self._stops = Stops(self._joints, self.state, self._rows)
        self._jolted = True  # whether the last tick may have held a blow
        self._log: SubstepLog | None = None
        self._substepper.read_state()
        workload.offer(_CALLING_COST, self._compile)

    def motion(self, state: Expression) -> Motion:
        angle, x, y, speed_x, speed_y, spin = self._columns(state)
        offset_x, offset_y = ca.horzsplit(ca.vertcat(self._constants(state)[:, :2], ca.SX.zeros(1, 2)))
        lag = state[-1]
        swing = spin * lag
        w, z = ca.cos((angle + swing) / 2), ca.sin((angle + swing) / 2)
        cos, sin = 1 - 2 * z * z, 2 * w * z
        x += speed_x * lag + swing * (sin * offset_x + cos * offset_y)
        y += speed_y * lag - swing * (cos * offset_x - sin * offset_y)
        zero = ca.SX.zeros(angle.size1())
        depth = ca.DM([*(body.pose.position[2] for body in self._mechanics.bodies), 0])
        return Motion(
            position=ca.horzcat(x, y, depth),
            turn=ca.horzcat(w, zero, zero, z),
            velocity=ca.horzcat(speed_x, speed_y, zero),
            spin=ca.horzcat(zero, zero, spin),
        )

    def joint_angle(self, state: Expression, joint: int) -> Expression:
        hinge, paths = self._joints[joint].hinge, self._mechanics.joints[joint].bodies
        angle, *_, spin = self._columns(state)
        now, order = angle + spin * state[-1], [*self._row, ""]
        first, second = (now[order.index(path)] for path in paths)
        return hinge.sign * (second - first) + hinge.start

    def loads(self, state: Expression, force: Expression, torque: Expression) -> Expression:
        """Chipmunk's rows; the most speed that a load adds; the substeps that keep bodies from passing through."""
        rows = ca.SX.zeros(self._batch_rows, 3)
        rows[list(self._row.values()), :] = ca.horzcat(force[:, :2], torque[:, 2])
        *_, speed_x, speed_y, spin = (column[:-1] for column in self._columns(state))
        gain_per_newton, fall, reach, substeps_per_speed = ca.horzsplit(self._constants(state)[:, 2:])
        gain = ca.sqrt(force[:, 0] ** 2 + force[:, 1] ** 2) * gain_per_newton + fall
        speed = ca.sqrt(speed_x**2 + speed_y**2) + gain + ca.fabs(spin) * reach
        return ca.vertcat(ca.vec(rows.T), ca.mmax(gain), ca.mmax(speed * substeps_per_speed))

    def advance(self, loads: Values) -> None:
        if loads is not self._loads:
            self._loads, self._load_cells = loads, loads.data
            self._substepper.load_from(loads)
        if self._mistuned:
            self._tune()
        if self._section:
            self._section.follow(self._load_cells[-2])
        substeps = self._least_substeps
        if self._load_cells[-1] > substeps:
            substeps = self._swept_substeps()
        if substeps != self.substeps or self._mistuned:
            self._divide_tick(substeps)
        self._ticks_to_seating -= 1
        if self._ticks_to_seating < 0:
            self._ticks_to_seating = int(_SEAT_EVERY_S / self._tick_s)
            for joint in self._joints:
                joint.seat()
        before, run, log, changing = self._before_substep, self._substepper.run, self._log, self._contacts.changing
        stops = self._stops.in_reach(self._tick_s, self._load_cells[-2], self._jolted)
        after = log.after_substep if log else None
        if substeps > FEW_SUBSTEPS:
            changing[0] = True
        left = substeps
        while left:
            for prepare in before:
                prepare()
            left = run(left, left - 1 if before or stops or after else 0)
            if stops and not changing[0]:
                for stop_impulse in stops:
                    if stop_impulse():
                        changing[0] = True
                        break
            if changing[0]:
                self._contacts.gather()
            if after and left:
                self._substepper.read_state()
                after()
        self._jolted = changing[0] != 0
        if log:
            log.jolted = self._jolted
            if after:
                after()

    def keep_substeps(self, log: SubstepLog) -> None:
        self._log = log
        self._contacts.watch(log)
        self._mistuned = True

    def substep_forces(self) -> list[Pulses]:
        return self._contacts.substep_forces(self.substeps)

    def contact_forces(self) -> tuple[list[Pair], list[float]]:
        return self._contacts.forces(self.substeps, self._substep_s)

    def joint_force(self, joint: int, displacement: float) -> float:
        return self._joints[joint].impulse(displacement) / self._substep_s

    def cast(self, mount: int, start: Sequence[float], end: Sequence[float]) -> tuple[float, Vector] | None:
        found = self._interiors.cast(start, end) or self._rays[mount](start, end)
        return self.terrain.cast(start, end, found) if self.terrain else found

    def probe(
        self, start: Sequence[float], direction: Sequence[float], reach: float, sees: Callable[[Collider], bool]
    ) -> Hit | None:
        found = probe(self._contacts, start, direction, reach, sees)
        return self.terrain.probe(start, direction, reach, sees, found) if self.terrain else found

    def set_mass(self, body: int, mass: float, inertia: Sequence[float], centre: Sequence[float]) -> None:
        described, made = self._mechanics.bodies[body], self._bodies[body]
        if described.kinematic:
            return
        x, y, z, products = self._moment_weights[body]
        moment = x * inertia[0] + y * inertia[1] + z * inertia[2] + products * described.inertia_scale(mass)
        if not 0 < moment < math.inf:  # Chipmunk would abort
            message = f"its inertia across the plane is {moment:g}, and must be above 0; check what drives it"
            raise FaultError("bad-mass", described.path, message, described.origin.locate(), "inertia_zz")
        moment += self._rotors.get(described.path, 0.0)
        native.set_mass(made, mass, moment)
        if centre != self._centres[body]:
            self._centres[body] = list(centre)
            position = made.position
            self._offsets[body] = made.center_of_gravity = _centre(described, centre)
            made.position = position  # Chipmunk would keep the centre still and move the shapes
        if body in self._drags and self._substep_s:
            self._drags[body].tune(self._substep_s)
        tuned_mass, tuned_moment = self._tuned_for[body]
        if abs(mass / tuned_mass - 1) + abs(moment / tuned_moment - 1) > _RETUNE_AFTER:
            self._tuned_for[body] = mass, moment
            self._mistuned = True

    def move_to(self, body: int, position: Sequence[float]) -> None:
        made = self._bodies[body]
        pymunk.Body.update_position(made, self._substep_s / 2)
        made.velocity = ((position[0], position[1]) - made.position) / self._tick_s
        pymunk.Body.update_position(made, -self._substep_s / 2)

    def servo(self, joint: int, target: float) -> None:
        self._mistuned |= self._joints[joint].servo(target)

    def motor(self, joint: int, speed: float, gain: float, most: float) -> None:
        its = self._joints[joint]
        if its.motor:
            its.motor.command(
                Drive(0.0, gain, 0.0, speed, most, False), its.hinge.sign, self._substep_s or self._tick_s
            )

    def actuate(self, commands: Sequence[float]) -> None:
        assert not commands, "a planar scene with actuators is refused"

    def detach(self, joint: int) -> None:
        self._joints[joint].detach()
        self._contacts.detach(joint)
        self._mistuned = True

    def _compile(self) -> None:
        self._substepper.compile()
        self._contacts.compile()

    def _columns(self, state: Expression) -> list[Expression]:
        """Chipmunk's fields, each with a row for every body and one for the world."""
        rows = ca.reshape(state[: self._batch_size], native.STATE_WIDTH, -1).T[list(self._row.values()), :]
        return list(ca.horzsplit(ca.vertcat(rows, ca.SX.zeros(1, native.STATE_WIDTH))))

    def _rows(self, state: Expression) -> dict[str, Expression]:
        rows = ca.horzcat(*self._columns(state), ca.vertcat(self._constants(state)[:, :2], ca.SX.zeros(1, 2)))
        return dict(zip([*self._row, ""], ca.vertsplit(rows), strict=True))

    def _constants(self, state: Expression) -> Expression:
        return ca.reshape(state[self._batch_size : -1], _CONSTANTS, -1).T

    def _tune(self) -> None:
        """Choose substeps that resolve the stiffest spring. They only grow, if a mass falls or a servo starts."""
        rate = max([LEAST_SUBSTEP_RATE, *(drag.substep_rate() for drag in self._drags.values())])
        for joint in self._joints:
            rate = max([rate, *(drive.substep_rate() for drive in joint.drives)])
            if rate > MOST_SUBSTEP_RATE:
                message = f"its drive needs {rate:.3g} substeps a second for so light a body; soften it, or add mass"
                raise FaultError("too-stiff", joint.joint.path, message, joint.joint.origin.locate())
        self._least_substeps = max(self._least_substeps, math.ceil(rate * self._tick_s * self._refinement - 1e-9))
        self._contacts.burdens = burdens(self._bodies, self._joints)

    def _swept_substeps(self) -> int:
        substeps, tick_s, supported = self._least_substeps, self._tick_s, self._contacts.supported()
        whole_s = tick_s * self._refinement
        forces = self._loads[:-2].reshape(-1, 3)[list(self._row.values()), :2].tolist()
        for body, sweep, (force_x, force_y) in zip(self._mechanics.bodies, self._sweeps, forces, strict=True):
            pull = self.space.gravity + pymunk.Vec2d(force_x, force_y) / sweep.body.mass
            gain = 0.0 if body.path in supported else math.hypot(*pull * tick_s)
            rates = sweep.rates(self.space, self._contacts, gain, tick_s, self._least_substeps / whole_s)
            rate = max(rates, default=0.0)
            if not rate <= MOST_SUBSTEP_RATE:
                message = "moves so fast that it could pass through what is near it; check its forces, or enlarge it"
                raise FaultError("too-fast", body.path, message, body.origin.locate(), "speed")
            substeps = max(substeps, math.ceil(rate * whole_s))
        return substeps

    def _divide_tick(self, substeps: int) -> None:
        substep_s = self._tick_s / substeps
        if substeps != self.substeps:
            for body in self._bodies:
                pymunk.Body.update_position(body, (self._substep_s - substep_s) / 2)
        self.substeps, self._substep_s, self.state[-1] = substeps, substep_s, substep_s / 2
        drives = [drive for joint in self._joints for drive in (*joint.drives, joint.motor) if drive]
        for drive in drives:
            drive.tune(substep_s)
        for drag in self._drags.values():
            drag.tune(substep_s)
        self._before_substep = [drive.before_substep for drive in drives if drive.needs_each_substep]
        self._stops.collect()
        if (log := self._log) and substeps > len(log.states):
            log.states = np.zeros((max(substeps, FEW_SUBSTEPS), self._batch_size))
        self._substepper.divide(substeps, substep_s, log.states if log else None)
        self._mistuned = False


def _new_body(body: Body) -> pymunk.Body:
    if body.kinematic:
        made = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
    else:
        *weights, products = _moment_weights(body)
        made = pymunk.Body(body.mass, sum(it * body.inertia[at][at] for at, it in enumerate(weights)) + products)
        made.center_of_gravity = _centre(body, body.centre_of_mass)
    made.position = body.pose.position[:2]
    made.velocity = body.velocity[:2]
    made.angular_velocity = body.angular_velocity[2]
    return made


def _moment_weights(body: Body) -> tuple[float, float, float, float]:
    """About the axis that crosses the plane: the share of each diagonal entry, and what the products add."""
    (_, _, x), (_, _, y), (_, _, z) = body.pose.axes
    (_, xy, xz), (_, _, yz), _ = body.inertia
    return x * x, y * y, z * z, 2 * (x * y * xy + x * z * xz + y * z * yz)


def _centre(body: Body, centre: Sequence[float]) -> tuple[float, float]:
    x, y, _ = np.array(centre) @ body.pose.axes
    return float(x), float(y)
