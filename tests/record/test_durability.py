import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from luncosim_core.diagnostics import FaultError
from luncosim_core.launch import Launch
from luncosim_core.readings import LogLine, PortInfo
from luncosim_runtime.control.jobs.headless import run_scene
from luncosim_runtime.control.readers.log import Log
from luncosim_runtime.record.reader import Record
from luncosim_runtime.record.restore_sources import PastRun
from luncosim_runtime.record.writer import RecordWriter
from record.recording import counting_twin
from twins import command, run


@pytest.fixture
def twin(tmp_path):
    return counting_twin(tmp_path / "twin")


@contextmanager
def child(*words):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    words = [sys.executable, "-m", "record.recording", *map(str, words)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=environment) as process:
        try:
            yield process, map(json.loads, process.stdout)
        finally:
            process.kill()


def survivors(path):
    """The number of samples, which must have no hole, and of commands."""
    with PastRun(path) as record:
        assert record.meta["status"] == "incomplete"
        slot = [port.name for port in record.ports].index("/A.u")
        counted = np.concatenate([rows[:, slot] for _, rows in record.blocks()])
        assert counted.tolist() == list(range(len(counted)))
        return len(counted), len(list(record.sent_commands()))


def test_a_kill_keeps_each_acknowledged_command_and_the_record_opens_read_only(twin, tmp_path):
    with child("commanded", twin, tmp_path / "a.lunrec") as (process, said):
        next(number for (number,) in said if number == 40)
        process.kill()
        acknowledged = 41 + len(list(said))
    kept = tmp_path / "kept"
    kept.mkdir()
    for name in ("a.lunrec", "a.lunrec-wal"):
        Path(shutil.copy(tmp_path / name, kept)).chmod(0o444)
    (kept / "a.lunrec-shm").symlink_to(kept / "no/such")  # even root cannot make the index
    before = [(kept / name).read_bytes() for name in ("a.lunrec", "a.lunrec-wal")]
    samples, commands = survivors(kept / "a.lunrec")
    assert [(kept / name).read_bytes() for name in ("a.lunrec", "a.lunrec-wal")] == before
    assert (samples, commands) == survivors(tmp_path / "a.lunrec")
    assert commands - acknowledged in (0, 1)
    assert samples > 3 * acknowledged


def test_a_slow_headless_run_saves_as_it_goes_and_is_never_pruned(twin, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    out = tmp_path / "luncosim-tui/records/a.lunrec"
    with child("slow", twin, out) as (_, said):
        next(tick for _, tick in said if tick == 90)  # far less than a block
        assert [entry["status"] for entry in command(capsys, "runs")[1]["records"]] == ["running"]
        assert command(capsys, "runs", "--prune", 0, "--yes")[1]["deleted"] == []
    assert survivors(out)[0] > 20
    assert [entry["status"] for entry in command(capsys, "runs")[1]["records"]] == ["incomplete"]
    assert command(capsys, "runs", "--prune", 0, "--yes")[1]["deleted"] == [str(out)]
    assert list(out.parent.iterdir()) == []


def test_a_full_disk_refuses_the_command_that_it_cannot_hold(twin, tmp_path):
    with child("commanded", twin, tmp_path / "a.lunrec", 600_000) as (_, said):
        *acknowledged, (refusal, queued, tick, status) = said
    assert "SetPorts is refused" in refusal
    assert (queued, status) == (0, "fault")
    samples, commands = survivors(tmp_path / "a.lunrec")
    assert commands == len(acknowledged) > 0
    assert samples >= tick - 2


def test_nothing_is_written_after_a_lost_batch(tmp_path):
    writer = RecordWriter(tmp_path / "a", [PortInfo("/P.p", "out")])
    writer.feed(np.arange(1), np.zeros((1, 1)), [])
    writer.commit(wait=True)
    writer._database.execute("PRAGMA max_page_count = 1")
    writer.add_source(Path("big"), np.random.default_rng(0).bytes(100_000))
    for _ in range(2):
        with pytest.raises(FaultError, match="full"):
            writer.commit(wait=True)
        writer.note(status="finished")
    writer.close()
    with Record(tmp_path / "a") as record:
        assert (record.meta["status"], len(list(record.blocks()))) == ("incomplete", 1)


def test_low_disk_space_is_announced_once_and_changes_no_result(twin, monkeypatch):
    plenty, lines = run(twin, 1), []
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**9, free=5_000_000))
    outcome = run_scene(Launch(str(twin), 1), lines.append)
    assert ([item.code for item in outcome.diagnostics], outcome.digest) == (["low-disk"], plenty.digest)
    assert sum("5 MB left" in line.text for line in lines) == 1
    database = sqlite3.connect(outcome.record)
    assert database.execute("SELECT count(*) FROM log WHERE text LIKE '%5 MB left%'").fetchone() == (1,)
    database.close()


def test_every_event_of_a_long_run_is_in_its_outcome(tmp_path):
    outcome = run(counting_twin(tmp_path, 'fn on_tick(me) { emit("e", sim_tick()); }'), 50)
    assert [event.value for event in outcome.events] == list(range(3001))


@pytest.fixture(scope="module")
def long_log():
    log, lines = Log(), [LogLine(float(n), "print", f"{'odd' if n % 2 else 'even'} {n}", "/A") for n in range(5000)]
    for line in lines:
        log.lines.append(line)
        if line.time % 700 == 0:
            log.matching("odd", "debug")
    assert len(log.lines._latest) < 1024
    return log, lines


@given(st.slices(5000), st.integers(1, 4999))
def test_a_long_log_reads_like_a_list(long_log, part, time):
    log, lines = long_log
    assert (log.lines[part], log.matching("odd", "debug")[part]) == (lines[part], lines[1::2][part])
    assert log.position_at(time, "odd", "debug") == (time - 1) // 2
