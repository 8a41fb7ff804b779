"""Conversions into a model that its equations show to be wrong."""

import pytest

from luncosim_core.units import UnitError
from luncosim_runtime.scene.amounts import Intake, converted
from twins import problems, program, wire, write_twin

FILES = {
    "Source.mo": """model Source
          output Real celsius(unit = "degC") = 15, milli(unit = "mW") = 5, kilo(unit = "kW") = 5;
          output Real share(unit = "%") = 80, energy(unit = "W.h") = 1;
        end Source;""",
    "Sink.mo": """model Sink
          input Real rise(unit = "K") = 0, swing(unit = "K") = 0, step(unit = "K") = 10;
          input Real air(unit = "K") = 0, night(unit = "K") = 95, sky(unit = "K") = 3;
          input Real power(unit = "W") = 0, duty(unit = "1") = 0, torque(unit = "N.m") = 0, work(unit = "J") = 0;
          parameter Real base(unit = "K") = 290, margin(unit = "K") = 5;
          output Real hot(unit = "K") = base + rise + swing * sin(time), heat(unit = "J") = 900 * step;
          output Real inside(unit = "K") = air + margin, glow = 5.67e-8 * sky^4;
          output Real loss(unit = "W") = power / 1000 + power * duty / 100, wall(unit = "K", start = 250, fixed = true);
          output Real total(unit = "J") = work + torque;
        equation
          der(wall) = 0.1 * (night - wall);
        end Sink;""",
}
WRONG = {
    "rise": "celsius",
    "swing": "celsius",
    "step": "celsius",
    "power": "milli",
    "duty": "share",
    "torque": "energy",
}
SOUND = {"air": "celsius", "night": "celsius", "sky": "celsius", "power": "kilo", "work": "energy"}


@pytest.mark.parametrize(("wires", "count"), [(WRONG, len(WRONG)), (SOUND, 0)])
def test_a_wire_converts_only_what_the_model_can_take(tmp_path, capsys, wires, count):
    lines = [wire(f"inputs:{sink}", f"/A.outputs:{source}") for sink, source in wires.items()]
    folder = write_twin(tmp_path, program("A", "Source.mo") + program("B", "Sink.mo", *lines), FILES)
    assert [code for code, *_ in problems(capsys, folder)] == ["unit-mismatch"] * count


@pytest.mark.parametrize(
    ("wrong", "sound"),
    [
        ((15, "degC", "K"), (15, "delta_degC", "K")),
        ((5, "K", "degC"), (295, "K", "degC")),
        ((5, "mW", "W"), (5, "kW", "W")),
    ],
)
def test_a_setting_is_converted_only_where_that_is_clear(wrong, sound):
    intake = Intake(may_be_rise=True, rescaled_by=(1e-3,))
    intake.require_fit(*sound)
    with pytest.raises(UnitError):
        intake.require_fit(*wrong)


def test_an_energy_sets_no_torque():
    assert converted(2, "kN.m", "Nm") == 2000
    with pytest.raises(UnitError, match="torque"):
        converted(2, "kJ", "N.m")


USES = """model Uses
  input Real step(unit = "K") = 0, band(unit = "K") = 0, gas(unit = "K") = 0, trip(unit = "K") = 0;
  parameter Real C(unit = "J/K") = 900, R(unit = "J/K") = 8.314, Tset(unit = "K") = 300;
  parameter Real air(unit = "degC") = 20, hot(unit = "degC") = 60, gap(unit = "degC") = 5;
  output Real T(unit = "K") = 290 + time, heat(unit = "J") = C * step, work(unit = "J") = R * gas;
  output Real wall(unit = "degC") = air + time;
  output Boolean off = abs(T - Tset) > band, tripped = T > trip, far = wall - hot > gap;
end Uses;"""


@pytest.mark.parametrize(
    ("name", "value", "is_refused"),
    [
        *((name, "15 degC", name in ("step", "band")) for name in ("step", "band", "gas", "trip")),
        *((name, "9 degF", name == "gap") for name in ("gap", "air", "hot")),
        ("gap", "9 delta_degF", False),
    ],
)
def test_what_is_used_as_a_rise_takes_no_offset(tmp_path, capsys, name, value, is_refused):
    folder = write_twin(tmp_path, program("B", "Uses.mo"), {"Uses.mo": USES})
    found = problems(capsys, folder, "--set", f"/B.inputs:{name}={value}")
    assert [code for code, *_ in found] == ["unit-mismatch"] * is_refused


def test_cycles_are_not_taken_for_radians(tmp_path, capsys):
    model = """model Ring
      parameter Real k(unit = "N/m") = 9, m(unit = "kg") = 1, f(unit = "Hz") = 2, L(unit = "H") = 1, C(unit = "F") = 1;
      output Real a(unit = "Hz") = sqrt(k / m); // wrong
      output Real b(unit = "Hz") = 1 / sqrt(L * C); // wrong
      output Real c(unit = "Hz") = sqrt(k / m) / 6.2832, d(unit = "rad/s") = sqrt(k / m), e(unit = "Hz") = sqrt(f * f);
      output Real u(start = 0, fixed = true), v(start = 0, fixed = true);
      output Real x = sin(u); // wrong
      output Boolean resonant = f > d; // wrong
      output Real y = sin(6.2832 * u) + sin(v);
    equation
      der(u) = f;
      der(v) = 6.2832 * f;
    end Ring;"""
    lines = {line for *_, line in problems(capsys, write_twin(tmp_path, program("B", "Ring.mo"), {"Ring.mo": model}))}
    assert lines == {line.strip() for line in model.splitlines() if "wrong" in line}
