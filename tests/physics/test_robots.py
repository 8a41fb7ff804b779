"""What exporters add to joints, against closed forms and against MuJoCo on the same robot in MJCF."""

import math

import mujoco
import numpy as np
import pytest
from pytest import approx

from luncosim_core.diagnostics import InputError
from physics.stages import BODY, ON_BOTH_ENGINES, SOLID, ball, drive, ground, joint, limits, moving, prim
from twins import command
from twins import run as run_twin

ROOT = "PhysicsArticulationRootAPI"
DEGREE = math.radians(1)


@pytest.fixture
def planar():
    return False


def rotor(name="Rotor", *lines, at=None):
    """Its mass and its inertias are all 2."""
    mass = "float physics:mass = 2", "float3 physics:diagonalInertia = (2, 2, 2)"
    return prim("Xform", name, *mass, *lines, api=[BODY], at=at)


def applying(text, *schemas):
    head, rest = text.split("\n", 1)
    return f"{head} (prepend apiSchemas = {list(schemas)})\n{rest}"


def values(**given):
    return "\n".join(f"double {name.replace('__', ':')} = {value}" for name, value in given.items())


def articulated(text):
    """PhysX's values count only in an articulation."""
    return applying(text, ROOT) if "physxJoint:" in text else text


def hinge(*lines, body="Rotor", name="J", **given):
    return articulated(joint("Revolute", None, body, *lines, values(**given), axis="Z", name=name))


def motor(*lines, target="J", gear=1):
    return prim("MjcActuator", "Motor", f"rel mjc:target = </{target}>", f"double[] mjc:gear = [{gear}, 0, 0]", *lines)


SPINNING = values(state__angular__physics__velocity=math.degrees(3))


@ON_BOTH_ENGINES
def test_an_acceleration_drives_gains_are_per_degree(fly):
    run = fly(0.2, rotor(), hinge(drive("angular", True, stiffness=1, targetPosition=10)), g=0)
    assert run["J.angle"] == approx(10 * DEGREE * (1 - np.cos(run["time"] / math.sqrt(DEGREE))), abs=0.004)


@pytest.mark.parametrize(
    "given",
    [
        {"mjc__damping": 3, "mjc__armature": 1},
        {"newton__damping": 3 * DEGREE, "newton__armature": 1, "mjc__armature": 1},
        {"urdf__dynamics__damping": 3, "newton__damping": 3 * DEGREE, "newton__armature": 1},
        {"urdf__dynamics__damping": 3, "newton__armature": 1},
        {"physxJointAxis__angular__viscousFrictionCoefficient": 3 * DEGREE, "physxJoint__armature": 1},
    ],
)
def test_damping_and_armature_in_each_tools_units(fly, given):
    run = fly(1, rotor(), hinge(SPINNING, **given))
    assert run["J.velocity"] == approx(3 * np.exp(-run["time"]), rel=1e-3)


@pytest.mark.parametrize(
    "given", [{"newton__friction": 8}, {"mjc__frictionloss": 8}, {"physxJoint__jointFriction": 0.1}]
)
def test_friction_stops_a_slide_and_then_holds_it(fly, given):
    slide = joint("Prismatic", None, "Rotor", values(state__linear__physics__velocity=2, **given), axis="X")
    # PhysX's friction is a share of the whole load, of which it is a part: 8 = 0.1 * hypot(8, weight).
    run = fly(1, rotor("Rotor"), articulated(slide), g=math.sqrt(80**2 - 8**2) / 2)
    assert run["J.velocity"] == approx(np.maximum(2 - 4 * run["time"], 0), abs=0.02)
    assert run["J.force"][10] == approx(-8, rel=1e-3)
    assert np.ptp(run["J.displacement"][-20:]) < 1e-6


def test_physx_drops_its_friction_coefficient_for_an_axis_own_friction(fly):
    given = values(
        state__linear__physics__velocity=2,
        physxJoint__jointFriction=0.5,
        physxJointAxis__linear__viscousFrictionCoefficient=2,
    )
    run = fly(1, rotor(), articulated(joint("Prismatic", None, "Rotor", given, axis="X")))
    assert run["J.velocity"] == approx(2 * np.exp(-run["time"]), rel=1e-3)


def test_physx_values_do_nothing_on_a_joint_that_is_taken_out_of_its_articulation(fly):
    given = values(physxJoint__armature=5, physxJoint__jointFriction=1, physxJoint__maxJointVelocity=1)
    loose = joint("Revolute", None, "Rotor", given, "bool physics:excludeFromArticulation = 1", axis="Z")
    assert fly(1, rotor("Rotor", "float inputs:torque_z = 4"), loose)["J.velocity"][-1] == approx(2)


