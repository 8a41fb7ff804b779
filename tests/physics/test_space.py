"""What only three dimensions have."""

import math

import numpy as np
import pytest
from msgspec.structs import replace
from pytest import approx

from physics.stages import (
    BODY,
    SOLID,
    G,
    ball,
    box,
    drive,
    ground,
    joint,
    limits,
    made_of,
    material,
    mesh,
    moving,
    prim,
    program,
    ray,
    spinning,
)

DEGREE = math.pi / 180
CUT = {
    "cut.rhai": """fn on_tick(me) {
        if elapsed_seconds() > 0.999 && this.done != true {
            this.done = true;
            cmd("DetachJoint", #{target: find("/J")});
        }
    }"""
}
CUTTER = program("Policy", "cut.rhai")


@pytest.fixture
def planar():
    return False


def vectors(got, name):
    return np.column_stack([got[f"{name}_{axis}"] for axis in "xyz"])


def applying(schema, text):
    return text.replace("\n{", f' (prepend apiSchemas = ["{schema}"])\n{{', 1)


def grid(height, cells=8, size=2.0, corners=(0, 1, 2, 3), jitter=0.0):
    marks = np.linspace(-size, size, cells + 1).tolist()
    points = [(x + jitter * math.sin(7 * z), height(x, z), z) for x in marks for z in marks]
    ring = [(0, 1, cells + 2, cells + 1)[corner] for corner in corners]
    faces = [row * (cells + 1) + column + step for row in range(cells) for column in range(cells) for step in ring]
    return prim("Mesh", "Ground", *mesh(points, [4] * cells**2, faces), api=[SOLID])


def test_a_free_top_precesses(fly):
    top = ball("B", "float3 physics:diagonalInertia = (2, 2, 3)", "vector3f physics:angularVelocity = (30, 0, 360)")
    got = fly(5, top, g=0)
    momentum = np.array([2 * 30, 0, 3 * 360]) * DEGREE
    axis, spin = momentum / np.linalg.norm(momentum), vectors(got, "B.angvel")
    aside = spin[0] - axis * (spin[0] @ axis)
    turned = np.linalg.norm(momentum) / 2 * got["time"][:, None]
    assert spin == approx(spin[0] - aside + aside * np.cos(turned) + np.cross(axis, aside) * np.sin(turned), abs=5e-3)


@pytest.mark.parametrize(
    ("kind", "axis"), [("Fixed", None), ("Revolute", "Y"), ("Spherical", None), ("Prismatic", "Z")]
)
@pytest.mark.parametrize("ends", ["AB", "BA"])
def test_momentum_is_kept_through_a_joint_and_its_release(fly, kind, axis, ends):
    spun = "vector3f physics:angularVelocity = (20, 50, 90)"
    pair = ball("A", spun, moving(0, 1, 1), mass=30), ball("B", at=(2, 0, 0), turn=(10, 0, 0))
    side = 1 if ends == "AB" else -1
    unturned = f"quatf physics:localRot{ends.index('B')} = (0.9961947, -0.0871557, 0, 0)"
    frames = unturned, f"point3f physics:localPos0 = ({side}, 0, 0)"
    got = fly(
        2,
        *pair,
        joint(kind, *ends, *frames, f"point3f physics:localPos1 = ({-side}, 0, 0)", axis=axis),
        CUTTER,
        files=CUT,
        g=0,
    )
    linear = {name: mass * vectors(got, f"{name}.velocity") for name, mass in (("A", 30), ("B", 10))}
    angular = sum(
        np.cross(vectors(got, f"{name}.position"), linear[name]) + inertia * vectors(got, f"{name}.angvel")
        for name, inertia in (("A", 3), ("B", 1))
    )
    assert linear["A"] + linear["B"] - (0, 30, 30) == approx(0, abs=0.02)
    assert angular - angular[0] == approx(0, abs=0.05)
    assert np.ptp(linear["B"][65:], axis=0) == approx(0, abs=1e-9)


def test_released_bodies_collide(fly):
    got = fly(
        4, ground(), box("A", at=(0, 0.5, 0)), ball("B", at=(0, 2, 0)), joint("Fixed", "A", "B"), CUTTER, files=CUT
    )
    assert got["B.position_y"][[55, -1]] == approx([2, 1.5], abs=2e-3)


