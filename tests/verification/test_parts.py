"""One part's data never verifies another."""

import pytest

from luncosim_core.diagnostics import NOWHERE
from luncosim_core.launch import Launch
from luncosim_runtime.run.setup import set_up
from luncosim_runtime.verification import coverage, load_plan
from luncosim_runtime.verification.scripted import ScriptedCase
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


UNIT = "requirement <A> ra : Short; part def Unit { part u : Rover; satisfy ra by u; }"
TWICE = UNIT + "part one : Unit; part two : Unit;"
PLAIN = "requirement <A> ra : Short; part def Unit { part u : Rover; }"


@pytest.mark.parametrize(
    ("model", "subject", "status"),
    [
        (TWICE, "", "unverified"),
        (TWICE, "= one.u", "unverified"),
        (UNIT + "part def Big :> Unit; part one : Unit; part two : Big;", "= one.u", "unverified"),
        (UNIT + "part def Bay { part it : Unit; } part one : Bay; part two : Bay;", "= one.it.u", "unverified"),
        (UNIT + "part def Bay { part one : Unit; part two : Unit; }", "", "unverified"),
        (PLAIN + "part def Car :> Rover { satisfy ra; } part one : Car; part two : Car;", "= one", "unverified"),
        (UNIT + "part many : Unit[2];", "", "unverified"),
        (PLAIN + "part many : Unit[2]; satisfy ra by many.u;", "", "unverified"),
        (PLAIN + "part many : Unit[2] { satisfy ra by u; }", "", "unverified"),
        (PLAIN + "part many : Unit[2]; satisfy ra by many.u; satisfy ra by a;", "= a", "unverified"),
        (UNIT, "", "pass"),
        (UNIT + "part one : Unit[1];", "", "pass"),
        (UNIT + "part one : Unit; part same :> one; ref part link : Unit; part other : Unit = one;", "= one.u", "pass"),
        (UNIT + "part def Bay { part it : Unit; } part one : Bay { part :>> it; }", "", "pass"),
        (PLAIN + "part def Hub { part team : Team; } part hubs : Hub[4]; satisfy ra by hubs.team;", "", "pass"),
    ],
)
def test_a_satisfy_counts_for_each_usage(tmp_path, model, subject, status):
    assert statuses(plan_of(tmp_path, model + case(f"subject v : Rover {subject};", "verify ra;"), X)) == [status]


def case_for_each(*parts):
    cases = (case(f"subject v : Rover = {part};", "verify ra;") for part in parts)
    return "".join(text.replace(" T ", f" {name} ") for name, text in zip("TU", cases, strict=True))


def test_a_case_for_each_usage_passes(tmp_path):
    (tmp_path / "b.verify.yaml").write_text(case_text("v.x: {port: /A.y}", "case: U"))
    assert statuses(plan_of(tmp_path, TWICE + case_for_each("one.u", "two.u"), X)) == ["pass"]


@pytest.mark.parametrize(("channels", "missing", "codes"), [("V", 1, []), ("VW", 0, []), ("VV", 0, ["two-parts"])])
def test_a_scripted_case_is_about_one_part(tmp_path, channels, missing, codes):
    plan_of(tmp_path, TWICE + case_for_each("one.u", "two.u"), X)
    (tmp_path / "a.verify.yaml").unlink()
    named = zip("TU", channels, strict=False)
    scripted = [ScriptedCase(f"P::{name}", tmp_path / "scene.usda", None, channel, NOWHERE) for name, channel in named]
    plan = load_plan(tmp_path, [tmp_path], scripted)
    assert len(plan.parts.unjudged(plan.scripted[0].credited[0])) == missing
    assert [found.code for found in plan.diagnostics] == codes


@pytest.mark.parametrize(("prim", "codes"), [("A", []), ("Before", []), ("After", ["two-parts"]), ("B", ["two-parts"])])
def test_what_a_copied_case_sets_must_reach_its_port(tmp_path, prim, codes):
    measure = "v.x: {port: /W/A.x}"
    (tmp_path / "b.verify.yaml").write_text(case_text(measure, f"case: U\nset: {{/W/{prim}.inputs:k: 2}}", until=1))
    plan_of(tmp_path, TWICE + case_for_each("one.u", "two.u"), measure)
    (tmp_path / "twin.toml").write_text('name = "t"\nversion = "1"\n')
    (tmp_path / "Box.mo").write_text(
        'model Box parameter Real k = 1; input Real u(unit="m") = 0; output Real x(unit="m"); '
        "equation der(x) = k * u; end Box;"
    )
    wires = {"A": "Before", "After": "A"}
    prims = "".join(
        f'def Scope "{name}" (prepend apiSchemas = ["LunCoProgramAPI"]) {{\n'
        "uniform asset info:sourceAsset = @Box.mo@\nfloat outputs:x\n"
        + (f"float inputs:u.connect = </W/{wires[name]}.outputs:x>" if name in wires else "float inputs:u = 1")
        + "\n}\n"
        for name in ("Before", "A", "After", "B")
    )
    (tmp_path / "scene.usda").write_text(f'#usda 1.0\n(\nmetersPerUnit = 1\n)\ndef Xform "W" {{\n{prims}}}\n')
    setup = set_up(Launch(target=str(tmp_path / "scene.usda")))
    assert [found.code for found in setup.diagnostics if found.severity == "error"] == codes
