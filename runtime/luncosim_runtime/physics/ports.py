"""LunCoSim's port families for physics. They are SI and the same on every engine."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct

from luncosim_core.readings import Direction
from luncosim_runtime.scene.mechanics import Body, Joint, Mechanics, Mount
from luncosim_runtime.scene.origin import Origin

INERTIAS = ("inertia_xx", "inertia_yy", "inertia_zz")


class PhysicsPort(Struct, frozen=True):
    prim: str
    direction: Direction
    name: str
    unit: str
    frame: str
    initial: float
    origin: Origin
    most: float = math.inf  # the largest size that an input can take


def axes(family: str) -> tuple[str, str, str]:
    return f"{family}_x", f"{family}_y", f"{family}_z"


# Names, unit and frame.
_Family = tuple[Sequence[str], str, str]
_BODY_STATE: list[_Family] = [
    (axes("position"), "m", "world"),
    (axes("velocity"), "m/s", "world"),
    (["speed"], "m/s", ""),
    (axes("acceleration"), "m/s2", "world"),
    (["acceleration_valid", "state_valid", "quat_w", *axes("quat")], "1", ""),
    (["yaw", "pitch", "roll"], "rad", ""),
    (axes("angvel"), "rad/s", "world"),
]
_ON_THE_MOON: list[_Family] = [
    (["altitude"], "m", ""),
    (["latitude", "longitude"], "rad", ""),
    (["vertical_speed", "horizontal_speed"], "m/s", ""),
]
_OVER_TERRAIN: list[_Family] = [(["ground_altitude"], "m", ""), (["ground_altitude_valid"], "1", "")]
_LOADS: list[_Family] = [
    (axes("force"), "N", "world"),
    (axes("torque"), "N.m", "world"),
    (axes("force_local"), "N", "body"),
]
_MASS: list[_Family] = [(["mass"], "kg", ""), (INERTIAS, "kg.m2", "body"), (axes("com"), "m", "body")]
_CONTACT: list[_Family] = [(["contact"], "1", ""), (["contact_force"], "N", "")]
_ANGLE: list[_Family] = [(["angle"], "rad", "")]
_DISPLACEMENT: list[_Family] = [(["displacement"], "m", "")]
_RAY: list[_Family] = [
    (["ray_distance"], "m", ""),
    (["ray_hit_valid"], "1", ""),
    (axes("ray_hit_position"), "m", "world"),
    (axes("ray_hit_normal"), "1", "world"),
    (["ray_sample_time"], "s", ""),
]
_INPUTS: dict[str, list[_Family]] = {
    "revolute": _ANGLE,
    "prismatic": _DISPLACEMENT,
    "site": [(["ctrl"], "", "")],
    "force": [(["force_command"], "N", "")],
    "torque": [(["torque_command"], "N.m", "")],
}
_OUTPUTS: dict[str, list[_Family]] = {
    "revolute": [*_ANGLE, (["velocity"], "rad/s", "")],
    "prismatic": [*_DISPLACEMENT, (["velocity"], "m/s", ""), (["force"], "N", "")],
    "ray": _RAY,
}


def physics_ports(mechanics: Mechanics) -> Iterator[PhysicsPort]:
    has_terrain = any(collider.shape.kind == "terrain" for collider in mechanics.colliders)
    for body in mechanics.bodies:
        yield from _body_ports(body)
        if mechanics.central:
            yield from _ports(body.path, body.origin, "out", _ON_THE_MOON + _OVER_TERRAIN * has_terrain)
    bodies = {body.path for body in mechanics.bodies}
    for collider in mechanics.colliders:
        if collider.path not in bodies:
            yield from _ports(collider.path, collider.origin, "out", _MASS[:1], [collider.mass])
            yield from _ports(collider.path, collider.origin, "out", _CONTACT)
    parts: list[Joint | Mount] = [*mechanics.joints, *mechanics.mounts]
    for part in parts:
        yield from _ports(part.path, part.origin, "out", _OUTPUTS.get(part.kind, []))
        yield from _ports(part.path, part.origin, "in", _INPUTS.get(part.kind, []))
    for mount in (mount for mount in mechanics.mounts if mount.has_rotor):
        yield from _ports(mount.path, mount.origin, "in", [(["momentum"], "N.m.s", "")])
    for actuator in mechanics.actuators:
        yield from _ports(actuator.path, actuator.origin, "in", [(["ctrl"], actuator.unit, "")])


def _body_ports(body: Body) -> Iterator[PhysicsPort]:
    mass = [body.mass, *(body.inertia[axis][axis] for axis in range(3)), *body.centre_of_mass]
    yield from _ports(body.path, body.origin, "out", [*_MASS, *_BODY_STATE, *_CONTACT], mass)
    yield from _ports(body.path, body.origin, "in", [*_MASS, *_LOADS], mass)
    if body.kinematic:
        yield from _ports(body.path, body.origin, "in", _BODY_STATE[:1], body.pose.position)


def _ports(
    prim: str, origin: Origin, direction: Direction, families: Sequence[_Family], first_values: Sequence[float] = ()
) -> Iterator[PhysicsPort]:
    initial = iter(first_values)
    for names, unit, frame in families:
        for name in names:
            yield PhysicsPort(prim, direction, name, unit, frame, next(initial, 0.0), origin)
