"""A value that can reach no equation is refused where it was given."""

import pytest

from luncosim_tui.cli import main
from twins import prim, problems, program, wire, write_twin

STANDARD = """package Modelica
  model Gain parameter Real k = 1; Real y = k; end Gain;
  model Shape parameter Real width = 1; Real drawn = width; end Shape;
  model Heater
    parameter Boolean byPort = false, animation = true;
    parameter Real T = 300, Ti = 1, width = 1, first = 0, guess = 1;
    parameter Real m(min = 0) = 1;
    final parameter Real doubled = 2 * Ti;
    Gain gain(k = doubled);
    Shape shape(width = width) if animation;
    Real y, x, z(start = guess) = m * time;
  initial equation
    if byPort then x = first; else der(x) = 0; end if;
  equation
    der(x) = 1 - x;
    if byPort then y = 0; else y = T; end if;
  end Heater;
  model Lag
    parameter Boolean steady = true; parameter Real y_start = 0; Real y(start = y_start);
  initial equation
    if steady then der(y) = 0; else y = y_start; end if;
  equation
    der(y) = 1 - y;
  end Lag;
end Modelica;
"""
RIG = """model Rig
  model Part
    parameter Boolean on = false;
    parameter Real spare = 1, far = 1, near = 2 * far, behind = 1, shown = 1, guess = 1, first = 1;
    Real x(start = 3), y(start = guess), z;
  initial equation
    x = first;
  equation
    der(x) = 1;
    y = time;
    if on then z = behind; else z = 0; end if;
    annotation(Icon(graphics = {Text(textString = "%shown")}));
  end Part;
  model Base Modelica.Heater h(T = 350); end Base;
  model Variant extends Base(h(byPort = true)); end Variant;
  model Bare parameter Real needed; end Bare;
  Bare bare(needed = 1);
  record Data Real a, b; end Data;
  parameter Boolean mine = true;
  parameter Real own = 5, passed = 1;
  parameter Data data(a = 1, b = 2);
  Modelica.Heater off(byPort = true, T = 350);
  Modelica.Heater many[2](each byPort = true, T = {350, 360});
  Modelica.Heater both(byPort = true, first = 2, x(start = 5)); // dropped
  Modelica.Heater unset(first = 2); // dropped
  Modelica.Heater used(T = 350, Ti = 2, guess = 4, x(start = 1)), varied(byPort = mine, T = 350, x(start = 5));
  Modelica.Heater hidden(animation = false, width = 2), passing(byPort = true, T = passed);
  Variant variant;
  Part idle(spare = 2);
  Part overruled(x(start = 5)); // dropped
  Part sound(behind = 2, shown = 2, guess = 2, first = 5, x(start = 5));
  Real lost(start = 5); // dropped
  Real steady(start = 5); // dropped
  Modelica.Heater resting(x(start = 5)); // dropped
  Modelica.Lag lag(y_start = 5); // dropped
  Modelica.Lag free(y_start = 5, steady = false), agrees(y_start = 1);
  Part derived(far = 2);
  model Uses parameter Real k = 1; Real y = k; end Uses;
  model Ignores parameter Real k = 1; Real y = 3; end Ignores;
  model Slot replaceable Uses a(k = 2); end Slot;
  model Slots replaceable model A = Uses; A a; end Slots;
  model Other extends Slot(redeclare Ignores a); end Other;
  Slot kept(redeclare Ignores a), live(redeclare Uses a(k = 7));
  Slot inside(redeclare Ignores a(k = 7));
  Other outside(a(k = 7));
  Slots classes(redeclare model A = Ignores(k = 7));
  function first input Real x, eta; output Real y; algorithm y := x; end first;
  model Calls parameter Real a = 1, b = 1; Real y = first(a * time, b); end Calls;
  model Sheet parameter Real m = 1, weight = 2 * m; end Sheet;
  Sheet sheet(m = 2);
  Calls taken(a = 2);
  Calls ignored(b = 2); // dropped
  Real bent(start = -3, fixed = false), same(start = 1), blank(start = 0), held(start = 1), root(start = -1);
initial equation
  lost = 1;
  der(steady) = 0;
  der(bent) = 0;
  same = 1;
  blank = 1;
  held = own;
  root^2 = 4;
equation
  der({lost, steady, same, blank, held, root}) = {1, data.a - steady, 1, 1, 1, 1};
  der(bent) = bent^2 - 4;
end Rig;
"""
SET = """model M
  parameter Real explicit = 5, looped = 1, passed = 1, scale = 1;
  function first input Real x, eta; output Real y; algorithm y := x; end first;
  model Own parameter Real g = 1; Real y = g; end Own;
  parameter Real ignored = 1, margin = 1, padded = 2 * margin, g = 1, weight = 2 * g, shown = 1;
  parameter output Real result = 2 * shown;
  input Real u = 0;
  Own own;
  Real called = first(time, ignored + u) + own.g;
  Real x(start = explicit) = 2 * time, y(start = looped), w(start = 1, fixed = true, nominal = scale);
  Modelica.Heater h(byPort = true, T = passed), plain;
equation
  y^3 + y = time;
  der(w) = -w;
end M;
"""


def test_values_in_the_text(tmp_path, capsys):
    twin = write_twin(tmp_path, program("M", "Rig.mo"), {"Rig.mo": RIG, "Modelica.mo": STANDARD})
    wanted = {("modelica-no-effect", line.strip()) for line in RIG.splitlines() if line.endswith("// dropped")}
    assert {(code, line) for code, _, line in problems(capsys, twin)} == wanted


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reach")
    (folder / "Modelica.mo").write_text(STANDARD)
    (folder / "M.mo").write_text(SET)
    (folder / "Bad.mo").write_text("model Bad\n  Modelica.Heater h(\n    m = -1);\nend Bad;\n")
    return folder


def check(file, *settings):
    return main(["check", str(file), *(word for it in settings for word in ("--set", it))])


@pytest.mark.parametrize("name", ["explicit", "passed", "h.T", "plain.first", "ignored", "u", "margin", "g"])
def test_a_set_value_that_reaches_nothing_is_refused(folder, capsys, name):
    assert check(folder / "M.mo", f"{name}=2") != 0
    assert f"{name} has no effect" in "".join(capsys.readouterr())


def test_guesses_scales_and_both_sides_of_a_varied_switch_can_be_set(folder):
    assert check(folder / "M.mo", "looped=2", "scale=2", "shown=2", "plain.T=2", "h.byPort=true", "h.T=2") == 0


@pytest.mark.parametrize(("reader", "refused"), [("", 1), (prim("C", wire("inputs:u", "/M.inputs:padded")), 0)])
def test_a_derived_parameter_is_a_use_if_it_is_read(tmp_path, capsys, reader, refused):
    scene = program("M", "M.mo", "double inputs:margin = 2") + reader
    twin = write_twin(tmp_path, scene, {"M.mo": SET, "Modelica.mo": STANDARD})
    assert [code for code, *_ in problems(capsys, twin)] == ["idle-input"] * refused


def test_a_value_out_of_bounds_is_refused_at_its_modifier(folder, capsys):
    assert check(folder / "Bad.mo") != 0
    assert "Bad.mo:3" in "".join(capsys.readouterr())
