"""Between the scene's frame and places on the round Moon. A point is the last axis of an array."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

MOON_RADIUS = 1_737_400.0  # of the datum


def outward(latitude: ArrayLike, longitude: ArrayLike) -> Array:
    """In the body's own frame: +X is the prime meridian on the equator, and +Z the north pole."""
    level = np.cos(latitude)
    return np.stack(np.broadcast_arrays(level * np.cos(longitude), level * np.sin(longitude), np.sin(latitude)), -1)


def angles_of(points: Array) -> tuple[Array, Array]:
    """The latitudes and longitudes of points in the body's own frame."""
    x, y, z = points[..., 0], points[..., 1], points[..., 2]
    return np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)


def level_axes(latitude: float, longitude: float) -> Array:
    """East, up and south at a place, in the body's own frame."""
    east, up = np.array([-np.sin(longitude), np.cos(longitude), 0.0]), outward(latitude, longitude)
    return np.array([east, up, np.cross(east, up)])


class SiteFrame:
    """The scene's frame. At the point `at`, which is the anchor, +X is east, +Y up and -Z north."""

    def __init__(self, latitude: float, longitude: float, height: float, at: ArrayLike = (0.0, 0.0, 0.0)) -> None:
        self.axes = level_axes(latitude, longitude)
        self.centre: Array = np.subtract(at, (0.0, MOON_RADIUS + height, 0.0))  # the Moon's, in the scene

    def to_scene(self, latitude: ArrayLike, longitude: ArrayLike, height: ArrayLike) -> Array:
        radius = np.add(MOON_RADIUS, height)[..., None]
        points: Array = self.centre + radius * outward(latitude, longitude) @ self.axes.T
        return points

    def to_places(self, points: ArrayLike) -> tuple[Array, Array, Array]:
        """Their latitudes, longitudes and heights."""
        fixed = np.subtract(points, self.centre) @ self.axes
        return *angles_of(fixed), np.linalg.norm(fixed, axis=-1) - MOON_RADIUS

    def up(self, points: ArrayLike) -> Array:
        away = np.subtract(points, self.centre)
        ups: Array = away / np.linalg.norm(away, axis=-1, keepdims=True)
        return ups
