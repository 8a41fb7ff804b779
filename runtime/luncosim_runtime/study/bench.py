"""Runs a job's trials one after another, in one process."""

import gc

from msgspec.structs import replace

from luncosim_core.diagnostics import InputError, Location, advice, error, raise_errors
from luncosim_core.launch import Departure, Launch
from luncosim_core.studies import StudyJob, Trial, TrialResult
from luncosim_runtime.control.jobs.cases import ending_of, run_unrecorded
from luncosim_runtime.control.jobs.scene_tests import with_dangling_wires_allowed
from luncosim_runtime.cosim.outside import installed
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.scenes import Scenes
from luncosim_runtime.run.setup import Progress, Setup, afresh, quietly, scenes_of, set_up_cases
from luncosim_runtime.scene.twin import find_twin
from luncosim_runtime.study.sampler import Sampler
from luncosim_runtime.study.shared_start import SharedStart
from luncosim_runtime.verification import ScriptedCase, plan_of


class Bench:
    def __init__(self, job: StudyJob) -> None:
        self._job = job
        self.twin = find_twin(job.launch.target)
        self.plan = plan_of(self.twin)
        cases = {case.name: case for case in self.plan.all_cases}
        if job.case not in cases:
            fix = advice(job.case, cases, "name one of the Twin's cases")
            raise InputError(error("bad-case", f"there is no case {job.case}; {fix}", Location(str(self.twin.root))))
        self.case = cases[job.case]
        self._scenes = scenes_of(self.twin, job.launch)
        self._is_warm = False
        self._starts: dict[str, SharedStart] = {}

    def launch_of(self, trial: Trial) -> Launch:
        case, departure = self.case, None
        if start := self._job.start:
            later = {name: value for name, value in trial.values.items() if start.values.get(name) != value}
            departure = Departure(start.at, trial.seed, later)
            trial = replace(trial, seed=start.seed, values=start.values)
        launch = replace(
            self._job.launch,
            target=str(case.scene),
            case=case.name,
            values=trial.values,
            variants=trial.variants,
            seed=trial.seed,
            faults=trial.faults,
            departure=departure,
            refinement=trial.refinement,
        )
        if isinstance(case, ScriptedCase):
            return launch
        values, variants = {**case.set, **trial.values}, {**case.variants, **trial.variants}
        until = (case.dating and case.dating.until) or self.plan.end_of(case)
        return replace(launch, until=until, values=values, variants=variants)

    def set_up(self, trial: Trial, progress: Progress = quietly, out: str = "") -> Setup:
        """Compiles whatever is not in the cache. Its problems are in its diagnostics, or raised as InputError."""
        return self._set_up(replace(self.launch_of(trial), out=out), progress, None)

    def run(self, trial: Trial) -> TrialResult:
        """It leaves no record and no evidence. The result does not depend on the trials before it."""
        try:
            return self._run(trial)
        except InputError as problem:
            first = next(item for item in problem.diagnostics if item.severity == "error")
            return TrialResult(trial.number, "refused", problem=first)
        except Exception as problem:
            self._scenes = scenes_of(self.twin, self._job.launch)  # it may have been left half changed
            message = f"the run failed inside the runtime ({problem!r}); repeat it with `run` to see where"
            return TrialResult(trial.number, "fault", problem=error("internal", message))
        finally:
            self._collect()

    def _collect(self) -> None:
        """A trial leaves cycles that hold its engine, whose size the collector cannot see."""
        gc.collect()
        if not self._is_warm:
            gc.freeze()  # the libraries and the caches, so that later collections have little to search
            self._is_warm = True

    def _set_up(self, launch: Launch, progress: Progress, scenes: Scenes | None) -> Setup:
        setup = set_up_cases(
            launch, self.twin, self.case.scene, self.plan, [self.case], progress, scenes, is_trial=True
        )
        return with_dangling_wires_allowed(setup) if isinstance(self.case, ScriptedCase) else setup

    def _shared_start(self, setup: Setup) -> SharedStart:
        """One for each set of wires that will fail, since those are watched differently from the start."""
        key = repr(sorted(wire.sink for failure in setup.failures for wire in failure.wires))
        if key not in self._starts:
            self._starts[key] = SharedStart(afresh(setup))
        return self._starts[key]

    def _run(self, trial: Trial) -> TrialResult:
        setup = self._set_up(self.launch_of(trial), quietly, self._scenes)
        raise_errors(setup.diagnostics)
        # In a finer run an event may come sooner, and set off a fault before the departure.
        is_shared = self._job.start and self._job.start.at and trial.refinement == 1
        start = self._shared_start(setup).start if is_shared else Run.start
        sampler = Sampler(self._job.sampling) if trial.is_sampled and self._job.sampling else None
        run = run_unrecorded(setup, sampler.starting(start) if sampler else start)
        judged, failures, ending = run.judged(), run.simulation.failures, ending_of(run)
        return TrialResult(
            trial.number,
            ending,
            [it.result for it in judged],
            run.fault if ending == "fault" else None,
            run.wall_s,
            bool(failures and not failures.have_all_begun),
            [it.detail for it in judged],
            sampler.samples if sampler else b"",
            outside=run.simulation.inputs.outside() | installed(setup.assembly.packages),
            has_drawn=bool(run.simulation.world.drawers),
        )
