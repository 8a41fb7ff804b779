"""Sets cases up and runs them, several at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import closing
from functools import partial

from msgspec import Struct
from msgspec.structs import asdict, replace

from luncosim_core.case_runs import CaseRun
from luncosim_core.diagnostics import Diagnostic, InputError, error, raise_errors
from luncosim_core.launch import Launch, Outcome
from luncosim_core.readings import RequirementResult
from luncosim_runtime.control.jobs.headless import INTERRUPTED, open_run, to_end
from luncosim_runtime.control.jobs.pool import Pool, cores
from luncosim_runtime.control.jobs.testing import MAX_TICKS, to_verdict, with_dangling_wires_allowed
from luncosim_runtime.run.setup import Progress, Setup, quietly, set_up_cases
from luncosim_runtime.scene.twin import Twin, find_twin
from luncosim_runtime.verification import AnyCase, Case, Plan, ScriptedCase, plan_of

# Below this many ticks in all, starting another process costs more than it saves.
_WORTH_PROCESSES = 40_000


class Done(Struct, frozen=True):
    outcome: Outcome
    results: list[RequirementResult]


def run_cases(
    launch: Launch,
    twin: Twin,
    plan: Plan,
    due: Sequence[AnyCase],
    progress: Progress,
    found: list[Diagnostic],
    jobs: int,
) -> list[Done]:
    """Raises InputError, before any runs, if `found` has or gets an error."""
    setups = list(case_setups(launch, twin, plan, due, progress, found))
    raise_errors(dict.fromkeys(found))
    done: list[Done] = []
    progress(f"running {len(due)} of {len(plan.all_cases)} cases")
    for finished in _run_all(launch, setups, jobs):
        done.append(finished)
        progress(f"ran {len(done)} of {len(setups)}: {finished.outcome.name}, {finished.outcome.status}")
    return done


def case_setups(
    launch: Launch, twin: Twin, plan: Plan, cases: Sequence[AnyCase], progress: Progress, found: list[Diagnostic]
) -> Iterator[Setup]:
    """Cases that run the same thing share a run. One that cannot run only adds its problems to `found`."""
    groups: dict[object, list[AnyCase]] = defaultdict(list)
    for case in cases:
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


def _run_all(launch: Launch, setups: Sequence[Setup], jobs: int) -> Iterator[Done]:
    ticks = sum(MAX_TICKS if setup.until is None else setup.until / setup.assembly.mission.tick_s for setup in setups)
    workers = min(len(setups), jobs or (cores() if ticks > _WORTH_PROCESSES else 1))
    if workers < 2:
        for setup in setups:
            yield (done := _run(setup))
            if INTERRUPTED in (done.outcome.diagnostics or ()):
                return
        return
    with closing(Pool(partial(_runner, launch), _lost, workers, attempts=1)) as pool:
        yield from pool.run({case.name for case in setup.cases} for setup in setups)


def _lost(names: Set[str], how: str) -> Done:
    problem = error("lost", f"the process of {', '.join(sorted(names))} died ({how}); try `verify --jobs 1`")
    return Done(Outcome("fault", diagnostics=[problem]), [])


def _runner(launch: Launch) -> Callable[[Set[str]], Done]:
    twin = find_twin(launch.target)
    return partial(_run_named, launch, twin, plan_of(twin))


def _run_named(launch: Launch, twin: Twin, plan: Plan, names: Set[str]) -> Done:
    """In a process of its own, which finds the models already compiled."""
    found = list(plan.diagnostics)
    setups = list(case_setups(launch, twin, plan, [it for it in plan.all_cases if it.name in names], quietly, found))
    raise_errors(found)
    if len(setups) != 1:
        raise InputError(error("changed", "the cases changed while they were being run; run `verify` again"))
    return _run(setups[0])


def _run(setup: Setup) -> Done:
    run, first = open_run(setup), setup.cases[0]
    if isinstance(first, ScriptedCase):
        to_verdict(run, MAX_TICKS, first.channel)
        outcome = run.close(with_events=False)
        # It is meant to stop at its verdict, or at the fault that it expects. Its results say if it did not.
        expected = run.authored.judge(first.channel, run.fault)[0] == "PASS"
        outcome = replace(outcome, status="fault" if run.fault and not expected else "finished", verdict=None)
    else:
        outcome = to_end(run, with_events=False)
    summary = asdict(replace(outcome, events=None, ports=None, requirements=None))
    return Done(CaseRun(**summary, cases=tuple(case.name for case in setup.cases)), run.results(run.final_ending))


def _blaming(case: AnyCase, diagnostics: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """A case's `set` and `variants` are applied as the options are, but it is the file that needs mending."""
    for item in diagnostics:
        if item.file.startswith("--"):
            message = ": ".join(filter(None, (item.file.partition(" ")[2], item.message)))
            yield replace(item, message=message, file=case.location.file, line=case.location.line or 1)
        else:
            yield item
