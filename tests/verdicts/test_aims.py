"""Each value and variant of a case or a study must have a way to what is judged."""

import pytest

from judged import judged_twin, verified
from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_runtime.study.preparation import prepare
from twins import prim, program, ticking, wire

BOX = """model Box
  parameter Real m = 1; parameter Real C = 10 * m; parameter Real b = 1; parameter Real T0 = 1;
  parameter Real en = 0; parameter Real P = 1; parameter Real t0 = 100; parameter Real late = 1;
  parameter Real soon = 1; parameter Real kick = 1; parameter Real spare = 1; parameter Real lagged = 1;
  parameter Real gated = 1; parameter Real hot = 1; parameter Real first(fixed = false); parameter Real seed = 1;
  input Real q = 1; input Real on = 0; input Real boost = 1;
  output Real T(start = T0, fixed = true); output Real w = m + spare + P + late;
  discrete Real held(start = 0, fixed = true); Real lag(start = 0, fixed = true);
initial equation
  first = 2 * seed;
equation
  when time > t0 then held = kick; end when;
  der(lag) = lagged - lag;
  C * der(T) = b + q + en * (P + boost) + on * gated + held + lag + first + (if T > 1.2 then hot else 0)
    + (if time > t0 then late else 0) + (if time > 1 then soon else 0);
end Box;"""
CHOICES = """def Xform "V" (
  variants = {string env = "usual"}
  prepend variantSets = "env"
) {
  def Scope "C" (prepend apiSchemas = ["LunCoProgramAPI"]) {
    uniform asset info:sourceAsset = @Box.mo@
    double inputs:on = 0
  }
  def Scope "D" (prepend apiSchemas = ["LunCoProgramAPI"]) {
    uniform asset info:sourceAsset = @Box.mo@
    double inputs:on = 0
  }
  variantSet "env" = {
%s  }
}
"""
CHOICE = '"{}" {{\nover "C" {{\ndouble inputs:b = {}\n}}\nover "D" {{\ndouble inputs:b = {}\n}}\n}}\n'
CHOICES %= "".join(CHOICE.format(*it) for it in (("usual", 1, 1), ("apart", 1, 2), ("both", 2, 2)))
OFF = "double inputs:on = 0"
SCENE = ticking(0.5) + prim(
    "W",
    program("A", "Box.mo", "double inputs:C = 10", OFF, wire("inputs:boost", "/W/B.outputs:T")),
    program("B", "Box.mo", "double outputs:T", OFF),
    kind="Xform",
)


def twin_with(folder, text, judged="/W/A"):
    twin = judged_twin(folder, SCENE + CHOICES, {"Box.mo": BOX}, "s.x < 99", f"port: {judged}.T", 2)
    case = twin / "r.verify.yaml"
    case.write_text(case.read_text() + text.replace("A.", "/W/A.inputs:").replace("B.", "/W/B.inputs:") + "\n")
    return twin


@pytest.mark.parametrize(
    ("values", "idle"),
    [
        *((f"A.{name}: 2", name) for name in ("m", "P", "late", "kick", "spare", "gated")),
        ("A.b: 2, B.q: 2", "q"),
        ("A.P: 2, A.en: 0", "P"),
        ("A.b: 1, B.T0: 2", "T0"),
        ("A.b: 2, A.T0: 2, A.q: 2, A.soon: 2, A.lagged: 2, A.hot: 2, A.seed: 2", ""),
        ("A.P: 2, A.en: 1, A.gated: 2, A.on: 1, A.late: 2, A.kick: 2, A.t0: 1", ""),
        ("B.q: 2, A.en: 1", ""),
        ("B.q: 1, B.b: 1, B.C: 10", ""),
    ],
)
def test_each_value_needs_a_way_to_the_measure(tmp_path, values, idle):
    row = verified(twin_with(tmp_path, f"set: {{{values}}}"))
    assert row.status == ("inconclusive" if idle else "pass"), row.reason
    assert not idle or f"inputs:{idle} = 2 leads to nothing" in row.reason


@pytest.mark.parametrize(("choice", "status"), [("apart", "inconclusive"), ("both", "pass"), ("usual", "pass")])
def test_a_variant_needs_one_change_that_matters(tmp_path, choice, status):
    assert verified(twin_with(tmp_path, f'variants: {{"/V:env": {choice}}}', "/V/C")).status == status


@pytest.mark.parametrize(("other", "status"), [("/W/B.T", "pass"), ("/W/A.T", "inconclusive")])
def test_cases_may_share_a_value_that_matters_in_one(tmp_path, other, status):
    twin = twin_with(tmp_path, "set: {B.q: 2}")
    text = (twin / "r.verify.yaml").read_text().replace("Trial", "Other").replace("/W/A.T", other)
    (twin / "s.verify.yaml").write_text(text.replace("[R]", "[S]"))
    model = (twin / "r.sysml").read_text()
    (twin / "s.sysml").write_text(model.replace("package P", "package Q").replace("<R>", "<S>"))
    assert verified(twin).status == status


@pytest.mark.parametrize(
    ("text", "is_idle"),
    [
        ("set: {/W/B.inputs:q: 2}", True),
        ('set: {"/V:env": both}', True),
        ("variants: [{name: one, set: {/W/A.inputs:q: 2}}, {name: two, set: {/W/B.inputs:q: 2}}]", True),
        ("variants: [{name: one, set: {/W/A.inputs:en: 1}}, {name: two}]\nset: {/W/A.inputs:P: 2}", False),
        ("set: {/W/A.inputs:q: 2, /W/B.inputs:q: 1}", False),
    ],
)
def test_a_study_is_refused_at_the_value(tmp_path, text, is_idle):
    study = twin_with(tmp_path, "") / "a.study.yaml"
    study.write_text(f"case: Trial\n{text}\nvary: {{/W/A.inputs:b: {{grid: [1, 2]}}}}\n")
    try:
        found = prepare(study, Launch("")).diagnostics
    except InputError as problem:
        found = problem.diagnostics
    assert [(it.code, it.line) for it in found if it.severity == "error"] == [("no-effect", 2)] * is_idle
