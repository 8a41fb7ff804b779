"""The views that have no file of tests about their whole screen."""

import pytest

from console.console_pilot import SCREENS, console
from console.fake_run import FakeRun, lander_rover
from luncosim_core.commands.scenes import RestartScene
from luncosim_core.diagnostics import Diagnostic
from luncosim_core.readings import WireInfo

pytestmark = pytest.mark.parametrize("screen", SCREENS)


async def test_the_overview(screen):
    async with console(FakeRun(state="paused", time=41.3, tick=2478), **SCREENS[screen]) as operator:
        await operator.sees("PAUSED 1x T+00:41.3 #2478", "[Graph]", "Ports", "touchdown", "PASS L-1", "19.56 m/s")
        await operator.matches(f"overview-{screen}")


async def test_the_requirements(screen):
    async with console(FakeRun(state="paused"), **SCREENS[screen]) as operator:
        await operator.press("5")
        await operator.sees("[Requirements]", "PASS L-1 softLanding 0.82 <= 1.5 m/s", "NONE R-4 dustCover no case")
        await operator.matches(f"requirements-{screen}")


async def test_a_record(screen):
    async with console(
        FakeRun(state="paused", time=50.0, tick=3000, recorded_time=200.0), **SCREENS[screen]
    ) as operator:
        await operator.sees("RECORD 1x T+00:50.0", "03:20.0", "[/] scrub", "touchdown")
        await operator.matches(f"record-{screen}")


async def test_a_refused_scene_shows_its_problems_over_its_broken_wires_and_reloads(screen):
    description, reason = lander_rover(), "Battery has no output volts"
    description.wires.append(WireInfo("/Mission/Rover/Battery.volts", "/Mission/Rover/Drive.speed", problem=reason))
    run = FakeRun(description, "refused", diagnostics=[Diagnostic("error", "missing-port", reason, "rover.usda", 12)])
    async with console(run, first_sight="REFUSED", **SCREENS[screen]) as operator:
        await operator.sees("rover.usda:12", "Graph", "volts", "r reload")
        await operator.matches(f"refused-{screen}")
        await operator.press("r")
        await operator.until(lambda: run.commands == [RestartScene()])
