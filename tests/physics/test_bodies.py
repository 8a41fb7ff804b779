import math

import numpy as np
import pytest
from pytest import approx

from physics.stages import (
    BODY,
    ON_BOTH_ENGINES,
    SOLID,
    G,
    ball,
    box,
    ground,
    mesh,
    moving,
    prim,
    program,
    ray,
    spinning,
    thruster,
    wheel,
)

pytestmark = ON_BOTH_ENGINES
KINEMATIC = "bool physics:kinematicEnabled = true"


@pytest.mark.parametrize("tick", [None, 0.001, 0.5])
def test_a_projectile_follows_its_parabola_at_any_tick(fly, tick):
    got = fly(2, ball("B", moving(3, 4), at=(1, 20, 0)), tick=tick)
    t = got["time"]
    assert got["B.position_x"] == approx(1 + 3 * t, abs=1e-9)
    assert got["B.position_y"] == approx(20 + 4 * t - G * t**2 / 2, abs=1e-9)
    assert got["B.speed"] == approx(np.hypot(3, 4 - G * t))
    assert got["B.acceleration_y"][1:] == approx(-G)
    assert list(got["B.acceleration_valid"][:2]) == [0, 1]


def test_a_tumbling_body_turns_about_its_centre_of_mass(fly):
    got = fly(2, ball("B", "point3f physics:centerOfMass = (1, 0, 0)", spinning(90)), g=0)
    angle = got["time"] * math.pi / 2
    assert got["B.position_x"] == approx(1 - np.cos(angle), abs=2e-5)
    assert got["B.position_y"] == approx(-np.sin(angle), abs=2e-5)


def test_the_rocket_equation(fly):
    source = """model Tank
      output Real m(start = 100, fixed = true, unit = "kg");
    equation
      der(m) = -5;
    end Tank;"""
    wires = "float inputs:mass.connect = </B/Tank.outputs:m>", "float inputs:force_y = 10000"
    got = fly(10, ball("B", *wires, program("Tank", "Tank.mo", "float outputs:m")), files={"Tank.mo": source})
    assert got["B.velocity_y"][-1] == approx(2000 * math.log(2) - 10 * G, rel=1e-3)


@pytest.mark.parametrize(("command", "force"), [(40, 40), (500, 100), (-5, 0)])
def test_a_thruster_is_limited_and_turns_with_its_body(fly, command, force):
    got = fly(1, ball("B", thruster((0, 2, 0), command), turn=30), g=0)
    assert [got["B.velocity_x"][-1], got["B.velocity_y"][-1]] == approx([-force / 20, force / 10 * 0.75**0.5])


def test_an_offset_thruster_spins_its_body(fly):
    got = fly(1, ball("B", thruster((0, 1, 0), 2, at=(0.5, 0, 0)), turn=40), g=0)
    assert got["B.angvel_z"][-1] == approx(1)  # 1 N m on 1 kg m2
    assert got["B.roll"][-1] == approx(math.radians(40) + 0.5)


@pytest.mark.parametrize(("axis", "command", "spin"), [(1, 1, 1), (1, -9, -2), (-1, 9, -2)])
def test_a_torque_actuator(fly, axis, command, spin):
    assert fly(1, ball("B", wheel((0, 0, axis), command)))["B.angvel_z"][-1] == approx(spin)


def test_a_local_force_turns_with_a_spinning_body(fly):
    got = fly(
        1,
        ball("B", "float inputs:force_local_x = 10", spinning(180)),
        ball("C", "float inputs:torque_z = -3", at=(9, 0, 0)),
        g=0,
    )
    assert [got["B.velocity_x"][-1], got["B.velocity_y"][-1]] == approx([0, 2 / math.pi], abs=1e-3)
    assert got["C.angvel_z"][-1] == approx(-3)


