"""The shipped mission, against closed forms and through the console."""

import math
from contextlib import closing

import numpy as np
import pytest

from console.console_pilot import LARGE, SMALL, console
from luncosim_core.commands import Exit
from luncosim_core.launch import Launch
from luncosim_core.registry import start_run
from missions.flights import nominal, ports_of, tick_of, with_status
from twins import run

GRAVITY = 1.62
TICK = 1 / 60


@pytest.fixture(scope="module")
def outcome():
    return nominal("lander-rover")


@pytest.fixture(scope="module")
def ports(outcome):
    return ports_of(outcome)


def test_it_lands_releases_the_rover_and_surveys_three_points(outcome, ports):
    story = [event for event in outcome.events if event.name.islower()]
    assert [event.name for event in story] == [
        *("touchdown", "engine_cutoff", "rover_released"),
        *("surveyed", "surveyed", "surveyed", "traverse_complete"),
    ]
    surveyed_at = [ports["Rover.position_x"][event.tick] for event in story if event.name == "surveyed"]
    assert surveyed_at == pytest.approx([8, 18, 31], abs=0.2)
    assert ports["Lander.position_x"][[0, -1]] == pytest.approx([-30, 0], abs=0.5)


@pytest.mark.parametrize(("variant", "hazard"), [("weak-battery", "low_battery"), ("steep-route", "steep_slope")])
def test_a_hazard_ends_in_the_safe_state_and_fails_the_traverse(variant, hazard):
    result = run("lander-rover", variants={"/Mission:scenario": variant})
    assert 0 < tick_of(result.events, "safe_state") - tick_of(result.events, hazard) < 3 / TICK
    assert with_status(result, "fail") == {"R-1"}
    assert result.what_if
    assert result.ports["/Mission/Rover.speed"] < 1e-3


def test_the_descent_obeys_the_rocket_equation(outcome, ports):
    flight = slice(0, tick_of(outcome.events, "touchdown") - 1)
    mass = ports["Lander/Tank.mass"][flight] + 130  # with the legs and the rover
    by_thrusters = ports["Lander/Thrusters.mass_flow"][flight].sum() * TICK
    ideal = 3040 * math.log(mass[0] / (mass[-1] + by_thrusters))
    # What the engine gave is the change of velocity, less what gravity gave.
    velocity = np.array([ports["Lander.velocity_x"][flight], ports["Lander.velocity_y"][flight]])
    felt = np.hypot(*(np.diff(velocity) + np.array([[0], [GRAVITY * TICK]]))).sum()
    assert felt == pytest.approx(ideal, rel=0.01)


def test_the_legs_carry_the_lander_by_hookes_law(ports):
    stroke = ports["Lander/LeftLeg/Strut.displacement"][-1] + ports["Lander/RightLeg/Strut.displacement"][-1]
    assert 8000 * stroke == pytest.approx(ports["Lander/Tank.mass"][-1] * GRAVITY, rel=0.005)


def test_the_battery_pays_for_every_load(ports):
    first, last = ports["Rover/Power/Battery.charge"][[0, -1]]
    drawn = 7 * 3600 * (first - last) * (24 + 8 * (first + last) / 2)
    in_cells = 0.15 * (ports["Rover/Power/Battery.p.i"][1:] ** 2).sum() * TICK
    motors = sum(ports[f"Rover/{wheel}Wheel/Motor.power"].sum() for wheel in ("Front", "Rear")) * TICK
    sunlight = 0.25 * 0.28 * 1361 * 0.15
    assert drawn == pytest.approx((35 - sunlight) * 150 + 25 * 3 * 5 + motors + in_cells, rel=2e-3)


def test_the_rover_keeps_the_heat_that_it_does_not_radiate(ports):
    capacities = {"Chassis": 20000, "FrontWinding": 60, "RearWinding": 60}
    kept = sum(each * (ports[f"Rover/Thermal/{name}.temperature"][-1] - 293.15) for name, each in capacities.items())
    windings = sum(ports[f"Rover/{wheel}Wheel/Motor.heat"].sum() for wheel in ("Front", "Rear")) * TICK
    radiated = ports["Rover/Thermal/Radiator.heat"][1:].sum() * TICK
    assert kept + radiated == pytest.approx(35 * 150 + windings, rel=1e-4)


def test_the_motors_pay_for_the_climb_and_the_soil(outcome, ports):
    drive = slice(tick_of(outcome.events, "rover_released") + 180, None)
    work = sum(
        -(ports[f"Rover/{wheel}Wheel/Motor.drive_torque"] * ports[f"Rover/{wheel}Wheel.angvel_z"])[drive].sum() * TICK
        for wheel in ("Front", "Rear")
    )
    climb, distance = (np.diff(ports[f"Rover.position_{axis}"][drive][[0, -1]])[0] for axis in "yx")
    assert work == pytest.approx(100 * GRAVITY * (climb + 0.15 * distance), rel=0.03)


def test_wheel_load_sets_the_current_on_the_ridge(ports):
    climbing = (ports["Rover.position_x"] > 13) & (ports["Rover.position_x"] < 15)
    slope = math.atan((1.4 - 0.35) / 6)
    torque = 100 * GRAVITY * (math.sin(slope) + 0.15 * math.cos(slope)) * 0.2
    current = sum(ports[f"Rover/{wheel}Wheel/Motor.current"][climbing].mean() for wheel in ("Front", "Rear"))
    assert current == pytest.approx(torque / (100 * 0.6 * 0.04), rel=0.02)


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_the_console_flies_it_with_all_four_panes_live(size):
    _, client = start_run(Launch("lander-rover", attended=True))
    with closing(client):
        try:
            async with console(client, size, first_sight="lander-rover") as operator:
                await operator.sees("RUNNING", "Graph", "Ports", "Events", "softLanding", "Guidance.altitude")
                await operator.press("space")
                await operator.sees("PAUSED")
                paused = operator.text
                await operator.press(".")
                await operator.until(lambda: operator.text != paused)
                await operator.press("space", *"+" * 9)
                await operator.sees("FINISHED", "T+02:30.0", "traverse_complete", "req 9/11", "PASS* L-1", "468.4 kg")
        finally:
            client.call(Exit())
