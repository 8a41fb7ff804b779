"""A requirement that no change to the mission could fail would be no evidence of anything."""

import json
import shutil
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pytest

from luncosim_core.launch import Launch
from luncosim_runtime.record.reader import Record
from luncosim_runtime.run.setup import set_up
from luncosim_runtime.scene.twin import bundled_twin
from luncosim_tui.cli import main
from missions.flights import nominal, tick_of, with_status
from twins import run

LANDER, ROVER = "/Mission/Lander", "/Mission/Rover"
LANDING = {
    "L-1": {f"{LANDER}/Guidance.inputs:touchdown_speed": "2"},
    "L-2": {f"{LANDER}/Guidance.inputs:divert_gain": "0.01"},
    "L-3": {f"{LANDER}/Guidance.inputs:max_tilt": "0.4"},
    "L-4": {f"{LANDER}/Engine.inputs:exhaust_speed": "1500"},
    "L-5": {f"{LANDER}/{side}Leg/Strut.drive:linear:physics:stiffness": "1500" for side in ("Left", "Right")},
}
TRAVERSE = {
    "R-1": {f"{ROVER}/Navigator.inputs:cruise_speed": "0.2"},
    "R-2": {f"{ROVER}/Power/Battery.inputs:initial_charge": "0.2"},
    "R-3": {
        f"{ROVER}/Thermal/RearWinding.inputs:heat_capacity": "1",
        f"{ROVER}/Thermal/RearMount.inputs:conductance": "0.01",
    },
}
# One corner or one axis each, so that a measure which missed it would show.
LANDING_3D = {
    "L3-1": {f"{LANDER}/Guidance.inputs:touchdown_speed": "2"},
    "L3-2": {f"{LANDER}/CrossGuidance.inputs:divert_gain": "0.01"},
    "L3-3": {f"{LANDER}/CrossGuidance.inputs:max_tilt": "0.4"},
    "L3-4": {f"{LANDER}/Engine.inputs:exhaust_speed": "1500"},
    "L3-5": {f"{LANDER}/{side}Leg/Strut.drive:linear:physics:stiffness": "500" for side in ("RearLeft", "RearRight")},
    "R3-2": TRAVERSE["R-2"],
}
TRAVERSE_3D = {
    "R3-1": {"/Mission/Route.lunco:param:throttle": "0.3"},
    "R3-3": {
        f"{ROVER}/Thermal/RearRightWinding.inputs:heat_capacity": "0.3",
        f"{ROVER}/Thermal/RearRightMount.inputs:conductance": "0.002",
    },
    "R3-6": {f"{ROVER}/Antenna.lunco:link:maxRangeM": "5"},
}
# The others fail by the end of the landing.
FAILS_BY_S = {"L-3": 5, "L3-3": 5, "R-1": 150, "R-2": 1, "R3-2": 1, "R-3": 75}
SLOWER = {
    'wait_for("touchdown"),': 'wait_for("touchdown"), wait(0.5),',
    "force_fail(park(": "force_fail(dawdle(",
}
BY_POLICY = {
    "L-6": ("lander-rover", "LanderRover::Landing", "nominal", 40),
    "R-4": ("lander-rover", "LanderRover::WeakBattery", "weak-battery", 80),
    "L3-6": ("lander-rover-3d", "LanderRover3D::Landing", "nominal", 40),
    "R3-4": ("lander-rover-3d", "LanderRover3D::WeakBattery", "weak-battery", 65),
}


def landers_in(folder):
    """The bundled Twin without the other missions' requirements, which have tests of their own."""
    root = bundled_twin().root
    shutil.copy(root / "twin.toml", folder)
    others = shutil.ignore_patterns(
        "*-night", "descent-from-orbit", "payload-windows", "polar-traverse", "shared-charger"
    )
    for part in ("scenarios", "requirements"):
        shutil.copytree(root / part, folder / part, ignore=others)
    return folder


def verify(folder):
    with (folder / "report.json").open("w") as output, redirect_stdout(output):
        main(["verify", str(folder), "--library", str(folder / "scenarios"), "--jobs", "1", "--json"])
    return json.loads((folder / "report.json").read_bytes())


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    """Less the two cases whose finer runs take a minute. benchmarks/verify.py runs those too."""
    folder = landers_in(tmp_path_factory.mktemp("landers"))
    for name in ("traverse", "weak-battery"):
        (folder / f"requirements/spatial/{name}.verify.yaml").unlink()
    return verify(folder)


