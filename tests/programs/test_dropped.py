"""Values, state and settings that a program would drop without a word, and the sound code that looks like each."""

import os
import shutil
import subprocess

import pytest

from programs.benches import IMPORTS, LOCKSTEP, bench, class_with, example
from twins import problems, run

U, Y = "double inputs:u = 3", "double outputs:y = 1"
LOG = "import logging, sys\nlog = logging.getLogger('a')\n"


@pytest.mark.parametrize(
    "source",
    [
        class_with("print('u', str(self.u))", "self.y = 1"),
        class_with("v = self.u", "log.info('%s', v)", "self.y = 1", before=LOG),
        'print("{}".format(inputs["u"]))\noutputs["y"] = 1',
        f'{LOG}print(inputs["u"], file=sys.stderr)\nlogging.info(inputs["u"])\noutputs["y"] = 1',
        'outputs["y"] = 2 if "u" in inputs else 1',
    ],
)
def test_an_input_that_is_only_logged_or_looked_for_is_refused(tmp_path, capsys, source):
    assert problems(capsys, bench(tmp_path, source, U), "--trust") == [("idle-input", "scene.usda", U)]


@pytest.mark.parametrize(
    "source", ['print(inputs["u"])', f"{IMPORTS}class C:\n u = Input()\n def step(self, time, dt): print(self.u)"]
)
def test_a_program_with_no_outputs_may_only_log(tmp_path, source):
    assert run(bench(tmp_path, source, U), 0.2, trust=True).ports["/P.u"] == 3


@pytest.mark.parametrize(
    "source",
    [
        'def f():\n outputs = {}  # here\n outputs["y"] = inputs["u"]\nf()',
        'def f():\n outputs = {"y": inputs["u"]}  # here\n return outputs\nr = f()',
        'outputs["y"] = 0\ndef f():\n outputs = dict(y=inputs["u"])  # here\n return outputs\nf()',
        'def f(outputs):\n outputs = {"y": inputs["u"]}  # here\nf(outputs)',
        'try: n += inputs["u"]  # here\nexcept NameError: n = 0\noutputs["y"] = n',
        'try: a  # here\nexcept: a = []\na.append(inputs["u"])\noutputs["y"] = sum(a)',
        'if "n" not in globals(): n = 0  # here\nn += inputs["u"]\noutputs["y"] = n',
        'n = globals().get("n", 0) + inputs["u"]  # here\noutputs["y"] = n',
        'def f():\n try: return n  # here\n except NameError: return 0\noutputs["y"] = f()\nn = inputs["u"]',
    ],
)
def test_a_store_that_does_not_last_is_refused(tmp_path, capsys, source):
    ((code, file, line),) = problems(capsys, bench(tmp_path, source, U, Y), "--trust")
    assert (code, file) == ("python", "p.py") and line.endswith("# here")


@pytest.mark.parametrize(
    "source",
    [
        'v = inputs["u"] if "u" in inputs else 0\nprint(v)\noutputs["y"] = v',
        'def put(v): outputs["y"] = v\nprint(put(inputs["u"]))',
        'class A:\n def info(self, v): outputs["y"] = v\nlog = A()\nlog.info(inputs["u"])',
        'import io\nf = io.StringIO()\nprint(inputs["u"], file=f)\noutputs["y"] = float(f.getvalue())',
        'def f():\n outputs = {}\n outputs["y"] = inputs["u"]\n return outputs\noutputs.update(f())',
        'def f():\n outputs = {"y": inputs["u"]}\n return outputs\noutputs["y"] = f()["y"]',
        'def f():\n global outputs\n outputs = {"y": inputs["u"]}\nf()',
        'try: inputs\nexcept NameError: inputs, outputs = {}, {}\noutputs["y"] = inputs["u"]',
        'try: k\nexcept NameError: k = 1\noutputs["y"] = k * inputs["u"]',
        'if inputs["u"]: k = 3\nif "k" not in globals(): k = 0\noutputs["y"] = k',
        'try: k = 9 / inputs["u"]\nexcept Exception: k = 0\noutputs["y"] = k',
    ],
)
def test_sound_scripts_run(tmp_path, source):
    assert run(bench(tmp_path, source, U, Y), 0.2, trust=True).ports["/P.y"] == 3


def _separate(folder, unit, *lines):
    ports = f"lockstep 2\\nparameter k {unit} 1\\noutput y 1\\nready\\n"
    source = f"#!/bin/sh\nprintf '{ports}'\nread a && echo done 0 y=0x0p0\n"
    return bench(folder, source, LOCKSTEP, *lines, name="p")


@pytest.mark.parametrize("value", [0, 5])
def test_a_separate_programs_output_takes_no_value(tmp_path, capsys, value):
    twin = _separate(tmp_path, "W", line := f"double outputs:y = {value}")
    assert problems(capsys, twin, "--trust") == [("idle-input", "scene.usda", line)] * bool(value)


@pytest.mark.parametrize("unit", ["Watts", "W/Kelvin", "KW", "secnds", "watts", "ticks", "DN", "bool", "-"])
def test_a_near_miss_of_a_unit_is_refused(tmp_path, capsys, unit):
    twins = (
        _separate(tmp_path / "a", unit),
        bench(tmp_path / "b", class_with("self.y = self.u").replace("Input(default=1)", f"Parameter(1, {unit!r})")),
        bench(tmp_path / "c", 'outputs["y"] = inputs["u"]', f'{U} (customData = {{string unit = "{unit}"}})'),
    )
    codes = ["unit-mismatch"] * (unit in ("Watts", "W/Kelvin", "KW", "secnds"))
    assert [[it[0] for it in problems(capsys, twin, "--trust")] for twin in twins] == [codes] * 3


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
def test_a_program_that_is_older_than_its_build_file_is_refused(tmp_path, capsys):
    builds = {"fsw/src/Makefile": "CFLAGS = -DK=2\n", "fsw/CMakeLists.txt": "add_executable(heater src/heater.c)\n"}
    others = {"Makefile": "# heater.c\nverify: heater\n\tluncosim-tui verify\n", "tool/Makefile": "CFLAGS = -O2\n"}
    files = builds | others | {"fsw/src/heater.c": example("programs.md", "c")}
    twin = bench(tmp_path, "", LOCKSTEP, "double inputs:temperature = 270", name="heater", files=files)
    subprocess.run(["cc", "-o", "heater", "fsw/src/heater.c"], cwd=twin, check=True)
    built = (twin / "heater").stat().st_mtime
    for name in builds | others:
        os.utime(twin / name, (built + 5,) * 2)
        assert [it[0] for it in problems(capsys, twin, "--trust")] == ["program-outdated"] * (name in builds), name
        os.utime(twin / name, (built,) * 2)
