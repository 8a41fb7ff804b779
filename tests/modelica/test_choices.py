"""What the equations leave open: which variables are the states, and the slopes of `semiLinear` at rest."""

from math import exp, sin

import pytest
from pytest import approx

from modelica.bench import Bench

SOURCES = """
model Train
  input Real u = 0;
  Real first(start = 2, fixed = true), second(start = 3, fixed = true), third(start = 7, fixed = true);
  Real near(stateSelect = StateSelect.prefer) = second - first;
  Real far(stateSelect = StateSelect.prefer) = third - second;
  Real loose(start = 5, fixed = true), plain = loose - first, fed(stateSelect = StateSelect.prefer) = plain + u;
equation
  der(first) = 1; der(second) = 1; der(third) = 1; der(loose) = 1;
  when time > 0.5 then reinit(first, 0); end when;
end Train;

model Rotor
  Real phi(start = 0, fixed = true), s, gamma, a, b(start = 1, fixed = true), force;
equation
  der(phi) = 1; gamma = 2 * phi; s = sin(gamma); a = (2 + s) * b; der(a) = force; der(b) = -b;
end Rotor;

model Tied
  Real one, other, started(start = 1, fixed = true, stateSelect = StateSelect.never) = other, force;
equation one = 2 * other; der(one) = force; der(other) = -force;
end Tied;

model Pipes
  connector Port Real h, p; flow Real m, H; end Port;
  model Volume parameter Real h; Port p; equation p.p = 0; p.H = semiLinear(p.m, p.h, h); end Volume;
  model Pump
    input Real m; Port a, b; Real h, Q;
  equation
    a.m = m; a.m + b.m = 0; Q = 0; a.H + b.H + Q = 0;
    a.H = semiLinear(a.m, a.h, h); b.H = semiLinear(b.m, b.h, h);
  end Pump;
  input Real u = 0;
  Volume cold(h = 10), warm(h = 30), sink(h = 80), shut(h = 5);
  Pump one(m = u), three(m = 3 * u);
  Real y, between;
equation
  connect(cold.p, one.a); connect(warm.p, three.a); connect(one.b, sink.p); connect(three.b, sink.p);
  y = semiLinear(2 * u, 1, between); semiLinear(2 * u, between, 2) = y;
end Pipes;
"""


def test_a_reinit_keeps_the_preferred_states(models):
    bench = Bench(models["Train"]).run(1)
    assert [bench[it] for it in ("first", "second", "third", "loose")] == approx([0.5, 1.5, 5.5, 6])


@pytest.mark.parametrize(("u", "mixed", "between"), [(0, 40, 1), (2, 25, 1), (-2, 80, 2)])
def test_semilinear_decides_its_slopes_with_and_without_flow(models, u, mixed, between):
    bench = Bench(models["Pipes"]).step(u=u)
    assert [bench[it] for it in ("sink.p.h", "between", "shut.p.h")] == approx([mixed, between, 5])
    assert bench["sink.p.H"] == approx(4 * u * mixed)
    assert bench["one.h"] in ({10} if u > 0 else {80} if u < 0 else {10, 40})


def test_an_angle_is_the_state_rather_than_its_sine(models):
    assert Bench(models["Rotor"]).run(2)["a"] == approx((2 + sin(4)) * exp(-2), rel=1e-4)


def test_of_two_like_variables_the_one_that_is_started_is_the_state(models):
    assert [it.name for it in models["Tied"].program.states] == ["other"]
