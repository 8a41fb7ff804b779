"""Runs a route as a task tree. Its times count only the ticks in which it drives."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.policy.geometry import Numbers
from luncosim_runtime.policy.steering import STOPPED, Handling, Setting, course_to, setting_for
from luncosim_runtime.policy.tasks import Actor, Progress, Task, Trail, tick
from luncosim_runtime.rhai import FnPtr, Value
from luncosim_runtime.scene.routes import RouteNode

if TYPE_CHECKING:
    from luncosim_runtime.policy.world import World

_LEGS = ("drive_to", "follow")
_ON_COURSE = 0.7  # a cosine
_STALLED_SPEED = 0.05
_URGING_S = 5.0  # of stalling, after which it no longer eases off at all


class Autopilot:
    """One pass through one route."""

    def __init__(self, world: "World", vessel: str, tree: RouteNode, handling: Handling) -> None:
        self.world = world
        self.owner = vessel
        self.moved = self.is_testing = False
        self.tree = tree
        self.handling = handling
        self.legs: list[RouteNode] = []
        self.active_leg: int | None = None
        self.setting = STOPPED
        self.result: bool | None = None
        self._progress = self._task(tree).run(self)

    def tick(self) -> Setting:
        """It brakes in any tick in which no node drives."""
        self.setting, self.active_leg = STOPPED, None
        if self.result is None and isinstance(result := tick(self._progress), bool):
            self.setting, self.active_leg, self.result = STOPPED, None, result
        return self.setting

    def callback(self, pointer: FnPtr) -> Callable[[], Value]:
        raise TypeError("a route calls no script")

    def goal(self, node: RouteNode) -> Numbers:
        if isinstance(node.target, str):
            return self.world.poses.place(self.world.entities[node.target]).position
        return cast(Numbers, node.target)

    def distance_to(self, node: RouteNode) -> float:
        return math.dist(self.world.poses.place(self.world.entities[self.owner]).position, self.goal(node))

    def _task(self, node: RouteNode) -> Task:
        children = tuple(map(self._task, node.children))
        if node.kind not in _RUNNERS:
            return Task(node.kind, children, count=int(node.numbers["times"]) if node.numbers else None)
        if node.kind in _LEGS:
            self.legs.append(node)
        return _Step(node.kind, children, node=node, leg=len(self.legs) - 1)


class _Step(Task, frozen=True, kw_only=True):
    """A node that only a route has."""

    node: RouteNode
    leg: int

    def run(self, actor: Actor, trail: Trail | None = None) -> Progress:
        return _RUNNERS[self.kind](self, cast(Autopilot, actor))


def _drive(step: _Step, pilot: Autopilot) -> Progress:
    poses, vessel = pilot.world.poses, pilot.world.entities[pilot.owner]
    speed, radius = step.node.numbers["speed"], step.node.numbers["radius"]
    tick_s, urge, before = pilot.world.clock.tick_s, 0.0, math.inf
    while True:
        course = course_to(poses.place(vessel), pilot.goal(step.node), pilot.handling)
        # Easing off on a climb could leave it short of the goal for ever.
        is_stalled = course.ahead > _ON_COURSE and before - course.away < _STALLED_SPEED * tick_s
        urge, before = (urge + is_stalled * tick_s / _URGING_S) if course.away > radius else 0.0, course.away
        if course.away > radius:
            throttle, steer, brake = setting_for(course, speed, radius, pilot.handling, urge)
            pilot.setting = min(throttle, 1.0), steer, brake
        elif step.kind == "drive_to":
            return True
        pilot.active_leg = step.leg
        yield step


def _stay(step: _Step, pilot: Autopilot) -> Progress:
    numbers = step.node.numbers
    setting = (numbers["throttle"], numbers["steer"], 0.0) if step.kind == "cruise" else STOPPED
    while True:
        pilot.setting = setting
        yield step


def _ticks(step: _Step, pilot: Autopilot) -> range:
    return range(ticks_in(step.node.numbers["seconds"], pilot.world.clock.tick_s))


def _wait(step: _Step, pilot: Autopilot) -> Progress:
    """It leaves the controls alone, so that it can time a branch beside it."""
    for _ in _ticks(step, pilot):
        yield step
    return True


def _timeout(step: _Step, pilot: Autopilot) -> Progress:
    progress = step.children[0].run(pilot)
    for _ in _ticks(step, pilot):
        if isinstance(result := tick(progress), bool):
            return result
        yield result
    return False


def _at_once(step: _Step, pilot: Autopilot) -> Progress:
    yield from ()
    if step.kind == "brake":
        pilot.setting = STOPPED
    if step.kind == "arrived":
        return pilot.distance_to(step.node) <= step.node.numbers["radius"]
    return step.kind != "fail"


_RUNNERS: dict[str, Callable[[_Step, Autopilot], Progress]] = {
    **dict.fromkeys(_LEGS, _drive),
    **dict.fromkeys(("cruise", "hold"), _stay),
    **dict.fromkeys(("arrived", "brake", "succeed", "fail"), _at_once),
    "wait": _wait,
    "timeout": _timeout,
}
