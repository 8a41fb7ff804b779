"""What watched outputs do between samples, against closed forms."""

from math import exp, pi, sqrt

import numpy as np
import pytest
from pytest import approx

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.modelica.straightness import MAX_ROWS
from modelica.bench import Bench

SOURCES = """
model Wave
  parameter Real w = 1; parameter Real phase = 0; parameter Real size = 1;
  output Real y = size * sin(w * time + phase);
  output Real line = 2 * time;
end Wave;

model Spring
  parameter Real w = 1;
  output Real x(start = 1, fixed = true); Real v(start = 0, fixed = true);
equation
  der(x) = w * v; der(v) = -w * x;
end Spring;

model Bell
  parameter Real at = 100; parameter Real width = 0.01;
  Real a(start = 0, fixed = true);
  output Real y = exp(-((time - at) / width)^2);
  output Real z = 1 / (1 + ((a - at) / width)^2);
  output Real box = noEvent(if a > at and a < at + width then 1 else 0);
equation
  der(a) = 1;
end Bell;

model Inrush
  parameter Real tau = 1e-4;
  input Real u = 0; Real v(start = 0, fixed = true);
  output Real i = u - v;
equation
  tau * der(v) = i;
end Inrush;

model Counter
  input Real u = 0;
  output Boolean on = time > 0.25 and time < 0.26;
  output Integer n(start = 10000000, fixed = true);
  output Real late = delay(if on then 1.0 else 0.0, 0.5);
equation
  when {on, u > 0.5} then n = pre(n) + 1; end when;
end Counter;

model Ball
  output Real h(start = 1, fixed = true); output Real v(start = 0, fixed = true);
equation
  der(h) = v; der(v) = -2;
  when h < 0 then reinit(v, -0.5 * pre(v)); end when;
  when time > 2.5 then terminate("done"); end when;
end Ball;

model Awkward
  parameter Real size = 1e-18;
  Real x(start = 1, fixed = true);
  output Real root = if x > 0 then sqrt(x) else 0;
  output Real sinc = sin(time - 0.5) / (time - 0.5);
  output Real balance = (1e5 + 0.3 * x) * 3 - 3e5 - 0.9 * x;
  output Real faint = size * exp(-((time - 2.3) / 0.01)^2);
  output Real undefined = noEvent(1 + (abs(time - 0.5) - 0.3)^0.5);
equation
  der(x) = -0.8;
end Awkward;

model Cubic
  output Real y(start = 0);
equation
  y + y^3 = 2 * sin(time);
end Cubic;
"""


def curve(bench, name, until, member=0, **inputs):
    """The samples joined with the traces, as times and values."""
    slot = bench.slots[member][name]
    ticks, values = [bench.tick], [bench.values[slot]]
    while bench.time < until - 1e-9:
        start = bench.tick
        bench.traces.clear()
        bench.step(**inputs)
        for trace in bench.traces:
            assert (trace.ticks[0], trace.ticks[-1]) == (start, bench.tick)
            assert (np.diff(trace.ticks) >= 0).all()
            assert trace.rows[-1].tolist() == bench.values[list(trace.slots)].tolist()
            if slot in trace.slots:
                ticks += trace.ticks.tolist()
                values += trace.rows[:, trace.slots.index(slot)].tolist()
        ticks.append(bench.tick)
        values.append(bench.values[slot])
    return np.array(ticks) * bench.tick_s, np.array(values)


def area(times, values):
    return float(np.diff(times) @ (values[1:] + values[:-1]) / 2)


@pytest.mark.parametrize("cycles", [0.013, 0.4, 1, 2, 8, 21])
@pytest.mark.parametrize(("model", "name"), [("Wave", "y"), ("Spring", "x")])
def test_an_oscillation_shows_whatever_its_cycles_in_a_period(models, model, name, cycles):
    w = 2 * pi * cycles / 60
    parameters = {"w": w} | ({"phase": pi / 2} if model == "Wave" else {})
    bench = Bench(models[model], parameters=parameters, tick_s=60, traced=[name])
    times, values = curve(bench, name, 60 * max(2, round(1.2 / cycles)))
    assert (values.min(), values[times > pi / w].max()) == approx((-1, 1), abs=1e-5)
    assert area(times, values) == approx(np.sin(w * times[-1]) / w, abs=2e-4 * times[-1])
    assert np.interp(times[-1] * 0.77, times, values) == approx(np.cos(w * times[-1] * 0.77), abs=1e-3)


def test_a_straight_output_gives_no_trace_unless_its_period_is_long(models):
    bench = Bench(models["Wave"], parameters={"w": 500}, traced=["line"]).run(1)
    assert (bench.traces, bench.refinements) == ([], 0)
    bench = Bench(models["Wave"], period=3, tick_s=1, traced=["line"]).run(6)
    assert [(trace.ticks.tolist(), trace.rows.tolist()) for trace in bench.traces] == [
        ([0, 3], [[0], [6]]),
        ([3, 6], [[6], [12]]),
    ]


