"""Python programs that are classes."""

import shutil

import pytest

from luncosim_core.launch import Launch
from luncosim_core.studies import StudyJob, Trial
from luncosim_runtime.cosim.saving import CannotSaveError
from luncosim_runtime.record.reader import Record
from luncosim_runtime.study.bench import Bench
from programs.benches import CASE, IMPORTS, ISOLATED, bench, branches, class_with, example, fault_of
from twins import command, problems, program, run, samples, wire

HEATER, COLD = example("programs.md", "python"), "double inputs:temperature = 270"
EITHER_PLACE = pytest.mark.parametrize("place", ["", ISOLATED], ids=["within", "apart"])
THREAD = "import threading; (it := threading.Thread(target=lambda: 1 / 0)).start(); it.join()"
QUICK = "double lunco:program:timeout = 0.3"


@EITHER_PLACE
def test_the_manuals_class_takes_parameters_and_converted_units(tmp_path, place):
    sensor = 'def Scope "S"\n{\ndouble outputs:t = -3 (customData = {string unit = "degC"})\n}\n'
    lines = wire("inputs:temperature", "/S.outputs:t"), "double inputs:power = 150", place
    ports = run(bench(tmp_path, HEATER, *lines, others=sensor), 2, trust=True).ports
    assert [ports[f"/P.{it}"] for it in ("temperature", "watts", "energy")] == pytest.approx([270.15, 150, 300])


def test_outputs_show_at_the_end_of_each_period(tmp_path):
    source = class_with("self.y = time + dt") + "    def start(self):\n        self.y = -1\n"
    shown = samples(run(bench(tmp_path, source, "double lunco:program:communicationPeriod = 0.3"), 0.7, trust=True))
    assert shown["/P.y"] == pytest.approx([-1, -1, -1, 0.3, 0.3, 0.3, 0.6, 0.6])


@pytest.mark.parametrize(
    ("discrete", "period", "joules"), [(False, 0.5, 1.25), (True, 0.5, 1), (False, 0.1, 1.05), (True, 0.1, 1)]
)
def test_between_steps_an_output_moves_or_holds(tmp_path, discrete, period, joules):
    """It is first 1 W at 1 s, and the case ends at 2 s."""
    source = class_with("self.y = time + dt > 0.95").replace("Output()", f"Output('W', {discrete=})")
    files = CASE | {"v.verify.yaml": CASE["v.verify.yaml"].replace("P.energy", "P.y, take: integral")}
    twin = bench(tmp_path, source, f"double lunco:program:communicationPeriod = {period}", files=files)
    assert run(twin, trust=True).requirements[0].margin == pytest.approx(500 - joules, abs=1e-6)


@pytest.mark.parametrize("name", ["p.py", "p"])
def test_nothing_runs_without_trust(tmp_path, capsys, name):
    source = f"#!/bin/sh\ntouch {tmp_path}/ran" if name == "p" else f"open({str(tmp_path / 'ran')!r}, 'w')"
    lines = ['token lunco:program:protocol = "lockstep"'] * (name == "p")
    twin = bench(tmp_path / "twin", source, *lines, files=CASE, name=name)
    for words in (["check"], ["run"], ["verify"], ["test"], ["run", "--allow", "unknown-input"]):
        code, report = command(capsys, *words, twin)
        assert code == 2
        assert words == ["test"] or "their wires are not checked" in report["diagnostics"][0]["message"]
    assert not (tmp_path / "ran").exists()
    command(capsys, "check", twin, "--trust")
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("source", "line", "refusal"),
    [
        (HEATER, wire("inputs:temprature", "/P.outputs:watts"), ("unknown-input", "scene.usda")),
        (HEATER, wire("inputs:temperature", "/P.outputs:watts"), ("unit-mismatch", "scene.usda")),
        (HEATER, f"{COLD}\ndouble outputs:wats", ("missing-port", "scene.usda")),
        (HEATER, "", ("unconnected-input", "scene.usda")),
        (HEATER, 'token info:sourceAsset:subIdentifier = "Heatr"', ("python", "p.py")),
        (HEATER + "class Other(Heater): pass", COLD, ("python", "p.py")),
        (HEATER.replace("time, dt", "dt"), COLD, ("python", "p.py")),
        (HEATER.replace('200, "W"', '"W", 200'), COLD, ("python", "p.py")),
        (HEATER + "  def (", COLD, ("python", "p.py")),
        (HEATER + "return 1", COLD, ("python", "p.py")),
        (HEATER + "import not_installed", COLD, ("python", "p.py")),
        (HEATER + "while True: pass", QUICK, ("program-timeout", "p.py")),
        ("", "", ("python", "p.py")),
    ],
)
def test_a_mistake_is_refused_at_its_line(tmp_path, capsys, source, line, refusal):
    assert [it[:2] for it in problems(capsys, bench(tmp_path, source, line), "--trust")] == [refusal]


