import re

import pytest

from luncosim_core.diagnostics import InputError
from luncosim_runtime.scene.twin import find_model_twin
from luncosim_runtime.verification import plan_of
from luncosim_runtime.verification.gaps import gaps
from luncosim_runtime.verification.scaffold import write_scaffold
from luncosim_runtime.verification.statements import statements
from verification.rig import HEADER, Run, case_text, requirement, write_twin

TRACED = """private import RequirementDerivation::*;
private import ModelingMetadata::*; private import VerificationCases::*;
part rover : Rover; part site { part spare : Rover; }
requirement def <L> Limit {
    subject s : Rover; attribute cap : SpeedValue default 9 [m/s];
    @Rationale { text = "Dust"; }
    assume constraint { s.flag } require constraint { s.speed <= cap }
}
requirement <A> a : Limit { :>> cap = 1 [m/s]; requirement <B> b { doc /* Be quiet. */ } }
requirement <C> c { @VerificationMethod { kind = VerificationMethodKind::inspect; }
    require constraint { doc /* Neat. */ } }
requirement <D> d;
satisfy a by site.spare; not satisfy c by rover;
#derivation connection { end #derive ::> a; end #original ::> c; }
#refinement dependency d to Limit;
dependency c to d;
verification def Drive { @VerificationMethod { kind = (test, demo); } objective { verify a; } }"""


def load(folder, model=None):
    if model is not None:
        (folder / "model.sysml").write_text(f"package P {{ {HEADER}\n{model} }}", encoding="utf-8")
    twin = find_model_twin(str(folder))
    plan = plan_of(twin)
    assert not plan.diagnostics
    return twin, plan


def said(plan):
    return {element.id: statement for element, statement in statements(plan).items()}


def of_kind(plan, kind):
    return [gap for gap in gaps(plan) if gap.kind == kind]


def test_a_statement_has_what_is_inherited(tmp_path):
    found = said(load(tmp_path, TRACED)[1])
    assert found["A"].constraints == ("s.speed <= cap /* cap = 1 [m / s] */",)
    assert found["A"].assumptions == found["B"].assumptions == ("s.flag",)
    assert found["A"].metadata == ('@Rationale { text = "Dust"; }',)
    assert (found["A"].methods, found["C"].methods) == (("test", "demo"), ("inspect",))
    assert (found["A"].parent, found["B"].parent) == ("", "P::a")
    assert found["C"].constraints == ("/* Neat. */",)


def test_relations_run_both_ways(tmp_path):
    found = {name: {(r.kind, r.other) for r in it.relations} for name, it in said(load(tmp_path, TRACED)[1]).items()}
    assert found == {
        "A": {("satisfied by", "P::site.spare"), ("derived from", "P::c"), ("refined by", "P::d")},
        "B": set(),
        "C": {("not satisfied by", "P::rover"), ("derives", "P::a")},
        "D": {("refines", "P::Limit")},
    }


@pytest.mark.parametrize("usage", ["{ end new ::> a; end old ::> b; }", "connect a to b;"])
def test_a_derivation_takes_its_direction_from_its_definition(tmp_path, usage):
    model = "requirement <A> a; requirement <B> b; #derivation connection def D { end #derive new; end #original old; }"
    (relation,) = said(load(tmp_path, f"{model} connection : D {usage}")[1])["A"].relations
    assert (relation.kind, relation.other) == ("derived from", "P::b")


def test_gaps_need_no_scene(tmp_path):
    assert {(gap.kind, gap.requirement) for gap in gaps(load(tmp_path, TRACED)[1])} == {
        *(("no-case", name) for name in "ABCD"),  # Drive has no case file
        *(("no-satisfy", name) for name in "CD"),
        *(("no-constraint", name) for name in "BCD"),
    }


def test_a_passing_derived_requirement_does_not_verify_the_original(tmp_path):
    model = requirement("s.x < 5 [m]") + "requirement <O> o; #derivation connection connect o to r;"
    plan = write_twin(tmp_path, model, case_text("s.x: {port: /A.x}"))
    assert {name: row.status for name, row in Run(plan, {"x m": [1, 2]}).feed().results().items()} == {"R": "pass"}
    assert [gap.requirement for gap in of_kind(plan, "no-case")] == ["O"]


def test_only_what_no_measure_supplies_is_unbound(tmp_path):
    plan = write_twin(tmp_path, requirement("s.x < s.y", assume="s.flag"), case_text("s.x: {port: /A.x}"))
    assert [gap.message.split()[0] for gap in of_kind(plan, "unbound")] == ["r.s.flag", "r.s.y"]


