"""Restores a run at some ticks, and holds each copy against the run itself."""

from contextlib import ExitStack
from math import inf
from unittest.mock import patch

from msgspec.structs import replace

from luncosim_runtime.control.handlers import from_outside
from luncosim_runtime.control.jobs.headless import unheard
from luncosim_runtime.control.jobs.rerun import Rerun
from luncosim_runtime.record.restore_sources import PastRun
from luncosim_runtime.run.recording import Parent
from luncosim_runtime.run.setup import afresh, quietly
from luncosim_tui.client.local import LocalRun
from saving.graphs import differences


# Blocks and checkpoints then end where the test says, and not by the wall clock.
@patch("luncosim_runtime.cosim.tape.MOST_HELD_S", inf)
@patch("luncosim_runtime.run.checkpoints.EVERY_S", inf)
def assert_restores(launch, ticks, commands=(), last=None):
    """Each copy runs on until the next is made, and the last to the end. A command is a tick, a name and a map."""
    with LocalRun(launch) as live, ExitStack() as stack:
        run, copy = live._run, None
        for tick, name, parameters in sorted([*commands, *((it, "", {}) for it in ticks)], key=lambda it: it[0]):
            _advance(tick - (not name), run, copy)
            if name:
                for session in (live._session, *([copy.session] if copy else [])):
                    from_outside(session, name, parameters, "day")
                continue
            run.checkpoints.hasten()
            _advance(run.clock.tick + 1, run, copy)
            if stride := run.simulation.master.strides.under_way:
                _advance(stride.end, run, copy)
            if copy:
                _assert_same(run, copy, "that has run on")
            copy = _restored(run, stack)
            _assert_same(run, copy, "just restored")
        _advance(last or run.last_tick, run, copy)
        whole, branch = live._end(), copy.run.close()
    assert whole.status != "fault", whole.diagnostics
    assert (branch.digest, branch.events) == (whole.digest, whole.events)
    assert _verdicts(branch) == _verdicts(whole)
    return whole


def _assert_same(run, copy, which):
    found = [path[-200:] for path in differences(run, copy.run)]
    assert not found, "\n".join([f"at tick {run.clock.tick}, in a copy {which}:", *found[:20]])


def _advance(tick, run, copy):
    for it in (run, *([copy.run] if copy else [])):
        it.advance(tick - it.clock.tick)
        it.save(wait=True)


def _restored(run, stack):
    with PastRun(run.record.path) as record:
        checkpoint = record.checkpoint_before(run.clock.tick + 1)
        assert checkpoint.tick == run.clock.tick, run.fault or run.saved_state()
        copy = Rerun(Parent(record, run.clock.tick, is_branch=True), afresh(run.setup), unheard, quietly)
        stack.callback(copy.run.simulation.close)
        stack.callback(copy.run.record.close)
        assert copy.catch_up(checkpoint) is None
    copy.run.flush()
    return copy


def _verdicts(outcome):
    return [replace(row, record="") for row in outcome.requirements]
