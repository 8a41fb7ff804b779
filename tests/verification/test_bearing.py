"""No statement about a value that is read is dropped. Each model is sound with one text and mistaken with another."""

import pytest

from luncosim_core.readings import PortInfo
from luncosim_runtime.verification import Monitors, coverage
from luncosim_runtime.verification.signoffs import sign
from verification.rig import Run, case_text, write_twin
from verification.test_claims import X, case, r, row

R = "requirement <R> r { subject s : V; require constraint { s.m <= 55 [kg] } }" + case("verify r;", "s : V")
V = "part def V { attribute m : MassValue = 40 [kg]; %s }"
VEH = "part veh : V { %s } satisfy r by veh;"
PLAIN = V % "" + VEH % ""
PACKED = """part def Pack { attribute mass = 10 [kg]; }
part def V { %s part battery : Pack { %s } attribute m = 30 [kg] + battery.mass; }"""
COUNTED = "part def V { attribute n : %s; attribute m = n * 9 [kg]; }" + VEH % ""
SAME, LIMITS = ("40 [kg]", "70 [kg]"), ("45 [kg]", "30 [kg]")


def weighed(folder, model):
    return row(folder, model + R, "")


@pytest.mark.parametrize(
    ("model", "texts", "said"),
    [
        (V % "" + "part veh @ satisfy r by veh;", (": V;", "{ attribute m = 90 [kg]; }"), "veh satisfies it"),
        (PLAIN + "part def H { attribute @ = 90 [kg]; } part h : H; satisfy r by h;", "km", "h satisfies it"),
        (V % "" + "part all1 { part v : V { @ } } satisfy r by all1;", ("", ":>> m = 90 [kg];"), "all1.v satisfies"),
        (V % "attribute w = @; bind m = w;" + VEH % "", SAME, "'bind m = w' is violated"),
        (V % "attribute w = @; attribute k; bind m = k; bind k = w;" + VEH % "", SAME, "'bind k = w' is violated"),
        (V % "" + VEH % "part scale { attribute w = @; } binding b bind scale.w = m;", SAME, "is violated"),
        (PLAIN + "part lab { attribute w = @; bind veh.m = w; }", SAME, "'bind veh.m = w' is violated"),
        (PLAIN + "assert constraint { veh.m <= @ }", LIMITS, "an assertion in P"),
        (PLAIN + "part lander { assert not constraint { veh.m > @ } }", LIMITS, "an assertion in lander"),
        (
            PLAIN + "analysis def A { subject v : V; objective { require constraint { v.m <= @ } } }"
            "analysis a : A { subject v = veh; }",
            LIMITS,
            "the objective of a",
        ),
        (V % "" + VEH % "snapshot launch { attribute @ = 90 [kg]; }", ("k", ":>> m"), "the snapshot launch"),
        (V % "" + VEH % "timeslice wet { attribute @ = 90 [kg]; }", ("k", ":>> m"), "the timeslice wet"),
        (V % "attribute k;" + VEH % "action load { assign @ := 90 [kg]; }", "km", "changes veh.m"),
        (V % "attribute k;" + VEH % "state on { entry assign @ := 90 [kg]; }", "km", "changes veh.m"),
        (V % "attribute k; attribute w;" + VEH % "flow from w to @;", "km", "changes veh.m"),
        (
            PACKED % ("variation", "variant part big { attribute @ = 90 [kg]; }") + VEH % "",
            ("cells", ":>> mass"),
            "the variant big",
        ),
        (PACKED % ("", "attribute @ = 30 [kg];") + VEH % "", ("mass2", "Mass"), "nothing reads Mass"),
        (PACKED % ("", "attribute @ = 30 [kg];") + VEH % "", ("dryMass", "mas"), "nothing reads mas"),
        (PACKED % ("", "") + VEH % "part @ { attribute mass = 30 [kg]; }", ("batteryB", "batery"), "reads batery"),
        (COUNTED % "Integer = 100 [W] / @", ("25 [W]", "30 [W]"), "Integer but is given 3.33"),
        (V % "" + VEH % "state wet { attribute @ = 90 [kg]; }", ("m", ":>> m"), "the state wet"),
        (V % "" + VEH % "state wet { assert constraint { m < @ } }", LIMITS, "an assertion in wet"),
        (V % "" + "part l { part v : V; assert constraint { v.m < @ } } satisfy r by l.v;", LIMITS, "assertion in l"),
        (PLAIN + "part cfg { ref part v ::> veh { attribute @ = 90 [kg]; } }", ("k", ":>> m"), "v has its own m"),
        (V % "attribute k;" + VEH % "" + "part cfg { :>> veh.@ = 90 [kg]; }", "km", "a second value"),
        (PACKED % ("", "") + VEH % "part b : Pack { @ } bind b = battery;", ("", ":>> mass = 50 [kg];"), "b has its"),
        (V % "attribute w = 40 @; bind m = w;" + VEH % "", ("[kg]", "[W]"), "model.sysml:"),
        (COUNTED % "Natural = @", ("1", "-1"), "Natural but is given -1"),
        (COUNTED % "Positive = @", ("1", "0"), "Positive but is given 0"),
    ],
)
def test_a_statement_about_a_value_is_heeded(tmp_path, model, texts, said):
    sound, mistaken = (weighed(tmp_path, model.replace("@", it)) for it in texts)
    assert sound.status == "pass", sound.reason
    assert mistaken.status in ("inconclusive", "error")
    assert said in mistaken.reason


