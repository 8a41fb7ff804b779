"""Runs at full speed, with no one watching."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error, raise_errors
from luncosim_core.launch import Launch, Outcome
from luncosim_core.readings import LogLine, RequirementResult
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import from_script
from luncosim_runtime.run.recorded import Run
from luncosim_runtime.run.setup import Progress, Setup, plan_of, quietly, set_up, set_up_cases
from luncosim_runtime.scene.twin import Twin, find_twin
from luncosim_runtime.verification import Case, Plan, coverage

OnLine = Callable[[LogLine], None]


def unheard(_line: LogLine) -> None:
    pass


def open_run(setup: Setup, on_line: OnLine = unheard) -> Run:
    """At tick 0."""
    session = Session("", setup.name)
    session.loaded = run = Run(setup, partial(from_script, session), on_line)
    run.start()
    return run


def run_scene(launch: Launch, on_line: OnLine = unheard, progress: Progress = quietly) -> Outcome:
    setup = set_up(launch, progress)
    raise_errors(setup.diagnostics)
    if setup.until is None:
        message = "nothing says when this run ends; pass --until SECONDS, or give the scene a case with `until`"
        raise InputError(error("no-end", message, Location(str(setup.assembly.mission.scene))))
    return _to_end(open_run(setup, on_line))


def verify(launch: Launch, progress: Progress = quietly) -> Outcome:
    twin = find_twin(launch.target)
    plan = plan_of(twin)
    raise_errors(plan.diagnostics)
    setups = list(case_setups(launch, twin, plan, progress))
    found = [diagnostic for setup in setups for diagnostic in setup.diagnostics]
    for case in plan.cases:
        if case.until is None:
            found.append(error("no-end", f"nothing says when {case.name} ends; add `until`", case.location))
    raise_errors(dict.fromkeys(found))
    results: list[RequirementResult] = []
    outcomes = []
    for number, setup in enumerate(setups, 1):
        progress(f"running {setup.name} ({number} of {len(setups)})")
        run = open_run(setup)
        outcome = _to_end(run)
        results += run.results(run.final_ending)
        found += run.diagnostics
        outcomes.append(replace(outcome, events=None, ports=None, requirements=None, diagnostics=None))
        if outcome.status == "stopped" and not run.simulation.terminated:  # interrupted
            break
    statuses = {outcome.status for outcome in outcomes}
    return Outcome(
        status="fault" if "fault" in statuses else "stopped" if "stopped" in statuses else "finished",
        name=twin.manifest.name,
        requirements=coverage(plan, results),
        runs=outcomes,
        diagnostics=list(dict.fromkeys([*plan.diagnostics, *found])),
    )


def case_setups(launch: Launch, twin: Twin, plan: Plan, progress: Progress) -> Iterator[Setup]:
    """Cases that run the same thing share a run."""
    groups: dict[tuple[Path, frozenset[tuple[str, str]], frozenset[tuple[str, str]]], list[Case]] = defaultdict(list)
    for case in plan.cases:
        groups[case.scene, frozenset(case.set.items()), frozenset(case.variants.items())].append(case)
    for cases in groups.values():
        first = cases[0]
        own = replace(launch, target=str(first.scene), values=dict(first.set), variants=dict(first.variants))
        try:
            setup = set_up_cases(own, twin, first.scene, plan, cases, progress)
            raise_errors(setup.diagnostics)
        except InputError as problem:
            raise InputError(*_blaming(first, problem.diagnostics)) from None
        yield setup


def _blaming(case: Case, diagnostics: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """A case's `set` and `variants` are applied as the options are, but it is the file that needs mending."""
    for item in diagnostics:
        if item.file.startswith("--"):
            message = ": ".join(filter(None, (item.file.partition(" ")[2], item.message)))
            yield replace(item, message=message, file=case.location.file, line=case.location.line or 1)
        else:
            yield item


def _to_end(run: Run) -> Outcome:
    with suppress(KeyboardInterrupt):  # what ran is still recorded and judged, as a run that ended early
        run.advance(run.last_tick or 0)
    return run.close()
