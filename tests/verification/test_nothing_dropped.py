"""An analysis can fail, a fixed value holds, and each part is judged. Each mistake has a sound twin."""

from contextlib import chdir

import pytest

from luncosim_runtime.verification import coverage, load_plan
from luncosim_runtime.verification.signoffs import sign
from twins import command, program
from twins import write_twin as write_mission
from verification.rig import Run, case_text, requirement, write_twin

X = "s.x: {port: /A.x}"
DESIGN = """part def U { attribute m : MassValue; attribute kind : String; }
part v { part a : U { :>> m = 5 [kg]; :>> kind = "Load"; } part b : U { :>> m = 7 [kg]; :>> kind = "Bus"; }
    attribute m = a.m + b.m; attribute growth = 0.1; attribute cap = 20 [kg]; attribute spare = 2 [kg];
    attribute alloc = m * (1 + growth); attribute isSealed = true; attribute trim = -2 [m];
    attribute loads : MassValue[*] = (3 [kg], 2 [kg]); part none : U[*] default null; }"""


def row(folder, model, measures=X, head="case: Trial\nverifies: [R]"):
    plan = write_twin(folder, model, case_text(measures, head))
    results = Run(plan, {"x m": [3, 5, 4], "y m": [2, 4, 3]}).feed().monitors.results("finished")
    return next(it for it in coverage(plan, results) if it.id == "R")


@pytest.mark.parametrize(
    ("constraint", "status"),
    [
        *((it, "inconclusive") for it in ("true", "1 [kg] < 2 [kg]", "v.m <= v.m", "v.m <= v.alloc")),
        *((it, "inconclusive") for it in ("v.m <= v.m + v.spare", "v.alloc - v.m >= 0 [kg]", "v.m <= v.cap or true")),
        ("sum(v.none.m) <= v.cap", "inconclusive"),
        ("size(v.loads) >= 0", "inconclusive"),
        *((f"size(v.loads) {it}", "pass") for it in (">= 1", "> 0", "== 2", "<= 2")),
        *((f"size(v.none) {it}", "pass") for it in ("== 0", "<= 0", "< 1")),
        ('v.a.m + sum((v.a, v.b)->select { in p : U; p.kind == "load" }.m) <= v.cap', "inconclusive"),
        ('sum((v.a, v.b)->select { in p : U; p.kind == "Load" }.m) <= v.cap', "pass"),
        ("size((v.a, v.b)->select { in p : U; p.m > 9 [kg] }) == 0", "pass"),
        *((it, "pass") for it in ("v.alloc <= v.cap", "v.spare >= 0 [kg]", "v.isSealed", 'v.a.kind == "Load"')),
        *((it, "pass") for it in ("v.trim >= -3 [m]", "v.a.m <= 0.5 * v.m", "isEmpty(v.none)", "v.a.m != v.b.m")),
        ("v.m + sum(v.none.m) <= v.cap", "pass"),
        ("sum(v.loads) <= 9 [kg]", "pass"),
        ("v.a.kind == v.a.kind", "inconclusive"),
        ("false", "fail"),
    ],
)
def test_an_analysis_must_be_able_to_fail(tmp_path, constraint, status):
    assert row(tmp_path, DESIGN + f"requirement <R> r {{ require constraint {{ {constraint} }} }}", "").status == status


@pytest.mark.parametrize(("limit", "status"), [("1.1 * s.x", "inconclusive"), ("0.5 * s.x + 4 [m]", "pass")])
def test_a_limit_that_follows_its_measure(tmp_path, limit, status):
    assert row(tmp_path, requirement(f"s.x <= {limit}")).status == status


