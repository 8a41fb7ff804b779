"""Code that cannot do what it seems to, each with the sound code that looks most like it."""

import pytest

from programs.benches import bench, fault_of
from programs.test_lockstep import shell
from programs.test_slips import FIXED, GIVEN, USE, heater
from twins import command, problems, run, samples

MODE = "import enum\nclass Mode(%senum.Enum):\n RUN = 'RUN'"
METER = "class Meter:\n def __init__(self): self.total = 0\n def add(self, x): self.total += x"
CLOCK = "import time as clock\nfrom datetime import datetime"
NUMPY = "import numpy as np"
ASLEEP = "def asleep(self): return False"
ADD = f"def add(self, dt): {USE}"
METERED = "self.m.add(self.power * dt)\nself.energy = self.m.total"
TOTAL = 'total = %s\ntotal += inputs.get("power", 1) %s\noutputs["energy"] = total'


def twins(step, wrong, sound, more="", before=""):
    return heater(step % wrong + "  # here", more, before), heater(step % sound, more, before)


def marked(source, line):
    return source.replace(line, f"{line}  # here", 1)


@pytest.mark.parametrize(
    ("wrong", "sound"),
    [
        twins(f"{USE}\np = 5%s", "\n+ self.power", " + self.power"),
        twins(f"{USE}\np = 5%s", "\n- 2 * abs(self.u)", " - 2 * abs(self.u)"),
        twins(f"{USE}\n%s(self.u)", "abs", "float"),
        twins(f"{USE}\n%s(self.u)", "root", "print", before="from math import sqrt as root"),
        twins(f"{USE}\na = np.ones(2)\nnp.clip(a, 0, 1%s)", "", ", out=a", before=NUMPY),
        twins(f"{USE}\na = np.ones(2)\nnp.abs(a%s)", "", ", a", before=NUMPY),
        twins("self.energy += sum({'a': self.power, %r: 5}.values())", "a", "b"),
        twins(f"if self.u and not self.asleep%s: {USE}", "", "()", ASLEEP),
        (
            heater(f"if self.asleep: {USE}  # here", ASLEEP),
            heater(f"if self.asleep: {USE}", f"@property\n{ASLEEP}"),
        ),
        (heater("self.add(dt)  # here", f"async {ADD}"), heater("self.add(dt)", ADD)),
        twins("%s", "self.add(dt)", "list(self.add(dt))", f"{ADD}; yield"),
        twins(f"if self.mode%s == 'RUN': {USE}", "", ".name", "mode = State(Mode.RUN)", MODE % ""),
        (
            heater(f"if self.mode in ('RUN',): {USE}  # here", "mode = State(Mode.RUN)", MODE % ""),
            heater(f"if self.mode in ('RUN',): {USE}", "mode = State(Mode.RUN)", MODE % "str, "),
        ),
        twins("now = clock.monotonic()\nprint(now)\nself.energy += self.power * %s", "now", "dt", before=CLOCK),
        twins(
            "print(self.age())\nself.energy += self.power * %s",
            "self.age()",
            "time",
            "def start(self): self.t = datetime.now()\ndef age(self): return (datetime.now() - self.t).total_seconds()",
            CLOCK,
        ),
        ('import time\noutputs["t"] = time.time()  # here', 'import time\nprint(time.time())\noutputs["t"] = 1'),
        (
            heater(f"self.m = Meter()\n{METERED}  # here", before=METER),
            heater(METERED, "def start(self): self.m = Meter()", METER),
        ),
        twins("e = %s\ne += self.power * dt\nself.energy = e", "0", "self.energy"),
        (marked(TOTAL % (0, "/ 60"), "/ 60"), TOTAL % ('outputs.get("energy", 0)', "/ 60")),
        ("dt = 0.1\n" + marked(TOTAL % (0, "* dt"), "* dt"), TOTAL % (0, "* 2")),
    ],
)
def test_it_is_refused_at_its_line_and_its_twin_is_not(tmp_path, capsys, wrong, sound):
    (line,) = (it.strip() for it in wrong.splitlines() if "# here" in it)
    assert problems(capsys, bench(tmp_path / "wrong", wrong), "--trust") == [("python", "p.py", line)]
    assert problems(capsys, bench(tmp_path / "sound", sound), "--trust") == []


def test_an_enum_is_known_in_another_module(tmp_path, capsys):
    source = heater(line := f"if self.mode == 'RUN': {USE}", "mode = State(Mode.RUN)", "from modes import Mode")
    twin = bench(tmp_path, source, files={"modes.py": MODE % ""})
    assert problems(capsys, twin, "--trust") == [("python", "p.py", line)]


def test_python_gets_no_advice_on_equations(tmp_path, capsys):
    (found,) = command(capsys, "check", bench(tmp_path, heater(FIXED), GIVEN), "--trust")[1]["diagnostics"]
    assert "use it there, or remove this value" in found["message"]


def answering(first):
    return f"""\
        #!/bin/sh
        printf 'lockstep 2\\noutput y 1\\nready\\n'
        y={first:.16e}
        while read word count rest; do echo done $count y=$y; y={5e-315:.16e}; done
    """


def test_a_subnormal_answer_is_a_fault_unless_it_has_decayed(tmp_path):
    code, _, message, *_ = fault_of(shell(tmp_path / "stray", answering(0)))
    assert code == "program-protocol" and "5e-315 is what a wrong format" in message
    assert samples(run(shell(tmp_path / "decay", answering(1)), 0.4, trust=True))["/P.y"].tolist() == [1, *[5e-315] * 4]
