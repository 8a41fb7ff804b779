"""Stands places on a scene's ground, and says why one cannot stand there."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from luncosim_runtime.terrain.globe import MOON_RADIUS, Array, SiteFrame, level_axes, outward
from luncosim_runtime.terrain.ground import Ground

NEAR_M = 20_000.0  # from the site
_NEARER = 10  # times, at which a slip is a better reading of a place than what was written


class PlaceError(Exception):
    def __init__(self, index: int, message: str, code: str = "bad-place") -> None:
        super().__init__(message)
        self.index = index  # among the places that were given
        self.code = code


class Footing(NamedTuple):
    """Angles are in degrees here, as they were written."""

    frame: SiteFrame
    height: float  # the site's
    ground: Ground | None
    is_flat: bool  # the scene draws its own ground, so near the site the level is the site's plane

    def on_ground(self, latitudes: ArrayLike, longitudes: ArrayLike) -> Array:
        """Points of the scene. Raises PlaceError."""
        degrees = np.array([latitudes, longitudes], float)
        self.check(degrees)
        north, east = np.radians(degrees)
        if self.ground:
            heights = self.ground.heights(north, east)
            for index in np.flatnonzero(np.isnan(heights))[:1]:
                why = self.ground.why_unknown(north[index], east[index])
                raise PlaceError(index, f"is off the terrain: {why}; move it, or add terrain there", why.kind)
            return self.frame.to_scene(north, east, heights)
        points = self.frame.to_scene(north, east, np.full(len(north), self.height))
        points[self._is_on_the_plane(degrees), 1] = self.frame.centre[1] + MOON_RADIUS + self.height
        return points

    def axes_at(self, latitude: float, longitude: float) -> Array:
        """East, up and south there, in the scene."""
        axes: Array = level_axes(math.radians(latitude), math.radians(longitude)) @ self.frame.axes.T
        if self._is_on_the_plane(np.array([[latitude], [longitude]]))[0]:
            x, _, z = axes[0] / math.hypot(axes[0, 0], axes[0, 2])
            return np.array([[x, 0, z], [0, 1, 0], [-z, 0, x]])
        return axes

    def check(self, degrees: Array) -> None:
        """Refuses what is no place, and a far place that one slip would bring near the site."""
        north, east = degrees = np.nan_to_num(degrees, nan=1e9, posinf=1e9, neginf=-1e9).clip(-1e9, 1e9)
        away = self._distances(degrees)
        slips = {
            "its latitude and longitude seem swapped": np.array([east, north]),
            "it seems to be in radians; give degrees": np.degrees(degrees),
            "its latitude seems to have the wrong sign; south is negative": np.array([-north, east]),
            "its longitude seems to have the wrong sign; west is negative": np.array([north, -east]),
        }
        is_slip = {why: (away > NEAR_M) & (self._distances(it) < _nearer(away)) for why, it in slips.items()}
        for index in np.flatnonzero(np.any([np.isinf(away), *is_slip.values()], axis=0))[:1]:
            place = f"is at latitude {north[index]:.8g}, longitude {east[index]:.8g}"
            why = next((why for why, which in is_slip.items() if which[index]), "")
            if math.isfinite(away[index]):
                raise PlaceError(index, f"{place}, {away[index] / 1000:.0f} km from the site: {why}")
            raise PlaceError(index, f"{place}, which is no place: {why or 'give degrees, within ±90 and ±360'}")

    def _is_on_the_plane(self, degrees: Array) -> NDArray[np.bool_]:
        return self._distances(degrees) < (NEAR_M if self.is_flat and not self.ground else 0)

    def _distances(self, degrees: Array) -> Array:
        """From the site, along the datum. Infinite for what is no place."""
        chords = np.linalg.norm(outward(*np.radians(degrees)) - self.frame.axes[1], axis=-1)
        is_place = (np.abs(degrees[0]) <= 90) & (np.abs(degrees[1]) <= 360)
        return np.where(is_place, 2 * MOON_RADIUS * np.arcsin(np.minimum(chords / 2, 1)), np.inf)


def _nearer(away: Array) -> Array:
    return np.where(np.isinf(away), np.inf, np.minimum(away / _NEARER, NEAR_M))
