"""No step strides over a narrow pulse, whatever makes it, and whatever the tick and period."""

from math import acos, ceil, gamma, pi, sqrt
from random import Random

import numpy as np
import pytest
from pytest import approx

from luncosim_core.diagnostics import FaultError
from modelica.bench import Bench
from modelica.test_traces import area, curve

# A pulse of `x`, which passes zero once, and its area. None has more than a trace of it beyond 30 widths.
SHAPES = {
    "Tent": ("max(0, 1 - abs(x))", 1),
    "Cap": ("max(0, 1 - x^2)", 4 / 3),
    "Clamps": ("min(1, max(0, x + 1)) - min(1, max(0, x))", 1),
    "Signs": ("(sign(x + 0.5) - sign(x - 0.5)) / 2", 1),
    "Silent": ("noEvent(if x > 0 and x < 1 then 1 else 0)", 1),
    "Smooth": ("smooth(0, if x > -1 and x < 1 then 1 - x * x else 0)", 4 / 3),
    "Table": ("lookup(x)", 1.5),
    "Bell": ("exp(-x^2)", sqrt(pi)),
    "Product": ("exp(-x * x / 2)", sqrt(2 * pi)),
    "Flat": ("exp(-x^4)", 2 * gamma(1.25)),
    "Peak": ("1 / (1 + x^2)^3", 3 * pi / 8),
    "Edges": ("(tanh(8 * x + 8) - tanh(8 * x - 8)) / 2", 2),
    "Window": ("if x > 0 and x < 1 then 1 else 0", 1),
    "Near": ("if abs(x) < 0.5 then 1 else 0", 1),
    "Overlap": ("if 3 * min(x, 1 - x) / 2 > 0 then 1 else 0", 1),
    "Above": ("if exp(-x^2) > exp(-0.25) then 1 else 0", 1),
}
# The same for a pulse in each turn of `angle`, with `w` for its width in radians.
TRAINS = {
    "Crest": ("if sin(angle) > cos(w / 2) then 1 else 0", lambda w: 2 * acos(np.cos(w / 2))),
    "Slice": ("if mod(angle - 1, 2 * pi) < w then 1 else 0", lambda w: w),
    "Glint": ("max(0, sin(angle) - cos(w / 2)) / (1 - cos(w / 2))", lambda w: 2 * w / 3),
    "Lobe": ("exp((sin(angle) - 1) / w^2)", lambda w: w * sqrt(2 * pi)),
}
DRIVERS = {"Time": "time", "State": "a"}
LOOKUP = """function lookup
  input Real x; output Real y;
protected
  constant Real xs[4] = {-1, 0, 0.5, 1.5}; constant Real ys[4] = {0, 1, 1, 0};
algorithm
  y := 0;
  for i in 1:3 loop
    if x >= xs[i] and x < xs[i + 1] then y := ys[i] + (ys[i + 1] - ys[i]) * (x - xs[i]) / (xs[i + 1] - xs[i]); end if;
  end for;
end lookup;
"""
SOURCES = "\n\n".join(
    f"""{LOOKUP if name == "Table" else ""}model {name}{driver}
  constant Real pi = {pi};
  parameter Real at = 1; parameter Real w = 1; parameter Real rate = 1;
  Real a(start = 0, fixed = true); Real x = ({clock} - at) / w; Real angle = rate * {clock};
  output Real y = {formula};
  output Real e(start = 0, fixed = true);
equation
  der(a) = 1; der(e) = y / w;
end {name}{driver};"""
    for name, (formula, _) in (SHAPES | TRAINS).items()
    for driver, clock in DRIVERS.items()
)
SOURCES += """

model Swing "Only the tips of an oscillation count"
  parameter Real level = 0.999;
  Real x(start = 0, fixed = true); Real v(start = 1, fixed = true);
  output Real silent(start = 0, fixed = true); output Real loud(start = 0, fixed = true);
equation
  der(x) = v; der(v) = -x;
  der(silent) = noEvent(if x > level then 1 else 0);
  der(loud) = if x < -level then 1 else 0;
end Swing;

model Indirect
  Real a(start = 0, fixed = true);
  output Integer hits(start = 0, fixed = true);
equation
  der(a) = 1;
  when noEvent(a > 1.3 and a < 1.301) then hits = pre(hits) + 1; end when;
end Indirect;

model Echo
  Real a(start = 0, fixed = true); output Real e(start = 0, fixed = true);
equation
  der(a) = 1; der(e) = delay(max(0, 1 - abs(a - 1.3) / 0.001), 3) / 0.001;
end Echo;

model Forbidden
  Real a(start = 0, fixed = true);
equation
  der(a) = 1; assert(abs(a - 1.3) > 0.001, "inside");
end Forbidden;

model Creep "It slides along a jump that is too small to matter"
  Real v(start = 1e-4, nominal = 1, fixed = true);
  output Real e(start = 0, fixed = true); Real a(start = 0, fixed = true);
equation
  der(v) = -1e-4 * sign(v); der(a) = 1; der(e) = if a > 2.5 and a < 2.501 then 1000 else 0;
end Creep;

model Tracker
  input Real u = 0; Real x(start = 0, fixed = true); output Boolean lost = abs(x - u) > 0.5;
equation
  der(x) = 1;
end Tracker;

model Rest "A state that settles on a corner"
  input Real u = 0; Real v(start = 1, fixed = true); output Real worn(start = 0, fixed = true);
equation
  der(v) = 20 * (u - v); der(worn) = abs(v);
end Rest;
"""
ROUNDS = 4


