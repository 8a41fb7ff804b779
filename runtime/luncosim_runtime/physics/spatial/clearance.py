"""Whether free bodies could touch anything in the coming tick, and how fast they turn."""

import math
from itertools import combinations

import casadi as ca
import numpy as np

from luncosim_runtime.physics.spatial.model import origins_of
from luncosim_runtime.physics.spatial.state import fields_of, motion_of
from luncosim_runtime.scene.central import Central
from luncosim_runtime.scene.mechanics import Mechanics, Shape
from luncosim_runtime.terrain.globe import MOON_RADIUS

_HIGHEST_GROUND = 12_000.0  # the Moon's is 10.8 km above the datum
_MOST_PULL = 2.0  # m/s2, of gravity and of the frame's turning
_SPARE = 10.0  # metres, so that the contact engine sees a touch coming
_TURN_A_STEP = 0.05  # radians


def clearance(mechanics: Mechanics, central: Central, tick_s: float, whole_s: float, state_size: int) -> ca.Function:
    """`near` is above 0 if something is within reach. `steps` is how many the fastest spin needs in `whole_s`.

    `gaps` gives, for each body, a distance within which it is known to have no terrain.
    """
    bodies, origins = mechanics.bodies, origins_of(mechanics)
    state, masses = ca.SX.sym("state", state_size), ca.SX.sym("masses", 7, len(bodies))
    wrenches, gaps = ca.SX.sym("wrenches", 6, len(bodies)), ca.SX.sym("gaps", len(bodies))
    motion, places = motion_of(mechanics, state), fields_of(mechanics, state)[0]
    still = [it.shape for it in mechanics.colliders if not it.body]
    moon, highest, balls = central.frame().centre, MOON_RADIUS + max(central.height, _HIGHEST_GROUND), []
    if finite := [shape for shape in still if shape.kind != "plane"]:
        middle = np.mean([shape.pose.position for shape in finite], axis=0)
        balls.append((middle, max(_reach(shape, middle) for shape in finite)))
    rooms, turns, overlaps = [], [], list[ca.SX]()
    for at, body in enumerate(bodies):
        place, velocity, row = places[at, :].T, motion.velocity[at, :].T, masses[:, at]
        radius = max((_reach(it.shape, origins[at]) for it in mechanics.colliders if it.body == body.path), default=0)
        pull = ca.norm_2(wrenches[:3, at]) / row[0] + _MOST_PULL
        room = radius + 2 * ca.norm_2(row[4:] - ca.DM(body.centre_of_mass)) + pull * tick_s**2 + _SPARE
        rooms.append(room)
        room += ca.norm_2(velocity) * tick_s
        overlaps.append(room - ca.fmax(gaps[at], ca.norm_2(place - moon) - highest))
        overlaps += (room + size - ca.norm_2(place - centre) for centre, size in balls)
        planes = (shape.pose for shape in still if shape.kind == "plane")
        overlaps += (room - ca.dot(place - ca.DM(pose.position), ca.DM(pose.axes[2])) for pose in planes)
        turns.append(ca.norm_2(motion.spin[at, :]) + ca.norm_2(wrenches[3:, at]) / ca.mmin(row[1:4]) * tick_s)
    for one, other in combinations(range(len(bodies)), 2):
        closing = ca.norm_2(motion.velocity[one, :] - motion.velocity[other, :]) * tick_s
        overlaps.append(rooms[one] + rooms[other] + closing - ca.norm_2(places[one, :] - places[other, :]))
    results = [ca.mmax(ca.vertcat(*overlaps)), ca.mmax(ca.vertcat(*turns)) * (whole_s / _TURN_A_STEP)]
    arguments = [state, ca.vec(masses), ca.vec(wrenches), gaps]
    return ca.Function("clearance", arguments, results, ["state", "masses", "wrenches", "gaps"], ["near", "steps"])


def _reach(shape: Shape, middle: np.typing.ArrayLike) -> float:
    """The radius of a ball about that point which holds the shape."""
    points = np.array([shape.pose.position, *shape.points]) - middle
    caps = shape.half_size[0] if shape.kind == "capsule" else 0.0
    return float(np.linalg.norm(points, axis=1).max()) + math.hypot(*shape.half_size) + caps
