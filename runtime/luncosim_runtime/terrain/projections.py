"""Between places and a raster's own x and y, on a sphere.

The three projections that nearly all lunar products use are written out, since each call to PROJ is slow.
"""

import math
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from luncosim_runtime.terrain.globe import Array

_MOST_COMPLAINTS = 25
_WRITTEN_OUT = {"proj", "lat_0", "lat_ts", "lon_0", "x_0", "y_0", "k", "k_0", "R", "a", "b", "units", "no_defs"}


class Projection(Protocol):
    @property
    def turn(self) -> float:
        """The x that a whole turn of longitude spans. Infinite where x is no multiple of the longitude."""

    def forward(self, latitude: Any, longitude: Any) -> tuple[Array, Array]: ...

    def inverse(self, x: Any, y: Any) -> tuple[Array, Array]: ...


class Cylindrical:
    def __init__(self, scales: tuple[float, float], latitude: float, longitude: float, at: tuple[float, float]) -> None:
        self._east, self._north = scales
        self._latitude, self._longitude, self._at = latitude, longitude, at
        self.turn = math.tau * self._east

    def forward(self, latitude: Any, longitude: Any) -> tuple[Array, Array]:
        x, y = self._at
        return x + (longitude - self._longitude) * self._east, y + (latitude - self._latitude) * self._north

    def inverse(self, x: Any, y: Any) -> tuple[Array, Array]:
        return self._latitude + (y - self._at[1]) / self._north, self._longitude + (x - self._at[0]) / self._east


class Stereographic:
    turn = math.inf

    def __init__(self, radius: float, latitude: float, longitude: float, at: tuple[float, float] = (0.0, 0.0)) -> None:
        self._diameter, self._longitude, self._at = 2 * radius, longitude, at
        self._sine, self._cosine = math.sin(latitude), math.cos(latitude)

    def forward(self, latitude: Any, longitude: Any) -> tuple[Array, Array]:
        turned, sine, level = longitude - self._longitude, np.sin(latitude), np.cos(latitude)
        ahead = level * np.cos(turned)
        scale = self._diameter / np.maximum(1 + self._sine * sine + self._cosine * ahead, 1e-30)
        north = self._cosine * sine - self._sine * ahead
        far = (scale > 1e15) * 1e15  # the far pole is nowhere, though both of its products may be zero
        return self._at[0] + scale * level * np.sin(turned) + far, self._at[1] + scale * north

    def inverse(self, x: Any, y: Any) -> tuple[Array, Array]:
        east, north = (x - self._at[0]) / self._diameter, (y - self._at[1]) / self._diameter
        up = (1 - east * east - north * north) / 2
        ahead, rise = self._cosine * up - self._sine * north, self._sine * up + self._cosine * north
        return np.arctan2(rise, np.hypot(east, ahead)), self._longitude + np.arctan2(east, ahead)


class ThroughProj:
    """Any other. A place that it cannot show has no finite x."""

    turn = math.inf

    def __init__(self, terms: Mapping[str, Any], radius: float) -> None:
        from rasterio.crs import CRS

        self._own, self._places = CRS.from_dict(terms), CRS.from_dict(proj="longlat", R=radius)

    def forward(self, latitude: Any, longitude: Any) -> tuple[Array, Array]:
        return _transformed(self._places, self._own, np.degrees(longitude), np.degrees(latitude))

    def inverse(self, x: Any, y: Any) -> tuple[Array, Array]:
        east, north = _transformed(self._own, self._places, x, y)
        return np.radians(north), np.radians(east)


def _transformed(source: Any, target: Any, x: Any, y: Any) -> tuple[Array, Array]:
    import rasterio
    from rasterio._err import CPLE_BaseError
    from rasterio.warp import transform

    x, y = np.broadcast_arrays(x, y)
    with rasterio.Env(PROJ_NETWORK="OFF"):
        for left in reversed(range(_MOST_COMPLAINTS)):
            try:
                found = np.array(transform(source, target, x.ravel(), y.ravel()), float).reshape(2, *x.shape)
                break
            except CPLE_BaseError:
                # GDAL raises for the first few points that it cannot show, and after those only marks them.
                if not left:
                    raise
    found[~np.isfinite(found)] = np.nan
    return found[0], found[1]


def projection_of(terms: Mapping[str, Any], radius: float) -> Projection:
    """From PROJ's terms."""
    latitude, longitude, parallel = (math.radians(terms.get(name, 0)) for name in ("lat_0", "lon_0", "lat_ts"))
    at, kind = (terms.get("x_0", 0.0), terms.get("y_0", 0.0)), terms["proj"]
    if terms.keys() <= _WRITTEN_OUT and terms.get("units", "m") == "m":
        if kind == "longlat":
            return Cylindrical((math.degrees(1), math.degrees(1)), 0.0, longitude, (0.0, 0.0))
        if kind == "eqc":
            return Cylindrical((radius * math.cos(parallel), radius), latitude, longitude, at)
        if kind == "stere":
            scale = terms.get("k", terms.get("k_0", 1.0))
            if abs(terms.get("lat_0", 0)) == 90 and abs(terms.get("lat_ts", 90)) != 90:
                scale = (1 + abs(math.sin(parallel))) / 2
            return Stereographic(radius * scale, latitude, longitude, at)
    return ThroughProj(terms, radius)
