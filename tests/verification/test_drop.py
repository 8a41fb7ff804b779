import shutil
from pathlib import Path

import numpy as np
import pytest

from luncosim_core.readings import Event, PortInfo
from luncosim_runtime.verification import Monitors, coverage, load_plan

PORTS = {"/Drop/Probe.mass": "kg", "/Drop/Probe.speed": "m/s", "/Drop/Probe/Engine.burned": "kg"}
PORTS |= {"/Drop/Probe.position_y": "m"}


def test_the_drop_case_gives_each_status(tmp_path):
    shutil.copytree(Path(__file__).parent / "drop", tmp_path, dirs_exist_ok=True)
    (tmp_path / "drop.usda").touch()
    plan = load_plan(tmp_path, [tmp_path])
    assert not plan.diagnostics
    time = np.arange(601) / 60
    speed = np.where(time < 7, np.minimum(1.62 * time, 3.24), 0)
    rows = np.column_stack((np.full(601, 10), speed, np.clip(time - 2, 0, 5) * 16.2 / 2000, np.zeros(601)))
    ports = [PortInfo(name, "out", unit) for name, unit in PORTS.items()]
    monitors = Monitors(plan, plan.cases, ports, 1 / 60, {"touchdown": frozenset({"/Drop/Probe"})})
    monitors.feed(np.arange(len(rows)), rows, [Event(420, 7.0, "touchdown", "/Drop/Probe")])

    found = {row.id: row for row in coverage(plan, monitors.results("finished"))}

    statuses = {"D1": "pass", "D2": "fail", "D3": "vacuous", "D4": "unverified", "D5": "inconclusive"}
    assert {name: row.status for name, row in found.items()} == statuses
    landing = found["D1"]
    assert (landing.name, landing.relation, landing.limit, landing.unit) == ("Drop::softLanding", "<=", 12.6, "km/h")
    assert (landing.observed, landing.margin, landing.time) == pytest.approx((11.664, 0.936, 7))
    assert landing.text == "The probe shall land at no more than 12.6 km/h."
    assert (found["D2"].margin, found["D2"].unit) == (pytest.approx(-10.5), "g")
    assert (found["D4"].reason, found["D5"].reason) == ("no case", "nothing raises abort")
