import pytest

from verification.rig import judge, requirement

X = {"x m": [3, 1, 4, 1, 5, 9, 2, 6]}


@pytest.mark.parametrize(
    ("measure", "observed", "time"),
    [
        ("take: first", 3, 0),
        ("take: last", 6, 7),
        ("take: min", 1, 1),
        ("take: max", 9, 5),
        ("take: mean", pytest.approx(25 / 7), 7),
        ("", 9, 5),
        ("take: first, from: 2", 4, 2),
        ("take: last, to: stop", 5, 5),
        ("take: max, from: 1 s, to: 5", 5, 4),
        ("take: max, from: 0.1 min", 6, 7),
        ("take: first, from: stop", 9, 5),
        ("to: stop", 5, 4),
    ],
)
def test_takes_and_window_edges(tmp_path, measure, observed, time):
    row = judge(tmp_path, requirement("s.x <= 10 [m]"), f"s.x: {{port: /A.x, {measure}}}", X, [(5, "stop")])["R"]
    assert (row.status, row.observed, 10 - row.margin, row.time) == ("pass", observed, observed, time)


@pytest.mark.parametrize(("window", "joules"), [("", 7000), ("from: 2, to: 5", 3000)])
def test_an_integral_has_the_unit_times_seconds(tmp_path, window, joules):
    measures = f"s.used: {{port: /A.p, take: integral, {window}}}"
    row = judge(tmp_path, requirement("s.used <= 2 [W*h]"), measures, {"p kW": [1] * 8})["R"]
    assert (row.status, row.observed, row.unit) == ("pass", pytest.approx(joules / 3600), "W*h")


def test_a_list_gives_a_norm_after_minus(tmp_path):
    ports = {"a m": [4], "b cm": [600], "c m": [1], "d m": [2]}
    row = judge(tmp_path, requirement("s.x < 6 [m]"), "s.x: {port: [/A.a, /A.b], minus: [/A.c, /A.d]}", ports)["R"]
    assert (row.status, row.observed) == ("pass", 5)


def test_a_failure_gives_the_worst_value_and_the_first_time(tmp_path):
    row = judge(tmp_path, requirement("350 [cm] >= s.x"), "s.x: {port: /A.x}", X)["R"]
    assert (row.status, row.observed, row.relation, row.limit, row.unit) == ("fail", 900, "<=", 350, "cm")
    assert (row.margin, row.time) == (-550, 2)


def test_a_range_shows_its_tighter_side(tmp_path):
    row = judge(tmp_path, requirement("s.x >= 0.5 [m] and s.x <= 9.25 [m]"), "s.x: {port: /A.x}", X)["R"]
    assert (row.status, row.relation, row.margin) == ("pass", "<=", 0.25)


@pytest.mark.parametrize(
    ("events", "status"),
    [
        ([(1, "low"), (3, "safe"), (4, "low"), (5, "safe")], "pass"),
        ([(0, "low"), (1, "safe"), (2, "low"), (5, "safe")], "fail"),
        ([(0, "low"), (2, "low"), (3, "safe")], "fail"),
        ([(1, "low"), (1, "safe")], "pass"),
        ([(1, "low"), (2, "safe"), (6, "low")], "inconclusive"),
        ([(1, "low"), (2, "safe"), (4, "low")], "fail"),
        ([(1, "safe")], "inconclusive"),
    ],
)
def test_each_from_event_opens_a_window_and_the_worst_decides(tmp_path, events, status):
    measures = "s.t: {take: duration, from: low, to: safe}"
    assert judge(tmp_path, requirement("s.t <= 2 [s]"), measures, X, events, ["low", "safe"])["R"].status == status


