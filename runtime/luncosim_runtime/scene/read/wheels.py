"""Reads wheels, with their tyres, suspensions, motors and gearboxes. No value has a fallback."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pxr import Gf

from luncosim_runtime.scene.mechanics import Joint
from luncosim_runtime.scene.read.followers import refuse_physics_on_follower
from luncosim_runtime.scene.read.prims import Array, Prim, Reading, as_vector
from luncosim_runtime.scene.read.programs import connections_of
from luncosim_runtime.scene.vehicles import Motor, PhysicalWheel, RaycastWheel, Steering, Suspension, Tyre, Wheel

_ATTACHMENT = "PhysxVehicleWheelAttachmentAPI"
_MOST = 1e12
_MOST_CAMBER = 0.5  # as a sine
_GRAPH = "physxVehicleTire:lateralStiffnessGraph"
_LOCK = "physxVehicleAckermannSteering:maxSteerAngle"


def amount(prim: Prim, name: str, kilograms: int = 0, metres: int = 0, *, may_be_zero: bool = False) -> float:
    """A value that must be authored, with the powers of mass and length in its unit."""
    if prim.value(name) is None:
        raise prim.refusal(name, "is missing, and has no default; author it")
    value = prim.number(name, 0.0, least=0)
    if not (1 / _MOST <= value <= _MOST or (may_be_zero and not value)):
        raise prim.refusal(name, f"is {value:g}; give a value above 0, between {1 / _MOST:g} and {_MOST:g}")
    return value * prim.reading.kilograms**kilograms * prim.reading.metres**metres


def attachments(reading: Reading) -> dict[Prim, Prim]:
    """Each wheel's prim, and the prim that names its parts."""
    marked = [prim for prim in reading.prims if _ATTACHMENT in prim.schemas]
    pairs = reading.each(marked, lambda prim: (_part(prim, "wheel"), prim))
    named = {wheel for wheel, _ in pairs}
    found = {wheel if wheel.type == "Cylinder" else prim: prim for wheel, prim in pairs}
    alone = (prim for prim in reading.prims if "PhysxVehicleWheelAPI" in prim.schemas and prim not in named)
    return found | {prim: prim for prim in alone}


def read_motors(reading: Reading, wheels: Mapping[Prim, Prim]) -> dict[str, Motor]:
    """By the wheel that each turns."""
    gearboxes: dict[str, Prim] = {}
    motors: dict[str, Motor] = {}

    def couple(gearbox: Prim) -> None:
        name = "inputs:torque"
        paths = connections_of(gearbox, gearbox.usd.GetAttribute(name)) if name in gearbox.authored else []
        source = reading.by_path.get(str(paths[0].GetPrimPath())) if len(paths) == 1 else None
        if not source or "LunCoMotorAPI" not in source.schemas:
            raise gearbox.refusal(name, "is not wired to one motor; wire it to a motor's outputs:torque")
        for scaling, plain in (("lunco:factor:torque", 1.0), ("lunco:offset:torque", 0.0)):
            if gearbox.number(scaling, plain) != plain:
                raise gearbox.refusal(scaling, "cannot change what a shaft carries; set the ratio or the efficiency")
        if gearboxes.setdefault(source.path, gearbox) is not gearbox:
            raise gearbox.refusal(name, f"is the second gearbox of {source.path}; keep one", "unsupported")

    def fit(motor: Prim) -> None:
        name = "lunco:motor:drivenWheel"
        targets = motor.targets(name)
        if len(targets) != 1 or targets[0] not in wheels:
            raise motor.refusal(name, "must name one wheel; name a prim with PhysxVehicleWheelAPI")
        if targets[0].path in motors:
            raise motor.refusal(name, f"names a wheel that {motors[targets[0].path].path} turns; give each its own")
        reading.unread.add(targets[0].path)  # until the motor is known to be sound
        motors[targets[0].path] = _motor(motor, gearboxes.get(motor.path))
        reading.unread.remove(targets[0].path)

    reading.each((prim for prim in reading.prims if "LunCoGearboxAPI" in prim.schemas), couple)
    reading.each((prim for prim in reading.prims if "LunCoMotorAPI" in prim.schemas), fit)
    reading.unread.update(box.path for motor, box in gearboxes.items() if motor in reading.unread)
    return motors


