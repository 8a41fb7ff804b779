"""Mistakes in a program that would leave a plausible number, and the sound code that looks most like each."""

import os
import shutil
import subprocess

import pytest

from programs.benches import CASE, IMPORTS, LOCKSTEP, SAMPLED, bench, branches, example, fault_of
from twins import command, problems, run

GIVEN = "double inputs:power = 150"
USE = "self.energy += self.power * dt"
FIXED = "self.energy += 100 * dt"
LAW = "class Law:\n def __init__(self, power): self.power = power\n def of(self, x): return %s"
RECORD = "from dataclasses import dataclass\n@dataclass\nclass Law:\n a: float\n b: float"


def heater(step=USE, more="", before="", head="class H:"):
    declared = "    power = Parameter(100, 'W')\n    u = Input(default=1)\n    energy = State(0.0, 'J')\n"
    methods = "".join(f"    {line}\n" for line in more.split("\n"))
    body = "".join(f"        {line}\n" for line in step.split("\n"))
    return f"{IMPORTS}{before}\n{head}\n{declared}{methods}    def step(self, time, dt):\n{body}"


@pytest.mark.parametrize(
    "source",
    [
        heater(FIXED),
        heater(f"print(f'{{self.power}} W')\n{FIXED}"),
        heater(f"watts = np.clip(self.power, 0, 1)\n{FIXED}", before="import numpy as np"),
        heater(f"log(self)\n{FIXED}", before="import os\ndef log(it): pass"),
        heater(f"watts = self.power * 2\n{FIXED}"),
        heater("self.energy += draw(dt, self.power)", before="def draw(dt, watts): return 100 * dt"),
        heater(FIXED, "def __init__(self): self.gain = max(self.power, 0)"),
        heater(FIXED, "def watts(self): return self.power"),
        heater("self.energy += np.power(10, 2) * dt", before="import numpy as np"),
        heater("self.energy += self.table.power * dt", "table = Table()", "class Table: power = 1"),
        heater(FIXED, before=f"class B:\n    def step(self, time, dt): {USE}", head="class H(B):") + "del B",
        'power = inputs["power"]\npower = 100\noutputs["energy"] = power',
        'power = inputs.get("power", 1)\nwatts = 2 * power\noutputs["energy"] = 100',
        'def f(): return g()\ndef g(): return inputs["power"]\noutputs["energy"] = 100',
        'class A:\n def f(self): return inputs["power"]\na = A()\noutputs["energy"] = 100',
        'class A: pass\na = A()\na.power = inputs["power"]\noutputs["energy"] = 100',
        'a = {"p": inputs["power"], "k": 1}\na["q"] = inputs["power"]\noutputs["energy"] = a["k"]',
        'outputs["energy"] = inputs["power"]\noutputs["energy"] = 100',
        heater(f"if False: {USE}\n{FIXED}"),
        heater(f"def watts(): return self.power\n{FIXED}"),
        heater(
            f"log(self)\n{FIXED}", "def w(self): return self.power", "def log(it): pass\ndef f(it): return it.power"
        ),
        heater(f"Box.power = self.power\n{FIXED}", before="class Box: pass"),
        heater(f"self.seen.append(self.power)\n{FIXED}", "def __init__(self): self.seen = []"),
        heater("self.energy += self.law.of(self.power)", "def start(self): self.law = Law(self.power)", LAW % "100"),
        heater("self.energy += Law(self.power, 1).b", before=RECORD),
    ],
)
def test_a_value_that_the_code_never_uses_is_refused(tmp_path, capsys, source):
    assert problems(capsys, bench(tmp_path, source, GIVEN), "--trust") == [("idle-input", "scene.usda", GIVEN)]


