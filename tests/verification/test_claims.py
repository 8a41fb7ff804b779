"""What is written around a requirement is judged, or keeps it from passing. The rover's x goes 3, 5, 4 m."""

import pytest

from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_runtime.control.readers.coverage import read_plan
from luncosim_runtime.verification import coverage, load_plan
from luncosim_runtime.verification.signoffs import UNANSWERED, lapsed_fail, sign
from luncosim_runtime.verification.strays import outside_paths
from luncosim_sysml import parse_text
from verification.rig import Run, case_text, requirement, write_twin

X = "s.x: {port: /A.x}"
OK = "require constraint { s.x < 9 [m] }"
LIMIT = """requirement def L {
    subject s : Rover; attribute cap : LengthValue default 9 [m]; require constraint { s.x < cap }
}"""
ALL = "verification def T { subject s : Rover; objective { verify r; } }"


def r(body=""):
    return f"requirement <R> r {{ subject s : Rover; {OK} {body} }}"


def case(objective, subject="s : Rover"):
    return f"verification def T {{ subject {subject}; objective {{ {objective} }} }}"


def rows(folder, model, measures=X):
    model += ALL * ("verification" not in model)
    plan = write_twin(folder, model, case_text(measures, "case: T"))
    return coverage(plan, Run(plan, {"x m": [3, 5, 4]}).feed().monitors.results("finished"))


def row(folder, model, measures=X):
    return next(it for it in rows(folder, model, measures) if it.id == "R")


@pytest.mark.parametrize(
    ("model", "status"),
    [
        (r("constraint { s.x < N }"), "inconclusive"),
        (r("require constraint { constraint a { s.x < N } s.x > 0 }"), "inconclusive"),
        (r("constraint a { s.x < N } require a;"), "fail"),
        (r("constraint a { s.x < N } require constraint { a }"), "fail"),
        (
            "requirement def D { subject s : Rover; constraint { s.x < N } }" + r().replace("r {", "r : D {"),
            "inconclusive",
        ),
        (r() + case("verify r; require constraint { s.x < N }"), "inconclusive"),
        (r() + ALL.replace("objective", "assert constraint { s.x < N } objective"), "inconclusive"),
        (r() + "part a : Rover { assert constraint { x < N } } satisfy r by a;", "inconclusive"),
        (r() + "part a : Rover { assert constraint { x < N } }" + case("verify r;", "s = a"), "inconclusive"),
        (LIMIT + "requirement <R> r : L; part a : Rover; satisfy r by a { :>> cap = N; }", "fail"),
        (LIMIT + "requirement <R> r : L; part a : Rover { satisfy r { :>> cap = N; } }", "fail"),
        (LIMIT + "requirement <R> r : L; part a : Rover; satisfy requirement q :> r by a { :>> cap = N; }", "fail"),
        (
            LIMIT + "requirement top { attribute most default 9 [m]; requirement <R> r : L { :>> cap = most; } }"
            "part a : Rover; satisfy top by a { :>> most = N; }" + case("verify top.r;"),
            "fail",
        ),
        (r() + "part a : Rover; satisfy r by a { require constraint { s.x < N } }", "fail"),
    ],
)
def test_a_constraint_counts_wherever_it_is_written(tmp_path, model, status):
    assert row(tmp_path, model.replace(" N", " 6 [m]")).status == "pass"
    assert row(tmp_path, model.replace(" N", " 4.5 [m]")).status == status


def test_an_objective_verifies_what_it_requires(tmp_path):
    model = r() + "requirement q { subject s : Rover; require constraint { s.x < 4 [m] } }"
    assert [it.status for it in rows(tmp_path, model + case("verify r; require q;"))] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("model", "measures", "reason"),
    [
        (LIMIT + "requirement <R> r : L { attribute Cap = 1; }", X, "nothing reads Cap"),
        (LIMIT + "requirement <R> r : L { attribute most = 1 [ft]; }", X, "nothing reads most"),
        (LIMIT + "requirement <R> r { attribute cap = 1 [m]; requirement a : L; }", X, "nothing reads cap"),
        (
            LIMIT.replace("<", "<=") + "requirement <R> r : L;",
            X + "; R.cap: {port: /A.x, take: max}",
            "replaces the model's limit",
        ),
        (r() + "part a : Rover; not satisfy r by a;", X, "not satisfy"),
        (r() + "part a : Rover; satisfy r by a; not satisfy r by a;", X, "not satisfy"),
        (requirement("s.x > 4 [m] and s.x < 9 [m]"), "s.x: {port: /A.x, take: max}", "lower bound"),
        (requirement("1 [m] < s.x", "s.x < 4 [m]"), "s.x: {port: /A.x, take: min}", "upper bound"),
        (requirement("abs(s.x - 5 [m]) < 1 [m]"), "s.x: {port: /A.x, take: max}", "remove 'take'"),
    ],
)
def test_an_untested_limit_is_no_pass(tmp_path, model, measures, reason):
    found = row(tmp_path, model, measures)
    assert found.status == "inconclusive"
    assert reason in found.reason
    assert str(tmp_path) in found.reason


