"""Control, seats and the log of commands, on a clock that the test moves."""

from functools import partial
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from luncosim_core.client import Request
from luncosim_core.launch import Launch
from luncosim_runtime.control.handlers import from_script
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.server.command_log import BURST_LINES, BURST_S
from luncosim_runtime.control.server.requests import OWNER, RequestHandler
from luncosim_runtime.control.server.seats import CONTROL_KEPT_S, MOST_SEATS, SEAT_KEPT_S
from luncosim_runtime.control.session import Session
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import set_up
from twins import prim, program, write_twin

DAY, NIGHT = f"{OWNER} (day)", f"{OWNER} (night)"
SCENE = prim("Tap", "double outputs:rate = 2") + program("Policy", "policy.rhai")


class Room:
    def __init__(self, twin):
        self.session, self.log = Session("test", "test", cannot_restart=""), []
        self.run = Run(set_up(Launch(str(twin))), partial(from_script, self.session), self.log.append)
        self.session.show(LiveRun(self.run))
        self.run.start()
        self.now, self.timers = 0.0, []
        self.desk = RequestHandler(self.session, self.later)

    def later(self, seconds, act):
        timer = SimpleNamespace(due=self.now + seconds, act=act)
        timer.cancel = lambda: setattr(timer, "act", lambda: None)
        self.timers.append(timer)
        return timer

    def wait(self, seconds):
        self.now += seconds
        for timer in sorted(self.timers, key=lambda timer: timer.due):
            if timer.due <= self.now:
                timer.act()
                timer.cancel()

    def client(self, account=OWNER, connection=None, **who):
        def ask(command="Ping", sequence=0, overdue=False, **params):
            request = replace(Request(command, params, **who), sequence=sequence, overdue=overdue)
            return self.desk.respond(request, account, connection or ask)

        return ask

    def console(self, name, **options):
        ask = self.client(operator=name, seat=name or "seat", **options)
        assert not ask().error
        return ask

    def lines(self):
        return [(line.source, line.text) for line in self.log if line.kind == "command"]


@pytest.fixture
def room(tmp_path):
    room = Room(write_twin(tmp_path, SCENE, {"policy.rhai": "fn on_start(me) { this.count = 0; }"}))
    yield room
    room.run.close()


def test_the_first_console_holds_control_and_others_are_refused_with_its_name(room):
    watcher, day, night = room.console("watch", readonly=True), room.console("day"), room.console("night")
    assert room.session.controller == DAY
    for command in ("StepPhysics", "Exit", "TakeControl", "GiveUpControl"):
        assert f"{DAY} holds control" in night(command).error
    assert f"{DAY} holds control" in night("RunRhai", code="this.count = 1").error
    assert night("RunRhai", code="this.count").data.value == 0
    assert "read-only" in watcher("TakeControl", force=True).error
    assert "read-only" in watcher("AddNote", text="seen").error
    assert not night("AddNote", text="seen").error
    assert (room.run.clock.tick, room.session.leaving, room.run.what_if) == (0, False, False)
    assert not night("TakeControl", force=True).error
    assert NIGHT in day("StepPhysics").error
    assert not night("GiveUpControl").error
    assert day("StepPhysics").data.tick == 1


def test_scripts_with_no_name_act_for_their_account(room):
    room.console("")
    for door in ("", "http", "mcp", "python"):
        assert not room.client(sender=door)("StepPhysics").error
    assert room.client(operator="night")("StepPhysics").error_code == 403
    assert room.client("visitor")("StepPhysics").error_code == 403
    assert room.run.clock.tick == 4


def test_a_name_does_not_make_another_account_the_holder(room):
    room.console("day")
    assert room.client("visitor", operator="day", seat="day")("StepPhysics").error_code == 403
    assert room.lines()[-1][0] == "visitor (day)"
    assert "cannot be a name" in room.client(operator="a) \x1b[2J")().error


def test_control_is_freed_when_its_holders_last_console_leaves(room):
    first, second = room.console("day"), room.client(operator="day", seat="second")
    second()
    room.desk.seats.hang_up(first)
    assert room.session.controller == DAY
    room.desk.seats.hang_up(second)
    assert (room.session.controller, len(room.desk.seats)) == ("", 0)


