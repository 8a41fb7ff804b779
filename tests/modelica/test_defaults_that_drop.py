"""What the user wrote is not dropped because of a default, or of where it stands."""

import pytest

from luncosim_core.diagnostics import FaultError
from modelica.bench import Bench
from twins import problems, program, write_twin

STANDARD = """package Modelica
  model Table
    parameter Boolean onFile = false annotation(Evaluate = true);
    parameter String file = "" annotation(Dialog(enable = onFile));
    parameter Real gain = 1 annotation(Dialog(enable = onFile));
    Real y = gain * time;
  end Table;
  model Sum
    parameter Boolean isSet = true annotation(Evaluate = true);
    parameter Real first = 0;
    Real y(start = first);
  initial equation
    if isSet then y = first; end if;
  equation
    der(y) = 1;
  end Sum;
end Modelica;
"""
RIG = """model Rig
  connector Port Real level; flow Real heat; end Port;
  model Heater parameter Boolean use = false; Port p(heat = -10) if use; end Heater;
  model Sink Port p(level = 300); end Sink;
  model Optional
    parameter Boolean use = false;
    Heater heater(use = true) if use;
    Sink sink;
  equation
    connect(heater.p, sink.p);
  end Optional;
  Heater forgotten, on(use = true), off(use = false);
  Optional optional;
  Sink sinks[3];
  Modelica.Table unread(file = "a.txt"); // dropped
  Modelica.Table read(onFile = true, file = "a.txt"), scaled(gain = 2);
  Modelica.Table spare(onFile = false, file = "a.txt");
  Modelica.Sum overruled(y(start = 5)); // dropped
  Modelica.Sum same(y(start = 0)), given(first = 5), free(isSet = false, y(start = 5));
equation
  connect(forgotten.p, sinks[1].p); // dropped
  connect(on.p, sinks[2].p);
  connect(off.p, sinks[3].p);
end Rig;
"""
SOURCES = """
model OnDeclaration Real x = time annotation(experiment(StopTime = 10)); end OnDeclaration;

model OnEquation Real x; equation x = time annotation(experiment(StopTime = 10)); end OnEquation;

model OnModel Real x annotation(Dialog(group = "experiment")); equation x = time;
  annotation(experiment(StopTime = 10)); end OnModel;

model Cases
  function f input Real x;
    output Real y; algorithm if x < 0.2 then y := 1; elseif x < 0.4 then y := 2; end if; end f;
  input Real last = 1; Real y = if time < last then f(time) else 3;
end Cases;
"""


def test_what_a_default_drops_is_refused_and_what_counts_is_not(tmp_path, capsys):
    twin = write_twin(tmp_path, program("M", "Rig.mo"), {"Rig.mo": RIG, "Modelica.mo": STANDARD})
    wanted = [("modelica-no-effect", line.strip()) for line in RIG.splitlines() if line.endswith("// dropped")]
    assert sorted((code, line) for code, _, line in problems(capsys, twin)) == sorted(wanted)


def test_an_experiment_must_be_the_models_own(models):
    for name in ("OnDeclaration", "OnEquation"):
        assert "and not to the model" in str(models[name])
    assert models["OnModel"].program.experiment.stop == 10


def test_a_function_is_named_when_it_leaves_its_output_unassigned(models):
    assert Bench(models["Cases"]).run(0.6, last=0.3)["y"] == 3
    with pytest.raises(FaultError, match="f gives no number for y"):
        Bench(models["Cases"]).run(0.6)