@pytest.mark.parametrize(
    ("gate", "constraint", "measure", "status"),
    [
        ([1, 1, 1, 1, 1, 0, 1, 1], "s.x <= 6 [m]", "s.x: {port: /A.x,", "pass"),
        ([0, 0, 0, 0, 0, 0.5, 0, 0], "s.x <= 6 [m]", "s.x: {port: /A.x,", "fail"),
        ([0.49] * 8, "s.x <= 60 [m]", "s.x: {port: /A.x,", "inconclusive"),
        ([1, 1, 0, 0, 1, 1, 0, 0], "s.x <= 5 [m]", "s.x: {port: /A.x, take: mean,", "fail"),
        ([1, 1, 0, 0, 1, 1, 0, 1], "s.x <= 7 [m]", "s.x: {port: /A.x, take: mean,", "pass"),
        ([1, 1, 0, 0, 1, 1, 0, 0], "s.x <= 4 [m]", "s.x: {port: /A.x, to: 4,", "pass"),
        ([1, 1, 0, 1, 1, 0, 0, 0], "s.t <= 2 [s]", "s.t: {take: duration,", "pass"),
        ([1, 1, 0, 1, 1, 1, 0, 0], "s.t <= 2 [s]", "s.t: {take: duration,", "fail"),
        ([1, 1, 0, 0, 0, 0, 1, 1], "s.t <= 2 [s]", "s.t: {take: duration,", "inconclusive"),
        ([0, 0, 0, 0, 1, 1, 1, 1], "s.t <= 2 [s]", "s.t: {take: duration,", "fail"),
        ([1, 1, 1, 0, 0, 0, 1, 1], "s.t >= 2 [s]", "s.t: {take: duration,", "inconclusive"),
        ([0, 0, 1, 1, 1, 1, 1, 1], "s.t >= 2 [s]", "s.t: {take: duration,", "inconclusive"),
    ],
)
def test_while_gives_a_window_for_each_stretch(tmp_path, gate, constraint, measure, status):
    assert judge(tmp_path, requirement(constraint), f"{measure} while: /A.on}}", X | {"on": gate})["R"].status == status


@pytest.mark.parametrize("take", ["", "take: max", "take: last"])
@pytest.mark.parametrize("stop", ["never", "100"])
@pytest.mark.parametrize(("limit", "status"), [(100, "inconclusive"), (5, "fail")])
def test_a_window_that_never_closes_can_fail_but_not_pass(tmp_path, take, stop, limit, status):
    measures = f"s.x: {{port: /A.x, to: {stop}, {take}}}"
    assert judge(tmp_path, requirement(f"s.x <= {limit} [m]"), measures, X, raisable=["never"])["R"].status == status


@pytest.mark.parametrize(
    ("constraint", "measure", "status"),
    [
        ("s.t == 2 [s]", "s.t: {time_of: on}", "pass"),
        ("s.t == 4 [s]", "s.t: {time_of: on@/B}", "pass"),
        ("s.t < 99 [s]", "s.t: {time_of: quiet}", "inconclusive"),
        ("s.n == 3", "s.n: {count_of: on}", "pass"),
        ("s.n == 2", "s.n: {count_of: on, from: 3}", "pass"),
        ("s.n == 0", "s.n: {count_of: quiet}", "pass"),
        ("s.n == 0", "s.n: {count_of: typo}", "inconclusive"),
        ("s.n == 0", "s.n: {count_of: quiet@/Elsewhere}", "inconclusive"),
        ("s.flag", "s.flag: {occurred: on}", "pass"),
        ("s.flag == true", "s.flag: {occurred: quiet}", "fail"),
        ("not s.flag", "s.flag: {occurred: quiet}", "pass"),
        ("not s.flag", "s.flag: {occurred: typo}", "inconclusive"),
        ("s.flag", "s.flag: {occurred: typo}", "inconclusive"),
    ],
)
def test_measures_of_events(tmp_path, constraint, measure, status):
    events = [(2, "on"), (4, "on", "/B"), (4, "on")]
    assert judge(tmp_path, requirement(constraint), measure, X, events, ["quiet"])["R"].status == status


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("", "inconclusive"),
        ("take: last", "inconclusive"),
        ("take: max", "inconclusive"),
        ("take: min", "inconclusive"),
        ("take: mean", "inconclusive"),
        ("take: first", "pass"),
        ("abs: true", "fail"),
    ],
)
def test_a_negative_speed_is_no_evidence(tmp_path, options, status):
    measures = f"s.speed: {{port: /A.v, {options}}}"
    assert judge(tmp_path, requirement("s.speed <= 1 [m/s]"), measures, {"v m/s": [0, -3]})["R"].status == status


