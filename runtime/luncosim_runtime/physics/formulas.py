"""Ports, actuators and sensors as expressions of an engine's state, compiled so that a tick makes two calls."""

from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from typing import Literal, Protocol, runtime_checkable

import casadi as ca
from msgspec import Struct
from msgspec.structs import replace

from luncosim_runtime.cosim.kernel import scatter
from luncosim_runtime.physics.engine import Engine, Expression
from luncosim_runtime.physics.ports import INERTIAS, axes
from luncosim_runtime.physics.rotations import (
    constants,
    cross,
    dot,
    rotated,
    scaled,
    yaw_pitch_roll,
)
from luncosim_runtime.physics.rotors import gyroscopic
from luncosim_runtime.physics.symbols import Slots, Symbols
from luncosim_runtime.physics.whereabouts import place_blocks, strays
from luncosim_runtime.scene.mechanics import Mechanics, Mount
from luncosim_runtime.scene.recent import Recent

MASS_PORTS = ("mass", *INERTIAS, *axes("com"))


@runtime_checkable
class Regular(Protocol):
    """An engine whose expressions take all else from the state, or from where the bodies and joints are."""

    layout: Hashable


class Sensing(Struct, frozen=True):
    function: ca.Function  # from the ports, the state and whether a tick has passed: the outputs, rays' ends and strays
    stretches: list[slice]  # of those outputs
    fixed: dict[int, float]  # by slot, the outputs that the engine cannot move


class Formulas(Symbols):
    def acting(self, engine: Engine) -> ca.Function:
        """From the ports, the state and the wheels' loads: the engine's loads."""
        return self._shared_acting if isinstance(engine, Regular) else self._acting(engine)

    @cached_property
    def _shared_acting(self) -> ca.Function:
        return self._acting(self.engine)

    def _acting(self, engine: Engine) -> ca.Function:
        of_wheels, force, torque = self._pushes
        return self.function("acting", [of_wheels], {"loads": engine.loads(self.state, force, torque)})

    @cached_property
    def _pushes(self) -> tuple[Expression, Expression, Expression]:
        count, motion = len(self.paths), self.motion
        # What is fixed to a body turns with it during the tick, so it acts as it points halfway through.
        half_step = ca.horzcat(ca.SX.ones(count + 1), motion.spin * self.tick_s / 4)
        half_step = scaled(half_step, 1 / ca.sqrt(dot(half_step, half_step)))
        local = rotated(self.attitude, self.read(self.paths, "in", axes("force_local")))
        force = self.read(self.paths, "in", axes("force")) + rotated(half_step[:count, :], local)
        torque = self.read(self.paths, "in", axes("torque"))
        of_wheels = ca.SX.sym("wheels", 6 * count if self.mechanics.vehicles else 0)
        if self.mechanics.vehicles:
            on_each = ca.reshape(of_wheels, 6, count).T
            force, torque = force + on_each[:, :3], torque + on_each[:, 3:]
        kind: Literal["force", "torque"]
        for kind in ("force", "torque"):
            mounts = [mount for mount in self.mechanics.mounts if mount.kind == kind]
            if not mounts:
                continue
            rows, limit = self._rows(mounts), constants([[mount.limit] for mount in mounts], 1)
            command = self.read([mount.path for mount in mounts], "in", [f"{kind}_command"])
            command = ca.fmin(limit, ca.fmax(command, 0 if kind == "force" else -limit))
            place, direction = self._mounted(mounts)
            push = scaled(direction, command)
            on_bodies = ca.DM(ca.Sparsity.triplet(count, len(rows), rows, list(range(len(rows)))), 1)
            if kind == "force":
                force += on_bodies @ rotated(half_step[rows, :], push)
                push = cross(place - self.centre[rows, :], push)
            torque += on_bodies @ rotated(half_step[rows, :], push)
        for mount in self.mechanics.mounts:
            if motor := mount.motor:
                row, command = self.row[mount.body], self.read([mount.path], "in", ["ctrl"])
                effort = _within(motor.gain * _within(command, motor.commands) + motor.bias, motor.efforts)
                place, push = self._mounted([mount])
                twist = cross(place - self.centre[row, :], push) + rotated(
                    motion.turn[row, :], constants([motor.twist])
                )
                force[row, :] += rotated(half_step[row, :], push) * effort
                torque[row, :] += rotated(half_step[row, :], twist) * effort
        if any(mount.has_rotor for mount in self.mechanics.mounts):
            torque += gyroscopic(self, half_step, torque)
        return of_wheels, force, torque

    @cached_property
    def sensing(self) -> Sensing:
        count, motion = len(self.paths), self.motion
        stepped = ca.SX.sym("stepped")
        velocity = motion.velocity[:count, :]
        before = self.read(self.paths, "out", axes("velocity"))
        for at in (at for at in range(velocity.numel()) if velocity[at].is_constant()):
            before[at] = velocity[at]
        change = (velocity - before) / self.tick_s
        of_bodies = [
            (axes("position"), motion.position[:count, :]),
            (axes("velocity"), velocity),
            (["speed"], ca.sqrt(dot(velocity, velocity))),
            (axes("acceleration"), change * stepped),
            (["acceleration_valid", "state_valid"], ca.repmat(ca.horzcat(stepped, 1), count, 1)),
            (["quat_w", *axes("quat")], self.attitude),
            (["yaw", "pitch", "roll"], yaw_pitch_roll(self.attitude)),
            (axes("angvel"), motion.spin[:count, :]),
            *(place_blocks(self, self.mechanics.central) if self.mechanics.central else ()),
        ]
        blocks = [(self.paths, names, block) for names, block in of_bodies] + self._joint_blocks()
        slots = [self.slots[path, "out", name] for paths, names, _ in blocks for name in names for path in paths]
        rays = [mount for mount in self.mechanics.mounts if mount.kind == "ray"]
        outputs = dict(zip(slots, ca.densify(ca.vertcat(*(ca.vec(it) for *_, it in blocks))).nonzeros(), strict=True))
        fixed = {slot: float(output) + 0.0 for slot, output in outputs.items() if output.is_constant()}
        # Results are written in turn, and the accelerations need the velocities of the tick before.
        early = {self.slots[path, "out", name] for path in self.paths for name in axes("acceleration")}
        moving = sorted(outputs.keys() - fixed.keys(), key=lambda slot: (slot not in early, slot))
        # Adding zero clears a negative zero. CasADi would drop a literal one.
        ports = scatter(moving, ca.vertcat(*(outputs[slot] for slot in moving)) + (stepped - ca.fabs(stepped)))
        results = ports.results | {"rays": self.ray_ends(rays), "strays": strays(self)}
        return Sensing(self.function("sensing", [stepped], results), ports.stretches, fixed)

    def ray_ends(self, rays: Sequence[Mount]) -> Expression:
        start, direction = self._mounted(rays)
        end = start + scaled(direction, constants([[ray.limit] for ray in rays], 1))
        return ca.vec(ca.horzcat(start, end).T)

    def _joint_blocks(self) -> list[tuple[list[str], Sequence[str], Expression]]:
        blocks: list[tuple[list[str], Sequence[str], Expression]] = []
        motion = self.motion
        for kind, position_port in (("revolute", "angle"), ("prismatic", "displacement")):
            numbered = {index: joint for index, joint in enumerate(self.mechanics.joints) if joint.kind == kind}
            joints = numbered.values()
            if not joints:
                continue
            first, second = ([self.row[joint.bodies[side]] for joint in joints] for side in (0, 1))
            axis = constants([joint.frames[0].axes[joint.freedoms[0].axis] for joint in joints])
            axis = rotated(motion.turn[first, :], axis)
            if kind == "revolute":
                position = ca.vertcat(*(self.engine.joint_angle(self.state, index) for index in numbered))
                rate = motion.spin[second, :] - motion.spin[first, :]
            else:
                anchor = self.carried(second, [joint.frames[1].position for joint in joints])
                position = dot(axis, anchor - self.carried(first, [joint.frames[0].position for joint in joints]))
                rate = self.velocity_at(second, anchor) - self.velocity_at(first, anchor)
            block = ca.horzcat(position, dot(axis, rate))
            blocks.append(([joint.path for joint in joints], [position_port, "velocity"], block))
        return blocks

    def _mounted(self, mounts: Sequence[Mount]) -> tuple[Expression, Expression]:
        """Where they are now, and where they point."""
        if not mounts:
            return ca.SX(0, 3), ca.SX(0, 3)
        rows = self._rows(mounts)
        direction = rotated(self.motion.turn[rows, :], constants([mount.direction for mount in mounts]))
        return self.carried(rows, [mount.position for mount in mounts]), direction

    def _rows(self, mounts: Sequence[Mount]) -> list[int]:
        return [self.row[mount.body] for mount in mounts]


