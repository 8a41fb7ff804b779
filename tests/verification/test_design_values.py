"""Values that the model gives: defaults, fixed values that are also measured, and verdicts that need no run."""

import numpy as np
import pytest

from verification.rig import judge

CART = """part def Wheel { attribute load : MassValue default 1 [kg]; }
    part def Cart :> Rover { :>> mass default 5 [kg]; :>> y = 0.1 [m]; :>> flag = true; part wheel : Wheel;
        :>> temp = 20 ['°C_abs']; attribute twice : LengthValue = 2 * x; attribute sag : LengthValue = 0 [m]; }"""
X = "s.x: {port: /A.x}"


def row(folder, body, measures=X, ports=None):
    model = f"{CART} requirement <R> r {{ subject s : Cart; {body} }}"
    return judge(folder, model, measures, {"x m": [5, 5], **(ports or {})})["R"]


def requiring(*constraints):
    return "".join(f"require constraint {{ {text} }}" for text in constraints)


@pytest.mark.parametrize(
    "body",
    [
        requiring("s.x < 6 [m]", "s.mass < 9 [kg]"),
        requiring("s.x * s.mass < 99 [kg*m]"),
        requiring("s.x < 6 [m] and s.wheel.load < 9 [kg]"),
        "attribute actual = s.mass;" + requiring("s.x * actual < 99 [kg*m]"),
        "attribute actual default 1; attribute cap default 2;" + requiring("s.x < 6 [m]", "actual < cap"),
        "assume constraint { s.mass < 9 [kg] }" + requiring("s.x < 6 [m]"),
        f"requirement child {{ {requiring('s.x < 6 [m]')} }}" + requiring("s.mass < 9 [kg]"),
    ],
)
def test_an_unmeasured_default_makes_no_pass(tmp_path, body):
    found = row(tmp_path, body)
    assert (found.status, found.reason[:14]) == ("inconclusive", "only a default")


@pytest.mark.parametrize(
    ("constraints", "analysis"), [(["s.x < cap"], False), (["s.x < cap", "cap > 0"], False), (["s.y < cap"], True)]
)
def test_a_requirements_own_default_is_a_limit(tmp_path, constraints, analysis):
    found = row(tmp_path, "attribute cap default 6 [m];" + requiring(*constraints), "" if analysis else X)
    assert (found.status, found.analysis) == ("pass", analysis)


@pytest.mark.parametrize(
    ("feature", "port", "agreeing", "other", "said"),
    [
        ("y", "v m", np.float32(0.1), 0.1001, "0.1001 m but the model fixes 0.1 m"),
        ("y", "v mm", 100, 50, "0.05 m but the model fixes 0.1 m"),
        ("temp", "v K", np.float32(293.15), 294.15, "21 °C but the model fixes 20 °C"),
        ("twice", "v m", 10, 11, "11 m but the model fixes 10 m"),
        ("sag", "v m", 1e-12, 0.01, "0.01 m"),
        ("flag", "v", 1, 0, "opposite"),
    ],
)
def test_a_measure_on_a_fixed_value_must_agree(tmp_path, feature, port, agreeing, other, said):
    body, measures = requiring("s.x < 6 [m]"), f"{X}; s.{feature}: {{port: /A.v}}"
    found = row(tmp_path, body, measures, {port: [agreeing] * 2})
    assert (found.status, found.margin, found.analysis) == ("pass", 1, False)
    found = row(tmp_path, body, measures, {port: [agreeing, other]})
    assert found.status == "inconclusive"
    assert said in found.reason


def test_a_disagreement_bears_on_those_that_read_the_value(tmp_path):
    model = f"""{CART} requirement <R> r {{ subject s : Cart; {requiring("s.y < 9 [m]")} }}
        requirement <Q> q {{ subject s : Cart; {requiring("s.x < 9 [m]")} }}"""
    found = judge(tmp_path, model, f"{X}; s.y: {{port: /A.x}}", {"x m": [5]}, head="case: T\nverifies: [R, Q]")
    assert (found["R"].status, found["Q"].status) == ("inconclusive", "pass")


def test_a_vacuous_child_keeps_its_parent_from_passing(tmp_path):
    child = f"requirement <C> c {{ assume constraint {{ s.x > 9 [m] }} {requiring('s.x < 1 [m]')} }}"
    found = row(tmp_path, requiring("s.x < 6 [m]") + child)
    assert (found.status, found.own, found.reason) == ("vacuous", "pass", "assumption false (in C)")
