"""Reads route followers."""

import math
from functools import partial

import numpy as np
from msgspec.structs import replace
from pxr import Vt

from luncosim_runtime.scene.followers import FOLLOWER_SCHEMA, Follower, Rating
from luncosim_runtime.scene.mechanics import Mechanics
from luncosim_runtime.scene.read.prims import Prim, Reading

_OWN = "lunco:follower:"
_SLIP = f"{_OWN}slip"
_OF_WHEELS = ("topSpeed", "wheelbase", "track", "clearance", "slip")
_LEAST_SIZE = 0.05  # in metres. The ground is surveyed at steps of half the wheelbase
_SLOW_TURN = math.radians(1)


def with_followers(reading: Reading, mechanics: Mechanics) -> Mechanics:
    prims = [prim for prim in reading.prims if FOLLOWER_SCHEMA in prim.schemas]
    if not prims:
        return mechanics
    followers = tuple(reading.each(prims, partial(_follower, mechanics)))
    bodiless = {prim.path for prim in prims if not prim.is_rigid_body}
    colliders = tuple(it for it in mechanics.colliders if it.body not in bodiless)
    return replace(mechanics, followers=followers, colliders=colliders)


def refuse_physics_on_follower(prim: Prim, subject: Prim) -> None:
    """`subject` needs the body that carries `prim`."""
    carrier = prim.reading.by_path.get(prim.body)
    if carrier and not carrier.is_rigid_body:
        message = f"needs a rigid body, but {carrier.path} is a route follower; remove it, or give that wheels"
        raise subject.refusal("", message, "unsupported")


def _follower(mechanics: Mechanics, prim: Prim) -> Follower:
    prim.require_still()
    if prim.type != "Xform":
        raise prim.refusal("", f"is a route follower, so it must be an Xform, not a {prim.type or 'typeless prim'}")
    if prim.parent and prim.parent.body:
        raise prim.refusal("", f"is a route follower, but {prim.parent.body} carries it; move it out", "unsupported")
    if mechanics.planar:
        raise prim.refusal("", "is a route follower, which steers out of the plane; make the scene 3D", "out-of-plane")
    turn_rate = math.radians(_required(prim, "turnRateDeg", "its fastest turn, in degrees a second"))
    max_slope = _required(prim, "maxSlopeDeg", "the steepest ground that it may enter, in degrees")
    if not 2 <= max_slope < 90:
        raise prim.refusal(f"{_OWN}maxSlopeDeg", f"is {max_slope:g}; give degrees, from 2 to below 90")
    if prim.is_rigid_body:
        size, rating, shapes = _wheels_size(prim, mechanics), None, []
    else:
        if inner := next((it.path for it in mechanics.bodies if it.path.startswith(f"{prim.path}/")), ""):
            raise prim.refusal("", f"is a route follower, which cannot carry the rigid body {inner}; move that out")
        size, rating = (_length(prim, "wheelbase"), _length(prim, "track")), _rating(prim)
        shapes = [it for it in mechanics.colliders if it.body == prim.path]
    by_treads = 2 * rating.top_speed / size[1] if rating else math.inf
    if turn_rate < min(_SLOW_TURN, by_treads / 10):
        what = f"is {math.degrees(turn_rate):g}, so a quarter turn takes {math.pi / 2 / turn_rate:.0f} s"
        raise prim.refusal(f"{_OWN}turnRateDeg", f"{what}; give degrees a second, not radians")
    return Follower(
        prim.path, prim.pose(), *size, turn_rate, math.radians(max_slope), rating, tuple(shapes), prim.origin()
    )


def _required(prim: Prim, name: str, meaning: str) -> float:
    if (value := prim.number(_OWN + name, 0.0)) <= 0:
        raise prim.refusal(_OWN + name, f"must be above 0; give {meaning}")
    return value


def _length(prim: Prim, name: str) -> float:
    if (metres := _required(prim, name, "the distance between its wheels") * prim.reading.metres) < _LEAST_SIZE:
        raise prim.refusal(_OWN + name, f"is {metres:g} m; give at least {_LEAST_SIZE:g} m")
    return metres


def _rating(prim: Prim) -> Rating:
    metres = prim.reading.metres
    top_speed = _required(prim, "topSpeed", "its speed at full throttle") * metres
    return Rating(top_speed, prim.number(f"{_OWN}clearance", 0.0, least=0) * metres, _slips(prim))


def _slips(prim: Prim) -> tuple[tuple[float, float], ...]:
    if (given := prim.value(_SLIP)) is None:
        return ((0.0, 0.0),)
    if not isinstance(given, Vt.Vec2fArray | Vt.Vec2dArray) or not len(given):
        raise prim.refusal(_SLIP, "must be a double2[] of climbs in degrees and slips, such as [(0, 0.05), (15, 0.4)]")
    climbs, slips = np.array(given).astype(str).astype(float).T
    if not ((np.diff(climbs) > 0).all() and (np.abs(climbs) < 90).all()):
        raise prim.refusal(_SLIP, "must list its climbs in rising order, in degrees between -90 and 90")
    if 0 < (steepest := np.abs(climbs).max()) < 2:
        raise prim.refusal(_SLIP, f"has no climb steeper than {steepest:g} degrees; give degrees, not radians")
    if not (np.abs(slips) < 1).all():
        raise prim.refusal(_SLIP, "must have each slip between -1 and 1; give a share, not a percentage")
    return tuple(zip(np.radians(climbs).tolist(), slips.tolist(), strict=True))


def _wheels_size(prim: Prim, mechanics: Mechanics) -> tuple[float, float]:
    wheels = next((it.wheels for it in mechanics.vehicles if it.path == prim.path), ())
    if not any(wheel.motor for wheel in wheels):
        message = "is a rigid body with no driven wheel, so it cannot be handed over; remove PhysicsRigidBodyAPI"
        raise prim.refusal("", message)
    for name in (_OWN + it for it in _OF_WHEELS if prim.opinion(_OWN + it)):
        raise prim.refusal(name, "comes from this vehicle's wheels; remove it")
    hubs, first = np.array([wheel.hub for wheel in wheels]), wheels[0]
    along, across = np.ptp(hubs @ first.forward), np.ptp(hubs @ np.cross(first.forward, first.up))
    return max(float(along), 2 * first.radius), max(float(across), first.width, _LEAST_SIZE)
