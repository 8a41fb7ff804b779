"""The places that a command names."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from luncosim_core.commands import CommandError
from luncosim_core.commands.windows import Windows
from luncosim_core.diagnostics import advice
from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.environment.almanac import Almanac
from luncosim_runtime.environment.landscape import landscape_of
from luncosim_runtime.environment.sky import MOON_TURN, Sky
from luncosim_runtime.environment.spots import Spot
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.paths import is_within
from luncosim_runtime.scene.routes import DWELL, Station, Traverse
from luncosim_runtime.scene.surroundings import EARTH, Anchor
from luncosim_runtime.scene.vectors import angle_between, minus, plus, scaled, unit
from luncosim_runtime.terrain.globe import MOON_RADIUS, Array, outward
from luncosim_runtime.terrain.ground import NoGroundError
from luncosim_runtime.windows.spans import Period, steps_over

Rate = Callable[[Array], Array]  # in rad/s, at each time
USUAL_HEIGHT = 2.0
_TICK_S = 1e-3
_STEP = math.radians(3)  # that the view may turn between two first samples
_RUGGED = 1.5  # a skyline may rise as the sky passes over it, so a margin changes faster than the sky turns
_BUMP = 0.3  # by which the horizon may change as an eye crosses a pixel
_COARSEST = 50.0
_FLYING_M = 100.0  # a body that starts so far above the ground does not stand on it
FROM_A_RECORD = "run the scene, and ask for the windows of its record"


class Outlook:
    """A scene's sky and terrain over a period, with no run."""

    def __init__(self, mission: Mission, period: Period) -> None:
        assert period.epoch_jd is not None
        self.mission, self.period, self.clock = mission, period, Clock(_TICK_S)
        self.almanac = Almanac(period.epoch_jd, period.start, period.end)
        self.sky = Sky(mission.surroundings, self.clock, self.almanac)
        self.landscape = landscape_of(mission.surroundings)

    def at(self, times: Array) -> Iterator[float]:
        """Turns the sky to each."""
        for time in times.tolist():
            self.clock.tick = math.floor(time / _TICK_S)
            yield time

    def spot(self, path: str) -> Spot:
        return Spot(self.mission, None, self.sky, path)

    def starts_moving(self, path: str) -> bool:
        """Whether a prim is on a body that starts with a speed or in flight, or is a group of such bodies."""
        mission, found = self.mission, self.mission.surroundings
        own = mission.entities[path].body
        if not own and path in (found.site, *found.probes, *(it.path for it in found.radios)):
            return False
        bodies = (it for it in mission.mechanics.bodies if (it.path == own if own else is_within(it.path, path)))
        return any(any(it.velocity) or self._is_flying(self.spot(it.path)) for it in bodies)

    def _is_flying(self, spot: Spot) -> bool:
        if not (spot.on_moon and isinstance(spot.placement, Anchor)):
            return False
        point = spot.on_moon.outside(spot.from_anchor(spot.position()))
        ground = self.landscape.skyline.height_under(unit(point)) if self.landscape else math.nan
        ground = spot.placement.height if math.isnan(ground) else ground
        # A scene that draws its own flat ground rises off the curve.
        height = math.hypot(*point) - MOON_RADIUS - ground
        is_round = self.landscape or self.mission.is_round
        return (height if is_round else min(height, spot.from_anchor(spot.position())[1])) > _FLYING_M


class Walker(Spot):
    """At a height over the ground of the scene, wherever it has got to by now."""

    def __init__(self, outlook: Outlook, path: str, up_at: Callable[[float], Vector], height: float) -> None:
        super().__init__(outlook.mission, None, outlook.sky, path)
        self._outlook, self._up_at, self._height = outlook, up_at, height

    def position(self) -> Vector:
        assert self.on_moon and isinstance(self.placement, Anchor)
        up, landscape = self._up_at(self._outlook.clock.time), self._outlook.landscape
        try:
            ground = landscape.ground_under(up) if landscape else self.placement.height
        except NoGroundError as problem:
            raise self.fault(problem) from None
        return plus(self._anchored_at, self.on_moon.inside(scaled(up, MOON_RADIUS + ground + self._height)))


class Viewpoint(NamedTuple):
    name: str
    spot: Spot
    drives_until: float = -math.inf
    bumps: float = 0.0  # in rad/s, until then

    def rate(self, turn: float) -> Rate:
        """The fastest that a margin changes, if the sky turns so fast or with the Moon."""
        return lambda times: _RUGGED * max(turn, MOON_TURN) + self.bumps * (times < self.drives_until)

    def first_times(self, period: Period, turn: float, coarseness: float = 1.0) -> Array:
        cuts = np.unique(np.clip([period.start, self.drives_until, period.end], period.start, period.end))
        steps = coarseness * _STEP / self.rate(turn)(cuts[:-1])
        return np.unique(
            np.concatenate([steps_over(*it, step) for it, step in zip(pairwise(cuts), steps, strict=True)])
        )


