"""Reads vehicles: their controls, how those are mixed, and which wheels are theirs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.scene.mechanics import Joint, Mechanics
from luncosim_runtime.scene.read.prims import Prim, Reading
from luncosim_runtime.scene.read.wheel_mounts import fitted
from luncosim_runtime.scene.read.wheels import attachments, read_motors, read_wheel
from luncosim_runtime.scene.vehicles import SKID_OUTPUTS, MixTerm, Vehicle, Wheel

_SKID, _ACKERMANN = "PhysxVehicleTankDifferentialAPI", "PhysxVehicleAckermannSteeringAPI"
_MARKS = {_SKID, _ACKERMANN, "PhysxVehicleContextAPI"}
_ACKERMANN_TERMS = (*(MixTerm(port, throttle=1.0) for port in SKID_OUTPUTS), MixTerm("steering", steer=1.0))
_KERNEL = "lunco:driveKernel"


def with_vehicles(reading: Reading, mechanics: Mechanics) -> Mechanics:
    stage = _Stage(reading, mechanics)
    vehicles = reading.each((prim for prim in reading.prims if prim in stage.roots), stage.vehicle)
    return fitted(reading, replace(mechanics, vehicles=tuple(vehicles))) if vehicles else mechanics


class _Stage:
    def __init__(self, reading: Reading, mechanics: Mechanics) -> None:
        self._reading = reading
        self._planar = mechanics.planar
        self._children: dict[str, list[Prim]] = defaultdict(list)
        for prim in reading.prims:
            if prim.parent and prim.parent.path.endswith(("/Controls", "/DriveMix")):
                self._children[prim.parent.path].append(prim)
        self._joints: dict[str, list[Joint]] = defaultdict(list)
        for joint in mechanics.joints:
            for end in joint.bodies:
                self._joints[end].append(joint)
        self.roots = {prim for prim in reading.prims if self._is_root(prim)}
        self._attachments = attachments(reading)
        self._motors = read_motors(reading, self._attachments)
        self._wheels: dict[Prim, list[Wheel]] = defaultdict(list)
        reading.each(self._attachments, self._add_wheel)
        self._bodies: dict[Prim | None, set[str]] = defaultdict(set)
        for body in mechanics.bodies:
            self._bodies[self._root_of(reading.by_path[body.path])].add(body.path)

    def vehicle(self, prim: Prim) -> Vehicle:
        bindings = (child.text("lunco:port") for child in self._children[f"{prim.path}/Controls"])
        controls = tuple(dict.fromkeys(filter(None, bindings)))
        law, terms = self._mix(prim)
        wheels = self._wheels[prim]
        if law and not self._bodies and not self._reading.unread:
            raise prim.refusal("", "drives in a scene with no rigid body, where physics does not run; add a body")
        if (law or wheels) and _is_wired(prim, "brake"):
            raise prim.refusal("outputs:brake", "only shows the brake; wire inputs:brake", "bad-wire")
        # A usual output that the law leaves out stays at zero.
        usual = (term.port for term in _ACKERMANN_TERMS if law and f"outputs:{term.port}" in prim.authored)
        outputs = dict.fromkeys([*(SKID_OUTPUTS if law == "skid" else (term.port for term in terms)), *usual])
        held = self._joints[prim.body] if prim.body and "release" in controls else []
        return Vehicle(
            path=prim.path,
            controls=controls,
            law=law,
            terms=terms,
            outputs=tuple(name for name in outputs if name != "brake" and not _is_wired(prim, name)),
            wheels=tuple(_with_toe(prim, wheels)),
            bodies=frozenset(
                self._bodies.get(prim, set()).union(*((wheel.carrier, wheel.path) for wheel in wheels)) - {""}
            ),
            couplings=tuple(joint.path for joint in held if joint.kind == "fixed"),
            origin=prim.origin(),
        )

    def _is_root(self, prim: Prim) -> bool:
        bound = any("lunco:port" in child.authored for child in self._children.get(f"{prim.path}/Controls", ()))
        mixes = f"{prim.path}/DriveMix" in self._children or _KERNEL in prim.authored
        return bound or mixes or (prim.type != "PhysicsScene" and not prim.schemas.isdisjoint(_MARKS))

    def _root_of(self, prim: Prim | None) -> Prim | None:
        while prim and prim not in self.roots:
            prim = prim.parent
        return prim

    def _add_wheel(self, prim: Prim) -> None:
        joints = self._joints[prim.path]
        holder = joints[0].bodies[0] if joints else prim.parent.body if prim.parent else ""
        carrier = self._reading.by_path.get(holder)
        root = self._root_of(prim) or self._root_of(carrier) or carrier or prim
        self.roots.add(root)
        motor = self._motors.get(prim.path)
        parts = {motor.path, motor.gearbox} - self._reading.unread if motor else set()
        self._reading.unread |= parts  # they have no ports unless the wheel is sound
        wheel = read_wheel(prim, self._attachments[prim], root, joints, motor)
        if self._planar and abs(wheel.forward[2]) + abs(wheel.up[2]) > 1e-5:
            message = "makes the wheel roll out of the plane of this planar scene; lay it across the plane"
            raise prim.refusal("axis", message, "out-of-plane")
        if self._planar and wheel.steering:
            raise prim.refusal(
                "inputs:steer", "steers out of the plane of this planar scene; remove it", "out-of-plane"
            )
        self._reading.unread -= parts
        self._wheels[root].append(wheel)

    def _mix(self, prim: Prim) -> tuple[str, tuple[MixTerm, ...]]:
        if kernel := prim.text(_KERNEL):
            if kernel != "skid":
                message = f"names the hook {kernel!r}, and none is run here; wire the drive outputs from a model"
                # If that is allowed, the wheels get no demand.
                self._reading.diagnostics += prim.refusal(_KERNEL, message, "unconnected-input").diagnostics
            return kernel, ()
        if children := self._children[f"{prim.path}/DriveMix"]:
            return "linear", tuple(map(_term, children))
        if _SKID in prim.schemas:
            return "skid", ()
        return ("linear", _ACKERMANN_TERMS) if _ACKERMANN in prim.schemas else ("", ())


def _is_wired(prim: Prim, output: str) -> bool:
    attribute = prim.usd.GetAttribute(f"outputs:{output}")
    return bool(attribute and attribute.GetConnections())


def _term(prim: Prim) -> MixTerm:
    commands = ("throttle", "steer", "brake")
    for name in prim.names_in("lunco:factor:"):
        if name not in commands:
            raise prim.refusal(f"lunco:factor:{name}", f"mixes no command; use {', '.join(commands)}")
    return MixTerm(prim.path.rpartition("/")[2], *(prim.number(f"lunco:factor:{name}", 0.0) for name in commands))


def _with_toe(prim: Prim, wheels: Sequence[Wheel]) -> Iterator[Wheel]:
    """The turn's centre is abreast of the wheels that do not steer."""
    name = "physxVehicleAckermannSteering:strength"
    strength = prim.number(name, 0.0, least=0)
    if strength > 1:
        raise prim.refusal(name, f"is {strength:g}; give 0 for parallel wheels, up to 1 for Ackermann's geometry")
    fixed = [wheel for wheel in wheels if not wheel.steering] or wheels
    for wheel in wheels:
        offset = wheel.hub - np.mean([other.hub for other in fixed], axis=0)
        ahead, aside = offset @ wheel.forward, offset @ np.cross(wheel.forward, wheel.up)
        if wheel.steering and abs(ahead) > 1e-6:
            yield replace(wheel, steering=replace(wheel.steering, toe=float(strength * aside / ahead)))
        else:
            yield wheel
