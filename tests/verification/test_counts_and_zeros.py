"""No conversion guesses what a rate counts, or which zero a temperature is counted from."""

import math

import pytest

from luncosim_core.units import UnitError, conversion, parse_unit
from verification.rig import case_text, judge, requirement, write_twin


def status(folder, unit, constraint, measure="", value=600):
    measures = f"s.ratio: {{port: /A.v{measure}}}"
    ports = {f"v {unit}": [value, value + 1e-6, value + 2e-6], f"base {unit}": [5, 5, 5]}
    return judge(folder, requirement(constraint), measures, ports)["R"].status


@pytest.mark.parametrize("count", ["1/s", "s-1", "1/min", "min-1", "1/h", "%/s"])
@pytest.mark.parametrize("angular", ["rad/s", "mrad/s", "rpm", "deg/s"])
def test_a_count_converts_to_no_angular_rate(count, angular):
    for pair in ((count, angular), (angular, count)):
        with pytest.raises(UnitError, match="turns or radians"):
            conversion(*map(parse_unit, pair))


@pytest.mark.parametrize(
    ("unit", "constraint", "measure"),
    [
        ("1/min", "s.ratio <= 20 [rad/s]", ""),
        ("1/min", "1.1 * abs(s.ratio) <= 20 [rad/s]", ""),
        ("rad/s", "s.ratio >= 6000 [1/min]", ""),
        ("1/min", "s.ratio <= 30 [rad]", ", take: integral"),
        ("Hz", "s.ratio <= 2000 [rad]", ", take: integral"),
        ("degC", "s.ratio >= 1500 ['°C' * s]", ", take: integral"),
        ("degC", "s.ratio >= 1500 [K * s]", ", take: integral"),
        ("K", "s.ratio >= 1000 ['°C' * s]", ", take: integral, difference: false"),
        ("degC", "s.ratio * 2 [s] >= 1500 [K * s]", ""),
        ("degC", "s.ratio / 1 [s] >= 700 [K / s]", ", difference: false"),
        ("degC", "s.ratio * 1 [W / '°C'] >= 700 [W]", ", difference: false"),
        ("K", "s.ratio * 2 [s] >= 1000 [degC * s]", ", difference: false"),
    ],
)
def test_a_guess_is_refused(tmp_path, unit, constraint, measure):
    assert status(tmp_path, unit, constraint, measure) == "error"


@pytest.mark.parametrize(
    ("unit", "value", "measure", "expected", "shown"),
    [
        ("1/min", "s.ratio", "", 10, "Hz"),
        ("1/min", "s.ratio * 1 [rev]", "", 20 * math.pi, "rad/s"),
        ("1/min", "s.ratio", ", take: integral", 20, "one"),
        ("m/s", "s.ratio / 2 [m]", "", 300, "rad/s"),
        ("rad", "s.ratio", "", math.degrees(600), "deg"),
        ("m/s2", "s.ratio", "", 600 / 9.80665, "g_n"),
        ("degC", "s.ratio", ", take: integral, minus: /A.base", 1190, "'°C' * s"),
        ("delta_degC", "s.ratio / 1 [min]", "", 10, "'°C' / s"),
        ("degC", "s.ratio", ", take: mean", 600, "degC"),
        ("degC", "s.ratio * 1 [J/K]", ", difference: false", 873.15, "J"),
        ("K", "s.ratio", ", take: integral, difference: false", 1200, "K * s"),
    ],
)
def test_one_reading_is_judged(tmp_path, unit, value, measure, expected, shown):
    found = [status(tmp_path, unit, f"{value} <= {expected * it} [{shown}]", measure) for it in (0.99, 1.01)]
    assert found == ["fail", "pass"]


@pytest.mark.parametrize(("about", "problems"), [("title: Hot\nauthors: [A, B]", 0), ("description:\n  until: 5", 1)])
def test_a_case_may_describe_itself_but_hide_no_key(tmp_path, about, problems):
    case = case_text("s.x: {port: /A.x}", f"case: Trial\nverifies: [R]\n{about}")
    assert len(write_twin(tmp_path, requirement("s.x <= 1 [m]"), case).diagnostics) == problems


@pytest.mark.parametrize(
    ("constraint", "take", "expected"),
    [
        ("abs(s.speed) <= 4 [m/s]", "", "pass"),
        ("abs(s.speed) <= 2 [m/s]", "", "fail"),
        ("abs(s.speed) <= 2 [m/s]", ", take: max", "inconclusive"),
        ("s.speed <= 2 [m/s]", "", "inconclusive"),
    ],
)
def test_a_constraint_may_take_the_size_of_a_velocity(tmp_path, constraint, take, expected):
    found = judge(tmp_path, requirement(constraint), f"s.speed: {{port: /A.v{take}}}", {"v m/s": [-3, -2, -1]})
    assert found["R"].status == expected
