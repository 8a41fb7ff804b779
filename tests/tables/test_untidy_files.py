"""Sound files as people keep them load as they are, and what selects or sums rows is never dropped."""

import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from luncosim_core.diagnostics import InputError
from luncosim_runtime.preflight.plans.sheet import read_rows
from luncosim_runtime.study.residuals import outliers
from luncosim_runtime.tables import read_series, read_table
from luncosim_runtime.tables.channels import refuse_beside
from luncosim_runtime.tables.equipment import NAMES, equipment_of
from luncosim_runtime.tables.notes import Notes
from twins import command, prim, program, ticking, write_twin

ROWS = "0,51\n60,55\n"


def saved(folder, text, name="a.csv"):
    (file := folder / name).write_text(text, "utf-8")
    return file


def book(file, *sheets, hidden=False):
    made = openpyxl.Workbook()
    for at, rows in enumerate(sheets):
        sheet = made.create_sheet() if at else made.active
        sheet.sheet_state = "hidden" if at and hidden else "visible"
        for row in rows:
            sheet.append(row)
    made.calculation.fullCalcOnLoad = False
    made.save(file)
    return file


def load_in(file):
    refuse_beside(series := read_series(file), (), Notes())
    return np.ptp(series.times), series.values(series.table.require("load"), "W").tolist()


@pytest.mark.parametrize(
    "text",
    [
        "time_s,load_W,temp_C\n0,51,20\n60,55,21\n",
        "elapsed_min,load_mW,pos_N,pos_E\n0,51000,1,2\n1,55000,2,3\n",
        "Time / s,load / W\n" + ROWS,
        "t/s,load/W\n" + ROWS,
        "Time / (s),load / (W)\n" + ROWS,
        "Time in s;Load in kW\n0;0,051\n60;0,055\n",
        ",timestamp,load [W]\n0,2027-01-01 10:00:00,51\n1,2027-01-01 10:01:00,55\n",
        '"","time_s","load_W"\n"1",0,51\n"2",60,55\n',
        "Unnamed: 0,time_s,load_W\n0,0,51\n1,60,55\n",
        ",load [W]\n2027-01-01 10:00:00,51\n2027-01-01 10:01:00,55\n",
        "# Logger: Keysight 34970A\n# Sample rate: 1 Hz\ntime [s],load [W]\n" + ROWS,
        "# time [s],load [W]\n" + ROWS,
        "# Run 12\n# Interval: 60 s\n# Ambient 23 degC\ntime [s],load [W]\n" + ROWS,
        "time [s],load [W]\n0,51\n# door opened\n60,55\n# end of test 3\n",
        "TVAC campaign 2027\n\nNo.,Time (s),Load (W),Operator\n1,0,51,AB\n2,60,55,AB\n",
        "time [s],load [W],valid,run\n0,51,true,a\n60,55,true,a\n",
        "time [s],load [W],grade\n0,51,A\n60,55,A\n",
    ],
)
def test_a_sound_log(tmp_path, text):
    span, load = load_in(saved(tmp_path, text))
    assert (span, *load) == pytest.approx((60, 51, 55))


def test_text_in_parquet(tmp_path):
    pq.write_table(pa.table({"time_s": [0, 60], "load_W": [51, 55], "run": ["a", "a"]}), tmp_path / "a.parquet")
    assert load_in(tmp_path / "a.parquet") == (60, [51, 55])


@pytest.mark.parametrize("title", ["# scale: 10", "# gain: 2048", "# offset 5 W", "# gain 2 W/V", "# late by 5 s"])
def test_a_comment_that_bears_on_the_numbers(tmp_path, title):
    for text in (f"{title}\ntime_s,load_W\n{ROWS}", f"time_s,load_W\n{ROWS}{title}\n"):
        with pytest.raises(InputError, match="is not read"):
            load_in(saved(tmp_path, text))


def test_a_suffix_that_tells_columns_apart_is_no_unit(tmp_path):
    series = read_series(saved(tmp_path, "t_s,pos_N,pos_E,load_min,v_m_s,cell_C,bus_V,bus_A\n0,1,1,1,1,1,1,1\n"))
    assert [it.unit for it in series.columns] == ["", "", "", "", "", "V", "A"]


@pytest.mark.parametrize(
    ("heading", "marks", "is_gap"),
    [("valid", "10", True), ("is_invalid", "01", True), ("load_valid", "10", True), ("gps valid", "10", False)],
)
def test_a_row_that_is_not_valid_is_no_reading(tmp_path, heading, marks, is_gap):
    first, second = load_in(saved(tmp_path, f"t [s],load [W],{heading}\n0,51,{marks[0]}\n1,0,{marks[1]}\n"))[1]
    assert first == 51 and np.isnan(second) == is_gap