@pytest.mark.parametrize("turn", [(0, 0, 0), (25, 40, -30)])
@pytest.mark.parametrize("ends", ["AB", "BA"])
@pytest.mark.parametrize("locked", ["", "Z"])
def test_bodies_start_where_a_general_joint_allows(fly, turn, ends, locked):
    lines = ["float limit:rotY:physics:low = -80", "float limit:rotY:physics:high = 80"]
    if locked:
        lines, turn = ["float limit:rotZ:physics:low = 1", "float limit:rotZ:physics:high = -1"], (turn[0], 0, 0)
    got = fly(
        0.1,
        ball("A", mass=30),
        ball("B", at=(2, 1, 3), turn=turn),
        joint("", *ends, *lines),
        ball("C", at=(9, 0, 0), turn=turn),
        g=0,
    )
    assert vectors(got, "B.position")[-1] == approx([2, 1, 3])
    assert vectors(got, "B.quat")[-1] == approx(vectors(got, "C.quat")[-1])


def test_a_parallelogram_swings_as_one_pendulum(fly):
    sin, cos = math.sin(0.2), math.cos(0.2)
    arms = [
        ball(name, mass=2, radius=0.1, at=(x + sin, -cos, 0), turn=0.2 / DEGREE) for name, x in (("L", -1), ("R", 1))
    ]
    pins = [
        joint("Revolute", *ends, axis="Z", anchors=anchors, name=f"J{name}{number}")
        for name, x in (("L", -1), ("R", 1))
        for number, (ends, anchors) in enumerate(
            [(("", name), [(x, 0, 0), (0, 1, 0)]), ((name, "B"), [(0, -1, 0), (x, 0, 0)])]
        )
    ]
    got = fly(6, *arms, ball("B", radius=0.1, at=(2 * sin, -2 * cos, 0)), *pins)
    period = 2 * math.pi * math.sqrt((40 + 4 * 1.004) / (24 * G)) * (1 + 0.2**2 / 16)
    for name in ("JL0", "JR0"):
        assert got[f"{name}.angle"] == approx(0.2 * np.cos(2 * math.pi * got["time"] / period), abs=5e-4)
    assert got["JR1.angle"] == approx(-got["JL0.angle"], abs=1e-4)


def gear(*lines):
    hinges = [
        joint("Revolute", "", name, axis="Z", anchors=[(x, 0, 0), (0, 0, 0)], name=f"J{name}")
        for name, x in (("A", 0), ("B", 3))
    ]
    ends = "rel physxGearJoint:hinge0 = </JA>", "rel physxGearJoint:hinge1 = </JB>"
    geared = prim("PhysxPhysicsGearJoint", "Gear", *ends, "float physxGearJoint:gearRatio = -2", *lines)
    return ball("A"), ball("B", "float inputs:torque_z = 5", at=(3, 0, 0)), *hinges, geared


@pytest.mark.parametrize(("lines", "spins"), [((), [-2, 1]), ((drive("angular", stiffness=0),), [0, 5])])
def test_a_gear_shares_a_torque(fly, lines, spins):
    got = fly(1, *gear(*lines))
    assert [got["JA.velocity"][-1], got["JB.velocity"][-1]] == approx(spins, rel=1e-3)


def cone(first, second):
    lines = f"float physics:coneAngle0Limit = {first}", f"float physics:coneAngle1Limit = {second}"
    return joint("Spherical", "", "B", *lines, axis="Y", anchors=[(0, 2, 0), (0, 2, 0)])


def test_a_cone_limits_the_swing_and_not_the_twist(fly):
    got = fly(2, ball("B", "float inputs:force_x = 30", "float inputs:force_z = 40"), cone(30, 30), g=0)
    assert vectors(got, "B.position")[-1] == approx([0.6, 2 - 3**0.5, 0.8], abs=1e-3)
    twisted = fly(1, ball("B", "vector3f physics:angularVelocity = (0, 180, 0)"), cone(30, 30))
    assert twisted["B.angvel_y"] == approx(math.pi)


def strut(**values):
    values = {"stiffness": 1e5, "damping": 0, "yieldForce": 1000, "maxForce": 5000} | values
    lines = (f"float lunco:prismaticSuspension:{name} = {value}" for name, value in values.items())
    return applying("LunCoPrismaticSuspensionAPI", joint("Prismatic", "", "B", *lines, limits(-1, 0), axis="Y"))


def test_a_strut_takes_energy_by_crushing_and_stays_short(fly):
    got = fly(2, ball("B", moving(0, -2), mass=100), strut(), g=0)
    crush = (200 - 1000**2 / 2e5) / 1000
    assert got["J.force"][2:10] == approx(1000, rel=0.02)
    after = got["J.displacement"][30:]
    assert [after.min(), after.max()] == approx([-crush - 0.01, -crush + 0.01], abs=2e-3)


def damped(kind):
    return applying("LunCoJointDampingAPI", joint(kind, "", "B", "float lunco:jointDamping:angular = 2", axis="Z"))


@pytest.mark.parametrize("kind", ["Revolute", "Spherical"])
def test_a_joint_damps_at_its_rate(fly, kind):
    got = fly(1, ball("B", spinning(90)), damped(kind))
    assert got["B.angvel_z"] == approx(math.pi / 2 * np.exp(-2 * got["time"]), rel=1e-3)


