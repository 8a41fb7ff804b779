"""Bodies as discs in the sky, and how much of one shows. A height is in radii from the disc's centre."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.surroundings import RADII
from luncosim_runtime.scene.vectors import angle_between, unit

_HALVINGS = 8  # to find a skyline on a disc


class Disc(NamedTuple):
    way: Vector
    radius: float  # as an angle
    distance: float


def disc_of(body: int, offset: Vector) -> Disc:
    distance = math.hypot(*offset)
    return Disc(unit(offset), math.asin(RADII[body] / max(distance, RADII[body])), distance)


def clear_part(low: float, high: float, is_hidden: Callable[[float], bool]) -> tuple[float, float]:
    hides_low, hides_high = is_hidden(low), is_hidden(high)
    if hides_low == hides_high:
        return (high, high) if hides_low else (low, high)
    hidden, clear = (low, high) if hides_low else (high, low)
    for _ in range(_HALVINGS):
        middle = (hidden + clear) / 2
        hidden, clear = (middle, clear) if is_hidden(middle) else (hidden, middle)
    edge = (hidden + clear) / 2
    return (edge, high) if hides_low else (low, edge)


def share_above(height: float) -> float:
    """The share of a unit disc that lies above a chord."""
    height = min(1.0, max(-1.0, height))
    return (math.acos(height) - height * math.sqrt(1 - height * height)) / math.pi


def height_for(share: float) -> float:
    """Of the chord with that share of a unit disc above it."""
    low, high = -1.0, 1.0
    while high - low > 1e-9:
        middle = (low + high) / 2
        low, high = (middle, high) if share_above(middle) >= share else (low, middle)
    return low


def uneclipsed(disc: Disc, others: Iterable[Disc]) -> float:
    """The share of a disc that the nearer ones leave."""
    return math.prod(_uncovered(disc, other) for other in others if other.distance < disc.distance)


def _uncovered(disc: Disc, cover: Disc) -> float:
    apart, ratio = angle_between(disc.way, cover.way) / disc.radius, cover.radius / disc.radius
    if apart >= 1 + ratio:
        return 1.0
    if apart <= abs(1 - ratio):
        return max(0.0, 1 - ratio * ratio)
    chord = (apart * apart + 1 - ratio * ratio) / (2 * apart)
    return max(0.0, 1 - share_above(chord) - ratio * ratio * share_above((apart - chord) / ratio))
