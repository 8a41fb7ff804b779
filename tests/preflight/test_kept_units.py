"""A number keeps its quantity, and a temperature its kind, wherever it is used."""

import pytest

from luncosim_core.units import parse_unit
from luncosim_runtime.verification.numerals import figures_in, unit_of
from luncosim_tui.cli import main
from twins import command, prim, problems, program, ticking, wire, write_twin

PLANT = """model Plant
  parameter Real goal(unit = "degC") = 58, top(unit = "degC") = 60, tau(unit = "s") = 1, T0(unit = "K") = 290;
  output Real T(unit = "degC", start = 58, fixed = true), hot(unit = "K", start = 295, fixed = true);
  output Real room(unit = "degC") = top - T, spare(unit = "degC") = 60 - T, less(unit = "degC") = T - 20;
  output Real rise(unit = "K") = hot - T0, ramp(unit = "degC") = -40 + time / 100, signal(unit = "dBm") = time;
  output Real share = time / 10, flag = if time > 1 then 1 else 0;
equation
  der(T) = (goal - T) / tau;
  der(hot) = 0.001;
end Plant;"""
TAKER = "model Taker input Boolean on = false; input Integer n = 0; output Real y = if on then n else 0; end Taker;"
FILES = {"Plant.mo": PLANT, "Taker.mo": TAKER}


@pytest.mark.parametrize(
    ("measure", "criterion", "expected"),
    [
        ("port: /P.room", "x >= 10 K", "fail  R1  r  2 >="),
        ("port: /P.spare", "x >= 10 K", "fail  R1  r  2 >="),
        ("port: /P.T", "x <= 330 K", "fail  R1  r  331"),
        ("port: /P.ramp", "x >= 240 K", "fail  R1  r  233"),
        ("port: /P.less", "x >= 100 K", "may be a level or a difference"),
        ("port: /P.less", "x >= 100 degC", "fail  R1  r  38"),
        ("port: /P.T, while: /P.rise < 10 degC", "x <= 330 K", "may be a level or a difference"),
        ("port: /P.T, while: /P.hot > 10 degC", "x <= 330 K", "fail  R1  r  331"),
        ("port: /P.signal, take: mean", "x <= 10 dBm", "linear unit"),
    ],
)
def test_a_measure_takes_its_kind_from_the_equations(tmp_path, capsys, monkeypatch, measure, criterion, expected):
    case = f"case: C\nscene: scene.usda\nuntil: 1\ncriteria:\n  R1: {criterion}\nmeasures:\n  x: {{{measure}}}\n"
    files = FILES | {"r.sysml": "package R { requirement <'R1'> r; }", "c.verify.yaml": case}
    monkeypatch.chdir(write_twin(tmp_path, ticking(0.5) + program("P", "Plant.mo"), files))
    main(["verify"])
    assert expected in "".join(capsys.readouterr())


@pytest.mark.parametrize(("port", "refused"), [("less", 1), ("T", 0), ("room", 0)])
def test_an_alarm_on_another_scale_needs_the_kind(tmp_path, capsys, port, refused):
    limit = f'double lunco:limit:warningHigh:{port} = 400 (customData = {{string unit = "K"}})'
    found = problems(capsys, write_twin(tmp_path, program("P", "Plant.mo", limit), FILES))
    assert [code for code, *_ in found] == ["unit-mismatch"] * refused


@pytest.mark.parametrize("sink", ["on", "n"])
@pytest.mark.parametrize(
    ("source", "factor", "refused"),
    [("P.outputs:share", "", 1), ("A.outputs:v", "", 1), ("A.outputs:v", "10", 0), ("P.outputs:flag", "", 0)],
)
def test_a_whole_input_takes_no_quantity_unasked(tmp_path, capsys, sink, source, factor, refused):
    scene = program("P", "Plant.mo") + prim("A", 'double outputs:v = 0.3 (customData = {string unit = "A"})')
    scaling = factor and f"double lunco:factor:{sink} = {factor}"
    scene += program("T", "Taker.mo", wire(f"inputs:{sink}", f"/{source}"), scaling)
    assert [code for code, *_ in problems(capsys, write_twin(tmp_path, scene, FILES))] == ["unit-mismatch"] * refused


def test_only_a_number_makes_another_quantity(tmp_path, capsys):
    wrong = [
        'output Real a(unit = "kPa") = gauge * (1 + time / 1000);',
        'output Real b(unit = "W") = big * (1 + time / 1000);',
        'output Real c(unit = "W") = copy;',
        'output Real d(unit = "W") = sent;',
        'output Real twice(unit = "K") = T + 273.15;',
    ]
    model = """model M
      parameter Real gauge(unit = "psig") = 1, big(unit = "kilowatts") = 1, i(unit = "amps") = 1, v(unit = "V") = 1;
      parameter Real sent(unit = "dBm") = 1, loss(unit = "dB") = 1, n(unit = "ticks") = 1, step(unit = "m/ticks") = 1;
      Real copy = i, T(unit = "K") = 300 + time, thaw(unit = "K") = T - 273.15;
      output Real e(unit = "kPa") = 6.895 * gauge + 101, f(unit = "W") = copy * v, g(unit = "m") = n * step;
      output Real h(unit = "dBm") = sent - loss;
    """
    twin = write_twin(tmp_path, program("M", "M.mo"), {"M.mo": model + "\n".join(wrong) + "\nend M;"})
    assert sorted(line for *_, line in problems(capsys, twin)) == wrong


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        *((f"under 25 {it}.", "N.m") for it in ("N.m", "N m", "N-m", "N·m")),
        ("under 25 N. It holds", "N"),
        ("under 25 N minimum", "N"),
        ("under 2 °C/min", "K/min"),
        ("under 2 deg C/h", "K/h"),
        ("under 2 °/s", "deg/s"),
        ("under 2 %/h", "%/h"),
        ("under 5 kW h", "kWh"),
        ("under 5 W/m2.", "W/m2"),
    ],
)
def test_a_compound_unit_in_a_text_is_read_whole(text, unit):
    found, wanted = unit_of(figures_in(text)[0]["unit"]), parse_unit(unit)
    assert (found.dimension, found.scale) == (wanted.dimension, pytest.approx(wanted.scale))


@pytest.mark.parametrize(("unit", "is_refused"), [("state", False), ("kg", True)])
def test_a_word_of_ones_own_may_name_a_product(tmp_path, capsys, unit, is_refused):
    model = """model A input Real limit; input Real v(unit = "V") = 1; input Real i(unit = "A") = 1;
        Real p; output Real y; equation p = v * i; y = min(limit, p); end A;"""
    scene = prim("S", f'double inputs:limit = 2 (customData = {{string unit = "{unit}"}})')
    scene += program("A", "A.mo", wire("inputs:limit", "/S.inputs:limit"))
    _, report = command(capsys, "check", write_twin(tmp_path, scene, {"A.mo": model}))
    assert ("different quantities" in str(report)) == is_refused
