"""Quaternions that are not the turn that was meant."""

from typing import Any

from pxr import Gf

_MOST_ASKEW = 2.0  # degrees: a quaternion may be written as (0.7, 0, 0, 0.7)
NO_TURN = "is no quaternion of length 1; for an angle a about Z, write (cos(a/2), 0, 0, sin(a/2))"


def is_overlong(turn: Any) -> bool:
    """As when one of a quaternion's numbers is an angle."""
    return bool(max(map(abs, (turn.real, *turn.imaginary))) > 1.02)


def is_misread(turn: object) -> bool:
    """OpenUSD takes an `orient`'s angle from its first number as it stands, so (1, 0, 0, 1) is no turn at all."""
    if not (isinstance(turn, Gf.Quatf | Gf.Quatd | Gf.Quath) and any(turn.imaginary)):
        return False
    taken, meant = Gf.Rotation(Gf.Quatd(turn)).angle, Gf.Rotation(Gf.Quatd(turn).GetNormalized()).angle
    return is_overlong(turn) or bool(abs(taken - meant) > _MOST_ASKEW)
