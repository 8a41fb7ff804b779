"""A record repeats its run with nothing else to go on."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from control.test_background import background, eventually, reaches
from luncosim_core.commands import GetStatus, ReleasePort, SetPort, SetTimeTransport, StepPhysics
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.headless import open_run
from luncosim_runtime.record.reader import Record
from luncosim_runtime.run.setup import set_up
from luncosim_runtime.scene import assets
from luncosim_tui.cli import main
from twins import MODELS, command, program, run, wire, write_twin

SCENE = (
    program("Ramp", "Ramp.mo", "double outputs:y")
    + program("Gain", "Gain.mo", wire("inputs:u", "/Ramp.outputs:y"), "double outputs:y")
    + program("Pilot", "pilot.rhai")
)
PILOT = """
    fn on_start(me) { let name = "la" + "te"; import name as it; emit("read", it::number()); emit("drew", rand()); }
    fn task(me) { seq([ask("route", "Which way?", ["left", "right"], 9000.0, "left")]) }
    fn on_stop(me) { emit("over"); }
"""


@pytest.fixture
def twin(tmp_path):
    return write_twin(tmp_path / "twin", SCENE, MODELS | {"pilot.rhai": PILOT, "late.rhai": "fn number() { 1 }"})


def alter(record, statement, *values):
    with closing(sqlite3.connect(record)) as database, database:
        assert database.execute(statement, values).rowcount


def edit_source(record, old, new):
    with Record(Path(record)) as opened:
        sources = list(opened.source_files())
    for path, content in sources:
        edited = content.replace(old.encode(), new.encode())
        alter(record, "UPDATE sources SET content = ?, packed = 0 WHERE path = ?", edited, path)


def killed(twin, folder):
    """The record of a 2 s run, as it is on disk after 40 ticks."""
    running = open_run(set_up(Launch(str(twin), 2, seed=5)))
    running.advance(40)
    running.save(wait=True)
    with closing(sqlite3.connect(running.record.path)) as database:
        database.execute("VACUUM INTO ?", [str(copy := folder / "killed.lunrec")])
    running.close()
    return copy


def test_a_paced_and_paused_run_with_live_commands_replays_after_its_twin_is_deleted(twin, capsys):
    with background(twin, seed=3, attended=True) as (_, client):
        reaches(client, "running")
        client.call(SetTimeTransport(rate=5))
        client.call(SetPort("/Gain", "u", 60.0))
        eventually(lambda: client.call(GetStatus()).tick > 20)
        client.call(StepPhysics())
        client.call(ReleasePort("/Gain", "u"))
        client.call_by_name("AnswerDecision", {"name": "route", "choice": "right"})
        client.call(StepPhysics())
        client.call(StepPhysics())
        (twin / "late.rhai").write_text("fn number() { 2 }")
        (twin / "pilot.rhai").write_text(PILOT.replace("drew", "redrew"))
        client.call_by_name("ReloadScript", {})
        tick = client.call(SetTimeTransport(playing=True)).tick
        eventually(lambda: client.call(GetStatus()).tick > tick + 20)
        path = client.call(GetStatus()).record
    shutil.rmtree(twin)
    with Record(Path(path)) as record:
        digest = record.meta["digest"]
        assert {"answered:route", "redrew", "cmd:ReleasePort"} <= {event.name for event in record.events()}
    code, found = command(capsys, "replay", path)
    assert (code, found["matches"], found["digest"], found["environment"]) == (0, True, digest, [])
    alter(path, "UPDATE commands SET json = replace(json, '60', '61') WHERE name = 'SetPort'")
    code, found = command(capsys, "replay", path)
    assert (code, found["divergence"]["kind"]) == (1, "port")


def test_links_absolute_paths_and_libraries_replay_when_gone_and_nothing_is_left(tmp_path, capsys, monkeypatch):
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    write_twin(home / "library", "", {"a.rhai": 'fn on_start(me) { emit("a"); }'})
    shipped = write_twin(home / "shipped", "", {"scenarios/b.rhai": 'fn on_start(me) { emit("b"); }'})
    monkeypatch.setattr(assets.Assets, "_shipped_library", lambda _: shipped / "scenarios")
    addresses = "lunco://a.rhai", "lunco://b.rhai", "link/Ramp.mo", home / "twin/real/Ramp.mo"
    scene = "".join(program(f"P{at}", address) for at, address in enumerate(addresses))
    twin = write_twin(home / "twin", scene, {"real/Ramp.mo": MODELS["Ramp.mo"]})
    (twin / "link").symlink_to(twin / "real")
    outcome = run(twin, 0.1, libraries=[str(home / "library")])
    shutil.rmtree(home)
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    kept = set(Path(os.environ["XDG_STATE_HOME"]).rglob("*"))
    code, found = command(capsys, "replay", outcome.record)
    assert (code, found.get("digest")) == (0, outcome.digest), found
    assert (list(scratch.iterdir()), set(Path(os.environ["XDG_STATE_HOME"]).rglob("*"))) == ([], kept)


def test_a_difference_names_the_event_and_the_version(twin, capsys):
    record = run(twin, 0.1).record
    edit_source(record, "{ 1 }", "{ 7 }")
    alter(record, "UPDATE meta SET json = json_set(json, '$.numpy', '0.1') WHERE key = 'versions'")
    code, found = command(capsys, "replay", record)
    assert (code, found["matches"], found["divergence"]["name"]) == (1, False, "read")
    assert [(it["name"], it["a"]) for it in found["environment"]] == [("numpy", "0.1")]
    assert main(["replay", record]) == 1
    assert capsys.readouterr().out.startswith("another build made this record")


def test_a_false_digest_is_a_difference(twin, capsys):
    alter(record := run(twin, 0.1).record, "UPDATE meta SET json = '\"00\"' WHERE key = 'digest'")
    assert command(capsys, "replay", record)[1]["divergence"]["kind"] == "digest"


def test_a_fault_replays_but_does_not_resume(twin, capsys):
    (twin / "pilot.rhai").write_text('fn on_tick(me) { this.n = (this.n ?? 0) + 1; if this.n > 5 { throw "no"; } }')
    outcome = run(twin, 1)
    assert outcome.status == "fault" and outcome.ticks
    code, found = command(capsys, "replay", outcome.record)
    assert (code, found["digest"]) == (0, outcome.digest)
    assert command(capsys, "resume", outcome.record)[1]["diagnostics"][0]["code"] == "cannot-resume"


def test_bad_records_are_refused(twin, tmp_path, capsys):
    assert command(capsys, "replay", twin / "twin.toml")[0] == 2
    record = run(twin, 0.1).record
    alter(record, "DELETE FROM sources WHERE path LIKE '%Gain.mo'")
    code, found = command(capsys, "replay", record)
    assert code == 2 and "Gain.mo is not in the record" in found["diagnostics"][0]["message"]
    assert found["diagnostics"][0]["file"] == str(twin / "scene.usda")
    alter(record, "INSERT INTO sources VALUES (?, x'00', 0)", f"{'/..' * 20}{tmp_path}/escaped")
    assert command(capsys, "replay", record)[1]["diagnostics"][0]["code"] == "bad-record"
    assert not (tmp_path / "escaped").exists()


def test_trust_does_not_come_from_the_record(twin, tmp_path, capsys):
    command(capsys, "resume", run(twin, 0.1, trust=True).record, "--until", 1, "--out", out := tmp_path / "new.lunrec")
    with Record(out) as record:
        assert record.meta["launch"]["trust"] is False


def test_an_incomplete_record_replays_and_resumes_to_the_whole_digest(twin, tmp_path, capsys):
    record, whole = killed(twin, tmp_path), run(twin, 2, seed=5)
    before = record.read_bytes()
    shutil.rmtree(twin)
    code, found = command(capsys, "replay", record)
    assert (code, found["samples"], found["recorded_digest"]) == (0, 41, None)
    code, resumed = command(capsys, "resume", record)
    assert (code, resumed["digest"], record.read_bytes()) == (0, whole.digest, before)
    assert command(capsys, "replay", resumed["record"])[0] == 0
    assert command(capsys, "resume", resumed["record"])[1]["diagnostics"][0]["code"] == "no-end"


def test_resume_refuses_a_record_that_diverges(twin, tmp_path, capsys):
    edit_source(record := killed(twin, tmp_path), "{ 1 }", "{ 7 }")
    assert command(capsys, "replay", record)[0] == 1
    code, found = command(capsys, "resume", record, "--out", out := tmp_path / "new.lunrec")
    assert (code, found["diagnostics"][0]["code"], out.exists()) == (1, "diverged", False)


def test_a_stopped_run_resumes_live_and_paused(twin, capsys):
    first, whole = run(twin, 1), run(twin, 2)
    with background("", resumes=first.record, until=2) as (_, client):
        assert reaches(client, "paused").tick == 60
        client.call(SetTimeTransport(playing=True, rate=100))
        path = reaches(client, "finished").record
    with Record(Path(path)) as record:
        assert record.meta["digest"] == whole.digest


def test_a_finished_run_that_is_served_waits_for_a_client(twin, capsys):
    code, served = command(capsys, "resume", run(twin, 1).record, "--serve")
    try:
        status = command(capsys, "call", "GetStatus", "--run", served["run"])[1]["data"]
        assert (code, status["state"], status["tick"]) == (0, "paused", 60)
    finally:
        command(capsys, "stop", served["run"])
