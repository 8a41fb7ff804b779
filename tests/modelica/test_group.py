"""The participant: its variables, parameters, timing, and many instances together."""

from math import exp, nan
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from luncosim_core.diagnostics import FaultError, InputError, Location
from luncosim_runtime.modelica import ModelGroup, ModelInstance, ModelSource, Variable, compile_models
from modelica.bench import TICK, Bench

SOURCES = """
model Tank
  model Gauge input Real level; output Real reading = 2 * level; end Gauge;
  parameter Real rate(unit = "1/s", min = 0) = 2;
  parameter Real full(unit = "kg") = 5 * rate;
  parameter Integer copies = 1; parameter Boolean open = true;
  final parameter Real sealed = 1; parameter Integer n = 2; parameter Real period = 0.1;
  parameter Real idle = 0.5; input Real demand = idle;
  input Real feed(unit = "kg/s");
  output Real mass(unit = "kg", start = full, fixed = true);
  Real shares[n] = fill(mass * copies, n); Gauge gauge(level = hidden); Integer ticks(start = 0);
protected
  Real hidden = mass;
equation
  der(mass) = feed - (if open then rate * mass else 0);
  when sample(0, 2 * period) then ticks = pre(ticks) + 1; end when;
end Tank;

model Unset
  parameter Real gain;
  input Real u; output Real y = gain / u;
end Unset;

model Ball
  Real h(start = 1); Real v(start = 0);
equation
  der(h) = v; der(v) = -9.81 - 0.1 * v * abs(v);
  when h < 0 then reinit(v, -0.9 * pre(v)); end when;
end Ball;

model Empty
end Empty;
"""


def test_variables(models):
    variables = models["Tank"].variables
    assert variables["full"] == Variable("full", "parameter", "kg", 10.0, Location("Tank.mo", 4))
    assert (variables["feed"].default, variables["demand"].default) == (None, 0.5)
    assert {name: variable.role for name, variable in variables.items() if variable.role != "parameter"} == {
        **dict.fromkeys(["demand", "feed"], "input"),
        "mass": "output",
        **dict.fromkeys(["shares[1]", "shares[2]", "gauge.level", "gauge.reading", "ticks"], "local"),
    }


def test_dependent_parameters_and_start_values_follow(models):
    assert Bench(models["Tank"], parameters={"rate": 3}).run(1)["mass"] == approx(15 * exp(-3))
    assert Bench(models["Tank"], parameters={"rate": 3, "full": 1}).run(1)["mass"] == approx(exp(-3))
    assert Bench(models["Tank"], parameters={"copies": 3})["shares[2]"] == approx(30)


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"sealed": 2}, "sealed cannot be set from the scene because it is final"),
        ({"n": 3}, "n cannot be set from the scene because it decides the model's structure"),
        ({"idle": 1}, "idle cannot be set from the scene because it decides"),
        ({"rat": 1}, "did you mean rate?"),
        ({"rate": -1}, "Tank.mo:3: /Rig/M0: rate is -1; give it a value from 0 to inf"),
        ({"rate": nan}, "finite"),
        ({"copies": 1.5}, "whole number"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(models, parameters, words):
    with pytest.raises(InputError) as caught:
        Bench(models["Tank"], parameters=parameters)
    assert words in str(caught.value)


def test_structural_parameters_are_set_by_compiling_again(models):
    parameters = {"n": 3, "open": 0, "period": 0.25, "idle": 0.75, "rate": 1}
    assert models["Tank"].modification({"n": 2, "rate": 1}) == ""
    source = ModelSource(Path("Tank.mo"), text=SOURCES, modification=models["Tank"].modification(parameters))
    bench = Bench(compile_models([source])[source], parameters=parameters).run(1)
    assert [bench[name] for name in ("shares[3]", "ticks", "demand")] == [5, 2, 0.75]


def test_a_parameter_without_a_value_needs_one(models):
    assert models["Unset"].variables["gain"].default is None
    with pytest.raises(InputError, match=r"Unset\.mo:2.*gain has no value"):
        Bench(models["Unset"])


def test_only_the_last_initialisation_counts(models):
    values = np.zeros(2)
    group = ModelGroup([ModelInstance("/A", models["Unset"], {"gain": 6}, {"u": 0, "y": 1})], 1, TICK, values)
    group.initialise()
    assert values[1] == np.inf
    with pytest.raises(FaultError, match="y is inf"):
        group.start()
    values[0] = 2
    group.initialise()
    group.start()
    assert values[1] == 3


def test_outputs_show_only_when_published_and_reflect_the_held_input(models):
    bench = Bench(models["Unset"], parameters={"gain": 6}, inputs={"u": 1}, period=6)
    bench.values[0] = 2
    bench.group.step(0)
    bench.values[0] = 3
    assert bench["y"] == 6
    bench.group.publish()
    assert bench["y"] == 3


def test_long_ticks(models):
    bench = Bench(models["Tank"], parameters={"rate": 1e-3}, tick_s=10.0, period=3).run(90, feed=1)
    assert (bench["mass"], bench["ticks"]) == (approx(1000 + (0.005 - 1000) * exp(-0.09)), 450)


def test_only_the_instance_with_an_event_is_refined_and_neighbours_change_no_bit(models):
    alone = Bench(models["Ball"]).run(2)
    crowd = Bench(models["Ball"], models["Empty"], *[models["Tank"]] * 50).run(2)
    assert crowd.values[:2].tobytes() == alone.values.tobytes()
    assert [path for path, count in crowd.group.refinements.items() if count] == ["/Rig/M0"]
    assert crowd.values[crowd.slots[-1]["mass"]] == approx(10 * exp(-4))


def test_a_group_may_be_empty():
    assert Bench().step().values.size == 0
