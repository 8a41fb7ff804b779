import numpy as np
import pytest

from judged import judged_twin, ran
from luncosim_core.launch import Launch
from luncosim_runtime.run.setup import set_up
from luncosim_runtime.run.traction import Traction
from physics.stages import ground
from twins import over, program, run
from vehicles.rovers import CORNERS, Rover, commands, scene

SPEED = "port: /Rover.velocity_x, abs: true, take: max"


def limited(folder, rover, *others, measure=SPEED, files=None, until=0.5):
    text = scene(False, ground(), rover, *others)
    return judged_twin(folder, text, files or {}, "s.x <= 5 [m/s]", measure, until)


def scripted(folder, body, **given):
    files = {"drive.rhai": f'fn on_tick(me) {{ let r = find("/Rover"); let t = elapsed_seconds(); {body} }}'}
    return limited(folder, Rover().text(commands(**given)), program("Driver", "drive.rhai"), files=files)


def assert_doubted(row, why):
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


@pytest.mark.parametrize(("under", "status"), [([], "inconclusive"), ([ground()], "pass")])
def test_a_rover_whose_wheels_never_touch_keeps_no_speed_limit(tmp_path, under, status):
    text = scene(False, *under, Rover().text(commands(throttle=1)))
    assert ran(judged_twin(tmp_path, text, {}, "s.x <= 5 [m/s]", SPEED, 0.5)).status == status


@pytest.mark.parametrize(
    ("given", "window", "why"),
    [
        ({"throttle": 1, "brake": 1}, "", "only with its brake on"),
        ({"throttle": 1, "brake": 1}, ", from: 0.2 s", "only with its brake on"),
        ({"throttle": 1, "brake": 1}, ", while: /Rover.brake", ""),
        ({"throttle": 1, "brake": 1}, ", while: /Rover.inputs:brake", ""),
        ({"brake": 1}, "", ""),
        ({}, "", "nothing drove it"),
        ({"throttle": 0}, "", ""),
        ({"throttle": 80}, "", "throttle was 80, which acts as 1"),
        ({"throttle": 0.8, "steer": -30}, "", "steer was -30, which acts as -1"),
        ({"throttle": -1, "steer": 1}, "", ""),
    ],
)
def test_a_speed_limit_needs_a_rover_that_drove_as_told(tmp_path, given, window, why):
    assert_doubted(ran(limited(tmp_path, Rover().text(commands(**given)), measure=SPEED + window)), why)


def test_a_rover_that_rolls_downhill_needs_no_throttle(tmp_path):
    text = scene(False, ground(), Rover().text(), slope=0.3)
    assert ran(judged_twin(tmp_path, text, {}, "s.x <= 5 [m/s]", SPEED, 2)).status == "pass"


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ('set(r, "throttle", 1.0); if t > 0.2 { set(r, "brake", 0.0); }', ""),
        ('if t > 0.2 { set(r, "brake", 0.0); set(r, "throttle", 0.0); } else { set(r, "throttle", 1.0); }', "brake on"),
        ('set(r, "brake", 0.0); set(r, "throttle", if t > 0.2 { 80.0 } else { 40.0 });', "acts as 1"),
        ('set(r, "brake", 0.0); set(r, "throttle", 5.0 * (1.0 - get(r, "velocity_x")));', ""),
    ],
)
def test_a_script_must_release_the_brake_and_may_saturate_a_loop(tmp_path, body, why):
    assert_doubted(ran(scripted(tmp_path, body, brake=1)), why)


@pytest.mark.parametrize(
    ("supply", "constraint", "why"),
    [
        (0, "s.x <= 5 [m/s]", "no motor ever gave torque"),
        (0, "s.supply <= 0 implies s.x <= 5 [m/s]", ""),
        (0.5, "s.x <= 5 [m/s]", ""),
    ],
)
def test_dead_motors_keep_no_speed_limit_unless_that_is_the_test(tmp_path, supply, constraint, why):
    motors = over("Rover", *(over(f"Motor{it}", commands(supply=supply)) for it in CORNERS))
    files = {"rover.usda": '#usda 1.0\n(\nupAxis = "Y"\nmetersPerUnit = 1\n)\n' + Rover().text(commands(throttle=1))}
    measures = {"x": SPEED, "supply": "port: /Rover/MotorFL.supply, take: max"}
    twin = judged_twin(
        tmp_path, scene(False, ground(), motors), files, constraint, measures, 0.5, "attribute x; attribute supply;"
    )
    text = (twin / "scene.usda").read_text()
    (twin / "scene.usda").write_text(text.replace("upAxis", "subLayers = [@rover.usda@]\nupAxis", 1))
    assert_doubted(ran(twin), why)


def test_a_wheel_that_lands_after_a_case_has_ended_does_not_count_for_it(tmp_path):
    twin = limited(tmp_path, Rover().text(commands(throttle=1), height=1.0), until=2)
    model, case = (twin / "r.sysml").read_text(), (twin / "r.verify.yaml").read_text()
    (twin / "q.sysml").write_text(model.replace("package P", "package Early").replace("<R>", "<Q>"))
    early = case.replace("Trial", "Short").replace("[R]", "[Q]").replace("until: 2", "until: 0.3")
    (twin / "q.verify.yaml").write_text(early)
    rows = {row.id: row for row in run(twin).requirements}
    assert_doubted(rows["Q"], "no wheel ever bore a load")
    assert_doubted(rows["R"], "")


@pytest.mark.parametrize(("side", "why"), [("drive_left", "nothing takes /Rover.drive_right"), ("drive_right", "")])
def test_a_rover_that_is_steered_needs_both_sides_wired(tmp_path, side, why):
    rover = Rover().text(commands(throttle=0.5, steer=0.5)).replace("drive_right>", f"{side}>")
    assert_doubted(ran(limited(tmp_path, rover)), why)


def test_a_vehicle_is_doubted_until_the_same_tick_inside_a_stride(tmp_path):
    assembly = set_up(Launch(str(limited(tmp_path, Rover().text(commands(throttle=1)))))).assembly
    vehicle = next(it for it in assembly.mission.mechanics.vehicles if it.wheels)
    names = [port.info.name.removeprefix(vehicle.path) for port in assembly.ports]
    ticks, rows = np.array([0, 1, 100, 200]), np.zeros((4, len(names)))
    rows[2:], rows[:, [names.index(".inputs:brake")]] = 1, [[1], [1], [1], [0]]
    every, doubts = np.arange(201), []
    for own, values in ((ticks, rows), (every, np.column_stack([np.interp(every, ticks, it) for it in rows.T]))):
        traction = Traction(assembly, vehicle)
        traction.feed(own[:2], values[:2], [], {})
        traction.feed(own[2:], values[2:], [], {})
        doubts.append([traction.doubt(set(), end) for end in every])
    assert doubts[0] == doubts[1]
    assert "brake on" in doubts[0][2]
    assert not doubts[0][199]


@pytest.mark.parametrize(
    ("length", "window", "why"), [(4, "", "never touched again"), (4, ", to: 0.5 s", ""), (400, "", "")]
)
def test_a_rover_that_drives_off_the_edge_shows_nothing_from_then_on(tmp_path, length, window, why):
    text = scene(False, ground().replace("(400,", f"({length},"), Rover().text(commands(throttle=1)))
    assert_doubted(ran(judged_twin(tmp_path, text, {}, "s.x <= 99 [m/s]", SPEED + window, 5)), why)