@pytest.mark.parametrize(("law", "codes"), [("gain", []), ("100", ["idle-input"])])
def test_a_value_is_followed_into_another_module(tmp_path, capsys, law, codes):
    source = heater("law.gain = self.power\nself.energy += law.watts() * dt", before="import law")
    twin = bench(tmp_path, source, GIVEN, files={"law.py": f"gain = 1\ndef watts(): return {law}"})
    assert [it[0] for it in problems(capsys, twin, "--trust")] == codes


def test_a_script_that_never_calls_its_function_is_refused(tmp_path, capsys):
    twin = bench(tmp_path, 'def main():\n    outputs["energy"] = 5', "double outputs:energy = 0")
    assert problems(capsys, twin, "--trust") == [("python", "p.py", 'outputs["energy"] = 5')]


@pytest.mark.parametrize(("value", "is_refused"), [(0, False), (0.1, False), (500, True)])
def test_a_value_on_the_prim_is_not_taken_for_a_states_start(tmp_path, capsys, value, is_refused):
    twin = bench(tmp_path, heater().replace("0.0", "0.1"), line := f"float outputs:energy = {value}")
    assert problems(capsys, twin, "--trust") == [("python", "scene.usda", line)] * is_refused


def test_a_study_of_an_unread_parameter_has_no_effect(tmp_path, capsys):
    study = {"s.study.yaml": "case: P::V\nvary:\n  /P.inputs:power: {grid: [20, 100]}\n"}
    twin = bench(tmp_path, heater(FIXED), files=CASE | study)
    code, report = command(capsys, "study", twin / "s.study.yaml", "--trust", "--jobs", 1)
    assert (code, [it["code"] for it in report["diagnostics"]]) == (2, ["no-effect"])


@pytest.mark.parametrize(
    "source",
    [
        heater(more="def __init__(self): self.power = 100  # here"),
        heater(more="def __init__(self, power=100): self.power = power  # here"),
        heater(more="def start(self): self.reset()\ndef reset(self): self.energy, self.power = 0, 100  # here"),
        heater("self.u = 2  # here\nself.energy += self.u * self.power"),
        heater(more="def step(self, time, dt): pass").replace("dt):\n", "dt):  # here\n"),
        heater(more="energy = 5  # here"),
        heater(before="def f(): return 1\ndef f(): return 2  # here"),
        heater(more="def strat(self): self.energy = 5  # here"),
        heater(more="def setup(self): self.energy = 5  # here"),
        heater(more="def __post_init__(self): self.energy = 5  # here"),
        heater(more="def start(self): H.energy = 5  # here"),
        heater(f"return\n{USE}  # here"),
        heater(more="def _init_(self): self.energy = 5  # here"),
        heater(more="def __int__(self): self.energy = 5  # here"),
        heater(more="async def start(self): self.energy = 5  # here"),
        heater(
            f"{USE} * self.share()",
            "def shaer(self): return 2  # here",
            "class B:\n def share(self): return 1",
            "class H(B):",
        ),
        heater() + "def start(self): self.energy = 5  # here",
        heater(more="def start(self): self.enrgy = 5  # here"),
        heater("self.enrgy += self.power * dt", "def start(self): self.enrgy = 0  # here"),
        heater("self.Energy = self.energy + self.power * dt  # here"),
        heater(f"{USE} * self.gain", "def __init__(self): self.gain = 1\ndef start(self): self.gian = 2  # here"),
        heater("energy = self.energy + self.power * dt  # here"),
        heater(f"{USE}\nif time > 1: energy = 0  # here"),
        heater("energy = self.energy + self.power  # here\nprint(energy)"),
        heater("self_energy = self.energy + self.power  # here"),
        heater("self.energy =+ self.power * dt  # here"),
        heater("pass", f"def account(self, dt): {USE}").replace("'J')", "'J')  # here"),
        'energy = outputs.setdefault("energy", 0)\nenergy += inputs["power"]  # here',
        heater("self.energy + self.power * dt  # here"),
        heater(f"{USE}\nself.leak  # here", "def leak(self): self.energy -= 1"),
        'outputs["energy"] = outputs.get("enrgy", 0) + inputs["power"]  # here',
        'outputs["energy"] = inputs["power"]\nif "enrgy" in outputs: outputs["energy"] = 0  # here',
        'outputs.setdefault("energy", 0)\noutputs["enrgy"] = outputs["energy"] + inputs["power"]  # here',
        'if "energy" not in outputs: outputs["energy"] = 0\noutputs["enrgy"] = inputs["power"]  # here',
        'outputs["a"] = inputs["power"]\noutputs["b"] = inputs.get("powr", 1)  # here',
        'inputs["power"] = 1  # here\noutputs["a"] = inputs["power"]',
    ],
)
def test_a_slip_is_refused_at_its_line(tmp_path, capsys, source):
    ((code, file, line),) = problems(capsys, bench(tmp_path, source, GIVEN), "--trust")
    assert (code, file) == ("python", "p.py") and line.endswith("# here")


