"""Reads every UsdPhysics joint as two frames and the freedoms between them."""

import math

import numpy as np
from pxr import Usd

from luncosim_runtime.scene.mechanics import Drive, Freedom, Gear, Joint, JointKind, Pose, servo_drive
from luncosim_runtime.scene.read.followers import refuse_physics_on_follower
from luncosim_runtime.scene.read.overruled import refuse_second_targets
from luncosim_runtime.scene.read.prims import Prim, pose_of

JOINT_KINDS: dict[str, JointKind] = {
    "PhysicsFixedJoint": "fixed",
    "PhysicsRevoluteJoint": "revolute",
    "PhysicsPrismaticJoint": "prismatic",
    "PhysicsSphericalJoint": "spherical",
    "PhysicsDistanceJoint": "distance",
    "PhysicsJoint": "general",
}
_GENERAL_FREEDOMS = ("transX", "transY", "transZ", "rotX", "rotY", "rotZ")
_DRIVES = {"revolute": ("angular",), "prismatic": ("linear",), "general": _GENERAL_FREEDOMS}
_STRUT = "lunco:prismaticSuspension:"
_STRUT_VALUES = ("stiffness", "damping", "yieldForce", "maxForce")
_ENDLESS = 1e30  # exporters write the largest float for "no limit"


def read_joint(prim: Prim) -> Joint | None:
    kind = JOINT_KINDS.get(prim.type)
    if kind is None or not prim.flag("physics:jointEnabled", True):
        return None
    _refuse_unsupported(prim, kind)
    (first, first_frame), (second, second_frame) = _end(prim, 0), _end(prim, 1)
    if first == second:
        raise prim.refusal("physics:body1", "joins nothing that can move apart; name two different bodies")
    if not (first and second):
        _refuse_holder_of_bodies(prim, f"physics:body{int(not second)}", first or second)
    has_two_ends = all(prim.targets(f"physics:body{side}") for side in "01")
    if has_two_ends and kind != "distance" and all(prim.value(f"physics:localPos{side}") is None for side in "01"):
        # LunCoSim's files leave the anchors out, and mean the second body's origin.
        first_frame = Pose(second_frame.position, first_frame.axes)
    nearest, farthest = (prim.number(f"physics:{end}Distance", -1.0) * prim.reading.metres for end in ("min", "max"))
    if 0 <= farthest < nearest:
        raise prim.refusal("physics:minDistance", "is above physics:maxDistance; swap them")
    return Joint(
        path=prim.path,
        kind=kind,
        bodies=(first, second),
        frames=(first_frame, second_frame),
        freedoms=_freedoms(prim, kind),
        distance=(max(nearest, 0.0), farthest if farthest >= 0 else math.inf),
        bodies_collide=prim.flag("physics:collisionEnabled", False),
        origin=prim.origin(),
        axis_origin=prim.origin("physics:axis"),
        cone=_cone(prim) if kind == "spherical" else None,
        damping=(_damping(prim, "linear"), _damping(prim, "angular")),
        strength=(_strength(prim, "physics:breakForce", 1), _strength(prim, "physics:breakTorque", 2)),
        fixture=_fixture(prim, int(not second), first or second),
    )


def _refuse_holder_of_bodies(joint: Prim, name: str, moving: str) -> None:
    """An end that is no body is the world. A robot's fixed base is written so, with the robot's own top prim."""
    target = joint.target(name)
    if not target or moving.startswith(f"{target.path}/") or joint.is_luncosims(name):
        return
    inside = [
        joint.reading.by_path[str(it.GetPath())] for it in Usd.PrimRange(target.usd, Usd.TraverseInstanceProxies())
    ]
    body = next((part.body for part in inside if part.body), "")
    if body and not any(part.is_shape and not part.body for part in inside):
        message = (
            f"names {target.path}, which is no body, so the joint would hold to the world; "
            f"name a body in it, such as {body}, or for the world a prim that holds none"
        )
        raise joint.refusal(name, message, "bad-joint")


def _fixture(joint: Prim, side: int, moving: str) -> frozenset[str]:
    """A static end and the solids in it. One that holds the moving body too is a whole scene, ground and all."""
    target = joint.target(f"physics:body{side}")
    if not target or target.body:
        return frozenset()
    if moving.startswith(f"{target.path}/"):
        return frozenset({target.path})
    inside = Usd.PrimRange(target.usd, Usd.TraverseInstanceProxies())
    parts = (joint.reading.by_path[str(each.GetPath())] for each in inside)
    return frozenset(part.path for part in parts if not part.body and not part.text("lunco:triggerZone"))