@pytest.mark.parametrize(("name", "load"), [("Force", 10 * G), ("Torque", 20 * G)])
@pytest.mark.parametrize("share", [0.98, 1.02])
def test_a_joint_breaks_above_its_strength(fly, name, load, share):
    weld = joint("Fixed", "", "B", f"float physics:break{name} = {load * share}", anchors=[(-2, 0, 0), (-2, 0, 0)])
    assert fly(1, ball("B"), weld)["B.velocity_y"][-1] == approx(-G * (share < 1), abs=G / 59)


@pytest.mark.parametrize(("mode", "friction"), [("min", 0.2), ("multiply", 0.08), ("max", 0.4)])
def test_a_combine_mode_on_a_skew_slope(fly, mode, friction):
    own = material("N", 0.4, 0.4).replace("\n}", f'\ntoken physxMaterial:frictionCombineMode = "{mode}"\n}}')
    slope = prim("Xform", "Hill", ground(made_of("M")), box("B", made_of("N"), at=(0, 0.4995, 0)), turn=(30, 35, 0))
    got = fly(2, material("M", 0.2, 0.2), own, slope)
    assert got["Hill/B.speed"][-1] == approx(2 * G * (0.5 - friction * 0.75**0.5), rel=1e-2)


def test_a_parked_block_does_not_creep(fly):
    got = fly(20, prim("Xform", "Hill", ground(), box("B", at=(0, 0.4995, 0)), turn=(20, 35, 0)))
    assert np.ptp(vectors(got, "Hill/B.position")[120:], axis=0) == approx(0, abs=1e-7)


def test_a_glancing_bounce_keeps_its_restitution_and_rolls(fly):
    rubber = material("M", 1, 1, 0.5)
    got = fly(0.5, rubber, ground(made_of("M")), ball("B", made_of("M"), moving(3, -2, 4), at=(0, 1, 0)), g=0)
    assert vectors(got, "B.velocity")[-1] == approx([15 / 7, 1, 20 / 7], rel=0.01)


@pytest.mark.parametrize("form", [{}, {"corners": (1, 2, 3, 0)}, {"jitter": 0.05}], ids=["grid", "recut", "irregular"])
def test_a_ball_comes_to_rest_at_the_bottom_of_a_crater(fly, form):
    slowed = "float physxRigidBody:linearDamping = 2"
    crater = grid(lambda x, z: max(0.0, abs(x - 0.5) / 2 + abs(z) / 2 - 0.5) - 3, **form)
    got = fly(7, crater, ball("B", slowed, ray(), radius=0.2, at=(-1, -2, 0.3)))
    assert got["B.position_y"][-1] == approx(-2.8, abs=2e-3)


@pytest.mark.parametrize(("corners", "height"), [((0, 1, 2, 3), 0.125), ((1, 2, 3, 0), 0.0)])
def test_a_grid_keeps_its_own_diagonals(fly, corners, height):
    got = fly(0.1, grid(lambda x, z: x * z, corners=corners), ball("B", ray(), at=(0.25, 9, 0.25)))
    assert got["B/Ray.ray_hit_position_y"] == approx(height, abs=1e-5)


@pytest.mark.parametrize("speed", [2, 400])
@pytest.mark.parametrize("shape", [ball, box])
def test_a_height_field_stops_a_fall_and_carries_a_wide_load(fly, speed, shape):
    floor = grid(lambda x, z: max(0.0, x - 1.5), cells=32)
    got = fly(3, floor, shape("B", moving(0, -speed), at=(0.03, 3, 0.01)))
    assert got["B.position_y"][-1] == approx(0.5, abs=2e-3)
    assert got["B.contact_force"][-30:] == approx(10 * G, rel=0.01)


def test_welded_bodies_report_that_they_touch(fly):
    chain = ball("A"), ball("C", at=(3, 0, 0)), joint("Fixed", "A", "C"), joint("Fixed", "C", "B", name="K")
    assert fly(0.1, *chain, ball("B", at=(0.8, 0, 0)))["B.contact"][1:].all()
    assert not fly(0.1, *chain, ball("B", "rel physics:filteredPairs = </A>", at=(0.8, 0, 0)))["B.contact"].any()


