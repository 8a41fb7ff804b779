"""Runs at full speed, with no one watching."""

import signal
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error, raise_errors, warning
from luncosim_core.launch import Launch, Outcome
from luncosim_core.readings import LogLine, RequirementResult
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import from_script
from luncosim_runtime.run.recorded import Run
from luncosim_runtime.run.setup import Progress, Setup, longest_until, plan_of, quietly, set_up, set_up_cases
from luncosim_runtime.scene.twin import Twin, find_twin
from luncosim_runtime.verification import Case, Plan, coverage

OnLine = Callable[[LogLine], None]
INTERRUPTED = warning("interrupted", "the run was interrupted; what ran is recorded, and judged as ending early")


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
    found: list[Diagnostic] = []
    setups = list(case_setups(launch, twin, plan, progress, found))
    for case in plan.cases:
        if longest_until(plan.cases, case.scene) is None:
            found.append(error("no-end", f"nothing says when {case.name} ends; add `until`", case.location))
    raise_errors(dict.fromkeys(found))
    results: list[RequirementResult] = []
    outcomes = []
    for number, setup in enumerate(setups, 1):
        progress(f"running {setup.name} ({number} of {len(setups)})")
        run = open_run(setup)
        outcome = _to_end(run)
        results += run.results(run.final_ending)
        found += outcome.diagnostics or ()
        outcomes.append(replace(outcome, events=None, ports=None, requirements=None, diagnostics=None))
        if INTERRUPTED in found:
            break
    statuses = {outcome.status for outcome in outcomes}
    return Outcome(
        status="fault" if "fault" in statuses else "stopped" if "stopped" in statuses else "finished",
        name=twin.manifest.name,
        requirements=coverage(plan, results),
        runs=outcomes,
        diagnostics=list(dict.fromkeys([*plan.diagnostics, *found])),
    )


def case_setups(launch: Launch, twin: Twin, plan: Plan, progress: Progress, found: list[Diagnostic]) -> Iterator[Setup]:
    """Cases that run the same thing share a run. One that cannot run only adds its problems to `found`."""
    groups: dict[tuple[Path, frozenset[tuple[str, str]], frozenset[tuple[str, str]]], list[Case]] = defaultdict(list)
    for case in plan.cases:
        groups[case.scene, frozenset(case.set.items()), frozenset(case.variants.items())].append(case)
    for cases in groups.values():
        first = cases[0]
        until = None if any(case.until is None for case in cases) else longest_until(cases, first.scene)
        own = replace(
            launch, target=str(first.scene), until=until, values=dict(first.set), variants=dict(first.variants)
        )
        try:
            setup = set_up_cases(own, twin, first.scene, plan, cases, progress)
            raise_errors(setup.diagnostics)
        except InputError as problem:
            found += _blaming(first, problem.diagnostics)
        else:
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
    with _stopping_on_signals(run) as received:
        run.advance(run.last_tick or 0)
        outcome = run.close()
    return replace(outcome, diagnostics=[*run.diagnostics, INTERRUPTED]) if received else outcome


@contextmanager
def _stopping_on_signals(run: Run) -> Iterator[list[int]]:
    """End on a whole tick, so that the ports, the record and the verdicts agree. A second signal does not wait."""
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)
        run.simulation.master.interrupted = True

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