@pytest.mark.parametrize(
    ("later", "code", "line", "words"),
    [
        ("self.y = 1 / 0", "python", "if time > 0.25: self.y = 1 / 0", "raised ZeroDivisionError"),
        ("self.yy = 1", "python", "def step(self, time, dt):", "did you mean y?"),
        ("del self.y", "python", "def step(self, time, dt):", "did not set self.y"),
        ("self.y = '3'", "python", "y = Output()", "set y to '3'"),
        ("import numpy; self.y = numpy.emath.sqrt(-1)", "python", "y = Output()", "one real number"),
        ("self.y = None", "python", "y = Output()", "set y to None"),
        ("self.y = float('nan')", "non-finite", "y = Output()", "is not a finite number"),
        ("raise SystemExit(4)", "python", "if time > 0.25: raise SystemExit(4)", "called exit(4)"),
        ("import sys; sys.exit(0)", "python", "if time > 0.25: import sys; sys.exit(0)", "called exit(0)"),
        (
            "[0 for _ in iter(int, 1) if 0]",
            "program-timeout",
            "if time > 0.25: [0 for _ in iter(int, 1) if 0]",
            "0.3 s",
        ),
        ("import time as t; t.sleep(99)", "program-timeout", "uniform asset info:sourceAsset = @p.py@", "0.3 s"),
        ("import os; os._exit(3)", "program-crash", "uniform asset info:sourceAsset = @p.py@", "with status 3"),
        ("import ctypes; ctypes.string_at(0)", "program-crash", "uniform asset info:sourceAsset = @p.py@", "crashed"),
        (THREAD, "python", f"if time > 0.25: {THREAD}", "ZeroDivisionError"),
        ("open('scene.usda')", "python", "if time > 0.25: open('scene.usda')", "lunco:program:files"),
    ],
)
def test_a_program_that_goes_wrong_is_a_located_fault(tmp_path, later, code, line, words):
    limit = QUICK * (code == "program-timeout")
    found = fault_of(bench(tmp_path, class_with("self.y = 0", f"if time > 0.25: {later}"), limit))
    assert found[:2] == (code, line) and words in found[2] and found[2].startswith("fault in /P")


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["pass"], "did not set self.y"),
        (["if time < 0.25: self.y = 1"], "did not set self.y"),
        (["self.y += 1"], "declare what must last as a State"),
        (["self.y = 1 / dt"], "start(self)"),
    ],
)
def test_an_output_is_never_silently_stale(tmp_path, lines, words):
    assert words in fault_of(bench(tmp_path, class_with(*lines)))[2]


@pytest.mark.parametrize("before", ["", "import os; os.write(1, b'{')"], ids=["within", "apart"])
def test_printing_goes_to_the_log_as_text(tmp_path, capfd, before):
    twin = bench(tmp_path, class_with("self.y = 1", "print('at', time, '\\x1b[2J')", before=before))
    code, report = command(capfd, "run", twin, "--until", "0.2", "--trust")
    with Record(tmp_path / report["record"]) as record:
        assert (code, [line.text for line in record.each_log_line()]) == (
            0,
            [rf"at {it} \x1b[2J" for it in (0.0, 0.0, 0.1)],
        )


@EITHER_PLACE
def test_instances_and_runs_share_no_state(tmp_path, place):
    lines = "counts.n += 1", "C.seen.append(1)", "self.y = counts.n + len(C.seen) + random.random()"
    source = class_with(*lines, before="import random\nfrom kit import counts") + "    seen = []\n"
    files = {"kit/counts.py": "from .first import n", "kit/first.py": "n = 0"}
    twin = bench(tmp_path, source, place, others=program("Q", "p.py", place), files=files)
    first, again, other = (run(twin, 1, trust=True, seed=seed).ports for seed in (1, 1, 2))
    assert first == again != other and first["/P.y"] != first["/Q.y"]
    assert int(first["/P.y"]) == int(first["/Q.y"]) == 22


