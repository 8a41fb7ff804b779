"""Publishes the environment's ports, after the bodies have published theirs."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.clock import NEVER, Clock, ticks_in
from luncosim_runtime.cosim.events import EventBus
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.routines import Routine
from luncosim_runtime.cosim.strider import Periodic, Stride, Strider
from luncosim_runtime.cosim.traces import Tracing
from luncosim_runtime.environment.glimpses import Glimpses
from luncosim_runtime.environment.gravity import Gravimeters
from luncosim_runtime.environment.landscape import landscape_of
from luncosim_runtime.environment.obstacles import Obstacles, ground, housings, shading
from luncosim_runtime.environment.orbiting import Orbiting
from luncosim_runtime.environment.ports import LOOK_EVERY_S, sight_slots
from luncosim_runtime.environment.probes import Seen, SkyProbe
from luncosim_runtime.environment.radios import RadioLinks, Radios
from luncosim_runtime.environment.sky import Sky
from luncosim_runtime.environment.spots import Carrier, Spot
from luncosim_runtime.environment.sunlight import Sunlight
from luncosim_runtime.environment.sweeps import Sweep
from luncosim_runtime.environment.within_ticks import FINEST_S, Calm, Mover, trace_pulses, walk
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.scene.mission import Mission, ticks_in_period
from luncosim_runtime.scene.surroundings import EARTH, Anchor, Surroundings

_MOST_TURN = math.radians(0.1)  # of anything in the sky during a stride, so that it goes nearly straight
_STRIDES_IN_A_PART = 5  # of a long tick, which is looked at each time that the sky turns so much


class Environment(Strider):
    SAVED = ("_sunlight", "_light", "_probes", "links", "_sweep_every", "_was_open", "_calm", "_glimpses")
    period = 1

    def __init__(
        self,
        mission: Mission,
        table: PortTable,
        slots: Slots,
        clock: Clock,
        bus: EventBus,
        tracing: Tracing,
        movers: Callable[[], Sequence[Mover]],
    ) -> None:
        found = mission.surroundings
        self._clock, self._mission = clock, mission
        self.sky = sky = Sky(found, clock)
        carrier_of = partial(Carrier, mission, table, slots)
        self.spot_of = partial(Spot, mission, carrier_of, sky)
        self._sunlight = Sunlight(found.light, found, table, slots, sky) if found.light else None
        self._light: tuple[float, float] | None = None
        is_lit = bool(found.light or found.placements)
        shades = Obstacles(shading(mission) if is_lit and found.probes else (), carrier_of, True, housings(mission))
        landscape = landscape_of(found) if found.probes or found.radios or found.wifi else None
        self._glimpses = glimpses = Glimpses() if mission.refinement > 1 else None
        self._probes = [
            SkyProbe(mission, table, slots, sky, self.spot_of(path), shades, landscape, glimpses)
            for path in found.probes
            if is_lit
        ]
        self._carried = [probe for probe in self._probes if probe.is_carried]
        central, at_site = mission.mechanics.central, [it for it in found.probes if found.place_of(it) == found.site]
        self._gravimeters = Gravimeters(mission, central, at_site, table, slots, clock) if central and at_site else None
        spots = [spot for spot in map(self.spot_of, at_site) if spot.carrier]
        self._orbiting = Orbiting(central, spots, table, slots, clock.tick_s) if central and spots else None
        # Then only the Moon and the Earth can hide the sky from high up.
        shapes = {it.body for it in shading(mission) if it.body}
        is_alone = len(spots) == len(self._probes) and all(shapes <= probe.own for probe in self._probes)
        self._may_be_open, self._was_open = is_alone and not self._sunlight, False
        cutting = []
        if len(found.radios) > 1 or len(found.wifi) > 1:
            cutting = [Obstacles(ground(mission), carrier_of), Obstacles(found.occluders, carrier_of, enclosing=True)]
        radios = partial(Radios, spot_of=self.spot_of, sky=sky, obstacles=cutting, landscape=landscape)
        self.wifi = radios(found.wifi, is_round=mission.is_round)
        linked = radios(found.radios, is_round=mission.is_round, glimpses=glimpses)
        self.links = RadioLinks(mission, table, slots, bus, linked)
        self._has_links = len(found.radios) > 1
        self._look_every = self._sweep_every = ticks_in_period(mission, LOOK_EVERY_S)
        longest_s = _MOST_TURN / sky.fastest_turn(_swift(found)) / mission.refinement
        self._longest_stride = ticks_in(longest_s, clock.tick_s)
        self._calm, self._longest_calm = Calm(), int(_STRIDES_IN_A_PART * longest_s / clock.tick_s)
        self._tracing, self._movers = tracing, movers
        self._traced = sorted(tracing.slots & sight_slots(mission, slots))
        # Where a body in orbit was within a tick is not known.
        is_walked = clock.tick_s > FINEST_S and (self._traced or self._has_links) and not self._orbiting
        self._parts = math.ceil(clock.tick_s / max(_STRIDES_IN_A_PART * longest_s, FINEST_S)) if is_walked else 0
        names = (table.ports[it].info.name for it in self._traced)
        self._walks_probes = bool(self._parts) and not all(it.endswith("_connected") for it in names)
        self.inputs = self._sunlight.inputs if self._sunlight else []
        self.staleness = self._look_every - 1
        self._driven, self._values = table.driven, table.values
        watchers = (*found.probes, *(radio.path for radio in found.radios))
        bodies = {it.body for it in shading(mission)}
        bodies |= {mission.entities[path].body for path in watchers}
        self._carriers = {it: carrier_of(it) for it in bodies if it}
        self._before: list[tuple[object, dict[str, object]]] = []

    def sweep_every(self, seconds: float) -> None:
        self._sweep_every = ticks_in_period(self._mission, seconds)

    def initialise(self) -> None:
        self._update_probes(looks=True)
        self.links.sweep()

    def start(self) -> None:
        self.links.announce()

    def step(self, tick: int) -> None:
        pass

    def publish(self) -> None:
        tick = self._clock.tick
        walks_links = bool(self._parts) and self._has_links and self._sweep_every == 1
        walks_probes = self._walks_probes
        is_calm = (walks_links or walks_probes) and self._is_calm(tick, walks_links)
        if (walks_links or walks_probes) and not is_calm:
            self._walk_tick(walks_links)
        if is_calm or not walks_probes:
            self._update_probes(looks=not tick % self._look_every)
        if self._has_links and (is_calm or not walks_links) and not tick % self._sweep_every:
            self.links.sweep(is_calm=walks_links)
            self.links.announce()

    def _is_calm(self, tick: int, has_links: bool) -> bool:
        """Whether this tick needs no walk. While only the sky moves, one look ahead bounds many ticks."""
        if self._longest_calm < 2 or any(it.has_moved() for it in self._movers()):
            return False
        setting = [number for it in self._carriers.values() for number in it.pose()]
        setting += [float(self._values[it]) for it in self.inputs if it in self._driven]
        setting += [has_links, *(it in self._driven for it in self.inputs)]
        self._calm = self._calm.at(tick, setting, self._longest_calm, partial(self._stays_calm, has_links))
        return tick <= self._calm.until

    def _stays_calm(self, has_links: bool, ticks: int) -> bool:
        """From the start of this tick."""
        before, self.sky.lag = self._values.copy(), 1.0 - ticks
        try:
            return self._look_back(before, ticks, self._walks_probes, has_links)
        except FaultError:  # the tick in which it arises will say so
            return False
        finally:
            self.end(False)
            self._values[:], self.sky.lag = before, 0.0

    def _walk_tick(self, has_links: bool) -> None:
        """Monitors are shown what came and went on the way to this sample, and each link's events are raised."""
        movers, values = self._movers(), self._values
        shares, rows = [0.0], [values[self._traced]]

        def move_to(share: float) -> None:
            self.sky.lag = 1 - share
            for mover in movers:
                mover.show_at(share)

        def look(start: float, end: float, is_finest: bool) -> bool:
            move_to(start)
            before = values.copy()
            move_to(end)
            is_taken = self._look_back(None if is_finest else before, end - start, self._walks_probes, has_links)
            self.end(is_taken)
            if is_taken:
                self.links.announce()
                shares.append(end)
                rows.append(values[self._traced])
            return is_taken

        try:
            walk(movers, self._parts, self._clock.tick_s, look)
        finally:
            move_to(1.0)
        if len(shares) > 2:
            trace_pulses(self._tracing, self._traced, self._clock.tick, shares, np.array(rows))

    def routine(self, tick: int) -> Routine | None:
        until = Periodic(self._sweep_every).reach(tick) if self._has_links else NEVER
        if not (self._probes or self._sunlight):
            return Routine(until=until)
        if not (self._was_open and self._orbiting and self._gravimeters):
            return None
        for part in (self._gravimeters, self._orbiting):
            part.heavens.move_to(tick + 1, self._clock.tick_s)
        until = min(until, self._orbiting.heavens.last_tick(self._clock.tick_s))
        return Routine(publish=(*self._gravimeters.actions, *self._orbiting.actions), until=until)

    def strider(self) -> Strider:
        return self

    def reach(self, tick: int) -> int:
        return int(min(tick + self._longest_stride, self.sky.known_until / self._clock.tick_s))

    def depart(self, stride: Stride) -> bool:
        """It follows from the time and the bodies, so the end is looked at, and the way there is bounded."""
        try:
            return self._look_back(stride.before, stride.ticks, True, self._has_links)
        except FaultError:  # shorter steps find when it arises
            return False

    def _look_back(self, before: Values | None, ticks: float, has_probes: bool, has_links: bool) -> bool:
        """Looks, and says whether all was steady since those values, if any. `end` keeps the look or undoes it."""
        parts = self, self.links, self._sunlight, self._glimpses, *self._probes
        self._before = [(it, dict(vars(it))) for it in parts if it]
        if self._glimpses:
            self._glimpses.is_showing = before is None
        up, sweep = self.links.up, None if before is None else self._sweep_since(before, ticks)
        seen = self._update_probes(looks=True, sweep=sweep) if has_probes else {}
        paths = self.links.sweep() if has_links else []
        return not sweep or (
            up.keys() == self.links.up.keys()
            and all(it.is_steady(sweep, seen[it]) for it in seen)
            and self.links.radios.is_steady(sweep, paths)
        )

    def _sweep_since(self, before: Values, ticks: float) -> Sweep:
        frames = {body: carrier.frame_in(before) for body, carrier in self._carriers.items()}
        is_still = all(carrier.frame() == frames[body] for body, carrier in self._carriers.items())
        return Sweep(frames, ticks * self._clock.tick_s, self.sky.earlier(ticks), is_still)

    def arrive(self, stride: Stride) -> bool:
        if not self._driven.isdisjoint(self.inputs):
            self._update_probes(looks=True)
        return True

    def end(self, is_taken: bool) -> None:
        for part, attributes in () if is_taken else self._before:
            vars(part).update(attributes)
        self._before = []
        if self._glimpses:
            self._glimpses.is_showing = True

    def close(self) -> None:
        pass

    def _update_probes(self, looks: bool, sweep: Sweep | None = None) -> dict[SkyProbe, list[Seen]]:
        if self._gravimeters:
            self._gravimeters.publish()
        if self._orbiting:
            looks |= self._was_open
            self._was_open = self._orbiting.publish(self._clock.tick, self._may_be_open)
            if self._was_open:
                return {}
        before = self._light
        if self._sunlight:
            if looks:
                self._sunlight.follow_sky()
            self._sunlight.publish()
            self._light = self._sunlight.angles
        changed = self._probes if looks or self._light != before else ()
        seen = {probe: probe.look(self._light, sweep) for probe in changed} if looks else {}
        for probe in () if looks else changed:
            probe.follow(self._light)
        for probe in changed or self._carried:
            probe.publish()
        return seen


def _swift(found: Surroundings) -> list[str]:
    """All but far stations on the Earth. Their horizon is smooth, so a longer turn can be bounded."""
    return [
        path
        for path, its in found.placements.items()
        if path == found.site or not (isinstance(its, Anchor) and its.body == EARTH)
    ]


def environment_of(mission: Mission, *rest: Any) -> Environment | None:
    """None if nothing in the scene asks for it, so that such a tick pays nothing."""
    found = mission.surroundings
    is_used = found.light or found.placements or found.radios or found.wifi
    return Environment(mission, *rest) if is_used else None
