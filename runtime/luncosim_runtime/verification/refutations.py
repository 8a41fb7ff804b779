"""What the model alone says against a requirement that no case verifies."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from luncosim_core.readings import RequirementResult
from luncosim_runtime.verification.binding import Binding
from luncosim_runtime.verification.claims import with_claims
from luncosim_runtime.verification.monitors import Monitors
from luncosim_runtime.verification.plan import Case, Plan
from luncosim_runtime.verification.row_terms import open_terms
from luncosim_runtime.verification.short_totals import short_totals, total_doubts
from luncosim_sysml import CaseInstances, Element, Expander, Instance, ModelError


@lru_cache(maxsize=4096)  # a console asks again at each refresh
def refutation(plan: Plan, element: Element) -> RequirementResult | None:
    for world in _worlds(plan, element):
        binding = Binding(world, tuple(Expander(world, plan.catalog).declared(element)), {}, {})
        binding = with_claims(binding, plan.catalog, plan.parts.satisfiers)
        case = Case("", Path(), None, {}, {}, element.at, None, (), binding)
        for row in Monitors(plan, [case], [], 1.0, {}).results("finished"):
            if row.status == "fail" and (row.name, row.line) == (element.qualified_name, element.at.line):
                return row
    return None


@lru_cache(maxsize=4096)
def unsettled(plan: Plan, element: Element) -> str:
    """Why nobody can yet say that it holds: its limit is open, or a total that it reads is not whole."""
    if element.imported:
        return next(open_terms(element.doc, element.imported), "")
    worlds = list(_worlds(plan, element))
    for world in worlds[1:] or worlds:
        for requirement in Expander(world, plan.catalog).declared(element):
            for constraint in requirement.constraints:
                for why in total_doubts(short_totals(world, {}, constraint)):
                    return why
    return ""


def _worlds(plan: Plan, element: Element) -> Iterator[CaseInstances]:
    """As it is declared, then with each part that satisfies it as its subject."""

    def subject_in(world: CaseInstances) -> Instance | None:
        return world.with_role(world.instance_of(element), "subject")

    yield (first := CaseInstances(plan.model))
    with suppress(ModelError):
        subject = subject_in(first)
        is_open = subject and not first.value_of(subject)
        for index in range(len(plan.parts.satisfiers.of(first, element, subject)) if subject and is_open else 0):
            if own := subject_in(world := CaseInstances(plan.model)):
                world.identify(own, plan.parts.satisfiers.of(world, element, own)[index])
                yield world