def test_a_drive_with_no_gains_holds_nothing(fly):
    run = fly(
        1, rotor(), joint("Prismatic", None, "Rotor", drive("linear", targetPosition=0, maxForce=99), axis="Y"), g=2
    )
    assert run["J.displacement"][-1] == approx(-1, rel=1e-3)


@pytest.mark.parametrize("name", ["newton__velocityLimit", "physxJoint__maxJointVelocity"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_velocity_limit(fly, name, sign):
    run = fly(1, rotor("Rotor", f"float inputs:torque_z = {4 * sign}"), hinge(**{name: 45}))
    assert run["J.velocity"] * sign == approx(np.minimum(2 * run["time"], math.pi / 4), abs=1e-3)


def test_a_body_is_held_to_its_maximum_velocities(fly):
    caps = values(physxRigidBody__maxLinearVelocity=1, physxRigidBody__maxAngularVelocity=45)
    run = fly(1, rotor("Rotor", caps, "float inputs:torque_z = 4"), g=2)
    assert run["Rotor.speed"] == approx(np.minimum(2 * run["time"], 1), abs=0.01)
    assert run["Rotor.angvel_z"] == approx(np.minimum(2 * run["time"], math.pi / 4), abs=0.01)


@pytest.mark.parametrize(
    ("given", "speed"),
    [({}, 1), ({"urdf__dynamics__friction": 1}, 0.75), ({"urdf__limit__velocity": 0.1}, 0.1)],
)
def test_a_urdfs_values_bind_a_drive(fly, given, speed):
    run = fly(0.5, rotor(), hinge(drive("angular", damping=9, targetVelocity=900), urdf__limit__effort=4, **given))
    assert run["J.velocity"][-1] == approx(speed, rel=0.01)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (hinge(urdf__dynamics__damping=3, newton__damping=3), "disagrees with newton:damping"),
        (hinge(urdf__limit__velocity=3, newton__velocityLimit=3), "disagrees with newton:velocityLimit"),
        (hinge(drive("angular", maxForce=9), urdf__limit__effort=3), "disagrees with drive:angular:physics:maxForce"),
        (hinge("custom float urdf:dynamics:stiffness = 3"), "urdf:dynamics:stiffness is not supported"),
        (hinge("custom float gazebo:springStiffness = 3"), "gazebo:springStiffness is not supported"),
        (hinge(drive("angular", damping=1)).replace("PhysicsDriveAPI:angular", "IsaacJointAPI"), "DriveAPI:angular"),
        (
            prim("PhysicsJoint", "J", "rel physics:body1 = </Rotor>", "float limit:rotZ:physics:low = 0"),
            "LimitAPI:rotZ",
        ),
    ],
    ids=range(7),
)
def test_a_value_that_would_be_lost_or_misread_is_refused(fly, text, words):
    with pytest.raises(InputError, match=words):
        fly(0.1, rotor(), text)


def test_a_urdf_effort_limits_the_servo(fly):
    run = fly(0.5, rotor(), hinge("float inputs:angle = 3", urdf__limit__effort=4, newton__velocityLimit=0))
    assert run["J.velocity"][-1] == approx(1, rel=1e-3)


@pytest.mark.parametrize(
    ("lines", "schemas"),
    [
        (["rel newton:mimicJoint = </J>", values(newton__mimicCoef1=-2, newton__mimicCoef0=1)], []),
        (["rel mjc:target = </J>", values(mjc__coef1=-2, mjc__coef0=DEGREE)], ["MjcEqualityJointAPI"]),
        (
            [
                "rel physxMimicJoint:rotZ:referenceJoint = </J>",
                values(physxMimicJoint__rotZ__gearing=2, physxMimicJoint__rotZ__offset=-1),
            ],
            ["PhysxMimicJointAPI:rotZ"],
        ),
    ],
)
def test_a_mimic_joint_follows_and_loads_its_leader(fly, lines, schemas):
    follower = applying(hinge(*lines, body="Other", name="K"), "PhysxJointAPI", *schemas)
    run = fly(1, rotor("Rotor", "float inputs:torque_z = 10"), rotor("Other"), hinge(), follower)
    assert run["K.angle"][-1] == approx(DEGREE - 2 * run["J.angle"][-1], abs=1e-3)
    assert run["J.velocity"][-1] == approx(10 / (2 + 4 * 2), rel=1e-3)


