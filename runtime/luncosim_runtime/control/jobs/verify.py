"""Runs the cases whose evidence is missing or stale, and checks each with a finer run."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from luncosim_core.case_runs import FINER
from luncosim_core.diagnostics import Diagnostic, Location, error, raise_errors, warning
from luncosim_core.launch import Launch, Outcome
from luncosim_core.lazy_imports import importing
from luncosim_core.readings import RequirementResult
from luncosim_runtime.control.jobs.logs import judge_logs
from luncosim_runtime.control.readers.coverage import narrowed, open_ledger
from luncosim_runtime.evidence.ledger import Ledger
from luncosim_runtime.evidence.store import conditions_of
from luncosim_runtime.scene.twin import Twin, find_twin
from luncosim_runtime.verification import AnyCase, Plan, coverage, plan_of
from luncosim_runtime.verification.signoffs import lapsed_fail
from luncosim_runtime.verification.uncertainty import checked
from luncosim_sysml.check import duplicate_ids

if TYPE_CHECKING:
    from luncosim_runtime.control.jobs.cases import Done

_DOUBTS = ("fail", "error", "inconclusive")
_WHAT_IF = warning("what-if", "a run with --allow is a what-if, so nothing is verified; mend what it allows")


def verify(
    launch: Launch, progress: Callable[[str], None] = lambda _step: None, *, jobs: int = 0, again: bool = False
) -> Outcome:
    twin = narrowed(find_twin(launch.target), launch.target)
    plan = plan_of(twin)
    raise_errors(plan.diagnostics)
    # What is stored says nothing of a what-if.
    due = (
        dict.fromkeys(plan.all_cases, True)
        if again or launch.allow
        else due_cases(launch, open_ledger(launch, twin, plan), plan)
    )
    found = [
        error("no-end", f"nothing says when {case.name} ends; add `until`", case.location)
        for case in plan.cases
        if plan.end_of(case) is None and not case.log
    ]
    if not plan.all_cases and not plan.skipped:
        message = "there is no case, so nothing was verified; check [sysml] paths, or use `coverage --scaffold`"
        if twin.mission:
            message = "no case names this scene, so nothing was verified; name it under 'scene' in a case file"
        found.append(warning("no-cases", message, Location(str(twin.mission or twin.root))))
    named = {element.id for element, cases in plan.verifiers.items() if cases}
    found += (warning("duplicate-id", text, it.at) for it, text in duplicate_ids(plan.catalog) if it.id in named)
    tested = judge_logs(launch, twin, plan, due, progress, found)
    done = run_due(launch, twin, plan, due, progress, found, jobs)
    raise_errors(found)
    ledger = open_ledger(launch, twin, plan)
    results = [*tested, *_checked(done)]
    ran = {row.case for row in results}
    for case in () if launch.allow else plan.all_cases:
        # Even for a case that has just run, another seed's worse result still counts.
        rows = (evidence.result for evidence in ledger.evidence(case).values())
        results += (row for row in rows if case.name not in ran or row.status in _DOUBTS)
    requirements = coverage(plan, results)
    unshown = list(_unshown(plan, requirements))
    statuses = {each.outcome.status for each in done}
    found += [item for each in done for item in each.outcome.diagnostics or ()]
    found += [_WHAT_IF] if launch.allow else _named(plan, unshown)
    return Outcome(
        status="fault" if "fault" in statuses else "stopped" if "stopped" in statuses else "finished",
        name=twin.manifest.name,
        what_if=bool(launch.allow) or None,
        requirements=requirements,
        runs=[replace(each.outcome, diagnostics=None, shown=None) for each in done if each.task.refinement == 1],
        current=[case.name for case in plan.all_cases if case not in due],
        shown=bool(plan.all_cases and plan.verifiers) and not (unshown or plan.is_unanswered or launch.allow),
        diagnostics=list(dict.fromkeys([*plan.diagnostics, *ledger.diagnostics, *found])),
    )


def run_due(
    launch: Launch,
    twin: Twin,
    plan: Plan,
    due: dict[AnyCase, bool],
    progress: Callable[[str], None],
    found: list[Diagnostic],
    jobs: int = 0,
) -> list["Done"]:
    due = {case: is_plain for case, is_plain in due.items() if case not in plan.logged}
    if not due:
        return []
    with importing():  # evidence that is current needs neither USD nor an engine
        from luncosim_runtime.control.jobs.cases import run_cases

    return run_cases(launch, twin, plan, due, progress, found, jobs)


def due_cases(launch: Launch, ledger: Ledger, plan: Plan) -> dict[AnyCase, bool]:
    """Each case that needs a run, with whether it needs a plain one besides the finer."""
    plain = conditions_of(launch)
    missing = {case: {plain, replace(plain, refinement=FINER)} - ledger.current(case) for case in plan.all_cases}
    missing |= {case: missing[case] & {plain} for case in plan.logged}  # a log has no steps to make finer
    return {case: plain in conditions for case, conditions in missing.items() if conditions}


def _checked(done: Sequence["Done"]) -> Iterator[RequirementResult]:
    """A pass stays provisional if its finer run was lost, or never began."""
    runs = {
        refinement: {
            (it.result.case, it.result.name, it.result.line): it
            for each in done
            if each.task.refinement == refinement
            for it in each.results
        }
        for refinement in (1, FINER)
    }
    for key, plain in runs[1].items():
        yield checked(plain, runs[FINER][key]) if key in runs[FINER] else plain.result


def _unshown(plan: Plan, rows: Sequence[RequirementResult]) -> Iterator[RequirementResult]:
    for element, row in zip(plan.catalog.counted, rows, strict=True):
        is_asked = plan.verifiers.get(element) or lapsed_fail(plan.signoffs.get(element, ()))
        if is_asked and (row.provisional or row.status not in ("pass", "waived")):
            yield row


def _named(plan: Plan, unshown: Sequence[RequirementResult]) -> list[Diagnostic]:
    """Those whose status does not by itself explain why `verify` fails."""
    cased = {element.id for element, cases in plan.verifiers.items() if cases}
    return [
        warning(
            "not-shown",
            f"{'a case names' if row.id in cased else 'a sign-off failed'} {row.id}, "
            f"which is {'provisional' if row.provisional else row.status}; verify or waive it",
            Location(row.file, row.line),
        )
        for row in unshown
        if row.status not in _DOUBTS
    ]
