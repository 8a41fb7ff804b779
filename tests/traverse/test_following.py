"""A route follower against closed forms, at any tick."""

import math
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from judged import judged_twin, ran, verified
from luncosim_core.launch import Launch
from luncosim_runtime.record.reader import Record
from saving.restoring import assert_restores
from traverse.grounds import RADIUS, follower, hills, plane, power, site, task, twin, write_ground
from twins import prim, problems, run, samples, write_twin

ROVER = "/Site/Rover"
SLIP = "double2[] lunco:follower:slip = [(0, 0.05), (20, 0.45)]"
NORTH = "drive_to(me, [0, 0, -100], 1.0, 0.0)"
EVERY_TICK = {"/Clock.lunco:physics:everyTick": "true"}


def events(outcome, *names):
    with Record(Path(outcome.record)) as record:
        return [it for it in record.events() if it.name in names]


def rows_in(outcome):
    with Record(Path(outcome.record)) as record:
        return sum(len(rows) for _, rows in record.samples([0]))


def own(outcome, *names):
    return [outcome.ports[f"{ROVER}.{name}"] for name in names]


@pytest.mark.parametrize("tick", [1, 7, 300])
def test_time_distance_and_energy_on_a_plane_slope(tmp_path, tick):
    rover = follower(SLIP, power("double inputs:mass = 200", "double inputs:overhead = 5", battery=FLAT_VOLTS))
    outcome = run(twin(tmp_path, plane(10), NORTH, rover, tick=tick), 2100)
    angle, slip = math.radians(10), 0.25
    length = 100 / math.cos(angle)
    seconds = length / (0.1 * (1 - slip))
    assert own(outcome, "distance", "slope", "tilt", "pitch") == approx([length, angle, angle, angle], rel=1e-3)
    height = 100 * math.tan(angle) + 0.4 / math.cos(angle) - 100**2 / (2 * RADIUS)
    assert own(outcome, "position_x", "position_y", "position_z") == approx([0, height, -100], abs=2e-3)
    assert -0.1 < events(outcome, "TASK_COMPLETE")[0].time - seconds <= tick + 0.1
    joules = 200 * 1.62 * (math.sin(angle) + 0.15 * math.cos(angle)) * length / (1 - slip) / 0.6 + 5 * seconds
    assert (0.8 - outcome.ports[f"{ROVER}/Power/Battery.charge"]) * 20 * 3600 * 28 == approx(joules, rel=1e-3)


FLAT_VOLTS = [f"double inputs:{it}" for it in ("capacity = 20", "empty_voltage = 28", "full_voltage = 28")]
FLAT_VOLTS.append("double inputs:resistance = 0")


@pytest.mark.parametrize("tick", [1 / 60, 1, 240])
@pytest.mark.parametrize(
    "leg", ["drive_to(me, {0}, 1.0, 1.0)", "step(|| nav_to(me, {0}, 1.0, 1.0), || arrived(me, {0}, 1.0))"]
)
def test_it_turns_and_stops_at_the_radius_at_any_tick(tmp_path, tick, leg):
    steps = ", ".join(leg.format(point) for point in ("[5, 0.4, 0]", "[4, 0.4, 6]"))
    outcome = run(twin(tmp_path, plane(0), steps, follower(topSpeed=1, turnRateDeg=45), tick=tick), max(16, 3 * tick))
    assert own(outcome, "position_x", "position_z", "distance", "speed") == approx([4, 5, 9, 0], abs=1e-3)
    assert events(outcome, "TASK_COMPLETE")


@pytest.mark.parametrize("tick", [0.5, 9])
@pytest.mark.parametrize("throttle", [1, -1])
def test_steering_draws_a_circle(tmp_path, tick, throttle):
    outcome = run(twin(tmp_path, plane(0), f"once(|| drive(me, {throttle}, 0.5))", tick=tick), 72)
    diameter = 2 * 0.1 / math.radians(2.5)
    assert own(outcome, "position_x", "position_z") == approx([throttle * diameter, 0], abs=1e-3)
    assert own(outcome, "angvel_y", "distance") == approx([-math.radians(2.5), 7.2], rel=1e-4)


def test_a_slope_that_is_too_steep_stops_it_and_fails_the_task(tmp_path):
    outcome = run(twin(tmp_path, lambda _, north: np.maximum(north - 40, 0) * 0.6, NORTH, tick=60), 1200)
    (blocked,) = events(outcome, "drive.blocked")
    assert "its limit is 20" in blocked.value
    assert events(outcome, "TASK_FAILED")
    assert 39 < -outcome.ports[f"{ROVER}.position_z"] < 40.2
    assert samples(outcome)[f"{ROVER}.slope"].max() <= math.radians(20)


