"""A temperature difference stays one through models and wires."""

import pytest

from twins import prim, problems, program, run, samples, ticking, wire, write_twin

PASS = """model Pass
  input Real u(unit = "K");
  input Real hot(unit = "K");
  parameter Real k = 2, tau(unit = "s") = 1, base(unit = "K") = 300, bias(unit = "K") = 1;
  Real between = u;
  output Real same(unit = "K"), gained(unit = "K"), lagged(unit = "K", start = 5, fixed = true);
  output Real limited(unit = "K"), through(unit = "K"), raised(unit = "K"), gap(unit = "K"), onto(unit = "K");
  output Real biased(unit = "K"), less(unit = "K"), mean(unit = "K"), row[2](each unit = "K");
  output Real celsius(unit = "degC") = hot - 273.15;
  Real cold(unit = "K", start = 280, fixed = true);
equation
  same = u;
  gained = k * u;
  tau * der(lagged) = u - lagged;
  limited = min(max(u, 0), 50);
  through = between;
  raised = base + u;
  der(cold) = 0;
  gap = hot - cold;
  onto = hot + u;
  biased = u + bias;
  less = hot - base;
  mean = (hot + cold) / 2;
  row = {u, 2 * u};
end Pass;
"""


def port(name, unit, value=""):
    return f'double outputs:{name} {value} (customData = {{string unit = "{unit}"}})'


def twin(folder, given, outputs, unit="degC"):
    """Two models in a row, each of these outputs of the second wired to a port in the unit."""
    hot = wire("inputs:hot", "/S.outputs:hot")
    scene = ticking(0.1) + prim(
        "S", port("u", given, "= 5" if "delta" in given else "= 105"), port("hot", "K", "= 300")
    )
    scene += program("A", "Pass.mo", wire("inputs:u", "/S.outputs:u"), hot)
    scene += program("B", "Pass.mo", wire("inputs:u", "/A.outputs:same"), hot)
    scene += prim("End", *(f"{port(it, unit)}\n{wire(f'outputs:{it}', f'/B.outputs:{it}')}" for it in outputs))
    return write_twin(folder, scene, {"Pass.mo": PASS})


@pytest.mark.parametrize(("given", "zero"), [("delta_K", 0), ("K", 273.15)])
def test_what_passes_through_keeps_its_kind(tmp_path, given, zero):
    values = {"same": 5, "gained": 10, "lagged": 5, "limited": 5, "through": 5, "row_2": 10}
    if zero:
        values = {"same": 105, "gained": 210, "limited": 50, "through": 105, "row_2": 210}
    expected = {name: value - zero for name, value in values.items()}
    raised = 131.85 if zero else 31.85
    expected |= {"raised": raised, "onto": raised, "gap": 20, "mean": 16.85}
    ports = samples(run(twin(tmp_path, given, expected), 0.5))
    assert {name: ports[f"/End.{name}"][-1] for name in expected} == pytest.approx(expected)


def test_a_level_that_a_model_converts_stays_a_level(tmp_path):
    assert samples(run(twin(tmp_path, "K", ["celsius"], "K"), 0))["/End.celsius"][0] == pytest.approx(300)


@pytest.mark.parametrize("output", ["biased", "less"])
def test_what_cannot_be_decided_is_refused_only_where_it_matters(tmp_path, capsys, output):
    assert [code for code, *_ in problems(capsys, twin(tmp_path, "delta_K", [output]))] == ["unit-mismatch"]
    assert problems(capsys, twin(tmp_path, "delta_K", [output], "mK")) == []


def test_a_state_that_follows_the_ice_point_is_a_level(tmp_path):
    model = """model Box parameter Real air(unit = "K") = 273.15, tau(unit = "s") = 5;
      output Real y(unit = "K", start = 293.15, fixed = true); equation tau * der(y) = air - y; end Box;"""
    scene = program("B", "Box.mo") + prim("End", port("y", "degC"), wire("outputs:y", "/B.outputs:y"))
    assert samples(run(write_twin(tmp_path, scene, {"Box.mo": model}), 0))["/End.y"][0] == pytest.approx(20)
