"""What is saved of MuJoCo's own model and data. It is only floats in arrays of fixed size, so it can index nothing."""

from functools import cached_property
from typing import Any

import numpy as np

from luncosim_runtime.cosim.participant import Values

# A step works out all the rest from these.
_OF_DATA = ("qpos", "qvel", "qacc_warmstart", "qfrc_applied", "xfrc_applied")
# The engine writes masses, margins and its rows' weights into the model, and `mj_setConst` what follows from them.
_OF_MODEL = ("body_", "jnt_", "dof_", "tendon_", "eq_", "geom_margin")


class NativeState:
    SAVED = ("_arrays", "_scalars")

    def __init__(self, mj: Any, data: Any) -> None:
        self._mj, self._data = mj, data

    @cached_property
    def _arrays(self) -> list[Values]:
        of_model = (getattr(self._mj, name) for name in dir(self._mj) if name.startswith(_OF_MODEL))
        floats = (it for it in of_model if isinstance(it, np.ndarray) and it.dtype == np.float64)
        return [*(getattr(self._data, name) for name in _OF_DATA), *floats]

    @property
    def _scalars(self) -> tuple[float, float]:
        return self._mj.opt.timestep, self._mj.stat.meaninertia

    @_scalars.setter
    def _scalars(self, scalars: tuple[float, float]) -> None:
        self._mj.opt.timestep, self._mj.stat.meaninertia = scalars
