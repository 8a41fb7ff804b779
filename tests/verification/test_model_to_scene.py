"""One SysML value feeds the scene and the constraint. The load is u * 2, so each number is known."""

import pytest

from luncosim_runtime.verification import load_plan
from luncosim_runtime.verification.relevance import unrelated_files
from twins import command, program, write_twin

MODEL = """package D {
    private import ISQ::*; private import SI::*;
    part heater { attribute u = %s; attribute spare = 3 [W]; attribute cap = 500 [W]; }
    requirement <R> r;
}"""
HEATER = 'model H\n input Real u(unit="W");\n output Real y(unit="W");\nequation\n y = 2 * u;\nend H;'
CASE = """case: C
scene: scene.usda
until: 0.1
set: {/Heater.inputs:u: {from: D::heater.u}}
criteria: {R: load + D::heater.u <= D::heater.cap}
measures: {load: {port: /Heater.y, take: max}}
"""


def twin(folder, value="0.1 [kW]"):
    files = {"H.mo": HEATER, "d.sysml": MODEL % value, "c.verify.yaml": CASE}
    return write_twin(folder, program("Heater", "H.mo", "double inputs:u = 70"), files)


def test_the_scene_takes_the_value_and_evidence_follows_it(tmp_path, capsys):
    _, report = command(capsys, "verify", twin(tmp_path))
    assert [(it["status"], it["observed"]) for it in report["requirements"]] == [("pass", pytest.approx(300))]
    _, report = command(capsys, "coverage", twin(tmp_path, "0.11 [kW]"))
    assert [it["status"] for it in report["requirements"]] == ["stale"]


@pytest.mark.parametrize(("value", "said"), [("100", "has no unit"), ("100 [kg]", "kg")])
def test_a_value_of_another_kind_is_refused(tmp_path, capsys, value, said):
    code, report = command(capsys, "verify", twin(tmp_path, value))
    assert (code, [(it["line"], said in it["message"]) for it in report["diagnostics"]]) == (2, [(4, True)])


def test_check_lists_a_disagreement(tmp_path, capsys):
    for value, count in (("0.1 [kW]", 1), ("0.07 [kW]", 0)):
        _, report = command(capsys, "check", twin(tmp_path, value))
        assert [it["code"] for it in report.get("diagnostics", [])] == ["disagreement"] * count


def test_a_study_moves_the_scene_and_the_constraint_together(tmp_path, capsys):
    study = twin(tmp_path) / "s.study.yaml"
    study.write_text("case: C\nvary: {D::heater.u: {grid: [0.16, 0.17]}}")  # 3 u crosses 500 W between them
    _, report = command(capsys, "study", study, "--jobs", 1)
    (row,) = report["requirements"]
    assert (row["runs"], row["passes"]) == (2, 1), row
    study.write_text("case: C\nvary: {D::heater.spare: {grid: [1, 2]}}")
    code, report = command(capsys, "check", study)
    assert (code, [it["code"] for it in report["diagnostics"]]) == (2, ["no-effect"])


@pytest.mark.parametrize(
    "kind",
    [
        "vary: {D::heater.u: {grid: [0.1, 0.2]}}",
        "worst: {requirement: R, runs: 20}\nvary: {D::heater.u: {uniform: [0.1, 0.2]}}",
        "search: {requirement: R, vary: D::heater.u, between: [0.1, 0.2]}",
    ],
)
def test_a_study_may_not_cut_the_model_off_from_the_scene(tmp_path, capsys, kind):
    study = twin(tmp_path) / "s.study.yaml"
    study.write_text(f"case: C\nset: {{/Heater.inputs:u: 10}}\n{kind}")
    code, report = command(capsys, "check", study)
    assert (code, [(it["line"], "cuts" in it["message"]) for it in report["diagnostics"]]) == (2, [(2, True)])
    study.write_text(f"case: C\nset: {{/Heater.inputs:u: 10}}\n{kind}".replace("heater.u", "heater.cap"))
    assert command(capsys, "check", study)[0] == 0


def test_check_lists_a_disagreement_that_no_constraint_reads(tmp_path, capsys):
    for value, count in (("0.1 [kW]", 1), ("0.07 [kW]", 0), ("3 [kg]", 0)):
        case = CASE.replace(" + D::heater.u", "").replace("set: {/Heater.inputs:u: {from: D::heater.u}}", "")
        (twin(tmp_path, value) / "c.verify.yaml").write_text(case)
        _, report = command(capsys, "check", tmp_path)
        assert [it["code"] for it in report.get("diagnostics", [])] == ["disagreement"] * count


def test_a_file_bears_on_a_case_that_names_only_its_requirement(tmp_path):
    (twin(tmp_path) / "c.verify.yaml").write_text("case: C\nscene: scene.usda\nuntil: 1\nverifies: [R]")
    (tmp_path / "other.sysml").write_text("package Other { requirement <Q> q; }")
    plan = load_plan(tmp_path, [tmp_path])
    assert [it.name for it in unrelated_files(plan, plan.cases[0])] == ["other.sysml"]
