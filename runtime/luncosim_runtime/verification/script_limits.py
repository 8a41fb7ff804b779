"""Whether a script checks the limits of a formal constraint, which its PASS can then stand for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from math import isclose

from luncosim_core.units import Unit
from luncosim_runtime.verification.plan import Plan
from luncosim_sysml import Element, Evaluator, ModelError, Term

# A number that a script checks a value against: its unit if known, and whether it is a ceiling, if that is known.
ScriptLimit = tuple[Unit | None, float, bool | None]
_CEILINGS = {"<": True, "<=": True, ">": False, ">=": False, "==": None}


@lru_cache(maxsize=256)  # a console asks again at each refresh
def formal_constraints(plan: Plan, case: str) -> dict[Element, list[tuple[Element, Term | None]]]:
    """Of each requirement of the case and those nested in it. None is one that cannot be evaluated."""
    binding = plan.bindings[case]
    found: dict[Element, list[tuple[Element, Term | None]]] = {}
    for requirement in (it for root in binding.requirements for it in root.walk()):
        for constraint in (it for part in requirement.walk() for it in part.constraints):
            if requirement.credited and any(it.result is not None for it in plan.model.lineage(constraint.element)):
                term = None
                with suppress(ModelError):
                    term = Evaluator(binding.world, {}).condition(constraint)
                found.setdefault(requirement.credited, []).append((constraint.element, term))
    return found


def is_checked(term: Term | None, limits: Sequence[ScriptLimit]) -> bool:
    return term is not None and all(_is_met(it, limits) for it in _conjuncts(term))


def _conjuncts(term: Term) -> Iterator[Term]:
    yield from (it for part in term.operands for it in _conjuncts(part)) if term.operator == "and" else [term]


def _is_met(term: Term, limits: Sequence[ScriptLimit]) -> bool:
    if not term.unbound:
        return True  # the model alone decides it
    if term.operator not in _CEILINGS or [it.operator for it in term.operands].count("constant") != 1:
        return False
    limit, is_ceiling = term.operands[1], _CEILINGS[term.operator]
    if limit.operator != "constant":
        limit, is_ceiling = term.operands[0], None if is_ceiling is None else not is_ceiling
    level, tighter = limit.value + limit.zero, []
    for unit, number, is_upper in limits:
        if None not in (is_upper, is_ceiling) and is_upper != is_ceiling:
            continue
        if not unit or limit.notation == "bare":
            if isclose(number, level) or isclose(number * limit.unit.scale + limit.unit.offset, level):
                return True
        elif unit.dimension == limit.unit.dimension:
            if isclose(checked := number * unit.scale + unit.offset, level):
                return True
            if is_upper is not None and is_upper == is_ceiling:
                tighter.append((checked < level) == is_ceiling)
    # A tighter check may be of something else, unless all checks of that quantity are.
    return bool(tighter) and all(tighter)
