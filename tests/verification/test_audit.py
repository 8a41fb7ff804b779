"""Each model is sound with one number and mistaken with another. The rover's x goes 3, 5, 4 m."""

import pytest

from luncosim_runtime.verification import load_plan
from luncosim_runtime.verification.signoffs import sign
from twins import command, program, write_twin
from verification import rig
from verification.test_claims import case, r, row, rows

PART = "part a : Rover { %s } satisfy r by a;"
MASS = "requirement <R> r { subject s : Rover; require constraint { s.x < 9 [m] and s.%s < 50 [kg] } }"
UNIT = "part def U { attribute m; part subs : U[*]; attribute total = m + sum(subs.total); }"


def doing(body):
    return r() + case("verify r;").replace("objective", f"{body} objective")


@pytest.mark.parametrize(
    "model",
    [
        doing("return verdict : VerdictKind = PassIf(s.x < N);"),
        doing("return :>> verdict = VerificationCases::PassIf(s.x < N);"),
        doing("attribute ok = s.x < N; return verdict : VerdictKind = PassIf(ok);"),
        doing("action judge { out v : VerdictKind = PassIf(s.x < N); } return verdict : VerdictKind = judge.v;"),
        doing("action step { assert constraint { s.x < N } }"),
        doing("return verdict : VerdictKind = if s.x < N ? VerdictKind::pass else VerdictKind::fail;"),
        doing("constraint { s.x < N }"),
        doing("attribute ok : Boolean = s.x < N;"),
        r() + "verification def T { subject s : Rover; objective { verify r; } PassIf(s.x < N) }",
        r() + case("verify r; attribute ok = s.x < N;"),
        r("attribute ok = s.x < N;"),
        r("attribute group { attribute ok = s.x < N; }"),
        r("require constraint { attribute ok = s.x < N; s.x > 1 [m] }"),
        "calc def Under { in a; in b; a < b }" + r("attribute ok = Under(s.x, N);"),
        "requirement def D { subject s : Rover; attribute ok = s.x < N; }" + r().replace("r {", "r : D {"),
        r() + PART % ":>> y = 5 [m]; assert constraint { y < N }",
        r() + PART % "constraint budget { x < N }",
        r() + PART % "part arm { item tool { attribute reach = 5 [m]; assert constraint { reach < N } } }",
        r() + PART % "port p { attribute gap = 5 [m]; assert not constraint { gap > N } }",
    ],
)
def test_a_condition_is_judged_wherever_it_is_written(tmp_path, model):
    assert (found := row(tmp_path, model.replace(" N", " 6 [m]"))).status == "pass", found.reason
    found = row(tmp_path, model.replace(" N", " 4.5 [m]"))
    assert (found.status, "is violated" in found.reason, "model.sysml:" in found.reason) == ("inconclusive", True, True)


