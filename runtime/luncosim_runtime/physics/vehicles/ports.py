"""The ports of vehicles and their parts."""

from collections.abc import Iterator, Mapping

from luncosim_core.readings import Direction
from luncosim_runtime.physics.ports import PhysicsPort
from luncosim_runtime.scene.mechanics import Mechanics
from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.scene.vehicles import RaycastWheel, Vehicle, Wheel

COMMANDS = ("throttle", "steer", "brake")
TYRE_PORTS = {"load": "N", "traction": "N", "side_force": "N", "compression": "m"}


def vehicle_ports(mechanics: Mechanics) -> Iterator[PhysicsPort]:
    for vehicle in mechanics.vehicles:
        inputs: list[str] = []
        outputs = ["piloted"]
        if vehicle.drives:
            inputs += COMMANDS
            outputs += [*vehicle.outputs, "brake"]
        if "release" in vehicle.controls:
            inputs.append("release")
            outputs.append("release")
        yield from _ports(vehicle.path, vehicle.origin, "in", dict.fromkeys(inputs, ""))
        yield from _ports(vehicle.path, vehicle.origin, "out", dict.fromkeys(outputs, ""))
        for wheel in vehicle.wheels:
            yield from _wheel_ports(wheel)


def parts_of(vehicle: Vehicle) -> Iterator[str]:
    for wheel in vehicle.wheels:
        yield from filter(None, (wheel.path, wheel.carrier))
        if wheel.motor:
            yield from filter(None, (wheel.motor.path, wheel.motor.gearbox))


def _wheel_ports(wheel: Wheel) -> Iterator[PhysicsPort]:
    yield from _ports(wheel.path, wheel.origin, "out", {"spin": "rad/s"})
    if isinstance(wheel, RaycastWheel):
        yield from _ports(wheel.path, wheel.origin, "out", TYRE_PORTS)
    if wheel.has_drive:
        yield from _ports(wheel.path, wheel.origin, "in", {"drive": ""})
    if wheel.steering:
        yield from _ports(wheel.path, wheel.origin, "in", {"steer": ""})
        yield from _ports(wheel.path, wheel.origin, "out", {"steer_angle": "rad"})
    if motor := wheel.motor:
        yield from _ports(motor.path, motor.origin, "in", {"demand": ""})
        yield PhysicsPort(motor.path, "in", "supply", "1", "", 1.0, motor.origin)
        yield from _ports(motor.path, motor.origin, "out", {"torque": "N.m", "axle_speed": "rad/s"})
        if motor.gearbox:
            yield from _ports(motor.gearbox, motor.gearbox_origin, "in", {"torque": "N.m"})
            yield from _ports(motor.gearbox, motor.gearbox_origin, "out", {"torque": "N.m"})


def _ports(prim: str, origin: Origin, direction: Direction, units: Mapping[str, str]) -> Iterator[PhysicsPort]:
    return (PhysicsPort(prim, direction, name, unit, "", 0.0, origin) for name, unit in units.items())
