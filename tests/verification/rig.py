"""A Twin of one model and one case, judged over rows that a test makes up. The tick is one second."""

import numpy as np

from luncosim_core.readings import Event, PortInfo
from luncosim_runtime.verification import Monitors, load_plan

HEADER = """private import ISQ::*; private import SI::*; private import USCustomaryUnits::*;
private import ScalarValues::*; private import NumericalFunctions::*;
part def Rover {
    attribute x : LengthValue; attribute y : LengthValue; attribute speed : SpeedValue; attribute mass : MassValue;
    attribute t : DurationValue; attribute n : Integer; attribute flag : Boolean; attribute ratio : Real;
    attribute temp : TemperatureValue; attribute rise : TemperatureDifferenceValue; attribute used : EnergyValue;
    attribute tilt : AngularMeasureValue; attribute rate : FrequencyValue;
}"""


def requirement(*constraints, assume=None):
    body = "".join(f"require constraint {{ {text} }}\n" for text in constraints)
    assumption = f"assume constraint {{ {assume} }}" if assume else ""
    return f"requirement <R> r {{ subject s : Rover; {assumption} {body} }}"


def write_twin(folder, model, case):
    (folder / "scene.usda").write_text("#usda 1.0\n")
    (folder / "model.sysml").write_text(f"package P {{ {HEADER}\n{model} }}", encoding="utf-8")
    (folder / "a.verify.yaml").write_text(case, encoding="utf-8")
    return load_plan(folder, [folder])


def case_text(measures="", head="case: Trial\nverifies: [R]", until=None):
    lines = "".join(f"  {line.strip()}\n" for line in measures.split(";") if line.strip())
    return f"{head}\nscene: scene.usda\n" + (f"until: {until}\n" if until is not None else "") + f"measures:\n{lines}"


class Run:
    """`ports` maps `name` or `name unit` to samples of /A.name. An event is (tick, name) or (tick, name, source)."""

    def __init__(self, plan, ports, events=(), raisable=()):
        assert not plan.diagnostics
        infos = [PortInfo(f"/A.{key.partition(' ')[0]}", "out", key.partition(" ")[2]) for key in ports]
        self.rows = np.array(list(ports.values()), dtype=float).T
        self.events = [Event(tick, float(tick), name, *(source or ["/A"])) for tick, name, *source in events]
        self.monitors = Monitors(plan, plan.cases, infos, 1.0, dict.fromkeys(raisable, frozenset({"/A"})))
        self.tick = 0

    def feed(self, count=None):
        stop = len(self.rows) if count is None else min(self.tick + count, len(self.rows))
        buffer = self.rows[self.tick : stop].copy()
        events = [event for event in self.events if self.tick <= event.tick < stop]
        self.monitors.feed(np.arange(self.tick, stop), buffer, events)
        buffer[:] = np.nan
        self.tick = stop
        return self

    def results(self, ending="finished"):
        return {row.id: row for row in self.monitors.results(ending)}


def judge(folder, model, measures, ports, events=(), raisable=(), **case):
    return Run(write_twin(folder, model, case_text(measures, **case)), ports, events, raisable).feed().results()