def test_what_it_imports_and_reads_is_evidence_and_is_replayed(tmp_path, capsys):
    source = HEATER.replace("200", "RATED * float(open('data/share.txt').read())")
    files = CASE | {"rating.py": "import math\nRATED = 400", "data/share.txt": "0.5", "unused.py": "1"}
    listed = "asset[] lunco:program:files = [@data/share.txt@]"
    twin = bench(tmp_path / "twin", "from rating import RATED\n" + source, COLD, listed, files=files)
    code, report = command(capsys, "verify", twin, "--trust")
    assert (code, report["requirements"][0]["margin"]) == (0, pytest.approx(100))
    for name, status in {
        "unused.py": "pass",
        "rating.py": "stale",
        "data/share.txt": "stale",
        "math.py": "stale",
    }.items():
        before = (twin / name).read_bytes() if name in files else None
        (twin / name).write_text("0.25")
        assert command(capsys, "coverage", twin)[1]["requirements"][0]["status"] == status, name
        (twin / name).write_bytes(before) if before else (twin / name).unlink()
    record = shutil.copy(run(twin, trust=True).record, tmp_path)
    shutil.rmtree(twin)
    assert [command(capsys, "replay", record, *trust)[0] for trust in ([], ["--trust"])] == [2, 0]


@pytest.mark.parametrize(("sampled", "status"), [("false", "inconclusive"), ("true", "pass")])
def test_code_that_counts_steps_passes_only_as_a_sampled_design(tmp_path, capsys, sampled, status):
    source = HEATER.replace("self.power * dt", "self.power * 0.1")
    twin = bench(tmp_path, source, COLD, f"bool lunco:program:sampled = {sampled}", files=CASE)
    assert command(capsys, "verify", twin, "--trust")[1]["requirements"][0]["status"] == status


def test_a_study_varies_its_parameters(tmp_path):
    trials = Bench(StudyJob(Launch(str(bench(tmp_path, HEATER, COLD, files=CASE)), trust=True), "P::V"))
    results = (trials.run(Trial(1, values={"/P.inputs:power": watts})) for watts in ("100", "300", "100"))
    assert [it.requirements[0].margin for it in results] == pytest.approx([300, -100, 300])


FILTER = f"""{IMPORTS}
from __future__ import annotations
import random
from collections import deque, namedtuple
from dataclasses import dataclass
from enum import Enum
import numpy as np

Pair = namedtuple("Pair", "a b")
class Mode(Enum):
    ON = 1

@dataclass
class Gains:
    k: float = 0.5

class Filter:
    y = Output()
    n = State(0)
    x = State(np.zeros(2))
    past = State(deque(maxlen=3))
    calls = 0

    def __init__(self):
        self.gains, self.pair, self.total, self.draw = Gains(), Pair(1, Mode.ON), 0, random.gauss

    @property
    def gain(self):
        return self.gains.k

    def start(self):
        super().__init__()
        self.y = 0

    def step(self, time, dt, memo=[]):
        self.n += 1
        self.x += self.gain * self.draw(0, 1)
        self.past.append(self.x[0])
        self.y = sum(self.past)
""".removeprefix(IMPORTS).replace("import random\n", "import random\n" + IMPORTS)


@pytest.mark.parametrize(("place", "stepped_again"), [("", 0), (ISOLATED, 1)])
def test_a_branch_goes_on_as_the_run_does(tmp_path, place, stepped_again):
    whole, branch, replayed = branches(bench(tmp_path, FILTER, "double lunco:program:communicationPeriod = 0.2", place))
    assert (branch, replayed, whole["/P.n"]) == (whole, stepped_again, 8)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("self.n += 1", "self.total += 1"),
        ("self.n += 1", "self.gains.k += 1"),
        ("self.n += 1", "Filter.calls += 1"),
        ("self.n += 1", "memo.append(1)"),
        ("self.n += 1", "global last; last = time"),
        ("self.y = 0", "self.y, self.steps = 0, (it for it in range(9))"),
        ("self.y = 0", "self.y, self.view = 0, self.x[:0]; self.same = self.past"),
        ("self.y = sum(self.past)", "self.y = 0; self.past.append(Gains())"),
    ],
)
def test_state_that_is_not_declared_is_never_left_behind(tmp_path, old, new):
    with pytest.raises(CannotSaveError):
        branches(bench(tmp_path, FILTER.replace(old, f"{old}; {new}" if "self.n" in old else new)))


@pytest.mark.parametrize("change", ["pass", "self.gains.k += 1"])
def test_a_record_is_resumed_to_the_same_bits_whatever_was_declared(tmp_path, capsys, change):
    whole = run(bench(tmp_path, FILTER.replace("self.n += 1", f"self.n += 1; {change}")), 500, trust=True)
    code, branch = command(capsys, "resume", whole.record, "--at", "480", "--trust")
    assert (code, branch["digest"]) == (0, whole.digest)
