"""The OpenModelica route. Each build takes a C compilation, so one model carries most of the checks."""

import os
import shutil

import numpy as np
import pytest

from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.headless import run_scene
from twins import prim, problems, program, samples, ticking, write_twin

pytest.importorskip("OMPython")
needs_omc = pytest.mark.skipif(
    not shutil.which("omc") or os.geteuid() == 0, reason="needs omc on PATH, and omc does not serve the root user"
)
COMPILER = 'uniform token lunco:program:compiler = "openmodelica"'
FILES = {
    "Parts/package.mo": "package Parts\nend Parts;",
    "Parts/Lag.mo": """\
        within Parts;
        model Lag "a \\"stiff\\" lag, in °C \\\\"
          parameter Real k = 1;
          input Real u;
          output Real x(start = 0, fixed = true);
        equation
          der(x) = k * (u - x);
        end Lag;""",
    "Plant.mo": """\
        model Plant
          parameter Real k = 2;
          input Real u(unit = "m");
          input Real bias(unit = "m") = 3 "added; u = 0 leaves only this";
          input Boolean on = true;
          output Real y = if on then u + bias else 0;
          Parts.Lag slow(k = k, u = y), fast(k = 1e5, u = y);
        equation
          assert(time < 1.25, "too late");
        end Plant;""",
}


def twin(folder, *lines, files=FILES):
    return write_twin(folder, ticking(0.1) + prim("W", program("Plant", "Plant.mo", COMPILER, *lines)), files)


@needs_omc
def test_a_model_is_built_once_and_stepped_with_error_control(tmp_path, capsys):
    said = []
    for k in (2, 5):
        scene = twin(tmp_path, "double inputs:u = 1", f"double inputs:k = {k}")
        ports = samples(run_scene(Launch(str(scene), 1, trust=True), progress=said.append))
        assert set(ports["/W/Plant.y"]) == {4}
        assert ports["/W/Plant.slow.x"] == pytest.approx(4 * (1 - np.exp(-k * ports["time"])), abs=2e-6)
        assert ports["/W/Plant.fast.x"][1:] == pytest.approx(4)
    assert sum("OpenModelica" in line for line in said) == 1
    late = run_scene(Launch(str(scene), 2, trust=True))
    assert late.status == "fault"
    assert "too late" in late.diagnostics[-1].message
    assert [code for code, *_ in problems(capsys, twin(tmp_path), "--trust")] == ["unconnected-input"]


@needs_omc
def test_an_error_points_into_the_source(tmp_path, capsys):
    files = FILES | {"Parts/Lag.mo": FILES["Parts/Lag.mo"].replace("(u - x)", "(u - z)")}
    found = problems(capsys, twin(tmp_path, files=files), "--trust")
    assert ("openmodelica", "Lag.mo", "der(x) = k * (u - z);") in found


@needs_omc
def test_calls_that_the_fmu_gets_wrong_are_refused(tmp_path, capsys):
    lines = 'when time > 1 then terminate("done"); end when;', "when u > 1 then reinit(x, 0); end when;"
    head = "model Plant\n  input Real u = 0;\n  Real x(start = 0, fixed = true);\nequation\n  der(x) = 1;"
    files = {"Plant.mo": "\n".join([head, *lines, "end Plant;"])}
    found = problems(capsys, twin(tmp_path, files=files), "--trust")
    assert sorted(found) == [("openmodelica", "Plant.mo", line) for line in lines]


def test_a_missing_omc_is_reported_at_the_prim(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [found[:2] for found in problems(capsys, twin(tmp_path), "--trust")] == [("missing-omc", "scene.usda")]


def test_an_omc_that_dies_is_reported_with_its_last_words(tmp_path, monkeypatch):
    omc = tmp_path / "omc"
    omc.write_text('#!/bin/sh\n[ "$1" = --version ] && exit 0\necho out of memory\nexit 9\n')
    omc.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(InputError, match=r"exited with status 9 while building Plant \(last messages: out of memory"):
        run_scene(Launch(str(twin(tmp_path)), 1, trust=True))


def test_units_are_checked_without_trust(tmp_path, capsys):
    model = 'model Plant\n  input Real u(unit = "m") = 1;\n  output Real y(unit = "s");\nequation\n  y = u;\nend Plant;'
    found = problems(capsys, twin(tmp_path, files={"Plant.mo": model}))
    assert sorted(code for code, *_ in found) == ["equation-units", "untrusted"]
