"""How the Moon is turned at a time, how it turns, and where the Earth and the Sun are from it."""

import math
from functools import lru_cache

import numpy as np
from msgspec import Struct

from luncosim_runtime.scene.ephemeris import Ephemeris, from_icrf
from luncosim_runtime.scene.surroundings import EARTH, MOON
from luncosim_runtime.scene.vectors import WORLD
from luncosim_runtime.terrain.globe import Array

_SPAN_S = 600.0  # to each side of the time, over which the spin is measured


class MoonMotion(Struct, frozen=True):
    axes: Array  # its rows are the Moon's own axes, in the solar frame. The rest are along those axes
    spin: Array
    to_earth: Array
    to_sun: Array

    @property
    def from_icrf(self) -> Array:
        """Takes a vector from the ICRF's axes to the Moon's."""
        turn: Array = self.axes @ np.array([from_icrf(axis) for axis in WORLD.axes]).T
        return turn


@lru_cache(8)
def moon_motion(epoch_jd: float, time: float) -> MoonMotion:
    ephemeris = Ephemeris(epoch_jd)
    before, now, after = (ephemeris.frame(MOON, time + shift) for shift in (-_SPAN_S, 0.0, _SPAN_S))
    turn = np.array(after.axes) @ np.array(before.axes).T
    sine = (turn - turn.T)[[1, 2, 0], [2, 0, 1]] / 2
    spin = sine * math.asin(size := math.hypot(*sine)) / size / (2 * _SPAN_S)
    to_earth, to_sun = (np.array(now.inside(it)) for it in (ephemeris.centre(EARTH, time), (0.0, 0.0, 0.0)))
    return MoonMotion(np.array(now.axes), spin, to_earth, to_sun)
