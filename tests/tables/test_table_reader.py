"""Tables as people save them read as a clean one does, or are refused at their cell."""

import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pytest
from openpyxl.styles import Font

from luncosim_core.diagnostics import InputError
from luncosim_runtime.requirement_files import sheet
from luncosim_runtime.scene.route_files.sheet import read_sheet
from luncosim_runtime.tables import delimited, read_series, read_table

CLEAN = "time [min],load [kW],duty\n0,1234.5,0.25\n1.5,2,1\n"
SAVED = {
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": b"time (min);load (kW);duty\n0;1.234,5;25 %\n1,5;2;100 %\n;;\n",
    "thousands": b'time [min],load [kW],duty\n0,"1,234.5",25%\n1.5,2,1\n',
    "titles": b"Bench test,,\nRig,B,\n\n" + CLEAN.encode() + b",,\n\n",
    "row of units": b"time,load,duty\n[min],[kW],\n0,1234.5,0.25\n1.5,2,1\n",
}


def numbers(file, **options):
    series = read_series(file, **options)
    return [series.times.tolist(), *(series.values(it).tolist() for it in series.columns)]


def workbook(file, *rows, second=False):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.active["C3"].number_format = "0%"
    book.active.row_dimensions[3].hidden = True
    if second:
        book.create_sheet("Notes").append(["see"])
    book.save(file)
    return file


@pytest.mark.parametrize("form", SAVED)
def test_saved_text_reads_as_the_clean_file(tmp_path, form):
    (file := tmp_path / "é a.csv").write_bytes(SAVED[form])
    assert numbers(file) == [[0, 90], [1234.5, 2], [0.25, 1]]


def test_a_workbook_has_dates_percentages_and_hidden_rows(tmp_path):
    rows = ["Log"], ["date", "load [W]", "duty [%]"], [datetime(2016, 12, 31, 23, 59), 1.234, 0.25]
    file = workbook(tmp_path / "a.xlsx", *rows, [datetime(2017, 1, 1), 2, 50], second=True)
    times, loads, duties = numbers(file, sheet="Sheet")
    assert (np.diff(times).round(3).tolist(), loads, duties) == ([61], [1.234, 2], [25, 50])  # over a leap second
    with pytest.raises(InputError, match=r"several sheets \(Sheet, Notes\)"):
        read_table(file)


@pytest.mark.parametrize(("cell", "words"), [("=1+1", "never saved"), ("#DIV/0!", "the error #DIV/0!")])
def test_a_cell_without_a_value_is_named(tmp_path, cell, words):
    with pytest.raises(InputError, match=f"a.xlsx:2:2: sheet Sheet: x holds .*{words}"):
        numbers(workbook(tmp_path / "a.xlsx", ["time [s]", "x"], [0, cell]))


def test_a_workbook_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("luncosim_runtime.tables.workbook._MOST_UNPACKED_BYTES", 2**20)
    with zipfile.ZipFile(file := tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2**21)
    with pytest.raises(InputError, match="unpacks to over 1 MiB"):
        read_table(file)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("time [s];x\n0;1.234\n", ":2:2: x is 1.234, which may mean 1.234 or 1234"),
        ("time [s],x\n0,1,5\n", ":2:3: '5' is under no heading"),
        ("time,x\n0,1\n", ":1:1: time has no unit"),
        ("time [s],x\n1,1\n0,1\n", ":3:1: time goes back"),
        ("time [s],x,x\n0,1,1\n", ":1:3: two columns"),
        ("date,x\n03/04/2027,1\n", ":2:1: .* whether the day or the month"),
    ],
)
def test_what_is_unclear_is_refused_at_its_cell(tmp_path, text, words):
    (file := tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        numbers(file)


@pytest.mark.parametrize("marks", [",.", ";,"])
def test_a_large_file_reads_as_a_small_one(tmp_path, monkeypatch, marks):
    monkeypatch.setattr(delimited, "_TOP_BYTES", 2000)
    values = np.random.default_rng(1).normal(size=300).tolist()
    rows = [f"2027-03-04T11:{at // 60:02}:{at % 60:02}Z,{it!r}" for at, it in enumerate(values)]
    text = "\r\n".join(["Title", "date,x", *rows[:100], "", *rows[100:], ",", ""]).translate(str.maketrans(",.", marks))
    (file := tmp_path / "a.csv").write_bytes(text.encode())
    series = read_series(file)
    assert series.table.bulk and series.table.at(299).line == 303
    assert series.values(series.columns[0]).tolist() == values
    assert np.allclose(np.diff(series.times), 1)


def test_a_row_of_totals_is_no_station(tmp_path):
    (file := tmp_path / "route.csv").write_text("name,lat,lon\n,-,-\nA,1,2\nB,2,3\nTotal,3,5\n")
    with pytest.raises(InputError, match="Total is no station"):
        read_sheet(file)


def struck(file, *places):
    book = openpyxl.load_workbook(file)
    for place in places:
        book.active[place].font = Font(strike=True)
    book.save(file)
    return file


@pytest.mark.parametrize(("place", "line"), [("B1", 1), ("A2", 2), ("B3", 3)])
def test_a_struck_cell_is_no_value(tmp_path, place, line):
    with pytest.raises(InputError, match=f"a.xlsx:{line}.*struck through"):
        numbers(struck(workbook(tmp_path / "a.xlsx", ["time [s]", "x"], [0, 1], [1, 2]), place))


def test_struck_requirements_and_limits_are_gone(tmp_path):
    rows = ["ID", "Text", "Max"], ["A", "It shall.", 5], ["B", "It shall not.", 6], ["C", "It shall too.", 7]
    found = sheet.read_sheet(struck(workbook(tmp_path / "a.xlsx", *rows), "C2", "A3", "B3"))
    assert [(it.id, it.attributes) for it in found.items] == [("A", ()), ("C", (("Max", "7"),))]
    assert [(it.severity, it.line) for it in found.problems] == [("warning", 3)]


def test_struck_words_are_dropped_from_a_shared_string(tmp_path):
    runs = "<r><rPr><strike/></rPr><t>80</t></r><r><rPr><b/></rPr><t>60</t></r>"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    with zipfile.ZipFile(workbook(tmp_path / "a.xlsx", ["time [s]", "x"], [0, 777])) as plain:
        parts = {name: plain.read(name).decode() for name in plain.namelist()}
    parts["xl/own.xml"] = (
        f'<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><si>{runs}</si></sst>'
    )
    listed = f'<Override PartName="/xl/own.xml" ContentType="{kind}"/><Override'
    with zipfile.ZipFile(file := tmp_path / "b.xlsx", "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text.replace('t="n"><v>777<', 't="s"><v>0<').replace("<Override", listed, 1))
    assert numbers(file) == [[0], [60]]
