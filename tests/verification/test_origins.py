"""A value that came from nowhere makes no pass, and its sound twin does."""

import pytest

from judged import judged_twin, ran
from twins import program

AT = 'double3 xformOp:translate = {}\n uniform token[] xformOpOrder = ["xformOp:translate"]\n'
GROUND = 'def Plane "G" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {\n uniform token axis = "Y"\n}\n'
RAY = 'def Xform "Ray" (prepend apiSchemas = ["LunCoRaycastAPI"]) {}\n'
RANGE = "float inputs:r.connect = </B/Ray.outputs:ray_distance>"
HIT = "float inputs:hit.connect = </B/Ray.outputs:ray_hit_valid>"


def ball(height, inside="", gravity=0, velocity=(0, 0, 0)):
    return f"""def PhysicsScene "Ph" {{\n float physics:gravityMagnitude = {gravity}\n}}
    def Sphere "B" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]) {{
        double radius = 0.5
        float physics:mass = 10
        vector3f physics:velocity = {velocity}
        {AT.format((0, height, 0))}{inside}
    }}\n"""


def check(folder, scene, constraint, measure, reason, files=None, status="inconclusive"):
    result = ran(judged_twin(folder, scene, files or {}, constraint, measure, 0.5))
    assert result.status == (status if reason is not None else "pass"), result.reason
    assert (reason or "") in result.reason


@pytest.mark.parametrize(
    ("equation", "wires", "window", "reason"),
    [
        ("h = r - 0.5 + 0.1 * time", [RANGE], "", "had found nothing"),
        ("h = r - 0.5 + 0.1 * time", [RANGE], ", from: 0.3", None),
        ("h = r - 0.5 + 0.1 * time", [RANGE], ", take: last", None),
        ("h = r - 0.5 + 0.1 * time", [RANGE], ", while: /B/Ray.ray_hit_valid", None),
        ("tau * der(h) = r - h", [RANGE], ", from: 0.3", "had found nothing"),
        ("h = if hit > 0.5 then r else 100", [RANGE, HIT], "", None),
    ],
)
def test_a_ray_that_misses_at_first_through_a_model(tmp_path, equation, wires, window, reason):
    head = 'input Real r(unit="m"), hit = 1; output Real h(unit="m", start=1); parameter Real tau(unit="s") = 1;'
    scene = ball(101, RAY, velocity=(0, -10, 0)) + GROUND + program("A", "A.mo", *wires)
    files = {"A.mo": f"model A {head} equation {equation}; end A;"}
    check(tmp_path, scene, "s.x <= 200 [m]", f"port: /A.h{window}", reason, files)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ('get(find("/B/Ray"), "ray_distance") + 0.5', "had found nothing"),
        ('if get(find("/B/Ray"), "ray_hit_valid") > 0.5 { get(find("/B/Ray"), "ray_distance") } else { 1.0 }', None),
        ('if get(find("/Sky"), "sun_mount_y") > 0.5 { 9.0 } else { 1.0 }', "placeholder"),
    ],
)
def test_a_void_reading_through_a_script(tmp_path, value, reason):
    note = 'def Scope "T" {\n float inputs:h = 1 (customData = {string unit = "m"})\n}\n'
    sky = 'def Xform "Sky" (prepend apiSchemas = ["LunCoEnvironmentProbeAPI"]) {}\n'
    files = {"p.rhai": f'fn on_tick(me) {{ set(find("/T"), "h", 0.5 + {value}); }}'}
    scene = ball(150, RAY) + GROUND + note + sky + program("P", "p.rhai")
    check(tmp_path, scene, "s.x <= 5 [m]", "port: /T.h", reason, files)


@pytest.mark.parametrize(("window", "reason"), [("take: last", "joint parted"), ("to: 0.2", None)])
def test_a_joint_that_parted(tmp_path, window, reason):
    hinge = """def PhysicsRevoluteJoint "H" {
        rel physics:body1 = </B>
        uniform token physics:axis = "Z"
        point3f physics:localPos0 = (1, 2, 0)
        point3f physics:localPos1 = (1, 0, 0)
    }\n"""
    files = {"p.rhai": 'fn task(me) { seq([wait(0.3), once(|me| detach_joint(find("/H")))]) }'}
    scene = ball(2, gravity=1.62) + hinge + program("P", "p.rhai")
    check(tmp_path, scene, "s.x <= 1 [rad]", f"port: /H.angle, {window}", reason, files)