def test_a_parameter_that_is_set_by_a_computed_name_is_a_fault(tmp_path):
    twin = bench(tmp_path, heater(more="def __init__(self): vars(self).update(power=1)"), GIVEN)
    assert "changed its parameter power" in fault_of(twin)[2]


@pytest.mark.parametrize(
    "source",
    [
        heater("self.energy += self.watts * dt", "def __init__(self): self.watts = self.power"),
        heater("self.energy += self.watts * dt", "@property\ndef watts(self): return self.power"),
        heater("self.w = self.power * dt", "w = property(None, add)", "def add(it, joules): it.energy += joules"),
        heater("self.w = self.power * dt", "@property\ndef w(self): pass\n@w.setter\ndef w(self, j): self.energy += j"),
        heater("watts = self.power\nwatts = +watts\nself.energy = +self.energy + watts * dt"),
        heater("add(self, dt)", before="def add(it, dt): it.energy += it.power * dt"),
        heater("self.energy += draw(self.u, watts=self.power) * dt", before="def draw(_, watts): return watts"),
        heater("self.energy += getattr(self, 'pow' + 'er') * dt"),
        heater("super().step(time, dt)", before=f"class B:\n def step(self, time, dt): {USE}", head="class H(B):")
        + "del B",
        heater("self.modes[0](dt)", f"def __init__(self): self.modes = [self.heat]\ndef heat(self, dt): {USE}"),
        heater("self.MODES[0](self, dt)", f"def heat(self, dt): {USE}\nMODES = [heat]"),
        heater("self.energy += self.law() * dt", "def __init__(self): self.law = lambda: self.power"),
        heater("box = self.box\nbox[0] = self.power\nself.energy += self.box[0] * dt", "box = State([0])"),
        heater(more="def __init__(self):\n    watts = int(self.power)\n    self.power = watts"),
        heater(more="def __init__(self):\n    if self.power < 0: self.power = 0"),
        heater(f"if time > 9: self.u = 0\n{USE} * self.u"),
        heater("energy = self.energy + self.power * dt\nself.energy = energy"),
        heater("self._energy += self.power * dt\nself.energy = self._energy", "def __init__(self): self._energy = 0"),
        heater(more="def stop(self): pass\ndef reset(self): self.energy = 0\ndef start(self): self.note = 1"),
        'outputs.setdefault("energy", -15)\npower = inputs["power"]\noutputs["energy"] += power / 10',
        'outputs["xmin"] = 0\noutputs["ymin"] = 1\ndef f(): return p\np = inputs["power"]\noutputs["energy"] = f()',
        'outputs["energy"] = inputs["power"] / 2\noutputs["energy"] = 2 * outputs["energy"]',
        'outputs["energy"] = inputs["power"]\noutputs["other"] = 1',
        'a = {}\nb = a\na["p"] = inputs["power"]\noutputs["energy"] = b["p"]',
        'a = {"p": inputs["power"]}\noutputs["energy"] = sum(a.values())',
        'import numpy as np\na = np.zeros(1)\nb = a\nb += inputs["power"]\noutputs["energy"] = a[0]',
        'def put(p): outputs["energy"] = p\nlaws = {"a": put}\nlaws["a"](inputs["power"])',
        heater("self.energy += self.law.of(dt)", "def start(self): self.law = Law(self.power)", LAW % "self.power * x"),
        heater("self.energy += max(self.power, 0) * dt", "def max(self): pass"),
        heater("self.energy += Law(1, self.power).b * dt", before=RECORD),
    ],
)
def test_sound_code_runs(tmp_path, source):
    assert run(bench(tmp_path, source, GIVEN), 1, trust=True).ports["/P.energy"] == pytest.approx(150)


