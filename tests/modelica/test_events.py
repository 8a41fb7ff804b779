"""State events, time events, samples, delays, assertions and faults."""

from math import acos, exp, log, pi, sin, sqrt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.integrate import solve_ivp

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.modelica import ModelSource, compile_models
from modelica.bench import TICK, Bench, compile_texts

SOURCES = """
model Ball
  parameter Real e = 0.8; Real h(start = 1); Real v(start = 0); Integer bounces(start = 0);
equation
  der(h) = v; der(v) = -9.81;
  when h < 0 then reinit(v, -e * pre(v)); bounces = pre(bounces) + 1; end when;
end Ball;

model Pulse
  parameter Real at = 0.505; parameter Real width = 0.002; Real x(start = 0); Real late;
equation
  der(x) = if time > at and time < at + width then 1000 else 0; late = if time >= 0.35 then 1 else 0;
end Pulse;

model Crests
  parameter Real f = 60; Real x(start = 0);
equation
  der(x) = if sin(2 * 3.141592653589793 * f * time) > 0.99 then 1 else 0;
end Crests;

model Ringing
  Real x(start = 0); Real v(start = 1); Integer crests(start = 0);
equation
  der(x) = 2 * 3.141592653589793 * 240 * v; der(v) = -2 * 3.141592653589793 * 240 * x;
  when x > 0.9 then crests = pre(crests) + 1; end when;
end Ringing;

model Graze
  parameter Real at = 0.508; Real x(start = -at); Real inside(start = 0);
equation
  der(x) = 1; der(inside) = if abs(x) < 1e-4 then 1 else 0;
end Graze;

model Modulator
  Real x(start = 0); Integer cycle = integer(time / 0.004);
equation
  der(x) = if mod(time, 0.004) < 0.001 then 1 else 0;
end Modulator;

model Thermostat
  Real T(start = 0); Boolean on(start = true); discrete Real switched(start = 0);
equation
  der(T) = (if on then 2 else 0) - T;
  when T > 1 then on = false; switched = time; elsewhen T < 0.5 then on = true; switched = time; end when;
end Thermostat;

model Latch
  input Real u = 0; input Boolean reset = false; Integer rises(start = 0); discrete Real caught(start = -1);
  Real x(start = 0); Real y = if u > 1 then 10 else 0;
equation
  der(x) = if u > 1 then 1 else 0;
  when u > 1 then rises = pre(rises) + 1; caught = u; end when;
  when reset then reinit(x, 0); end when;
end Latch;

model Sampler
  parameter Real T = 0.05; input Real u = 0; discrete Real held(start = 0); Integer count(start = 0);
  Integer odd(start = 0); Real area(start = 0); discrete Real stamp(start = -1);
equation
  der(area) = held;
  when sample(0, T) then held = u; count = pre(count) + 1; end when;
  when sample(1.001, 0.007) then odd = pre(odd) + 1; stamp = time; end when;
end Sampler;

model Priority
  Real x(start = 0); discrete Real a; Integer k; discrete Real c; Real y(start = 0);
equation
  der(x) = 1; der(y) = 0;
  when x > 0.5 then a = 1; k = 1; elsewhen 2 * x > 1 then a = 2; k = 2; reinit(y, 7); end when;
algorithm
  when x > 0.5 then c := 1; end when;
  when 2 * x > 1 then c := 2; end when;
end Priority;

model Sawtooth
  Real y = time - origin; discrete Real origin(start = 0); discrete Real peak(start = 0);
equation
  when y > 0.3 then origin = time; peak = pre(y); end when;
end Sawtooth;

model IdealDiode
  Real s; Real drop; Real i; Boolean off(start = true); Real charge(start = 0);
equation
  off = s < 0; drop = if off then s else 0; i = if off then 0 else s;
  sin(10 * time) = drop + 2 * i; der(charge) = i;
end IdealDiode;

model Drain
  Real h(start = 1);
equation
  der(h) = if h > 0 then -2 * sqrt(h) else 0;
end Drain;

model Delayed
  input Real u = 0; Real x(start = 1); Real late = delay(u, 0.105); Real area(start = 0);
  Real wave = delay(sin(40 * time), 0.004);
equation
  der(x) = -delay(x, 1.0); der(area) = late;
end Delayed;

model Slider
  Real x(start = 0.1);
equation
  der(x) = if x > 0 then -1 else 1;
end Slider;

model Runaway
  Real x(start = 1);
equation
  der(x) = x^2;
end Runaway;

model Guarded
  input Real u = 1; Real x(start = 0);
  output Real y = 1 / u;
equation
  der(x) = u;
  assert(x < 0.51, "x reached " + String(x));
  assert(x < 0.2, "getting high", AssertionLevel.warning);
end Guarded;

model Ender
  Real x(start = 0);
equation
  der(x) = 1;
  when x > 0.31 then terminate("arrived"); end when;
end Ender;

model Overload
  input Real u = 0;
  Real v(start = 10); Real i;
equation
  v = 10 - i; v * i = u;
end Overload;
"""


