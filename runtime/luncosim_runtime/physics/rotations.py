"""Vector and quaternion algebra on expressions, one vector or quaternion (w, x, y, z) to a row."""

from collections.abc import Sequence

import casadi as ca
import numpy as np

from luncosim_runtime.physics.engine import Expression
from luncosim_runtime.scene.mechanics import Matrix


def constants(rows: Sequence[Sequence[float]], width: int = 3) -> Expression:
    return ca.SX(ca.DM(np.array(rows, float).reshape(-1, width)))


def dot(first: Expression, second: Expression) -> Expression:
    return ca.sum2(first * second)


def cross(first: Expression, second: Expression) -> Expression:
    ahead, behind = [1, 2, 0], [2, 0, 1]
    return first[:, ahead] * second[:, behind] - first[:, behind] * second[:, ahead]


def scaled(vectors: Expression, factors: Expression) -> Expression:
    return vectors * ca.repmat(factors, 1, vectors.size2())


def rotated(quaternion: Expression, vector: Expression) -> Expression:
    twice = 2 * cross(quaternion[:, 1:], vector)
    return vector + scaled(twice, quaternion[:, 0]) + cross(quaternion[:, 1:], twice)


def composed(outer: Expression, inner: Expression) -> Expression:
    w, v, other_w, other_v = outer[:, 0], outer[:, 1:], inner[:, 0], inner[:, 1:]
    return ca.horzcat(w * other_w - dot(v, other_v), scaled(other_v, w) + scaled(v, other_w) + cross(v, other_v))


def yaw_pitch_roll(quaternion: Expression) -> Expression:
    """Angles about Y, then the new X, then the new Z."""
    w, x, y, z = ca.horzsplit(quaternion)
    return ca.horzcat(
        ca.atan2(2 * (x * z + w * y), 1 - 2 * (x * x + y * y)),
        ca.asin(ca.fmin(1, ca.fmax(-1, 2 * (w * x - y * z)))),
        ca.atan2(2 * (x * y + w * z), 1 - 2 * (x * x + z * z)),
    )


def quaternion_of(axes: Matrix) -> list[float]:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = axes
    # Each row is the quaternion times four times one of its parts. The largest is the best conditioned.
    products = np.array(
        [
            [1 + xx + yy + zz, yz - zy, zx - xz, xy - yx],
            [yz - zy, 1 + xx - yy - zz, xy + yx, zx + xz],
            [zx - xz, xy + yx, 1 - xx + yy - zz, yz + zy],
            [xy - yx, zx + xz, yz + zy, 1 - xx - yy + zz],
        ]
    )
    best = products[products.diagonal().argmax()]
    return [float(part) for part in best / np.linalg.norm(best) * (-1 if best[0] < 0 else 1)]
