"""Missions whose ticks are long, and events whose lines are."""

from pathlib import Path

import pytest

from console.console_pilot import TINY, console
from console.fake_run import FakeRun
from luncosim_core.launch import Launch
from luncosim_core.readings import Event, LogLine, RunStatus
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.readers.playback import read_contents
from luncosim_runtime.control.session import Session
from luncosim_runtime.run.event_lines import line_of_event
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import set_up
from luncosim_tui.console.run.transport import change_rate
from twins import prim, write_twin

ORDER = 'uniform token[] xformOpOrder = ["xformOp:translate"]'
PATHS = {3: "/M/Lander/Antenna", 8: "/M/Rover/Antenna", 9: "/Ground"}


@pytest.mark.parametrize(("tick_s", "attended", "rate"), [(60, True, 200), (60, False, 1), (1, True, 1)])
def test_a_watched_run_starts_at_several_ticks_a_second(tmp_path, tick_s, attended, rate):
    twin = write_twin(tmp_path, prim("World", f"double lunco:physics:tick = {tick_s}", kind="PhysicsScene"))
    session = Session("", "")
    run = Run(set_up(Launch(str(twin), attended=attended)), lambda *_: None, lambda _: None)
    session.show(LiveRun(run))
    assert session.status().rate == rate
    session.mode.set_transport(None, 2)
    assert session.status().rate == 2
    run.close()


@pytest.mark.parametrize(("tick_s", "rate", "faster"), [(1 / 60, 1000, 1000), (60, 1000, 2000), (60, 3e5, 5e5)])
def test_longer_ticks_reach_higher_rates(tick_s, rate, faster):
    assert change_rate("+", tick_s, RunStatus("", "", "running", rate=rate)).rate == faster


@pytest.mark.parametrize(
    ("name", "source", "value", "text"),
    [
        ("link.aos", PATHS[3], "3-8", "link.aos Rover/Antenna"),
        ("link.los", PATHS[8], "3-8", "link.los Lander/Antenna"),
        ("COLLISION_START", PATHS[3], "3:9", "COLLISION_START Ground"),
        ("enter:pad", "/M/Pad", 8, "enter:pad Rover/Antenna"),
        ("link.aos", PATHS[3], "3-4", "link.aos 3-4"),
        ("count", PATHS[3], 8, "count 8"),
    ],
)
def test_a_line_names_the_other_party_and_leaves_other_numbers(name, source, value, text):
    assert line_of_event(Event(0, 0, name, source, "info", value), PATHS.get).text == text


async def test_a_narrow_log_keeps_an_event_s_value():
    texts = "OBJECTIVE_COMPLETE release", "OBJECTIVE_COMPLETE hibernate_at_dusk"
    async with console(FakeRun(log=[LogLine(1, "event", text, "/Mission/Policy") for text in texts])) as operator:
        await operator.sees("00:01.0 OBJECTIVE_COMPLETE release", "…ernate_at_dusk")


async def test_a_narrow_header_loses_nothing_to_a_high_rate_and_a_long_time():
    run = FakeRun(rate=5e5, achieved_rate=134878, time=1444380)
    async with console(run, TINY) as operator:
        await operator.sees("RUNNING 500000x T+16d17:13:00", "req 1/3", "(at 134878x)")


def test_a_collision_names_both_sides_live_and_in_the_record(tmp_path):
    solid = 'prepend apiSchemas = ["PhysicsCollisionAPI"]'
    ball = prim("Ball", kind="Sphere", meta=solid.replace("[", '["PhysicsRigidBodyAPI", '))
    floor = prim("Floor", "double3 xformOp:translate = (0, -2.5, 0)", ORDER, kind="Cube", meta=solid)
    twin, live = write_twin(tmp_path, prim("World", kind="PhysicsScene") + ball + floor), []
    run = Run(set_up(Launch(str(twin))), lambda *_: None, live.append)
    run.start()
    run.advance(60)
    recorded = read_contents(Path(run.close().record), lambda _: None).log.lines
    assert (
        (live[0].text, live[0].source) == (recorded[0].text, recorded[0].source) == ("COLLISION_START Floor", "/Ball")
    )
