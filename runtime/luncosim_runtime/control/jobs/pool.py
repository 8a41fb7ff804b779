"""Performs tasks in processes on this machine, for `verify` and for studies. None outlives this process."""

import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from multiprocessing.connection import Pipe, wait
from typing import Generic, TypeVar

from luncosim_core.diagnostics import InputError, error

Task = TypeVar("Task")
Result = TypeVar("Result")
_FALSE_STARTS = 3  # for each worker
_BATCH_S = 0.05  # of work in one message; at the end, no worker is left with much more than this
_LARGEST_BATCH = 64
_DYING_S = 2.0


class _Worker(Generic[Task]):
    def __init__(self, make: object) -> None:
        self.link, theirs = Pipe()
        with theirs:
            # -P keeps the Twin's folder off the import path. In its own session, Ctrl+C does not reach it.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "luncosim_runtime.control.jobs.pool_worker", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
        self.owed = deque[tuple[Task, int]]()  # it runs the first; each with how many workers it has killed
        self.is_ready = False
        self.batch = 1
        self.send(make)

    def send(self, message: object) -> None:
        with suppress(OSError):  # its loss shows when it is next read
            self.link.send(message)

    def end(self) -> None:
        """With whatever it has started, such as an FMU's process."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Pool(Generic[Task, Result]):
    """`close` may be called from another thread, and ends `run`."""

    def __init__(
        self,
        make: Callable[[], Callable[[Task], Result]],
        lost: Callable[[Task, str], Result],
        count: int,
        attempts: int,
    ) -> None:
        """Each worker calls `make` once. `lost` gives the result of a task that killed `attempts` workers, and how."""
        self._make, self._lost, self._attempts = make, lost, attempts
        self._count = count or cores()
        self._workers: list[_Worker[Task]] = []
        self._turn = threading.Lock()
        self._closed = False
        self._false_starts = 0

    def run(self, tasks: Iterable[Task]) -> Iterator[Result]:
        """One result for each, in any order."""
        fresh, waiting = ((task, 0) for task in tasks), deque[tuple[Task, int]]()
        while True:
            with self._turn:
                if self._closed:
                    return
                self._hand_out(fresh, waiting)
                busy = {worker.link: worker for worker in self._workers if worker.owed}
            if not busy:
                return
            for worker in [busy[link] for link in wait(list(busy)) if link in busy]:
                try:
                    message = worker.link.recv()
                except (EOFError, OSError):
                    yield from self._bury(worker, waiting)
                    continue
                if message is None:
                    worker.is_ready, self._false_starts = True, 0
                    continue
                result, took_s = message
                worker.owed.popleft()
                worker.batch = max(1, min(int(_BATCH_S / took_s), 2 * worker.batch, _LARGEST_BATCH))
                yield result

    def close(self) -> None:
        with self._turn:
            self._closed = True
            while self._workers:
                self._workers.pop().end()

    def _hand_out(self, fresh: Iterator[tuple[Task, int]], waiting: deque[tuple[Task, int]]) -> None:
        def take(count: int) -> list[tuple[Task, int]]:
            again = [waiting.popleft() for _ in range(min(count, len(waiting)))]
            return [*again, *islice(fresh, count - len(again))]

        def give(worker: _Worker[Task], batch: list[tuple[Task, int]]) -> None:
            if batch:
                worker.owed += batch
                worker.send([task for task, _ in batch])

        for worker in self._workers:
            if len(worker.owed) <= worker.batch // 2:
                give(worker, take(worker.batch))
        while len(self._workers) < self._count and (batch := take(1)):
            self._workers.append(worker := _Worker[Task](self._make))
            give(worker, batch)

    def _bury(self, worker: _Worker[Task], waiting: deque[tuple[Task, int]]) -> Iterator[Result]:
        with self._turn:
            if self._closed:
                return
            with suppress(subprocess.TimeoutExpired):
                worker.process.wait(_DYING_S)  # for its own exit code
            worker.end()
            worker.link.close()
            self._workers.remove(worker)
        code = worker.process.returncode
        how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        if not worker.is_ready:
            self._false_starts += 1
            if self._false_starts >= _FALSE_STARTS * self._count:
                raise InputError(error("lost", f"the workers die as they start ({how}); try fewer with --jobs"))
        else:
            task, losses = worker.owed.popleft()
            if losses + 1 < self._attempts:
                waiting.append((task, losses + 1))
            else:
                yield self._lost(task, str(how))
        waiting += worker.owed


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
