"""Soft contacts, stops, friction and mimic joints, against MuJoCo on the same model in MJCF."""

import mujoco
import numpy as np
import pytest
from pytest import approx

from luncosim_core.diagnostics import InputError
from physics.stages import BODY, SOLID, G, ball, ground, joint, limits, made_of, material, moving, prim

SOFT = [SOLID, "MjcCollisionAPI"]
FLAT = (-90, 0, 0)


@pytest.fixture
def planar():
    return False


def followed(xml, ticks, velocity):
    """MuJoCo's positions at each tick."""
    model = mujoco.MjModel.from_xml_string(f'<mujoco><option gravity="0 -9 0" timestep="{1 / 12000}"/>{xml}</mujoco>')
    data = mujoco.MjData(model)
    data.qvel[: len(velocity)] = velocity
    rows = [data.qpos.copy()]
    for _ in range(ticks):
        mujoco.mj_step(model, data, 200)
        rows.append(data.qpos.copy())
    return np.array(rows)


def soft_ball(name, *lines, at=(0, 0.6, 0)):
    return prim("Sphere", name, "double radius = 0.5", "float physics:mass = 10", *lines, api=[BODY, *SOFT], at=at)


def soft_joint(text, *schemas):
    return text.replace("\n{", f" (prepend apiSchemas = {['MjcJointAPI', *schemas]})\n{{", 1)


ROCK = ball("Rock", at=(0, 0.5, 5))  # a second rigid body makes the cone round
ZONE = prim("Cube", "Zone", 'string lunco:triggerZone = "pad"', at=(0, 0, 0))
ELLIPTIC = '<option cone="elliptic"/>'
SPRINGY = "double[] mjc:solref = [0.1, 0.3]", 'solref="0.1 0.3"'


@pytest.mark.parametrize(
    ("usd", "mjcf", "others", "scene", "option"),
    [
        ("", "", [], [], ""),
        (*SPRINGY, [], [], ""),
        (*SPRINGY, [ZONE], [], ""),
        (*SPRINGY, [ROCK, ZONE], [], ELLIPTIC),
        (f"{SPRINGY[0]}\nint mjc:priority = 1", f'{SPRINGY[1]} priority="1"', [], [], ""),
        ("double[] mjc:solref = [-900, -20]", 'solref="-900 -20"', [], [], ""),
        ("double[] mjc:solimp = [0, 0.5, 0.1]", 'solimp="0 0.5 0.1"', [], [], ""),
        ("float newton:contactMargin = 0.05\nfloat newton:contactGap = 0.02", 'margin="0.05" gap="0.02"', [], [], ""),
        ("int mjc:condim = 6", 'condim="6"', [], [], ""),
        ("int mjc:condim = 6", 'condim="6"', [ROCK], [], ELLIPTIC),
        ("int mjc:condim = 1\nint mjc:priority = 1", 'condim="1" priority="1"', [ROCK], [], ELLIPTIC),
        ("", 'solref="0.1 1" priority="1"', [], ["double mjc:option:timestep = 0.05"], ""),
        (
            *SPRINGY,
            [],
            ['token mjc:option:cone = "elliptic"', "double mjc:option:impratio = 10"],
            '<option cone="elliptic" impratio="10"/>',
        ),
    ],
    ids=range(13),
)
def test_a_soft_ball_lands_and_rolls_as_in_mujoco(fly, usd, mjcf, others, scene, option):
    rubber = material("Rubber", 0.7, 0.7).replace("\n}", "\nfloat newton:rollingFriction = 0.05\n}")
    floor = prim("Plane", "Ground", api=[SOLID], turn=FLAT)
    run = fly(1, floor, rubber, soft_ball("Ball", moving(2), made_of("Rubber"), usd), *others, g=9, scene=scene)
    theirs = followed(
        f"""{option}<worldbody><geom type="plane" size="0 0 1" euler="-90 0 0" friction="0.5 0 0"/><body pos="0 0.6 0">
        <freejoint/><geom size="0.5" mass="10" friction="0.7 0.005 0.05" {mjcf}/></body></worldbody>""",
        60,
        [2],
    )
    assert run["Ball.position_y"] == approx(theirs[:, 1], abs=0.0015)
    assert run["Ball.position_x"] == approx(theirs[:, 0], abs=0.005)
    assert np.sum(run["Ball.contact_force"][1:]) / 60 == approx(10 * (9 + run["Ball.velocity_y"][-1]), rel=0.01)


def test_rigid_shapes_stay_rigid_beside_soft_ones(fly):
    rock = ball("Rock", moving(3), at=(0, 1, 5))
    alone, beside = (fly(1.5, ground(), rock, *more) for more in ([], [soft_ball("Ball", SPRINGY[0])]))
    for port in ("Rock.position_x", "Rock.position_y"):
        assert beside[port] == approx(alone[port], abs=0.005)
    assert beside["Rock.contact_force"][-1] == approx(10 * G, rel=0.005)


