"""The shipped rover on its wheels, against the follower in its place."""

import math

import numpy as np
import pytest
from pytest import approx

from luncosim_core.launch import Launch
from saving.restoring import assert_restores
from traverse.grounds import follower, hills, plane, power, twin
from traverse.test_following import ROVER, events, own, rows_in
from twins import over, prim, program, run, samples
from vehicles.rovers import ACKERMANN, SKID, Rover

PART = 'prepend references = @lunco://components/rover-3d.usda@\nprepend apiSchemas = ["LunCoRouteFollowerAPI"]'
TICK = 0.04
FOLLOW, ROLL = 'once(|| hand_over(me, "follower"))', 'once(|| hand_over(me, "wheels"))'
PARK = "once(|| brake(me)), wait(1)"


def wheeled(height=0.41):
    return prim(
        "Rover",
        "double lunco:follower:turnRateDeg = 20",
        "double lunco:follower:maxSlopeDeg = 25",
        f"double3 xformOp:translate = (0, {height}, 0)",
        'uniform token[] xformOpOrder = ["xformOp:translate"]',
        over("Antenna", "bool lunco:linkNode = false", meta="active = false"),
        over("Power", over("Radio", "float inputs:link.connect = None", "float inputs:link = 0")),
        program("Plan", "plan.rhai"),
        kind="Xform",
        meta=PART,
    )


def north(metres, throttle=0.8):
    return f"drive_to(me, [0, {float(hills(0, metres)) + 0.4}, {-metres}], {throttle}, 0.5)"


def drive_energy(outcome):
    ports = samples(outcome)
    motors = sum(values for name, values in ports.items() if name.endswith(("Motor.power", "Drive.power")))
    return np.trapezoid(motors, ports["time"])


def test_over_200_m_of_slopes_both_followers_use_the_energy_that_the_wheels_use(tmp_path):
    leg = f"{PARK}, {north(200)}"
    rolled = run(twin(tmp_path / "rolled", hills, leg, wheeled(), tick=TICK), 220)
    handed = run(twin(tmp_path / "handed", hills, f"{PARK}, {FOLLOW}, {north(200)}", wheeled(), tick=TICK), 220)
    (took,), (follower_took,) = ([it.time - 1 for it in events(each, "TASK_COMPLETE")] for each in (rolled, handed))
    assert follower_took == approx(took, rel=0.05)
    assert own(handed, "distance") == approx(own(rolled, "distance"), rel=0.01)
    assert drive_energy(handed) == approx(drive_energy(rolled), rel=0.1)
    # From the rover's own files: four wheels of 0.2 m, gears of 100 at 60%, motors of 1.5 Ohm and 0.04 N.m/A.
    parts = {"mass": 100, "rolling_resistance": 0, "drag": 4 * 0.49 / 0.2**2, "efficiency": 0.6}
    parts["winding_loss"] = 1.5 * (0.2 / (100 * 0.6 * 0.04)) ** 2 / 4
    speed = own(rolled, "distance")[0] / took
    alone = follower(power(*(f"double inputs:{name} = {it}" for name, it in parts.items())), topSpeed=speed)
    rated = run(twin(tmp_path / "rated", hills, north(200, 1.0), alone), 220)
    assert drive_energy(rated) == approx(drive_energy(rolled), rel=0.1)


def test_its_steady_speed_on_a_plane_slope_is_the_wheels(tmp_path):
    steps = f"once(|| drive(me, 0.6, 0)), wait(8), {FOLLOW}"
    ports = samples(run(twin(tmp_path, plane(8), steps, wheeled(0.45), tick=TICK), 9))
    for name in (".speed", ".slip", ".slope", ".climb", "/FrontLeft/Wheel.spin", "/Power/Battery.power"):
        assert ports[ROVER + name][-1] == approx(ports[ROVER + name][197], rel=0.02), name
    assert ports[f"{ROVER}.following"][[197, -1]].tolist() == [0, 1]


THERE_AND_BACK = (
    f"{PARK}, {north(2)}, {FOLLOW}, drive_to(me, [30, 0, -40], 0.5, 3), {ROLL}, wait(1), "
    "once(|| drive(me, 0.5, 0)), wait(3), once(|| brake(me))"
)


