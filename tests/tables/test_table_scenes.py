"""Time series, equipment lists and parameter sheets in scenes, against sums worked out by hand."""

from pathlib import Path

import numpy as np
import pytest

from luncosim_core.diagnostics import InputError
from luncosim_runtime.record.reader import Record
from luncosim_runtime.tables import read_table
from luncosim_runtime.tables.equipment import equipment_of
from luncosim_runtime.tables.notes import Notes
from luncosim_tui.cli import main
from twins import command, prim, problems, program, run, samples, ticking, wire, write_twin

METER = """model Meter
  parameter Real idle(unit = "kW", min = 0, max = 5) = 0;
  parameter Real warm(unit = "degC") = 0;
  input Real power(unit = "W") = 0;
  output Real energy(unit = "J", start = 0, fixed = true);
  output Real shown(unit = "degC") = warm;
  output Real base(unit = "kW") = idle;
equation
  der(energy) = power;
end Meter;"""
LIST = """Item,Qty,Mass [g],Idle [W],Drive power [kW],Margin,Notes
Computer,1,500,10,0.012,10%,always on
Wheel motor,4,250,-,0.02,25%,
Total,,1500,10,0.092,,
"""


def metered(folder, text, *lines, port="load", tick=1, more="", files=None):
    scene = program("Log", "log.csv", *lines) + program("M", "Meter.mo", wire("inputs:power", f"/Log.outputs:{port}"))
    return write_twin(folder, ticking(tick) + scene + more, {"log.csv": text, "Meter.mo": METER, **(files or {})})


@pytest.mark.parametrize(("join", "loads"), [("linear", [1, 2, 3, 2, 1]), ("hold", [1, 1, 3, 3, 1])])
def test_rows_are_joined_or_held(tmp_path, join, loads):
    twin = metered(tmp_path, "time [ms],load [kW]\n0,1\n2000,3\n4000,1", f'token lunco:series:interpolation = "{join}"')
    assert samples(run(twin, 4))["/M.power"].tolist() == [1000 * it for it in loads]


@pytest.mark.parametrize(("name", "example"), [("load", "load [W]"), ("load_kW", "load_kW [kW]")])
def test_a_column_with_no_unit_cannot_feed_an_input_that_has_one(tmp_path, capsys, name, example):
    code, reply = command(capsys, "check", metered(tmp_path, f"time [s],{name}\n0,1\n4,1\n", port=name))
    assert code and f"in log.csv:1, head it like {example}" in str(reply)
    twin = metered(tmp_path, f"time [m:ss],{example}\n0:00,1\n0:04,1\n", port=name)
    assert samples(run(twin, 4))["/M.power"][-1] == (1000 if "kW" in name else 1)


def test_dates_follow_the_scenes_epoch(tmp_path):
    text = "date,load [W]\n2027-03-04T10:00:00Z,0\n2027-03-04T10:01:00Z,60"
    site = prim("Site", 'string lunco:time:epoch = "2027-03-04T10:00:30Z"', kind="Xform")
    assert samples(run(metered(tmp_path, text, more=site), 2))["/Log.load"] == pytest.approx([30, 31, 32])


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("0,1\n3,1", "the data end at 3 s"),
        ("0,1\n1,1\n2,\n9,1", "load has no value at 2 s"),
        ("0,1\n1,1\n2,1\n3,1\n4,1\n5,1\n99,1", "no row from 5 s to 99 s"),
    ],
)
def test_missing_data_fault_unless_bridged(tmp_path, capsys, rows, words):
    twin = metered(tmp_path, f"time [s],load [W]\n{rows}")
    code, reply = command(capsys, "run", twin, "--until", 8)
    assert code and words in str(reply)
    code, _ = command(capsys, "run", twin, "--until", 8, "--set", "/Log.lunco:series:maxGap=100")
    assert bool(code) == ("end" in words)


