"""Only what is plainly a temperature level gets an offset on a wire."""

import pytest

from luncosim_tui.cli import main
from twins import prim, problems, program, run, samples, wire, write_twin

KNOWN = {
    "implicit": ("a = b + implicit", 30),
    "balanced": ("0 = a - b - balanced", 30),
    "aliased": ("aliased = inner_rise; b + inner_rise = a", 30),
    "conducted": ("Q = (conducted - b) / R", 56.85),
    "held": ("held = a", 56.85),
    "literal": ("literal = 300", 26.85),
    "bare": ("bare = T0", 26.85),
    "raised": ("raised = b + Q * R", 56.85),
    "rooted": ("rooted = (Q / s) ^ 0.25", -173.15),
    "radiating": ("Q = s * radiating ^ 4", -173.15),
}
UNCLEAR = {
    "product": "product = Q * R",
    "quotient": "Q = quotient / R",
    "rss": "rss = sqrt((a - b) ^ 2)",
    "few": "few = 30",
    "warmed": "der(warmed) = (Q * R - warmed) / tau",
    "called": "called = gap(a, b)",
}
EQUATIONS = {name: text for name, (text, _) in KNOWN.items()} | UNCLEAR
OUTPUTS = "".join(f'output Real {it}(unit = "K", start = {0 if it == "warmed" else 90});' for it in EQUATIONS)
MODEL = f"""model M
  function gap input Real p, q; output Real r; algorithm r := p - q; end gap;
  parameter Real Q(unit = "W") = 20, R(unit = "K/W") = 1.5, s(unit = "W/K4") = 2e-7, tau(unit = "s") = 1, T0 = 300;
  Real a(unit = "K", start = 330, fixed = true), b(unit = "K", start = 300, fixed = true), inner_rise(unit = "K");
  {OUTPUTS}
equation
  der(a) = 0; der(b) = 0; {"; ".join(EQUATIONS.values())};
end M;"""


def twin(folder, names):
    port = 'double outputs:{} (customData = {{string unit = "degC"}})\n'.format
    end = prim("End", *(port(it) + wire(f"outputs:{it}", f"/M.outputs:{it}") for it in names))
    return write_twin(folder, program("M", "M.mo") + end, {"M.mo": MODEL})


def test_the_whole_system_decides_between_level_and_difference(tmp_path):
    ports = samples(run(twin(tmp_path, KNOWN), 0))
    assert {it: ports[f"/End.{it}"][0] for it in KNOWN} == pytest.approx({it: KNOWN[it][1] for it in KNOWN})


@pytest.mark.parametrize("name", UNCLEAR)
def test_what_no_level_plainly_enters_is_refused(tmp_path, capsys, name):
    assert [code for code, *_ in problems(capsys, twin(tmp_path, [name]))] == ["unit-mismatch"]


SYSML = """package P { private import ISQ::*; private import SI::*;
  part def X { attribute v : %s; }
  requirement r { subject s : X; require constraint { s.v <= 10 [%s] } }
  part x : X; satisfy r by x;
  verification def V { subject s : X; objective { verify r; } } }"""


@pytest.mark.parametrize(
    ("kind", "unit", "measure", "expected"),
    [
        ("TemperatureDifferenceValue", "K", "port: /M.z", "a wire converted"),
        ("TemperatureDifferenceValue", "K", "port: /M.z, minus: /M.u", "1 of 1 requirements pass"),
        ("LengthValue", "m", "port: /S.x, difference: true", "no temperature"),
    ],
)
def test_a_measured_difference_is_one(tmp_path, capsys, monkeypatch, kind, unit, measure, expected):
    port = 'double outputs:{} = 300 (customData = {{string unit = "{}"}})'.format
    files = {
        "M.mo": 'model M input Real u(unit = "degC"); output Real z(unit = "degC") = u; end M;',
        "p.sysml": SYSML % (kind, unit),
        "v.verify.yaml": f"case: P::V\nscene: scene.usda\nuntil: 1\nmeasures:\n  s.v: {{{measure}}}\n",
    }
    scene = prim("S", port("t", "K"), port("x", "m")) + program("M", "M.mo", wire("inputs:u", "/S.outputs:t"))
    monkeypatch.chdir(write_twin(tmp_path, scene, files))
    main(["verify"])
    assert expected in capsys.readouterr().out
