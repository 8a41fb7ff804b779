"""What an FMU shows of its outputs between samples."""

from contextlib import closing

import numpy as np
from pytest import approx

from fmi.conftest import TROUBLES
from luncosim_core.diagnostics import Location
from luncosim_runtime.cosim.traces import Tracing
from luncosim_runtime.fmi import FmuParticipant, load_fmu


def traces(kit, version, names, period, trouble="none", sampled=True):
    """Each trace of 0.5 s, in periods of 0.1 s, as rows that begin with the time. `n` changes at 0.1 s."""
    fmu = load_fmu(kit.pack(kit.entries(version)), Location())
    slots = {name: at for at, name in enumerate(fmu.variables)}
    values = np.array([item.default or 0.0 for item in fmu.variables.values()])
    values[slots["u"]] = 1
    found, tick_s = [], 0.1 / period
    tracing = Tracing(frozenset(slots[name] for name in names), found.append)
    parameters = {"trouble": TROUBLES.index(trouble)}
    with closing(
        FmuParticipant("/P", fmu, parameters, slots, 1e-6, 30, period, tick_s, values, tracing, sampled)
    ) as probe:
        probe.initialise()
        probe.start()
        for number in range(5):
            values[slots["n"]] = 5 if number else 4
            probe.step(number * period)
            probe.publish()
    assert all(list(trace.slots) == [slots[name] for name in names] for trace in found)
    return [np.column_stack([trace.ticks * tick_s, trace.rows]) for trace in found]


def test_a_long_period_is_a_line_and_a_discrete_output_jumps_at_its_end(kit):
    found = traces(kit, 2, ["x", "twice"], period=4)
    assert len(found) == 5
    assert found[0] == approx(np.array([[0, 0, 8], [0.1, 0.1, 8]]))
    assert found[1] == approx(np.array([[0.1, 0.1, 8], [0.2, 0.2, 8], [0.2, 0.2, 10]]))


def test_a_straight_line_in_substeps_is_kept_as_its_ends(kit, version):
    assert traces(kit, version, ["x"], period=1, sampled=False) == []
    assert traces(kit, version, ["x"], period=4, sampled=False)[0] == approx(np.array([[0, 0], [0.1, 0.1]]))


def test_a_pulse_inside_a_period_shows(kit, version):
    (pulse,) = traces(kit, version, ["y"], period=1, trouble="pulse", sampled=False)
    assert pulse[:, 1].max() == 101
    assert np.trapezoid(pulse[:, 1] - 1, pulse[:, 0]) == approx(100 * 0.005)


def test_a_step_ends_at_a_time_event_that_the_fmu_announces(kit):
    (blip,) = traces(kit, 3, ["y"], period=1, trouble="timed", sampled=True)
    assert blip[blip[:, 1] == 101, 0] == approx([0.33333, 0.33334])


def test_a_plain_step_of_one_tick_needs_no_trace(kit):
    assert traces(kit, 2, ["x"], period=1) == []


def test_both_sides_of_an_event_show(kit):
    by_input, bounce = traces(kit, 3, ["x", "twice", "events"], period=1, trouble="bounce")
    assert by_input == approx(np.array([[0.1, 0.1, 10, 0], [0.2, 0.2, 10, 0]]))
    assert bounce == approx(
        np.array([[0.3, 0.3, 10, 0], [0.325, 0.325, 10, 0], [0.325, 0, 10, 1], [0.4, 0.075, 10, 1]])
    )


def test_an_fmu_holds_from_the_moment_that_it_terminates(kit, version):
    *_, stopping, stopped = traces(kit, version, ["x"], period=2, trouble="stop")
    assert stopping == approx(np.array([[0.3, 0.3], [0.35, 0.35], [0.4, 0.35]]))
    assert stopped == approx(np.array([[0.4, 0.35], [0.5, 0.35]]))
