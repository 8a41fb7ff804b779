"""What an assembly shows of how its ports move between samples, and of where its events come from."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property

from luncosim_core.diagnostics import place
from luncosim_runtime import rhai
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.cosim.headings import InputCourse
from luncosim_runtime.cosim.jumps import Jumps
from luncosim_runtime.cosim.pulses import PulseRoute
from luncosim_runtime.cosim.sums import Sum
from luncosim_runtime.cosim.wires import sum_at, sums_of
from luncosim_runtime.environment.ports import ACQUIRED, LOOK_EVERY_S, LOST, environment_ports, placeholders
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.physics.ports import axes, physics_ports
from luncosim_runtime.physics.vehicles.ports import vehicle_ports
from luncosim_runtime.policy.events import JOINT_BROKEN, is_touch, zone_events
from luncosim_runtime.policy.usage import argument
from luncosim_runtime.preflight import Assembly, Placed
from luncosim_runtime.preflight.influence import downstream
from luncosim_runtime.run.observed import Observed
from luncosim_runtime.run.resolution import Resolution
from luncosim_runtime.run.touching import Touching
from luncosim_runtime.run.undriven import cut_short, untested
from luncosim_runtime.run.unwired import lost_loads
from luncosim_runtime.scene.mechanics import Collider
from luncosim_runtime.scene.mission import ticks_in_period
from luncosim_runtime.verification.causes import COLLISION
from luncosim_runtime.verification.facts import (
    MOST_STAGES,
    PortFacts,
    Reliance,
    SceneFacts,
    Setback,
    Trigger,
    TriggerStage,
)
from luncosim_runtime.verification.measures import EventName

_CONTACTS = ("contact", "contact_force")
_PULSING = ("contact", "force", "acceleration")
_PLACES = ("position", "angle", "displacement")
_OUT_OF_PLANE = {"position_z", "velocity_z", "acceleration_z", "yaw", "pitch", "angvel_x", "angvel_y"}
_SPEEDS = ("speed", *axes("velocity"))
_OF_A_HIT = {"ray_distance", *axes("ray_hit_position"), *axes("ray_hit_normal")}
# A script that calls only these acts by the clock alone.
_BY_THE_CLOCK = {"seq", "par_all", "repeat", "forever", "once", "wait", "emit", "set", "find", "print"}


class AssemblyFacts(SceneFacts):
    def __init__(self, assembly: Assembly, faulted: Collection[int] = ()) -> None:
        """`faulted` has the ports whose wires a fault may change."""
        self._assembly, self._faulted = assembly, faulted
        self._tick_s = assembly.mission.tick_s
        self._sums = sums_of(assembly.wires)
        self._look = ticks_in_period(assembly.mission, LOOK_EVERY_S)
        self._resolution: Resolution | None = None
        self.observed = Observed(assembly)
        self._touching = Touching(assembly.mission.mechanics)
        self._ports = cache(self._port)
        self.heard = assembly.scripts.strings
        self.watches_contact = not self.heard.isdisjoint((*_CONTACTS, COLLISION))
        self.triggers = triggers = defaultdict[tuple[str, str], list[Trigger]](list)
        for event in assembly.mission.events:
            if (slot := assembly.names.get((event.path, "in", "trigger"))) is not None:
                sources, wait = tuple(self.sources_of([slot])), event.qualification_s / self._tick_s
                triggers[event.name, event.source].append(
                    Trigger(slot, sources, wait, event.latched, *self._quantity(slot))
                )

    def _quantity(self, trigger: int) -> tuple[str, str]:
        """The port behind it and its unit, if 0.5 of that means nothing. Half a newton is a touch."""
        made = sum_at(self._sums, trigger)
        if made.offset or list(made.weights.values()) != [1.0]:
            return "", ""
        (source,) = made.weights
        info = self._assembly.ports[source].info
        if info.unit not in ("", "1", "N"):
            return info.name, info.unit
        return info.name if source in self._smooth and info.unit != "N" else "", ""

    def sources_of(self, slots: Iterable[int]) -> set[int]:
        return {source for slot in slots for source in sum_at(self._sums, slot).weights}

    def made_of(self, slot: int) -> Sum:
        return sum_at(self._forwards, slot)

    @cached_property
    def _forwards(self) -> dict[int, Sum]:
        """A port that a script or a fault may change is more than its wire."""
        wires = (it for it in self._assembly.wires if it.sink not in self._faulted)
        return sums_of(it for it in wires if not self._is_commanded(it.sink))

    def muted(self, slots: Iterable[int]) -> str:
        assembly = self._assembly
        prims = {assembly.ports[slot].info.prim for slot in slots}
        for sink in (it.sink for it in assembly.wires if not (it.factor or self._is_commanded(it.sink))):
            if not prims.isdisjoint({assembly.ports[sink].info.prim, *downstream(assembly, slots=[sink])}):
                return f"the wire into {assembly.ports[sink].info.name} has a factor of 0"
        return ""

    @cached_property
    def continuous(self) -> frozenset[int]:
        """The outputs that move between their samples. Those of a sampled program hold, by design."""
        return self._of_bodies.union(slot for slot, placed in self._models.items() if not _is_sampled(placed))

    def port(self, slot: int) -> PortFacts:
        return self._ports(slot)

    def lateness(self, name: str, source: str) -> float:
        if name in (ACQUIRED, LOST):
            return self._look
        return float(is_touch(name) or name == JOINT_BROKEN or self.is_polled(name, source))

    def why_silent(self, name: str, source: str) -> str:
        if is_touch(name):
            why = self._touching.why_no_touch(source, of_zone=name not in zone_events(""))
            return why or self._touching.why_buried(self._zones(EventName(name, source)))
        own = {key[1]: each for key, each in self.triggers.items() if key[0] == name and source in ("", key[1])}
        sources = sorted({slot for each in own.values() for trigger in each for slot in trigger.sources})
        is_alone = source or own.keys() >= self._assembly.raisable.get(name, frozenset())
        if is_alone and sources and all(map(self._is_unwritten, sources)):
            return f"nothing writes {self._assembly.ports[sources[0]].info.name}"
        return self._placeholder(sources) if is_alone else ""

    def _zones(self, name: EventName) -> list[Collider]:
        zones = (it for it in self._assembly.mission.mechanics.colliders if it.zone)
        return [it for it in zones if any(name.names(each, it.path) for each in zone_events(it.zone))]

    def _moving(self, name: EventName) -> set[str]:
        """The bodies that could raise a zone's or a collision's event."""
        bodies = {it.path for it in self._assembly.mission.mechanics.bodies} if is_touch(name.name) else set()
        return bodies & {name.source} or bodies

    def movers(self, name: EventName) -> list[int]:
        return [self._assembly.physics_slots[body, "out", "speed"] for body in sorted(self._moving(name))]

    def untouched(self, name: EventName, end: float) -> str:
        crossed = self.observed.tracks.crossed
        for zone in (it.path for it in self._zones(name) if it.path in crossed and name.name.startswith("enter:")):
            if (tick := crossed[zone][0]) <= end:
                what = f"{crossed[zone][1]} rolled into {zone} at {tick * self._tick_s:.4g} s"
                return f"{what}, and a raycast wheel raises no event; make the zone tall enough to meet the hull"
        bodies, vehicles = self._moving(name), {it.path: it for it in self._assembly.mission.mechanics.vehicles}
        for traction in (it for it in self.observed.tractions if it.path in bodies):
            # One vehicle may well stay parked while something else moves.
            read = set(self.movers(name)) if bodies <= vehicles[traction.path].bodies else set()
            if why := traction.doubt(read, end) or traction.fall(read, end, end):
                return why
        return ""

    def follows(self, name: str) -> str:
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
        outputs = self.continuous - self._of_bodies
        models = (it for it in assembly.flow.steppers if not it.is_physics)
        driven = {
            slot for it in models if not all(map(self._is_constant, self.sources_of(it.inputs))) for slot in it.outputs
        }
        read = self.sources_of(slot for stepper in assembly.flow.steppers for slot in stepper.inputs)
        commands = sorted(slot for slot in read if assembly.ports[slot].writable and self._is_commanded(slot))
        jumps = Jumps(outputs, driven, commands)
        self._resolution = Resolution(assembly, jumps, self.sources_of, self._sampled, self._smooth | self._of_bodies)
        return jumps

    def unresolved(self, reliance: Reliance) -> str:
        sources = self.sources_of(reliance.slots)
        for slot in sources:
            port = self._assembly.ports[slot]
            # A flag that stays down says something. A quantity that a script was to note down does not.
            is_note = port.owner == "prim" and not port.initial and port.info.unit not in ("", "1")
            if is_note and self._is_commanded(slot) and slot not in self.observed.at(max(reliance.ends)).written:
                return f"no script ever wrote {port.info.name}; lengthen the case"
        bodies = {prim for slot in sources for prim in self._mechanisms.get(slot, ())}
        for traction in (it for it in self.observed.tractions if it.path in bodies):
            if why := traction.doubt(sources | reliance.slots, max(reliance.ends)):
                return why
        if not self._resolution:
            return ""
        inputs = {slot for stage in self.stages_behind(sources) for slot in stage.inputs}
        late = self._resolution.late_command(inputs, max(reliance.ends))
        return late or self._resolution.doubt(reliance, self._named if reliance.is_polled else ())

    def glitch(self, slots: Iterable[int], tick: float) -> str:
        return self._resolution.glitch(slots, tick) if self._resolution else ""

    def setbacks(self) -> Iterator[Setback]:
        """A script that names a failure's event, and acts on it, deals with it."""
        conduct = self.observed.conduct
        handled = self.heard & (conduct.answered | conduct.heard)
        unheard = ((what, it) for what, it in conduct.failures.items() if handled.isdisjoint(it.events))
        return (Setback(it.tick, what, it.events, JOINT_BROKEN in it.events) for what, it in unheard)

    def unfinished(self, end: float) -> str:
        return self.observed.at(end).unfinished

    def untested(self, slots: Sequence[int], end: float, *, skipped: bool = False) -> str:
        found = (it for it in self.observed.at(end).undriven if it.is_skipped == skipped)
        return next(filter(None, (untested(self._assembly, it, slots) for it in found)), "")

    def invalid(self, slots: Iterable[int], events: Iterable[EventName], tick: float) -> str:
        assembly = self._assembly
        prims = {assembly.ports[slot].info.prim for slot in slots}
        for name in events:
            prims.update([name.source] if name.source else assembly.raisable.get(name.name, ()))
            prims.update(it.path for it in assembly.mission.events if name.names(it.name, it.source))
        return self.observed.broken_assert(prims, tick) or self.observed.missed_start(prims, tick)

    def fallen(self, slots: Iterable[int], tick: float, end: float) -> str:
        sources = self.sources_of(slots)
        bodies = {prim for slot in sources for prim in self._mechanisms.get(slot, ())}
        found = (it.fall(sources, tick, end) for it in self.observed.tractions if it.path in bodies)
        return next(filter(None, found), "")

    def cut_short(self, slots: Sequence[int], end: float) -> str:
        return next(filter(None, (cut_short(self._assembly, it, slots) for it in self.observed.at(end).pending)), "")

    def unloaded(self, slots: Iterable[int]) -> str:
        assembly, sources = self._assembly, self.sources_of(slots)
        behind = sources.union(*(stage.inputs for stage in self.stages_behind(sources)))
        prims = {assembly.ports[slot].info.prim for slot in behind if slot in self._models}
        for pair in self._lost_loads if prims else ():
            sink, source = (assembly.ports[slot].info for slot in pair)
            if sink.prim in prims:
                return f"nothing writes {sink.name}, though the scene computes {source.name}"
        return ""

    @cached_property
    def _lost_loads(self) -> list[tuple[int, int]]:
        return list(lost_loads(self._assembly, self._is_commanded))

    def unfed(self, slots: Iterable[int], end: float) -> str:
        sources = sorted(self.sources_of(slots))
        written = self.observed.at(end).written if self.observed.ends else range(len(self._assembly.ports))
        if not sources or not all(it in self._models and it in self._smooth for it in sources):
            return ""
        ports, steppers = self._assembly.ports, {it.path: it for it in self._assembly.flow.steppers}
        pending, seen, idle = list(sources), set(sources), []
        for slot in pending:
            if placed := self._models.get(slot):
                fresh = self.sources_of(steppers[placed.model.program.path].inputs) - seen
                seen |= fresh
                pending += sorted(fresh)
            elif not (self._is_constant(slot) or (ports[slot].writable and slot not in written)):
                return ""
            elif ports[slot].writable and not (ports[slot].driven or ports[slot].initial):
                idle.append(ports[slot].info.name)
        return f"{ports[sources[0]].info.name} never moved, and nothing writes {idle[0]}" if idle else ""

    def unassigned(self, slots: Iterable[int], tick: float) -> str:
        for slot in sorted(self.sources_of(slots)):
            if latch := self._idle_latch(slot, tick, MOST_STAGES):
                name, at = self._assembly.ports[slot].info.name, place(latch.at)
                return f"{name} is only a start value, since no `when` had yet assigned {latch.name} ({at})"
        return ""

    def _idle_latch(self, slot: int, tick: float, depth: int) -> Named | None:
        """A latch that had not fired by that tick, if the output is computed from latches alone."""
        if not (placed := self._models.get(slot)):
            return None
        if latches := self.observed.latches(slot):
            shown = tick - tick % self._period(slot) if _is_sampled(placed) else tick
            return next((latch for latch, time in latches if time > shown * self._tick_s), None)
        motions, stage = placed.model.definition.motions.items(), self.port(slot).stage
        if not (depth and stage and any(placed.slots[name] == slot and it == "held" for name, it in motions)):
            return None
        behind = (self._idle_latch(source, tick, depth - 1) for source in stage.inputs)
        first = next(behind, None)
        return first if first and all(behind) else None

    def readings(self) -> Iterator[PulseRoute]:
        """Each way in which a reader could miss a pulse."""
        assembly = self._assembly
        steppers = (stepper for stepper in assembly.flow.steppers if stepper.path not in self._sampled)
        readers = {slot: stepper for stepper in steppers for slot in stepper.inputs if slot in self._sums}
        for slot, reader in readers.items():
            for source in self.sources_of([slot]):
                own = self._period(source)
                # A body's place and speed are smooth, and its substep is finer too.
                is_smooth = source in self._of_bodies and not self._name(source).startswith(_PULSING)
                if (source in self.continuous and not is_smooth) or own < reader.period:
                    yield PulseRoute(slot, source, max(own, reader.period), reader.path)
                if self._is_speed(source) and not reader.is_physics:
                    yield PulseRoute(slot, source, reader.period, reader.path, is_speed=True)
        for slot in self._named:
            for source in self.sources_of([slot]) & self.continuous - self._of_bodies:
                yield PulseRoute(slot, source, self._period(source), "")
            if self._is_speed(slot):
                yield PulseRoute(slot, slot, 1, "", is_speed=True)

    def courses_of_models(self) -> dict[int, InputCourse]:
        steppers = (it for it in self._assembly.flow.steppers if it.path not in self._sampled)
        found = (self._course(slot) for stepper in steppers for slot in stepper.inputs if slot in self._sums)
        return {course.slot: course for course in found if course}

    def courses_of_scripts(self) -> list[InputCourse]:
        ports = self._assembly.ports
        read = (slot for slot in sorted(self._named) if not (ports[slot].writable and self._is_commanded(slot)))
        return [course for course in map(self._course, read) if course]

    def _course(self, slot: int) -> InputCourse | None:
        """None for a port that never moves, or that holds by design."""
        sources = [it for it in self.sources_of([slot]) if not self._is_constant(it)]
        if not sources or any(it in self._models and it not in self.continuous for it in sources):
            return None
        return InputCourse(slot, math.lcm(*map(self._period, sources)), self._smooth.issuperset(sources))

    def _port(self, slot: int) -> PortFacts:
        sources = self.sources_of([slot])
        flags = (self._hit_flag(source) for source in sources)
        return PortFacts(
            continuous=not self.continuous.isdisjoint(sources),
            lateness=0.0 if self._of_environment.isdisjoint(sources) else self._look,
            bodies=frozenset().union(*(self._mechanisms.get(source, ()) for source in sources)),
            first_sample=max((self._period(it) for it in sources - self.continuous if it in self._models), default=0),
            starts_blank=any(it in self._of_bodies and self._name(it).startswith(_PULSING) for it in sources),
            stillness=stills[0] if all(stills := [self._stillness(it) for it in sorted(sources)]) else "",
            is_contact=slot in self._of_bodies and self._name(slot) in _CONTACTS,
            is_shifted=self._assembly.ports[slot].is_shifted,
            is_level=self._assembly.ports[slot].holds_level,
            is_size=self._is_size(slot),
            valid=next((flag for flag in flags if flag is not None), None),
            placeholder=self._placeholder(sources),
            unwritten=all(map(self._is_unwritten, sources)),
            has_default=self._assembly.ports[slot].initial != 0 and self._is_model_input(slot),
            stage=self._stage(self._models[slot]) if slot in self._models else None,
        )

    def _is_model_input(self, slot: int) -> bool:
        return any(slot in it.inputs for it in self._assembly.flow.steppers if not it.is_physics)

    def _placeholder(self, sources: Iterable[int]) -> str:
        return next((self._placeholders[it] for it in sorted(sources) if it in self._placeholders), "")

    @cached_property
    def _placeholders(self) -> dict[int, str]:
        """Why each port that the scene cannot compute means nothing, and so each output of a model behind one."""
        slots = self._assembly.physics_slots
        found = {
            slots[prim, "out", name]: f"{prim}.{name} is a placeholder, since {why}"
            for prim, name, why in placeholders(self._assembly.mission)
        }
        models, pending = [it for it in self._assembly.flow.steppers if not it.is_physics], list(found)
        readers = defaultdict(list)
        for stepper in models if found else ():
            for source in self.sources_of(stepper.inputs):
                readers[source].append(stepper)
        for source in pending:
            for slot in (slot for stepper in readers[source] for slot in stepper.outputs if slot not in found):
                found[slot] = found[source]
                pending.append(slot)
        return found

    def _stillness(self, slot: int) -> str:
        if slot not in self._of_bodies:
            return ""
        mechanics, prim = self._assembly.mission.mechanics, self._assembly.ports[slot].info.prim
        if mechanics.planar and self._name(slot) in _OUT_OF_PLANE:
            return "in a planar scene; measure X, Y or roll, or make the scene 3D"
        body = next((it for it in mechanics.bodies if it.kinematic and it.path == prim), None)
        if body and self._is_speed(slot) and not any((*body.velocity, *body.angular_velocity)):
            places = (self._assembly.physics_slots[prim, "in", name] for name in axes("position"))
            if not any(self._assembly.ports[it].driven or self._is_commanded(it) for it in places):
                return "on a kinematic body that nothing moves; remove physics:kinematicEnabled"
        return ""

    def _stage(self, placed: Placed) -> TriggerStage:
        stepper = next(it for it in self._assembly.flow.steppers if it.path == placed.model.program.path)
        sources = (it for it in self.sources_of(stepper.inputs) if not self._is_constant(it))
        return TriggerStage(stepper.period, tuple(sorted(sources)))

    def _name(self, slot: int) -> str:
        return self._assembly.ports[slot].info.name.partition(".")[2]

    def _is_speed(self, slot: int) -> bool:
        return slot in self._of_bodies and self._name(slot) in _SPEEDS

    def _is_size(self, slot: int) -> bool:
        made = self.made_of(slot)
        sizes = (by > 0 and self._is_speed(it) and self._name(it) == "speed" for it, by in made.weights.items())
        return made.offset >= 0 and all(sizes)

    def _period(self, slot: int) -> int:
        return self._assembly.ports[slot].info.period

    def _hit_flag(self, slot: int) -> int | None:
        prim, _, name = self._assembly.ports[slot].info.name.partition(".")
        return self._assembly.physics_slots.get((prim, "out", "ray_hit_valid")) if name in _OF_A_HIT else None

    def _is_constant(self, slot: int) -> bool:
        port = self._assembly.ports[slot]
        return port.owner == "parameter" or (port.writable and not self._is_commanded(slot))

    def _is_commanded(self, slot: int) -> bool:
        assembly = self._assembly
        prim, _, name = assembly.ports[slot].info.name.partition(".")
        controls = (it.controls for it in assembly.mission.mechanics.vehicles if it.path == prim)
        name = name.rpartition(":")[2]
        is_named = not {name, f"inputs:{name}", f"outputs:{name}"}.isdisjoint(assembly.scripts.written)
        return is_named or (bool(assembly.mission.routes.by_vessel) and any(name in each for each in controls))

    def _is_unwritten(self, slot: int) -> bool:
        port = self._assembly.ports[slot]
        if slot in self._of_bodies and self._name(slot) in _CONTACTS:
            return not self._touching.can_touch(port.info.prim)
        has_value = port.driven or (port.owner == "physics" and port.initial != 0)
        return port.writable and not has_value and not self._is_commanded(slot)

    @cached_property
    def _named(self) -> set[int]:
        """The ports that a script may read."""
        return {slot for (_, _, name), slot in self._assembly.names.items() if name in self._assembly.scripts.strings}

    @cached_property
    def _sampled(self) -> set[str]:
        return {placed.model.program.path for placed in self._assembly.models if _is_sampled(placed)}

    @cached_property
    def _models(self) -> dict[int, Placed]:
        """By the slot of each output."""
        ports, models = self._assembly.ports, self._assembly.models
        return {slot: it for it in models for slot in it.slots.values() if ports[slot].info.direction == "out"}

    @cached_property
    def _of_bodies(self) -> frozenset[int]:
        mechanics, slots = self._assembly.mission.mechanics, self._assembly.physics_slots
        ports = (*physics_ports(mechanics), *vehicle_ports(mechanics)) if mechanics.bodies else ()
        return frozenset(slots[port.prim, "out", port.name] for port in ports if port.direction == "out")

    @cached_property
    def _smooth(self) -> frozenset[int]:
        """The outputs that cannot jump."""
        found = {slot for slot in self._of_bodies if self._name(slot).startswith(_PLACES)}
        for placed in self._assembly.models:
            motions = placed.model.definition.motions.items()
            found.update(placed.slots[name] for name, motion in motions if motion == "continuous")
        return frozenset(found)

    @cached_property
    def _of_environment(self) -> frozenset[int]:
        slots = self._assembly.physics_slots
        return frozenset(slots[it.prim, it.direction, it.name] for it in environment_ports(self._assembly.mission))

    @cached_property
    def _mechanisms(self) -> dict[int, frozenset[str]]:
        """The prims behind each output of a body, and of a model that reads one."""
        flow = self._assembly.flow
        found = {slot: flow.producer[slot].prims for slot in self._of_bodies if slot in flow.producer}
        for stepper in (it for it in flow.steppers if not it.is_physics):
            if prims := frozenset[str]().union(*(found.get(slot, ()) for slot in self.sources_of(stepper.inputs))):
                found |= dict.fromkeys(stepper.outputs, prims)
        return found

    @cached_property
    def _timed(self) -> set[str]:
        """The prims whose scripts all act by the clock alone, at whole ticks."""
        assembly, owners = self._assembly, defaultdict(list)
        for program, scripts in assembly.scripts.parsed.items():
            owners[program.owner].append(_keeps_time(scripts, self._tick_s))
        driven = {vehicle.path for vehicle in assembly.mission.mechanics.vehicles}
        return {owner for owner, keeps in owners.items() if all(keeps) and owner not in driven}


def _is_sampled(placed: Placed) -> bool:
    model = placed.model
    return model.network.network.sampled if model.network else model.program.sampled


def _keeps_time(scripts: Sequence[rhai.ParsedScript], tick_s: float) -> bool:
    own = {name for script in scripts for name, _ in script.functions}
    calls = [call for script in scripts for call in script.calls if call.name not in own]
    waits = [argument(call, 0) for call in calls if call.name == "wait"]
    is_whole = all(isinstance(it, int | float) and math.isclose(it, ticks_in(it, tick_s) * tick_s) for it in waits)
    return is_whole and own.isdisjoint(("on_event", "on_tick")) and all(call.name in _BY_THE_CLOCK for call in calls)
