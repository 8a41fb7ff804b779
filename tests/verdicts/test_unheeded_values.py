"""Passes that rest on a value which physics could not honour, beside their sound twins."""

import pytest

from judged import judged_twin, ran
from physics.stages import BODY, SOLID, box, ground, joint, made_of, material, moving, prim, world
from twins import command, write_twin
from twins import prim as composed
from verdicts.test_blind_readings import says

SPIN = "float inputs:torque_z = 1"


def space(*prims):
    return world(*prims, planar=False)


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("float3 physics:diagonalInertia = (1, 1, 100)", "no solid has"),
        ("float3 physics:diagonalInertia = (2e6, 2e6, 2e6)", "shapes reach"),
        ("point3f physics:centerOfMass = (0, -200, 0)", "shapes reach"),
        ("float3 physics:diagonalInertia = (50, 50, 100)", ""),
    ],
)
def test_a_turn_needs_an_inertia_that_the_body_could_have(tmp_path, line, why):
    says(tmp_path, why, space(box("B", SPIN, line)), "s.x <= 5 [rad/s]", "port: /B.angvel_z")


def test_so_does_the_turn_of_its_hinge(tmp_path):
    heavy = box("B", SPIN, "float3 physics:diagonalInertia = (2e6, 2e6, 2e6)")
    says(
        tmp_path, "shapes reach", space(heavy, joint("Revolute", "", "B", axis="Z")), "s.x <= 1 [rad]", "port: /J.angle"
    )


@pytest.mark.parametrize(("line", "why"), [("", "only USD's default"), ("float physics:mass = 1", "")])
def test_a_pushed_body_needs_a_mass(tmp_path, line, why):
    scene = world(prim("Xform", "B", line, "float inputs:force_x = 1", api=[BODY]))
    says(tmp_path, why, scene, "s.x <= 5 [m]", "port: /B.position_x")


@pytest.mark.parametrize(("start", "why"), [(moving(3), "lost all its physics:velocity"), (moving(0, 3), "")])
def test_a_start_that_a_joint_forbids_is_no_test(tmp_path, start, why):
    scene = space(box("B", start), joint("Prismatic", "", "B", axis="Y"))
    says(tmp_path, why, scene, "s.x <= 5 [m]", "port: /J.displacement, abs: true")


@pytest.mark.parametrize(("enabled", "why"), [("true", "fixes the same two bodies"), ("false", "")])
def test_a_welded_hinge_shows_nothing(tmp_path, enabled, why):
    weld = joint("Fixed", "", "B", f"bool physics:jointEnabled = {enabled}", name="Weld")
    scene = space(box("B", SPIN), joint("Revolute", "", "B", axis="Z"), weld)
    says(tmp_path, why, scene, "s.x <= 1 [rad]", "port: /J.angle")


@pytest.mark.parametrize(("limit", "why"), [(15, "never above 1"), (0.5, "")])
def test_a_part_of_a_quaternion_is_at_most_one(tmp_path, limit, why):
    says(tmp_path, why, space(box("B", SPIN)), f"s.x <= {limit}", "port: /B.quat_z")


@pytest.mark.parametrize(("drawn", "why"), [([prim("Plane", "Ground")], "no PhysicsCollisionAPI"), ([], "")])
def test_a_fall_past_a_drawn_ground_shows_no_shock(tmp_path, drawn, why):
    scene = world(box("B", at=(0, 1, 0)), *drawn)
    says(tmp_path, why, scene, "s.x <= 20 [m/s**2]", "port: /B.acceleration_y, abs: true")


@pytest.mark.parametrize(("source", "why"), [("Ground", "another body raised"), ("B", ""), ("Other", "another body")])
def test_a_touchdown_must_be_the_measured_bodys(tmp_path, source, why):
    lines = 'token lunco:event:name = "down"', f"float inputs:trigger.connect = </{source}.outputs:contact>"
    bodies = box("B", at=(0, 1, 0)), box("Other", at=(4, 0.55, 0))
    scene = world(ground(), *bodies, prim("LunCoEvent", "E", *lines))
    says(tmp_path, why, scene, "s.x <= 2 [m/s]", "port: /B.speed, take: last, to: down")
    if source == "Other":
        (meant := tmp_path / "meant").mkdir()
        own = world(ground(), bodies[0], box("Other", prim("LunCoEvent", "E", *lines), at=(4, 0.55, 0)))
        says(meant, "", own, "s.x <= 2 [m/s]", "port: /B.speed, take: last, to: down@/Other")
    measure = {"landingSpeed": "port: /B.speed, take: last, to: down"}
    (named := tmp_path / "named").mkdir()
    twin = judged_twin(named, scene, {}, "s.landingSpeed <= 2 [m/s]", measure, 2, "attribute landingSpeed;")
    assert ("another body raised" in ran(twin).reason) == (source != "B")


