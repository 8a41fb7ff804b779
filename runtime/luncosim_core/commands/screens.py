"""What fills a screen."""

from typing import Annotated

from msgspec import Meta

from luncosim_core.commands.base import Command
from luncosim_core.readings import (
    Description,
    EventSeverity,
    Frame,
)


class Describe(Command[Description], frozen=True):
    """The participants, ports and wires, once the run has loaded."""


class Watch(Command[Frame], frozen=True):
    """The status, with the ports and the stretch of the log that a screen shows."""

    operators_only = True
    slots: list[int] = []
    history: Annotated[int, Meta(ge=0, le=256)] = 0  # samples for each port
    log_start: Annotated[int, Meta(ge=0)] | None = None  # None follows the end
    log_rows: Annotated[int, Meta(ge=0, le=1000)] = 0
    log_filter: str = ""  # only the lines that contain this, whatever its case; positions then count those lines
    requirements_revision: int = -1
    log_severity: EventSeverity = "debug"  # only the lines of at least this severity
    at: Annotated[float, Meta(ge=0)] | None = None  # read the ports as they were at this mission time


class FindInLog(Command[int], frozen=True):
    """The position of the last line at or before a mission time, among those that a filter leaves."""

    operators_only = True
    time: float
    log_filter: str = ""
    log_severity: EventSeverity = "debug"
