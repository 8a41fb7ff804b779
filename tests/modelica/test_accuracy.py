"""Continuous models against closed forms, SciPy and rumoca's own solver."""

import subprocess
import sys
from math import cos, exp, pi, sin, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from scipy.optimize import brentq

from modelica.bench import TICK, Bench, compile_texts

SOURCES = """
model Lag
  parameter Real tau = 0.02; input Real u = 0; output Real y(start = 0, fixed = true);
equation
  tau * der(y) = u - y;
end Lag;

model Motor
  parameter Real L = 1e-6; input Real u = 0; Real i(start = 0); Real w(start = 0);
equation
  L * der(i) = u - 2 * i - 0.1 * w; 0.01 * der(w) = 0.1 * i - 0.001 * w;
end Motor;

model Drive
  input Real u = 0; Real i(start = 0); Real w(start = 0); Real integral(start = 0); Real T(start = 280); Real demand;
equation
  demand = max(-3, min(3, 0.8 * (u - w) + integral));
  der(integral) = 0.5 * (u - w); 0.02 * der(i) = demand - i; der(w) = 2 * i - 0.1 * w * abs(w);
  200 * der(T) = 1.5 * i^2 - 2e-9 * T^4;
end Drive;

model Robertson
  Real a(start = 1); Real b(start = 0, nominal = 1e-5); Real c(start = 0);
equation
  der(a) = -0.04 * a + 1e4 * b * c; der(b) = 0.04 * a - 1e4 * b * c - 3e7 * b^2; der(c) = 3e7 * b^2;
end Robertson;

model VanDerPol
  Real x(start = 2); Real v(start = 0);
equation
  der(x) = v; der(v) = 5 * (1 - x^2) * v - x;
end VanDerPol;

model Mains
  parameter Real f = 120; Real energy(start = 0);
equation
  der(energy) = sin(2 * 3.141592653589793 * f * time)^2;
end Mains;

model Clutch
  input Real u = 1; Real x(start = 0);
equation
  der(x) = if u > 0.5 then -1e9 * x else 1;
end Clutch;

model Flash "Both fast states are back at rest long before any fixed sample"
  input Real u = 0; Real a(start = 0); Real b(start = 0); Real dose(start = 0);
equation
  1e-4 * der(a) = u - a; 1e-4 * der(b) = a - b; der(dose) = 1e4 * (a - b)^2;
end Flash;

model Rod
  parameter Integer n = 60; Real T[n](start = {sin(3.141592653589793 * i / (n + 1)) for i in 1:n});
equation
  der(T[1]) = 900 * (T[2] - 2 * T[1]); der(T[n]) = 900 * (T[n - 1] - 2 * T[n]);
  for i in 2:n - 1 loop der(T[i]) = 900 * (T[i - 1] - 2 * T[i] + T[i + 1]); end for;
end Rod;

model Bus
  input Real u = 10; Real v(start = 28); Real i; Real charge(start = 5000);
equation
  v = 24 + charge / 1000 - 0.2 * i; v * i = u; der(charge) = -i;
end Bus;

model Rectifier
  Real v(start = 0); Real drop; Real i;
equation
  10 * sin(50 * time) = 10 * i + drop + v; i = 1e-9 * (exp(drop / 0.03) - 1); 1e-3 * der(v) = i - v / 100;
end Rectifier;
"""


def held(rates, start, inputs):
    """SciPy's states after each tick, with the input held over it."""
    for value in inputs:
        start = solve_ivp(rates, (0, TICK), start, args=(value,), method="DOP853", rtol=1e-11, atol=1e-12).y[:, -1]
        yield start


@settings(max_examples=30)
@given(st.floats(-9, 1), st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=20))
def test_a_lag_is_exact_however_stiff_and_never_refined(models, exponent, inputs):
    tau, expected = 10**exponent, 0.0
    bench = Bench(models["Lag"], parameters={"tau": tau})
    for value in inputs:
        expected += (expected - value) * np.expm1(-TICK / tau)
        assert bench.step(u=value)["y"] == approx(expected, abs=1e-9)
    assert bench.refinements == 0


