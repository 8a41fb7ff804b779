"""What an operator adds to a run: events, notes and goals, and what the next shift must know."""

from typing import Annotated

from msgspec import Meta, Struct

from luncosim_core.commands.alarms import Alarm
from luncosim_core.commands.base import Command
from luncosim_core.readings import Decision, EventSeverity, LogLine

Name = Annotated[str, Meta(min_length=1, max_length=200)]


class Handover(Struct, frozen=True):
    overrides: dict[str, float]  # by port
    alarms: list[Alarm]
    notes: list[LogLine]  # the latest
    decisions: list[Decision]


class EmitEvent(Command[None], frozen=True):
    """Raise an event at the next tick, where scripts and measures see it."""

    changes_simulation = operators_only = True
    hazard = "Scripts will act on it"
    name: Name
    value: bool | int | float | str = True
    severity: EventSeverity = "info"


class RunUntil(Command[None], frozen=True):
    """Play at full speed, and pause at a mission time or an event, whichever comes first."""

    changes_run = operators_only = True
    time: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    event: Name | None = None


class AddNote(Command[None], frozen=True):
    """Write a line in the log and the record."""

    changes_run = operators_only = True
    needs_control = False
    text: Annotated[str, Meta(min_length=1, max_length=2000)]


class ListEventNames(Command[list[str]], frozen=True):
    """The events that the scene can raise, as far as its text shows."""


class GetHandover(Command[Handover], frozen=True):
    """The overrides, alarms, notes and open questions that an operator takes over."""

    operators_only = True
