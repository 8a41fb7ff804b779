"""Tasks that drive somewhere. While a route follower does one, the run can take strides."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, cast

from msgspec.structs import asdict, replace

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
from luncosim_runtime.scene.routes import Station, Traverse
from luncosim_runtime.scene.vectors import Numbers

if TYPE_CHECKING:
    from luncosim_runtime.policy.world import World

_NEAR_M = 50.0  # the farthest beyond the radius that a vehicle may be from the station where its way begins
_SAME_M, _AT_HAND_M = 0.01, 5.0  # stations so near each other are one place, or may share a stop


class DriveTo(Task, frozen=True, kw_only=True):
    vessel: str
    goal: str | Vector  # a prim's path, or a point
    speed: float
    radius: float
    name: str  # of the goal
    onward: float = 0.0  # the metres of its way that come after it
    way: str = ""  # on the last leg of one, or a SetOut

    def point(self, world: "World") -> Numbers:
        return world.poses.place(world.entities[self.goal]).position if isinstance(self.goal, str) else self.goal

    def away(self, world: "World") -> float:
        return math.dist(world.poses.place(world.entities[self.vessel]).position, self.point(world))

    def describe(self) -> str:
        return f"drive_to({self.name})"

    def awaited(self) -> str:
        return f"arrival at {self.name}"

    def run(self, actor: Actor, trail: Trail, resumed: bool = False) -> Progress:
        world, caller = actor.world, cast(Caller, actor)
        if world.arrives:
            end = world.arrives((self.vessel, self.name), world.clock.tick)
            while world.clock.tick < end:
                yield self
            return True
        entity = world.entities[self.goal] if isinstance(self.goal, str) else None
        chain = world.lateness.chain(actor.owner)
        if resumed:
            yield self
        else:
            actor.moved = True
            world.conduct.unreached.add((self.vessel, self.name))
            world.conduct.set_out(self.vessel, self.goal, world.clock.tick)
        while True:
            status = navigate(caller, self.vessel, self.point(world), self.speed, self.radius)
            if status == "cut off":
                brake(caller, self.vessel)
                return False
            if status == "arrived":
                world.conduct.unreached.discard((self.vessel, self.name))
                world.conduct.under_way.discard(self.way)
                if world.is_finer:
                    world.arrivals.setdefault((self.vessel, self.name), []).append(world.clock.tick)
                if world.piloting.traverses and not isinstance(self.goal, str):
                    world.conduct.stands.setdefault(self.vessel, (self.goal, world.clock.tick))
                world.lateness.go_on(actor.owner, chain, world.clock.tick)
                return True
            trail.until = NEVER if status == "bound" and not (entity and entity.body) else None
            yield self


class SetOut(DriveTo, frozen=True, kw_only=True):
    """To the first station of a way, from near it. A way that was cut short is taken up again without this."""

    def run(self, actor: Actor, trail: Trail, resumed: bool = False) -> Progress:
        world = actor.world
        if not resumed:
            if self.way in world.conduct.under_way:
                return True
            if not world.arrives and (away := self.away(world)) > self.radius + _NEAR_M:
                what = f"{self.vessel} is {away:.0f} m from {self.name}, where its drive begins"
                raise RhaiError(f"{what}; start it there, check the stations' order, or drive_to that station first")
        if has_arrived := (yield from super().run(actor, trail, resumed)):
            world.conduct.under_way.add(self.way)
        return has_arrived


class Stay(Task, frozen=True, kw_only=True):
    """A station's dwell. Where a drive begins between two stations, it is left out if the vehicle has had it."""

    station: str
    is_once: bool

    def run(self, actor: Actor, trail: Trail, resumed: bool = False) -> Progress:
        stayed_at = actor.world.conduct.stayed_at
        if self.is_once and not resumed and self.station in stayed_at:
            return True
        stayed_at.add(self.station)
        return (yield from super().run(actor, trail, resumed))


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
    traverse = traverse_of(caller, route)
    return _along(caller, target, traverse, range(len(traverse.stations)), speed, radius, dwells_first=True)


@host
def drive_between(
    caller: Caller, target: Value, route: Value, first: Value, last: Value, speed: Value, radius: Value
) -> Task:
    """In either direction. It dwells at the first only if no drive has yet."""
    traverse = traverse_of(caller, route)
    start, end = station_index(traverse, first), station_index(traverse, last)
    indices = range(start, end + 1) if start < end else range(end, start + 1)[::-1]
    return _along(caller, target, traverse, indices, speed, radius, dwells_first=False)


@host
def hand_over(caller: Caller, target: Value, to: Value) -> Value:
    return cmd(caller, "HandOver", {"vessel": target, "to": to})


def _along(
    caller: Caller,
    target: Value,
    route: Traverse,
    indices: Sequence[int],
    speed: Value,
    radius: Value,
    *,
    dwells_first: bool,
) -> Task:
    vessel, stations = prim_path(caller, target), [route.stations[at] for at in indices]
    way = f"{vessel} {route.path} {indices[0]} {indices[-1]}"
    gaps = [math.dist(a.position, b.position) for a, b in pairwise(stations)]
    onward = [*accumulate(reversed(gaps), initial=0.0)][::-1]
    extent = max(math.dist(stations[0].position, it.position) for it in stations)
    if (_SAME_M if len(stations) == len(route.stations) else _AT_HAND_M) < extent <= number(radius, "a radius"):
        what = f"the radius is {radius} m, but every station of this drive is within {extent:.4g} m of the first"
        raise RhaiError(f"{what}, so it would arrive without moving; give a smaller radius")
    steps: list[Task] = []
    for turn, (index, station) in enumerate(zip(indices, stations, strict=True)):
        step = leg(vessel, station.position, speed, radius, _station_name(station.name, index))
        step = replace(step, onward=onward[turn], way=way if turn in (0, len(gaps)) else "")
        steps.append(SetOut(**asdict(step)) if gaps and not turn else step)
        if seconds := _dwell(station, step.name):
            key = f"{vessel} {route.path} {index}"
            steps.append(Stay("wait", seconds=seconds, station=key, is_once=not (turn or dwells_first)))
    return parent_node("seq", steps, None, meter(caller))


def _dwell(station: Station, name: str) -> float:
    seconds = station.dwell
    if type(seconds) is not float or seconds < 0:
        raise RhaiError(f"the dwell at {name:.60} is {seconds!r:.40}; give seconds, from 0")
    return seconds


def _station_name(name: Value, index: Value) -> str:
    return str(name or ("" if index is None else f"corner {index}"))
