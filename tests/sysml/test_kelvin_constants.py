"""An untyped constant in K, beside a level and a value in degrees."""

import pytest

from luncosim_sysml import CaseInstances, Evaluator, Model, ModelError, parse_text


def excess(check):
    values = """attribute t : ThermodynamicTemperatureValue = 48.45 ['°C_abs']; attribute amb = 290 [K];
        attribute rise : TemperatureDifferenceValue = 10 [K];"""
    text = f"package P {{ import ISQ::*; import SI::*; {values} constraint c {{ {check} }} }}"
    root, problems = parse_text(text, "a.sysml")
    assert problems == []
    world = CaseInstances(Model([root]))
    left, right = Evaluator(world, {}).condition(world.instance_of(root.members[0].members[-1])).operands
    return left.value - right.value


@pytest.mark.parametrize(
    ("check", "kelvins"),
    [
        ("t - 290 [K] <= 20 ['°C']", 11.6),
        ("20 ['°C'] >= t - amb", -11.6),
        ("t - amb <= 20 [K]", 11.6),
        ("t <= amb + 20 ['°C']", 11.6),
        ("t <= 20 ['°C'] + amb", 11.6),
        ("t <= amb + rise", 21.6),
        ("rise <= 80 ['°C'] - amb", 10 - 63.15),
        ("t - 5 [K] <= 20 ['°C']", 23.45),
        ("t <= 20 ['°C'] + 5 [K]", 23.45),
        ("t - 77 [K] <= 20 ['°C_abs']", -48.55),
        ("t <= 1400 ['°C_abs'] - 300 [K]", -1051.55),
        ("t <= 1400 ['°C'] - 300 [K]", -1051.55),
    ],
)
def test_a_clear_constant_gives_the_true_excess(check, kelvins):
    assert excess(check) == pytest.approx(kelvins)


@pytest.mark.parametrize(
    "check",
    ["t - 77 [K] <= 20 ['°C']", "t <= 120 [K] + 20 ['°C']", "t - 250 [K] >= 800 ['°C']", "amb + rise >= 60 ['°C']"],
)
def test_an_unclear_constant_is_refused(check):
    with pytest.raises(ModelError, match="may be a level or a difference"):
        excess(check)
