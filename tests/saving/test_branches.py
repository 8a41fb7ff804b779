"""Going back in a record or a live run makes a whole new record, and leaves the old one alone."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from judged import judged_twin
from luncosim_core.commands import AddNote, CommandError, GetStatus, ReloadScript, SetPort, StepPhysics, Watch
from luncosim_core.commands.scenes import Rewind
from luncosim_core.launch import Launch
from luncosim_runtime.control.readers.playback import read_contents
from luncosim_runtime.record.restore_sources import PastRun
from luncosim_runtime.run import checkpoints
from luncosim_runtime.run.run import Run
from luncosim_tui import client
from luncosim_tui.cli import main
from record.opened import served, status_when
from record.test_replay import alter
from twins import MODELS, command, program, ticking, wire

SCENE = (
    ticking(1)
    + program("Ramp", "Ramp.mo", "double outputs:y")
    + program("Gain", "Gain.mo", wire("inputs:u", "/Ramp.outputs:y"), "double outputs:y")
    + program("Pilot", "pilot.rhai")
)
PILOT = """
    import "kit" as kit;
    fn task(me) { seq([
        wait(10), once(|me| { print("half way"); emit("half", kit::number() / 0.0) }),
        wait(15), once(|me| { import "late" as late; emit("late", late::number() + rand()) }),
    ]) }