def test_a_fast_rigid_body_feels_a_soft_one_only_when_it_touches(fly):
    bullet = ball("Bullet", moving(60), radius=0.05, at=(-3, 0, 0))
    run = fly(0.2, bullet, soft_ball("Ball", at=(0, 0.58, 0)), g=0)
    assert run["Bullet.position_x"][-1] == approx(9) and not run["Ball.speed"].any()


SLIDER = (
    '<body><inertial pos="0 0 0" mass="10" diaginertia="1 1 1"/><joint name="{}" type="slide" axis="0 1 0" {}/></body>'
)


@pytest.mark.parametrize(
    ("usd", "mjcf"),
    [
        (limits(-0.1, 1), 'range="-0.1 1"'),
        (
            f"{limits(-0.1, 1)}\ndouble[] mjc:solreflimit = [0.1, 0.2]\ndouble mjc:margin = 0.03",
            'range="-0.1 1" solreflimit="0.1 0.2" margin="0.03"',
        ),
        (f"{limits(-0.1, 1)}\ndouble[] mjc:solimplimit = [0, 0.5, 0.1]", 'range="-0.1 1" solimplimit="0 0.5 0.1"'),
        ("double mjc:frictionloss = 200", 'frictionloss="200"'),
        (
            "double mjc:frictionloss = 200\ndouble[] mjc:solreffriction = [0.2, 1]",
            'frictionloss="200" solreffriction="0.2 1"',
        ),
    ],
    ids=range(5),
)
def test_soft_stops_and_friction_follow_mujoco(fly, usd, mjcf):
    run = fly(1, ball("Ball"), soft_joint(joint("Prismatic", None, "Ball", usd, axis="Y")), g=9)
    theirs = followed(f"<worldbody>{SLIDER.format('J', mjcf)}</worldbody>", 60, [])[:, 0]
    assert run["J.displacement"] == approx(theirs, abs=0.01 * np.ptp(theirs))


def test_a_soft_mimic_follows_mujoco(fly):
    lines = "rel mjc:target = </J>", "double mjc:coef1 = -2", "double[] mjc:solref = [0.3, 0.2]"
    follower = soft_joint(joint("Prismatic", None, "B", *lines, axis="Y", name="K"), "MjcEqualityJointAPI")
    bodies = (prim("Xform", name, "float physics:mass = 10", api=[BODY]) for name in "AB")
    run = fly(1, *bodies, joint("Prismatic", None, "A", axis="Y"), follower, g=9)
    equality = '<equality><joint joint1="K" joint2="J" polycoef="0 -2 0 0 0" solref="0.3 0.2"/></equality>'
    theirs = followed(f"<worldbody>{SLIDER.format('J', '')}{SLIDER.format('K', '')}</worldbody>{equality}", 60, [])
    assert run["K.displacement"] == approx(theirs[:, 1], abs=1e-3)


@pytest.mark.parametrize("is_filtered", [False, True])
def test_shapes_that_start_buried_are_named_and_the_remedy_works(fly, is_filtered):
    rail = prim("Capsule", "Rail", api=SOFT, at=(0, 0.6, 0))
    cart = soft_ball("Cart", "rel physics:filteredPairs = </Rail>" * is_filtered)
    if is_filtered:
        assert not fly(0.1, rail, cart, g=0)["Cart.speed"].any()
    else:
        with pytest.raises(InputError, match=r"/Cart starts 1 m inside /Rail.*filteredPairs"):
            fly(0.1, rail, cart)


def stiff(text):
    return text.replace("\n}", "\nfloat newton:contactStiffness = 100\n}")


@pytest.mark.parametrize(
    ("prims", "scene", "named"),
    [
        ([stiff(material("M")), ball("Ball", made_of("M"))], [], "contactStiffness"),
        ([material("M", restitution=0.5), soft_ball("Ball", made_of("M"))], [], '"Ball"'),
        ([soft_ball("Ball", "double mjc:solmix = 3")], [], "solmix"),
        ([soft_ball("Ball", "double[] mjc:solref = [0.1, -1]")], [], "solref"),
        ([soft_ball("Ball"), ground(), ROCK], ["double mjc:option:impratio = 10"], "impratio"),
        ([soft_ball("Ball")], ["int mjc:option:noslip_iterations = 3"], "noslip"),
        (
            [ball("Ball"), soft_joint(joint("Fixed", None, "Ball", SPRINGY[0]), "MjcEqualityWeldAPI")],
            [],
            "solref",
        ),
    ],
    ids=range(7),
)
def test_softness_that_is_not_simulated_is_refused(problem, prims, scene, named):
    assert named in problem(*prims, scene=scene)[1]
