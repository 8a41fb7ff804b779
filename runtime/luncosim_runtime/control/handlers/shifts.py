"""Who holds control, and what each client may ask."""

import re
from typing import Any

from msgspec import Struct

from luncosim_core.commands import Command, CommandError
from luncosim_core.commands.scenes import RestartScene
from luncosim_core.commands.shifts import GiveUpControl, TakeControl
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import handles

_NUMBERS = re.compile(r"true|false|[-+0-9e.,()\[\] ]+", re.IGNORECASE)


class Sender(Struct, frozen=True):
    name: str  # as the log gives it
    acts_for: str  # a client with no --as acts for its account, through whichever door it comes
    readonly: bool
    is_guest: bool  # of another account than the run's


def vet(session: Session, caller: Sender, command: Command[Any]) -> None:
    if not command.changes_run:
        return
    if caller.readonly:
        message = f"{type(command).__name__} would change the run, and this client is read-only"
        raise CommandError(message, CommandError.FORBIDDEN)
    if command.needs_control and session.controller not in ("", caller.name, caller.acts_for):
        raise _held(session)
    if caller.is_guest and isinstance(command, RestartScene):
        # Text may name a file or hold code, which the owner's process would read or run.
        for target, text in command.values.items():
            if not _NUMBERS.fullmatch(text):
                message = f"only the run's owner may set {target} to text; give a number, true or false"
                raise CommandError(message, CommandError.FORBIDDEN)


@handles
def _take_control(session: Session, command: TakeControl) -> None:
    if session.controller not in ("", session.sender) and not command.force:
        raise _held(session)
    session.give_control(session.sender)


@handles
def _give_up_control(session: Session, command: GiveUpControl) -> None:
    session.give_control("")


def _held(session: Session) -> CommandError:
    return CommandError(f"{session.controller} holds control; ask for it, or take it by force", CommandError.FORBIDDEN)
