"""A value is dead only if very different ones change no output."""

from functools import partial
from types import SimpleNamespace

import pytest

from luncosim_runtime.study.bench import Bench
from programs.benches import CASE, IMPORTS, ISOLATED, LOCKSTEP, SAMPLED, bench
from twins import command

SHELL = """#!/bin/sh
printf 'lockstep 2\\nparameter k 1 1\\noutput energy J\\nready\\n'
while read -r _ n k; do [ $n = 0 ] && k0=${k#k=}; printf 'done %s energy=%.16e\\n' "$n" "VALUE"; done
"""
K, U = "double inputs:k = 3", "double inputs:u = 300"
ENVIRONMENT = 'string lunco:program:environment = "{}"'.format


@pytest.fixture(autouse=True)
def _no_wait(monkeypatch):
    monkeypatch.setattr("luncosim_runtime.kinds.repeated._COARSE_S", -1)


def python(*lines):
    ports = "    k = Parameter(1)\n    u = Input(default=1)\n    energy = Output('J')\n"
    body = "".join(f"        {it}\n" for it in lines)
    return f"{IMPORTS}OFF = False\nclass C:\n{ports}    def step(self, time, dt):\n{body}"


def shell(value):
    return SHELL.replace("VALUE", value)


CASES = {
    "behind a flag": (python("self.energy = self.k if OFF else self.u"), [K, U], "k"),
    "the same, apart": (python("self.energy = self.u if OFF else self.k"), [K, U, ISOLATED], "u"),
    "a threshold": (python("self.energy = 5 if time < self.k else 0"), [K], ""),
    "a heater that stays off": (python("self.energy = self.k * (self.u < 280)"), [K, U], ""),
    "only late": (python("self.energy = self.k * (time > 15)"), [K], ""),
    "a rate": (python("self.energy = self.u - (self.old if dt else self.u)", "self.old = self.u"), [U], ""),
    "ignored at its default": (shell("1"), ["double inputs:k = 1"], "k"),
    "used": (shell("$k0"), [K], ""),
    "excused": (shell("1"), [K, 'string lunco:program:unexercised = "k"'], ""),
    "a misnamed variable": (shell("${DUTY:-1}"), [ENVIRONMENT("DUYT=2")], "DUYT"),
    "a library's variable": (shell("${DUTY:-1}"), [ENVIRONMENT("DUTY=1 OMP_NUM_THREADS=2")], ""),
    "notes": (shell("1"), ["asset[] lunco:program:files = [@NOTES.md@]"], ""),
}


@pytest.mark.parametrize(("source", "lines", "dead"), CASES.values(), ids=CASES)
def test_what_the_prim_gives_must_act(tmp_path, capsys, source, lines, dead):
    name, lines = ("p", [LOCKSTEP, *lines]) if source.startswith("#!") else ("p.py", lines)
    case = CASE["v.verify.yaml"].replace("until: 2", "until: 20" if "15" in source else "until: 2")
    files = CASE | {"v.verify.yaml": case, "NOTES.md": "notes"}
    twin = bench(tmp_path, source, SAMPLED, *lines, name=name, files=files)
    code, report = command(capsys, "verify", twin, "--trust", "--jobs", 1)
    assert (code, f"did not exercise {dead}:" in str(report)) == (bool(dead), bool(dead)), report


@pytest.mark.parametrize("is_dead", [True, False])
def test_a_study_of_a_dead_value_shows_nothing(tmp_path, capsys, monkeypatch, is_dead):
    def in_this_process(job, _count):
        return SimpleNamespace(run=partial(map, Bench(job).run), close=lambda: None)

    monkeypatch.setattr("luncosim_tui.cli.study.LocalWorkers", in_this_process)
    study = "case: P::V\nvary:\n  /P.inputs:k: {grid: [1, 2]}\n  /P.inputs:u: {grid: [1, 2]}\n"
    source = python(f"self.energy = self.u * (self.k if OFF == {is_dead} else 1)")
    twin = bench(tmp_path, source, SAMPLED, K, U, files=CASE | {"a.study.yaml": study})
    code, report = command(capsys, "study", twin / "a.study.yaml", "--trust", "--jobs", 1)
    assert (code, "did not exercise k:" in str(report)) == (is_dead, is_dead), report
    assert report["requirements"][0]["passes"] == (0 if is_dead else 4)
