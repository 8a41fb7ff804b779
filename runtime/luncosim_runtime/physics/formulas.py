"""Ports, actuators and sensors as expressions of an engine's state, compiled so that a tick makes two calls."""

from collections.abc import Mapping, Sequence
from typing import Literal

import casadi as ca
import numpy as np

from luncosim_core.readings import Direction
from luncosim_runtime.physics.engine import Engine, Expression
from luncosim_runtime.physics.ports import INERTIAS, axes
from luncosim_runtime.physics.rotations import (
    composed,
    constants,
    cross,
    dot,
    quaternion_of,
    rotated,
    scaled,
    yaw_pitch_roll,
)
from luncosim_runtime.scene.mechanics import Mechanics, Mount, Vector

Slots = Mapping[tuple[str, Direction, str], int]
MASS_PORTS = ("mass", *INERTIAS, *axes("com"))


class Formulas:
    def __init__(self, mechanics: Mechanics, engine: Engine, slots: Slots, port_count: int, tick_s: float) -> None:
        self._mechanics = mechanics
        self._engine = engine
        self._slots = slots
        self._tick_s = tick_s
        self._values = ca.SX.sym("values", port_count)
        self._state = ca.SX.sym("state", len(engine.state))
        self._motion = engine.motion(self._state)
        bodies = mechanics.bodies
        self._paths = [body.path for body in bodies]
        self._row = {path: row for row, path in enumerate([*self._paths, ""])}
        self._start = np.array([*(body.pose.position for body in bodies), (0.0, 0.0, 0.0)])
        authored = constants([quaternion_of(body.pose.axes) for body in bodies], 4)
        self._attitude = composed(self._motion.turn[: len(bodies), :], authored)
        to_centre = rotated(self._attitude, self._read(self._paths, "in", axes("com")))
        self._centre = self._motion.position + ca.vertcat(to_centre, ca.SX.zeros(1, 3))

    def acting(self) -> ca.Function:
        """From the ports and the state: the engine's loads, and each body's mass ports in a row."""
        count, motion = len(self._paths), self._motion
        # What is fixed to a body turns with it during the tick, so it acts as it points halfway through.
        half_step = ca.horzcat(ca.SX.ones(count + 1), motion.spin * self._tick_s / 4)
        half_step = scaled(half_step, 1 / ca.sqrt(dot(half_step, half_step)))
        local = rotated(self._attitude, self._read(self._paths, "in", axes("force_local")))
        force = self._read(self._paths, "in", axes("force")) + rotated(half_step[:count, :], local)
        torque = self._read(self._paths, "in", axes("torque"))
        kind: Literal["force", "torque"]
        for kind in ("force", "torque"):
            mounts = [mount for mount in self._mechanics.mounts if mount.kind == kind]
            if not mounts:
                continue
            rows, limit = self._rows(mounts), constants([[mount.limit] for mount in mounts], 1)
            command = self._read([mount.path for mount in mounts], "in", [f"{kind}_command"])
            command = ca.fmin(limit, ca.fmax(command, 0 if kind == "force" else -limit))
            place, direction = self._mounted(mounts)
            push = scaled(direction, command)
            on_bodies = ca.DM(ca.Sparsity.triplet(count, len(rows), rows, list(range(len(rows)))), 1)
            if kind == "force":
                force += on_bodies @ rotated(half_step[rows, :], push)
                push = cross(place - self._centre[rows, :], push)
            torque += on_bodies @ rotated(half_step[rows, :], push)
        results = {
            "loads": self._engine.loads(self._state, force, torque),
            "masses": ca.vec(self._read(self._paths, "in", MASS_PORTS).T),
        }
        return self._function("acting", [], results)

    def sensing(self) -> tuple[ca.Function, list[int]]:
        """From the ports, the state and whether a tick has passed: the outputs for these slots, and the rays' ends."""
        count, motion = len(self._paths), self._motion
        stepped = ca.SX.sym("stepped")
        velocity = motion.velocity[:count, :]
        change = (velocity - self._read(self._paths, "out", axes("velocity"))) / self._tick_s
        of_bodies = [
            (axes("position"), motion.position[:count, :]),
            (axes("velocity"), velocity),
            (["speed"], ca.sqrt(dot(velocity, velocity))),
            (axes("acceleration"), change * stepped),
            (["acceleration_valid", "state_valid"], ca.repmat(ca.horzcat(stepped, 1), count, 1)),
            (["quat_w", *axes("quat")], self._attitude),
            (["yaw", "pitch", "roll"], yaw_pitch_roll(self._attitude)),
            (axes("angvel"), motion.spin[:count, :]),
            (MASS_PORTS, self._read(self._paths, "in", MASS_PORTS)),
        ]
        blocks = [(self._paths, names, block) for names, block in of_bodies] + self._joint_blocks()
        slots = [self._slots[path, "out", name] for paths, names, _ in blocks for name in names for path in paths]
        rays = [mount for mount in self._mechanics.mounts if mount.kind == "ray"]
        start, direction = self._mounted(rays)
        end = start + scaled(direction, constants([[ray.limit] for ray in rays], 1))
        results = {
            # Adding zero clears a negative zero. CasADi would drop a literal one.
            "ports": ca.vertcat(*(ca.vec(block) for _, _, block in blocks)) + (stepped - ca.fabs(stepped)),
            "rays": ca.vec(ca.horzcat(start, end).T),
        }
        return self._function("sensing", [stepped], results), slots

    def _joint_blocks(self) -> list[tuple[list[str], Sequence[str], Expression]]:
        blocks: list[tuple[list[str], Sequence[str], Expression]] = []
        motion = self._motion
        for kind, position_port in (("revolute", "angle"), ("prismatic", "displacement")):
            numbered = {index: joint for index, joint in enumerate(self._mechanics.joints) if joint.kind == kind}
            joints = numbered.values()
            if not joints:
                continue
            first, second = ([self._row[joint.bodies[side]] for joint in joints] for side in (0, 1))
            axis = constants([joint.frames[0].axes[joint.freedoms[0].axis] for joint in joints])
            axis = rotated(motion.turn[first, :], axis)
            if kind == "revolute":
                position = ca.vertcat(*(self._engine.joint_angle(self._state, index) for index in numbered))
                rate = motion.spin[second, :] - motion.spin[first, :]
            else:
                anchor = self._carried(second, [joint.frames[1].position for joint in joints])
                position = dot(axis, anchor - self._carried(first, [joint.frames[0].position for joint in joints]))
                rate = self._velocity_at(second, anchor) - self._velocity_at(first, anchor)
            block = ca.horzcat(position, dot(axis, rate))
            blocks.append(([joint.path for joint in joints], [position_port, "velocity"], block))
        return blocks

    def _mounted(self, mounts: Sequence[Mount]) -> tuple[Expression, Expression]:
        """Where they are now, and where they point."""
        if not mounts:
            return ca.SX(0, 3), ca.SX(0, 3)
        rows = self._rows(mounts)
        direction = rotated(self._motion.turn[rows, :], constants([mount.direction for mount in mounts]))
        return self._carried(rows, [mount.position for mount in mounts]), direction

    def _rows(self, mounts: Sequence[Mount]) -> list[int]:
        return [self._row[mount.body] for mount in mounts]

    def _carried(self, rows: list[int], points: Sequence[Vector]) -> Expression:
        offsets = constants((np.array(points) - self._start[rows]).tolist())
        return self._motion.position[rows, :] + rotated(self._motion.turn[rows, :], offsets)

    def _velocity_at(self, rows: list[int], points: Expression) -> Expression:
        return self._motion.velocity[rows, :] + cross(self._motion.spin[rows, :], points - self._centre[rows, :])

    def _read(self, paths: Sequence[str], direction: Direction, names: Sequence[str]) -> Expression:
        slots = [self._slots[path, direction, name] for name in names for path in paths]
        return ca.reshape(self._values[slots], len(paths), len(names))

    def _function(self, name: str, extra: list[Expression], results: dict[str, Expression]) -> ca.Function:
        arguments = [self._values, self._state, *extra]
        names = [f"argument_{index}" for index in range(len(arguments))]
        dense = [ca.densify(result) for result in results.values()]
        return ca.Function(name, arguments, dense, names, list(results), {"cse": True})
