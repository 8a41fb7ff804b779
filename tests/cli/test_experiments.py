"""A Modelica model that runs with no scene."""

import csv
import math
from pathlib import Path

import pytest

from luncosim_tui.cli import main
from twins import command, problems, program, samples, write_twin
from twins import run as run_scene

DECAY = """model Decay
  parameter Real k(unit = "1/s") = 0.5;
  parameter Integer n = 2;
  parameter Real x0[n](each unit = "m") = fill(1, n);
  input Real u(unit = "m/s") = 0;
  output Real x[n](each unit = "m", start = x0, each fixed = true);
equation
  for i in 1:n loop
    der(x[i]) = -k * x[i] + u;
  end for;
  annotation(experiment(StopTime = 4, Interval = 0.3, Tolerance = 1e-8));
end Decay;
"""
LATE = """model Late
  Real x(start = 0, fixed = true);
equation
  der(x) = 2;
  annotation(experiment(StartTime = 10, StopTime = 14, Interval = 1));
end Late;
"""
GAIN = "model Gain\n  input Real u;\n  output Real y;\nequation\n  y = 3 * u;\nend Gain;\n"
LIBRARY = {
    "Lib 1.0/package.mo": "package Lib\n  constant Real c = 7;\nend Lib;\n",
    "Lib 1.0/Examples/package.mo": "within Lib;\npackage Examples\n  package Inner\n    model Deep\n"
    "      output Real y = Lib.c + 1;\n    end Deep;\n  end Inner;\nend Examples;\n",
    "Lib 1.0/Examples/One.mo": "within Lib.Examples;\nmodel One\n  output Real y = Lib.c * Other.two;\nend One;\n",
    "Other.mo": "package Other\n  constant Real two = 2;\nend Other;\n",
    "Swap.mo": "package Swap\n  partial model Frame\n    replaceable model Law = Low;\n    output Real y = law.k;\n"
    "    Law law;\n  end Frame;\n  model Low\n    constant Real k = 3;\n  end Low;\n  model High = Low(k = 9);\n"
    "  model 'Case 1'\n    extends Frame(redeclare model Law = High);\n  end 'Case 1';\nend Swap;\n",
    "Pair.mo": "model A\n  output Real y = 1;\nend A;\nmodel B\n  output Real y = 2;\nend B;\n",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name, text in {"Decay.mo": DECAY, "Late.mo": LATE, "Gain.mo": GAIN, **LIBRARY}.items():
        (file := tmp_path / "my modèles" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    monkeypatch.chdir(tmp_path / "my modèles")


def refusal(capsys, *words):
    code, report = command(capsys, *words)
    assert code == 2
    return "\n".join(f"{it.get('file', '')}: {it['message']}" for it in report["diagnostics"])


def test_the_annotation_gives_the_end_and_the_last_sample_is_on_it():
    outcome = run_scene("Decay.mo")
    columns = samples(outcome)
    assert (outcome.sim_time, outcome.ticks, outcome.what_if) == (4, 14, False)
    assert columns["/Model.x[1]"] == pytest.approx([math.exp(-0.5 * time) for time in columns["time"]], rel=1e-7)


def test_without_an_annotation_it_takes_500_samples_of_one_second(capsys):
    _, report = command(capsys, "run", "Gain.mo", "--set", "u=2")
    assert (report["sim_time"], report["ticks"], report["ports"]["/Model.y"]) == (1, 500, 6)


def test_the_times_can_be_changed(capsys):
    changes = "--set", "experiment.StopTime=0.2 min", "--set", "experiment.Interval=500 ms"
    assert command(capsys, "run", "Late.mo", *changes)[1]["ticks"] == 4
    assert command(capsys, "run", "Late.mo", "--until", 7)[1]["ports"]["/Model.x"] == pytest.approx(14)


def test_values_are_converted_and_may_reshape_the_model_and_the_record_replays(capsys):
    values = "n=3", "x0[3]=2 km", "k=15 1/min", "u=3.6 km/h"
    _, report = command(capsys, "run", "Decay.mo", *(f"--set={value}" for value in values))
    assert report["ports"]["/Model.x[3]"] == pytest.approx(4 + 1996 * math.exp(-1), rel=1e-7)
    Path("Decay.mo").unlink()
    assert command(capsys, "replay", report["record"])[1]["matches"]


@pytest.mark.parametrize(
    ("value", "told"),
    [
        ("kk=1", "--set kk: Decay has no parameter or input kk; did you mean k?"),
        ("x=1", "Decay computes x"),
        ("x0=1", "set each element, such as x0[1]"),
        ("x0[3]=1", "has no parameter or input x0[3]"),
        ("u=3 kg", "kg does not convert to m/s"),
        ("k=fast", "not a finite number"),
        ("k=1e999", "not a finite number"),
        ("experiment.StopTime=-1", "would run from 0 s to -1 s"),
        ("experiment.Tolerance=0", "make it positive"),
    ],
)
def test_a_bad_value_is_refused_with_advice(capsys, value, told):
    assert told in refusal(capsys, "run", "Decay.mo", "--set", value)
    assert told in refusal(capsys, "check", "Decay.mo", "--set", value)


def test_an_input_with_no_value_stops_a_run_but_not_a_check(capsys):
    assert "pass --set u=VALUE" in refusal(capsys, "run", "Gain.mo")
    assert problems(capsys, "Gain.mo") == []


def test_what_is_printed_and_exported_is_in_the_models_time(capsys):
    assert main(["run", "Late.mo", "--out", "late.lunrec"]) == 0
    assert capsys.readouterr().out.startswith("Late at time = 14 s\n  x  8\n")
    assert main(["resume", "late.lunrec", "--until", "5", "--out", "on.lunrec"]) == 0
    assert main(["export", "on.lunrec", "--out", "late.csv"]) == 0
    rows = list(csv.DictReader(Path("late.csv").read_text().splitlines()))
    assert [float(row["time [s]"]) for row in rows] == [10, 11, 12, 13, 14, 15]


@pytest.mark.parametrize(
    ("words", "y"),
    [
        (["Pair.mo", "--model", "B"], 2),
        (["Lib 1.0/Examples/One.mo"], 14),
        (["Lib 1.0", "--model", "Examples.One"], 14),
        (["Lib 1.0/Examples", "--model", "Lib.Examples.One"], 14),
        (["Lib.Examples.One"], 14),
        (["--model", "Lib.Examples.Inner.Deep"], 8),
        (["Lib 1.0/Examples/package.mo", "--model", "Deep"], 8),
    ],
)
def test_a_model_is_picked_from_a_file_or_a_package(capsys, words, y):
    _, report = command(capsys, "run", *words)
    assert report["ports"]["/Model.y"] == y
    assert report["name"] == Path(words[-1]).name.removesuffix(".mo").rpartition(".")[2]
    assert command(capsys, "replay", report["record"])[1]["matches"]


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["Pair.mo"], "pick one of A, B with --model"),
        (["Swap.mo"], "pick one of Low, High, 'Case 1' with --model"),
        (["Lib.Examples"], "pick one of One, Inner.Deep with --model"),
        (["Lib.Examples.Onee"], "did you mean One?"),
        (["Libb.Examples.One"], "did you mean Lib?"),
        (["Decay.mo", "--variant", "/A:b=c"], "has no variants"),
    ],
)
def test_a_choice_that_is_not_one_model_is_refused(capsys, words, told):
    assert told in refusal(capsys, "run", *words)


