"""Models made of components: supplied inputs, and generated source that uses files."""

from pathlib import Path

import pytest

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica import ModelSource, class_name_of, compile_models
from modelica.bench import Bench

PART = """connector In = input Real; connector Out = output Real;
model Part
  parameter Real k = 2; input Real u = 1; In v = 3; input Real w[2] = {10, 20}; output Real y;
equation y = k * u + v + sum(w); end Part;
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
"""


def test_a_default_gives_way_only_where_the_input_is_supplied(models):
    bench = Bench(models["Supplied"]).run(1)
    assert [bench[name] for name in ("a.y", "b.y", "c.y")] == pytest.approx([53, 13, 39])
    assert Bench(models["Supplied"], parameters={"a.k": 1})["a.y"] == 38


@pytest.mark.parametrize("name", ["Surplus", "Inverse"])
def test_other_surplus_equations_are_still_refused(models, name):
    assert models[name].diagnostics[0].code == "modelica-unbalanced"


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
    assert [class_name_of(file) for file in uses] == ["Kit.Cell", "Loose"]
    with pytest.raises(InputError, match="defines no model"):
        class_name_of(tmp_path / "Kit/package.mo")
    text = "model Net Kit.Cell a; Loose b; output Real y = a.y * b.y; end Net;"
    sources = [
        ModelSource(Path("Net.mo"), text=text, uses=(*uses, more)) for more in (uses[0], tmp_path / "other/Loose.mo")
    ]
    model, clash = compile_models(sources).values()
    assert Bench(model)["y"] == 12
    assert "also defines Loose" in str(clash)