def test_a_dropped_link_keeps_control_briefly_and_its_seat_longer(room):
    day = room.console("day", roams=True)
    room.desk.seats.hang_up(day)
    room.wait(CONTROL_KEPT_S - 1)
    assert room.session.controller == DAY
    room.wait(1)
    assert (room.session.controller, len(room.desk.seats)) == ("", 1)
    day()
    room.wait(SEAT_KEPT_S)
    assert room.session.controller == DAY
    room.desk.seats.hang_up(day)
    room.wait(CONTROL_KEPT_S)
    room.console("night")
    assert NIGHT in day("StepPhysics").error
    room.desk.seats.hang_up(day)
    room.wait(SEAT_KEPT_S)
    assert (room.session.controller, len(room.desk.seats)) == (NIGHT, 1)


def test_a_script_keeps_control_only_while_it_keeps_speaking(room):
    script = room.client(operator="night")
    script("TakeControl")
    for _ in range(3):
        room.wait(CONTROL_KEPT_S - 1)
        assert script("GetStatus").data.controller == NIGHT
    room.wait(CONTROL_KEPT_S)
    assert room.session.controller == ""


def test_a_scripts_lease_does_not_cut_short_a_consoles_control(room):
    room.client(operator="day")("TakeControl")
    day = room.console("day", roams=True)
    room.desk.seats.hang_up(day)
    room.wait(CONTROL_KEPT_S - 1)
    day()
    room.wait(SEAT_KEPT_S)
    assert room.session.controller == DAY


def test_a_numbered_command_applies_once_and_never_late(room):
    day, again = room.console("day", roams=True), room.console("day", roams=True)
    answer = day("StepPhysics", 1)
    assert again("StepPhysics", 1) == again("StepPhysics", 1, overdue=True) == answer
    assert "not applied" in again("StepPhysics", 2, overdue=True).error
    assert "not applied" in day("StepPhysics", 2).error  # the first copy, held up in the network
    assert "overtaken" in day("StepPhysics", 1).error
    assert "look in the log" in room.client(operator="day", seat="forgotten")("StepPhysics", 9, overdue=True).error
    assert room.run.clock.tick == 1


def test_seats_are_bounded(room):
    answers = [room.client(seat=str(number), roams=True)() for number in range(MOST_SEATS + 1)]
    assert [answer.error_code for answer in answers] == [0] * MOST_SEATS + [429]


@pytest.mark.parametrize("text", ["../secret.rhai", "@a.fmu@", "print(1)", "('a', 'b')"])
def test_a_guest_may_restart_with_numbers_but_not_with_text(room, text):
    guest = room.client("visitor")
    assert "only the run's owner" in guest("RestartScene", values={"/Policy.info:sourceAsset": text}).error
    assert not guest("RestartScene", values={"/Tap.outputs:rate": "-1.5e3"}).error


def test_each_command_is_logged_with_its_sender_and_result(room):
    day, night = room.console("day"), room.console("night")
    day("SetTimeTransport", playing=False)
    day("SetTimeTransport", playing=True, rate=5)
    day("GetStatus")
    night("StepPhysics", steps=3)
    day("SetTimeTransport", rate=0)
    lines = room.lines()
    assert lines[:3] == [(DAY, "took control on attaching"), (DAY, "pause: accepted"), (DAY, "play, rate 5x: accepted")]
    assert lines[3][0] == NIGHT and lines[3][1].startswith(f"step 3: refused: {DAY} holds control")
    assert lines[4][1].startswith("SetTimeTransport: refused") and len(lines) == 5


def test_a_burst_of_commands_is_counted(room):
    script = room.client()
    for _ in range(100):
        script("StepPhysics")
    room.wait(BURST_S)
    assert [text for _, text in room.lines()] == ["step: accepted", "step: accepted, 99 more times"]
    for rate in range(1, 101):
        script("SetTimeTransport", rate=rate)
    script("Exit")
    assert [text for _, text in room.lines()][2 + BURST_LINES :] == [
        f"rate 100x: accepted, after {99 - BURST_LINES} more of its kind",
        "stop the run: accepted",
    ]
