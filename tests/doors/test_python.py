import subprocess
import sys

import numpy as np
import pytest

from luncosim_core.commands import Exit, GetPort, SetPort, SetTimeTransport, StepPhysics, Watch
from luncosim_core.registry import live_runs
from luncosim_tui import client


def test_a_run_gives_arrays_units_and_verdicts(tank):
    results = client.run(tank)
    assert results.time == pytest.approx(np.linspace(0, 1, 61))
    assert results["/Tank.level"] == pytest.approx(2 * results.time)
    assert results.units["/Tank.level"] == "m"
    assert [(row.id, row.status) for row in results.requirements] == [("T1", "pass")]
    with pytest.raises(KeyError, match=r"did you mean /Tank\.level"):
        results["/Tank.levle"]
    assert list(client.read(results.record, ports=["*.level"])) == ["/Tank.level"]


def test_options_take_numbers_and_are_checked(tank):
    results = client.run(tank, until=np.float64(2), values={"/Tap.outputs:rate": np.float64(3)})
    assert results["/Tank.level"][-1] == pytest.approx(6)
    assert [event.name for event in results.events if event.severity != "debug"] == ["full"]
    with pytest.raises(client.InputError, match="seed"):
        client.run(tank, seed="x")
    with pytest.raises(client.InputError, match="did you mean rate"):
        client.load(tank, values={"/Tank.inputs:raet": 1})


def test_a_stepped_run_has_the_headless_digest(tank):
    with client.load(tank) as run:
        assert (run.status().state, run.step(7).tick, run.call(StepPhysics(5)).tick) == ("paused", 7, 12)
        assert run.call(GetPort("/Tank", "level")) == pytest.approx(0.4)
        assert [row.id for row in run.call(Watch()).requirements] == ["T1"]
        assert run.finish().outcome.digest == client.run(tank).outcome.digest


def test_a_run_in_this_process_refuses_what_it_cannot_do(tank):
    with client.load(tank) as run:
        for command in SetTimeTransport(playing=True), StepPhysics(hold=False), StepPhysics(0), GetPort("/No", "x"):
            with pytest.raises(client.CommandError):
                run.call(command)
        run.step(3)
        run.call(Exit())
        with pytest.raises(client.CommandError, match="closed"):
            run.step()
        assert (run.results().outcome.status, len(run.results().time)) == ("stopped", 4)


def test_a_fault_ends_the_steps_and_is_in_the_results(tank):
    with client.load(tank) as run:
        run.call(SetPort("/Tank", "rate", np.float32(-10)))
        assert run.step(50).state == "fault"
        assert "drained" in run.finish().outcome.diagnostics[-1].message


def test_a_started_run_stops_with_its_block_and_a_joined_one_does_not(tank):
    with client.start(tank) as run:
        with client.attach(run.id, readonly=True) as watcher, pytest.raises(client.CommandError, match="read-only"):
            watcher.step()
        with pytest.raises(TimeoutError):
            run.wait(lambda status: status.tick > 0, timeout=0)
        assert run.step(30).tick == 30
        record = run.status().record
    assert not live_runs()
    assert len(client.read(record).time) == 31


def test_steps_that_a_script_cancels_are_not_waited_for(tank):
    (tank / "policy.rhai").write_text("fn on_tick(me) { if sim_tick() == 1 { pause(); } }")
    with client.start(tank, paused=True) as run:
        assert (run.status().state, run.status().tick) == ("paused", 0)
        assert run.step(20).tick == 1


def test_a_refused_start_leaves_no_run(tank):
    with pytest.raises(client.InputError, match="did you mean rate"):
        client.start(tank, values={"/Tank.inputs:raet": 1})
    assert not live_runs()


def test_attaching_loads_no_engine(tank):
    program = (
        "import sys; from luncosim_tui import client\n"
        "with client.attach() as run: print(run.status().state, {'numpy', 'luncosim_runtime'} & set(sys.modules))"
    )
    with client.start(tank):
        assert subprocess.check_output([sys.executable, "-c", program], text=True) == "paused set()\n"