def read_gear(prim: Prim) -> Gear | None:
    # LunCoSim's files take a gear out of mesh by giving its drive no stiffness.
    if prim.type != "PhysxPhysicsGearJoint" or not prim.flag("physics:jointEnabled", True):
        return None
    if not prim.number("drive:angular:physics:stiffness", 1.0, least=0):
        if prim.number("drive:angular:physics:damping", 0.0):
            message = "damps a gear that is out of mesh, which is not supported; give it a stiffness, or no damping"
            raise prim.refusal("drive:angular:physics:damping", message, "unsupported")
        return None
    for name in ("physics:breakForce", "physics:breakTorque", "drive:angular:physics:maxForce"):
        if prim.number(name, math.inf, may_be_infinite=True) < _ENDLESS:
            raise prim.refusal(name, "is not supported on a gear, which never slips; remove it", "unsupported")
    prim.number("drive:angular:physics:damping", 0.0)  # a rigid gear leaves nothing to damp
    first, second = (_hinge(prim, f"physxGearJoint:hinge{side}") for side in "01")
    if first == second:
        raise prim.refusal("physxGearJoint:hinge1", "is the same as hinge0; name two different joints")
    offset = math.radians(prim.number("drive:angular:physics:targetPosition", 0.0))
    return Gear(prim.path, (first, second), prim.number("physxGearJoint:gearRatio", 1.0), offset, prim.origin())


def _hinge(prim: Prim, name: str) -> str:
    targets = prim.targets(name)
    if [target.type for target in targets] != ["PhysicsRevoluteJoint"]:
        raise prim.refusal(name, "must name one PhysicsRevoluteJoint; author it")
    return targets[0].path


def _cone(prim: Prim) -> tuple[int, float] | None:
    one, other = (prim.number(f"physics:coneAngle{side}Limit", -1.0) for side in "01")
    if all(not 0 <= angle < 180 for angle in (one, other)):
        return None
    if one != other:
        message = "differs from coneAngle0Limit, which is not supported; make them equal, or use a PhysicsJoint"
        raise prim.refusal("physics:coneAngle1Limit", message, "unsupported")
    return "XYZ".index(prim.choice("physics:axis", "X", "XYZ")), math.radians(one)


def _damping(prim: Prim, name: str) -> float:
    return prim.number(f"lunco:jointDamping:{name}", 0.0, least=0) if "LunCoJointDampingAPI" in prim.schemas else 0.0


def _strength(prim: Prim, name: str, lengths: int) -> float:
    most = prim.number(name, math.inf, least=0, may_be_infinite=True)
    return most * prim.reading.kilograms * prim.reading.metres**lengths if most < _ENDLESS else math.inf


def _strut(prim: Prim) -> Drive:
    reading = prim.reading
    stiffness, damping, yields, most = (prim.number(_STRUT + name, -1.0) * reading.kilograms for name in _STRUT_VALUES)
    for name, valid in zip(_STRUT_VALUES, (stiffness > 0, damping >= 0, yields > 0, most >= yields), strict=True):
        if not valid:
            fix = "give a stiffness and a yieldForce above 0, a damping, and a maxForce of at least the yieldForce"
            raise prim.refusal(_STRUT + name, f"is missing or too low; {fix}")
    rest = prim.number(f"{_STRUT}restPosition", 0.0) * reading.metres
    return Drive(stiffness, damping, rest, 0.0, most * reading.metres, False, yields * reading.metres)


def _refuse_unsupported(prim: Prim, kind: JointKind) -> None:
    if "LunCoPrismaticSuspensionAPI" in prim.schemas and (kind != "prismatic" or prim.names_in("drive:")):
        raise prim.refusal("", "applies LunCoPrismaticSuspensionAPI; put that on a prismatic joint with no drive")
    for name in prim.names_in("limit:distance:"):
        raise prim.refusal(f"limit:distance:{name}", "is not supported; use a PhysicsDistanceJoint", "unsupported")
    for name in prim.names_in("drive:"):
        if name.partition(":")[0] not in _DRIVES.get(kind, ()):
            fix = f"use drive:{' or drive:'.join(_DRIVES[kind])}" if kind in _DRIVES else "remove it"
            raise prim.refusal(f"drive:{name}", f"drives nothing on a {kind} joint; {fix}")


def _end(prim: Prim, side: int) -> tuple[str, Pose]:
    reading = prim.reading
    target = prim.target(f"physics:body{side}")
    if target:
        refuse_physics_on_follower(target, prim)
    position, axes = target.transform if target else (np.zeros(3), reading.turn * reading.metres)
    unit_axes = np.array(pose_of(position, axes).axes)
    anchor = position + prim.vector(f"physics:localPos{side}") @ axes
    return target.body if target else "", pose_of(anchor, prim.rotation(f"physics:localRot{side}") @ unit_axes)