def timing(random):
    return {"tick_s": random.choice([1 / 60, 0.1, 1, 7, 60]), "period": random.choice([1, 1, 2, 5])}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", SHAPES)
def test_one_pulse_counts_and_shows(models, name, driver):
    random = Random(name + driver)
    for _ in range(ROUNDS):
        clock = timing(random)
        period_s = clock["tick_s"] * clock["period"]
        width = period_s * 10 ** random.uniform(-4, -1.5)
        at = period_s * random.choice([2, random.uniform(1, 3), random.uniform(1, 3)])
        bench = Bench(models[name + driver], parameters={"at": at, "w": width}, traced=["y"], **clock)
        times, values = curve(bench, "y", 4 * period_s)
        assert bench["e"] == approx(SHAPES[name][1], rel=2e-4), (clock, at, width)
        assert area(times, values) / width == approx(SHAPES[name][1], rel=5e-3), (clock, at, width)
        assert values.max() == approx(1, abs=1e-5)


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", TRAINS)
def test_every_pulse_of_a_train_counts_and_shows(models, name, driver):
    random = Random(name + driver)
    for _ in range(ROUNDS):
        clock = timing(random)
        period_s, width = clock["tick_s"] * clock["period"], 10 ** random.uniform(-3, -1.5)
        turns, periods = random.choice([(1, 7), (2, 2), (5, 3), (8, 1)])
        rate = 2 * pi * turns / (periods * period_s)
        bench = Bench(models[name + driver], parameters={"rate": rate, "w": width}, traced=["y"], **clock)
        _, values = curve(bench, "y", periods * period_s)
        assert bench["e"] * width * rate == approx(turns * TRAINS[name][1](width), rel=2e-3), (clock, rate, width)
        assert ceil(np.count_nonzero(np.diff(values > 0.5)) / 2) == turns


@pytest.mark.parametrize("tick_s", [0.1, 1, 2 * pi, 20])
def test_a_state_that_crosses_and_comes_back_counts(models, tick_s):
    bench = Bench(models["Swing"], tick_s=tick_s).run(2 * pi)
    tips = [(bench.time + 2 * pi - first) // (2 * pi) for first in (pi / 2, 3 * pi / 2)]
    assert [bench["silent"], bench["loud"]] == approx([count * 2 * acos(0.999) for count in tips], rel=1e-2)


def test_a_pulse_reaches_a_when_a_delay_and_an_assertion(models):
    assert Bench(models["Indirect"], tick_s=10).step()["hits"] == 1
    assert Bench(models["Echo"], tick_s=10).step()["e"] == approx(1, rel=1e-3)
    with pytest.raises(FaultError, match="inside"):
        Bench(models["Forbidden"], tick_s=10).step()


def test_a_slight_slide_goes_on_and_hides_no_event(models):
    bench = Bench(models["Creep"], tick_s=1).run(4)
    assert (bench["v"], bench["e"]) == approx((0, 1), abs=1e-6)


def test_a_corner_far_from_its_event_needs_no_refining(models):
    bench = Bench(models["Tracker"], tick_s=0.01)
    for _ in range(20):
        bench.step(u=bench.time + 0.005)
    assert bench.refinements == 0


def test_a_state_that_rests_on_a_corner_needs_no_refining(models):
    bench = Bench(models["Rest"]).run(3)
    before = bench.refinements
    assert bench.run(6).refinements == before
    assert bench["worn"] == approx(1 / 20, rel=1e-5)
