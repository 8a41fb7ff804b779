"""Reads MuJoCo's and Newton's actuators, and the joint that a joint mimics."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.scene.mechanics import Actuator, Gear, Mount, SiteMotor
from luncosim_runtime.scene.read.axes import mujoco_position, units_of
from luncosim_runtime.scene.read.physics import physics_scene
from luncosim_runtime.scene.read.prims import Prim, as_vector
from luncosim_runtime.scene.read.softness import numbers, read_softness

_SINGLE_AXES = ("PhysicsRevoluteJoint", "PhysicsPrismaticJoint")
_UNLIMITED = (-math.inf, math.inf)
_NEWTONS_RATE = 1000.0  # steps a second, where the scene does not say


def read_actuators(prims: Sequence[Prim]) -> tuple[Actuator, ...]:
    limited: set[str] = set()

    def read(prim: Prim) -> Actuator | None:
        if _site(prim):
            return None
        actuator = _READERS[prim.type](prim)
        joint = prim.reading.by_path[actuator.joint]
        force = units_of(joint, joint.type == _SINGLE_AXES[0])[2]
        low, high = (end * force for end in _range(joint, "mjc:actuatorfrcrange", "mjc:actuatorfrclimited"))
        if (low, high) == _UNLIMITED:
            return actuator
        if joint.path in limited:
            message = f"shares the mjc:actuatorfrcrange of {joint.path}, which is not supported; give each a forceRange"
            raise prim.refusal("", message, "unsupported")
        limited.add(joint.path)
        least, most = (min(max(end, low), high) for end in actuator.forces)
        return replace(actuator, forces=(least, most))

    found = [prim for prim in prims if prim.type in _READERS]
    return tuple(found[0].reading.each(found, read)) if found else ()


def read_site_motor(prim: Prim) -> Mount | None:
    if not (site := _site(prim)):
        return None
    if not site.body:
        raise prim.refusal("mjc:target", "names a site that is on no body; put the site under one")
    site.require_still()
    gain, bias = _gain_and_bias(prim)
    if any(bias[1:]):
        raise prim.refusal("mjc:biasPrm", "makes a servo, which is not supported on a site; use a motor", "unsupported")
    reading, pose = prim.reading, site.pose()
    gear = np.reshape(numbers(prim, "mjc:gear", [1.0, 0, 0, 0, 0, 0]), (2, 3))
    push, twist = gear @ reading.turn @ pose.axes * reading.kilograms * reading.metres
    ranges = _range(prim, "mjc:ctrlRange", "mjc:ctrlLimited"), _range(prim, "mjc:forceRange", "mjc:forceLimited")
    motor = SiteMotor(as_vector(twist * reading.metres), gain, bias[0], *ranges)
    return Mount(prim.path, "site", site.body, pose.position, as_vector(push), math.inf, prim.origin(), motor)


def read_mimic(prim: Prim) -> Gear | None:
    if prim.type not in _SINGLE_AXES:
        return None
    usd, mujoco, _ = units_of(prim, prim.type == _SINGLE_AXES[0])
    physx = [name for name in prim.names_in("physxMimicJoint:") if name.endswith(":referenceJoint")]
    if "newton:mimicJoint" in prim.authored:
        leader = _joint(prim, "newton:mimicJoint")
        ratio, offset = prim.number("newton:mimicCoef1", 1.0), prim.number("newton:mimicCoef0", 0.0) * usd
    elif "MjcEqualityJointAPI" in prim.schemas:
        leader = _joint(prim, "mjc:target")
        ratio, offset = prim.number("mjc:coef1", 1.0), prim.number("mjc:coef0", 0.0) * mujoco
    elif physx:
        prefix = f"physxMimicJoint:{physx[0].removesuffix('referenceJoint')}"
        leader = _joint(prim, f"{prefix}referenceJoint")
        ratio = -prim.number(f"{prefix}gearing", 1.0) * usd / units_of(leader, leader.type == _SINGLE_AXES[0])[0]
        offset = -prim.number(f"{prefix}offset", 0.0) * usd
    else:
        return None
    if leader is prim:
        raise prim.refusal("", "mimics itself; name another joint")
    softness = None
    if "MjcEqualityJointAPI" in prim.schemas:  # MuJoCo couples the travels from where the joints are authored
        offset += mujoco_position(prim, "mjc:ref") - ratio * mujoco_position(leader, "mjc:ref")
        softness = read_softness(prim, "", mujoco)
    gear = Gear(prim.path, (prim.path, leader.path), ratio, offset, prim.origin(), softness)
    return gear if prim.flag("newton:mimicEnabled", True) else None


def _mujoco_actuator(prim: Prim) -> Actuator:
    joint = _joint(prim, "mjc:target")
    angular = joint.type == _SINGLE_AXES[0]
    usd, length, force = units_of(prim, angular)
    (gear,), (gain, bias) = numbers(prim, "mjc:gear", [1.0]), _gain_and_bias(prim)
    if max(bias[1:]) > 0:
        message = "has a dampratio or a negative gain, which is not supported; give the actuator a kp and a kv"
        raise prim.refusal("mjc:biasPrm", message, "unsupported")
    commands = _range(prim, "mjc:ctrlRange", "mjc:ctrlLimited")
    if share := prim.number("mjc:inheritRange", 0.0, least=0):
        low, high = (joint.number(f"physics:{end}Limit", math.nan) * usd / length for end in ("lower", "upper"))
        if not low < high:
            raise prim.refusal("mjc:inheritRange", f"needs limits on {joint.path}; author them")
        commands = (low + high - share * (high - low)) / 2, (low + high + share * (high - low)) / 2
    least, most = sorted(end * (gear or 1) * force for end in _range(prim, "mjc:forceRange", "mjc:forceLimited"))
    stiffness, damping = (abs(value) * gear**2 * force / length for value in bias[1:])
    gains = gain * gear * force, bias[0] * gear * force, stiffness, damping
    return Actuator(prim.path, joint.path, *gains, commands, (least, most) if gear else _UNLIMITED, "", prim.origin())


def _gain_and_bias(prim: Prim) -> tuple[float, list[float]]:
    prim.choice("mjc:dynType", "none", ("none",))
    prim.choice("mjc:gainType", "fixed", ("fixed",))
    bias = numbers(prim, "mjc:biasPrm", [0.0] * 3)
    is_biased = prim.choice("mjc:biasType", "none", ("none", "affine")) == "affine"
    return numbers(prim, "mjc:gainPrm", [1.0])[0], bias if is_biased else [0.0] * 3


def _site(prim: Prim) -> Prim | None:
    targets = prim.targets("mjc:target") if prim.type == "MjcActuator" else []
    return targets[0] if len(targets) == 1 and targets[0].schemas & {"MjcSiteAPI", "NewtonSiteAPI"} else None


def _delay_s(prim: Prim) -> float:
    if "NewtonActuatorDelayAPI" not in prim.schemas:
        return 0.0
    rates = (it.number("newton:timeStepsPerSecond", _NEWTONS_RATE, least=1) for it in physics_scene(prim.reading))
    return prim.number("newton:delaySteps", 1, least=0) / next(rates, _NEWTONS_RATE)


def _newton_actuator(prim: Prim) -> Actuator:
    joint = _joint(prim, "newton:targets")
    angular = joint.type == _SINGLE_AXES[0]
    _, length, force = units_of(prim, angular)
    if "NewtonPDControlAPI" not in prim.schemas:
        raise prim.refusal("", "has no control law that is supported; apply NewtonPDControlAPI", "unsupported")
    stiffness, damping = (prim.number(f"newton:{name}", 0.0, least=0) * force / length for name in ("kp", "kd"))
    most = prim.number("newton:maxEffort", math.inf, least=0, may_be_infinite=True) * force
    gains = stiffness, prim.number("newton:constEffort", 0.0) * force, stiffness, damping
    unit = "rad" if angular else "m"
    return Actuator(prim.path, joint.path, *gains, _UNLIMITED, (-most, most), unit, prim.origin(), _delay_s(prim))


_READERS = {"MjcActuator": _mujoco_actuator, "NewtonActuator": _newton_actuator}


def _joint(prim: Prim, name: str) -> Prim:
    targets = prim.targets(name)
    if len(targets) != 1 or targets[0].type not in _SINGLE_AXES or not targets[0].flag("physics:jointEnabled", True):
        message = "must name one enabled revolute or prismatic joint, as no other target is supported"
        raise prim.refusal(name, f"{message}; name one, or remove it", "unsupported")
    return targets[0]


def _range(prim: Prim, name: str, switch: str) -> tuple[float, float]:
    low, high = (prim.number(f"{name}:{end}", 0.0, may_be_infinite=True) for end in ("min", "max"))
    limited = prim.choice(switch, "auto", ("auto", "true", "false"))
    if limited == "false" or (limited == "auto" and low == high == 0):
        return _UNLIMITED
    if not low < high:
        raise prim.refusal(f"{name}:max", f"must be above {name}:min; author both")
    return low, high
