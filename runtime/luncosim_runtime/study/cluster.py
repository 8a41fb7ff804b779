"""Runs a job's trials on Dask distributed.

Each batch is tied to one worker, which has been checked and has the bundle. Dask therefore never moves or repeats one:
a batch whose worker is lost is sent again from here, which also shows what trial the workers keep dying on.
"""

import secrets
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import msgspec
from msgspec import Struct

from luncosim_core.build import build_identity
from luncosim_core.diagnostics import InputError, error
from luncosim_core.studies import StudyJob, Trial, TrialResult
from luncosim_runtime.study import cluster_worker
from luncosim_runtime.study.bundle import Bundle
from luncosim_runtime.study.cluster_link import SchedulerLink

MAX_BATCH = 50
MAX_LOSSES = 3  # of a trial's worker; for the last of them, it has the worker to itself
MAX_WAIT_SECONDS = 120.0  # while there is no worker
_BATCH_SECONDS = 0.5
_LONG_TRIAL_SECONDS = 2.0
_ROLL_CALL_SECONDS = 0.5
_POLL_SECONDS = 0.01
_LACKS = ("missing-extra", "missing-omc")  # these tell of the worker, and must not count against the design


class _Batch(Struct, frozen=True):
    trials: list[Trial]
    losses: int = 0

    @property
    def is_suspect(self) -> bool:
        return self.losses == MAX_LOSSES - 1


@dataclass
class _Worker:
    threads: int
    delivered: int = 0  # of the bundle's entries
    batches: dict[Any, _Batch] = field(default_factory=dict)  # by future


