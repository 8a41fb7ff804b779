"""An event that never came, or a flag that never changed, is judged as the limit behind it."""

import pytest

from judged import judged_twin, ran, verified
from luncosim_core.diagnostics import InputError
from twins import prim, program
from verification.test_origins import GROUND, ball

NEVER = "count_of: alarm"
# A drop of 5 cm ends at 0.4 m/s, which a rigid ground stops within one step.
DROP = ball(0.55, gravity=1.62) + GROUND
SLIDE = ball(2, velocity=(1, 0, 0)) + prim(
    "J",
    "rel physics:body1 = </B>",
    "point3f physics:localPos0 = (0, 2, 0)",
    "float physics:lowerLimit = -0.2",
    "float physics:upperLimit = 0.2",
    kind="PhysicsPrismaticJoint",
)


def event(source, factor=1.0):
    lines = f"float inputs:trigger.connect = <{source}>", f"float lunco:factor:trigger = {factor}"
    return prim("E", 'uniform token lunco:event:name = "alarm"', *lines, kind="LunCoEvent")


def doors(port, level, unit):
    """Each way to say that the port stays under the level: its prims, files, constraint and measure."""
    path, name = port.split(".")
    source, test = f"{path}.outputs:{name}", f'get(find("{path}"), "{name}")'
    reader = program("A", "A.mo", f"float inputs:u.connect = <{source}>")

    def model(equation, kind="Boolean"):
        head = f'input Real u(unit="{unit}"); parameter Real top(unit="{unit}") = {level}; output {kind} f;'
        return {"A.mo": f"model A {head} equation {equation}; end A;"}

    def script(body):
        return {"a.rhai": f"fn on_tick(me) {{ {body} }}"}

    flagged, scripted = reader + event("/A.outputs:f"), program("S", "a.rhai", "float outputs:f = 0")
    tuned = program("S", "a.rhai", f"double lunco:param:top = {level}")
    task = {"a.rhai": f'fn task(me) {{ forever(seq([wait_until(|| {test} > {level}), once(|| emit("alarm"))])) }}'}
    return {
        "param": (tuned, script(f'if {test} > param(me, "top", 0.1) {{ emit("alarm"); }}'), "s.x == 0", NEVER),
        "wait": (scripted, task, "s.x == 0", NEVER),
        "prim": (event(source, 0.5 / level), {}, "s.x == 0", NEVER),
        "model": (flagged, model("f = abs(u) > top"), "s.x == 0", NEVER),
        "square": (flagged, model("f = u * u > top * top"), "s.x == 0", NEVER),
        "latch": (reader, model("when u > top then f = true; end when"), "s.x < 0.5", "port: /A.f"),
        "count": (reader, model("when u > top then f = pre(f) + 1; end when", "Integer"), "s.x <= 2", "port: /A.f"),
        "all is well": (reader, model("f = u < top"), "s.x > 0.5", "port: /A.f"),
        "time": (reader, model("f = u > top"), "s.x <= 0 [s]", "port: /A.f, take: integral"),
        "emit": (scripted, script(f'let v = {test}; if v.abs() > {level} {{ emit("alarm"); }}'), "s.x == 0", NEVER),
        "set": (scripted, script(f'if {test} > {level} {{ set(me, "f", 1.0); }}'), "s.x < 0.5", "port: /S.f"),
    }


def twin(folder, scene, door, until=0.5):
    prims, files, constraint, measure = door
    return judged_twin(folder, scene + prims, files, constraint, measure, until)


@pytest.mark.parametrize("door", doors("/J.displacement", 1.0, "m"))
def test_a_threshold_behind_a_stop(tmp_path, door):
    result = ran(twin(tmp_path, SLIDE, doors("/J.displacement", 0.3, "m")[door]))
    assert result.status == "inconclusive"
    assert "held at the stop of /J" in result.reason


@pytest.mark.parametrize("door", ["model", "emit", "param", "wait"])
def test_a_threshold_with_room_short_of_any_stop(tmp_path, door):
    result = verified(twin(tmp_path, SLIDE, doors("/J.displacement", 0.15, "m")[door], 0.1))
    assert result.status == "pass", result.reason


@pytest.mark.parametrize("door", ["prim", "square"])
def test_a_threshold_on_a_rigid_blow(tmp_path, door):
    result = verified(twin(tmp_path, DROP, doors("/B.contact_force", 5000.0, "N")[door]))
    assert result.status == "inconclusive"
    assert "doubles when the step is halved" in result.reason


def test_a_threshold_on_a_blow_that_was_yet_to_come(tmp_path):
    result = ran(twin(tmp_path, DROP, doors("/B.contact_force", 5000.0, "N")["prim"], 0.1))
    assert result.status == "inconclusive"
    assert "alarm never came, but" in result.reason


def test_a_threshold_out_of_the_plane(tmp_path):
    scene = DROP.replace("float physics:grav", "uniform bool lunco:physics:planar = true\nfloat physics:grav")
    result = ran(twin(tmp_path, scene, doors("/B.velocity_z", 0.3, "m/s")["model"]))
    assert "cannot change in a planar scene" in result.reason


@pytest.mark.parametrize(("height", "status"), [(0.55, "inconclusive"), (5, "pass")])
def test_a_joint_that_did_not_break(tmp_path, height, status):
    load = prim(
        "P",
        "float physics:mass = 10",
        "float3 physics:diagonalInertia = (1, 1, 1)",
        f"double3 xformOp:translate = (0, {height}, 0)",
        'uniform token[] xformOpOrder = ["xformOp:translate"]',
        kind="Xform",
        meta='prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]',
    )
    ends = "rel physics:body0 = </B>", "rel physics:body1 = </P>", "float physics:breakForce = 9000"
    scene = ball(height, gravity=1.62) + GROUND + load + prim("J", *ends, kind="PhysicsFixedJoint")
    result = verified(judged_twin(tmp_path, scene, {}, "s.x == 0", "count_of: joint.broken", 0.5))
    assert result.status == status, result.reason
    assert ("the force in /J" in result.reason) == (status != "pass")


@pytest.mark.parametrize(("limit", "status"), [(1.2, "inconclusive"), (0.5, "pass")])
def test_the_norm_of_a_quaternions_parts(tmp_path, limit, status):
    measure = "port: [/B.quat_x, /B.quat_y, /B.quat_z]"
    assert ran(judged_twin(tmp_path, DROP, {}, f"s.x <= {limit}", measure, 0.1)).status == status


@pytest.mark.parametrize(("test", "status"), [("> 1.0", "inconclusive"), (">= 1.0", "pass")])
def test_a_dead_side_on_a_flag(tmp_path, test, status):
    body = f'let b = find("/B"); if get(b, "speed") > 9.0 || get(b, "contact") {test} {{ emit("alarm"); }}'
    door = program("S", "a.rhai"), {"a.rhai": f"fn on_tick(me) {{ {body} }}"}, "s.x == 0", NEVER
    assert ran(twin(tmp_path, DROP, door, 0.1)).status == status


def test_faults_in_a_case(tmp_path):
    folder = judged_twin(tmp_path, DROP, {}, "s.x <= 1 [m]", "port: /B.position_y", "1\nfaults: []")
    with pytest.raises(InputError, match="faults belong in a study"):
        verified(folder)
