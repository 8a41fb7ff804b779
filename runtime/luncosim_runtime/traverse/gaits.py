"""How fast a follower goes on a stretch. It has no inertia, so that is the speed at which it would settle."""

from typing import NamedTuple, Protocol

import numpy as np

from luncosim_runtime.scene.followers import Rating


class Pace(NamedTuple):
    speed: float  # over the ground
    wheel_speed: float  # of the treads

    @property
    def slip(self) -> float:
        return 1 - self.speed / self.wheel_speed if self.wheel_speed else 0.0


class Gait(Protocol):
    top_speed: float  # of the treads

    def pace(self, throttle: float, climb: float, slope: float) -> Pace | str:
        """The throttle is above 0. Text says why it cannot move."""


class RatedGait:
    def __init__(self, rating: Rating) -> None:
        self.top_speed = rating.top_speed
        self._climbs, self._slips = np.array(rating.slips).T

    def pace(self, throttle: float, climb: float, slope: float) -> Pace:
        wheel_speed = throttle * self.top_speed
        return Pace(wheel_speed * (1 - float(np.interp(climb, self._climbs, self._slips))), wheel_speed)
