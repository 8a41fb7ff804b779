"""Matching and sorting on incidence lists."""

from collections import deque
from collections.abc import Callable, Sequence

import casadi as ca


class Matching:
    """Equations to unknowns, grown one equation at a time. An equation that is matched stays matched."""

    def __init__(self, incidence: Callable[[int], Sequence[int]]) -> None:
        self._incidence = incidence
        self.equation_of: dict[int, int] = {}
        self.unknown_of: dict[int, int] = {}
        self.visited: dict[int, int] = {}  # after a failure: the unknowns that too many equations compete for

    def pair(self, equation: int, unknown: int) -> None:
        self.equation_of[unknown], self.unknown_of[equation] = equation, unknown

    def release(self, unknown: int) -> int:
        """Returns the equation that had it, which must be added again."""
        del self.unknown_of[equation := self.equation_of.pop(unknown)]
        return equation

    def add(self, equation: int) -> bool:
        self.visited = {}
        queue = deque([equation])
        while queue:
            current = queue.popleft()
            for unknown in self._incidence(current):
                if unknown in self.visited:
                    continue
                self.visited[unknown] = current
                if unknown not in self.equation_of:
                    self._shift(unknown)
                    return True
                queue.append(self.equation_of[unknown])
        return False

    def _shift(self, free: int | None) -> None:
        while free is not None:
            equation = self.visited[free]
            released = self.unknown_of.get(equation)
            self.pair(equation, free)
            free = released


def components(needs: Sequence[Sequence[int]]) -> list[list[int]]:
    """Strongly connected components, each after all that it needs."""
    size = len(needs)
    if not size:
        return []
    edges = sorted({(need, node) for node, row in enumerate(needs) for need in (node, *row)})
    count, order, offsets = ca.Sparsity.triplet(size, size, *map(list, zip(*edges, strict=True))).scc()
    return [sorted(order[offsets[block] : offsets[block + 1]]) for block in range(count)]


def reachable(needs: Sequence[Sequence[int]], starts: Sequence[int]) -> set[int]:
    found, pending = set(starts), list(starts)
    while pending:
        fresh = set(needs[pending.pop()]) - found
        found |= fresh
        pending += fresh
    return found
