"""Moving about in an open record."""

from typing import Annotated

from msgspec import Meta

from luncosim_core.commands.base import Command
from luncosim_core.readings import RunStatus


class SeekTime(Command[RunStatus], frozen=True):
    """Show an open record at a mission time, in seconds. A time outside the record goes to its nearer end."""

    changes_run = operators_only = True
    time: Annotated[float, Meta(ge=-1e15, le=1e15)]
