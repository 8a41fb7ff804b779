"""Runs the vehicles' formulas around each step of the engine."""

from collections.abc import Callable, Collection
from struct import Struct

import numpy as np

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.physics.symbols import Symbols
from luncosim_runtime.physics.vehicles.formulas import GROUND_WIDTH, MEMORY_WIDTH, VehicleFormulas
from luncosim_runtime.physics.vehicles.laws import PRESSED
from luncosim_runtime.scene.mechanics import Collider, Vector
from luncosim_runtime.scene.vectors import cross, minus, plus
from luncosim_runtime.scene.vehicles import Vehicle

_GROUND = Struct(f"{GROUND_WIDTH}d")
_NO_GROUND = (0.0,) * GROUND_WIDTH
_TURNING_GIVE = 4.0  # a push at the end of a rod moves it this many times more than one at its centre


class Drivetrains:
    SAVED = ("_memory", "_rays", "_couplings")

    def __init__(self, symbols: Symbols, table: PortTable) -> None:
        self._engine = engine = symbols.engine
        self._symbols = symbols
        self._table = table
        formulas = VehicleFormulas(symbols)
        self._memory = np.zeros(MEMORY_WIDTH * len(formulas.raycast))
        self._grounds = np.zeros(GROUND_WIDTH * len(formulas.raycast))
        reporting, reported = formulas.reporting()
        self._reporting = Kernel(reporting, table.values, engine.state, self._memory)
        self._reported_slots = np.array(reported, np.intp)
        self._driving = Kernel(formulas.driving(), table.values, engine.state, self._memory, self._grounds)
        self._moving = Kernel(formulas.moving(), table.values, engine.state)
        self.loads = self._driving.results["loads"]  # each body's force, and torque about its centre
        self._rays = self._reporting.results["rays"].reshape(-1, 2, 3)
        self._motors = self._driving.results["motors"].reshape(-1, 3)
        sights = {vehicle.path: _sight(vehicle) for vehicle in symbols.mechanics.vehicles}
        self._struts = [
            (wheel.suspension.reach, sights[formulas.owners[wheel.path].path]) for wheel in formulas.raycast
        ]
        self._carriers = [wheel.carrier for wheel in formulas.raycast]
        self._stood_on: list[tuple[int, int]] = []  # wheels, and the bodies under them
        self._treads: list[tuple[int, Collider]] = []  # wheels, and the shapes under them
        joints = {joint.path: index for index, joint in enumerate(symbols.mechanics.joints)}
        self._hinges = [joints[wheel.hinge] for wheel in formulas.physical]
        self._kingpins = [joints[wheel.kingpin] for wheel in formulas.physical if wheel.steering]
        self._couplings = {
            symbols.slots[vehicle.path, "in", "release"]: [joints[path] for path in vehicle.couplings]
            for vehicle in symbols.mechanics.vehicles
            if vehicle.couplings
        }

    def publish(self) -> None:
        self._reporting.run()
        self._table.values[self._reported_slots] = self._reporting.results["ports"]

    def act(self) -> None:
        engine, results = self._engine, self._driving.results
        for slot, joints in self._couplings.items():
            while joints and self._table.cells[slot] > PRESSED:
                engine.detach(joints.pop())
        if self._struts:
            self._find_grounds()
        self._driving.run()
        self._memory[:] = results["memory"]
        if self._stood_on:
            self._press_on_bodies()
        if self._hinges:
            for hinge, command in zip(self._hinges, self._motors.tolist(), strict=True):
                engine.motor(hinge, *command)
            for kingpin, angle in zip(self._kingpins, results["angles"].tolist(), strict=True):
                engine.servo(kingpin, angle)

    def borne(self) -> list[tuple[str, Collider, float]]:
        """For each raycast wheel on the ground in this tick: its carrier, what it stood on, and its load."""
        memory = self._memory.data
        return [(self._carriers[wheel], under, memory[wheel * MEMORY_WIDTH + 1]) for wheel, under in self._treads]

    def stop_wheels(self, carriers: Collection[str]) -> None:
        for index, carrier in enumerate(self._carriers):
            if carrier in carriers:
                self._memory[index * MEMORY_WIDTH : (index + 1) * MEMORY_WIDTH] = 0.0

    def asked(self) -> list[Values]:
        """What `act` would do on the same ground."""
        self._driving.run()
        if self._stood_on:
            self._press_on_bodies()
        results = self._driving.results
        spins = results["memory"][::MEMORY_WIDTH]
        return [spins, results["motors"], results["angles"], self._table.values[list(self._couplings)]]

    def _find_grounds(self) -> None:
        probe, grounds = self._engine.probe, self._grounds.data
        self._stood_on.clear()
        self._treads.clear()
        for index, ((reach, sees), (start, way)) in enumerate(zip(self._struts, self._rays.tolist(), strict=True)):
            ground: tuple[float, ...] = _NO_GROUND
            if hit := probe(start, way, reach, sees):
                motion = self._stand_on(index, hit.collider.body, hit.point) if hit.collider.body else (0, 0, 0, 0)
                ground = reach - hit.distance, *hit.normal, *motion
                self._treads.append((index, hit.collider))
            elif terrain := self._engine.terrain:
                terrain.check_wheel(self._carriers[index], start, way, reach)
            _GROUND.pack_into(grounds, index * _GROUND.size, *ground)

    def _stand_on(self, wheel: int, path: str, point: Vector) -> tuple[float, ...]:
        """The velocity and the mobility of a body where a wheel meets it."""
        if not self._stood_on:
            self._moving.run()
        symbols = self._symbols
        row = symbols.row[path]
        self._stood_on.append((wheel, row))
        centre, velocity, spin = self._moving.results["bodies"].reshape(-1, 3, 3)[row].tolist()
        mass = self._table.cells[symbols.slots[path, "in", "mass"]]
        mobility = 0.0 if symbols.mechanics.bodies[row].kinematic else _TURNING_GIVE / mass
        return *plus(velocity, cross(spin, minus(point, centre))), mobility

    def _press_on_bodies(self) -> None:
        contacts, loads = self._driving.results["contacts"].reshape(-1, 2, 3), self.loads.reshape(-1, 6)
        centres = self._moving.results["bodies"].reshape(-1, 3, 3)[:, 0]
        for wheel, row in self._stood_on:
            point, force = contacts[wheel]
            loads[row] -= *force, *cross((point - centres[row]).tolist(), force.tolist())


def _sight(vehicle: Vehicle) -> Callable[[Collider], bool]:
    return lambda collider: collider.body not in vehicle.bodies
