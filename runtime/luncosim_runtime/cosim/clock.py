"""Time is a whole number of ticks."""

import math

import numpy as np
from numpy.typing import ArrayLike

from luncosim_runtime.cosim.participant import Values

SHARP = 1e-6  # times in ticks that are nearer than this are one instant
NEVER = 2**62
_SLACK = 1e-9
_NANOSECOND = 1e-9


def ticks_in(seconds: float, tick_s: float) -> int:
    """The first tick count that covers the time."""
    return math.ceil(min(max(seconds / tick_s - _SLACK, 0), NEVER))


def instants(ticks: ArrayLike, tick_s: float) -> Values:
    """Times in ticks, to the nanosecond, so that two ways to reach one time give the same bits."""
    times = np.asarray(ticks, dtype=np.float64)
    whole = np.rint(times)
    return np.where(np.abs(times - whole) * tick_s <= _NANOSECOND, whole, np.round(times * tick_s, 9) / tick_s)


class Clock:
    SAVED = ("tick",)

    def __init__(self, tick_s: float) -> None:
        self.tick_s = tick_s
        self.tick = 0

    @property
    def time(self) -> float:
        return self.time_of(self.tick)

    def time_of(self, tick: int) -> float:
        return round(tick * self.tick_s, 12)  # so that tick 21 of 1/60 s reads 0.35
