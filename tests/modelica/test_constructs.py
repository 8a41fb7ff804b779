"""Statements, names, connectors and states, each against a closed form."""

from math import cos, sin

import pytest
from pytest import approx

from luncosim_core.diagnostics import FaultError, InputError
from modelica.bench import Bench

SOURCES = """
model Statements
  function halvings input Real x; output Integer n = 0; protected Real rest = x;
  algorithm while rest > 1 loop rest := rest / 2; n := n + 1; end while; end halvings;
  function firstAbove input Real x; input Real steps[:]; output Integer at;
  algorithm for i loop if steps[i] > x then at := i; return; end if; end for; at := 0; end firstAbove;
  function sumBelow input Real x; output Real total = 0;
  algorithm for i in 1:10 loop if i > x then break; end if; total := total + i; end for; end sumBelow;
  input Real u = 0; Integer n = halvings(u); Integer at = firstAbove(u, {1, 5, 20}); Real total = sumBelow(u);
  Real polynomial;
algorithm polynomial := 0; for k in {3, 2, 1} loop polynomial := polynomial * u + k; end for;
end Statements;

package Soil
  constant Real grip = 2; constant Real sink = 3; constant Real drag = 5;
  package Deep constant Real rock = 7; constant Real grip = 1000; end Deep;
  type Kind = enumeration(dust, sand, slab);
end Soil;
model Imports
  import Soil.grip; import S = Soil; import Soil.{sink}; import Soil.Deep.*;
  import Soil.Kind.sand; import Soil.Kind.*;
  Real y = grip * sink * S.drag * rock; parameter S.Kind kind = sand; Integer rank = 10 * Integer(kind) + Integer(slab);
end Imports;

model Ranges
  parameter Real mass[:] = {1, 2, 4}; Real x[3]; Real moment = sum(mass[i] * x[i] for i);
equation for i loop x[i] = mass[i] * i; end for;
end Ranges;

model Lazy
  function word input Real x; output String text; algorithm assert(x > 1, "too early"); text := "late"; end word;
equation assert(time < 2, "it is " + word(time) + " by " + String(integer(time)));
end Lazy;

model Mixing
  connector Duct Real p; flow Real m; stream Real h; end Duct;
  model Pump input Real rate; parameter Real h; Duct d; equation d.m = -rate; d.h = h; end Pump;
  model Tank Duct d; Real entering = inStream(d.h); Real actual = actualStream(d.h);
  equation d.p = 1; d.h = 5; end Tank;
  input Real u = 1; Pump hot(rate = u, h = 100), cold(rate = 3 * u, h = 20); Tank tank;
equation connect(hot.d, tank.d); connect(cold.d, tank.d);
end Mixing;

model Buses
  expandable connector Bus end Bus; connector In = input Real; connector Out = output Real;
  model Gauge Bus bus; Out y[2] = {time, 2 * time}; Out z = 7;
  equation connect(y, bus.pair); connect(z, bus.one); end Gauge;
  block Dial In u[2]; Real y = u[1] + u[2]; end Dial;
  model Panel Bus bus; Dial dial; equation connect(bus.pair, dial.u); end Panel;
  Gauge gauge; Panel panel; Bus trunk;
equation connect(gauge.bus, trunk); connect(trunk, panel.bus);
end Buses;

operator record Dual
  Real value; Real slope;
  encapsulated operator 'constructor'
    import Dual;
    function of input Real value; input Real slope = 0; output Dual made(value = value, slope = slope);
    algorithm end of;
  end 'constructor';
  encapsulated operator function '+' import Dual; input Dual a; input Dual b; output Dual c;
  algorithm c := Dual(a.value + b.value, a.slope + b.slope); end '+';
  encapsulated operator function '*' import Dual; input Dual a; input Dual b; output Dual c;
  algorithm c := Dual(a.value * b.value, a.slope * b.value + a.value * b.slope); end '*';
end Dual;
model Overloads Dual x = Dual(time, 1); Dual y = x * x * x + 2 * x + 1; end Overloads;

model Massless
  parameter Real share = 0; parameter Real C = 2 * share; Real T(start = 0);
equation C * der(T) = 4 - T;
end Massless;

model Swing
  Real angle(start = 0, fixed = true, stateSelect = StateSelect.avoid); Real rate(start = 1, fixed = true);
  Real doubled(stateSelect = StateSelect.always); Real other;
equation der(angle) = rate; der(rate) = -angle; doubled = 2 * angle; other = der(doubled);
end Swing;

model Sawtooth
  Real x(start = 0.1); Real same = x; Real z(start = 0.1); Real mirrored = 1 - 2 * z;
equation der(x) = 1; der(z) = 1;
  when x > 0.55 then reinit(same, 0); reinit(mirrored, 0.6); end when;
end Sawtooth;

model Counter
  parameter Real period = 0.25; Integer n(start = 0, fixed = true);
equation when sample(0, period) then n = pre(n) + 1; end when;
end Counter;

model Late
  Real area(start = 0, fixed = true); Real now = time; Real stamp(start = 0, fixed = true);
equation der(area) = time; when sample(0, 4) then stamp = time; end when;
  annotation(experiment(StartTime = 10));
end Late;

model Echo
  parameter Real none = 0; Real x = if time > 0.5 then 2 else 1; Integer n = integer(delay(x, 0.1));
  Real area(start = 0); Real now = delay(sin(time), 2 * none);
equation der(area) = if delay(time * time, 0.2) > 0.25 then 1 else 0;
end Echo;

model Circular parameter Real r = 2 * sin(r); end Circular;

model Mutual parameter Real a = b + 1; parameter Real b = a * a; end Mutual;

model Driven Real y = time; equation when y > 1 then reinit(y, 0); end when; end Driven;
"""


