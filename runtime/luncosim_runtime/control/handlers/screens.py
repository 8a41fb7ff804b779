"""The handlers that fill a screen, and move it about in a record."""

from luncosim_core import commands
from luncosim_core.commands import CommandError
from luncosim_core.commands.playback import SeekTime
from luncosim_core.diagnostics import InputError
from luncosim_core.readings import Description, Frame, RunStatus
from luncosim_runtime.control.modes.open_record import OpenRecord
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import handles


@handles
def _describe(session: Session, command: commands.Describe) -> Description:
    return session.mode.description()


@handles
def _watch(session: Session, command: commands.Watch) -> Frame:
    try:
        return session.mode.frame(command, session.status())
    except InputError as problem:  # a damaged record
        raise CommandError("; ".join(map(str, problem.diagnostics)), CommandError.WRONG_STATE) from None


@handles
def _find_in_log(session: Session, command: commands.FindInLog) -> int:
    return session.mode.find_in_log(command)


@handles
def _is_log_searched(session: Session, command: commands.IsLogSearched) -> bool | None:
    is_searched = session.mode.log.is_searched(command.log_filter, command.log_severity)
    return None if command.wait and not is_searched else is_searched


@handles
def _seek_time(session: Session, command: SeekTime) -> RunStatus:
    if not isinstance(session.mode, OpenRecord):
        raise CommandError("no record is open here; use `luncosim-tui open RECORD`", CommandError.WRONG_STATE)
    session.mode.seek(command.time)
    return session.status()
