"""Checks that could not fail, or whose meaning is in doubt, do not pass. Their sound neighbours are judged."""

import pytest

from verification.rig import judge, requirement

PORTS = {"k K": [300, 350], "c degC": [20, 70], "d degC": [10, 30], "a rad": [0, 0.7], "x m": [1, 2], "r bit/s": [9, 9]}
KELVIN, CELSIUS = "s.temp: {port: /A.k}", "s.temp: {port: /A.c}"
LEVEL, RISE = "s.temp: {port: /A.c, difference: false}", "s.rise: {port: /A.d}"
TWO = f"{CELSIUS}; s.ratio: {{port: /A.d}}"
TILT, X = "s.tilt: {port: /A.a}", "s.x: {port: /A.x}"


def row(folder, constraint, measures, **case):
    model = "private import TrigFunctions::*;" + requirement(constraint)
    return judge(folder, model, measures, PORTS, **case)["R"]


@pytest.mark.parametrize(
    ("constraint", "measures", "reason"),
    [
        ("s.temp >= 1.2 * 25 ['°C']", KELVIN, "a factor on a level"),
        ("s.temp >= 60 ['°C'] / 2 + 1 [K]", KELVIN, "a factor on a level"),
        ("s.temp >= max(1.2 * 25 ['°C'], 5 ['°C'])", KELVIN, "a factor on a level"),
        ("s.temp - 1.2 * 25 ['°C'] >= 0 [K]", KELVIN, "a factor on a level"),
        ("s.temp <= 1.1 * 80 ['°C_abs']", KELVIN, "a factor on a level"),
        ("s.temp <= 110 ['%'] * 80 ['°F_abs'] + 1 [K]", KELVIN, "a factor on a level"),
        ("s.temp <= 0.9 * 100 ['°C']", LEVEL, "a factor on a level"),
        ("1.1 * s.temp >= 50 ['°C']", LEVEL, "a factor on a level"),
        ("s.temp <= 80 ['°C']", KELVIN, "a level or a difference"),
        ("s.temp <= 80 ['°F']", CELSIUS, "a level or a difference"),
        ("s.tilt <= 30", TILT, "more than a turn"),
        ("abs(s.tilt) <= 30", TILT, "more than a turn"),
        ("cos(s.tilt) >= cos(30)", TILT, "more than a turn"),
        ("s.temp >= 400 [K]", "s.temp: {port: [/A.k, /A.k]}", "norm of temperature levels"),
        ("s.x <= 3 [m]", "s.x: {port: /A.x, while: /A.k}", "is a temperature"),
        ("s.x <= s.y", f"{X}; s.y: {{port: /A.x}}", "against itself"),
        ("abs(s.x - s.y) <= 1 [m]", f"{X}; s.y: {{port: /A.x}}", "against itself"),
    ],
)
def test_doubt_is_named(tmp_path, constraint, measures, reason):
    found = row(tmp_path, constraint, measures)
    assert found.status in ("error", "inconclusive") and reason in found.reason


@pytest.mark.parametrize(
    ("constraint", "measures", "below", "above"),
    [
        ("s.temp <= {} ['°C']", CELSIUS, 69, 71),
        ("s.temp <= (60 ['°C'] + {} ['°C']) / 2", LEVEL, 79, 81),
        ("s.temp <= {} ['°C'] - 2 * 5 ['°C']", LEVEL, 79, 81),
        ("s.temp + 2 * 5 ['°C'] <= {} ['°C_abs']", LEVEL, 79, 81),
        ("(s.temp + s.ratio) / 2 <= {} ['°C_abs']", TWO, 49, 51),
        ("0.25 * s.temp + 0.75 * s.ratio <= {} ['°C_abs']", TWO, 39, 41),
        ("2 * (s.temp - s.ratio) <= {} [K]", TWO, 79, 81),
        ("s.rise <= 2 * {} ['°C']", RISE, 14, 16),
        ("s.temp <= 2 * {} [K]", KELVIN, 174, 176),
        ("s.tilt <= {}", TILT, 0.6, 0.8),
        ("abs(s.tilt * 180 / pi) <= {}", TILT, 40, 41),
        ("s.x <= {} [m]", "s.x: {port: /A.x, while: /A.r}", 1, 3),
        ("s.x - s.y <= {} [m]", f"{X}; s.y: {{port: /A.x, take: first}}", 0.5, 2),
    ],
)
def test_sound_forms_are_judged(tmp_path, constraint, measures, below, above):
    assert [row(tmp_path, constraint.format(limit), measures).status for limit in (below, above)] == ["fail", "pass"]


def test_a_case_of_no_length_shows_only_first_values(tmp_path):
    assert row(tmp_path, "s.x <= 1.5 [m]", X, until=0).status == "inconclusive"
    assert row(tmp_path, "s.x <= 0.5 [m]", X, until=0).status == "fail"
    assert row(tmp_path, "s.x <= 1.5 [m]", "s.x: {port: /A.x, take: first}", until=0).status == "pass"


@pytest.mark.parametrize(
    ("constraint", "assume", "status"),
    [
        ("s.x >= 0.2 [m] or s.x <= 3 [m]", None, "inconclusive"),
        ("s.x <= 0.2 [m] or s.x >= 0.5 [m]", None, "pass"),
        ("s.x * s.x <= 2 [m**2]", "s.x * s.x <= 2 [m**2]", "inconclusive"),
        ("s.x <= 1.5 [m] implies 150 [cm] >= s.x", None, "inconclusive"),
        ("s.x <= 2 [m]", "abs(s.x) <= 1.5 [m]", "inconclusive"),
        ("s.x <= 2 [m]", "s.x <= 2.5 [m]", "pass"),
        ("s.x >= 0 [m] and s.x <= 2 [m]", "s.x >= 0.5 [m]", "pass"),
    ],
)
def test_a_requirement_that_no_value_could_break_does_not_pass(tmp_path, constraint, assume, status):
    assert judge(tmp_path, requirement(constraint, assume=assume), X, PORTS)["R"].status == status
