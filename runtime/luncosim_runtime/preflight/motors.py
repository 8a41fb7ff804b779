"""Ties each wheel's motor to the model that pays for its work: one gear ratio, and torque only from a live bus."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import isclose

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, error, warning
from luncosim_runtime.preflight.interfaces import Interface
from luncosim_runtime.preflight.models import Model
from luncosim_runtime.scene.mission import AuthoredPort, Mission, PortAddress
from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.scene.vehicles import Motor, Wheel

_RATIO, _SUPPLY = "gear_ratio", "supply"
_TORQUE, _SPEED = "shaft_torque", "speed"


def with_motors_tied(
    mission: Mission, models: Sequence[Model], found: list[Diagnostic]
) -> tuple[Mission, Sequence[Model]]:
    """A motor's model is the one on its prim, or one that is wired to its torque."""
    wheels = [wheel for vehicle in mission.mechanics.vehicles for wheel in vehicle.wheels]
    motors = [wheel.motor for wheel in wheels if wheel.motor]
    if not motors:
        return mission, models
    ports = {port.address: port for port in mission.ports}
    readers = defaultdict(list)
    for port in mission.ports:
        for source in port.sources:
            readers[source].append(port.address.prim)
    homes = {its.program.path: (at, its) for at, model in enumerate(models) for its in model.interfaces}
    programs, tied = {program.path for program in mission.programs} | mission.unread, list(models)
    found += _miswired(wheels, [interface for _, interface in homes.values()], ports)
    for motor in motors:
        supply = PortAddress(motor.path, "in", _SUPPLY)
        if motor.needs_bus and motor.path not in programs:
            message = f"{motor.path} gives no torque, as it is on no bus; connect it in a network"
            found.append(warning("not-simulated", message, motor.origin.locate()))
            ports[supply] = given_port(motor.origin, supply, 0.0)
        paths = dict.fromkeys((motor.path, *readers[PortAddress(motor.path, "out", "torque")]))
        for at, interface in (homes[path] for path in paths if path in homes):
            variable = interface.variables.get(_SUPPLY)
            if variable and variable.role in ("output", "local"):  # a member's outputs are local to its network
                ports.setdefault(
                    supply, given_port(motor.origin, supply, None, PortAddress(interface.program.path, "out", _SUPPLY))
                )
            if _RATIO in interface.settable:
                ratio = PortAddress(interface.program.path, "in", _RATIO)
                found += _disagreement(motor, ports.get(ratio))
                if ratio not in ports or ports[ratio].value is None:
                    ports[ratio] = given_port(motor.origin, ratio, motor.ratio)
                    tied[at] = with_parameter(tied[at], interface, _RATIO, motor.ratio)
    return replace(mission, ports=tuple(ports.values())), tied


def _miswired(
    wheels: Sequence[Wheel], interfaces: Sequence[Interface], ports: Mapping[PortAddress, AuthoredPort]
) -> Iterator[Diagnostic]:
    """A model that pays for a motor's work must see that motor's own torque and speed."""
    parts = {path: (it, it.motor) for it in wheels if it.motor for path in (it.path, it.motor.path, it.motor.gearbox)}
    for interface in interfaces:
        path = interface.program.path
        torque, speed = (ports.get(PortAddress(path, "in", name)) for name in (_TORQUE, _SPEED))
        if not (torque and speed and _RATIO in interface.settable):
            continue
        sources = [sole_source(port, ports) for port in (torque, speed)]
        near = (path, *(it.prim for it in (*filter(None, sources), *torque.sources, *speed.sources)))
        if not (part := next((parts[prim] for prim in near if prim in parts), None)):
            continue
        wheel, motor = part
        speeds = [PortAddress(motor.path, "out", "axle_speed"), PortAddress(wheel.path, "out", "spin")]
        wanted = [PortAddress(motor.path, "out", "torque")], speeds
        for port, source, right in zip((torque, speed), sources, wanted, strict=True):
            if source not in right:
                fix = f"wire it to {right[0]} alone, with no factor or offset"
                at = port.wire_origin if port.sources else port.origin
                yield error("bad-wire", f"{port.address} is not that of the motor {motor.path}; {fix}", at.locate())


def sole_source(port: AuthoredPort, ports: Mapping[PortAddress, AuthoredPort]) -> PortAddress | None:
    """The port whose value it takes unchanged, through any that pass it on."""
    for _ in ports:  # a loop is reported with the wires
        if len(port.sources) != 1 or port.scaling not in (None, (1, 0)):
            break
        before = ports.get(port.sources[0])
        if not (before and before.sources):
            return port.sources[0]
        port = before
    return None


def given_port(at: Origin, address: PortAddress, value: float | None, *sources: PortAddress) -> AuthoredPort:
    return AuthoredPort(address, value, sources, None, "", "", at, at, at, at)


def with_parameter(model: Model, interface: Interface, name: str, value: float) -> Model:
    name = f"{model.network.instances[interface.program.path]}.{name}" if model.network else name
    return replace(model, parameters={**model.parameters, name: value})


def _disagreement(motor: Motor, port: AuthoredPort | None) -> list[Diagnostic]:
    if not port or port.value is None or isclose(port.value, motor.ratio, rel_tol=1e-6):
        return []
    other = f"{motor.gearbox} has a ratio of {motor.ratio:g}" if motor.gearbox else f"{motor.path} has no gearbox"
    message = f"{port.address} is {port.value:g}, but {other}; remove it, as the model takes the gearbox's"
    return [error("bad-value", message, port.origin.locate())]
