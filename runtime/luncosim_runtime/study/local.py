"""Runs trials in processes on this machine."""

from collections.abc import Callable
from functools import partial

from luncosim_core.diagnostics import error
from luncosim_core.studies import StudyJob, Trial, TrialResult
from luncosim_runtime.control.jobs.pool import Pool
from luncosim_runtime.study.bench import Bench

_ATTEMPTS = 3


class LocalWorkers(Pool[Trial, TrialResult]):
    def __init__(self, job: StudyJob, count: int = 0) -> None:
        super().__init__(partial(_bench, job), _lost, count, _ATTEMPTS)


def _bench(job: StudyJob) -> Callable[[Trial], TrialResult]:
    return Bench(job).run


def _lost(trial: Trial, how: str) -> TrialResult:
    message = f"its process died {_ATTEMPTS} times ({how}); repeat it with --run {trial.number}"
    return TrialResult(trial.number, "fault", problem=error("lost", message))
