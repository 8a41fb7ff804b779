"""Runs a study on a thread, so that nothing that shows it can hold it up."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from time import monotonic
from typing import Literal

from msgspec.structs import replace

from luncosim_core.case_runs import FINER
from luncosim_core.diagnostics import Diagnostic, InputError, Location, error, warning
from luncosim_core.readings import RequirementResult
from luncosim_core.studies import Fit, SearchRun, StudyReport, Threshold, Trial, TrialResult, WorstCase
from luncosim_runtime.study.fit import fit_log
from luncosim_runtime.study.least_squares import usual_runs
from luncosim_runtime.study.pairs import unfelt_inputs
from luncosim_runtime.study.preparation import Study, located, searched
from luncosim_runtime.study.search import find_threshold, most_probes, unfinished
from luncosim_runtime.study.store import ResultStore
from luncosim_runtime.study.tally import StudyTally, counted
from luncosim_runtime.study.timing import TimingCheck, with_finer
from luncosim_runtime.study.workers import Workers
from luncosim_runtime.study.worst import find_worst

_INTERRUPTED = warning("interrupted", "the study was interrupted; the same command resumes it")
_REPORTING_SHARE = 0.1  # of the time, at most, goes to reports of a study that is still running


class _StoppedError(Exception):
    pass


class StudyRunner:
    """Starts at once. `close` it, whether or not it has ended."""

    def __init__(self, study: Study, make_workers: Callable[[], Workers], *, again: bool = False) -> None:
        self._study, self._design, self._make_workers = study, study.design, make_workers
        self._store = ResultStore(study, again=again)
        self._tally = StudyTally(study.design, study.requirements)
        self._timing = TimingCheck(study.design, len(study.requirements))
        self._turn = threading.RLock()
        self._workers: Workers | None = None
        self._status: Literal["running", "finished", "stopped"] = "running"
        self._problem: Exception | None = None
        self._probes: dict[int, Trial] = {}
        self._probed: dict[int, SearchRun] = {}
        self._threshold: Threshold | None = None
        self.planned = (
            study.design.runs + study.design.timing_runs + (most_probes(study.file.search) if study.file.search else 0)
        )
        self._worst: WorstCase | None = None
        self._fit: Fit | None = None
        self._unfelt: list[Diagnostic] = []
        self._dead: dict[int, str] = {}  # known once every repeat is in
        self.planned += study.file.worst.runs if study.file.worst else 0
        self.planned += usual_runs(len(study.file.fit.vary)) if study.file.fit else 0
        self.made = self._reused = 0
        self._tick_loops_s = 0.0
        self._began = self._first_at = self._last_at = self._ended = monotonic()
        self._latest: StudyReport | None = None
        self._stale_at = 0.0
        self._over = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def wait(self, timeout: float | None = None) -> bool:
        """Whether it is over. Raises what ended it, if anything did."""
        is_over = self._over.wait(timeout)
        if self._problem:
            raise self._problem
        return is_over

    def stop(self) -> None:
        with self._turn:
            workers, self._workers = self._workers, None
            was_running = self._status == "running"
            if was_running:
                self._status, self._ended = "stopped", monotonic()
        if workers:
            workers.close()
        with self._turn:
            try:
                if was_running:
                    self._store.save()
            except InputError as problem:  # a changed source explains whatever else went wrong
                self._problem = problem

    def close(self) -> None:
        try:
            self.stop()
        finally:
            with self._turn:
                self._store.close()

    @property
    def remaining_s(self) -> float | None:
        """From the pace since the first result, since the workers' start would skew it."""
        fresh = self.made - self._reused
        if fresh < 2 or self._status != "running":
            return None
        pace = (self._last_at - self._began) / fresh if fresh < 10 else (self._last_at - self._first_at) / (fresh - 1)
        return pace * (self.planned - self.made)

    def latest(self) -> StudyReport:
        with self._turn:
            began = monotonic()
            is_due = self._status == "running" and began > self._stale_at
            if not self._latest or self._latest.status != self._status or is_due:
                self._latest = self._report()
                self._stale_at = began + (monotonic() - began) / _REPORTING_SHARE
            return self._latest

    @property
    def last_number(self) -> int:
        return self._design.numbered + len(self._probes)

    def trial_of(self, number: int) -> Trial:
        """Raises KeyError if the study has no such run, or not yet."""
        with self._turn:
            return self._design.trial(number) if 0 < number <= self._design.numbered else self._probes[number]

    def row_of(self, number: int) -> tuple[Trial, TrialResult]:
        """Raises KeyError if that run has no result yet."""
        with self._turn:
            trial, result = self.trial_of(number), self._store.get(number)
            finer = self._store.get(self._design.runs + number) if number in self._timing.repeated else None
        if not result:
            raise KeyError(number)
        return trial, with_finer(result, finer, self._dead) if finer else result

    def rows(self) -> Iterator[tuple[Trial, TrialResult]]:
        """The runs that count, in order."""
        return (self.row_of(index + 1) for index in range(self._design.runs) if self._tally.done[index])

    def outside(self) -> dict[str, str]:
        with self._turn:
            return dict(sorted(self._store.outside()))

    def _report(self) -> StudyReport:
        study, design, tally, search = self._study, self._design, self._tally, self._study.file.search
        settled = self._settled()
        found = self._threshold or (unfinished(search, self._probed.values()) if search else None)
        return StudyReport(
            status=self._status,
            name=study.file.name,
            file=str(study.file.path),
            case=study.job.case,
            planned=design.runs,
            runs=int(tally.done.sum()),
            inputs=[it.name for it in design.inputs],
            requirements=[
                replace(it, interval=None) if at in settled else it for at, it in enumerate(tally.findings())
            ],
            faults=tally.faults(),
            from_s=study.job.start.at if study.job.start else None,
            wall_s=(monotonic() if self._status == "running" else self._ended) - self._began,
            tick_loops_s=self._tick_loops_s,
            remaining_s=self.remaining_s,
            search=found and replace(found, unit=study.search_unit),
            timing=self._timing.moves() if design.timing_runs or self._timing.repeated else None,
            diagnostics=[
                *study.diagnostics,
                *self._spared_runs(),
                *self._doubted_runs(),
                *self._idle_inputs(),
                *self._unfelt,
                *self._why_stopped(),
            ],
            reused=self._reused,
            timing_runs=len(self._timing.repeated),
            points=tally.points(),
            worst=self._worst,
            fit=self._fit,
        )

    def _spared_runs(self) -> Sequence[Diagnostic]:
        if not (spared := self._tally.spared).any():
            return []
        message = (
            f"a fault never began in {spared.sum()} of the runs, first in run {spared.argmax() + 1}, "
            "so none of those passes; check its `on` and `at`"
        )
        return [warning("fault-not-met", message, Location(str(self._study.file.path)))]

    def _doubted_runs(self) -> Iterator[Diagnostic]:
        alike: dict[tuple[int, str, str], list[str]] = {}
        for (name, status), first in sorted(self._tally.doubted.items()):
            alike.setdefault((*first, "an error" if status == "error" else status), []).append(name)
        for (run, reason, status), names in alike.items():
            message = f"run {run} is the first that is {status} for {', '.join(names)}: {reason}"
            yield warning("inconclusive-run", message, Location(str(self._study.file.path)))

    def _settled(self) -> dict[int, str]:
        """The requirements that the runs' shared past decided, though a varied value bears on them."""
        tally = self._tally
        is_over = len(tally.done) > 1 and tally.done.all()
        return {at: name for at, name in self._study.unmoved.items() if is_over and tally.columns[at].is_flat}

    def _idle_inputs(self) -> Iterator[Diagnostic]:
        for at, name in sorted(self._settled().items()):
            what = f"{name} moves {self._study.requirements[at].id} only before the runs start, so they do not test it"
            place = (self._study.file.start or self._study.file.case).at
            yield error("too-late", f"{what}; start earlier, or study a case without that requirement", place)
        for it in (idle := self._tally.idle_inputs()):
            message = f"{it.name} changed no margin in any run, so the study shows nothing; check that it is used"
            if self._timing.has_moved:
                message += ". If it is, shorten the tick: finer steps moved the margins, so the runs may miss it"
            yield error("no-effect", message, it.at)
        file = self._study.file
        for words in sorted({*self._dead.values()}) if self._status == "finished" and not idle else ():
            yield error("no-effect", f"in each run that was repeated, {words}", Location(str(file.path)))
        only_seeds = len(self._tally.done) > 1 and not (file.vary or file.faults or file.variants)
        if file.start and only_seeds and self._tally.is_flat:
            message = "no random draw after this moment changed a margin, so the runs are all one; start them earlier"
            yield error("no-effect", message, file.start.at)
        elif self._status == "finished" and not idle:
            yield from self._repeated_runs()

    def _repeated_runs(self) -> Iterator[Diagnostic]:
        file, design = self._study.file, self._design
        at, has_aim = (file.runs or file.case).at, design.points > 1 or file.search or file.worst or file.fit
        is_bare = not (design.inputs or file.faults or file.shared.settings or file.timing or self._tally.has_drawn)
        if self._tally.is_repetition and has_aim:
            yield warning("repeated-runs", "nothing is drawn, so more runs only repeat the first; remove `runs`", at)
        elif self._tally.is_repetition or (is_bare and design.runs == 1 and not has_aim and not file.runs):
            what = "nothing varies and nothing is drawn, so the study is one run and has no pass rate"
            yield error("no-effect", f"{what}; give a value a range under `vary`", at)

    def _why_stopped(self) -> Sequence[Diagnostic]:
        if isinstance(self._problem, InputError):
            return self._problem.diagnostics
        if self._problem:
            return [error("internal", f"internal error ({self._problem!r})")]
        return [_INTERRUPTED] if self._status == "stopped" else []

    def _run(self) -> None:
        try:
            self._resume()
            done = self._tally.done
            if not done.all():
                self._make(self.trial_of(index + 1) for index in range(len(done)) if not done[index])
            self._reuse_or_make(self._design.runs + number for number in self._timing.due())
            with self._turn:
                self._dead = self._timing.unexercised()
                for number in self._timing.repeated if self._dead else ():
                    self._tally.add(*self.row_of(number))
            threshold = (
                find_threshold(search, self._probe, self._check_probe) if (search := self._study.file.search) else None
            )
            file, log = self._study.file, self._study.log
            worst = find_worst(self._study, self) if file.worst else None
            fit = fit_log(file.fit, log, file.seed, self) if file.fit and log else None
            is_plain = not (file.search or file.worst or file.fit)
            unfelt = list(unfelt_inputs(self._design, self._tally, self._pair, self._study.bench)) if is_plain else []
            with self._turn:
                self._check_going()
                self._store.save()
                self._worst, self._fit, self._unfelt = worst, fit, unfelt
                self._threshold, self._status, self._ended = threshold, "finished", monotonic()
        except Exception as problem:
            if self._status == "running":  # after a stop, closed workers may raise anything
                self._problem = problem
        try:
            self.stop()
        finally:
            self._over.set()

    def _check_going(self) -> None:
        if self._status != "running":
            raise _StoppedError

    def _resume(self) -> None:
        with self._turn:
            for result in self._store.up_to(self._design.runs):
                self._note(self.trial_of(result.number), result)
                self.made = self._reused = self._reused + 1

    def _make(self, trials: Iterable[Trial]) -> None:
        workers = self._workers or self._make_workers()
        with self._turn:
            self._workers = workers
            self._check_going()
        out: dict[int, Trial] = {}
        for result in workers.run(out.setdefault(trial.number, trial) for trial in trials):
            with self._turn:
                self._check_going()
                self._take(out.pop(result.number), result)
        if out:
            raise InputError(error("lost", f"run {min(out)} gave no result; the same command resumes the study"))

    def _take(self, trial: Trial, result: TrialResult) -> None:
        study = self._study
        if result.problem and Path(result.problem.file) in study.unrelated:  # a worker started during an edit
            raise InputError(result.problem)
        problem = result.problem and located(result.problem, study.file, study.bench.case)
        result = replace(counted(result, study.requirements), problem=problem, inputs=self._probe_inputs(trial.number))
        self._store.add(result)
        self._note(trial, result)
        self._last_at = monotonic()
        self._first_at = self._last_at if self.made == self._reused else self._first_at
        self.made += 1
        self._tick_loops_s += result.wall_s

    def _note(self, trial: Trial, result: TrialResult) -> None:
        runs = self._design.runs
        self._tally.has_drawn |= result.has_drawn
        if trial.number <= runs:
            self._tally.add(trial, result)
            self.planned += self._timing.add(result)
        elif trial.number <= self._design.numbered:
            plain = self._store.get(trial.number - runs)
            assert plain
            self._tally.add(self.trial_of(plain.number), settled := with_finer(plain, result))
            rows = zip(settled.requirements, result.details, strict=True)
            self._tally.note_doubts(replace(settled, requirements=[row for row, it in rows if it.foregone]))
            self._timing.add_finer(plain, result)
        elif trial.refinement == 1 and self._study.file.search:
            self._note_probe(trial, result)

    def _reuse_or_make(self, numbers: Iterable[int]) -> None:
        due = []
        with self._turn:
            self._check_going()
            for number in numbers:
                if (result := self._store.get(number)) and result.inputs == self._probe_inputs(number):
                    self._note(self.trial_of(number), result)
                    self.made, self._reused = self.made + 1, self._reused + 1
                else:
                    due.append(number)
        if due:
            self._make(map(self.trial_of, due))

    def _probe_inputs(self, number: int) -> dict[str, float | str]:
        """Kept with a result, since a search that is resumed may take another course after a lost run."""
        return self._probes[number].inputs if number in self._probes else {}

    def _note_probe(self, trial: Trial, result: TrialResult) -> None:
        search = self._study.file.search
        assert search
        row = result.requirements[searched(search.requirement, self._study.requirements)]
        self._tally.note_doubts(replace(result, requirements=[row]))
        value = float(trial.inputs[search.vary.text()])
        self._probed[trial.number] = SearchRun(trial.number, value, row.status, row.margin, row.unit)

    def run(self, inputs: Sequence[Mapping[str, float | str]]) -> list[int]:
        """Only for the search, on the runner's own thread."""
        return self._add_probes(
            [self._design.probe(number, it) for number, it in enumerate(inputs, self.last_number + 1)]
        )

    def run_finer(self, number: int) -> int:
        return self._add_probes([replace(self.trial_of(number), number=self.last_number + 1, refinement=FINER)])[0]

    def result(self, number: int) -> TrialResult:
        return self.row_of(number)[1]

    def _pair(self, run: int, name: str, value: float | str) -> tuple[TrialResult, TrialResult]:
        (number,) = self._add_probes([self._design.paired(self.last_number + 1, run, name, value)])
        with self._turn:
            one, other = self._store.get(run), self._store.get(number)
        assert one and other
        return one, other

    def _add_probes(self, trials: Sequence[Trial]) -> list[int]:
        with self._turn:
            self._check_going()
            self._probes |= {it.number: it for it in trials}
            self.planned = max(self.planned, self.made + len(trials))
        self._reuse_or_make(numbers := [it.number for it in trials])
        return numbers

    def _probe(self, values: Sequence[float]) -> list[SearchRun]:
        search = self._study.file.search
        assert search
        return [self._probed[number] for number in self.run([{search.vary.text(): it} for it in values])]

    def _check_probe(self, probe: SearchRun) -> RequirementResult:
        search = self._study.file.search
        assert search
        result = with_finer(self.result(probe.run), self.result(self.run_finer(probe.run)))
        return result.requirements[searched(search.requirement, self._study.requirements)]
