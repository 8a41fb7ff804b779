"""The connection to a Dask scheduler. Every call has a time limit, and every failure becomes a diagnostic."""

import logging
import secrets
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from luncosim_core.diagnostics import InputError, Location, error

_REPLY_SECONDS = 60
_DELIVERY_SECONDS = 600
_PARTING_SECONDS = 5
_EXTRA = "pip install 'luncosim-tui[cluster]'"


class SchedulerLink:
    def __init__(self, address: str) -> None:
        self._address = address
        if not find_spec("distributed"):
            raise InputError(error("missing-extra", f"--cluster needs Dask distributed; install it with `{_EXTRA}`"))
        self._dask = dask = import_module("distributed")
        with ExitStack() as stack:
            stack.enter_context(_hushed())
            self._client = dask.Client.__new__(dask.Client)
            try:
                with warnings.catch_warnings(action="ignore", category=dask.versions.VersionMismatchWarning):
                    self._client.__init__(address, set_as_default=False, name="luncosim-tui")
            except Exception as problem:  # Dask has no one type for a bad address, certificate or peer
                self._client.status = "closed"  # or its finaliser stalls on the connection, and prints a traceback
                reason = _first_line(problem.__cause__ or problem).rpartition(">: ")[2]
                fix = "check the address, and that `dask scheduler` runs there"
                if address.startswith("tls://"):
                    fix += " with the certificates of Dask's distributed.comm.tls settings"
                raise self.refusal("no-scheduler", f"cannot reach a Dask scheduler ({reason}); {fix}") from None
            self._stack = stack.pop_all()

    def threads(self) -> dict[str, int]:
        """By each worker's address."""
        with self._connected():
            return dict(self._client.sync(self._client.scheduler.ncores, callback_timeout=_REPLY_SECONDS))

    def call(self, workers: Sequence[str], function: Callable[..., object], *arguments: object) -> dict[str, Any]:
        """Each worker's answer or exception. Those that cannot be reached are left out."""
        with self._connected():
            answers = self._client.run(
                function, *arguments, workers=list(workers), on_error="return", callback_timeout=_DELIVERY_SECONDS
            )
        # The system's own errors, such as a full disk, have a number.
        return {at: it for at, it in answers.items() if not isinstance(it, OSError) or it.errno is not None}

    def submit(self, worker: str, function: Callable[..., object], *arguments: object) -> Any:
        with self._connected():
            key = f"trials-{secrets.token_hex(16)}"
            return self._client.submit(function, *arguments, key=key, workers=[worker])

    def result(self, future: Any, worker: str) -> Any:
        """Of a task that is done. None if it went with its worker."""
        with self._connected():
            if future.status == "error":
                problem = future.exception(_REPLY_SECONDS)
                if isinstance(problem, self._dask.KilledWorker):
                    return None
                fix = f"see its log, and check that it and the scheduler have this version: `{_EXTRA}`"
                raise self.refusal("bad-worker", f"worker {worker} cannot run trials ({_first_line(problem)}); {fix}")
            seconds = 1
            while future.done():  # it is pending again once the scheduler knows that its worker has gone
                self.check()
                with suppress(TimeoutError):
                    return future.result(seconds)
                if (seconds := seconds * 2) > _REPLY_SECONDS:
                    break
        return None

    def close(self, workers: Sequence[str], function: Callable[..., object], *arguments: object) -> None:
        """After one last call, if the scheduler is still there to pass it on."""
        with self._stack:
            with suppress(OSError, CancelledError):
                if workers and self._client.status == "running":
                    self._client.run(
                        function, *arguments, workers=workers, on_error="ignore", callback_timeout=_PARTING_SECONDS
                    )
            with suppress(OSError, CancelledError):
                self._client.close(timeout=_PARTING_SECONDS)

    def refusal(self, code: str, message: str) -> InputError:
        return InputError(error(code, message, Location(self._address)))

    def check(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        self.check()
        try:
            yield
        except (OSError, CancelledError, self._dask.client.ClosedClientError):
            raise self._lost() from None

    def _lost(self) -> InputError:
        return self.refusal("lost-scheduler", "the scheduler was lost; once it is back, run the study again to resume")


@contextmanager
def _hushed() -> Iterator[None]:
    """Dask logs tracebacks for what is reported here in a line."""
    levels = {logger: logger.level for logger in map(logging.getLogger, ("distributed", "distributed.client"))}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _first_line(problem: BaseException) -> str:
    return str(problem).strip().partition("\n")[0].rstrip(".") or type(problem).__name__
