"""Central gravity: what a free body feels in the scene's frame, which turns with the Moon."""

from functools import lru_cache

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.engine import Expression
from luncosim_runtime.physics.harmonics import uneven_pull
from luncosim_runtime.scene.central import Central
from luncosim_runtime.scene.moon_motion import moon_motion
from luncosim_runtime.scene.surroundings import EARTH, GM, MOON, SUN

KNOT_S = 600.0  # between the times at which `Heavens` is exact. It is a straight line between them
SPIN, TO_EARTH, TO_SUN = slice(0, 3), slice(3, 6), slice(6, 9)


class Heavens:
    """The Moon's spin, then the ways from its centre to the Earth and to the Sun. All are along the scene's axes."""

    def __init__(self, central: Central) -> None:
        self._epoch_jd, self._axes = central.epoch_jd, central.frame().axes
        self.knot = lru_cache(4)(self._exactly)

    def at(self, time: float) -> Values:
        knot, share = divmod(time / KNOT_S, 1)
        before = self.knot(knot)
        return before + share * (self.knot(knot + 1) - before)

    def _exactly(self, knot: float) -> Values:
        moon = moon_motion(self._epoch_jd, knot * KNOT_S)
        return (np.array([moon.spin, moon.to_earth, moon.to_sun]) @ self._axes.T).ravel()


class HeavensLine:
    """`Heavens` for a kernel: `line` holds a knot's time, the values there and their rates."""

    SIZE = 19

    def __init__(self, central: Central) -> None:
        self._heavens, self._knot = Heavens(central), -1.0
        self.line = np.zeros(self.SIZE)

    def move_to(self, tick: float, tick_s: float) -> None:
        if (knot := tick * tick_s // KNOT_S) != self._knot:
            self._knot, (first, last) = knot, (self._heavens.knot(it) for it in (knot, knot + 1))
            self.line[0], self.line[1:10], self.line[10:] = knot * KNOT_S, first, (last - first) / KNOT_S

    def last_tick(self, tick_s: float) -> int:
        """That has the same line."""
        tick = int((self._knot + 1) * KNOT_S / tick_s) + 1
        while tick * tick_s // KNOT_S > self._knot:
            tick -= 1
        return tick

    @staticmethod
    def at(line: Expression, time: Expression) -> Expression:
        return line[1:10] + (time - line[0]) * line[10:]


def acceleration(central: Central, position: Expression, velocity: Expression, heavens: Expression) -> Expression:
    """Of a body in free fall. Each is a column, and `heavens` is what `Heavens.at` gives."""
    frame, spin = central.frame(), heavens[SPIN]
    away = position - frame.centre
    found = _towards(-away, gm_of(central)) - ca.cross(spin, 2 * velocity + ca.cross(spin, away))
    if central.harmonics:
        axes = ca.DM(frame.axes)
        found += axes @ uneven_pull(central.harmonics)(axes.T @ away)
    for body, way in ((EARTH, heavens[TO_EARTH]), (SUN, heavens[TO_SUN])) if central.third_bodies else ():
        found += _towards(way - away, GM[body]) - _towards(way, GM[body])  # the Moon falls too
    return found


def torque(
    central: Central, position: Expression, spin: Expression, inertia: Expression, heavens: Expression
) -> Expression:
    """Of the gravity gradient and of the frame's turning, on a body with that spin and inertia in the scene's frame."""
    away, turning = position - central.frame().centre, heavens[SPIN]
    gradient = 3 * gm_of(central) / ca.norm_2(away) ** 5 * ca.cross(away, inertia @ away)
    gyroscopic = ca.cross(turning, inertia @ (spin + turning)) + ca.cross(spin, inertia @ turning)
    return gradient - gyroscopic - inertia @ ca.cross(turning, spin)


def gm_of(central: Central) -> float:
    return central.harmonics.gm if central.harmonics else GM[MOON]


def _towards(way: Expression, gm: float) -> Expression:
    return way * (gm / ca.norm_2(way) ** 3)
