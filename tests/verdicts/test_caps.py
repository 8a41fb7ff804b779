"""Passes on a port that physics held back, or that shows a part of what is limited, beside their sound twins."""

import re

import pytest

from judged import ran
from physics.stages import ball, box, drive, ground, joint, limits, moving, program, world
from physics.test_space import applying
from traverse.grounds import follower, plane, site, task, write_ground
from twins import command, write_twin
from verdicts.test_blind_readings import says
from verdicts.test_unheeded_values import rover, space


@pytest.mark.parametrize(("most", "limit", "why"), [(10, 12, "the maxForce of /J"), (10, 10, "maxForce"), (40, 50, "")])
def test_a_saturated_drive_shows_no_ceiling_on_its_force(tmp_path, most, limit, why):
    hoist = joint("Prismatic", "", "B", drive("linear", stiffness=1000, damping=200, maxForce=most), axis="Y")
    says(tmp_path, why, space(box("B"), hoist), f"s.x <= {limit} [N]", "port: /J.force, abs: true")


@pytest.mark.parametrize(
    ("stop", "constraint", "why"),
    [
        (0.2, "s.x >= -300 [mm]", "the stop of /J"),
        (0.2, "s.x >= -0.21 [m] and s.x <= -0.19 [m]", ""),
        (1, "s.x >= -2 [m]", ""),
    ],
)
def test_a_stop_shows_no_limit_beyond_it(tmp_path, stop, constraint, why):
    scene = space(box("B"), joint("Prismatic", "", "B", limits(-stop, stop), axis="Y"))
    says(tmp_path, why, scene, constraint, "port: /J.displacement, take: last")


@pytest.mark.parametrize(("free", "why"), [(900, "stall torque"), (9, "")])
def test_a_stall_counts_only_if_the_motor_never_got_going(tmp_path, free, why):
    scene = rover().replace("noLoadSpeed = 9", f"noLoadSpeed = {free}")
    says(tmp_path, why, scene, "s.x <= 4 [N*m]", "port: /R/M0.torque")


@pytest.mark.parametrize(("most", "why"), [(2, "the maxOutputTorque of /R/Gears"), (50, "")])
def test_a_gearbox_caps_a_motor_that_got_going(tmp_path, most, why):
    gears = f"""def Xform "Gears" (prepend apiSchemas = ["LunCoGearboxAPI"]) {{
        float inputs:torque.connect = </R/M0.outputs:torque>
        float lunco:gearbox:ratio = 1
        float lunco:gearbox:efficiency = 1
        float lunco:gearbox:maxOutputTorque = {most}
    }}\n"""
    scene = re.sub(r'(?=def \w+ "M0")', gears, rover())
    says(tmp_path, why, scene, "s.x <= 4 [N*m]", "port: /R/Gears.torque")


@pytest.mark.parametrize(("limit", "why"), [(42, "leaves out the 50 kg"), (61, "")])
def test_a_mass_has_the_bodies_joined_under_it(tmp_path, limit, why):
    scene = space(box("B", box("Tank", mass=50, at=(0, 2, 0))), joint("Fixed", "B", "B/Tank", anchors=[(0, 2, 0)]))
    says(tmp_path, why, scene, f"s.x <= {limit} [kg]", "port: /B.mass, take: first")


def test_a_state_is_always_valid(tmp_path):
    says(tmp_path, "cannot change", space(box("B")), "s.x >= 1", "port: /B.state_valid")


@pytest.mark.parametrize(("stop", "why"), [(1.5708, "written in radians"), (1.5, "")])
def test_stops_are_in_degrees(tmp_path, stop, why):
    hinge = joint("Revolute", "", "B", limits(-stop, stop), axis="Z", anchors=[(0, 0, 0), (-2, 0, 0)])
    says(tmp_path, why, space(box("B", at=(2, 0, 0)), hinge), "s.x <= 0.5 [rad/s]", "port: /J.velocity, abs: true")


@pytest.mark.parametrize(("wire", "why"), [("", "kept its 10 kg"), ("float inputs:mass.connect = </E.outputs:m>", "")])
def test_a_body_loses_the_mass_that_its_engine_burns(tmp_path, wire, why):
    model = 'model E output Real m(unit="kg", start=10, fixed=true); output Real f(unit="N") = 20;'
    scene = space(box("B", "float inputs:force_y.connect = </E.outputs:f>", wire), program("E", "E.mo"))
    says(tmp_path, why, scene, "s.x <= 5 [m/s]", "port: /B.speed", **{"E.mo": f"{model} equation der(m) = -1; end E;"})


