"""Goes on from the end of a record, or branches from an earlier moment of it. Either way the new record is whole."""

from collections import deque
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.dates import is_date
from luncosim_core.diagnostics import InputError
from luncosim_core.durations import duration
from luncosim_core.launch import Launch, seconds_of
from luncosim_core.readings import LogLine
from luncosim_runtime.control.jobs.headless import Ended, InOrder, OnLine, to_end, unheard
from luncosim_runtime.control.jobs.rerun import (
    OTHER_BUILD,
    Rerun,
    has_faulted,
    require_written,
    restoring,
    set_up_again,
)
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.readers.log import Log
from luncosim_runtime.control.readers.watcher import Watcher
from luncosim_runtime.control.session import Rewinding, Session
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.cosim.saving import BadStateError
from luncosim_runtime.record.catalog import discard, unused_name
from luncosim_runtime.record.diff import environment_changes
from luncosim_runtime.record.restore_sources import Checkpoint, PastRun
from luncosim_runtime.run.event_lines import tick_of
from luncosim_runtime.run.recording import Parent
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import Progress, Setup, afresh, quietly


def resume(launch: Launch, on_line: OnLine = unheard, progress: Progress = quietly) -> Ended:
    """Of the launch, only `resumes`, `at`, `until`, `out` and `trust` count. The rest is the record's."""
    with PastRun(Path(launch.resumes)) as record, restoring(record) as restored, InOrder(on_line) as lines:
        parent = _parent(record, launch)
        until = record.facts.until if launch.until is None else seconds_of(launch.until, record.epoch_jd)
        if until is None or ticks_in(until, record.tick_s) < parent.tick + (not parent.is_branch):
            raise record.refusal("no-end", "the record leaves nothing to run; pass a later --until TIME, or --serve")
        rerun, log = _go_back(parent, set_up_again(record, restored, launch, progress), "", progress)
        for line in log.lines:
            on_line(line)
        rerun.on_line = lines.hold
        lines.follow(rerun.run)
        outcome = to_end(rerun.run, with_events=False)
        diagnostics = [*map(restored.as_recorded, outcome.diagnostics or ())]
        return Ended(replace(outcome, diagnostics=diagnostics), rerun.run.events)


def resume_live(launch: Launch, session: Session) -> LiveRun:
    """Paused, for that session to take. The restored sources last as long as the run does."""
    with PastRun(Path(launch.resumes)) as record, restoring(record, keep=True) as restored:
        parent = _parent(record, launch)
        return _live(parent, set_up_again(record, restored, launch, session.report_progress), session, "")


def rewind(session: Session, asked: Rewinding, out: str) -> LiveRun:
    """A branch of the session's run, paused. It reads no file again, so later edits wait for a reload."""
    old = session.run
    with PastRun(old.record.path) as record:
        setup = afresh(replace(old.setup, launch=replace(old.setup.launch, out=unused_name(out))))
        return _live(Parent(record, asked.tick, is_branch=True), setup, session, asked.sender)


def _parent(record: PastRun, launch: Launch) -> Parent:
    deque(record.chunk_heads(after=-1), maxlen=0)  # which refuses a record with a gap
    last, tick_s = record.last_tick(), record.facts.tick_s
    if not launch.at:
        if has_faulted(record):
            message = "the run ended in a fault; fix that and start another, or go back with --at TIME"
            raise record.refusal("cannot-resume", message)
        tick: int | str = last
    elif (
        seconds := seconds_of(launch.at, record.epoch_jd, "--at") if is_date(launch.at) else duration(launch.at)
    ) is None:
        tick = tick_of(launch.at, record.each_event())
    else:
        tick = ticks_in(seconds, tick_s)
    if isinstance(tick, str):
        raise record.refusal("bad-option", f"--at {launch.at} is no time, and no event of this record; {tick}")
    if tick > last:
        message = f"--at {launch.at} is after the record's last sample, at {record.last_time():.10g} s; go back further"
        raise record.refusal("bad-option", message)
    if (until := seconds_of(launch.until, record.epoch_jd)) is not None and ticks_in(until, tick_s) < tick:
        message = f"--until is before {tick * tick_s:.10g} s, where this would go on from; go back with --at TIME"
        raise record.refusal("no-end", message)
    return Parent(record, tick, is_branch=bool(launch.at))


def _live(parent: Parent, setup: Setup, session: Session, sender: str) -> LiveRun:
    rerun, log = _go_back(parent, setup, sender, session.report_progress)
    run, rerun.session = rerun.run, session
    if run.ending == "finished":  # or its process would leave as soon as no one is attached
        run.last_tick = None
    watcher = Watcher(run, log)
    watcher.recall()
    return LiveRun(run, watcher, playing=False, chosen_rate=session.mode.transport.chosen_rate)


def _go_back(parent: Parent, setup: Setup, sender: str, progress: Progress) -> tuple[Rerun, Log]:
    """From a checkpoint, unless that is damaged or does not lead where the record does."""
    with suppress(BadStateError):
        if checkpoint := parent.record.checkpoint_before(parent.tick):
            return _confirmed(parent, setup, checkpoint, sender, progress)
    return _confirmed(parent, afresh(setup), None, sender, progress)


def _confirmed(
    parent: Parent, setup: Setup, checkpoint: Checkpoint | None, sender: str, progress: Progress
) -> tuple[Rerun, Log]:
    log = Log()
    rerun = Rerun(parent, setup, log.lines.append, progress)
    run = rerun.run
    try:
        refused = rerun.catch_up(checkpoint)
        run.save(wait=True)
        require_written(run)
        if divergence := rerun.compare(refused, whole=False):
            raise _diverged(parent.record, run, str(divergence))
    except BaseException as problem:
        run.record.close()  # it holds nothing that its parent lacks
        run.simulation.close()
        discard(run.record.path)
        if checkpoint and isinstance(problem, Exception):
            raise BadStateError(str(problem)) from problem
        raise
    run.what_if |= parent.is_what_if
    run.record.hash_past()
    if parent.is_branch:
        run.log(LogLine(run.clock.time, "command", f"went back to here from {parent.record.path.name}", sender))
    return rerun, log


def _diverged(record: PastRun, run: Run, where: str) -> InputError:
    with PastRun(run.record.path) as again:
        others = "".join(f", and {it.name} was {it.a} but is {it.b}" for it in environment_changes(record, again))
    why = f"{OTHER_BUILD}: " * (not record.is_of_this_build)
    return record.refusal("diverged", f"{why}the replay differs at {where}{others}; start another run")
