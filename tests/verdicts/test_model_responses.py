"""Results on which a plain and a finer run agree, though both are wrong or show nothing."""

import pytest

from judged import judged_twin, verified
from twins import program, ticking, wire

X, V = (f"Real {it}(start = 0, fixed = true);" for it in "xv")
RATE = f"{X} equation 0.001 * der(x) = u - x; y = der(x);"
MODE = f"{X} {V} equation y = x; der(x) = v; der(v) = 402.1239^2 * (u + 0.1 - x) - 0.02 * 402.1239 * v;"
PENDULUM = "Real x(start = {}, fixed = true); " + V + " equation y = x; der(x) = v; der(v) = {} * sin(x);"


def chain(folder, models, constraint, take="last", until=2, tick=1, is_loop=False):
    """Each model reads the one before it, and the last is measured."""
    files, scene = {}, ticking(tick)
    for at, text in enumerate(models):
        files[f"M{at}.mo"] = f"model M{at} input Real u; output Real y; {text} end M{at};"
        fed = wire("inputs:u", f"/M{(at - 1) % len(models)}.outputs:y") if at or is_loop else "double inputs:u = 1"
        scene += program(f"M{at}", f"M{at}.mo", fed)
    return verified(judged_twin(folder, scene, files, constraint, f"port: /M{at}.y, take: {take}", until))


def source(formula):
    return f"equation y = u * ({formula});"


def store(rate):
    return f"{X} equation y = x; der(x) = {rate};"


def assert_doubted(row, words):
    assert row.status == "inconclusive"
    assert words in row.reason


@pytest.mark.parametrize(
    ("models", "constraint", "words"),
    [
        (["equation y = u;", MODE], "s.x <= 45", "/M2 rings at 64 Hz"),  # it reaches 50
        ([store("u * cos(402.1239 * time + 1)")], "s.x <= 0.2", "/M1 is not linear"),  # 0.27
        ([store("u^2")], "s.x >= 0.6", "/M1 is not linear"),  # 0.5
    ],
)
def test_a_swing_that_both_runs_read_at_one_phase_does_not_pass(tmp_path, models, constraint, words):
    row = chain(tmp_path, [source("cos(402.1239 * time)"), *models], constraint, until=1)
    assert_doubted(row, words)


@pytest.mark.parametrize(("size", "rate"), [(1, "0.1 * (u - x)"), (0.02, "0.1 * (u^2 - x)")])
def test_a_ripple_on_a_slow_store_passes(tmp_path, size, rate):
    assert chain(tmp_path, [source(f"1 + {size} * sin(400 * time)"), store(rate)], "s.x <= 2", until=1).status == "pass"


def test_a_fast_mode_behind_a_slow_source_passes(tmp_path):
    assert chain(tmp_path, [source("0.1 * time"), MODE], "s.x <= 2", "max", until=1).status == "pass"


def test_a_stiff_loop_with_a_slow_state_that_reaches_1_does_not_pass(tmp_path):
    slow = f"{V} {store('1e6 * (u - x)')} der(v) = 0.1 * (x - v);"
    row = chain(tmp_path, [store("1 + 1e6 * (u - x)"), slow], "s.x <= 0.5", tick=0.5, is_loop=True)
    assert_doubted(row, "/M0 and /M1 feed each other")


def test_one_fast_store_that_a_wire_nearly_feeds_back_does_not_pass(tmp_path):
    """It rises by 1 a second."""
    row = chain(tmp_path, [store("1 + 1e6 * (u - x)"), "equation y = u;"], "s.x <= 0.5", tick=0.5, is_loop=True)
    assert_doubted(row, "/M0 and /M1 feed each other")


@pytest.mark.parametrize("gain", [0.5, -0.5])
def test_a_loop_of_two_fast_lags_passes(tmp_path, gain):
    models = [store(f"1e6 * (1 + ({gain}) * u - x)"), store("1e6 * (u - x)")]
    row = chain(tmp_path, models, "s.x <= 2.5", tick=0.05, is_loop=True)
    assert (row.status, row.observed) == ("pass", pytest.approx(1 / (1 - gain), rel=1e-3))


