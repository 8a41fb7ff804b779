"""A physical reading that could not have shown the thing makes no pass, and its sound twin does."""

import pytest

from judged import judged_twin, ran
from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch, WireFault
from luncosim_runtime.run.setup import set_up
from physics.stages import ground
from twins import program, run, write_twin
from vehicles.rovers import Rover, commands, scene
from verification.test_origins import AT, GROUND, RAY, SUN, ball, check, probe

DECK = f'def Cube "Deck" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {{\n{AT.format((0, -9, 0))}}}\n'
FILTER = "rel physics:filteredPairs = </Deck>\n"
PARTING = {"p.rhai": 'fn task(me) { seq([wait(0.1), once(|me| detach_joint(find("/H")))]) }'}


def hinge(line=""):
    return f"""def PhysicsRevoluteJoint "H" {{
        rel physics:body0 = </Deck>
        rel physics:body1 = </B>
        point3f physics:localPos0 = (0, 11, 0)
        {line}
    }}\n"""


@pytest.mark.parametrize("measure", ["port: /B.contact", "count_of: COLLISION_START"])
@pytest.mark.parametrize(
    ("stage", "reason"),
    [
        (ball(2) + hinge(), "/H joins them"),
        (ball(2) + hinge("float physics:breakForce = 1e6"), "/H joins them"),
        (ball(2) + hinge("bool physics:collisionEnabled = true"), None),
        (ball(2) + hinge() + program("P", "p.rhai"), None),
        (ball(2, FILTER), "filteredPairs"),
        (ball(2, "bool physics:kinematicEnabled = true\n"), "kinematic or static"),
    ],
)
def test_a_contact_needs_a_pair_that_may_meet(tmp_path, stage, reason, measure):
    check(tmp_path, stage + DECK, "s.x <= 0", measure, reason, PARTING)


@pytest.mark.parametrize(("inside", "reason"), [(FILTER, "filteredPairs"), ("", None)])
def test_so_does_a_zone(tmp_path, inside, reason):
    zone = DECK.replace("{\n", '{\n custom string lunco:triggerZone = "pit"\n')
    check(tmp_path, ball(2, inside, velocity=(0, -1, 0)) + zone, "s.x <= 0", "count_of: 'enter:pit'", reason)


def group(*inside):
    physics, _, body = ball(5, velocity=(0, -1, 0)).partition("}\n")
    return f'{physics}}}\n def Xform "L" {{\n{body}{"".join(inside)}}}\n'


HIGH_RAY = RAY.replace("{}", f"{{\n{AT.format((2, 5, 0))}}}")


@pytest.mark.parametrize(
    ("stage", "port", "unit", "reason"),
    [
        (group(HIGH_RAY), "/L/Ray.ray_distance", "m", "stayed behind"),
        (group() + HIGH_RAY, "/Ray.ray_distance", "m", "never changed"),
        (group(HIGH_RAY.replace("(2, 5", "(0, 9")), "/L/Ray.ray_distance", "m", None),
        (group(probe((2, 5, 0))) + SUN, "/L/Sky.sun_irradiance", "W/m^2", "stayed behind"),
        (group() + probe((2, 5, 0)) + SUN, "/Sky.sun_irradiance", "W/m^2", None),
    ],
)
def test_a_sensor_that_no_body_carries(tmp_path, stage, port, unit, reason):
    check(tmp_path, stage + GROUND, f"s.x >= 2 [{unit}]", f"port: {port}", reason)


@pytest.mark.parametrize(
    ("call", "is_refused"),
    [
        ('world_pos("/L")[1]', True),
        ('world_up("/L")[1]', True),
        ('world_rotation("/L")[1]', True),
        ('get(find("/L"), "Transform.translation.y")', True),
        ('distance("/L", "/G")', True),
        ('distance("/L/Mark", "/G")', True),
        ('tilt_deg("/L/Mark")', True),
        ('distance("/L/Mark", "/L/B")', False),
        ('world_pos("/L/B")[1]', False),
        ('tilt_deg("/G")', False),
    ],
)
def test_the_pose_of_a_group(tmp_path, call, is_refused):
    stage = group('def Xform "Mark" {}\n') + GROUND + program("P", "p.rhai")
    files = {"p.rhai": f'fn on_tick(me) {{ if {call} > 99.0 {{ print("far"); }} }}'}
    result = run(judged_twin(tmp_path, stage, files, "s.x <= 5 [m/s]", "port: /L/B.speed", 0.1))
    assert ("no body carries" in str(result)) == is_refused
    assert (result.requirements[0].status == "pass") != is_refused


@pytest.mark.parametrize(
    ("reading", "port", "is_refused"),
    [
        ('get(find("/B"), "position_y")', "/B.position_y", True),
        ('world_pos("/B")[1]', "/B.position_y", True),
        ('get(find("/Alt"), "h")', "/B.position_y", False),
        ('get(find("/B"), "position_y")', "/Alt.h", False),
    ],
)
def test_a_fault_that_a_script_would_not_feel(tmp_path, reading, port, is_refused):
    wired = 'def Scope "Alt" {\n float inputs:h.connect = </B.outputs:position_y>\n}\n'
    files = {"p.rhai": f'fn on_tick(me) {{ set(find("/B"), "force_y", -{reading}); }}'}
    twin = write_twin(tmp_path, ball(2) + wired + program("P", "p.rhai"), files)
    launch = Launch(str(twin), faults=(WireFault(kind="cut", port=port),))
    assert len(set_up(launch).failures) == (not is_refused)