@pytest.mark.parametrize(
    "model",
    [
        "part def D { attribute cap @ 4 [m]; } part d : D { :>> cap = 9 [m]; }",
        "part def E { attribute cap @ 4 [m]; } part f { part e : E; :>> e.cap = 9 [m]; } alias d for f::e;",
        "part def D { attribute a = 2 [m]; attribute cap @ 2 * a; } part d : D { :>> cap = 9 [m]; }",
        "part def E { attribute k; } part def F { part e : E; :>> e.k @ 4 [m]; }"
        "part d : F { :>> e.k = 9 [m]; attribute cap = e.k; }",
    ],
)
def test_a_redefinition_stands_unless_it_contradicts_a_formula(tmp_path, model):
    model += requirement("s.x <= d.cap")
    assert row(tmp_path, model.replace("@", "default")).status == "pass"
    fixed = row(tmp_path, model.replace("@", "="))
    assert "is fixed by a formula" in fixed.reason if "2 * a" in model else fixed.status == "pass"
    assert row(tmp_path, model.replace("@", "=").replace("2 [m]", "450 [cm]")).status == "pass"
    assert row(tmp_path, model.replace("@", "=").replace("9 [m]", "1 [m]")).status == "fail"


@pytest.mark.parametrize(
    ("value", "more", "status"),
    [
        ("= y + 1 [m]", "", "inconclusive"),
        ("= guess + 1 [m]", "", "inconclusive"),
        ("= y + 1 [m]", "; s.y: {port: /A.y}", "pass"),
        ("default y + 1 [m]", "", "pass"),
        ("= y", "", "pass"),
    ],
)
def test_a_measure_does_not_replace_a_formula(tmp_path, value, more, status):
    model = f"part def D :> Rover {{ attribute guess default 1 [m]; :>> x {value}; }}"
    assert row(tmp_path, model + requirement("s.x < 9 [m]").replace("Rover", "D"), X + more).status == status


@pytest.mark.parametrize(
    ("parts", "status"),
    [("part a : U;", "pass"), ("part a : U; part b : U;", "unverified"), ("part a : U; part b : U[2];", "unverified")],
)
def test_each_usage_carries_its_definitions_requirement(tmp_path, parts, status):
    model = f"""part def U :> Rover {{ requirement <R> r {{ require constraint {{ x < 9 [m] }} }} }}
    part v {{ {parts} }}
    verification def T {{ subject s : U = v.a; objective {{ verify s.r; }} }}"""
    assert row(tmp_path, model, head="case: T").status == status


@pytest.mark.parametrize(("body", "status"), [("attribute k = 1;", "pass"), (":>> m = 15 [kg];", "unverified")])
def test_an_analysis_of_a_definition_holds_only_for_usages_like_it(tmp_path, body, status):
    model = "part def U { attribute m = 5 [kg]; requirement <R> r { require constraint { m < 9 [kg] } } }"
    assert row(tmp_path, model + f"part v : U {{ {body} }}", "").status == status


@pytest.mark.parametrize(
    ("first", "second", "read"),
    [
        ("attribute it : MassValue[*] @ (30 [kg], 25 [kg]);", ":>> it = (3 [kg], 2 [kg]);", "sum(d.it)"),
        ("ref part it : U @ v.a;", "ref part :>> it = v.b;", "d.it.m"),
    ],
)
def test_a_fixed_list_or_part_may_be_redefined(tmp_path, first, second, read):
    model = DESIGN + f"part def D {{ {first} }} part d : D {{ {second} }}"
    model += f"requirement <R> r {{ require constraint {{ {read} <= 50 [kg] }} }}"
    assert [row(tmp_path, model.replace("@", it), "").status for it in ("default", "=")] == ["pass", "pass"]


@pytest.mark.parametrize(("mass", "status"), [(5, "pass"), (15, "unverified")])
def test_an_analysis_of_one_usage_holds_only_for_those_like_it(tmp_path, mass, status):
    model = f"""part def U {{ attribute m; requirement <R> r {{ require constraint {{ m < 9 [kg] }} }} }}
    part v {{ part a : U {{ :>> m = 5 [kg]; }} part b : U {{ :>> m = {mass} [kg]; }} }}
    verification def T {{ subject s : U = v.a; objective {{ verify s.r; }} }}"""
    assert row(tmp_path, model, "", "case: T").status == status