def _within(value: Expression, ends: tuple[float, float]) -> Expression:
    return ca.fmin(ends[1], ca.fmax(value, ends[0]))


_RECENT = Recent[Formulas](4)


def formulas_for(mechanics: Mechanics, engine: Engine, slots: Slots, port_count: int, tick_s: float) -> Formulas:
    """Scenes that differ only in such things as masses, velocities and springs share theirs."""
    make = partial(Formulas, mechanics, engine, slots, port_count, tick_s)
    if mechanics.vehicles:  # their drivetrains build on these symbols, with this very engine
        return make()
    layout = (
        [(body.path, body.pose, body.kinematic) for body in mechanics.bodies],
        [(it.path, it.kind, it.bodies, it.frames, [each.axis for each in it.freedoms]) for it in mechanics.joints],
        mechanics.mounts,
        mechanics.flat,
        mechanics.central and replace(mechanics.central, harmonics=None),
    )
    motion = engine.layout if isinstance(engine, Regular) else _motion_as_text(mechanics, engine)
    # As text, in which 0.0 differs from -0.0.
    return _RECENT.get((motion, repr(layout), tuple(slots.items()), port_count, tick_s), make)


def _motion_as_text(mechanics: Mechanics, engine: Engine) -> str:
    state = ca.SX.sym("state", len(engine.state))
    motion = engine.motion(state)
    hinges = (index for index, joint in enumerate(mechanics.joints) if joint.kind == "revolute")
    angles = (engine.joint_angle(state, hinge) for hinge in hinges)
    parts = [motion.position, motion.turn, motion.velocity, motion.spin, *angles]
    return str(ca.Function("motion", [state], parts).serialize())
