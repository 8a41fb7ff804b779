"""Start values and scales that reach a state through other variables."""

from math import exp

import pytest
from pytest import approx

from luncosim_core.diagnostics import FaultError
from modelica.bench import Bench, compile_texts

SOURCES = """
model Stored
  parameter Real C = 1000; parameter Real T0 = 300; Real T(start = T0); Real U;
  Real soc(start = 0.9); Real spent; Real depth;
  Real mass(start = 2); Real speed(start = 3); Real momentum;
  type Level = Real(start = 50); Level gauge; Real height(start = 4); Real volume;
equation
  U = C * (T - 273.15); der(U) = 100;
  spent = 1 - soc; depth = 100 * spent; der(depth) = 10;
  momentum = mass * speed; der(momentum) = 0; der(mass) = 1;
  gauge = 2 * volume; volume = 3 * height; der(volume) = 3;
end Stored;

model Outranked
  parameter Real T0 = 300; Real T(start = T0); Real U(start = 3000);
equation U = 10 * T; der(U) = 5;
end Outranked;

model Guesses
  parameter Real gain = 0; Real x(start = 0), y, z(start = 5), w;
  Real square(start = 9) = x ^ 2; Real muted(start = 1) = gain * y; Real twice(start = 1) = 2 * z + 1;
  Real decided(start = 7) = 2 * w;
initial equation w = 1;
equation der(x) = 1; der(y) = 1; der(z) = 1; der(w) = 1;
end Guesses;

model Scaled
  parameter Real cap = 1000; Real E(start = 1000, fixed = true), soc(start = 0.333) = E / cap;
equation der(E) = -1;
end Scaled;

model Mistyped
  expandable connector Bus end Bus; connector In = input Real; connector Out = output Real;
  block Source Out y = 1; end Source; block Sink In u; end Sink; Bus bus; Source source; Sink sink;
equation connect(source.y, bus.speed); connect(bus.sped, sink.u);
end Mistyped;

model Lost Real h(start = 2), V; equation h = sqrt(V / 3); der(V) = 1; end Lost;

model Kept Real h(start = 2, fixed = true), V; equation h = sqrt(V / 3); der(V) = 1; end Kept;

model Tied
  parameter Real a0 = 400, b0 = 200; Real a(start = a0), b(start = b0); Real q(start = 7);
equation der(a) = q; 3 * der(b) = -q; a = 2 * b;
end Tied;

model TiedFixed Real a(start = 5), b(start = 1, fixed = true); equation der(a) + der(b) = 0; a = 2 * b; end TiedFixed;

model TiedInitial
  Real a(start = 5), b(start = 6);
initial equation a + b = 3;
equation der(a) + der(b) = 0; a = 2 * b;
end TiedInitial;

model Nested
  model Part Real x(start = 300), rate = der(x); end Part;
  Part part; Real y(start = 400);
equation y = part.x; der(y) + part.rate = 0;
end Nested;

model Sprung
  model Spring Real stretch(start = 0, stateSelect = StateSelect.prefer), rate = der(stretch); end Spring;
  Spring spring; Real s(start = 1);
equation spring.stretch = s - 0.1; der(s) + spring.rate = 0;
end Sprung;

model Copies
  model Latch Boolean y(start = false); equation when time > 5 then y = false; end when; end Latch;
  Latch latch; Boolean held(start = true, fixed = true) = latch.y;
  Boolean off(start = false) = not relay; Boolean relay; Integer k(start = 3) = j; Integer j;
  Real r(start = 4) = -s; Real s;
equation when time > 5 then relay = false; j = 0; s = 0; end when;
end Copies;

model Charge
  parameter Real C = 1e-9; Real q(start = 0, fixed = true); Real v = q / C;
equation der(q) = 50 * C * (1 - v * v);
end Charge;

model Radiator Real T; equation 100 = 5.67e-8 * 0.8 * T ^ 4; end Radiator;

model Valley Real x(start = 1), y(start = 1); equation 1e8 * (y - x ^ 2) = 0; 2 * x + 1e-6 * y = 2001; end Valley;

model Third parameter Integer n = 4; Integer h; equation h = n / 3; end Third;

model Huge input Integer u = 1; Integer n = mod(u * 1103515245, 2147483647); end Huge;
"""


@pytest.mark.parametrize("start", [300, 320])
def test_a_state_with_no_start_takes_what_other_starts_imply(models, start):
    bench = Bench(models["Stored"], parameters={"T0": start}).run(1)
    assert [bench[it] for it in ("T", "soc", "speed", "height")] == approx([start + 0.1, 0.8, 2, 5])


def test_a_start_that_cannot_decide_a_state_stays_a_guess(models):
    bench = Bench(models["Guesses"])
    assert [bench[it] for it in "xyzw"] == [0, 0, 5, 1]


