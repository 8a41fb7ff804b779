"""The ground of a scene: its elevation models, with fine ones over coarse ones."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from luncosim_runtime.terrain.elevation_model import ElevationModel
from luncosim_runtime.terrain.globe import Array, SiteFrame

_CLOSE = 1e-6  # in metres
_MOST_ROUNDS = 30


class NoGroundError(Exception):
    """Something needs the ground where no elevation model has it."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind  # the fault's name


class Ground:
    def __init__(self, models: Iterable[ElevationModel]) -> None:
        self.models: Sequence[ElevationModel] = sorted(models, key=lambda model: model.spacing)

    def heights(self, latitude: ArrayLike, longitude: ArrayLike) -> Array:
        """NaN where no model has one."""
        north, east = np.broadcast_arrays(latitude, longitude)
        found = np.full(north.shape, np.nan)
        for model in self.models:
            if (lacking := np.isnan(found)).any():
                found[lacking] = model.sample(*model.pixels(north[lacking], east[lacking]))
        return found

    def known_heights(self, latitude: ArrayLike, longitude: ArrayLike) -> Array:
        """Raises NoGroundError for the first place that has none."""
        found = self.heights(latitude, longitude)
        if (lacking := np.isnan(found)).any():
            north, east = (float(it[lacking][0]) for it in np.broadcast_arrays(latitude, longitude))
            raise self.why_unknown(north, east)
        return found

    def why_unknown(self, latitude: float, longitude: float) -> NoGroundError:
        place = f"latitude {math.degrees(latitude):.5f}, longitude {math.degrees(longitude):.5f}"
        for model in self.models:
            if model.covers(*model.pixels(latitude, longitude)):
                return NoGroundError("terrain-hole", f"{model.file.name} has no height at {place}")
        return NoGroundError("terrain-edge", f"{place} is past the edge of {self.models[-1].file.name}")

    def under(self, frame: SiteFrame, x: ArrayLike, z: ArrayLike) -> Array:
        """The scene's y of the ground at those x and z. NaN where it is unknown."""
        points = np.stack(np.broadcast_arrays(x, 0.0, z), -1).astype(float)
        aside = np.square(points - frame.centre)[..., ::2].sum(axis=-1)
        points[..., 1] = frame.centre[1] + np.sqrt(np.maximum(frame.centre[1] ** 2 - aside, 0))  # on the site's sphere
        for _ in range(_MOST_ROUNDS):  # away from the site, the scene's y leans from the vertical
            latitude, longitude, height = frame.to_places(points)
            rise = (self.heights(latitude, longitude) - height) / frame.up(points)[..., 1]
            points[..., 1] += np.nan_to_num(rise)
            if not (np.abs(rise) > _CLOSE).any():
                break
        return np.where(np.isnan(rise), np.nan, points[..., 1])