def read_wheel(prim: Prim, attachment: Prim, vehicle: Prim, joints: Sequence[Joint], motor: Motor | None) -> Wheel:
    """The joints are those that have the wheel at either end."""
    prim.require_still()
    hub, tyre = _part(attachment, "wheel"), _part(attachment, "tire")
    radius, mass = amount(hub, "physxVehicleWheel:radius", 0, 1), amount(hub, "physxVehicleWheel:mass", 1)
    up, forward = _directions(prim, vehicle)
    has_drive = "inputs:drive" in prim.authored
    if has_drive and not motor and prim.path not in prim.reading.unread:
        raise prim.refusal("inputs:drive", "commands no motor; name this wheel in a motor's lunco:motor:drivenWheel")
    shared: dict[str, Any] = {
        "path": prim.path,
        "hub": prim.pose().position,
        "up": as_vector(up),
        "forward": as_vector(forward),
        "radius": radius,
        "width": amount(hub, "physxVehicleWheel:width", 0, 1),
        "mass": mass,
        "inertia": amount(hub, "physxVehicleWheel:moi", 1, 2, may_be_zero=True) or mass * radius**2 / 2,
        "drag": amount(hub, "physxVehicleWheel:dampingRate", 1, 2, may_be_zero=True),
        "brake_torque": amount(hub, "physxVehicleWheel:maxBrakeTorque", 1, 2, may_be_zero=True),
        "friction": amount(tyre, "physics:dynamicFriction", may_be_zero=True),
        "motor": motor,
        "has_drive": has_drive,
        "steering": _steering(hub, vehicle) if "inputs:steer" in prim.authored else None,
        "origin": prim.origin(),
    }
    if joints:
        hinge = _hinge(prim, joints, np.cross(up, forward))
        law = _tyre(tyre) if _GRAPH in tyre.authored else None
        return PhysicalWheel(**shared, carrier=hinge.bodies[0], hinge=hinge.path, tyre=law)
    if not (prim.parent and prim.parent.body):
        raise prim.refusal("", "is a wheel that no body carries; put it under a prim with PhysicsRigidBodyAPI")
    refuse_physics_on_follower(prim.parent, prim)
    _refuse_other_radius(prim, hub, radius)
    suspension = _suspension(_part(attachment, "suspension"), radius)
    return RaycastWheel(**shared, carrier=prim.parent.body, tyre=_tyre(tyre), suspension=suspension)


def _refuse_other_radius(prim: Prim, hub: Prim, radius: float) -> None:
    """A raycast wheel's shape only draws. It may lag behind a stronger file's radius, but not the other way round."""
    name = "physxVehicleWheel:radius"
    if prim.type not in ("Cylinder", "Sphere") or not prim.opinion("radius") or prim.is_luncosims("radius"):
        return
    across = np.delete(np.linalg.norm(prim.transform[1], axis=1), "XYZ".index(prim.choice("axis", "Z", "XYZ")))
    drawn = prim.number("radius", 1.0) * float(across.max())
    is_scaled = abs(across.max() / prim.reading.metres - 1) > 0.01
    is_overruled = hub.origin(name).weakness < prim.origin("radius").weakness and not is_scaled
    if abs(drawn / radius - 1) > 0.01 and not is_overruled:
        raise prim.refusal("radius", f"gives {drawn:g} m, but {name} is {radius:g} m; make them equal")


def _part(attachment: Prim, name: str) -> Prim:
    return attachment.target(f"physxVehicleWheelAttachment:{name}") or attachment


def _directions(prim: Prim, vehicle: Prim) -> tuple[Array, Array]:
    """Up and forward. A wheel that is mounted the other way round still rolls forward."""
    right, up, back = np.array(vehicle.pose().axes)
    default = "Z" if prim.type == "Cylinder" else "X"
    axle = (prim.reading.turn @ np.array(prim.pose().axes))["XYZ".index(prim.choice("axis", default, "XYZ"))]
    if abs(axle @ up) > _MOST_CAMBER:
        raise prim.refusal("axis", f"points up, so the wheel cannot roll; lay it across {vehicle.path}")
    forward = np.cross(up, axle) * np.sign(max(axle @ right, axle @ back, key=abs))
    return up, forward / np.linalg.norm(forward)


