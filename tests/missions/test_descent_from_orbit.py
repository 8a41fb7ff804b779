"""The descent against the rocket equation, and one with a flaw for each requirement."""

import numpy as np
import pytest

from twins import run, samples

LANDER = "/Mission/Lander"
FLAWS = {
    f"{LANDER}/Guidance.inputs:touchdown_speed": "2",
    "/Mission/Plan/LowGate.lunco:param:speed": "15",
    "/Mission/Plan/LowGate.lunco:param:height": "-8",  # so it meets the ground early, and still moving
    f"{LANDER}/Tank.inputs:loaded": "385",
    f"{LANDER}/Engine.inputs:max_thrust": "2750",
    "/Mission/Plan/HighGate.lunco:param:height": "600",
    "/Mission/Relay.lunco:orbit:meanAnomalyDeg": "200",
}


def statuses(outcome):
    return [row.status for row in outcome.requirements if row.name.startswith("DescentFromOrbit")]


def test_it_lands_from_15_km_on_the_propellant_that_its_change_of_velocity_takes():
    outcome = run("descent-from-orbit")
    assert statuses(outcome) == ["pass"] * 8
    ports = {name.removeprefix(LANDER): values for name, values in samples(outcome).items()}
    assert ports[".altitude"][0] == pytest.approx(15_000, abs=1)
    assert ports[".ground_altitude"][-1] == pytest.approx(1.6, abs=0.1)
    end = np.flatnonzero(ports[".contact"])[0] - 1
    felt = np.linalg.norm([ports[f".acceleration_{axis}"] - ports[f"/Probe.gravity_{axis}"] for axis in "xyz"], axis=0)
    masses = ports["/Tank.mass"]
    assert felt[1:end].sum() * 0.1 == pytest.approx(3040 * np.log(masses[0] / masses[end]), rel=3e-3)


def test_each_requirement_can_fail():
    assert statuses(run("descent-from-orbit", values=FLAWS)) == ["fail"] * 8
