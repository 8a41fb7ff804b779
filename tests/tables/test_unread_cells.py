"""A number, a unit or a comparison is used, or is a note, or is refused. Each slip stands beside its sound twin."""

import re

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment

from luncosim_core.dates import instant_of
from luncosim_core.diagnostics import InputError
from luncosim_runtime.tables import read_series, read_table
from luncosim_runtime.tables.equipment import equipment_of
from luncosim_runtime.tables.notes import Notes
from twins import command, prim, program, ticking, write_twin

LOG = "time [s],load [W]\n0,70.1\n1,75.2\n2,72.3\n3,71.5\n"


def saved(folder, text):
    (file := folder / "a.csv").write_text(text, "utf-8")
    return file


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("Item,Qty,On [W],Margin\nA,1,60,0\nB,1,35,0\nTotal,2,95,", 95),
        ("Item,Qty,On [W],Margin\nA,1,60,0\nB,1,35,0\nTotal,,95,20%", "applies to no item"),
        ("Item,Qty,On [W]\nA,1,20\nB,1,15\nTotal,4,35", "applies to no item"),
        ("Item,On [W]\nComputer,60\nTotal dose monitor,60", "may be a total or an item"),
        ("Item,On [W]\nA,10\nB,40\nTotal dose monitor,20", 70),
        ("Item,Qty,On [W]\nA,1,10\nB,1,20\nTotal dose monitor,1,20", 50),
        ("Item,On [W]\nA,90\nB,5\nC,15\nTotal per arm,20", "without that word$"),
        ("Item,On [W]\nA,10\nB,40\nTotal with margin,60", "without that word$"),
        ("Item,Qty,On [W]\n1. Bus,,\nA,1,10\nBus total,,10\nB,2,20\nWheels subtotal,,40\nTotal power,,50", 50),
        ("Item,On [W]\nA,10\nBus subtotal,15", "the items above make 10"),
        ("Item,Qty per subsystem,On [W]\nA,4,20", "if it is a mode$"),
        ("Item,On [W],Margin by TRL\nA,30,20", "if it is a mode$"),
        ("Item,On [W],Multiplied by\nA,30,2", "Multiplied by holds"),
        ("Item,Qty,On [W],COTS,Redundant,Design notes\nA,1,10,yes,no,2 ports\nB,2,20,no,yes,", 50),
        ("Item,On [W],Redundant\nA,10,no\nB,20,yes", "Redundant holds"),
        ("Item,On [W]\nComputer,60\n,60", "may be a total or an item"),
        ("Item,On [W],Fitted\nA,60,yes\nB,5,yes\nC,5,2 per arm", "Fitted holds '2 per arm'"),
        ("Item,On [W],In\nA,60,W\nB,1,kW", "In holds 'kW'"),
        ("Item,On [W],In,Notes,Model\nA,60,W,at 28 V,RAD750", 60),
        ("Item,On [W]\nA,60\nHarness +20%,", "20% in the name"),
        ("Item,On [W]\nHeater x4,60", "x4 in the name"),
        ("Units: kW\nItem,Qty,On [W]\nA,1,60", "the title says kW"),
        ("Add 20% for the harness\nItem,Qty,On [W]\nA,1,60", "20% stands above the headings"),
    ],
)
def test_equipment(tmp_path, text, outcome):
    table = read_table(saved(tmp_path, text + "\n"), expect=("item", "qty"))
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            equipment_of(table, Notes())
    else:
        assert equipment_of(table, Notes()).powers.sum() == outcome


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("asset lunco:parameters:source = @a.csv@", "Prim,Parameter,Value,Spread [%]\n/M,k,2,20\n"),
        ("asset lunco:plan:source = @a.csv@", "activity,duration,Repeat\nWait,2 s,3\n"),
        ('token lunco:table:kind = "equipment"', "Item,On [W],Channel\nA,60,7\n"),
        ('token lunco:table:kind = "series"', "time [s],load [W],unit\n0,950,W\n9,1.25,kW\n"),
    ],
)
def test_a_refusal_prints_the_line_that_lifts_it(tmp_path, capsys, line, text):
    def check(*more):
        scene = program("S", "a.csv", line, *more) if "kind" in line else prim("S", line, *more)
        files = {"a.csv": text, "M.mo": "model M parameter Real k = 1; output Real y = k; end M;"}
        return command(capsys, "check", write_twin(tmp_path, ticking(1) + program("M", "M.mo") + scene, files))

    code, reply = check()
    assert code and not check(re.search("write `(.*?)`", str(reply))[1])[0]


