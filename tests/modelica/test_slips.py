"""What would change nothing is refused, and what is like it but sound is not."""

import pytest

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica import ModelSource, compile_models
from modelica.bench import Bench, compile_texts

SOURCES = """
model Exact Real x(start = 0), n; equation der(x) = 1 + x;
  when 2 * x == 5.3 then n = 1; end when; end Exact;

model Named Real x(start = 0), n; Boolean hit = x == 5.3 and time > 1; equation der(x) = 1;
  when hit then n = 1; end when; end Named;

model Levels
  Real x(start = 0), kicked(start = 0), mode = if x > 0.2 then 2 else 0; Integer a, b, c;
equation
  der(x) = 1; der(kicked) = 0;
  when mode == 2 then a = 1; reinit(kicked, 5); end when;
  when kicked == 5 then b = 1; end when;
  when min(x, 0.3) == 0.3 then c = 1; end when;
end Levels;

model Misspelt Real x = time;
  annotation(experiment(stopTime = 100)); end Misspelt;

model Vendor Real x = time; annotation(experiment(StopTime = 2, __Tool_Method = "a", Algorithm = "b")); end Vendor;

model Records
  record Data parameter Real m = 1, c = 2, C = m * c, spare = 3, later = 4; end Data;
  model Part parameter Data d; Real y = d.C * time + (if false then d.later else 0); end Part;
  parameter Data given; Part copied(d = given), own;
end Records;
"""


@pytest.mark.parametrize(
    ("name", "message"),
    [("Exact", "with `==`"), ("Named", "with `==`"), ("Misspelt", "no setting stopTime; did you mean StopTime?")],
)
def test_refused_at_its_line(models, name, message):
    (problem,) = models[name].diagnostics
    assert message in problem.message
    assert problem.location.line == 2


def test_a_when_may_wait_for_a_level_that_is_held(models):
    bench = Bench(models["Levels"]).run(1)
    assert [bench[it] for it in "abc"] == [1, 1, 1]


def test_a_vendors_experiment_settings_are_passed_over(models):
    assert models["Vendor"].program.experiment.stop == 2


def test_a_field_that_nothing_reads_is_unused(models):
    assert models["Records"].program.unused == {"copied.d.m", "copied.d.c", "copied.d.spare", "own.d.spare"}


@pytest.mark.parametrize("entry", ["Experiment(StopTime = 9)", "experimnet(StopTime = 9)", "StopTime = 9"])
def test_a_misspelt_experiment_is_refused_at_its_line(entry):
    text = f"model M Real y = time;\nannotation(experimentSetupOutput, __Tool_experiment(a = 1),\n{entry}); end M;"
    (problem,) = compile_texts(text)["M"].diagnostics
    assert (problem.line, problem.message.split()[0]) == (3, entry.replace("(", " ").split()[0])


def test_a_library_part_does_not_run_on_its_stand_in_value(tmp_path):
    (tmp_path / "Modelica.mo").write_text("""package Modelica
      model Part
        parameter Real R(start = 1), idle(start = 1), rare(start = 1) annotation(Dialog(enable = false));
        Real v = R * rare;
      end Part;
      model Example Part part; end Example;
    end Modelica;""")
    text = "model M\nModelica.Part bare;\nModelica.Part given(R = 2), guessed(R(start = 3)); Modelica.Example e; end M;"
    (tmp_path / "M.mo").write_text(text)
    (model,) = compile_models([ModelSource(tmp_path / "M.mo")]).values()
    with pytest.raises(InputError, match=r"bare\.R has no value") as refused:
        Bench(model)
    assert [it.line for it in refused.value.diagnostics] == [2]
    bench = Bench(model, parameters={"bare.R": 5})
    assert [bench[f"{it}.v"] for it in ("bare", "given", "guessed", "e.part")] == [5, 2, 3, 1]
