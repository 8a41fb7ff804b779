"""Sets cases up and runs them, several at a time."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from luncosim_core.case_runs import FINER, CaseRun
from luncosim_core.diagnostics import Diagnostic, InputError, error, raise_errors
from luncosim_core.launch import Launch, Outcome
from luncosim_runtime.control.jobs.headless import INTERRUPTED, open_run, to_end
from luncosim_runtime.control.jobs.pool import Pool, cores
from luncosim_runtime.control.jobs.scene_tests import to_case_end, with_dangling_wires_allowed
from luncosim_runtime.run.run import MAX_TICKS, Run
from luncosim_runtime.run.setup import Progress, Setup, quietly, set_up_cases
from luncosim_runtime.run.withheld import reaches
from luncosim_runtime.scene.twin import Twin, find_twin
from luncosim_runtime.verification import AnyCase, Case, Plan, ScriptedCase, plan_of
from luncosim_runtime.verification.seeds import OTHER_SEEDS, with_seeds
from luncosim_runtime.verification.uncertainty import Judged

# Below this many ticks in all, starting another process costs more than it saves.
_WORTH_PROCESSES = 100_000


class CaseTask(Struct, frozen=True):
    """One run, of the cases that share it."""

    names: tuple[str, ...]
    refinement: int


class Done(Struct, frozen=True):
    task: CaseTask
    outcome: Outcome
    results: list[Judged] = []


def run_cases(
    launch: Launch,
    twin: Twin,
    plan: Plan,
    due: Mapping[AnyCase, bool],
    progress: Progress,
    found: list[Diagnostic],
    jobs: int,
) -> list[Done]:
    """Each case that is `due` gets a finer run, and a plain one too where it says so.

    Raises InputError, before any runs, if `found` has or gets an error.
    """
    setups = list(case_setups(launch, twin, plan, list(due), progress, found))
    raise_errors(dict.fromkeys(found))
    tasks = {
        CaseTask(tuple(case.name for case in setup.cases), refinement): setup
        for setup in setups
        for refinement in ((1, FINER) if any(due[case] for case in setup.cases) else (FINER,))
    }
    done: list[Done] = []
    progress(f"running {len(due)} of {len(plan.all_cases)} cases")
    with closing(_run_all(launch, twin, plan, tasks, jobs)) as runs:
        for it in runs:
            done.append(it)
            kind = " with finer steps" * (it.task.refinement > 1)
            progress(f"ran {len(done)} of {len(tasks)}: {tasks[it.task].name}{kind}, {it.outcome.status}")
    return done


def case_setups(
    launch: Launch, twin: Twin, plan: Plan, cases: Sequence[AnyCase], progress: Progress, found: list[Diagnostic]
) -> Iterator[Setup]:
    """Cases that run the same thing share a run. One that cannot run only adds its problems to `found`."""
    groups: dict[object, list[AnyCase]] = defaultdict(list)
    for case in (it for it in cases if it not in plan.logged):
        same = (
            (case.scene, frozenset(case.set.items()), frozenset(case.variants.items()))
            if isinstance(case, Case)
            else case
        )
        groups[same].append(case)
    for group in groups.values():
        first, own = group[0], replace(launch, target=str(group[0].scene))
        if isinstance(first, Case):
            until = max(plan.end_of(case) or 0.0 for case in group if isinstance(case, Case))
            own = replace(own, until=until, values=dict(first.set), variants=dict(first.variants))
        try:
            setup = set_up_cases(own, twin, first.scene, plan, group, progress)
            setup = with_dangling_wires_allowed(setup) if isinstance(first, ScriptedCase) else setup
            raise_errors(setup.diagnostics)
        except InputError as problem:
            found += _blaming(first, problem.diagnostics)
        else:
            yield setup


def _run_all(
    launch: Launch, twin: Twin, plan: Plan, tasks: Mapping[CaseTask, Setup], jobs: int
) -> Generator[Done, None, None]:
    """`tasks` gives the set-up of each one's plain run."""
    ticks = {
        task: task.refinement * (MAX_TICKS if setup.until is None else setup.until / setup.assembly.mission.tick_s)
        for task, setup in tasks.items()
    }
    workers = min(len(tasks), jobs or (cores() if sum(ticks.values()) > _WORTH_PROCESSES else 1))
    if workers < 2:
        for task, setup in tasks.items():
            yield (done := _run(task, setup) if task.refinement == 1 else _set_up_and_run(launch, twin, plan, task))
            if INTERRUPTED in (done.outcome.diagnostics or ()):
                return
        return
    with closing(Pool(partial(_runner, launch), _lost, workers, attempts=1)) as pool:
        yield from pool.run(sorted(tasks, key=ticks.__getitem__, reverse=True))  # so that no long one is left to last


