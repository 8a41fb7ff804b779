"""Plans against times and totals that are worked out by hand."""

from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest
from msgspec.structs import replace

from luncosim_core.commands.timeline import Band
from luncosim_core.timeline_drawing import timeline_svg
from luncosim_runtime.record.series import SeriesRecord
from luncosim_runtime.record.timeline import timeline_of
from luncosim_tui.console.mission.timeline import activity_line
from twins import command, event, prim, program, run, samples, ticking, write_twin

RIG = """model Rig
  input Real load(unit="W");
  input Real lamp;
  output Real energy(unit="J", start=0, fixed=true);
  output Real clock(unit="s", start=0, fixed=true);
  output Real gap(unit="s");
  output Real late;
equation
  der(energy) = load * (1 + 0 * lamp);
  der(clock) = 1;
  gap = abs(clock - 1005);
  late = if clock > 495 then 1 else 0;
end Rig;"""
SYSML = """package P {
  private import ScalarValues::*;
  private import SI::*;
  part def Rig { attribute used : ISQ::EnergyValue; }
  requirement <'R-1'> budget { subject rig : Rig; require constraint { rig.used <= 5000 [J] } }
  verification def Check { subject rig : Rig; objective { verify budget; } }
}"""
CASE = "case: P::Check\nscene: scene.usda\nuntil: 1000 s\nmeasures:\n  rig.used: {port: /Site/Rig.energy}\n"


def twin(folder, sheet, files=None, file="plan.csv"):
    parts = (
        'string lunco:time:epoch = "2027-03-04T00:00:00Z"',
        ticking(10),
        program("Rig", "Rig.mo", "double inputs:load = 1", "double inputs:lamp = 0"),
        event("dusk", "/Site/Rig.outputs:late"),
        prim("Plan", f"asset lunco:plan:source = @{file}@"),
    )
    return write_twin(folder, prim("Site", *parts), {"Rig.mo": RIG, "plan.csv": sheet, **(files or {})})


def times(outcome):
    return {it.name: it.time for it in outcome.events}


def test_each_kind_of_start_and_what_it_sets(tmp_path):
    sheet = """activity,start,duration,set,notes
last,"after next, dated, cued + 1 min",0,load = 2 W,out of order
"a ""b"" \\",100 s,2 min,Rig.load = 0.01 kW,
next,,00:01:00,load = 20 W,
dated,2027-03-04 00:05,30 s,lamp = on,
cued,on dusk + 40 s,100 s,,
"""
    outcome = run(twin(tmp_path, sheet), 1000)
    at = times(outcome)
    assert [at[f"{it}.start"] for it in ('a "b" \\', "next", "dated")] == [100, 220, 300]
    assert at["cued.start"] == at["dusk"] + 40
    assert at["last.start"] == at["last.end"] == at["cued.end"] + 60
    used = 1000 + 9 * 120 + 19 * 60 + (1000 - at["last.end"])
    assert outcome.ports["/Site/Rig.energy"] == pytest.approx(used)


SUSPENDED = """activity,start [s],duration [s],set,while,resume
work,800,300,load = 11 W,gap > 100 s,gap > 200 s
clash,1150,100,load = 21 W,,
"""


def test_a_mode_lasts_as_long_as_its_activity(tmp_path):
    settings = 'token lunco:table:kind = "equipment"', 'string lunco:equipment:mode = "Idle"'
    parts = ticking(10), program("Loads", "loads.csv", *settings), prim("Plan", "asset lunco:plan:source = @plan.csv@")
    files = {
        "loads.csv": "item,Idle [W],Drill [W]\ncomputer,5,5\ndrill,0,200\n",
        "plan.csv": "activity,start,duration,mode\ndig,1 min,2 min,drill\n",
    }
    power = samples(run(write_twin(tmp_path, prim("Site", *parts), files), 300))["/Site/Loads.power"]
    assert (power[0], power[-1], (power == 205).sum()) == (5, 5, 12)


def test_a_suspended_activity_keeps_its_time_and_its_ports(tmp_path):
    outcome = run(twin(tmp_path, SUSPENDED), 2000)
    at = times(outcome)
    assert [at[f"work.{it}"] for it in ("start", "suspended", "resumed", "end")] == [800, 910, 1210, 1400]
    assert (at["clash.start"], at["clash.end"]) == (1400, 1500)
    assert outcome.ports["/Site/Rig.energy"] == pytest.approx(2000 + 10 * 300 + 20 * 100)
    with SeriesRecord(Path(outcome.record)) as record:
        timeline, midway = timeline_of(record, 21), timeline_of(record, 21, at=1000)
    work, clash = timeline.activities
    assert (work.planned, work.worked, work.late) == ((800, 1100), [(800, 910), (1210, 1400)], 300)
    assert (clash.source, [it.state for it in midway.activities]) == ("plan.csv:3", ["suspended", "waiting"])
    assert "".join(it.text for it in activity_line(work, timeline, 80)).split() == [
        "work",
        "#~~~++",
        "|",
        "done",
        "+300",
        "s",
    ]
    assert "done +300 s" in ElementTree.fromstring(timeline_svg(timeline)).itertext()
    windows = [Band(name, "", [(level, level)] * timeline.columns) for name, level in (("Sun", 1), ("Earth", 0))]
    sun, earth, *_ = ElementTree.fromstring(timeline_svg(replace(timeline, windows=windows))).findall("g")
    assert [(len(it.findall("rect")), "never" in it.itertext()) for it in (sun, earth)] == [(1, False), (0, True)]


