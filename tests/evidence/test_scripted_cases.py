"""LunCoSim's [[verification.cases]]."""

import pytest

from twins import HEADER, run

ENTRY = (
    '[[verification.cases]]\nname = "P::Look"\nscene = "look.usda"\nscript = "look.rhai"\nverdict_channel = "LOOK"\n'
)
SCENE = 'def Scope "P" (prepend apiSchemas = ["LunCoProgramAPI"])\n{\n    asset info:sourceAsset = @look.rhai@\n}\n'
SCENE += 'def Scope "A"\n{\n    double outputs:T = 300\n}\n'
CHECKED = 'report_verdict([t_max(get(find("/A"), "T"), 310.0, "T")], "t", "LOOK");'


def add_case(bench, body):
    bench.edit("twin.toml", "[usd]", ENTRY + "[usd]")
    bench.edit(
        "model.sysml",
        "verification def First",
        "verification def Look { objective { verify painted; } }\nverification def First",
    )
    (bench.folder / "look.usda").write_text(HEADER + SCENE)
    (bench.folder / "look.rhai").write_text(f"fn on_tick(me) {{ if sim_tick() == 30 {{ {body} }} }}")


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (CHECKED, "pass", 0),
        ('emit("LOOK", "FAIL");', "fail", 1),
        ('emit("LOOK", "PASS"); emit("LOOK", "FAIL");', "fail", 1),
        ('emit("LOOK", "PASS"); } if sim_tick() == 500 { emit("LOOK", "FAIL");', "fail", 1),
        ('emit("LOOK", "PASS"); } if sim_tick() == 500 { throw "late";', "error", 1),
        ('emit("LOOK", if elapsed_seconds() > 0.4 { "PASS" } else { "FAIL" });', "inconclusive", 1),
        ('emit("OTHER", "PASS");', "inconclusive", 1),
        ('emit("LOOK", "PASS"); throw "late";', "error", 1),
    ],
)
def test_the_authored_verdict_decides(bench, body, status, code):
    add_case(bench, body)
    assert bench.do("verify", bench.folder)[0] == code
    assert bench.rows()["D"]["status"] == status


def test_it_goes_stale_with_its_script_and_a_plain_run_judges_it(bench):
    add_case(bench, 'emit("LOOK", "PASS");')
    bench.verify()
    bench.edit("look.rhai", "30", "31")
    assert bench.rows()["D"]["status"] == "stale"
    assert run(bench.folder / "look.usda", 1).requirements[-1].reason.startswith("not judged")
    assert bench.rows()["D"]["status"] == "stale"
    assert run(bench.folder / "look.usda", 400).requirements[-1].provisional
    assert bench.rows()["D"]["status"] == "pass"


def test_a_scene_that_does_not_run_the_named_script_is_refused(bench):
    add_case(bench, 'emit("LOOK", "PASS");')
    bench.edit("twin.toml", "look.rhai", "One.mo")
    assert bench.do("verify", bench.folder)[1]["diagnostics"][0]["code"] == "bad-case"


def test_each_case_of_one_scene_is_tested(bench):
    add_case(bench, 'emit("LOOK", "FAIL"); emit("FEEL", "PASS");')
    bench.edit("twin.toml", "[usd]", ENTRY.replace("P::Look", "P::Feel").replace("LOOK", "FEEL") + "[usd]")
    code, report = bench.do("test", bench.folder)
    assert (code, [scene["result"] for scene in report["scenes"]]) == (1, ["FAIL", "PASS"])


def test_it_ends_with_the_other_cases_of_its_scene(bench):
    add_case(bench, CHECKED + ' } if elapsed_seconds() > 3.0 { emit("LOOK", "FAIL");')
    (bench.folder / "two.usda").write_text((bench.folder / "two.usda").read_text() + SCENE)
    bench.edit("twin.toml", "look.usda", "two.usda")
    assert bench.do("verify", bench.folder)[0] == 0
    bench.edit("second.verify.yaml", "until: 2", "until: 4")
    assert bench.rows()["D"]["status"] == "stale"
    assert bench.do("run", bench.folder / "two.usda")[1]["verdict"] == "FAIL"
    assert bench.rows()["D"]["status"] == "fail"


def test_a_test_fails_on_a_pass_that_is_taken_back_in_its_tick(bench):
    add_case(bench, 'emit("LOOK", "PASS"); emit("LOOK", "FAIL");')
    assert bench.do("test", bench.folder)[0] == 1
