"""Equations whose declared units disagree, and bounds on variables."""

import re

import pytest

from luncosim_core.diagnostics import FaultError
from modelica.bench import Bench, compile_texts
from twins import problems, program, write_twin

UNITS = {
    "kelvin": "K", "other": "K", "celsius": "degC", "warm": "degC", "force": "N", "flux": "kg/s", "speed": "m/s",
    "power": "W", "angle": "deg", "turn": "rad", "length": "m", "far": "km", "area": "m2", "ratio": "1", "hours": "h",
    "g": "W/K", "rate": "rad/s", "mass": "kg", "pace": "km/h", "bore": "mm", "pitch": "Hz", "spin": "rpm",
    "torque": "N.m", "lag": "ms", "days": "d", "charge": "mA.h", "current": "A", "thrust": "kN", "store": "W.h",
    "revs": "1/min", "fahrenheit": "degF", "climb": "W/h", "kilo": "kW",
}  # fmt: skip
# The unit of y, and an equation for it.
WRONG = [
    ("degC", "y = kelvin"), ("K", "y = celsius"), ("K", "y = ratio * celsius"), ("K", "y = celsius + rise"),
    ("m", "der(y) = far - y"), ("m", "der(y) = length"), ("rad/s", "y = revs"), ("rad/s", "y = revs / 60"),
    ("W", "y = g * (celsius - kelvin)"), ("W", "y = free * celsius^4"), ("degF", "y = celsius + 32"),
    ("kN", "y = flux * speed"), ("W.h", "der(y) = power"), ("kg/s", "y = force * speed"), ("%", "y = length / length"),
    ("m", "y = if ratio > 0 then length else far"), ("m", "y = if length > far then 1 else 0"),
    ("m", "if ratio > 0 then y = length; else y = far; end if"), ("m", "y = min(length, far)"), ("m", "y = abs(far)"),
    ("m", "y = sqrt(length)"), ("m2", "y = length^3"), ("1", "y = sin(angle)"), ("1", "y = exp(length)"),
    ("deg", "y = atan2(length, length)"), ("m", "y = 2 * (length + far)"), ("m", "y = far + 5"), ("h", "y = time"),
    ("W", "y = power * time"), ("W", "y = power * min(10, time)"), ("kW", "y = power * min(1, time)"),
    ("rpm", "y = rate"), ("Hz", "y = rate"), ("m", "when time > 1 then y = far; end when"),
    ("1", "y = if time > hours then 1 else 0"), ("m", 'y = 1; assert(length < far, "near")'),
    ("J", "y = mass * pace^2 / 2"), ("m2", "y = pi * bore^2"), ("m", "y = 0.9 * far"), ("m", "y = 1000 * bore"),
    ("J", "y = 0.5 * mass * speed^2 + 0.5 * mass * pace^2"), ("m", "y = length - 2 * bore"), ("kW", "y = -0.9 * power"),
    ("m/s", "y = sqrt(2 * bore * force / mass)"), ("rad", "y = angle / 2"), ("m", "y = max(0, 2 * far)"),
    ("m", "y = delay(length * sin(turn + rate * time), lag)"), ("m", "when sample(0, lag) then y = length; end when"),
    ("m", "when sample(hours, 1) then y = length; end when"), ("K", "y = celsius - 273.15"),
    ("degC", "y = kelvin + 273.15"), ("W", "y = free * (celsius - 273.15)^4"), ("rad/s", "y = spin / 60"),
    ("W", "y = torque * spin / 60"), ("kW.h", "der(y) = 0.9 * power / 3600"), ("m", "der(y) = pace / 3600"),
    ("s", "y = days * 3600"), ("1", "der(y) = -current / (charge * 3600)"), ("kW", "y = eta * power"),
    ("kW", "y = eta * eta * power"), ("m/s", "der(y) = pushed"), ("", "der(y) = -power / store"),
    ("", "der(y) = -power / (store * 60)"), ("", "der(y) = power / store * 3600"), ("", "der(y) = 100 * power / store"),
    ("kN", "y = mass * 9.81"), ("kg/s", "y = thrust / (time * 9.80665)"),
    ("K", "y = celsius + 5"), ("K", "y = celsius + 5 * sin(time)"), ("K", "y = celsius - other * sin(time)"),
    ("K", "y = celsius + eta * time"), ("K", "y = celsius - (if time < 1 then 0 else 5)"),
    ("W", "y = g * (celsius + 5 - kelvin)"), ("kW", "y = duty * power"), ("N", "y = cells * thrust"),
    ("N", "y = 2 * cells * thrust"), ("N", "y = count * thrust"), ("N", "y = eta * cells * thrust"),
    ("m", "y = far * sin(time)"), ("m", "y = length + far * exp(-time / 5)"), ("m", "y = free * far"),
    ("m", "y = 2 * free * far"), ("kW", "y = 5e-5 * power"), ("1", "y = 17 * (celsius - warm) / (celsius + 40)"),
    ("m", "y = length * sin(pitch * time)"), ("1", "y = cos(2 * pitch * time + turn)"),
    ("1", "y = sin(spin * time / 60)"),
    ("1", "y = sin(2 * pi * rate * time)"), ("1", "y = sin(6.283 * rate * (time - 1))"),
    ("1", "y = sin(2 * pi * spin * time)"),
    ("1", "y = sin(2 * pi * pitch * lag)"), ("J", "der(y) = power / 3600"),
    ("1", "der(y) = power / (force * length * 60 * 60)"),
    ("rad", "y = turn * pi / 180"), ("rad/s", "y = rate * 2 * pi / 60"), ("m/s", "y = speed / 3.6"),
    ("W.h", "y = 3600 * store"), ("W", "y = power / 1000"), ("W", "y = 1e-3 * power"), ("m", "y = length * 1000"),
    ("dBm", "y = 10 * log10(power)"), ("dBW", "y = 10 * log10(kilo * (1 + ratio))"),
    ("dBW", "y = 10 * log10(1000 * power)"),
    ("dBm", "y = 10 * log10(kilo) + 30"), ("dBm", "y = 10 * log10(power) - 30"),
    ("dBm", "y = 10 * log10(power / 1000)"),
    ("dBm", "y = 10 * log10(0.5 * force * speed) - 3"), ("dBm", "y = 10 * log10(max(power, 1e-12))"),
    ("degF", "y = (kelvin - 273.15) * 1.8"), ("degF", "y = kelvin * 9 / 5 + 32"), ("K", "y = (fahrenheit - 32) / 1.8"),
    ("degF", "y = 1.8 * (celsius + 32)"), ("degC", "y = fahrenheit * 5 / 9 - 32"), ("degF", "y = 1.8 * celsius - 32"),
    ("degF", "y = 1.8 * celsius"), ("degC", "y = fahrenheit / 1.8"),
    ("1", "y = if time / hours > 1 then 1 else 0"), ("1", "y = if kilo / power < 0.9 then 1 else 0"),
    ("1", "y = if power / kilo > eta then 1 else 0"), ("1", 'y = 1; assert(power / kilo <= 1, "over")'),
    ("", "y = integer(time / lag)"), ("dB", "y = 10 * log10(power / kilo)"), ("", "y = 1 - far / length"),
    ("", "y = min(1, kilo / power)"), ("", "y = div(time, lag)"), ("", "y = mod(time / hours, 1)"),
    ("1", "y = if 100 * power / kilo > 90 then 1 else 0"), ("W.h", "der(y) = power / 3600 / hour"),
    ("W", "y = climb * time / 3600 / 24"), ("W", "der(y) = climb / 3600 / 60"), ("s", "y = hours * 3600 * 24"),
    ("W", "y = force * speed / 1000"), ("W", "y = 100 * cos(turn * 3.14159265 / 180)"), ("1", "y = sin(turn / 57.3)"),
    ("1", "y = sin(turn * pi / 180)"), ("rad/s", "y = 2 * pi * rate"), ("W", "y = torque * rate * pi / 30"),
    ("J", "y = store * 3600 * 3600"), ("%", "der(y) = 100 * power / (force * length * 3600)"),
]  # fmt: skip
SOUND = [
    ("1", "y = sin(2 * pi * pitch * time + turn)"), ("1", "y = sin(6.28 * pitch * time)"),
    ("1", "y = sin(pi * pitch * time)"),
    ("1", "y = sin(2 * pi * (pitch * time + ratio))"), ("1", "y = sin(3 * rate * time + pi / 2)"),
    ("1", "y = sin(time / 3600)"),
    ("1", "y = sin(2 * pi * spin / 60 * time)"), ("1", "y = sin(0.1047 * spin * time)"),
    ("1", "y = sin(pi * rate / rate)"),
    ("W", "y = power * time / 3600"), ("W", "y = power + power / 1000"), ("W", "y = 1000 * current^2"),
    ("m", "y = 1000 * (length - 2 * length)"), ("1", "y = sin(angle * pi / 180)"), ("1", "y = cos(2 * turn)"),
    ("dBm", "y = 10 * log10(power) + 30"), ("dBm", "y = 10 * log10(power / 0.001)"),
    ("dBW", "y = 10 * log10(kilo * 1000)"),
    ("dBm", "y = 60 + 10 * log10(0.5 * kilo) - 3"), ("dB", "y = 10 * log10(power)"),
    ("dBm", "y = 10 * log10(500 * power)"),
    ("dBm", "y = 10 * log10(max(1000 * power, 1e-12))"),
    ("degF", "y = (kelvin - 273.15) * 9 / 5 + 32"), ("degF", "y = 1.8 * kelvin - 459.67"), ("degF", "y = 1.8 * rise"),
    ("K", "y = (fahrenheit + 459.67) * 5 / 9"), ("degC", "y = 0.556 * (fahrenheit - 32)"),
    ("degF", "y = 1.8 * (kelvin - 300)"),
    ("1", "y = if time / hours > 3600 then 1 else 0"), ("1", "y = if 1000 * kilo / power < 0.9 then 1 else 0"),
    ("1", "y = if kilo / power > 0 then 1 else 0"), ("", "y = integer(1000 * time / lag)"), ("", "y = floor(angle)"),
    ("1", "y = if power / kilo > 900 then 1 else 0"), ("", "y = div(time, hour)"), ("", "y = 1 - far / far"),
    ("W.h", "der(y) = power * time / hour / 3600"), ("", "y = 1 - bore * milli / length"),
    ("W", "y = 24 * climb * time / 3600"), ("s", "y = days * 24 * 60 * 60"), ("W", "der(y) = climb / 60 / 60"),
    ("1", "y = sin(pi * turn / 2)"), ("kW", "y = power / 1000"),
    ("J", "y = force * length"),
    ("rad", "y = ratio * pi / 180"), ("W", "y = power * 3600 / 3600"), ("W", "der(y) = (power - y) / 3600"),
    ("degC", "y = kelvin - 273.15"), ("K", "y = celsius + 273.15"), ("degC", "y = celsius + rise"),
    ("degC", "y = celsius + power / g"), ("K", "y = celsius - warm"), ("degC", "y = kelvin - other"),
    ("degC", "y = rise"), ("W", "y = g * (celsius - warm)"), ("W", "y = free * (celsius + 273.15)^4"),
    ("kN", "y = force / 1000"), ("N", "y = flux * speed"), ("J", "der(y) = power"), ("W.h", "der(y) = power / 3600"),
    ("W", "y = power * min(1, time)"), ("W", "y = power * max(0, min(time - 5, 1))"),
    ("W", "y = power * (if time < 1 then time else 1)"), ("W", "y = power * (1 - min(1, time))"),
    ("s", "y = min(1, time)"),
    ("m", "y = free"), ("m", "y = sqrt(area)"), ("m", "y = (area * length)^(1/3)"),
    ("m", "y = max(0, length)"), ("m", "y = length * sin(turn + rate * time)"), ("m", "y = time"),
    ("1", "y = sin(angle * 3.14159 / 180)"), ("m/s", "y = length * rate"), ("dBW", "y = 10 * log10(power)"),
    ("m", "y = if ratio > 0 then length else 0"), ("degC", "der(y) = power / g / time"),
    ("deg", "der(y) = -y"), ("degC", "der(y) = warm - y"), ("deg/s", "y = der(angle)"), ("deg/s", "y = angle / time"),
    ("1/s", "y = rate"), ("rad/s", "y = 2 * pi * revs / 60"), ("1/min", "y = 30 * rate / pi"),
    ("m/s", "y = pace / 3.6"), ("N", "y = 9.81 * mass"), ("m", "y = 0.9 * length"), ("m/s", "y = 10 * pace / 3.6"),
    ("J", "y = mass * (pace / 3.6)^2 / 2"), ("J", "y = 0.0386 * mass * pace^2"), ("m2", "y = pi * (bore / 2000)^2"),
    ("kW", "y = 0.5 * power / 1000"), ("1", "y = 0.1 * angle"), ("s", "y = 1 / pitch"), ("rad/s", "y = 2 * pi * pitch"),
    ("Hz", "y = rate / (2 * pi)"), ("Hz", "y = spin / 60"), ("s", "y = 60 / spin"), ("%", "y = 100 * ratio"),
    ("%", "y = 2 * 3"), ("deg", "y = 1 / 2"), ("N", "y = 3 * length + 5 * bore"), ("degF", "y = 1.8 * celsius + 32"),
    ("m", "y = 0 * far"), ("Hz", "y = 0.2 * speed / length"),
    ("%", "y = 100 * (1 - ratio)"), ("deg", "y = 5 * sin(turn)"), ("%", "y = 50 + 5 * sin(turn)"),
    ("m", "y = delay(length * sin(turn + rate * time), lag / 1000)"), ("rad/s", "y = spin * 6.28 / 60"),
    ("m", "when sample(0, lag / 1000) then y = length; end when"), ("W", "y = torque * spin * pi / 30"),
    ("m/s", "y = pi * length * spin / 60"), ("kW.h", "der(y) = 0.9 * power / 3600 / 1000"),
    ("s", "y = days * 24 * 3600"),
    ("1", "der(y) = -current / (charge * 3.6)"), ("kW", "y = eta * power / 1000"), ("kW", "y = milli * power"),
    ("m/s", "der(y) = 1000 * pushed"), ("", "der(y) = -power / store / 36"), ("", "der(y) = angle / time"),
    ("degC", "y = celsius + 5 * sin(time)"), ("K", "y = celsius - 20"), ("K", "y = celsius + 273 + 5 * sin(time)"),
    ("K", "y = celsius + ice"), ("K", "y = celsius - free"), ("1", "y = 17 * (celsius - warm) / (celsius - 0 + 40)"),
    ("km", "y = far * sin(time)"), ("m", "y = 1000 * far * sin(time)"), ("m", "y = sin(time)"),
    ("N", "y = cells * thrust / milli"), ("s", "y = 60 * sixty * hours"), ("N", "y = cells * 1000 * thrust"),
    ("", "der(y) = 100 * eta * power / (store * 60 * 60)"), ("", "der(y) = current / (charge * 3.6 * cells)"),
    ("", "der(y) = current / (charge * 3.6)"), ("", "der(y) = power / (store * 3240)"),
    ("kN", "y = mass * 9.81 / 1000"), ("rad", "y = angle * pi / 360"), ("rad", "y = eta * angle"),
    ("m", "if time > 1 then if time > 2 then y = length; else y = 2 * length; end if; else length = 2 * (y); end if"),
]  # fmt: skip


