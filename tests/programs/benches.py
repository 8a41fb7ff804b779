"""Small Twins around one program, and ways to see what it did."""

import re
from contextlib import closing
from pathlib import Path

import numpy as np

from luncosim_core.launch import Launch
from luncosim_runtime.record.reader import Record
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import set_up
from twins import line_of, program, run, ticking, write_twin

IMPORTS = "from luncosim_core.program import Input, Output, Parameter, State\n"
LOCKSTEP = 'token lunco:program:protocol = "lockstep"'
SAMPLED = "bool lunco:program:sampled = true"  # which spares the finer run thousands of steps
ISOLATED = "bool lunco:program:isolated = true"
CASE = {
    "model.sysml": """
        package P {
            part def Rig { attribute energy : ISQ::EnergyValue; }
            requirement <'A'> thrifty { subject rig : Rig; require constraint { rig.energy <= 500 [SI::J] } }
            verification def V { subject rig : Rig; objective { verify thrifty; } }
        }
    """,
    "v.verify.yaml": "case: P::V\nscene: scene.usda\nuntil: 2\nmeasures:\n  rig.energy: {port: /P.energy}\n",
}


def example(page, language, number=0):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.DOTALL | re.MULTILINE)[number]


def class_with(*lines, before=""):
    """With the input u and the output y. The lines are its step, unless they are indented less."""
    body = "".join(f"        {line}\n" for line in lines)
    ports = "    u = Input(default=1)\n    y = Output()\n"
    return f"{IMPORTS}{before}\nclass C:\n{ports}\n    def step(self, time, dt):\n{body}"


def bench(folder, source, *lines, others="", files=None, name="p.py"):
    """The program is /P, and a tick is 0.1 s."""
    return write_twin(folder, ticking(0.1) + program("P", name, *lines) + others, {name: source} | (files or {}))


def fault_of(twin, until=1):
    """Its code, the text of its line, and its message. The record must be whole."""
    outcome = run(twin, until, trust=True)
    (fault,) = (it for it in outcome.diagnostics if it.severity == "error")
    with Record(Path(outcome.record)) as record:
        assert (outcome.status, record.meta["status"], record.meta["ticks"]) == ("fault", "fault", outcome.ticks)
    return fault.code, line_of({"file": fault.file, "line": fault.line}), fault.message


def _run(twin, **options):
    return Run(set_up(Launch(str(twin), 100, trust=True, **options)), None, lambda _line: None, recorded=False)


def branches(twin, before=7, after=9, **options):
    """The ports of a run, and of another that goes on from its saved state. Then how many were stepped again."""
    first, second, samples = _run(twin), _run(twin, **options), []
    with closing(first.simulation), closing(second.simulation):
        first.simulation.master.tape.consumers.append(
            lambda ticks, rows, *_: samples.append((ticks.copy(), rows.copy()))
        )
        first.start()
        first.advance(before)
        second.start_from(first.saved_state(), lambda _tick: samples)
        for each in first, second:
            each.advance(after)
            assert not each.fault
        names = [port.info.name for port in first.simulation.table.ports]
        values = (dict(zip(names, np.array(it.simulation.table.values), strict=True)) for it in (first, second))
        return *values, len(second.simulation.unsavable)