@pytest.mark.parametrize(
    "link",
    [
        "satisfy lost by p;",
        "satisfy r by lost;",
        "#refinement dependency r to lost;",
        "#derivation connection { end #original ::> lost; end #derive ::> r; }",
        "requirement q : lost;",
        "private import lost::*;",
        "private import ModelingMetadata::*; #refinement dependency r to lost;",
    ],
)
def test_a_dangling_link_is_placed(tmp_path, link):
    plan = load(tmp_path, f"part p; requirement <R> r;\n{link}")[1]
    (gap,) = of_kind(plan, "dangling")
    assert "lost" in gap.message
    assert gap.line == HEADER.count("\n") + 3
    assert not said(plan)["R"].relations


@pytest.mark.parametrize(
    "model",
    [
        "requirement def A :> B; requirement def B :> A;",
        "requirement a :> b; requirement b :> a;",
        "requirement a { require b; } requirement b { require a; }",
        "requirement def A { requirement again : A; }",
        "requirement a; requirement b; #refinement dependency a to b; #refinement dependency b to a;",
        "requirement a; requirement b; #derivation connection connect a to b; #derivation connection connect b to a;",
    ],
)
def test_a_cycle_is_a_gap_and_the_tree_stays_a_tree(tmp_path, model):
    plan = load(tmp_path, model)[1]
    assert of_kind(plan, "cycle")
    assert all(statement.parent != element.qualified_name for element, statement in statements(plan).items())


def test_duplicate_ids_include_those_of_definitions(tmp_path):
    model = (
        "requirement def <X> A; requirement def <X> B; requirement a : A; requirement def <Y> C; requirement <Y> c : C;"
    )
    assert [gap.requirement for gap in of_kind(load(tmp_path, model)[1], "duplicate-id")] == ["X"]


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (requirement("s.x < 5 [m]"), "R"),
        (requirement("s.x < 5 [m]") + "verification def V { subject v : Rover; objective { verify r; } }", "R"),
        (
            "requirement def <'1.2: #a'> D { attribute 'a: b' : LengthValue; require constraint { 'a: b' < 5 [m] } }",
            "1.2: #a",
        ),
        (
            "requirement def <R> D { attribute x : LengthValue; require constraint { x < 5 [m] } } requirement d : D;",
            "R",
        ),
        ("part p : Rover; requirement <R> r { subject s = p; require constraint { s.x < 5 [m] } }", "R"),
        ("part p : Rover; requirement <no> r { require constraint { p.x < 5 [m] } }", "no"),
    ],
)
def test_a_scaffold_passes_only_once_it_is_filled_in(tmp_path, model, name):
    def statuses():
        return [row.status for row in Run(load(tmp_path)[1], {"x m": [1] * 61}).feed().results().values()]

    file = write_scaffold(*load(tmp_path, model), name)
    text = file.read_text()
    assert "{port: /Prim.port}  # m\n" in text
    assert statuses() == ["inconclusive"]
    file.write_text(re.sub(r"# (.*)/Prim.port", r"\1/A.x", re.sub("complete_on: .*", "", text)))
    assert statuses() == ["pass"]
    assert {gap.kind for gap in gaps(load(tmp_path)[1])} == {"no-satisfy"}


@pytest.mark.parametrize("model", [requirement("true"), "requirement <R> r { doc /* Be good. */ }"])
def test_a_scaffold_with_nothing_to_measure_cannot_pass(tmp_path, model):
    write_scaffold(*load(tmp_path, model), "R")
    assert Run(load(tmp_path)[1], {"x": [1] * 61}).feed().results()["R"].status == "inconclusive"


def test_a_scaffold_replaces_nothing_and_needs_a_known_id(tmp_path):
    twin, plan = load(tmp_path, requirement("true"))
    (tmp_path / "R.verify.yaml").write_text("mine")
    for name, message in (("R", "exists already"), ("Q", "no requirement Q")):
        with pytest.raises(InputError, match=message):
            write_scaffold(twin, plan, name)
    assert (tmp_path / "R.verify.yaml").read_text() == "mine"


def test_a_reference_may_redefine_a_part_further_out(tmp_path):
    plan = load(tmp_path, "part p; part context { ref :>> p; satisfy requirement <R> r by p; }")[1]
    assert {gap.kind for gap in gaps(plan)} == {"no-case", "no-constraint"}