def viewpoints(outlook: Outlook, command: Windows) -> list[Viewpoint]:
    mission, height = outlook.mission, USUAL_HEIGHT if command.height is None else command.height
    found, route = mission.surroundings, mission.routes.traverses.get(command.at)

    def standing(name: str, latitude: float, longitude: float, path: str = found.site) -> Viewpoint:
        up = unit(outward(latitude, longitude).tolist())
        return Viewpoint(f"{name}, {height:g} m up", Walker(outlook, path, lambda _: up, height))

    if command.speed and not route:
        raise CommandError(f"a speed needs a route; {_routes(mission)}")
    if command.lat is not None or command.lon is not None:
        if command.lat is None or command.lon is None or command.at:
            raise CommandError("a place is either a prim, or both a latitude and a longitude; give one of the two")
        return [standing(f"lat {command.lat:.8g} lon {command.lon:.8g}", *np.radians([command.lat, command.lon]))]
    if route and command.speed:
        return [_driving(outlook, route, command.speed, height)]
    if route:
        named = [(it.name, it) for it in route.stations if it.name]
        named = named or [(f"point {number}", it) for number, it in enumerate(route.stations, 1)]
        return [standing(f"{route.path} {name}", it.latitude, it.longitude, route.path) for name, it in named]
    if command.at and command.at not in mission.entities:
        raise CommandError(f"there is no prim {command.at}; {advice(command.at, mission.entities, 'give its path')}")
    watchers = dict.fromkeys((*found.probes, *(radio.path for radio in found.radios)))
    paths = [command.at] if command.at else [path for path in watchers if outlook.spot(path).on_moon]
    if command.at or command.height is None:
        moving, paths = paths, [path for path in paths if not outlook.starts_moving(path)]
        if moving and not paths:
            what = f"{moving[0]} starts in flight or with a speed, so only a run knows where it goes"
            raise CommandError(f"{what}; {FROM_A_RECORD}")
    if paths in ([], [found.site]) or (command.height is not None and not command.at):
        site = found.placements[found.site]
        assert isinstance(site, Anchor)
        if command.height is not None or found.site not in watchers:
            return [standing(found.site, site.latitude, site.longitude)]
    if command.height is not None:
        raise CommandError(f"{command.at} has a height of its own; give a latitude and a longitude, or no height")
    return [
        Viewpoint(path + ", where it starts" * bool(mission.entities[path].body), outlook.spot(path)) for path in paths
    ]


def is_on_earth(spot: Spot) -> bool:
    return isinstance(spot.placement, Anchor) and spot.placement.body == EARTH


def _driving(outlook: Outlook, route: Traverse, speed: float, height: float) -> Viewpoint:
    """It sets off as the period starts, waits out each `dwell`, and stays at the last station."""
    if keys := sorted(key for key in route.figures if key.lower() != DWELL):
        what = f"{route.path} has {', '.join(f'{key!r:.40}' for key in keys[:8])}"
        raise CommandError(f"{what}, which the drive would not wait for or heed; {route.remedy(keys)}")
    ups = [unit(outward(it.latitude, it.longitude).tolist()) for it in route.stations for _ in range(2)]
    legs = [MOON_RADIUS * angle_between(*pair) / speed for pair in pairwise(ups)]
    legs[::2] = (_dwell(route, it) for it in route.stations)
    arrivals, numbers = outlook.period.start + np.cumsum([0.0, *legs]), np.arange(len(ups), dtype=float)

    def up_at(time: float) -> Vector:
        leg, share = divmod(float(np.interp(time, arrivals, numbers)), 1)
        here = ups[int(leg)]
        return unit(plus(here, minus(ups[int(leg) + 1], here), share)) if share else here

    spacing = min(outlook.landscape.skyline.ground.models[0].spacing, _COARSEST) if outlook.landscape else _COARSEST
    name = f"{route.path} at {speed:g} m/s, {height:g} m up"
    return Viewpoint(name, Walker(outlook, route.path, up_at, height), arrivals[-2], _BUMP * speed / spacing)


def _dwell(route: Traverse, station: Station) -> float:
    dwell = station.dwell
    if isinstance(dwell, str | bool) or dwell < 0:
        raise CommandError(f"{route.path} has a dwell of {dwell!r:.40}; give a number from 0, as under `dwell [h]`")
    return dwell


def _routes(mission: Mission) -> str:
    paths = ", ".join(mission.routes.traverses)
    return f"name one of {paths}" if paths else "give a prim lunco:route:source"
