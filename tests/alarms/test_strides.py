"""Alarms inside a stride come at the ticks at which they would if every tick were visited."""

from pathlib import Path

import numpy as np
import pytest

from alarms.test_latch import PORT, Bench
from luncosim_runtime.cosim.traces import Curve
from luncosim_runtime.record.reader import Record
from luncosim_runtime.run.past_alarms import recorded_alarms
from sparse_rows import Data, drawn

LIMITS = {"criticalLow": -7, "warningLow": -4, "warningHigh": 4, "criticalHigh": 7}


def played(folder, data, column, commands, generator):
    """The log, and the alarms that the record has at some ticks. The tape is fed from `data`, a tick late."""
    bench = Bench(folder, [0], LIMITS, None)
    run, tape = bench.run, bench.run.simulation.master.tape
    run.flush()
    slot = [port.info.name for port in run.setup.assembly.ports].index(PORT)
    rows = np.zeros((len(data.ticks), len(run.simulation.table.values)))
    rows[:, slot] = data.rows[:, column]
    curves = {slot: Curve(curve.ticks + 1, curve.values)} if (curve := data.curves.get(column)) else {}
    for ticks, values, _, own in Data(data.ticks + 1, rows, curves).blocks(generator, cuts=commands):
        for consume in tape.consumers:
            consume(ticks, values, [], own)
        run.clock.tick = tape.last_tick = int(ticks[-1])
        if run.clock.tick in commands and run.alarms.of(PORT):
            seconds = commands[run.clock.tick]
            run.alarms.shelve(PORT, seconds, "day") if seconds else run.alarms.acknowledge([PORT], "day")
    with Record(Path(bench.close().record)) as record:
        past = [recorded_alarms(record, tick) for tick in range(1, record.last_tick(), 23)]
    return bench.said, [[(it.level, it.raised, round(it.worst, 9), it.active) for it in alarms] for alarms in past]


@pytest.mark.parametrize("seed", range(6))
def test_the_log_and_the_past_are_those_of_the_same_data_at_every_tick(tmp_path, seed):
    generator = np.random.default_rng(seed)
    sparse, dense = drawn(generator, 2)
    commands = {int(tick) + 1: generator.choice([0, 0, 3.3, 17]) for tick in generator.choice(sparse.ticks[:-1], 9)}
    found = played(tmp_path / "sparse", sparse, seed % 2, commands, generator)
    assert found == played(tmp_path / "dense", dense, seed % 2, commands, generator)
    assert {"ALARM", "NORMAL", "ACKNOWLEDGED"} <= {text.split()[0] for _, text in found[0]}


def test_an_alarm_does_not_wait_for_the_end_of_a_stride(tmp_path):
    bench = Bench(tmp_path, [0], LIMITS, None)
    run = bench.run
    slot = [port.info.name for port in run.setup.assembly.ports].index(PORT)
    run.clock.tick, run.simulation.table.values[slot] = 100, 5.0
    run.flush()
    assert bench.said == [(8.1, "ALARM > 4 K")]
    run.clock.tick, run.simulation.table.values[slot] = 200, 10.0
    run.simulation.master.tape.sample(200)
    bench.close()
    assert bench.said == [(8.1, "ALARM > 4 K"), (14.1, "CRITICAL > 7 K")]