def test_each_wrong_equation_is_named_and_no_sound_one():
    cases = WRONG + SOUND
    lines = [
        "model M",
        *(f'  parameter Real {name}(unit = "{unit}") = 1;' for name, unit in UNITS.items()),
        "  constant Real pi = 3.14159;",
        "  input Real free; Real pushed = thrust / mass; parameter Real eta = 0.9, milli = 1e-3;",
        "  parameter Real duty = 0.002, sixty = 60; parameter Integer cells = 500; Integer count = 400;",
        '  Real ice = 273.15; parameter Real hour(unit = "s") = 3600;',
        '  parameter Real rise(unit = "K") = 1 annotation(absoluteValue = false);',
        *(f'  Real y{at}(unit = "{unit}");' for at, (unit, _) in enumerate(cases)),
        "equation",
    ]
    equations = [re.sub(r"\by\b", f"y{at}", f"  {text};") for at, (_, text) in enumerate(cases)]
    model = compile_texts("\n".join([*lines, *equations, "end M;"]))["M"]
    assert not isinstance(model, Exception), model
    assert sorted(cases[it.line - len(lines) - 1] for it in model.unit_errors) == sorted(WRONG)


def test_a_near_miss_of_a_unit_is_named_and_a_label_is_not():
    units = ["KN", "Whr", "KW", "kWhr/Kg", "ticks", "kN", "DN", "mAh"]
    lines = "".join(f'Real x{at}(unit = "{unit}") = 1;\n' for at, unit in enumerate(units))
    found = compile_texts(f"model M {lines} end M;")["M"].unit_errors
    assert [(it.line, it.message.split()[-1]) for it in found] == [(1, "kN?"), (2, "Wh?"), (3, "kW?"), (4, "kWh/kg?")]


