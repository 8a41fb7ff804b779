"""Slow readings, made on a thread so that the ticks and the other requests go on."""

import threading
import traceback
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Any, TypeVar, cast

from luncosim_core.commands import CommandError
from luncosim_core.diagnostics import InputError

Result = TypeVar("Result")
_MOST_UNCLAIMED = 16


class BackgroundReads:
    def __init__(self) -> None:
        self._started: dict[Hashable, Future[Any]] = {}
        self._turn = threading.Lock()  # they share a model, whose lazy lookups are not safe across threads

    def poll(self, key: Hashable, prepare: Callable[[], Callable[[], Result]], patience_s: float = 0) -> Result | None:
        """None until the result is there, which is given once. `prepare` runs here, and what it returns on a thread."""
        if key not in self._started:
            work = prepare()
            if len(self._started) >= _MOST_UNCLAIMED:
                self._started.pop(next(iter(self._started))).cancel()
            self._started[key] = Future()
            threading.Thread(target=self._do, args=(work, self._started[key]), daemon=True).start()
            wait([self._started[key]], patience_s)
        return cast(Result, self._started.pop(key).result()) if self._started[key].done() else None

    def _do(self, work: Callable[[], Result], result: Future[Result]) -> None:
        with self._turn:
            if not result.set_running_or_notify_cancel():
                return
            try:
                result.set_result(work())
            except CommandError as problem:
                result.set_exception(problem)
            except InputError as problem:
                result.set_exception(CommandError("; ".join(map(str, problem.diagnostics))))
            except Exception as problem:
                traceback.print_exc()
                result.set_exception(CommandError(f"the reading failed ({problem!r})", CommandError.INTERNAL))
