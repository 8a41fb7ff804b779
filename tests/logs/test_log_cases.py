"""A case that judges the log of a test."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook

from luncosim_tui.cli import main
from twins import MODELS, command, program, write_twin

MODEL = "package P { private import SI::*; requirement <R> r { doc /* It works. */ } }"
HEAD = "time [s],load [kW],on,mode,note"
ROWS = [
    "0,1,0,idle,",
    "1,2,1,run,go",
    "2,4,1,run,",
    "3,3,0,idle,halt",
    "4,1,0,idle,",
    "5,2,1,run,go",
    "6,1,0,idle,halt",
]
TEXTS = "events: note\nstates: mode"


def bench(folder, criterion, measure, rows=ROWS, keys="", head=HEAD, log="log.csv"):
    (folder / "twin.toml").write_text('name = "bench"\nversion = "1"\n[sysml]\npaths = ["."]\n')
    (folder / "m.sysml").write_text(MODEL)
    (folder / "log.csv").write_text("\n".join([head, *rows]))
    case = f"case: Bench\nlog: {log}\ncriteria:\n  R: {criterion}\nmeasures:\n  x: {{{measure}}}\n{keys}"
    (folder / "bench.verify.yaml").write_text(case)
    return folder


def row_of(capsys, folder, verb="verify"):
    code, found = command(capsys, verb, folder)
    assert code < 2, found
    (row,) = found["requirements"]
    assert verb != "verify" or code == (row["status"] != "pass")
    return row


def edited(**changes):
    rows = (changes.get(f"r{index}", row) for index, row in enumerate(ROWS))
    return [row for row in rows if row]


@pytest.mark.parametrize(
    ("limit", "measure", "observed"),
    [
        ("5000 W", "column: load", 4000),
        ("5 kW", "port: load, take: mean", 13 / 6),
        ("20 kJ", "column: load, take: integral, from: 0.5, to: 2", 0.875 + 3),
        ("5 kW", "column: load, take: max, from: 3", 3),
        ("5 kW", "column: load, take: first, while: on", 2),
        ("20 kJ", "column: load, take: integral, from: go, to: halt", 6.5),
        ("5 s", "take: duration, while: on", 2),
        ("5 s", "take: duration, from: run, to: idle", 2),
        ("5 kW", "column: load, take: max, while: not on", 3),
        ("2.2 kW", "column: load, take: max, while: on and 'load' < 2500 W", 2),
        ("5 s", "time_of: halt", 3),
        ("5", "count_of: run", 2),
    ],
)
def test_takes_and_windows(tmp_path, capsys, limit, measure, observed):
    row = row_of(capsys, bench(tmp_path, f"x <= {limit}", measure, keys=TEXTS))
    assert (row["status"], row["log"], row["observed"]) == ("pass", "log.csv", pytest.approx(observed))


@pytest.mark.parametrize("seed", range(3))
def test_uneven_rows_agree_with_numpy(tmp_path, capsys, seed):
    random = np.random.default_rng(seed)
    times = np.append(
        0, np.cumsum(random.uniform(0.2, 1, 40_000 if seed == 2 else 300)) * 10.0 ** (2 - 2 * seed)
    ).round(7)
    loads = random.uniform(1, 2, len(times))
    rows = [f"{time},{load}" for time, load in zip(times, loads, strict=True)]
    folder = bench(tmp_path, "x <= 1e9 kJ", "column: load, take: integral", rows, head="time [s],load [kW]")
    assert row_of(capsys, folder)["observed"] == pytest.approx(np.trapezoid(loads, times), rel=1e-9)
    row = row_of(capsys, bench(tmp_path, "x <= 1.9 kW", "column: load", rows, head="time [s],load [kW]"))
    assert (row["observed"], row["time"]) == pytest.approx((loads.max(), times[np.argmax(loads > 1.9)]), rel=1e-9)


@pytest.mark.parametrize(
    ("rows", "keys", "said"),
    [
        (edited(r4="4,,0,idle,"), "", "at 4 s: load has no value (log.csv:6)"),
        (edited(r4="4,NaN,0,idle,"), "", "load has no value"),
        (edited(r4="4,-9999,0,idle,"), "", "load is -9999"),
        (edited(r4="4,-1,0,idle,"), "missing: -1", "load is -1"),
        (edited(r4=""), "", "no rows from 3 s to 5 s"),
        (ROWS, "until: 6.5", "the log ends at 6 s"),
        (edited(r0="", r1=""), "", "the log begins at 2 s"),
        ([f"{t},{4 if t == 2 else 1 + min(t, 30) % 2},0,," for t in range(60)], "", "at 31 s: load is stuck at 1"),
    ],
)
def test_a_gap_is_no_pass_and_hides_no_violation(tmp_path, capsys, rows, keys, said):
    for take in ("", ", take: max", ", take: mean"):
        row = row_of(capsys, bench(tmp_path, "x <= 5 kW", f"column: load{take}", rows, keys))
        assert row["status"] == "inconclusive"
        assert said in row["reason"]
    assert row_of(capsys, bench(tmp_path, "x <= 3 kW", "column: load", rows, keys))["status"] == "fail"


@pytest.mark.parametrize(
    ("criterion", "measure", "rows", "keys", "status"),
    [
        ("x <= 5 kW", "column: load, to: 3", edited(r4="4,,0,idle,"), "", "pass"),
        ("x <= 5 kW", "column: load, while: on", edited(r4="4,,0,idle,"), "", "pass"),
        ("x <= 5 kW", "column: load", edited(r4=""), "max_gap: 2", "pass"),
        ("x <= 5 kW", "column: load", edited(r0="", r1=""), "start: 2", "pass"),
        ("x <= 5 kW", "column: load", [f"{t},1,0,," for t in range(30)], "", "inconclusive"),
        ("x <= 5 kW", "column: load", [f"{t},1,0,," for t in range(30)], "steady: load", "pass"),
        ("x <= 11 MW", "column: load", ["0,9990,0,,", "1,9999,0,,", "2,10010,0,,"], "", "pass"),
        ("x <= 5 kW", "column: load, to: 9", ROWS, "", "inconclusive"),
        ("x <= 5 kW", "column: load", [*ROWS, "6,7,0,,"], "", "fail"),
        ("x <= 5 kW", "column: load", ["0,1,0,,", "0,7,0,,", *ROWS], "", "fail"),
        # A gap in what opens the windows.
        ("x <= 5 kW", "column: load, while: on", edited(r4="4,1,,idle,"), "", "inconclusive"),
        ("x <= 3 kW", "column: load, take: max, while: on", edited(r3="3,3,,idle,"), "", "fail"),
        ("x >= 5 kJ", "column: load, take: integral, while: on, to: 4", edited(r2="2,4,,run,"), "", "inconclusive"),
        ("x >= 2.5 s", "take: duration, while: on, to: 4", edited(r2="2,4,,run,"), "", "inconclusive"),
        ("x <= 2.5 s", "take: duration, while: on", ROWS, "", "inconclusive"),
        ("x <= 5 kW", "column: load, while: not on", edited(r4="4,1,,idle,"), "", "inconclusive"),
        ("x <= 3.5 kW", "column: load, while: not on", edited(r2="2,4,,run,"), "", "inconclusive"),
        ("x <= 5 s", "take: duration, while: load > 2.5 kW", edited(r5="5,-9999,1,,"), "", "inconclusive"),
        ("x <= 5", "count_of: go", edited(r4=""), TEXTS, "inconclusive"),
        ("x <= 1", "count_of: go", edited(r4=""), TEXTS, "fail"),
        ("x >= 2", "count_of: go", edited(r5=""), TEXTS, "inconclusive"),
        ("x <= 5", "count_of: run", edited(r4="4,1,0,,"), TEXTS, "inconclusive"),
        ("x <= 2.5 s", "take: duration, from: go, to: halt", edited(r3=""), TEXTS, "inconclusive"),
        ("x <= 1.5 s", "take: duration, from: go, to: halt", edited(r4=""), TEXTS, "fail"),
        (
            "x >= 1.5 kW",
            "column: load, take: first, from: idle, to: run",
            ["0,2,0,run,", "1,2,0,run,", "2,2,0,,", "3,1,0,idle,", "4,2,0,run,"],
            TEXTS,
            "inconclusive",
        ),
        ("x <= 2 s", "time_of: go", edited(r4=""), TEXTS, "pass"),
        ("x <= 0", "count_of: fault", ROWS, TEXTS, "inconclusive"),
        ("x <= 0", "count_of: fault", ROWS, "events: {note: [go, halt, fault]}", "pass"),
    ],
)
def test_a_gap_counts_only_where_it_bears(tmp_path, capsys, criterion, measure, rows, keys, status):
    assert row_of(capsys, bench(tmp_path, criterion, measure, rows, keys))["status"] == status


def test_dates(tmp_path, capsys):
    rows = [f"2027-03-04T11:0{minute}:00Z,{load}" for minute, load in enumerate((9, 1, 3, 2, 9))]
    measure = "column: load, take: max, from: 2027-03-04T11:01:00Z, to: 3 min"
    row = row_of(capsys, bench(tmp_path, "x <= 5 kW", measure, rows, "start: 2027-03-04T11:00:00Z", "date,load [kW]"))
    assert (row["status"], row["observed"], row["date"]) == ("pass", 3, "2027-03-04T11:02:00Z")


def test_workbooks_and_parquet(tmp_path, capsys):
    columns = {"time [min]": [0, 1, 2], "load [kW]": [1.0, 3.0, 2.0]}
    pq.write_table(pa.table(columns), tmp_path / "log.parquet")
    book = Workbook()
    for cells in (list(columns), *zip(*columns.values(), strict=True)):
        book.active.append(cells)
    book.save(tmp_path / "log.xlsx")
    for log in ("log.xlsx", "log.parquet"):
        row = row_of(capsys, bench(tmp_path, "x <= 500 kJ", "column: load, take: integral", log=log))
        assert (row["status"], row["observed"]) == ("pass", pytest.approx(270))


@pytest.mark.parametrize(
    ("measure", "rows", "keys", "said"),
    [
        ("column: laod", ROWS, "", "has no column laod"),
        ("column: load", ROWS[::-1], "", "goes back"),
        ("column: load", edited(r4="4,high,0,,"), "", "not a number"),
        ("column: load", ROWS[:1], "", "no time passes"),
        ("column: load", ["-1,9,0,,", *ROWS], "", "begin before 0"),
        ("column: load, to: 2027-03-04", ROWS, "", "add 'start'"),
        ("column: load", ROWS, "scene: s.usda", "runs no scene"),
        ("column: load", ROWS, "steady: laod", "has no column laod"),
        ("column: load", ROWS, "events: {note: go}", "does not list"),
    ],
)
def test_refusals(tmp_path, capsys, measure, rows, keys, said):
    for verb in ("verify", "check"):
        code, found = command(capsys, verb, bench(tmp_path, "x <= 5 kW", measure, rows, keys))
        assert code == 2
        assert any(said in it["message"] and it["line"] for it in found["diagnostics"])


def test_an_edited_log_is_stale(tmp_path, capsys):
    folder = bench(tmp_path, "x <= 5 kW", "column: load")
    assert row_of(capsys, folder)["status"] == row_of(capsys, folder, "coverage")["status"] == "pass"
    assert command(capsys, "verify", folder)[1]["current"] == ["Bench"]
    bench(tmp_path, "x <= 5 kW", "column: load", keys="max_gap: 9")
    assert row_of(capsys, folder, "coverage")["status"] == "stale"
    bench(tmp_path, "x <= 5 kW", "column: load", edited(r4="4,9,0,,"))
    assert row_of(capsys, folder, "coverage")["reason"].startswith("log.csv changed")
    assert row_of(capsys, folder)["status"] == "fail"


def test_a_simulation_and_a_test_are_both_shown(tmp_path, capsys):
    write_twin(tmp_path, program("Ramp", "Ramp.mo", "double outputs:y"), MODELS)
    bench(tmp_path, "x <= 5 kW", "column: load", edited(r4="4,,0,,"))
    case = "case: Sim\nscene: scene.usda\nuntil: 1\ncriteria: {R: y <= 50}\nmeasures: {y: {port: /Ramp.y}}"
    (tmp_path / "sim.verify.yaml").write_text(case)
    assert row_of(capsys, tmp_path)["status"] == "inconclusive"
    assert command(capsys, "replay", command(capsys, "run", tmp_path / "scene.usda")[1]["record"])[0] == 0
    row = row_of(capsys, tmp_path, "coverage")
    assert set(row["method"].split(", ")) == {"test", "simulation"}
    assert {it["result"]["status"] for it in row["evidence"]} == {"pass", "inconclusive"}
    main(["report", str(tmp_path), "--format", "html"])
    page = capsys.readouterr().out
    assert "x: every value counts" in page
    assert "from the log log.csv" in page
    main(["trace", "R", str(tmp_path)])
    said = capsys.readouterr().out
    assert "Bench by test" in said
    assert "load [kW]" in said


@pytest.mark.parametrize("seed", range(4))
def test_losing_data_never_turns_a_verdict_round(tmp_path, capsys, seed):
    random = np.random.default_rng(seed)
    flags = np.append(np.cumsum(random.random(38) < 0.25) % 2, (0, 0))
    notes = ["", *({1: "go", -1: "halt"}.get(it, "") for it in np.diff(flags))]
    cells = [[t, round(random.uniform(1, 3), 3), on, ("idle", "run")[on], notes[t]] for t, on in enumerate(flags)]
    takes = [(f"column: load{take}", 1, 3, "kW") for take in ("", *(f", take: {it}" for it in ("min", "max", "mean")))]
    takes += [("column: load, take: integral", 1, 30, "kJ"), ("take: duration", 1, 12, "s")]
    takes += [("column: load, take: first", 1, 3, "kW"), ("column: load, take: last", 1, 3, "kW")]
    windows = (
        "while: on",
        "while: not on",
        "while: load > 2 kW",
        "from: go, to: halt",
        "from: run, to: idle",
        "from: 3.5, to: 20",
        "from: go",
    )
    asked = [(f"{take}, {window}", *limits) for take, *limits in takes for window in windows]
    asked += [("count_of: go", 1, 6, ""), ("time_of: halt", 1, 20, "s"), ("count_of: run, while: on", 0, 2, "")]
    lines, model = ["case: Bench", "log: log.csv", TEXTS, "until: 39", "max_gap: 1.5", "criteria:"], ""
    for at, (_, low, high, unit) in enumerate(asked):
        lines.append(f"  R{at}: x{at} {random.choice(['<=', '>='])} {random.uniform(low, high):.4f} {unit}")
        model += f"requirement <R{at}> r{at} {{ doc /* It works. */ }}"
    lines += ["measures:", *(f"  x{at}: {{{it[0]}}}" for at, it in enumerate(asked))]

    def statuses(rows):
        bench(tmp_path, "", "", [",".join(map(str, row)) for row in rows])
        (tmp_path / "m.sysml").write_text(f"package P {{ {model} }}")
        (tmp_path / "bench.verify.yaml").write_text("\n".join(lines))
        return [row["status"] for row in command(capsys, "verify", tmp_path)[1]["requirements"]]

    whole, (first, row, column) = statuses(cells), random.integers((0, 0, 1), (38, 40, 4))
    cells[row][column] = ""
    holed = statuses(cells[:first] + cells[first + random.integers(1, 5) * (seed % 3 > 0) :])
    assert {"pass", "fail"} <= set(whole)
    assert [(it, a, b) for it, a, b in zip(asked, whole, holed, strict=True) if b not in (a, "inconclusive")] == []
