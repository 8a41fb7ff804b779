"""The LAPACK routines behind the standard library's `solve`, `inv`, `det` and `leastSquares`."""

from collections.abc import Callable, Sequence
from operator import eq, gt

import numpy as np

from luncosim_runtime.modelica.language.builtins import Site
from luncosim_runtime.modelica.language.scalars import (
    Scalar,
    any_of,
    choose,
    compare,
    divide,
    larger,
    multiply,
    subtract,
    total,
)
from luncosim_runtime.modelica.language.tensors import Item, Tensor

Rows = list[list[Scalar]]


def _rows(matrix: Tensor) -> Rows:
    """A vector is one column."""
    return [list(row.items) for row in matrix.rows()]


def _tensor(rows: Rows, shape: tuple[int, ...]) -> Tensor:
    return Tensor("Real", shape, [item for row in rows for item in row])


def _swap(rows: Rows, first: int, pivot: Scalar) -> None:
    for other in range(first + 1, len(rows)):
        is_pivot, one, another = compare(eq, pivot, other + 1), rows[first], rows[other]
        rows[first] = [choose(is_pivot, b, a) for a, b in zip(one, another, strict=True)]
        rows[other] = [choose(is_pivot, a, b) for a, b in zip(one, another, strict=True)]


def _factorise(_: Site, matrix: Tensor) -> Sequence[Item]:
    """Both triangles in one matrix, the row that each was swapped with, and whether it is singular."""
    rows, pivots = _rows(matrix), []
    for at in range(min(matrix.shape)):
        pivot, largest = at + 1, 0
        for other in range(at, len(rows)):
            size = larger(rows[other][at], -rows[other][at])
            pivot, largest = choose(compare(gt, size, largest), other + 1, pivot), larger(size, largest)
        pivots.append(pivot)
        _swap(rows, at, pivot)
        for row in rows[at + 1 :]:
            row[at] = choose(compare(eq, largest, 0), 0, divide(row[at], rows[at][at]))
            row[at + 1 :] = [
                subtract(a, multiply(row[at], b)) for a, b in zip(row[at + 1 :], rows[at][at + 1 :], strict=True)
            ]
    return _tensor(rows, matrix.shape), pivots, any_of(compare(eq, rows[at][at], 0) for at in range(len(pivots)))


def _substitute(_: Site, factors: Tensor, pivots: Tensor, right: Tensor) -> Sequence[Item]:
    lower_upper, rows = _rows(factors), _rows(right)
    size, columns = len(rows), range(len(rows[0]) if rows else 0)
    for at, pivot in enumerate(pivots.items):
        _swap(rows, at, pivot)

    def rest(at: int, others: range, column: int) -> Scalar:
        return subtract(rows[at][column], total(multiply(lower_upper[at][it], rows[it][column]) for it in others))

    for at in range(size):
        rows[at] = [rest(at, range(at), column) for column in columns]
    for at in reversed(range(size)):
        rows[at] = [divide(rest(at, range(at + 1, size), column), lower_upper[at][at]) for column in columns]
    return _tensor(rows, right.shape), 0


def _solve(site: Site, matrix: Tensor, right: Tensor) -> Sequence[Item]:
    factors, pivots, is_singular = _factorise(site, matrix)
    return _substitute(site, factors, Tensor("Integer", (len(pivots),), pivots), right)[0], is_singular


def _invert(site: Site, factors: Tensor, pivots: Tensor) -> Sequence[Item]:
    return _substitute(site, factors, pivots, _tensor(np.eye(len(pivots.items)).tolist(), factors.shape))


def _least_squares(site: Site, *given: Tensor) -> Sequence[Item]:
    matrix, right, *limit = (np.asarray(it, dtype=float) for it in site.constants(*given))
    solution, _, rank, _ = np.linalg.lstsq(matrix, right, rcond=float(limit[0]) if limit and limit[0] else None)
    padded = np.zeros((max(matrix.shape), *right.shape[1:]))
    padded[: len(solution)] = solution
    return Tensor("Real", padded.shape, padded.ravel().tolist()), 0, int(rank)


ROUTINES: dict[str, Callable[..., Sequence[Item]]] = {
    "dgetrf": _factorise,
    "dgetrs": _substitute,
    "dgesv": _solve,
    "dgetri": _invert,
    "dgelsy": _least_squares,
}