@pytest.mark.parametrize(
    ("assume", "measure", "status"),
    [
        ("s.y < 3 [m]", "", "pass"),
        ("s.y < 6 [m]", "", "fail"),
        ("s.y < 0 [m]", "", "vacuous"),
        ("s.y < 3 [m]", "take: first", "fail"),
        ("s.y < 3 [m]", "take: max", "vacuous"),
        ("s.y < 3 [m]", "to: 2", "fail"),
        ("s.mass < 3 [kg]", "", "inconclusive"),
        ("s.y < 3 [kg]", "", "error"),
    ],
)
def test_assumptions(tmp_path, assume, measure, status):
    model = requirement("s.x <= 4 [m]", assume=assume)
    measures = f"s.x: {{port: /A.x}}; s.y: {{port: /A.y, {measure}}}"
    assert judge(tmp_path, model, measures, X | {"y m": range(8)})["R"].status == status


@pytest.mark.parametrize(
    ("constraint", "x", "y", "status"),
    [
        ("s.x >= s.y - 2 [m]", "", "take: first", "pass"),
        ("s.x >= s.y - 1 [m]", "", "take: first", "fail"),
        ("s.x <= s.y", "", "take: max", "inconclusive"),
        ("s.x <= s.y + 1 [m]", "", "take: max", "inconclusive"),
        ("s.x >= s.y - 9 [m]", "", "take: max", "pass"),
        ("s.x < s.y", "", "take: max", "fail"),
        ("s.x == s.y + 3 [m]", "take: last", "take: first, from: 0, to: 4", "pass"),
        ("abs(s.x - s.y) <= 4 [m]", "while: /A.on", "take: first, while: /A.on", "pass"),
        ("abs(s.x - s.y) <= 3 [m]", "while: /A.on", "take: first, while: /A.on", "fail"),
        ("s.x <= 3 [m] and s.y <= 8 [m]", "to: 2", "", "fail"),
        ("true implies (s.x <= 3 [m] and s.y <= 8 [m])", "to: 2", "", "fail"),
        ("s.x + s.y <= 99 [m]", "to: 2", "from: 1", "inconclusive"),
        ("s.x / (s.y - 1 [m]) < 99", "", "", "error"),
        ("s.x < 99 [m] or s.mass < 1 [kg]", "", "", "inconclusive"),
        ("s.x < 1 [m] and s.mass < 1 [kg]", "", "", "fail"),
    ],
)
def test_measures_with_different_windows_in_one_constraint(tmp_path, constraint, x, y, status):
    measures = f"s.x: {{port: /A.x, {x}}}; s.y: {{port: /A.x, {y}}}"
    assert (
        judge(tmp_path, requirement(constraint), measures, X | {"on": [1, 1, 0, 0, 1, 1, 0, 0]})["R"].status == status
    )