def test_a_stiff_motor_matches_the_matrix_exponential(models):
    bench = Bench(models["Motor"]).run(1, u=12)
    expected = expm(np.array([[-2e6, -1e5, 12e6], [10, -0.1, 0], [0, 0, 0]])) @ [0, 0, 1]
    assert [bench["i"], bench["w"]] == approx(expected[:2], rel=1e-8)
    assert bench.refinements == 0


def test_a_saturating_drive_with_changing_inputs_matches_scipy_and_is_rarely_refined(models):
    def rates(_, state, u):
        i, w, integral, temperature = state
        demand = np.clip(0.8 * (u - w) + integral, -3, 3)
        return [
            (demand - i) / 0.02,
            2 * i - 0.1 * w * abs(w),
            0.5 * (u - w),
            (1.5 * i**2 - 2e-9 * temperature**4) / 200,
        ]

    inputs = [(6 if tick < 300 else 2) + 0.2 * sin(tick / 30) for tick in range(600)]
    bench = Bench(models["Drive"])
    for value, expected in zip(inputs, held(rates, [0, 0, 0, 280], inputs), strict=True):
        bench.step(u=value)
        assert [bench[name] for name in ("i", "w", "integral", "T")] == approx(expected, rel=2e-5, abs=2e-5)
    assert bench.refinements < 30


def test_robertsons_stiff_kinetics(models):
    def rates(_, y):
        return [-0.04 * y[0] + 1e4 * y[1] * y[2], 0.04 * y[0] - 1e4 * y[1] * y[2] - 3e7 * y[1] ** 2, 3e7 * y[1] ** 2]

    expected = solve_ivp(rates, (0, 40), [1, 0, 0], method="Radau", rtol=1e-9, atol=1e-13).y[:, -1]
    for period in (1, 600):
        bench = Bench(models["Robertson"], period=period).run(40)
        assert [bench[name] for name in "abc"] == approx(expected, rel=2e-5)


@pytest.mark.parametrize("tolerance", [1e-4, 1e-6, 1e-9])
@pytest.mark.parametrize("period", [1, 60])
def test_the_error_follows_the_tolerance(models, tolerance, period):
    expected = solve_ivp(
        lambda _, y: [y[1], 5 * (1 - y[0] ** 2) * y[1] - y[0]], (0, 8), [2, 0], "DOP853", rtol=1e-13, atol=1e-13
    )
    bench = Bench(models["VanDerPol"], tolerance=tolerance, period=period).run(8)
    assert bench["x"] == approx(expected.y[0, -1], abs=100 * tolerance)


def test_rumocas_own_solver_agrees(models):
    script = (
        "import sys, rumoca; model = rumoca.Session().loads(sys.stdin.read(), model='VanDerPol');"
        "print(model.simulate(t=(0, 6), dt=0.1, config=rumoca.SimConfig(rtol=1e-10, atol=1e-10))['x'][-1])"
    )
    reply = subprocess.run([sys.executable, "-c", script], input=SOURCES, text=True, capture_output=True, check=True)
    assert Bench(models["VanDerPol"]).run(6)["x"] == approx(float(reply.stdout), abs=1e-4)


@pytest.mark.parametrize("frequency", [30, 60, 120, 240])
def test_a_signal_in_step_with_the_tick_is_not_mistaken_for_a_constant(models, frequency):
    assert Bench(models["Mains"], parameters={"f": frequency}).run(0.25)["energy"] == approx(0.125, abs=5e-5)


def test_a_model_that_stops_being_stiff_moves_at_once(models):
    assert Bench(models["Clutch"]).run(0.5, u=1).run(1.5, u=0)["x"] == approx(1, abs=1e-9)


