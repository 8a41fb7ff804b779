"""A command that did not act, a shock that could not come, a locked motion and a buried probe make no pass."""

import pytest

from luncosim_core.diagnostics import InputError
from twins import program
from verification.test_origins import AT, GROUND, SUN, ball, check, probe

SOLID = '(prepend apiSchemas = ["PhysicsCollisionAPI"])'
THRUSTER = """def Xform "T" (prepend apiSchemas = ["LunCoForceActuatorAPI"]) {
    vector3f lunco:forceActuator:direction = (0, 1, 0)
    float lunco:forceActuator:maxForce = 10
    float inputs:force_command.connect = </A.outputs:f>
}\n"""


def cube(place, inside=""):
    return f'def Cube "C" {SOLID} {{\n{AT.format(place)}{inside}}}\n'


def joint(kind, axis, arm=0, line=""):
    return f"""def Physics{kind}Joint "J" {{
        rel physics:body1 = </B>
        uniform token physics:axis = "{axis}"
        point3f physics:localPos0 = ({arm}, 2, 0)
        point3f physics:localPos1 = ({arm}, 0, 0)
        {line}
    }}\n"""


@pytest.mark.parametrize(
    ("port", "force", "reason"),
    [("/B/T.force_command", 50, "acts as 10"), ("/A.f", 50, "acts as 10"), ("/B/T.force_command", 6, None)],
)
def test_a_measured_command_that_a_model_computes(tmp_path, port, force, reason):
    model = (
        f'model A output Real f(unit="N", start={force}); parameter Real k(unit="N/s") = 1; equation der(f) = k; end A;'
    )
    scene = ball(2, THRUSTER) + program("A", "A.mo")
    check(tmp_path, scene, "s.x >= 5 [N]", f"port: {port}", reason, {"A.mo": model})


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        (ball(1, "rel physics:filteredPairs = </G>", velocity=(0, -9, 0)) + GROUND, "went through /G"),
        (ball(3, "rel physics:filteredPairs = </C>", velocity=(0, -20, 0)) + cube((0, 0, 0)), "went through /C"),
        (ball(30, "rel physics:filteredPairs = </G>", gravity=1.62) + GROUND, "which it cannot touch"),
        (ball(9, "bool physics:collisionEnabled = false", velocity=(0, -9, 0)) + GROUND, "has no collider"),
        (ball(3, "rel physics:filteredPairs = </C>", velocity=(0, -20, 0)) + cube((5, 0, 0)), None),
    ],
)
def test_the_shock_of_a_body_that_cannot_touch(tmp_path, scene, reason):
    scene = scene.replace('"PhysicsMassAPI"', '"PhysicsMassAPI", "PhysicsFilteredPairsAPI"')
    check(tmp_path, scene, "s.x <= 20 [m/s^2]", "port: /B.acceleration_y, abs: true", reason)


@pytest.mark.parametrize(
    ("held", "port", "unit", "is_locked"),
    [
        (joint("Prismatic", "Y"), "position_x", "m", True),
        (joint("Prismatic", "Y"), "roll", "rad", True),
        (joint("Prismatic", "Y"), "position_y", "m", False),
        (joint("Revolute", "Z", 1), "velocity_z", "m/s", True),
        (joint("Revolute", "Z", 1), "angvel_x", "rad/s", True),
        (joint("Revolute", "Z", 1), "yaw", "rad", True),
        (joint("Revolute", "Z", 1), "roll", "rad", False),
        (joint("Revolute", "Z", 1), "position_x", "m", False),
        (joint("Revolute", "Z"), "speed", "m/s", True),
        (joint("Spherical", "Z", 1), "position_x", "m", False),
    ],
)
def test_a_motion_that_a_joint_locks(tmp_path, held, port, unit, is_locked):
    reason = "does not let it move" if is_locked else None
    check(tmp_path, ball(2, gravity=1.62) + held, f"s.x <= 3 [{unit}]", f"port: /B.{port}, abs: true", reason)


def test_a_locked_motion_through_a_model(tmp_path):
    model = 'model A input Real x(unit="m"); output Real y(unit="m"); equation y = abs(x); end A;'
    scene = ball(2, gravity=1.62) + joint("Prismatic", "Y")
    scene += program("A", "A.mo", "float inputs:x.connect = </B.outputs:position_x>")
    check(tmp_path, scene, "s.x <= 3 [m]", "port: /A.y", "does not let it move", {"A.mo": model})


def test_a_hinge_whose_stops_meet(tmp_path):
    hinge = joint("Revolute", "Z", 1, "float physics:lowerLimit = 0\n float physics:upperLimit = 0")
    check(tmp_path, ball(2, gravity=1.62) + hinge, "s.x <= 1 [rad]", "port: /J.angle", "limits are the same")


@pytest.mark.parametrize(("cap", "reason"), [(0.5, "held to its cap"), (2, None)])
def test_a_speed_that_a_cap_holds(tmp_path, cap, reason):
    scene = ball(9, f"float physxRigidBody:maxLinearVelocity = {cap}", gravity=1.62)
    scene = scene.replace('"PhysicsMassAPI"', '"PhysicsMassAPI", "PhysxRigidBodyAPI"')
    check(tmp_path, scene, "s.x <= 3 [m/s]", "port: /B.speed", reason)


def test_a_port_of_a_joint_that_is_switched_off(tmp_path):
    scene = ball(2) + joint("Prismatic", "Y", line="bool physics:jointEnabled = false")
    with pytest.raises(InputError, match="jointEnabled is false"):
        check(tmp_path, scene, "s.x <= 3 [m]", "port: /J.displacement", None)


@pytest.mark.parametrize(
    ("scene", "path", "is_lit"),
    [
        (GROUND + probe((0, -1, 0)), "/Sky", False),
        (GROUND + probe((0, 0, 0)), "/Sky", True),
        (cube((0, 0, 0)) + probe((0, 0, 0)), "/Sky", False),
        (cube((0, 0, 0)) + probe((0, 1, 0)), "/Sky", True),
        (cube((0, 0, 0)) + probe((0.99999, 0, 0)), "/Sky", True),
        (cube((0, 0, 0)) + probe((0, -1, 0)), "/Sky", False),
        (cube((0, 0, 0), probe((0, 0, 0))), "/C/Sky", True),
        (ball(1, probe((0, -0.5, 0))), "/B/Sky", False),
        (ball(1, probe((0, -0.4, 0))), "/B/Sky", True),
        (GROUND + ball(1, probe((0, -2, 0))), "/B/Sky", False),
    ],
)
def test_a_probe_in_a_solid(tmp_path, scene, path, is_lit):
    reason = None if is_lit else ""
    check(tmp_path, SUN + scene, "s.x >= 1000 [W/m^2]", f"port: {path}.sun_irradiance", reason, status="fail")
