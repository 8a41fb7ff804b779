"""Where the Earth and the Moon are and how they are turned.

Positions are in the solar frame: metres from the Sun, +X to the equinox of J2000 and +Y to the ecliptic's north pole.
"""

import math
from functools import lru_cache
from typing import NamedTuple

from luncosim_core.dates import DAY_S, J2000
from luncosim_runtime.scene.mechanics import Matrix, Vector
from luncosim_runtime.scene.surroundings import EARTH, MOON, SUN
from luncosim_runtime.scene.vectors import ZERO, Transform, cross, into, minus, plus, scaled, turned, unit

AU = 149_597_870_700.0
STEP_S = 600.0  # between exact positions; the chord strays 120 m from the Moon's path
_TILT = math.radians(23.4392794)  # of the ecliptic at J2000
_SOLAR_AXES: Matrix = (
    (1.0, 0.0, 0.0),
    (0.0, -math.sin(_TILT), math.cos(_TILT)),
    (0.0, -math.cos(_TILT), -math.sin(_TILT)),
)


def from_icrf(vector: Vector) -> Vector:
    return into(_SOLAR_AXES, vector)


class Globe(NamedTuple):
    centre: Vector
    pole: Vector
    node: Vector  # on the equator
    spin: float  # from the node to the prime meridian


class Ephemeris:
    def __init__(self, epoch_jd: float) -> None:
        self.epoch_jd = epoch_jd

    def frame(self, body: int, time: float) -> Transform:
        """+X is the prime meridian on the equator, and +Z the north pole."""
        before, after, share = self._around(body, time)
        pole, node = _between(before.pole, after.pole, share), _between(before.node, after.node, share)
        meridian = turned(node, cross(pole, node), before.spin + share * ((after.spin - before.spin) % math.tau))
        return Transform(_between(before.centre, after.centre, share), (meridian, cross(pole, meridian), pole))

    def centre(self, body: int, time: float) -> Vector:
        if body == SUN:
            return ZERO
        before, after, share = self._around(body, time)
        return _between(before.centre, after.centre, share)

    def orbit_pole(self, body: int, around: int, time: float) -> Vector:
        now, later = (minus(self.centre(body, at), self.centre(around, at)) for at in (time, time + STEP_S))
        return unit(cross(now, later))

    def _around(self, body: int, time: float) -> tuple[Globe, Globe, float]:
        step, share = divmod(time / STEP_S, 1)
        return exactly(self.epoch_jd, step)[body], exactly(self.epoch_jd, step + bool(share))[body], share


def _between(first: Vector, second: Vector, share: float) -> Vector:
    (a, b, c), (x, y, z) = first, second
    return a + share * (x - a), b + share * (y - b), c + share * (z - c)


@lru_cache(8)
def exactly(epoch_jd: float, step: float) -> dict[int, Globe]:
    import astronomy  # a scene with no place does not load it

    def solar(vector: astronomy.Vector) -> Vector:
        return into(_SOLAR_AXES, (vector.x, vector.y, vector.z))

    time = astronomy.Time.FromTerrestrialTime(epoch_jd - J2000 + step * STEP_S / DAY_S)
    earth = scaled(solar(astronomy.HelioVector(astronomy.Body.Earth, time)), AU)
    of_date = astronomy.Rotation_EQD_EQJ(time)
    equinox, pole = (
        solar(astronomy.RotateVector(of_date, astronomy.Vector(*axis, time))) for axis in ((1, 0, 0), (0, 0, 1))
    )
    moon = plus(earth, solar(astronomy.GeoMoon(time)), AU)
    axis = astronomy.RotationAxis(astronomy.Body.Moon, time)
    ascension = math.radians(15 * axis.ra)
    node = into(_SOLAR_AXES, (-math.sin(ascension), math.cos(ascension), 0.0))
    return {
        EARTH: Globe(earth, pole, equinox, math.radians(15 * astronomy.SiderealTime(time))),
        MOON: Globe(moon, solar(axis.north), node, math.radians(axis.spin % 360)),
    }
