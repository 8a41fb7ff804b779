"""A Link to a run on another host. It reconnects by itself, and a call waits until it has."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import cast

import msgspec
from msgspec.structs import asdict, replace

from luncosim_core.client import LENGTH, MAX_REQUEST_BYTES, Request, Response, data_of, new_seat, pack
from luncosim_core.commands import Command, CommandError, GetStatus, Ping, Reply, RunRhai, reply_type
from luncosim_core.commands.shifts import known_as
from luncosim_core.packets import HEARTBEAT_S, Opening
from luncosim_core.readings import RunStatus
from luncosim_core.ssh import Remote, RunEndedError, Tunnel

FRESH_S = 10.0  # a command that has waited longer is not applied
_SETTLE_S = 1.0
_BACK_OFF_S = (0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0)
_DENIED_S = 120.0  # hosts ban an address that fails to log in again and again
_PARTING_S = 2.0
_DENIALS = ("Permission denied (", "Host key verification failed", "Too many authentication failures")


class RemoteLink:
    def __init__(self, remote: Remote, tell: Callable[[str], None], *, name: str = "", readonly: bool = False) -> None:
        """Logs in, prompting on the terminal if need be. Raises ConnectionError if it cannot reach the run."""
        self._remote = remote
        self._tunnel: Tunnel | None = Tunnel(remote.command([]), tell)
        try:
            greeting = self._tunnel.greet(Opening(remote.run, again=False))
        except BaseException:
            self._tunnel.close()
            raise
        self.run, self.operator = greeting.run, known_as(greeting.account, name)
        self.fate = ""  # what became of the run, once it has ended
        self._blank = Request("", readonly=readonly, operator=name, seat=new_seat(), roams=True)
        self._sequence = count(1)
        self._turn = threading.Lock()
        self._closed = threading.Event()
        self._dropped = ""  # why
        self._failures = 0
        self._backlog = _Backlog()
        self._answered = time.monotonic()
        threading.Thread(target=self._beat, daemon=True).start()

    def trouble(self) -> str:
        host, tunnel = self._remote.host, self._tunnel
        if self.fate:
            return f"On {host}, {self.fate}."
        if self._is_denied():
            return f"ssh cannot log in to {host} again without asking you; leave, and attach again."
        if self._dropped:
            return f"The link to {host} dropped ({self._dropped}); reconnecting."
        if tunnel and tunnel.silent_s > HEARTBEAT_S * 1.5:
            return f"Nothing is coming from {host}."
        return f"Waiting for the run on {host}." if self._turn.locked() else ""

    def call(self, command: Command[Reply]) -> Reply:
        name, began = type(command).__name__, time.time()  # the wall clock also counts a suspend
        may_change = command.changes_run or isinstance(command, RunRhai)
        request = replace(self._blank, command=name, params=asdict(command))
        if len(pack(replace(request, sequence=2**63, overdue=True))) > LENGTH.size + MAX_REQUEST_BYTES:
            raise CommandError(f"a command holds at most {MAX_REQUEST_BYTES} bytes; send less")
        if not self._backlog.admits(may_change, began) or not self._turn.acquire(timeout=FRESH_S if may_change else -1):
            raise CommandError(f"{name} was not sent, as the link was down; send it again", CommandError.WRONG_STATE)
        try:
            response = self._deliver(replace(request, sequence=next(self._sequence)) if may_change else request, began)
        finally:
            self._backlog.note(began, time.time())
            self._turn.release()
        try:
            return cast(Reply, msgspec.convert(data_of(response), reply_type(type(command))))
        except msgspec.ValidationError as problem:
            raise CommandError(f"{name}: {problem}; install the same version on both hosts") from None

    def close(self) -> RunStatus | None:
        """Gives up the seat, and gives the run's last status, if the link is up."""
        self._closed.set()
        deadline = threading.Timer(_PARTING_S, self._interrupt)
        deadline.start()
        try:
            with self._turn, suppress(ConnectionError, CommandError, msgspec.ValidationError):
                try:
                    if self._tunnel:
                        parting = replace(self._blank, command=GetStatus.__name__, roams=False)
                        return msgspec.convert(data_of(self._tunnel.exchange(pack(parting))), RunStatus)
                finally:
                    self._hang_up()
        finally:
            deadline.cancel()
        return None

    def _deliver(self, request: Request, began: float) -> Response:
        while not (self.fate or self._closed.is_set()):
            try:
                if not (tunnel := self._tunnel):
                    self._reconnect()
                    continue
                is_overdue = bool(request.sequence) and time.time() - began > FRESH_S
                response = tunnel.exchange(pack(replace(request, overdue=is_overdue)))
            except RunEndedError as ending:
                self.fate = str(ending)
                self._hang_up()
            except OSError as problem:
                self._dropped = str(problem)
                self._hang_up()
            else:
                self._dropped, self._failures, self._answered = "", 0, time.monotonic()
                return response
        raise ConnectionError(self.fate or "the link is closed")

    def _reconnect(self) -> None:
        pause_s = _DENIED_S if self._is_denied() else _BACK_OFF_S[min(self._failures, len(_BACK_OFF_S) - 1)]
        if self._closed.wait(pause_s):
            return
        # A shared connection of the user's may spare a password, or may itself be the one that hangs.
        options = ["BatchMode=yes", *["ControlPath=none"] * (self._failures % 2)]
        self._failures += 1
        self._tunnel = tunnel = Tunnel(self._remote.command(options), None)
        tunnel.greet(Opening(self.run, again=True))

    def _is_denied(self) -> bool:
        return any(words in self._dropped for words in _DENIALS)

    def _beat(self) -> None:
        """Keeps the seat while the console asks nothing, as when its terminal has stalled."""
        with suppress(ConnectionError):
            while not self._closed.wait(HEARTBEAT_S / 2):
                if time.monotonic() - self._answered >= HEARTBEAT_S:
                    with self._turn:
                        self._deliver(replace(self._blank, command=Ping.__name__), time.time())

    def _interrupt(self) -> None:
        if tunnel := self._tunnel:
            tunnel.interrupt()

    def _hang_up(self) -> None:
        if tunnel := self._tunnel:
            self._tunnel = None
            tunnel.close()


class _Backlog:
    """Commands that were typed while a call hung arrive here only after it, looking new.

    They come before the console next rests. So after such a call, none is sent until it has rested and asked again.
    """

    def __init__(self) -> None:
        self._rested_s: float | None = None  # None while there is no backlog
        self._since = 0.0

    def admits(self, may_change: bool, now: float) -> bool:
        if self._rested_s is None:
            return True
        self._rested_s += now - self._since
        self._since = now
        if not may_change and self._rested_s >= _SETTLE_S:
            self._rested_s = None
        return not may_change

    def note(self, began: float, ended: float) -> None:
        self._since = ended
        if ended - began > FRESH_S:
            self._rested_s = 0.0
