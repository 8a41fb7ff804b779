"""Which Twin a command is about, and which of its files are cases."""

import json
from pathlib import Path

import pytest

from luncosim_runtime.scene.twin import find_twin
from luncosim_runtime.verification import plan_of
from luncosim_tui.cli import main

CASE = "case: T\nverifies: [R]\nscene: s.usda\n"
SIGNOFF = "- {requirement: R, status: fail, reason: broke, by: lab, fingerprint: abc}\n"


@pytest.fixture
def twin(tmp_path):
    (tmp_path / "needs").mkdir()
    (tmp_path / "twin.toml").write_text('name = "mine"\nversion = "1"\n[sysml]\npaths = ["needs"]\n')
    (tmp_path / "s.usda").write_text("#usda 1.0\n")
    (tmp_path / "needs/r.sysml").write_text("package P { requirement <R> r; }")
    return tmp_path


def refused(twin, name, text):
    (twin / name).parent.mkdir(exist_ok=True)
    (twin / name).write_text(text)
    return [found.message for found in plan_of(find_twin(str(twin))).diagnostics]


@pytest.mark.parametrize(
    ("name", "text", "fix"),
    [
        ("needs/heavy_verify.yaml", CASE, "to heavy.verify.yaml"),
        ("needs/verify.yaml", CASE, "to case.verify.yaml"),
        ("needs/heavy.yaml", CASE, "to heavy.verify.yaml"),
        ("needs/heavy.verify", CASE, "to heavy.verify.yaml"),
        ("needs/heavy.verify.yaml.txt", CASE, "to heavy.verify.yaml"),
        ("needs/heavy-verify.yml", CASE + "a: b: c", "to heavy.verify.yaml"),
        ("needs/sign-off.yaml", SIGNOFF, "to signoffs.yaml"),
        ("needs/waivers.yaml", SIGNOFF, "to waivers.signoffs.yaml"),
        ("heavy.verify.yaml", CASE, "outside [sysml] paths"),
        ("tests/heavy.yaml", CASE, "outside [sysml] paths"),
        ("signoffs.yaml", SIGNOFF, "outside [sysml] paths"),
    ],
)
def test_a_case_or_sign_off_that_would_not_be_read_is_refused(twin, name, text, fix):
    (message,) = refused(twin, name, text)
    assert fix in message


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("needs/verify-mass.study.yaml", "case: T\nsearch: {requirement: R}\n"),
        ("needs/verify-docs.yaml", "steps: [lint]\n"),
        ("needs/camera.yaml", "scene: s.usda\nzoom: 2\n"),
        ("needs/tasks.yaml", "- {requirement: R, status: open}\n"),
        ("needs/template.yaml", "scene: {{ name }}: x\n"),
        ("needs/heavy.verify.yaml~", CASE),
        ("needs/verifying.md", "# Cases\nWrite `scene:` in each.\n"),
    ],
)
def test_other_files_are_left_alone(twin, name, text):
    assert refused(twin, name, text) == []


def test_a_twin_within_another_keeps_its_own_cases(twin):
    refused(twin, "inner/twin.toml", "")
    assert refused(twin, "inner/a.verify.yaml", CASE) == []


def test_a_command_looks_upward_for_its_twin(twin, monkeypatch, capsys):
    monkeypatch.chdir(twin / "needs")
    assert main(["coverage", "--json"]) == 0
    assert [row["id"] for row in json.loads(capsys.readouterr().out)["requirements"]] == ["R"]


@pytest.mark.parametrize("words", [["verify"], ["check"], ["coverage"], ["report"], ["test"], ["trace", "R"]])
def test_outside_any_twin_a_command_asks_for_one(tmp_path, monkeypatch, capsys, words):
    monkeypatch.chdir(tmp_path)
    assert main(words) == 2
    assert "or a shipped mission: lander-rover" in capsys.readouterr().err


def test_outside_any_twin_run_says_that_it_uses_the_shipped_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "--until", "0.1"]) == 0
    assert "the shipped one is used" in capsys.readouterr().err


def test_a_shipped_missions_name_means_its_own_requirements_and_cases():
    plan = plan_of(find_twin("lunar-night"))
    assert {case.scene.stem for case in plan.all_cases} == {"lunar-night"}
    assert {Path(element.at.file).name for element in plan.catalog.counted} == {"lunar-night.sysml"}
