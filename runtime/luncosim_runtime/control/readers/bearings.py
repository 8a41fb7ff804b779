"""Where a body is on the Moon, and where north and the Sun are from there."""

import math

from luncosim_core.commands.map import Bearings
from luncosim_core.commands.mission import Site
from luncosim_core.dates import J2000
from luncosim_runtime.scene.ephemeris import Ephemeris
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.surroundings import MOON
from luncosim_runtime.scene.vectors import ZERO, Numbers, bearing, minus, unit
from luncosim_runtime.terrain.globe import Array, SiteFrame, level_axes

_UPRIGHT = 0.05  # of a direction's length: with less of it on the level, it has no azimuth worth showing


def frame_of(site: Site) -> SiteFrame:
    return SiteFrame(site.latitude, site.longitude, site.height, site.at)


def sun_in_scene(site: Site, time: float) -> Vector:
    frame = frame_of(site)
    sun = Ephemeris(site.epoch_jd or J2000).frame(MOON, time).inside(ZERO)
    return unit(minus(_vector(frame.centre + frame.axes @ sun), site.at))


def bearings_at(site: Site | None, position: Vector, forward: Numbers | None, sun: Vector | None) -> Bearings:
    if not site:
        return Bearings(sun=sun, sun_elevation=math.degrees(bearing(sun)[1]) if sun else None)
    frame = frame_of(site)
    latitude, longitude, height = map(float, frame.to_places(position))
    level = level_axes(latitude, longitude) @ frame.axes.T
    east, _, south = level @ (forward or ZERO)
    return Bearings(
        math.degrees(latitude),
        math.degrees(longitude),
        height,
        math.degrees(math.atan2(east, -south)) % 360 if math.hypot(east, south) > _UPRIGHT else None,
        _vector(-level[2]),
        sun,
        math.degrees(bearing(_vector(level @ sun))[1]) if sun else None,
    )


def _vector(array: Array) -> Vector:
    x, y, z = array.tolist()
    return x, y, z
