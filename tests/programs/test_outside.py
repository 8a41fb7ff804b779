"""What a program takes from outside its Twin: files, modules and the environment."""

from functools import partial
from types import SimpleNamespace

import pytest

from luncosim_core.build import package_digest
from luncosim_runtime.study.bench import Bench
from programs.benches import CASE, LOCKSTEP, SAMPLED, bench, class_with, fault_of
from twins import command, run

ENERGY = 'double outputs:energy (customData = {string unit = "J"})'
SHELL = """#!/bin/sh
printf 'lockstep 2\\noutput energy J\\nready\\n'
while read -r _ n _; do printf 'done %s energy=%.16e\\n' "$n" "VALUE"; done
"""


@pytest.fixture(autouse=True)
def _no_wait(monkeypatch):
    monkeypatch.setattr("luncosim_runtime.kinds.repeated._COARSE_S", -1)


def status(capsys, twin):
    package_digest.cache_clear()
    return command(capsys, "coverage", twin)[1]["requirements"][0]["status"]


def test_evidence_follows_what_python_reads_there(tmp_path, capsys, monkeypatch):
    for name in "site", "tables":
        (tmp_path / name).mkdir()
    files = {"site/first.py": "import second\n", "site/second.py": "", "gain": "1"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=":")
    source = f"""import first, os, tempfile
with tempfile.TemporaryDirectory() as own: open(own + '/a', 'w').close(); open(own + '/a').close()
os.path.exists('{tmp_path}/later'); os.listdir('{tmp_path}/tables')
outputs['energy'] = int(open('{tmp_path}/gain').read())"""
    twin = bench(tmp_path / "twin", source, ENERGY, SAMPLED, files=CASE)
    assert command(capsys, "verify", twin, "--trust", "--jobs", 1)[0] == 0
    for name in "site/second.py", "gain", "later", "tables/new":
        assert status(capsys, twin) == "pass"
        (tmp_path / name).write_text("5")
        assert status(capsys, twin) == "stale"
        (tmp_path / name).write_text(files[name]) if name in files else (tmp_path / name).unlink()


def test_a_file_that_a_separate_program_names_there_counts_in_evidence_and_studies(tmp_path, capsys, monkeypatch):
    def in_this_process(job, _count):
        return SimpleNamespace(run=partial(map, Bench(job).run), close=lambda: None)

    monkeypatch.setattr("luncosim_tui.cli.study.LocalWorkers", in_this_process)
    (gain := tmp_path / "gain").write_text("1")
    files = CASE | {"a.study.yaml": "case: P::V\nruns: 1\ntiming: 0\n"}
    twin = bench(tmp_path / "twin", SHELL.replace("VALUE", f"$(cat {gain})"), LOCKSTEP, SAMPLED, name="p", files=files)
    study = "study", twin / "a.study.yaml", "--trust", "--jobs", 1
    assert (command(capsys, "verify", twin, "--trust", "--jobs", 1)[0], command(capsys, *study)[0]) == (0, 0)
    gain.write_text("900")
    assert (status(capsys, twin), command(capsys, *study)[0]) == ("stale", 1)


@pytest.mark.parametrize(
    ("name", "source", "line"),
    [
        ("p.py", "import os\noutputs['energy'] = int(os.getenv('DUTY', '1'))", ENERGY),
        ("p", SHELL.replace("VALUE", "${DUTY:-1}"), LOCKSTEP),
    ],
)
def test_the_environment_is_the_scenes(tmp_path, monkeypatch, name, source, line):
    monkeypatch.setenv("DUTY", "900")
    for given, energy, codes in ("", 1, ["program-environment"]), ("A='b c' DUTY=5", 5, []):
        twin = bench(tmp_path / str(energy), source, line, f'string lunco:program:environment = "{given}"', name=name)
        outcome = run(twin, 0.1, trust=True)
        assert (outcome.ports["/P.energy"], [it.code for it in outcome.diagnostics]) == (energy, codes)


NAN = "d = math.inf * self.u; d -= d"


@pytest.mark.parametrize("value", ["max(0.0, d)", "min(it for it in (1, d))", "1 if d > 0 else 0", "0 < d <= 1"])
def test_a_nan_that_is_compared_is_a_fault(tmp_path, value):
    _, line, message = fault_of(bench(tmp_path, class_with(NAN, f"self.y = {value}", before="import math")))
    assert value in line and "compared a NaN" in message


@pytest.mark.parametrize("value", ["7 if d > 0 or math.isnan(d) else 0", "min(math.inf, max([7, self.u]))"])
def test_one_that_is_tested_or_left_alone_is_none(tmp_path, value):
    twin = bench(tmp_path, class_with(NAN, f"self.y = {value}", before="import math"))
    assert run(twin, 0.1, trust=True).ports["/P.y"] == 7
