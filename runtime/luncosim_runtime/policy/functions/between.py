"""What each function gives in a finer run, where a script is shown what it would miss between its ticks.

Every function is either in `FINER` or in `UNCHANGED`.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from luncosim_runtime.policy.arguments import as_vector
from luncosim_runtime.policy.functions.motion import tilt_deg, world_forward, world_pos
from luncosim_runtime.policy.functions.rays import is_blocked
from luncosim_runtime.policy.functions.registry import Caller
from luncosim_runtime.policy.functions.selection import others_than, placed
from luncosim_runtime.policy.rays import SKY, cast, height_at
from luncosim_runtime.policy.readings import Readings
from luncosim_runtime.rhai import Value
from luncosim_runtime.scene.vectors import Numbers, direction_of, minus

Function = Callable[..., Value]
_FAR = 1e12  # stands for a ray that met nothing


class _Call:
    """A call that has been made, so its arguments are sound."""

    def __init__(self, caller: Caller, readings: Readings, function: Function, arguments: Sequence[Any]) -> None:
        self.caller, self.readings, self.arguments = caller, readings, arguments
        self.again = partial(function, caller)
        self.key = (caller.path, function.__name__, *(it for it in arguments if type(it) in (int, str)))

    def size(self, value: float, *more: Hashable) -> float:
        return self.readings.follow((self.key, *more), [value], is_size=True)[0]

    def away(self, point: Value, place: Numbers, prim: Hashable) -> float:
        return self.size(math.dist(as_vector(point) or place, place), prim)

    def at_shapes(self, *rays: Sequence[float]) -> list[float]:
        sweeps = self.caller.world.ray_sweeps
        return sweeps.static_shares(np.reshape(rays, (2, 2, 3))) if sweeps else []

    def ray(self, start: Numbers, way: Numbers, reach: float, score: Callable[..., float]) -> tuple[Numbers, Numbers]:
        def parted(ends: Sequence[float]) -> tuple[Numbers, Numbers]:
            return list(ends[:3]), direction_of(minus(ends[3:], ends[:3])) or way

        ends = [*start, *(at + reach * by for at, by in zip(start, way, strict=True))]
        found = self.readings.sweep(self.key, ends, lambda it: score(*parted(it)), self.at_shapes)
        return (start, way) if found is ends else parted(found)


def _floats(value: Value) -> Iterator[float]:
    if type(value) is float:
        yield value
    elif type(value) in (list, dict):
        for item in value.values() if type(value) is dict else value:
            yield from _floats(item)


def _refilled(value: Value, floats: Iterator[float]) -> Value:
    if type(value) is list:
        return [_refilled(item, floats) for item in value]
    if type(value) is dict:
        return {name: _refilled(item, floats) for name, item in value.items()}
    return next(floats) if type(value) is float else value


def _numbers(call: _Call, result: Value) -> Value:
    return _refilled(result, iter(call.readings.follow(call.key, [*_floats(result)])))


def _size(call: _Call, result: Value) -> Value:
    return call.size(result) if type(result) is float and result >= 0 else result


def _get(call: _Call, result: Value) -> Value:
    """The run shows a port's thresholds, and the peaks of a model's."""
    world, (target, name) = call.caller.world, call.arguments
    if result is None or result is NotImplemented:
        return result
    slot = world.table.readable(world.by_id[target].path).get(name)
    if slot is None:
        return _numbers(call, result)
    peak = call.readings.peak(call.key, result) if slot in world.untraced else None
    return result if peak is None else peak


def _arrived(call: _Call, result: Value) -> Value:
    target, point, radius = call.arguments
    here = world_pos(call.caller, target)
    return bool(here and as_vector(point) and call.away(point, here, None) <= radius) or result


def _is_tipped(call: _Call, result: Value) -> Value:
    target, degrees = call.arguments
    return ((tilt := tilt_deg(call.caller, target)) >= 0 and call.size(tilt) > degrees) or result


def _in_radius(call: _Call, _result: Value) -> Value:
    point, radius = call.arguments
    return [entity.id for entity, at in placed(call.caller) if call.away(point, at, entity.id) <= radius]


def _nearest(call: _Call, _result: Value) -> Value:
    point, excluded = call.arguments
    others = ((call.away(point, at, entity.id), entity.id) for entity, at in others_than(call.caller, excluded))
    return min(others, default=(0.0, None))[1]


def _raycast(call: _Call, result: Value) -> Value:
    start, direction, reach = call.arguments

    def score(start: Numbers, way: Numbers) -> float:
        found = cast(call.caller.world, start, way, reach).distance
        return _FAR if found is None else found

    start, way = as_vector(start) or (), direction_of(as_vector(direction) or ()) or ()
    shown = call.ray(start, way, reach, score)
    return _numbers(call, result if shown[0] is start else call.again(*map(list, shown), reach))


def _obstacle(call: _Call, result: Value) -> Value:
    caller, (target, reach) = call.caller, call.arguments

    def score(start: Numbers, way: Numbers) -> float:
        return float(is_blocked(caller, target, start, way, reach))

    start, way = world_pos(caller, target) or (), world_forward(caller, target) or ()
    shown = call.ray(start, way, reach, score)
    return result if shown[0] is start else bool(score(*shown))


def _height(call: _Call, result: Value, *, only_static: bool) -> Value:
    def score(point: Sequence[float]) -> float:
        found = height_at(call.caller.world, *point, only_static=only_static)
        return -_FAR if found is None else found

    def at_shapes(*points: Sequence[float]) -> list[float]:
        return call.at_shapes(*((x, SKY, z, x, -SKY, z) for x, z in points))

    shown = call.readings.sweep(call.key, call.arguments, score, at_shapes)
    return _numbers(call, result if shown is call.arguments else call.again(*shown))


FINER: dict[str, Callable[[_Call, Value], Value]] = {
    **dict.fromkeys(("world_pos", "world_rotation", "world_forward", "world_up", "world_right", "velocity"), _numbers),
    **dict.fromkeys(("list_entities", "all_of_type", "nearest_where", "farthest_where"), _numbers),
    **dict.fromkeys(("geolocation", "steer_to"), _numbers),
    **dict.fromkeys(("distance", "speed", "tilt_deg", "joint_lock_error_deg", "vlen", "seg"), _size),
    **dict.fromkeys(("terrain_height", "on_ground"), partial(_height, only_static=True)),
    "ground_height": partial(_height, only_static=False),
    "get": _get,
    "arrived": _arrived,
    "is_tipped": _is_tipped,
    "entities_in_radius": _in_radius,
    "nearest": _nearest,
    "raycast": _raycast,
    "obstacle_ahead": _obstacle,
}

UNCHANGED = {
    "it reads only its arguments": """
        angle_deg clamp qrot vadd vcross vdot vnorm vscale vsub yaw_delta_deg min_by max_by count_where to_json
        r2 r4 r6 t_bounded t_max t_moved t_present t_range t_rel t_true collision_other collision_pair emitter entered
        entered_zone exited exited_zone from_entity zone_of compile_timeline timeline_step""",
    "it builds a task, whose tests make calls of their own": """
        act_for act_until_event check force_fail force_ok forever invert objective once par_all par_race reactive_sel
        reactive_seq repeat retry sel seq step wait wait_for wait_for_from wait_until plan_activity plan_due
        plan_while ask""",
    "what it reads holds between ticks": """
        find find_or_none name parent children kind has_component param get_twin_setting is_unattended dt sim_tick
        rand rand_int rand_range answer controller is_controlled owner_of min_friction slip_limit exceeds_slip
        route_points route_station route_stations can_reach link_ids link_path link_path_names linked links
        neighbours reachable""",
    "the run's thresholds show it": "elapsed_seconds",
    "it acts": """
        set set_twin_setting emit notify notify_kind pause play possess set_rate subscribe subscribe_prefix
        detach_joint expect_fault expect_runtime_fault fail_fast report_verdict brake drive hand_over add_checkpoint
        clear_patrol engage_patrol patrol""",
    "it steers for a point until a tick finds it there": "nav_to run_plan drive_between drive_route drive_to",
    "a command is sent once; the run shows the ports that it names": "cmd cmd_data query",
}


def finer(name: str, function: Function) -> Function:
    if not (show := FINER.get(name)):
        return function

    def shown(caller: Caller, *arguments: Value) -> Value:
        result, readings = function(caller, *arguments), caller.world.readings
        return show(_Call(caller, readings, function, arguments), result) if readings else result

    return shown