@pytest.mark.parametrize(
    "line",
    [
        "import configparser; configparser.ConfigParser().read('data/' + 'gain.py')",
        "import os; os.path.exists('data/gain.py')",
        "import os; os.path.isdir('more') and os.access('more/gain', os.R_OK)",
        "from pathlib import Path; list(Path(__file__).parent.glob('*/*.py'))",
        "import os; os.path.isdir('data') and os.listdir('data')",
        "import sys, importlib.util as it; sys.path.append('data'); it.find_spec('gain')",
        "import sys; sys.path.insert(0, 'TWIN/data'); import gain",
    ],
)
def test_python_that_looks_for_an_unlisted_file_is_refused(tmp_path, capsys, line):
    line, files = line.replace("TWIN", str(tmp_path)), {"data/gain.py": "", "data/other": "", "more/gain": ""}
    listed = "asset[] lunco:program:files = [@data/other@]"
    assert problems(capsys, bench(tmp_path, heater(before=line), listed, files=files), "--trust") == [
        ("python", "p.py", line)
    ]


def test_python_may_use_what_is_listed_or_its_own(tmp_path, capsys):
    lines = f"import glob, os, sys; sys.path.insert(0, '{tmp_path}/lib'); import gain", "open('log', 'w').close()"
    before = "\n".join((*lines, "open('log').read(); glob.glob('*.csv'); os.path.exists('none')"))
    files = CASE | {"lib/gain.py": "", "log": "old"}
    twin = bench(tmp_path, heater(before=before), "asset[] lunco:program:files = [@lib/gain.py@]", files=files)
    assert command(capsys, "verify", twin, "--trust")[0] == 0
    (twin / "lib/gain.py").write_text("k = 2")
    assert command(capsys, "coverage", twin)[1]["requirements"][0]["status"] == "stale"


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
@pytest.mark.parametrize(
    ("code", "file"),
    [
        ('fopen("low limit.txt", "r");', "low limit.txt"),
        ('char name[99]; sprintf(name, "data/t%d.csv", on); fopen(name, "r");', "data/t0.csv"),
        ("int low(void); low();", "lib/liblow.so"),
    ],
)
def test_a_separate_program_must_list_what_it_uses(tmp_path, capsys, code, file):
    source = example("programs.md", "c").replace("int on = 0;", f"int on = 0; {code}")
    files = {"heater.c": source, "lib/low.c": "int low(void) { return 1; }", file: ""}
    lines = LOCKSTEP, "double inputs:temperature = 270"
    for listed, expected in ("", ["program-files"]), (f"asset[] lunco:program:files = [@{file}@]", []):
        twin = bench(tmp_path, "", *lines, listed, name="heater", files=files)
        linked = ["-Llib", "-llow", f"-Wl,-rpath,{twin}/lib"] * file.endswith(".so")
        if linked:
            subprocess.run(["cc", "-shared", "-o", file, "lib/low.c"], cwd=twin, check=True)
        subprocess.run(["cc", "-g", "-o", "heater", "heater.c", *linked], cwd=twin, check=True)
        assert [it[0] for it in problems(capsys, twin, "--trust")] == expected


