"""Features that hold several values: how many, and which."""

import dataclasses
from collections.abc import Callable

from msgspec.structs import replace

from luncosim_sysml.elements import Constant, Element, Expression, Invocation, ModelError, Operation, Reference
from luncosim_sysml.instances import CaseInstances, Instance, Place

MAX_MEMBERS = 1000
_KINDS = ("part", "item", "attribute", "ref", "port")
NumberReader = Callable[[Expression, Place], float]


def members_of(
    world: CaseInstances, feature: Instance, number: NumberReader, *, is_closed: bool = False
) -> list[Instance]:
    """What it holds: the features beside it that subset it, then itself once for each member that is left."""
    count = _count(world, feature, number)
    subsets = _subsets(world, feature)
    named = [it for subset in subsets for it in members_of(world, subset, number)]
    if is_closed:  # by `default null`
        return named
    if count is None and not subsets:
        return [feature]
    least, most = count or (0.0, float("inf"))
    if len(named) > most:
        message = f"{len(named)} parts subset {feature}, which holds at most {most:g}; correct one"
        raise ModelError("wrong-type", message, feature.element.at)
    if least == most:
        return named + [feature] * (int(most) - len(named))
    # The specification's roll-ups leave `subcomponents[*]` open, and list its members by subsetting it.
    if len(named) < least or not (named or (most == float("inf") and _is_filled_by_subsets(world, feature))):
        fix = "give it one number, as in [6], or let each member subset it"
        raise ModelError("unsupported", f"the number of {feature} is not known; {fix}", feature.element.at)
    return named


def require_length(world: CaseInstances, feature: Instance, number: NumberReader, length: int) -> None:
    """Refuse a list of values that its feature's multiplicity does not allow."""
    try:
        count = _count(world, feature, number)
    except ModelError as problem:
        if problem.diagnostic.code == "unsupported":  # the model leaves the number to the list
            return
        raise
    if count and not count[0] <= length <= count[1]:
        message = f"{feature} is {_written(count)}, but its list has {length}; correct one"
        raise ModelError("wrong-type", message, feature.element.at)


def tied(expression: Expression, parameter: Element) -> Expression:
    """A body's result, in which the name of its input means that element."""
    match expression:
        case Reference(steps, at) if steps[0] == (parameter.name,):
            return Reference((parameter, *steps[1:]), at)
        case Operation("[" | ".", (left, right)):
            return replace(expression, operands=(tied(left, parameter), right))
        case Operation(_, operands):
            return replace(expression, operands=tuple(tied(it, parameter) for it in operands))
        case Invocation(_, arguments):
            return replace(expression, arguments=tuple(tied(it, parameter) for it in arguments))
        case Element() if expression.result and all(it.label != parameter.name for it in expression.members):
            return dataclasses.replace(expression, result=tied(expression.result, parameter))
    return expression


def _count(world: CaseInstances, feature: Instance, number: NumberReader) -> tuple[float, float] | None:
    chain = world.model.redefinition_chain(feature.element)
    if not (stating := [it for it in chain if it.multiplicity]):
        return None
    least, most = own = _bounds(stating[0], feature, number)
    for general in stating[1:]:
        try:
            outer = _bounds(general, feature, number)
        except ModelError:  # it leaves the number open
            continue
        if least < outer[0] or most > outer[1]:
            what = f"{feature} is {_written(own)}, but redefines {_written(outer)} at {general.at}"
            raise ModelError("wrong-type", f"{what}; a redefinition can only narrow it, so correct one", stating[0].at)
    return own


def _written(bounds: tuple[float, float]) -> str:
    return f"[{'..'.join(f'{it:g}' for it in dict.fromkeys(bounds))}]".replace("inf", "*")


def _bounds(declared: Element, feature: Instance, number: NumberReader) -> tuple[float, float]:
    place = Place(declared, feature)
    bounds = [
        it.value if isinstance(it, Constant) and isinstance(it.value, float) else number(it, place)
        for it in declared.multiplicity
    ]
    if not all(it == float("inf") or (0 <= it <= MAX_MEMBERS and it == int(it)) for it in bounds):
        message = f"the number of {feature} must be whole, and at most {MAX_MEMBERS}; correct it"
        raise ModelError("wrong-type", message, declared.at)
    return (0.0 if bounds[0] == float("inf") else bounds[0]), bounds[-1]


def _subsets(world: CaseInstances, feature: Instance) -> list[Instance]:
    """Those that subset it and no other of them, so that none counts twice."""
    if not feature.parent:
        return []
    model, own = world.model, set(world.model.redefinition_chain(feature.element))
    beside = [it for it in world.members(feature.parent, _KINDS) if it is not feature]
    found = [it for it in beside if not own.isdisjoint(model.lineage(it.element))]

    def is_within(one: Instance, other: Instance) -> bool:
        return one is not other and not set(model.redefinition_chain(other.element)).isdisjoint(
            model.lineage(one.element)
        )

    return [it for it in found if not any(is_within(it, other) for other in found)]


def _is_filled_by_subsets(world: CaseInstances, feature: Instance) -> bool:
    """A leaf of a part tree has none. It is one if the feature is of its owner's own type, and it has no parts."""
    declared: Element = world.model.redefinition_chain(feature.element)[-1]
    if not feature.parent or declared.owner not in world.model.lineage(feature.element):
        return False
    return all(it is feature for it in world.members(feature.parent, ("part",)))
