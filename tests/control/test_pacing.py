import pytest

from luncosim_core.launch import Launch
from luncosim_runtime.control.headless import open_run
from luncosim_runtime.control.pacing import Pacer
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import from_outside
from luncosim_runtime.run.setup import set_up
from twins import write_twin


class Paced:
    def __init__(self, folder):
        write_twin(folder, 'def Scope "Box"\n{\n    float inputs:level = 1\n}\n')
        self.wall = 0.0
        self.session = Session("test", "test")
        self.session.loaded = self.run = open_run(set_up(Launch(str(folder), until=100)))
        self.pacer = Pacer(self.session, self.run, lambda: self.wall)
        self.pacer.work()

    def wait(self, seconds, wakes=20):
        for _ in range(wakes):
            self.wall += seconds / wakes
            self.pacer.work()

    def send(self, name, **parameters):
        reply = from_outside(self.session, name, parameters, "test")
        self.pacer.work()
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
    assert paced.pacer.work() is None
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
