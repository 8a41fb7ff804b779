"""Answers the monitors' questions about the scene: where an event comes from, and why a check may show nothing."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial

from luncosim_core.diagnostics import place
from luncosim_core.units import parse_unit
from luncosim_runtime import rhai
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.cosim.jumps import Jumps
from luncosim_runtime.cosim.sums import Sum
from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.cosim.wires import sum_at
from luncosim_runtime.environment.ports import ACQUIRED, LOST
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.policy.events import JOINT_BROKEN, is_touch, zone_events
from luncosim_runtime.policy.usage import argument
from luncosim_runtime.preflight import Assembly, Placed
from luncosim_runtime.preflight.influence import changed_by, downstream
from luncosim_runtime.run.declared_ranges import declared_range
from luncosim_runtime.run.idle_parameters import is_read, shadowed, variables_by_attribute
from luncosim_runtime.run.observed import Observed
from luncosim_runtime.run.origins import Origins
from luncosim_runtime.run.port_facts import PortDescriber
from luncosim_runtime.run.port_graph import CONTACTS, PortGraph, is_sampled
from luncosim_runtime.run.port_ranges import PortRanges
from luncosim_runtime.run.resolution import Resolution
from luncosim_runtime.run.responses import Responses
from luncosim_runtime.run.skews import Skews
from luncosim_runtime.run.trips import Trips
from luncosim_runtime.run.undriven import cut_short, untested
from luncosim_runtime.run.unended import bearing_on
from luncosim_runtime.run.unwired import lost_loads
from luncosim_runtime.scene.mechanics import Collider
from luncosim_runtime.verification.causes import COLLISION
from luncosim_runtime.verification.delays import Delay
from luncosim_runtime.verification.facts import (
    GRAVITY,
    MOST_STAGES,
    PARAMETER,
    Limit,
    PortFacts,
    PortRange,
    Reliance,
    SceneFacts,
    Setback,
    Stop,
    Trigger,
    Trip,
)
from luncosim_runtime.verification.measures import EventName

# A script that calls only these acts by the clock alone.
_BY_THE_CLOCK = {"seq", "par_all", "repeat", "forever", "once", "wait", "emit", "set", "find", "print"}
_MEETS_NOTHING = "is a route follower, which passes through solids; mark them with trigger zones"


def constants_of(assembly: Assembly) -> dict[str, tuple[float, str]]:
    """Each parameter, each input that the scene or its default gives a value, each body's mass, and gravity."""
    wired = {wire.sink for wire in assembly.wires}
    found = {name: value for placed in assembly.models for name, value in _defaults(placed, wired)}
    found |= {
        port.info.name: (port.initial, port.info.unit)
        for slot, port in enumerate(assembly.ports)
        if slot not in wired and port.info.direction == "in" and (port.driven or port.owner == "parameter")
    }
    mechanics = assembly.mission.mechanics
    for it in assembly.mission.entities.values():
        for name, value in it.parameters.items():
            found[f"{it.path}{PARAMETER}{name}"] = value, it.parameter_units.get(name, "")
        if it.type == "PhysicsScene" and mechanics.bodies and not mechanics.central:
            found[it.path + GRAVITY] = math.hypot(*mechanics.gravity), "m/s2"
    return found | {f"{it.path}.mass": (it.mass, "kg") for it in assembly.mission.mechanics.bodies}


def _defaults(placed: Placed, wired: Collection[int]) -> Iterator[tuple[str, tuple[float, str]]]:
    model, definition = placed.model, placed.model.definition
    members = {name: path for path, name in model.network.instances.items()} if model.network else {}
    for name, variable in definition.variables.items():
        is_idle = variable.role == "input" and variable.default and placed.slots.get(name) not in wired
        value = placed.values.get(name, variable.default)
        if (variable.role == "parameter" or is_idle) and value is not None and math.isfinite(value):
            member, _, own = name.partition(".")
            port = f"{members[member]}.{own}" if member in members else f"{model.program.path}.{name}"
            yield port, (value, variable.unit)


