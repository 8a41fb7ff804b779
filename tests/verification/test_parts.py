"""One part's data never verifies another."""

import pytest

from luncosim_runtime.verification import coverage
from verification.rig import Run, case_text, write_twin

BASE = """requirement def <DEF> Near { subject v : Rover; require constraint { v.x < 9 [m] and v.y < 9 [m] } }
    requirement def <OWN> Own { subject v : Rover; attribute actual; require constraint { actual < 9 [m] } }
    requirement def Short { subject v : Rover; require constraint { v.x < 9 [m] } }
    part def Team { part lead : Rover; part spare : Rover; } part a : Rover; part b : Rover; part crew : Team;"""
OPEN = "requirement <A> ra : Short; requirement <B> rb : Short;"
PORTS = {"x m": [5], "y m": [6]}
X = "v.x: {port: /A.x}"


def bound(kind="Short", one="a", other="b"):
    return f"requirement <A> ra : {kind} {{ subject = {one}; }} requirement <B> rb : {kind} {{ subject = {other}; }}"


def case(subject="", links="verify ra; verify rb;"):
    return f"verification def T {{ {subject} objective {{ {links} }} }}"


def plan_of(folder, model, measures):
    return write_twin(folder, BASE + model, case_text(measures, "case: T"))


def statuses(plan):
    rows = coverage(plan, Run(plan, PORTS).feed().monitors.results("finished"))
    return [row.status for row in rows if row.id in "AB"]


TEAM = """requirement <A> ra { subject t : Team; require constraint { t.lead.x < 9 [m] } }
    requirement <B> rb { subject t : Team; require constraint { t.spare.x < 9 [m] } }"""


@pytest.mark.parametrize(
    ("model", "measures"),
    [
        (bound() + case(), X),
        (
            "requirement def Cap { attribute actual; require constraint { actual < 9 [m] } }"
            "requirement <A> ra : Cap; requirement <B> rb : Cap; satisfy ra by a; satisfy rb by b;" + case(),
            "Cap.actual: {port: /A.x}",
        ),
        (bound(one="crew.lead", other="crew.spare") + case(), X),
        (bound() + case(), "Short.v.x: {port: /A.x}"),
        (bound("Own") + case(), "OWN.actual: {port: /A.x}"),
        (bound() + case("subject s : Rover = a;"), X),
        (bound() + case("subject s : Rover = a;", "verify rb;"), X),
        (bound() + case(links="verify rb { subject = a; }"), X),
        (OPEN + "satisfy ra by a; satisfy rb by b;" + case("subject v : Rover;"), X),
        (OPEN + "satisfy ra by crew.lead; satisfy rb by crew.spare;" + case(), X),
        (OPEN + "part c : Rover { satisfy ra; } part d : Rover { satisfy rb; }" + case(), X),
        (OPEN + "satisfy rb by b;" + case("subject v : Rover = a;"), X),
        (
            "part def Tent { attribute x : LengthValue; } requirement <A> ra : Short;"
            "requirement <B> rb { subject v : Tent; require constraint { v.x < 9 [m] } }" + case(),
            X,
        ),
        (bound() + case(), "A.v.x: {port: /A.x}; B.v.x: {port: /A.x}"),
        (bound("Own") + case(), "A.actual: {port: /A.x}; B.actual: {port: /A.x}"),
        (TEAM + case(), "t.lead.x: {port: /A.x}; t.spare.x: {port: /A.x}"),
        (
            bound("Near") + case(),
            "A.v.x: {port: /A.x}; B.v.x: {port: /B.x}; A.v.y: {port: /A.y}; B.v.y: {port: /A.y}",
        ),
    ],
)
def test_one_measure_for_two_parts_is_refused(tmp_path, model, measures):
    assert {found.code for found in plan_of(tmp_path, model, measures).diagnostics} == {"two-parts"}


@pytest.mark.parametrize(
    ("model", "measures"),
    [
        (OPEN + case(), X),
        (bound(other="a") + case(), X),
        (bound() + case(), "A.v.x: {port: /A.x}; B.v.x: {port: /A.y}"),
        (bound() + case("subject v : Rover = a;"), "v.x: {port: /A.x}; B.v.x: {port: /A.y}"),
        (OPEN + "satisfy ra by a; satisfy rb by a;" + case("subject v : Rover = a;"), X),
        (OPEN + "satisfy ra by a; part article :> a;" + case("subject v : Rover = article;"), X),
        (
            TEAM + "satisfy ra by crew.lead; satisfy rb by crew.spare;" + case(),
            "t.lead.x: {port: /A.x}; t.spare.x: {port: /A.y}",
        ),
    ],
)
def test_sound_cases_pass(tmp_path, model, measures):
    assert statuses(plan_of(tmp_path, model, measures)) == ["pass", "pass"]


def test_two_parts_may_share_their_surroundings(tmp_path):
    measures = "A.v.x: {port: /A.x}; B.v.x: {port: /B.x}; A.v.y: {port: /Sky.y}; B.v.y: {port: /Sky.y}"
    assert not plan_of(tmp_path, bound("Near") + case(), measures).diagnostics


@pytest.mark.parametrize(("change", "codes"), [("", ["two-parts"]), ("\nvariants: {'/A:rover': b}", [])])
def test_a_copied_case_must_measure_something_else(tmp_path, change, codes):
    (tmp_path / "b.verify.yaml").write_text(case_text(X, "case: Other\nverifies: [B]" + change))
    assert [found.code for found in plan_of(tmp_path, bound() + case(links="verify ra;"), X).diagnostics] == codes


def test_each_part_that_satisfies_a_requirement_needs_a_case(tmp_path):
    model = "requirement <A> ra : Short; satisfy ra by a; satisfy ra by b;"
    assert statuses(plan_of(tmp_path, model + case("subject v : Rover;", "verify ra;"), X)) == ["unverified"]
    model += case("subject v : Rover = a;", "verify ra;")
    assert statuses(plan_of(tmp_path, model, X)) == ["unverified"]
    (tmp_path / "b.verify.yaml").write_text(case_text("v.x: {port: /A.y}", "case: U"))
    model += case("subject v : Rover = b;", "verify ra;").replace(" T ", " U ")
    assert statuses(plan_of(tmp_path, model, X)) == ["pass"]
