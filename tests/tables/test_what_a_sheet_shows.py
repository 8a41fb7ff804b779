"""What a workbook shows, or what stands around a log's rows, is honoured or refused. Each slip has its sound twin."""

import datetime
import re
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from luncosim_core.diagnostics import InputError
from luncosim_runtime.tables import read_series, read_table
from luncosim_runtime.tables.channels import refuse_beside
from luncosim_runtime.tables.equipment import equipment_of
from luncosim_runtime.tables.notes import Notes

ITEMS = [["Item", "Qty", "Idle [W]", "On [W]", "Margin"], ["A", 1, 1, 10, "50%"], ["B", 2, 2, 20, 0]]


def saved(folder, rows, *changes):
    sheet = (book := openpyxl.Workbook()).active
    for row in rows:
        sheet.append(row)
    for change in changes:
        change(sheet)
    book.save(file := folder / "a.xlsx")
    return file


def rewritten(file, *pairs):
    with zipfile.ZipFile(file) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in parts.items():
            for old, new in pairs:
                content = re.sub(old, new, content)
            archive.writestr(name, content)
    return file


def power(file, *notes):
    return equipment_of(read_table(file, expect=("item", "qty")), Notes(notes)).powers[:, -1].sum()


def expect(outcome, read):
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=re.escape(outcome)):
            read()
    else:
        assert read() == pytest.approx(outcome)


def merge(cells):
    return lambda sheet: sheet.merge_cells(cells)


def put(cell, **values):
    return lambda sheet: [setattr(sheet[cell], name, value) for name, value in values.items()]


def runs(*parts):
    return CellRichText(*(TextBlock(InlineFont(vertAlign=it[1]), it[0]) if it[1:] else it[0] for it in parts))


def hide(sheet):
    sheet.row_dimensions[3].hidden = sheet.column_dimensions["E"].hidden = True
    sheet.auto_filter.ref = "A1:E3"


def strike_by_rule(sheet):
    sheet.conditional_formatting.add("A2:E3", FormulaRule(["$B2=2"], font=Font(strike=True)))


@pytest.mark.parametrize(
    ("changes", "outcome"),
    [
        ([hide], 55),
        ([merge("E2:E3")], 75),
        ([merge("B2:B3")], 35),
        ([merge("C3:D3")], 19),
        ([merge("D2:D3")], "for each row or for all together"),
        ([put("A4", value="Payload"), merge("A4:E4")], 55),
        ([merge(f"{it}3:{it}4") for it in "ABCDE"], 55),
        ([put("D2", value=runs(["10"], ["3", "superscript"]))], "10^3"),
        ([put("D2", value=runs(["1", "superscript"], ["10"]))], "1^10"),
        ([put("D2", value=runs(["10"], ["2", "subscript"]))], "_2"),
        ([put("D2", value="10³")], "On"),
        ([put("A2", value=runs(["CO"], ["2", "subscript"]))], 55),
        ([put("D2", value=True)], "not a number"),
        ([put("D2", value="#GETTING_DATA", data_type="e")], "the error #GETTING_DATA"),
        ([put("D2", value=datetime.date(2027, 1, 2))], "On"),
        ([put("D2", value="0.01 kW")], 55),
        ([put("D2", value="10 V")], "On"),
        ([put("D2", value="10", number_format='@ "kW"')], 15040),
        ([put("D2", number_format="#,##0.0_);(#,##0.0)")], 55),
        ([put("D2", number_format='_(* #,##0_);_(* \\(#,##0\\);_(* "-"??_);_(@_)')], 55),
        *(([put("D2", number_format=it)], "as another number") for it in ("0.0,", '0"000"', '">"0', "-0", '"off"')),
        ([put("D2", number_format="0 [$kW]")], "by its number format"),
        ([put("D2", comment=Comment("Ann:\nasked the supplier", ""))], 55),
        ([put("D2", comment=Comment("Ann:\nnow 70 W", ""))], "the annotation"),
        ([put("D1", comment=Comment("in kW", ""))], "the annotation"),
        ([strike_by_rule], "a conditional format"),
        ([put("D1", value="On x10 [W]")], "may be a factor"),
    ],
)
def test_an_equipment_list(tmp_path, changes, outcome):
    expect(outcome, lambda: power(saved(tmp_path, ITEMS, *changes)))


def test_annotations_may_be_notes(tmp_path):
    assert power(saved(tmp_path, ITEMS, strike_by_rule, put("D2", comment=Comment("at 28 V", ""))), "Annotations") == 55


def test_a_value_under_a_merged_cell_is_not_seen(tmp_path):
    merged = b'</sheetData><mergeCells><mergeCell ref="B2:B3"/></mergeCells>'
    assert power(rewritten(saved(tmp_path, ITEMS), (b"</sheetData>", merged))) == 35


def test_a_unit_merged_across_its_columns(tmp_path):
    assert power(saved(tmp_path, [["Item", "Idle", "On"], [None, "[kW]"], ["A", 1, 2]], merge("B2:C2"))) == 2000