@pytest.mark.parametrize(
    ("lines", "on_joint", "torque"),
    [
        ([], {}, 6),
        ([values(mjc__ctrlRange__min=-1, mjc__ctrlRange__max=1)], {}, 3),
        ([values(mjc__forceRange__min=0, mjc__forceRange__max=0.5)], {}, 1.5),
        ([], {"mjc__actuatorfrcrange__min": -1, "mjc__actuatorfrcrange__max": 2}, 2),
    ],
)
def test_a_motor_keeps_to_its_ranges(fly, lines, on_joint, torque):
    run = fly(1, rotor(), hinge(**on_joint), motor("float inputs:ctrl = 2", *lines, gear=3))
    assert run["J.velocity"][-1] == approx(torque / 2, rel=1e-6)


def test_a_newton_actuator_is_in_radians(fly):
    gains = values(newton__kp=8, newton__kd=8, inputs__ctrl=1)
    actuator = prim("NewtonActuator", "Servo", "rel newton:targets = </J>", gains, api=["NewtonPDControlAPI"])
    run = fly(2, rotor(), hinge(), actuator)
    assert run["J.angle"] == approx(1 - (1 + 2 * run["time"]) * np.exp(-2 * run["time"]), abs=1e-3)


@pytest.mark.parametrize(("steps", "rate"), [(5, None), (7, 100)])
def test_a_delay_is_in_the_scenes_own_steps(fly, steps, rate):
    def angles(delay):
        lines = "rel newton:targets = </J>", values(newton__kp=8, newton__kd=8), f"int newton:delaySteps = {delay}"
        wire = "float inputs:ctrl.connect = </Clock.outputs:angle>"
        servo = prim("NewtonActuator", "Servo", *lines, wire, api=["NewtonPDControlAPI", "NewtonActuatorDelayAPI"])
        scene = [f"int newton:timeStepsPerSecond = {rate}"] if rate else []
        clock = rotor("Hand"), hinge(SPINNING, body="Hand", name="Clock")
        return fly(6, rotor(), hinge(), *clock, servo, g=0, scene=scene)["J.angle"]

    # The target is a ramp of 3 rad/s.
    assert angles(0)[-1] - angles(steps)[-1] == approx(3 * steps / (rate or 1000), rel=1e-3)


SITE = """<mujoco><option timestep="0.0001" gravity="0 0 0"/><worldbody><body><freejoint/>
<inertial pos="0 0 0" mass="2" diaginertia="2 2 2"/><site name="S" pos="0.5 0.2 0" euler="90 0 0"/></body></worldbody>
<actuator><motor site="S" gear="1 0 3 0 2 1" ctrlrange="-1 1.5"/></actuator></mujoco>"""


def test_a_motor_on_a_site_follows_mujoco(fly):
    site = prim("Sphere", "S", api=["MjcSiteAPI"], at=(0.5, 0.2, 0), turn=(90, 0, 0))
    given = values(inputs__ctrl=2, mjc__ctrlRange__min=-1, mjc__ctrlRange__max=1.5)
    push = prim("MjcActuator", "Jet", "rel mjc:target = </Rotor/S>", "double[] mjc:gear = [1, 0, 3, 0, 2, 1]", given)
    run = fly(2, rotor("Rotor", site), push, g=0)
    model = mujoco.MjModel.from_xml_string(SITE)
    data = mujoco.MjData(model)
    data.ctrl = 2
    mujoco.mj_step(model, data, 20000)
    ours = [run[f"Rotor.position_{axis}"][-1] for axis in "xyz"] + [run[f"Rotor.quat_{axis}"][-1] for axis in "wxyz"]
    assert ours == approx(data.qpos, abs=2e-3)


@ON_BOTH_ENGINES
def test_an_unevenly_scaled_sphere_is_an_ellipsoid(fly):
    run = fly(1, ground(), prim("Sphere", "Egg", api=[BODY, SOLID], at=(0, 0.25, 0), scale=(0.5, 0.2, 0.3)))
    mass = 1000 * 4 / 3 * math.pi * 0.5 * 0.2 * 0.3
    assert (run["Egg.mass"][0], run["Egg.inertia_zz"][0]) == approx((mass, mass * (0.5**2 + 0.2**2) / 5))
    assert run["Egg.position_y"][-1] == approx(0.2, abs=0.003)


@pytest.mark.parametrize(("target", "severity"), [("/Elsewhere/Group", "warning"), ("/Robt/Group", "error")])
def test_a_filtered_group_from_another_file_is_no_slip(twin, capsys, target, severity):
    group = prim("PhysicsCollisionGroup", "Group", f"rel physics:filteredGroups = <{target}>")
    _, report = command(capsys, "check", twin(prim("Xform", "Robot", ball("Ball"), group)))
    assert [(item["severity"], item["code"]) for item in report["diagnostics"]] == [(severity, "missing-prim")]


