"""Least squares between bounds, for one small matrix and a target that changes every tick."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from luncosim_runtime.cosim.participant import Values

# The weight of effort against the miss. It only chooses among equally good answers, so that there is just one.
EFFORT = 1e-8
_ROUNDING = 1e-7  # of the target's size: what dividing by EFFORT makes of a float's last bit
_KEPT_MAPS = 4096
_LOW, _FREE, _HIGH = range(3)


class BoundedLeastSquares:
    """Finds the x in 0..limits with the least |matrix x - target|² + EFFORT |x|². Columns should be of about unit size.

    An active-set search, which starts from the last answer. Once it is known which unknowns rest on a bound, the others
    are an affine map of the target. Those maps are kept, so the usual solve is one small product.
    """

    SAVED = ("_x", "_rests")

    def __init__(self, matrix: Values, limits: Sequence[float]) -> None:
        self._matrix = matrix
        self._limits = list(limits)
        self._x = [0.0] * len(limits)
        self._rests = [_LOW] * len(limits)
        self._target = np.ones(len(matrix) + 1)
        self._map = lru_cache(_KEPT_MAPS)(self._affine_map)

    def solve(self, target: Sequence[float]) -> list[float]:
        self._target[:-1] = target
        slack = _ROUNDING * max(map(abs, target))
        # Each full move lowers the cost, so only rounding can bring the search back to where it was.
        visited = set()
        while True:
            rests = tuple(self._rests)
            wanted = self._map(rests).dot(self._target).tolist()
            if not self._move_toward(wanted):
                continue
            if rests in visited or not self._free_one(wanted, slack):
                return self._x
            visited.add(rests)

    def _move_toward(self, wanted: list[float]) -> bool:
        """Whether the free unknowns got there. If not, the first to meet a bound now rests on it."""
        x, rests, limits = self._x, self._rests, self._limits
        free = [at for at, rest in enumerate(rests) if rest == _FREE]
        blocked = [
            (((limits[at] if wanted[at] > 0 else 0.0) - x[at]) / (wanted[at] - x[at]), at)
            for at in free
            if wanted[at] < 0 or wanted[at] > limits[at]
        ]
        if not blocked:
            for at in free:
                x[at] = wanted[at]
            return True
        share, first = min(blocked)
        for at in free:
            x[at] = min(limits[at], max(0.0, x[at] + share * (wanted[at] - x[at])))
        x[first], rests[first] = (limits[first], _HIGH) if wanted[first] > 0 else (0.0, _LOW)
        return False

    def _free_one(self, wanted: list[float], slack: float) -> bool:
        """Free the unknown that pulls hardest away from its bound, if any does."""
        hardest = None
        for at, rest in enumerate(self._rests):
            pull = wanted[at] if rest == _LOW else self._limits[at] - wanted[at] if rest == _HIGH else 0.0
            if pull > slack:
                hardest, slack = at, pull
        if hardest is not None:
            self._rests[hardest] = _FREE
        return hardest is not None

    def _affine_map(self, rests: tuple[int, ...]) -> Values:
        """From the target and a 1, to each column's product with the miss, over EFFORT. The answer is that, clipped."""
        matrix, states = self._matrix, np.array(rests)
        free = states == _FREE
        left, sizes, right = np.linalg.svd(matrix[:, free])
        rank = len(sizes)
        weights = np.full(len(matrix), 1 / EFFORT)
        weights[:rank] = 1 / (sizes**2 + EFFORT)
        gain = (matrix.T @ left * weights) @ left.T
        # The same rows, without the rounding that 1 / EFFORT magnifies.
        gain[free] = (right[:rank].T * sizes * weights[:rank]) @ left[:, :rank].T
        return np.column_stack([gain, -gain @ (matrix @ np.where(states == _HIGH, self._limits, 0.0))])