def power_in(file):
    return equipment_of(read_table(file, expect=(*NAMES, "qty")), Notes()).powers.sum()


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("Budget 2027\nItem,Qty,Voltage [V],On [W]\nA,1,5,12\nB,2,28,20", 52),
        ("Item,Qty,On,Contingency\n,,W,%\nA,1,12,5\nB,2,20,10", 56.6),
        ("Item,On [W],Power contingency,Unit cost [EUR]\nA,10,20%,1200", 12),
        ("Item,Equipment,Qty,On [W]\n1,A,1,12\n2,B,2,20", 52),
        ("Line,Item,On [W],Max temp [degC],Length [mm]\n1,A,12,60,90\n2,B,20,85,40", 32),
        (",name,qty,on_W,mass_kg\n0,A,1,12,1\n1,B,2,20,2", 52),
        ("Power budget FY 2027/28\nBus: 28 V\nItem,Qty,On [W]\nA,2,12", 24),
        ("Item,On [W],Included\nA,30,yes\nB,20,no", 30),
        ("Item,On [W],Fitted?\nA,30,1\nB,20,0\nTotal,30,", 30),
        ("Item,On [W],Exclude\nA,30,\nB,20,x", 30),
        ("Item,On [W],Included\nA,30,x\nB,20,", "may mean yes or no"),
        ("Item,On [W],In baseline\nA,30,yes\nB,20,no", "head it Included"),
        ("Item,On [W],On time [min]\nA,30,10", "is not read"),
    ],
)
def test_an_equipment_list(tmp_path, text, outcome):
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            power_in(saved(tmp_path, text + "\n"))
    else:
        assert power_in(saved(tmp_path, text + "\n")) == pytest.approx(outcome)


@pytest.mark.parametrize(
    ("formula", "value", "outcome"),
    [
        ("=SUM(B2:B3)", 32, 32),
        ("=$B$2+B3", 32, 32),
        ("=SUBTOTAL(9,B2:B3)", 32, 32),
        ("=B3", 20, 52),
        ("=SUM(B2:B3)/8", 4, 36),
        ("=SUM(B2:B3)*1.25", 40, None),
    ],
)
def test_a_row_that_sums_others_is_no_item(tmp_path, formula, value, outcome):
    bare = book(tmp_path / "b.xlsx", [["Item", "On [W]"], ["A", 12], ["B", 20], ["Rover", formula]])
    with zipfile.ZipFile(bare) as source, zipfile.ZipFile(file := tmp_path / "a.xlsx", "w") as target:
        for name in source.namelist():
            part = source.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            target.writestr(name, part.replace(b"<v></v>", b"<v>%d</v>" % value))
    if outcome:
        assert power_in(file) == outcome
    else:
        with pytest.raises(InputError, match="may be a total or an item"):
            power_in(file)


def test_a_hidden_sheet_with_the_same_headings(tmp_path):
    rows = [["Item", "On [W]"], ["A", 12]]
    assert power_in(book(tmp_path / "a.xlsx", rows, [["Item", "Supplier"], ["A", "B"]], hidden=True)) == 12
    with pytest.raises(InputError, match="hidden sheet"):
        power_in(file := book(tmp_path / "a.xlsx", rows, rows, hidden=True))
    assert len(read_table(file, "Sheet")) == 1


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("#,Activity,Duration (s)\n1,A,10\n2,B,30", ""),
        ("Activity,Start,End\nA,00:00:00,00:00:10\nB,00:00:10,00:00:40", ""),
        ("Step,Task,Start time [s],Finish [s],Duration [s]\n1,A,0,10,10\n2,B,,40,", ""),
        ("activity,start_s,duration_min\nA,0,10 s\nB,10,0.5", ""),
        ("Activity,Start,End,Duration\nA,0 s,10 s,20 s", "10 s apart"),
        ("Activity,Start,End\nA,20 s,10 s", "ends before it starts"),
        ("Activity,Start,End\nA,on go,10 s", "both must be times"),
        ("Activity,#,Duration\nA,3,10 s\nB,1,30 s", "no column '#'"),
    ],
)
def test_a_plan(tmp_path, text, refusal):
    file = saved(tmp_path, text + "\n")
    if refusal:
        with pytest.raises(InputError, match=refusal):
            read_rows(file, "", None, Notes())
    else:
        assert [it.seconds for it in read_rows(file, "", None, Notes())] == [10, 30]


def verdict(capsys, folder, criterion, source="log: l.csv", measure="column: load"):
    saved(folder, 'name = "t"\nversion = "1"\n', "twin.toml")
    saved(folder, "time [s],load [W]\n0,51\n1,55\n2,53\n", "l.csv")
    saved(
        folder, f"case: C\n{source}\ncriteria:\n  R-1: {criterion}\nmeasures:\n  load: {{{measure}}}\n", "c.verify.yaml"
    )
    code, reply = command(capsys, "verify", folder)
    return "pass" if code == 0 else str(reply)


