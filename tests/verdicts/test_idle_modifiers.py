"""Passes beside a parameter's value that does nothing, and their sound twins."""

import pytest

from judged import judged_twin, ran, verified
from twins import prim, program, ticking, wire

PARTS = """model Load
    parameter Real Pnom(unit = "W") = 50, Pk(unit = "W") = 1.2 * Pnom, P0(unit = "W") = 1, mass(unit = "kg") = 1;
    output Real p(unit = "W") = Pk * (1 - exp(-time));
  end Load;
  model Rated Load l(Pnom = 70); end Rated;
  model Fixed extends Load(Pk = 60); end Fixed;
"""
OUT = 'output Real p(unit = "W") = l.p;'
FED = """parameter Real Pnom(unit = "W") = 50; input Real u(unit = "W") = Pnom;
  output Real p(unit = "W") = u * (1 - exp(-time));"""


def judged(folder, body, value="", more="", measure="port: /A.p", case=""):
    scene = ticking(0.1) + program("A", "A.mo", value) + more
    judged_twin(folder, scene, {"A.mo": f"model A\n{PARTS}{body}\nend A;\n"}, "s.x <= 100 [W]", measure, 1)
    with (folder / "r.verify.yaml").open("a") as file:
        file.write(case)
    return verified(folder) if case else ran(folder)


@pytest.mark.parametrize(
    ("body", "value", "why"),
    [
        (f"Load l(Pk = 60); {OUT}", "double inputs:l:Pnom = 500", "default of l.Pk"),
        (f"Load l(Pnom = 500, Pk = 60); {OUT}", "", "default of l.Pk"),
        (f"Fixed l(Pnom = 500); {OUT}", "", "default of l.Pk"),
        (f"Load l; {OUT}", "double inputs:l:Pnom = 500\ndouble inputs:l:Pk = 60", "default of l.Pk"),
        ("extends Load;", "double inputs:Pnom = 500\ndouble inputs:Pk = 60", "default of Pk"),
        (FED, "double inputs:Pnom = 500\ndouble inputs:u = 60", "default of u"),
        (FED, "double inputs:Pnom = 70", ""),
        (FED, "double inputs:Pnom = 70\ndouble inputs:u = 70", ""),
        ("extends Load;", "float inputs:Pnom = 70.1\nfloat inputs:Pk = 84.12", ""),
        ("extends Load;", "double inputs:Pnom = 50\ndouble inputs:Pk = 70", ""),
        ("extends Load(P0 = 500);", "", "P0 is given a value, but is in no equation"),
        (f"Load l(Pk = 60, mass = 3); {OUT}", "", ""),
        (f"Load other(Pnom = 500, Pk = 60), l(Pnom = 70); {OUT}", "", ""),
        (f"extends Rated(l(Pk = 60)); {OUT}", "", ""),
    ],
)
def test_a_given_value_must_act_on_what_is_measured(tmp_path, body, value, why):
    row = judged(tmp_path, body, value)
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


def test_one_that_the_mission_reads_has_a_use(tmp_path):
    reader = prim("C", wire("inputs:u", "/A.inputs:l:Pnom"))
    assert judged(tmp_path, f"Load l(Pk = 60); {OUT}", "double inputs:l:Pnom = 500", reader).status == "pass"


@pytest.mark.parametrize(("amount", "status"), [("70 W", "pass"), ("0.5 kW", "fail")])
def test_a_case_gives_a_parts_parameter_a_quantity(tmp_path, amount, status):
    assert judged(tmp_path, f"Load l; {OUT}", case=f"set:\n  /A.inputs:l:Pnom: {amount}\n").status == status


def test_a_case_may_replace_the_default_that_the_scenes_value_goes_into(tmp_path):
    row = judged(tmp_path, "extends Load;", "double inputs:Pnom = 500", case="set:\n  /A.inputs:Pk: 60\n")
    assert row.status == "pass"