def test_a_start_that_is_lost_to_a_state_with_none_is_a_fault(models):
    with pytest.raises(FaultError, match="h would begin at 0, not at 2, since V has no start value"):
        Bench(models["Lost"])


def test_a_start_that_a_parameter_gives_is_not_lost_to_a_states_own(models):
    assert Bench(models["Outranked"])["T"] == 300
    with pytest.raises(FaultError, match="T would begin at 300, not at 350, since the start of U decides it"):
        Bench(models["Outranked"], parameters={"T0": 350})


def test_the_start_of_a_multiple_of_a_state_must_agree_with_it(models):
    assert Bench(models["Scaled"], parameters={"cap": 3000})["soc"] == approx(1 / 3)
    with pytest.raises(FaultError, match=r"soc would begin at 1, not at 0\.333, since it is a multiple of E"):
        Bench(models["Scaled"])


def test_a_bus_signal_that_is_only_read_is_named(models):
    assert "gives bus.sped a value" in str(models["Mistyped"]) and "speed" in str(models["Mistyped"])


def test_start_values_of_tied_states_must_agree(models):
    assert Bench(models["Tied"])["a"] == 400
    with pytest.raises(FaultError, match=r"(?=.*a = 400)(?=.*b = 300).*conflict"):
        Bench(models["Tied"], parameters={"b0": 300})
    with pytest.raises(FaultError, match="x = 300 and y = 400 conflict"):
        Bench(models["Nested"])


@pytest.mark.parametrize("name", ["TiedFixed", "TiedInitial"])
def test_an_initial_condition_overrules_tied_start_values(models, name):
    assert Bench(models[name])["a"] == approx(2)


def test_a_start_near_the_top_beats_the_zero_of_a_preferred_state(models):
    assert Bench(models["Sprung"])["s"] == approx(1)


def test_a_root_is_solved_from_zero_where_its_slope_is_infinite(models):
    assert Bench(models["Kept"])["V"] == approx(12)


def test_a_discrete_variable_shares_the_start_of_its_copy(models):
    bench = Bench(models["Copies"]).run(1)
    assert [bench[it] for it in ("held", "off", "k", "r")] == [1, 0, 3, 4]


def test_a_tiny_state_takes_the_scale_of_what_it_decides(models):
    assert Bench(models["Charge"], tick_s=0.05).step()["v"] == approx((exp(5) - 1) / (exp(5) + 1), rel=1e-5)


def test_a_fourth_power_is_solved_with_no_start_value(models):
    assert Bench(models["Radiator"])["T"] == approx((100 / 5.67e-8 / 0.8) ** 0.25)


def test_a_remainder_is_exact_or_a_fault(models):
    assert Bench(models["Huge"]).step(u=8_000_000)["n"] == 8_000_000 * 1103515245 % 2147483647
    with pytest.raises(FaultError, match="exact"):
        Bench(models["Huge"]).step(u=1103527590)


def test_the_start_is_found_when_one_residual_dwarfs_another(models):
    assert Bench(models["Valley"])["x"] == approx(1000)


def test_a_real_given_to_an_integer_is_named_as_that(models):
    assert "h is Integer, and is given Real" in str(models["Third"])


def test_fixed_starts_that_conflict_are_named_however_small():
    (model,) = compile_texts("""
model Tied
  parameter Real first = 0, second = 0; Real a(start = first, fixed = true), b(start = second, fixed = true);
equation
  der(a) + der(b) = -a; a = b;
end Tied;
""").values()
    for size in (1, 1e-12):
        assert Bench(model, parameters={"first": size, "second": size})["b"] == size
        with pytest.raises(FaultError, match=r"the fixed start of [ab] contradicts"):
            Bench(model, parameters={"first": size, "second": 3 * size})


@pytest.mark.parametrize(
    ("state", "copy", "more", "is_lost"),
    [
        ("start = 290", "start = 335", "", True),
        ("start = 329", "start = 331", "", True),
        ("start = 0", "start = 335", "", True),
        ("start = 290", "start = 335", "Real z; initial equation z = 1; equation der(z) = T;", True),
        ("start = 290", "start = 290", "", False),
        ("start = 290", "start = 0", "", False),
        ("start = 290, fixed = true", "start = 335", "", False),
        ("start = 290", "start = 335, fixed = true", "", False),
        ("start = 290", "start = 335", "initial equation der(T) = 0;", False),
        ("start = 290", "start = 335", "Real U(start = 600, fixed = true) = 2 * T;", False),
    ],
)
def test_a_state_and_its_copy_must_agree_on_their_start(state, copy, more, is_lost):
    text = f"model M Real T({state}), Tw({copy}); {more} equation Tw = T; der(T) = 300 - T; end M;"
    (model,) = compile_texts(text).values()
    assert any("since it equals T" in it.message for it in model.unit_errors) == is_lost