def fault_of(bench, until, **inputs):
    with pytest.raises(FaultError) as caught:
        bench.run(until, **inputs)
    assert caught.value.participant == "/Rig/M0"
    return caught.value


def test_a_ball_bounces_at_the_closed_form_times(models):
    impact = sqrt(2 / 9.81)
    since = 1.5 - impact * (1 + 2 * 0.8)
    bench = Bench(models["Ball"]).run(1.5)
    assert bench["h"] == approx(0.64 * 9.81 * impact * since - 9.81 * since**2 / 2, abs=1e-8)
    assert bench["bounces"] == 2
    assert bench.refinements <= 4


@pytest.mark.parametrize("restitution", [0.1, 0.5, 0.9])
def test_a_ball_that_comes_to_rest_is_a_fault_and_never_falls_through(models, restitution):
    bench = Bench(models["Ball"], parameters={"e": restitution})
    fault = fault_of(bench, 10)
    assert (fault.kind, fault.variable, fault.at.line) == ("chattering", "h < 0", 5)
    assert bench.time == approx(sqrt(2 / 9.81) * (1 + restitution) / (1 - restitution), abs=TICK)


@settings(max_examples=25)
@given(st.floats(0.01, 0.4), st.floats(1e-6, 0.05))
def test_a_pulse_between_two_ticks_counts(models, at, width):
    assert Bench(models["Pulse"], parameters={"at": at, "width": width}).run(0.5)["x"] == approx(1000 * width, abs=1e-7)


def test_a_round_time_falls_on_its_tick(models):
    bench = Bench(models["Pulse"]).run(20 * TICK)
    assert (bench["late"], bench.step()["late"]) == (0, 1)


@pytest.mark.parametrize("frequency", [10, 60, 120, 500])
def test_two_crossings_in_one_step_are_found(models, frequency):
    assert Bench(models["Crests"], parameters={"f": frequency}).run(0.2)["x"] == approx(0.2 * acos(0.99) / pi, abs=1e-7)


def test_crossings_of_a_fast_linear_oscillator_are_found(models):
    assert Bench(models["Ringing"]).run(0.1)["crests"] == 24


@settings(max_examples=25)
@given(st.floats(0.01, 0.09))
def test_a_narrow_band_is_not_stepped_over(models, at):
    assert Bench(models["Graze"], parameters={"at": at}).run(0.1)["inside"] == approx(2e-4, abs=1e-9)


def test_roundings_raise_events(models):
    bench = Bench(models["Modulator"]).run(0.25)
    assert (bench["x"], bench["cycle"]) == (approx(0.063, abs=1e-8), 62)


def test_hysteresis(models):
    bench = Bench(models["Thermostat"]).run(1.5)
    assert (bench["on"], bench["switched"]) == (1, approx(2 * log(2), abs=1e-6))
    assert bench["T"] == approx(2 - 1.5 * exp(2 * log(2) - 1.5), abs=2e-6)


def test_jumping_inputs_fire_whens_at_the_start_of_the_step_without_refinement(models):
    bench = Bench(models["Latch"])
    bench.step(u=2)
    assert [bench[name] for name in ("rises", "caught", "y", "x")] == approx([1, 2, 10, TICK])
    bench.step(u=3)
    assert [bench[name] for name in ("rises", "caught")] == [1, 2]
    bench.step(u=0).step(u=4, reset=1)
    assert [bench[name] for name in ("rises", "caught", "x")] == approx([2, 4, TICK])
    assert bench.refinements == 0


def test_a_condition_that_is_true_from_the_start_does_not_fire(models):
    assert Bench(models["Latch"], inputs={"u": 2}).step()["rises"] == 0


def test_a_sample_on_a_tick_reads_that_ticks_input(models):
    bench = Bench(models["Sampler"])
    for tick in range(60):
        assert bench.step(u=tick)["held"] == tick - tick % 3
    assert (bench["count"], bench["area"], bench.refinements) == (20, approx(0.05 * sum(range(0, 60, 3))), 0)
    bench.run(1.1)
    assert (bench["count"], bench["odd"], bench["stamp"]) == (22, 15, approx(1.099, abs=1e-12))


def test_the_first_branch_and_the_last_statement_win(models):
    bench = Bench(models["Priority"]).run(1)
    assert [bench[name] for name in "akcy"] == [1, 1, 2, 0]


def test_a_when_may_undo_its_own_condition(models):
    bench = Bench(models["Sawtooth"]).run(1)
    assert [bench["y"], bench["peak"]] == approx([0.1, 0.3], abs=1e-9)


def test_a_switch_inside_an_algebraic_loop(models):
    assert Bench(models["IdealDiode"]).run(1.2)["charge"] == approx(0.2, abs=1e-5)


def test_a_branch_that_is_undefined_past_its_relation(models):
    bench = Bench(models["Drain"])
    assert bench.run(0.5)["h"] == approx(0.25, abs=1e-5)
    assert bench.run(2)["h"] == approx(0, abs=1e-6)


