"""A value or a constraint that reaches nothing gives no pass, and one mistake gives one message."""

import pytest

from luncosim_runtime.verification import load_plan
from luncosim_runtime.verification.gaps import gaps
from twins import command, write_twin

MODEL = """package M {
    part def Probe { attribute mass default 1; }
    metadata def Note { attribute text; }
    requirement def Limit { subject p : Probe; attribute cap default 100; require constraint { p.mass <= cap } }
    requirement <R1> light : Limit {
        //IN
    }
    //AFTER
    requirement <R2> other { subject p : Probe; require constraint { p.mass > 0 } }
    part probe : Probe;
    verification def V { subject p : Probe; objective { verify light; verify other; } }
}
//OUT
"""
CASE = "case: M::V\nscene: scene.usda\nuntil: 0.1\n"


def planned(folder, old, new):
    write_twin(folder, "", {"m.sysml": MODEL.replace(old, new), "c.verify.yaml": CASE})
    return load_plan(folder, [folder])


@pytest.mark.parametrize(
    ("old", "new", "errors", "said"),
    [
        ("//AFTER", "satisfy ligth by probe { :>> cap = 0; }", "R1", "did you mean light"),
        ("//AFTER", "satisfy slim by probe { :>> cap = 0; }", "R1", "slim"),
        ("//AFTER", "satisfy slim by probe { require constraint { 2 < 1 } }", "R1 R2", "slim"),
        ("//AFTER", "satisfy probe by probe { :>> cap = 0; }", "R1", "not a requirement"),
        ("//AFTER", "not satisfy ligth by probe;", "R1", "ligth"),
        ("//AFTER", "part big : Prob { :>> mass = 200; } satisfy light by big;", "R1", "Prob"),
        ("//OUT", "package X { satisfy light by probe { :>> cap = 0; } }", "R1", "import it"),
        ("//AFTER", ":>> cap = 0;", "R1", "in a package"),
        ("//AFTER", ":>> cpa = 0;", "R1", "in a package"),
        ("//AFTER", "attribute :>> light.cap = 0;", "R1", "in a package"),
        ("//AFTER", "attribute zero = 0; bind light.cap = zero;", "R1", "in a package"),
        ("//AFTER", "part site { :>> ligth.cap = 0; }", "R1", "ligth"),
        ("//IN", '@Note { text = "x"; :>> cap = 0; }', "R1", "metadata"),
        ("//IN", "@Note { cap = 0; }", "R1", "metadata"),
        ("//IN", "@Note { assert constraint { 2 < 1 } }", "R1", "metadata"),
        ("//IN", "doc /* Light.\n require constraint { 2 < 1 }\n // see */", "R1 R2", "never ends"),
        ("//IN", "doc /* Light.\n :>> cap = 0;\n }\n /* next */", "R1 R2", "never ends"),
        ("//IN", "}\n :>> cap = 0;", "R1 R2", "line 6"),
        ("//AFTER", "light.cap = 0;", "R1", "inside light"),
        ("<R1>", "<\u2018R1\u2019>", "R1", "curly"),
        ("<R1>", "<R-1>", "R-1", "<'R-1'>"),
        ("<R2>", "!", "M::other", "not SysML"),
    ],
)
def test_one_message_and_no_verdict(tmp_path, old, new, errors, said):
    plan = planned(tmp_path, old, new)
    (problem,) = plan.diagnostics
    assert said in problem.message
    assert plan.skipped
    assert [it.id for it in plan.catalog.spoilt] == errors.split()
    assert len(plan.catalog.counted) == 2
    assert not [gap for gap in gaps(plan) if gap.requirement in errors.split()]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("//AFTER", "satisfy light by probe { :>> cap = 50; }"),
        ("//AFTER", "part spare :>> probe { :>> mass = 2; }"),
        ("//IN", 'attribute text; @Note { :>> text = "x"; }'),
        ("//IN", "@Unlisted { cap = 3; }"),
        ("//IN", "doc /* Such as\n require constraint { 1 < 2 }\n See https://example.org */"),
        ("//IN", "/* Set aside:\n require constraint { 2 < 1 } // too strict */"),
    ],
)
def test_sound_neighbours_are_read(tmp_path, old, new):
    assert not planned(tmp_path, old, new).diagnostics


def test_verify_does_not_blame_the_paths_for_a_brace(tmp_path, capsys):
    planned(tmp_path, "//IN", "}")
    code, reply = command(capsys, "verify", tmp_path)
    assert (code, [it["code"] for it in reply["diagnostics"]]) == (1, ["skipped"])
