"""A run's own process. Ticks and requests take turns on one event loop, so a request never sees half a tick."""

import asyncio
import signal
import socket
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import msgspec

from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_core.registry import errors_path
from luncosim_runtime.control.loader import Loader
from luncosim_runtime.control.modes.mode import Refusal
from luncosim_runtime.control.modes.requirements_only import RequirementsOnly
from luncosim_runtime.control.server.connections import SocketClients
from luncosim_runtime.control.session import Session


class Server:
    def __init__(self, identity: str, launch: Launch) -> None:
        self._launch = launch
        name = Path(launch.opens or launch.target).stem
        self._session = Session(identity, name, _why_no_restart(launch))
        if launch.browsing:
            self._session.show(RequirementsOnly(name, launch))
        self._wake = asyncio.Event()
        self._connections = SocketClients(self._session, launch, self._wake)
        self._loader = Loader(self._session, launch, self._wake)

    async def serve(self, listener: socket.socket) -> None:
        loop, session = asyncio.get_running_loop(), self._session
        for ending in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(ending, self._leave)
        doors = AsyncExitStack()
        try:
            if self._launch.api is not None:
                await self._open_http(self._launch.api, doors)
            await self._connections.open(listener)
            while not session.leaving and not self._deserted():
                self._loader.begin_if_wanted()
                delay = session.mode.work()
                self._wake.clear()
                if delay == 0:
                    await asyncio.sleep(0)
                elif not self._deserted():
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._wake.wait(), delay)
        finally:
            await doors.aclose()
            if session.loaded:
                session.loaded.close(with_events=False)
            self._connections.close()

    async def _open_http(self, port: int, doors: AsyncExitStack) -> None:
        from luncosim_runtime.control.server.http_api import WebServer  # aiohttp is slow to import

        try:
            door = WebServer(self._session, port, self._connections.respond)
        except InputError as problem:
            why = "the HTTP port could not be had, and a restart does not try it again; start another run"
            self._session.refuse_for_good(Refusal(problem.diagnostics), why)
            return
        await door.open()
        doors.push_async_callback(door.close)

    def _deserted(self) -> bool:
        """Nothing more will happen, and no one is looking."""
        if self._launch.api is not None and self._session.loaded:
            return False  # HTTP clients come and go between requests
        only_shows = self._launch.browsing or bool(self._launch.opens)
        over = self._session.state in ("finished", "stopped", "refused") and not self._session.restart
        return (only_shows or over) and self._connections.all_have_left

    def _leave(self) -> None:
        self._session.leave()
        self._wake.set()


def _why_no_restart(launch: Launch) -> str:
    if launch.browsing or launch.opens:
        return "nothing runs here, so nothing can restart; start a run"
    return "a resumed run has only its record's sources; start the scene from its Twin" if launch.resumes else ""


def main() -> None:
    """Takes the run's name and its listening socket's descriptor as arguments, and its Launch on standard input."""
    identity, descriptor = sys.argv[1:]
    launch = msgspec.json.decode(sys.stdin.buffer.read(), type=Launch)
    asyncio.run(Server(identity, launch).serve(socket.socket(fileno=int(descriptor))))
    if not errors_path(identity).stat().st_size:
        errors_path(identity).unlink()
