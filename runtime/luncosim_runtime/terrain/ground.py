"""The ground of a scene: its elevation models, with fine ones over coarse ones."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from luncosim_runtime.terrain.elevation_model import BLOCK, ElevationModel
from luncosim_runtime.terrain.globe import MOON_RADIUS, Array, SiteFrame, angles_of, level_axes

_CLOSE = 1e-6  # in metres
_MOST_ROUNDS = 30
ALIKE = 1.2  # as a ratio of spacings
_APRON = 4  # in the coarser model's pixels
_DENSE = 12  # places each way, at which two models are compared if a few leave doubt
_SEVERAL, _MOST_RELIEF = 3, 1.7  # over so many coarse pixels, real ground has less than so many times their relief
_SURVEY_ERROR, _UNSEEN_SLOPE = 200.0, 0.5  # in metres, and across a coarse pixel
_CRATER = 0.2  # the depth of a fresh one, as a share of its width
_AT_ONCE = 2**18  # places, which bounds the memory that a call takes


class NoGroundError(Exception):
    """Something needs the ground where no elevation model has it."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind  # the fault's name


def disagreement(fine: ElevationModel, coarse: ElevationModel) -> float:
    """How far apart they typically lie, or 0 if the coarse one's pixels can explain that."""
    (gaps, _), unseen = _gaps(fine, coarse, 3), _UNSEEN_SLOPE * coarse.spacing
    if not len(gaps) or (typical := float(np.median(np.abs(gaps)))) <= _SURVEY_ERROR:
        return 0.0
    if typical > _SURVEY_ERROR + unseen:
        return typical
    # What a coarse pixel cannot show averages out over several of them.
    gaps, under = _gaps(fine, coarse, _DENSE)
    across = min(fine.rows, fine.columns) * fine.spacing / coarse.spacing * len(gaps) / _DENSE**2
    if across >= _SEVERAL and under.std() > _SURVEY_ERROR and 1 + np.polyfit(under, gaps, 1)[0] > _MOST_RELIEF:
        return typical
    mean = abs(float(gaps.mean())) if across > 1 else 0.0
    if mean and mean > _SURVEY_ERROR + unseen / min(across, _DENSE / 2):
        return mean
    return typical if _beyond_relief(fine, coarse) else 0.0


def _beyond_relief(fine: ElevationModel, coarse: ElevationModel) -> bool:
    """Whether most of it lies outside the coarse heights around it, by more than a crater in one pixel could."""
    rows, columns = np.meshgrid(*(np.linspace(0, size - 1, 7)[1::2] for size in (fine.rows, fine.columns)))
    steps = np.linspace(-1, 1, 5) * coarse.spacing / MOON_RADIUS
    beyond = []
    for height, *place in zip(
        *(it.ravel() for it in (fine.sample(rows, columns), *fine.places(rows, columns))), strict=True
    ):
        east, up, south = level_axes(*place)
        around = coarse.sample(*coarse.pixels(*angles_of(up + steps[:, None, None] * east + steps[:, None] * south)))
        if not np.isnan(height + around).any():
            beyond.append(max(height - around.max(), around.min() - height))
    return bool(beyond and np.median(beyond) > _SURVEY_ERROR + _CRATER * coarse.spacing)


def _gaps(fine: ElevationModel, coarse: ElevationModel, count: int) -> tuple[Array, Array]:
    """At so many places each way, where both have heights, and the coarse one's heights there."""
    rows, columns = np.meshgrid(*(np.linspace(0, size - 1, 2 * count + 1)[1::2] for size in (fine.rows, fine.columns)))
    under = coarse.sample(*coarse.pixels(*fine.places(rows, columns)))
    gaps = fine.sample(rows, columns) - under
    return gaps[~np.isnan(gaps)], under[~np.isnan(gaps)]


class Ground:
    def __init__(self, models: Iterable[ElevationModel]) -> None:
        self.models: Sequence[ElevationModel] = sorted(models, key=lambda model: model.spacing)
        self._tiers: list[list[ElevationModel]] = []  # tiles that are alike lie side by side
        for model in self.models:
            if not self._tiers or model.spacing > ALIKE * self._tiers[-1][0].spacing:
                self._tiers.append([])
            self._tiers[-1].append(model)

    def heights(self, latitude: ArrayLike, longitude: ArrayLike) -> Array:
        """NaN where no model has one."""
        if isinstance(latitude, float) and isinstance(longitude, float):
            return np.array(self.height(latitude, longitude))
        north, east = np.broadcast_arrays(latitude, longitude)
        shape, north, east = north.shape, north.ravel(), east.ravel()
        found = np.empty(len(north))
        for part in (slice(at, at + _AT_ONCE) for at in range(0, len(north), _AT_ONCE)):
            found[part] = self._from_tier(0, north[part], east[part])
        return found.reshape(shape)

    def height(self, latitude: float, longitude: float) -> float:
        """As `heights`, and quick for one place."""
        for index, tier in enumerate(self._tiers):
            pixels = [(model, *model.pixels(latitude, longitude)) for model in tier]
            for model, row, column in pixels:
                if not math.isnan(height := model.sample_one(row, column)):
                    return height
            if any(model.covers(row, column, self._apron(index)) for model, row, column in pixels):
                return float(self._from_tier(index, np.array([latitude]), np.array([longitude]))[0])
        return math.nan

    def apron_of(self, model: ElevationModel) -> float:
        return next(self._apron(index) for index, tier in enumerate(self._tiers) if model in tier)

    def _apron(self, index: int) -> float:
        """In a tier's own pixels, how far from its rim the next is bent to meet it."""
        if index + 1 == len(self._tiers):
            return 0.0
        return min(BLOCK, _APRON * self._tiers[index + 1][0].spacing / self._tiers[index][0].spacing)

    def _from_tier(self, index: int, north: Array, east: Array) -> Array:
        """A fine model stays as it is up to its rim. What the coarse ones lack there fades away outside it."""
        found, lacking, apron = np.full(len(north), np.nan), np.arange(len(north)), self._apron(index)
        beside = []
        for model in self._tiers[index] if self._tiers else ():
            rows, columns = model.pixels(north[lacking], east[lacking])
            found[lacking] = heights = model.sample(rows, columns)
            if not (unknown := np.isnan(heights)).any():
                return found
            near = unknown & model.covers(rows, columns, apron)
            beside.append((model, lacking[near], rows[near], columns[near]))
            lacking = lacking[unknown]
        if not apron:
            return found
        weights, gaps = np.zeros((2, len(north)))
        for model, at, rows, columns in (it for it in beside if len(it[1])):
            rim = model.nearest_known(rows, columns)
            weight = 1 - np.hypot(rim[0] - rows, rim[1] - columns) / apron
            nearer = weight > weights[at]
            rim, at = (rim[0][nearer], rim[1][nearer]), at[nearer]
            weights[at] = weight[nearer]
            gaps[at] = np.nan_to_num(model.sample(*rim) - self._from_tier(index + 1, *model.places(*rim)))
        found[lacking] = self._from_tier(index + 1, north[lacking], east[lacking]) + (weights * gaps)[lacking]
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
