"""Requirements under their parents, and the rows that folding leaves."""

from collections import defaultdict
from collections.abc import Sequence, Set
from typing import NamedTuple

from luncosim_core.readings import RequirementResult


class Branch(NamedTuple):
    result: RequirementResult
    depth: int = 0
    has_children: bool = False


def branches(results: Sequence[RequirementResult], parents: Sequence[str], folded: Set[str]) -> list[Branch]:
    """`parents` has a qualified name, or nothing, for each result."""
    nearest = {result.name: at for at, result in reversed(list(enumerate(results)))}
    children: dict[int | None, list[int]] = defaultdict(list)
    for at, (result, parent) in enumerate(zip(results, parents, strict=True)):
        # A parent's name is the shorter, so no cycle can hide a row.
        children[nearest.get(parent) if len(parent) < len(result.name) else None].append(at)
        nearest[result.name] = at
    rows = []
    pending = [(at, 0) for at in reversed(children[None])]
    while pending:
        at, depth = pending.pop()
        rows.append(Branch(results[at], depth, at in children))
        if at in children and results[at].name not in folded:
            pending += [(child, depth + 1) for child in reversed(children[at])]
    return rows