def _lost(task: CaseTask, how: str) -> Done:
    problem = error("lost", f"the process of {', '.join(task.names)} died ({how}); try `verify --jobs 1`")
    return Done(task, Outcome("fault", diagnostics=[problem]))


def _runner(launch: Launch) -> Callable[[CaseTask], Done]:
    """In a process of its own, which finds the models already compiled."""
    twin = find_twin(launch.target)
    return partial(_set_up_and_run, launch, twin, plan_of(twin))


def _set_up_and_run(launch: Launch, twin: Twin, plan: Plan, task: CaseTask) -> Done:
    cases, found = [it for it in plan.all_cases if it.name in task.names], list[Diagnostic]()
    setups = list(case_setups(replace(launch, refinement=task.refinement), twin, plan, cases, quietly, found))
    if len(setups) == 1 and len(cases) == len(task.names):
        try:
            if task.refinement == 1:
                return _run(task, setups[0])
            return _run_finer(task, setups[0], partial(_with_seed, launch, twin, plan, cases))
        except InputError as problem:
            found += problem.diagnostics
    changed = error("changed", "the cases changed while they were being run; run `verify` again")
    return Done(task, Outcome("fault", diagnostics=found or [changed]))


def _with_seed(launch: Launch, twin: Twin, plan: Plan, cases: Sequence[AnyCase], seed: int) -> list[Judged]:
    setups = list(case_setups(replace(launch, seed=seed), twin, plan, cases, quietly, found := list[Diagnostic]()))
    raise_errors(found)
    return run_unrecorded(setups[0]).judged()


def _run_finer(task: CaseTask, setup: Setup, with_seed: Callable[[int], list[Judged]]) -> Done:
    run = run_unrecorded(setup)
    judged = run.judged()
    passes = {at: row for at, it in enumerate(judged) if (row := it.result).status == "pass" and not row.analysis}
    drawers = run.simulation.world.drawers
    if drawn := [at for at, row in passes.items() if any(reaches(setup, it, row) for it in drawers)]:
        others = {seed: with_seed(seed) for seed in range(setup.launch.seed + 1, setup.launch.seed + 1 + OTHER_SEEDS)}
        for at in drawn:
            judged[at] = with_seeds(judged[at], {seed: each[at] for seed, each in others.items()})
    if not setup.launch.allow:
        run.keep_evidence(judged)
    said = [it for it in run.diagnostics if it.code == "evidence-lost"]  # the others repeat the plain run's
    if run.fault and ending_of(run) == "fault":
        said.append(replace(run.fault, severity="warning", message=f"with finer steps, {run.fault.message}"))
    return Done(task, Outcome("finished", diagnostics=said), judged)


def _run(task: CaseTask, setup: Setup) -> Done:
    run, first = open_run(setup), setup.cases[0]
    if isinstance(first, ScriptedCase):
        to_case_end(run, first)
        outcome = replace(run.close(with_events=False), status=ending_of(run), verdict=None)
    else:
        outcome = to_end(run, with_events=False)
    summary = asdict(replace(outcome, events=None, ports=None, requirements=None))
    return Done(task, CaseRun(**summary, cases=task.names), run.judged())


def run_unrecorded(setup: Setup, start: Callable[[Run], None] = Run.start) -> Run:
    """To the end of its cases."""
    run, first = open_run(setup, recorded=False, start=start), setup.cases[0]
    with closing(run.simulation):
        if isinstance(first, ScriptedCase):
            to_case_end(run, first)
        else:
            run.advance((run.last_tick or 0) - run.clock.tick)
        run.stop_scripts()
    return run


def ending_of(run: Run) -> Literal["finished", "stopped", "fault"]:
    """A scripted case is meant to stop at a FAIL, or at the fault that it expects. Its results say if it did not."""
    if isinstance(case := run.setup.cases[0], ScriptedCase):
        return "fault" if run.fault and run.authored.judge(case.channel, run.fault)[0] != "PASS" else "finished"
    return run.final_ending


def _blaming(case: AnyCase, diagnostics: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """A case's `set` and `variants` are applied as the options are, but it is the file that needs mending."""
    for item in diagnostics:
        if item.file.startswith("--"):
            key = item.file.partition(" ")[2]
            line = case.override_lines.get(key) if isinstance(case, Case) else None
            message = ": ".join(filter(None, (key, item.message)))
            yield replace(item, message=message, file=case.location.file, line=line or case.location.line or 1)
        else:
            yield item