class AssemblyFacts(SceneFacts):
    origins: Origins

    def __init__(
        self,
        assembly: Assembly,
        faulted: Collection[int] = (),
        varied: Collection[str] = (),
        measured: Collection[str] = (),
    ) -> None:
        """`faulted` has the ports whose wires a fault may change, and `varied` the prims that a what-if changes."""
        self._assembly = assembly
        self._measured = measured  # by any case
        self._shadowed: dict[str, list[str]] = {}  # by a model's path
        self.graph = PortGraph(assembly, faulted)
        self._inputs = {it.info.name: slot for slot, it in enumerate(assembly.ports) if it.info.direction == "in"}
        self.constants = {
            name: value
            for name, value in constants_of(assembly).items()
            if name.partition(".")[0] not in varied
            and (name not in self._inputs or self.graph.is_constant(self._inputs[name]))
        }
        self._describer = PortDescriber(self.graph)
        self._skews = Skews(self.graph)
        self._ranges = cache(partial(PortRanges, self.graph))
        self._tick_s = assembly.mission.tick_s
        self._resolution: Resolution | None = None
        self.observed = Observed(self.graph)
        self.origins = Origins(self.graph, self._describer, self.observed)
        self._ports = cache(self._describer.of)
        trips = Trips(self.graph, self.observed)
        self._event_trips, self._level_trips = cache(trips.of_event), cache(trips.of_level)
        self.heard = assembly.scripts.strings
        self.watches_contact = not self.heard.isdisjoint((*CONTACTS, COLLISION))
        self.triggers = triggers = defaultdict[tuple[str, str], list[Trigger]](list)
        for event in assembly.mission.events:
            if (slot := assembly.names.get((event.path, "in", "trigger"))) is not None:
                sources, wait = tuple(self.sources_of([slot])), event.qualification_s / self._tick_s
                triggers[event.name, event.source].append(
                    Trigger(slot, sources, wait, event.latched, *self._quantity(slot), self._flag_gain(slot))
                )

    def is_parameter(self, name: str) -> bool:
        prim, _, own = name.replace(".inputs:", ".").partition(".")
        parts = (it for placed in self._assembly.models for it in placed.model.interfaces)
        return any(it.program.path == prim and (own in it.settable or own in it.fixed) for it in parts)

    def _quantity(self, trigger: int) -> tuple[str, str]:
        """The port behind it and its unit, if 0.5 of that means nothing. Half a newton is a touch."""
        made = sum_at(self.graph.sums, trigger)
        if made.offset or list(made.weights.values()) != [1.0]:
            return "", ""
        (source,) = made.weights
        info = self._assembly.ports[source].info
        if info.unit not in ("", "1", "N"):
            return info.name, info.unit
        return info.name if source in self.graph.smooth and info.unit != "N" else "", ""

    def _flag_gain(self, trigger: int) -> float:
        made = sum_at(self.graph.sums, trigger)
        if made.offset or len(made.weights) != 1:
            return 0.0
        ((source, gain),) = made.weights.items()
        return gain if self._assembly.ports[source].info.unit in ("", "1") and source not in self.graph.smooth else 0.0

    def sources_of(self, slots: Iterable[int]) -> set[int]:
        return self.graph.sources_of(slots)

    def contradicts(self, slot: int, unit: str) -> bool:
        return self._assembly.carried.contradicts(slot, parse_unit(unit))

    def start_of(self, slot: int) -> float | None:
        return None if self.port(slot).starts_blank else self.observed.extremes.start_of(slot)

    def leads_to(self, constant: str, slots: Iterable[int]) -> bool:
        assembly, prim = self._assembly, constant.partition(".")[0]
        if constant in self._inputs:
            changed = changed_by(assembly, slots=[self._inputs[constant]])
        elif constant.endswith(GRAVITY):
            changed = changed_by(assembly, prims=[it.path for it in assembly.mission.mechanics.bodies])
        elif PARAMETER in constant:  # it acts only through a script that names it
            is_named = constant.partition(PARAMETER)[2] in assembly.scripts.strings
            changed = changed_by(assembly, prims=[it.path for it in assembly.scripts.parsed if is_named])
        else:
            changed = changed_by(assembly, prims=[prim])
        return any(assembly.ports[slot].info.name in changed for slot in slots)

    def delays(self, slots: Collection[int]) -> Mapping[int, Delay]:
        return self._skews.delays(slots) if len(slots) > 1 else {}

    def skew(self, slots: Collection[int]) -> tuple[int, str]:
        return self._skews.left(slots)

    def added(self, delay: Delay, ticks: Sequence[int]) -> list[float]:
        found = [0.0] * len(ticks)
        for source, weight in sum_at(self.graph.sums, delay.slot).weights.items():
            if given := self.observed.given(source):
                period = max(delay.periods[0], self.graph.period(source))
                found = [by + weight * given.get((period, tick), 0.0) for by, tick in zip(found, ticks, strict=True)]
        return found

    def made_of(self, slot: int) -> Sum:
        return self.graph.made_of(slot)

    def muted(self, slots: Iterable[int]) -> str:
        assembly = self._assembly
        prims = {assembly.ports[slot].info.prim for slot in slots}
        for sink in (it.sink for it in assembly.wires if not (it.factor or self.graph.is_commanded(it.sink))):
            if not prims.isdisjoint({assembly.ports[sink].info.prim, *downstream(assembly, slots=[sink])}):
                return f"the wire into {assembly.ports[sink].info.name} has a factor of 0"
        return ""

    def port(self, slot: int) -> PortFacts:
        return self._ports(slot)

    def lateness(self, name: str, source: str) -> float:
        if name in (ACQUIRED, LOST):
            return self.graph.look
        return float(is_touch(name) or name == JOINT_BROKEN or self.is_polled(name, source))

    def why_silent(self, name: str, source: str) -> str:
        if is_touch(name):
            followers = self._assembly.mission.mechanics.followers
            if name in zone_events("") and followers and not self._assembly.mission.mechanics.bodies:
                return f"{followers[0].path} {_MEETS_NOTHING}"
            if name in zone_events(""):
                return self.graph.touching.why_no_collision(source)
            return self.graph.touching.why_no_entry(self._zones(EventName(name, source)))
        own = {key[1]: each for key, each in self.triggers.items() if key[0] == name and source in ("", key[1])}
        sources = sorted({slot for each in own.values() for trigger in each for slot in trigger.sources})
        is_alone = source or own.keys() >= self._assembly.raisable.get(name, frozenset())
        if is_alone and sources and all(map(self.graph.is_unwritten, sources)):
            return self.graph.untouchable(sources[0]) or f"nothing writes {self._assembly.ports[sources[0]].info.name}"
        slots = [it.slot for each in own.values() for it in each]
        if is_alone and slots and (most := max(declared_range(self.graph, it)[1] for it in slots)) < ACTIVE and sources:
            what = f"the range of {self._assembly.ports[sources[0]].info.name} keeps its trigger at or below {most:.4g}"
            return f"{what}, and it must reach {ACTIVE}"
        return self._describer.placeholder(sources) if is_alone else ""

    def _zones(self, name: EventName) -> list[Collider]:
        zones = (it for it in self._assembly.mission.mechanics.colliders if it.zone)
        return [it for it in zones if any(name.names(each, it.path) for each in zone_events(it.zone))]

    def _moving(self, name: EventName) -> set[str]:
        """The bodies that could raise a zone's or a collision's event."""
        bodies = set(self._assembly.mission.mechanics.carriers) if is_touch(name.name) else set()
        return bodies & {name.source} or bodies

    def trips(self, name: EventName) -> Sequence[Trip | None]:
        return self._event_trips(name)

    def flag_trips(self, slot: int, *, is_up: bool) -> Sequence[Trip | None]:
        found = self._level_trips(slot, ACTIVE, is_ceiling=not is_up)
        is_own = len(found) == 1 and found[0] and {*found[0].slots} <= {slot, *self.graph.passed_on(slot).weights}
        return () if is_own else found

    def movers(self, name: EventName) -> list[int]:
        return [self._assembly.physics_slots[body, "out", "speed"] for body in sorted(self._moving(name))]

    def _touchers(self, name: EventName) -> set[str]:
        """The zones or the bodies whose touch raises it."""
        if name.name in zone_events(""):
            return {name.source} if name.source else self._moving(name)
        return {it.path for it in self._zones(name)}

    def touchers(self, measured: Iterable[int], events: Iterable[EventName]) -> frozenset[str]:
        """The prims whose touch or shock may bear on a check."""
        names = [*events, *map(EventName, self.heard.intersection([COLLISION]))]
        triggers = (it.slot for each in self.triggers.values() for it in each)
        felt = self.origins.feeling([*measured, *triggers, *self.graph.named])
        return frozenset(felt).union(*map(self._touchers, names))

    def followed(self, measured: Iterable[int], events: Iterable[EventName]) -> frozenset[str]:
        """The bodies whose motion may bear on a check."""
        triggers = (it.slot for each in self.triggers.values() for it in each)
        return self.origins.moving(
            [*measured, *triggers, *self.graph.named], {*self.heard, *(it.name for it in events)}
        )

    def _miswired(self, name: EventName) -> str:
        """An event prim that one body carries, and that only the touch of a separate one can raise."""
        graph, entities = self.graph, self._assembly.mission.entities
        for event in (it for it in self._assembly.mission.events if name.names(it.name, it.source)):
            body, slot = entities[event.path].body, self._assembly.names.get((event.path, "in", "trigger"))
            sources = sorted(self.sources_of([slot])) if body and slot is not None else []
            touches = [it for it in sources if it in graph.of_bodies and graph.name(it) in CONTACTS]
            infos = [self._assembly.ports[it].info for it in touches if body not in graph.mechanisms[it]]
            if sources and len(infos) == len(sources) and all(entities[it.prim].body for it in infos):
                return (
                    f"{event.path} is on {body}, but is wired to {infos[0].name}; correct the wire, or move the event"
                )
        return ""

    def uncounted(self, name: EventName, end: float) -> str:
        if why := self._miswired(name):
            return why
        return self.observed.passages.first(self._touchers(name), end, inner=False) if name.name == COLLISION else ""

    def untouched(self, name: EventName, end: float) -> str:
        touching = self.graph.touching
        if why := self._miswired(name) or self.origins.unoccupied(name.name, end):
            return why
        if name.name in zone_events("") and (why := touching.why_no_collision(name.source, self.observed.parted(end))):
            return f"{name} could not come: {why}"
        if not is_touch(name.name) and (why := self.origins.unentered(end, event=name.name)):
            return why
        if not name.name.startswith("exit:") and (why := self.observed.passages.first(self._touchers(name), end)):
            return why
        mechanics = self._assembly.mission.mechanics
        bodies, owned = self._moving(name), {it.path: it.bodies for it in mechanics.vehicles if it.wheels}
        for path in (it.path for it in mechanics.followers if name.name in zone_events("") and it.path in bodies):
            return f"{path} {_MEETS_NOTHING}"
        for traction in (it for it in self.observed.tractions if it.path in bodies):
            # One vehicle may well stay parked while something else moves.
            read = set(self.movers(name)) if bodies <= owned.get(traction.path, {traction.path}) else set()
            if why := traction.doubt(read, end) or traction.fall(read, end, end):
                return why
        return ""

    def follows(self, name: str) -> str:
        if name.startswith("exit:") or name == zone_events("")[1]:
            return zone_events(name.partition(":")[2])[0]
        return ACQUIRED if name == LOST else ""

    def is_polled(self, name: str, source: str) -> bool:
        raisers = {source} if source else self._assembly.raisable.get(name, frozenset())
        raisers = {prim for prim in raisers if (name, prim) not in self.triggers} - self._timed
        return bool(raisers) and not (
            is_touch(name) or name in (ACQUIRED, LOST, JOINT_BROKEN) or name.startswith(("cmd:", "wire."))
        )

    def note_jumps(self) -> Jumps:
        """Feed what this returns, and `unresolved` will answer from it."""
        assembly = self._assembly
        outputs = self.graph.continuous - self.graph.of_bodies
        models = (it for it in assembly.flow.steppers if not it.is_physics)
        driven = {
            slot
            for it in models
            if not all(map(self.graph.is_constant, self.sources_of(it.inputs)))
            for slot in it.outputs
        }
        read = self.sources_of(slot for stepper in assembly.flow.steppers for slot in stepper.inputs)
        commands = sorted(slot for slot in read if assembly.ports[slot].writable and self.graph.is_commanded(slot))
        jumps = Jumps(outputs, driven, commands)
        self._resolution = Resolution(
            assembly, jumps, self.sources_of, self.graph.sampled, self.graph.smooth | self.graph.of_bodies
        )
        return jumps

    def unresolved(self, reliance: Reliance) -> str:
        sources = self.sources_of(reliance.slots)
        for slot in sources:
            port = self._assembly.ports[slot]
            # A flag that stays down says something. A quantity that a script was to note down does not.
            is_note = port.owner == "prim" and not port.initial and port.info.unit not in ("", "1")
            if is_note and self.graph.is_commanded(slot) and slot not in self.observed.at(max(reliance.ends)).written:
                return f"no script ever wrote {port.info.name}; lengthen the case"
        bodies = {prim for slot in sources for prim in self.graph.mechanisms.get(slot, ())}
        for traction in (it for it in self.observed.tractions if it.path in bodies):
            if why := traction.doubt(sources | reliance.slots, max(reliance.ends)):
                return why
        if why := self._dead_part(sources):
            return why
        responses = Responses(self.graph, self.observed.responses(), sources)
        if (why := next(responses.balanced(max(reliance.ends)), "")) or not self._resolution:
            return why
        inputs = {slot for stage in self.stages_behind(sources) for slot in stage.inputs}
        late = self._resolution.late_command(inputs, max(reliance.ends))
        readings = [*reliance.starts, *reliance.ends]
        late = late or next(responses.unresolved(self._resolution.loops, self.observed.swing, readings), "")
        return late or self._resolution.doubt(reliance, self.graph.named if reliance.is_polled else ())

    def _dead_part(self, slots: Collection[int]) -> str:
        assembly = self._assembly
        for placed in assembly.models:
            for what, outputs in (*placed.model.definition.dead_parts.items(), *self._idle_values(placed)):
                own = {placed.slots[it] for it in outputs if it in placed.slots}
                changed = changed_by(assembly, slots=own)
                if any(it in own or assembly.ports[it].info.name in changed for it in slots):
                    return f"it rests on {placed.model.program.path}, where {what}; mend that, or remove it"
        return ""

    def _idle_values(self, placed: Placed) -> Iterator[tuple[str, tuple[str, ...]]]:
        """One that the mission reads has a use."""
        idle = placed.model.definition.idle_values
        for target, name in variables_by_attribute(placed.model).items() if idle else ():
            if name in idle and not is_read(self._assembly, target, self._measured):
                yield idle[name]
        if (path := placed.model.program.path) not in self._shadowed:
            self._shadowed[path] = list(shadowed(self._assembly, placed, self._measured))
        outputs = tuple(it for it in placed.slots if placed.model.definition.variables[it].role != "input")
        yield from ((what, outputs) for what in self._shadowed[path])

    @property
    def is_finer(self) -> bool:
        return self._resolution is not None

    def glitch(self, slots: Iterable[int], tick: float) -> str:
        return self._resolution.glitch(slots, tick) if self._resolution else ""

    def setbacks(self) -> Iterator[Setback]:
        """A script that names a failure's event, and acts on it, deals with it."""
        conduct = self.observed.conduct
        handled = self.heard & (conduct.answered | conduct.heard)
        unheard = ((what, it) for what, it in conduct.failures.items() if handled.isdisjoint(it.events))
        return (Setback(it.tick, what, it.events, JOINT_BROKEN in it.events) for what, it in unheard)

    def is_state(self, slots: Iterable[int]) -> bool:
        own = ((it, self.graph.models.get(it)) for it in self.sources_of(slots))
        return all(placed and it in map(placed.slots.get, placed.model.definition.states) for it, placed in own)

    def unfinished(self, end: float, forbidden: Collection[str]) -> str:
        return next((why for why, alarms in self.observed.at(end).unfinished if alarms.isdisjoint(forbidden)), "")

    def unarrived(self, slots: Sequence[int], end: float) -> str:
        prims = {self._assembly.ports[slot].info.prim for slot in slots}
        for it in self.observed.at(end).unarrived:
            throttle = self._assembly.names.get((it.vessel, "in", "throttle"))
            if throttle is None or not prims.isdisjoint({it.vessel, *downstream(self._assembly, slots=[throttle])}):
                return it.why
        return ""

    def unended(self, slots: Sequence[int], events: Sequence[str], end: float, *, overdue: bool) -> str:
        found = [it for it in self.observed.at(end).unended if it.is_overdue == overdue]
        return bearing_on(self._assembly, found, slots, events) if found else ""

    def passed_by(self, tick: float, end: float) -> str:
        return next((it.why for it in self.observed.at(end).passed_by if it.tick <= tick), "")

    def timed_out(self, tick: float, end: float) -> str:
        return next((it.why for it in self.observed.at(end).unarrived if it.timed_out_at <= tick), "")

    def untested(self, slots: Sequence[int], end: float, *, skipped: bool = False, limits: Sequence[Limit] = ()) -> str:
        found = (it for it in self.observed.at(end).undriven if it.is_skipped == skipped)
        found = (it for it in found if not any(trip.protects(limit) for trip in it.trips for limit in limits))
        return next(filter(None, (untested(self._assembly, it, slots) for it in found)), "")

    def invalid(self, slots: Iterable[int], events: Iterable[EventName], tick: float) -> str:
        prims = self._prims_of(slots, events)
        return self.observed.broken_assert(prims, tick) or self.observed.missed_start(prims, tick)

    def spun(self, slots: Iterable[int], events: Iterable[EventName], tick: float) -> str:
        return self.observed.spins.doubt(self._prims_of(slots, events), tick)

    def _prims_of(self, slots: Iterable[int], events: Iterable[EventName]) -> set[str]:
        assembly = self._assembly
        prims = {assembly.ports[slot].info.prim for slot in slots}
        for name in events:
            prims.update([name.source] if name.source else assembly.raisable.get(name.name, ()))
            prims.update(it.path for it in assembly.mission.events if name.names(it.name, it.source))
        return prims

    def fallen(self, slots: Iterable[int], tick: float, end: float) -> str:
        sources = self.sources_of(slots)
        bodies = {prim for slot in sources for prim in self.graph.mechanisms.get(slot, ())}
        found = (it.fall(sources, tick, end) for it in self.observed.tractions if it.path in bodies)
        return next(filter(None, found), "")

    def cut_short(self, slots: Sequence[int], end: float) -> str:
        return next(filter(None, (cut_short(self._assembly, it, slots) for it in self.observed.at(end).pending)), "")

    def range_of(self, slot: int, until: float) -> PortRange:
        return self._ranges(until).of(slot)

    def range_while(self, slot: int, flag: int, *, is_up: bool) -> PortRange:
        return self._ranges(math.inf).while_flag(slot, flag, is_up=is_up)

    def are_exclusive(self, halves: Mapping[int, tuple[float, float]]) -> bool:
        return self._ranges(math.inf).are_exclusive(halves)

    def stops_of(self, slot: int) -> Sequence[Stop]:
        return self._ranges(math.inf).stops(slot)

    def unloaded(self, slots: Iterable[int]) -> str:
        assembly, sources = self._assembly, self.sources_of(slots)
        behind = sources.union(*(stage.inputs for stage in self.stages_behind(sources)))
        prims = {assembly.ports[slot].info.prim for slot in behind if slot in self.graph.models}
        for pair in self._lost_loads if prims else ():
            sink, source = (assembly.ports[slot].info for slot in pair)
            if sink.prim in prims:
                fix = f"wire it, or give it the value {assembly.ports[pair[0]].initial:g}"
                return f"nothing writes {sink.name}, though the scene computes {source.name}; {fix}"
        return ""

    @cached_property
    def _lost_loads(self) -> list[tuple[int, int]]:
        return list(lost_loads(self._assembly, self.graph.is_commanded))

    def unassigned(self, slots: Iterable[int], tick: float, *, peaks: bool) -> str:
        for slot in sorted(self.sources_of(slots)):
            if latch := self._idle_latch(slot, tick, peaks, MOST_STAGES):
                name, at = self._assembly.ports[slot].info.name, place(latch.at)
                return f"{name} is only a start value, since no `when` had yet assigned {latch.name} ({at})"
        return ""

    def _idle_latch(self, slot: int, tick: float, peaks: bool, depth: int) -> Named | None:
        """A latch that had not fired by that tick, if the output is computed from latches alone."""
        if not (placed := self.graph.models.get(slot)):
            return None
        if latches := self.observed.latches(slot, peaks):
            shown = tick - tick % self.graph.period(slot) if is_sampled(placed) else tick
            return next((latch for latch, time in latches if time > shown * self._tick_s), None)
        motions, stage = placed.model.definition.motions.items(), self.port(slot).stage
        if not (depth and stage and any(placed.slots[name] == slot and it == "held" for name, it in motions)):
            return None
        behind = (self._idle_latch(source, tick, peaks, depth - 1) for source in stage.inputs)
        first = next(behind, None)
        return first if first and all(behind) else None

    @cached_property
    def _timed(self) -> set[str]:
        """The prims whose scripts all act by the clock alone, at whole ticks."""
        assembly, owners = self._assembly, defaultdict(list)
        for program, scripts in assembly.scripts.parsed.items():
            owners[program.owner].append(_keeps_time(scripts, self._tick_s))
        driven = assembly.mission.mechanics.driven
        return {owner for owner, keeps in owners.items() if all(keeps) and owner not in driven}


def _keeps_time(scripts: Sequence[rhai.ParsedScript], tick_s: float) -> bool:
    own = {name for script in scripts for name, _ in script.functions}
    calls = [call for script in scripts for call in script.calls if call.name not in own]
    waits = [argument(call, 0) for call in calls if call.name == "wait"]
    is_whole = all(isinstance(it, int | float) and math.isclose(it, ticks_in(it, tick_s) * tick_s) for it in waits)
    return is_whole and own.isdisjoint(("on_event", "on_tick")) and all(call.name in _BY_THE_CLOCK for call in calls)
