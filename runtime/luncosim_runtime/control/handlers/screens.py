"""The handlers that fill a screen, and move it about in a record."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from luncosim_core import commands
from luncosim_core.commands import CommandError
from luncosim_core.commands.playback import SeekTime
from luncosim_core.diagnostics import InputError
from luncosim_core.readings import Description, Frame, RunStatus
from luncosim_runtime.control.experiments import described
from luncosim_runtime.control.readers.moments import tick_at
from luncosim_runtime.control.readers.past_ports import PastPorts
from luncosim_runtime.control.readers.watcher import Watcher
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import handles

_REVISIONS_A_LOAD = 2**32  # so that no revision from before a restart passes for a current one


@handles
def _describe(session: Session, command: commands.Describe) -> Description:
    if session.playback:
        return session.playback.description
    if session.refused_setup:
        return described(session.refused_setup)
    if session.refusal or session.browsing:
        return Description(session.name, "", 0.0, None, [], [], [])
    return described(session.run.setup)


@handles
def _watch(session: Session, command: commands.Watch) -> Frame:
    status = session.status()
    if session.browsing:
        revision, entries = session.review_revision, session.review.coverage.entries if session.review else []
        rows = None if command.requirements_revision == revision else [entry.result for entry in entries]
        return Frame(status, requirements=rows, requirements_revision=revision)
    with _refusing_damage():
        if session.playback:
            return session.playback.frame(command, status)
        return _live_frame(session, session.watcher, command, status) if session.watcher else Frame(status)


def _live_frame(session: Session, watcher: Watcher, watch: commands.Watch, status: RunStatus) -> Frame:
    run, base = session.run, session.load * _REVISIONS_A_LOAD
    slots = watch.slots if watch.at is None else []
    frame = watcher.frame(replace(watch, slots=slots, requirements_revision=watch.requirements_revision - base), status)
    if watch.at is not None and watch.slots:
        session.hindsight = session.hindsight or PastPorts(run)
        frame = replace(frame, ports=session.hindsight.readings(watch.at, watch.slots, watch.history))
    return replace(frame, requirements_revision=frame.requirements_revision + base)


@handles
def _seek_time(session: Session, command: SeekTime) -> RunStatus:
    if not session.playback:
        raise CommandError("no record is open here; use `luncosim-tui open RECORD`", CommandError.WRONG_STATE)
    session.playback.seek(tick_at(command.time, session.playback.record.tick_s))
    return session.status()


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError as problem:
        raise CommandError("; ".join(map(str, problem.diagnostics)), CommandError.WRONG_STATE) from None
