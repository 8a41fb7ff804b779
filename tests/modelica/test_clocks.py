"""Clocked equations: clocks, conversions between them, what `sample` reads, and what is refused."""

from fractions import Fraction
from math import exp, floor, sqrt
from random import Random

import pytest
from pytest import approx

from luncosim_core.diagnostics import FaultError, InputError
from modelica.bench import Bench, compile_texts

SOURCES = """
model Loop
  parameter Real period = 0.1; parameter Real gain = 2;
  Real x(start = 1, fixed = true); Real measured; Real command; Real step; Boolean first; Integer n(start = 10);
equation
  der(x) = hold(command); measured = sample(x, Clock(period)); command + gain * measured = 0;
  step = interval(command); first = firstTick(measured);
  n = previous(n) + (if measured > 0.5 then 1 else 0);
end Loop;

model Rates
  Clock c = Clock(1, 10); Real t = sample(time, c);
  Real slow = subSample(t, 3); Real fast = superSample(t, 4); Real late(start = -1) = shiftSample(t, 3, 2);
  Real back = backSample(late, 1, 2); Real age = sample(time) - fast; Real again = subSample(superSample(t, 7), 7) - t;
  Real inferred = subSample(t) + sample(0, subSample(c, 5)); Real latest = noClock(t) + sample(0, Clock(1, 4));
  Real doubled = shiftSample(2 * t, 1); Integer n;
equation
  when superSample(c, 3) then n = previous(n) + 1; end when;
end Rates;

model Edges
  input Real u; Real step = if time >= 0.3 then 1 else 0; Integer classic(start = 0); Real error = step - u;
  Clock c = Clock(0.1); Real seen = sample(step, c); Real echo = sample(hold(n), c); Integer n;
  Integer counted = sample(classic, c); Real mixed = sample(error, c); Boolean high = sample(u > 2, c);
equation
  when c then n = previous(n) + 1; end when;
  when sample(0, 0.1) then classic = pre(classic) + 1; end when;
end Edges;

model Strokes
  Real angle = time * time; Real last(start = 0); Clock c = Clock(angle - hold(last) >= 1, 0.25);
  Real gap = interval(last); Real second = subSample(last, 2); Integer n;
equation
  last = sample(angle, c);
  when c then n = previous(n) + 1; end when;
end Strokes;

model Slowing
  Integer wait(start = 2); Real t; Real gap;
equation
  when Clock(wait, 100) then wait = previous(wait) + 1; t = sample(time); gap = interval(); end when;
end Slowing;

model Wired
  connector In = input Clock; connector Out = output Clock;
  block Timer parameter Boolean quick = true; Out y; equation y = if quick then Clock(1, 20) else Clock(1); end Timer;
  block Counter In c; Integer n[2](start = {0, 1}); Real sum;
  equation when c then n = {previous(n[2]), previous(n[1]) + previous(n[2])}; end when;
  algorithm sum := previous(sum); for i in 1:2 loop sum := sum + n[i]; end for;
  end Counter;
  Timer timer; Counter counter;
equation
  connect(timer.y, counter.c);
end Wired;

model Lags
  model Lag parameter String method; Real x(start = 1, fixed = true);
  equation der(x) = sample(0, Clock(Clock(1, 10), method)) - 2 * x; end Lag;
  Lag forward(method = "ExplicitEuler"); Lag backward(method = "ImplicitEuler"); Lag both(method = "ImplicitTrapezoid");
  Real steady;
initial equation
  der(steady) = 0;
equation
  der(steady) = sample(3, Clock(Clock(1, 10), solverMethod = "ImplicitEuler")) - steady;
end Lags;

model Guarded
  Real left(start = 1); Real root = sqrt(left + 10);
equation
  when Clock(0.1) then
    left = previous(left) - 0.25; assert(left > 0, "ran out at " + String(previous(left)));
  end when;
end Guarded;

model Settling
  Real x; Real command(start = 5) = sample(0, Clock(0.1));
initial equation
  der(x) = 0;
equation
  der(x) = hold(command) - x;
end Settling;

model Clock
  output Real y = time;
end Clock;
"""

# Steps that end on the ticks, that end between them, and that hold several.
STEPS = (0.1, 0.05, 1 / 60, 0.013, 0.35)


def after(models, name, until, tick_s=0.01, **options):
    return Bench(models[name], tick_s=tick_s, **options).run(until)


def last_tick(time, period, shift=0):
    """The number of the last one before that time."""
    return floor((time - shift - 1e-9) / period)


