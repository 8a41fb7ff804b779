"""Tables behind the standard library's C entry points, reached here through a small library of our own."""

from pathlib import Path

import casadi as ca
import numpy as np
import pytest
from pytest import approx
from scipy.interpolate import Akima1DInterpolator, PchipInterpolator, make_interp_spline

from luncosim_core.diagnostics import FaultError, InputError, Location
from luncosim_runtime.modelica import ModelSource, compile_models
from luncosim_runtime.modelica.translate.tables import Table
from modelica.bench import Bench

KIT = """package Kit
  class Handle
    extends ExternalObject;
    function constructor
      input String tableName; input String fileName; input Real table[:, :]; input Real startTime;
      input Integer columns[:]; input Integer smoothness; input Integer extrapolation; input Real shiftTime;
      output Handle handle;
      external "C" handle = ModelicaStandardTables_CombiTimeTable_init3(
        fileName, tableName, table, startTime, columns, smoothness, extrapolation, shiftTime);
    end constructor;
    function destructor input Handle handle; external "C" ModelicaStandardTables_CombiTimeTable_close(handle);
    end destructor;
  end Handle;
  pure function read input Handle handle; input Integer column; input Real t; output Real y;
    external "C" y = ModelicaStandardTables_CombiTimeTable_getValue(handle, column, t);
  end read;
end Kit;
"""


def played(name, file="NoName", beyond=1):
    return f"""{KIT}model {name}
  parameter Real peak = 1000; parameter Real rows[:, :] = [0, 0; 0.003, 0; 0.004, peak; 0.005, 0; 0.1, 0];
  parameter Kit.Handle handle = Kit.Handle("NoName", "{file}", rows, 0.05, {{2}}, 1, {beyond}, 0.05);
  Real area(start = 0);
equation der(area) = Kit.read(handle, 1, time); end {name};"""


WRITTEN = """model Written
  function look input Real x; input Real xs[:]; input Real ys[size(xs, 1)]; output Real y;
  algorithm
    y := ys[1];
    for i in 1:size(xs, 1) - 1 loop
      if x >= xs[i] then y := ys[i] + (ys[i + 1] - ys[i]) * (x - xs[i]) / (xs[i + 1] - xs[i]); end if;
    end for;
  end look;
  parameter Real times[4] = {0, 1, 2, 4}; parameter Real powers[4] = {0, 10, 5, 5};
  output Real power(unit = "W") = look(time, times, powers) "bound to a call, with arrays"; Real energy(start = 0);
equation der(energy) = power; end Written;"""
SOURCES = "\n\n".join([WRITTEN, played("Repeated", beyond=3), played("Bounded", beyond=4), played("Filed", "rows.txt")])


def curve(rows, smoothness, beyond):
    entry = {"data": rows, "columns": [2], "smoothness": smoothness, "extrapolation": beyond}
    x = ca.SX.sym("x")
    function = ca.Function("table", [x], [Table(entry, Location("0", 1)).value(1, x, ca.ge, ca.floor)])
    return lambda points: [float(function(point)) for point in points]


@pytest.mark.parametrize("seed", range(5))
def test_interpolation_agrees_with_scipy(seed):
    random = np.random.default_rng(seed)
    x, y = np.cumsum(random.uniform(0.1, 1, 8)), random.normal(size=8)
    rows, inside, wide = np.column_stack([x, y]), random.uniform(x[1], x[-2], 30), random.uniform(-5, 10, 30)
    assert curve(rows, 1, 1)(wide) == approx(np.interp(wide, x, y))
    assert curve(rows, 1, 2)(wide) == approx(make_interp_spline(x, y, k=1)(wide))
    assert curve(rows, 1, 3)(wide) == approx(np.interp(x[0] + (wide - x[0]) % np.ptp(x), x, y))
    assert curve(rows, 3, 1)(inside) == approx(y[np.searchsorted(x, inside) - 1])
    assert curve(rows, 2, 1)(inside) == approx(Akima1DInterpolator(x, y)(inside))
    assert curve(rows, 6, 1)(inside) == approx(Akima1DInterpolator(x, y, method="makima")(inside))
    assert curve(rows, 4, 1)(inside) == approx(PchipInterpolator(x, y)(inside))
    rising = curve(np.column_stack([x, np.sort(y)]), 5, 1)(np.sort(wide))
    assert np.diff(rising).min() >= 0


def test_a_table_written_as_a_function(models):
    assert Bench(models["Written"]).run(3)["energy"] == approx(17.5)
    assert Bench(models["Written"], parameters={"powers[2]": 20}).run(3)["energy"] == approx(27.5)


def test_rows_out_of_order_are_refused():
    with pytest.raises(InputError, match="does not increase"):
        curve([[0, 0], [2, 1], [1, 1]], 1, 1)


def test_a_time_table_raises_events_at_its_rows(models):
    bench = Bench(models["Repeated"])
    assert [bench.run(until)["area"] for until in (0.05, 0.1, 0.5)] == approx([0, 1, 5], abs=1e-6)


def test_a_parameter_of_a_table_is_set_by_compiling_again(models):
    model = models["Repeated"]
    assert "peak" not in model.variables
    source = ModelSource(Path("R.mo"), text=played("R", beyond=3), modification=model.modification({"peak": 3000}))
    assert Bench(compile_models([source])[source]).run(0.1)["area"] == approx(3, abs=1e-6)


def test_forbidden_extrapolation_and_files(models):
    with pytest.raises(FaultError, match="outside its rows"):
        Bench(models["Bounded"]).run(1)
    assert "file" in models["Filed"].diagnostics[0].message
