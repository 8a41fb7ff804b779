"""Records of formats 2 and 3: the Twin of `format1`, at /srv/probe, with a limit on its probe's speed."""

import csv
import shutil
from pathlib import Path

import pytest

from luncosim_core.commands import ExplainRequirement
from luncosim_core.commands.alarms import ListAlarms
from luncosim_core.commands.plots import PlotPorts
from luncosim_runtime.record.reader import Record
from luncosim_tui.cli import main
from record.opened import eventually, opened, verdicts
from record.test_format_1 import STATUSES
from twins import command, run

VELOCITY = "/Drop/Probe.velocity_y"
FORMAT_1 = Path(__file__).with_name("format1")


@pytest.fixture(params=[2, 3])
def form(request):
    return request.param


@pytest.fixture
def stored(tmp_path, form):
    return shutil.copy(Path(__file__).with_name(f"format{form}") / "alarmed.lunrec", tmp_path / "stored.lunrec")


def test_it_opens_with_its_alarm_plots_and_requirements(stored, form):
    before = stored.read_bytes()
    with Record(stored) as record:
        assert (record.format, bool(record.curves(0, 601))) == (form, form == 3)
        assert [(it.tick, bool(it.moment)) for it in record.events() if it.name == "touchdown"] == [(419, form == 3)]
    with opened(stored) as client:
        (alarm,) = client.call(ListAlarms())
        assert (alarm.port, alarm.raised, alarm.active) == (VELOCITY, 1.25, False)
        assert alarm.worst == pytest.approx(-1.62 * 2, abs=0.03)
        traces = eventually(lambda: client.call(PlotPorts((VELOCITY,), 0, 16, 40)))
        assert min(low for low, _ in traces.spans[0]) == alarm.worst
        soft, *_ = rows = verdicts(client)
        assert {row.id: row.status for row in rows} == STATUSES
        explanation = eventually(lambda: client.call(ExplainRequirement(soft.name, soft.file, soft.line)))
        assert explanation.plots[0][0].limit == pytest.approx(12.6)
    assert stored.read_bytes() == before


@pytest.mark.parametrize("options", [(), ("--between-ticks",)])
def test_it_exports_every_tick(stored, tmp_path, options):
    assert main(["export", str(stored), "--out", str(tmp_path / "all.csv"), *options]) == 0
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text().splitlines()))
    rows = [row for row in rows if float(row["tick"]).is_integer()]
    assert len(rows) == 601
    assert float(rows[30][f"{VELOCITY} [m/s]"]) == pytest.approx(-1.62 * 0.5)


def test_a_diff_across_formats_compares_only_what_both_keep(stored, tmp_path, capsys):
    older = shutil.copytree(FORMAT_1, tmp_path / "older")
    code, report = command(capsys, "diff", stored, older / "commanded.lunrec")
    assert (code, report["divergence"]["tick"]) == (0, 60)
    code, report = command(capsys, "diff", stored, run(older / "drop").record)
    assert code == 0
    assert "touchdown" not in {it["name"] for it in report["events"]}
    assert [it["name"] for it in report["sources"]] == ["drop.usda"]


def test_a_replay_says_that_another_build_made_it(stored, capsys):
    code, report = command(capsys, "replay", stored)
    assert (code, report["samples"], report["other_build"]) == (int(not report["matches"]), 601, True)
