import csv
import io
import json
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from luncosim_core.folders import state_folder
from luncosim_core.readings import PortInfo
from luncosim_runtime.record.writer import RecordWriter
from luncosim_tui.cli import main
from twins import command

PORTS = [PortInfo("/A.x[1]", "out", "m"), PortInfo("/B.y", "out", "m/s"), PortInfo("=1+1", "in")]
ROWS = np.vstack([[-0.0, 5e-324, 1.7976931348623157e308], np.random.default_rng(0).normal(size=(199, 3))])


def written(path, status="finished"):
    with closing(RecordWriter(path, PORTS)) as writer:
        writer.note(name="drop", tick_s=0.1, status=status)
        for first in (0, 100):
            writer.feed(ticks := np.arange(len(ROWS))[first : first + 100], ROWS[ticks], [])
            writer.commit(wait=True)
    return path


@pytest.fixture
def record(tmp_path):
    return written(tmp_path / "a.lunrec")


def test_csv_has_units_every_bit_and_no_formula(record, capsys):
    assert main(["export", str(record)]) == 0
    header, *rows = csv.reader(io.StringIO(capsys.readouterr().out))
    assert header == ["time [s]", "tick", "/A.x[1] [m]", "/B.y [m/s]", "'=1+1"]
    assert np.array(rows, float).tobytes() == np.column_stack([np.arange(200) * 0.1, range(200), ROWS]).tobytes()


def test_parquet_has_units_and_every_bit_of_the_chosen_ports(record, tmp_path, capsys):
    parquet, out = pytest.importorskip("pyarrow.parquet"), tmp_path / "a.parquet"
    assert command(capsys, "export", record, "--out", out, "--port", "/B.*", "--port", "/A.x[1]")[1]["rows"] == 200
    table = parquet.read_table(out)
    assert table.column_names == ["time", "tick", "/A.x[1]", "/B.y"]
    assert table.schema.field("/B.y").metadata[b"unit"] == b"m/s"
    assert np.column_stack(table.columns[1:]).tobytes() == np.column_stack([range(200), ROWS[:, :2]]).tobytes()


def test_a_refused_export_changes_no_file(record, tmp_path, capsys, monkeypatch):
    out, table = tmp_path / "a.csv", tmp_path / "table.csv"
    table.write_text("mine")
    os.link(record, tmp_path / "link.csv")
    assert [command(capsys, "export", record, "--out", out)[0] for _ in range(2)] == [0, 0]
    with closing(sqlite3.connect(record)) as database:
        database.executescript("UPDATE chunks SET samples = x'00' WHERE first_tick = 100")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for *words, reason in [
        (record, "a record's name"),
        (f"{record}-wal", "a record's name"),
        (tmp_path / "link.csv", "not an earlier export"),
        (table, "not an earlier export"),
        (tmp_path, "not a file"),
        (table / "x.csv", "cannot write"),
        (out, "--port", "/B.z", "no port matches"),
        (out, "--format", "parquet", "luncosim-tui[parquet]"),
        (out, "damaged"),
    ]:
        code, reply = command(capsys, "export", record, "--out", *words)
        assert (code, reason in reply["diagnostics"][0]["message"]) == (2, True), reply
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_the_export_of_an_incomplete_record_says_so(tmp_path, capsys):
    reply = command(capsys, "export", written(tmp_path / "a", "incomplete"), "--out", tmp_path / "a.csv")[1]
    assert [item["code"] for item in reply["diagnostics"]] == ["incomplete"]


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    folder = state_folder("records")
    written(folder / "new.lunrec")
    (folder / "other.lunrec").write_text("not a record")
    for age, file in enumerate([written(folder / "old.lunrec"), folder / "other.lunrec"]):
        os.utime(file, (age, age))
    return folder / "old.lunrec"


def test_only_old_records_are_pruned_and_only_when_confirmed(old, capsys):
    listed = command(capsys, "runs")[1]["records"]
    assert [entry["status"] for entry in listed] == ["finished", "unreadable", "finished"]
    assert (listed[0]["mission"], listed[0]["sim_time"], listed[0]["bytes"]) == ("drop", 199 * 0.1, old.stat().st_size)
    (state_folder("evidence") / "e.json").write_text(json.dumps({"record": str(old)}))
    code, reply = command(capsys, "runs", "--prune", 30)
    assert (code, {item["code"] for item in reply["diagnostics"]}) == (2, {"cited-record", "unconfirmed"})
    reply = command(capsys, "runs", "--prune", 30, "--yes")[1]
    assert (reply["deleted"], reply["diagnostics"][0]["code"]) == ([str(old)], "cited-record")
    assert sorted(Path(file).stem for file in old.parent.iterdir()) == ["new", "other"]


@pytest.mark.parametrize(("answer", "kept"), [("y\n", False), ("\n", True), ("", True)])
def test_a_terminal_is_asked(old, monkeypatch, answer, kept):
    monkeypatch.setattr(sys, "stdin", type("Terminal", (io.StringIO,), {"isatty": lambda _: True})(answer))
    assert (main(["runs", "--prune", "30"]), old.exists()) == (0, kept)
