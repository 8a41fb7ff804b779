"""From a follower's state and its order to the next piece of steady motion. Nothing here depends on the tick."""

import math
from typing import NamedTuple

from luncosim_runtime.scene.followers import Follower
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.vectors import ZERO, cross, dot, minus, plus, scaled, turned, unit
from luncosim_runtime.traverse.gaits import Gait, Pace
from luncosim_runtime.traverse.survey import FIRST_STEPS, LATER_STEPS, Barrier, Stand, Survey, Surveyor, level

_PLUMB = 1e-3  # in metres: this near to right under or over a goal, it can come no nearer
_ALIGNED = 1e-7  # in radians
_INSIDE = 1 - 1e-9  # of a goal's radius, so that rounding leaves no test of arrival false
_UNPOWERED = Barrier("", "its drive has no supply")


class Goal(NamedTuple):
    point: Vector
    radius: float


class Order(NamedTuple):
    throttle: float
    steer: float
    supply: float
    goal: Goal | None


class Course(NamedTuple):
    """What a survey was made for."""

    sense: float
    curvature: float
    goal: Goal | None


class State(NamedTuple):
    stand: Stand
    clearance: float
    distance: float = 0.0
    course: Course | None = None
    ahead: Survey = Survey((), None)
    way: Vector | None = None  # along the first stretch, kept so that rounding does not stir the velocity


class Move(NamedTuple):
    start: State
    seconds: float = math.inf  # for which it can go on
    velocity: Vector = ZERO
    turn_rate: float = 0.0  # to the right
    pace: Pace = Pace(0.0, 0.0)
    climb: float = 0.0
    last: State | None = None  # where it ends, if that is the end of a stretch
    barrier: Barrier | None = None
    throttle: float = 0.0  # as far as the supply allows

    def after(self, seconds: float) -> State:
        start = self.start
        if not self.pace.wheel_speed:
            return start
        stand, distance = start.stand, start.distance + self.pace.speed * seconds
        if self.last and seconds >= self.seconds:
            return self.last._replace(distance=distance)
        heading = stand.heading
        if self.turn_rate:
            heading = turned(heading, cross(heading, stand.vertical), self.turn_rate * seconds)
        stand = Stand(plus(stand.position, self.velocity, seconds), stand.vertical, stand.normal, heading, stand.slope)
        return State(stand, start.clearance, distance, start.course, start.ahead, start.way)


class Planner:
    def __init__(self, follower: Follower, surveyor: Surveyor, gait: Gait) -> None:
        self._follower, self._surveyor, self._gait = follower, surveyor, gait

    def next_move(self, state: State, order: Order) -> Move:
        """Towards a goal, it turns on the spot and then drives straight."""
        goal = order.goal
        if not (order.throttle or order.steer) or (goal and self.is_at(state.stand.position, goal)):
            return Move(state)
        if order.supply <= 0:
            return Move(state, barrier=_UNPOWERED)
        throttle = min(abs(order.throttle), order.supply)
        if not order.throttle:
            return self._turn(state, order.steer, order.supply, math.inf)
        if not goal:
            sense = math.copysign(1.0, order.throttle)
            bend = order.steer * self._follower.turn_rate / (order.throttle * self._gait.top_speed)
            return self._roll(state, Course(sense, bend, None), throttle, math.inf)
        course, stand = Course(1.0, 0.0, goal), state.stand
        if state.course == course and state.ahead != ((), None):
            return self._roll(state, course, throttle, math.inf)
        vertical, away = self._surveyor.vertical(stand.position), minus(goal.point, stand.position)
        heading = level(stand.heading, vertical)
        ahead, aside = dot(away, heading), dot(away, cross(heading, vertical))
        if abs(angle := math.atan2(aside, ahead)) > _ALIGNED and (ahead < 0 or abs(aside) > _PLUMB / 4):
            state = state._replace(stand=stand._replace(vertical=vertical, heading=heading))
            return self._turn(state, math.copysign(1.0, angle), order.supply, abs(angle))
        radius = math.dist(stand.position, self._surveyor.centre)
        # Past a quarter of the Moon, the goal's plumb line meets the level behind the vehicle.
        return self._roll(state, course, throttle, ahead * radius / max(radius + dot(away, vertical), 1.0))

    def is_at(self, position: Vector, goal: Goal) -> bool:
        away = minus(goal.point, position)
        if (size := math.hypot(*away)) <= goal.radius:
            return True
        vertical = self._surveyor.vertical(position)
        return math.hypot(*cross(away, vertical)) <= _PLUMB * (1 + size / 1000)

    def _turn(self, state: State, steer: float, supply: float, angle: float) -> Move:
        rate = min(abs(steer), supply) * self._follower.turn_rate
        pace = Pace(0.0, rate * self._follower.track / 2)
        state = State(state.stand, state.clearance, state.distance)
        return Move(state, angle / rate, ZERO, math.copysign(rate, steer), pace)

    def _roll(self, state: State, course: Course, throttle: float, reach: float) -> Move:
        stand = state.stand
        if state.course != course or state.ahead == ((), None):
            steps = LATER_STEPS if state.course == course else FIRST_STEPS
            ahead = self._surveyor.ahead(stand, state.clearance, course.sense, course.curvature, reach, steps)
            state = state._replace(course=course, ahead=ahead, way=None)
        stretches, barrier = state.ahead
        if not stretches:
            return Move(state, barrier=barrier)
        end, climb = stretches[0]
        pace = self._gait.pace(throttle, climb, end.slope)
        if isinstance(pace, str):
            return Move(state, barrier=Barrier("", pace))
        last: State | None = State(end, state.clearance, 0.0, course, Survey(stretches[1:], barrier))
        chord, heading, turn = minus(end.position, stand.position), end.heading, 0.0
        way = state.way or unit(chord)
        seconds = max(dot(chord, way), 0.0) / pace.speed
        if course.curvature:
            heading = level(stand.heading, end.vertical)
            turn = math.atan2(dot(end.heading, cross(heading, end.vertical)), dot(end.heading, heading))
        state = state._replace(stand=Stand(stand.position, end.vertical, end.normal, heading, end.slope), way=way)
        velocity, turn_rate = scaled(way, pace.speed), turn / seconds if seconds else 0.0
        if course.goal and (arrival := _entry(stand.position, way, course.goal) / pace.speed) < seconds:
            seconds, last = arrival, None
        return Move(state, seconds, velocity, turn_rate, pace, climb, last, None, throttle)


def _entry(start: Vector, way: Vector, goal: Goal) -> float:
    """How far along a line the goal's ball begins."""
    away = minus(goal.point, start)
    along, spread = dot(away, way), (goal.radius * _INSIDE) ** 2 - math.hypot(*cross(away, way)) ** 2
    return max(along - math.sqrt(spread), 0.0) + 1e-10 if spread > 0 and along > 0 else math.inf
