"""Sparse Gaussian elimination as straight-line code."""

from collections.abc import Sequence
from heapq import heappop, heappush

import casadi as ca
from casadi import SX
from msgspec import Struct

from luncosim_runtime.modelica.translate.symbolic import (
    FALSE,
    TRUE,
    choose,
    column,
    key,
    minus,
    over,
    symbols,
    times,
    total,
)

Rows = list[dict[int, SX]]


def jacobian_rows(expressions: Sequence[SX], unknowns: Sequence[SX]) -> Rows:
    rows: Rows = [{} for _ in expressions]
    if expressions and unknowns:
        matrix = ca.jacobian(column(expressions), column(unknowns))
        for row, place, entry in zip(*matrix.sparsity().get_triplet(), matrix.nonzeros(), strict=True):
            if not entry.is_zero():
                rows[row][place] = entry
    return rows


class Factors(Struct, frozen=True):
    eliminations: list[tuple[int, int, SX, SX]]  # pivot row, other row, whether they swap first, multiplier
    pivots: list[tuple[int, int]]  # row and column
    upper: Rows

    def solve(self, right: Sequence[SX]) -> list[SX]:
        values = list(right)
        for pivot, other, swap, multiplier in self.eliminations:
            if not swap.is_zero():
                first, second = values[pivot], values[other]
                values[pivot], values[other] = choose(swap, second, first), choose(swap, first, second)
            values[other] = minus(values[other], times(multiplier, values[pivot]))
        solution = [FALSE] * len(values)
        for row, place in reversed(self.pivots):
            known = total(times(entry, solution[at]) for at, entry in self.upper[row].items() if at != place)
            solution[place] = over(minus(values[row], known), self.upper[row].get(place, FALSE))
        return solution

    def stored(self) -> tuple[list[SX], list[SX], "Factors"]:
        """The entries that are not constant, a symbol for each, and the factors in terms of those."""
        entries = [entry for row in self.upper for entry in row.values()]
        entries += [entry for _, _, *pair in self.eliminations for entry in pair]
        varying = {key(entry): entry for entry in entries if not entry.is_constant()}
        own = dict(zip(varying, symbols("factor", len(varying)), strict=True))
        eliminations = [(a, b, own.get(key(c), c), own.get(key(d), d)) for a, b, c, d in self.eliminations]
        upper = [{at: own.get(key(entry), entry) for at, entry in row.items()} for row in self.upper]
        return list(varying.values()), list(own.values()), Factors(eliminations, self.pivots, upper)

    def volume(self) -> SX:
        """The determinant's magnitude."""
        product = TRUE
        for row, place in self.pivots:
            product = times(product, self.upper[row].get(place, FALSE))
        return ca.fabs(product)


def factorise(matrix: Rows, dominant: int = 0) -> Factors:
    """The first `dominant` unknowns pivot on the diagonal. The others swap pairs of rows by size when the code runs."""
    rows = [dict(row) for row in matrix]
    users: list[set[int]] = [set() for _ in rows]
    for index, row in enumerate(rows):
        for place in row:
            users[place].add(index)
    remaining = set(range(len(rows)))
    factors = Factors([], [], rows)

    def rank(place: int) -> tuple[bool, int, int]:
        return place >= dominant, sum(len(rows[index]) for index in users[place] & remaining), place

    # The column that spreads the fewest entries goes first. A rank is brought up to date when it reaches the top.
    queue = sorted(map(rank, remaining))
    while queue:
        *_, place = stale = heappop(queue)
        if (current := rank(place)) > stale:
            heappush(queue, current)
            continue
        candidates = sorted(users[place] & remaining, key=lambda index: (len(rows[index]), index))
        pivot = place if place < dominant else candidates[0] if candidates else min(remaining)
        remaining.remove(pivot)
        factors.pivots.append((pivot, place))
        for other in candidates:
            if other == pivot:
                continue
            swap = FALSE if place < dominant else _is_smaller(rows[pivot][place], rows[other][place])
            if not swap.is_zero():
                rows[pivot], rows[other] = _pick(swap, rows[other], rows[pivot]), _pick(swap, rows[pivot], rows[other])
            below, diagonal = rows[other].pop(place), rows[pivot][place]
            # Two zeros are no singularity yet: a later row may supply the pivot.
            multiplier = over(below, diagonal) if place < dominant else choose(diagonal, over(below, diagonal), FALSE)
            for further, entry in rows[pivot].items():
                if further != place:
                    rows[other][further] = minus(rows[other].get(further, FALSE), times(multiplier, entry))
                    users[further].add(other)
            factors.eliminations.append((pivot, other, swap, multiplier))
    return factors


def _is_smaller(left: SX, right: SX) -> SX:
    """In magnitude. A change of pivot leaves the solution smooth, so this uses nothing that counts as a corner."""
    gap = minus(SX.binary(ca.OP_COPYSIGN, left, TRUE), SX.binary(ca.OP_COPYSIGN, right, TRUE))
    return SX.binary(ca.OP_NE, SX.binary(ca.OP_COPYSIGN, TRUE, gap), TRUE)


def _pick(condition: SX, then: dict[int, SX], otherwise: dict[int, SX]) -> dict[int, SX]:
    places = sorted(then.keys() | otherwise.keys())
    return {place: choose(condition, then.get(place, FALSE), otherwise.get(place, FALSE)) for place in places}


def newton_step(residuals: Sequence[SX], unknowns: Sequence[SX]) -> list[SX]:
    return factorise(jacobian_rows(residuals, unknowns)).solve([-residual for residual in residuals])