def test_delays_of_a_state_an_input_and_a_fast_signal(models):
    bench = Bench(models["Delayed"]).run(0.5, u=0).run(0.6, u=3)
    assert bench["late"] == 0
    assert bench.run(3)["area"] == approx(3 * (3 - 0.605), abs=1e-8)
    assert bench["x"] == approx(1 - 3 + 2**2 / 2 - 1 / 6, abs=1e-6)
    assert bench["wave"] == approx(sin(40 * 2.996), abs=1e-5)


def test_sliding_is_a_fault(models):
    fault = fault_of(Bench(models["Slider"]), 1)
    assert (fault.kind, fault.at.line) == ("chattering", 4)
    assert "at 0.1 s" in fault.message


def test_blow_up_names_the_state_and_the_time(models):
    bench = Bench(models["Runaway"])
    fault = fault_of(bench, 2)
    assert (fault.variable, fault.at.file, fault.at.line) == ("x", "Runaway.mo", 2)
    assert bench.time == approx(1, abs=1.1 * TICK)


def test_an_assertion_warns_once_or_faults(models):
    bench = Bench(models["Guarded"])
    fault = fault_of(bench, 1)
    assert (fault.kind, fault.message, fault.at.line) == ("assertion", "assertion failed: x reached 0.51", 6)
    assert [(notice.message, notice.terminates) for notice in bench.group.notices] == [("getting high", False)]
    assert bench.refinements == 2


def test_a_non_finite_output_or_input_is_named(models):
    fault = fault_of(Bench(models["Guarded"]), 1, u=0)
    assert (fault.kind, fault.variable, fault.at.line) == ("non-finite", "y", 3)
    assert fault_of(Bench(models["Guarded"]), 1, u=float("nan")).variable == "u"


def test_terminate_is_reported_and_holds_the_model(models):
    bench = Bench(models["Ender"]).run(0.3)
    assert bench.group.terminated is None
    ended = bench.run(1).group.terminated
    assert (ended.path, ended.message, ended.time, ended.location.line) == ("/Rig/M0", "arrived", approx(0.31), 5)
    assert bench["x"] == approx(0.31)


def test_a_loop_with_no_solution_is_a_fault(models):
    bench = Bench(models["Overload"])
    assert bench.step(u=24)["v"] == approx(6)
    fault = fault_of(bench, 1, u=26)
    assert (fault.kind, fault.variable, fault.at.line) == ("solver", "v", 3)


def test_a_ball_may_come_to_rest_on_a_second_bound_but_not_on_a_ceiling():
    def ball(second):
        text = f"""model Drop output Real h(start = 1, fixed = true), v; Boolean down(start = false, fixed = true);
          equation der(h) = v; der(v) = if down then 0 else -9.81;
          when {{h < 0, {second}}} then down = {second}; reinit(v, if down then 0 else -0.5 * pre(v)); end when;
        end Drop;"""
        return Bench(compile_texts(text)["Drop"])

    rested = ball("h < -0.002").run(2)
    assert (rested["h"], rested["v"]) == (approx(-0.002, abs=1e-9), 0)
    assert fault_of(ball("h > 5"), 2).kind == "chattering"


def test_a_library_diode_may_turn_exactly_on_a_tick(tmp_path):
    (tmp_path / "Modelica.mo").write_text("""package Modelica model Valve
      Real v, i, s; Boolean shut; equation shut = s < 0; v = if shut then s else 0; i = if shut then 0 else s;
    end Valve; end Modelica;""")
    circuit = "equation -10 * sin(2 * 3.141592653589793 * time) = d.v + 1e-3 * d.i;"
    (tmp_path / "M.mo").write_text(f"model M Modelica.Valve d; {circuit} end M;")
    (model,) = compile_models([ModelSource(tmp_path / "M.mo")]).values()
    bench = Bench(model, tick_s=0.125)
    for tick in range(1, 17):
        assert bench.step()["d.i"] == approx(max(0, -1e4 * sin(pi * tick / 4)), abs=1e-4)


def test_a_bridge_of_library_diodes_starts_from_no_current(tmp_path):
    (tmp_path / "Modelica.mo").write_text("""package Modelica
  model Diode
    Real s, v, i; Boolean off(start = true);
  equation
    off = s < 0; v = s * (if off then 1 else 1e-5); i = s * (if off then 1e-5 else 1);
  end Diode;
  model Bridge
    Diode d[4]; Real i(start = 0, fixed = true), v(start = 0, fixed = true), a, low;
  equation
    1e-3 * der(i) = 10 * sin(314 * time) - a; 1e-3 * der(v) = d[1].i + d[2].i - v / 100;
    d.v = {a - low - v, -low - v, low - a, low};
    i = d[1].i - d[3].i; d[1].i + d[2].i = d[3].i + d[4].i;
  end Bridge;
end Modelica;
""")
    source = ModelSource(tmp_path / "Modelica.mo", (), "Modelica.Bridge")

    def conducting(t, y):
        return [(10 * sin(314 * t) - y[1]) / 1e-3, (y[0] - y[1] / 100) / 1e-3]

    expected = solve_ivp(conducting, (0, 0.004), [0, 0], rtol=1e-10, atol=1e-12).y[1, -1]
    assert Bench(compile_models([source])[source], tick_s=0.004).step()["v"] == approx(expected, rel=1e-3)