@pytest.mark.parametrize(("line", "codes"), [("[ -f gains ] && . gains", ["program-files"]), ("# see ./gains", [])])
def test_a_shell_script_must_list_what_it_names(tmp_path, capsys, line, codes):
    source = f"#!/bin/sh\n{line}\nprintf 'lockstep 2\\noutput y 1\\nready\\n'\nread word && echo done 0 y=0x0p0\n"
    twin = bench(tmp_path, source, LOCKSTEP, name="p", files={"gains": ""})
    assert [it[0] for it in problems(capsys, twin, "--trust")] == codes


@pytest.mark.parametrize(
    "source",
    [
        heater(before="from dataclasses import dataclass", head="@dataclass\nclass H:")
        .replace("power =", "power: float =")
        .replace("energy =", "energy: float ="),
        heater(
            "self.energy += self.watts * dt",
            "@cached_property\ndef watts(self): return self.power",
            "from functools import cached_property",
        ),
        'outputs.update(energy=outputs.get("energy", -15) + inputs["power"] / 10, on=1)',
        'outputs.update({"energy": outputs.get("energy", -15) + inputs["power"] / 10})',
    ],
)
def test_everyday_python_runs_and_is_saved(tmp_path, source):
    first, second, stepped_again = branches(bench(tmp_path, source, GIVEN), 4, 6)
    assert (first, first["/P.energy"], stepped_again) == (second, pytest.approx(150), 0)


@pytest.mark.parametrize(
    ("line", "more", "is_refused"),
    [("pass", "", True), ("super().step(time, dt)", "", False), ("pass", "energy = None", False)],
)
def test_an_override_must_not_lose_an_inherited_state(tmp_path, capsys, line, more, is_refused):
    source = f"import base\nclass Hot(base.H):\n    {more}\n    def step(self, time, dt): {line}"
    found = problems(capsys, bench(tmp_path, source, files={"base.py": heater()}), "--trust")
    assert found == [("python", "p.py", f"def step(self, time, dt): {line}")] * is_refused


@pytest.mark.parametrize(("gain", "codes"), [(1, []), (0, ["no-effect"])])
def test_a_study_that_moves_no_margin_shows_nothing(tmp_path, capsys, gain, codes):
    study = {"s.study.yaml": "case: P::V\ntiming: 0\nvary:\n  /P.inputs:power: {grid: [20, 100]}\n"}
    source = heater(f"{USE} * {gain} + dt")
    code, report = command(capsys, "study", bench(tmp_path, source, files=CASE | study) / "s.study.yaml", "--trust")
    assert (code, [it["code"] for it in report["diagnostics"]]) == (len(codes), codes)


def _shell(line):
    ports = "printf 'lockstep 2\\noutput energy J\\nready\\n'"
    return f"#!/bin/sh\n{line}\n{ports}\nwhile read word n rest; do printf 'done %d energy=%.16e\\n' $n $n; done\n"


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("import os; os.path.exists('data/k.txt')", "write ../data/k.txt"),
        ("import configparser; configparser.ConfigParser().read('fsw/k.ini')", "write k.ini"),
        ("import glob; glob.glob('data/*.txt')", "write ../data/k.txt"),
        ("import os; os.path.exists('top.txt')", "write ../top.txt, and list it"),
        ("import os; os.path.exists('data/k.txt') or open('../data/k.txt')", None),
        ("cat data/k.txt >&2", "write ../data/k.txt"),
        ("import os; os.path.isdir('data')", "write ../data"),
        ("cat top.txt >&2", "write ../top.txt, and list it"),
        ("cat data/k.txt >&2 || cat ../data/k.txt >&2", None),
        ("cd ..; cat data/k.txt >&2", None),
    ],
)
def test_a_file_must_be_named_from_the_programs_folder(tmp_path, capsys, line, fix):
    listed = "asset[] lunco:program:files = [@data/k.txt@, @fsw/k.ini@]"
    files = dict.fromkeys(("data/k.txt", "fsw/k.ini", "top.txt"), "")
    if line.startswith("import"):
        twin = bench(tmp_path, heater(before=line), listed, name="fsw/p.py", files=files)
    else:
        twin = bench(tmp_path, _shell(line), LOCKSTEP, listed, name="fsw/p", files=files)
    found = command(capsys, "check", twin, "--trust")[1]["diagnostics"]
    assert [it["message"].rpartition("; ")[2] for it in found] == [fix] * bool(fix)


