"""Adds what Isaac Sim, Newton and the URDF and MuJoCo converters write beside UsdPhysics."""

import math

from msgspec.structs import replace

from luncosim_runtime.scene.mechanics import Joint, Mechanics, SpeedCap
from luncosim_runtime.scene.read.actuators import read_actuators, read_mimic, read_site_motor
from luncosim_runtime.scene.read.articulations import Articulations
from luncosim_runtime.scene.read.axes import with_axes
from luncosim_runtime.scene.read.bodies import with_shared_masses
from luncosim_runtime.scene.read.mjc import with_mujoco_rules
from luncosim_runtime.scene.read.prims import Prim, Reading
from luncosim_runtime.scene.read.teleports import gap_of
from luncosim_runtime.scene.read.vehicles import with_vehicles

_CAPS = ("physxRigidBody:maxLinearVelocity", "physxRigidBody:maxAngularVelocity")
_NO_CAP = 1e15


def with_robots(reading: Reading, mechanics: Mechanics) -> Mechanics:
    articulations = Articulations(reading, mechanics.joints)
    mechanics = with_mujoco_rules(reading, _with_extras(reading, mechanics, articulations))
    mechanics = with_shared_masses(reading, mechanics)
    # The links of stacked joints have no prims, so they come after every reader of prims.
    return articulations.unstacked(with_vehicles(reading, mechanics))


def _with_extras(reading: Reading, mechanics: Mechanics, articulations: Articulations) -> Mechanics:
    joints = {joint.path: joint for joint in mechanics.joints}
    joint_prims = [reading.by_path[path] for path in joints]
    body_prims = [reading.by_path[body.path] for body in mechanics.bodies]

    def extended(prim: Prim) -> Joint:
        joint, is_articulated = joints[prim.path], bool(articulations.root_of(prim.path))
        if is_articulated and gap_of(joint):
            joint = replace(joint, places_link=True)
        return with_axes(prim, joint, is_articulated)

    joints |= {joint.path: joint for joint in reading.each(joint_prims, extended)}
    for prim in body_prims:
        if articulations.root_of(prim.path):
            prim.ask("physxRigidBody:enableGyroscopicForces")  # PhysX gives every link of an articulation these
    return replace(
        mechanics,
        joints=tuple(joints.values()),
        filtered=(*mechanics.filtered, *articulations.filters(mechanics)),
        gears=(*mechanics.gears, *reading.each(joint_prims, read_mimic)),
        mounts=(*mechanics.mounts, *reading.each(reading.prims, read_site_motor)),
        actuators=read_actuators(reading.prims),
        speed_caps=tuple(reading.each(body_prims, _speed_cap)),
    )


def _speed_cap(prim: Prim) -> SpeedCap | None:
    speed, spin = (prim.number(name, math.inf, least=0, may_be_infinite=True) for name in _CAPS)
    if min(speed, spin) >= _NO_CAP:
        return None
    origin = prim.origin(_CAPS[speed >= _NO_CAP])
    return SpeedCap(prim.path, speed * prim.reading.metres, math.radians(spin), origin)
