"""Where a ray first comes down through the ground. It passes through unknown ground, and out from under any."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from luncosim_runtime.terrain.globe import MOON_RADIUS, Array
from luncosim_runtime.terrain.surface import STEEPEST, Surface

Normal = tuple[float, float, float]
_RELIEF = 25_000.0  # no ground is this far from the datum
_CUTS = 16
_MOST_STRETCHES = 256  # that are cut at once
_CLOSE, _NUDGE = 1e-7, 1e-3  # metres


def meet_ground(
    surface: Surface, start: Sequence[float], way: Sequence[float], reach: float
) -> tuple[float, Normal] | None:
    """The distance along a unit vector, and the ground's normal there."""
    (x, y, z), (way_x, way_y, way_z) = start, way
    away = [it - centre for it, centre in zip(start, surface.centre, strict=True)]
    lowest = -(away[0] * way_x + away[1] * way_y + away[2] * way_z)  # how far along it passes the Moon's centre
    passing = math.hypot(away[0] + lowest * way_x, away[1] + lowest * way_y, away[2] + lowest * way_z)
    outer, inner = (math.sqrt(max((MOON_RADIUS + it) ** 2 - passing**2, 0)) for it in (_RELIEF, -_RELIEF))
    near, far = max(0.0, lowest - outer), min(reach, lowest - inner if inner else lowest + outer)
    if not near:
        near = surface.headroom(x, y, z)
    if not near < far:
        return None
    # The most that it moves over the ground for each metre, and so the length that crosses half a pixel.
    run = max(passing / (MOON_RADIUS - _RELIEF), 1e-12)
    stride = min(surface.spacing / 2, surface.side) / run

    def gap(along: float) -> float:
        return surface.gap(x + along * way_x, y + along * way_y, z + along * way_z)

    if far - near <= stride:
        found = _crossing(gap, near, far)
    elif far - near <= _CUTS * stride:
        found = _first_crossing(gap, np.linspace(near, far, math.ceil((far - near) / stride) + 1).tolist())
    else:
        found = _search(surface, gap, np.array([start, way]), np.array([near]), far - near, run, stride)
    if found is None:
        return None
    x, y, z = x + found * way_x, y + found * way_y, z + found * way_z
    here = surface.gap(x, y, z)
    for nudge in (_NUDGE, -_NUDGE):  # the other way, at the brink of what is known
        a, b, c = surface.gap(x + nudge, y, z), surface.gap(x, y + nudge, z), surface.gap(x, y, z + nudge)
        if (size := math.copysign(math.hypot(a - here, b - here, c - here), nudge)) == size:
            return found, ((a - here) / size, (b - here) / size, (c - here) / size)
    return None


def _search(
    surface: Surface, gap: Callable[[float], float], ray: Array, starts: Array, length: float, run: float, stride: float
) -> float | None:
    """Cuts the stretches of that length ever finer, and keeps those where the ground could reach the ray."""
    length /= _CUTS
    cuts = starts[:, None] + length * np.arange(_CUTS + 1)
    gaps = surface.far_gaps(ray[0] + cuts[..., None] * ray[1])
    before, after = gaps[:, :-1], gaps[:, 1:]
    if length <= stride:
        crossings = (_crossing(gap, at - _NUDGE, at + length + _NUDGE) for at in _falls(cuts, before, after))
        return next((it for it in crossings if it is not None), None)
    rise = STEEPEST * run * length
    is_clear = (np.minimum(before, after) > rise / 2) | (np.maximum(before, after) < -rise / 2)
    if run * length < surface.narrowest / 4:  # or a whole model could lie between two cuts
        is_clear |= np.isnan(before) & np.isnan(after)
    kept = cuts[:, :-1][~is_clear]
    for first in range(0, len(kept), _MOST_STRETCHES):
        found = _search(surface, gap, ray, kept[first : first + _MOST_STRETCHES], length, run, stride)
        if found is not None:
            return found
    return None


def _falls(cuts: Array, before: Array, after: Array) -> list[float]:
    falls: list[float] = cuts[:, :-1][(before >= 0) & (after <= 0)].tolist()
    return falls


def _first_crossing(gap: Callable[[float], float], cuts: list[float]) -> float | None:
    return next((it for near, far in pairwise(cuts) if (it := _crossing(gap, near, far)) is not None), None)


def _crossing(gap: Callable[[float], float], near: float, far: float) -> float | None:
    """By false position, as the ground is all but straight over half a pixel."""
    if not ((below := gap(far)) <= 0 <= (above := gap(near)) and below < above):
        return None
    for _ in range(50):
        along = near + (far - near) * above / (above - below)
        if not abs(found := gap(along)) > _CLOSE:
            break
        if found > 0:
            near, above = along, found
        else:
            far, below = along, found
    return None if math.isnan(found) else along