def test_a_note_does_not_take_an_item_out(tmp_path):
    table = read_table(saved(tmp_path, "Item,On [W]\nA,10\nB,40\nTotal dose monitor,20\n"))
    with pytest.raises(InputError, match="take it out of the notes"):
        equipment_of(table, Notes(("Total dose monitor",)))


@pytest.mark.parametrize(
    ("heading", "rows", "first", "seconds"),
    [
        ("time", "31.12.2027 23:00:00|01.01.2028 01:00:00", "2027-12-31T23:00:00Z", 7200),
        ("time", "12/31/2027 11:00:00 PM|1/1/2028 12:30:00 AM", "2027-12-31T23:00:00Z", 5400),
        ("time", "12/03/2027|13/03/2027", "2027-03-12T00:00:00Z", 86400),
        ("time [mm/dd/yyyy]", "03/04/2027|03/05/2027", "2027-03-04T00:00:00Z", 86400),
        ("Datum,Zeit", "03.04.2027,10:00:00|03.04.2027,10:00:05", "2027-04-03T10:00:00Z", 5),
        ("Date,Time", "14-Mar-2027,11:59:00 AM|14-Mar-2027,12:01:00 PM", "2027-03-14T11:59:00Z", 120),
        ("time", "03/04/2027|03/05/2027", "", 0),
        ("time", "13/04/2027|04/14/2027", "", 0),
    ],
)
def test_dates_that_can_be_read_only_one_way(tmp_path, heading, rows, first, seconds):
    file = saved(tmp_path, f"{heading},load [W]\n" + "".join(f"{it},5\n" for it in rows.split("|")))
    if first:
        assert (read_series(file).times - instant_of(first)).tolist() == pytest.approx([0, seconds], abs=1e-5)
    else:
        with pytest.raises(InputError, match="whether the day or the month"):
            read_series(file)


@pytest.mark.parametrize(
    ("lines", "text", "code"),
    [
        ("", "Responsible,activity,duration\nFD,Wait,2 s\n", 0),
        ("", "activity,duration,Repeats per owner\nWait,2 s,3\n", 1),
        ("parameters", "Prim,Parameter,Value,Min,Max\n/M,k,2,1,3\n", 0),
        ("parameters", "Prim,Parameter,Value,Min,Max\n/M,k,4,1,3\n", 1),
        ("parameters", "Prim,Parameter,Value,Prefix\n/M,k,2,kilo\n", 1),
    ],
)
def test_columns_beside_a_plan_or_values(tmp_path, capsys, lines, text, code):
    scene = ticking(1) + program("M", "M.mo") + prim("S", f"asset lunco:{lines or 'plan'}:source = @a.csv@")
    files = {"a.csv": text, "M.mo": "model M parameter Real k = 1; output Real y = k; end M;"}
    assert bool(command(capsys, "check", write_twin(tmp_path, scene, files))[0]) == code


def test_channels_in_rows_are_no_jumps(tmp_path):
    with pytest.raises(InputError, match="several channels"):
        read_series(saved(tmp_path, "t [s],n,load [W]\n" + "".join(f"{t},1,60\n{t},2,5\n" for t in range(4))))
    steps = "".join(f"{t},{'xy'[t % 2]}1,{t}\n{t + 1},{'xy'[t % 2]}1,{t}\n" for t in range(6))
    assert len(read_series(saved(tmp_path, "t [s],mode,load [W]\n" + steps)).times) == 12


def test_a_unit_in_metadata_agrees_with_the_name(tmp_path):
    def read(unit):
        schema = pa.schema([pa.field("time [s]", "int64"), pa.field("load [W]", "int64", metadata={"unit": unit})])
        pq.write_table(pa.table([[0, 1], [5, 6]], schema=schema), tmp_path / "a.parquet")
        return read_series(tmp_path / "a.parquet")

    assert read("W").columns[0].heading == "load [W]"
    with pytest.raises(InputError, match="also given the unit kW"):
        read("kW")


