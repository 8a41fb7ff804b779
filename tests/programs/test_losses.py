"""Results that a program loses as it runs, and the sound code that looks like each."""

import os
import shutil
import subprocess

import pytest

from luncosim_core.text import comparison
from programs.benches import IMPORTS, LOCKSTEP, bench, class_with, example, fault_of
from twins import problems, run

K, FILES = "double inputs:k = 3", "asset[] lunco:program:files = [@Duty.txt@]"
NUMPY = "import numpy as np"
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")


def summing(step, init="pass", start="pass"):
    hooks = f" def __init__(self): {init}\n def start(self): {start}\n def step(self, time, dt):\n  {step}\n"
    return f"{IMPORTS}class C:\n k = Parameter(1)\n e = State(0.0)\n{hooks}"


@pytest.mark.parametrize(
    ("source", "code"),
    [
        (summing("self.e += self.p * dt", "self.p = self.k", "self.p = 1"), "idle-input"),
        (summing("self.e += dt", "self.e = self.k", "self.e = 0"), "idle-input"),
        (summing("self.e = self.k * dt"), "python"),
        (summing("self.e = 0; self.e += dt * self.k / 2"), "python"),
        (summing("try: self.e += self.k * self.gain\n  except Exception: pass"), "python"),
        (summing("try: self.e += self.k * gain\n  except Exception: pass"), "python"),
    ],
)
def test_a_lost_value_is_refused(tmp_path, capsys, source, code):
    assert [it[0] for it in problems(capsys, bench(tmp_path, source, K), "--trust")] == [code]


@pytest.mark.parametrize(
    "source",
    [
        summing("self.e += self.p * dt", "self.p = self.k", "self.q = self.p; self.p = self.q"),
        summing("self.e += self.p * dt", "self.p = 0", "self.p = self.k"),
        summing("self.e = self.e + self.k * dt"),
        summing("self.e = self.k * (time + dt)"),
        summing("try: self.e += self.gain\n  except AttributeError: self.e += self.k * dt"),
        summing("self.e += self.k * dt; return {'e': self.e, 'note': 1}"),
    ],
)
def test_sound_sums_run(tmp_path, source):
    assert run(bench(tmp_path, source, K), 1, trust=True).ports["/P.e"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (class_with("self.y = 0", "return {'y': self.u}"), "returns a value for y"),
        (class_with("self.y = max(0, np.sqrt(0.5 - time))", before=NUMPY), "made a NaN"),
        (class_with("self.y = max(0, np.sqrt(0.5 - time))", before=f"{NUMPY}, os"), "made a NaN"),
        (class_with("self.y = os.path.exists('duty.txt')", before="import os"), "write Duty.txt"),
    ],
)
def test_a_loss_in_a_step_is_a_fault(tmp_path, source, words):
    code, _, message = fault_of(bench(tmp_path, source, FILES, files={"Duty.txt": "1"}))
    assert code == "python" and words in message


def test_a_nan_that_the_code_expects_is_no_fault(tmp_path):
    source = class_with("self.y = float(np.where(time < 0.5, np.sqrt(0.5 - time), 7))", before=NUMPY)
    assert run(bench(tmp_path, source), 1, trust=True).ports["/P.y"] == 7


def built(folder, source, *lines):
    files = {"heater.c": source, "Duty.txt": "1"}
    twin = bench(folder, "", LOCKSTEP, "double inputs:temperature = 270", *lines, files=files, name="heater")
    subprocess.run(["cc", "-o", "heater", "heater.c"], cwd=twin, check=True)
    return twin


@needs_cc
def test_a_separate_program_that_names_its_file_in_another_case_is_refused(tmp_path, capsys):
    twin = built(tmp_path, example("programs.md", "c") + 'const char *name = "duty.txt";', FILES)
    assert [it[0] for it in problems(capsys, twin, "--trust")] == ["program-files"]


@needs_cc
def test_an_old_program_is_known_whatever_the_times(tmp_path, capsys):
    source = example("programs.md", "c") + "int mark = 1;"
    twin = built(tmp_path, source)
    edited = source.replace("mark = 1", "mark = 2")
    for text, age, codes in (
        (source, 0, []),
        (f"{source} // a", 0, []),
        (edited, 0, ["program-outdated"]),
        (edited, 5, []),
    ):
        (twin / "heater.c").write_text(text)
        os.utime(twin / "heater.c", ((twin / "heater").stat().st_mtime - age,) * 2)
        assert [it[0] for it in problems(capsys, twin, "--trust")] == codes


def test_a_value_is_shown_apart_from_its_limit():
    assert comparison(4_000_000, "<=", 4_000_020) == "4e+06 <= 4.00002e+06"
    assert comparison(1 / 3, "<=", 1 / 3) == "0.3333 <= 0.3333"