@pytest.mark.parametrize(
    ("model", "sound", "mistaken", "reason"),
    [
        (MASS % "mass" + PART % ":>> mass = 40 [kg]; attribute built :> mass = @ [kg];", "40", "60", "subsets"),
        (MASS % "mass" + PART % ":>> mass = @ [kg];", "40", "-40", "negative mass"),
        (MASS % "mass" + PART % "attribute b = @ [kg]; :>> mass = 9 [kg] - b;", "40", "-4", "negative mass"),
        (
            "requirement <R> r { subject s : Rover; require constraint { s.x < 9 [m] } }"
            "requirement q { subject s : Rover; require constraint { @.mass < 9 [kg] } } satisfy q by a;"
            "part b : Rover { :>> mass = 1 [kg]; }" + PART % ":>> mass = 2 [kg];" + case("verify r; verify q;"),
            "s",
            "b",
            "reads only b.mass",
        ),
        (r("constraint def C { s.x < 6 [m] } @"), "require constraint : C;", "", "nothing uses"),
        (
            "calc def F { in p; @ }" + r("require constraint { F(s.x) < s.x + 4 [m] }"),
            "1.5 * p",
            "1 [m]",
            "never reads",
        ),
        (r("attribute @ = 2 [m]; attribute cap = 8 [m]; require constraint { s.x < cap }"), "goal", "gap", "gap"),
        (doing("return verdict : VerdictKind = VerdictKind::@;"), "pass", "fail", ""),
        (doing("return verdict : VerdictKind = PassIf(@);"), "r", "false", "verdict"),
        ("attribute one = 1 [m];" + rig.requirement("@ < 9 [m]"), "s.x", "one", "nothing reads s.x"),
        *(
            (UNIT + MASS % "mass" + PART % f"part b : U {{ :>> m = 20 [kg]; }} {body}", "5", "35", "leaves out")
            for body in (
                "part c : U { :>> m = 1 [kg]; } item f { attribute m = @ [kg]; }"
                "attribute totalM = b.m + c.m; :>> mass = totalM;",
                "part c : U { :>> m = 1 [kg]; } part bay { part f { attribute m = @ [kg]; } }"
                "attribute totalM = b.m + c.m; :>> mass = totalM;",
                "part c : U { :>> m = 1 [kg]; part d : U :> subs { :>> m = @ [kg]; } }"
                "attribute totalM = b.m + c.m; :>> mass = totalM;",
            )
        ),
    ],
)
def test_what_the_model_contradicts_or_leaves_out_is_no_pass(tmp_path, model, sound, mistaken, reason):
    assert {(it.status, it.reason) for it in rows(tmp_path, model.replace("@", sound))} == {("pass", "")}
    assert any(it.status != "pass" and reason in it.reason for it in rows(tmp_path, model.replace("@", mistaken)))


def test_what_cannot_bear_on_the_verdict(tmp_path):
    part = PART % "attribute isFar = x > 99 [m]; attribute delta = -1 [kg]; assert constraint { y < x }"
    assert row(tmp_path, r('attribute isCritical = false; attribute owner = "EPS";') + part).status == "pass"


@pytest.mark.parametrize(
    ("old", "new", "has_lapsed"), [("red", "blue", True), ("[4]", "[6]", True), ("2 [kg]", "2.0  [kg]", False)]
)
def test_a_sign_off_is_of_the_values_of_what_satisfies_it(tmp_path, old, new, has_lapsed):
    model = "requirement <R> r;" + PART % 'part lid[4] { attribute colour = "red"; } :>> mass = 2 [kg];'
    plan = rig.write_twin(tmp_path, model, rig.case_text())
    fields = {"requirement": "R", "status": "pass", "reason": "seen", "by": "me"}
    sign(tmp_path / "signoffs.yaml", plan.model, plan.catalog, fields)
    rig.write_twin(tmp_path, model.replace(old, new), rig.case_text())
    assert [it.lapsed for each in load_plan(tmp_path, [tmp_path]).signoffs.values() for it in each] == [has_lapsed]


HEATER = """model H
 parameter Real u(unit="W") = 1; output Real y(unit="W");
equation
 y = 2 * u;
end H;"""
DESIGN = """package D {
    private import ISQ::*; private import SI::*;
    part def Unit { attribute y : PowerValue; attribute u : PowerValue default 70 [W]; }
    part fm1 : Unit { :>> u = %s [W]; }
    requirement <R> r { subject s : Unit; require constraint { s.y <= 500 [W] } }
    satisfy r by fm1;
}"""
CASE = "case: C\nverifies: [R]\nscene: scene.usda\nuntil: 0.1\nmeasures: {s.y: {port: /Heater.y}}\n"


def test_a_run_must_have_the_values_of_the_part(tmp_path, capsys):
    def status(name, watts):
        files = {"H.mo": HEATER, "d.sysml": DESIGN % watts, "c.verify.yaml": CASE}
        files["off.verify.yaml"] = CASE + "set: {/Heater.inputs:u: 10}"  # off the design on purpose
        write_twin(tmp_path, program("Heater", "H.mo", "double inputs:u = 70"), files)
        (found,) = command(capsys, name, tmp_path)[1]["requirements"]
        return found["status"], found.get("reason", "")

    assert status("verify", 70)[0] == "pass"
    assert status("coverage", 300)[0] == "stale"
    assert "fm1.u is 300 W, but /Heater.u is 70 W in the scene" in status("verify", 300)[1]
