"""Tables behind the standard library's C entry points, reached here through a small library of our own."""

from pathlib import Path

import pytest
from pytest import approx

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.modelica import ModelSource, compile_models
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


def test_a_table_written_as_a_function(models):
    assert Bench(models["Written"]).run(3)["energy"] == approx(17.5)
    assert Bench(models["Written"], parameters={"powers[2]": 20}).run(3)["energy"] == approx(27.5)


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
