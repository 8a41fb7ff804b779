"""The handler for windows of sunlight, Earth view and radio links."""

from luncosim_core.commands import CommandError, WindowReport, Windows
from luncosim_core.diagnostics import FaultError
from luncosim_runtime.control.modes.open_record import OpenRecord
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import handles
from luncosim_runtime.windows.forecast import forecast, outlook_of
from luncosim_runtime.windows.recorded import recorded_windows

_MOST_DAYS = 366  # the run waits, since the two share the terrain's files


@handles
def _windows(session: Session, command: Windows) -> WindowReport | None:
    if command.recorded or isinstance(session.mode, OpenRecord):
        return session.mode.read_series(command, lambda record, _: recorded_windows(record, command))
    try:
        return forecast(outlook_of(session.run.setup.assembly.mission, command, _MOST_DAYS), command)
    except FaultError as problem:
        raise CommandError(str(problem)) from None