@pytest.mark.parametrize(("force", "reason"), [("-F", "never pushed"), ("F", None), ("F * sin(20 * time)", None)])
def test_a_thruster_that_a_model_asks_to_pull(tmp_path, force, reason):
    thruster = """def Xform "T" (prepend apiSchemas = ["LunCoForceActuatorAPI"]) {
        float lunco:forceActuator:maxForce = 100
        float inputs:force_command.connect = </K.outputs:f>
    }\n"""
    files = {"K.mo": f'model K parameter Real F(unit="N") = 50; output Real f(unit="N"); equation f = {force}; end K;'}
    check(tmp_path, ball(2, thruster) + program("K", "K.mo"), "s.x <= 6 [m/s]", "port: /B.speed", reason, files)


@pytest.mark.parametrize(
    ("rate", "is_sound"),
    [
        ("Q + u - y / tau", True),
        ("y / tau - Q - u", True),
        ("Q - u - y / tau", False),
        ("u - y / tau", False),
        ("Q + u + y / tau * u / Q", False),
    ],
)
def test_an_optional_load(tmp_path, rate, is_sound):
    head = 'input Real u(unit="W") = 0; parameter Real Q(unit="W") = 10, tau(unit="s") = 5;'
    files = {"A.mo": f'model A {head} output Real y(unit="J", start=9, fixed=true); equation der(y) = {rate}; end A;'}
    reason = None if is_sound else "nothing writes /A.u"
    check(tmp_path, program("A", "A.mo"), "s.x <= 20 [J]", "port: /A.y", reason, files)


@pytest.mark.parametrize(("window", "reason"), [("to: 0.1", "only after the last reading"), ("to: 0.4", None)])
def test_a_load_that_came_after_its_window(tmp_path, window, reason):
    stage = ball(0.55, gravity=1.62) + GROUND
    check(tmp_path, stage, "s.x <= 9e5 [N]", f"port: /B.contact_force, {window}", reason)


@pytest.mark.parametrize("prim", ["/Rover", "/Ground"])
def test_raycast_wheels_press_on_their_carrier_and_on_the_ground(tmp_path, prim):
    measures = {"x": f"port: {prim}.contact_force, take: last", "m": "port: /Rover.mass, take: last"}
    is_weight = "s.x >= s.m * 1.6 [m/s^2] and s.x <= s.m * 1.64 [m/s^2]"
    twin = judged_twin(
        tmp_path, scene(False, ground(), Rover().text()), {}, is_weight, measures, 3, "attribute x; attribute m;"
    )
    assert (row := ran(twin)).status == "pass", row.reason


@pytest.mark.parametrize(("prim", "status"), [("/Ground", "fail"), ("/Rover", "pass")])
def test_only_the_ground_is_in_contact_under_raycast_wheels(tmp_path, prim, status):
    stage = scene(False, ground(), Rover().text())
    assert ran(judged_twin(tmp_path, stage, {}, "s.x <= 0", f"port: {prim}.contact", 0.2)).status == status


@pytest.mark.parametrize(("height", "reason"), [(60, "still closing"), (0.3, None)])
def test_the_shock_of_a_rover_that_is_dropped(tmp_path, height, reason):
    stage = scene(False, ground(), Rover().text(height=height))
    check(tmp_path, stage, "s.x <= 50 [m/s^2]", "port: /Rover.acceleration_y, abs: true", reason)


WELD = 'def PhysicsFixedJoint "H" {{\n rel physics:body1 = </B>\n point3f physics:localPos0 = (0, 2, 0)\n{}\n}}\n'


@pytest.mark.parametrize(
    ("stage", "reason"),
    [
        (ball(2, "bool physics:kinematicEnabled = true\n"), "kinematic body that nothing moves"),
        (ball(2) + WELD.format(""), "fixes it to the world"),
        (ball(2) + WELD.format("float physics:breakForce = 1e6"), None),
        (ball(2) + WELD.format("") + program("P", "p.rhai"), None),
    ],
)
def test_the_height_of_a_body_that_cannot_move(tmp_path, stage, reason):
    check(tmp_path, stage, "s.x >= 1 [m]", "port: /B.position_y", reason, PARTING)


@pytest.mark.parametrize(("target", "reason"), [(45, "far past its stops"), (1.7, None)])
def test_a_hinge_that_is_sent_to_degrees(tmp_path, target, reason):
    lines = f"float physics:lowerLimit = 0\n float physics:upperLimit = 90\n float inputs:angle = {target}"
    check(tmp_path, ball(2) + DECK + hinge(lines), "s.x >= 0.5 [rad]", "port: /H.angle, take: last", reason)


@pytest.mark.parametrize(("drive", "reason"), [(80, "acts as 1"), (0.8, None)])
def test_a_wheel_that_is_driven_in_per_cent(tmp_path, drive, reason):
    rover = Rover().text(commands(throttle=1)).replace(".connect = </Rover.outputs:drive_left>", f" = {drive}", 1)
    check(tmp_path, scene(False, ground(), rover), "s.x <= 5 [m/s]", "port: /Rover.speed", reason)


def test_a_factor_on_a_gearboxs_shaft_is_refused(tmp_path):
    ratio = "float lunco:gearbox:ratio"
    rover = Rover().text().replace(ratio, f"double lunco:factor:torque = 2\n{ratio}")
    with pytest.raises(InputError, match="what a shaft carries"):
        run(write_twin(tmp_path, scene(False, ground(), rover), {}), 1)


def test_a_groups_pose_may_be_printed(tmp_path):
    stage = group() + GROUND + program("P", "p.rhai")
    files = {"p.rhai": 'fn on_start(me) { print("at " + world_pos("/L") + " m"); }'}
    result = run(judged_twin(tmp_path, stage, files, "s.x <= 5 [m/s]", "port: /L/B.speed", 0.1))
    assert result.requirements[0].status == "pass"
