"""How a model's structure decides what is judged. The one port reads 5 m."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from luncosim_runtime.verification import coverage
from verification.rig import Run, case_text, write_twin

REACH = """requirement def <DEF> Reach { subject v : Rover; attribute limit : LengthValue default 10 [m];
    require constraint within { v.x <= limit } }"""
BELOW = "constraint def Below { in actual : LengthValue; in cap : LengthValue; actual <= cap }"


def statuses(folder, model, head="case: P::T", measures="s.x: {port: /A.x}"):
    plan = write_twin(folder, model, case_text(measures, head))
    return {row.id: row.status for row in coverage(plan, Run(plan, {"x m": [5]}).feed().results().values())}


def verifying(links, subject="subject s : Rover;"):
    return f"verification def T {{ {subject} objective {{ {links} }} }}"


@pytest.mark.parametrize(
    ("model", "status"),
    [
        ("requirement <R> r : Reach;", "pass"),
        ("requirement <R> r : Reach { attribute :>> limit = 4 [m]; }", "fail"),
        ("requirement <R> r : Reach { attribute tight redefines limit = 4 [m]; }", "fail"),
        ("requirement <R> r : Reach { :>> Reach::limit = 4 [m]; }", "fail"),
        ("requirement def Tight :> Reach { :>> limit default 4 [m]; } requirement <R> r : Tight;", "fail"),
        (
            "requirement def Tight :> Reach { :>> limit default 4 [m]; } "
            "requirement <R> r : Tight { :>> limit = 6 [m]; }",
            "pass",
        ),
        ("requirement q : Reach { :>> limit = 4 [m]; } requirement <R> r :> q;", "fail"),
        ("requirement <R> r : Reach { subject w : Rover; require constraint { w.x > 6 [m] } }", "fail"),
        ("requirement <R> r : Reach { :>> limit = 4 [m]; require constraint { v.x > 1 [m] } }", "fail"),
        ("requirement <R> r : Reach { :>> limit = 4 [m]; require constraint :>> within { v.x > 1 [m] } }", "pass"),
        ("requirement <R> r : Reach { attribute limit = 4 [m]; }", "error"),
        ("requirement <R> r : Reach { :>> limt = 4 [m]; }", "error"),
        ("requirement <R> r : Reach { :>> length = 4 [m]; }", "error"),
        ("requirement <R> r : Reach { :>> limit = 40 [kg]; }", "error"),
        ("requirement <R> r : Reach { :>> limit = 40; }", "error"),
        ("requirement <R> r : Reach { :>> limit := 40 [m]; }", "inconclusive"),
        ("requirement <R> r : Reach { attribute other = 4 [m]; bind limit = other; }", "fail"),
        ("requirement <R> r : Reach { attribute other = 4 [m]; bind other = limit; }", "fail"),
        ("requirement <R> r : Reach, Missing;", "error"),
        ("requirement <R> r : Reach { require constraint { doc /* Also this. */ } }", "inconclusive"),
        ("requirement <R> r : Reach { assume constraint { doc /* In daylight. */ } }", "inconclusive"),
        ('requirement <R> r : Reach { require constraint { language "ocl" /* x */ } }', "error"),
        ("requirement <R> r : Reach { assert not constraint { v.x > 1 [m] } }", "fail"),
        ("requirement <R> r : Reach { require constraint { v.x } }", "error"),
        ("requirement <R> r : Reach { require constraint { v.nothing > 1 [m] } }", "error"),
        ("requirement <R> r : Reach { require constraint { (1, 2)->forAll { in i; i > 1 } } }", "fail"),
        ("requirement <R> r : Reach { require r; }", "error"),
        ("requirement <R> r : Reach { subject :>> v { :>> y = 1 [m]; } require constraint { v.x < v.y } }", "fail"),
        ("requirement <R> r { doc /* Words. */ }", "inconclusive"),
        ("requirement <R> r { attribute a default 0; require constraint { a < 1 } }", "inconclusive"),
        ("requirement <R> r { attribute a = 0; require constraint { a < 1 } }", "inconclusive"),  # s.x is unread
        ("requirement <R> r : Reach { attribute a = 0; require constraint { a < 1 } }", "pass"),
        ("requirement <R> r : Reach { :>> v.x = 1 [m]; }", "error"),
        ("requirement <R> r : Reach { subject :>> v { :>> y = x; } require constraint { v.y < 4 [m] } }", "fail"),
        (
            "part def Tent { attribute x : LengthValue; } "
            "requirement <R> r { subject s : Tent; require constraint { s.x > 0 } }",
            "error",
        ),
        ("part other : Rover; requirement <R> r : Reach { subject = other; }", "pass"),
        (
            "requirement q : Reach { :>> limit = 4 [m]; } "
            "requirement <R> r : Reach { require constraint { v.x < q::limit } }",
            "fail",
        ),
        ("requirement <R> r : Reach { require constraint : Below { in actual = v.x; in cap = 4 [m]; } }", "fail"),
        ("requirement <R> r : Reach { require constraint : Below { in a = v.x; in b = limit; } }", "pass"),
        ("requirement <R> r : Reach { require Below { in :>> cap = 4 [m]; in :>> actual = v.x; } }", "fail"),
        ("requirement <R> r : Reach { require constraint : Below { in cap = 4 [m]; in actual = v.x; } }", "error"),
        (
            "requirement <R> r : Reach { attribute cap = 6 [m]; require Below { in actual = v.x; in cap = cap; } }",
            "pass",
        ),
        ("requirement <R> r : Reach { require Below; }", "inconclusive"),
        ("requirement <R> r : Reach { require constraint { Below(cap = 4 [m], actual = v.x) } }", "fail"),
        (
            "calc def Twice { in a; return : LengthValue = 2 * a; } "
            "requirement <R> r : Reach { require constraint { Twice(Twice(v.x)) == 20 [m] } }",
            "pass",
        ),
    ],
)
def test_what_a_requirement_means(tmp_path, model, status):
    assert statuses(tmp_path, f"{REACH} {BELOW} {model} {verifying('verify r;')}")["R"] == status


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (": Reach;", ("pass", "pass")),
        (": Reach { :>> limit = 4 [m]; }", ("fail", "fail")),
        ("{ doc /* Words. */ }", ("inconclusive", "inconclusive")),
        (": Reach { assume constraint { v.x > 9 [m] } :>> limit = 4 [m]; }", ("vacuous", "vacuous")),
    ],
)
def test_a_nested_requirement_is_required_and_has_its_own_row(tmp_path, second, expected):
    model = f"{REACH} requirement <G> g {{ subject p : Rover; requirement <A> a : Reach; requirement <B> b {second} }}"
    found = statuses(tmp_path, model + verifying("verify g;"))
    assert found == {"G": expected[0], "A": "pass", "B": expected[1]}


def test_a_parents_assumption_covers_its_children(tmp_path):
    model = f"""{REACH} requirement <G> g {{ subject p : Rover; assume constraint {{ p.x > 9 [m] }}
        requirement <A> a : Reach; }}"""
    assert statuses(tmp_path, model + verifying("verify g;")) == {"G": "vacuous", "A": "vacuous"}
    assert statuses(tmp_path, model + verifying("verify g.a;")) == {"G": "unverified", "A": "vacuous"}


def test_a_child_is_judged_with_the_values_of_the_parent_it_is_reached_through(tmp_path):
    model = """requirement def Spec { subject p : Rover; attribute cap default 10 [m];
            requirement <A> a { require constraint { p.x <= cap } } }
        requirement <G> g : Spec { :>> cap = 4 [m]; }"""
    assert statuses(tmp_path, model + verifying("verify g.a;"))["A"] == "fail"
    assert statuses(tmp_path, model + verifying("verify g::a;"))["A"] == "fail"
    assert statuses(tmp_path, model + verifying("verify g;")) == {"A": "fail", "G": "fail"}


def test_a_referenced_requirement_takes_the_subject_it_is_given(tmp_path):
    model = f"""{REACH} part def Team {{ part lead : Rover; part spare : Rover; }}
        requirement <A> a : Reach; requirement <B> b : Reach;
        requirement <G> g {{ subject team : Team;
            require a {{ subject = team.lead; }} require b {{ subject = team.spare; }} }}"""
    found = statuses(tmp_path, model + verifying("verify g;", "subject s : Team;"), measures="s.lead.x: {port: /A.x}")
    assert found == {"A": "pass", "B": "inconclusive", "G": "inconclusive"}


@pytest.mark.parametrize(
    "part", ["part big : Team { part :>> lead { :>> y = 4 [m]; } }", "part big : Team { :>> lead.y = 4 [m]; }"]
)
def test_the_subjects_own_redefinitions_hold(tmp_path, part):
    model = f"""part def Team {{ part lead : Rover {{ :>> y default 10 [m]; }} }} {part}
        requirement <R> r {{ subject t : Team; require constraint {{ t.lead.x <= t.lead.y }} }}
        {verifying("verify r;", "subject s : Team;")} verification u : T {{ subject = big; }}"""
    assert statuses(tmp_path, model, "case: P::u", "s.lead.x: {port: /A.x}") == {"R": "fail"}


def test_a_case_cannot_loosen_what_it_verifies(tmp_path):
    model = f"{REACH} requirement <R> r : Reach {{ :>> limit = 4 [m]; }}"
    assert statuses(tmp_path, model + verifying("verify r { :>> limit = 9 [m]; }")) == {"R": "error"}


def test_coverage_counts_usages_and_unused_definitions(tmp_path):
    model = f"""{REACH} requirement def <LONE> Lone;
        requirement a : Reach; requirement b : Reach {{ :>> limit = 1 [m]; }}
        part rover : Rover {{ satisfy a; }}"""
    found = statuses(tmp_path, model, "case: Free\nverifies: DEF", "v.x: {port: /A.x}")
    assert list(found.items()) == [("LONE", "unverified"), ("P::a", "pass"), ("P::b", "fail")]


def test_an_unnamed_usage_in_an_objective_verifies_its_definition(tmp_path):
    assert statuses(tmp_path, REACH + verifying("verify requirement : Reach;")) == {"DEF": "pass"}


@pytest.mark.parametrize("key", ["1.2.actual", "\"'1.2'.actual\"", "P::Gap.actual", "gap.actual"])
def test_a_key_may_start_with_an_id(tmp_path, key):
    model = """requirement def <'1.2'> Gap { attribute actual :> ISQ::length; require constraint { actual < 6 [m] } }
        requirement gap : Gap;"""
    assert statuses(tmp_path, model, "case: Free\nverifies: [1.2]", f"{key}: {{port: /A.x}}") == {"P::gap": "pass"}


def test_an_untyped_case_subject_leaves_each_requirement_its_own(tmp_path):
    model = f"{REACH} requirement <R> r : Reach; {verifying('verify r;', 'subject s;')}"
    assert statuses(tmp_path, model) == {"R": "pass"}


@pytest.mark.parametrize(
    ("prose", "criterion", "key"),
    [
        ("", "constraint def C { in gap : LengthValue; gap < 4 [m] }", "R.gap"),
        ("", "constraint def C { attribute gap : LengthValue; gap < 4 [m] }", "R.gap"),
        ("", "constraint def C { in s : Rover; s.x < 4 [m] }", "s.x"),
        ("subject s : Rover;", "constraint def C { in it : Rover; it.x < 4 [m] }", "s.x"),
        ("require constraint { doc /* Near. */ }", "part s : Rover; constraint C { s.x < 4 [m] }", "s.x"),
    ],
)
def test_criteria_judge_prose(tmp_path, prose, criterion, key):
    model = f"requirement <R> r {{ doc /* Near. */ {prose} }} package Q {{ {criterion} }}"
    head = "case: Free\nverifies: [R]\ncriteria: {R: 'P::Q::C'}"
    assert statuses(tmp_path, model, head, f"{key}: {{port: /A.x}}") == {"R": "fail"}
    assert statuses(tmp_path, model.replace("4 [m]", "6 [m]"), head, f"{key}: {{port: /A.x}}") == {"R": "pass"}


def test_a_case_that_has_not_run_keeps_a_pass_from_counting(tmp_path):
    model = f"{REACH} requirement <R> r : Reach; {verifying('verify r;')}"
    assert statuses(tmp_path, model + "verification def Inspect { objective { verify r; } }") == {"R": "unverified"}
    (tmp_path / "b.verify.yaml").write_text(case_text("s.x: {port: /A.x, minus: /A.y}", "case: P::T"))
    plan = write_twin(tmp_path, model, case_text("s.x: {port: /A.x}", "case: P::T"))
    first, second = Run(plan, {"x m": [5], "y m": [-9]}).feed().monitors.results("finished")
    assert [coverage(plan, rows)[0].status for rows in ([], [first], [second], [first, second])] == [
        "unverified",
        "unverified",
        "fail",
        "fail",
    ]
    assert coverage(plan, [first])[0].reason == "not run: P::T (b.verify.yaml)"


def test_one_measure_does_not_stand_for_two_different_parts(tmp_path):
    model = f"""{REACH} part left : Rover; part right : Rover;
        requirement <A> a : Reach {{ subject = left; }} requirement <B> b : Reach {{ subject = right; }}"""
    assert statuses(tmp_path, model + verifying("verify a; verify b;")) == {"A": "inconclusive", "B": "inconclusive"}


SOUND = f"""{REACH} {BELOW} calc def Half {{ in a; a / 2 }} part def Team {{ part lead : Rover; attribute z : Real; }}
    part crew : Team; alias Short for Reach; requirement <A> a : Short {{ :>> limit = Half(8 [m]); }}
    requirement <G> g {{ subject u : Team = crew; assume constraint {{ u.z > 0 }} attribute cap; bind cap = u.lead.y;
        require a {{ subject = u.lead; }} require Below {{ in actual = u.lead.x; in cap = 1 [m]; }} requirement n; }}
    {verifying("verify g; verify g.n;", "subject s : Team;")}"""
PIECES = re.findall(r":>>|<=|\w+|\S", SOUND)
WORDS = sorted({piece for piece in PIECES if piece.isalnum()})


@settings(max_examples=300)
@given(
    st.dictionaries(
        st.sampled_from([i for i, p in enumerate(PIECES) if p in WORDS]), st.sampled_from(WORDS), max_size=2
    )
)
def test_a_model_with_the_wrong_words_is_refused_or_judged(tmp_path_factory, edits):
    model = " ".join(edits.get(index, piece) for index, piece in enumerate(PIECES))
    folder = tmp_path_factory.getbasetemp() / "words"
    folder.mkdir(exist_ok=True)
    plan = write_twin(folder, model, case_text("s.lead.x: {port: /A.x}; s.z: {port: /A.z}", "case: P::T"))
    assert all(edits and found.line for found in plan.diagnostics)
    if not plan.diagnostics:
        rows = coverage(plan, Run(plan, {"x m": [5], "z": [1]}).feed().results().values())
        assert all(row.reason for row in rows if row.status != "pass")
        assert edits or [row.status for row in rows] == ["fail", "fail", "inconclusive"]


def test_links_to_a_requirement_do_not_hide_it(tmp_path):
    model = f"""package Q {{ {REACH} requirement <R> r : Reach; }} private import Q::*; part rover : Rover;
        satisfy r by rover; requirement <G> g {{ require r; }}"""
    for link in ("verify r;", "verify g.r;"):
        assert statuses(tmp_path, model + verifying(link)) == {"R": "pass", "G": "unverified"}


def test_a_criterion_adds_its_requirement_to_the_case(tmp_path):
    model = f"""{REACH} requirement <R> r : Reach; requirement <W> words; {verifying("verify r;")}
        constraint def Near {{ in rover : Rover; rover.x < 4 [m] }}"""
    assert statuses(tmp_path, model, "case: P::T\ncriteria: {W: Near}") == {"R": "pass", "W": "fail"}
