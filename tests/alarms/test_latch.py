"""Alarms on a port that a script drives through given values, at ten ticks a second."""

import math
import random
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from luncosim_core.commands import CommandError
from luncosim_core.commands.alarms import Alarm, Limits
from luncosim_core.launch import Launch
from luncosim_runtime.control.handlers import from_outside, from_script
from luncosim_runtime.control.jobs.headless import run_scene
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.modes.open_record import OpenRecord
from luncosim_runtime.control.readers.playback import Playback, read_contents
from luncosim_runtime.control.session import Session
from luncosim_runtime.cosim import tape
from luncosim_runtime.cosim.traces import Curve
from luncosim_runtime.record.curves import during
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import set_up
from twins import prim, program, ticking, write_twin

PORT = "/Motor.temp"
LIMITS = {"criticalLow": -20, "warningLow": -10, "warningHigh": 10, "criticalHigh": 20}
ROOT = Path(__file__).parents[2]


class Bench:
    """The values repeat, one a tick. `between` gives others, by fractions of a tick."""

    def __init__(self, folder, values, limits, between):
        authored = [f"double lunco:limit:{key}:temp = {value}" for key, value in limits.items()]
        port = 'double inputs:temp = 0 (customData = {string unit = "K"})'
        script = f"""fn on_start(me) {{ this.values = {[float(value) for value in values]}; }}
            fn on_tick(me) {{ set(me, "temp", this.values[sim_tick() % {len(values)}]); }}"""
        write_twin(folder, ticking(0.1) + prim("Motor", port, *authored, program("S", "s.rhai")), {"s.rhai": script})
        self.session, self.log = Session("test", "test"), []
        self.run = Run(set_up(Launch(str(folder))), partial(from_script, self.session), self.log.append)
        self.session.show(LiveRun(self.run))
        if between:
            self._curve = Curve(*np.array(sorted(between.items()), float).T)
            self._slot = [port.info.name for port in self.run.setup.assembly.ports].index(PORT)
            consumers = self.run.simulation.master.tape.consumers
            consumers[:] = [partial(self._with_curve, consume) for consume in consumers]
        self.run.start()
        self.outcome = None

    def _with_curve(self, consume, ticks, rows, events, _curves):
        curve = during(self._curve, ticks[0], ticks[-1] + 1)
        consume(ticks, rows, events, {self._slot: curve} if len(curve.ticks) else {})

    def send(self, name, sender="day", **parameters):
        return from_outside(self.session, name, parameters, sender)

    def at(self, tick):
        self.run.advance(tick - self.run.clock.tick)
        assert not self.run.fault
        return self.send("ListAlarms")

    @property
    def said(self):
        return [(line.time, line.text.replace(" Motor.temp", "")) for line in self.log if line.kind == "alarm"]

    @property
    def totals(self):
        status = self.session.status()
        return status.alarms, status.worst_alarm

    def close(self):
        self.outcome = self.outcome or self.run.close()
        return self.outcome


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(tape, "MOST_HELD_S", math.inf)
    made = []

    def make(values, limits=LIMITS, between=None):
        made.append(Bench(tmp_path / str(len(made)), values, limits, between))
        return made[-1]

    yield make
    for each in made:
        each.close()


def test_one_tick_beyond_a_limit_latches_until_it_is_acknowledged(bench):
    motor = bench([0] * 7 + [11] + [10] * 92)
    assert motor.at(99) == [Alarm(PORT, "warning", "> 10 K", 0.7, 11, active=False)]
    assert motor.totals == (1, "warning")
    motor.send("AcknowledgeAlarm", "night")
    assert (motor.at(99), motor.totals) == ([], (0, None))
    assert motor.said == [
        (0.7, "ALARM > 10 K"),
        (1.7, "NORMAL for 1 s"),
        (9.9, f"ACKNOWLEDGED {PORT}"),
        (9.9, "CLEARED"),
    ]
    assert motor.log[2].source == "night"
    assert not motor.close().what_if


def test_an_excursion_between_two_ticks_latches_with_its_worst_value(bench):
    motor = bench([0], between={6.4: 0, 6.42: 11, 6.45: 23.5, 6.5: 0})
    assert motor.at(6) == []
    assert motor.at(7) == motor.at(30) == [Alarm(PORT, "critical", "> 20 K", 0.7, 23.5, active=False)]
    assert motor.said == [(0.7, "CRITICAL > 20 K"), (1.7, "NORMAL for 1 s")]


def test_a_held_port_is_judged_by_its_true_value_and_returns_only_at_a_tick(bench):
    motor = bench([0], {"warningLow": -10}, {1: -11, 1.5: 50, 2: -12, 2.5: -13, 3: -5})
    motor.at(1)
    motor.send("AcknowledgeAlarm")
    assert motor.at(2) == [Alarm(PORT, "warning", "< -10 K", 0.1, -12, True, "day")]
    assert motor.at(3) == []
    assert [text.split()[0] for _, text in motor.said] == ["ALARM", "ACKNOWLEDGED", "CLEARED"]


def test_an_acknowledged_alarm_comes_back_when_it_gets_worse_and_clears_within_limits(bench):
    motor = bench([0, -11, -12, -25, -30, -15, 0])
    motor.at(1)
    motor.send("AcknowledgeAlarm", port=PORT)
    assert (motor.at(2), motor.totals) == ([Alarm(PORT, "warning", "< -10 K", 0.1, -12, True, "day")], (1, None))
    assert (motor.at(5), motor.totals) == ([Alarm(PORT, "critical", "< -20 K", 0.1, -30, True)], (1, "critical"))
    motor.send("AcknowledgeAlarm")
    assert motor.at(6) == []
    assert [line.severity for line in motor.log] == ["warning", "info", "critical", "info", "info"]