def test_verify_passes_all_that_have_a_case_and_each_has_a_change_here(verified):
    rows = verified["requirements"]
    left = {row["id"]: row["status"] for row in rows if row["status"] != "pass"}
    assert left == dict.fromkeys(("R-5", "R3-2", "R3-4", *TRAVERSE_3D), "unverified")
    assert {"R3-2", *TRAVERSE_3D} <= with_status(nominal("lander-rover-3d"), "pass")
    assert {row["id"] for row in rows} == {"R-5", *LANDING, *TRAVERSE, *LANDING_3D, *TRAVERSE_3D, *BY_POLICY}


def test_a_second_run_gives_the_same_digest(verified):
    assert nominal("lander-rover").digest in {each["digest"] for each in verified["runs"]}


def test_young_craters_end_in_the_safe_state(verified):
    (steep,) = [each for each in verified["runs"] if (each["name"], each["sim_time"]) == ("lander-rover-3d", 90)]
    with Record(Path(steep["record"])) as record:
        events = record.events()
        last = dict(zip((port.name for port in record.ports), record.row(steep["ticks"]), strict=True))
    assert 0 < tick_of(events, "safe_state") - tick_of(events, "steep_slope") < 3 * 60
    assert [event.value for event in events if event.name == "OBJECTIVE_FAILED"] == ["survey"]
    assert last[f"{ROVER}/Navigator.slope"] > 15
    assert last[f"{ROVER}.speed"] < 1e-3


@pytest.mark.parametrize("requirement", [*LANDING, *TRAVERSE])
def test_one_changed_value_fails_it(requirement):
    outcome = run("lander-rover", FAILS_BY_S.get(requirement, 40), values=(LANDING | TRAVERSE)[requirement])
    assert requirement in with_status(outcome, "fail")


@pytest.mark.parametrize("requirement", LANDING_3D)
def test_one_changed_value_fails_it_in_three_dimensions(requirement):
    outcome = run("lander-rover-3d", FAILS_BY_S.get(requirement, 40), values=LANDING_3D[requirement])
    assert requirement in with_status(outcome, "fail")


def test_a_slow_hot_rover_out_of_range_fails_its_traverse():
    values = {target: value for change in TRAVERSE_3D.values() for target, value in change.items()}
    outcome = run("lander-rover-3d", values=values)
    assert with_status(outcome, "fail") == set(TRAVERSE_3D)
    assert [event.name for event in outcome.events if event.name.startswith("link.")] == ["link.aos", "link.los"]
    assert outcome.ports[f"{ROVER}/Store.sent"] == 0


@pytest.mark.parametrize("requirement", BY_POLICY)
def test_a_slower_sequence_fails_it_alone(tmp_path, requirement):
    mission, case, variant, until = BY_POLICY[requirement]
    policy = landers_in(tmp_path) / "scenarios/policies/sequence.rhai"
    dawdle = "fn dawdle(me, halt, announcement) { seq([wait(4), park(me, halt, announcement)]) }"
    for edit in SLOWER.items():
        policy.write_text(policy.read_text().replace(*edit))
    policy.write_text(policy.read_text() + dawdle)
    scenarios = tmp_path / "scenarios"
    options = {"case": case, "variants": {"/Mission:scenario": variant}, "libraries": [str(scenarios)]}
    assert with_status(run(scenarios / f"{mission}.usda", until, **options), "fail") == {requirement}


def test_the_record_is_judged_as_the_live_run_was():
    monitors = set_up(Launch("lander-rover")).monitors
    with Record(Path(nominal("lander-rover").record)) as record:
        events = record.events()
        for first, rows in record.blocks():
            own = [event for event in events if first <= event.tick < first + len(rows)]
            monitors.feed(first + np.arange(len(rows)), rows, own, record.curves(first, first + len(rows)))
        judged = [(row.id, row.status, row.margin, row.time) for row in monitors.results("finished")]
        assert judged == [(row.id, row.status, row.margin, row.time) for row in record.verdicts()]
