"""A record that is open, and a live run's past."""

import shutil
import sqlite3
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from luncosim_core.commands import (
    CommandError,
    Describe,
    FindInLog,
    GetStatus,
    ReleasePort,
    SetPort,
    SetTimeTransport,
    StepPhysics,
    Watch,
)
from luncosim_core.commands.playback import SeekTime
from luncosim_core.commands.scenes import RestartScene
from luncosim_core.commands.wiring import ListEntities
from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_core.readings import PortInfo
from luncosim_runtime.control.readers.past_review import PastReview, results_without_model
from luncosim_runtime.control.readers.playback import Playback, read_contents
from luncosim_runtime.record.changes import LastChanges
from luncosim_runtime.record.reader import Record
from luncosim_runtime.record.writer import RecordWriter
from luncosim_tui.client.local import LocalRun
from record.opened import opened, status_when
from record.recording import counting_twin
from twins import run

# /A.u counts the ticks, and each whole second is announced.
SCRIPT = """
fn on_tick(me) {
    set(me, "u", sim_tick());
    if sim_tick() % 60 == 0 && sim_tick() > 0 { emit("second"); print(`at ${sim_tick()}`); }
}
"""
FORMAT_1 = Path(__file__).with_name("format1") / "commanded.lunrec"


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    """The record, whose Twin is gone; its slots; and what the live run showed at each second, then and afterwards."""
    twin = counting_twin(tmp_path_factory.mktemp("twin"), SCRIPT)
    path = tmp_path_factory.mktemp("record") / "a flight.lunrec"
    run = LocalRun(Launch(str(twin), 100, out=str(path)))
    slots = {port.name: slot for slot, port in enumerate(run.call(Describe()).ports)}
    entity = next(row.api_id for row in run.call(ListEntities()).entities if row.path == "/A")
    watched, then = [slots["/A.u"], slots["/A.v"]], {}
    for second, order in enumerate([None, SetPort(entity, "v", 7), None, ReleasePort("/A", "v"), None], 1):
        if order:
            run.call(order)
        run.step(60)
        then[second] = run.call(Watch(watched, 8)).ports
    afterwards = {second: run.call(Watch(watched, 8, at=second)).ports for second in then}
    log = run.call(Watch(log_rows=100)).log
    run.close()
    shutil.rmtree(twin)
    return path, watched, then, afterwards, log


def playback_of(path):
    return Playback(path, read_contents(path, lambda _: None))


def test_a_live_run_shows_its_past_as_it_was(flown):
    path, (_, v), then, afterwards, _ = flown
    assert afterwards == then
    assert [then[second][v].overridden for second in then] == [False, True, True, False, False]
    assert list(path.parent.iterdir()) == [path]


def test_an_open_record_shows_what_the_run_showed(flown):
    path, (u, v), then, _, log = flown
    with opened(path) as client:
        status = client.call(GetStatus())
        assert (status.state, status.time, status.recorded_time, status.what_if) == ("paused", 5, 5, True)
        assert sorted(client.call(Watch(log_rows=100)).log, key=repr) == sorted(log, key=repr)
        for second in (4, 1, 5, 2, 3):
            assert client.call(SeekTime(second)).tick == 60 * second
            assert client.call(Watch([u, v], 8)).ports == then[second]

        client.call(SeekTime(2.5))
        following = client.call(Watch([u], log_rows=1, log_filter="at "))
        assert (following.ports[u].value, [line.text for line in following.log]) == (150, ["at 120"])
        assert client.call(Watch(log_start=0, log_filter="at ")).log_length == 5
        assert client.call(FindInLog(4.5, "at ")) == 3
        assert client.call(StepPhysics(3)).tick == 153
        assert (client.call(SeekTime(-4)).tick, client.call(SeekTime(1e9)).tick) == (0, 300)

        assert client.call(SetTimeTransport(True, 1000)).state == "running"
        assert status_when(client, lambda status: status.state == "paused").tick == 300
        for refused in (SetPort("/A", "v", 1), RestartScene(), Watch([10**6])):
            with pytest.raises(CommandError):
                client.call(refused)


def test_playing_keeps_the_rate_and_does_not_race_after_a_suspend(flown):
    playback = playback_of(flown[0])
    with playback.record:
        playback.play(100.0, 2)
        assert playback.tick == 0
        for step in range(1, 129):
            playback.play(100 + step / 128, 2)
        assert playback.tick in (119, 120)
        playback.play(5000.0, 2)
        assert playback.tick <= 180


def edited(tmp_path, script):
    path = shutil.copy(FORMAT_1, tmp_path / "edited.lunrec")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


def test_a_killed_run_has_no_pass(tmp_path):
    path = edited(tmp_path, "DELETE FROM verdicts; UPDATE meta SET json = '\"incomplete\"' WHERE key = 'status'")
    assert {row.status for row in PastReview(path).results} == {"unverified"}
    assert "incomplete-record" in {item.code for item in read_contents(path, print).diagnostics}


def test_without_its_model_a_record_keeps_its_failures_and_claims_no_pass(tmp_path):
    path = edited(tmp_path, "DELETE FROM sources")
    with pytest.raises(InputError, match="lacks this scene"):
        PastReview(path)
    assert [row.status for row in results_without_model(path)] == ["inconclusive", "fail", "vacuous", "inconclusive"]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE chunks SET samples = x'00'",
        "UPDATE meta SET json = '3' WHERE key = 'wires'",
        "UPDATE log SET time = 'noon'",
        "DELETE FROM meta WHERE key = 'tick_s'",
    ],
)
def test_damage_is_named(tmp_path, damage):
    with pytest.raises(InputError, match=r"edited\.lunrec"):
        read_contents(edited(tmp_path, damage), print)


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.sampled_from([0, 0, 0, 0, 0, 1]), min_size=3, max_size=3), min_size=1, max_size=40),
    st.sets(st.integers(1, 39)),
)
def test_the_last_change_does_not_depend_on_where_chunks_were_cut(steps, cuts):
    rows = np.cumsum(steps, axis=0) % 2.0
    with TemporaryDirectory() as folder:
        writer = RecordWriter(Path(folder, "r.lunrec"), [PortInfo(f"/A.{name}", "in") for name in "abc"])
        for start, end in pairwise([0, *sorted(cut for cut in cuts if cut < len(rows)), len(rows)]):
            writer.feed(np.arange(start, end), rows[start:end], [])
            writer.commit(wait=True)
        writer.close()
        with Record(writer.path) as record:
            changes = LastChanges(3)
            changes.catch_up(record)
            for tick in range(len(rows)):
                moves = {slot: [at for at in range(1, tick + 1) if steps[at][slot]] for slot in range(3)}
                assert changes.last(record, range(3), tick) == {slot: max(at, default=0) for slot, at in moves.items()}


@pytest.mark.parametrize("tick", [0, 5])
def test_a_record_opens_on_its_fault(tmp_path, tick):
    twin = counting_twin(tmp_path, f'fn on_tick(me) {{ if sim_tick() == {tick} {{ throw "jammed"; }} }}')
    playback = playback_of(Path(run(twin, 1).record))
    with playback.record:
        frame = playback.frame(Watch([0], 4, log_rows=1), playback.status("", 1, False))
    assert (frame.status.tick, frame.log[0].kind, bool(frame.ports)) == (max(0, tick - 1), "fault", tick > 0)
    assert "jammed" in frame.status.diagnostics[-1].message
