"""A Twin with one requirement on one measure."""

from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.verify import verify
from twins import run, write_twin

MODEL = """package P {{
    private import ISQ::*; private import SI::*; private import ScalarValues::*;
    part def Rig {{ {attributes} }}
    requirement <R> r {{ subject s : Rig; require constraint {{ {constraint} }} }}
}}"""


def judged_twin(folder, scene, files, constraint, measures, until, attributes="attribute x;"):
    """`measures` is one for `s.x`, or a mapping from attributes."""
    measures = measures if isinstance(measures, dict) else {"x": measures}
    lines = "".join(f"  s.{name}: {{{measure}}}\n" for name, measure in measures.items())
    case = f"case: Trial\nverifies: [R]\nscene: scene.usda\nuntil: {until}\nmeasures:\n{lines}"
    model = MODEL.format(attributes=attributes, constraint=constraint)
    return write_twin(folder, scene, {**files, "r.sysml": model, "r.verify.yaml": case})


def ran(twin):
    return run(twin).requirements[0]


def verified(twin):
    return verify(Launch(str(twin)), jobs=1).requirements[0]
