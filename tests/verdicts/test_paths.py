"""What is computed from ports is judged along their path, and what the delays or a gate hide makes no pass."""

import math

import pytest

from judged import judged_twin, ran, verified
from twins import prim, program, ticking, wire

RAMPS = """model A
  output Real x = time; output Real y = 10.5 - time; output Real z = 0.25;
  output Real p = if time < 2 then 1 else 100;
  parameter Real late = 100; output Real on = if time > late then 1 else 0;
  output Integer mode = if time < 3.3 then 1 else 3;
end A;"""


def twin(folder, constraint, measures, scene="", files=None):
    scene = ticking(1) + program("A", "A.mo") + scene
    attributes = "".join(f"attribute {name};" for name in measures)
    return judged_twin(folder, scene, {"A.mo": RAMPS, **(files or {})}, constraint, measures, 10, attributes)


def of_ports(folder, constraint):
    names = [it for it in ("x", "y", "p", "on", "mode") if f"s.{it}" in constraint]
    return ran(twin(folder, constraint, {it: f"port: /A.{it}" for it in names}))


@pytest.mark.parametrize(
    ("constraint", "time"),
    [
        ("s.x <= 5.31 or s.x >= 5.32", 5.31),
        ("(s.x - 5.315) * (s.x - 5.315) >= 0.000025", 5.31),
        ("(s.x < 1 or (s.x > 5.31 and s.x < 5.32)) implies s.p <= 50", 5.31),
        ("s.x <= 5.31 or s.y <= 5.18", 5.31),
        ("(if s.x > 5.31 and s.x < 5.32 ? s.p else s.x) <= 50", 5.31),
        ("s.x * s.y <= 27.56", 5.2),
    ],
)
def test_a_violation_between_two_ticks_is_found_when_it_begins(tmp_path, constraint, time):
    row = of_ports(tmp_path, constraint)
    assert (row.status, row.time) == ("fail", pytest.approx(time, abs=1e-5))


def test_a_product_passes_with_the_margin_of_its_peak(tmp_path):
    row = of_ports(tmp_path, "s.x * s.y <= 28")
    assert (row.status, row.observed, row.time) == ("pass", pytest.approx(5.25**2), pytest.approx(5.25, abs=1e-5))


def test_a_narrow_condition_is_exercised_for_as_long_as_it_held(tmp_path):
    row = of_ports(tmp_path, "(s.x > 5.31 and s.x < 5.32) implies s.p <= 150")
    assert (row.status, row.exercised) == ("pass", pytest.approx(0.01, abs=1e-5))


@pytest.mark.parametrize(
    ("constraint", "status"),
    [
        ("s.p <= 10 or s.p >= 90", "pass"),
        ("s.mode <= 1 or s.mode >= 3", "pass"),
        ("s.x <= 0 implies s.p <= 50", "inconclusive"),
        ("s.on * s.p <= 5", "vacuous"),
        ("2 * s.on * s.p + 1 <= 5", "vacuous"),
        ("(if s.on > 0.5 ? s.p else 0) <= 5", "vacuous"),
        ("(if s.on < 0.5 ? 0 else s.p) <= 5", "vacuous"),
        ("(1 - s.on) * s.p <= 500", "pass"),
        ("s.on * s.on <= 5", "pass"),
        ("s.x + s.on * s.p <= 50", "pass"),
        ("(if s.on > 0.5 ? s.p else s.x) <= 50", "vacuous"),
        ("(if s.on > 0.5 ? 100 else 0) <= 50", "pass"),
    ],
)
def test_a_jump_passes_through_no_value_and_a_closed_gate_shows_nothing(tmp_path, constraint, status):
    assert of_ports(tmp_path, constraint).status == status


@pytest.mark.parametrize(
    ("condition", "status"),
    [
        ('get(find("/A"), "x") > 5.3', "pass"),
        ('get(find("/A"), "x") > 6.3', "fail"),
        ("elapsed_seconds() > 5.5", "fail"),
    ],
)
def test_a_script_may_answer_a_crossing_at_the_next_tick(tmp_path, condition, status):
    files = {"s.rhai": f'fn on_tick(me) {{ if {condition} {{ set(find("/B"), "load", 2.0); }} }}'}
    scene = prim("B", "double inputs:load = 80") + program("S", "s.rhai")
    measures = {"x": "port: /A.x", "p": "port: /B.load"}
    assert ran(twin(tmp_path, "s.x > 5.3 implies s.p <= 50", measures, scene, files)).status == status


def test_a_while_opens_inside_one_tick(tmp_path):
    row = ran(twin(tmp_path, "s.p <= 50", {"p": "port: /A.p, while: /A.x < 1 or abs(/A.x - 5.315) < 0.005"}))
    assert (row.status, row.time) == ("fail", pytest.approx(5.31, abs=1e-5))


@pytest.mark.parametrize("take", ["", ", take: min"])
def test_a_norm_is_read_at_its_closest_approach(tmp_path, take):
    row = ran(twin(tmp_path, "s.d >= 0.3", {"d": f"port: [/A.x, /A.z], minus: [/A.y, /A.on]{take}"}))
    assert (row.status, row.observed) == ("fail", pytest.approx(0.25))


@pytest.mark.parametrize(
    ("off_at", "limit", "status"),
    [(5.101, 100, "inconclusive"), (5.101, 130, "pass"), (5.1, 100, "pass"), (5.099, 100, "pass"), (8, 100, "fail")],
)
def test_an_overlap_that_a_delay_hides_is_no_pass(tmp_path, off_at, limit, status):
    files = {
        "S.mo": f"""model S
            output Real p = if time < {off_at} then 60 else 0; output Real c = if time < 5.1 then 0 else 1;
        end S;""",
        "H.mo": "model H input Real c; output Real p = 60 * c; end H;",
    }
    scene = program("S", "S.mo") + program("H", "H.mo", wire("inputs:c", "/S.outputs:c"))
    measures = {"a": "port: /S.p", "b": "port: /H.p"}
    assert verified(twin(tmp_path, f"s.a + s.b <= {limit}", measures, scene, files)).status == status


@pytest.mark.parametrize(
    ("port", "limit", "status"),
    [("yaw", math.pi + 0.1, "inconclusive"), ("pitch", 2, "inconclusive"), ("yaw", 2, "pass")],
)
def test_a_limit_beyond_where_an_angle_wraps_is_no_pass(tmp_path, port, limit, status):
    body = 'def Sphere "B" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}\n'
    row = ran(judged_twin(tmp_path, body, {}, f"s.x <= {limit} [rad]", f"port: /B.{port}, abs: true", 0.1))
    assert (row.status, "however far" in row.reason) == (status, status != "pass")


def test_an_overlap_that_a_later_model_adds_up_is_no_pass(tmp_path):
    files = {
        "S.mo": """model S
            output Real p = if time < 5.101 then 60 else 0; output Real c = if time < 5.1 then 0 else 1;
        end S;""",
        "H.mo": "model H input Real c; output Real p = 60 * c; end H;",
        "T.mo": "model T input Real a; input Real b; output Real p = a + b; end T;",
    }
    scene = program("S", "S.mo") + program("H", "H.mo", wire("inputs:c", "/S.outputs:c"))
    scene += program("T", "T.mo", wire("inputs:a", "/S.outputs:p"), wire("inputs:b", "/H.outputs:p"))
    row = verified(twin(tmp_path, "s.a <= 100", {"a": "port: /T.p, take: max"}, scene, files))
    assert row.status == "inconclusive"