@pytest.mark.parametrize(
    ("model", "measures"),
    [
        (r("constraint a { s.x < 1 [m] } require constraint { a or s.x > 2 [m] }"), X),
        (r() + "part a : Rover { assert constraint { y < x } } satisfy r by a;", X),
        (r() + "part a : Rover; part b : Rover; satisfy r by a; not satisfy r by b;", X),
        (LIMIT + 'requirement <R> r : L { attribute priority = 1; attribute why = "so"; attribute m1 = 2 [kg]; }', X),
        (LIMIT + "requirement <R> r : L { attribute room = 6 [m]; :>> cap = room; }", X),
        (
            LIMIT + "requirement <R> r : L; requirement q : L; part a : Rover; satisfy q by a { :>> cap = 1 [m]; }",
            X,
        ),
        (requirement("s.x > 4 [m]"), "s.x: {port: /A.x, take: max}"),
        (
            requirement("s.x > 4 [m] and s.x < 9 [m] and s.y > 2 [m]"),
            "s.x: {port: /A.x, take: max}; s.y: {port: /A.x, take: min}",
        ),
    ],
)
def test_a_sound_model_passes(tmp_path, model, measures):
    assert row(tmp_path, model, measures).status == "pass"


def test_a_nameless_usage_does_not_stand_for_one_with_a_limit(tmp_path):
    model = LIMIT + case("verify requirement : L;")
    assert [it.status for it in rows(tmp_path, model)] == ["pass"]
    named = "requirement <R> r : L { :>> cap = 1 [m]; }"
    assert [it.status for it in rows(tmp_path, model + named)] == ["inconclusive", "unverified"]


@pytest.mark.parametrize(
    ("text", "is_refused"),
    [
        ("requirement a { doc /* soft\n require constraint { true } }\n requirement b { doc /* hard */ }", True),
        ("/* about a\n requirement a;\n /* about b */ requirement b;", True),
        ("/* see models/*.mo; and /Lander/*Leg */ requirement a;", False),
        ("//* requirement a { doc /* old */ requirement b;", False),
    ],
)
def test_a_comment_that_runs_into_the_next_is_unclosed(text, is_refused):
    assert any("never ends" in it.message for it in parse_text(text, "m.sysml")[1]) == is_refused


@pytest.mark.parametrize(
    ("name", "text", "codes"),
    [
        ("more.sysml", "package M { requirement q; }", [UNANSWERED]),
        ("extra/more.sysml", "package M { requirement q :> P::r; }", [UNANSWERED]),
        ("read/more.sysml.txt", "package M { requirement q; }", ["bad-case"]),
        ("read/more.sysml.off", "package M { requirement q; }", []),
        ("old/m.sysml", "package P { requirement r; }", []),
        ("vendor/standard.sysml", "package V { requirement q; }", []),
        ("library.sysml", "package V { requirement def Q; }", []),
    ],
)
def test_sysml_that_is_not_read(tmp_path, name, text, codes):
    for path, content in (("read/m.sysml", "package P { requirement r; }"), (name, text)):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(content)
    plan = load_plan(tmp_path, paths := [tmp_path / "read"])
    assert [it.code for it in (*plan.diagnostics, *outside_paths(tmp_path, paths, plan.model))] == codes


def signed_then(folder, status, old, new):
    text = "requirement def G { doc /* holds */ attribute load; }"
    text += "requirement <R> r : G { doc /* it */ :>> load = 5 [N]; }"
    (folder / "m.sysml").write_text(text)
    plan = load_plan(folder, [folder])
    sign(
        folder / "signoffs.yaml",
        plan.model,
        plan.catalog,
        {"requirement": "R", "status": status, "reason": "seen", "by": "QA"},
    )
    (folder / "m.sysml").write_text(text.replace(old, new))
    return load_plan(folder, [folder])


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("5 [N]", "6 [N]", "stale"), ("[N]", "[kN]", "stale"), ("holds", "floats", "stale"), (" = 5 ", "=\n5.0", "pass")],
)
def test_a_sign_off_is_of_the_values_too(tmp_path, old, new, status):
    assert [it.status for it in coverage(signed_then(tmp_path, "pass", old, new), [])] == [status]


@pytest.mark.parametrize("status", ["pass", "fail"])
def test_a_signed_fail_outlives_its_wording_and_its_id(tmp_path, status):
    (signoffs,) = signed_then(tmp_path, status, "holds", "floats").signoffs.values()
    assert bool(lapsed_fail(signoffs)) == (status == "fail")
    codes = [it.code for it in signed_then(tmp_path, status, "<R>", "<Q>").diagnostics]
    assert (UNANSWERED in codes) == (status == "fail")


def test_a_missing_folder_of_evidence_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        read_plan(Launch(target=str(tmp_path), evidence=str(tmp_path / "nope")))


def test_a_measure_that_nothing_reads_is_named(tmp_path):
    plan = write_twin(tmp_path, r(), case_text(f"{X}; s.y: {{port: /A.x}}"))
    (found,) = Run(plan, {"x m": [3]}).monitors.diagnostics
    assert (found.code, found.line) == ("unread-measure", 6)


@pytest.mark.parametrize(
    ("objective", "status"),
    [
        ("verify requirement r : L;", "inconclusive"),
        ("verify requirement check : L;", "inconclusive"),
        ("verify requirement r : L { :>> cap = 8 [m]; }", "inconclusive"),
        ("verify requirement check : L { :>> cap = 8 [m]; }", "pass"),
        ("verify requirement check :> r;", "pass"),
    ],
)
def test_a_new_usage_in_an_objective_does_not_stand_for_one_with_a_limit(tmp_path, objective, status):
    found = rows(tmp_path, LIMIT + "requirement <R> r : L { :>> cap = 7 [m]; }" + case(objective))
    assert [it.status for it in found if it.id != "R"] == [status]
