"""Roll-ups against a limit of 50 kg, with sums worked by hand."""

import pytest

from verification.rig import judge

TYPES = """part def C { attribute mass : MassValue; part subs : C[*]; attribute total = mass + sum(subs.total); }
    part def Wheel { attribute mass = 2 [kg]; }
    part def Base { part w : Wheel[4..6]; attribute total = 40 [kg] + sum(w.mass); }"""
TREE = "part v : C { :>> mass = 40 [kg]; part arm : C :> subs { :>> mass = 1 [kg]; } %s }"
LIST = "part v { attribute ms : MassValue[%s] = (15 [kg], 15 [kg], 15 [kg]); attribute total = sum(ms); }"


@pytest.mark.parametrize(
    ("part", "status", "said"),
    [
        (TREE % "part w : C[6] { :>> mass = 2 [kg]; }", "inconclusive", "v.total leaves out v.w.total,"),
        (TREE % "part w : Wheel[6];", "inconclusive", "leaves out v.w.mass,"),
        (TREE % "part w : C[4] { :>> mass = 2 [kg]; }", "pass", ""),
        (TREE % "part w : C[4] :> subs { :>> mass = 2 [kg]; }", "pass", ""),
        (LIST % "4", "error", "is [4], but its list has 3"),
        (LIST % "0..2", "error", "is [0..2], but its list has 3"),
        (LIST % "3", "pass", ""),
        (LIST % "1..*", "pass", ""),
        ("part v : Base { part :>> w[3]; }", "error", "is [3], but redefines [4..6]"),
        ("part v : Base { part :>> w[4]; }", "pass", ""),
    ],
)
def test_a_roll_up_that_misses_members_makes_no_pass(tmp_path, part, status, said):
    head = "case: Trial\ncriteria: {R: P::v.total <= 50 kg}"
    row = judge(tmp_path, f"{TYPES} {part} requirement <R> r;", "", {"x m": [1, 1]}, head=head)["R"]
    assert (row.status, said in row.reason) == (status, True), row.reason


def held(name, mass, *inner, label="mass"):
    return f"part {name} {{ attribute {label} : MassValue = {mass} [kg]; {' '.join(inner)} }}"


@pytest.mark.parametrize(
    ("parts", "formula", "left_out"),
    [
        ([held("a", 30), held("b", 5, held("c", 25))], "a.mass + b.mass", "v.b.c.mass"),
        ([held("a", 20), held("b", 26, held("c", 25))], "a.mass + b.mass", ""),
        ([held("a", 30), held("b", 5, held("c", 14))], "a.mass + b.mass", ""),
        ([held("a", 20), held("b", 20, held("c", 5), held("d", 9))], "a.mass + b.mass + b.c.mass", "v.b.d.mass"),
        ([held("a", 30), held("b", 9, held("c", 15))], "a.mass + b.c.mass", "v.b.mass"),
        ([f"part g {{ {held('a', 30)} {held('b', 5)} {held('c', 25)} }}"], "g.a.mass + g.b.mass", "v.g.c.mass"),
        ([f"part g {{ {held('a', 30)} {held('b', 5)} }}"], "g.a.mass + g.b.mass", ""),
        ([held(name, 20, label="m") for name in "abc"], "a.m + b.m", "v.c.m"),
        ([held(name, 20, label="weight") for name in "abc"], "a.weight + b.weight", "v.c.weight"),
    ],
)
def test_a_total_is_of_every_part_at_any_depth_under_any_name(tmp_path, parts, formula, left_out):
    model = f"part v {{ {' '.join(parts)} attribute totalMass = {formula}; }} requirement <R> r;"
    head = "case: Trial\ncriteria: {R: P::v.totalMass <= 0.05 t}"
    row = judge(tmp_path, model, "", {"x m": [1, 1]}, head=head)["R"]
    assert (row.status, f"leaves out {left_out}" in row.reason) == (
        ("inconclusive", True) if left_out else ("pass", False)
    )


PAIR = held("a", 30) + held("b", 25, label="weight")


@pytest.mark.parametrize(
    ("body", "read", "least"),
    [
        (PAIR + "attribute mass = 45 [kg];", "v.mass", 55),
        (PAIR + "attribute mass = a.mass + 15 [kg];", "v.mass", 55),
        (PAIR + "attribute mass = a.mass - b.weight;", "v.mass", 55),
        (PAIR + "attribute launchMass = max(a.mass, b.weight);", "v.launchMass", 55),
        ("part w : C { :>> mass = 55 [kg]; } attribute mass = 45 [kg];", "v.mass", 55),
        (PAIR + "attribute dryMass = a.mass;", "v.dryMass", 0),
        (held("a", 30) + "attribute mass = 25 [kg]; attribute totalMass = mass + a.mass;", "v.mass", 55),
        (held("a", 30) + "attribute mass = 15 [kg]; attribute totalMass = mass + a.mass;", "v.totalMass", 0),
        (held("a", 30) + "attribute mass = 15 [kg];", "v.mass + P::v.a.mass", 0),
        (held("a", 30) + "attribute mass = 45 [kg]; attribute massBudget = 60 [kg];", "v.mass", 0),
        ("part w[6] { attribute m = 9 [kg]; } attribute mass = 4 * 9 [kg];", "v.mass", 54),
        ("part w[0..6] { attribute m = 60 [kg]; } attribute mass = 40 [kg];", "v.mass", 0),
    ],
)
def test_a_part_is_no_lighter_than_what_is_in_it(tmp_path, body, read, least):
    head = f"case: Trial\ncriteria: {{R: P::{read} <= 50 kg}}"
    row = judge(tmp_path, f"{TYPES} part v {{ {body} }} requirement <R> r;", "", {"x m": [1, 1]}, head=head)["R"]
    assert (row.status, f"the {least} kg that" in row.reason) == (("inconclusive", True) if least else ("pass", False))
