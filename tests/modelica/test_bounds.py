"""`min` and `max` hold between samples."""

import pytest

from luncosim_core.diagnostics import FaultError
from luncosim_tui.cli import main
from modelica.bench import Bench

SOURCES = """
model Swing
  parameter Real low = -2, high = 2, peak = 3, dip = -3;
  Real x[2](each start = 0, each fixed = true, min = {-2, low}, max = {high, 2}), v(start = 3.14159265, fixed = true);
  output Real y(max = peak) = 2 * exp(-((time - 2.6) / 0.01)^2);
protected
  Real z(min = dip) = if time > 3.3 and x[1] < -0.999 then -2 else 0;
equation
  der(x) = {v, v};
  der(v) = -9.8696044 * x[1];
end Swing;
"""
STANDARD = """package Modelica
  type Kelvin = Real(min = 0);
  type Typical = Real(min = 200, max = 400);
  model Mass
    parameter Real swing = 100;
    Kelvin T(start = 300, fixed = true);
    Typical same = T;
  equation
    der(T) = swing * 3.14159265 * cos(3.14159265 * time);
  end Mass;
end Modelica;
"""


@pytest.mark.parametrize(
    ("name", "bound", "value"),
    [("x.1.", "high", 0.9), ("x.2.", "low", -0.9), ("y", "peak", 1.9), ("z", "dip", -1)],
)
def test_a_bound_that_is_passed_only_between_samples_is_a_fault(models, name, bound, value):
    with pytest.raises(FaultError, match=f"{name} is .*keep it from"):
        Bench(models["Swing"], parameters={bound: value}, tick_s=2).run(4)


def test_a_bound_that_is_only_touched_is_kept(models):
    bench = Bench(models["Swing"], parameters={"high": 1, "low": -1, "peak": 2, "dip": -2}, tick_s=2).run(4)
    assert bench["x[1]"] == pytest.approx(0, abs=1e-4)


def test_the_standard_librarys_sign_is_a_law_and_its_range_is_not(tmp_path, capsys):
    (tmp_path / "Modelica.mo").write_text(STANDARD)
    (tmp_path / "M.mo").write_text("model M\n  Modelica.Mass m;\n  annotation(experiment(StopTime = 2));\nend M;\n")
    for swing, count in ((250, 0), (350, 1)):
        main(["run", str(tmp_path / "M.mo"), "--set", f"m.swing={swing}", "--set", "experiment.Interval=2"])
        assert capsys.readouterr().err.count("M.mo:2: warning: /Model: warning at 1.3") == count


def test_a_tiny_bound_is_a_fault_at_its_crossing(tmp_path, capsys):
    (tmp_path / "M.mo").write_text("model M Real leak(min = 0, max = 1e-6) = 4e-6 * time; end M;")
    assert main(["run", str(tmp_path / "M.mo"), "--set", "experiment.Interval=1"]) != 0
    assert "at 0.25005 s: assertion failed: leak is" in "".join(capsys.readouterr())
