import numpy as np
import pytest

from luncosim_core.diagnostics import InputError
from luncosim_core.launch import WireFault
from twins import MODELS, command, event, prim, program, run, samples, ticking, wire, write_twin

SCENE = "".join(
    [
        ticking(0.5),
        program("Ramp", "Ramp.mo", "double outputs:y"),
        prim("Sink", wire("inputs:u", "/Ramp.outputs:y"), "double lunco:factor:u = 10"),
        prim("Quarter", wire("inputs:u", "/Ramp.outputs:y"), "double lunco:factor:u = 0.25"),
        event("half", "/Quarter.inputs:u"),
    ]
)


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (WireFault("stuck", "/Sink.u", at=1), [0, 5, 10, 10, 10, 10, 10]),
        (WireFault("stuck", "/Sink.u", value=7, at=1, lasts=1), [0, 5, 7, 7, 20, 25, 30]),
        (WireFault("stuck", "/Ramp.y", value=7, at=2.5), [0, 5, 10, 15, 20, 70, 70]),
        (WireFault("biased", "/Sink.u", value=1, at=0.6), [0, 5, 11, 16, 21, 26, 31]),
        (WireFault("biased", "/Ramp.y", value=1), [10, 15, 20, 25, 30, 35, 40]),
        (WireFault("cut", "/Sink.u", on="half", at=0.5), [0, 5, 10, 15, 20, 0, 0]),
    ],
)
def test_a_wire_fails_on_its_tick_and_the_run_replays(tmp_path, capsys, fault, expected):
    outcome = run(write_twin(tmp_path, SCENE, MODELS), 3, faults=[fault])
    assert samples(outcome)["/Sink.u"] == pytest.approx(expected)
    assert outcome.what_if
    assert f"wire.{fault.kind}" in [raised.name for raised in outcome.events]
    assert command(capsys, "replay", outcome.record)[0] == 0


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (WireFault("cut", "/Sink.v"), "did you mean /Sink.u"),
        (WireFault("cut", "/Sink.u", source="/Quarter.u"), "no wire from"),
        (WireFault("cut", "/Sink.u", on="whole"), "nothing can raise"),
        (WireFault("biased", "/Sink.u"), "needs a value"),
    ],
)
def test_a_fault_that_could_change_nothing_is_refused(tmp_path, fault, reason):
    with pytest.raises(InputError, match=reason):
        run(write_twin(tmp_path, SCENE, MODELS), 3, faults=[fault])


@pytest.mark.parametrize(("until", "tick", "period"), [(12000, 0.25, 1), (6000, 0.25, 0.5), (3, 1 / 64, 1 / 64)])
def test_a_finer_run_halves_each_step_and_divides_further_one_that_it_takes_few_of(tmp_path, until, tick, period):
    scene = ticking(0.5) + program(
        "Ramp", "Ramp.mo", "double outputs:y", "double lunco:program:communicationPeriod = 2"
    )
    ports = samples(run(write_twin(tmp_path, scene, MODELS), until, refinement=2))
    assert ports["time"] == pytest.approx(np.arange(until / tick + 1) * tick)
    assert ports["/Ramp.y"] == pytest.approx(np.floor(ports["time"] / period) * period)


BIAS = WireFault("biased", "/Sink.u", value=3, at=0.5)


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ([BIAS, WireFault("cut", "/Sink.u", at=1, lasts=1)], [0, 8, 0, 0, 23, 28]),
        ([BIAS, WireFault("biased", "/Sink.u", value=1, at=0.5, lasts=1)], [0, 9, 14, 18, 23, 28]),
        ([WireFault("biased", "/Ramp.y", value=1, lasts=1), BIAS], [10, 18, 13, 18, 23, 28]),
        ([BIAS, WireFault("stuck", "/Sink.u", at=1, lasts=1)], [0, 8, 13, 13, 23, 28]),
        ([WireFault("stuck", "/Sink.u", value=7, lasts=1.5), BIAS], [7, 10, 10, 18, 23, 28]),
    ],
)
def test_faults_on_one_wire_stack(tmp_path, faults, expected):
    assert samples(run(write_twin(tmp_path, SCENE, MODELS), 2.5, faults=faults))["/Sink.u"] == pytest.approx(expected)
