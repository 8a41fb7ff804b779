"""Reads what PhysX, Newton, URDF and MuJoCo add to a joint's freedoms. Each has its own names and units."""

import math
import re
from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.scene.mechanics import Drive, Freedom, Joint, Pose
from luncosim_runtime.scene.read.prims import Prim, as_matrix, as_vector
from luncosim_runtime.scene.read.softness import joint_softness

_NAMESPACES = ("physx", "newton:", "mjc:", "state:", "urdf:")
_OF_LINKS = re.compile(r"physxJoint:(jointFriction|armature|maxJointVelocity)")
_NO_SPEED_LIMIT = 1e6  # as PhysX writes it


def units_of(prim: Prim, angular: bool) -> tuple[float, float, float]:
    """In SI: USD's unit of position along a freedom, MuJoCo's, and the unit of force or torque."""
    metres, kilograms = prim.reading.metres, prim.reading.kilograms
    return (math.radians(1), 1.0, kilograms * metres**2) if angular else (metres, metres, kilograms * metres)


def with_axes(prim: Prim, joint: Joint, is_articulated: bool) -> Joint:
    is_extended = "MjcJointAPI" in prim.schemas or any(name.startswith(_NAMESPACES) for name in prim.authored)
    if joint.kind == "distance" or not is_extended:
        return joint
    if is_articulated:  # PhysX keeps an articulation's stops rigid, whatever these say
        for name in prim.names_in("physxLimit:"):
            if name.endswith((":stiffness", ":damping")):
                prim.ask(f"physxLimit:{name}")
    else:
        _refuse_links_values(prim, joint)
    joint = replace(joint, freedoms=tuple(_extended(prim, joint, it, is_articulated) for it in joint.freedoms))
    if joint.kind in ("revolute", "prismatic") and (reference := mujoco_position(prim, "mjc:ref")):
        (freedom,) = joint.freedoms
        start = reference if freedom.start is None else freedom.start
        frames = _moved(joint.frames[0], freedom, -reference), joint.frames[1]
        return replace(joint, frames=frames, freedoms=(replace(freedom, start=start),))
    return joint


def mujoco_position(prim: Prim, name: str) -> float:
    """The converter keeps these in the model's own unit of angle, which it writes on the scene."""
    value = prim.number(name, 0.0)
    if not value or prim.type == "PhysicsPrismaticJoint":
        return value * prim.reading.metres
    unit = "mjc:compiler:angle"
    scene = next((it for it in prim.reading.prims if "MjcSceneAPI" in it.schemas or unit in it.authored), None)
    if not scene:
        raise prim.refusal(name, f'has no unit; give the PhysicsScene {unit} = "degree" or "radian", as in the MJCF')
    return value if scene.choice(unit, "degree", ("degree", "radian")) == "radian" else math.radians(value)


def _refuse_links_values(prim: Prim, joint: Joint) -> None:
    """PhysX applies these only in an articulation. Isaac Sim leaves them on a joint that is taken out of one."""
    is_moot = prim.flag("physics:excludeFromArticulation", False) or not joint.freedoms
    for name in sorted(filter(_OF_LINKS.fullmatch, prim.authored)):
        value = prim.number(name, 0.0, may_be_infinite=True)
        is_set = prim.value(name) is not None and (value < _NO_SPEED_LIMIT if name.endswith("Velocity") else value)
        if is_set and not is_moot:
            fix = "apply PhysicsArticulationRootAPI to a prim above the joint, or remove it"
            raise prim.refusal(name, f"has no effect outside an articulation; {fix}", "bad-joint")