def test_it_keeps_its_pose_its_distance_and_its_battery(tmp_path):
    outcome = run(twin(tmp_path, hills, THERE_AND_BACK, wheeled(), tick=TICK), 100)
    assert events(outcome, "TASK_COMPLETE")
    ports = samples(outcome)
    for name, most in {".position_x": 0.07, ".position_y": 0.07, ".yaw": 0.02, ".distance": 0.07}.items():
        assert np.abs(np.diff(ports[ROVER + name])).max() < most, name
    assert np.abs(np.diff(ports[f"{ROVER}/Power/Battery.charge"])).max() < 1e-4
    over, back = np.flatnonzero(np.diff(ports[f"{ROVER}.following"])) + 1
    assert ports[f"{ROVER}.speed"][back : back + 20].max() < 0.1
    assert 1 < ports[f"{ROVER}.distance"][-1] - ports[f"{ROVER}.distance"][back] < 2.5
    assert ports[f"{ROVER}.distance"][back] == approx(1.5 + math.hypot(30, 38.5) - 3, abs=1.5)
    assert ports[f"{ROVER}/FrontLeft/Motor.power"][over + 200 : back].mean() > 2


def test_it_takes_strides_while_it_follows_and_can_be_restored(tmp_path):
    steps = f"{PARK}, {FOLLOW}, wait(1), drive_to(me, [0, 0, -40], 0.1, 0), {ROLL}"
    folder = twin(tmp_path, plane(0), steps, wheeled(), tick=TICK)
    outcome = assert_restores(Launch(str(folder), 339), [10, 4000])
    assert own(outcome, "following", "position_z") == approx([0, -40], abs=0.1)
    assert rows_in(outcome) < outcome.ticks / 2


@pytest.mark.parametrize("law", [SKID, ACKERMANN])
def test_hinged_wheels_go_with_it_and_it_drives_on_there(tmp_path, law):
    own_lines = "double lunco:follower:turnRateDeg = 20", "double lunco:follower:maxSlopeDeg = 25"
    lock = "float physxVehicleAckermannSteering:maxSteerAngle = 0.5" * (law == ACKERMANN)
    text = Rover(physical=True, law=law).text(*own_lines, lock, program("Plan", "plan.rhai"))
    text = text.replace(repr(law), f"{law!r}, 'LunCoRouteFollowerAPI'").replace("</Rover", f"<{ROVER}")
    steps = f"{PARK}, {FOLLOW}, drive_to(me, [0, 0, -20], 1, 1), {ROLL}, once(|| drive(me, 0.5, 0))"
    outcome = run(twin(tmp_path, plane(0), steps, text, tick=TICK), 19)
    x, y, z = own(outcome, "position_x", "position_y", "position_z")
    assert (x, y) == approx((0, 0.25), abs=0.05)
    assert -23 < z < -20
    wheel = [outcome.ports[f"{ROVER}/FL.position_{axis}"] for axis in "xz"]
    assert wheel == approx([x - 0.8, z - 1], abs=0.03)


def test_an_operator_hands_it_over(tmp_path):
    command = 30, "HandOver", {"vessel": ROVER, "to": "follower"}
    outcome = assert_restores(Launch(str(twin(tmp_path, plane(0), PARK, wheeled(), tick=TICK)), 2), [20], [command])
    assert own(outcome, "following") == [1]


@pytest.mark.parametrize(
    ("height", "steps", "words"),
    [
        (3, FOLLOW, "does not stand on the terrain"),
        (0.41, f'once(|| set(me, "force_x", 5)), {FOLLOW}', "feels no load"),
        (0.41, f'{FOLLOW}, wait(0.1), once(|| set(me, "force_x", 5))', "force_x changed while it follows"),
        (0.41, 'once(|| hand_over(me, "folower"))', "folower"),
    ],
)
def test_what_a_follower_cannot_do_is_refused(tmp_path, height, steps, words):
    outcome = run(twin(tmp_path, plane(0), steps, wheeled(height), tick=TICK), 0.5)
    assert outcome.status == "fault"
    assert any(words in it.message for it in outcome.diagnostics)
