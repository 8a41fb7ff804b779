"""A formal constraint that no case file measures, judged on the ports that a script compares with its limits."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from math import isclose
from typing import NamedTuple

from luncosim_core.units import Unit
from luncosim_runtime.verification.plan import Plan
from luncosim_sysml import Element, Evaluator, FeatureType, ModelError, Term

_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}


class ComparedPort(NamedTuple):
    """A port that a script compares with a fixed level, and the ends of the range that it had in the run."""

    name: str
    unit: Unit | None
    level: float  # in its own unit
    is_size: bool  # the script leaves out its sign
    low: float
    high: float


class LimitCheck(NamedTuple):
    ports: Sequence[str]  # none if no port stands for the limit
    breach: str = ""
    attribute: str = ""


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


def findings(term: Term | None, ports: Sequence[ComparedPort]) -> Iterator[LimitCheck]:
    """One for each part of it that the model alone does not decide."""
    if term is None:
        yield LimitCheck(())
    elif term.operator == "and":
        yield from (it for part in term.operands for it in findings(part, ports))
    elif term.unbound:
        yield _finding(term, ports)


def is_ambiguous(finding: LimitCheck, every: Sequence[LimitCheck]) -> bool:
    """Whether its ports would have to stand for more attributes than there are of them."""
    return len({it.attribute for it in every if it.attribute and it.ports and {*it.ports} <= {*finding.ports}}) > len(
        finding.ports
    )


def _finding(term: Term, ports: Sequence[ComparedPort]) -> LimitCheck:
    if term.operator not in _TESTS or [it.operator for it in term.operands].count("constant") != 1:
        return LimitCheck(())
    (value, limit), test = term.operands, term.operator
    if limit.operator != "constant":
        limit, value, test = value, limit, _MIRRORED[test]
    if value.operands:  # the port may be only one of its terms
        return LimitCheck(())
    own = [it for it in ports if _has_limit(it, limit)]
    for it in own:
        is_speed_or_mass = FeatureType(quantity=value.quantity).is_magnitude(it.unit or limit.unit)
        is_size = it.is_size or (is_speed_or_mass and it.level > 0)
        ends = (it.low, it.high, *([-it.low] if is_size and test[0] == "<" else []))
        for end in (end for end in ends if not _TESTS[test](end, it.level)):
            return LimitCheck([it.name], f"{it.name} reached {end:.6g} {it.unit.text if it.unit else ''}".rstrip())
    return LimitCheck(sorted({it.name for it in own}), attribute=min(value.unbound))


def _has_limit(port: ComparedPort, limit: Term) -> bool:
    level, unit = limit.value + limit.zero, port.unit
    if not unit or limit.notation == "bare":
        return isclose(port.level, level) or isclose(port.level * limit.unit.scale + limit.unit.offset, level)
    return unit.dimension == limit.unit.dimension and isclose(port.level * unit.scale + unit.offset, level)
