"""An ephemeris for many times at once. It joins one exact state a day, where a run takes one every ten minutes."""

import math

import numpy as np

from luncosim_core.dates import DAY_S
from luncosim_runtime.scene.ephemeris import STEP_S, Ephemeris, Globe, exactly
from luncosim_runtime.scene.surroundings import EARTH, MOON
from luncosim_runtime.terrain.globe import Array

_NEAR = np.arange(-4, 6)  # the days that a polynomial goes through
_TO_POWERS = np.linalg.inv(np.vander(_NEAR - 0.5, increasing=True))
_DAILY_SPIN = {EARTH: math.tau, MOON: 0.0}  # the whole turns, which unwrapping cannot see


class Almanac(Ephemeris):
    def __init__(self, epoch_jd: float, start: float, end: float) -> None:
        super().__init__(epoch_jd)
        self._first = math.floor(start / DAY_S)
        days = np.arange(self._first + _NEAR[0], math.floor(end / DAY_S) + _NEAR[-1] + 2)
        states = [exactly(epoch_jd, day * DAY_S / STEP_S) for day in days.tolist()]
        self._powers = {}
        for body, spin in _DAILY_SPIN.items():
            rows = np.array([[*it.centre, *it.pole, *it.node, it.spin] for it in (state[body] for state in states)])
            rows[:, -1] = np.unwrap(rows[:, -1]) + spin * np.arange(len(days))
            stretches = np.lib.stride_tricks.sliding_window_view(rows, len(_NEAR), axis=0)
            middles = stretches[..., -_NEAR[0]]
            self._powers[body] = (stretches - middles[..., None]) @ _TO_POWERS.T
            self._powers[body][..., 0] += middles

    def from_moon(self, times: Array) -> tuple[Array, Array]:
        """Where the Sun and the Earth are, in the Moon's own frame."""
        moon, earth = self._states(MOON, times), self._states(EARTH, times)
        centre, pole, node, spin = moon[:, :3], moon[:, 3:6], moon[:, 6:9], moon[:, 9:]
        meridian = node * np.cos(spin) + np.cross(pole, node) * np.sin(spin)
        axes = np.stack([meridian, np.cross(pole, meridian), pole], 1)
        return np.einsum("nij,nj->ni", axes, -centre), np.einsum("nij,nj->ni", axes, earth[:, :3] - centre)

    def _states(self, body: int, times: Array) -> Array:
        days, shares = np.divmod(times / DAY_S - self._first, 1)
        powers = np.vander(shares - 0.5, len(_NEAR), increasing=True)
        states: Array = np.einsum("nij,nj->ni", self._powers[body][days.astype(int)], powers)
        return states

    def _around(self, body: int, time: float) -> tuple[Globe, Globe, float]:
        day, share = divmod(time / DAY_S - self._first, 1)
        a, b, c, d, e, f, g, h, i, spin = (self._powers[body][int(day)] @ (share - 0.5) ** (_NEAR - _NEAR[0])).tolist()
        globe = Globe((a, b, c), (d, e, f), (g, h, i), spin)
        return globe, globe, 0.0
