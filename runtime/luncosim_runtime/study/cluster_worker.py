"""What runs on a Dask worker. Each thread hands its trials to a process of its own.

The engines are not made for threads, and would keep the worker from its heartbeat by holding the GIL. A crash in one
then costs no worker, and none is left loaded afterwards.
"""

import asyncio
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from threading import Event, Lock, Thread
from time import monotonic
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from luncosim_core.diagnostics import error
from luncosim_core.studies import Trial, TrialResult
from luncosim_runtime.study.bundle_entries import BundleEntry, Header, Unpacked
from luncosim_runtime.study.cluster_process import EndedError, Process

MAX_IDLE_SECONDS = 300  # after which the client is taken to be gone
_ATTEMPTS = 2
_Part = TypeVar("_Part", bound=msgspec.Struct)
_studies: dict[str, "_Study"] = {}


class Answer(msgspec.Struct, frozen=True):
    results: list[TrialResult]
    seconds: float  # that the trials took, without starting the process


async def deliver(name: str, is_first: bool, parcel: bytes, dask_worker: Any) -> bool:
    """False if the earlier deliveries are gone."""
    header, entries = msgspec.msgpack.decode(parcel, type=tuple[Header, list[BundleEntry]])
    if is_first and name not in _studies:
        _studies[name] = _Study(name, header, dask_worker.local_directory)
    if study := _studies.get(name):
        with study.in_use():
            await asyncio.to_thread(study.put, entries)
    return study is not None


def run_batch(name: str, trials: bytes) -> bytes | None:
    """None if this worker lacks the study's bundle."""
    study = _studies.get(name)
    return study.run(msgspec.msgpack.decode(trials, type=list[Trial])) if study else None


async def forget(name: str) -> None:
    if study := _studies.get(name):
        await asyncio.to_thread(study.close)


class _Study:
    def __init__(self, name: str, header: Header, parent: str) -> None:
        self.unpacked = Unpacked(Path(mkdtemp(prefix="luncosim-study-", dir=parent)).resolve())
        self._name, self._header = name, header
        self._lock, self._closed = Lock(), Event()
        self._idle: list[Process] = []
        self._busy: set[Process] = set()
        self._users, self._used = 0, monotonic()
        self._edition = 0  # of the sources; a process remembers what its folders held
        Thread(target=self._expire, daemon=True).start()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self._lock:
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users, self._used = self._users - 1, monotonic()

    def put(self, entries: list[BundleEntry]) -> None:
        self.unpacked.put(entries)
        self._edition += any(entry.kind != "model" for entry in entries)

    def run(self, trials: list[Trial]) -> bytes | None:
        try:
            with self.in_use():
                timed = list(map(self._run, trials))
        except (EndedError, OSError) as problem:
            if self._closed.is_set():
                return None
            raise RuntimeError(str(problem).replace(str(self.unpacked.sources), "")) from None
        results = [self._as_known(result) for result, _ in timed]
        return msgspec.msgpack.encode(Answer(results, sum(seconds for _, seconds in timed)))

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            _studies.pop(self._name, None)
            while self._idle:
                self._idle.pop().close()
            for process in self._busy:
                process.kill()  # its own thread closes it
        shutil.rmtree(self.unpacked.folder, ignore_errors=True)

    def _as_known(self, result: TrialResult) -> TrialResult:
        """With the user's paths."""

        def renamed(part: _Part) -> _Part:
            texts = ((name, value) for name, value in asdict(part).items() if isinstance(value, str))
            return replace(part, **{name: text.replace(str(self.unpacked.sources), "") for name, text in texts})

        problem = renamed(result.problem) if result.problem else None
        return replace(result, requirements=list(map(renamed, result.requirements)), problem=problem)

    def _run(self, trial: Trial) -> tuple[TrialResult, float]:
        for _ in range(_ATTEMPTS):
            with self._process() as process:
                began = monotonic()
                try:
                    return process.ask(trial), monotonic() - began
                except EndedError as ended:
                    reason = str(ended)
        message = f"this run ended its process each time ({reason}); repeat it with --run {trial.number}"
        return TrialResult(trial.number, "fault", problem=error("crashed", message)), monotonic() - began

    @contextmanager
    def _process(self) -> Iterator[Process]:
        with self._lock:
            if self._closed.is_set():
                raise EndedError
            while self._idle and self._idle[-1].edition != self._edition:
                self._idle.pop().close()
            is_new = not self._idle
            process = Process(self.unpacked, self._header, self._edition) if is_new else self._idle.pop()
            self._busy.add(process)
        try:
            if is_new:
                process.ask(self.unpacked.job(self._header))
            yield process
        finally:
            with self._lock:
                self._busy.remove(process)
                if process.is_alive:
                    self._idle.append(process)
                else:
                    process.close()

    def _expire(self) -> None:
        while not self._closed.wait(MAX_IDLE_SECONDS / 10):
            if not self._users and monotonic() - self._used > MAX_IDLE_SECONDS:
                self.close()
