"""The consoles at a run. A seat outlasts a dropped link for a while, and control never outlasts its holder."""

from asyncio import TimerHandle
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial

from luncosim_core.client import Request, Response
from luncosim_core.commands import CommandError
from luncosim_runtime.control.handlers.shifts import Sender
from luncosim_runtime.control.server.command_log import CommandLog, Later
from luncosim_runtime.control.session import Session

CONTROL_KEPT_S = 60.0
SEAT_KEPT_S = 600.0
MOST_SEATS = 256


@dataclass
class Seat:
    caller: Sender
    wants_control: bool
    connections: set[Hashable] = field(default_factory=set)
    roams: bool = False
    is_away: bool = False  # for too long to keep control
    timers: list[TimerHandle] = field(default_factory=list)
    sequence: int = 0  # of its latest command; a console waits for each answer, so no earlier one is needed
    answer: Response = field(default_factory=Response)

    def cancel_timers(self) -> None:
        while self.timers:
            self.timers.pop().cancel()


class Seats:
    def __init__(self, session: Session, command_log: CommandLog, later: Later, *, offers_control: bool) -> None:
        self._session, self._command_log, self._later = session, command_log, later
        self._offers_control = offers_control
        self._seats: dict[tuple[str, str], Seat] = {}
        self._lease: TimerHandle | None = None

    def __len__(self) -> int:
        return len(self._seats)

    def knows(self, caller: Sender, request: Request) -> bool:
        return (caller.name, request.seat) in self._seats

    def seat(self, caller: Sender, request: Request, connection: Hashable) -> Seat:
        if not self.knows(caller, request):
            if len(self._seats) >= MOST_SEATS:
                raise CommandError(f"{MOST_SEATS} consoles are attached; close one", CommandError.TOO_MANY)
            self._seats[caller.name, request.seat] = Seat(caller, self._offers_control and not caller.readonly)
        seat = self._seats[caller.name, request.seat]
        seat.connections.add(connection)
        seat.cancel_timers()
        seat.roams, seat.is_away = request.roams, False
        if seat.wants_control and not self._session.controller:
            self._change_control(caller.name, caller.name, "took control on attaching")
        seat.wants_control = False
        return seat

    def renew(self, caller: Sender) -> None:
        """A script has no seat. It keeps the control that it took for as long as it keeps sending requests."""
        if caller.name == self._session.controller and not caller.readonly and not self._holder_is_seated():
            self._end_lease()
            self._lease = self._later(CONTROL_KEPT_S, partial(self._free_control, "lost control by falling silent"))

    def hang_up(self, connection: Hashable) -> None:
        for key, seat in list(self._seats.items()):
            if connection not in seat.connections:
                continue
            seat.connections.remove(connection)
            if seat.connections:
                continue
            if seat.roams:
                seat.timers += [
                    self._later(CONTROL_KEPT_S, partial(self._mark_away, seat)),
                    self._later(SEAT_KEPT_S, partial(self._remove, key)),
                ]
            else:
                self._remove(key)

    def _mark_away(self, seat: Seat) -> None:
        seat.is_away = True
        if seat.caller.name == self._session.controller and not seat.caller.readonly:
            self._free_control("lost control with the link")
            seat.wants_control = not self._session.controller

    def _remove(self, key: tuple[str, str]) -> None:
        seat = self._seats.pop(key)
        if seat.caller.name == self._session.controller and not (seat.caller.readonly or seat.is_away):
            self._free_control("left, and control is free")

    def _free_control(self, why: str) -> None:
        if self._session.controller and not self._holder_is_seated():
            self._change_control("", self._session.controller, why)

    def _holder_is_seated(self) -> bool:
        present = (seat.caller for seat in self._seats.values() if not seat.is_away)
        return any(caller.name == self._session.controller and not caller.readonly for caller in present)

    def _change_control(self, holder: str, sender: str, why: str) -> None:
        self._end_lease()
        self._session.give_control(holder)
        self._session.count_change()
        self._command_log.say(sender, why)

    def _end_lease(self) -> None:
        if self._lease:
            self._lease.cancel()
