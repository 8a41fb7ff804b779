"""Runs a record again from its own sources and commands, to check it or to go on from where it stopped."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from heapq import merge
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.commands import CommandError
from luncosim_core.diagnostics import FaultError, InputError, Location
from luncosim_core.launch import Launch
from luncosim_runtime.control.experiments import noted
from luncosim_runtime.control.handlers import TABLE, from_outside, from_script
from luncosim_runtime.control.jobs.headless import Ended, InOrder, OnLine, to_end, unheard
from luncosim_runtime.control.jobs.scene_tests import with_dangling_wires_allowed
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.readers.log import Log
from luncosim_runtime.control.readers.watcher import Watcher
from luncosim_runtime.control.session import Session
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.record.diff import Difference, Divergence, environment_changes, first_divergence, port_changes
from luncosim_runtime.record.restore_sources import ModuleEdit, PastRun, Restored, SentCommand
from luncosim_runtime.record.schema import FORMAT_VERSION
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import Progress, quietly, set_up_restored

# A run that ended in one of these was stopped from outside its ticks, so the fault does not come again.
_OUTSIDE_FAULTS = {"record-failed", "physics-body-escaped"}
_TICKS_PER_REPORT = 2000
OTHER_BUILD = "another build made this record, and two builds need not give the same bits"


class Replayed(Struct, frozen=True):
    status: Literal["same", "different"]
    matches: bool
    digest: str | None
    recorded_digest: str | None  # an incomplete record has none
    samples: int
    divergence: Divergence | None  # `a` is the record and `b` is the replay
    environment: list[Difference]
    other_build: bool  # than made the record, so the bits may differ with nothing wrong


def replay(path: Path, *, trust: bool, progress: Progress = quietly) -> Replayed:
    with PastRun(path) as record, _restoring(record) as restored:
        launch = Launch(trust=trust, out=str(restored.folder / "replay.lunrec"))
        rerun = _Rerun(record, restored, launch, unheard, progress)
        run, facts, faulted = rerun.run, record.facts, _faulted(record)
        is_whole = faulted or facts.status in ("finished", "stopped")
        try:
            if not rerun.samples and not is_whole:
                raise record.refusal("bad-record", "the record has no sample to compare; repeat the run")
            refused = rerun.catch_up()
            run.advance(int(faulted))  # the tick that faulted has no sample
            run.save(wait=True)
            if not is_whole:  # so that on_stop does not run, as it did not then
                run.fail(FaultError("incomplete", "the record", "has no more samples", Location(str(path))))
        finally:
            digest = run.close(with_events=False).digest
        _require_written(run)
        divergence, environment = rerun.compare(refused, whole=is_whole)
        if not divergence and facts.digest not in (None, digest):
            divergence = Divergence(run.clock.tick, run.clock.time, "digest", "of the run", facts.digest, digest)
        status: Literal["same", "different"] = "different" if divergence else "same"
        other_build = _is_of_another_build(record, environment)
        return Replayed(
            status, not divergence, digest, facts.digest, rerun.samples, divergence, environment, other_build
        )


def resume(launch: Launch, on_line: OnLine = unheard, progress: Progress = quietly) -> Ended:
    """Of the launch, only `resumes`, `until`, `out` and `trust` count. The rest is the record's."""
    with PastRun(Path(launch.resumes)) as record, _restoring(record) as restored, InOrder(on_line) as lines:
        until = record.facts.until if launch.until is None else launch.until
        rerun = _Rerun(record, restored, launch, lines.hold, progress)
        lines.follow(rerun.run)
        with rerun.discarding_on_failure():
            if until is None or ticks_in(until, rerun.run.clock.tick_s) < rerun.samples:
                message = "the record leaves nothing to run; pass a later --until SECONDS, or --serve"
                raise record.refusal("no-end", message)
            rerun.confirm()
        outcome = to_end(rerun.run, with_events=False)
        diagnostics = [*map(restored.as_recorded, outcome.diagnostics or ())]
        return Ended(replace(outcome, diagnostics=diagnostics), rerun.run.events)


def resume_live(launch: Launch, session: Session, log: Log) -> tuple[Run, Watcher]:
    """The run where it stopped, for that session to take. The restored sources last as long as the run does."""
    with PastRun(Path(launch.resumes)) as record, _restoring(record, keep=True) as restored:
        rerun = _Rerun(record, restored, launch, log.lines.append, session.report_progress)
        with rerun.discarding_on_failure():
            watcher = Watcher(rerun.run, log)
            rerun.confirm()
    if rerun.run.ending == "finished":  # or its process would leave as soon as no one is attached
        rerun.run.last_tick = None
    rerun.session = session
    return rerun.run, watcher