def test_a_value_that_is_written_twice_alike_is_kept(fly):
    assert fly(0.1, ball("Ball", "float physics:mass = 10  # again"))["Ball.mass"][0] == 10


ARM = """<mujoco><option timestep="0.0001" gravity="0 -9 0"/><worldbody><body>
<joint name="S" type="slide" axis="1 0 0" stiffness="30" frictionloss="0.5"/>
<joint name="J" axis="0 0 1" stiffness="15" springref="40" ref="10" damping="0.4" armature="0.3"/>
<inertial pos="0.5 0 0" mass="2" diaginertia="2 2 2"/>
</body></worldbody><actuator><position joint="J" gear="2" kp="5" kv="0.2" forcerange="-1 3"/></actuator></mujoco>"""


def test_stacked_joints_and_a_servo_follow_mujoco(fly):
    slide = joint("Prismatic", None, "Rotor", values(mjc__stiffness=30, mjc__frictionloss=0.5), axis="X", name="S")
    turn = hinge(mjc__stiffness=15, mjc__springref=40, mjc__ref=10, mjc__damping=0.4, mjc__armature=0.3)
    gains = 'token mjc:biasType = "affine"', "double[] mjc:gainPrm = [5]", "double[] mjc:biasPrm = [0, -5, -0.2]"
    run = fly(
        2,
        rotor("Rotor", "point3f physics:centerOfMass = (0.5, 0, 0)"),
        *(applying(each, "MjcJointAPI") for each in (slide, turn)),
        motor(*gains, values(inputs__ctrl=1.2, mjc__forceRange__min=-1, mjc__forceRange__max=3), gear=2),
        g=9,
        scene=['token mjc:compiler:angle = "degree"'],
    )
    model = mujoco.MjModel.from_xml_string(ARM)
    data = mujoco.MjData(model)
    data.ctrl = 1.2
    for tick in range(6, 121, 6):
        mujoco.mj_step(model, data, 1000)
        assert (run["S.displacement"][tick], run["J.angle"][tick]) == approx(tuple(data.qpos), abs=3e-4)
    assert np.ptp(run["S.displacement"]) > 0.004


@ON_BOTH_ENGINES
def test_mujocos_switches_and_total_mass(fly):
    scene = "bool mjc:flag:contact = 0", "bool newton:gravityEnabled = 0", "double mjc:compiler:setTotalMass = 4"
    run = fly(1, ground(), ball("Ball", "float inputs:force_y = -8", at=(0, 0.6, 0)), scene=scene)
    assert run["Ball.velocity_y"][-1] == approx(-2)


def test_a_mass_of_zero_is_none_on_mujocos_shapes(fly):
    schemas = [SOLID, "MjcCollisionAPI"]
    shapes = (prim("Sphere", f"S{mass}", f"float physics:mass = {mass}", api=schemas) for mass in (0, 3))
    assert fly(0.1, prim("Xform", "Body", *shapes, api=[BODY]))["Body.mass"][0] == 3


def test_a_ball_joints_damping_and_armature(fly):
    spin = "vector3f physics:angularVelocity = (60, 0, 0)"
    run = fly(1, rotor("Rotor", spin), joint("Spherical", None, "Rotor", values(mjc__damping=3, mjc__armature=1)))
    assert run["Rotor.angvel_x"][-1] == approx(60 * DEGREE / math.e, rel=0.005)


@pytest.mark.parametrize("kind", ["Revolute", "Spherical", "Fixed"])
def test_an_articulation_brings_a_link_to_its_joint_and_leaves_the_base(fly, kind):
    links = ball("Base", mass=1, radius=0.1), ball("Arm", mass=50, radius=0.1, at=(3, 1, 0))
    elbow = joint(kind, "Robot/Base", "Robot/Arm", anchors=[(0, 0, 0), (-1, 0, 0)])
    run = fly(0.1, prim("Xform", "Robot", *links, elbow, api=[ROOT]), g=0)
    places = [run[f"Robot/{body}.position_{axis}"][-1] for body in ("Base", "Arm") for axis in "xy"]
    assert places == approx([0, 0, 1, 0], abs=1e-6)


