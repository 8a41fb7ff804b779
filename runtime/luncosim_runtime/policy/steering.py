"""How to work a vessel's controls to reach a point. Scripts and autopilots share it."""

import math
from typing import NamedTuple

from luncosim_runtime.policy.poses import Place
from luncosim_runtime.scene.mechanics import Pose
from luncosim_runtime.scene.vectors import FORWARD, Numbers, cross, direction_of, dot, minus, rotated
from luncosim_runtime.scene.vehicles import Vehicle

CONTROLS = ("throttle", "steer", "brake")
Setting = tuple[float, float, float]  # of the controls
STOPPED: Setting = (0.0, 0.0, 1.0)
_STEERING_GAIN = 2.5
_SLOWEST_APPROACH = 0.15


class Handling(NamedTuple):
    forward: Numbers = FORWARD  # where the throttle takes it, in its own frame
    turning_radius: float = 0.0  # 0 if it turns on the spot


def handling_of(vehicle: Vehicle, pose: Pose) -> Handling:
    rolling = direction_of([sum(wheel.forward[axis] for wheel in vehicle.wheels) for axis in range(3)])
    if not rolling:
        return Handling()
    along = [dot(wheel.hub, rolling) for wheel in vehicle.wheels]
    lock = max((abs(wheel.steering.lock) for wheel in vehicle.wheels if wheel.steering), default=0.0)
    radius = (max(along) - min(along)) / math.tan(lock) if lock and vehicle.law != "skid" else 0.0
    return Handling([dot(axis, rolling) for axis in pose.axes], max(radius, 0.0))


class Course(NamedTuple):
    away: float
    ahead: float  # the cosine of the heading's error
    steer: float


def course_to(place: Place, goal: Numbers, handling: Handling) -> Course:
    forward = rotated(place.turn, handling.forward)
    direction = direction_of(minus(goal, place.position)) or forward
    ahead, left = dot(forward, direction), cross(forward, direction)[1]
    steer = min(max(-_STEERING_GAIN * left, -1.0), 1.0) if ahead >= 0 else -1.0 if left > 0 else 1.0
    return Course(math.dist(place.position, goal), ahead, steer + 0.0)


def setting_for(course: Course, speed: float, radius: float, handling: Handling, urge: float = 0.0) -> Setting:
    """`urge` is the least share of the throttle that easing off near the goal leaves."""
    away, ahead, steer = course
    if ahead < 0 and away < 2 * handling.turning_radius:
        steer = 0.0  # to make room, as it would circle for ever round a goal inside its turn
    alignment = 0.25 + 0.75 * ahead if ahead >= 0 else 0.25 if handling.turning_radius else 0.0
    approach = min(max((away - radius) / radius / 2, _SLOWEST_APPROACH, urge), 1.0) if radius > 0 else 1.0
    return speed * alignment * approach, steer, 0.0
