"""Starts bodies in orbit, from elements or from a state vector."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from luncosim_core.dates import DAY_S
from luncosim_runtime.scene.kepler import along, equinox_of, plane_of, velocity_at
from luncosim_runtime.scene.mechanics import Mechanics
from luncosim_runtime.scene.moon_motion import MoonMotion, moon_motion
from luncosim_runtime.scene.read.epochs import ORBIT_EPOCH, date_of, read_epoch
from luncosim_runtime.scene.read.gravity import GRAVITY
from luncosim_runtime.scene.read.physics import physics_scene
from luncosim_runtime.scene.read.placing import place_at
from luncosim_runtime.scene.read.prims import Array, Prim, Reading, as_vector
from luncosim_runtime.scene.read.surroundings import ORBIT_SIZE, is_launched, read_elements, type_of
from luncosim_runtime.scene.read.trajectories import SOURCE
from luncosim_runtime.scene.surroundings import MOON
from luncosim_runtime.scene.vectors import out_of
from luncosim_runtime.terrain.globe import MOON_RADIUS, SiteFrame

_POSITION, _VELOCITY = "lunco:orbit:positionM", "lunco:orbit:velocityMps"
_NODE, _NODE_LONGITUDE = "lunco:orbit:raanDeg", "lunco:orbit:nodeLongitudeDeg"
_DAMPING, _CAP = "physxRigidBody:linearDamping", "physxRigidBody:maxLinearVelocity"
_ELEMENTS = (
    *(ORBIT_SIZE, "lunco:orbit:eccentricity", "lunco:orbit:inclinationDeg", _NODE, _NODE_LONGITUDE),
    *("lunco:orbit:argPeriapsisDeg", "lunco:orbit:meanAnomalyDeg"),
)
_LOWEST = MOON_RADIUS - 10_000  # no ground is so low
_SLOWEST = 10.0  # m/s. A state with less is in km/s
_SAME_TIME_S = 1e-3


def place_in_orbit(reading: Reading, frame: SiteFrame | None) -> dict[str, Array]:
    """Moves the prims, and gives the velocity that each body in them gains."""
    if not (prims := [prim for prim in reading.prims if is_launched(prim)]):
        return {}
    epoch_jd, gains = read_epoch(reading), {}

    def launch(prim: Prim) -> None:
        prim.place(None)
        _check(prim, epoch_jd)
        if frame and epoch_jd:  # central gravity is refused without them
            velocity = _place(prim, frame, moon_motion(epoch_jd, 0.0))
            for part in (it for it in prim.subtree() if it.body == it.path):
                cap = part.number(_CAP, np.inf, may_be_infinite=True) * reading.metres
                if cap < (speed := np.linalg.norm(velocity)):
                    raise part.refusal(_CAP, f"is below the {speed:.0f} m/s at which its orbit starts it; remove it")
            gains.update({it.path: velocity for it in prim.subtree() if it.body == it.path})

    reading.each(prims, launch)
    return gains


def set_going(mechanics: Mechanics, gains: Mapping[str, Array]) -> Mechanics:
    bodies = (
        replace(body, velocity=as_vector(gains[body.path] + body.velocity)) if body.path in gains else body
        for body in mechanics.bodies
    )
    return replace(mechanics, bodies=tuple(bodies))


def _check(prim: Prim, epoch_jd: float | None) -> None:
    if prim.value(SOURCE) is not None:
        remedy = f"switch its physics off, or start it with {_POSITION} and {_VELOCITY}"
        raise prim.refusal(SOURCE, f"is an OEM, which a rigid body cannot follow; {remedy}", "unsupported")
    if not any(scene.text(GRAVITY) == "central" for scene in physics_scene(prim.reading)):
        message = f'starts a rigid body in orbit, which needs uniform token {GRAVITY} = "central" on the PhysicsScene'
        raise prim.refusal("", f"{message}; add that, or switch the body's physics off", "unsupported")
    if prim.number("lunco:orbit:body", MOON) != MOON:
        raise prim.refusal("lunco:orbit:body", f"must be {MOON} on a rigid body, which can orbit only the Moon")
    if (date := date_of(prim, ORBIT_EPOCH)) and epoch_jd and abs(date - epoch_jd) * DAY_S > _SAME_TIME_S:
        name = ORBIT_EPOCH if prim.text(ORBIT_EPOCH) else f"{ORBIT_EPOCH}Jd"
        gap = f"is {abs(date - epoch_jd) * DAY_S:.6g} s from the scene's date"
        raise prim.refusal(name, f"{gap}; give a rigid body's orbit as it is at time zero, or start the scene then")
    for part in prim.subtree():
        if part is not prim and is_launched(part):
            raise part.refusal("", f"has an orbit, but starts with {prim.path}; keep one orbit, or move it out")
        if part.body == part.path and part.flag("physics:kinematicEnabled", False):
            raise part.refusal("physics:kinematicEnabled", "is true, so the body would not follow its orbit; remove it")
        if part.body == part.path and part.vector("physics:velocity").any():
            raise part.refusal("physics:velocity", f"is given, but the orbit of {prim.path} sets it; keep one")
        if part.body == part.path and part.number(_DAMPING, 0.0) > 0:
            raise part.refusal(_DAMPING, "would brake the body out of its orbit, where there is no air; set it to 0")
        if not part.body and "PhysicsCollisionAPI" in part.schemas and not part.shapes_below():
            raise part.refusal("", f"is a collider of no body, so it would stay where {prim.path} starts; move it")


def _place(prim: Prim, frame: SiteFrame, moon: MoonMotion) -> Array:
    """+Y is up and +X ahead. Gives the velocity in the scene."""
    has_state = any(prim.value(name) is not None for name in (_POSITION, _VELOCITY))
    position, velocity = _state(prim, moon) if has_state else _from_elements(prim, moon)
    name = _POSITION if has_state else ORBIT_SIZE
    if (distance := np.linalg.norm(position)) < _LOWEST:
        message = f"starts the body {distance:g} m from the Moon's centre, which is below ground; give metres"
        raise prim.refusal(name, message)
    up, side = position / distance, np.cross(velocity, position)
    if np.linalg.norm(side) < 1e-9 * distance:  # it moves straight up or down
        side = np.cross(np.eye(3)[np.abs(up).argmin()], up)
    side /= np.linalg.norm(side)
    axes = np.array([np.cross(up, side), up, side]) @ frame.axes.T
    place_at(prim, name, frame.centre + frame.axes @ position, axes)
    relative: Array = frame.axes @ (velocity - np.cross(moon.spin, position))
    return relative


def _state(prim: Prim, moon: MoonMotion) -> tuple[Array, Array]:
    """Inertial, along the Moon's axes."""
    for name in (name for name in _ELEMENTS if prim.value(name) is not None):
        raise prim.refusal(name, "is an element, but the body has a state vector too; keep one kind")
    for name, other in ((_POSITION, _VELOCITY), (_VELOCITY, _POSITION)):
        if prim.value(other) is None:
            raise prim.refusal(name, f"is only half of a state; author {other} too")
        if (kind := type_of(prim, name)).startswith(("float", "half")) or kind.endswith(("3f", "3h")):
            raise prim.refusal(name, f"is a {kind}, which has too few digits for an orbit; make it a double3")
    position, velocity = (moon.from_icrf @ prim.vector(name) for name in (_POSITION, _VELOCITY))
    if np.linalg.norm(position) >= _LOWEST and 0 < (speed := np.linalg.norm(velocity)) < _SLOWEST:
        raise prim.refusal(_VELOCITY, f"is only {speed:.4g} m/s, so it seems to be in km/s; give m/s")
    return position, velocity


def _from_elements(prim: Prim, moon: MoonMotion) -> tuple[Array, Array]:
    is_by_longitude = prim.value(_NODE_LONGITUDE) is not None
    if is_by_longitude and prim.value(_NODE) is not None:
        raise prim.refusal(_NODE_LONGITUDE, f"and {_NODE} both place the node; keep one")
    orbit = read_elements(prim, _NODE_LONGITUDE if is_by_longitude else _NODE)
    if not orbit.semi_major_axis:
        raise prim.refusal("", f"has an orbit with no size; author {ORBIT_SIZE}, or {_POSITION} and {_VELOCITY}")
    meridian, _, pole = map(as_vector, moon.axes)
    plane, point = plane_of(orbit, pole, meridian if is_by_longitude else equinox_of(pole)), along(orbit, 0.0)
    return moon.axes @ out_of(plane, point), moon.axes @ out_of(plane, velocity_at(orbit, point))