def test_a_peak_between_ticks_is_kept_and_an_export_is_read_again(tmp_path, capsys):
    text, limit = "time [s],load [W]\n0,1\n1.25,1\n1.5,9\n1.75,1\n4,1", "double lunco:limit:warningHigh:load = 5"
    outcome = run(metered(tmp_path / "a", text, limit), 4)
    for suffix in ("csv", "parquet"):
        twin = write_twin(tmp_path / suffix, ticking(0.25) + program("Again", f"out.{suffix}"))
        assert main(["export", outcome.record, "--between-ticks", "--out", str(twin / f"out.{suffix}")]) == 0
        assert samples(run(twin, 4))["/Again.Log_load"].tolist() == [1] * 6 + [9] + [1] * 10


def test_a_long_series_takes_strides(tmp_path):
    outcome = run(metered(tmp_path, "time [h],load [W]\n0,100\n50,100\n100,300"), 360_000)
    with Record(Path(outcome.record)) as record:
        rows = np.concatenate([block for _, block in record.samples(record.slots_of("/M.energy"), None)])
    assert len(rows) < 40_000
    assert rows[-1, 0] == pytest.approx(180_000 * (100 + 200), rel=1e-5)


def equipped(folder, text=LIST, mode="drive"):
    script = f'fn on_tick(me) {{ if elapsed_seconds() >= 2.0 {{ set(find("/Log"), "mode", "{mode}"); }} }}'
    lines = 'token lunco:table:kind = "equipment"', 'token lunco:equipment:mode = "Idle"'
    return metered(folder, text, *lines, port="power", more=program("Ops", "ops.rhai"), files={"ops.rhai": script})


def test_a_script_sets_an_equipment_lists_mode_by_name(tmp_path, capsys):
    ports = samples(run(equipped(tmp_path), 4))
    assert ports["/Log.power"] == pytest.approx([11, 11, 11, 113.2, 113.2])
    assert (ports["/Log.Wheel_motor_power"][-1], ports["/Log.mass"][-1]) == pytest.approx((100, 1.8))
    code, reply = command(capsys, "run", equipped(tmp_path, mode="Drivee"), "--until", 4)
    assert code and "did you mean Drive?" in str(reply)


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("0.092", "0.2", "Total"),
        ("Total,,1500,10,0.092,", "All,1,1500,10,0.092,0%", "All"),
        (",-,", ",,", "Wheel"),
        ("Idle [W]", "Idle", "Item"),
        ("25%", "25", "Wheel"),
        ("Total,,1500,10,0.092,", "System margin,,,,,20%", "System"),
        ("Total,,1500,10,0.092,", "Total margin,,,,,20%", "Total"),
        ("Wheel motor", "Computer", "Computer,4"),
    ],
)
def test_a_slip_in_an_equipment_list_is_refused_at_its_row(tmp_path, capsys, old, new, line):
    ((_, file, text),) = problems(capsys, equipped(tmp_path, LIST.replace(old, new)))
    assert file == "log.csv" and text.startswith(line)


@pytest.mark.parametrize(
    ("heading", "cells", "outcome"),
    [
        ("No. off", ("1x", "4x"), 90),
        ("#", (1, 2), "head it Qty"),
        ("No.", (1.1, 1.2), 30),
        ("Part no.", (4411, 1207), 30),
        ("#", (1, 4), "head it Qty"),
        ("No.", (2, 2), "head it Qty"),
        ("Units", (1, 4), "head it Qty"),
        ("Fitted", ("x1", "x4"), "head it Qty"),
        ("Total mass [g]", (500, 1000), r"headed Mass \[g\]"),
    ],
)
def test_a_column_that_may_be_the_quantity_is_used_or_refused(tmp_path, heading, cells, outcome):
    (file := tmp_path / "list.csv").write_text(f"Item,{heading},On [W]\nA,{cells[0]},10\nB,{cells[1]},20\n")
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            equipment_of(read_table(file), Notes())
    else:
        assert equipment_of(read_table(file), Notes()).powers.sum() == outcome


