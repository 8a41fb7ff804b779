"""Every vehicle's ports, commands and forces as expressions of an engine's state."""

from collections.abc import Iterator

import casadi as ca
import numpy as np

from luncosim_runtime.physics.engine import Expression
from luncosim_runtime.physics.ports import INERTIAS
from luncosim_runtime.physics.rotations import constants, cross, dot, rotated
from luncosim_runtime.physics.symbols import Symbols
from luncosim_runtime.physics.vehicles.laws import PRESSED, Effort, effort, mixed, steer_angle, with_drag, within
from luncosim_runtime.physics.vehicles.mobility import mobilities
from luncosim_runtime.physics.vehicles.ports import COMMANDS, TYRE_PORTS
from luncosim_runtime.physics.vehicles.tyres import Give, roll, side_slip, support
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.vehicles import PhysicalWheel, RaycastWheel, Wheel

# What a ray found: the strut's compression, the ground's normal and velocity, and the ground's mobility.
GROUND_WIDTH = 8
# What a raycast wheel keeps: its spin, its tyre's ports, and its contact's velocity in the carrier's frame.
MEMORY_WIDTH = 8
_LEAST_MOBILITY = 1e-9  # under a kinematic carrier, which does not give way at all


class VehicleFormulas:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        mechanics = symbols.mechanics
        self.owners = {wheel.path: vehicle for vehicle in mechanics.vehicles for wheel in vehicle.wheels}
        wheels = [wheel for vehicle in mechanics.vehicles for wheel in vehicle.wheels]
        self.raycast = [wheel for wheel in wheels if isinstance(wheel, RaycastWheel)]
        self.physical = [wheel for wheel in wheels if isinstance(wheel, PhysicalWheel)]
        self._joints = {joint.path: joint for joint in mechanics.joints}
        self._mobility = {path: its for one in mechanics.vehicles for path, its in mobilities(mechanics, one).items()}
        self._memory = ca.SX.sym("memory", MEMORY_WIDTH, len(self.raycast))
        self._grounds = ca.SX.sym("grounds", GROUND_WIDTH, len(self.raycast))

    def reporting(self) -> tuple[ca.Function, list[int]]:
        """From the ports, the state and the memory: the outputs for these slots, and each ray's start and way."""
        symbols = self._symbols
        outputs = list(self._outputs())
        rays = [ca.horzcat(self._strut_top(wheel), -self._turned(wheel, wheel.up)).T for wheel in self.raycast]
        results = {"ports": ca.vertcat(ca.SX(0, 1), *(its for *_, its in outputs)), "rays": _stacked(rays)}
        slots = [symbols.slots[path, "out", name] for path, name, _ in outputs]
        return symbols.function("reporting", [ca.vec(self._memory)], results), slots

    def driving(self) -> ca.Function:
        """From those and the grounds: the next memory, the bodies' loads, each contact, and the joints' commands."""
        symbols = self._symbols
        loads = ca.SX.zeros(len(symbols.paths), 6)
        memories, contacts, motors = [], [], []
        for index, wheel in enumerate(self.raycast):
            memory, point, force, torque = self._contact(wheel, self._memory[:, index].T, self._grounds[:, index].T)
            row = symbols.row[wheel.carrier]
            loads[row, :] += ca.horzcat(force, torque + cross(point - symbols.centre[row, :], force))
            memories.append(memory.T)
            contacts.append(ca.horzcat(point, force).T)
        for hinged in self.physical:
            its = with_drag(self._effort(hinged), hinged.drag, self._hinge_spin(hinged))
            motors.append(ca.vertcat(its.speed * self._hinge_sense(hinged), its.gain, its.most))
        results = {
            "memory": _stacked(memories),
            "loads": ca.vec(loads.T),
            "contacts": _stacked(contacts),
            "motors": _stacked(motors),
            "angles": _stacked([self._steer_angle(hinged) for hinged in self.physical if hinged.steering]),
        }
        return symbols.function("driving", [ca.vec(self._memory), ca.vec(self._grounds)], results)

    def moving(self) -> ca.Function:
        """Each body's centre, velocity and spin, for a wheel that stands on one."""
        symbols = self._symbols
        rows = ca.horzcat(symbols.centre, symbols.motion.velocity, symbols.motion.spin)
        return symbols.function("moving", [], {"bodies": ca.vec(rows.T)})

    def _outputs(self) -> Iterator[tuple[str, str, Expression]]:
        for vehicle in self._symbols.mechanics.vehicles:
            if vehicle.drives:
                demands = mixed(vehicle, *(self._input(vehicle.path, name) for name in COMMANDS))
                yield from ((vehicle.path, name, demand) for name, demand in demands.items())
            if "release" in vehicle.controls:
                yield vehicle.path, "release", self._input(vehicle.path, "release")
        for index, wheel in enumerate(self.raycast):
            yield from self._axle_outputs(wheel, self._memory[0, index])
            yield from ((wheel.path, name, self._memory[at, index]) for at, name in enumerate(TYRE_PORTS, 1))
            if wheel.steering:
                yield wheel.path, "steer_angle", self._steer_angle(wheel)
        for hinged in self.physical:
            yield from self._axle_outputs(hinged, self._hinge_spin(hinged))
            if hinged.steering:
                yield hinged.path, "steer_angle", self._symbols.read([hinged.kingpin], "out", ["angle"])

    def _axle_outputs(self, wheel: Wheel, spin: Expression) -> Iterator[tuple[str, str, Expression]]:
        yield wheel.path, "spin", spin
        if motor := wheel.motor:
            torque = ca.if_else(self._braking(wheel), 0, self._effort(wheel).at(spin))
            yield motor.path, "axle_speed", spin
            yield motor.path, "torque", torque / motor.leverage
            if motor.gearbox:
                yield motor.gearbox, "torque", torque

    def _contact(self, wheel: RaycastWheel, memory: Expression, ground: Expression) -> list[Expression]:
        """The next memory, and the contact's place, its force and the torque that spins the wheel up."""
        symbols, tick_s = self._symbols, self._symbols.tick_s
        row = symbols.row[wheel.carrier]
        spin, last_forces, last_velocity = memory[0], memory[1:4], memory[5:]
        compression, up = ground[0], self._turned(wheel, wheel.up)
        # A mesh may be wound either way.
        normal = ca.if_else(compression > 0, ground[1:4] * ca.sign(dot(ground[1:4], up)), up)
        point = self._strut_top(wheel) - up * (wheel.suspension.reach - compression)
        angle, forward = self._steer_angle(wheel), self._turned(wheel, wheel.forward)
        axle = cross(forward, up) * ca.cos(angle) - forward * ca.sin(angle)
        ahead = cross(normal, axle)
        ahead /= ca.sqrt(dot(ahead, ahead) + 1e-18)
        frame = ca.vertcat(normal, ahead, cross(ahead, normal))

        turn = symbols.motion.turn[row, :]
        velocity = symbols.velocity_at([row], point) - ground[4:7]
        trend = ca.if_else(last_forces[0] > 0, velocity - rotated(turn, last_velocity), 0)
        now, coming = frame @ velocity.T, frame @ (velocity + trend).T
        upward, along = (
            (max(its, _LEAST_MOBILITY) * self._lightening(wheel) + ground[7]) * tick_s
            for its in self._mobility[wheel.path]
        )
        gives = [Give(coming[at] - its * last_forces[at], its) for at, its in enumerate((upward, along, along))]

        load = support(wheel, compression, gives[0], tick_s)
        # A braked tread holds, where the law of slip would let it creep.
        slips = ca.if_else(self._braking(wheel), 0, 1 / wheel.tyre.grip), side_slip(wheel.tyre, load, now[1], now[2])
        after, traction, side = roll(wheel, spin, self._effort(wheel), load, (gives[1], gives[2]), slips, tick_s)
        forces = ca.horzcat(load, traction, side)
        kept = ca.horzcat(after, forces, compression, rotated(ca.horzcat(turn[0], -turn[1:]), velocity))
        return [kept, point, forces @ frame, axle * wheel.inertia * (after - spin) / tick_s]

    def _lightening(self, wheel: Wheel) -> Expression:
        """How many times lighter than at time zero its ports have made the carrier."""
        body = self._symbols.mechanics.bodies[self._symbols.row[wheel.carrier]]
        first = constants([[body.mass, *np.diagonal(body.inertia)]], 4)
        return ca.fmax(1, ca.mmax(first / self._symbols.read([body.path], "in", ["mass", *INERTIAS])))

    def _effort(self, wheel: Wheel) -> Effort:
        demand = ca.SX(0)
        if wheel.motor:
            demand = self._input(wheel.path, "drive") if wheel.has_drive else self._input(wheel.motor.path, "demand")
            demand = within(demand, ca.fmax(0, self._input(wheel.motor.path, "supply")))
        return effort(wheel, demand, self._braking(wheel))

    def _braking(self, wheel: Wheel) -> Expression:
        return self._input(self.owners[wheel.path].path, "brake") > PRESSED

    def _steer_angle(self, wheel: Wheel) -> Expression:
        return steer_angle(wheel.steering, self._input(wheel.path, "steer")) if wheel.steering else ca.SX(0)

    def _hinge_sense(self, wheel: PhysicalWheel) -> float:
        """1 if the hinge's angle grows as the wheel rolls forward, or else -1."""
        hinge = self._joints[wheel.hinge]
        return float(np.sign(np.cross(wheel.up, wheel.forward) @ hinge.frames[0].axes[hinge.freedoms[0].axis]))

    def _hinge_spin(self, wheel: PhysicalWheel) -> Expression:
        return self._symbols.read([wheel.hinge], "out", ["velocity"]) * self._hinge_sense(wheel)

    def _strut_top(self, wheel: RaycastWheel) -> Expression:
        x, y, z = wheel.hub + (wheel.suspension.reach - wheel.radius) * np.array(wheel.up)
        return self._symbols.carried([self._symbols.row[wheel.carrier]], [(x, y, z)])

    def _turned(self, wheel: Wheel, direction: Vector) -> Expression:
        return rotated(self._symbols.motion.turn[self._symbols.row[wheel.carrier], :], constants([direction]))

    def _input(self, path: str, name: str) -> Expression:
        return self._symbols.read([path], "in", [name])


def _stacked(columns: list[Expression]) -> Expression:
    return ca.vertcat(ca.SX(0, 1), *columns)
