"""Runs a route as a task tree. Its times count only the ticks in which it drives."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, cast

from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.policy.navigation import drop_goal, head_for
from luncosim_runtime.policy.steering import STOPPED, Handling, Setting, course_to, setting_for
from luncosim_runtime.policy.tasks import Actor, Progress, Task, Trail, tick
from luncosim_runtime.rhai import FnPtr, Value
from luncosim_runtime.scene.routes import RouteNode
from luncosim_runtime.scene.vectors import Numbers

if TYPE_CHECKING:
    from luncosim_runtime.policy.world import World

_LEGS = ("drive_to", "follow")
_PLAIN = ("drive_to", "seq", "sel", "repeat", "forever", "wait", "brake")  # none runs beside a leg
_ON_COURSE = 0.7  # a cosine
_STALLED_SPEED = 0.05
_URGING_S = 5.0  # of stalling, after which it no longer eases off at all


class Autopilot:
    """One pass through one route."""

    SAVED = (
        *("world", "owner", "path", "tree", "handling", "active_leg", "setting", "result", "moved", "is_testing"),
        *("_trail", "_has_begun"),
    )
    SAVED_WHOLE = True

    def __init__(self, world: "World", vessel: str, tree: RouteNode, handling: Handling) -> None:
        self.world = world
        self.owner = vessel
        self.path = ""  # it is no script
        self.moved = self.is_testing = False
        self.tree = tree
        self.handling = handling
        self.active_leg: int | None = None
        self.setting = STOPPED
        self.result: bool | None = None
        self._trail, self._has_begun = Trail(), False
        self.restored()

    def restored(self) -> None:
        self.legs: list[RouteNode] = []
        self._is_plain = all(
            node.kind in _PLAIN and not (isinstance(node.target, str) and self.world.entities[node.target].body)
            for node in self.tree.walk()
        )
        self._progress = self._task(self.tree).run(self, self._trail, self._has_begun)
        if self._has_begun and self.result is None:
            next(self._progress)

    def tick(self) -> Setting:
        """It brakes in any tick in which no node drives."""
        self.setting, self.active_leg, self._has_begun = STOPPED, None, True
        drop_goal(self.world, self.owner)
        if self.result is None and isinstance(result := tick(self._progress), bool):
            self.setting, self.active_leg, self.result = STOPPED, None, result
        return self.setting

    def can_wait(self) -> bool:
        """Whether it would do the same in each tick, until its follower arrives or is stopped."""
        if self.result is not None:
            return True
        follower = self.world.following(self.owner)
        return bool(follower and follower.goal and self.active_leg is not None and self._is_plain)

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

    def run(self, actor: Actor, trail: Trail, resumed: bool = False) -> Progress:
        return _RUNNERS[self.kind](self, cast(Autopilot, actor), trail, resumed)


def _drive(step: _Step, pilot: Autopilot, trail: Trail, resumed: bool) -> Progress:
    poses, vessel = pilot.world.poses, pilot.world.entities[pilot.owner]
    speed, radius = step.node.numbers["speed"], step.node.numbers["radius"]
    tick_s, (urge, before) = pilot.world.clock.tick_s, trail.memory or (0.0, math.inf)
    if resumed:
        yield step
    while True:
        if pilot.world.following(pilot.owner):
            status, pilot.setting = head_for(pilot.world, pilot.owner, pilot.goal(step.node), min(speed, 1.0), radius)
            if status != "bound" and step.kind == "drive_to":
                pilot.setting = STOPPED
                return status == "arrived"
            pilot.active_leg = step.leg
            yield step
            continue
        course = course_to(poses.place(vessel), pilot.goal(step.node), pilot.handling)
        # Easing off on a climb could leave it short of the goal for ever.
        is_stalled = course.ahead > _ON_COURSE and before - course.away < _STALLED_SPEED * tick_s
        urge, before = (urge + is_stalled * tick_s / _URGING_S) if course.away > radius else 0.0, course.away
        if course.away > radius:
            throttle, steer, brake = setting_for(course, speed, radius, pilot.handling, urge)
            pilot.setting = min(throttle, 1.0), steer, brake
        elif step.kind == "drive_to":
            return True
        pilot.active_leg, trail.memory = step.leg, (urge, before)
        yield step


def _stay(step: _Step, pilot: Autopilot, trail: Trail, resumed: bool) -> Progress:
    numbers = step.node.numbers
    setting = (numbers["throttle"], numbers["steer"], 0.0) if step.kind == "cruise" else STOPPED
    if resumed:
        yield step
    while True:
        pilot.setting = setting
        yield step


def _ticks(step: _Step, pilot: Autopilot, trail: Trail, resumed: bool) -> Iterator[None]:
    """Those that are left, and first the last one again if it is resumed."""
    for done in range(trail.rounds - resumed, ticks_in(step.node.numbers["seconds"], pilot.world.clock.tick_s)):
        trail.rounds = done + 1
        yield


def _wait(step: _Step, pilot: Autopilot, trail: Trail, resumed: bool) -> Progress:
    """It leaves the controls alone, so that it can time a branch beside it."""
    for _ in _ticks(step, pilot, trail, resumed):
        yield step
    return True


def _timeout(step: _Step, pilot: Autopilot, trail: Trail, resumed: bool) -> Progress:
    progress = step.children[0].run(pilot, trail.steps.setdefault(0, Trail()), resumed)
    for _ in _ticks(step, pilot, trail, resumed):
        if isinstance(result := tick(progress), bool):
            return result
        yield result
    return False


def _at_once(step: _Step, pilot: Autopilot, trail: Trail, resumed: bool) -> Progress:
    yield from ()
    if step.kind == "brake":
        pilot.setting = STOPPED
    if step.kind == "arrived":
        return pilot.distance_to(step.node) <= step.node.numbers["radius"]
    return step.kind != "fail"


_RUNNERS: dict[str, Callable[[_Step, Autopilot, Trail, bool], Progress]] = {
    **dict.fromkeys(_LEGS, _drive),
    **dict.fromkeys(("cruise", "hold"), _stay),
    **dict.fromkeys(("arrived", "brake", "succeed", "fail"), _at_once),
    "wait": _wait,
    "timeout": _timeout,
}