@pytest.mark.parametrize(
    ("flags", "outcome"),
    [(b"", 55), (b'fullCalcOnLoad="1"', "out of date"), (b'calcMode="manual" calcOnSave="0"', "out of date")],
)
def test_a_formulas_saved_value(tmp_path, flags, outcome):
    file = saved(tmp_path, ITEMS, put("D2", value="=2*5"))
    rewritten(file, (rb"</f><v ?/>|</f><v></v>", b"</f><v>10</v>"), (b'fullCalcOnLoad="1"', flags))
    expect(outcome, lambda: power(file))


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH])
def test_dates_in_both_epochs(tmp_path, epoch):
    rows = [["time", "load [W]"], [datetime.datetime(2027, 3, 4, 5), 1]]
    table = read_table(saved(tmp_path, rows, lambda sheet: setattr(sheet.parent, "epoch", epoch)))
    assert table.text(0, table.columns[0]) == "2027-03-04T05:00:00"


def load(folder, text, *notes):
    (file := folder / "a.csv").write_text(text + "\n", "utf-8")
    series = read_series(file, notes=Notes(notes))
    column = next(it for it in series.columns if it.name.startswith("load"))
    refuse_beside(series, [column], Notes(notes))
    return series.values(column, "W").max()


def beside(heading, *cells, loads=(50, 51, 52, 53, 54, 55)):
    rows = (f"{at},28,{cell},{it}" for at, (cell, it) in enumerate(zip((*cells, *[""] * 6), loads, strict=False)))
    return "\n".join([f"time [s],bus [V],{heading},load [W]", *rows])


ROWS = "time [s],load [W]\n0,5\n1,7\n2,6"


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        (f"Logger: DAQ-1\nStarted 2027-01-02 10:30:00\nSerial no: 1234\nMade 4 March 2027\n{ROWS}", 7),
        (f"Multiplier,10\n{ROWS}", "stands above"),
        (f"# gain=10\n{ROWS}", "stands above"),
        (f"Scale 10, rev 3\n{ROWS}", "stands above"),
        (f"All values x10\n{ROWS}", "stands above"),
        (f"Loads [kW]\n{ROWS}", "the title says kW"),
        (f"{ROWS}\n\nMultiplier,10", "not a number"),
        (f"{ROWS}\n# gain 10", "time"),
        (f"{ROWS}\n,10", "no value"),
        (beside("Gain", 10), "Gain holds '10'"),
        (beside("Gain: 10"), "stands beside"),
        (beside("Remark2", "", "gain 10 from here"), "gain 10 from here"),
        (beside("Notes", "x10"), "Notes holds 'x10'"),
        (beside("Notes", "", "door 2 opened"), 55),
        (beside("slow [V]", 1, "", "", 2, "", 3), 55),
        (beside("t2 [min]", *range(6)), "other times"),
        (beside("t2 [s]", *range(100, 106)), "other times"),
        (beside("t2 [s]", 0, 10, 20), "other times"),
        (beside("time.1", *range(0, 60, 10)), "other times"),
        (beside("at", *(f"10:0{it}:00" for it in range(6))), "other times"),
        (beside("timestamp", *(f"2027-01-02T10:0{it}:00" for it in range(6))), "other times"),
        (beside("at", *(f"10:00:0{it}" for it in range(6))), 55),
        (beside("t2 [ms]", *range(0, 6000, 1000)), 55),
        (beside("delay [s]", 3, 2, 3, 4, 1, 2), 55),
        (beside("channel", *"pqpqpq", loads=(50, 5, 51, 6, 52, 7)), "take turns"),
        (beside("channel", *"123123", loads=(50, 5, 20, 51, 6, 21)), "take turns"),
        (beside("toggle", *"010101"), 55),
        *((ROWS.replace("load", f"load{it}"), "may be a factor") for it in (" x10", "_x10", " (×0.1)", "/100", " 10x")),
        (ROWS.replace("[W]", "[x10 W]"), "load"),
        (ROWS.replace("[W]", "[W x10]"), "load"),
        ("time [s],load x2 [W],load x3 [W]\n0,7,1", 7),
        (f"{ROWS}\n3,0.07 kW", 70),
        (f"{ROWS}\n3,70 V", "its heading gives W"),
        ("time [s],load\n0,5 W\n1,0.07 kW", 70),
        ("time [s],load\n0,5 W\n1,7", "with no unit"),
    ],
)
def test_a_log(tmp_path, text, outcome):
    expect(outcome, lambda: load(tmp_path, text))


def test_what_is_around_a_log_may_be_a_note(tmp_path):
    assert load(tmp_path, "Rate: 1 Hz\n" + beside("t2 [min]", *range(6)), "Rate 1 Hz", "t2") == 55


@pytest.mark.parametrize(
    ("cells", "metadata", "outcome"),
    [
        ([5, 7], {"by": "DAQ-1"}, 7),
        ([5, 7], {"scale": "10"}, "load [W] scale: 10"),
        ([True, False], {}, "not a number"),
    ],
)
def test_parquet(tmp_path, cells, metadata, outcome):
    schema = pa.schema([pa.field("time [s]", "int64"), pa.field("load [W]", pa.array(cells).type, metadata=metadata)])
    pq.write_table(pa.table([[0, 1], cells], schema=schema), file := tmp_path / "a.parquet")
    expect(outcome, lambda: (series := read_series(file)).values(series.columns[0]).max())
