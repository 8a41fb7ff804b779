"""A `when` that can never fire, because its condition holds from the start."""

import pytest

from luncosim_core.diagnostics import FaultError, InputError
from modelica.bench import Bench

REFUSED = {
    "Always": "when time >= 0 then y = 60; end when;",
    "Early": "when time < 0.5 then y = 60; end when;",
    "Window": "when time >= 0 and not time > 0.5 then y = 60; end when;",
    "Named": "when on then y = 60; end when;",
    "First": "when time >= 0 then y = 60; elsewhen time > 0.5 then y = 0; end when;",
}
SOUND = {
    "After": "when time > 0 then y = 60; end when;",
    "Again": "when time < 0.2 or time > 0.5 then y = 60; end when;",
    "Wave": "when cos(10 * time) > 0 then y = 60; end when;",
    "Initial": "when initial() then y = 60; end when;",
    "Either": "when {initial(), time >= 0} then y = 60; end when;",
    "Otherwise": "when initial() then y = 60; elsewhen time >= 0 then y = 1; end when;",
    "Started": "when time >= 0 then y = 1; end when; initial equation y = 60;",
}
BODIES = {**REFUSED, **SOUND, "Timed": "when time >= t0 then y = 60; end when;"}
SOURCES = "\n\n".join(
    f"model {name} parameter Real t0 = 0; Boolean on = time >= 0; output Real y; equation\n{body} end {name};"
    for name, body in BODIES.items()
)


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused(models, name):
    assert isinstance(models[name], InputError)
    assert "can never fire" in str(models[name])


@pytest.mark.parametrize("name", SOUND)
def test_one_that_fires_or_sees_to_the_start_runs(models, name):
    assert Bench(models[name]).run(1)["y"] == 60


def test_the_value_given_to_a_parameter_decides(models):
    assert Bench(models["Timed"], parameters={"t0": 0.5}).run(1)["y"] == 60
    with pytest.raises(FaultError, match=r"can never fire.*`when initial\(\)` or `if`"):
        Bench(models["Timed"]).run(1)