class ClusterWorkers:
    """Raises InputError if the cluster cannot be used, also from `run`, whose results so far stay good.

    `close` may be called from another thread, and ends `run`.
    """

    def __init__(self, job: StudyJob, address: str, files: Iterable[Path | str]) -> None:
        self._name = secrets.token_hex(16)
        self._workers: dict[str, _Worker] = {}
        self._again = deque[_Batch]()
        self._trial_s: float | None = None
        self._closed = False
        self._bundle = Bundle(job, files)
        self._link = SchedulerLink(address)

    def run(self, trials: Iterable[Trial]) -> Iterator[TrialResult]:
        # What closing does to the workers must not pass for their loss.
        try:
            yield from takewhile(lambda _: not self._closed, self._results(trials))
        except InputError:
            if not self._closed:
                raise

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._link.close(list(self._workers), cluster_worker.forget, self._name)

    def _results(self, trials: Iterable[Trial]) -> Iterator[TrialResult]:
        fresh = iter(trials)
        ahead = deque(islice(fresh, 1))  # so that the end is known without a worker to send to
        staffed = next_roll_call = monotonic()
        try:
            while ahead or self._again or any(worker.batches for worker in self._workers.values()):
                self._link.check()
                if monotonic() >= next_roll_call:
                    yield from self._call_roll()
                    next_roll_call = monotonic() + _ROLL_CALL_SECONDS
                    if self._workers:
                        staffed = monotonic()
                    elif monotonic() - staffed > MAX_WAIT_SECONDS:
                        message = f"the scheduler has had no worker for {MAX_WAIT_SECONDS:g} s; start `dask worker`"
                        raise self._link.refusal("no-workers", f"{message}, and run the study again")
                yield from self._send(ahead, fresh)
                results = list(self._collect())
                yield from results
                if not results:
                    sleep(_POLL_SECONDS)
        finally:  # a later call must not get this one's results
            self._again.clear()
            for worker in self._workers.values():
                worker.batches.clear()

    def _call_roll(self) -> Iterator[TrialResult]:
        threads = self._link.threads()
        for address in self._workers.keys() - threads.keys():
            yield from self._lose(address)
        if new := sorted(threads.keys() - self._workers.keys()):
            for address, theirs in sorted(self._link.call(new, build_identity).items()):
                self._refuse_unlike(address, theirs)
                self._workers[address] = _Worker(threads[address])

    def _refuse_unlike(self, address: str, theirs: dict[str, str] | BaseException) -> None:
        ours = build_identity()
        if isinstance(theirs, BaseException):
            wrong = f"cannot load luncosim-tui {ours['luncosim-tui']} ({theirs})"
        elif unlike := [name for name in ours if theirs.get(name) != ours[name]]:
            wrong = "has " + ", and ".join(f"{name} {theirs.get(name)}, not {ours[name]}" for name in unlike)
        else:
            return
        raise self._link.refusal("worker-version", f"worker {address} {wrong}; install the same as here, or stop it")

    def _send(self, ahead: deque[Trial], fresh: Iterator[Trial]) -> Iterator[TrialResult]:
        """Every thread gets one batch before any gets a second. Long trials do not queue, lest a worker idle."""
        depth = 2 if self._trial_s is not None and self._trial_s < _LONG_TRIAL_SECONDS else 1
        size = max(1, min(MAX_BATCH, int(_BATCH_SECONDS / self._trial_s))) if self._trial_s else 1
        while (ahead or self._again) and not self._closed:
            loads = {
                address: len(worker.batches) / worker.threads
                for address, worker in self._workers.items()
                if not any(batch.is_suspect for batch in worker.batches.values())
            }
            address = min(loads, key=loads.__getitem__, default="")
            if not address or loads[address] >= depth:
                return
            if not self._again:
                ahead.extend(islice(fresh, size))
                taken = [ahead.popleft() for _ in range(min(size, len(ahead)))]
                refused = {trial.number: result for trial in taken if (result := self._bundle.cover(trial))}
                yield from refused.values()
                if len(refused) == len(taken):
                    continue
                self._again.append(_Batch([trial for trial in taken if trial.number not in refused]))
            yield from self._deliver()
            if self._again[0].is_suspect and loads[address]:
                return
            if worker := self._workers.get(address):
                batch = self._again.popleft()
                trials = msgspec.msgpack.encode(batch.trials)
                worker.batches[self._link.submit(address, cluster_worker.run_batch, self._name, trials)] = batch

    def _deliver(self) -> Iterator[TrialResult]:
        """Workers that lack the same entries share one upload."""
        entries, behind = self._bundle.entries, defaultdict(list)
        if any(worker.delivered < len(entries) for worker in self._workers.values()):
            yield from self._call_roll()  # Dask would try a dead worker until its connect timeout
        for address, worker in self._workers.items():
            if worker.delivered < len(entries):
                behind[worker.delivered].append(address)
        for start, addresses in behind.items():
            parcel = msgspec.msgpack.encode((self._bundle.header, entries[start:]))
            answers = self._link.call(addresses, cluster_worker.deliver, self._name, not start, parcel)
            for address in addresses:
                if isinstance(answer := answers.get(address), BaseException):
                    message = f"worker {address} cannot keep the sources ({answer}); check its --local-directory"
                    raise self._link.refusal("bad-worker", message)
                if answer:
                    self._workers[address].delivered = len(entries)
                else:
                    yield from self._lose(address)

    def _collect(self) -> Iterator[TrialResult]:
        for address, worker in list(self._workers.items()):
            for future in [future for future in worker.batches if future.done()]:
                if (reply := self._link.result(future, address)) is None:
                    yield from self._lose(address)
                    break
                del worker.batches[future]
                answer = msgspec.msgpack.decode(reply, type=cluster_worker.Answer)
                each = answer.seconds / len(answer.results)
                self._trial_s = each if self._trial_s is None else (self._trial_s + each) / 2
                for result in answer.results:
                    if result.problem and result.problem.code in _LACKS:
                        raise self._link.refusal("bad-worker", f"on worker {address}, {result.problem.message}")
                    yield result

    def _lose(self, address: str) -> Iterator[TrialResult]:
        """If it is still there, the next roll call takes it for a new one."""
        for batch in self._workers.pop(address).batches.values():
            again = _Batch(batch.trials, batch.losses + 1)
            if batch.is_suspect:
                message = f"{MAX_LOSSES} workers were lost with this run, the last with no other; see their logs"
                yield TrialResult(batch.trials[0].number, "fault", problem=error("lost-worker", message))
            elif again.is_suspect:
                self._again.extend(_Batch([trial], again.losses) for trial in batch.trials)
            else:
                self._again.append(again)