def test_an_equation_is_quoted_with_its_brackets():
    equations = ["y = far - (far - (far + far))", "(z + z) - z = far"]
    lines = ";\n".join(equations)
    text = f'model M Real y(unit = "m"), z(unit = "m"), far(unit = "km") = 1; equation {lines}; end M;'
    assert [it.message.split("`")[1] for it in compile_texts(text)["M"].unit_errors] == equations


PARTS = """model Parts
  package P constant Real reach(unit = "km") = 2; end P;
  function half input Real x(unit = "m"); output Real y(unit = "m"); algorithm y := x / 2; end half;
  function careless input Real x(unit = "km"); output Real y(unit = "m"); algorithm
    y := x; // wrong
  end careless;
  record Near Real x(unit = "m"); end Near;
  record Far Real x(unit = "km"); end Far;
  model Cell parameter String scale = "m"; Real x(unit = scale); end Cell;
  Cell cells[3](scale = {"m", "m", "km"}), absent if false;
  Near near;
  Far far(x = P.reach);
  Real m[6](each unit = "m"), km(unit = "km"), mixed[2] = 2 * {m[1], km};
equation
  m[1] = half(near.x);
  m[2] = half(far.x); // wrong
  m[3] = half(x = far.x); // wrong
  km = half(near.x); // wrong
  m[4] = careless(far.x);
  m[5] = P.reach; // wrong
  m[6] = max({near.x, far.x}); // wrong
  near.x = cells[2].x;
  for i in 1:2 loop cells[i].x = time; end for;
  cells[end].x = far.x;
end Parts;
"""


