"""Budgets that roll up a part tree, against sums worked by hand."""

import pytest

from luncosim_sysml import CaseInstances, Evaluator, Model, ModelError, parse_text

MODEL = """package P {
private import ISQ::*; private import SI::*;
part def Component {
    attribute mass : MassValue;
    part subcomponents : Component[*] %s;
    attribute totalMass : MassValue = mass + sum(subcomponents.totalMass);
}
part def Wheel :> Component { :>> mass = 2 [kg]; part bolts : Component[4] :> subcomponents { :>> mass = 50 [g]; } }
part rover : Component {
    :>> mass = 40 [kg];
    attribute n = 3;
    part wheels : Wheel[%s] :> subcomponents;
    part mast : Component :> subcomponents { :>> mass = 5 [kg]; }
    attribute answer = %s;
} }"""


def term(expression, count="6", default=""):
    root, problems = parse_text(MODEL % (default, count, expression), "m.sysml")
    assert not problems
    world = CaseInstances(Model([root]))
    return Evaluator(world, {}).value(world.instance_of(next(it for it in root.walk() if it.name == "answer")))


@pytest.mark.parametrize("default", ["", "default null"])
@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("totalMass", 40 + 6 * 2.2 + 5),
        ("sum(wheels.bolts.mass)", 1.2),
        ("mast.mass + sum(wheels.mass)", 17),
        ("subcomponents->size()", 7),
        ("sum(wheels->collect {in w; w.mass * n})", 36),
        ("sum(subcomponents->select {in p; p.mass > 3 [kg]}.totalMass)", 5),
        ("sum(subcomponents.mass.?{in m; m < 3 [kg]})", 12),
    ],
)
def test_sums(expression, value, default):
    assert term(expression, default=default).value == pytest.approx(value)


def test_a_multiplicity_may_be_a_value():
    assert term("totalMass", "n").value == pytest.approx(45 + 3 * 2.2)


@pytest.mark.parametrize(("name", "operator"), [("forAll", "and"), ("exists", "or")])
def test_a_quantifier_keeps_each_comparison(name, operator):
    found = term(f"subcomponents->{name} {{in p; p.mass < mass}}")
    assert found.operator == operator
    assert [[side.value for side in it.operands] for it in found.operands] == [[2, 40], [5, 40]]


@pytest.mark.parametrize("count", ["*", "4..6", "0..1", "1..*", "2.5", "mast.mass"])
def test_an_unknown_number_is_never_one(count):
    with pytest.raises(ModelError, match=r"not known|must be whole"):
        term("totalMass", count)


def test_several_values_are_not_one():
    with pytest.raises(ModelError, match="several values"):
        term("wheels.mass + mass")