@pytest.mark.parametrize(
    ("text", "port", "limit", "status"),
    [
        ("It shall stay within 2 m of its start.", "position_x", "2 m", "inconclusive"),
        ("It shall stay within 2 m along X.", "position_x", "2 m", "pass"),
        ("It shall stay within 9 m of its start.", "position_x", "9 m", "pass"),
        ("Shock shall be at most 5 m/s2.", "acceleration_x", "5 m/s2", "inconclusive"),
        ("Horizontal shock shall be at most 5 m/s2.", "acceleration_x", "5 m/s2", "pass"),
    ],
)
def test_a_component_that_stayed_at_zero_stands_for_no_other(tmp_path, text, port, limit, status):
    start = moving(0, 0, 3) if port == "position_x" else moving(0, -2)
    case = (
        f"case: C\nscene: scene.usda\nuntil: 1\ncriteria:\n  R1: abs(x) <= {limit}\nmeasures:\n  x: {{port: /B.{port}}}"
    )
    files = {"r.sysml": f"package P {{ requirement <'R1'> r {{ doc /* {text} */ }} }}", "c.verify.yaml": case}
    row = ran(write_twin(tmp_path, space(ground(), ball("B", start, at=(0, 1.5, 0))), files))
    assert (row.status, "leaves out" in row.reason) == (status, status != "pass"), row.reason


@pytest.mark.parametrize(("turn", "is_named"), [("(0.7071, 0, 0, 0.7071)", True), ("(1, 0, 0, 0)", False)])
def test_principal_axes_need_moments(tmp_path, capsys, turn, is_named):
    twin = write_twin(tmp_path, world(box("B", f"quatf physics:principalAxes = {turn}")), {})
    assert ("principalAxes turns nothing" in str(command(capsys, "check", twin))) == is_named


@pytest.mark.parametrize("constraint", ["1.1 * s.x <= 12 [N]", "12 [N] - s.x >= 1 [N]", "s.x / 12 [N] <= 1"])
def test_a_cap_shows_through_a_formula_in_the_plane(tmp_path, constraint):
    hoist = joint("Prismatic", "", "B", drive("linear", stiffness=1000, maxForce=10), axis="Y")
    says(tmp_path, "the maxForce of /J", world(box("B"), hoist), constraint, "port: /J.force")


@pytest.mark.parametrize(("gives_at", "why"), [(1000, "the yield force of /J"), (9000, "")])
def test_a_strut_that_yields_shows_no_ceiling_on_its_force(tmp_path, gives_at, why):
    values = {"stiffness": 1e5, "damping": 0, "yieldForce": gives_at, "maxForce": 20_000}
    lines = (f"float lunco:prismaticSuspension:{name} = {value}" for name, value in values.items())
    strut = applying("LunCoPrismaticSuspensionAPI", joint("Prismatic", "", "B", *lines, axis="Y"))
    scene = space(ball("B", moving(0, -1), mass=100), strut)
    says(tmp_path, why, scene, "s.x <= 10000 [N]", "port: /J.force, abs: true")


@pytest.mark.parametrize(("steer", "why"), [(1.0, "the turn rate of /Site/Rover"), (0.5, "")])
def test_a_follower_at_full_steer_shows_no_ceiling_on_its_turn(tmp_path, steer, why):
    write_ground(tmp_path, plane(0))
    scene, files = site(follower(), tick=0.25), task(f"once(|| drive(me, 0.5, {steer}))")
    says(tmp_path, why, scene, "s.x <= 0.2 [rad/s]", "port: /Site/Rover.angvel_y, abs: true", **files)


@pytest.mark.parametrize(
    ("dry", "equation", "measure", "why"),
    [
        (100, "left", "speed", "began at 10 kg, in place of the 100"),
        (100, "left", "mass, take: first", "began at 10 kg, in place of the 100"),
        (100, "full", "speed", "in place of the 100"),
        (100, "dry + left", "speed", ""),
        (110, "dry + left", "speed", ""),
        (100, "dry + full", "speed", ""),
    ],
)
def test_a_wire_does_not_add_to_an_authored_mass(tmp_path, dry, equation, measure, why):
    model = f"""model E parameter Real dry(unit="kg") = 100; Real left(unit="kg", start=10, fixed=true);
        parameter Real full(unit="kg") = 300;
        output Real m(unit="kg") = {equation}; output Real f(unit="N") = 20; equation der(left) = -1; end E;"""
    wires = "float inputs:force_y.connect = </E.outputs:f>", "float inputs:mass.connect = </E.outputs:m>"
    scene, limit = space(box("B", *wires, mass=dry), program("E", "E.mo")), "m/s" if measure == "speed" else "kg"
    says(tmp_path, why, scene, f"s.x <= 50 [{limit}]", f"port: /B.{measure}", **{"E.mo": model})


@pytest.mark.parametrize(("moment", "why"), [(1, "of its physics:diagonalInertia"), (21, "")])
def test_nor_to_an_authored_inertia(tmp_path, moment, why):
    lines = "float3 physics:diagonalInertia = (20, 20, 20)", "float inputs:inertia_zz.connect = </E.outputs:j>"
    scene = space(box("B", *lines, "float inputs:torque_z = 1"), program("E", "E.mo"))
    model = f'model E output Real j(unit="kg.m2") = {moment}; end E;'
    says(tmp_path, why, scene, "s.x <= 5 [rad/s]", "port: /B.angvel_z", **{"E.mo": model})
