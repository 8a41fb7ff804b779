"""Logs as loggers and people write them."""

import pytest

from twins import command


def judged(tmp_path, capsys, log, criterion, measure, keys="", text="It shall hold.", key="x"):
    (tmp_path / "twin.toml").write_text('name = "bench"\nversion = "1"\n[sysml]\npaths = ["."]\n')
    (tmp_path / "a.requirements.csv").write_text(f"id,text\nR,{text}\n")
    (tmp_path / "log.csv").write_text(log.replace("|", "\n"))
    case = f"case: Bench\nlog: log.csv\ncriteria:\n  R: {criterion}\nmeasures:\n  {key}: {{{measure}}}\n{keys}"
    (tmp_path / "bench.verify.yaml").write_text(case)
    code, found = command(capsys, "verify", tmp_path)
    if code == 2 and not found.get("requirements"):
        return {"status": "refused", "reason": found["diagnostics"][0]["message"]}
    return found["requirements"][0]


@pytest.mark.parametrize(
    ("second", "keys", "status"),
    [
        *((it, "states: mode", "fail") for it in ("Drive", "DRIVE ", "dri ve", "ｄｒｉｖｅ")),
        *((it, "states: mode", "refused") for it in ("Drvie", "drve", "drives", "driving", "**drive**", "drive (a)")),
        *((it, "states: mode", "pass") for it in ("drill", "drive2")),
        ("n/a", "states: mode", "inconclusive"),
        ("Drive", "states: {mode: [IDLE, drive]}", "fail"),
        ("dive", "states: {mode: [idle, drive, dive]}", "pass"),
    ],
)
def test_spellings_of_a_state(tmp_path, capsys, second, keys, status):
    log = f"time [s],load [W],mode|0,1,idle|1,2,drive|2,1,Idle|3,9,{second}|4,1,idle|"
    row = judged(tmp_path, capsys, log, "x <= 5 W", "column: load, from: drive, to: idle", keys, "Low in a drive.")
    assert row["status"] == status


@pytest.mark.parametrize(
    ("keys", "limit", "text", "status"),
    [
        ("until: 1", 5, "It shall hold.", "inconclusive"),
        ("start: 3", 5, "It shall hold.", "inconclusive"),
        ("start: 3", 5, "It shall hold during the soak.", "pass"),
        ("start: 1\nuntil: 0.5", 10, "It shall hold.", "pass"),
    ],
)
@pytest.mark.parametrize("take", ["", ", take: max"])
def test_a_cut_hides_no_violation(tmp_path, capsys, keys, limit, text, status, take):
    log = "time [s],load [W]|0,1|1,2|2,9|3,2|4,1|"
    assert judged(tmp_path, capsys, log, f"x <= {limit} W", f"column: load{take}", keys, text)["status"] == status


@pytest.mark.parametrize(
    ("log", "criterion", "measure", "observed"),
    [
        ("t [s],a [degF]|0,32|1,14|", "x >= -20 degC", "", -10),
        ("t [s],a [K]|0,280|1,263.15|", "x >= -20 degC", "", -10),
        ("t [s],a [degC]|0,20|1,26.85|", "x <= 310 K", "", 300),
        ("t [s],a [delta_degF]|0,9|1,18|", "x <= 20 degC", "", 10),
        ("t [s],a [degF]|0,9|1,18|", "x <= 20 degC", ", difference: true", 10),
        ("t,a,note|s,kW,|0,0.04,|1,0.05,x|", "x <= 60 W", "", 50),
        ("t [s],a [W],on|0,90,OFF|1,40,On|2,30,ON|", "x <= 60 W", ", while: 'on'", 40),
        ("t [s],a [W],b|-,W,|0,4,1|1,5,1|", "x <= 60 W", "", 5),
        ("t [s],a [g_n]|0,1|1,2|", "x <= 50 [m/s^2]", "", 2 * 9.80665),
        ("t [h:mm],a [W]|0:00,1|0:01,1|", "x <= 99 J", ", take: integral", 60),
        ("t,a|mm:ss,W|0:59,1|1:01,1|", "x <= 99 J", ", take: integral, from: 59", 2),
        ("t [s],a [W]|0,4.5|1,52|2,55.25|3,7.5", "x <= 60 W", "", 55.25),
    ],
)
def test_sound_logs(tmp_path, capsys, log, criterion, measure, observed):
    row = judged(tmp_path, capsys, log, criterion, f"column: a{measure}", text="It holds.")
    assert (row["status"], row["observed"]) == ("pass", pytest.approx(observed))


