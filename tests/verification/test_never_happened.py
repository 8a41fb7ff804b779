"""A value that rests because its cause never came shows nothing, unless the limit asks for just that."""

import pytest

from judged import judged_twin, ran
from twins import event, prim, program, ticking

MEANT = "2\ncomplete_on: until"


def check(result, reason, status="inconclusive"):
    assert result.status == (status if reason else "pass"), result.reason
    assert reason in result.reason


def body(name, place, velocity=(0, 0, 0)):
    return f"""def Sphere "{name}" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {{
        double radius = 0.5
        vector3f physics:velocity = {velocity}
        double3 xformOp:translate = {place}
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }}\n"""


GROUND = 'def Plane "G" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {\n uniform token axis = "Y"\n}\n'
HIGH = body("B", (0, 500, 0)) + GROUND


@pytest.mark.parametrize(
    ("gravity", "shapes", "limit", "until", "reason"),
    [
        (1.62, HIGH, 100, 2, "still closing on /G"),
        (1.62, HIGH, 0, 2, ""),
        (1.62, HIGH, 100, MEANT, ""),
        (1.62, body("B", (0, 500, 0), (0, 9, 0)) + GROUND, 100, 2, "never left 0"),
        (1.62, body("B", (0, 1, 0)) + GROUND, 1e9, 2, ""),
        (0, body("B", (0, 0, 0)) + body("C", (9, 0, 0), (-1, 0, 0)), 100, 2, "still closing on /C"),
        (0, body("B", (0, 0, 0)) + body("C", (1, 3, 0), (-1, 0, 0)), 100, 2, "never left 0"),
    ],
)
def test_the_load_of_a_contact_that_is_yet_to_come(tmp_path, gravity, shapes, limit, until, reason):
    scene = f'def PhysicsScene "Ph" {{\n float physics:gravityMagnitude = {gravity}\n}}\n{shapes}'
    check(
        ran(judged_twin(tmp_path, scene, {}, f"s.x <= {limit} [N]", "port: /B.contact_force, take: max", until)), reason
    )


def modelled(folder, model, constraint, measures="port: /A.y", lines=(), until=2, more="", script=""):
    scene = ticking(0.1) + program("A", "A.mo", *lines) + more + (program("P", "p.rhai") if script else "")
    files = {"A.mo": f"model A {model} end A;", "p.rhai": script}
    attributes = "attribute x; attribute n;" if "s.n" in constraint else "attribute x;"
    return ran(judged_twin(folder, scene, files, constraint, measures, until, attributes))


@pytest.mark.parametrize(
    ("when", "limit", "until", "reason"),
    [
        ("time > 9 then y = max(pre(y), 5)", 2, 2, "only a start value"),
        ("time > 9 then y = min(-time, pre(y))", 2, 2, "only a start value"),
        ("time > 9 then y = if time > pre(y) then time else pre(y)", 2, 2, "only a start value"),
        ("initial() then y = 0; elsewhen time > 9 then y = max(pre(y), time)", 2, 2, "only a start value"),
        ("time > 1 then y = max(pre(y), -time)", 2, 2, ""),
        ("time > 1 then y = if -time > pre(y) then -time else pre(y)", 2, 2, ""),
        ("time > 9 then y = max(pre(y), 5)", 0, 2, ""),
        ("time > 9 then y = max(pre(y), 5)", 2, MEANT, ""),
        ("time > 9 then y = pre(y) + time", 2, 2, ""),
    ],
)
def test_the_greatest_of_no_values(tmp_path, when, limit, until, reason):
    when = when.replace("time > 9", "time > late")  # a plain time beyond the case could come in no run
    model = f"parameter Real late = 9; discrete output Real y(start = 0); equation when {when}; end when;"
    check(modelled(tmp_path, model, f"s.x <= {limit}", "port: /A.y, take: last", until=until), reason)


@pytest.mark.parametrize(
    ("equation", "limit", "lines", "reason"),
    [
        ("y = on * p", 100, [], "nothing writes /A.on"),
        ("y = if on > 0.5 then p else 0", 100, [], "nothing writes /A.on"),
        ("tau * der(y) = on * p - y", 100, [], "nothing writes /A.on"),
        ("y = on * p", 100, ["double inputs:on = 0"], ""),
        ("y = on * p", 0, [], "nothing writes /A.on"),
        ("y = p / 100 + on * p", 100, [], "nothing writes /A.on"),
    ],
)
def test_a_quantity_that_an_unwritten_input_keeps_at_0(tmp_path, equation, limit, lines, reason):
    head = 'output Real y(unit="W", start=0); input Real on = 0; parameter Real p(unit="W") = 500, tau(unit="s") = 1;'
    check(modelled(tmp_path, f"{head} equation {equation};", f"s.x <= {limit} [W]", lines=lines), reason)


@pytest.mark.parametrize(
    ("constraint", "measure", "time", "reason"),
    [
        ("s.x == s.n", "count_of: {}", 9, "ever left 0"),
        ("s.n - s.x <= 1", "count_of: {}", 9, "ever left 0"),
        ("s.x >= 0.9 * s.n", "count_of: {}", 9, "ever left 0"),
        ("s.x == s.n", "port: /A.{}, take: last", 9, "ever left 0"),
        ("s.x == s.n", "count_of: {}", 1, ""),
        ("s.x + s.n == 0", "count_of: {}", 9, ""),
    ],
)
def test_as_many_answers_as_faults(tmp_path, constraint, measure, time, reason):
    model = f"parameter Real at = {time}; output Boolean fault = time > at; output Boolean answer = time > at + 0.5;"
    events = prim("E", event("fault", "/A.outputs:fault"), event("answer", "/A.outputs:answer"), kind="Xform")
    measures = {"x": measure.format("answer"), "n": measure.format("fault")}
    check(modelled(tmp_path, model, constraint, measures, more=events), reason, "vacuous")


@pytest.mark.parametrize(
    ("script", "constraint", "port", "reason"),
    [
        ('if get(a, "y") < 265.0 { set(a, "on", 1.0) }', "s.x >= 260 [K]", "y", ""),
        ('let t = get(a, "y"); if 265 > t { set(a, "on", 1.0) }', "s.x >= 260 [K] and s.x <= 300 [K]", "y", ""),
        ('set(a, "on", if get(a, "y") < 265.0 { 1.0 } else { 0.0 })', "s.x >= 260 [K]", "y", ""),
        ('if get(a, "y") < -8.0 { set(a, "on", 1.0) }', "s.x >= 260 [K]", "y", "set no new value"),
        ('if get(a, "y") < 265.0 { set(a, "on", 1.0) }', "s.x <= 300 [K]", "y", "set no new value"),
        ('if get(a, "y") < 265.0 { set(a, "on", 1.0) }', "s.x <= 100", "draw", "set no new value"),
    ],
)
def test_a_guard_that_the_case_never_needs(tmp_path, script, constraint, port, reason):
    model = """output Real y(unit="K", start=293, fixed=true); input Real on = 0; output Real draw = 500 * on;
        parameter Real rate(unit="K/s") = 1; equation der(y) = rate * (2 * on - 1);"""
    script = f'fn on_tick(me) {{ let a = find("/A"); {script} }}'
    check(modelled(tmp_path, model, constraint, f"port: /A.{port}", script=script), reason)