def rover(supply=1, brake=0, friction=0.8):
    parts = []
    for at, (x, z) in enumerate([(-1, -1), (1, -1), (-1, 1), (1, 1)]):
        place = f"double3 xformOp:translate = ({x}, -0.5, {z})", 'uniform token[] xformOpOrder = ["xformOp:translate"]'
        source = "references = @lunco://components/wheel-3d.usda@</Corner/Wheel>"
        parts.append(composed(f"W{at}", "float inputs:drive = 1", *place, kind="Cylinder", meta=source))
        ratings = [f"float lunco:motor:{it}" for it in ("stallTorque = 3", "noLoadSpeed = 9", "rotorInertia = 0")]
        lines = f"rel lunco:motor:drivenWheel = </R/W{at}>", f"float inputs:supply = {supply}", *ratings
        parts.append(prim("Xform", f"M{at}", *lines, api=["LunCoMotorAPI"]))
    own = "float physics:mass = 40", f"float inputs:brake = {brake}"
    body = prim("Xform", "R", *own, *parts, api=[BODY], at=(0, 0.7, 0))
    return space(ground(made_of("Soil")), material("Soil", friction, friction), body)


@pytest.mark.parametrize(
    ("values", "why"),
    [
        ({"supply": 28}, "supply was 28"),
        ({"brake": 0.3}, "acts as 0"),
        ({"friction": 0.02}, "only its tyre's"),
        ({"supply": 1.2, "friction": 0.6}, ""),
    ],
)
def test_a_rover_must_feel_what_it_is_given(tmp_path, values, why):
    says(tmp_path, why, rover(**values), "s.x <= 5 [m/s]", "port: /R.speed")


def turned(numbers):
    order = 'uniform token[] xformOpOrder = ["xformOp:orient"]'
    return space(prim("Xform", "Group", f"quatf xformOp:orient = {numbers}", order, box("B")))


def coated(*values):
    return space(box("B", made_of("M")), material("M", *values))


def tied(least):
    ends = f"float physics:minDistance = {least}", "float physics:maxDistance = 2"
    return space(box("B", at=(0, -1.5, 0)), joint("Distance", "", "B", *ends))


def hinged(numbers):
    turns = (f"quatf physics:localRot{side} = {numbers}" for side in "01")
    return space(box("B"), joint("Revolute", "", "B", *turns))


def grouped(density):
    own = "float physics:mass = 8", f"float physics:density = {density}"
    return space(prim("Xform", "B", *own, prim("Cube", "Hull", api=[SOLID]), api=[BODY]))


@pytest.mark.parametrize(
    ("wrong", "code", "sound"),
    [
        (turned((30, 0, 0, 1)), "bad-value", turned((0.7, 0, 0, 0.7))),
        (turned((1, 0, 0, 0.1)), "bad-value", turned((0, 0, 0, 0))),
        (hinged((0, 0, 1, 90)), "bad-value", hinged((1, 0, 0, 1))),
        (coated(0.3, 0.8), "bad-value", coated(0, 0.8)),
        (coated(0.5, 0.5, 80), "bad-value", coated(0.5, 0.5, 1)),
        (tied(3), "bad-value", tied(1)),
        (
            space(box("B", "float physics:density = 2700")),
            "overruled-mass",
            space(box("B", "float physics:density = 10")),
        ),
        (grouped(2700), "overruled-mass", grouped(1)),
    ],
    ids=["angle", "short turn", "frame", "frictions", "bounce", "distances", "density", "group's density"],
)
def test_a_value_that_would_act_as_another_is_named(tmp_path, capsys, wrong, code, sound):
    def codes(name, scene):
        return [it["code"] for it in command(capsys, "check", write_twin(tmp_path / name, scene))[1]["diagnostics"]]

    assert (codes("wrong", wrong), codes("sound", sound)) == ([code], [])
