"""Turns a sheet of activities into a script, in which each line is the sheet's row of that number.

So a plan strides, is saved, is shown and is doubted as any script is.

sheet      the rows, with their starts and durations
terms      modes, settings and conditions, as ports and numbers in the ports' units
places     the drives between stations
schedule   the order, the planned times, and the activities that fight
script     the text
"""

from collections.abc import Sequence

from luncosim_core.diagnostics import Diagnostic, InputError, place
from luncosim_runtime.preflight.plans.schedule import Plan, plan_of
from luncosim_runtime.preflight.plans.sheet import read_rows, refusal
from luncosim_runtime.preflight.plans.terms import Ports, Terms
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.read.plans import NOTES, SHEET
from luncosim_runtime.tables.notes import attribute_notes


def read_plans(mission: Mission, ports: Ports, found: list[Diagnostic]) -> list[Plan]:
    plans: list[Plan] = []
    for program in (it for it in mission.programs if it.is_plan):
        try:
            settings = dict(program.settings)
            notes = attribute_notes(NOTES, settings[NOTES])
            rows = read_rows(program.file, str(settings[SHEET]), mission.surroundings.epoch_jd, notes)
            plan = plan_of(program, rows, Terms(ports, program.owner), mission)
            _refuse_rivals(plan, plans)
            plans.append(plan)
        except InputError as problem:
            found += problem.diagnostics
    return plans


def _refuse_rivals(plan: Plan, others: Sequence[Plan]) -> None:
    """Nothing orders the activities of two plans."""

    def claims(of: Plan) -> dict[str, str]:
        each = ((it, (*it.holds, f"the name {it.row.name!r} on {of.program.owner}")) for it in of.activities)
        return {str(claim): place(it.row.at) for it, own in each for claim in own}

    for other in others:
        theirs = claims(other)
        if shared := next((it for it in claims(plan) if it in theirs), None):
            what = f"{plan.program.path} uses {shared}, and so does {other.program.path} at {theirs[shared]}"
            raise refusal(f"{what}; put both in one plan", plan.program.origin.locate())