def test_functions_constants_and_arrays_of_components_are_checked():
    model = compile_texts(PARTS)["Parts"]
    assert not isinstance(model, Exception), model
    wrong = [at for at, line in enumerate(PARTS.splitlines(), 1) if line.endswith("// wrong")]
    assert sorted(it.line for it in model.unit_errors) == wrong


def test_a_refused_model_still_has_its_units_judged():
    refusal = compile_texts('model M Real y(unit = "m"), far(unit = "km"); equation y = far; end M;')["M"]
    assert [it.code for it in refusal.diagnostics] == ["modelica-unbalanced", "equation-units"]


RIG = """model Rig
  connector In = input Real;
  connector Out = output Real;
  block Source parameter Real top(unit = "N") = 1; Out y(unit = "N") = top; end Source;
  block Sink In u(unit = "kN"); end Sink;
  parameter Real rated(unit = "kN") = 2;
  parameter Real limit(unit = "N") = rated;
  Source source(top = rated);
  Sink sink;
equation
  connect(source.y, sink.u);
end Rig;
"""


@pytest.mark.parametrize("compiler", ["", 'uniform token lunco:program:compiler = "openmodelica"'])
def test_bindings_modifiers_and_connections_are_refused_at_their_lines(tmp_path, capsys, compiler):
    twin = write_twin(tmp_path, program("M", "Rig.mo", compiler), {"Rig.mo": RIG})
    assert sorted(line for code, _, line in problems(capsys, twin, "--trust") if code == "equation-units") == [
        "Source source(top = rated);",
        "connect(source.y, sink.u);",
        'parameter Real limit(unit = "N") = rated;',
    ]


def test_a_library_is_not_judged(tmp_path, capsys):
    library = write_twin(tmp_path / "library", "", {"models/Rig.mo": RIG})
    twin = write_twin(tmp_path / "twin", program("M", "lunco://models/Rig.mo"))
    assert problems(capsys, twin, "--library", library) == []


def test_a_variable_that_leaves_its_bounds_is_a_fault():
    text = "model Tank output Real fuel(min = 0, start = 1, fixed = true); equation der(fuel) = -2; end Tank;"
    bench = Bench(compile_texts(text)["Tank"]).run(0.5)
    with pytest.raises(FaultError, match=r"fuel is -0\.\d+; keep it from 0 to inf"):
        bench.run(1)
