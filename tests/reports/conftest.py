import pytest

from luncosim_core.launch import Launch
from luncosim_runtime.control.readers.coverage import assess, read_plan
from luncosim_runtime.evidence.plots import plots_of
from twins import command, write_twin

NASTY = '=1+1 <script>alert("x")</script> | [a](http://b) *c* \x1b[31m'
MODEL = f"""
    package P {{
        private import ISQ::*;
        private import SI::*;
        private import RealFunctions::*;
        part def Rig {{
            attribute height : LengthValue; attribute late : LengthValue; attribute path : LengthValue;
            attribute rate : SpeedValue; attribute high : DurationValue; attribute blip : LengthValue;
            attribute heat : ThermodynamicTemperatureValue;
        }}
        requirement <'low'> a {{ subject rig : Rig; require constraint {{ 500 [cm] >= rig.height }} }}
        requirement <'over'> b {{ subject rig : Rig; require constraint {{ rig.late <= 3 [m] }} }}
        requirement <'sum'> c {{ subject rig : Rig; require constraint {{ rig.height + rig.blip <= 20 [m] }} }}
        requirement <'both'> d {{ subject rig : Rig; require constraint {{ max(rig.height, rig.blip) <= 9 [m] }} }}
        requirement <'either'> e {{ subject rig : Rig; require constraint {{ max(rig.height, rig.blip) >= -1 [m] }} }}
        requirement <'path'> f {{ subject rig : Rig; require constraint {{ rig.path <= 5 [m] }} }}
        requirement <'brief'> g {{ subject rig : Rig; require constraint {{ rig.high <= 2 [s] }} }}
        requirement <'cool'> h {{ subject rig : Rig; require constraint {{ rig.heat <= 30 ['°C_abs'] }} }}
        requirement <'idle'> i {{
            subject rig : Rig; assume constraint {{ rig.rate > 9 [m/s] }} require constraint {{ rig.height <= 1 [m] }}
        }}
        requirement <'prose'> j {{ doc /* {NASTY} */ }}
        verification def Lift {{
            subject rig : Rig;
            objective {{ verify a; verify b; verify c; verify d; verify e; verify f; verify g; verify h; verify i; }}
        }}
    }}
"""
FILES = {
    "model.sysml": MODEL,
    "Lift.mo": """
        model Lift
          output Real h(unit = "m", start = 0, fixed = true);
          output Real v(unit = "m/s") = 2;
          output Real up = if h > 2.01 and h < 3.01 then 1 else 0;
          output Real blip(unit = "m") = if h > 0.99 and h < 1.01 then 7 else 0;
          output Real heat(unit = "K") = 293.15;
        equation
          der(h) = v;
        end Lift;
    """,
    "lift.verify.yaml": """
        case: P::Lift
        scene: scene.usda
        until: 2
        measures:
          rig.height: {port: /Lift.h}
          rig.late: {port: /Lift.h, take: max, from: 1}
          rig.path: {port: /Lift.v, take: integral}
          rig.rate: {port: /Lift.v, take: max}
          rig.high: {take: duration, while: /Lift.up}
          rig.blip: {port: /Lift.blip}
          rig.heat: {port: /Lift.heat}
    """,
}
PRIM = """
def Scope "Lift" (prepend apiSchemas = ["LunCoProgramAPI"])
{
    uniform asset info:sourceAsset = @Lift.mo@
    float outputs:h
}
"""


class Verified:
    """A Twin whose one case has run. Its lift rises at 2 m/s for 2 s."""

    nasty = NASTY

    def __init__(self, folder, capsys):
        self.folder = write_twin(folder, PRIM, FILES)
        self._capsys = capsys
        self.do("verify", self.folder)

    def do(self, *words):
        return command(self._capsys, *words)

    def report(self, form):
        code, reply = self.do("report", self.folder, "--format", form)
        assert code == 0
        return reply["report"]

    def evidence(self):
        launch = Launch(target=str(self.folder))
        twin, plan = read_plan(launch)
        return plan, [found for entry in assess(launch, twin, plan).entries for found in entry.evidence]

    def plots(self, points=200):
        plan, evidence = self.evidence()
        return {it.result.id: plots for it, plots in zip(evidence, plots_of(plan, evidence, points), strict=True)}


@pytest.fixture
def verified(tmp_path, capsys):
    return Verified(tmp_path / "twin", capsys)
