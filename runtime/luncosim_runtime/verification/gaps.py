"""What is missing from a Twin's verification, found without a scene."""

from luncosim_core.coverage import Gap
from luncosim_runtime.verification.plan import Plan


def gaps(plan: Plan) -> list[Gap]:
    uncovered = (element for element in plan.catalog.counted if element not in plan.verifiers)
    return [Gap("no-case", it.id, f"no case verifies {it.id}", it.at.file, it.at.line) for it in uncovered]
