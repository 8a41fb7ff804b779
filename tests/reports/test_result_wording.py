"""Uncertainty, provisional passes, exercised time, analyses and dates, wherever a result is shown."""

import csv
import io
import random
import sys
from xml.etree.ElementTree import fromstring

import pytest
from msgspec.structs import replace

from luncosim_core.coverage import Coverage, Entry, Evidence, Signoff, Statement
from luncosim_core.launch import Outcome
from luncosim_core.readings import RequirementResult
from luncosim_tui.cli.output import Output
from luncosim_tui.reports.as_csv import csv_text
from luncosim_tui.reports.as_html import html
from luncosim_tui.reports.as_json import coverage_json
from luncosim_tui.reports.as_junit import junit_text
from luncosim_tui.reports.as_markdown import markdown
from luncosim_tui.reports.review import Review
from luncosim_tui.result_wording import exercised, margin


def row(name, status, observed, **fields):
    numbers = {"observed": observed, "relation": "<=", "limit": 1.5, "margin": 1.5 - observed, "unit": "m/s"}
    return RequirementResult(name, f"P::{name}", status, case="P::Land", **numbers, **fields)


ROWS = [
    row("sure", "pass", 0.6012, uncertainty=0.0187, exercised=12.5),
    row("early", "pass", 0.7, provisional=True),
    row("close", "inconclusive", 1.49, uncertainty=0.04, reason="shorten the tick"),
    row("sum", "pass", 1.0, analysis=True),
    RequirementResult("painted", "P::painted", "pass", elsewhere=True),
]
SIGNOFF = Signoff("pass", "inspection", "white", "QA", False, "", 0, "2026-03-04")
COVERAGE = Coverage(
    "twin",
    "/twin",
    [
        *(Entry(it, Statement(methods=("test",)), evidence=(Evidence(it, f"{it.id}.lunrec"),)) for it in ROWS[:-1]),
        Entry(ROWS[-1], signoffs=(Signoff("fail", "test", "grey", "QA", False, "", 0, "2026-01-02", True), SIGNOFF)),
    ],
    [],
    [],
)
TOTALS = "4 of 5 requirements pass (1 by sign-off; 1 provisional: not coverage until `verify` confirms it), 1 inconc"


def worded(value, spread):
    return margin(RequirementResult("a", "a", "pass", margin=value, uncertainty=spread), 4)


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (0.8988, 0.0187, "0.90 ± 0.02"),
        (0.9, 0.020000000000000018, "0.90 ± 0.02"),
        (18234.0, 450.0, "18200 ± 500"),
        (0.83881, 1e-13, "0.8388 ± 0.0001"),
        (0.9, 0.0, "0.9 ± 0"),
        (0.024, 0.021, "0.024 ± 0.021"),
        (-0.004, 0.02, "-0.004 ± 0.020"),
        (-1e-9, 0.02, "0.00 ± 0.02"),
        (1.2e-7, 2e-9, "1.20e-7 ± 2e-9"),
        (3e12, 4e10, "3.00e12 ± 4e10"),
        (1.0, float("inf"), "1 ± inf"),
    ],
)
def test_a_margin_has_the_digits_that_its_uncertainty_leaves(value, spread, text):
    assert worded(value, spread) == text


def test_rounding_never_shrinks_an_uncertainty_or_hides_which_is_larger():
    chance = random.Random(0)
    for _ in range(2000):
        spread = float(f"{10 ** chance.uniform(-300, 290):.6g}")
        value = float(f"{spread * chance.choice([1, -1]) * 10 ** chance.gauss(0, chance.choice([1e-4, 0.1, 3])):.6g}")
        shown, bound = map(float, worded(value, spread).split(" ± "))
        assert bound >= spread
        assert abs(shown - value) <= bound / 2 * (1 + 1e-9)
        assert (abs(shown) > bound) == (abs(value) > spread)


@pytest.mark.parametrize(("encoding", "sign"), [("utf-8", "±"), ("ascii", "+-")])
def test_the_command_line_says_each(monkeypatch, encoding, sign):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding))
    Output(as_json=False).outcome(Outcome("finished", requirements=ROWS))
    sure, early, close, analysed, _, totals = stream.buffer.getvalue().decode(encoding).splitlines()
    assert sure.endswith(f"0.6012 <= 1.5 m/s, margin 0.90 {sign} 0.02 m/s, exercised for 12.5 s")
    assert early.endswith("margin 0.8, provisional")
    assert close.endswith(f"margin 0.01 {sign} 0.04 m/s; shorten the tick")
    assert analysed.endswith("by analysis")
    assert totals.startswith(TOTALS)


@pytest.mark.parametrize("write", [lambda it: markdown(Review(it)), junit_text, lambda it: html(Review(it), {}, {})])
def test_each_report_says_each(write):
    text = write(COVERAGE).replace("\\`", "`")
    parts = "0.90 ± 0.02 m/s", "0.01 ± 0.04 m/s", "shorten the tick", "12.5 s", "by QA on 2026-03-04", "sure.lunrec"
    assert [
        part for part in (*parts, TOTALS, "analysis of the model alone", "superseded (was fail)") if part not in text
    ] == []
    assert "sum.lunrec" not in text


def test_a_provisional_pass_is_no_junit_pass():
    cases = fromstring(junit_text(COVERAGE)).iter("testcase")
    others = {case.get("name"): child.tag for case in cases for child in case if child.tag != "system-out"}
    assert others == {"early": "skipped", "close": "failure"}


def test_csv_and_json_give_each_as_data():
    table = {(it["row"], it["id"]): it for it in csv.DictReader(io.StringIO(csv_text(Review(COVERAGE))))}
    assert [table["requirement", "sure"][key] for key in ("uncertainty", "exercised_s")] == ["0.0187", "12.5"]
    assert [table["requirement", it]["provisional"] for it in ("sure", "early")] == ["", "yes"]
    assert [table["requirement", "sum"][key] for key in ("basis", "method", "record")] == ["analysis", "analysis", ""]
    assert table["sign-off", "painted"]["date"] == "2026-03-04"
    found = coverage_json(COVERAGE)
    assert [it["method"] for it in found["requirements"]] == [*["simulation"] * 3, "analysis", "inspection"]
    assert (found["provisional"], found["requirements"][0]["uncertainty"]) == (1, 0.0187)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0, "0 s"),
        (1 / 240_000, "0.0042 ms"),
        (1 / 240, "4.2 ms"),
        (1 / 60, "16.7 ms"),
        (0.9665, "0.9665 s"),
        (32.48, "32.48 s"),
        (3600, "60 min"),
        (86_400, "24 h"),
        (1_555_200, "18 d"),
    ],
)
def test_an_exercised_time_is_as_people_say_it_and_fits_its_column(seconds, text):
    assert exercised(row("any", "pass", 1.0, exercised=seconds)) == text
    assert len(text) <= 9


@pytest.mark.parametrize(
    ("observed", "limit", "unit", "said"),
    [
        (1.76e10, 1e10, "bit", "17.6 >= 10 Gbit, margin 7.6 Gbit"),
        (1373760, 1209600, "s", "15.9 >= 14 d, margin 45.6 h"),
        (2000.2, 2000, "m", "2.0002 >= 2 km, margin 0.2 m"),
    ],
)
def test_the_command_line_says_numbers_as_people_do(observed, limit, unit, said):
    row = replace(ROWS[1], observed=observed, relation=">=", limit=limit, margin=observed - limit, unit=unit)
    assert said in Output(as_json=False).requirements(Outcome("finished", requirements=[row]))
