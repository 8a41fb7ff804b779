"""The scripts that measure conformance tell right from wrong."""

import subprocess
import sys
from pathlib import Path

import numpy as np

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SWITCHED = """model Switched
  Real x(start = 1, fixed = true);
  Real y = if time < 0.7 then 0 else 1;
equation
  der(x) = -x;
end Switched;
"""


def lines_of(script, *arguments):
    command = [sys.executable, BENCHMARKS / script, *arguments, "--jobs", "1"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def test_an_example_agrees_only_with_a_reference_that_is_right(tmp_path):
    (tmp_path / "Switched.mo").write_text(SWITCHED)
    references = {
        "Exact": (1, 0.7),
        "BarelyEarly": (1, 0.69999),
        "BarelyLate": (1, 0.70001),
        "Late": (1, 0.71),
        "Faster": (1.01, 0.7),
    }
    for name, (rate, switch) in references.items():
        grid = np.arange(2001) / 2000
        rows = [(t, 0) for t in (*grid[grid < switch], switch)] + [(t, 1) for t in (switch, *grid[grid > switch])]
        folder = tmp_path / name
        folder.mkdir()
        table = "".join(f"{t},{np.exp(-rate * t)},{y},0\n" for t, y in rows)
        (folder / f"{name}.csv").write_text('"time","x","y","der(x)"\n' + table)
        (folder / "comparisonSignals.txt").write_text("time\nx\ny\nder(x)\n")
        (folder / "creation.txt").write_text('modelName="Switched"\nmodelFile="../Switched.mo"\nInterval=0.0005\n')
    rows = [line.split() for line in lines_of("modelica_library.py", tmp_path, tmp_path, "--all")[1:6]]
    assert {row[6]: row[0] for row in rows} == {
        name: "DISAGREES" if name in ("Late", "Faster") else "agree" for name in references
    }
    assert {row[5] for row in rows} == {"2/3"}


def test_compliance_models_are_counted_by_what_becomes_of_them(tmp_path):
    bodies = {"Holds": 'assert(x < 2, "");', "FailsLate": 'assert(x < 0.99, "");', "Unknown": "y = 1;"}
    for name, body in bodies.items():
        for valid in "true", "false":
            (tmp_path / f"{name}_{valid}.mo").write_text(
                f"model {name}_{valid} Real x = time; equation {body} "
                f"annotation(TestCase(shouldPass = {valid}), experiment(StopTime = 1)); end {name}_{valid};"
            )
    lines = lines_of("modelica_compliance.py", tmp_path)
    assert "Of 3 valid: 1 WRONG, 1 right, 1 refused." in lines
    assert "Of 3 invalid: 1 faulted, 1 accepted, 1 refused." in lines
