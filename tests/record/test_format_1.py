"""A record and evidence that release 0.1.0 stored, of a Twin that was at /srv/drop."""

import csv
import shutil
from pathlib import Path

import pytest

from luncosim_core.commands import Describe, ExplainRequirement, GetCoverage, ReadSource, Watch
from luncosim_core.commands.playback import SeekTime
from luncosim_runtime.record.reader import Record
from luncosim_tui.cli import main
from record.opened import eventually, opened, verdicts
from twins import command

STATUSES = {"D1": "pass", "D2": "fail", "D3": "vacuous", "D4": "unverified", "D5": "inconclusive"}
THROTTLE = "/Drop/Probe/Engine.throttle"  # overridden to 0.5 from 1 s to 1.5 s


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "stored")


def test_it_opens_with_its_override_log_and_requirements(stored):
    path = stored / "commanded.lunrec"
    before = path.read_bytes()
    with opened(path) as client:
        description = client.call(Describe())
        assert {"/Drop/Probe", "/Drop/Probe/Engine"} <= {node.path for node in description.nodes}
        assert ("/Drop/Probe/Engine.thrust", "/Drop/Probe.force_y") in {(w.source, w.sink) for w in description.wires}
        slot = [port.name for port in description.ports].index(THROTTLE)
        for time, value, overridden in ((0.99, 0, False), (1, 0.5, True), (1.49, 0.5, True), (1.5, 0, False)):
            client.call(SeekTime(time))
            frame = client.call(Watch([slot]))
            assert (frame.ports[slot].value, frame.ports[slot].overridden) == (value, overridden)
            assert frame.status.overrides == overridden
        log = client.call(Watch(log_start=0, log_rows=20, log_severity="info")).log
        assert [line.text.split()[0] for line in log][:3] == ["SetPort", "ReleasePort", "touchdown"]

        rows = verdicts(client)
        assert {row.id: row.status for row in rows} == STATUSES
        assert frame.status.what_if
        soft = rows[0]
        assert soft.file == "/srv/drop/drop.sysml"
        assert client.call(GetCoverage()).root == "/srv/drop"
        explanation = eventually(lambda: client.call(ExplainRequirement(soft.name, soft.file, soft.line)))
        assert explanation.evidence[0].result.status == "pass"
        assert explanation.plots[0][0].limit == pytest.approx(12.6)
        excerpt = eventually(lambda: client.call(ReadSource(soft.file, soft.line)))
        assert "softLanding" in excerpt.lines[soft.line - excerpt.first]
    assert path.read_bytes() == before


def test_it_exports_every_tick(stored):
    assert main(["export", str(stored / "commanded.lunrec"), "--out", str(stored / "all.csv")]) == 0
    with (stored / "all.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 601
    assert float(rows[30]["/Drop/Probe.velocity_y [m/s]"]) == pytest.approx(-1.62 * 0.5)


def test_a_diff_finds_the_command(stored, capsys):
    (plain,) = stored.glob("evidence/records/*.lunrec")
    code, report = command(capsys, "diff", plain, stored / "commanded.lunrec")
    assert (code, report["divergence"]["tick"]) == (0, 60)


def test_a_replay_says_that_another_build_made_it(stored, capsys):
    with Record(stored / "commanded.lunrec") as record:
        assert record.format == 1
    code, report = command(capsys, "replay", stored / "commanded.lunrec")
    assert (code, report["samples"], report["other_build"]) == (int(not report["matches"]), 601, True)


def test_its_evidence_is_whole_and_is_stale(stored, capsys):
    _, report = command(capsys, "coverage", stored / "drop", "--evidence", stored / "evidence")
    assert {row["status"] for row in report["requirements"]} == {"stale", "unverified"}
    were = {
        row["id"]: row["reason"].rpartition("it was ")[2] for row in report["requirements"] if row["status"] == "stale"
    }
    assert were == {name: status for name, status in STATUSES.items() if status != "unverified"}
