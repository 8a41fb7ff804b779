"""`satisfy r by veh` judges what `subject v = veh` does. The definition weighs 10 + 9 kg, and the limit is 20 kg."""

import pytest

from luncosim_runtime.verification import coverage
from verification.rig import Run, case_text, write_twin

DEFS = """part def Cell { attribute m : MassValue = 9 [kg]; }
part def Pack { part cell : Cell; attribute m : MassValue = cell.m; }
part def V { attribute x : LengthValue; part c : Pack; attribute m : MassValue = 10 [kg] + c.m; }"""
CHECK = "require constraint { v.m <= 20 [kg] and v.x < 9 [m] }"
X = "v.x: {port: /A.x}"
PARTS = [
    ("part veh : V { part :>> c { attribute :>> m = N; } }", "veh"),
    ("part veh : V { :>> c.m = N; }", "veh"),
    ("part veh : V { :>> c.cell.m = N; }", "veh"),
    ("part veh : V { part :>> c { part :>> cell { :>> m = N; } } }", "veh"),
    ("part def W :> V { part :>> c { :>> m = N; } } part veh : W;", "veh"),
    ("part def Big :> Pack { :>> m = N; } part veh : V { part :>> c : Big; }", "veh"),
    ("part veh : V { attribute half : MassValue = N / 2; part :>> c { :>> m = 2 * half; } }", "veh"),
    ("part def W :> V { :>> c.m default 1 [kg]; } part veh : W { part :>> c { :>> m = N; } }", "veh"),
    ("part def W :> V { :>> c.m default 1 [kg]; } part f { part veh : W; :>> veh.c.m = N; }", "f.veh"),
    ("part fleet { part veh : V { :>> c.m = N; } }", "fleet.veh"),
    ("part def Fleet { part veh : V; } part fleet : Fleet { :>> veh.c.m = N; }", "fleet.veh"),
]
FORMS = [
    ("requirement <R> r { SUBJECT CHECK } verification def T { subject v : V; objective { verify r; } }", "r", ""),
    ("requirement <R> r { SUBJECT CHECK }", "r", "\nverifies: [R]"),
    ("requirement def D { subject v : V; CHECK } requirement <R> r : D { SUBJECT }", "r", "\nverifies: [R]"),
    (
        "requirement top { SUBJECT requirement <R> r { CHECK } } verification def T { objective { verify top.r; } }",
        "top",
        "",
    ),
]


def rows(folder, model, measures=X, head=""):
    plan = write_twin(folder, DEFS + model.replace("CHECK", CHECK), case_text(measures, "case: T" + head))
    return {it.id: it for it in coverage(plan, Run(plan, {"x m": [3, 5, 4]}).feed().monitors.results("finished"))}


@pytest.mark.parametrize(("form", "satisfied", "head"), FORMS)
@pytest.mark.parametrize(("parts", "name"), PARTS)
def test_satisfy_and_a_bound_subject_agree(tmp_path, parts, name, form, satisfied, head):
    for mass, status in (("8 [kg]", "pass"), ("15 [kg]", "fail")):
        model = parts.replace("N", mass)
        bound = form.replace("SUBJECT", f"subject v : V = {name};")
        satisfying = form.replace("SUBJECT", "subject v : V;") + f"satisfy {satisfied} by {name};"
        assert [rows(tmp_path, model + it, head=head)["R"].status for it in (bound, satisfying)] == [status] * 2


R = "requirement <R> r { subject v : V; CHECK }"
FIXED = "requirement <R> r { subject v : V; require constraint { v.m <= 20 [kg] } }"
VEH = "part veh : V { :>> c.m = N; }"
LIGHT = "part light : V { :>> c.m = 1 [kg]; }"


def case(subject="v : V;", verifies="verify r;"):
    return f"verification def T {{ subject {subject} objective {{ {verifies} }} }}"


@pytest.mark.parametrize(
    "model",
    [
        R + "part veh : V { :>> c.m = N; satisfy r; }" + case(),
        R + "part def W :> V { satisfy r; } part veh : W { :>> c.m = N; }" + case(),
        R + "part def F { part veh : V; satisfy r by veh; } part f : F { :>> veh.c.m = N; }" + case(),
        R + VEH + "satisfy requirement q :> r by veh;" + case(),
        R + VEH + "satisfy r by veh;" + case(verifies="verify r { subject v = T::v; }"),
        R
        + VEH
        + LIGHT
        + FIXED.replace("<R> r", "q")
        + "satisfy r by veh; satisfy q by light;"
        + case(verifies="verify q; verify r;"),
    ],
)
def test_other_ways_to_say_which_part(tmp_path, model):
    assert [rows(tmp_path, model.replace("N", n))["R"].status for n in ("8 [kg]", "15 [kg]")] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("model", "measures"),
    [
        (R + VEH + LIGHT + "satisfy r by veh; satisfy r by light;" + case(), X),
        (FIXED + VEH + LIGHT + "satisfy r by veh; satisfy r by light;" + case(), X),
        (FIXED + VEH + LIGHT + "satisfy r by veh; satisfy r by light;" + case("v = light;"), ""),
        (R + VEH + "satisfy r by veh;" + case("v : V { :>> c.m = 1 [kg]; }"), X),
        (R + VEH + "satisfy r by veh; part def W :> V { :>> c.m = 1 [kg]; }" + case("v : W;"), X),
    ],
)
def test_a_part_that_was_not_judged_keeps_it_from_passing(tmp_path, model, measures):
    row = rows(tmp_path, model.replace("N", "15 [kg]"), measures)["R"]
    assert row.status in ("inconclusive", "unverified")
    assert "veh satisfies it" in str(row)


def test_what_a_sub_part_asserts_is_judged(tmp_path):
    model = """part def U { part c { attribute x : LengthValue; } }
    part veh : U { part :>> c { assert constraint { x < N } } }
    requirement <R> r { subject v : U; require constraint { v.c.x < 9 [m] } } satisfy r by veh;""" + case("v : U;")
    found = [rows(tmp_path, model.replace("N", n), "v.c.x: {port: /A.x}")["R"].status for n in ("6 [m]", "4 [m]")]
    assert found == ["pass", "inconclusive"]


@pytest.mark.parametrize("change", [":>> c.cell { :>> m = 15 [kg]; }", "part :>> c.cell : Big;"])
def test_a_dotted_redefinition_that_is_no_value_is_refused(tmp_path, change):
    model = f"part def Big :> Cell {{ :>> m = 15 [kg]; }} part veh : V {{ {change} }} satisfy r by veh;"
    row = rows(tmp_path, R + model + case())["R"]
    assert row.status == "error"
    assert "dotted" in row.reason
