"""One cause gives one error, repeats are grouped, and what a message advises is right."""

import re

import pytest

from luncosim_core.diagnostics import nearest
from twins import HEADER, MODELS, MOON, command, line_of, over, prim, problems, program, run, ticking, wire, write_twin

ELECTRICAL = "lunco://models/Lunar/Electrical"
BATTERY = program("B", f"{ELECTRICAL}/Battery.mo")
JOINED = "token connectors:p.connect = </N/B.connectors:p>"
RAMP = program("R", "Ramp.mo")


def network(*members):
    meta = 'prepend apiSchemas = ["CollectionAPI:components"]'
    return prim("N", "rel collection:components:includes = </N>", *members, meta=meta)


def motor(*lines, torque="double inputs:shaft_torque = 0"):
    return program("L", f"{ELECTRICAL}/DriveMotor.mo", torque, "double inputs:speed = 2", *lines)


def body(name, *lines, schemas=""):
    meta = f'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"{schemas}]'
    return prim(name, *lines, kind="Cube", meta=meta)


def errors(capsys, *words):
    return [it for it in command(capsys, "check", *words)[1]["diagnostics"] if it["severity"] == "error"]


@pytest.mark.parametrize(
    ("scene", "code"),
    [
        (RAMP + program("G", "Gain.mo", wire("inputs:uu", "/R.outputs:y")), "unknown-input"),
        (program("G", "Gain.mo", "double u = 1"), "unknown-attribute"),
        (network(program("B", f"{ELECTRICAL}/Batery.mo"), motor(JOINED)), "missing-asset"),
        (ticking(-1) + program("R", "Ramp.mo", "double lunco:program:communicationPeriod = 0.025"), "bad-value"),
    ],
)
def test_one_cause_gives_one_error(tmp_path, capsys, scene, code):
    assert [found for found, *_ in problems(capsys, write_twin(tmp_path, scene, MODELS))] == [code]


def test_allowing_a_cause_shows_what_followed_from_it(tmp_path, capsys):
    folder = write_twin(tmp_path, program("G", "Gain.mo", "double inputs:uu = 1"), MODELS)
    assert [code for code, *_ in problems(capsys, folder, "--allow", "unknown-input")] == ["unconnected-input"]


def test_repeats_are_grouped(tmp_path, capsys):
    scene = "".join(body(f"B{at}", "float physics:wobble = 1") for at in range(35))
    many, other = errors(capsys, write_twin(tmp_path, scene + body("C", "float physics:shine = 1")))
    assert re.search(r"^/B0\..*35 like this: also /B1 at scene.usda:\d+, /B2 .*/B3 .* and 31 more", many["message"])
    assert line_of(many) == "float physics:wobble = 1"
    assert line_of(other) == "float physics:shine = 1"


def test_a_quoted_deletion_works(tmp_path, capsys):
    part = HEADER + body("A", schemas=', "SpringAPI:left", "SpringAPI:right"')
    header = HEADER.replace("(\n", "(\n    subLayers = [@part.usda@]\n")
    (found,) = errors(capsys, write_twin(tmp_path, "", {"part.usda": part}, header))
    remedy = re.search(r"delete apiSchemas = \[.*?\]", found["message"])[0]
    assert not errors(capsys, write_twin(tmp_path, over("A", meta=remedy) + MOON, header=header))


@pytest.mark.parametrize(
    ("scene", "quoted"),
    [
        (network(BATTERY, motor(JOINED), motor("HERE").replace('"L"', '"M"')), r"`(token connectors.*?)`"),
        (prim("A", kind="Hovercraft", meta="HERE"), r"set (active = false)"),
        (program("G", "Gain.mo", "HERE"), r"author (inputs:\w+)"),
    ],
)
def test_a_quoted_statement_works(tmp_path, capsys, scene, quoted):
    (found,) = errors(capsys, write_twin(tmp_path, scene.replace("HERE", ""), MODELS))
    remedy = re.sub(r"^inputs:\w+", r"double \g<0> = 1", re.search(quoted, found["message"])[1])
    assert not errors(capsys, write_twin(tmp_path, scene.replace("HERE", remedy)))


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("velocity_y", "velocity_x"),
        ("velocty_y", "velocity_x"),
        ("vy", "vx"),
        ("velocity_x", "angular_velocity_x"),
        ("motor_torque", "motor_temperature"),
        ("motor_tmp", "motor_torque"),
        ("min_speed", "max_speed"),
        ("physics:minDistance", "physics:maxDistance"),
        ("wheel1_speed", "wheel2_speed"),
    ],
)
def test_another_quantity_is_never_suggested(name, other):
    assert not nearest(name, [other], 0)


@pytest.mark.parametrize(
    ("name", "meant"),
    [("velocty_y", "velocity_y"), ("velocityY", "velocity_y"), ("motor_temp", "motor_temperature"), ("mas", "mass")],
)
def test_a_slip_is_still_mended(name, meant):
    assert nearest(name, ["velocity_x", "velocity_y", "motor_torque", "motor_temperature", "mass", "max"]) == meant


@pytest.mark.parametrize("torque", ["double inputs:shaft_torque = 4", wire("inputs:shaft_torque", "/R.outputs:y")])
def test_an_overload_is_located_in_the_scene(tmp_path, torque):
    outcome = run(write_twin(tmp_path, RAMP + network(BATTERY, motor(JOINED, torque=torque)), MODELS), 5)
    (fault,) = (it for it in outcome.diagnostics if it.severity == "error")
    assert fault.file.endswith("scene.usda")
    assert "more than its source can supply" in fault.message


@pytest.mark.parametrize("is_member", [False, True])
def test_an_input_out_of_bounds_is_located_at_its_wire(tmp_path, is_member):
    line = wire("inputs:u", "/R.outputs:y")
    valve = program("V", "Valve.mo", line)
    files = MODELS | {"Valve.mo": "model Valve input Real u(max = 1); output Real y = u; end Valve;"}
    outcome = run(write_twin(tmp_path, RAMP + (network(valve) if is_member else valve), files), 2)
    (fault,) = (it for it in outcome.diagnostics if it.severity == "error")
    assert line_of({"file": fault.file, "line": fault.line}) == line
