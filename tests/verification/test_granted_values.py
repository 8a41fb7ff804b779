"""A run must have each value that the model gives or takes for granted, and a study must vary something."""

from pathlib import Path

import pytest

from judged import ran
from luncosim_runtime.verification import load_plan
from luncosim_runtime.verification.coverage import coverage
from luncosim_runtime.verification.signoffs import sign
from twins import command, prim, program, ticking, wire, write_twin
from verification import rig

BOX = """model Box
 parameter Real heat(unit="W") = 60, late(unit="W") = 1, Tenv(unit="K") = 290;
 output Real P(unit="W") = heat + late * off, T(unit="K", start = 290, fixed = true), off = if time > 1 then 1 else 0;
 output Real Q = %s;
equation
 der(T) = 0.5 * (Tenv - T) + 0.5 * P;
end Box;"""
MODEL = """package K {{ private import ISQ::*; private import SI::*;
    part def Box {{ {part} }} part box : Box;
    requirement <R> r {{ subject s : Box; {own} require constraint {{ {constraint} }} }} satisfy r by box;
    {package}
}}"""
OFF = prim("Off", wire("inputs:trigger", "/Box.outputs:off"), 'token lunco:event:name = "off"', kind="LunCoEvent")
HOT, ASSUMED = "attribute Tenv = 320 [K];", "assume constraint { Tenv >= 285 [K] }"


def box(folder, part="attribute x;", package="", own="", constraint="s.x <= 400 [K]", **more):
    measure, scene = more.get("measure", "port: /Box.T"), ticking(0.5) + program("Box", "Box.mo") + OFF
    files = {
        "Box.mo": BOX % more.get("equation", "1"),
        "k.sysml": MODEL.format(part=part, package=package, own=own, constraint=constraint),
        "k.verify.yaml": f"case: C\nverifies: [R]\nscene: scene.usda\nuntil: 3\nmeasures: {{s.x: {{{measure}}}}}",
    }
    return write_twin(folder, scene + more.get("scene", ""), files | more.get("files", {}))


@pytest.mark.parametrize(
    ("given", "is_doubted"),
    [
        ({"part": "attribute x; attribute heat default 90 [W];"}, True),
        ({"part": "attribute x; attribute n := 3; attribute heat := n * 30 [W];"}, True),
        ({"part": "attribute x; attribute heat := 60 [W];"}, False),
        ({"part": "attribute x; attribute heat default 0 [W];"}, False),
        ({"part": "attribute x := 315 [K];"}, True),
        ({"part": "attribute x := 290 [K];"}, False),
        ({"own": HOT + ASSUMED}, True),
        ({"own": HOT.replace("320", "290") + ASSUMED}, False),
        ({"package": HOT, "own": ASSUMED}, True),
        ({"package": f"requirement hot {{ {HOT} require constraint {{ Tenv > 9 [K] }} }}", "own": "assume hot;"}, True),
        ({"own": HOT, "constraint": "s.x - Tenv <= 90 [K]"}, True),
        ({"own": "attribute Tenv = 400 [K];", "constraint": "s.x <= Tenv"}, False),
    ],
)
def test_a_run_has_the_values_of_the_model(tmp_path, given, is_doubted):
    row = ran(box(tmp_path, **given))
    assert (row.status, "in the scene" in row.reason) == ("inconclusive" if is_doubted else "pass", is_doubted), row


@pytest.mark.parametrize(("gravity", "status"), [(3.71, "inconclusive"), (1.62, "pass")])
def test_a_packages_gravity(tmp_path, gravity, status):
    schemas = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]'
    scene = prim("World", "float physics:gravityMagnitude = 1.62", kind="PhysicsScene")
    scene += prim("Ball", "float physics:mass = 1", kind="Sphere", meta=schemas)
    package = f"attribute g = {gravity} [m/s**2];"
    model = MODEL.format(part="attribute x;", package=package, own="", constraint="s.x <= 2 [m/s]")
    case = "case: C\nverifies: [R]\nscene: scene.usda\nuntil: 0.1\nmeasures: {s.x: {port: /Ball.speed}}"
    assert ran(write_twin(tmp_path, scene, {"k.sysml": model, "k.verify.yaml": case})).status == status


