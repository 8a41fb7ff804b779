"""What the model says of each counted requirement, for people to read."""

from luncosim_core.coverage import Statement
from luncosim_runtime.verification.plan import Plan
from luncosim_sysml import Element


def statements(plan: Plan) -> dict[Element, Statement]:
    return dict.fromkeys(plan.catalog.counted, Statement())
