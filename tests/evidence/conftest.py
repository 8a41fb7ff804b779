import pytest

from twins import HEADER, command, write_twin

MODEL = """
    package P {
        private import ISQ::*;
        private import SI::*;
        private import Limits::*;
        part def Rig { attribute height : LengthValue; attribute rate : SpeedValue; }
        requirement <'A'> low { subject rig : Rig; require constraint { rig.height <= ceiling } }
        requirement <'B'> slow { subject rig : Rig; require constraint { rig.rate <= 3 [m/s] } }
        requirement <'C'> other { subject rig : Rig; require constraint { rig.height <= 50 [m] } }
        requirement <'D'> painted { doc /* It shall be white. */ }
        verification def First { subject rig : Rig; objective { verify low; verify slow; } }
        verification def Second { subject rig : Rig; objective { verify other; } }
    }
"""
LIFT = """
    model {0}
      parameter Real speed = 2;
      output Real h(unit = "m", start = 0, fixed = true);
      output Real v(unit = "m/s") = speed;
    equation
      der(h) = v;
    end {0};
"""
PRIM = """
def Scope "Lift" (prepend apiSchemas = ["LunCoProgramAPI"])
{{
    uniform asset info:sourceAsset = @{0}.mo@
    float outputs:h
}}
"""
FILES = {
    "model.sysml": MODEL,
    "limits.sysml": "package Limits { attribute ceiling : ISQ::LengthValue = 10 [SI::m]; }",
    "One.mo": LIFT.format("One"),
    "Two.mo": LIFT.format("Two"),
    "two.usda": HEADER + PRIM.format("Two"),
    "first.verify.yaml": """
        case: P::First
        scene: scene.usda
        until: 2
        measures:
          rig.height: {port: /Lift.h}
          rig.rate: {port: /Lift.v, take: max}
    """,
    "second.verify.yaml": "case: P::Second\nscene: two.usda\nuntil: 2\nmeasures:\n  rig.height: {port: /Lift.h}\n",
}


class Bench:
    """A Twin with two cases on two scenes, and a requirement that has no case."""

    def __init__(self, folder, capsys):
        self.folder = write_twin(folder, PRIM.format("One"), FILES)
        self._capsys = capsys

    def do(self, verb, *options):
        return command(self._capsys, verb, *options)

    def rows(self, *options):
        return {row["id"]: row for row in self.do("coverage", self.folder, *options)[1]["requirements"]}

    def statuses(self, *options):
        return " ".join(row["status"] for row in self.rows(*options).values())

    def verify(self, *options):
        """The scenes that ran."""
        return sorted(run["name"] for run in self.do("verify", self.folder, *options)[1]["runs"])

    def edit(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))


@pytest.fixture
def bench(tmp_path, capsys):
    return Bench(tmp_path / "twin", capsys)