@pytest.mark.parametrize("is_python", [True, False])
def test_evidence_lapses_when_a_file_that_was_sought_appears(tmp_path, capsys, is_python):
    if is_python:
        step = f"if time > 1: os.path.exists('k.txt'), os.path.isdir('cal'), glob.glob('t*.csv')\n{USE}"
        twin = bench(tmp_path, heater(step, before="import glob, os"), SAMPLED, name="fsw/p.py", files=CASE)
    else:
        source = _shell("ls k.txt cal/a t%d.csv >&2")
        twin = bench(tmp_path, source, LOCKSTEP, SAMPLED, name="fsw/p", files=CASE)
    assert command(capsys, "verify", twin, "--trust")[0] == 0
    for name in "fsw/k.txt", "k.txt", "fsw/cal/a", "fsw/t1.csv", "fsw/other.txt":
        (twin / name).parent.mkdir(exist_ok=True)
        (twin / name).write_text("1")
        status = command(capsys, "coverage", twin)[1]["requirements"][0]["status"]
        assert status == ("pass" if "other" in name else "stale"), name
        (twin / name).unlink()


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
@pytest.mark.parametrize(("source", "edited"), [("heater.c", "heater.c"), ("src/heater.c", "include/limits_of.h")])
def test_a_program_that_is_older_than_its_source_is_refused(tmp_path, capsys, source, edited):
    files = {source: '#include "limits_of.h"\n' + example("programs.md", "c"), "include/limits_of.h": ""}
    twin = bench(tmp_path, "", LOCKSTEP, "double inputs:temperature = 270", name="heater", files=files)
    subprocess.run(["cc", "-Iinclude", "-o", "heater", source], cwd=twin, check=True)
    for codes in [], ["program-outdated"]:
        code, report = command(capsys, "check", twin, "--trust")
        assert (code, [it["code"] for it in report["diagnostics"]]) == (2 * len(codes), codes)
        os.utime(twin / edited, ((twin / "heater").stat().st_mtime + 5,) * 2)


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
@pytest.mark.parametrize(("main", "flags"), [("heater.c", []), ("main.c", ["-s", "-O2"])])
def test_so_is_one_that_is_older_than_a_source_that_it_links(tmp_path, capsys, main, flags):
    linked = {
        main: "double law(void);\n" + example("programs.md", "c").replace("dt = 0,", "dt = law(),"),
        "lib/law.c": "extern double gain;\ndouble\nlaw(void)\n{\n    return gain;\n}\n",
        "lib/gains.c": "#include <cfg/gain.h>\ndouble gain = GAIN;\n",
        "inc/cfg/gain.h": "#define GAIN 0\n",
    }
    apart = {"lib/spare.c": "static int law;\nint spare(void) { return 0; }", "tool/law.c": "int main(void) {}"}
    apart |= {"other/gain.h": "", "unused.c": "int unused(void) { return 1; }"}
    twin = bench(tmp_path, "", LOCKSTEP, "double inputs:temperature = 270", name="heater", files=linked | apart)
    subprocess.run(
        ["cc", *flags, "-Iinc", "-o", "heater", *(it for it in linked if it[-1] == "c")], cwd=twin, check=True
    )
    built = (twin / "heater").stat().st_mtime
    for name in linked | apart:
        os.utime(twin / name, (built + 5,) * 2)
        assert [it[0] for it in problems(capsys, twin, "--trust")] == ["program-outdated"] * (name in linked), name
        os.utime(twin / name, (built,) * 2)
