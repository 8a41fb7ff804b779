"""The Engine protocol on MuJoCo. A joint that detaches gives a new model, which takes over the old one's motion."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import casadi as ca
import mujoco
import numpy as np

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.engine import LEAST_SUBSTEP_RATE, MOST_SUBSTEP_RATE, Expression, Hit, Motion, Pair
from luncosim_runtime.physics.rotations import dot
from luncosim_runtime.physics.spatial import placing
from luncosim_runtime.physics.spatial.axes import Axes
from luncosim_runtime.physics.spatial.breaking import Breakage
from luncosim_runtime.physics.spatial.contacts import Contacts
from luncosim_runtime.physics.spatial.delays import Delays
from luncosim_runtime.physics.spatial.drives import Drives
from luncosim_runtime.physics.spatial.footing import Footing
from luncosim_runtime.physics.spatial.masses import Masses
from luncosim_runtime.physics.spatial.model import Model
from luncosim_runtime.physics.spatial.native_state import NativeState
from luncosim_runtime.physics.spatial.passing import Passing
from luncosim_runtime.physics.spatial.rays import Rays
from luncosim_runtime.physics.spatial.shapes import welded_overlaps
from luncosim_runtime.physics.spatial.soft import refuse_buried, soft_substep_rate
from luncosim_runtime.physics.spatial.state import FIELDS, drag, motion_of, new_state
from luncosim_runtime.physics.spatial.stepping import Stepper
from luncosim_runtime.physics.spatial.treads import Treads
from luncosim_runtime.physics.spatial.weights import LONGEST_LEG_S, Weights
from luncosim_runtime.physics.substeps import FEW_SUBSTEPS, Pulses, SubstepLog
from luncosim_runtime.physics.terrain import Terrain
from luncosim_runtime.scene.mechanics import Collider, Mechanics, Vector
from luncosim_runtime.scene.vectors import axes_of

_TURN_A_SUBSTEP = 0.25  # radians
_DECAY_A_LEG = 0.05  # a body's damping is worked out afresh before it takes this share of a velocity
_MOST_SPEED = 1e8
_SIZES_A_SUBSTEP, _MOST_SIZES_A_SUBSTEP = 0.25, 2.0  # that a body moves past a shape that it may meet
_CRUSHED_AFTER_S = 0.1  # longer than any impact

# Its warnings are read from their counters. Left alone, it would print them and write them to a file.
mujoco.set_mju_user_warning(lambda _text: None)


class SpatialEngine:
    SAVED = (
        *("&_colliders", "_built_for", "_attached", "_servos", "_commands", "_delays", "_masses", "_steered"),
        *("_last_drag", "substeps", "_usual_substeps", "_crushed_ticks", "_outdated", "_reweigh", "_native"),
        *("_drives", "_treads", "_stepper", "_contacts", "_footing", "state", "peak_loads"),
    )

    def __init__(
        self, mechanics: Mechanics, tick_s: float, refinement: int = 1, terrain: Terrain | None = None
    ) -> None:
        self.terrain = terrain
        self.peak_loads: dict[int, tuple[float, float]] = {}  # in each joint that can break
        self._mechanics, self._tick_s = mechanics, tick_s
        self._refinement = refinement
        self._whole_s = tick_s * refinement  # a divided tick has as many substeps as a whole one
        self._log: SubstepLog | None = None
        self._logged = 0
        self._breaking: dict[int, tuple[int, float]] = {}  # by joint: the substep of this tick, and its last force
        bodies = mechanics.bodies
        self.state, self._fields, self._angles = new_state(mechanics)
        self._attached = set(range(len(mechanics.joints)))
        self._servos: dict[int, float] = {}
        self._commands: Sequence[float] = ()
        delays = [actuator.delay_s for actuator in mechanics.actuators]
        self._delays = Delays(delays, tick_s) if any(delays) else None
        self._masses = Masses(mechanics)
        self._contacts = Contacts()
        self.touches = self._contacts.touches
        self.broken: list[int] = []
        # A free joint's velocity: linear in the world's frame, then angular in the body's.
        self._steered = {
            index: np.array([*body.velocity, *body.angular_velocity])
            for index, body in enumerate(bodies)
            if body.kinematic
        }
        damping = max(max(body.linear_damping, body.angular_damping) for body in bodies)
        self._legs = max(1, math.ceil(min(damping / _DECAY_A_LEG, 2 * MOST_SUBSTEP_RATE) * self._whole_s - 1e-9))
        self.time, self._weights = 0.0, None
        if mechanics.central:
            self._legs = max(self._legs, math.ceil(self._whole_s / LONGEST_LEG_S - 1e-9))
            self._weights = Weights(mechanics, mechanics.central, tick_s / self._legs, self.state, self._masses.rows)
        self._drag = (
            Kernel(drag(mechanics, len(self.state)), self.state, self._masses.rows.ravel()) if damping else None
        )
        self._last_drag: Values | None = None
        self._forces: tuple[list[float], dict[int, float]] | None = None
        self.substeps = self._usual_substeps = self._crushed_ticks = 0
        self._build(None)

    @property
    def _colliders(self) -> Sequence[Collider]:
        return self._mechanics.colliders

    @property
    def _built_for(self) -> tuple[set[int], dict[int, float]]:
        """The joints that the model has, and those of them that are servos."""
        return self._makeup

    @_built_for.setter
    def _built_for(self, makeup: tuple[set[int], dict[int, float]]) -> None:
        if makeup != self._makeup:
            self._attached, self._servos = set(makeup[0]), dict(makeup[1])
            self._build(placing.taken(self._model, self._view))

    def restored(self) -> None:
        self._observe()

    def motion(self, state: Expression) -> Motion:
        return motion_of(self._mechanics, state)

    def joint_angle(self, state: Expression, joint: int) -> Expression:
        return state[joint - len(self._angles)]

    def loads(self, state: Expression, force: Expression, torque: Expression) -> Expression:
        """The wrenches; bounds on each speed and on all; the substeps that margins, passing and spins may need."""
        motion, bodies = self.motion(state), self._mechanics.bodies
        speed, spin = (ca.sqrt(dot(rate, rate))[:-1] for rate in (motion.velocity, motion.spin))
        pull = ca.sqrt(dot(force, force)) / ca.DM([body.mass for body in bodies]) + math.hypot(*self._mechanics.gravity)
        speed += pull * self._tick_s + spin * ca.DM(self._passing.arms)
        fastest, smallest = ca.mmax(speed), self._passing.sizes.min()
        to_stride = ca.mmax(speed / ca.DM(self._passing.strides))
        needs = ca.vertcat(to_stride, 2 * fastest / smallest / _SIZES_A_SUBSTEP, ca.mmax(spin) / _TURN_A_SUBSTEP)
        needs = ca.vertcat(needs[0] * self._tick_s, needs[1:] * self._whole_s)
        return ca.vertcat(ca.vec(ca.horzcat(force, torque).T), speed, fastest, needs)

    def advance(self, loads: Values) -> None:
        if self._outdated:
            self._rebuild()
        elif self._reweigh:
            self._weigh()
        count = len(self._body_ids)
        wrenches, speeds = loads[: 6 * count].reshape(count, 6), loads[6 * count : -4]
        fastest, to_stride, to_pass, to_spin = loads[-4:].tolist()
        if not fastest < _MOST_SPEED:  # the solver would overflow, and leave the body where it is
            self._applied[self._body_ids] = wrenches
            raise self._fault(f"a body would pass {_MOST_SPEED:g} m/s")
        if not to_spin <= self._usual_substeps:
            self._divide(2 * to_spin)
        to_follow = self._footing.begin_tick(self._view, speeds, self._tick_s) if self._footing else 0.0
        if max(to_pass, to_follow, self.substeps) > self._usual_substeps:
            self._pass(speeds, to_follow)
        if self._delays:
            self._delays.add(self._commands)
        self._prepare(speeds, to_stride)
        self._breaking.clear()
        self._logged = 0
        if (log := self._log) and self.substeps > len(log.states):
            log.states = np.zeros((max(self.substeps, FEW_SUBSTEPS), len(self.state)))
        for leg in range(self._legs):
            applied, left = wrenches + self._dragging() if self._drag else wrenches, self.substeps // self._legs
            if self._weights:
                applied = self._weights.added_to(applied, self.time + leg * self._tick_s / self._legs)
            while left := left - self._run(applied, left):
                self._break_joint()
                self._prepare(speeds, to_stride)
            self._observe()
        if log and log.after_substep:
            self._forces = None
            log.after_substep()
        self._contacts.end_tick(self.substeps)
        self._watch_crushing()
        self._forces = None

    def _prepare(self, speeds: Values, to_stride: float) -> None:
        if to_stride > self.substeps or self._contacts.reaching:
            self._reach(speeds)
        self._stepper.follow_ground = self._footing.follow_substep if self._footing and self._footing.is_fast else None
        if self._commands:
            self._drives.actuate(self._commands, self._data.qfrc_applied)
        for body, velocity in self._steered.items():
            start = self._model.mj.body_dofadr[self._model.ids[body]]
            self._stepper.steer(start, velocity)

    def _run(self, wrenches: Values, substeps: int) -> int:
        self._applied[self._body_ids] = wrenches
        try:
            done = self._stepper.run(substeps)
        except mujoco.FatalError as problem:
            raise self._fault(str(problem)) from None
        if self._warnings.any():
            kind = int(self._warnings.argmax())
            raise self._fault(mujoco.mju_warningText(kind, self._data.warning[kind].lastinfo))
        return done

    def _break_joint(self) -> None:
        """The substep that overloaded it is taken again without it, so it passes on no more than its strength."""
        (joint, overload), substeps = self._breakage.worst, self.substeps
        if joint in self._single_axes:
            self._forces, address = None, self._model.mj.jnt_qposadr[self._single_axes[joint][0]]
            self._breaking[joint] = self._logged + 1, self.joint_force(joint, self._data.qpos[address]) / overload
        self.detach(joint)
        self.broken.append(joint)
        self._contacts.leave()
        self._rebuild()
        # This tick keeps its substeps, and the next takes those that the new model needs.
        self.substeps, self._reweigh = substeps, True
        self._stepper.divide(self._tick_s / substeps)

    def contact_forces(self) -> tuple[list[Pair], list[float]]:
        forces = self._contacts.forces
        return [it[:2] for it in forces], [it[2] for it in forces]

    def joint_force(self, joint: int, displacement: float) -> float:
        if joint not in self._single_axes:
            substep, force = self._breaking.get(joint, (0, 0.0))
            return force if substep == self._logged else 0.0
        self._forces = drives, stops = self._forces or self._stepper.joint_forces()
        axis, middle = self._single_axes[joint]
        stop, dof = stops.get(axis, 0.0), self._model.mj.jnt_dofadr[axis]
        others = float(self._data.qfrc_damper[dof] + self._data.qfrc_applied[dof])
        rows = sum(drives[row] for row in self._drives.rows_of[joint]) if drives else 0.0
        return (stop if displacement < middle else -stop) + rows + others

    def keep_substeps(self, log: SubstepLog) -> None:
        self._log = log
        self._contacts.watch(log)
        self._stepper.after_substep = self._after_substep

    def substep_forces(self) -> list[Pulses]:
        return self._contacts.pulses

    def cast(self, mount: int, start: Sequence[float], end: Sequence[float]) -> tuple[float, Vector] | None:
        found = self._rays.cast(mount, start, end)
        return self.terrain.cast(start, end, found) if self.terrain else found

    def probe(
        self, start: Sequence[float], direction: Sequence[float], reach: float, sees: Callable[[Collider], bool]
    ) -> Hit | None:
        found = self._rays.probe(start, direction, reach, sees)
        return self.terrain.probe(start, direction, reach, sees, found) if self.terrain else found

    def set_mass(self, body: int, mass: float, inertia: Sequence[float], centre: Sequence[float]) -> None:
        self._reweigh |= self._masses.change(self._model, body, (mass, *inertia, *centre))

    def move_to(self, body: int, position: Sequence[float]) -> None:
        frame, described = self._model.ids[body], self._mechanics.bodies[body]
        to_prim = self._view.xmat[frame].reshape(3, 3) @ (described.pose.position - self._model.origins[body])
        self._steered[body][:3] = (position - self._view.xpos[frame] - to_prim) / self._tick_s

    def servo(self, joint: int, target: float) -> None:
        self._servos[joint] = target
        if (joint, "drive") in self._drives.rows:
            self._drives.servo(joint, target)
        elif joint in self._single_axes:
            self._outdated = True

    def motor(self, joint: int, speed: float, gain: float, most: float) -> None:
        if joint in self._single_axes:
            self._drives.motor(joint, speed, gain, most)

    def actuate(self, commands: Sequence[float]) -> None:
        self._commands = commands

    def detach(self, joint: int) -> None:
        self._outdated |= joint in self._attached
        self._attached.discard(joint)

    def attached(self) -> set[int]:
        return self._attached

    def relocate(self, bodies: Sequence[int], turn: Sequence[float], shift: Sequence[float]) -> None:
        snapshot, rows, matrix = placing.taken(self._model, self._view), list(bodies), np.array(axes_of(turn))
        snapshot.places[rows] = snapshot.places[rows] @ matrix + shift
        snapshot.turns[rows] = snapshot.turns[rows] @ matrix
        snapshot.velocities[rows] = snapshot.spins[rows] = 0.0
        self._rebuild(snapshot)

    def _actuate_late(self, delays: Delays) -> None:
        self._drives.actuate(delays.during(self._logged, self.substeps), self._data.qfrc_applied)

    def _after_substep(self) -> None:
        self._logged += 1
        if (log := self._log) and self._logged < self.substeps:
            self._observe()
            log.states[self._logged - 1] = self.state
            if log.after_substep:
                self._forces = None
                log.after_substep()

    def _rebuild(self, snapshot: placing.Snapshot | None = None) -> None:
        self._observe()  # a centre of mass may have moved
        self._build(snapshot or placing.taken(self._model, self._view))
        for joint, target in self._servos.items():
            self.servo(joint, target)

    def _build(self, snapshot: placing.Snapshot | None) -> None:
        try:
            self._model = model = Model(self._mechanics, self._attached, self._servos, self.terrain)
        except ValueError as problem:
            message = f"MuJoCo cannot build this scene ({' '.join(str(problem).split())}); check its sizes"
            raise FaultError("engine-failed", "physics", message, self._mechanics.origin.locate()) from None
        mj, self._makeup = model.mj, (set(self._attached), dict(self._servos))
        self._data, self._view = data, view = mujoco.MjData(mj), mujoco.MjData(mj)
        self._native = NativeState(mj, data)
        self._drives: Drives = Drives(model, self._drives if snapshot else None)
        self._masses.fill(model)
        if snapshot:
            placing.place(model, data, snapshot)
            placing.set_moving(model, data, snapshot)
        else:
            placing.start(model, data)
        self._treads = Treads(model, data) if model.treads else None
        self._stepper = Stepper(
            model, data, self._drives, self._contacts, self._treads, Axes(model, data, self._drives)
        )
        self._rays = Rays(model, view)
        self._breakage = Breakage(model, data, self.peak_loads)
        self._stepper.after_substep = self._after_substep if self._log or self._delays else None
        self._stepper.before_substep = partial(self._actuate_late, self._delays) if self._delays else None
        self._stepper.is_overloaded = self._breakage.is_overloaded if self._breakage.fragile else None
        self._applied, self._warnings, self._body_ids = data.xfrc_applied, data.warning.number, model.ids[:-1]
        rows = [mj.body_rootid[model.ids] if name == "subtree_com" else model.ids for name in FIELDS]
        self._copies = list(zip((getattr(view, name) for name in FIELDS), rows, self._fields, strict=True))
        self._single_axes = {
            joint: (axis, float(mj.jnt_range[axis].mean()))
            for (joint, _), axis in model.axes.items()
            if self._mechanics.joints[joint].kind != "general"
        }
        self._angle_rows = np.array(list(self._single_axes), np.intp)
        self._angle_addresses = mj.jnt_qposadr[[axis for axis, _ in self._single_axes.values()]]
        row = {body.path: index for index, body in enumerate(self._mechanics.bodies)}
        self._owners = np.array([row.get(collider.body, -1) for collider in model.colliders], np.intp)
        self._passing = Passing(mj, view, model.ids, self._owners)
        self._outdated = False
        self._weigh()
        self._observe()
        strides = self._passing.sizes * _SIZES_A_SUBSTEP
        self._footing = (
            Footing(model, self.terrain, self._owners, strides, view) if self.terrain and model.feelers else None
        )
        self._is_soft = np.array([bool(collider.surface) for collider in model.colliders], bool)
        self._margins = mj.geom_margin.copy()
        self._contacts.follow(model, data, welded_overlaps(mj, view))
        if not snapshot:
            refuse_buried(self._mechanics, model, view)

    def _weigh(self) -> None:
        self._masses.weigh(self._model, self._view)
        self._drives.weigh()
        if self._treads:
            self._treads.weigh()
        rates = LEAST_SUBSTEP_RATE, self._drives.substep_rate(), soft_substep_rate(self._mechanics)
        self._divide(max(rates) * self._whole_s)
        self._reweigh = False

    def _divide(self, wanted: float) -> None:
        """The usual substeps only grow."""
        if not max(wanted, self._legs) <= max(1.0, MOST_SUBSTEP_RATE * self._whole_s):
            raise self._fault(f"it would need over {MOST_SUBSTEP_RATE:,.0f} substeps a second")
        self.substeps = self._usual_substeps = self._at_least(wanted)
        self._stepper.divide(self._tick_s / self.substeps)

    def _at_least(self, substeps: float) -> int:
        return max(self._usual_substeps, self._legs * math.ceil(substeps / self._legs - 1e-9))

    def _pass(self, speeds: Values, to_follow: float) -> None:
        """For this tick only. Over a longer step, a contact that is found ahead may be one that never comes."""
        tick_s, most = self._tick_s, MOST_SUBSTEP_RATE * self._whole_s
        least = self._usual_substeps * _SIZES_A_SUBSTEP / self._refinement
        sizes, index = self._passing.sizes_passed(speeds * tick_s, tick_s, least)
        sizes *= self._refinement
        if sizes > most * _MOST_SIZES_A_SUBSTEP:
            body = self._mechanics.bodies[index]
            message = "it is too fast for its size, and could pass through a shape near it; enlarge or slow it"
            raise FaultError("too-fast", body.path, message, body.origin.locate())
        if (
            substeps := self._at_least(min(max(sizes / _SIZES_A_SUBSTEP, to_follow * self._refinement), most))
        ) != self.substeps:
            self.substeps = substeps
            self._stepper.divide(tick_s / substeps)

    def _watch_crushing(self) -> None:
        shape = self._contacts.crushed(self._stepper.substep_s)
        self._crushed_ticks = self._crushed_ticks + 1 if shape else 0
        if shape and (self._crushed_ticks - 1) * self._tick_s >= _CRUSHED_AFTER_S:
            message = "it is being pressed into another shape, by a load far above its weight; check the masses here"
            raise FaultError("engine-failed", shape.body, message, shape.origin.locate())

    def _reach(self, speeds: Values) -> None:
        """A fast body's contacts are found a substep ahead, and let it come just so far."""
        mj, travel = self._model.mj, speeds * self._stepper.substep_s
        margins = np.append(np.where(travel > self._passing.strides, travel, 0.0), 0.0)[self._owners]
        margins[self._is_soft] = 0
        mj.geom_margin[:] = self._margins + margins
        if self._footing:
            self._footing.reach(margins)
        mj.body_margin[:] = 0
        np.maximum.at(mj.body_margin, mj.geom_bodyid, mj.geom_margin)
        self._contacts.reaching = bool(margins.any())

    def _dragging(self) -> Values:
        """Carried on to the middle of the leg."""
        assert self._drag
        self._drag.run()
        now = self._drag.results["wrenches"].reshape(-1, 6).copy()
        before, self._last_drag = self._last_drag, now
        return now if before is None else 1.5 * now - 0.5 * before

    def _observe(self) -> None:
        mj, data, view = self._model.mj, self._data, self._view
        view.qpos, view.qvel = data.qpos, data.qvel
        mujoco.mj_integratePos(mj, view.qpos, view.qvel, -self._stepper.substep_s / 2)
        mujoco.mj_kinematics(mj, view)
        mujoco.mj_comPos(mj, view)
        mujoco.mj_comVel(mj, view)
        for source, rows, field in self._copies:
            source.take(rows, 0, field, "clip")
        self._angles[self._angle_rows] = view.qpos[self._angle_addresses]

    def _fault(self, reason: str) -> FaultError:
        """Blames the body that moves or is pushed the most."""
        mj, data = self._model.mj, self._data
        unrest = np.zeros(mj.nbody)
        with np.errstate(all="ignore"):
            np.maximum.at(unrest, mj.dof_bodyid, np.nan_to_num(np.abs(data.qvel), nan=math.inf))
            unrest += np.abs(data.xfrc_applied).max(axis=1)
        body = self._mechanics.bodies[int(unrest[self._model.ids[:-1]].argmax())]
        message = f"physics cannot go on ({reason.strip().rstrip('.')}); check the forces, masses and damping here"
        return FaultError("engine-failed", body.path, message, body.origin.locate())