def book(folder, value, form="General"):
    sheet = (made := openpyxl.Workbook()).active
    sheet.append(["time [s]", "load [W]"])
    sheet.append([0, value])
    sheet["B2"].number_format = form
    made.save(folder / "a.xlsx")
    return read_table(folder / "a.xlsx")


@pytest.mark.parametrize(
    ("form", "agrees"),
    [('0 "W"', True), ('0.0, "kW"', True), ("#,##0_);[Red](#,##0)", True), ('0 "kW"', False), (r"0\ \m\W", False)],
)
def test_a_unit_in_a_number_format_agrees_with_the_heading(tmp_path, form, agrees):
    table = book(tmp_path, 1500, form)
    if agrees:
        assert table.numbers(table.columns[1]).tolist() == [1500]
    else:
        with pytest.raises(InputError, match="by its number format"):
            table.numbers(table.columns[1])


def test_a_strike_on_part_of_an_inline_string(tmp_path):
    table = book(tmp_path, CellRichText(TextBlock(InlineFont(strike=True), "80"), "60"))
    assert table.text(0, table.columns[1]) == "60"


def bench(folder, headings, cells, criterion="load <= 80 W", notes=""):
    files = {
        "twin.toml": f'name = "t"\nversion = "1"\n[sysml]\n{notes}\n',
        "a.requirements.csv": f"ID,Text,{headings}\nR,The load shall keep to its limit.,{cells}\n",
        "c.verify.yaml": f"case: C\nlog: l.csv\ncriteria:\n  R: {criterion}\nmeasures:\n  load: {{column: load}}\n",
        "l.csv": LOG,
    }
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    return folder


@pytest.mark.parametrize(
    ("headings", "cells", "criterion", "passes"),
    [
        ("Max,UoM,Priority,Rationale,Phase", "90,W,1,It has 70 W,B", "load <= 80 W", True),
        ("Max,UoM", "60,W", "load <= 80 W", False),
        ("Max load per source,Unit", "60,W", "load <= 80 W", False),
        ("Level,Unit", "60,W", "load <= 80 W", False),
        ("Level,Max,Unit", "2,80,W", "load <= 80 W", True),
        ("Verification", "Test: load <= 60 W", "load <= 80 W", False),
        ("Verification", "Test: load <= 80 W", "load <= 80 W", True),
        ("Verification", "Test 4 of TP-12", "load <= 80 W", True),
        ("Max,Unit", "TBD,W", "load <= 80 W", False),
        ("Load", "TBD W", "load <= 80 W", False),
        ("Max,Unit,Tester", "80,W,TBD", "load <= 80 W", True),
        ("Phase,Release,Risk,Story Points,Issue id", "B,1.0,3,5,10023", "load <= 80 W", True),
        ("Threshold,Goal,Units", "80,60,W", "load <= 80 W", True),
        ("Threshold,Goal,Units", "60,80,W", "load <= 80 W", False),
        ("Max", "60", "load <= 80 W", False),
        ("Max mW", "80", "load <= 80 W", False),
        ("Limit", "max60W", "load <= 80 W", False),
        ("Max,Unit,Op", "80,W,GE", "load <= 80 W", False),
        ("Cap", "0.08 kW", "load <= 80 W", True),
        ("Max (W),Unit", "80,mW", "load <= 80 W", False),
        ("Min,Max,Unit", "72,80,W", "load <= 80 W", False),
        ("Min,Max,Unit", "60,80,W", "load <= 80 W and load >= 60 W", True),
        ("Op,Value,Unit", ">=,80,W", "load <= 80 W", False),
        ("Op,Value,Unit", "at least,80,W", "load <= 80 W", False),
        ("Op,Value,Unit", "≤,80,W", "load <= 80 W", True),
        ("Nominal,Tolerance,Unit", "70,±10,W", "load <= 80 W", False),
        ("Nominal,Tolerance,Unit", "70,±10,W", "abs(load - 70 W) <= 10 W", True),
        ("Nominal,Tolerance,Unit", "70,10,W", "load <= 80 W and load >= 60 W", True),
    ],
)
def test_a_criterion_uses_the_numbers_in_its_row(tmp_path, capsys, headings, cells, criterion, passes):
    code, reply = command(capsys, "verify", bench(tmp_path, headings, cells, criterion))
    assert [it["status"] for it in reply["requirements"]] == ["pass" if passes else "inconclusive"], reply
    assert (not code) == passes and not re.search(r'notes = \["(Max|Min|Limit)', str(reply))


