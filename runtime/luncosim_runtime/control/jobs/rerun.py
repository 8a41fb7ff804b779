"""A record's run, made again as far as some tick, with the commands that it was sent."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from luncosim_core.commands import CommandError
from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_runtime.control.experiments import noted
from luncosim_runtime.control.handlers import TABLE, from_outside, from_script
from luncosim_runtime.control.jobs.headless import OnLine
from luncosim_runtime.control.jobs.scene_tests import with_dangling_wires_allowed
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.session import Session
from luncosim_runtime.cosim.child import BAD_EXIT
from luncosim_runtime.record.diff import Divergence, first_divergence, port_changes
from luncosim_runtime.record.restore_sources import Checkpoint, PastRun, Restored
from luncosim_runtime.run.recording import Parent
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import Progress, Setup, set_up_restored

OTHER_BUILD = "another build made this record, and two builds need not give the same bits"
# A run that ended in one of these was stopped from outside its ticks, so the fault does not come again.
_OUTSIDE_FAULTS = {"record-failed", "physics-body-escaped", BAD_EXIT}
_TICKS_PER_REPORT = 2000


@contextmanager
def restoring(record: PastRun, *, keep: bool = False) -> Iterator[Restored]:
    restored = Restored(record)
    try:
        restored.fill()
        restored.link_large_files()
        yield restored
    except InputError as problem:
        keep = False
        raise InputError(*map(restored.as_recorded, problem.diagnostics)) from None
    finally:
        if not keep:
            restored.remove()


def set_up_again(record: PastRun, restored: Restored, launch: Launch, progress: Progress) -> Setup:
    if not record.facts.libraries:
        raise record.refusal("bad-record", "the record does not say where its sources were; repeat the run")
    return with_dangling_wires_allowed(set_up_restored(record.facts, restored, launch, progress))


def has_faulted(record: PastRun) -> bool:
    codes = {item.code for item in record.facts.diagnostics}
    return record.facts.status == "fault" and not codes & _OUTSIDE_FAULTS


def require_written(run: Run) -> None:
    """A full disk is no difference between two runs."""
    if run.fault and run.fault.code == "record-failed":
        raise InputError(run.fault)


class Rerun:
    def __init__(self, parent: Parent, setup: Setup, on_line: OnLine, progress: Progress) -> None:
        self.on_line = on_line
        self._parent, self._progress = parent, progress
        self._restored_at = -1
        self.session = Session("", setup.name)
        self.run = noted(
            Run(setup, lambda *call: from_script(self.session, *call), lambda it: self.on_line(it), parent=parent)
        )
        self.session.show(LiveRun(self.run))
        self.run.counts = False  # the Twin may have changed since

    def catch_up(self, checkpoint: Checkpoint | None = None) -> Divergence | None:
        """To the parent's tick. Gives the command that can no longer be sent, if there is one."""
        run, parent = self.run, self._parent
        if checkpoint:
            run.take_up(parent.record, checkpoint)
            self._restored_at = checkpoint.tick
        else:
            run.start()
        for sent in parent.record.sent_commands():
            if sent.tick <= self._restored_at or (parent.is_branch and sent.tick > parent.tick):
                continue
            self._advance_to(min(sent.tick - 1, parent.tick))
            if sent.name not in TABLE or not TABLE[sent.name][0].changes_simulation:
                raise parent.record.refusal("bad-record", f"{sent.name} is no command to replay; repeat the run")
            try:
                from_outside(self.session, sent.name, sent.parameters, sent.sender)
            except CommandError as problem:
                time = sent.tick * run.clock.tick_s
                return Divergence(sent.tick, time, "command", sent.name, "accepted", str(problem))
        self._advance_to(parent.tick)
        return None

    def compare(self, refused: Divergence | None, *, whole: bool) -> Divergence | None:
        """What it has replayed, once that is in its record."""
        record, run = self._parent.record, self.run
        with PastRun(run.record.path) as again:
            # Either may rest inside a stride, which it has not recorded yet.
            last = min(record.last_tick(), again.last_tick() if self._has_arrived() else self._parent.tick)
            if last >= 0:  # an earlier end cuts the last stride short
                ticks = record.chunk_at(last).ticks
                last = int(ticks[ticks <= last][-1])
            ports = (Divergence(0, 0.0, "port", it.name, it.a, it.b) for it in port_changes(record, again))
            found = [*ports, refused, first_divergence(record, again, None if whole else last + 1, self._restored_at)]
        first = min(filter(None, found), key=lambda divergence: divergence.tick, default=None)
        if first and first.kind == "end" and first.b is None and run.fault:
            first = replace(first, b=run.simulation.inputs.as_recorded(str(run.fault)))
        return first

    def _has_arrived(self) -> bool:
        return self.run.clock.tick >= self._parent.tick

    def _advance_to(self, tick: int) -> None:
        run = self.run
        while run.clock.tick < tick and not (run.fault or run.simulation.terminated):
            self._progress(f"replaying tick {run.clock.tick} of {self._parent.tick}")
            # A share of the way so far, since strides may cover millions of ticks.
            run.advance(min(tick - run.clock.tick, max(_TICKS_PER_REPORT, run.clock.tick // 100)))
