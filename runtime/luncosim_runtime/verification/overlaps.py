"""What the cases of other requirements have measured against one that is only signed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from luncosim_core.readings import RequirementResult
from luncosim_core.units import UnitError, parse_unit
from luncosim_runtime.verification import spans
from luncosim_runtime.verification.binding import Binding
from luncosim_runtime.verification.claims import with_claims
from luncosim_runtime.verification.clauses import Clause, judge, split
from luncosim_runtime.verification.limits import bound_of
from luncosim_runtime.verification.plan import Plan
from luncosim_sysml import CaseInstances, Element, Evaluator, Expander, Instance, ModelError, Requirement, Source
from luncosim_sysml.quantities import ONE

_KEY = "value"


def measured_against(plan: Plan, element: Element, by_case: Mapping[Element, Sequence[RequirementResult]]) -> str:
    """By the extremes of each measure with no `take`, and by the value that a row shows."""
    for other, rows in by_case.items():
        for row in (it for it in rows if not it.analysis):
            for shown in _breaking(plan, element, other, row):
                fix = "verify it in that case, or if another quantity is meant, give that its own attribute"
                return f"{row.case} measures {shown.strip()} for {row.id}, which breaks it, whatever was signed; {fix}"
    return ""


def _breaking(plan: Plan, element: Element, other: Element, row: RequirementResult) -> Iterator[str]:
    if row.status in ("pass", "fail") and row.observed is not None and row.limit is not None:
        for is_ceiling, limit, scale, clause in _shared(plan, element, other, row.case, row.unit):
            value = spans.exact(np.float64(limit + (row.observed - row.limit) * scale))
            if is_ceiling == row.relation.startswith("<") and clause.evaluate({_KEY: value})[0].false:
                yield f"{row.observed:.4g} {row.unit}"
    for seen in row.extremes:
        for clause in _on_measure(plan, element, other, row.case, seen.key, seen.unit):
            for extreme in (seen.low, seen.high):
                tally = judge(clause, (), {_KEY: spans.exact(np.float64(extreme))}, np.zeros(1), np.zeros(1))
                if tally.first_violation is not None:
                    yield f"{it.margin.observed:.4g} {it.margin.unit}" if (it := tally.worst) else seen.key


@lru_cache(maxsize=4096)
def _on_measure(plan: Plan, element: Element, other: Element, case: str, key: str, unit: str) -> tuple[Clause, ...]:
    """The signed clauses on the feature that this measure supplies to `other`."""
    if not (binding := plan.bindings.get(case)):
        return ()
    found: list[Clause] = []
    usage = next((it for root in binding.requirements for it in root.walk() if it.credited is other), None)
    for read in dict.fromkeys(binding.reads.get(usage, ())) if usage else ():
        with suppress(ModelError, UnitError):  # then the two cannot be compared
            is_read = read in binding.measures and binding.measures[read].key == key
            if usage and is_read and (feature := plan.parts.feature_of(binding.world, usage, read)):
                found += _signed_clauses(plan, element, feature, Source(_KEY, parse_unit(unit) if unit else ONE))
    return tuple(found)


@lru_cache(maxsize=4096)  # a console asks again at each refresh
def _shared(
    plan: Plan, element: Element, other: Element, case: str, unit: str
) -> tuple[tuple[bool, float, float, Clause], ...]:
    """Each limit of `other` on the one feature that it reads, with its unit's scale and a signed clause on that."""
    found: list[tuple[bool, float, float, Clause]] = []
    if not (binding := plan.bindings.get(case)):
        return ()
    usages = [it for root in binding.requirements for it in root.walk() if it.credited is other]
    read = [it for usage in usages for it in binding.reads.get(usage, ()) if it in binding.measures]
    if len(usages) != 1 or len(set(read)) != 1 or usages[0].children:
        return ()
    if any(it.is_required for it in binding.claims.get(usages[0], ())):
        return ()
    with suppress(ModelError, UnitError):  # then the two cannot be compared
        source = Source(_KEY, parse_unit(unit) if unit else ONE)
        bounds = [bound_of(it) for it in _clauses(binding.world, usages[0], read, source)]
        plain = [it for it in bounds if it and it.side.operator == "measure"]
        feature = plan.parts.feature_of(binding.world, usages[0], read[0])
        if feature and len({it.is_ceiling for it in plain}) == len(bounds):
            scale = (source.unit or ONE).scale
            signed = list(_signed_clauses(plan, element, feature, source))
            found += ((it.is_ceiling, it.limit, scale, clause) for it in plain for clause in signed)
    return tuple(found)


def _signed_clauses(plan: Plan, element: Element, feature: object, source: Source) -> Iterator[Clause]:
    world = CaseInstances(plan.model)
    binding = Binding(world, tuple(Expander(world, plan.catalog).declared(element)), {}, {})
    binding = with_claims(binding, plan.catalog, plan.parts.satisfiers)
    for requirement in (it for it in binding.requirements if not (it.problem or it.assumptions)):
        reads = binding.reads.get(requirement, ())
        if same := [it for it in reads if plan.parts.feature_of(world, requirement, it) == feature]:
            yield from (it for it in _clauses(world, requirement, same, source) if it.measures and not it.unbound)


def _clauses(
    world: CaseInstances, requirement: Requirement, features: Sequence[Instance], source: Source
) -> list[Clause]:
    evaluator = Evaluator(world, dict.fromkeys(features, source))
    return [clause for it in requirement.constraints if (term := evaluator.condition(it)) for clause in split(term)]