"""
FILES = MODELS | {
    "pilot.rhai": PILOT,
    "kit.rhai": "fn number() { 1 }",
    "late.rhai": 'import "kit" as k; fn number() { 2 }',
}


@pytest.fixture
def twin(tmp_path):
    return judged_twin(tmp_path / "twin", SCENE, FILES, "s.x < 50", "port: /Gain.y, take: max", 30)


@pytest.fixture
def taken_up(monkeypatch):
    """The ticks of the checkpoints that are restored. One is taken at every tick."""
    ticks, take_up = [], Run.take_up
    monkeypatch.setattr(checkpoints, "EVERY_S", 0)
    monkeypatch.setattr(checkpoints, "_TIME_SHARE", float("inf"))
    monkeypatch.setattr(Run, "take_up", lambda run, *given: (take_up(run, *given), ticks.append(run.clock.tick)))
    return ticks


@pytest.fixture
def parent(twin, taken_up):
    """Its operator breaks the requirement at 21 s, and its Twin is gone."""
    with client.load(twin) as live:
        live.step(20)
        live.call(SetPort("/Gain", "u", 99))
        live.finish()
        outcome = live._end()
    shutil.rmtree(twin)
    return outcome


def test_a_branch_drops_what_came_later_and_is_whole(parent, taken_up, capsys, tmp_path):
    before = Path(parent.record).read_bytes()
    code, branch = command(capsys, "resume", parent.record, "--at", "0.25 min")
    assert (code, branch["what_if"], branch["ports"]["/Gain.y"], taken_up) == (0, True, 29, [14])
    assert (parent.requirements[0].status, branch["requirements"][0]["status"]) == ("fail", "pass")
    assert [it["name"] for it in branch["events"]] == ["half", "late", "TASK_COMPLETE"]
    assert Path(parent.record).read_bytes() == before
    Path(parent.record).unlink()
    with PastRun(Path(branch["record"])) as record:
        assert record.meta["parent"] == {"record": parent.record, "digest": parent.digest, "tick": 15}
        assert (record.facts.twin, record.row(3)[record.slots_of("/Ramp.y")]) == (str(tmp_path / "twin"), 3)
        assert [line.text[:8] for line in record.each_log_line()] == ["half way", "went bac"]
    assert client.read(branch["record"])["/Ramp.y"].tolist() == list(range(31))
    assert read_contents(Path(branch["record"]), str).last_tick == 30
    assert command(capsys, "replay", branch["record"])[1]["digest"] == branch["digest"]
    again = command(capsys, "resume", branch["record"], "--at", "half")[1]
    assert (again["digest"], taken_up) == (branch["digest"], [14, 9])


def test_going_back_is_told_with_no_empty_source(parent, capsys):
    assert main(["resume", parent.record, "--at", "15"]) == 0
    assert f"went back to here from {Path(parent.record).name}\n" in capsys.readouterr().out


@pytest.mark.parametrize("at", [0, 21, 22, 30])
def test_a_branch_keeps_the_commands_up_to_its_moment(parent, capsys, at):
    assert (command(capsys, "resume", parent.record, "--at", at)[1]["digest"] == parent.digest) == (at > 0)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE checkpoints SET state = substr(state, 1, 99)",
        "UPDATE checkpoints SET state = 7, lines = 'many'",
        "UPDATE checkpoints SET state = (SELECT state FROM checkpoints WHERE tick = 3)",
        "UPDATE meta SET json = '{}' WHERE key = 'versions'",
    ],
)
def test_a_checkpoint_that_cannot_be_used_gives_way_to_a_replay(parent, taken_up, capsys, damage, tmp_path):
    alter(parent.record, damage)
    code, branch = command(capsys, "resume", parent.record, "--at", 27, "--out", tmp_path / "branch.lunrec")
    assert (code, branch["digest"], taken_up) == (1, parent.digest, [])


def test_a_checkpoint_of_another_run_is_found_out(twin, taken_up, capsys):
    ours, theirs = (command(capsys, "run", twin, "--set", f"/Gain.inputs:b={b}", "--seed", b)[1] for b in (1, 2))
    with closing(sqlite3.connect(theirs["record"])) as database:
        (state,) = database.execute("SELECT state FROM checkpoints WHERE tick = 26").fetchone()
    alter(ours["record"], "UPDATE checkpoints SET state = ? WHERE tick = 26", state)
    alter(ours["record"], "DELETE FROM checkpoints WHERE tick > 26")
    assert command(capsys, "resume", ours["record"], "--at", 28)[1]["digest"] == ours["digest"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--at", "31"), "after the record's last sample, at 30 s"),
        (("--at", "halff"), "half"),
        (("--at", "-3"), "no time"),
        (("--at", "9", "--until", "8"), "--until is before 9 s"),
        (("--until", "8"), "--until is before 30 s"),
    ],
)
def test_a_moment_that_cannot_be_reached_is_refused(parent, capsys, options, words):
    code, report = command(capsys, "resume", parent.record, *options)
    assert (code, words in report["diagnostics"][0]["message"]) == (2, True)


def test_checkpoints_change_no_bit_and_stop_when_they_take_too_much_room(twin, taken_up, monkeypatch):
    def run():
        outcome = client.load(twin)
        outcome.finish()
        with closing(sqlite3.connect(outcome._end().record)) as database:
            return outcome._end().digest, database.execute("SELECT count(*) FROM checkpoints").fetchone()[0]

    digest, count = run()
    monkeypatch.setattr(checkpoints, "_FREE_BYTES", 0)
    assert (count, run()) == (30, (digest, 1))


def test_a_rewind_sees_edits_only_from_then_on(twin, capsys, tmp_path):
    with client.load(twin, out=str(tmp_path / "a.lunrec")) as live:
        live.step(2)
        live.call(AddNote("kept"))
        live.step(26)
        for name in ("kit", "late"):
            (twin / f"{name}.rhai").write_text("fn number() { 7 }")
        for wrong, words in [(Rewind(time=29), "only at 28 s"), (Rewind(event="x"), "not come"), (Rewind(), "either")]:
            with pytest.raises(CommandError, match=words):
                live.call(wrong)
        live.call(Rewind(time=26))
        frame = live.call(Watch(slots=[0], history=99, log_rows=9))
        assert (frame.status.tick, frame.status.what_if, frame.status.load) == (26, True, 1)
        assert (frame.ports[0].history, frame.log[0].text) == (list(range(27)), "kept")
        live.call(Rewind(time=1))
        live.call(ReloadScript())
        live.finish()
        outcome = live._end()
    assert [int(it.value) for it in outcome.events if it.name == "late"] == [7]
    assert sorted(it.name for it in tmp_path.glob("*.lunrec")) == ["a-2.lunrec", "a-3.lunrec", "a.lunrec"]
    for record in tmp_path.glob("*.lunrec"):
        assert command(capsys, "replay", record)[0] == 0


def test_a_served_run_goes_back_from_before_its_fault(twin):
    (twin / "late.rhai").write_text('fn number() { throw "broken" }')
    with served(Launch(str(twin))) as link:
        link.call(StepPhysics(30))
        faulted = status_when(link, lambda status: status.state == "fault")
        link.call(Rewind(event="half"))
        back = link.call(GetStatus())
        assert (back.state, back.tick, back.what_if, back.diagnostics) == ("paused", 10, True, [])
        (twin / "late.rhai").write_text("fn number() { 1 }")
        link.call(StepPhysics(17))
        last = link.call(StepPhysics(1))  # it waits its turn
        assert last.tick == 28 and last.record != faulted.record