def test_a_quoted_name_is_picked(capsys):
    assert command(capsys, "run", "Swap.mo", "--model", "'Case 1'")[1]["ports"]["/Model.y"] == 9


def test_a_value_that_makes_another_structural_takes_both(capsys):
    Path("Nested.mo").write_text(
        "model Nested parameter Boolean on = false; parameter Integer n = 1; output Real y = time * n;\n"
        "  model Bank parameter Integer size; Real each_one[size] = 1:size; end Bank; Bank bank(size = n) if on;\n"
        "end Nested;"
    )
    ports = command(capsys, "run", "Nested.mo", "--set", "on=true", "--set", "n=3")[1]["ports"]
    assert (ports["/Model.y"], ports["/Model.bank.each_one[3]"]) == (3, 3)


def test_a_model_in_a_twin_sees_its_paths_and_none_of_its_requirements(capsys, tmp_path):
    files = {
        "twin.toml": 'name = "t"\nversion = "1"\n[modelica]\npaths = ["lib"]\n',
        "lib/Other.mo": LIBRARY["Other.mo"],
        "models/M.mo": "model M\n  output Real y = Other.two;\nend M;\n",
        "broken.sysml": "package {{",
    }
    code, report = command(capsys, "run", write_twin(tmp_path / "twin", "", files) / "models/M.mo")
    assert (code, report["ports"], report["diagnostics"]) == (0, {"/Model.y": 2}, [])
    assert command(capsys, "replay", report["record"])[1]["matches"]


