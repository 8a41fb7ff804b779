import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual.events import Paste

from console.console_pilot import SCREENS, TINY, console
from console.fake_run import FakeRun, lander_rover
from console.test_run_control import burst
from luncosim_core import commands
from luncosim_core.commands.playback import SeekTime
from luncosim_core.commands.scenes import RestartScene, Rewind
from luncosim_core.durations import duration
from luncosim_core.readings import Decision, LogLine, RunStatus
from luncosim_tui.console.command_line.language import completions, meaning_of
from luncosim_tui.console.command_line.verbs import VERBS
from luncosim_tui.console.command_line.words import TypingError
from luncosim_tui.console.options import ConsoleOptions
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text.numbers import clock

ENGINE, SOC = "/Mission/Lander/Engine", "/Mission/Rover/Battery.soc"
HANDOVER = commands.Handover(
    {f"{ENGINE}.throttle": 0.25},
    [commands.Alarm(SOC, "warning", "< 0.3", 12.0, 0.28, True, shelved_by="day", shelved_until=400.0)],
    [LogLine(20.0, "note", "Throttle is pinned until the valve test ends", "day")],
    [Decision("route", "/Mission/Policy", "Which way?", ("ridge", "crater"), "ridge", 90.0)],
)


@pytest.fixture(autouse=True)
def fresh_history(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


def mirror():
    run = Mirror()
    run.describe(lander_rover())
    run.frame = type(run.frame)(RunStatus("", "", "running", time=100.0))
    return run


@pytest.mark.parametrize(
    ("line", "meaning"),
    [
        ("override Engine.throttle 0.5", commands.SetPort(ENGINE, "throttle", 0.5)),
        (" override  force_y  1e3 N ", commands.SetPort("/Mission/Lander", "force_y", 1000)),
        (f"release {ENGINE}.throttle", commands.ReleasePort(ENGINE, "throttle")),
        ("emit go 3", commands.EmitEvent("go", 3)),
        ("emit go two words", commands.EmitEvent("go", "two words")),
        ("until touchdown", commands.RunUntil(event="touchdown")),
        ("until +1.5m", commands.RunUntil(time=190)),
        ("until T+1:02:03.5", commands.RunUntil(time=3723.5)),
        ("restart /A.inputs:k = 2", RestartScene(values={"/A.inputs:k": "2"})),
        ("restart /A:tire=worn", RestartScene(variants={"/A:tire": "worn"})),
        ("rewind -1m", Rewind(time=40)),
        ("rewind touchdown", Rewind(event="touchdown")),
        ("note it's [b]fine", commands.AddNote("it's [b]fine")),
        ("shelve soc 2 h", commands.ShelveAlarm(SOC, 7200)),
        ("RunRhai code='1 + 2'", commands.RunRhai("1 + 2")),
        ("StepPhysics steps=3", commands.StepPhysics(3)),
    ],
)
def test_a_line_means_one_command(line, meaning):
    assert meaning_of(mirror(), line) == meaning


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("overide a 1", "did you mean override"),
        ("override throttle 1", "Guidance.throttle or Engine.throttle"),
        ("override Engine.throttle", "write override PORT VALUE"),
        ("override Engine.throttle nan", "not a number"),
        ("override Lander.force_y 1 kN", "own unit"),
        ("rate 0", "Expected `float` >="),
        ("StepPhysics step=3", "unknown field"),
        ("RunRhai code='1", "mend the quotes"),
    ],
)
def test_a_slip_is_explained(line, reason):
    with pytest.raises(TypingError, match=reason):
        meaning_of(mirror(), line)


@given(st.sampled_from([*VERBS, "SetPort", ""]), st.text(" =:.'/+-e19aT_é", max_size=12))
def test_no_line_breaks_the_console(verb, rest):
    run, line = mirror(), f"{verb} {rest}"
    assert all(isinstance(choice, str) for choice in completions(run, line))
    try:
        assert meaning_of(run, line)
    except TypingError as problem:
        assert str(problem)


