"""Finds the result that a new waiver is for."""

from collections.abc import Callable
from contextlib import suppress

from luncosim_core.coverage import Waived
from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.logs import judge_logs
from luncosim_runtime.control.jobs.verify import due_cases, run_due
from luncosim_runtime.control.readers.coverage import open_ledger
from luncosim_runtime.scene.twin import Twin
from luncosim_runtime.verification import Plan
from luncosim_runtime.verification.coverage import unwaived
from luncosim_runtime.verification.waivers import waived_of
from luncosim_sysml import Element


def result_to_waive(
    launch: Launch, twin: Twin, plan: Plan, element: Element, progress: Callable[[str], None]
) -> Waived:
    """Its cases are run first if their evidence is not current. One that is refused leaves it unverified."""
    names = {name for each in (element, *plan.families.required_by(element)) for name in plan.verifiers.get(each, ())}
    due = due_cases(launch, open_ledger(launch, twin, plan), plan)
    names -= {case.name for case in plan.cases if plan.end_of(case) is None and not case.log}
    due = {case: is_plain for case, is_plain in due.items() if case.name in names}
    judge_logs(launch, twin, plan, due, progress, [])
    with suppress(InputError):
        done = run_due(launch, twin, plan, due, progress, [], jobs=1)
        if any(item.code == "interrupted" for it in done for item in it.outcome.diagnostics or ()):
            raise KeyboardInterrupt
    ledger = open_ledger(launch, twin, plan)
    results = (found.result for case in plan.all_cases for found in ledger.evidence(case).values())
    return waived_of(unwaived(plan, results)[element])