@pytest.mark.parametrize(
    ("log", "criterion", "column", "said"),
    [
        ("t [s],a [K]|0,9|1,18|", "x <= 5 degC", "a", "a level or a difference"),
        ("t [s],boxRise [degF]|0,9|1,18|", "x <= 5 degC", "boxRise", "a level or a difference"),
        ("t [s],a [g]|0,1|1,2|", "x <= 50 [m/s^2]", "a", "standard gravity is g_n"),
        ("t [s],a|0,idle|1,drive|", "x <= 1", "a", "under 'states'"),
        ("t [s],a [W]|0,on|1,off|", "x <= 5 W", "a", "not a number"),
        ("t [s],a [W]|s,kW|0,4|1,5|", "x <= 60 W", "a", "keep one of the two"),
        ("t,a|10:00,1|10:01,2|", "x <= 5", "a", "t [h:mm] or t [m:ss]"),
        ("t,a|23:59:59,1|0:00:00,2|", "x <= 5", "a", "past midnight"),
        ("t [s],a|0,41.2|1,52.3|2,55.1|3,7", "x <= 60", "a", "cut off"),
        ("t [s],a,b|0,1.2,1|1,52.3,1|2,55.1,1|3,17", "x <= 60", "a", "cut off"),
    ],
)
def test_the_cause_is_named(tmp_path, capsys, log, criterion, column, said):
    row = judged(tmp_path, capsys, log, criterion, f"column: {column}")
    assert row["status"] in ("refused", "error")
    assert said in row["reason"]


@pytest.mark.parametrize(
    ("key", "column", "status"),
    [
        ("batteryTemp", "radio temp", "inconclusive"),
        ("batteryTemp", "battery temp", "pass"),
        ("batteryTemp", "battery temp filtered", "pass"),
        ("boxTemp", "radio temp", "pass"),
    ],
)
def test_a_measure_named_after_another_column(tmp_path, capsys, key, column, status):
    log = "time [s],battery temp [K],radio temp [K],battery temp filtered [K]|0,301,291,301|1,302,292,301.5|"
    assert judged(tmp_path, capsys, log, f"{key} <= 310 K", f"column: {column}", key=key)["status"] == status


@pytest.mark.parametrize("heading", ["box", "/Rig/Box.box"])
@pytest.mark.parametrize(("keys", "status"), [("", "inconclusive"), ("steady: ['{}']", "pass")])
def test_a_column_of_ticks_hides_no_stuck_sensor(tmp_path, capsys, heading, keys, status):
    log = f"time [s],tick,{heading} [degC]|" + "".join(f"{at},{at},{20 + min(at, 15) / 10}|" for at in range(50))
    row = judged(tmp_path, capsys, log, "x <= 30 degC", f"column: '{heading}'", keys.format(heading))
    assert (row["status"], "stuck" in row.get("reason", "")) == (status, not keys)


@pytest.mark.parametrize(
    ("criterion", "measure", "keys", "text", "status"),
    [
        ("x <= 5 W", "column: load, take: last", "until: 2", "The final load shall be low.", "inconclusive"),
        ("x <= 5 W", "column: load, take: last", "until: 2", "It shall be low at the end of the test.", "inconclusive"),
        ("x <= 5 W", "column: load, take: last", "until: 2", "It shall be low at the end of the soak.", "pass"),
        ("x <= 10 W", "column: load, take: last", "until: 2", "The final load shall be low.", "pass"),
        ("x <= 5 W", "column: load, take: first", "start: 1", "It shall be low at the start.", "inconclusive"),
        ("x <= 5 W", "column: load, take: first", "start: 1", "It shall be low after the inrush.", "pass"),
        ("x <= 2.5 s", "time_of: go", "start: 1\nevents: note", "It shall go within 2.5 s.", "inconclusive"),
        ("x <= 2.5 s", "time_of: go", "start: 1\nevents: note", "It shall go within 2.5 s of the command.", "pass"),
        ("x <= 5 s", "time_of: go", "start: 1\nevents: note", "It shall go within 5 s.", "pass"),
    ],
)
def test_a_cut_moves_no_start_or_end(tmp_path, capsys, criterion, measure, keys, text, status):
    log = "time [s],load [W],note|0,9,|1,2,|2,3,|3,2,go|4,9,|"
    row = judged(tmp_path, capsys, log, criterion, measure, keys, text)
    assert (row["status"], "leaves out" in row.get("reason", "")) == (status, status != "pass")


@pytest.mark.parametrize(
    ("heading", "usual", "odd", "keys", "status"),
    [
        ("Quality", "Good", "Bad", "", "inconclusive"),
        ("load status", "OK", "OVERRANGE", "", "inconclusive"),
        ("load error", "false", "true", "", "inconclusive"),
        ("Error code", "0", "17", "", "inconclusive"),
        ("status", "", "OVERRANGE", "", "inconclusive"),
        ("quality", "192", "0", "", "refused"),
        ("status", "idle", "drive", "states: status", "pass"),
        ("status", "OK", "OK", "", "pass"),
        ("heater status", "on", "off", "", "pass"),
        ("error", "0.5", "0.25", "", "pass"),
    ],
)
def test_a_row_that_the_logger_marks_is_no_reading(tmp_path, capsys, heading, usual, odd, keys, status):
    log = f"time [s],load [W],{heading}|0,50,{usual}|1,0,{odd}|2,52,{usual}|"
    assert judged(tmp_path, capsys, log, "x <= 60 W", "column: load", keys)["status"] == status


def test_a_temperature_in_c_is_in_degrees(tmp_path, capsys):
    assert judged(tmp_path, capsys, "t (s),Temp (C)|0,20|1,45|", "x <= 313 K", "column: Temp")["status"] == "fail"