@pytest.mark.parametrize(("name", "shape"), [("y", sqrt(pi)), ("z", pi), ("box", 1)])
@pytest.mark.parametrize("width", [1e-4, 0.01])
def test_a_narrow_pulse_shows_in_a_long_tick(models, name, shape, width):
    bench = Bench(models["Bell"], parameters={"width": width}, tick_s=60, traced=[name])
    times, values = curve(bench, name, 180)
    assert values.max() == approx(1, abs=2e-6)
    assert area(times, values) == approx(shape * width, rel=5e-3)


@pytest.mark.parametrize("tau", [1e-9, 1e-4, 0.3])
def test_an_inrush_shows_with_its_charge(models, tau):
    bench = Bench(models["Inrush"], parameters={"tau": tau}, tick_s=1, traced=["i"])
    times, values = curve(bench, "i", 1, u=5)
    assert (values.max(), values.min()) == approx((5, 0), abs=1e-5)
    assert area(times, values) == approx(5 * tau * (1 - exp(-1 / tau)), rel=5e-3, abs=1e-6)


def test_discrete_outputs_jump_at_their_events(models):
    for name, start in (("on", 0.25), ("late", 0.75)):
        times, values = curve(Bench(models["Counter"], tick_s=1, traced=[name]), name, 1)
        assert times[values > 0.5][[0, -1]] == approx([start, start + 0.01], abs=1e-9)
        assert area(times, values) == approx(0.01, abs=1e-9)
    bench = Bench(models["Counter"], tick_s=1, traced=["n"])
    assert area(*curve(bench, "n", 1)) == approx(1e7 + 0.75, abs=1e-6)
    assert area(*curve(bench, "n", 2, u=1)) == approx(1e7 + 2, abs=1e-6)


def test_both_sides_of_a_bounce_show_and_a_terminated_model_holds(models):
    times, values = curve(Bench(models["Ball"], tick_s=0.7, period=2, traced=["v", "h"]), "v", 5.6)
    assert (values.min(), values.max()) == approx((-2, 1))
    assert times[values.argmin()] == times[values.argmax()] == approx(1)
    assert np.ptp(values[times > 2.51]) == 0


def test_a_loop_is_solved_between_samples(models):
    _, values = curve(Bench(models["Cubic"], tick_s=2 * pi, traced=["y"]), "y", 2 * pi)
    assert (values.min(), values.max()) == approx((-1, 1), abs=2e-6)


def test_a_hole_is_bridged_and_an_undefined_stretch_is_a_fault(models):
    assert area(*curve(Bench(models["Awkward"], tick_s=1, traced=["root"]), "root", 2)) == approx(5 / 6, rel=2e-4)
    assert curve(Bench(models["Awkward"], tick_s=1, traced=["sinc"]), "sinc", 1)[1].max() == approx(1)
    with pytest.raises(FaultError, match=r"undefined is nan at .* between samples"):
        Bench(models["Awkward"], tick_s=1, traced=["undefined"]).step()


def test_rounding_noise_is_not_followed_but_a_faint_signal_is(models):
    bench = Bench(models["Awkward"], tick_s=1, traced=["balance"]).run(50)
    assert sum(len(trace.ticks) for trace in bench.traces) < 500
    _, values = curve(Bench(models["Awkward"], tick_s=1, traced=["faint", "balance"]), "faint", 3)
    assert values.max() / 1e-18 == approx(1)


def test_past_the_bound_extremes_area_and_crossings_remain(models):
    bench = Bench(models["Wave"], parameters={"w": 2 * pi * 200.5, "size": 0.6}, tick_s=1, traced=["y"])
    times, values = curve(bench, "y", 1)
    assert len(times) < MAX_ROWS + 4 * 402
    assert (values.min(), values.max()) == approx((-0.6, 0.6), abs=1e-6)
    assert np.count_nonzero(np.diff(values > 0.5)) == 402
    assert area(times, values) == approx(1.2 / (2 * pi * 200.5), abs=1e-4)


def test_tracing_changes_no_sample_and_a_crowd_is_traced_too(models):
    mix = [models[name] for name in ("Ball", "Counter", "Inrush", "Cubic")] + [models["Spring"]] * 12
    plain, traced = (Bench(*mix, tick_s=0.9, traced=names) for names in ((), ("h", "late", "i", "y", "x")))
    for tick in range(4):
        assert plain.step(u=tick).values.tobytes() == traced.step(u=tick).values.tobytes()
    assert plain.refinements == traced.refinements
    assert curve(traced, "x", 7, member=9)[1].max() == approx(1, abs=1e-5)