def _extended(prim: Prim, joint: Joint, freedom: Freedom, is_articulated: bool) -> Freedom:
    usd, mujoco, force = units_of(prim, freedom.angular)
    if joint.kind in ("revolute", "prismatic"):
        name = "angular" if freedom.angular else "linear"
    else:
        name = ("rot" if freedom.angular else "trans") + "XYZ"[freedom.axis]
    axis = f"physxJointAxis:{name}:"

    def physx(key: str) -> str:
        prim.ask(f"physxJoint:{key}")
        return f"physxJoint:{key}" if is_articulated and prim.value(axis + key) is None else axis + key

    stiffness = prim.number("mjc:stiffness", 0.0, least=0) * force / mujoco
    dampers = {"mjc:damping": force / mujoco, "newton:damping": force / usd, "urdf:dynamics:damping": 1.0}
    damping = _agreed(prim, dampers | {f"{axis}viscousFrictionCoefficient": force / usd})
    rest = 0.0 if joint.kind == "spherical" else mujoco_position(prim, "mjc:springref")
    static, dynamic = (f"{axis}{kind}FrictionEffort" for kind in ("static", "dynamic"))
    if prim.number(static, 0.0) != prim.number(dynamic, 0.0):
        raise prim.refusal(static, f"differs from {dynamic}, which is not supported; make them equal", "unsupported")
    # PhysX adds the sizes of the force and the torque that a joint carries, as numbers in the stage's units.
    share = prim.number("physxJoint:jointFriction", 0.0, least=0) * force
    if not is_articulated or prim.number(static, 0.0) or prim.number(f"{axis}viscousFrictionCoefficient", 0.0):
        share = 0.0  # an axis' own friction takes its place
    limits = {
        it: prim.number(it, math.inf, least=0, may_be_infinite=True)
        for it in (physx("maxJointVelocity"), "newton:velocityLimit")
    }
    limits["newton:velocityLimit"] = limits["newton:velocityLimit"] or math.inf  # a URDF's 0, converted
    speeds = {it: limit * usd for it, limit in limits.items() if limit < _NO_SPEED_LIMIT}
    drive = freedom.drive or Drive(0.0, 0.0, 0.0, 0.0, math.inf, False)
    effort = _with_urdf_limit(prim, "effort", {f"drive:{name}:physics:maxForce": drive.max_force})
    frictions = dict.fromkeys((dynamic, "newton:friction", "mjc:frictionloss"), force)
    friction = _agreed(prim, frictions | {"urdf:dynamics:friction": 1.0})
    soft_friction = joint_softness(prim, "friction", mujoco)
    start, start_speed = (_state(prim, name, key, usd, is_articulated) for key in ("position", "velocity"))
    margin = prim.number("mjc:margin", 0.0, least=0) * mujoco if joint.kind != "spherical" else 0.0
    soft_stops = joint_softness(prim, "limit", mujoco)
    if joint.cone and soft_stops:
        message = "is one of MuJoCo's ball limits, which are not supported; remove it, or use three hinges"
        raise prim.refusal("physics:coneAngle0Limit", message, "unsupported")
    inset = 0.0 if soft_stops else min(margin, (freedom.high - freedom.low) / 2)
    return replace(
        freedom,
        low=freedom.low + inset,
        high=freedom.high - inset,
        soft_stops=soft_stops if math.isfinite(freedom.low) or math.isfinite(freedom.high) else None,
        stop_margin=margin,
        soft_friction=soft_friction if friction else None,
        drive=replace(drive, max_force=effort) if effort < math.inf else freedom.drive,
        spring=Drive(stiffness, damping, rest, 0.0, math.inf, False) if stiffness or damping else None,
        armature=_agreed(prim, dict.fromkeys((physx("armature"), "newton:armature", "mjc:armature"), force / mujoco)),
        friction=friction,
        load_friction=(share / units_of(prim, False)[2], share / units_of(prim, True)[2]),
        most_speed=_with_urdf_limit(prim, "velocity", speeds),
        start=start,
        start_speed=start_speed,
    )


def _with_urdf_limit(prim: Prim, key: str, others: Mapping[str, float]) -> float:
    """The tightest. A URDF's is in SI on any stage, and CAD tools write 0 for "not given"."""
    name = f"urdf:limit:{key}"
    limit = prim.number(name, 0.0, least=0, may_be_infinite=True) or math.inf
    for other, value in others.items():
        if max(limit, value) < math.inf and not math.isclose(limit, value, rel_tol=1e-4):
            raise prim.refusal(name, f"disagrees with {other}; keep one of them")
    return min([limit, *others.values()])


def _state(prim: Prim, freedom: str, key: str, unit: float, is_articulated: bool) -> float | None:
    """Exporters write zeros on every joint, but only an articulation is posed by them."""
    names = dict.fromkeys((f"state:{freedom}:physics:{key}", f"newton:{freedom}:{key}"), unit)
    if key == "velocity" and freedom.startswith(("angular", "rot")):
        names[f"newton:{freedom}:{key}"] = 1.0  # Newton takes radians here, and degrees for the position
    value = _agreed(prim, names, -math.inf)
    return value if value or (is_articulated and any(prim.value(name) is not None for name in names)) else None


def _agreed(prim: Prim, units: Mapping[str, float], least: float = 0.0) -> float:
    """One quantity, under each tool's name for it."""
    values = [(name, value) for name, unit in units.items() if (value := prim.number(name, 0.0, least) * unit)]
    for name, value in values[1:]:
        if not math.isclose(value, values[0][1], rel_tol=1e-4):
            raise prim.refusal(name, f"disagrees with {values[0][0]}; keep one of them")
    return values[0][1] if values else 0.0


def _moved(frame: Pose, freedom: Freedom, by: float) -> Pose:
    axes = np.array(frame.axes)
    along = axes[freedom.axis]
    if not freedom.angular:
        return Pose(as_vector(frame.position + by * along), frame.axes)
    kept = np.outer(axes @ along, along)
    return Pose(frame.position, as_matrix(kept + (axes - kept) * math.cos(by) + np.cross(along, axes) * math.sin(by)))