@pytest.mark.parametrize(
    ("u", "halvings", "first_above", "total"), [(0.5, 0, 1, 0), (4.5, 3, 2, 10), (9, 4, 3, 45), (100, 7, 0, 55)]
)
def test_loops_end_where_while_return_and_break_say(models, u, halvings, first_above, total):
    bench = Bench(models["Statements"]).step(u=u)
    assert [bench["n"], bench["at"], bench["total"]] == [halvings, first_above, total]
    assert bench["polynomial"] == 3 * u * u + 2 * u + 1


def test_a_loop_that_needs_too_many_passes_is_a_fault(models):
    with pytest.raises(FaultError, match="passes"):
        Bench(models["Statements"]).step(u=2.0**70)


def test_each_kind_of_import_and_a_named_one_comes_first(models):
    bench = Bench(models["Imports"])
    assert (bench["y"], bench["rank"]) == (2 * 3 * 5 * 7, 23)


def test_an_implicit_range_is_that_of_the_arrays(models):
    assert Bench(models["Ranges"])["moment"] == 1 + 2 * 4 + 3 * 16


def test_a_message_is_worked_out_only_when_its_assertion_fails(models):
    bench = Bench(models["Lazy"], tick_s=0.3).run(1.8)
    with pytest.raises(FaultError, match="it is late by 2"):
        bench.step()


def test_streams_mix_by_their_flows_and_turn_with_them(models):
    bench = Bench(models["Mixing"])
    assert [bench["tank.entering"], bench["tank.actual"]] == approx([40, 40])
    assert bench.step(u=-1)["tank.actual"] == 5


def test_a_bus_carries_what_any_end_puts_on_it(models):
    bench = Bench(models["Buses"]).run(1)
    assert [bench["panel.dial.y"], bench["panel.bus.one"]] == approx([3, 7])


def test_overloaded_operators_convert_their_operands(models):
    bench = Bench(models["Overloads"]).run(2)
    assert [bench["y.value"], bench["y.slope"]] == approx([8 + 4 + 1, 3 * 4 + 2])


def test_a_zero_before_a_derivative_removes_the_state_and_is_structural(models):
    model = models["Massless"]
    assert Bench(model)["T"] == 4
    assert model.modification({"share": 0.5}) == "share = 0.5"


def test_state_select_decides_among_variables_that_a_constraint_joins(models):
    bench = Bench(models["Swing"]).run(1)
    assert {it.name for it in models["Swing"].program.states} >= {"doubled"}
    assert [bench["doubled"], bench["other"]] == approx([2 * sin(1), 2 * cos(1)], rel=1e-5)


def test_reinit_may_name_a_variable_that_follows_from_a_state(models):
    bench = Bench(models["Sawtooth"]).run(0.75)
    assert [bench["x"], bench["z"]] == approx([0.3, 0.5])


@pytest.mark.parametrize(("given", "count"), [({}, 4), ({"period": 0.15}, 7)])
def test_a_sample_period_is_set_without_compiling(models, given, count):
    assert Bench(models["Counter"], parameters=given).run(0.95)["n"] == count


def test_time_and_samples_count_from_the_start_time(models):
    bench = Bench(models["Late"], tick_s=0.5).run(3)
    assert [bench["now"], bench["area"], bench["stamp"]] == approx([13, (13**2 - 10**2) / 2, 12])


def test_relations_on_delayed_signals_and_a_delay_of_no_length(models):
    bench = Bench(models["Echo"], tick_s=0.11)
    assert bench.run(0.55)["n"] == 1
    assert [bench.run(1.1)["n"], bench["area"], bench["now"]] == approx([2, 0.4, sin(1.1)])
    assert "none" in models["Echo"].structural


@pytest.mark.parametrize(
    ("name", "words"), [("Circular", "depends on itself"), ("Mutual", "depends on itself"), ("Driven", "`reinit`")]
)
def test_what_has_no_answer_is_refused(models, name, words):
    assert isinstance(models[name], InputError)
    assert words in str(models[name])
