"""Fits wheels into the Mechanics. A raycast wheel becomes part of its carrier, and a physical one gets its motor."""

import math

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.scene.mechanics import Body, Collider, Drive, Freedom, Joint, Material, Mechanics
from luncosim_runtime.scene.read.prims import Array, Prim, Reading, as_matrix, as_vector, pose_of
from luncosim_runtime.scene.read.shapes import point_inertia
from luncosim_runtime.scene.vehicles import PhysicalWheel, RaycastWheel, Wheel

_KNUCKLE_SHARE = 0.05  # of a steered wheel's mass, and of its inertia across the axle
_STEERING_RATE = 2 * math.pi * 50  # the undamped frequency of a wheel on its steering servo
_STEERING_LAG_S = 0.03


def fitted(reading: Reading, mechanics: Mechanics) -> Mechanics:
    bodies = {body.path: body for body in mechanics.bodies}
    joints = {joint.path: joint for joint in mechanics.joints}
    colliders = {collider.path: collider for collider in mechanics.colliders}
    wheels = {wheel.path: wheel for vehicle in mechanics.vehicles for wheel in vehicle.wheels}
    carried: dict[str, str] = {}  # the prims of raycast wheels, and the body that each is now part of

    def fit(prim: Prim) -> None:
        wheel = wheels.get(prim.path)
        if isinstance(wheel, RaycastWheel):
            carried[prim.path] = prim.body = wheel.carrier
            bodies.pop(prim.path, None)
            if wheel.carrier in bodies:
                bodies[wheel.carrier] = _carrying(bodies[wheel.carrier], wheel)
        elif prim.parent and prim.parent.path in carried and prim.body != prim.path:
            carried[prim.path] = prim.body = prim.parent.body
        elif isinstance(wheel, PhysicalWheel) and prim.path in bodies:
            _hang(wheel, bodies, joints)
        if prim.path in colliders and isinstance(rolling := wheels.get(prim.body), PhysicalWheel):
            colliders[prim.path] = _tread(prim, colliders[prim.path], rolling)

    reading.each(reading.prims, fit)
    gone = frozenset(carried)
    return replace(
        mechanics,
        bodies=tuple(bodies.values()),
        joints=tuple(joints.values()),
        colliders=tuple(its for its in colliders.values() if its.path not in gone),
        mounts=tuple(replace(mount, body=carried.get(mount.path, mount.body)) for mount in mechanics.mounts),
        filtered=tuple((first - gone, second - gone) for first, second in mechanics.filtered),
    )


def _across(wheel: Wheel) -> float:
    return wheel.inertia / 2 + wheel.mass * wheel.width**2 / 12


def _inertia(wheel: Wheel, body: Body) -> Array:
    """About its hub, in this body's frame."""
    axle = np.array(body.pose.axes) @ np.cross(wheel.up, wheel.forward)
    return np.asarray(_across(wheel) * np.eye(3) + (wheel.inertia - _across(wheel)) * np.outer(axle, axle))


def _carrying(body: Body, wheel: Wheel) -> Body:
    apart = np.array(body.pose.axes) @ np.subtract(wheel.hub, body.pose.position) - body.centre_of_mass
    mass = body.mass + wheel.mass
    inertia = body.inertia + _inertia(wheel, body) + body.mass * wheel.mass / mass * point_inertia(apart)
    centre = body.centre_of_mass + apart * wheel.mass / mass
    return replace(body, mass=mass, centre_of_mass=as_vector(centre), inertia=as_matrix(inertia))


def _hang(wheel: PhysicalWheel, bodies: dict[str, Body], joints: dict[str, Joint]) -> None:
    body, hinge = bodies[wheel.path], joints[wheel.hinge]
    body = replace(body, mass=wheel.mass, centre_of_mass=(0.0, 0.0, 0.0), inertia=as_matrix(_inertia(wheel, body)))
    if wheel.steering:
        knuckle = replace(
            body,
            path=wheel.knuckle,
            mass=wheel.mass * _KNUCKLE_SHARE,
            inertia=as_matrix(np.eye(3) * _across(wheel) * _KNUCKLE_SHARE),
        )
        bodies[knuckle.path], body = knuckle, replace(body, mass=wheel.mass - knuckle.mass)
        joints[wheel.kingpin] = _kingpin(wheel, hinge, knuckle.path)
        hinge = replace(hinge, bodies=(knuckle.path, wheel.path))
    bodies[wheel.path] = body
    joints[wheel.hinge] = replace(hinge, has_motor=True, rotor_inertia=wheel.motor.inertia if wheel.motor else 0.0)


def _kingpin(wheel: PhysicalWheel, hinge: Joint, knuckle: str) -> Joint:
    """It turns about the downward axis, so that a positive angle steers right."""
    down = -np.array(wheel.up)
    frame = pose_of(np.array(wheel.hub), np.array([down, wheel.forward, np.cross(down, wheel.forward)]))
    stiffness = _across(wheel) * _STEERING_RATE**2
    servo = Drive(stiffness, stiffness * _STEERING_LAG_S, 0.0, 0.0, math.inf, per_mass=False)
    freedom = Freedom(True, 0, -math.inf, math.inf, servo)
    return replace(
        hinge, path=wheel.kingpin, bodies=(wheel.carrier, knuckle), frames=(frame, frame), freedoms=(freedom,)
    )


def _tread(prim: Prim, collider: Collider, wheel: PhysicalWheel) -> Collider:
    shape = collider.shape
    if prim.path == wheel.path and shape.kind == "cylinder" and abs(shape.half_size[0] / wheel.radius - 1) > 0.01:
        message = f"gives {shape.half_size[0]:g} m, but physxVehicleWheel:radius is {wheel.radius:g} m; make them equal"
        raise prim.refusal("radius", message)
    return replace(collider, material=Material(wheel.friction, wheel.friction, collider.material.restitution))
