"""Models made of components: supplied inputs, and generated source that uses files."""

from pathlib import Path

import numpy as np
import pytest

from luncosim_runtime.modelica import ModelGroup, ModelInstance, ModelSource, compile_models
from luncosim_runtime.modelica.machine import Machine
from modelica.bench import Bench

PART = """connector In = input Real; connector Out = output Real;
model Part
  parameter Real k = 2; input Real u = 1; In v = 3; input Real w[2] = {10, 20}; output Real y;
equation y = k * u + v + sum(w); end Part;
"""
SWITCH = """model Switch
  input Boolean on = true "with a default"; input Integer n(min = 0) = 2; output Real y = if on then n else 0;
end Switch;
"""
SOURCES = f"""
{PART}model Supplied
  Part a(k = 4), b, c; Out s = time;
equation a.u = 5; connect(s, b.v); b.w[2] = 0; c.u = c.v; end Supplied;

{PART}model Surplus
  Part a;
equation a.u = 5; a.u = time; end Surplus;

{PART}model Inverse
  Part a;
equation a.y = 5; end Inverse;

{SWITCH}model Switched
  Switch a, b, c(on = false);
equation a.on = time < 0.5; b.n = 3; end Switched;

{SWITCH.replace(" = true", "")}model Unswitched
  Switch a; end Unswitched;

record Pair Real a; Real b; end Pair;
model Inner output Pair p = Pair(1, 2); end Inner;
model Recorded
  output Pair shown; Pair hidden; Inner part;
equation shown.a = time; shown.b = 1; hidden = shown; end Recorded;

model Link
  input Real u = 0; output Real y = u + 1; end Link;
"""


def test_a_default_gives_way_only_where_the_input_is_supplied(models):
    bench = Bench(models["Supplied"]).run(1)
    assert [bench[name] for name in ("a.y", "b.y", "c.y")] == pytest.approx([53, 13, 39])
    assert Bench(models["Supplied"], parameters={"a.k": 1})["a.y"] == 38


@pytest.mark.parametrize("name", ["Surplus", "Inverse"])
def test_other_surplus_equations_are_still_refused(models, name):
    assert models[name].diagnostics[0].code == "modelica-unbalanced"


def test_discrete_inputs_give_way_too(models):
    bench = Bench(models["Switched"])
    assert [bench[name] for name in ("a.y", "b.y", "c.y")] == [2, 3, 0]
    assert bench.run(1)["a.y"] == 0
    assert {name.partition(".")[2] for name in models["Switched"].variables} == {"on", "n", "y"}


def test_a_discrete_input_that_nothing_decides_is_refused(models):
    assert str(models["Unswitched"]).startswith("Unswitched.mo:2: no equation decides the input a.on")


def test_the_fields_of_an_output_record_are_outputs(models):
    outputs = [item.name for item in models["Recorded"].variables.values() if item.role == "output"]
    assert outputs == ["shown.a", "shown.b"]


def test_a_chain_initialises_each_link_only_when_its_input_is_new(models, monkeypatch):
    solved, solve, count = [], Machine.initialise, 30
    monkeypatch.setattr(Machine, "initialise", lambda machine: (solved.append(machine), solve(machine)))
    values = np.zeros(2 * count)
    links = [ModelInstance(f"/L{at}", models["Link"], {}, {"u": at, "y": count + at}) for at in range(count)]
    group = ModelGroup(links, 1, 1.0, values)
    for rounds in range(count):
        group.initialise()
        values[rounds + 1 : min(rounds + 2, count)] = values[count + rounds]
    assert (values[-1], len(solved)) == (count, 2 * count - 1)


def test_generated_source_finds_what_its_files_need(tmp_path):
    files = {
        "Kit/package.mo": "package Kit constant Real g = 3; end Kit;",
        "Kit/Cell.mo": "within Kit; model Cell output Real y = g; end Cell;",
        "loose/odd_name.mo": "model Loose extends Base; end Loose;",
        "loose/Base.mo": "model Base output Real y = 4; end Base;",
        "other/Loose.mo": "model Loose output Real y = 5; end Loose;",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    uses = (tmp_path / "Kit/Cell.mo", tmp_path / "loose/odd_name.mo")
    text = "model Net Kit.Cell a; Loose b; output Real y = a.y * b.y; end Net;"
    sources = [
        ModelSource(Path("Net.mo"), text=text, uses=(*uses, more)) for more in (uses[0], tmp_path / "other/Loose.mo")
    ]
    model, clash = compile_models(sources).values()
    assert Bench(model)["y"] == 12
    assert "also defines Loose" in str(clash)