def test_a_state_poses_the_links_and_leaves_the_base(fly):
    links = ball("Base", mass=1, radius=0.1), ball("Arm", mass=50, radius=0.1, at=(1.2, 0, 0))
    state = values(state__angular__physics__position=90)
    elbow = joint("Revolute", "Robot/Base", "Robot/Arm", state, axis="Z", anchors=[(0, 0, 0), (-1, 0, 0)])
    run = fly(0.1, prim("Xform", "Robot", *links, elbow, api=[ROOT]), g=0)
    places = [run[f"Robot/{body}.position_{axis}"][0] for body in ("Base", "Arm") for axis in "xy"]
    assert places == approx([0, 0, 0, 1], abs=1e-6)


@ON_BOTH_ENGINES
@pytest.mark.parametrize("switch", ["physxArticulation:enabledSelfCollisions", "newton:selfCollisionEnabled"])
@pytest.mark.parametrize("collides", [0, 1])
def test_self_collision(fly, switch, collides):
    parts = rotor("Base"), ball("A", moving(2), at=(-1, 0, 0)), ball("B", moving(-2), at=(1, 0, 0))
    slides = [joint("Prismatic", "R/Base", f"R/{it}", axis="X", name=f"J{it}") for it in "AB"]
    run = fly(0.5, prim("Xform", "R", f"bool {switch} = {collides}", *parts, *slides, api=[ROOT]), g=0)
    assert run["R/A.velocity_x"][-1] == approx(0 if collides else 2, abs=0.05)


@pytest.mark.parametrize(("condim", "slowed"), [(3, 0.5), (1, 0)])
def test_mujocos_shapes_with_a_condim_of_one_have_no_friction(fly, condim, slowed):
    schemas, dimensions = [SOLID, "MjcCollisionAPI"], f"int mjc:condim = {condim}"
    floor = ground(dimensions).replace(str([SOLID]), str(schemas))
    block = prim("Cube", "Block", moving(3), dimensions, api=[BODY, *schemas], at=(0, 0.9995, 0))
    assert fly(1, floor, block, g=1)["Block.velocity_x"][-1] == approx(3 - slowed, abs=0.01)


@pytest.mark.parametrize(
    "line",
    [
        values(mjc__stiffness=1),
        values(newton__armature=1),
        values(newton__friction=1),
        values(physxJoint__jointFriction=1),
        values(newton__velocityLimit=1),
        SPINNING,
    ],
)
def test_the_plane_refuses_what_it_does_not_simulate(problem, line):
    code, where = problem(rotor(), hinge(line), planar=True)
    assert code == "unsupported" and '"J"' in where


@pytest.mark.parametrize(
    ("prims", "named"),
    [
        ([hinge(limits(-5, 5), physxLimit__angular__stiffness=3)], "physxLimit"),
        ([hinge(newton__limitStiffness=3)], "limitStiffness"),
        ([hinge(mjc__damping=1, newton__damping=1)], "newton:damping"),
        ([hinge(mjc__stiffness=1, mjc__springref=1)], "springref"),
        ([hinge(), motor('token mjc:dynType = "filter"')], "dynType"),
        ([joint("Revolute", None, "Rotor", values(physxJoint__jointFriction=1))], "jointFriction"),
        ([joint("Revolute", None, "Rotor", values(physxJoint__maxJointVelocity=1))], "maxJointVelocity"),
        ([hinge(drive("angular", targetPosition=10))], "targetPosition"),
        ([hinge(drive("angular", targetVelocity=10, maxForce=5))], "targetVelocity"),
        ([hinge(), motor(target="Rotor")], "mjc:target"),
        ([joint("Spherical", None, "Rotor", values(newton__friction=1))], '"J"'),
    ],
)
def test_what_would_change_the_motion_is_named(problem, prims, named):
    assert named in problem(rotor(), *prims)[1]


def test_a_lost_material_inside_an_instance_is_a_warning(twin):
    part = prim("Xform", "Part", ball("Ball", "rel material:binding:physics = </Part/Gone>")).replace("def", "class", 1)
    outcome = run_twin(twin(part, 'def "Copy" (\ninstanceable = true\nreferences = </Part>\n)\n{\n}'), 0.1)
    assert outcome.status == "finished"
    assert [(item.severity, item.code) for item in outcome.diagnostics] == [("warning", "missing-prim")]


@pytest.mark.parametrize(("planar", "api"), [(True, [ROOT]), (False, [])], ids=["plane", "no articulation"])
def test_a_link_that_nothing_places_may_not_start_off_its_joint(fly, api):
    elbow = joint("Revolute", "Robot/Base", "Robot/Arm", axis="Z", anchors=[(0, 0, 0), (-1, 0, 0)])
    with pytest.raises(InputError, match="anchors that are 2 m apart"):
        fly(0.1, prim("Xform", "Robot", ball("Base"), ball("Arm", at=(3, 0, 0)), elbow, api=api))
