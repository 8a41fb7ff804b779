"""Where an orbit's elements put a point, in the solar frame's axes and from the centre of its body."""

import math

from luncosim_runtime.scene.mechanics import Matrix, Vector
from luncosim_runtime.scene.surroundings import GM, Orbit
from luncosim_runtime.scene.vectors import RIGHT, cross, plus, scaled, turned, unit


def equinox_of(pole: Vector) -> Vector:
    """On the equator of the body with that pole."""
    return unit(plus(RIGHT, pole, -pole[0]))


def plane_of(orbit: Orbit, pole: Vector, zero: Vector) -> Matrix:
    """Towards the periapsis, a quarter turn on, and the orbit's pole. The node is measured from `zero`."""
    node = turned(zero, cross(pole, zero), orbit.node)
    highest = turned(cross(pole, node), pole, orbit.inclination)
    periapsis, normal = turned(node, highest, orbit.periapsis), cross(node, highest)
    return periapsis, cross(normal, periapsis), normal


def along(orbit: Orbit, seconds: float) -> Vector:
    """In the orbit's own plane."""
    e = orbit.eccentricity
    mean = (orbit.mean_anomaly + seconds * math.sqrt(GM[orbit.body] / orbit.semi_major_axis**3)) % math.tau
    eccentric = math.pi  # from here Newton's method closes in on Kepler's equation for every ellipse
    while abs(miss := eccentric - e * math.sin(eccentric) - mean) > 1e-13:
        eccentric -= miss / (1 - e * math.cos(eccentric))
    return scaled((math.cos(eccentric) - e, math.sqrt(1 - e * e) * math.sin(eccentric), 0.0), orbit.semi_major_axis)


def velocity_at(orbit: Orbit, point: Vector) -> Vector:
    """Both are in the orbit's own plane."""
    (x, y, _), e = unit(point), orbit.eccentricity
    return scaled((-y, e + x, 0.0), math.sqrt(GM[orbit.body] / (orbit.semi_major_axis * (1 - e * e))))