def test_a_flat_battery_stops_it(tmp_path):
    rover = follower(power(battery=["double inputs:capacity = 0.05"]))
    outcome = run(twin(tmp_path, plane(5), NORTH, rover), 1200)
    assert [it.value for it in events(outcome, "drive.blocked")] == ["its drive has no supply"]
    assert own(outcome, "speed", "blocked") == [0, 1]
    assert outcome.ports[f"{ROVER}/Power/Battery.voltage"] == approx(24.5, abs=0.1)


def test_it_goes_on_when_the_supply_returns(tmp_path):
    cut = 'seq([wait(100), once(|| set(me, "supply", 0)), wait(500), once(|| set(me, "supply", 1))])'
    outcome = run(twin(tmp_path, plane(0), f"par_all([{NORTH}, {cut}])", tick=10), 1600)
    found = events(outcome, "drive.blocked", "drive.resumed", "TASK_COMPLETE")
    assert [it.time for it in found] == approx([110, 610, 1505], abs=5)


@pytest.mark.parametrize(
    ("height", "kind"),
    [(lambda _, north: np.where(north == 60, np.nan, 0), "terrain-hole"), (plane(0), "terrain-edge")],
)
def test_holes_and_the_edge_are_faults(tmp_path, height, kind):
    outcome = run(twin(tmp_path, height, "once(|| drive(me, 1, 0))", tick=100), 4000)
    assert [it.code for it in outcome.diagnostics if it.severity == "error"] == [kind]


@pytest.mark.parametrize("tick", [1, 500])
def test_a_zone_is_met_even_within_one_tick(tmp_path, tick):
    place = "double3 xformOp:translate = (0, 0, -20)", 'uniform token[] xformOpOrder = ["xformOp:translate"]'
    zone = prim("Mark", *place, 'string lunco:triggerZone = "mark"', "bool lunco:waypoint = true", kind="Sphere")
    outcome = run(twin(tmp_path, plane(0), NORTH, follower(), zone, tick=tick), 500)
    found = events(outcome, "enter:mark", "waypoint.reached", "exit:mark")
    half = math.sqrt((1 + math.sqrt(0.5)) ** 2 - 0.4**2)
    ticks = [math.ceil((20 + side * half) / 0.1 / tick) for side in (-1, -1, 1)]
    assert [(it.name, it.tick) for it in found] == list(
        zip(["enter:mark", "waypoint.reached", "exit:mark"], ticks, strict=True)
    )


def test_what_it_carries_tilts_with_it(tmp_path):
    probe = prim("Deck", kind="Xform", meta='prepend apiSchemas = ["LunCoEnvironmentProbeAPI"]')
    rover = follower(probe, turnRateDeg=30)
    ports = run(twin(tmp_path, lambda east, _: east * 0.2, "drive_to(me, [9, 0, 0], 1, 0)", rover), 200).ports
    azimuth, elevation = ports[f"{ROVER}/Deck.sun_azimuth"], ports[f"{ROVER}/Deck.sun_elevation"]
    sun = [math.cos(elevation) * math.sin(azimuth), math.sin(elevation)]
    assert ports[f"{ROVER}/Deck.sun_mount_y"] == approx(np.dot(sun, [-0.2, 1]) / math.hypot(0.2, 1), abs=1e-3)
    assert ports[f"{ROVER}.yaw"] == approx(-math.pi / 2, abs=1e-3)


ROUTE = prim("Route", "double2[] lunco:route:latLon = [(0.001, 0), (0.003, 0.004), (-0.002, 0.001)]")


def test_strides_give_what_ticks_give(tmp_path):
    steps = "drive_to(me, [0, 0, -91], 1.0, 2.0)"
    folder = twin(tmp_path, hills, steps, follower(SLIP, power(), topSpeed=0.025), tick=1)
    strode, ticked = run(folder, 6000), run(folder, 6000, values=EVERY_TICK)
    assert events(strode, "TASK_COMPLETE") == events(ticked, "TASK_COMPLETE") != []
    for name in (f"{ROVER}.distance", f"{ROVER}.position_x", f"{ROVER}/Power/Battery.charge"):
        assert strode.ports[name] == approx(ticked.ports[name], rel=1e-5)
    assert rows_in(strode) - 1024 < (events(strode, "TASK_COMPLETE")[0].tick - 1024) / 2


def test_the_autopilot_drives_it_in_strides(tmp_path):
    steps = "wait(1100), once(|| engage_patrol(me, [[0, 0.4, -100], [80, 0.4, -100]], 1.0, 1.0, 0.0))"
    outcome = run(twin(tmp_path, plane(0), steps), 3000)
    assert own(outcome, "distance") == approx([190], abs=10)
    assert rows_in(outcome) < 1024 + 400