@pytest.mark.parametrize("tick_s", STEPS)
@pytest.mark.parametrize("period", [0.1, 0.07])
def test_a_sampled_loop_follows_its_difference_equation(models, tick_s, period):
    bench = after(models, "Loop", 1, tick_s, parameters={"period": period})
    k, ratio = last_tick(bench.time, period), 1 - 2 * period
    assert bench["measured"] == approx(ratio**k)
    assert bench["x"] == approx(ratio**k * (1 - 2 * (bench.time - k * period)))
    assert (bench["step"], bench["first"]) == (period, 0)
    assert bench["n"] == 10 + sum(ratio**it > 0.5 for it in range(k + 1))


def test_ticks_that_end_steps_need_no_refinement(models):
    assert after(models, "Loop", 1, 0.05).refinements == 0


def test_only_the_first_tick_is_first(models):
    assert [after(models, "Loop", it)["first"] for it in (0.05, 0.15)] == [1, 0]


def test_a_period_that_a_scene_gives_must_be_positive(models):
    with pytest.raises(FaultError, match="the interval of this clock is 0"):
        after(models, "Loop", 0.1, parameters={"period": 0})


@pytest.mark.parametrize("tick_s", STEPS)
def test_conversions_read_the_latest_value_at_their_own_ticks(models, tick_s):
    bench = Bench(models["Rates"], tick_s=tick_s)
    while bench.step().time < 3:
        k, late = last_tick(bench.time, 0.1), last_tick(bench.time, 0.1, 0.15)
        expected = {
            "slow": k // 3 * 0.3,
            "fast": k / 10,
            "age": last_tick(bench.time, 0.025) % 4 * 0.025,
            "late": (late + 1) / 10 if late >= 0 else -1,
            "back": (k - 1) / 10 if k > 1 else -k,
            "again": 0,
            "inferred": k // 5 * 0.5,
            "latest": last_tick(bench.time, 0.25) * 25 // 10 / 10,
            "doubled": k / 5,
            "n": last_tick(bench.time, 0.1 / 3) + 1,
        }
        assert {name: bench[name] for name in expected} == approx(expected), bench.time


@pytest.mark.parametrize("tick_s", STEPS)
def test_sample_reads_the_left_limit_and_the_present_input(models, tick_s):
    bench, inputs = Bench(models["Edges"], tick_s=tick_s), []
    while bench.time < 0.8:
        inputs.append(len(inputs) + 1.0)
        k = last_tick(bench.step(u=inputs[-1]).time, 0.1)
        u = inputs[floor(k / 10 / tick_s + 1e-9)]
        expected = {"seen": k > 3, "echo": k, "counted": k, "mixed": (k > 3) - u, "high": u > 2}
        assert {name: bench[name] for name in expected} == {name: float(it) for name, it in expected.items()}, k


def test_an_event_clock_ticks_when_its_condition_rises(models):
    early, first, later = (after(models, "Strokes", it) for it in (0.9, 1.1, 2.1))
    assert (early["n"], first["n"], later["n"]) == (0, 1, 4)
    assert (first["gap"], later["gap"]) == approx((0.25, 2 - sqrt(3)))
    assert (later["last"], later["second"]) == approx((4, 3))


def test_what_an_event_clock_has_not_yet_sampled_measures_nothing(models):
    assert "last" in models["Strokes"].program.latches


def test_a_clock_may_choose_its_next_interval(models):
    seen = [(bench["t"], bench["gap"]) for bench in (after(models, "Slowing", it) for it in (0.02, 0.05, 0.1, 0.15))]
    assert seen == [approx(it) for it in ((0, 0.02), (0.03, 0.03), (0.07, 0.04), (0.12, 0.05))]


def test_clocks_pass_through_connectors_to_arrays_and_algorithms(models):
    bench = after(models, "Wired", 0.28)
    assert (bench["counter.n[1]"], bench["counter.n[2]"]) == (8, 13)
    assert bench["counter.sum"] == 2 + 3 + 5 + 8 + 13 + 21
    assert not {"timer.y", "counter.c"} & models["Wired"].variables.keys()


def test_solver_methods_give_their_own_difference_equations(models):
    bench = after(models, "Lags", 0.55)
    found = [bench[it] for it in ("forward.x", "backward.x", "both.x", "steady")]
    assert found == approx([0.8**5, 1.2**-5, (0.9 / 1.1) ** 5, 3])


