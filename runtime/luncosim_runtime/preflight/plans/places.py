"""The drives that take a plan's vehicle from one station of its route to another."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from luncosim_core.diagnostics import Location, advice
from luncosim_runtime.policy.piloting import vessels_of
from luncosim_runtime.preflight.plans.sheet import refusal
from luncosim_runtime.scene.mission import Mission, ProgramPrim
from luncosim_runtime.scene.read.plans import RADIUS, ROUTE, SPEED


class Drive(NamedTuple):
    route: str
    first: int
    last: int
    joins: bool  # it is the plan's first, so the vehicle goes to `first` from wherever it is
    speed: float
    radius: float
    seconds: float  # as planned: on level ground, with no turns


class Itinerary:
    """It is told the places in the order in which the vehicle goes to them."""

    def __init__(self, program: ProgramPrim, mission: Mission) -> None:
        self._mission, self._owner, self._settings = mission, program.owner, dict(program.settings)
        self._last: int | None = None

    def drive_to(self, name: str, at: Location) -> Drive:
        mission, routes = self._mission, self._mission.routes.traverses
        if self._owner not in vessels_of(mission):
            raise refusal(f"{self._owner} cannot drive to {name!r:.60}; put the plan's prim in a vehicle", at)
        path = str(self._settings[ROUTE]) or (next(iter(routes)) if len(routes) == 1 else "")
        if path not in routes:
            fix = f"name one with `rel {ROUTE}`" if routes else "add a prim with lunco:route:source"
            raise refusal(f"the plan has no route to find {name!r:.60} on; {fix}", at)
        stations, here = routes[path].stations, mission.entities[self._owner].pose.position
        joins = self._last is None
        first = self._last
        if first is None:
            first = min(range(len(stations)), key=lambda it: math.dist(stations[it].position, here))
        if not (named := [index for index, it in enumerate(stations) if it.name == name]):
            fix = advice(name, filter(None, (it.name for it in stations)), "name one that it has")
            raise refusal(f"{path} has no station {name!r:.60}; {fix}", at)
        self._last = last = next((it for it in named if it > first), named[-1])  # a loop may come back to one
        way = stations[first : last + 1] if first < last else stations[last : first + 1][::-1]
        metres = sum(math.dist(*it) for it in pairwise([*[here] * joins, *(it.position for it in way)]))
        speed = float(self._settings[SPEED])
        dwells = (it.dwell for it in (way if joins else way[1:]))
        seconds = metres / (speed * self._top_speed()) + sum(it for it in dwells if type(it) is float)
        return Drive(path, first, last, joins, speed, float(self._settings[RADIUS]), seconds)

    def _top_speed(self) -> float:
        """NaN for a vehicle with wheels, whose speed only a run shows."""
        rating = next((it.rating for it in self._mission.mechanics.followers if it.path == self._owner), None)
        if not rating:
            return math.nan
        return rating.top_speed * (1 - float(np.interp(0.0, *np.transpose(rating.slips or [(0.0, 0.0)]))))
