"""The `test` and `rhai` commands."""

from xml.etree import ElementTree

import pytest

from luncosim_tui.cli import main
from twins import HEADER, command, write_twin

POLICY = """
def Scope "Policy" (prepend apiSchemas = ["LunCoProgramAPI"])
{
    uniform asset info:sourceAsset = @%s@
}
"""
DANGLING = 'def Scope "Loose"\n{\n    float inputs:level.connect = </Policy.outputs:nothing>\n}\n'
FALLING = """
def PhysicsScene "World"
{
    uniform bool lunco:physics:planar = true
}
def Cube "Ground" (prepend apiSchemas = ["PhysicsCollisionAPI"])
{
}
def Sphere "Ball" (prepend apiSchemas = ["PhysicsRigidBodyAPI"])
{
    double3 xformOp:translate = (5, 0, 0)
    uniform token[] xformOpOrder = ["xformOp:translate"]
}
"""


def verdict(check, start=""):
    report = f'report_verdict([{check}], "t", "V");'
    return f"fn on_start(me) {{ {start} }} fn on_tick(me) {{ if sim_tick() == 7 {{ {report} }} }}"


HOLDS, BREAKS = 't_true(true, "fine")', 't_range(3.0, 0.0, 1.0, "<level>")'


@pytest.mark.parametrize(
    ("script", "prims", "code", "words"),
    [
        (verdict(HOLDS), "", 0, ""),
        (verdict(BREAKS), "", 1, "said FAIL"),
        ("fn on_tick(me) {}", "", 2, "no verdict"),
        ("fn on_tick(me) { 1 / sim_tick() }", "", 1, "unexpected fault"),
        ("fn on_tick(me) {", "", 2, "refused"),
        (verdict(HOLDS), DANGLING, 1, "dangles"),
        (verdict(HOLDS, 'expect_fault("level");'), DANGLING, 0, ""),
        (verdict(HOLDS, 'expect_fault("level");'), "", 1, "never came"),
        (verdict(HOLDS, 'expect_runtime_fault("physics-body-escaped");'), "", 1, "never came"),
        ('fn on_start(me) { expect_runtime_fault("physics-body-escaped"); }', FALLING, 0, "expected fault came"),
        ('fn on_start(me) { expect_runtime_fault("modelica-step-failed"); }', FALLING, 1, "unexpected fault"),
    ],
)
def test_exit_codes_are_luncosims(tmp_path, capsys, script, prims, code, words):
    write_twin(tmp_path, POLICY % "p.rhai" + prims, {"p.rhai": script})
    found, report = command(capsys, "test", tmp_path / "scene.usda", "--max-ticks", 600)
    assert found == code
    assert words in report["scenes"][0]["reason"]


def test_a_run_stops_at_the_verdict_on_its_channel(tmp_path, capsys):
    script = 'fn on_tick(me) { emit(`V${sim_tick()}`, if sim_tick() == 5 { "PASS" } else { "FAIL" }); }'
    write_twin(tmp_path, POLICY % "p.rhai", {"p.rhai": script})
    assert main(["test", "--scene", str(tmp_path / "scene.usda"), "--verdict-channel", "V5"]) == 0
    assert "luncosim test PASS scene=" in (line := capsys.readouterr().out) and "ticks=5 " in line


def test_a_twins_scenes_with_verdicts_go_into_junit(tmp_path, capsys):
    scripts = {"good": verdict(HOLDS), "bad": verdict(BREAKS), "plain": "fn on_tick(me) {}"}
    files = {f"scenes/{name}.rhai": script for name, script in scripts.items()}
    files |= {f"scenes/{name}.usda": HEADER + POLICY % f"{name}.rhai" for name in scripts}
    write_twin(tmp_path, 'def Scope "Empty"\n{\n}\n', files)
    assert command(capsys, "test", tmp_path, "--junit", tmp_path / "out.xml")[0] == 1
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    (failed,) = [case for case in suite if case.find("failure") is not None]
    assert failed.get("name").endswith("bad.usda") and "<level>" in failed.findtext("system-out")


def test_a_twin_with_no_verdict_scripts_does_not_pass(tmp_path, capsys):
    code, report = command(capsys, "test", write_twin(tmp_path, 'def Scope "Empty"\n{\n}\n'))
    assert (code, report["diagnostics"][0]["code"]) == (2, "no-tests")


def test_a_plain_script_has_no_tick_limits_and_imports_only_from_its_folder(tmp_path, capsys):
    (tmp_path / "in").mkdir()
    (tmp_path / "secret.rhai").write_text("fn f() { 1 }")
    (tmp_path / "in/sums.rhai").write_text("fn up_to(n) { let s = 0; for i in 0..=n { s += i; } s }")
    script = tmp_path / "in/main.rhai"
    script.write_text('import "sums" as sums; print(sums::up_to(2_000_000));\nimport "../secret" as secret;')
    assert main(["rhai", str(script)]) == 1
    printed = capsys.readouterr()
    assert printed.out == "2000001000000\n"
    assert "main.rhai:2:" in printed.err and "outside the Twin" in printed.err