def _hinge(prim: Prim, joints: Sequence[Joint], axle: Array) -> Joint:
    hinge = joints[0]
    if len(joints) > 1 or hinge.kind != "revolute" or hinge.bodies[1] != prim.path:
        message = f"is held by {joints[-1].path}; make a wheel the body1 of one revolute joint, or of none"
        raise prim.refusal("", message, "unsupported", joints[-1].origin)
    (freedom,) = hinge.freedoms
    if abs(axle @ hinge.frames[0].axes[freedom.axis]) < 1 - _MOST_CAMBER**2:
        raise prim.refusal("", f"does not roll about the axis of {hinge.path}; align them", origin=hinge.axis_origin)
    return hinge


def _steering(hub: Prim, vehicle: Prim) -> Steering:
    name = "lunco:wheel:steerAxis"
    if hub.value(name) is not None:
        x, y, z = hub.vector(name) @ hub.reading.turn
        if x or z or y <= 0:
            raise hub.refusal(name, "is not straight up, which is not supported; make it so", "unsupported")
    lock = amount(vehicle, _LOCK, may_be_zero=True)
    if lock > np.pi / 2:
        raise vehicle.refusal(_LOCK, f"is {lock:g}, more than a right angle; give it in radians")
    return Steering(lock, 0.0)


def _tyre(prim: Prim) -> Tyre:
    graph = prim.value(_GRAPH)
    if not isinstance(graph, Gf.Vec2f | Gf.Vec2d) or not (0 <= graph[0] < _MOST and 0 < graph[1] < _MOST):
        raise prim.refusal(_GRAPH, "needs a load, as a multiple of the rest load, and a stiffness above 0; author both")
    return Tyre(
        grip=amount(prim, "physxVehicleTire:longitudinalStiffness", 1),
        cornering=graph[1] * prim.reading.kilograms * prim.reading.metres,
        full_load=graph[0] * amount(prim, "physxVehicleTire:restLoad", 1, 1),
    )


def _suspension(prim: Prim, radius: float) -> Suspension:
    spring = "physxVehicleSuspension:springStrength"
    return Suspension(
        reach=max(radius, amount(prim, "lunco:suspension:restLength", 0, 1, may_be_zero=True)),
        stiffness=amount(prim, spring, 1),
        damping=amount(prim, "physxVehicleSuspension:springDamperRate", 1, may_be_zero=True),
        origin=prim.origin(spring),
    )


def _motor(prim: Prim, gearbox: Prim | None) -> Motor:
    ratio, efficiency, most = 1.0, 1.0, np.inf
    if gearbox:
        ratio, efficiency = amount(gearbox, "lunco:gearbox:ratio"), amount(gearbox, "lunco:gearbox:efficiency")
        most = amount(gearbox, "lunco:gearbox:maxOutputTorque", 1, 2)
        if efficiency > 1:
            raise gearbox.refusal("lunco:gearbox:efficiency", f"is {efficiency:g}; give a share of at most 1")
        if gearbox.number("lunco:gearbox:backlash", 0.0):
            raise gearbox.refusal("lunco:gearbox:backlash", "is not supported; make it 0", "unsupported")
    stall = amount(prim, "lunco:motor:stallTorque", 1, 2, may_be_zero=True) * ratio * efficiency
    return Motor(
        path=prim.path,
        gearbox=gearbox.path if gearbox else "",
        peak_torque=min(most, stall),
        is_capped=most < stall,
        top_speed=amount(prim, "lunco:motor:noLoadSpeed") / ratio,
        inertia=amount(prim, "lunco:motor:rotorInertia", 1, 2, may_be_zero=True) * ratio**2,
        leverage=ratio * efficiency,
        ratio=ratio,
        needs_bus=any(prim.names_in("connectors:")) and _reads_own_torque(prim),
        origin=prim.origin(),
        gearbox_origin=(gearbox or prim).origin(),
    )


def _reads_own_torque(motor: Prim) -> bool:
    inputs = (motor.usd.GetAttribute(f"inputs:{name}") for name in motor.names_in("inputs:"))
    sources = (str(path) for attribute in inputs if attribute for path in attribute.GetConnections())
    return f"{motor.path}.outputs:torque" in sources
