"""Checks that hold because of a slip in how they were written, each beside its sound twin."""

import pytest

from verification.rig import case_text, judge, requirement, write_twin

PORTS = {"x m": [1, 3, 1, 1], "y m": [9, 9, 9, 9], "k K": [290] * 4, "r 1": [0.2] * 4, "pulse m": [0, 4, 0, 0]}
PORTS |= {"falling m": [4, 2, 0, 0], "a rad": [0.1] * 4, "cool K": [280] * 4}
PORTS |= {"away m": [0, -3, -7, -7], "nearing m": [-9, -4, -1, 0], "sent W": [-7] * 4}
X, Y = "s.x: {port: /A.x, take: max}", "s.y: {port: /A.y, take: max}"


def says(folder, model, measures, why):
    row = judge(folder, model, measures, PORTS)["R"]
    assert row.status == ("inconclusive" if why else "pass"), row.reason
    assert why in row.reason


def with_body(constraint, body):
    return requirement(constraint).replace("subject", f"{body} subject")


@pytest.mark.parametrize(
    ("text", "constraint", "why"),
    [
        ("at least 10 %.", "s.ratio >= 0.1 ['%']", "says 10 %"),
        ("at least 10 percent", "s.ratio >= 0.01", "says 10 percent"),
        ("at least 10%", "s.ratio >= 0.1", ""),
        ("above 25 degC.", "s.temp >= 25 [K]", "says 25 degC"),
        ("above 25 °C", "s.temp >= 25 [K]", "says 25 °C"),
        ("above 10 degrees Celsius", "s.temp >= 10 ['°C_abs']", ""),
        ("within 50 cm", "s.x <= 50 [m]", "says 50 cm"),
        ("within 0.5 m", "5 [m] >= s.x", "says 0.5 m"),
        ("within 5 ft", "s.x <= 5 [m]", "says 5 ft"),
        ("within 5,000 mm", "s.x <= 5 [m]", ""),
        ("within 5 m of a 50 m pad", "s.x <= 5 [m]", ""),
        ("from 0.5 to 5 m", "s.x >= 0.5 [m] and s.x <= 5 [m]", ""),
        ("for 5 s, 5 in a row", "s.x <= 5 [m]", ""),
        ("at most 5 m below", "s.x >= -5 [m]", ""),
        ("within 15 degrees", "s.tilt <= 15 [rad]", "says 15 degrees"),
        ("It shall stay at or below 280 K.", "s.temp >= 280 [K]", "asks for at most 280 K"),
        ("It shall stay at or below 280 K.", "s.temp <= 330 [K]", "asks for at most 280 K"),
        ("It shall not exceed 280 K.", "s.temp >= 250 [K]", "asks for at most 280 K"),
        ("within 2 % of its set point", "abs(s.ratio * 50 - 10) <= 0.2", ""),
        ("Overshoot shall be below 20 %.", "s.ratio <= 1.2", ""),
        ("It shall be below 10 %.", "s.ratio <= 1.2", "asks for at most 10 %"),
        ("It shall never fall below 2 m.", "s.x >= 0.5 [m]", "asks for at least 2 m"),
        ("It shall stay below 40 °C.", "s.temp <= 300 [K]", ""),
        ("It shall stay below 280 K, or 330 K in this test.", "s.temp <= 330 [K]", ""),
        ("It shall withstand at least 300 K.", "s.temp <= 300 [K]", ""),
        ("It shall rise at most 5 K.", "s.temp <= 295 [K]", ""),
        ("It shall stay at least 6 m short of the wall.", "s.x <= 4 [m]", ""),
        ("If it is sunlit, it shall be below 280 K.", "s.temp <= 330 [K]", "says 280 K"),
        ("It shall drive at least 100 m.", "s.x <= 4 [m]", ""),
        ("within ±12 K of 300 K", "300 [K] - s.temp <= 12 [K]", "one side only"),
        ("within +/- 12 K of 300 K", "abs(s.temp - 300 [K]) <= 12 [K]", ""),
        ("within ±12 K of 300 K", "300 [K] - s.temp <= 12 [K] and s.temp <= 312 [K]", ""),
    ],
)
def test_a_limit_agrees_with_its_text(tmp_path, text, constraint, why):
    name, port = next(it for it in (("ratio", "r"), ("temp", "k"), ("tilt", "a"), ("x", "x")) if it[0] in constraint)
    says(tmp_path, with_body(constraint, f"doc /* {text} */"), f"s.{name}: {{port: /A.{port}}}", why)


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("attribute minX = 2 [m];", "reads its limit minX"),
        ("attribute MASS_LIMIT = 2 [kg];", "reads its limit MASS_LIMIT"),
        ("attribute clearance = 2 [m];", "reads its limit clearance"),
        ("attribute priority = 2;", ""),
        ('attribute limitSource = "test";', ""),
        ("attribute minX = 0.5 [m]; require constraint { s.x >= minX }", ""),
    ],
)
def test_a_limit_is_read(tmp_path, body, why):
    says(tmp_path, with_body("s.x <= top", f"attribute top = 5 [m]; {body}"), "s.x: {port: /A.x}", why)