@pytest.mark.parametrize(
    "more",
    [
        "part def Arm { attribute m = 3 [kg]; } part def W :> V { part arm : Arm; } part w : W; satisfy r by w.arm;",
        "part other : V { :>> m = 90 [kg]; assert constraint { m < 50 [kg] } }",
        "part lab { port p; port q; connect p to q; bind p = q; allocate veh to lab; } alias rover for veh;",
        "individual part def One :> V; action drive { first start; then action go; then done; }",
    ],
)
def test_what_gives_it_no_value_is_no_bar(tmp_path, more):
    assert (found := weighed(tmp_path, PLAIN + more)).status == "pass", found.reason


def test_a_kind_that_is_not_listed_is_refused(tmp_path):
    (tmp_path / "more.kerml").write_text("package K { feature big = 90; redefinition P::V::m redefines big; }")
    assert "'redefinition' statement is not evaluated" in weighed(tmp_path, PLAIN).reason


@pytest.mark.parametrize(
    ("stated", "status"), [("default 4 [m]", "inconclusive"), ("default 6 [m]", "pass"), ("", "pass")]
)
@pytest.mark.parametrize(
    "check", ["require constraint { s.x < cap }", "requirement n { require constraint { s.x < cap } }"]
)
def test_a_case_cannot_loosen_a_limit(tmp_path, stated, status, check):
    model = f"requirement <R> r {{ subject s : Rover; attribute cap {stated}; {check} }}"
    assert row(tmp_path, model + case("verify r { :>> cap = 9 [m]; }")).status == status


@pytest.mark.parametrize(("number", "status"), [(4, "inconclusive"), (5, "pass"), (20, "pass")])
def test_an_unread_number_counts_if_the_run_would_break_it(tmp_path, number, status):
    assert row(tmp_path, r(f"attribute estimate = {number} [m];")).status == status


@pytest.mark.parametrize(
    ("key", "port", "is_doubted"),
    [
        ("b.x", "/V/A.x", True),
        ("b.x", "/V/B.x", False),
        ("b.x", "/V/B/Tip.x", False),
        ("b.tip.x", "/V/A/Tip.x", True),
        ("b.tip.x", "/V/B/Tip.x", False),
    ],
)
def test_a_part_is_measured_at_its_own_prim(tmp_path, key, port, is_doubted):
    model = f"""part def U :> Rover {{ part tip : Rover; }} part def V {{ part a : U; part b : U; part c : U; }}
    requirement <R> r {{ subject s : V; require constraint {{ s.{key} < 9 [m] }} }}"""
    plan = write_twin(tmp_path, model, case_text(f"s.{key}: {{port: {port}}}"))
    infos = [PortInfo(f"/V/{it}.x", "out", "m") for it in ("A", "B", "A/Tip", "B/Tip")]
    run = Run(plan, {f"x{it} m": [3, 5 + it / 4, 4] for it in range(4)})
    run.monitors = Monitors(plan, plan.cases, infos, 1.0, {})
    found = run.feed().results()["R"]
    assert (found.status == "pass", "while the scene has" in found.reason) == (not is_doubted, is_doubted)


def test_a_sign_off_by_hand_is_confirmed_by_signing(tmp_path):
    def status():
        plan = write_twin(tmp_path, r() + "requirement <Q> q;", case_text(X) + "id: TC-1\nstatus: draft\n")
        return plan, [it.severity for it in plan.diagnostics], {it.id: it.status for it in coverage(plan, [])}["Q"]

    file = tmp_path / "signoffs.yaml"
    file.write_text("- {requirement: Q, status: fail, reason: seen, by: QA}\n")
    assert status()[1:] == ([], "fail")
    file.write_text("- {requirement: Q, status: pass, reason: seen, by: QA, notes: at the bench}\n")
    plan, *found = status()
    assert found == [["warning"], "unverified"]
    sign(file, plan.model, plan.catalog, {"requirement": "Q", "status": "pass", "reason": "seen", "by": "QA"})
    assert status()[1:] == ([], "pass")
