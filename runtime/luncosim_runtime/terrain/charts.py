"""A ground's elevation models, laid out for the loops of `skyline_loops`.

Those cannot call the projection library. So each model has a table of its pixels at knots on a simple map: longitude
and latitude, or a stereographic one, whichever fits better. That is exact for cylindrical and polar products.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.terrain import skyline_loops as loops
from luncosim_runtime.terrain.elevation_model import ElevationModel
from luncosim_runtime.terrain.globe import MOON_RADIUS, Array, angles_of, level_axes, outward
from luncosim_runtime.terrain.ground import Ground
from luncosim_runtime.terrain.skyline_loops import BLOCK, KNOTS

_KEPT_BLOCKS = 1024  # memory is taken only as they are read
_OUTWARD = np.array([-1.0, 1.0, -1.0, 1.0])  # of a model's bounds
_SEAM = 0.25  # of a pixel, by which a global model's rounded scale may fall short
_POLAR = math.radians(60)
_INSET = 1e-3  # of a pixel, so that no knot is on the seam of a global model


class Charts:
    """Rows and columns start a margin early, so that a model's blocks hold the apron where the next meets it."""

    def __init__(self, models: Sequence[ElevationModel], plain: float | None) -> None:
        self._ground, self._plain = Ground(models), math.nan if plain is None else plain
        self._aprons = [0.0 if model.wraps else self._ground.apron_of(model) for model in self._ground.models]
        head = np.zeros(loops.FIRST_MODEL + loops.ROW * len(models))
        head[loops.MODELS_END], head[loops.PLAIN] = len(head), self._plain
        parts, self._rows = [head], head[loops.FIRST_MODEL :].reshape(-1, loops.ROW)
        for row, model, apron in zip(self._rows, self._ground.models, self._aprons, strict=True):
            bounds, margin = model.bounds + apron * _OUTWARD, _margin(apron)
            _, row[: loops.TOP], knots = min((_chart(model, bounds, it) for it in (False, True)), key=lambda it: it[0])
            row[loops.TOP : loops.SPACING] = bounds + margin + (_SEAM if model.wraps else _INSET) * _OUTWARD
            bands, stacks = ((size + 2 * margin) // BLOCK + 1 for size in (model.rows, model.columns))
            at = sum(map(len, parts))
            row[loops.SPACING : loops.BALL] = model.spacing, stacks, at, at + knots.size, _least_cosine(row)
            row[loops.BALL :] = _ball(model, bounds)
            parts += [knots.ravel() + margin, np.full(bands * stacks, -1.0)]
        self._cells = np.concatenate(parts)
        self._blocks = np.empty((_KEPT_BLOCKS, (BLOCK + 1) ** 2 + 2), np.float32)  # each ends in two bounds
        self._places: list[int] = []
        self.addresses = self._cells.ctypes.data, self._blocks.ctypes.data

    def read_wanted(self) -> bool:
        """Reads the block that a loop stopped for. False if there is none."""
        if not (place := int(self._cells[loops.WANTED])):
            return False
        self._cells[loops.WANTED] = 0
        if len(self._places) == _KEPT_BLOCKS:
            self._cells[self._places], self._places = -1, []
        index = int(np.searchsorted(self._rows[:, loops.BLOCKS_AT], place, "right")) - 1
        band, stack = divmod(place - int(self._rows[index, loops.BLOCKS_AT]), int(self._rows[index, loops.STACKS]))
        model, apron = self._ground.models[index], self._aprons[index]
        rows, columns = (at * BLOCK - _margin(apron) + np.arange(BLOCK + 1, dtype=float) for at in (band, stack))
        block = self._block(model, apron, rows, columns)
        rises = (np.fmax.reduce(np.abs(np.diff(block, axis=it)), axis=None, initial=0) for it in (0, 1))
        is_holed = np.isnan(block[model.covers(rows[:, None], columns, apron + 1)]).any()
        narrowest = 0.0 if is_holed else _narrowest(model, rows, columns)
        self._blocks[len(self._places)] = np.append(block, (math.hypot(*rises), narrowest))
        self._cells[place] = len(self._places) * self._blocks.shape[1]
        self._places.append(place)
        return True

    def _block(self, model: ElevationModel, apron: float, rows: Array, columns: Array) -> NDArray[np.float32]:
        down, across = np.clip(rows, 0, model.rows - 1), np.clip(columns, 0, model.columns - 1)
        window = model.read(int(down[0]), int(across[0]), int(np.ptp(down)) + 1, int(np.ptp(across)) + 1)
        block: NDArray[np.float32] = window[(down - down[0]).astype(int)][:, (across - across[0]).astype(int)]
        is_outside = (rows != down)[:, None] | (columns != across)
        if model.wraps:  # the line to the pixel outside passes through the height at the pole or the seam
            i, j = np.nonzero(is_outside)
            edge = np.clip(rows[i], -0.5, model.rows - 0.5), np.clip(columns[j], -0.5, model.columns - 0.5)
            block[i, j] = 2 * model.sample(*edge) - block[i, j]
        elif apron:
            i, j = np.nonzero((is_outside | np.isnan(block)) & model.covers(rows[:, None], columns, apron + 1))
            heights = self._ground.heights(*(places := model.places(rows[i], columns[j])))
            is_past_all = ~np.any([it.covers(*it.pixels(*places)) for it in self._ground.models], axis=0)
            heights[is_past_all & ~model.covers(rows[i], columns[j], 0.5)] = self._plain
            block[i, j] = np.where(np.isnan(heights) & model.covers(rows[i], columns[j], 0.5), block[i, j], heights)
        return block


def _verticals(model: ElevationModel, rows: Array, columns: Array) -> Array:
    return outward(*model.places(*np.meshgrid(rows, columns, indexing="ij")))


def _narrowest(model: ElevationModel, rows: Array, columns: Array) -> float:
    """In metres, of a block's pixels. Columns close in towards a pole. 0 if some are off the globe."""
    down, across = np.clip(rows[::64], -0.5, model.rows - 1.5), np.clip(columns[::64], -0.5, model.columns - 1.5)
    ups = _verticals(model, np.add.outer(down, (0, 1)).ravel(), np.add.outer(across, (0, 1)).ravel())
    sides = np.linalg.norm([(ups[1::2] - ups[::2]).reshape(-1, 3), (ups[:, 1::2] - ups[:, ::2]).reshape(-1, 3)], axis=2)
    return float(np.nan_to_num(MOON_RADIUS * sides.min()))


def _ball(model: ElevationModel, bounds: Array) -> list[float]:
    """It is wider than the points tried by the most that lies between them."""
    ups = _verticals(model, *(np.linspace(first, last, 33) for first, last in bounds.reshape(2, 2)))
    if not np.isfinite(ups).all():
        return [0.0, 0.0, 0.0, math.inf]
    between = sum(np.linalg.norm(np.diff(ups, axis=it), axis=2).max() for it in (0, 1))
    return [*ups[16, 16], np.linalg.norm(ups - ups[16, 16], axis=2).max() + between]


def _least_cosine(row: Array) -> float:
    """From the chart's third axis to its corners, a knot further out. Most of a ray is far from a fine tile."""
    x, y = (
        np.abs(row[start] + np.array([-1, KNOTS]) / row[scale]).max()
        for start, scale in ((loops.X0, loops.X_SCALE), (loops.Y0, loops.Y_SCALE))
    )
    if row[loops.IS_CYLINDER]:
        return math.cos(x) * math.cos(y) if max(x, y) < math.pi / 2 else -math.inf
    return float(2 / (1 + x * x + y * y) - 1)


def _margin(apron: float) -> int:
    return math.ceil(apron) + 1


def _chart(model: ElevationModel, bounds: Array, is_cylinder: bool) -> tuple[float, list[float], Array]:
    """How many pixels it is off between knots, the start of the model's row, and the knots."""
    spread = (np.linspace(first, last, 17) for first, last in (bounds - _INSET * _OUTWARD).reshape(2, 2))
    north, east = model.places(*np.meshgrid(*spread))
    latitude, longitude = north[8, 8], east[8, 8]
    pole = math.copysign(math.pi / 2, latitude) if abs(latitude) > _POLAR else latitude
    level, up, south = level_axes(0.0 if is_cylinder else pole, longitude)
    axes = np.array([level, -south, up])
    with np.errstate(all="ignore"):
        a, b, c = axes @ outward(north, east).reshape(-1, 3).T
        x, y = (np.arctan2(a, c), np.arctan2(b, np.hypot(a, c))) if is_cylinder else (a / (1 + c), b / (1 + c))
        (x0, x1), (y0, y1) = ((np.nanmin(it), np.nanmax(it)) for it in (x, y))

        def pixels(shares: Array) -> Array:
            x, y = np.meshgrid(x0 + shares * (x1 - x0), y0 + shares * (y1 - y0))
            parts = (2 * x, 2 * y, 1 - x * x - y * y)
            if is_cylinder:
                parts = (np.sin(x) * np.cos(y), np.sin(y), np.cos(x) * np.cos(y))
            return np.stack(model.pixels(*angles_of(np.stack(parts, -1) @ axes)), -1)

        knots = pixels(np.linspace(0, 1, KNOTS))
        between = sum(knots[i:-1:4, j:-1:4] for i in (0, 1) for j in (0, 1)) / 4
        misfit = np.nan_to_num(np.abs(between - pixels((np.arange(0, KNOTS - 1, 4) + 0.5) / (KNOTS - 1))), nan=1e9)
    start = [*axes.ravel(), is_cylinder, x0, y0, (KNOTS - 1) / (x1 - x0), (KNOTS - 1) / (y1 - y0)]
    return float(np.minimum(misfit, 1e9).mean()), start, knots