def test_an_acknowledgement_does_not_cover_the_other_side(bench):
    motor = bench([0, 25, -11])
    motor.at(1)
    motor.send("AcknowledgeAlarm")
    assert motor.at(2) == [Alarm(PORT, "warning", "< -10 K", 0.2, -11, True)]


def test_a_shelved_alarm_is_silent_until_its_time_is_up(bench):
    motor = bench([0, 11])
    motor.at(1)
    motor.send("ShelveAlarm", "night", port=PORT, seconds=5)
    (alarm,) = motor.at(50)
    assert (alarm.shelved_by, alarm.shelved_until, motor.totals) == ("night", 5.1, (0, None))
    (alarm,) = motor.at(80)
    assert (alarm.shelved_by, motor.totals) == ("", (1, "warning"))
    assert motor.said == [(0.1, "ALARM > 10 K"), (0.1, f"SHELVED {PORT} for 5 s"), (5.1, "UNSHELVED")]


def test_a_shelf_ends_on_request_or_when_the_alarm_gets_worse(bench):
    motor = bench([0, 11, 11, 21])
    motor.at(1)
    motor.send("ShelveAlarm", port=PORT)
    motor.send("ShelveAlarm", port=PORT, seconds=0)
    assert motor.totals == (1, "warning")
    motor.send("ShelveAlarm", port=PORT)
    assert (motor.at(3)[0].shelved_by, motor.totals) == ("", (1, "critical"))


@pytest.mark.parametrize(
    ("name", "parameters", "said"),
    [
        ("AcknowledgeAlarm", {"port": "/Motor.tmp"}, f"did you mean {PORT}"),
        ("ShelveAlarm", {"port": PORT}, "has no alarm now"),
        ("ShelveAlarm", {"port": PORT, "seconds": math.inf}, "seconds"),
        ("ShelveAlarm", {"port": PORT, "seconds": math.nan}, "seconds"),
    ],
)
def test_a_command_that_names_no_alarm_is_refused(bench, name, parameters, said):
    with pytest.raises(CommandError, match=said):
        bench([0]).send(name, **parameters)


@pytest.mark.parametrize("values", [[0, 11], [21, -21, 0], [11] + [0] * 30])
def test_a_chattering_port_floods_neither_log_nor_journal(bench, values):
    motor = bench(values)
    motor.at(10_000)
    with closing(sqlite3.connect(motor.close().record)) as record:
        assert record.execute("SELECT count(*) FROM journal").fetchone()[0] < 15
    assert 1 <= len(motor.said) <= 5


def test_limits_leave_the_digest_alone_and_cost_nothing_when_absent(bench):
    limited, free = bench([0, 11, 25]), bench([0, 11, 25], {})
    assert limited.at(30)
    assert not free.at(30)
    assert len(free.run.simulation.master.tape.consumers) == len(limited.run.simulation.master.tape.consumers) - 1
    assert limited.close().digest == free.close().digest


@pytest.mark.parametrize(("seed", "points"), [(seed, 60 * (seed > 5)) for seed in range(12)])
def test_neither_the_blocks_nor_the_record_change_what_is_said_of_any_tick(bench, seed, points):
    chance = random.Random(seed)
    values = [0] + [
        value for _ in range(40) for value in [round(chance.gauss(0, 11), 2)] * chance.choice([1, 1, 2, 14])
    ]
    acts = {tick: chance.choice([0, 0, 0.3, 2.5]) for tick in chance.sample(range(len(values)), 6)}
    between = {chance.randrange(1, 4 * len(values) - 4) / 4: round(chance.gauss(0, 14), 2) for _ in range(points)}
    by_tick, by_block, seen = bench(values, between=between), bench(values, between=between), []
    for tick in range(len(values)):
        for motor in (by_tick, by_block) if tick in acts else (by_tick,):
            if motor.at(tick) and tick in acts:
                shelving = partial(motor.send, "ShelveAlarm", port=PORT, seconds=acts[tick])
                shelving() if acts[tick] else motor.send("AcknowledgeAlarm")
        seen.append(by_tick.at(tick))
        assert any(alarm.active for alarm in seen[-1]) == (abs(between.get(tick, values[tick])) > 10)
    assert (by_block.at(len(values) - 1), by_block.said) == (seen[-1], by_tick.said)
    path, session = Path(by_block.close().record), Session("test", "test")
    playback = Playback(path, read_contents(path, lambda _: None))
    session.show(OpenRecord(playback))
    with playback.record:
        assert from_outside(session, "ListLimits", {}, "day") == {PORT: Limits(-10, 10, -20, 20)}
        for tick, alarms in enumerate(seen):
            playback.seek(tick)
            assert from_outside(session, "ListAlarms", {}, "day") == alarms


@pytest.mark.parametrize(
    ("scenario", "raised"),
    [
        ("nominal", set()),
        ("weak-battery", {("Battery.charge", "warning"), ("Battery.voltage", "warning")}),
        ("steep-route", {("Navigator.slope", "warning"), ("Navigator.slope", "critical")}),
    ],
)
def test_the_shipped_mission_raises_alarms_only_when_in_trouble(scenario, raised):
    lines = []
    run_scene(Launch(str(ROOT), 150, variants={"/Mission:scenario": scenario}), lines.append)
    alarms = [line for line in lines if line.kind == "alarm" and line.severity != "info"]
    assert {(line.source.rpartition("/")[2], line.severity) for line in alarms} == raised
