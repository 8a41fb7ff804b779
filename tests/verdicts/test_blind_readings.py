"""Passes on a reading that could not show the trouble, beside their sound twins."""

import pytest

from judged import judged_twin, ran
from luncosim_core.launch import WireFault
from luncosim_core.units import parse_unit
from luncosim_runtime.verification.script_limits import ComparedPort, findings
from luncosim_sysml.features import FeatureType, unmeasured
from luncosim_sysml.terms import Term, constant
from luncosim_tui.cli import main
from physics.stages import box, ground, joint, prim, ray, world
from twins import program, run, ticking, wire, write_twin

RISING = "vector3f physics:velocity = (0, 2, 0)"


def says(folder, why, scene, constraint, measure, **files):
    """No reason means that it passes."""
    row = ran(judged_twin(folder, scene, files, constraint, measure, 1))
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


@pytest.mark.parametrize(
    ("reach", "constraint", "why"),
    [(10, "s.x <= 20 [m]", "never above 10"), (30, "s.x <= 20 [m]", ""), (10, "s.x >= 1 [m] and s.x <= 20 [m]", "")],
)
def test_a_ceiling_must_lie_within_a_rays_reach(tmp_path, reach, constraint, why):
    scene = world(ground(), box("B", RISING, ray(f"float lunco:raycast:maxDistance = {reach}"), at=(0, 5, 0)))
    says(tmp_path, why, scene, constraint, "port: /B/Ray.ray_distance")


@pytest.mark.parametrize(("aside", "why"), [(0, "only ever hit /F"), (2, "")])
def test_a_ray_must_see_past_its_own_foot(tmp_path, aside, why):
    bodies = box("B", RISING, ray(), at=(0, 5, 0)), box("F", RISING, at=(aside, 3, 0))
    weld = joint("Fixed", "B", "F", anchors=[(aside, -2, 0), (0, 0, 0)])
    says(tmp_path, why, world(ground(), *bodies, weld), "s.x <= 20 [m]", "port: /B/Ray.ray_distance")


@pytest.mark.parametrize(("force", "why"), [(5, "only a target"), (500, "")])
def test_a_target_does_not_stand_for_a_joint_that_never_came(tmp_path, force, why):
    lines = f"float drive:linear:physics:maxForce = {force}", "float inputs:displacement = 1"
    scene = world(box("B"), joint("Prismatic", "", "B", *lines, axis="Y"))
    says(tmp_path, why, scene, "s.x >= 0.5 [m]", "port: /J.inputs:displacement, take: last")


@pytest.mark.parametrize(("height", "why"), [(-0.1, "no light can come"), (0, ""), (0.1, "")])
def test_a_buried_probe_shows_no_ceiling_on_light(tmp_path, height, why):
    site = "double lunco:anchor:lat = 0", "double lunco:anchor:lon = 0", 'string lunco:time:epoch = "2027-01-22"'
    plane = prim("Plane", "Ground", 'uniform token axis = "Y"', api=["PhysicsCollisionAPI"])
    probe = prim("Xform", "Sky", api=["LunCoEnvironmentProbeAPI"], at=(0, height, 0))
    scene = ticking(0.1) + prim("Xform", "W", *site, plane, probe)
    says(tmp_path, why, scene, "s.x <= 2000 [W/m**2]", "port: /W/Sky.sun_irradiance")


@pytest.mark.parametrize(("at", "status"), [(0.5, "pass"), (0.9, "inconclusive")])
def test_a_stuck_wire_must_differ_before_the_last_reading(tmp_path, at, status):
    files = {
        "Ramp.mo": "model Ramp output Real y = time; end Ramp;",
        "Sum.mo": "model Sum input Real u; output Real y(start = 1, fixed = true); equation der(y) = u; end Sum;",
    }
    scene = ticking(0.1) + program("R", "Ramp.mo") + program("S", "Sum.mo", wire("inputs:u", "/R.outputs:y"))
    twin = judged_twin(tmp_path, scene, files, "s.x <= 2", "port: /S.y", 1)
    [row] = run(twin, faults=(WireFault(kind="stuck", port="/S.u", at=at),)).requirements
    assert row.status == status, row.reason


@pytest.mark.parametrize(
    ("quantity", "limit", "is_broken"), [("speed", 1, True), ("speed", 2, False), ("velocity", 1, False)]
)
def test_a_signed_test_does_not_carry_a_ceiling_on_a_speed(quantity, limit, is_broken):
    unit = parse_unit("m/s")
    sides = unmeasured(FeatureType(quantity=quantity), "a"), constant(limit, unit)
    fall = ComparedPort("/B.velocity_y", unit, limit, False, -1.6, 0.0)
    [found] = findings(Term("<=", "boolean", sides, unbound=frozenset("a")), [fall])
    assert (found.ports, bool(found.breach)) == (["/B.velocity_y"], is_broken)


@pytest.mark.parametrize(
    ("test", "is_refused"),
    [
        ("tilt_deg(b) >= 45.0.to_radians()", True),
        ("t_max(tilt_deg(b), 45.0.to_radians(), `tilt`)", True),
        ("tilt_deg(b) >= 0.5.to_degrees()", False),
        ("tilt_deg(b).to_radians() >= 45.0.to_radians()", False),
        ('get(b, "angvel_z") >= 45.0.to_radians()', False),
    ],
)
def test_a_converted_number_is_in_the_unit_that_it_was_converted_to(tmp_path, capsys, test, is_refused):
    script = f'fn on_start(me) {{ let b = find("/B"); print({test}); }}'
    twin = write_twin(tmp_path, world(box("B"), program("P", "p.rhai")), {"p.rhai": script})
    assert main(["check", str(twin)]) == (2 if is_refused else 0)
    assert ("differ in scale" in "".join(capsys.readouterr())) == is_refused
