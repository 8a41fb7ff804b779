import pytest

from luncosim_core.commands import CommandError
from luncosim_core.commands.catalogue import command_types
from luncosim_core.launch import Launch
from luncosim_runtime.control.handlers import TABLE, from_outside
from luncosim_runtime.control.jobs.headless import open_run
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.session import Session
from luncosim_runtime.run.setup import set_up
from twins import prim, program, write_twin

SCENE = prim("Box", "float inputs:level = 1", program("Policy", "policy.rhai"))
POLICY = """
    fn on_tick(me) { if sim_tick() % 1000 == 999 { emit("lap"); } }
    fn on_event(me, evt) { if evt.name == "poke" { set(me, "level", evt.value); } }
"""


class Paced:
    def __init__(self, folder):
        write_twin(folder, SCENE, {"policy.rhai": POLICY})
        self.wall = 0.0
        self.session = Session("test", "test")
        self.run = open_run(set_up(Launch(str(folder), until=100)))
        self.session.show(LiveRun(self.run, now=lambda: self.wall))
        self.session.mode.work()

    def wait(self, seconds, wakes=20):
        for _ in range(wakes):
            self.wall += seconds / wakes
            self.session.mode.work()

    def send(self, name, /, **parameters):
        reply = from_outside(self.session, name, parameters, "test")
        self.session.mode.work()
        return reply


@pytest.fixture
def paced(tmp_path):
    paced = Paced(tmp_path)
    yield paced
    paced.run.close()


@pytest.mark.parametrize("rate", [0.1, 1, 10])
def test_mission_time_follows_the_wall_clock_at_the_rate(paced, rate):
    paced.send("SetTimeTransport", rate=rate)
    paced.wait(5, wakes=100)
    assert paced.run.clock.tick == pytest.approx(300 * rate, abs=1)
    assert paced.session.status().achieved_rate == pytest.approx(rate, rel=0.06)


def test_a_pause_owes_no_time(paced):
    paced.wait(1)
    paced.send("SetTimeTransport", playing=False)
    paced.wait(30)
    assert paced.session.mode.work() is None
    paced.send("SetTimeTransport", playing=True)
    paced.wait(1)
    assert paced.run.clock.tick == pytest.approx(120, abs=1)


def test_a_suspend_is_not_raced_through(paced):
    paced.wait(3600, wakes=1)
    assert paced.run.clock.time < 1


def test_steps_are_exact_and_leave_the_run_paused(paced):
    paced.send("StepPhysics", steps=7)
    paced.wait(2)
    assert (paced.run.clock.tick, paced.session.state) == (7, "paused")


def test_it_pauses_on_its_last_tick_and_can_go_on(paced):
    paced.send("SetTimeTransport", rate=1000)
    paced.wait(1)
    assert (paced.run.clock.tick, paced.session.state) == (6000, "finished")
    paced.send("SetTimeTransport", playing=True, rate=1)
    paced.wait(1)
    assert paced.session.state == "running"
    assert paced.run.clock.tick == pytest.approx(6060, abs=1)


def test_a_scripts_pause_does_not_slow_the_run_that_follows(paced):
    paced.run.simulation.master.interrupted = True
    paced.send("SetTimeTransport", rate=10)
    paced.wait(1)
    assert paced.run.clock.tick == pytest.approx(600, abs=1)


@pytest.mark.parametrize(
    ("goal", "tick"),
    [({"time": 20.5}, 1230), ({"event": "lap"}, 999), ({"event": "lap", "time": 2}, 120), ({"time": 101}, 6060)],
)
def test_it_runs_to_a_goal_without_waiting_and_pauses_on_its_tick(paced, goal, tick):
    paced.send("RunUntil", **goal)
    paced.wait(0.01)
    assert (paced.run.clock.tick, paced.session.state, paced.run.what_if) == (tick, "paused", False)
    paced.send("SetTimeTransport", playing=True)
    paced.wait(1)
    assert paced.run.clock.tick == pytest.approx(tick + 60, abs=1)


def test_an_event_that_never_comes_leaves_the_run_at_its_end(paced):
    paced.run.last_tick = 500
    paced.send("RunUntil", event="lap")
    assert (paced.run.clock.tick, paced.session.state) == (500, "finished")


@pytest.mark.parametrize(
    ("goal", "reason"), [({}, "needs a time"), ({"time": 0}, "already at"), ({"event": "lab"}, "did you mean lap")]
)
def test_a_goal_that_cannot_be_reached_is_refused(paced, goal, reason):
    with pytest.raises(CommandError, match=reason):
        paced.send("RunUntil", **goal)


def test_scripts_hear_an_operators_event_and_the_run_is_a_what_if(paced):
    paced.send("EmitEvent", name="poke", value=7.5)
    paced.wait(0.1)
    assert paced.send("GetPort", api_id="/Box", name="level") == 7.5
    assert paced.run.what_if


def test_the_handover_has_the_overrides_and_the_notes(paced):
    paced.send("AddNote", text="level is pinned for the test")
    assert not paced.run.what_if
    paced.send("SetPort", api_id="/Box", name="level", value=3)
    paced.wait(0.1)
    handover = paced.send("GetHandover")
    assert handover.overrides == {"/Box.level": 3}
    assert [(note.text, note.source) for note in handover.notes] == [("level is pinned for the test", "test")]


def test_a_lagging_run_names_its_slowest_participant_until_it_keeps_up(paced):
    for _ in range(3):
        paced.wait(2, wakes=1)
    assert paced.session.status().slowest == "/Box/Policy"
    paced.wait(3, wakes=100)
    assert paced.session.status().slowest == ""


def test_every_command_can_be_typed_and_has_a_handler():
    assert command_types().keys() == TABLE.keys()
