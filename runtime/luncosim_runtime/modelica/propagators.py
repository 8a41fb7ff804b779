"""The matrices of the fused step: functions of a Jacobian that is frozen until the step next fails."""

from functools import lru_cache
from math import isqrt

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.program import SPLIT, Fusion

# The whole step and its two parts, each with a half-step matrix and three weights.
FRACTIONS = (1.0, SPLIT, 1 - SPLIT)
MATRIX_COUNT = 1 + 4 * len(FRACTIONS)
# Beyond this many time constants a step, a mode is over before the first sample that the fused step takes.
_FAST_MODE = 2.5
_TAYLOR_TERMS = 9
_TAYLOR_RADIUS = 0.05


def table_size(fusion: Fusion) -> int:
    return 2 + MATRIX_COUNT * len(fusion.rows)


@lru_cache(maxsize=256)
def propagator_table(fusion: Fusion, jacobian: bytes, step: float) -> Values:
    """[stiffness, hidden transients, the Jacobian's entries, then the entries of each matrix].

    Cached because instances share Jacobians, and a saturating controller moves between a few.
    """
    size = max(fusion.rows, default=-1) + 1
    matrix = np.frombuffer(jacobian).reshape(size, size)
    if not size:
        return np.array([1.0, 0.0])
    rates = np.abs(np.linalg.eigvals(matrix)) * step
    varying = matrix[np.ix_(fusion.varying, fusion.varying)]
    stiffness = np.abs(np.linalg.eigvals(varying)).max(initial=0.0) * step
    with np.errstate(all="ignore"):  # an overflow only makes the fused step fail
        matrices = np.concatenate([matrix[None], _weights(matrix, step * np.array(FRACTIONS))])
    # One fast mode decays monotonically from a value that is sampled. Two can make a pulse that no sample sees.
    hidden = np.count_nonzero(rates > _FAST_MODE) > 1
    return np.concatenate([[max(1.0, stiffness), hidden], matrices[:, fusion.rows, fusion.columns].ravel()])


@lru_cache(maxsize=256)
def modes(jacobian: bytes) -> tuple[complex, ...]:
    """Its eigenvalues, per second."""
    entries = np.frombuffer(jacobian)
    return tuple(np.linalg.eigvals(entries.reshape(isqrt(len(entries)), -1)).tolist()) if jacobian else ()


def frozen_jacobian(fusion: Fusion, table: Values) -> bytes:
    """The one that a table was made from."""
    matrix = np.zeros((max(fusion.rows, default=-1) + 1,) * 2)
    if matrix.size:
        matrix[fusion.rows, fusion.columns] = table[2 : 2 + len(fusion.rows)]
    return matrix.tobytes()


def _weights(matrix: Values, steps: Values) -> Values:
    """For each step k: (k/2) phi1(kA/2), k phi1(kA), and the weights of the midpoint and end remainders.

    The phi functions are the top row of one block exponential. It is kept as exp(X) - I while squaring, so that
    slow modes keep their digits beside stiff ones.
    """
    size = len(matrix)
    lengths = steps[:, None, None]
    block = np.tile(np.eye(4 * size, k=size), (len(steps), 1, 1))
    block[:, :size, :size] = lengths * matrix
    squarings = max(1, int(np.frexp(np.abs(block).sum(axis=2).max() / _TAYLOR_RADIUS)[1]))
    block = np.ldexp(block, -squarings)
    whole = half = block / _TAYLOR_TERMS
    for order in range(_TAYLOR_TERMS - 1, 0, -1):
        whole = (block + block @ whole) / order
    for _ in range(squarings):
        half, whole = whole, 2 * whole + whole @ whole
    phi1, phi2, phi3 = (whole[:, :size, order * size : (order + 1) * size] for order in (1, 2, 3))
    weights = np.stack([half[:, :size, size : 2 * size], phi1, 4 * phi2 - 8 * phi3, 4 * phi3 - phi2], axis=1)
    return (weights * lengths[:, None]).reshape(-1, size, size)