@pytest.mark.parametrize(
    ("headings", "cells", "criterion", "outcome"),
    [
        ("No,Phase", "1,B2", "load <= 60 W", "pass"),
        ("Min,Nominal,Max,Unit", "40,50,60,W", "load >= 40 W and load <= 60 W", "pass"),
        ("Nominal,Tolerance,Max,Unit", "50,1,60,W", "load <= 60 W", "its Nominal"),
        ("Op,Value,Unit", "<,55,W", "load <= 55 W", "to be reached"),
        ("Limit", "> 51 W", "load >= 51 W", "to be reached"),
        ("Limit", "< 56 W", "load <= 56 W", "pass"),
        ("Limit", "<= 55 W", "load <= 55 W", "pass"),
        ("Max", "50 W", "load - 10 W <= 50 W", "still true past"),
        ("Max", "50 W", "load / (50 W) <= 1.2", "still true past"),
        ("Min", "60 W", "1.2 * load >= 60 W", "still true past"),
        ("Max", "70 W", "1.2 * load <= 70 W", "pass"),
    ],
)
def test_a_row_of_requirements(tmp_path, capsys, headings, cells, criterion, outcome):
    saved(tmp_path, f"ID,Text,{headings}\nR-1,The load shall keep to its limit.,{cells}\n", "a.requirements.csv")
    found = verdict(capsys, tmp_path, criterion)
    assert found == "pass" if outcome == "pass" else outcome in found


@pytest.mark.parametrize("where", ["child", "below", "sheet", "hidden"])
def test_a_limit_on_another_row(tmp_path, capsys, where):
    rows = [["ID", "Text", "Type", "Parent", "Max"], ["R-1", "The load shall keep to its limit."]]
    if where in ("child", "below"):
        sheets = [[*rows, ["R-2", "Limit", "Information", "R-1" * (where == "child"), "58 W"]]]
    else:
        sheets = [rows, [["Req", "Max", "Unit"], ["R-1", 58, "W"]]]
    book(tmp_path / "a.requirements.xlsx", *sheets, hidden=where == "hidden")
    assert "its Max says 58 W" in verdict(capsys, tmp_path, "load <= 60 W")
    assert verdict(capsys, tmp_path, "load <= 58 W") == "pass"


def test_a_celsius_limit_on_a_kelvin_state(tmp_path, capsys):
    model = 'model B parameter Real tau(unit="s") = 1; output Real T(unit="K", start=293.15, fixed=true);'
    model += " equation tau * der(T) = 303.15 - T; end B;"
    write_twin(tmp_path, ticking(1) + program("B", "B.mo"), {"B.mo": model})
    saved(tmp_path, "ID,Text\nR-1,The box shall stay cool.\n", "a.requirements.csv")
    source = "scene: scene.usda\nuntil: 9"
    assert verdict(capsys, tmp_path, "load <= 40 degC", source, "port: /B.T") == "pass"
    assert "'fail'" in verdict(capsys, tmp_path, "load <= 25 degC", source, "port: /B.T")


def test_a_new_celsius_limit_on_a_kelvin_column_is_judged_again(tmp_path, capsys):
    saved(tmp_path, "ID,Text\nR-1,The box shall stay cool.\n", "a.requirements.csv")
    saved(tmp_path, "time [s],box [K]\n0,300\n1,303\n", "k.csv")
    assert verdict(capsys, tmp_path, "load <= 40 degC", "log: k.csv", "column: box") == "pass"
    assert "'fail'" in verdict(capsys, tmp_path, "load <= 25 degC", "log: k.csv", "column: box")


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("No,Component,Name,Value,Enabled\n1,M,k,2,yes\n2,M,k,3,no", ""),
        ("Component,Name,Value\nLamp,k,2", "Lamp"),
        ("Box,Name,Value\nM,k,2", "head it Prim"),
    ],
)
def test_a_sheet_of_values(tmp_path, capsys, text, refusal):
    files = {"a.csv": text + "\n", "M.mo": "model M parameter Real k = 1; output Real y = k; end M;"}
    scene = ticking(1) + prim("S", "asset lunco:parameters:source = @a.csv@", prim("Bay", program("M", "M.mo")))
    code, reply = command(capsys, "check", write_twin(tmp_path, scene, files))
    assert bool(code) == bool(refusal) and refusal in str(reply)


def test_outliers_are_told_from_noise_and_from_a_wrong_model():
    truth, noise = np.linspace(20, 35, 41), np.random.default_rng(1).normal(0, 0.05, 41)
    assert not len(outliers(truth + noise, noise)) and not len(outliers(truth, noise + 3 * (truth > 30)))
    noise[[9, 30]] = -truth[[9, 30]]
    assert outliers(truth + noise, noise).tolist() == [9, 30]
