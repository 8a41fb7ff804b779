"""A script that reads another port than a constraint names, or raises a measured event under a second spelling."""

import pytest

from twins import MANIFEST, run, write_twin

BOX = """model Box
  input Real P(unit = "W") = 50;
  output Real Q(unit = "W") = P;
  output Real T(unit = "K", start = 290, fixed = true);
  output Real C(unit = "degC") = T - 273.15;
equation
  der(T) = P / 10;
  when time > 1.5 then terminate("done"); end when;
end Box;"""
PRIM = 'def Scope "%s" (prepend apiSchemas = ["LunCoProgramAPI"]) {\nuniform asset info:sourceAsset = @%s@\n%s\n}\n'
PRIMS = [("Box", "Box.mo", "float inputs:P = 50"), ("Box2", "Box.mo", "float inputs:P = 5"), ("Policy", "p.rhai", "")]
SCENE = 'def Xform "M" {\n' + "".join(PRIM % it for it in PRIMS) + "}\n"
CASE = '\n[[verification.cases]]\nname = "P::V"\nscene = "scene.usda"\nscript = "p.rhai"\nverdict_channel = "V"\n'


def judged(folder, kind, constraint, steps, files):
    model = f"""package P {{ private import ISQ::*; private import SI::*; private import ScalarValues::*;
    part def Unit {{ attribute T : {kind}; }} part box : Unit;
    requirement <'R1'> r1 {{ subject s : Unit; require constraint {{ {constraint} }} }} satisfy r1 by box;
    verification def V {{ subject s : Unit; objective {{ verify r1; }} }} }}"""
    script = f"fn task(me) {{ seq([{steps}]) }}"
    write_twin(folder, SCENE, {"Box.mo": BOX, "r.sysml": model, "p.rhai": script, **files})
    return run(folder, 2).requirements[0]


@pytest.mark.parametrize(
    ("limit", "prim", "port", "level", "is_broken"),
    [
        ("293 [K]", "Box2", "T", 293.0, True),
        ("330 [K]", "Box2", "T", 330.0, False),
        ("60", "Box", "Q", 60.0, True),
        ("60", "Box", "C", 60.0, False),
    ],
)
def test_the_port_that_a_constraint_names_must_keep_its_limit(tmp_path, limit, prim, port, level, is_broken):
    check = f'wait(1.0), once(|me| report_verdict([t_max(get(find("/M/{prim}"), "{port}"), {level}, "a")], "t", "V"))'
    kind = "ThermodynamicTemperatureValue" if "K" in limit else "Real"
    row = judged(tmp_path, kind, f"s.T <= {limit}", check, {"twin.toml": MANIFEST + CASE})
    assert (row.status, "/M/Box.T reached" in row.reason) == (("inconclusive", True) if is_broken else ("pass", False))


@pytest.mark.parametrize(("name", "is_slip"), [("Start", True), ("strat", True), ("starts", False)])
def test_a_measured_event_has_one_spelling(tmp_path, name, is_slip):
    steps = ", wait(0.2), ".join(f'once(|me| emit("{it}"))' for it in ("start", "stop", name))
    case = "case: P::V\nscene: scene.usda\nuntil: 1 s\nmeasures:\n  s.T: {port: /M/Box.T, from: start, to: stop}\n"
    row = judged(tmp_path, "ThermodynamicTemperatureValue", "s.T <= 305 [K]", steps, {"c.verify.yaml": case})
    assert (row.status, "nothing hears it" in row.reason) == (("inconclusive", True) if is_slip else ("pass", False)), (
        row.reason
    )
