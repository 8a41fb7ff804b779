"""The one run that an MCP client is speaking to."""

import threading
from typing import Any

from luncosim_core.client import MAX_REQUEST_BYTES, Request, pack
from luncosim_core.commands import CommandError
from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_core.readings import RunStatus
from luncosim_tui.client.background import BackgroundRun

_SENDER = "mcp"


class Runs:
    def __init__(self, name: str, readonly: bool) -> None:
        self._name = name
        self._readonly = readonly
        self._current: BackgroundRun | None = None
        self._loading: BackgroundRun | None = None
        self._closed = False
        self._turn = threading.Lock()
        self._one_load = threading.Lock()

    def call(self, command: str, parameters: dict[str, Any]) -> Any:
        if len(pack(Request(command, parameters, self._readonly, _SENDER))) > MAX_REQUEST_BYTES:
            raise CommandError(f"a command holds at most {MAX_REQUEST_BYTES} bytes; send less")  # or the run hangs up
        run = self._joined()
        try:
            return run.call_by_name(command, parameters)
        except ConnectionError:
            # Falling back on another live run would send it commands that were meant for this one.
            fix = "restart this server to join another" + ("" if self._readonly else ", or start one with load_scene")
            raise CommandError(f"the run {run.id} has ended; {fix}", CommandError.WRONG_STATE) from None

    def load(self, launch: Launch, paused: bool) -> RunStatus:
        """The present run is let go only once the new one has loaded."""
        with self._one_load:
            with self._turn:
                if self._closed:
                    raise CommandError("the server is closing", CommandError.WRONG_STATE)
                self._loading = spare = BackgroundRun.start(launch, paused=paused, sender=_SENDER)
            dropped: BackgroundRun | None = spare
            try:
                status = spare.wait_until_loaded()
                with self._turn:
                    dropped, self._current = self._current, spare
                return status
            finally:
                self._loading = None
                if dropped:
                    dropped.close()

    def close(self) -> None:
        """Stops the runs that were started here, and leaves one that was joined."""
        with self._turn:
            self._closed = True
            for run in filter(None, (self._loading, self._current)):
                run.close()

    def _joined(self) -> BackgroundRun:
        with self._turn:
            if not self._current:
                try:
                    self._current = BackgroundRun.attach(self._name, readonly=self._readonly, sender=_SENDER)
                except InputError as problem:
                    hint = "" if self._readonly else " (load_scene starts a run)"
                    raise CommandError(problem.diagnostics[0].message + hint, CommandError.WRONG_STATE) from None
            return self._current