def test_a_transient_between_the_samples_counts(models):
    assert Bench(models["Flash"]).step().step(u=1)["dose"] == approx(0.25, abs=1e-5)


def test_a_model_too_large_to_fuse(models):
    bench = Bench(models["Rod"]).run(0.5)
    assert bench["T[30]"] == approx(sin(pi * 30 / 61) * exp(-900 * (2 - 2 * cos(pi / 61)) * 0.5), abs=1e-6)


def test_a_nonlinear_loop_stays_in_the_fused_step(models):
    def current(charge, power):
        source = 24 + charge / 1000
        return (source - sqrt(source**2 - 0.8 * power)) / 0.4

    inputs = [200 + 150 * sin(tick) for tick in range(120)]
    bench = Bench(models["Bus"])
    for power, (charge,) in zip(inputs, held(lambda _, y, u: [-current(y[0], u)], [5000], inputs), strict=True):
        bench.step(u=power)
        assert [bench["charge"], bench["i"]] == approx([charge, current(charge, power)], rel=1e-8)
    assert bench.refinements == 0


def test_an_exponential_diode(models):
    def rates(time, y):
        across = 10 * sin(50 * time) - y[0]
        drop = brentq(lambda d: 1e-8 * (exp(d / 0.03) - 1) + d - across, -30, 2, xtol=1e-14)
        return [((across - drop) / 10 - y[0] / 100) / 1e-3]

    expected = solve_ivp(rates, (0, 0.3), [0], rtol=1e-9, atol=1e-10, max_step=1e-3).y[0, -1]
    assert Bench(models["Rectifier"]).run(0.3)["v"] == approx(expected, rel=1e-5)


@pytest.mark.parametrize("tick_s", [0.1, 1.0])
def test_a_tiny_state_that_starts_at_zero_is_as_accurate_as_any(tick_s):
    models = compile_texts("""
model Written output Real z(start = 0, fixed = true); equation der(z) = 1e-8 * sin(50 * time)^2; end Written;

model Given parameter Real k = 1; output Real z; equation der(z) = k * sin(50 * time)^2; end Given;

model Driven output Real z; Real a; equation der(a) = 1; der(z) = 1e-8 * sin(50 * a)^2; end Driven;
""")
    exact = 1 - np.sin(200) / 200
    for name, size in (("Written", 1e-8), ("Driven", 1e-8), ("Given", 1e-11), ("Given", 1)):
        bench = Bench(models[name], parameters={"k": size} if name == "Given" else {}, tick_s=tick_s).run(2)
        assert bench["z"] / size == pytest.approx(exact, rel=2e-5), name


def test_accuracy_does_not_depend_on_the_size_of_an_input():
    models = compile_texts("""
model Fed input Real u = 0; output Real z; equation der(z) = u * sin(50 * time)^2; end Fed;

model Chain input Real u = 0; output Real z; Real a; equation der(a) = u; der(z) = a * sin(50 * time)^2; end Chain;

model Late
  input Real u = 0; output Real z;
equation
  der(z) = noEvent(if time > 1 then u * sin(50 * time)^2 else 0);
end Late;

model Balance
  input Real u = 0; output Real z; Real v;
equation
  der(v) = 1e6 * (sin(time)^2 + cos(time)^2) - 1e6; der(z) = v;
end Balance;
""")
    whole = 1 - sin(200) / 200
    exact = {
        "Fed": whole,
        "Chain": 1 - sin(200) / 100 + (1 - cos(200)) / 2e4,
        "Late": whole - 0.5 + sin(100) / 200,
    }
    for name, expected in exact.items():
        for size in (1, 1e-3, 1e-9, -1e-15):
            bench = Bench(models[name], tick_s=0.25).run(2, u=size)
            assert bench["z"] / size == approx(expected, rel=2e-5), (name, size)
    # What rounding leaves of a balance is no signal to follow.
    assert Bench(models["Balance"]).run(2).refinements == 0