def test_an_assertion_is_checked_at_ticks(models):
    bench = after(models, "Guarded", 0.25)
    assert bench["root"] == approx(sqrt(10.25))
    with pytest.raises(FaultError, match=r"ran out at 0\.25"):
        bench.run(0.35)


def test_the_initial_equations_see_the_start_value_of_what_is_held(models):
    assert after(models, "Settling", 1)["x"] == approx(5 * exp(-1), rel=1e-5)


def test_a_model_may_be_called_clock(models):
    assert after(models, "Clock", 0.5)["y"] == approx(0.5)


def test_a_clock_cannot_be_an_input():
    refused = compile_texts("model M input Clock c; Real y = sample(time, c); end M;")["M"]
    assert "a scene cannot supply the clock c" in str(refused)


def test_any_chain_of_conversions_ticks_where_fractions_say():
    random, chains = Random(16), []
    for _ in range(12):
        text, period, shift = "Clock(0.03)", Fraction(3, 100), Fraction(0)
        for _ in range(4):
            name, a, b = random.choice(["sub", "super", "shift"]), random.randint(1, 4), random.randint(1, 3)
            text = f"{name}Sample({text}, {a}{f', {b}' * (name == 'shift')})"
            period *= {"sub": a, "super": Fraction(1, a), "shift": 1}[name]
            shift += period * Fraction(a, b) * (name == "shift")
        chains.append((text, period, shift))
    counters = (f"when {it[0]} then n[{at}] = previous(n[{at}]) + 1; end when;" for at, it in enumerate(chains, 1))
    bench = after(compile_texts(f"model M Integer n[12]; equation {' '.join(counters)} end M;"), "M", 1.5)
    expected = [max(0, last_tick(1.5, period, shift) + 1) for _, period, shift in chains]
    assert [bench[f"n[{at}]"] for at in range(1, 13)] == expected


REFUSED = {
    "y = sample(time, Clock(0.1)) + sample(time, Clock(1, 5));": "has two clocks",
    "y = a + shiftSample(a, 1, 2);": "has two clocks",
    "y = a + sample(time, Clock(time > 1));": "need not tick together",
    "y = previous(y) + 1;": "nothing decides the clock of y",
    "y = subSample(a);": "nothing decides the clock of y",
    "y = subSample(a) + sample(time, Clock(1, 4));": "no whole factor",
    "y = backSample(a, 1);": "before its base clock starts",
    "y = superSample(sample(time, Clock(time > 1)), 2);": "between two ticks",
    "y = a + hold(a);": "join the two only through",
    "y = sample(a, Clock(1));": "a is clocked",
    "when a > 1 then y = time; end when;": "a is clocked",
    "y = delay(a, 1);": "a is clocked",
    "y = pre(a);": "use `previous`",
    "y = hold(2 * a);": "takes a clocked variable",
    "y = a + subSample(superSample(y, 2), 2);": "depends on itself",
    "y + exp(y) = a;": "implicit and not linear",
    "y = der(sample(time, Clock(1)));": "needs the derivative of",
    "der(y) = a;": "0 solver methods",
    'der(y) = sample(time, Clock(Clock(1), "External"));': "External of y is not supported",
    "y = a; initial equation y = 1;": "no initial equation",
    "y = sample(time, Clock(0.0));": "make it positive",
    "y = sample(time, Clock(0, 10));": "make it 1 or more",
    "y = sample(time, if time > 1 then Clock(1) else Clock(2));": "the choice of this clock can change",
    "y = if Clock(1) == Clock(2) then 1 else 0;": "clocks cannot be compared",
    "when Clock(1) then y = 1; elsewhen time > 1 then y = 2; end when;": "cannot have an `elsewhen`",
    "when time > 1 then y = previous(y); end when;": "cannot use `previous`",
    "when Clock(1) then y = 1; y = 2; end when;": "no unknown left",
    "y = ticksInState();": "`ticksInState()` is not supported",
}


@pytest.fixture(scope="module")
def refusals():
    head = "Real a = sample(time, Clock(1, 10));\nReal y; equation"
    found = compile_texts("\n\n".join(f"model M{at} {head} {it} end M{at};" for at, it in enumerate(REFUSED)))
    return dict(zip(REFUSED, found.values(), strict=True))


@pytest.mark.parametrize("equation", REFUSED)
def test_a_mistake_is_refused_at_its_line(refusals, equation):
    assert isinstance(refusals[equation], InputError)
    first = refusals[equation].diagnostics[0]
    assert REFUSED[equation] in first.message
    assert first.location.line == 2
