"""Constraints and takes that leave out what a text or a name asks for, each beside its sound twin."""

import pytest

from luncosim_runtime.verification.coverage import coverage
from luncosim_runtime.verification.numerals import with_digits
from luncosim_runtime.verification.signoffs import sign
from verification.rig import Run, case_text, judge, requirement, write_twin

PORTS = {"x m": [1, 3, 1, 1, 1], "k K": [290, 310, 300, 290, 290], "on": [0, 1, 0, 1, 0], "p W": [5] * 5}
PORTS |= {"down m/s": [0, -1, -1, -1, 0], "up m/s": [0, 5, 5, 5, 0]}
X, K = "s.x: {port: /A.x}", "s.temp: {port: /A.k}"
LAST, USED = "s.x: {port: /A.x, take: last}", "s.used: {port: /A.p, take: integral, while: /A.on}"
BOTH, EITHER = "It shall not exceed 2 m {} it shall not exceed 320 K.", "s.x <= 2 [m] or s.temp <= 320 [K]"


def says(folder, text, model, measures, why, **case):
    model = model.replace("subject", f"doc /* {text} */ subject")
    row = judge(folder, model, measures, PORTS, [(1, "hot")], ["hot"], **case)["R"]
    assert row.status == ("inconclusive" if why else "pass"), row.reason
    assert why in row.reason


@pytest.mark.parametrize(
    ("text", "constraint", "measures", "why"),
    [
        ("It shall never exceed 2 m.", "s.x <= 2 [m]", LAST, "says 'never'"),
        ("It shall never exceed 4 m.", "s.x <= 4 [m]", LAST, ""),
        ("It shall never end beyond 2 m.", "s.x <= 2 [m]", LAST, ""),
        ("It shall always be under 2 m.", "s.x <= 2 [m]", "s.x: {port: /A.x, take: first}", "says 'always'"),
        ("It shall never exceed 2 m.", "s.x <= 2 [m]", "s.x: {port: /A.x, take: mean}", "says 'never'"),
        ("Its mean shall never exceed 2 m.", "s.x <= 2 [m]", "s.x: {port: /A.x, take: mean}", ""),
        ("It shall stay between 280 K and 300 K.", "s.temp >= 280 [K]", K, "upper end"),
        ("It shall stay between 20 and 40 °C.", "s.temp <= 40 ['°C_abs']", K, "lower end"),
        ("It shall stay between 10 and 40 °C.", "s.temp <= 40 ['°C_abs']", K, ""),
        ("It shall stay within 5 K of 306 K.", "s.temp - 306 [K] <= 5 [K]", K, "other side"),
        ("It shall stay within 15 K of 300 K.", "s.temp - 300 [K] <= 15 [K]", K, ""),
        (BOTH.format("and"), EITHER, f"{X}; {K}", "one side of an 'or'"),
        (BOTH.format("or"), EITHER, f"{X}; {K}", ""),
        ("It shall not exceed 4 m and its temperature shall not exceed 300 K.", "s.x <= 4 [m]", f"{X}; {K}", "s.temp"),
        ("It shall not exceed 4 m and its temperature shall not exceed 320 K.", "s.x <= 4 [m]", f"{X}; {K}", ""),
        ("The total shall not exceed 8 J.", "s.used <= 8 [J]", USED, "their sum"),
        ("The total shall not exceed 10 J.", "s.used <= 10 [J]", USED, ""),
        ("The total of each pass shall not exceed 8 J.", "s.used <= 8 [J]", USED, ""),
        ("It shall stay below 4 m for two hours.", "s.x <= 4 [m]", X, "for 2 hours"),
        ("It shall keep 1 m of cable, enough to reel for two minutes.", "s.x >= 1 [m]", X, ""),
        ("It shall stay below 4 m for 4 s.", "s.x <= 4 [m]", X, ""),
        ("It shall stay within fifty cm.", "s.x <= 50 [m]", X, "says 50 cm"),
        ("The hot alarm shall never be raised.", "s.n >= 1", "s.n: {count_of: hot}", "forbids hot"),
        ("The hot alarm shall be raised.", "s.n >= 1", "s.n: {count_of: hot}", ""),
        ("It sinks slowly.", "s.speed >= -2 [m/s]", "s.speed: {port: /A.down}", ""),
        ("It sinks slowly.", "s.speed >= -2 [m/s]", "s.speed: {port: /A.up}", "never negative"),
        ("It sinks slowly.", "s.speed <= 2 [m/s]", "s.speed: {port: /A.down}", "negative speed"),
    ],
)
def test_what_the_text_asks_for_is_checked(tmp_path, text, constraint, measures, why):
    says(tmp_path, text, requirement(constraint), measures, why)


@pytest.mark.parametrize(("lead", "why"), [("", "only assumed"), ("While it is parked, ", "")])
def test_the_texts_limit_is_no_assumption(tmp_path, lead, why):
    model = requirement("s.temp <= 320 [K]", assume="s.x <= 2 [m]")
    says(tmp_path, f"{lead}it shall not exceed 2 m.", model, f"{X}; {K}", why)


@pytest.mark.parametrize(("name", "why"), [("peakX", "named as an extreme"), ("finalPeakX", ""), ("minX", "")])
def test_a_peak_is_not_the_last_value(tmp_path, name, why):
    model = requirement(f"{name} <= 2 [m]").replace("require c", f"attribute {name} : LengthValue; require c")
    says(tmp_path, "Prose.", model, f"R.{name}: {{port: /A.x, take: last}}", why)


def test_spelt_numbers():
    assert with_digits("Twenty-five s, one hundred and six m, nineteen kg") == "25 s, 106 m, 19 kg"
    for text in ("two and a half s", "one point five m", "two thousand m", "someone often"):
        assert with_digits(text) == text


@pytest.mark.parametrize(
    ("limit", "part", "status"), [(200, "one", "inconclusive"), (350, "one", "pass"), (200, "two", "pass")]
)
def test_a_signed_pass_yields_to_a_measure_of_its_feature(tmp_path, limit, part, status):
    other = requirement(f"s.x <= {limit} [cm]").replace("<R> r", "<Q> q")
    parts = f"part one : Rover; part two : Rover; satisfy r by one; satisfy q by {part};"
    files = tmp_path, requirement("s.x <= 4 [m]") + other + parts, case_text(X)
    plan = write_twin(*files)
    fields = {"requirement": "Q", "status": "pass", "reason": "datasheet", "by": "me"}
    sign(tmp_path / "signoffs.yaml", plan.model, plan.catalog, fields)
    plan = write_twin(*files)
    assert [it.status for it in coverage(plan, Run(plan, PORTS).feed().results().values())] == ["pass", status]
