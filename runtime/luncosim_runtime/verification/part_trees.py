"""The parts that a requirement is judged on, with all that they hold."""

from collections.abc import Iterable
from contextlib import suppress

from luncosim_sysml import CaseInstances, Evaluator, Instance, ModelError, Term

VALUE_KINDS = ("attribute", "ref")
_MOST_PARTS = 20_000


def part_tree(world: CaseInstances, roots: Iterable[Instance]) -> list[Instance]:
    """Outermost first. A type may hold parts of its own type, which are listed and not opened again."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for part in found:
        if len(found) > _MOST_PARTS:
            break
        around = {it.element for it in part.ancestors()}
        with suppress(ModelError):  # the check of the model says why
            for member in world.members(part, ("part", "item", "port", "ref")):
                with suppress(ModelError):
                    is_new = member.element not in around and "abstract" not in member.element.modifiers
                    if is_new and world.is_part(member) and (held := world.follow(member)) not in seen:
                        seen.add(held)
                        found.append(held)
    return found


def valued(world: CaseInstances, host: Instance) -> list[Instance]:
    """Its own and inherited features to which the model gives a value, other than its parts."""
    found = []
    with suppress(ModelError):  # the check of the model says why
        for it in world.members(host, (*VALUE_KINDS, "enum")):
            with suppress(ModelError):
                found += [it] if world.value_of(it) and not world.is_part(it) else []
    return found


def fixed_number(world: CaseInstances, feature: Instance) -> Term | None:
    with suppress(ModelError):  # a constraint that reads it says why
        value, term = world.value_of(feature), Evaluator(world, {}).value(feature)
        if value and value.fixed and term and (term.operator, term.sort) == ("constant", "number"):
            return term
    return None


def design_number(world: CaseInstances, feature: Instance) -> Term | None:
    """By `=`, `default` or `:=`. A definition's default of 0 only holds a place, as it does for a sum."""
    with suppress(ModelError):  # a constraint that reads it says why
        evaluator = Evaluator(world, {})
        evaluator.at_start = True
        if not ((value := world.given_value(feature)) and (term := evaluator.value(feature))):
            return None
        owner = value.place.scope.owner
        is_placeholder = term.value == 0 and not value.fixed and owner and owner.is_definition
        if (term.operator, term.sort) == ("constant", "number") and not is_placeholder:
            return term
    return None


def design_numbers(world: CaseInstances, host: Instance) -> dict[Instance, Term]:
    with suppress(ModelError):  # the check of the model says why
        members = world.members(host, (*VALUE_KINDS, "enum"))
        return {it: term for it in members if (term := design_number(world, it))}
    return {}


def counterpart(world: CaseInstances, feature: Instance, one: Instance, other: Instance) -> Instance | None:
    """What is to `other` as the feature is to `one`."""
    path = list(feature.ancestors())
    found: Instance | None = other if one in path[1:] else None
    for step in reversed(path[: path.index(one)] if found else []):
        found = found and world.named_member(found, step.element.label, step.element.at)
    return found
