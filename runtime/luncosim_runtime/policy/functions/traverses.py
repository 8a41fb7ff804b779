"""Tasks that drive somewhere. While a route follower does one, the run can take strides."""

from collections.abc import Sequence
from typing import cast

from luncosim_runtime.cosim.clock import NEVER
from luncosim_runtime.policy.arguments import as_vector
from luncosim_runtime.policy.functions.commands import cmd
from luncosim_runtime.policy.functions.driving import brake, navigate
from luncosim_runtime.policy.functions.registry import Caller, expect, host, meter, number
from luncosim_runtime.policy.functions.stations import station_index, traverse_of
from luncosim_runtime.policy.functions.trees import prim_path
from luncosim_runtime.policy.nodes import parent_node
from luncosim_runtime.policy.tasks import Actor, Progress, Task, Trail
from luncosim_runtime.rhai import FnPtr, RhaiError, Value
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.routes import Station


class DriveTo(Task, frozen=True, kw_only=True):
    vessel: str
    goal: str | Vector  # a prim's path, or a point
    speed: float
    radius: float
    name: str  # of the goal

    def describe(self) -> str:
        return f"drive_to({self.name})"

    def awaited(self) -> str:
        return f"arrival at {self.name}"

    def run(self, actor: Actor, trail: Trail, resumed: bool = False) -> Progress:
        world, caller = actor.world, cast(Caller, actor)
        entity = world.entities[self.goal] if isinstance(self.goal, str) else None
        if resumed:
            yield self
        else:
            actor.moved = True
        while True:
            point = world.poses.place(entity).position if entity else cast(Vector, self.goal)
            status = navigate(caller, self.vessel, point, self.speed, self.radius)
            if status == "cut off":
                brake(caller, self.vessel)
            if status in ("arrived", "cut off"):
                return status == "arrived"
            trail.until = NEVER if status == "bound" and not (entity and entity.body) else None
            yield self


def leg(vessel: str, goal: str | Vector, speed: Value, radius: Value, name: str = "") -> DriveTo:
    throttle, reach = number(speed, "a speed"), number(radius, "a radius")
    if not 0 < throttle <= 1:
        raise RhaiError(f"the speed is {throttle:g}; give a share of full throttle, above 0 and up to 1")
    if reach < 0:
        raise RhaiError(f"the radius is {reach:g}; give 0 or more metres")
    name = name or (goal if isinstance(goal, str) else "[{:.6g}, {:.6g}, {:.6g}]".format(*goal))
    step = FnPtr("drive_to")  # so that verdicts know it for a step that acts, and that may never end
    return DriveTo(
        "drive_to", action=step, test=step, vessel=vessel, goal=goal, speed=throttle, radius=reach, name=name
    )


@host
def drive_to(caller: Caller, target: Value, goal: Value, speed: Value, radius: Value) -> Task:
    name = ""
    if type(goal) is dict:  # a station
        name = _station_name(goal.get("name", ""), goal.get("index"))
        goal = expect(goal.get("pos"), list, "a station, which has a pos")
    if type(goal) is not list:
        return leg(prim_path(caller, target), prim_path(caller, goal), speed, radius)
    if not (point := as_vector(goal)):
        raise RhaiError("drive_to's point is not three finite numbers; give [x, y, z]")
    return leg(prim_path(caller, target), (point[0], point[1], point[2]), speed, radius, name)


@host
def drive_route(caller: Caller, target: Value, route: Value, speed: Value, radius: Value) -> Task:
    stations = traverse_of(caller, route).stations
    return _along(caller, target, stations, range(len(stations)), speed, radius)


@host
def drive_between(
    caller: Caller, target: Value, route: Value, first: Value, last: Value, speed: Value, radius: Value
) -> Task:
    """Through the stations after the first, up to the last, in either direction."""
    traverse = traverse_of(caller, route)
    start, end = station_index(traverse, first), station_index(traverse, last)
    indices = range(start + 1, end + 1) if start < end else range(end, start)[::-1]
    return _along(caller, target, traverse.stations, indices or [end], speed, radius)


@host
def hand_over(caller: Caller, target: Value, to: Value) -> Value:
    return cmd(caller, "HandOver", {"vessel": target, "to": to})


def _along(
    caller: Caller, target: Value, stations: Sequence[Station], indices: Sequence[int], speed: Value, radius: Value
) -> Task:
    vessel = prim_path(caller, target)
    legs = [leg(vessel, stations[at].position, speed, radius, _station_name(stations[at].name, at)) for at in indices]
    return parent_node("seq", legs, None, meter(caller))


def _station_name(name: Value, index: Value) -> str:
    return str(name or ("" if index is None else f"corner {index}"))
