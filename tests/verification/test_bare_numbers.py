"""A bare number is never set against a percentage or an angle in degrees. The port reads 97 of its unit."""

import pytest

from verification.rig import judge


def status(folder, unit, constraint, members=""):
    model = f"""requirement def Base {{ attribute share default 90 ['%']; attribute angle default 9 ['°']; }}
        requirement <R> r : Base {{ subject s : Rover; {members} require constraint {{ {constraint} }} }}"""
    measures = "s.ratio: {port: /A.v}; s.x: {port: /A.x}"
    return judge(folder, model, measures, {f"v {unit}".strip(): [97], "x mm": [970]})["R"].status


@pytest.mark.parametrize(
    ("unit", "constraint", "members"),
    [
        ("%", "s.ratio <= 90", ""),
        ("%", "90 >= s.ratio", ""),
        ("ppm", "s.ratio <= 90", ""),
        ("%", "abs(s.ratio) * 2 <= 90", ""),
        ("%", "100 - s.ratio >= 10", ""),
        ("%", "s.ratio + 5 >= 99 ['%']", ""),
        ("%", "max(s.ratio, 0) <= 80 + 10", ""),
        ("%", "s.ratio / 100 * s.x <= 1 [cm]", ""),
        ("%", "s.ratio ['%'] <= 90 ['%']", ""),
        ("%", "s.ratio <= (if s.x > 0 ? 90 else 80)", ""),
        ("%", "s.ratio <= cap", "attribute cap default 90;"),
        ("", "s.ratio >= 98 ['%']", ""),
        ("1", "s.ratio <= share", ":>> share = 100;"),
        ("rad", "s.ratio <= angle", ":>> angle = 100;"),
        ("1", "100 * s.x / 1 [m] >= 98 ['%']", ""),
        ("1", "share <= 80", ""),
        ("deg", "s.ratio <= 90", ""),
        ("rev", "s.ratio <= 900", ""),
        ("rpm", "s.ratio <= 90", ""),
        ("deg/s", "s.ratio <= 90", ""),
        ("", "s.ratio >= 98 ['°']", ""),
    ],
)
def test_a_bare_number_is_refused(tmp_path, unit, constraint, members):
    assert status(tmp_path, unit, constraint, members) == "error"


@pytest.mark.parametrize(
    ("unit", "value", "below", "above"),
    [
        ("%", "s.ratio", "96 ['%']", "98 ['%']"),
        ("%", "s.ratio", "0", "0.98 [one]"),
        ("%", "s.ratio / 2", "48 ['%']", "49 ['%']"),
        ("%", "(1 - s.ratio) * s.x", "29 [mm]", "30 [mm]"),
        ("%", "s.ratio / 1 ['%']", "96", "98"),
        ("1", "s.ratio", "9600 ['%']", "9800 ['%']"),
        ("1", "s.x / 1000 [mm]", "96 ['%']", "0.98"),
        ("1", "100 * s.x / 1 [m]", "96", "98"),
        ("", "s.ratio", "96", "98"),
        ("", "s.ratio / 100", "96 ['%']", "0.98"),
        ("", "s.ratio / (s.ratio + 3)", "96 ['%']", "0.98"),
        ("", "s.ratio ['%']", "96 ['%']", "98 ['%']"),
    ],
)
def test_shares_convert(tmp_path, unit, value, below, above):
    assert [status(tmp_path, unit, f"{value} <= {limit}") for limit in (below, above)] == ["fail", "pass"]