def _freedoms(prim: Prim, kind: JointKind) -> tuple[Freedom, ...]:
    if kind in ("revolute", "prismatic"):
        axis = "XYZ".index(prim.choice("physics:axis", "X", "XYZ"))
        found = [_freedom(prim, _DRIVES[kind][0], axis, "physics:lowerLimit", "physics:upperLimit")]
        refuse_second_targets(prim, found[0])
    elif kind == "general":
        found = [
            _freedom(prim, name, index % 3, f"limit:{name}:physics:low", f"limit:{name}:physics:high")
            for index, name in enumerate(_GENERAL_FREEDOMS)
        ]
    else:
        found = [Freedom(True, axis, -math.inf, math.inf, None) for axis in range(3) if kind != "fixed"]
    if kind != "general" and any(freedom.low > freedom.high for freedom in found):
        raise prim.refusal("physics:lowerLimit", "is above the upper limit; swap them")
    return tuple(freedom for freedom in found if freedom.low <= freedom.high)


def _freedom(prim: Prim, name: str, axis: int, low: str, high: str) -> Freedom:
    reading = prim.reading
    angular = name.startswith(("angular", "rot"))
    to_si = math.radians(1) if angular else reading.metres

    def bound(attribute: str, default: float, scale: float) -> float:
        value = prim.number(attribute, default, may_be_infinite=True)
        return value * scale if abs(value) < _ENDLESS else math.copysign(math.inf, value)

    prefix = f"drive:{name}:physics:"
    per_mass = prim.choice(f"{prefix}type", "force", ("force", "acceleration")) == "acceleration"
    force = reading.kilograms * reading.metres ** (2 if angular else 1)
    gain = (1 / to_si if angular else 1.0) if per_mass else force / to_si  # an angular drive's gains are per degree
    drive = Drive(
        stiffness=prim.number(f"{prefix}stiffness", 0.0, least=0) * gain,
        damping=prim.number(f"{prefix}damping", 0.0, least=0) * gain,
        target_position=prim.number(f"{prefix}targetPosition", 0.0) * to_si,
        target_velocity=prim.number(f"{prefix}targetVelocity", 0.0) * to_si,
        max_force=abs(bound(f"{prefix}maxForce", math.inf, force)),
        per_mass=per_mass,
    )
    limits = bound(low, -math.inf, to_si), bound(high, math.inf, to_si)
    if "LunCoPrismaticSuspensionAPI" in prim.schemas:
        drive = _strut(prim)
    elif all(prim.value(prefix + gain) is None for gain in ("stiffness", "damping")):
        drive = _without_gains(prim, prefix, drive)
    _refuse_idle_targets(prim, prefix)
    acts = drive.stiffness or drive.damping or drive.max_force < math.inf  # a limit alone still binds a servo
    if acts:
        _require(prim, f"PhysicsDriveAPI:{name}", prefix)
    if any(map(math.isfinite, limits)):
        _require(prim, f"PhysicsLimitAPI:{name}", f"limit:{name}:physics:")
    return Freedom(angular, axis, *limits, drive if acts else None)


def _without_gains(prim: Prim, prefix: str, drive: Drive) -> Drive:
    """To OpenUSD they are 0. LunCoSim's files mean a servo."""
    is_servo = prim.is_luncosims() and prim.value(f"{prefix}targetPosition") is not None
    return servo_drive(drive.target_position, drive.max_force) if is_servo else drive


def _refuse_idle_targets(prim: Prim, prefix: str) -> None:
    """A gain that is written as 0 is meant."""
    for target, gain in (("targetPosition", "stiffness"), ("targetVelocity", "damping")):
        if prim.number(prefix + target, 0.0) and prim.value(prefix + gain) is None and not prim.is_luncosims():
            message = f"has no effect, as the drive has no {gain}; author {prefix}{gain}, or remove it"
            raise prim.refusal(prefix + target, message, "bad-joint")


def _require(prim: Prim, schema: str, prefix: str) -> None:
    """OpenUSD reads a drive or a limit only where its schema is applied. LunCoSim's files need none."""
    names = sorted(prim.names_in(prefix))
    if names and schema not in prim.schemas and not prim.is_luncosims():
        message = f'has no effect without its schema; add "{schema}" to the joint\'s apiSchemas, or remove it'
        raise prim.refusal(prefix + names[0], message, "bad-joint")
