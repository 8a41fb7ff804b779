"""The pull of a gravity field's harmonics, as the gradient of its potential in Pines' form, which holds at a pole."""

import math
from functools import lru_cache

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.scene.central import Harmonics

# Maps are in the mean-Earth frame. DE421's principal axes are these arcseconds from it, about Z, Y and X.
_TO_PRINCIPAL = ((2, 67.92), (1, 78.56), (0, 0.30))


def principal_axes() -> Values:
    """Its rows are the principal axes, in the mean-Earth frame."""
    axes = np.eye(3)
    for about, arcseconds in _TO_PRINCIPAL:
        turn, angle, i, j = np.eye(3), math.radians(arcseconds / 3600), (about + 1) % 3, (about + 2) % 3
        turn[[i, i, j, j], [i, j, i, j]] = math.cos(angle), math.sin(angle), -math.sin(angle), math.cos(angle)
        axes = axes @ turn
    return axes


@lru_cache(2)
def uneven_pull(field: Harmonics) -> ca.Function:
    """From a point in the mean-Earth frame: the acceleration there, less that of a point mass."""
    point, degree = ca.SX.sym("point", 3), len(field.cosines) - 1
    distance = ca.norm_2(point)
    x, y, z = ca.vertsplit(ca.DM(principal_axes()) @ point * (field.radius / distance**2))
    square = (field.radius / distance) ** 2
    # By order: the Legendre functions of the last two degrees without their cosines, and the sums over the degrees.
    before, last, diagonal = ca.SX(0, 1), ca.SX.ones(1), 1.0
    of_cosines, of_sines = ca.SX.zeros(degree + 1), ca.SX.zeros(degree + 1)
    for n in range(1, degree + 1):
        m = np.arange(n)
        rise = np.sqrt((4 * n * n - 1) / (n * n - m * m))
        fall = np.sqrt((2 * n + 1) * ((n - 1) ** 2 - m * m) / (abs(2 * n - 3) * (n * n - m * m)))
        diagonal *= math.sqrt((2 * n + 1) / (2 * n) * (2 if n == 1 else 1))
        lower = ca.DM(rise) * last * z - ca.DM(fall) * ca.vertcat(before, 0) * square
        before, last = last, ca.vertcat(lower, diagonal)
        of_cosines[: n + 1] += ca.DM(field.cosines[n]) * last
        of_sines[: n + 1] += ca.DM(field.sines[n]) * last
    real, imaginary, total = ca.SX(1), ca.SX(0), ca.SX(0)
    for order in range(degree + 1):
        total += of_cosines[order] * real + of_sines[order] * imaginary
        real, imaginary = real * x - imaginary * y, real * y + imaginary * x
    pull = ca.gradient(field.gm / distance * total, point)
    # Its callers then share one copy of what may be half a million operations.
    return ca.Function("harmonics", [point], [pull], {"never_inline": True})
