"""The alarms view and the events view."""

import pytest
from msgspec.structs import replace

from console.console_pilot import SCREENS, TINY, console
from console.fake_run import LOG, FakeRun
from luncosim_core.commands import FindInLog
from luncosim_core.commands.alarms import AcknowledgeAlarm, Alarm, Limits, ListAlarms, ListLimits, ShelveAlarm
from luncosim_core.commands.log import IsLogSearched
from luncosim_core.readings import LogLine
from luncosim_runtime.control.readers.log import Log

SOC, CURRENT, LEVEL = "/Mission/Rover/Battery.soc", "/Mission/Rover/FrontMotor.current", "/Mission/Lander/Tank.level"
ALARMS = [
    Alarm(CURRENT, "critical", "> 12 A", 40.1, 14.25, True),
    Alarm(SOC, "warning", "< 0.3", 35, 0.28, False),
    Alarm("/Mission/Rover/Battery.voltage", "warning", "< 26 V", 36, 25.5, True, "day"),
    Alarm(LEVEL, "warning", "< 0.1", 20, 0.07, True, shelved_by="night", shelved_until=320),
]
LINES = [
    *LOG,
    LogLine(34, "event", "wheel_slip", "/Mission/Rover", "debug"),
    LogLine(35, "alarm", "ALARM Battery.soc < 0.3", SOC, "warning"),
    LogLine(36, "command", "ReleasePort", "day"),
    LogLine(37, "note", "watch the front motor", "night"),
    LogLine(40.1, "alarm", "CRITICAL FrontMotor.current > 12 A", CURRENT, "critical"),
    LogLine(41, "alarm", f"ACKNOWLEDGED {SOC}", "day"),
]
every_screen = pytest.mark.parametrize("screen", SCREENS)


class AlarmedRun(FakeRun):
    def __init__(self, alarms=ALARMS):
        super().__init__(state="paused", log=LINES, tick=2700, time=45.0)
        self.answers = {ListAlarms: alarms, ListLimits: {SOC: Limits(warning_low=0.3)}}
        self.searched = True
        self.real_log = Log()
        for line in LINES:
            self.real_log.lines.append(line)

    def call(self, command):
        if isinstance(command, IsLogSearched):
            return self.searched or (None if command.wait else False)
        if isinstance(command, FindInLog):
            return self.real_log.position_at(command.time, command.log_filter, command.log_severity)
        return super().call(command)

    def _frame(self, watch):
        self.log = list(self.real_log.matching(watch.log_filter, watch.log_severity)) if self.searched else []
        return super()._frame(replace(watch, log_filter=""))


@every_screen
async def test_each_alarm_shows_its_level_and_state_in_words(screen):
    async with console(AlarmedRun(), **SCREENS[screen]) as operator:
        await operator.press("7")
        await operator.sees(
            "Alarms (2 to acknowledge)",
            "CRIT ACTIVE FrontMotor.current > 12 A",
            "14.25 00:40.1",
            "WARN LATCHED Battery.soc < 0.3",
            "acked day",
            "shelved to 05:20.0",
        )
        await operator.matches(f"alarms-{screen}")


async def test_the_cursor_keeps_to_its_alarm_and_the_keys_act_on_that():
    run = AlarmedRun(ALARMS[1:])
    async with console(run, TINY) as operator:
        await operator.press("7")
        await operator.sees("LATCHED")
        run.answers[ListAlarms] = ALARMS
        run.advance(1)
        await operator.sees("CRIT ACTIVE")
        await operator.press("a", "end", "s", "A")
        await operator.until(lambda: len(run.commands) == 3)
        assert run.commands == [AcknowledgeAlarm(SOC), ShelveAlarm(LEVEL, 0), AcknowledgeAlarm()]
        await operator.press("home", "s")
        await operator.sees("current", "shelve")
        await operator.press(*"90", "enter")
        await operator.until(lambda: run.commands[-1] == ShelveAlarm(CURRENT, 90))
        await operator.press("t")
        await operator.until(lambda: run.watches[-1].at == 40.1)


async def test_acknowledging_all_leaves_what_a_filter_hides():
    run = AlarmedRun()
    async with console(run) as operator:
        await operator.press("7", "/", *"battery", "enter")
        await operator.sees("Battery.soc", without=["FrontMotor"])
        await operator.press("A")
        await operator.polls(3)
        assert run.commands == [AcknowledgeAlarm(SOC)]


async def test_a_read_only_console_cannot_act_on_alarms():
    run = AlarmedRun()
    async with console(run, readonly=True) as operator:
        await operator.press("7")
        await operator.sees("CRIT ACTIVE")
        await operator.press("a", "A", "end", "s")
        await operator.polls(3)
        assert not run.commands


@pytest.mark.parametrize(("limits", "said"), [({}, "No port has limits"), ({SOC: Limits(1)}, "No alarms; 1 port has")])
async def test_quiet_is_told_apart_from_unwatched(limits, said):
    run = AlarmedRun([])
    run.answers[ListLimits] = limits
    async with console(run) as operator:
        await operator.press("7")
        await operator.sees(said)


@every_screen
async def test_the_log_shows_alarms_notes_and_senders(screen):
    async with console(AlarmedRun(), **SCREENS[screen]) as operator:
        await operator.press("4")
        await operator.sees("alarm ALARM Battery.soc < 0.3", "day> ReleasePort", "NOTE night: watch the front motor")
        await operator.sees("alarm day> ACKNOWLEDGED")
        await operator.matches(f"events-{screen}")


async def test_the_severity_filter_keeps_the_place_in_time_that_the_ports_then_show():
    run = AlarmedRun()
    async with console(run) as operator:
        await operator.press("4")
        await operator.sees("wheel_slip")
        await operator.press("up", "up", "v")
        await operator.sees("Events ≥ info", "touchdown", without=["wheel_slip"])
        await operator.press("v")
        await operator.sees("Events ≥ warning", "ALARM Battery.soc", without=["touchdown", "ReleasePort"])
        await operator.polls(3)
        await operator.press("t")
        await operator.until(lambda: run.watches[-1].at == 35)


async def test_a_search_that_goes_on_does_not_say_that_nothing_matches():
    run = AlarmedRun()
    async with console(run) as operator:
        run.searched = False
        await operator.press("4", "/", *"slip", "enter")
        await operator.sees("searching", without=["Nothing matches"])
        run.searched = True
        await operator.sees("wheel_slip", without=["searching"])