def test_another_requirement_may_read_a_limit(tmp_path):
    other = "requirement q { subject s : Rover; require constraint { s.y >= r.minY } }"
    says(tmp_path, with_body("s.x <= 5 [m]", "attribute minY = 2 [m];") + other, X, "")


@pytest.mark.parametrize(
    ("constraints", "measures", "why"),
    [
        (["s.x <= 5 [m] and s.x <= 5 [m]"], f"{X};{Y}", "nothing reads s.y"),
        (["s.x <= 5 [m] or s.x <= 5 [m]"], f"{X};{Y}", "nothing reads s.y"),
        (["s.x <= 5 [m]", "s.x < 6 [m]"], f"{X};{Y}", "nothing reads s.y"),
        (["s.x <= 5 [m]", "s.x < 6 [m]"], X, ""),
        (["s.x <= 5 [m]", "s.x < 6 [m]"], f"{X}; s.temp: {{port: /A.k}}", ""),
        (["s.x <= 5 [m]", "s.y <= 6 [m]"], f"{X}; s.y: {{port: /A.x, take: max}}", "the same measure"),
        (["s.x <= 5 [m]", "s.y >= 2 [m]"], f"{X}; s.y: {{port: /A.x, take: max}}", "the same measure"),
        (["s.x <= 5 [m]", "s.y <= 6 [m]"], "s.x: {port: /A.x}; s.y: {port: /A.x}", "the same measure"),
        (["s.x <= 5 [m]", "s.y >= 1 [m]"], "s.x: {port: /A.x}; s.y: {port: /A.x}", ""),
        (["s.x <= 5 [m]", "s.y <= 6 [m]"], f"{X}; s.y: {{port: /A.x, take: mean}}", ""),
    ],
)
def test_a_copy_was_changed(tmp_path, constraints, measures, why):
    says(tmp_path, requirement(*constraints), measures, why)


@pytest.mark.parametrize(
    ("constraint", "measure", "why"),
    [
        ("s.x <= 2 [m]", "x, take: min", "start value alone"),
        ("s.x >= 2 [m]", "falling, take: max", "start value alone"),
        ("s.x >= 2 [m]", "x, take: max, from: 1", "start value alone"),
        ("s.x >= 2 [m]", "x, take: max", ""),
        ("s.x <= 1 [m]", "falling, take: min", ""),
        ("s.x <= 4 [m]", "x, take: min", ""),
        ("s.x <= 2 [m]", "x, take: first", ""),
        ("s.x <= 2 [m]", "pulse, take: last", "long after it fell to 0"),
        ("s.x <= 2 [m]", "pulse, take: last, to: 3", ""),
        ("s.x <= 0.1 [m]", "pulse, take: last", ""),
        ("s.x <= 5 [m]", "pulse, take: last", ""),
        ("s.x <= 2 [m]", "falling, take: last", ""),
    ],
)
def test_the_moment_that_is_read_could_have_failed(tmp_path, constraint, measure, why):
    says(tmp_path, requirement(constraint), f"s.x: {{port: /A.{measure}}}", why)


@pytest.mark.parametrize(("second", "warnings"), [("r", 1), ("q", 0)])
def test_a_requirement_that_is_listed_twice_may_stand_for_another(tmp_path, second, warnings):
    model = requirement("s.x <= 5 [m]") + "requirement q { subject s : Rover; require constraint { s.x <= 2 [m] } }"
    model += f"verification def T {{ subject s : Rover; objective {{ verify r; verify {second}; }} }}"
    plan = write_twin(tmp_path, model, case_text(X, head="case: T"))
    assert [it.code for it in plan.diagnostics] == ["unanswered"] * warnings