def test_a_column_of_notes_is_no_limit_and_any_other_is_fingerprinted(tmp_path, capsys):
    notes = 'notes = ["Seen"]'
    assert not command(capsys, "verify", bench(tmp_path, "Max,UoM,Seen", "80,W,55", notes=notes))[0]
    for cells, is_stale in (("80,W,56", False), ("80,mW,55", True)):
        reply = command(capsys, "coverage", bench(tmp_path, "Max,UoM,Seen", cells, notes=notes))[1]
        assert ("'status': 'stale'" in str(reply)) == is_stale


@pytest.mark.parametrize("limit", ["", "60 W"])
def test_a_parents_own_limit_is_not_left_to_its_children(tmp_path, capsys, limit):
    twin = bench(tmp_path, "Parent,Max", f"P,\nP,It shall be frugal.,,{limit}")
    assert ("its Max says 60 W" in str(command(capsys, "verify", twin)[1])) == bool(limit)


@pytest.mark.parametrize(
    ("criterion", "limits", "outcome"),
    [
        ("load <= 80 W and heater <= 60 W", "", "say what each is for"),
        ("load <= 80 W and heater <= 60 W", "Max load: load, Max heater: heater", "no criterion on load"),
        ("load <= 60 W and heater <= 80 W", "Max load: load, Max heater: heater", "'status': 'pass'"),
        ("load <= 60 W and heater <= 80 W", "Max load: lod", "there is no measure lod"),
    ],
)
def test_a_case_says_which_figure_is_for_which_measure(tmp_path, capsys, criterion, limits, outcome):
    case = bench(tmp_path, "Max load [W],Max heater [W]", "60,80", criterion) / "c.verify.yaml"
    case.write_text(case.read_text() + "  heater: {column: heater}\n" + f"limits: {{{limits}}}\n")
    (tmp_path / "l.csv").write_text("time [s],load [W],heater [W]\n0,50,10\n1,55,12\n")
    assert outcome in str(command(capsys, "verify", tmp_path)[1])


@pytest.mark.parametrize(
    ("text", "case", "status"),
    [
        ("It shall not exceed 60 W.", "", "inconclusive"),
        ("It shall not exceed 60 W.", "verifies: [P]\n", "inconclusive"),
        ("It shall have at least 4 wheels.", "", "inconclusive"),
        ("It shall not exceed 90 W.", "  P: load <= 90 W\n", "pass"),
        ("It shall be frugal in phase 2.", "", "pass"),
    ],
)
def test_a_parents_text_is_not_left_to_its_children(tmp_path, capsys, text, case, status):
    file = bench(tmp_path, "Parent", f"P\nP,{text},") / "c.verify.yaml"
    file.write_text(file.read_text().replace("measures:", f"{case}measures:"))
    command(capsys, "verify", tmp_path)
    assert {it["id"]: it["status"] for it in command(capsys, "coverage", tmp_path)[1]["requirements"]}["P"] == status


@pytest.mark.parametrize(
    ("measure", "limit", "status"),
    [
        ("power, take: max", 60, "inconclusive"),
        ("power", 120, "pass"),
        ("power, take: mean", 60, "pass"),
        ("peak", 100, "fail"),
    ],
)
def test_an_average_over_a_duty_cycle_is_no_peak(tmp_path, capsys, measure, limit, status):
    file = bench(tmp_path, "Notes", "", f"load <= {limit} W") / "c.verify.yaml"
    saved(tmp_path, "Item,On [W],Duty\nA,10,100%\nHeater,100,30%\n")
    listed = program("S", "a.csv", 'token lunco:table:kind = "equipment"')
    (tmp_path / "s.usda").write_text('#usda 1.0\ndef Xform "M"\n{\n' + listed + "}\n")
    case = file.read_text().replace("log: l.csv", "scene: s.usda\nuntil: 1")
    file.write_text(case.replace("column: load", f"port: /M/S.{measure}"))
    assert command(capsys, "verify", tmp_path)[1]["requirements"][0]["status"] == status


