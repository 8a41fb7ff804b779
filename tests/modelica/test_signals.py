"""What error control alone would miss: pulses with no event, varying delays, sliding, small states and long orbits."""

from math import cos, factorial, pi, sin, sqrt

import numpy as np
import pytest
from pytest import approx

from luncosim_core.diagnostics import FaultError
from modelica.bench import Bench, compile_texts

SOURCES = """
model Pulses
  function gate input Real t; input Real at; output Real y;
  algorithm y := if t > at and t < at + 0.001 then 1000 else 0; end gate;
  parameter Real at = 0.1; input Integer shape = 1; Real since = time - at; Real area(start = 0);
equation
  der(area) = if shape == 1 then gate(mod(time, 1), at) elseif shape == 2 then 1e6 * max(0, 0.001 - abs(since))
    else exp(-(since / 2e-4) ^ 2) / (2e-4 * sqrt(3.141592653589793));
end Pulses;

model Wandering
  input Real u = 0; Real y = delay(sin(time), 0.5 + 0.3 * sin(3 * time) + u, 1);
end Wandering;

model Pantograph
  Real x(start = 1);
equation der(x) = -delay(x, time / 2, 5); end Pantograph;

model Stretched
  Real pulse = if time > 0.1 and time < 0.102 then 500 else 0; Real area(start = 0);
equation der(area) = delay(pulse, 0.2 + time / 2, 3); end Stretched;

model Friction
  Real v(start = 1);
equation der(v) = -2 * sign(v); end Friction;

model Relay
  Real x(start = 1); Real v(start = 0);
equation der(x) = 1e5 * v; der(v) = -1e5 * sign(x); end Relay;

model Tanks
  Real a(start = 1); Real b(start = 0); Real q = sign(a - b) * sqrt(abs(a - b));
equation der(a) = -q; der(b) = q; end Tanks;

model Trace
  Real x(start = 1e-9);
equation der(x) = -1e11 * x ^ 2; end Trace;

model Orbit
  Real r[2](start = {1.8e6, 0}); Real v[2](start = {0, sqrt(4.9e12 / 1.8e6)});
equation der(r) = v; der(v) = -4.9e12 * r / (r * r) ^ 1.5; end Orbit;

model Released
  Real x(start = 1); Real y(start = 0); Real vx(start = 0); Real vy(start = 0); Real pull;
equation
  der(x) = vx; der(y) = vy; der(vx) = -pull * x; der(vy) = -pull * y - 9.81; x ^ 2 + y ^ 2 = 1;
end Released;
"""


@pytest.mark.parametrize("shape", [1, 2, 3])
def test_a_pulse_that_raises_no_event_counts_wherever_it_falls(models, shape):
    for at in np.random.default_rng(shape).uniform(0.01, 0.2, 10):
        bench = Bench(models["Pulses"], parameters={"at": at}, inputs={"shape": shape}).run(0.25)
        assert bench["area"] == approx(1, abs=1e-4), at


def test_a_delay_follows_its_length_and_keeps_it_in_bounds(models):
    bench = Bench(models["Wandering"]).run(2).run(3, u=0.1)
    assert bench["y"] == approx(sin(2.4 - 0.3 * sin(9)), abs=1e-5)
    with pytest.raises(FaultError, match=r"Wandering\.mo:2.*keep it from 0 to its maximum of 1 s"):
        bench.step(u=1)


def test_a_delay_may_be_shorter_than_a_step(models):
    series = sum((-2) ** n / factorial(n) / 2 ** (n * (n - 1) / 2) for n in range(20))
    assert Bench(models["Pantograph"], tick_s=0.5).run(2)["x"] == approx(series, abs=1e-5)


def test_a_growing_delay_stretches_a_pulse(models):
    assert Bench(models["Stretched"]).run(1)["area"] == approx(2, abs=1e-4)


def test_sliding_along_a_jump_is_chattering(models):
    bench = Bench(models["Friction"]).run(0.45)
    assert bench["v"] == approx(0.1)
    with pytest.raises(FaultError, match=r"Friction\.mo:2.*v chatters on a jump at 0\.5"):
        bench.run(1)


def test_a_fast_oscillation_across_a_jump_is_not_chattering(models):
    bench = Bench(models["Relay"]).step()
    assert abs(bench["x"]) + bench["v"] ** 2 / 2 == approx(1, abs=0.02)


def test_a_sign_that_makes_no_jump_comes_to_rest(models):
    assert Bench(models["Tanks"]).run(3)["a"] == approx(0.5, abs=1e-4)


def test_a_small_start_value_sets_the_scale(models):
    assert Bench(models["Trace"]).run(1)["x"] == approx(1e-9 / 101, rel=1e-4, abs=0)


def test_five_orbits_in_ticks_of_a_minute(models):
    bench = Bench(models["Orbit"], tick_s=60).run(36000)
    assert bench["r[1]"] / 1.8e6 == approx(cos(36000 * sqrt(4.9e12 / 1.8e6**3)), abs=1e-4)


def test_a_pendulum_released_from_the_horizontal_reaches_the_other_side(models):
    half_period = pi / sqrt(9.81) * 1.1803405990
    bench = Bench(models["Released"], tick_s=half_period / 50).run(half_period)
    assert [bench["x"], bench["y"]] == approx([-1, 0], abs=1e-4)


def test_a_short_delay_of_a_stepwise_signal_does_not_shorten_every_step():
    models = compile_texts("""
model Gate
  input Real u = 0; Real level = if time > 1000 then 1 else 0; output Real area;
equation
  der(area) = delay(level, 1e-6) + delay(u, 0.25);
end Gate;
""")
    bench = Bench(models["Gate"], tick_s=500).run(500, u=0).run(1000, u=2).run(2000, u=0)
    assert bench["area"] == approx(1000 - 1e-6 + 2 * 500, abs=1e-8)