@pytest.mark.parametrize(
    ("equation", "unit", "limit", "status"),
    [
        ("20 + 5 * time", "W", "40 [W]", "pass"),
        ("20 + 5 * time", "kW", "40 [W]", "fail"),
        ("P / 1000", "kW", "40 [W]", "fail"),
        ("P / 1000", "W", "40 [W]", "error"),
        ("T - 273.15", "K", "300 [K]", "error"),
        ("time", "h", "9 [h]", "error"),
    ],
)
def test_a_measure_may_give_its_port_a_unit(tmp_path, equation, unit, limit, status):
    twin = box(tmp_path, constraint=f"s.x <= {limit}", equation=equation, measure=f"port: /Box.Q, unit: {unit}")
    assert ran(twin).status == status


@pytest.mark.parametrize(("constraint", "status"), [("== 0", "fail"), ("== 1", "pass"), ("<= 1", "error")])
def test_an_occurrence_is_1_or_0(tmp_path, constraint, status):
    assert ran(box(tmp_path, constraint=f"s.x {constraint}", measure="occurred: off")).status == status


def test_a_missing_event_names_its_window(tmp_path):
    row = ran(box(tmp_path, constraint="s.x <= 9 [s]", measure="time_of: off, from: 2"))
    assert row.reason.startswith("no off event in the window that opened at 2 s")


@pytest.mark.parametrize(("share", "status"), [(10, "pass"), (5, "inconclusive")])
def test_a_tolerance_may_be_a_share_of_its_goal(tmp_path, share, status):
    model = rig.requirement("abs(s.x - 26 [m]) <= 0.1 * 26 [m]").replace("{", f"{{ doc /* 26 m ± {share} % */", 1)
    assert rig.judge(tmp_path, model, "s.x: {port: /A.x}", {"x m": [25, 27]})["R"].status == status


@pytest.mark.parametrize(
    ("vary", "codes", "has_interval"),
    [
        ("", ["no-effect"], False),
        ("/Box.inputs:heat: {grid: [50, 60]}", ["repeated-runs"], False),
        ("/Box.inputs:heat: {uniform: [50, 60]}, /Box.inputs:late: {uniform: [1, 9]}", ["no-effect"], True),
    ],
)
def test_a_study_must_vary_what_it_judges(tmp_path, capsys, monkeypatch, vary, codes, has_interval):
    files = {"a.study.yaml": f"case: C\nruns: 4\nvary: {{{vary}}}"}
    monkeypatch.chdir(
        box(tmp_path, constraint="s.x <= 99 [W]", measure="port: /Box.P, take: max, to: off", files=files)
    )
    code, report = command(capsys, "study", Path("a.study.yaml"), "--jobs", "1", "--fail-under", "75")
    assert (code, [it["code"] for it in report["diagnostics"]]) == (int("no-effect" in codes), codes)
    assert bool(report["requirements"][0].get("interval")) == has_interval


@pytest.mark.parametrize(
    ("assumed", "take", "status"),
    [
        ("s.y > 0 [m]", "", "inconclusive"),
        ("s.y > 9 [m]", "", "pass"),
        ("s.flag", "", "inconclusive"),
        ("s.x > 3 [m]", "", "pass"),
        ("s.y > 0 [m]", ", take: mean", "inconclusive"),
    ],
)
def test_a_signed_pass_with_an_assumption_is_held_to_what_was_measured(tmp_path, assumed, take, status):
    body = f"assume constraint {{ {assumed} }} require constraint {{ s.x >= 2.8 [m] }}"
    model = rig.requirement("s.x + s.y <= 99 [m]") + f"requirement <S> q {{ subject s : Rover; {body} }}"
    model += "part rover : Rover; satisfy r by rover; satisfy q by rover;"
    case = rig.case_text(f"s.x: {{port: /A.x{take}}}; s.y: {{port: /A.y}}", until=2)
    plan = rig.write_twin(tmp_path, model, case)
    fields = {"requirement": "S", "status": "pass", "reason": "seen", "by": "quality"}
    sign(tmp_path / "signoffs.yaml", plan.model, plan.catalog, fields)
    plan = load_plan(tmp_path, [tmp_path])
    rows = rig.Run(plan, {"x m": [2, 2, 4], "y m": [1, 2, 3]}).feed().monitors.results("finished")
    assert [it.status for it in coverage(plan, rows)] == ["pass", status]
