"""Ties each wheel's motor to the model that pays for its work: one gear ratio, and torque only from a live bus."""

from collections import defaultdict
from collections.abc import Sequence
from math import isclose

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, error, warning
from luncosim_runtime.preflight.interfaces import Interface
from luncosim_runtime.preflight.models import Model
from luncosim_runtime.scene.mission import AuthoredPort, Mission, PortAddress
from luncosim_runtime.scene.vehicles import Motor

_RATIO, _SUPPLY = "gear_ratio", "supply"


def with_motors_tied(
    mission: Mission, models: Sequence[Model], found: list[Diagnostic]
) -> tuple[Mission, Sequence[Model]]:
    """A motor's model is the one on its prim, or one that is wired to its torque."""
    motors = [wheel.motor for vehicle in mission.mechanics.vehicles for wheel in vehicle.wheels if wheel.motor]
    if not motors:
        return mission, models
    ports = {port.address: port for port in mission.ports}
    readers = defaultdict(list)
    for port in mission.ports:
        for source in port.sources:
            readers[source].append(port.address.prim)
    homes = {its.program.path: (at, its) for at, model in enumerate(models) for its in model.interfaces}
    programs, tied = {program.path for program in mission.programs} | mission.unread, list(models)
    for motor in motors:
        supply = PortAddress(motor.path, "in", _SUPPLY)
        if motor.needs_bus and motor.path not in programs:
            message = f"{motor.path} gives no torque, as it is on no bus; connect it in a network"
            found.append(warning("not-simulated", message, motor.origin.locate()))
            ports[supply] = _port(motor, supply, 0.0)
        paths = dict.fromkeys((motor.path, *readers[PortAddress(motor.path, "out", "torque")]))
        for at, interface in (homes[path] for path in paths if path in homes):
            variable = interface.variables.get(_SUPPLY)
            if variable and variable.role in ("output", "local"):  # a member's outputs are local to its network
                ports.setdefault(
                    supply, _port(motor, supply, None, PortAddress(interface.program.path, "out", _SUPPLY))
                )
            if _RATIO in interface.settable:
                ratio = PortAddress(interface.program.path, "in", _RATIO)
                found += _disagreement(motor, ports.get(ratio))
                if ratio not in ports or ports[ratio].value is None:
                    ports[ratio] = _port(motor, ratio, motor.ratio)
                    tied[at] = _with_ratio(tied[at], interface, motor.ratio)
    return replace(mission, ports=tuple(ports.values())), tied


def _port(motor: Motor, address: PortAddress, value: float | None, *sources: PortAddress) -> AuthoredPort:
    at = motor.origin
    return AuthoredPort(address, value, sources, None, "", "", at, at, at, at)


def _with_ratio(model: Model, interface: Interface, ratio: float) -> Model:
    name = f"{model.network.instances[interface.program.path]}.{_RATIO}" if model.network else _RATIO
    return replace(model, parameters={**model.parameters, name: ratio})


def _disagreement(motor: Motor, port: AuthoredPort | None) -> list[Diagnostic]:
    if not port or port.value is None or isclose(port.value, motor.ratio, rel_tol=1e-6):
        return []
    other = f"{motor.gearbox} has a ratio of {motor.ratio:g}" if motor.gearbox else f"{motor.path} has no gearbox"
    message = f"{port.address} is {port.value:g}, but {other}; remove it, as the model takes the gearbox's"
    return [error("bad-value", message, port.origin.locate())]
