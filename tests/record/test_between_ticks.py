"""A 10 ms pulse between two ticks, from the model to everything that shows it."""

import csv
from pathlib import Path

import pytest

from luncosim_core.commands.alarms import Alarm
from luncosim_core.launch import Launch
from luncosim_runtime.control.readers.coverage import assess, read_plan
from luncosim_runtime.control.readers.moments import Moments
from luncosim_runtime.evidence.plots import plots_of
from luncosim_runtime.record.series import RecordOutline, SeriesRecord
from luncosim_runtime.run.past_alarms import recorded_alarms
from luncosim_tui.cli import main
from twins import program, run, samples, ticking, write_twin

PEAK = 40.0
FILES = {
    "Pulse.mo": f"""
        model Pulse
          output Real load(unit = "N") = if time > 1.23 and time < 1.24 then {PEAK} else 1;
        end Pulse;
    """,
    "model.sysml": """
        package P {
            private import ISQ::*;
            private import SI::*;
            part def Rig { attribute load : ForceValue; }
            requirement light { subject rig : Rig; require constraint { rig.load <= 30 [N] } }
            verification def Push { subject rig : Rig; objective { verify light; } }
        }
    """,
    "push.verify.yaml": "case: P::Push\nscene: scene.usda\nuntil: 3\nmeasures:\n  rig.load: {port: /Rig.load}\n",
}


@pytest.mark.parametrize("period", [0.1, 0.5])
def test_the_alarm_the_plots_the_trend_and_the_export_show_the_peak_that_decided(tmp_path, period):
    rig = program(
        "Rig",
        "Pulse.mo",
        "double lunco:limit:warningHigh:load = 20",
        f"double lunco:program:communicationPeriod = {period}",
    )
    outcome = run(twin := write_twin(tmp_path / "twin", ticking(0.1) + rig, FILES), 3)
    assert samples(outcome)["/Rig.load"].max() == 1
    assert [(row.status, row.observed) for row in outcome.requirements] == [("fail", PEAK)]

    with SeriesRecord(Path(outcome.record)) as record:
        slots = record.slots_of("/Rig.load")
        assert recorded_alarms(record, 12) == []
        assert recorded_alarms(record, 13) == [Alarm("/Rig.load", "warning", "> 20 N", 1.3, PEAK, active=False)]
        ((_, highs),) = RecordOutline().spans(record, slots, range(31))
        assert highs.tolist() == [1] * 13 + [PEAK] + [1] * 17
        (moments := Moments(record)).catch_up(record)
        assert max(moments.readings(record, 30, slots, 60)[slots[0]].history) == PEAK

    twin, plan = read_plan(launch := Launch(str(twin)))
    ((plot,),) = plots_of(plan, assess(launch, twin, plan).entries[0].evidence)
    assert (max(plot.highs), plot.limit) == (PEAK, 30)

    assert main(["export", outcome.record, "--between-ticks", "--out", str(tmp_path / "all.csv")]) == 0
    rows = csv.DictReader((tmp_path / "all.csv").read_text().splitlines())
    times = [float(row["time [s]"]) for row in rows if row["/Rig.load [N]"] == str(PEAK)]
    assert (times[0], times[-1]) == pytest.approx((1.23, 1.24))