@pytest.mark.parametrize(("other", "status"), [("a", "inconclusive"), ("c", "pass")])
def test_a_measure_at_a_siblings_prim(tmp_path, other, status):
    model = f"part v {{ part {other} : Rover; part heater : Rover; }} satisfy r by v.heater;"
    assert row(tmp_path, model + requirement("s.x < 9 [m]")).status == status


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("x <= 9 m // per ICD\n    and x >= 4 m", None),
        ("x <= 9 m // per ICD\n    - 5 m", None),
        ("x <= 9 m /* per ICD\n    and x >= 4 m /* floor */", None),
        ("|\n    x <= 9 m // per ICD\n    and x >= 4 m", "fail"),
        ("x <= 9 m // per ICD-12, rev. B", "pass"),
    ],
)
def test_a_comment_in_a_criterion_takes_only_words(tmp_path, text, status):
    head = f"case: C\nmeta: {{jira: A-1, review: {{by: CD}}}}\ncriteria:\n  R: {text}"
    if status:
        assert row(tmp_path, "requirement <R> r;", "x: {port: /A.x}", head).status == status
    else:
        (found,) = write_twin(tmp_path, "requirement <R> r;", case_text("x: {port: /A.x}", head)).diagnostics
        assert "comment takes in" in found.message


@pytest.mark.parametrize(
    ("note", "status"),
    [
        ("maxCriticality : Integer = 2", "pass"),
        ("objectiveValue = 4 [m]", "pass"),
        ("maxM = 2 [kg]", "inconclusive"),
    ],
)
def test_numbers_that_are_notes(tmp_path, note, status):
    assert row(tmp_path, requirement("s.x < 9 [m]").replace("Rover;", f"Rover; attribute {note};")).status == status


def test_a_sign_off_covers_its_parents_values(tmp_path):
    text = "package P { requirement g { attribute cap = 2; requirement <R> r { doc /* Below cap. */ } } }"
    (tmp_path / "m.sysml").write_text(text)
    plan, fields = load_plan(tmp_path, [tmp_path]), {"requirement": "R", "status": "pass", "reason": "ok", "by": "QA"}
    sign(tmp_path / "signoffs.yaml", plan.model, plan.catalog, fields)
    for value, status in (("2.0", "pass"), ("1", "stale")):
        (tmp_path / "m.sysml").write_text(text.replace("2", value))
        assert {it.id: it.status for it in coverage(load_plan(tmp_path, [tmp_path]), [])}["R"] == status


def bench(folder, value, more=""):
    model = """model H parameter Real a(unit="W") = 10; parameter Real base(unit="W") = 5 * a;
    output Real y(unit="W"); Real k(start = 1, fixed = true); equation der(k) = 1; y = base * k; end H;"""
    design = f"""package D {{ part def H {{ attribute y; }} part heater : H {{ attribute base = {value} [W]; }}
    satisfy r by heater; requirement <R> r {{ subject s : H; require constraint {{ s.y <= 500 [W] }} }} }}"""
    case = "case: C\nverifies: [R]\nscene: scene.usda\nuntil: 0.1\nmeasures: {s.y: {port: /Heater.y}}"
    files = {"H.mo": model, "d.sysml": design, "c.verify.yaml": case}
    return write_mission(folder, program("Heater", "H.mo", more), files)


@pytest.mark.parametrize(
    ("value", "more", "code"),
    [(50, "", 0), (70, "", 1), (70, "double inputs:a = 14", 0), (50, "double inputs:a = 14", 1)],
)
def test_the_run_had_a_parameters_default(tmp_path, capsys, value, more, code):
    assert command(capsys, "verify", bench(tmp_path, value, more))[0] == code


def test_a_fail_of_no_known_requirement_is_not_lost(tmp_path, capsys):
    (bench(tmp_path, 50) / "signoffs.yaml").write_text("- {requirement: R-1, status: fail, reason: broke, by: QA}")
    assert [command(capsys, it, tmp_path)[0] for it in ("verify", "coverage")] == [1, 1]


def signed(folder, name="R"):
    plan, fields = load_plan(folder, [folder]), {"requirement": name, "status": "pass", "reason": "ok", "by": "QA"}
    sign(folder / "signoffs.yaml", plan.model, plan.catalog, fields)
    return {it.id: it.status for it in coverage(load_plan(folder, [folder]), [])}[name]


