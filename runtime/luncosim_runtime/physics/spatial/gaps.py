"""How far apart two shapes are, wherever the first is put. It needs no scene."""

import math
from functools import lru_cache

import mujoco
import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.spatial.shapes import forms
from luncosim_runtime.scene.mechanics import Shape

_FAR = 1e3  # metres


class Gap:
    def __init__(self, one: Shape, other: Shape) -> None:
        spec = mujoco.MjSpec()
        for form in (own := list(forms(spec, one, "one"))) + list(forms(spec, other, "other")):
            spec.worldbody.add_geom(**form)
        self._mj, self._count = spec.compile(), len(own)
        self._view = view = mujoco.MjData(self._mj)
        mujoco.mj_kinematics(self._mj, view)
        self._places, self._axes = (
            view.geom_xpos[: len(own)].copy(),
            view.geom_xmat[: len(own)].reshape(-1, 3, 3).copy(),
        )

    def after(self, turn: Values, shift: Values) -> float:
        """Negative where they overlap. The first is turned about the world's origin, and then shifted."""
        mj, view, count, least = self._mj, self._view, self._count, math.inf
        view.geom_xpos[:count] = self._places @ turn.T + shift
        view.geom_xmat[:count] = np.matmul(turn, self._axes).reshape(-1, 9)
        for one in range(count):
            for other in range(count, mj.ngeom):
                least = min(least, mujoco.mj_geomDistance(mj, view, one, other, _FAR, None))
        return least


gap_between = lru_cache(maxsize=256)(Gap)
