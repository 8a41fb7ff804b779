"""By what angle enough of the Sun or the Earth shows from a viewpoint."""

import math
from functools import partial

import numpy as np

from luncosim_runtime.environment.discs import disc_of, height_for, share_above, uneclipsed
from luncosim_runtime.environment.landscape import Eye, dip, is_aloft
from luncosim_runtime.environment.obstacles import SKYWARD, Obstacles
from luncosim_runtime.environment.sky import NAMES
from luncosim_runtime.scene.surroundings import EARTH, MOON, RADII, SUN, Anchor
from luncosim_runtime.scene.vectors import into, unit
from luncosim_runtime.terrain.globe import MOON_RADIUS, Array
from luncosim_runtime.terrain.ground import NoGroundError
from luncosim_runtime.windows.spans import Pair, positive_spans
from luncosim_runtime.windows.viewpoints import Outlook, Viewpoint

_WIDEST = math.radians(2.5)  # ground that is further below a disc is not looked for
_NEAR_SHAPES = math.radians(0.02)  # a shape gives no margin, so it is looked at every few minutes


def disc_spans(outlook: Outlook, view: Viewpoint, shapes: Obstacles, body: int, share: float) -> list[Pair]:
    turn = 0.0 if view.spot.on_moon else outlook.sky.fastest_turn()
    margin = partial(_margins, outlook, view, shapes, body, share)
    return positive_spans(margin, view.first_times(outlook.period, turn), view.rate(turn))


def sighting(points: Array, centres: Array, body: int) -> tuple[Array, Array, Array, Array]:
    """The way to a body, the level part of that way, its elevation, and its radius as an angle."""
    offsets = centres - points
    distances, ups = np.linalg.norm(offsets, axis=-1), points / np.linalg.norm(points, axis=-1, keepdims=True)
    ways = offsets / distances[:, None]
    rises = (ways * ups).sum(-1)
    levels = ways - rises[:, None] * ups
    across = np.linalg.norm(levels, axis=-1)
    return ways, levels / across[:, None], np.arctan2(rises, across), np.arcsin(RADII[body] / distances)


def _margins(outlook: Outlook, view: Viewpoint, shapes: Obstacles, body: int, share: float, times: Array) -> Array:
    spot = view.spot
    is_still = spot.on_moon and view.drives_until <= times[0]
    eyes = [_eye(outlook, view) for _ in outlook.at(times[:1] if is_still else times)]
    points = np.array([eye.point for eye in eyes])
    sun, earth = outlook.almanac.from_moon(times)
    ways, levels, elevations, radii = sighting(points, sun if body == SUN else earth, body)
    horizons = _horizons(outlook, view, eyes, (ways, levels, elevations, radii), f"the {NAMES[body]}")
    chords = elevations + radii * height_for(share)  # that share of the disc lies above these
    margins = np.minimum(chords - horizons, _WIDEST)
    if body == SUN:
        towards, _, _, sizes = sighting(points, earth, EARTH)
        apart = np.linalg.norm(towards - ways, axis=-1) - sizes - radii
        margins = np.minimum(margins, np.maximum(apart, 0) + radii * (1 - share) + 1e-12)
        for at in np.flatnonzero((apart < 0) & (margins > 0)):
            point = points[at % len(points)]
            left = uneclipsed(disc_of(SUN, tuple(sun[at] - point)), [disc_of(EARTH, tuple(earth[at] - point))])
            shown = left * share_above((horizons[at] - elevations[at]) / radii[at])
            margins[at] = min(margins[at], radii[at] * (shown - share) + 1e-12)
    if shapes and spot.is_in_scene and spot.on_moon:
        lit, ups = np.flatnonzero(margins > 0), points / np.linalg.norm(points, axis=-1, keepdims=True)
        aims = levels * np.cos(chords)[:, None] + ups * np.sin(chords)[:, None]
        for at, _ in zip(lit, outlook.at(times[lit]), strict=True):
            is_hidden = shapes.stop(spot.position(), into(spot.on_moon.axes, tuple(aims[at].tolist())), SKYWARD)
            margins[at] = -_NEAR_SHAPES if is_hidden else min(margins[at], _NEAR_SHAPES)
    return margins


def _eye(outlook: Outlook, view: Viewpoint) -> Eye:
    """As a probe's. Away from the terrain, the Moon is smooth."""
    spot, position = view.spot, view.spot.position()
    if eye := spot.eye(outlook.landscape, position):
        return eye
    if spot.on_moon:
        point = spot.on_moon.outside(spot.from_anchor(position))
    else:
        point = outlook.sky.frame(MOON).inside(spot.in_sky(position))
    distance = math.hypot(*point)
    floor = spot.placement.height if isinstance(spot.placement, Anchor) and not is_aloft(distance) else 0.0
    return Eye(unit(point), distance - MOON_RADIUS, floor)


def _horizons(outlook: Outlook, view: Viewpoint, eyes: list[Eye], seen: tuple[Array, ...], name: str) -> Array:
    ways, levels, elevations, radii = seen
    landscape, heights = outlook.landscape, np.array([eye.height for eye in eyes])
    if not (landscape and view.spot.on_moon) or is_aloft(MOON_RADIUS + heights.min()):
        return np.broadcast_to([dip(eye.height, eye.floor or 0.0) for eye in eyes], elevations.shape)
    ups = np.array([eye.up for eye in eyes])
    known, possible = landscape.skyline.along_each(ups, levels, heights, elevations - radii - _WIDEST)
    # Where the data runs out, the landscape has the last word.
    for at in np.flatnonzero((possible > known) & (possible > elevations - radii) & (known < elevations + radii)):
        try:
            known[at] = landscape.horizon(eyes[at % len(eyes)], tuple(ways[at].tolist()), radii[at], name)
        except NoGroundError as problem:
            raise view.spot.fault(problem) from None
    return known