@pytest.mark.parametrize("tick", [None, 1])
def test_damping_gives_the_terminal_speed_and_the_decay(fly, tick):
    damped = "float physxRigidBody:linearDamping = 3", "float physxRigidBody:angularDamping = 0.5"
    got = fly(4, ball("B", *damped, moving(2), spinning(90)), tick=tick)
    t = got["time"]
    assert got["B.velocity_y"] == approx(-G / 3 * (1 - np.exp(-3 * t)), abs=2e-3)
    assert got["B.velocity_x"] == approx(2 * np.exp(-3 * t), abs=5e-3)
    assert got["B.angvel_z"] == approx(math.pi / 2 * np.exp(-t / 2), rel=3e-3)


def test_kinematic_bodies_keep_their_velocity_or_go_where_they_are_sent(fly):
    follower = ball("F", KINEMATIC, "float inputs:position_y.connect = </B.outputs:position_y>", at=(9, 0, 0))
    got = fly(1, ball("K", KINEMATIC, moving(2), at=(0, 9, 0)), ball("B"), follower)
    assert [got["K.position_x"][-1], got["K.position_y"][-1]] == approx([2, 9])
    assert got["F.position_y"][1:] == approx(got["B.position_y"][:-1], abs=1e-12)


CORNER = mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)], [3] * 4, [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3])
ROUND = "double radius = 1", "double height = 2", 'uniform token axis = "Y"'


@pytest.mark.parametrize(
    ("kind", "lines", "volume", "centre", "yy", "zz"),
    [
        ("Cube", [], 8, 0, 2 / 3, 2 / 3),
        ("Sphere", [], 4 / 3 * math.pi, 0, 0.4, 0.4),
        ("Cylinder", ROUND, 2 * math.pi, 0, 1 / 2, 7 / 12),
        ("Cone", ROUND, 2 / 3 * math.pi, -0.5, 0.3, 0.3),
        ("Capsule", ROUND, 10 / 3 * math.pi, 0, 0.6 / 2 + 0.4 * 0.4, 0.6 * 7 / 12 + 0.4 * (0.4 + 1 + 0.75)),
        ("Mesh", [*CORNER, 'uniform token physics:approximation = "convexHull"'], 1 / 6, 0.25, 3 / 40, 3 / 40),
    ],
)
def test_mass_from_shape_and_density(fly, planar, kind, lines, volume, centre, yy, zz):
    loaded = "float physics:density = 3", "float inputs:torque_z = 1"
    got = fly(1, prim(kind, "B", *lines, *loaded, api=[BODY, SOLID], turn=25))
    mass = 3 * volume
    found = [got[f"B.{name}"][-1] for name in ("mass", "com_y", "inertia_yy", "inertia_zz", "angvel_z")]
    assert found[:4] == approx([mass, centre, mass * yy, mass * zz])
    if planar or kind != "Mesh":  # in space, its products of inertia tip it
        assert found[4] == approx(1 / (mass * zz))


def test_shapes_join_by_the_parallel_axis_theorem(fly):
    ends = [
        prim("Sphere", f"S{x}", f"float physics:mass = {m}", api=[SOLID], at=(x, 0, 0)) for x, m in ((0, 3), (4, 1))
    ]
    got = fly(0.1, prim("Xform", "B", *ends, api=[BODY]))
    assert [got[f"B.{name}"][0] for name in ("mass", "com_x", "inertia_zz")] == approx([4, 1, 1.6 + 3 + 9])


@pytest.mark.parametrize(("axis", "angle"), [(0, "pitch"), (1, "yaw"), (2, "roll")])
def test_attitude_ports(fly, axis, angle):
    got = fly(0.1, ball("B", turn=tuple(40 * (index == axis) for index in range(3))))
    half = math.radians(20)
    for name in ("yaw", "pitch", "roll"):
        assert got[f"B.{name}"] == approx(2 * half * (name == angle))
    assert [got["B.quat_w"][-1], got[f"B.quat_{'xyz'[axis]}"][-1]] == approx([math.cos(half), math.sin(half)])


