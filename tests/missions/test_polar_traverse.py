"""The traverse against its own energy and data budgets, on the real ground, and with a flaw for each requirement."""

import csv
from pathlib import Path

import numpy as np
import pytest

from luncosim_runtime.scene.twin import bundled_twin
from luncosim_tui.cli import main
from twins import run

ROVER = "/Mission/Rover"
EPOCH, GROUND = "/Mission.lunco:time:epoch", "/Mission/Terrain/Ground.lunco:layer:demSource"
REAL = Path(__file__).parents[3] / "shared/data/south-pole-400m.tif"
DAY = 86_400


def coarse(values, until=None, **options):
    return run("polar-traverse", until, values={"/Mission/Moon.lunco:physics:tick": "1200", **values}, **options)


def with_status(outcome, status):
    return {int(row.id.removeprefix("PT-")) for row in outcome.requirements if row.status == status}


@pytest.fixture(scope="module")
def nominal():
    return run("polar-traverse")


@pytest.fixture(scope="module")
def exported(nominal, tmp_path_factory):
    file = tmp_path_factory.mktemp("polar") / "ports.csv"
    assert main(["export", nominal.record, "--out", str(file)]) == 0
    with file.open(encoding="utf-8-sig") as text:
        columns = {name.split(" [")[0]: cells for name, *cells in zip(*csv.reader(text), strict=True)}
    return {name.removeprefix(ROVER): np.array(cells, float) for name, cells in columns.items() if name != "date"}


def test_it_drills_rests_and_sits_out_the_shadow_at_the_haven(nominal):
    assert with_status(nominal, "pass") == set(range(1, 13))
    assert [event.value for event in nominal.events if event.name == "sample"] == ["Spur", "Saddle", "Crest"]
    names = (event.name.rpartition(".")[2] for event in nominal.events)
    story = [name for name in names if name in ("suspended", "haven", "hibernating", "awake")]
    assert story == ["suspended"] * 3 + ["haven", "hibernating", "awake"]
    assert not [event for event in nominal.events if event.name.startswith(("ALARM", "CRITICAL"))]
    assert np.hypot(*(nominal.ports[f"{ROVER}.position_{axis}"] for axis in "xz")) == pytest.approx(1, abs=0.3)


def test_the_charge_follows_from_the_exported_powers(exported):
    """The battery's law, stepped here from the sunlight and the loads alone."""
    loads = sum(exported[f"/Power/{name}.power"] for name in ("Avionics", "Drive", "Loads", "Radio", "Heater"))
    surplus = 0.45 * 0.28 * exported["/Mast.sun_irradiance"][:-1] - loads[1:]  # a tick holds the sunlight of its start
    charges = [0.9]
    for power in surplus:
        charge = charges[-1]
        for _ in range(10):
            rest = 24 + 8 * charge
            current = (np.sqrt(rest**2 + 4 * 0.02 * power) - rest) / (2 * 0.02)
            charge += 30 * min(current / (160 * 3600), (1 - charge) / 3600)
        charges.append(charge)
    assert charges == pytest.approx(exported["/Power/Battery.charge"], abs=2e-4)


def test_the_drive_pays_for_its_climb_and_the_radio_for_its_bits(exported):
    """At least the work with no slip, and at most that with the slip of its steepest climb."""
    rise, length = np.ptp(exported[".position_y"]), exported[".distance"][-1]
    driven = 300 * exported[".driving"].sum()
    paid = 300 * exported["/Power/Drive.power"].sum()
    least = 430 * 1.62 * (rise + 0.15 * length) / 0.6
    assert least < paid < least / (1 - exported[".slip"].max())
    made = 20_000 * driven + 60_000 * 300 * np.count_nonzero(exported["/Equipment.power"] == 200)
    assert exported["/Store.sent"][-1] + exported["/Store.stored"][-1] == pytest.approx(made, rel=0.01)


def test_a_weak_battery_fails_its_reserve_in_the_shadow():
    outcome = coarse({}, variants={"/Mission:scenario": "weak-battery"})
    (reserve,) = [row for row in outcome.requirements if row.id == "PT-9"]
    assert (reserve.status, 12.4 * DAY < reserve.time < 15.4 * DAY) == ("fail", True)


@pytest.mark.parametrize(
    ("values", "failed"),
    [
        ({EPOCH: "2027-12-11"}, {1, 2, 3, 6, 7, 9, 10, 12}),  # the shadow meets it on the way
        (
            {
                EPOCH: "2027-12-08",
                f"{ROVER}/Power/Radio.inputs:bit_rate": "10000",
                f"{ROVER}/Power/Radio.inputs:sending_power": "0",
                f"{ROVER}/Thermal/Radiator.inputs:area": "0.02",
            },
            {4, 7, 8, 11},
        ),
    ],
)
def test_its_requirements_can_fail(values, failed):
    assert with_status(coarse(values), "fail") == failed


def test_a_higher_ridge_is_too_steep(tmp_path):
    recipe = (bundled_twin().root / "scenarios/components/polar-ridge.toml").read_text()
    (tmp_path / "steep.toml").write_text(recipe.replace("height = 1200", "height = 3000"))
    assert 5 in with_status(coarse({GROUND: str(tmp_path / "steep.toml")}, DAY, libraries=[str(tmp_path)]), "fail")


@pytest.mark.skipif(not REAL.exists(), reason="needs the south pole's elevation model")
def test_it_passes_on_the_real_ridge():
    outcome = run("polar-traverse", values={GROUND: str(REAL)}, libraries=[str(REAL.parent)])
    assert with_status(outcome, "pass") == set(range(1, 13))