@pytest.mark.parametrize(
    ("model", "line", "is_refused"),
    [
        ("Late", "", True),
        ("Late", "double lunco:program:startTime = 9", True),
        ("Late", "float lunco:program:startTime = 10", False),
        ("Decay", "double lunco:program:startTime = 10", True),
    ],
)
def test_a_scene_must_accept_its_models_start_time(capsys, tmp_path, model, line, is_refused):
    twin = write_twin(tmp_path / "twin", program("P", f"{model}.mo", line), {"Late.mo": LATE, "Decay.mo": DECAY})
    assert problems(capsys, twin) == [("start-time", "scene.usda", 'def Scope "P" (')] * is_refused


def test_a_sample_that_is_due_at_the_stop_time_is_taken(tmp_path, capsys):
    counter = "output Integer n(start = 0, fixed = true); equation when sample(1, 1) then n = pre(n) + 1; end when;"
    (tmp_path / "M.mo").write_text(f"model M {counter} annotation(experiment(StopTime = 10)); end M;")
    assert command(capsys, "run", tmp_path / "M.mo")[1]["ports"]["/Model.n"] == 10


def test_no_offset_is_added_to_what_may_be_a_difference(tmp_path, capsys):
    levels = 'parameter Real T0(unit="K") = 290, dT(unit="K") = 2; output Real y(unit="K");'
    (model := tmp_path / "Band.mo").write_text(f"model Band {levels} equation y = T0 + dT; end Band;")
    assert "write 5 for a difference, or 278.15 for a level" in refusal(capsys, "run", model, "--set", "dT=5 degC")
    ports = command(capsys, "run", model, "--set", "T0=20 degC", "--set", "dT=5 K")[1]["ports"]
    assert [value for name, value in ports.items() if name.endswith("y")] == [pytest.approx(298.15)]


def test_nor_to_a_band_in_celsius_or_a_wide_one_in_kelvins(tmp_path, capsys):
    parts = 'parameter Real band(unit="degC") = 2, Ts(unit="degC") = 20, dT(unit="K") = 150;'
    (model := tmp_path / "Band.mo").write_text(f"model Band {parts} output Real y = Ts + band, z = dT; end Band;")
    for typed in ("band=5 K", "band=9 degF", "dT=5 degC"):
        assert "write 5 for a difference" in refusal(capsys, "run", model, "--set", typed)
    assert command(capsys, "run", model, "--set", "Ts=300 K")[1]["ports"]["/Model.y"] == pytest.approx(28.85)


def test_nor_to_a_structural_parameter(tmp_path, capsys):
    parts = 'parameter Real band(unit="K") = 2; Real x[integer(band)] = fill(1, integer(band)); output Real y = sum(x);'
    (model := tmp_path / "Band.mo").write_text(f"model Band {parts} end Band;")
    assert "write 5 for a difference" in refusal(capsys, "run", model, "--set", "band=5 degC")
    assert command(capsys, "run", model, "--set", "band=5 K")[1]["ports"]["/Model.y"] == 5