@pytest.mark.parametrize(
    ("constraint", "measure", "port", "status"),
    [
        ("s.temp <= 30 ['°C_abs']", "s.temp: {", ("K", 300), "pass"),
        ("s.temp <= 20 ['°C_abs']", "s.temp: {", ("degC", 21), "fail"),
        ("s.temp >= -20 ['°C_abs']", "s.temp: {", ("K", 250), "fail"),
        ("s.temp <= 80 ['°F_abs']", "s.temp: {", ("K", 300), "fail"),
        ("s.temp <= 300 [K]", "s.temp: {", ("degC", 30), "error"),
        ("s.temp <= 300 [K]", "s.temp: {difference: false,", ("degC", 30), "fail"),
        ("s.temp <= 30 ['°C']", "s.temp: {", ("K", 300), "error"),
        ("s.temp <= 30 ['°C']", "s.temp: {difference: false,", ("K", 300), "pass"),
        ("s.temp >= -20 ['°C']", "s.temp: {difference: false,", ("K", 250), "fail"),
        ("s.temp <= 5 ['°C']", "s.temp: {difference: true,", ("K", 30), "fail"),
        ("s.temp <= 5 ['°C']", "s.temp: {minus: /A.base,", ("degC", 26), "fail"),
        ("s.temp <= 5 ['°C']", "s.temp: {minus: /A.base,", ("degC", 24), "pass"),
        ("s.rise <= 5 ['°C']", "s.rise: {", ("K", 30), "fail"),
        ("s.rise <= 9 ['°F']", "s.rise: {", ("degC", 5), "pass"),
        ("s.rise >= 9 [K]", "s.rise: {", ("degC", 5), "fail"),
        ("s.rise <= 5 ['°C_abs']", "s.rise: {", ("K", 30), "error"),
        ("abs(s.temp - 20 ['°C']) <= 2 ['°C']", "s.temp: {difference: false,", ("K", 294), "pass"),
        ("abs(s.temp - 20 ['°C_abs']) <= 2 ['°C']", "s.temp: {", ("K", 296), "fail"),
        ("s.temp <= 30 ['°C_abs'] - 5 ['°C']", "s.temp: {difference: false,", ("K", 299), "fail"),
        ("s.temp <= 30 ['°C_abs'] - 5 ['°C']", "s.temp: {difference: false,", ("K", 298), "pass"),
        ("s.temp > 0", "s.temp: {", ("degC", -5), "error"),
        ("s.x <= 5 [m]", "s.x: {", ("kg", 1), "error"),
        ("s.x <= 5 [m]", "s.x: {", ("", 1), "error"),
        ("s.x <= 5", "s.x: {", ("m", 1), "error"),
        ("s.x > 0", "s.x: {", ("m", 1), "pass"),
        ("s.x <= 1 [ft]", "s.x: {", ("mm", 304.8), "pass"),
        ("s.x < 1 [ft]", "s.x: {", ("mm", 304.8), "fail"),
        ("s.ratio <= 5", "s.ratio: {", ("m", 1), "error"),
        ("s.ratio <= 5 [m]", "s.ratio: {", ("km", 1), "fail"),
        ("s.ratio >= 0.5 [one]", "s.ratio: {", ("%", 40), "fail"),
        ("s.tilt <= 10 ['°']", "s.tilt: {", ("rad", 0.2), "fail"),
        ("s.tilt <= 10", "s.tilt: {", ("deg", 30), "error"),
        ("s.rate <= 10 [Hz]", "s.rate: {", ("rad/s", 1), "error"),
        ("s.flag", "s.flag: {", ("", 0.5), "pass"),
        ("s.flag", "s.flag: {", ("m", 1), "error"),
    ],
)
def test_units_and_temperatures(tmp_path, constraint, measure, port, status):
    ports = {f"p {port[0]}": [port[1]], "base K": [293.15]}
    assert judge(tmp_path, requirement(constraint), f"{measure} port: /A.p}}", ports)["R"].status == status


def test_an_assumption_that_held_only_at_times_does_not_hide_an_unjudged_constraint(tmp_path):
    model = requirement("s.x <= 4 [m]", "s.y <= 1 [m]", assume="s.x < 2 [m]")
    assert judge(tmp_path, model, "s.x: {port: /A.x}; s.y: {port: /A.x, take: last}", X)["R"].status == "vacuous"


def test_a_window_that_opens_after_its_closing_time_cannot_pass(tmp_path):
    row = judge(tmp_path, requirement("s.x <= 9 [m]"), "s.x: {port: /A.x, from: a, to: 3}", X, [(1, "a"), (6, "a")])[
        "R"
    ]
    assert (row.status, row.reason) == ("inconclusive", "never reached 3 s, which closes the window")


def test_a_celsius_limit_is_shown_in_celsius(tmp_path):
    row = judge(tmp_path, requirement("s.temp <= 30 ['°C_abs']"), "s.temp: {port: /A.p}", {"p K": [300.15]})["R"]
    assert (row.observed, row.limit, row.margin, row.unit) == (27, 30, 3, "°C")


def test_a_limit_that_is_a_difference_makes_the_measure_one(tmp_path):
    model = """requirement <R> r { subject s : Rover; attribute least : TemperatureDifferenceValue = 9 ['°C'];
        require constraint { s.temp >= least } }"""
    row = judge(tmp_path, model, "s.temp: {port: /A.p}", {"p degC": [5]})["R"]
    assert (row.status, row.observed) == ("fail", 5)


def test_a_port_that_is_a_difference_makes_the_measure_one(tmp_path):
    row = judge(tmp_path, requirement("s.temp <= 4 ['°C']"), "s.temp: {port: /A.p}", {"p delta_degF": [9]})["R"]
    assert (row.status, row.observed) == ("fail", pytest.approx(5))
    denied = "s.temp: {port: /A.p, difference: false}"
    assert judge(tmp_path, requirement("s.temp <= 4 [K]"), denied, {"p delta_K": [1]})["R"].status == "error"


def test_a_unit_that_carries_its_definition_is_measured_by_it(tmp_path):
    row = judge(tmp_path, requirement("s.mass <= 4800 [kg]"), "s.mass: {port: /A.p}", {"p ton=1000 kg": [5]})["R"]
    assert (row.status, row.observed) == ("fail", 5000)