WHOLE = """part def U { attribute mass : MassValue; } part def W :> U { :>> mass = 5 [kg]; } part spare : W;
calc def Add { in x; in y; return : MassValue = x + y; } calc def Most { in x; in y; return : MassValue = max(x, y); }
part v { part a : U { :>> mass = 20 [kg]; } %s attribute totalMass = %s; }
requirement <R> r { require constraint { v.totalMass <= 50 [kg] } }"""
B, C = "part b : W;", "part c : U { :>> mass = 40 [kg]; }"


@pytest.mark.parametrize(
    ("parts", "total", "is_whole"),
    [
        (B + "part c : U;", "a.mass + b.mass", False),
        (B + "part c : U[0..1]; part d : U[0]; part label;", "a.mass + b.mass", True),
        (B + C, "Add(a.mass, b.mass)", False),
        (B + C + "attribute dry = a.mass + b.mass;", "1.1 * dry", False),
        (B + "part c : W[4]; attribute mass = a.mass + b.mass;", "1.1 * mass", True),
        (B + C, "Most(a.mass, b.mass)", False),
        (B, "Add(a.mass, b.mass)", True),
        (C, "a.mass + spare.mass", False),
        (B, "a.mass + b.mass + spare.mass", True),
        ("part w : W[7];", "a.mass + 4 * W::mass", False),
        ("part w : W[6];", "a.mass + 6 * W::mass", True),
        (B + "ref " + C, "a.mass + b.mass", True),
    ],
)
def test_a_total_depends_on_each_owned_part(tmp_path, parts, total, is_whole):
    status = "pass" if is_whole else "inconclusive"
    assert row(tmp_path, WHOLE % (parts, total), "").status == status
    (alone := tmp_path / "signed").mkdir()
    (alone / "m.sysml").write_text(f"package P {{ import ISQ::*; import SI::*; {WHOLE % (parts, total)} }}")
    assert signed(alone) == status


@pytest.mark.parametrize(("limit", "code"), [("TBD", 1), ("3", 0)])
def test_an_open_limit_cannot_be_signed(tmp_path, capsys, limit, code):
    write_mission(tmp_path, "", {})
    (tmp_path / "r.requirements.csv").write_text(f"ID,Text\nR,The cover shall weigh at most {limit} kg.\n")
    with chdir(tmp_path):
        assert command(capsys, "sign", "R", "--status", "pass", "--reason", "ok", "--by", "QA")[0] == 0
        assert command(capsys, "coverage", "--fail-under", "100")[0] == code


@pytest.mark.parametrize(("cap", "status"), [(4, "inconclusive"), (6, "pass")])
def test_a_redefined_value_that_nothing_reads_is_tried_as_the_limit(tmp_path, cap, status):
    model = "requirement def D { subject s : Rover; attribute cap default 9 [m]; require constraint { s.x <= 9 [m] } }"
    assert row(tmp_path, model + f"requirement <R> r : D {{ :>> cap = {cap} [m]; }}").status == status


@pytest.mark.parametrize(("body", "status"), [("", "pass"), (":>> m = 15 [kg];", "inconclusive")])
def test_a_definitions_value_is_not_that_of_a_part_that_has_its_own(tmp_path, body, status):
    model = f"part def U {{ attribute m = 5 [kg]; }} part v : U {{ {body} }} satisfy r by v;"
    assert row(tmp_path, model + "requirement <R> r { require constraint { U::m < 9 [kg] } }", "").status == status


def test_a_cases_own_key_is_not_lost_under_meta(tmp_path):
    text = case_text(X, "case: Trial\nverifies: [R]\nmeta: {jira: A-1, set: {/A.k: 2}}")
    (found,) = write_twin(tmp_path, requirement("s.x < 9 [m]"), text).diagnostics
    assert "set is a key of a case" in found.message


@pytest.mark.parametrize(("unit", "status"), [("m", "pass"), ("mm", "error"), ("W", "error"), ("wat", "error")])
def test_a_measures_unit_is_its_ports(tmp_path, unit, status):
    assert row(tmp_path, requirement("s.x < 9 [m]"), f"s.x: {{port: /A.x, unit: {unit}}}").status == status