@pytest.mark.parametrize("moment", [500, 1000, 1300])
def test_it_goes_on_from_any_moment(tmp_path, capsys, moment):
    whole = run(twin(tmp_path, SUSPENDED), 2000)
    _, resumed = command(capsys, "resume", whole.record, "--at", moment)
    assert resumed["ports"]["/Site/Rig.energy"] == whole.ports["/Site/Rig.energy"]


@pytest.mark.parametrize(
    ("rows", "line", "words"),
    [
        ("activity,duraton\na,1 h", 1, "did you mean duration"),
        ("activity,duration\na,12", 2, "has no unit"),
        ("activity,duration\na,1:30", 2, "hours or minutes"),
        ("activity,duration\na,1 h\nb,", 3, "no duration and no place"),
        ("activity,duration\na,1 h\na,1 h", 3, "also the name in row 2"),
        ("activity,duration\na,1 h\nTotal,1 h", 3, "no activity"),
        ("activity,start,duration\ndrill,,1 h\nb,after dril,1 h", 3, "did you mean drill"),
        ("activity,start,duration\na,after b,1 h\nb,after a,1 h", 2, "waits for"),
        ("activity,start,duration\na,on sunset,1 h", 2, "nothing can raise sunset"),
        ("activity,start,duration\na,2027-03-03,1 h", 2, "before the scene starts"),
        ("activity,start,duration,set\na,0,2 h,lamp=1\nb,1 h,1 h,lamp=0", 3, "both need /Site/Rig.lamp"),
        ("activity,start,duration,set\na,0,2 h,lamp=1\nb,on dusk,1 h,lamp=0", 3, "only a run could tell"),
        ("activity,duration,set\na,1 h,load = 5", 2, "has no unit"),
        ("activity,duration,set\na,1 h,load = 5 kg", 2, "does not fit"),
        ("activity,duration,set\na,1 h,energy = 5 J", 2, "cannot be set"),
        ("activity,duration,set,notes\na,1 h,,see Rig.load\nb,1 h,,Rig.load = 5 W", 3, "move it to `set`"),
        ("activity,duration,while\na,1 h,sun", 2, "no port sun_visible"),
        ("activity,duration,mode\na,1 h,Drive", 2, "no mode"),
        ("activity,place\na,Rim", 2, "cannot drive"),
    ],
)
def test_refusals_name_the_row(tmp_path, capsys, rows, line, words):
    code, report = command(capsys, "check", twin(tmp_path, rows))
    (problem,) = [it for it in report["diagnostics"] if it["severity"] == "error"]
    assert (code, Path(problem["file"]).name, problem["line"]) == (2, "plan.csv", line)
    assert words in problem["message"]


@pytest.mark.parametrize(
    ("row", "ending", "status"),
    [
        ("b,200 s,100 s,load = 3 W,", "", "pass"),
        ("b,200 s,100 s,load = 99 W,", "", "fail"),
        ("b,200 s,100 s,load = 99 W,clock > 1 d", "complete_on: until", "inconclusive"),
        ("b,990 s,100 s,load = 99 W,", "", "inconclusive"),
        ("b,2 h,100 s,load = 99 W,", "", "inconclusive"),
        ("b,2 h,100 s,load = 99 W,", "complete_on: until", "pass"),
    ],
)
def test_an_activity_that_did_not_end_leaves_no_pass(tmp_path, row, ending, status):
    manifest = 'name = "t"\nversion = "1"\n[usd]\ndefault_scene = "scene.usda"\n[sysml]\npaths = ["r"]\n'
    files = {"twin.toml": manifest, "r/p.sysml": SYSML, "r/p.verify.yaml": CASE + ending}
    (result,) = run(
        twin(tmp_path, f"activity,start,duration,set,when\na,0,100 s,load = 2 W,\n{row}", files)
    ).requirements
    assert result.status == status, result.reason
    assert status != "inconclusive" or "b (plan.csv:3) never" in result.reason


def test_a_plan_and_its_modes_come_from_one_workbook(tmp_path):
    book = openpyxl.Workbook()
    sheets = {
        "Kit": [["Item", "Idle [W]", "Deep drill [W]"], ["Drill", 1, 50]],
        "Day 1": [["activity", "duration", "mode"], ["dig", "100 s", "deep_drill"]],
    }
    for name, rows in sheets.items():
        list(map(book.create_sheet(name).append, rows))
    kit = 'token lunco:table:kind = "equipment"', 'token lunco:equipment:mode = "Idle"'
    parts = (
        program("Kit", "all.xlsx", 'string lunco:table:sheet = "Kit"', *kit),
        prim("Plan", "asset lunco:plan:source = @all.xlsx@", 'string lunco:plan:sheet = "Day 1"'),
    )
    folder = write_twin(tmp_path, ticking(10) + prim("Site", *parts), {})
    book.save(tmp_path / "all.xlsx")
    assert samples(run(folder, 200))["/Site/Kit.power"][[5, 15]].tolist() == [50, 1]
