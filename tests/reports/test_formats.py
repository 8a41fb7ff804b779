import csv
import io
import re
from xml.etree.ElementTree import fromstring

import pytest

from luncosim_core.coverage import CAVEAT, Plot
from luncosim_core.readings import RequirementResult
from luncosim_tui.reports.margins import figures
from luncosim_tui.reports.svg import figure

ENDINGS = {"html": "<!DOCTYPE", "md": "# Verification", "csv": "\ufeffrow,", "xml": "<?xml", "json": "{"}


def test_every_format_has_the_caveat_and_the_evidence_and_can_be_written_again(verified):
    found = verified.evidence()[1][0]
    for ending, start in [*ENDINGS.items()] * 2:
        out = verified.folder / f"matrix.{ending}"
        assert verified.do("report", verified.folder, "--out", out)[0] == 0
        text = out.read_text(encoding="utf-8")
        assert text.startswith(start)
        assert all(part in text for part in (CAVEAT, found.digest, found.fingerprint, "no-case"))
        assert "\x1b" not in text


def test_html_stands_alone_and_users_text_stays_text(verified):
    page = verified.report("html")
    assert "&lt;script&gt;" in page
    assert not re.search(r'<script|<link|<img|src=|url\(|href="[^#]', page)
    assert set(re.findall(r'href="#(\w+)"', page)) <= set(re.findall(r'id="(\w+)"', page))
    assert page.count("<svg") == sum(map(len, verified.plots().values())) > 0


def test_markdown_keeps_users_text_in_its_cell(verified):
    row = next(line for line in verified.report("markdown").splitlines() if line.startswith("| prose"))
    assert r"\<script>" in row
    assert r"\| \[a\](http\://b) \*c\*" in row


def test_csv_disarms_formulas_and_keeps_numbers(verified):
    table = list(csv.DictReader(io.StringIO(verified.report("csv"))))
    rows = {row["id"]: row for row in table if row["row"] == "requirement"}
    assert rows["prose"]["text"].startswith("'=1+1")
    assert [float(rows["over"][key]) for key in ("observed", "margin", "watched_s")] == pytest.approx([4, -1, 2])
    assert sum(int(row["count"]) for row in table if row["row"] == "total") == len(rows) == 10


def test_in_junit_only_a_pass_passes(verified):
    verified.do("sign", "brief", verified.folder, "--status", "waived", "--reason", "later", "--by", "QA")
    cases = fromstring(verified.report("junit")).iter("testcase")
    others = {case.get("name"): child.tag for case in cases for child in case if child.tag != "system-out"}
    assert others == {"over": "failure", "idle": "failure", "brief": "skipped", "prose": "skipped"}


def test_a_sign_off_is_never_shown_as_a_run(verified):
    verified.do("sign", "prose", verified.folder, "--status", "pass", "--reason", "report 7", "--by", "QA")
    assert "| pass (by sign-off) | signed as pass |  |  |  | inspection |" in verified.report("markdown")
    assert "(1 by sign-off)" in verified.report("html")
    rows = csv.DictReader(io.StringIO(verified.report("csv")))
    assert {row["id"] for row in rows if row["basis"] == "sign-off"} == {"prose"}


def test_out_never_replaces_a_source(verified, tmp_path):
    (verified.folder / "table.csv").write_text("1,2\n")
    (tmp_path / "link.html").symlink_to(verified.folder / "table.csv")
    before = {file: file.read_bytes() for file in verified.folder.iterdir()}
    for out in (*before, tmp_path / "link.html", verified.folder, verified.folder / "new.sysml"):
        code, reply = verified.do("report", verified.folder, "--out", out)
        assert (code, reply["diagnostics"][0]["code"]) == (2, "bad-option")
    assert {file: file.read_bytes() for file in verified.folder.iterdir()} == before


def test_rounding_never_hides_a_violation():
    result = RequirementResult("a", "a", "fail", observed=12.6000001, relation="<=", limit=12.6, margin=-1e-7)
    assert figures(result) == ("12.6000001", "<= 12.6", "-1e-07")


@pytest.mark.parametrize("values", [[0.0], [5.0, 5.0], [1e9, 1e9 + 1e-6], [-1e308, 1e308], [0.0, 5e-324]])
def test_any_finite_values_can_be_shown(values):
    shown = figure(Plot("x", "m", [float(index) for index in range(len(values))], values, values))
    assert re.search(r"x \(k?m\)", shown)
    assert not re.search("nan|inf", shown)