@pytest.mark.parametrize(
    ("speed", "gain", "most", "expected"),
    [(5, 8, 100, 5.25 * (1 - math.exp(-2))), (5, 1e9, 6, 2), (0, 1e9, 6, 0), (0, 1e9, 1, 0.25)],
    ids=["damper", "saturated", "brake", "weak brake"],
)
def test_a_motor_turns_a_wheel_and_its_rotor(fly, monkeypatch, speed, gain, most, expected):
    from luncosim_runtime.physics.spatial import engine

    class Motorised(engine.SpatialEngine):
        def __init__(self, mechanics, *timing):
            axle = replace(mechanics.joints[0], rotor_inertia=3, has_motor=True)
            super().__init__(replace(mechanics, joints=(axle,)), *timing)
            self.motor(0, speed, gain, most)

    monkeypatch.setattr(engine, "SpatialEngine", Motorised)
    got = fly(1, ball("B", "float inputs:torque_x = 2"), joint("Revolute", "", "B", axis="X"))
    assert got["J.velocity"][-1] == approx(expected, rel=1e-4, abs=1e-8)


FLAT_HULL = (
    *mesh([(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 1)], [4], [0, 1, 2, 3]),
    'token physics:approximation = "convexHull"',
)


@pytest.mark.parametrize(
    ("prims", "code", "line"),
    [
        ([ball("B"), cone(10, 20)], "unsupported", "coneAngle1Limit"),
        ([prim("Mesh", "B", *FLAT_HULL, api=[BODY, SOLID])], "unsupported", "Mesh"),
        ([ball("B"), joint("", "", "B", drive("rotX", damping=1))], "unsupported", "PhysicsJoint"),
        ([ball("B"), strut(maxForce=1)], "bad-value", "maxForce"),
        ([ball("B", "float inputs:inertia_xx = 0")], "bad-mass", '"B"'),
        (
            [ground(), ball("A", at=(5, 1, 0)), box("B", "double inputs:force_y = -1e300", at=(0, 1, 0))],
            "engine-failed",
            '"B"',
        ),
        ([box("B", "double inputs:torque_x = 1e7")], "engine-failed", '"B"'),
    ],
)
def test_problems_are_located_and_leave_no_log(problem, capfd, monkeypatch, tmp_path, prims, code, line):
    monkeypatch.chdir(tmp_path)
    found, text = problem(*prims)
    assert found == code
    assert line in text
    assert (*capfd.readouterr(), *tmp_path.glob("*.TXT")) == ("", "")


@pytest.mark.parametrize(
    "prims",
    [
        gear(),
        [ball("B"), cone(30, 30)],
        [ball("B"), strut()],
        [ball("B"), damped("Revolute")],
        [ball("B"), joint("Fixed", "", "B", "float physics:breakForce = 5")],
    ],
)
def test_the_plane_refuses_what_only_space_has(problem, prims):
    code, text = problem(*prims, planar=True)
    assert code == "unsupported"
    assert "Joint" in text


def test_a_body_is_put_on_its_joint_without_a_kick(fly):
    got = fly(1, ball("B", at=(0.005, 5, 0), turn=(0.9, 0, 0)), joint("Fixed", "", "B", anchors=[(0, 5, 0), (0, 0, 0)]))
    assert vectors(got, "B.position") - (0, 5, 0) == approx(0, abs=1e-9)
    assert got["B.pitch"] == approx(0, abs=1e-9)


def test_a_hinge_keeps_its_turns_when_another_joint_detaches(fly):
    spinner = (
        ball("W", spinning(720), at=(5, 0, 0)),
        joint("Revolute", "", "W", axis="Z", anchors=[(5, 0, 0), (0, 0, 0)], name="K"),
    )
    got = fly(2, ball("B"), joint("Fixed", "", "B"), *spinner, CUTTER, files=CUT)
    assert got["K.angle"] == approx(4 * math.pi * got["time"])


def test_a_box_tips_when_its_centre_of_mass_leaves_its_base(fly):
    source = "model Slider\n output Real x(start = 0, fixed = true);\nequation\n der(x) = 0.25;\nend Slider;"
    wired = "float inputs:com_z.connect = </B/S.outputs:x>", program("S", "S.mo", "float outputs:x")
    got = fly(3, ground(), box("B", *wired, at=(0, 0.4995, 0)), files={"S.mo": source})
    assert got["B.pitch"][:118] == approx(0, abs=1e-4)
    assert got["B.pitch"][-1] > 0.05


def test_a_kinematic_deck_drags_its_load_up_to_speed(fly):
    deck = box("Deck", "bool physics:kinematicEnabled = true", moving(0.6, 0, 0.8), at=(0, -0.5, 0), scale=(9, 1, 9))
    got = fly(2, deck, box("B", at=(0, 0.4995, 0)))
    assert got["B.speed"] == approx(np.minimum(1, 0.5 * G * got["time"]), abs=0.01)


def test_a_restitution_mode_overrides_the_mean(fly):
    own = material("M", restitution=0.8).replace("\n}", '\ntoken physxMaterial:restitutionCombineMode = "max"\n}')
    got = fly(1, own, ground(), ball("B", made_of("M"), moving(0, -2), at=(0, 1, 0)), g=0)
    assert got["B.velocity_y"][-1] == approx(1.6, rel=5e-3)