def test_a_z_up_stage_in_centimetres_gives_the_same_ports(fly):
    metres = fly(2, ground(), ball("B", moving(1), spinning(30), ray(), thruster((0, 1, 0), 3), at=(0, 1, 0), turn=20))
    floor = prim("Cube", "Ground", "double size = 100", api=[SOLID], at=(0, 0, -100), scale=(400, 20, 2))
    parts = moving(100), "vector3f physics:angularVelocity = (0, -30, 0)", ray(), thruster((0, 0, 1), 3)
    header = '#usda 1.0\n(\nupAxis = "Z"\nmetersPerUnit = 0.01\n)\n'
    other = fly(2, floor, ball("B", *parts, radius=50, at=(0, 0, 100), turn=(0, -20, 0)), g=162, header=header)
    assert metres["B.contact"].any()
    for name in metres.keys() - {"events"}:
        assert other[name] == approx(metres[name], rel=1e-5, abs=1e-5), name


def test_a_ray_skips_its_body_and_turns_with_it(fly):
    got = fly(1, ground(), ball("B", ray("double3 lunco:raycast:offset = (0, 0.25, 0)"), at=(0, 10, 0), turn=60))
    height = 10 - G * got["time"] ** 2 / 2
    assert got["B/Ray.ray_distance"] == approx(2 * height + 0.25)
    assert got["B/Ray.ray_hit_position_x"] == approx(height * 3**0.5)
    assert got["B/Ray.ray_hit_normal_y"] == approx(1)
    assert got["B/Ray.ray_sample_time"] == approx(got["time"])


def test_a_ray_misses_until_the_ground_is_in_range(fly):
    got = fly(2, ground(), ball("B", ray("float lunco:raycast:maxDistance = 9"), at=(0, 10, 0)))
    height = 10 - G * got["time"] ** 2 / 2
    assert got["B/Ray.ray_hit_valid"] == approx(1.0 * (height < 9))
    assert got["B/Ray.ray_distance"] == approx(height * (height < 9))


TOP = (
    prim("Cube", "A", "double size = 1", api=[SOLID], at=(1, 1, 0)),
    prim("Cube", "C", "double size = 1", api=[SOLID], at=(-1, -1, 0)),
)


@pytest.mark.parametrize(
    ("lines", "moment"),
    [
        (["float inputs:mass.connect = </B/Tank.outputs:m>"], 1 / 6),
        (["float inputs:mass.connect = </B/Tank.outputs:m>", "float3 physics:diagonalInertia = (2, 2, 2)"], 2),
        (["float inputs:mass.connect = </B/Tank.outputs:m>", "float inputs:inertia_zz = 3"], 3),
    ],
)
def test_a_derived_inertia_scales_with_the_mass(fly, lines, moment):
    got = fly(1, box("B", *lines, "float inputs:torque_z = 1", prim("Scope", "Tank", "float outputs:m = 1")), g=0)
    assert [got["B.inertia_zz"][-1], got["B.angvel_z"][-1]] == approx([moment, 1 / moment])


def test_the_inertia_follows_a_mass_that_a_script_sets_until_it_is_set_too(fly):
    script = """fn task(me) { seq([wait(1.0), once(|me| set(find("/B"), "mass", 60.0)), wait(1.0),
        once(|me| { set(find("/B"), "inertia_zz", 4.0); set(find("/B"), "mass", 6.0) })]) }"""
    got = fly(3, box("B", program("P", "p.rhai")), g=0, files={"p.rhai": script})["B.inertia_zz"]
    assert [got[len(got) * at // 6] for at in (1, 3, 5)] == approx([10 / 6, 10, 4])


def test_the_products_of_inertia_scale_too(fly, planar):
    def spin(*lines):
        twisted = f"float inputs:torque_{'z' if planar else 'x'} = 1", "float physxRigidBody:angularDamping = 0.5"
        got = fly(0.5, prim("Xform", "B", *lines, *twisted, *TOP, api=[BODY]), g=0)
        return [got[f"B.angvel_{axis}"][-1] for axis in "xyz"]

    assert spin("float inputs:mass = 2") == approx(spin("float physics:mass = 2"))