def test_merged_limits_and_comments_reach_a_requirement(tmp_path, capsys):
    (bench(tmp_path, "Max", "") / "a.requirements.csv").unlink()
    for limit, comment, outcome in ((60, "", "says 60 W"), (80, "now 65 W", "says now 65 W"), (80, "", "'pass'")):
        sheet = (made := openpyxl.Workbook()).active
        for row in (["ID", "Text", "Max [W]"], ["Q", "It shall be low.", limit], ["R", "It shall be low."]):
            sheet.append(row)
        sheet.merge_cells("C2:C3")
        sheet["B3"].comment = Comment(comment, "")
        made.save(tmp_path / "a.requirements.xlsx")
        assert outcome in str(command(capsys, "verify", tmp_path)[1])


def test_a_report_says_that_the_check_changed(tmp_path, capsys):
    case = bench(tmp_path, "Max [W]", "80") / "c.verify.yaml"
    command(capsys, "verify", tmp_path)
    command(capsys, "report", tmp_path, "--baseline", "A")
    assert not command(capsys, "report", tmp_path, "--since", "A")[1]["changes"]
    case.write_text(case.read_text().replace("load}", "load, take: max}") + "max_gap: 9\n")
    command(capsys, "verify", tmp_path)
    (change,) = command(capsys, "report", tmp_path, "--since", "A")[1]["changes"]
    assert all(it in str(change) for it in ("check", "take: max", "max_gap"))


@pytest.mark.parametrize(
    ("method", "is_logged", "is_gap"),
    [("Test", False, True), ("Analysis", False, False), ("Test", True, False), ("Inspection", True, True)],
)
def test_a_simulation_is_not_the_method_asked_for(tmp_path, capsys, method, is_logged, is_gap):
    case = bench(tmp_path, "Method", method) / "c.verify.yaml"
    if not is_logged:
        (tmp_path / "s.usda").write_text('#usda 1.0\ndef Xform "M"\n{\n' + program("S", "l.csv") + "}\n")
        case.write_text(
            case.read_text().replace("log: l.csv", "scene: s.usda\nuntil: 2").replace("n: load", "n: /M/S.load")
        )
    assert not command(capsys, "verify", tmp_path)[0]
    assert [it["kind"] for it in command(capsys, "coverage", tmp_path)[1]["gaps"]] == ["method"] * is_gap


@pytest.mark.parametrize("subsets", ["", ":> sub"])
def test_a_budget_that_leaves_out_a_part_does_not_reach_the_scene(tmp_path, capsys, subsets):
    files = {
        "M.mo": "model M parameter Real k = 1; output Real y = k; end M;",
        "d.sysml": f"""package D {{ private import ScalarValues::*; private import NumericalFunctions::*;
            part def C {{ attribute p : Real; part sub : C[*]; attribute total : Real = p + sum(sub.total); }}
            part rover : C {{ :>> p = 2; part w : C :> sub {{ :>> p = 5; }} part arm : C {subsets} {{ :>> p = 3; }} }}
            requirement <'R'> r; }}""",
    }
    twin = write_twin(tmp_path, ticking(1) + program("M", "M.mo"), files)
    scene = next(tmp_path.rglob("*.usda"))
    case = f"case: C\nscene: {scene.name}\nuntil: 1\nverifies: [R]\nset: {{/M.inputs:k: {{from: D::rover.total}}}}\n"
    (scene.parent / "c.verify.yaml").write_text(case)
    assert ("leaves out rover.arm" in str(command(capsys, "coverage", twin)[1])) == (not subsets)


def test_a_quantity_in_the_title_of_requirements_is_for_them_all(tmp_path, capsys):
    sheet = bench(tmp_path, "Max [W]", "80") / "a.requirements.csv"
    sheet.write_text("Keep 20% below each limit\n" + sheet.read_text())
    assert "its Annotations says Keep 20%" in str(command(capsys, "verify", tmp_path)[1])
