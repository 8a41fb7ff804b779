"""Refuses a sum that takes one part's fixed value twice in place of another's."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress

from luncosim_sysml.elements import Expression, ModelError, Operation, Reference
from luncosim_sysml.instances import CaseInstances, Instance, Place


def refuse_mistyped_term(
    world: CaseInstances, measured: Container[Instance], addends: Iterable[Expression], place: Place
) -> None:
    """Two of a kind may be added one by one, so long as no part beside them is left out."""
    counts: Counter[Instance] = Counter()
    for reference in _references(addends):
        with suppress(ModelError):  # it leads through several parts
            counts[world.resolve(reference, place)] += 1
    repeated = [
        feature
        for feature, count in counts.items()
        if count > 1 and feature not in measured and world.value_of(feature)
    ]
    if len(repeated) != 1 or not (part := repeated[0].parent) or not part.parent or part.element.kind != "part":
        return
    taken = {outer for feature in counts for outer in feature.ancestors()}
    for other in (it for it in world.members(part.parent, ("part",)) if it not in taken):
        for like in world.members(other, ("attribute",)):
            if like.element.label == repeated[0].element.label:
                fix = "check the terms, or multiply by 2"
                raise ModelError("repeated-term", f"the sum takes {repeated[0]} twice, and {like} not at all; {fix}")


def _references(addends: Iterable[Expression]) -> Iterator[Reference]:
    for addend in addends:
        match addend:
            case Reference():
                yield addend
            case Operation("+" | ",", operands):
                yield from _references(operands)
