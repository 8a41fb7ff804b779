"""The whole night against the battery's charge summed by hand, and its start against a run that visits every tick."""

from pathlib import Path

import numpy as np
import pytest

from luncosim_runtime.record.reader import Record
from twins import run

POWER = "/Mission/Rover/Power"


def test_it_lands_and_lasts_the_night_in_few_samples():
    outcome = run("lander-night")
    assert [row.status for row in outcome.requirements if row.name.startswith("LanderNight")] == ["pass"] * 5
    with Record(Path(outcome.record)) as record:
        slots = [slot for name in ("charge", "voltage", "power") for slot in record.slots_of(f"{POWER}/Battery.{name}")]
        ticks, rows = (np.concatenate(part) for part in zip(*record.samples(slots), strict=True))
    assert len(ticks) < ticks[-1] / 500
    times = {event.name: event.tick for event in outcome.events}
    dark = (ticks >= times["sunset"]) & (ticks <= times["sunrise"])
    charge, voltage, power = rows[dark].T
    assert np.trapezoid(power / voltage, ticks[dark] / 60) / 3600 == pytest.approx(
        110 * (charge[0] - charge[-1]), rel=1e-4
    )
    assert (times["sunrise"] - times["sunset"]) / 60 / 86_400 == pytest.approx(29.53 / 2, rel=0.01)


def test_its_first_minutes_agree_with_a_run_that_visits_every_tick():
    long, short = (
        run("lander-night", 480, values=it) for it in ({}, {"/Mission/Moon.lunco:physics:everyTick": "true"})
    )
    assert long.ports == pytest.approx(short.ports, rel=1e-4, abs=1e-4)
    assert [(it.name, it.tick) for it in long.events] == [(it.name, it.tick) for it in short.events]
