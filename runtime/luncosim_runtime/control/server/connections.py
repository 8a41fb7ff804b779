"""The clients on a run's sockets. They ask and it answers, so one that stalls or vanishes costs the run nothing."""

import asyncio
import socket
import time
from collections.abc import Callable, Hashable
from contextlib import suppress

import msgspec

from luncosim_core.client import LENGTH, MAX_REQUEST_BYTES, Request, Response, pack
from luncosim_core.commands import CommandError
from luncosim_core.commands.shifts import account_of
from luncosim_core.launch import Launch
from luncosim_core.registry import socket_path
from luncosim_core.shared_socket import listen_for_group, peer_uid, remove_shared
from luncosim_runtime.control.server.requests import OWNER, RequestHandler
from luncosim_runtime.control.session import Session

_MOST_WITH_GUESTS = 256  # so that another account cannot use up the process's file descriptors
_LONGEST_WAIT_S = 12.0  # twice over, it is within a client's time limit
_POLL_S = 0.002
_NEVER_WAIT = ("Ping", "GetStatus", "DiscoverSchema", "Exit")


def _refusal(message: str) -> bytes:
    """The last reply on a connection whose next bytes cannot be trusted to start a request."""
    return pack(Response(error=message, error_code=CommandError.BAD_PARAMETERS))


async def _is_over(goes_on: Callable[[], object]) -> bool:
    deadline = time.monotonic() + _LONGEST_WAIT_S
    while goes_on() and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_S)
    return not goes_on()


class SocketClients:
    def __init__(self, session: Session, launch: Launch, wake: asyncio.Event) -> None:
        self._session = session
        self._group = launch.group
        self._wake = wake
        self._requests = RequestHandler(session, self._later, offers_control=not (launch.browsing or launch.opens))
        self._clients: set[asyncio.StreamWriter] = set()
        self._was_attached = False

    @property
    def all_have_left(self) -> bool:
        return self._was_attached and not self._clients and not self._requests.seats

    async def open(self, listener: socket.socket) -> None:
        if self._group:
            await asyncio.start_unix_server(self._admit, sock=listen_for_group(self._session.identity, self._group))
        await asyncio.start_unix_server(self._answer, sock=listener)

    def close(self) -> None:
        socket_path(self._session.identity).unlink(missing_ok=True)
        if self._group:
            remove_shared(self._session.identity)

    async def respond(self, request: Request, account: str = OWNER, connection: Hashable = None) -> Response:
        """In its turn, after what earlier commands began. A console shows the progress, so it is never kept waiting."""
        session = self._session
        is_pause = request.command == "SetTimeTransport" and not session.restart  # which is how stepping is stopped
        waits = not (request.seat or request.command in _NEVER_WAIT or is_pause)
        if waits and not await _is_over(lambda: session.unfinished):
            message = f"the run is still {session.unfinished}; send {request.command[:100]} again when it has done"
            return Response(error=message, error_code=CommandError.WRONG_STATE)
        self._wake.set()
        response = self._requests.respond(request, account, connection)
        if waits and (asked := session.restart) and await _is_over(lambda: session.restart is asked):
            for problem in (it for it in session.last_refusal.problems if it.severity == "error"):
                return Response(error=f"{request.command} failed: {problem}", error_code=CommandError.BAD_PARAMETERS)
        return response

    async def _admit(self, requests: asyncio.StreamReader, replies: asyncio.StreamWriter) -> None:
        if len(self._clients) >= _MOST_WITH_GUESTS:
            replies.close()
        else:
            await self._answer(requests, replies, account_of(peer_uid(replies.get_extra_info("socket"))))

    async def _answer(
        self, requests: asyncio.StreamReader, replies: asyncio.StreamWriter, account: str = OWNER
    ) -> None:
        self._clients.add(replies)
        self._was_attached = True
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while (length := LENGTH.unpack(await requests.readexactly(LENGTH.size))[0]) <= MAX_REQUEST_BYTES:
                try:
                    request = msgspec.msgpack.decode(await requests.readexactly(length), type=Request)
                except (msgspec.DecodeError, ValueError, OverflowError, MemoryError, RecursionError) as problem:
                    replies.write(_refusal(f"this is not a request in MessagePack ({problem})"))
                    break
                replies.write(pack(await self.respond(request, account, replies)))
                await replies.drain()
                await asyncio.sleep(0)  # requests that are already buffered must not keep the ticks waiting
            else:
                replies.write(_refusal(f"a request may hold at most {MAX_REQUEST_BYTES} bytes; send less"))
        replies.close()
        self._clients.remove(replies)
        self._requests.seats.hang_up(replies)
        self._wake.set()

    def _later(self, seconds: float, act: Callable[[], None]) -> asyncio.TimerHandle:
        def act_and_wake() -> None:
            act()
            self._wake.set()

        return asyncio.get_running_loop().call_later(seconds, act_and_wake)