@pytest.mark.parametrize(
    ("name", "headings", "scene"),
    [
        ("route.csv", "name,lat,lon", prim("R", "asset lunco:route:source = @route.csv@")),
        ("plan.csv", "activity,duration", prim("P", "asset lunco:plan:source = @plan.csv@")),
        ("list.csv", "Item,On [W]", program("E", "list.csv", 'token lunco:table:kind = "equipment"')),
        ("a.requirements.csv", "ID,Text", ""),
    ],
    ids=["route", "plan", "equipment", "requirements"],
)
def test_a_table_with_only_headings_is_refused(tmp_path, capsys, name, headings, scene):
    site = prim("Site", "double lunco:anchor:lat = 0", "double lunco:anchor:lon = 0", scene, kind="Xform")
    twin = write_twin(tmp_path, ticking(1) + site, {name: f"{headings}\n"})
    assert (name, headings) in [it[1:] for it in problems(capsys, twin)]


def test_a_rows_unit_must_be_that_of_its_heading(tmp_path, capsys):
    twin = with_sheet(tmp_path, "")
    (twin / "p.csv").write_text("Prim,Parameter,Value [kW],Unit\n/M,idle,2,W\n")
    assert problems(capsys, twin) == [("unit-mismatch", "p.csv", "/M,idle,2,W")]
    (twin / "p.csv").write_text("Prim,Parameter,Value [kW],Unit\n/M,idle,2,kW\n")
    assert samples(run(twin, 1))["/M.base"][0] == 2


def with_sheet(folder, rows):
    scene = program("M", "Meter.mo", "double inputs:idle = 1") + prim("S", "asset lunco:parameters:source = @p.csv@")
    return write_twin(folder, ticking(1) + scene, {"Meter.mo": METER, "p.csv": f"Prim,Parameter,Value,Unit\n{rows}"})


def test_a_sheet_sets_values_in_the_models_units_until_overridden(tmp_path):
    twin = with_sheet(tmp_path, "/M,idle,2500,W\n/M,warm,68,degF\n/Clock,lunco:physics:tick,500,ms")
    ports = samples(run(twin, 1))
    assert (ports["/M.base"][0], ports["/M.shown"][0], ports["time"][1]) == pytest.approx((2.5, 20, 0.5))
    assert samples(run(twin, 1, values={"/M.inputs:idle": "4"}))["/M.base"][0] == 4


@pytest.mark.parametrize(
    "row",
    [
        "/M,idel,2,kW",
        "/N,idle,2,kW",
        "/M,idle,2,kg",
        "/M,idle,2,",
        "/M,idle,,kW",
        "/M,idle,9000,W",
        "/M,warm,2,K",
        "/S,gain,2,",
        "/M,physics:mass,2,kg",
        "/M,lunco:param:x,2,",
    ],
)
def test_a_row_that_sets_nothing_or_the_wrong_thing_is_refused(tmp_path, capsys, row):
    found = problems(capsys, with_sheet(tmp_path, f"/M,warm,300,K\n{row}"))
    assert {it[1:] for it in found} == {("p.csv", row)}


@pytest.mark.parametrize(("line", "count", "is_id"), [("{},{}", 5, True), ("{},{}", 3, False), ("{1},{0}", 5, False)])
def test_only_a_long_count_before_the_names_numbers_the_rows(tmp_path, line, count, is_id):
    rows = (line.format(at, f"Part {at}") + f",{2**at}\n" for at in range(1, count + 1))
    (file := tmp_path / "list.csv").write_text(line.format("#", "Item") + ",On [W]\n" + "".join(rows))
    if is_id:
        assert equipment_of(read_table(file), Notes()).powers.sum() == 62
    else:
        with pytest.raises(InputError, match="ID if it numbers the rows"):
            equipment_of(read_table(file), Notes())
