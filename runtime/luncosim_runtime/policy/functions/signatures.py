"""The unit of each host function's arguments and result, which preflight follows through scripts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

# A unit, or "" for what is no quantity; an array of one shape; a map with some of these keys.
Shape: TypeAlias = "str | list[Shape] | dict[str, Shape]"
LIKE = "="  # these arguments have one unit, and so has such a result
TIMES = "*"  # the result's unit is multiplied by this argument's


class Signature(NamedTuple):
    takes: Sequence[Shape] = ()  # any further argument is no quantity
    gives: Shape = ""


_POINT: Shape = ["m"]
_ENTITY: Shape = {"pos": _POINT}
STATION: dict[str, Shape] = {"lat": "deg", "lon": "deg", "pos": _POINT}
_STEP: Shape = {"wait": "s", "secs": "s", "move_to": _POINT, "speed": "1", "radius": "m"}
_HIT: Shape = {"distance": "m", "point": _POINT, "normal": ["1"]}

# These have the units of the ports, parameters, events and commands that they name.
BY_NAME = ("get", "set", "param", "emit", "cmd", "cmd_data", "query", "get_twin_setting", "set_twin_setting")
_NO_QUANTITIES = """
    rand sim_tick is_unattended subscribe subscribe_prefix notify notify_kind detach_joint possess pause play
    t_true t_present report_verdict fail_fast expect_fault expect_runtime_fault answer to_json
    hint clear_hint objectives_hud clear_objectives spotlight clear_spotlight coach coach_step end_tour set_camera
    follow focus play_animation pause_animation seek_animation animation_rate
    brake controller is_controlled owner_of hand_over clear_patrol find find_or_none name parent children kind
    has_component count_where zone_of collision_pair collision_other entered exited entered_zone exited_zone emitter
    from_entity once step wait_until check wait_for wait_for_from act_until_event seq sel par_all par_race reactive_seq
    reactive_sel forever invert force_ok force_fail repeat retry plan_activity plan_while
    links link_ids neighbours linked link_path link_path_names reachable can_reach
    world_rotation world_forward world_up world_right vnorm"""
_GROUPS = {
    _NO_QUANTITIES: Signature(),
    "dt elapsed_seconds": Signature((), "s"),
    "wait": Signature(["s"]),
    "plan_due": Signature(["s", [["s"]]]),
    "act_for": Signature(["", "s"]),
    "ask": Signature(["", "", "", "s"]),
    "objective": Signature(["", {"dwell": "s"}]),
    "timeline_step": Signature([_STEP]),
    "compile_timeline": Signature([[_STEP]]),
    "set_rate": Signature(["1"]),
    "r2 r4 r6": Signature([LIKE], LIKE),
    "rand_range rand_int": Signature([LIKE, LIKE], LIKE),
    "clamp": Signature([LIKE, LIKE, LIKE], LIKE),
    "min_by max_by": Signature([[LIKE]], LIKE),
    "t_max t_moved": Signature([LIKE, LIKE]),
    "t_range": Signature([LIKE, LIKE, LIKE]),
    "t_rel": Signature([LIKE, LIKE, "%"]),
    "t_bounded": Signature([[LIKE], LIKE]),
    "vadd vsub": Signature([[LIKE], [LIKE]], [LIKE]),
    "seg": Signature([[LIKE], [LIKE]], LIKE),
    "vlen": Signature([[LIKE]], LIKE),
    "vdot": Signature([[LIKE], [TIMES]], LIKE),
    "vcross": Signature([[LIKE], [TIMES]], [LIKE]),
    "vscale": Signature([[LIKE], TIMES], [LIKE]),
    "qrot": Signature(["", [LIKE]], [LIKE]),
    "angle_deg yaw_delta_deg tilt_deg joint_lock_error_deg slip_limit": Signature((), "deg"),
    "is_tipped exceeds_slip": Signature(["", "deg"]),
    "min_friction": Signature((), "1"),
    "world_pos": Signature((), _POINT),
    "velocity": Signature((), ["m/s"]),
    "speed": Signature((), "m/s"),
    "distance": Signature((), "m"),
    "arrived": Signature(["", _POINT, "m"]),
    "raycast": Signature([_POINT, "", "m"], _HIT),
    "obstacle_ahead": Signature(["", "m"]),
    "ground_height terrain_height": Signature(["m", "m"], "m"),
    "on_ground": Signature(["m", "m"], _POINT),
    "list_entities all_of_type": Signature((), [_ENTITY]),
    "nearest": Signature([_POINT]),
    "entities_in_radius": Signature([_POINT, "m"]),
    "nearest_where farthest_where": Signature([_POINT], _ENTITY),
    "geolocation": Signature((), {"lat": "deg", "lon": "deg", "height": "m"}),
    "route_station": Signature((), STATION),
    "route_stations": Signature((), [STATION]),
    "route_points": Signature((), [_POINT]),
    "drive": Signature(["", "1", "1"]),
    "steer_to": Signature(["", _POINT], "1"),
    "nav_to drive_to": Signature(["", _POINT, "1", "m"]),
    "drive_route": Signature(["", "", "1", "m"]),
    "drive_between": Signature(["", "", "", "", "1", "m"]),
    "run_plan": Signature(["", [_POINT], "", "1", "m"]),
    "patrol engage_patrol": Signature(["", [_POINT], "1", "m", "s"]),
    "add_checkpoint": Signature(["", "m", "m", "m"]),
}
SIGNATURES: Mapping[str, Signature] = {name: it for names, it in _GROUPS.items() for name in names.split()}
# A command's parameters and its data.
COMMAND_SIGNATURES: Mapping[str, Signature] = {
    "Raycast": Signature([{"origin": _POINT, "max": "m"}], _HIT),
    **dict.fromkeys(("TerrainHeight", "GroundHeight"), Signature([{"x": "m", "z": "m"}], {"height": "m"})),
    "EngageAutopilot": Signature([{"throttle": "1"}]),
    "SetTimeTransport": Signature([{"rate": "1"}]),
}
# What `get` gives for a key that starts with one of these.
COMPONENTS: Mapping[str, Shape] = {
    "Transform": {"translation": _POINT},
    "LinearVelocity": ["m/s"],
    "AngularVelocity": ["rad/s"],
    "Mass": "kg",
    "WheelRaycast": {"spin_velocity": "rad/s", "wheel_radius": "m"},
    "SteeringActuator": {"output_angle": "rad"},
}


def units_in(shape: Shape) -> set[str]:
    if isinstance(shape, str):
        return {shape} - {LIKE, TIMES}
    return set[str]().union(*map(units_in, shape.values() if isinstance(shape, dict) else shape))