def test_a_rise_is_the_same_in_celsius_and_in_kelvins(tmp_path):
    model = with_body("s.rise <= 25 [K]", "doc /* It shall warm by at most 25 °C. */")
    says(tmp_path, model, "s.rise: {port: /A.k, minus: /A.cool}", "")


@pytest.mark.parametrize(
    ("constraint", "measure", "why"),
    [
        ("s.x <= 5 [m]", "s.x: {port: /A.away, take: max}", "never positive"),
        ("power <= 5 [W]", "R.power: {port: /A.sent}", "never positive"),
        ("s.used <= 10 [J]", "s.used: {port: /A.sent, take: integral}", "is negative"),
        ("1.2 * power <= 5 [W]", "R.power: {port: /A.sent}", "is negative"),
        ("power - 9 [W] <= 5 [W]", "R.power: {port: /A.sent}", ""),
        ("s.used <= 30 [J]", "s.used: {port: /A.sent, take: integral}", ""),
        ("power <= 5 [W]", "R.power: {port: /A.sent, take: mean}", "is negative"),
        ("power <= 5 [W]", "R.power: {port: /A.sent, from: 1, to: 2}", "is negative"),
        ("max(s.x, 0 [m]) <= 5 [m]", "s.x: {port: /A.away, take: max}", ""),
        ("s.x <= 8 [m]", "s.x: {port: /A.away, take: max}", ""),
        ("s.x <= 5 [m]", "s.x: {port: /A.nearing, take: max}", ""),
        ("abs(level) - 320 [K] <= 5 [K]", "R.level: {port: /A.k}", "abs changes nothing"),
        ("s.x <= 2 [m] or s.x <= 5 [m]", X, "the tighter never counts"),
        ("s.x <= max(2 [m], 5 [m])", X, ""),
        ("s.x <= 2 [m] or (s.x >= 2.5 [m] and s.x <= 5 [m])", X, ""),
    ],
)
def test_each_part_of_a_limit_counts(tmp_path, constraint, measure, why):
    body = "attribute power : PowerValue; attribute level : CelsiusTemperatureValue;"
    says(tmp_path, with_body(constraint, body), measure, why)


@pytest.mark.parametrize(
    ("name", "take", "why"), [("peakX", "mean", "named as an extreme"), ("peakX", "max", ""), ("maxMeanX", "mean", "")]
)
def test_a_peak_is_no_mean(tmp_path, name, take, why):
    model = with_body(f"{name} <= 5 [m]", f"attribute {name} : LengthValue;")
    says(tmp_path, model, f"R.{name}: {{port: /A.x, take: {take}}}", why)


@pytest.mark.parametrize(
    ("body", "more", "warnings"), [("", "", 1), ("", "until: 2\n", 0), ("attribute load = 2;", "", 0)]
)
def test_a_copied_case_was_changed(tmp_path, body, more, warnings):
    model = requirement("s.x <= 5 [m]")
    for name, own in (("Cold", ""), ("Hot", body)):
        model += f"verification def {name} {{ subject s : Rover; {own} objective {{ verify r; }} }}"
    (tmp_path / "b.verify.yaml").write_text(more + case_text(X, head="case: Hot"))
    plan = write_twin(tmp_path, model, case_text(X, head="case: Cold"))
    assert [it.code for it in plan.diagnostics] == ["unanswered"] * warnings


@pytest.mark.parametrize(("opens", "status"), [((0, 3), "pass"), ((0, 2), "inconclusive"), ((3,), "inconclusive")])
def test_a_window_that_opens_as_the_case_ends_is_no_part_of_it(tmp_path, opens, status):
    events = sorted([(1, "off"), *((it, "on") for it in opens)])
    measure = "s.used: {port: /A.p, take: integral, from: on, to: off}"
    rows = judge(tmp_path, requirement("s.used <= 9 [J]"), measure, {"p W": [1, 2, 3, 4]}, events, ["on", "off"])
    assert rows["R"].status == status, rows["R"].reason