@contextmanager
def _restoring(record: PastRun, *, keep: bool = False) -> Iterator[Restored]:
    restored = Restored(record)
    try:
        restored.fill()
        yield restored
    except InputError as problem:
        keep = False
        raise InputError(*map(restored.as_recorded, problem.diagnostics)) from None
    finally:
        if not keep:
            restored.remove()


def _is_of_another_build(record: PastRun, environment: Iterable[Difference]) -> bool:
    return record.format != FORMAT_VERSION or any(it.name not in ("machine", "processor") for it in environment)


def _faulted(record: PastRun) -> bool:
    codes = {item.code for item in record.facts.diagnostics}
    return record.facts.status == "fault" and not codes & _OUTSIDE_FAULTS


def _require_written(run: Run) -> None:
    """A full disk is no difference between two runs."""
    if run.fault and run.fault.code == "record-failed":
        raise InputError(run.fault)


class _Rerun:
    def __init__(
        self, record: PastRun, restored: Restored, launch: Launch, on_line: OnLine, progress: Progress
    ) -> None:
        self._record, self._restored, self._progress = record, restored, progress
        if not record.facts.libraries:
            raise record.refusal("bad-record", "the record does not say where its sources were; repeat the run")
        self.samples = max((chunk.stop for chunk in record.chunks()), default=0)
        setup = with_dangling_wires_allowed(set_up_restored(record.facts, restored, launch, progress))
        self.session = Session("", setup.name)
        self.run = noted(Run(setup, lambda *call: from_script(self.session, *call), on_line))
        self.session.show(LiveRun(self.run))
        self.run.counts = False  # the Twin may have changed since

    def catch_up(self) -> Divergence | None:
        """To the record's last sample. Gives the command that can no longer be sent, if there is one."""
        run, last = self.run, self.samples - 1
        edits = self._record.facts.module_edits
        for _, name, content in (edit for edit in edits if not edit.tick):
            self._restored.put(name, content)
        run.start()
        steps: tuple[Iterable[ModuleEdit | SentCommand], ...] = edits, self._record.sent_commands()
        for step in merge(*steps, key=lambda step: step.tick):
            self._advance_to(min(step.tick - 1, last))
            if isinstance(step, ModuleEdit):
                self._restored.put(step.file, step.content)
            elif step.name not in TABLE or not TABLE[step.name][0].changes_simulation:
                raise self._record.refusal("bad-record", f"{step.name} is no command to replay; repeat the run")
            else:
                try:
                    from_outside(self.session, step.name, step.parameters, step.sender)
                except CommandError as problem:
                    time = step.tick * run.clock.tick_s
                    return Divergence(step.tick, time, "command", step.name, "accepted", str(problem))
        self._advance_to(last)
        return None

    def compare(self, refused: Divergence | None, *, whole: bool) -> tuple[Divergence | None, list[Difference]]:
        record, fault = self._record, self.run.fault
        with PastRun(self.run.record.path) as again:
            ports = (Divergence(0, 0.0, "port", it.name, it.a, it.b) for it in port_changes(record, again))
            found = [*ports, refused, first_divergence(record, again, None if whole else self.samples)]
            first = min(filter(None, found), key=lambda divergence: divergence.tick, default=None)
            if first and first.kind == "end" and first.b is None and fault:
                first = replace(first, b=str(self._restored.as_recorded(fault)))
            return first, environment_changes(record, again)

    def confirm(self) -> None:
        if _faulted(self._record):
            raise self._record.refusal("cannot-resume", "the run ended in a fault; fix that, and start another")
        refused = self.catch_up()
        self.run.save(wait=True)
        _require_written(self.run)
        divergence, environment = self.compare(refused, whole=False)
        if divergence:
            others = "".join(f", and {it.name} was {it.a} but is {it.b}" for it in environment)
            why = f"{OTHER_BUILD}: " * _is_of_another_build(self._record, environment)
            message = f"{why}the replay differs at {divergence}{others}; start another run"
            raise self._record.refusal("diverged", message)

    @contextmanager
    def discarding_on_failure(self) -> Iterator[None]:
        """The new record holds nothing that the old one lacks."""
        try:
            yield
        except BaseException:
            self.run.close(with_events=False)
            self.run.record.path.unlink(missing_ok=True)
            raise

    def _advance_to(self, tick: int) -> None:
        run = self.run
        while run.clock.tick < tick and not (run.fault or run.simulation.terminated):
            self._progress(f"replaying tick {run.clock.tick} of {self.samples - 1}")
            run.advance(min(tick - run.clock.tick, _TICKS_PER_REPORT))
