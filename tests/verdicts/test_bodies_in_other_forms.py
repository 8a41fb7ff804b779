"""A floor that the ground keeps, a landing yet to come, a radius on one side and a control that nothing takes."""

import pytest

from judged import judged_twin, ran
from luncosim_core.diagnostics import InputError
from twins import program, write_twin
from verification.test_origins import GROUND, RAY, ball

COPY = 'def Scope "Alt" {\n float inputs:h.connect = </B.outputs:position_y>\n}\n'
CONTROLS = 'def Scope "Controls" {\n def Scope "t" {\n string lunco:port = "throttle"\n}\n}\n'
SET = 'fn on_start(me) { set(find("/B"), "throttle", 1.0); }'


def says(twin, why):
    """No reason means that it passes."""
    row = ran(twin)
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


def worded(folder, scene, text, criterion, measure, more=""):
    case = f"case: C\nscene: scene.usda\nuntil: 1\n{more}criteria:\n  R1: {criterion}\nmeasures:\n  {measure}"
    files = {"r.sysml": f"package P {{ requirement <'R1'> r {{ doc /* {text} */ }} }}", "c.verify.yaml": case}
    return write_twin(folder, scene, files)


@pytest.mark.parametrize(
    ("ground", "constraint", "port", "why"),
    [
        (GROUND, "s.x >= 0 [m]", "/B.position_y", "never below about 0.5 m"),
        (GROUND, "s.x > 30 [cm]", "/B.position_y, take: min", "never below about 0.5 m"),
        (GROUND, "s.x - 0.3 [m] > 0 [m]", "/B.position_y, take: last", "never below about 0.5 m"),
        (GROUND + COPY, "s.x >= 0 [m]", "/Alt.h", "never below about 0.5 m"),
        (GROUND, "s.x >= 0 [m]", "/B/Ray.ray_distance", "cannot be negative"),
        (GROUND, "s.x >= 0 [kg]", "/B.mass", "cannot be negative"),
        (GROUND, "s.x >= -1", "/B.quat_w", "never below about -1"),
        (GROUND, "s.x >= 0.5 [m]", "/B.position_y", ""),
        (GROUND, "s.x >= 0 [m] and s.x <= 6 [m]", "/B.position_y", ""),
        ("", "s.x >= 0 [m]", "/B.position_y", ""),
    ],
)
def test_a_floor_that_physics_keeps(tmp_path, ground, constraint, port, why):
    says(judged_twin(tmp_path, ball(5, RAY, gravity=1.62) + ground, {}, constraint, f"port: {port}", 0.5), why)


@pytest.mark.parametrize(
    ("height", "key", "measure", "more", "why"),
    [
        (50, "landingSpeed", "speed, take: max", "", "still closing on /G"),
        (50, "impactSpeed", "velocity_y, abs: true, take: last, to: 0.8", "", "still closing on /G"),
        (50, "landingSpeed", "speed, take: max", "complete_on: until\n", ""),
        (50, "speed", "speed, take: max", "", ""),
        (0.8, "landingSpeed", "speed, take: max", "", ""),
    ],
)
def test_a_landing_speed_needs_a_landing(tmp_path, height, key, measure, more, why):
    scene = ball(height, gravity=1.62) + GROUND
    says(worded(tmp_path, scene, "Be slow.", f"{key} <= 4 m/s", f"{key}: {{port: /B.{measure}}}", more), why)


@pytest.mark.parametrize(
    ("text", "key", "limit", "measure"),
    [
        ("It shall land at no more than 4 m/s.", "v", "4 m/s", "speed"),
        ("Be slow.", "landingSpeed", "4 m/s", "velocity_y"),
        ("Be upright.", "landingTilt", "4 deg", "roll, take: last"),
    ],
)
def test_so_does_a_landing_in_other_terms(tmp_path, text, key, limit, measure):
    scene = ball(50, gravity=1.62) + GROUND
    says(worded(tmp_path, scene, text, f"abs({key}) <= {limit}", f"{key}: {{port: /B.{measure}}}"), "still closing")


@pytest.mark.parametrize(
    ("text", "criterion", "velocity", "why"),
    [
        ("It shall stay within 2 m of its start.", "d <= 2 m", (0, 0, -3), "positive"),
        ("It shall stay within 2 m of its start.", "d >= -2 m", (0, 0, 3), "other direction"),
        ("It shall stay within 2 m of its start.", "abs(d) <= 2 m", (3, 0, 0.1), "leaves out /B.position_x"),
        ("It shall stay within 2 m of its start.", "d <= 2 m", (0, 0, -1), ""),
        ("It shall stay within 2 m of its track.", "abs(d) <= 2 m", (3, 0, 0.1), ""),
    ],
)
def test_a_radius_has_every_side(tmp_path, text, criterion, velocity, why):
    says(worded(tmp_path, ball(0, velocity=velocity), text, criterion, "d: {port: /B.position_z}"), why)


@pytest.mark.parametrize(("velocity", "why"), [(0.3, "never positive"), (1, "")])
def test_a_jitter_is_no_test_of_a_ceiling(tmp_path, velocity, why):
    scene = ball(0, "float inputs:force_z = -80", velocity=(0, 0, velocity))
    says(judged_twin(tmp_path, scene, {}, "s.x <= 2 [m]", "port: /B.position_z", 1), why)


def commanded(folder, inside, script, schema=""):
    scene = ball(0, inside, velocity=(0.1, 0, 0)).replace('"PhysicsMassAPI"', f'"PhysicsMassAPI"{schema}')
    scene += program("P", "p.rhai") if script else ""
    return judged_twin(folder, scene, {"p.rhai": script}, "s.x <= 1 [m/s]", "port: /B.speed", 0.5)


@pytest.mark.parametrize(
    ("inside", "script", "why"),
    [
        ("", 'fn on_start(me) { for it in ["/B"] { set(find(it), "throttle", 1.0); } }', "nothing takes"),
        ("float inputs:throttle = 1", "", "nothing takes"),
        ("", "", ""),
        ("float inputs:force_x.connect = </B.inputs:throttle>", SET, ""),
        ("float inputs:phase", 'fn on_start(me) { set(find("/B"), "phase", 1.0); }', ""),
    ],
)
def test_a_control_that_nothing_takes_makes_no_pass(tmp_path, inside, script, why):
    says(commanded(tmp_path, f"{inside}\n{CONTROLS}", script), why)


@pytest.mark.parametrize(("inside", "schema"), [(CONTROLS, ""), ("", ', "PhysxVehicleTankDifferentialAPI"')])
def test_a_plain_set_of_one_is_refused(tmp_path, inside, schema):
    with pytest.raises(InputError, match=r"/B\.throttle, a control that nothing takes"):
        ran(commanded(tmp_path, inside, SET, schema))


def test_a_set_that_misses_the_model_below_is_refused(tmp_path):
    scene = f'def Xform "Box" {{\n float inputs:power\n{program("H", "H.mo", "float inputs:power = 1")}}}\n'
    files = {
        "H.mo": "model H input Real power; output Real y; equation y = 2 * power; end H;",
        "p.rhai": 'fn on_start(me) { set(find("/Box"), "power", 80.0); }',
    }
    with pytest.raises(InputError, match=r"does not reach /Box/H\.power"):
        ran(judged_twin(tmp_path, scene + program("P", "p.rhai"), files, "s.x <= 5", "port: /Box/H.y", 0.5))
