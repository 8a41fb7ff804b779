"""What the cases of other requirements have measured against one that is only signed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from luncosim_core.readings import Extremes, RequirementResult
from luncosim_core.units import UnitError, parse_unit
from luncosim_runtime.verification import spans
from luncosim_runtime.verification.binding import Binding
from luncosim_runtime.verification.claims import with_claims
from luncosim_runtime.verification.clauses import Clause, judge, split
from luncosim_runtime.verification.plan import Plan
from luncosim_sysml import CaseInstances, Element, Evaluator, Expander, Instance, ModelError, Source
from luncosim_sysml.quantities import ONE

_Measured = tuple[tuple[Element, str, str], ...]  # for each measure: a requirement that reads it, its key and its unit


def measured_against(plan: Plan, element: Element, by_case: Mapping[Element, Sequence[RequirementResult]]) -> str:
    """By the extremes of each measure. An assumption excuses a case only if its measures show it to be false."""
    cases: dict[str, list[tuple[Element, RequirementResult, Extremes]]] = defaultdict(list)
    for other, rows in by_case.items():
        for row in (it for it in rows if not it.analysis):
            cases[row.case] += ((other, row, it) for it in row.extremes)
    for case, seen in cases.items():
        ranges: dict[str, spans.Span] = {}
        for *_, it in seen:
            low, high = (
                (min(it.low, old.low), max(it.high, old.high)) if (old := ranges.get(it.key)) else (it.low, it.high)
            )
            ranges[it.key] = spans.Span(*map(np.float64, (low, low, high)))
        measured = tuple((other, it.key, it.unit) for other, _, it in seen)
        for other, row, it in seen:
            for clause, guards in _signed_clauses(plan, element, case, (other, it.key, it.unit), measured):
                for shown in _breaking(clause, guards, it, ranges):
                    fix = "verify it in that case, or if another quantity is meant, give that its own attribute"
                    fix += ". If the case is outside its assumptions, measure those there" * bool(guards)
                    return f"{case} measures {shown.strip()} for {row.id}, which breaks it, whatever was signed; {fix}"
    return ""


def _breaking(clause: Clause, guards: Sequence[Clause], seen: Extremes, ranges: spans.Columns) -> Iterator[str]:
    for extreme in (seen.low, seen.high):
        columns = {**ranges, seen.key: spans.exact(np.float64(extreme))}
        if not any(it.evaluate(columns)[0].false for it in guards):
            tally = judge(clause, (), columns, np.zeros(1), np.zeros(1))
            if tally.first_violation is not None:
                yield f"{it.margin.observed:.4g} {it.margin.unit}" if (it := tally.worst) else seen.key


@lru_cache(maxsize=4096)  # a console asks again at each refresh
def _signed_clauses(
    plan: Plan, element: Element, case: str, own: tuple[Element, str, str], measured: _Measured
) -> tuple[tuple[Clause, Sequence[Clause]], ...]:
    """Those on the feature that `own` supplies, each with its assumptions, which may read the case's other measures."""
    found: list[tuple[Clause, Sequence[Clause]]] = []
    if not (first := _sources(plan, case, own)):
        return ()
    binding = _declared(plan, element)
    for requirement in (it for it in binding.requirements if not it.problem):
        with suppress(ModelError):  # then the two cannot be compared
            features = {
                it: plan.parts.feature_of(binding.world, requirement, it) for it in binding.reads.get(requirement, ())
            }
            if first.keys().isdisjoint(features.values()):
                continue
            known = {key: it for each in measured for key, it in _sources(plan, case, each).items()} | first
            evaluator = Evaluator(binding.world, {it: known[key] for it, key in features.items() if key in known})
            guards = _clauses(evaluator, requirement.assumptions)
            found += (
                (it, guards)
                for it in _clauses(evaluator, requirement.constraints)
                if own[1] in it.measures and not it.unbound
            )
    return tuple(found)


@lru_cache(maxsize=256)
def _declared(plan: Plan, element: Element) -> Binding:
    world = CaseInstances(plan.model)
    binding = Binding(world, tuple(Expander(world, plan.catalog).declared(element)), {}, {})
    return with_claims(binding, plan.catalog, plan.parts.satisfiers)


@lru_cache(maxsize=4096)
def _sources(plan: Plan, case: str, measure: tuple[Element, str, str]) -> dict[object, Source]:
    """By the features of named parts that it supplies."""
    (other, key, unit), found = measure, dict[object, Source]()
    if not (binding := plan.bindings.get(case)):
        return found
    usage = next((it for root in binding.requirements for it in root.walk() if it.credited is other), None)
    for read in dict.fromkeys(binding.reads.get(usage, ())) if usage else ():
        with suppress(ModelError, UnitError):  # then the two cannot be compared
            is_read = read in binding.measures and binding.measures[read].key == key
            if usage and is_read and (feature := plan.parts.feature_of(binding.world, usage, read)):
                found[feature] = Source(key, parse_unit(unit) if unit else ONE)
    return found


def _clauses(evaluator: Evaluator, constraints: Sequence[Instance]) -> list[Clause]:
    return [clause for it in constraints if (term := evaluator.condition(it)) for clause in split(term)]