def test_it_goes_on_from_saved_state_with_the_same_bits(tmp_path):
    steps = 'wait(1000), drive_between(me, "/Site/Route", 0, 2, 1.0, 2.0)'
    folder = twin(tmp_path, hills, steps, follower(SLIP, power()), ROUTE)
    assert_restores(Launch(str(folder), 3700), [1010, 1200, 2100, 2680])


def limited(folder, height, steps, constraint, measure, tick=1):
    write_ground(folder, height)
    attribute = "attribute x;"
    return judged_twin(folder, site(follower(), tick=tick), task(steps), constraint, measure, "1200 s", attribute)


@pytest.mark.parametrize(("limit", "status"), [(0.25, "fail"), (0.35, "pass")])
def test_the_steepest_slope_between_two_samples_counts(tmp_path, limit, status):
    def step(_east, north):
        return np.clip(north - 20, 0, 4) * 0.3

    result = verified(
        limited(tmp_path, step, NORTH, f"s.x <= {limit} [rad]", f"port: {ROVER}.slope, take: max", tick=600)
    )
    assert result.status == status


@pytest.mark.parametrize(("port", "unit"), [("speed", "[m/s]"), ("slope", "[rad]")])
@pytest.mark.parametrize("steps", ["wait(5)", "once(|| brake(me))", f'once(|| set(me, "supply", 0)), {NORTH}'])
def test_one_that_never_moved_passes_no_limit(tmp_path, port, unit, steps):
    result = ran(limited(tmp_path, plane(3), steps, f"s.x <= 0.2 {unit}", f"port: {ROVER}.{port}, take: max", tick=10))
    assert result.status == "inconclusive"


def test_one_that_drove_passes(tmp_path):
    assert (
        ran(limited(tmp_path, plane(3), NORTH, "s.x <= 0.2 [m/s]", f"port: {ROVER}.speed, take: max", tick=10)).status
        == "pass"
    )


BODY = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]'
FAR = "double3 xformOp:translate = (900, 0, 0)", 'uniform token[] xformOpOrder = ["xformOp:translate"]'


@pytest.mark.parametrize(
    ("prims", "code", "line"),
    [
        ([follower(maxSlopeDeg=0.35)], "bad-value", "maxSlopeDeg = 0.35"),
        ([follower(topSpeed=None)], "bad-value", '"Rover"'),
        ([follower(topspeed=1)], "unknown-attribute", "topspeed"),
        ([follower("double2[] lunco:follower:slip = [(0, 5), (15, 40)]")], "bad-value", ":slip"),
        ([follower("double2[] lunco:follower:slip = [(0, 0.05), (0.26, 0.4)]")], "bad-value", ":slip"),
        ([follower(turnRateDeg=0.087)], "bad-value", "turnRateDeg"),
        ([follower(power().replace("outputs:wheel_speed", "outputs:speed"))], "bad-wire", "inputs:wheel_speed"),
        ([follower(power().replace("outputs:climb", "outputs:slope"))], "bad-wire", "inputs:climb"),
        ([follower(power("double inputs:mass = 9", "double inputs:gravity = 9.81"))], "bad-value", "inputs:gravity"),
        ([follower(*FAR)], "terrain-edge", '"Rover"'),
        ([follower(prim("Arm", kind="Cube", meta=BODY))], "bad-value", '"Rover"'),
        ([follower(prim("Eye", kind="Xform", meta='prepend apiSchemas = ["LunCoRaycastAPI"]'))], "unsupported", "Eye"),
        ([follower(), prim("Tie", f"rel physics:body1 = <{ROVER}>", kind="PhysicsFixedJoint")], "unsupported", "Tie"),
    ],
)
def test_refusals(tmp_path, capsys, prims, code, line):
    found = problems(capsys, twin(tmp_path, plane(0), "wait(1)", *prims))
    assert any(its == code and line in text for its, _, text in found), found


def test_it_needs_terrain(tmp_path, capsys):
    assert [code for code, *_ in problems(capsys, write_twin(tmp_path, follower(script=False)))] == ["unsupported"]


def test_a_drive_that_was_cut_short_passes_no_slope_limit(tmp_path):
    steps, measure = "once(|| drive(me, 1, 0))", f"port: {ROVER}.slope, take: max"
    result = ran(limited(tmp_path, lambda _, north: np.maximum(north - 40, 0), steps, "s.x <= 0.4 [rad]", measure, 60))
    assert result.status == "inconclusive"
    assert "the slope ahead" in result.reason


def test_a_timeline_drives_it(tmp_path):
    steps = "seq(compile_timeline([#{move_to: [0, 0.4, -10], radius: 1.0}]))"
    assert own(run(twin(tmp_path, plane(0), steps, tick=30), 120), "position_z") == approx([-9], abs=1e-3)
