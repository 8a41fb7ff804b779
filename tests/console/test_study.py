"""The study view."""

import random
import threading
from contextlib import asynccontextmanager
from unittest.mock import patch

import pytest
from msgspec.structs import replace
from textual.app import App

from console.console_pilot import SCREENS, SMALL, TINY, Operator
from console.emulator import Emulator
from luncosim_core.diagnostics import InputError, error
from luncosim_core.studies import Breakdown, GridPoint, Group, Points
from luncosim_tui.console.study.app import StudyApp
from luncosim_tui.console.study.histogram import histogram
from luncosim_tui.console.study.results import StudyResults
from luncosim_tui.console.terminal.abilities import Abilities
from sample_study import FUEL, LANDING, REPORT, SPEED, row_of


@asynccontextmanager
async def study(latest=lambda: REPORT, rows=row_of, size=SMALL, first_sight="worst is run 39", **abilities):
    terminal = Emulator()
    with (
        patch.object(App, "_display", lambda app, _, update: terminal.write(update.render_segments(app.console))),
        patch("luncosim_tui.console.study.results.REFRESH_S", 0.03),
        patch("luncosim_tui.console.terminal.frugal_app.REFRESH_S", 0.03),
    ):
        async with StudyApp(StudyResults(latest, rows), Abilities(**abilities)).run_test(size=size) as pilot:
            operator = Operator(pilot, terminal, None)
            await operator.sees(first_sight)
            yield operator


def drawn(spread, width=30, height=2):
    return ["".join(segment.text for segment in line) for line in histogram(spread, width, height)]


@pytest.mark.parametrize("screen", SCREENS)
async def test_a_requirement_shows_its_rate_margin_and_influences(screen):
    async with study(**SCREENS[screen]) as operator:
        await operator.sees(
            "FINISHED 40/40 runs search 2 faults 1 moves 1", "77.5% 62.5-87.7% -0.75 m/s", "lowers 3.8 m/s 139"
        )
        await operator.sees("31 of 40 pass, 8 fail, 1 error", "least -0.75, 5% -0.56, median 1.15", "/Lander.mass 1.00")
        await operator.sees(
            "L-1 passes at 131.499999 and does not pass at 131.500001", "verdicts moved: 1", "FAULT run 40"
        )
        assert operator.text.isascii() == (screen == "ascii")
        await operator.matches(f"study-{screen}")


@pytest.mark.parametrize(
    ("keys", "shown", "number"),
    [
        (["enter"], "/Lander.mass = 139", 39),
        (["down", "enter"], "/Lander:legs = stiff", 2),
        (["end"], "fault: engine.mo:12: Engine.thrust is not a number", 40),
        (["end", "up"], "/Lander.mass = 131", 31),
        (["1", "9", "backspace", "2"], "PASS L-1 2.05 <= 4 m/s", 12),
        (["/", "4", "0", "enter"], "/Lander.mass = 140", 40),
    ],
)
async def test_enter_on_a_run_gives_its_number(keys, shown, number):
    async with study(size=TINY) as operator:
        await operator.press(*keys)
        await operator.sees(shown, "enter")
        await operator.press("enter")
    assert operator.pilot.app.return_value == number


async def test_the_search_and_the_timing_check_have_pages():
    async with study() as operator:
        await operator.sees("Not drawn: 1 with no margin in m/s")
        await operator.press("down", "down")
        await operator.sees("41 131.499999 1e-07 pass", "42 131.500001 -1e-07 fail")
        await operator.press("down")
        await operator.sees("holds run 31, L-2: pass, margin 24 kg")


async def test_variants_and_grid_points_are_told_apart():
    groups = [Group("stiff", 20, 20, (0.83, 1), 0.5), Group("soft", 20, 11, (0.34, 0.75), -0.75)]
    finding = replace(LANDING, breakdowns=[Breakdown("legs", groups)])
    points = Points(2, 1, 0, [GridPoint(1, {"legs": "stiff"})])
    report = replace(REPORT, requirements=[finding], points=points, timing=None)
    async with study(lambda: report) as operator:
        await operator.sees("soft 11 of 20 55.0% 34.0-75.0% -0.75 m/s", "GRID 1 of 2 combinations")
        await operator.press("down")
        await operator.sees("run 1: legs = stiff")


async def test_a_study_that_is_only_a_search_opens_on_it():
    async with study(lambda: replace(REPORT, planned=1, runs=1), first_sight="SEARCH") as operator:
        await operator.sees("Varied /Lander.mass")


async def test_a_run_that_is_not_there_is_not_reopened():
    async with study() as operator:
        await operator.press("9", "1")
        await operator.sees("Run 91 has no result", without=["reopen"])
        await operator.press("enter", "escape", "?")
        await operator.sees("Below zero is a violation")
        await operator.press("q")
    assert operator.pilot.app.return_value is None


async def test_progress_is_followed_and_a_slow_read_holds_up_no_key():
    running = replace(REPORT, status="running", runs=10, requirements=[], remaining_s=150.2)
    reports, ended = [REPORT, running], threading.Event()

    def latest():
        assert len(reports) == 2 or ended.wait(20)
        return reports.pop()

    async with study(latest, first_sight="RUNNING 10/40 runs ███░░░░░░░░░ 3 min left") as operator:
        await operator.press("end")
        await operator.sees("Run 40")
        ended.set()
        await operator.sees("FINISHED", "L-2 fuelLeft", "/Lander.mass = 140", without=["min left"])


async def test_users_text_stays_text():
    odd = replace(LANDING, id="[bold]\x1b[2J", unit="\x1b[H", interval=None)
    async with study(lambda: replace(REPORT, name="a\nb", requirements=[odd]), size=(160, 48)) as operator:
        await operator.sees("a b FINISHED", r"[bold]\x1b[2J", r"Margin (\x1b[H)", "no random sample")


async def test_a_study_that_cannot_be_read_ends_the_view_with_the_reason():
    def latest():
        raise InputError(error("damaged", "the results are damaged"))

    results = StudyResults(latest, row_of)
    await results.keep_fresh(pytest.fail, float)
    assert str(results.problem) == "the results are damaged"


def test_zero_is_marked_wherever_the_margins_lie():
    *bars, axis, labels = drawn(replace(SPEED, edges=[-1, 0, 1, 2], counts=[1, 100, 50]))
    assert [line[4:] for line in bars] == ["      │██████      ", "▁▁▁▁▁▁│████████████"]
    assert (axis[4:], labels[4:]) == ("──────┴────────────", "-1    0           2")
    assert drawn(FUEL)[-1].split() == ["0", "20", "24.5"]
    assert drawn(replace(FUEL, edges=[-9, -8, -7, -6]))[-1].split() == ["-9", "-6", "0"]


def test_a_histogram_fits_and_keeps_violations_left_of_zero():
    chance = random.Random(9)
    for _ in range(200):
        first, bins, width = chance.randint(-90, 20), chance.randint(1, 80), chance.randint(58, 160)
        counts = [0] * bins
        counts[filled := chance.randrange(bins)] = 39
        bars, axis, labels = drawn(replace(SPEED, edges=[*range(first, first + bins + 1)], counts=counts), width, 1)
        assert max(map(len, (bars, axis, labels))) <= width
        assert labels[bars.index("│")] == "0"
        assert (bars.index("█") < axis.index("┴")) == (first + filled < 0)
