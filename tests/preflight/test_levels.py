"""Only what is plainly a temperature level gets an offset on a wire."""

import pytest

from luncosim_tui.cli import main
from twins import prim, problems, program, run, samples, wire, write_twin

KNOWN = {
    "implicit": ("a = b + implicit", 30),
    "balanced": ("0 = a - b - balanced", 30),
    "aliased": ("aliased = inner_rise; b + inner_rise = a", 30),
    "conducted": ("Q = (conducted - b) / R", 56.85),
    "rss": ("rss = sqrt((b - a) ^ 2)", 30),
    "step": ("step = der(a) * tau", 0),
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


def wired_to_kelvin(folder, declarations, equations):
    model = f"""model M
      parameter Real Q(unit = "W") = 10, G(unit = "W/K") = 2, C(unit = "J/K") = 1, air(unit = "degC") = 5;
      output Real y(unit = "degC", start = 0); {declarations}
    equation {equations}; end M;"""
    end = prim("End", 'double outputs:y (customData = {string unit = "K"})', wire("outputs:y", "/M.outputs:y"))
    return write_twin(folder, program("M", "M.mo") + end, {"M.mo": model})


@pytest.mark.parametrize(
    ("declarations", "equations"),
    [
        ("", "C * der(y) = Q - G * y"),
        ("initial equation y = 0;", "C * der(y) = Q - G * y"),
        ('Real loss(unit = "W") = G * y;', "C * der(y) = Q - loss"),
        ('Real z(unit = "degC", start = 0);', "C * der(y) = Q - G * (y - z); C * der(z) = G * (y - z) - G * z"),
    ],
)
def test_a_celsius_state_that_is_multiplied_as_it_stands_is_no_level(tmp_path, capsys, declarations, equations):
    assert [code for code, *_ in problems(capsys, wired_to_kelvin(tmp_path, declarations, equations))] == [
        "unit-mismatch"
    ]


@pytest.mark.parametrize(
    ("declarations", "equations", "kelvins"),
    [
        ('Real ohms(unit = "Ohm") = 100 + 0.39 * y;', "C * der(y) = Q - G * (y - air)", 273.15),
        ("", "C * der(y) = Q + G * air - G * y", 273.15),
        ("", "C * der(y) = Q - 1e-9 * (y + 273.15) ^ 4", 273.15),
        ('Real T(unit = "K") = 300 + time, Ta(unit = "K") = 290, dT(unit = "K");', "dT = T - Ta; y = dT", 10),
    ],
)
def test_celsius_levels_and_differences_reach_kelvin(tmp_path, declarations, equations, kelvins):
    assert samples(run(wired_to_kelvin(tmp_path, declarations, equations), 0))["/End.y"][0] == pytest.approx(kelvins)


@pytest.mark.parametrize("value", ["T", "T - drop", "T + 150"])
def test_a_level_is_not_equal_on_two_scales(tmp_path, capsys, value):
    declarations = f'parameter Real T(unit = "K") = 300, drop(unit = "K") = 5; Real x(unit = "K") = {value};'
    assert "equation-units" in [code for code, *_ in problems(capsys, wired_to_kelvin(tmp_path, declarations, "y = x"))]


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
