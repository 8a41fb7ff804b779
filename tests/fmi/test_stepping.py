"""FMUs that behave, through whole runs."""

import numpy as np
import pytest

from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.headless import run_scene
from twins import MODELS, program, run, samples, wire

DRIVEN = "double inputs:u = 2"


def finished(twin, until=0.6):
    outcome = run(twin, until, trust=True)
    assert outcome.status == "finished", outcome.diagnostics
    return {name.removeprefix("/W/Probe."): values for name, values in samples(outcome).items()}


def logged(twin, until):
    lines = []
    return run_scene(Launch(str(twin), until, trust=True), lambda line: lines.append(line.text)), lines


def test_values_of_each_type_go_in_and_out(kit, version):
    lines = DRIVEN, "double inputs:k = 3", "double inputs:n = 2.6", "double lunco:program:tolerance = 1e-4"
    ports = finished(kit.twin(version, kit.prim(*lines)))
    assert ports["x"] == pytest.approx(6 * ports["time"])
    assert [set(ports[name]) for name in ("y", "twice", "off", "tolerance")] == [{6}, {6}, {0}, {1e-4}]
    assert (kit.folder / "calls").read_text().split() == ["terminate", "free"]


def test_inputs_are_held_over_a_period_and_discrete_ones_change_in_event_mode(kit, version):
    wires = [wire(f"inputs:{name}", "/W/Ramp.outputs:y") for name in ("u", "n", "on")]
    scales = [f"double lunco:factor:{name} = 1" for name in ("n", "on")]
    probe = kit.prim(*wires, *scales, "double lunco:program:communicationPeriod = 0.2")
    ports = finished(kit.twin(version, program("Ramp", "Ramp.mo"), probe, files=MODELS), 0.8)
    assert ports["y"] == pytest.approx([0, 0, 0, 0, 0.2, 0.2, 0.4, 0.4, 0.6])
    assert ports["x"][-1] == pytest.approx(0.2 * (0.2 + 0.4 + 0.6))
    assert ports["off"].tolist() == [1] * 8 + [0]
    assert ports["twice"].tolist() == [0] * 8 + [2]


def test_an_array_is_set_and_read_by_element(kit):
    ports = finished(kit.twin(3, kit.prim(DRIVEN, "double inputs:gains_2_1 = 10")))
    assert [ports[f"scaled[{index}]"][-1] for index in ("1,1", "1,2", "2,1", "2,2")] == [2, 4, 20, 8]


def test_a_loop_settles_before_the_first_tick(kit, version):
    probe = kit.prim(wire("inputs:u", "/W/Probe.outputs:y"), "double inputs:k = 0.5", "double inputs:offset = 1")
    assert finished(kit.twin(version, probe))["y"][0] == pytest.approx(2)


def test_an_fmu_that_refuses_a_false_zero_starts_from_the_settled_input(kit):
    source = kit.prim("double inputs:offset = 5", name="Source")
    probe = kit.prim(wire("inputs:u", "/W/Source.outputs:y"), trouble="refuse_zero")
    assert finished(kit.twin(2, source, probe))["y"][0] == 5


def test_fmus_step_at_the_same_time(kit):
    # Each waits inside its step for the other to get there.
    pair = [kit.prim(f"double inputs:k = {k}", name=name, trouble="meet") for name, k in (("Probe", 1), ("Other", -1))]
    ports = finished(kit.twin(3, *pair))
    assert ports["pid"][0] != ports["/W/Other.pid"][0]


@pytest.mark.parametrize("event_mode", ["used", "absent", "refused"])
def test_an_early_return_is_followed_by_its_event_and_the_rest_of_the_step(kit, monkeypatch, event_mode):
    if event_mode == "refused":
        monkeypatch.setenv("PROBE_REFUSES_EVENT_MODE", "1")
    offer = 'canHandleVariableCommunicationStepSize="true" mightReturnEarlyFromDoStep="true"'
    offer += "" if event_mode == "absent" else ' hasEventMode="true"'
    ports = finished(kit.twin(3, kit.prim(DRIVEN, trouble="bounce"), offer=offer))
    time = ports["time"]
    assert ports["x"] == pytest.approx(2 * np.where(time > 0.325, time - 0.325, time))
    assert (ports["events"][-1], ports["steps"][-1]) == (1, 7)


def test_a_discarded_fmi3_step_is_taken_in_shorter_ones(kit):
    ports = finished(kit.twin(3, kit.prim(DRIVEN, trouble="discard_long")))
    assert ports["x"] == pytest.approx(2 * ports["time"])
    assert np.diff(ports["steps"]).tolist() == [1, 1, 1, 4, 1, 1]


def test_a_pending_step_is_awaited(kit):
    ports = finished(kit.twin(2, kit.prim(DRIVEN, trouble="pend")))
    assert ports["x"] == pytest.approx(2 * ports["time"])


@pytest.mark.parametrize(
    ("version", "trouble", "end"), [(2, "stop", 0.35), (3, "stop", 0.35), (3, "stop_in_event", 0.325)]
)
def test_a_request_to_terminate_ends_the_run(kit, version, trouble, end):
    outcome, (line,) = logged(kit.twin(version, kit.prim(DRIVEN, trouble=trouble)), 1)
    assert (outcome.status, outcome.ticks) == ("stopped", 4)
    assert outcome.ports["/W/Probe.x"] == pytest.approx(2 * end)
    assert f"at {end} s: FMU Probe asked to end the simulation" in line


def test_a_warning_is_shown_and_the_run_goes_on(kit, version):
    outcome, (line,) = logged(kit.twin(version, kit.prim(trouble="warn")), 1)
    assert (outcome.status, outcome.ticks) == ("finished", 10)
    assert "FMU Probe warns: tank is 90% full at 0.30 s, 1 2 3 end" in line


def test_a_period_that_the_internal_step_does_not_divide_is_pointed_out(kit):
    _, (line,) = logged(kit.twin(3, kit.prim(), offer='fixedInternalStepSize="0.03"'), 0.2)
    assert "takes fixed steps of 0.03 s" in line