def test_a_second_derivative_of_10_does_not_read_0(tmp_path):
    twice = f"{X} {V} equation 0.001 * der(x) = u - x; 0.001 * der(v) = der(x) - v; y = der(v);"
    assert_doubted(chain(tmp_path, [source("5 * time^2"), twice], "s.x <= 9"), "second derivative of /M1.u")


@pytest.mark.parametrize(
    ("ramp", "take"),
    [("max(0, time - 1.95)", "last"), ("max(0, time - 1.99)", "last"), ("time", "first, from: 0.05")],
)
def test_a_rate_of_10_does_not_read_0_as_its_ramp_begins(tmp_path, ramp, take):
    assert_doubted(chain(tmp_path, [source(f"10 * {ramp}"), RATE], "s.x <= 9", take), "just as that begins to move")


def test_a_lag_is_read_as_its_ramp_begins(tmp_path):
    assert chain(tmp_path, [source("1 + max(0, time - 1.95)"), store("1e3 * (u - x)")], "s.x <= 2").status == "pass"


@pytest.mark.parametrize(
    "model",
    [
        PENDULUM.format(0, "9.8 * u"),
        f"{X} equation der(x) = 2 * u * x; y = if x > 1 then 3 else 0;",
        f"{V} {store('0.1 + v^2 - x')} der(v) = 2 * u * v;",
    ],
    ids=["pendulum", "a flag", "a further state"],
)
def test_a_state_on_an_unstable_balance_shows_nothing(tmp_path, model):
    assert_doubted(chain(tmp_path, [model, "equation y = 2 * u;"], "s.x <= 1", "max"), "unstable balance")


@pytest.mark.parametrize(("gain", "status"), [(9.8, "inconclusive"), (-9.8, "pass")])
def test_a_balance_that_the_wires_make_unstable_shows_nothing(tmp_path, gain, status):
    row = chain(tmp_path, [store("u - x"), store(f"({gain}) * u")], "s.x <= 1", "max", tick=0.05, is_loop=True)
    assert (row.status, "unstable balance" in row.reason) == (status, gain > 0)


@pytest.mark.parametrize(
    "model",
    [PENDULUM.format(0.1, "(-9.8) * u"), f"{V} {store('u - x')} der(v) = 2 * v;"],
    ids=["hanging", "beside an idle state"],
)
def test_a_state_that_moves_stands(tmp_path, model):
    assert chain(tmp_path, [model], "s.x <= 1.5", "max").status == "pass"


@pytest.mark.parametrize(("ratio", "why"), [("x / x", "cancels itself"), ("x / v", "is 1 in any run")])
def test_a_value_over_itself_shows_nothing(tmp_path, ratio, why):
    model = f"Real x(start = 1, fixed = true), v = x; equation der(x) = u; y = {ratio};"
    assert_doubted(chain(tmp_path, [model], "s.x >= 0.9", "min"), why)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (f"{X} equation der(x) = 400 * u; y = mod(x, 360);", "is from 1 to 721 in any run"),
        (store("if x < 360 then 400 * u else 0"), "came to 721"),
    ],
    ids=["wrap", "stop"],
)
def test_a_wrap_or_a_stop_is_followed_through_a_model_that_scales_it(tmp_path, model, words):
    assert_doubted(chain(tmp_path, [model, "equation y = 2 * u + 1;"], "s.x <= 725", "max", tick=0.25), words)


def test_a_range_is_given_in_the_unit_of_its_port(tmp_path):
    model = 'model A output Real y(unit = "deg") = mod(x, 360); Real x(start = 0); equation der(x) = 400; end A;'
    twin = judged_twin(tmp_path, program("A", "A.mo"), {"A.mo": model}, "s.x <= 540 [deg]", "port: /A.y, take: max", 1)
    assert_doubted(verified(twin), "is from 0 to 360 deg in any run")
