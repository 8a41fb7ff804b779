"""Answers a request from any door: names its sender, applies it at most once, and logs what came of it."""

import os
import traceback
from collections.abc import Hashable
from typing import Any

from luncosim_core.client import Request, Response
from luncosim_core.commands import Command, CommandError, Exit
from luncosim_core.commands.shifts import NAME_RULE, account_of, is_name, known_as
from luncosim_core.registry import errors_path
from luncosim_runtime.control.handlers import TABLE, from_outside
from luncosim_runtime.control.handlers.shifts import Sender, vet
from luncosim_runtime.control.server.command_log import CommandLog, Later, spelt
from luncosim_runtime.control.server.seats import Seats
from luncosim_runtime.control.session import Session

OWNER = account_of(os.geteuid())
_WRITE_THEIR_OWN_LINE = ("AddNote", "AcknowledgeAlarm", "ShelveAlarm")
_TOO_LATE = "the link was down for too long, so it was not applied; send it again"
_FORGOTTEN = "the link was down for too long to tell whether it was applied; look in the log"


class RequestHandler:
    def __init__(self, session: Session, later: Later, *, offers_control: bool = True) -> None:
        self._session = session
        self._command_log = CommandLog(session, later)
        self.seats = Seats(session, self._command_log, later, offers_control=offers_control)

    def respond(self, request: Request, account: str = OWNER, connection: Hashable = None) -> Response:
        self._command_log.catch_up()
        try:
            caller = _caller(request, account)
            if request.seat:
                return self._answer_once(request, caller, connection)
        except CommandError as problem:
            return Response(error=str(problem), error_code=problem.code)
        response = self._answer(request, caller)
        self.seats.renew(caller)
        return response

    def _answer_once(self, request: Request, caller: Sender, connection: Hashable) -> Response:
        is_known = self.seats.knows(caller, request)
        seat = self.seats.seat(caller, request, connection)
        if not request.sequence:
            return self._answer(request, caller)
        if request.sequence < seat.sequence:  # from a connection that its console has given up
            raise CommandError("a later command has overtaken this one", CommandError.WRONG_STATE)
        if request.sequence > seat.sequence:
            seat.sequence = request.sequence
            if request.overdue and not is_known:
                seat.answer = Response(error=f"{request.command}: {_FORGOTTEN}", error_code=CommandError.WRONG_STATE)
            else:
                seat.answer = self._answer(request, caller)
        return seat.answer

    def _answer(self, request: Request, caller: Sender) -> Response:
        session, seen = self._session, list[Command[Any]]()

        def check(command: Command[Any]) -> None:
            seen.append(command)
            if request.overdue:
                raise CommandError(_TOO_LATE, CommandError.WRONG_STATE)
            if session.restart and command.changes_run and not isinstance(command, Exit):
                raise CommandError(f"the run is still {session.unfinished}; try again", CommandError.WRONG_STATE)
            vet(session, caller, command)

        try:
            response = Response(from_outside(session, request.command, request.params, caller.name, check))
        except CommandError as problem:
            response = Response(error=str(problem), error_code=problem.code)
        except Exception as problem:  # a defect in one handler must not cost the run
            traceback.print_exc()
            message = f"internal error ({problem!r}); see {errors_path(session.identity)}"
            response = Response(error=message, error_code=CommandError.INTERNAL)
        if request.command in TABLE:
            self._log(caller, request.command, seen, response.error)
        return response

    def _log(self, caller: Sender, name: str, seen: list[Command[Any]], refusal: str) -> None:
        """`seen` has the command, unless it could not be parsed, and then any that took its place."""
        kind = type(seen[-1]) if seen else TABLE[name][0]
        has_line = not refusal and (kind.changes_simulation or name in _WRITE_THEIR_OWN_LINE)
        if kind.changes_run and not has_line:
            self._command_log.command(caller.name, name, spelt(seen[0]) if seen else name, refusal)
        if self._session.leaving:
            self._command_log.end_bursts()


def _caller(request: Request, account: str) -> Sender:
    name = request.operator or request.sender
    if name and not is_name(name):
        raise CommandError(f"{name[:64]!r} cannot be a name; use {NAME_RULE}")
    return Sender(known_as(account, name), known_as(account, request.operator), request.readonly, account != OWNER)