@given(st.integers(0, 10**6))
def test_a_time_can_be_typed_as_the_header_shows_it(seconds):
    assert duration(clock(seconds)) == seconds


@pytest.mark.parametrize("screen", SCREENS)
async def test_a_hazardous_command_is_completed_then_asked_about_then_reported(screen):
    run = FakeRun(state="paused")
    async with console(run, **SCREENS[screen]) as operator:
        await operator.press(*":ov", "tab", *"Eng")
        await operator.sees(":override Eng_", "Engine.throttle Engine.supply")
        await operator.matches(f"command-{screen}")
        await operator.press("t", "backspace", "tab", "t", "tab", *"0.5", "enter")
        await operator.sees("name=throttle value=0.5", "becomes a what-if", "y send")
        assert run.commands == []
        await operator.press("y")
        await operator.sees("Accepted: SetPort", "at the next tick")
    assert run.commands == [commands.SetPort(ENGINE, "throttle", 0.5)]


async def test_any_other_key_declines_and_history_outlives_the_console():
    run = FakeRun()
    async with console(run) as operator:
        burst(operator, ":emit abort")
        await operator.press("enter", "enter")
        await operator.sees("Not sent")
        burst(operator, ":note quiet")
        await operator.press("enter")
        await operator.sees("Accepted: AddNote")
    assert run.commands == [commands.AddNote("quiet")]
    async with console(run) as operator:
        await operator.press(":", "up")
        await operator.sees(":note quiet_")
        await operator.press("ctrl+u", "e", "up")
        await operator.sees(":emit abort_")


async def test_pasted_text_is_never_keys_and_a_query_opens_its_reply():
    run = FakeRun()
    run.answers[commands.GetPort] = 42.5
    async with console(run) as operator:
        operator.pilot.app.post_message(Paste("q s"))
        await operator.press(":")
        operator.pilot.app.post_message(Paste("GetPort api_id=/A\nname=b\n"))
        await operator.sees(":GetPort api_id=/A name=b_")
        await operator.press("enter")
        await operator.sees("[GetPort]", "42.5")
    assert run.commands == []


@pytest.mark.parametrize("screen", SCREENS)
async def test_an_operator_who_attaches_is_told_what_the_shift_left(screen):
    run = FakeRun(state="paused", controller="day", overrides=1, decisions=1, what_if=True)
    run.answers[commands.GetHandover] = HANDOVER
    async with console(
        run, first_sight="Shift summary", seat=ConsoleOptions(operator="night", rejoining=True), **SCREENS[screen]
    ) as operator:
        await operator.sees("ctl day WHAT-IF OVR 1 DECIDE 1", "Engine.throttle = 0.25", "shelved by day until 06:40.0")
        await operator.sees("00:20.0 day: Throttle is pinned", "route: Which way? (ridge / crater; ridge at 01:30.0)")
        await operator.matches(f"summary-{screen}")
        await operator.press("escape")
        await operator.sees("Requirements")


async def test_nothing_urgent_falls_off_a_small_header():
    status = {"rate": 1000.0, "achieved_rate": 412.0, "slowest": "physics", "alarms": 3, "worst_alarm": "critical"}
    async with console(FakeRun(what_if=True, overrides=2, **status), TINY) as operator:
        await operator.sees("(at 412x)", "slowest: physics WHAT-IF OVR 2 CRITICAL 3", "req 1/3")


async def test_a_reader_is_offered_no_way_to_change_the_run():
    run = FakeRun()
    async with console(run, readonly=True) as operator:
        await operator.press("space", ".", "+")
        await operator.polls(2)
        await operator.sees("READ-ONLY", without=["space pause"])
    assert run.commands == []


async def test_the_scrubber_shows_and_moves_the_time():
    run = FakeRun(state="paused", time=50.0, recorded_time=200.0)
    async with console(run) as operator:
        await operator.sees("RECORD", "00:00.0 " + "═" * 15 + "●" + "─" * 46 + " 03:20.0")
        await operator.press("]", "{")
        await operator.until(lambda: len(run.commands) == 2)
    assert run.commands == [SeekTime(52), SeekTime(30)]