@pytest.mark.parametrize(
    ("command", "reason"),
    [(-50, "acts as 0"), (150, "acts as 100"), (100, None), (0, None), (None, "never left 0")],
)
def test_a_thrusters_command(tmp_path, command, reason):
    thruster = f"""def Xform "T" (prepend apiSchemas = ["LunCoForceActuatorAPI"]) {{
        vector3f lunco:forceActuator:direction = (0, 1, 0)
        float lunco:forceActuator:maxForce = 100
        {"" if command is None else f"float inputs:force_command = {command}"}
    }}\n"""
    check(tmp_path, ball(2, thruster), "s.x <= 6 [m/s]", "port: /B.speed", reason)


@pytest.mark.parametrize(("height", "reason"), [(30, "still closing"), (0.55, None)])
def test_the_shock_of_a_landing(tmp_path, height, reason):
    scene = ball(height, gravity=1.62) + GROUND
    check(tmp_path, scene, "s.x <= 9000 [m/s^2]", "port: /B.acceleration_y, abs: true", reason)


@pytest.mark.parametrize(("line", "reason"), [("", "no drive, stop"), ("float physics:lowerLimit = -1", "never left")])
def test_the_force_of_a_slide_that_bears_nothing(tmp_path, line, reason):
    slide = f"""def PhysicsPrismaticJoint "J" {{
        rel physics:body1 = </B>
        point3f physics:localPos0 = (0, 2, 0)
        {line}
    }}\n"""
    check(tmp_path, ball(2, gravity=1.62) + slide, "s.x <= 5 [N]", "port: /J.force, abs: true", reason)


@pytest.mark.parametrize(("port", "speed", "reason"), [("z", 5, "Z-up"), ("z", 0.5, None), ("x", 5, None)])
def test_a_height_along_z_on_a_z_up_stage(tmp_path, port, speed, reason):
    twin = judged_twin(tmp_path, ball(0, velocity=(0, 0, speed)), {}, "s.x <= 1 [m]", f"port: /B.position_{port}", 0.5)
    scene = tmp_path / "scene.usda"
    scene.write_text(scene.read_text().replace('upAxis = "Y"', 'upAxis = "Z"'))
    result = ran(twin)
    assert (result.status, (reason or "") in result.reason) == ("inconclusive" if reason else "pass", True)


SUN = 'def DistantLight "Sun" {\n float xformOp:rotateX = -90\n uniform token[] xformOpOrder = ["xformOp:rotateX"]\n}\n'
DISH = f'def Cube "Dish" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {{\n{AT.format((0, 4, 0))}}}\n'


def probe(place):
    return f'def Xform "Sky" (prepend apiSchemas = ["LunCoEnvironmentProbeAPI"]) {{\n{AT.format(place)}}}\n'


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        (ball(2, DISH + probe((0, 0.5, 0))), ""),
        (ball(2, DISH + probe((2, 0.5, 0))), None),
        (ball(2, DISH + probe((0, 0, 0))), None),
        (ball(2, probe((0, 0.5, 0))), None),
        (ball(2, probe((0, 0.5, 0))) + f'def Cube "R" {{\n bool lunco:occluder = true\n{AT.format((0, 9, 0))}}}\n', ""),
    ],
)
def test_what_shades_a_probe(tmp_path, scene, reason):
    check(tmp_path, SUN + scene, "s.x >= 1000 [W/m^2]", "port: /B/Sky.sun_irradiance", reason, status="fail")


def test_an_azimuth_wraps(tmp_path):
    check(tmp_path, SUN + probe((0, 0, 0)), "s.x <= 3.3 [rad]", "port: /Sky.sun_azimuth", "within 180 deg")
