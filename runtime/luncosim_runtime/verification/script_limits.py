"""A formal constraint that no case file measures, judged on the ports that a script compares with its limits."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product
from math import isclose
from typing import NamedTuple

from luncosim_core.units import Unit
from luncosim_runtime.policy.signs import COMPARISONS, MIRRORED
from luncosim_runtime.verification.design_values import name_key
from luncosim_runtime.verification.plan import Plan
from luncosim_runtime.verification.rereadings import is_of_the_end
from luncosim_sysml import Element, Evaluator, FeatureType, ModelError, Term
from luncosim_sysml.unbound import UnboundFinder


class ComparedPort(NamedTuple):
    """A port that a script compares with a fixed level, and the ends of the range that it had in the run."""

    name: str
    unit: Unit | None
    level: float  # in its own unit
    is_size: bool  # the script leaves out its sign
    low: float
    high: float
    finals: tuple[float, ...] = ()  # the same from the PASS on, which may have come too soon


Outputs = Callable[[str], Iterable[ComparedPort]]  # the scene's outputs of one name; their levels mean nothing
Namesakes = Callable[[str, str], Sequence[ComparedPort]]  # of an attribute, beside the port that is compared for it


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


@lru_cache(maxsize=256)
def _names(plan: Plan, case: str) -> dict[str, tuple[str, list[str]]]:
    """Of each open attribute, its own name and those of the parts around it. An open subject is its satisfier."""
    binding, found = plan.bindings[case], dict[str, tuple[str, list[str]]]()
    world = binding.world
    for requirement in (it for root in binding.requirements for it in root.walk()):
        with suppress(ModelError):
            subject = world.with_role(requirement.instance, "subject")
            by = plan.parts.satisfiers.each(world, requirement.credited, subject) if subject else []
            given = {world.follow(subject): by[0]} if subject and len(by) == 1 else {}
            for feature in (it for each in requirement.constraints for it in UnboundFinder(world).needs(each) or ()):
                around = (given.get(it, it) if it.element.role == "subject" else it for it in feature.ancestors())
                parts = (it.element for it in around if world.is_part(it) and it.element.role != "subject")
                names = feature.element.label, [name_key(it.label) for it in parts]
                # One open subject may stand for a different part in each requirement.
                found[str(feature)] = names if found.get(str(feature), names) == names else (names[0], [])
    return found


def namesakes(plan: Plan, case: str, outputs: Outputs, attribute: str, compared: str) -> list[ComparedPort]:
    """The ports of the attribute's name: on the prim of its part's name, or else on the compared port's own.

    If the part's prim has none, its port of the compared one's name stands for it.
    """

    def path(port: str) -> list[str]:
        return [name_key(it) for it in port.partition(".")[0].split("/")]

    label, parts = _names(plan, case).get(attribute, ("", []))
    read = path(compared)
    for name, part in product((label, compared.partition(".")[2]), (it for it in parts if it and it not in read)):
        beside = ([*read[:at], part, *read[at + 1 :]] for at in range(len(read)))
        meant = [own for own in beside if part == parts[0] or parts[0] in own]
        if found := [it for it in outputs(name) if (own := path(it.name)) in meant or own[-1] == part == parts[0]]:
            return found
    return [it for it in outputs(label) if path(it.name) == read and it.name != compared]


def findings(
    term: Term | None, ports: Sequence[ComparedPort], named: Namesakes = lambda *_: ()
) -> Iterator[LimitCheck]:
    """One for each part of it that the model alone does not decide."""
    if term is None:
        yield LimitCheck(())
    elif term.operator == "and":
        yield from (it for part in term.operands for it in findings(part, ports, named))
    elif term.unbound:
        yield _finding(term, ports, named)


def is_ambiguous(finding: LimitCheck, every: Sequence[LimitCheck]) -> bool:
    """Whether its ports would have to stand for more attributes than there are of them."""
    return len({it.attribute for it in every if it.attribute and it.ports and {*it.ports} <= {*finding.ports}}) > len(
        finding.ports
    )


def _finding(term: Term, ports: Sequence[ComparedPort], named: Namesakes) -> LimitCheck:
    if term.operator not in COMPARISONS.keys() - {"!="} or [it.operator for it in term.operands].count("constant") != 1:
        return LimitCheck(())
    (value, limit), test = term.operands, term.operator
    if limit.operator != "constant":
        limit, value, test = value, limit, MIRRORED[test]
    if value.operands:  # the port may be only one of its terms
        return LimitCheck(())
    own = [it for it in ports if _has_limit(it, limit)]
    attribute = min(value.unbound)

    def breach(it: ComparedPort) -> str:
        is_speed_or_mass = FeatureType(quantity=value.quantity).is_magnitude(it.unit or limit.unit)
        is_size = it.is_size or (is_speed_or_mass and it.level > 0)
        held = it.finals if it.finals and is_of_the_end(attribute) else (it.low, it.high)
        ends = (*held, *([-min(held)] if is_size and test[0] == "<" else []))
        for end in (end for end in ends if not COMPARISONS[test](end, it.level)):
            return f"{it.name} reached {end:.6g} {it.unit.text if it.unit else ''}".rstrip()
        return ""

    for it in own:
        others = [_held_to(each, it, limit) for each in named(attribute, it.name)]
        if why := breach(it):
            return LimitCheck([it.name], why)
        if others and all(each and breach(each) for each in others) and others[0]:  # of several, the part may be any
            return LimitCheck([others[0].name], f"it reads {it.name} for {attribute}, and {breach(others[0])}")
    return LimitCheck(sorted({it.name for it in own}), attribute=attribute)


def _held_to(port: ComparedPort, compared: ComparedPort, limit: Term) -> ComparedPort | None:
    """With the limit as its level. None if it may be the compared port's quantity on a scale that is not stated."""
    port, unit, other = port._replace(level=compared.level, is_size=compared.is_size), port.unit, compared.unit
    if unit == other and (unit or port.name.partition(".")[2] == compared.name.partition(".")[2]):
        return port
    if unit and limit.notation != "bare" and unit.dimension and unit.dimension == limit.unit.dimension:
        return port._replace(level=(limit.value + limit.zero - unit.offset) / unit.scale)
    is_other_kind = unit and other and unit.dimension and other.dimension and unit.dimension != other.dimension
    return port if is_other_kind and not limit.unit.dimension else None


def _has_limit(port: ComparedPort, limit: Term) -> bool:
    level, unit = limit.value + limit.zero, port.unit
    if not unit or limit.notation == "bare":
        return isclose(port.level, level) or isclose(port.level * limit.unit.scale + limit.unit.offset, level)
    return unit.dimension == limit.unit.dimension and isclose(port.level * unit.scale + unit.offset, level)
