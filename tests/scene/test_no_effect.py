"""What is authored and would do nothing, or be guessed at, is refused at its line."""

import pytest

from twins import HEADER, MOON, command, prim, problems, program, run, samples, write_twin

SOLID = 'prepend apiSchemas = ["PhysicsCollisionAPI"]'
KINEMATIC, PUSH = "bool physics:kinematicEnabled = true", "float inputs:force_x = 5"
GROUND = prim("Ground", 'uniform token axis = "Y"', kind="Plane", meta=SOLID)
PLANAR = prim("World", "bool lunco:physics:planar = true", kind="PhysicsScene")
RUBBER = prim("Rubber", "float physics:restitution = 0.9", kind="Material")
SPIN = "float drive:angular:physics:targetVelocity = 90"
THROTTLE = "float inputs:throttle = 1"


def ball(*lines, name="Ball", at=(0, 0, 0), schemas=""):
    place = f"double3 xformOp:translate = {at}", 'uniform token[] xformOpOrder = ["xformOp:translate"]'
    meta = f'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"{schemas}]'
    return prim(name, "double radius = 0.5", *place, *lines, kind="Sphere", meta=meta)


def hinge(*lines, meta=""):
    return prim("Hinge", "rel physics:body1 = </Ball>", *lines, kind="PhysicsRevoluteJoint", meta=meta)


def driven(*lines):
    return ball() + hinge(*lines, meta='prepend apiSchemas = ["PhysicsDriveAPI:angular"]')


def thruster(line):
    meta = 'prepend apiSchemas = ["LunCoForceActuatorAPI"]'
    return prim("Jet", "float lunco:forceActuator:maxForce = 9", line, kind="Xform", meta=meta)


def rover(drive="", demand=""):
    wheel = prim("Wheel", drive, kind="Cylinder", meta="references = @lunco://components/wheel-3d.usda@</Corner/Wheel>")
    ratings = "float lunco:motor:stallTorque = 1", "float lunco:motor:noLoadSpeed = 9"
    lines = "rel lunco:motor:drivenWheel = </Ball/Wheel>", "float lunco:motor:rotorInertia = 0", *ratings, demand
    motor = prim("Motor", *lines, kind="Xform", meta='prepend apiSchemas = ["LunCoMotorAPI"]')
    return ball(THROTTLE, wheel, motor, schemas=', "PhysxVehicleTankDifferentialAPI"')


DRIVE = "float inputs:drive.connect = </Ball.outputs:drive_left>"
STEERED = rover(DRIVE).replace("inputs:throttle", "inputs:steer").replace("TankDifferential", "AckermannSteering")


@pytest.mark.parametrize(
    ("scene", "code", "line"),
    [
        (ball(KINEMATIC, PUSH), "idle-input", PUSH),
        (ball("bool physics:rigidBodyEnabled = false", PUSH), "idle-input", PUSH),
        (ball(KINEMATIC, thruster("float inputs:force_command = 1")), "idle-input", "force_command"),
        (ball(KINEMATIC) + hinge("float inputs:angle = 1"), "idle-input", "inputs:angle"),
        (ball() + hinge("bool physics:jointEnabled = false", "float inputs:angle = 1"), "idle-input", "inputs:angle"),
        (ball() + hinge("float inputs:angle = 1").replace("Revolute", "Fixed"), "idle-input", "inputs:angle"),
        (STEERED, "idle-input", "inputs:steer"),
        (rover(), "idle-input", THROTTLE),
        (rover(DRIVE, "float inputs:demand = 1"), "idle-input", "inputs:demand"),
        (driven(SPIN, "float drive:angular:physics:stiffness = 1"), "bad-joint", SPIN),
        (ball() + RUBBER, "unknown-attribute", '"Rubber"'),
        (ball("int inputs:force_x = 10.9"), "bad-value", "10.9"),
        (GROUND + ball(at=(0, 0.2, 0)), "bad-value", '"Ball"'),
        (PLANAR + GROUND + ball(at=(0, 0.2, 0)), "bad-value", '"Ball"'),
        (ball() + ball(name="Ball2", at=(0.3, 0, 0)), "bad-value", '"Ball'),
        (PLANAR + ball() + ball(name="Ball2", at=(0.3, 0, 0)), "bad-value", '"Ball'),
    ],
    ids=lambda _: "",
)
def test_it_is_refused_at_its_line(tmp_path, capsys, scene, code, line):
    ((found, _, text),) = problems(capsys, write_twin(tmp_path, scene))
    assert found == code
    assert line in text


@pytest.mark.parametrize(
    "scene",
    [
        ball(KINEMATIC, "float inputs:force_x = 0", "float inputs:position_x = 1"),
        rover(DRIVE),
        driven(SPIN, "float drive:angular:physics:damping = 0"),
        ball("rel material:binding:physics = </Rubber>") + RUBBER,
        ball("int inputs:force_x = 10.0", 'custom string note = "int x = 1.5"'),
        GROUND + ball(at=(0, 0.45, 0)),
        PLANAR + ball() + ball(name="Behind", at=(0, 0, 2)),
        PLANAR + GROUND + ball("rel physics:filteredPairs = </Ground>"),
        GROUND + ball("rel physics:filteredPairs = </Ground>"),
    ],
    ids=lambda _: "",
)
def test_its_sound_neighbour_is_accepted(tmp_path, capsys, scene):
    assert problems(capsys, write_twin(tmp_path, scene)) == []


def test_a_script_cannot_push_a_kinematic_body(tmp_path, capsys):
    script = 'fn on_tick(me) { set(find("/Ball"), "force_x", 5.0); }'
    twin = write_twin(tmp_path, ball(KINEMATIC) + program("Push", "push.rhai"), {"push.rhai": script})
    code, report = command(capsys, "run", twin, "--until", 0.1)
    assert code
    assert "is kinematic" in str(report)


def test_a_shapes_mass_under_its_bodys_is_pointed_out(tmp_path, capsys):
    load = prim("Load", "float physics:mass = 50", kind="Cube", meta=SOLID)
    _, report = command(capsys, "check", write_twin(tmp_path, ball("float physics:mass = 10", load)))
    assert [item["code"] for item in report["diagnostics"]] == ["overruled-mass"]


def test_a_twin_states_its_gravity_and_a_plain_file_has_the_earths(tmp_path, capsys):
    scene = write_twin(tmp_path, "") / "scene.usda"
    scene.write_text(HEADER + ball())
    assert [code for code, *_ in problems(capsys, tmp_path)] == ["unstated-gravity"]
    scene.write_text(HEADER + ball() + MOON)
    assert samples(run(tmp_path, 1))["/Ball.velocity_y"][-1] == pytest.approx(-1.62)
    (tmp_path / "twin.toml").unlink()
    scene.write_text(HEADER + ball())
    assert samples(run(scene, 1))["/Ball.velocity_y"][-1] == pytest.approx(-9.81)


def test_a_scene_that_the_engine_cannot_build_is_refused_by_run(tmp_path, capsys):
    twin = write_twin(tmp_path, ball("float physxRigidBody:linearDamping = 1e9"))
    code, report = command(capsys, "run", twin, "--until", 0.1)
    assert (code, [item["code"] for item in report["diagnostics"]]) == (2, ["engine-failed"])
