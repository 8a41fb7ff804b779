"""Follows a measured value back through wires, models and scripts, to see whether it came from anywhere."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property

from luncosim_runtime.environment.obstacles import is_buried
from luncosim_runtime.physics.blocked_rays import joined_to
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.policy.events import is_touch, tested_zones, zone_events
from luncosim_runtime.policy.usage import walk
from luncosim_runtime.preflight import Placed
from luncosim_runtime.preflight.access import Access
from luncosim_runtime.preflight.sums import adds
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.run.approaches import approach
from luncosim_runtime.run.caps import POSITIONS, Caps
from luncosim_runtime.run.extremes import COMMANDS, FEW
from luncosim_runtime.run.locks import Locks
from luncosim_runtime.run.observed import Observed
from luncosim_runtime.run.port_facts import PortDescriber
from luncosim_runtime.run.port_graph import CONTACTS, PortGraph
from luncosim_runtime.run.unheeded import Unheeded
from luncosim_runtime.run.unwired import are_alike
from luncosim_runtime.scene.groups import Groups
from luncosim_runtime.scene.mechanics import Joint
from luncosim_runtime.verification.causes import COLLISION
from luncosim_runtime.verification.facts import Look
from luncosim_runtime.verification.measures import EventName

_OF_MOTION = ("m", "rad", "m/s", "rad/s", "m/s2")
_RELAY_S = 1.0
_STEADY = 0.01  # m: a reading that moves less is still
_TRAVEL = 0.1  # m
_PLAINLY = 2  # times a gauge's reading, or its stroke
_ROUNDED = 1 + 1e-6  # a limit may be a `float`

_Contact = tuple[int, str, Collection[str]]  # the `contact_force` of a prim, its path and its mechanism


class Origins(Caps):
    def __init__(self, graph: PortGraph, describer: PortDescriber, observed: Observed) -> None:
        super().__init__(graph, observed)
        self._describer = describer
        self._unheeded = Unheeded(graph, observed.extremes)

    def unfed(self, slots: Iterable[int], end: float, *, is_still: bool) -> str:
        """A script that could write it and did not may be a contingency, if things moved without it."""
        graph, ports, slots = self._graph, self._ports, list(slots)
        written = self._observed.at(end).written
        is_still = is_still and graph.sources_of(slots) <= graph.smooth
        for output in (it for it in self._behind(slots) if it in graph.models):
            inputs = self.inputs_of(output)
            for slot in (it for it in inputs if not (ports[it].driven or ports[it].initial or it in written)):
                is_spare = any(ports[it].driven and are_alike(self._assembly, it, slot) for it in inputs)
                is_spare = is_spare or self._is_optional(graph.models[output], slot)
                if ports[slot].writable and not is_spare and (is_still or not graph.is_commanded(slot)):
                    what = f"so {self._name(output)} was computed from its default of 0"
                    if graph.is_commanded(slot):
                        fix = "judge it after the script has set it, or give it a value"
                        return f"no script had set {self._name(slot)} by {self._time(end)}, {what}; {fix}"
                    return f"nothing writes {self._name(slot)}, {what}; wire it, or give it a value"
        return ""

    def _is_optional(self, placed: Placed, slot: int) -> bool:
        """A default of 0 that the model states, for a term beside one that it has of its own."""
        definition = placed.model.definition
        own = (it for it in definition.extras if placed.slots.get(it) == slot)
        return adds(self._ports[slot].info.unit) and any(definition.variables[it].default == 0 for it in own)

    def unexercised(self, slots: Iterable[int], end: float) -> str:
        graph, extremes = self._graph, self._observed.extremes
        pending = sorted(measured := graph.sources_of(slots))
        for slot in pending:
            if slot in graph.models:
                behind = graph.sources_of(self.inputs_of(slot))
                pending += sorted(it for it in behind.difference(pending) if self._is_idle_quantity(it, end))
            if (
                (slot in measured or slot not in graph.models)
                and not extremes.has_moved(slot, end)
                and not self._may_rest(slot, end)
            ):
                is_late = math.isfinite(extremes.moved_at[slot])
                what = f"left 0 only after the last reading, at {self._time(end)}" if is_late else "never left 0"
                return f"{self._name(slot)} {what}, so its limit was not put to the test"
        return ""

    def _is_idle_quantity(self, slot: int, end: float) -> bool:
        return self._observed.extremes.is_zero(slot, end) and self._ports[slot].info.unit not in ("", "1")

    def _may_rest(self, slot: int, end: float) -> bool:
        """The sound reasons for a quantity to stay at 0."""
        graph, port = self._graph, self._ports[slot]
        if port.writable or port.owner == "parameter" or slot in graph.of_environment:
            return True  # it was given that value, or the sky did. One that nothing writes cannot be measured
        if placed := graph.models.get(slot):  # its equations chose 0, from what it was given or from what moved
            is_given = self.inputs_of(slot) or placed.model.parameters
            return bool(is_given) or any(self._observed.extremes.has_moved(it, end) for it in placed.slots.values())
        prim, mechanics = port.info.prim, self._mechanics
        is_free = prim in mechanics.carriers or prim in {it.path for it in mechanics.joints} | {
            it.path for it in mechanics.mounts
        }
        commands = [command for body, command, _, _ in self._commands if body == prim]
        is_forgotten = bool(commands) and all(map(graph.is_unwritten, commands))
        return is_free and port.info.unit in _OF_MOTION and not is_forgotten

    def unmet(self, slots: Collection[int], end: float) -> str:
        for slot in (it for it in self._behind(slots) if self._describer.hit_flag(it) is not None):
            if self._is_still_ray(slot, end) and self._shows(slots, slot):
                for body in (it for it in self._mechanics.carriers if self._has_moved(it, end)):
                    prim = self._ports[slot].info.prim
                    return f"no body carries {prim}, and its reading never changed while {body} moved"
        return self._awaited(self._shocks(slots), end)

    def unlanded(self, slots: Collection[int], end: float, *, is_last: bool) -> str:
        return self._awaited(self._contacts(slots, self._graph.is_of_motion if is_last else self._graph.is_speed), end)

    def under_way(self, slots: Collection[int], end: float, *, is_turning: bool) -> str:
        """What is driven goes on for as long as it is, so only a peak in sight shows that its case is too short."""
        graph, joints = self._graph, {it.path for it in self._mechanics.joints}
        sources = {source for slot in slots for source in graph.passed_on(slot).weights}
        for slot in sorted(sources) if sources <= graph.of_bodies else ():
            prim, stepper = self._ports[slot].info.prim, self._assembly.flow.producer.get(slot)
            if is_turning:
                return f"the case ended before {self._name(slot)} had peaked"
            if not stepper or any(self._drives(it, end) for it in stepper.inputs):
                continue
            if prim in joints:
                return f"the case ended during a swing or a stroke of {prim}"
            motions = self._observed.at(end).motions
            if graph.is_of_motion(slot) and approach(graph, prim, stepper.prims, motions):
                return f"the case ended with {prim} in flight"
        return ""

    def _drives(self, slot: int, end: float) -> bool:
        """Of an input of a mechanism: a load, or anything that a model or a script gives."""
        is_load = self._ports[slot].info.unit in ("N", "N.m") and not self.was_zero(slot, end)
        return is_load or not all(map(self._graph.is_constant, self._graph.sources_of([slot])))

    def _awaited(self, contacts: Iterable[_Contact], end: float) -> str:
        motions, is_zero = self._observed.at(end).motions, self._observed.extremes.is_zero
        whys = (
            approach(self._graph, prim, its, motions) or self._unheeded.unsolid_ground(prim, its, end)
            for at, prim, its in contacts
            if is_zero(at, end)
        )
        return next(filter(None, whys), "")

    def _shocks(self, slots: Collection[int]) -> Iterator[_Contact]:
        name = self._graph.name
        return self._contacts(slots, lambda it: name(it) == "contact_force" or self._ports[it].info.unit == "m/s2")

    def _contacts(self, slots: Collection[int], is_wanted: Callable[[int], bool]) -> Iterator[_Contact]:
        """Of each prim that has a wanted port which they show."""
        graph = self._graph
        for slot in (it for it in self._behind(slots) if it in graph.of_bodies):
            prim = self._ports[slot].info.prim
            contact = self._assembly.physics_slots.get((prim, "out", "contact_force"))
            if is_wanted(slot) and contact is not None and self._shows(slots, slot):
                yield contact, prim, graph.mechanisms.get(slot, ())

    def _shows(self, slots: Collection[int], source: int) -> bool:
        """Whether one of them is that port, or a quantity of its kind."""
        return source in self._graph.sources_of(slots) or any(are_alike(self._assembly, it, source) for it in slots)

    def void(self, slots: Collection[int], events: Iterable[EventName], since: float, until: float) -> str:
        """A reader that also takes a reading's flag is trusted with it. One with a memory keeps what it once read."""
        graph = self._graph
        own, names = frozenset(graph.sources_of(slots)), {it.name for it in events}
        tests = self._parted, self._left_behind, self._blocked, self._buried
        direct = (test(slot, until) for slot in sorted(own) for test in tests)
        if (
            why := next(filter(None, direct), "")
            or self._held_apart(own, until)
            or self._locked(slots)
            or self._capped(own)
        ):
            return why
        if why := self._observed.passages.first({it[1] for it in self._shocks(slots)}, until, inner=False):
            return why
        if why := next(filter(None, (self._unfelt(it, since, until) for it in sorted(own))), ""):
            return why
        if why := self._observed.passages.unstopped(self.moving(own, names), until):
            return why
        readers = [(*it, since) for slot in sorted(own) for it in self._readers(slot)]
        readers += [(path, read, True, since) for path, texts, read in self._scripts if texts & names]
        seen = set(readers)
        for path, read, remembers, start in readers:
            start = 0.0 if remembers else start
            if why := self.unheard(path, until):
                return why
            heard = (it for its, texts, _ in self._scripts if its == path for it in texts)
            if why := self._observed.passages.unstopped(self.moving(read, heard), until):
                return why
            for slot in sorted(read):
                why = self._describer.placeholder([slot]) or self._parted(slot, until) or self._left_behind(slot, until)
                why = why or self._blocked(slot, until)
                if why := why or self._missed(path, slot, read | own, start, until) or self._unfelt(slot, start, until):
                    return why
                fresh = [(*it, start) for it in self._readers(slot) if (*it, start) not in seen]
                seen.update(fresh)
                readers += fresh
        return ""

    def feeling(self, slots: Iterable[int]) -> set[str]:
        """The prims whose contact or acceleration leads to those."""
        graph, ports = self._graph, self._ports
        own = graph.of_bodies.intersection(self._behind(slots))
        return {ports[it].info.prim for it in own if graph.name(it) in CONTACTS or ports[it].info.unit == "m/s2"}

    def moving(self, slots: Iterable[int], events: Iterable[str]) -> frozenset[str]:
        """The bodies whose motion leads to those ports, or may raise one of those events."""
        graph, mechanics = self._graph, self._mechanics
        if any(map(is_touch, events)):
            return frozenset(it.path for it in mechanics.bodies)
        own = graph.of_bodies.intersection(self._behind(slots))
        moved = (it for it in own if graph.is_of_motion(it) or self._ports[it].info.unit in _OF_MOTION)
        return frozenset[str]().union(*(graph.mechanisms.get(it, ()) for it in moved))

    def unoccupied(self, event: str, end: float) -> str:
        """Of a zone's exit: the body that travelled outside it, while all that was in it lay still."""
        entities, inside = self._assembly.mission.entities, self._observed.extremes.inside
        enter = zone_events(event.removeprefix("exit:"))[0] if event.startswith("exit:") else ""
        bodies = [it for it in self._mechanics.carriers if it in entities]
        held = [it for it in bodies if (enter, entities[it].id) in inside]
        if not held or any(map(self._has_travelled, held)):
            return ""
        for body in (it for it in bodies if self._has_travelled(it) and self._has_moved(it, end)):
            what = f"only {held[0]}, which lay still, was in the zone, so {event} says nothing of {body}"
            return f"{what}; start that inside the zone, or measure the position of {held[0]}"
        return ""

    def _has_travelled(self, body: str) -> bool:
        """Settling is no travel."""
        extremes, slots = (
            self._observed.extremes,
            (self._assembly.physics_slots[body, "out", it] for it in axes("position")),
        )
        return any(extremes.high[it] - extremes.low[it] > _TRAVEL for it in slots)

    def _unfelt(self, slot: int, since: float, until: float) -> str:
        """Of a port of contact that showed no touch. A value at an event is read just before the touch."""
        if slot not in self._graph.of_bodies or self._graph.name(slot) not in CONTACTS:
            return ""
        prim, passages = self._ports[slot].info.prim, self._observed.passages
        if (touched := passages.first_touch(prim)) > until + 2:
            return passages.first([prim], until)
        return passages.first([prim], until, since, inner=False) if touched < since else ""

    def unheard(self, script: str, until: float) -> str:
        """Of a script that listens for collisions: one that could raise no event."""
        if not any(path == script and COLLISION in texts for path, texts, _ in self._scripts):
            return ""
        passages, bodies = self._observed.passages, [it.path for it in self._mechanics.bodies]
        return passages.first(bodies, until, inner=all(passages.first_touch(it) > until for it in bodies))

    def unentered(self, end: float, *, event: str = "", script: str = "") -> str:
        """Of that script, or one that names that event: a zone whose exit alone it awaits, and that nothing was in."""
        parsed = {it.path: own for it, own in self._assembly.scripts.parsed.items()}
        for path, texts, _ in (it for it in self._scripts if it[0] == script or event in it[1] - {""}):
            heard = texts.union(name for it in parsed[path] for names, _ in tested_zones(it) for name in names)
            for enter, leave in (zone_events(it.zone) for it in self._mechanics.colliders if it.zone):
                if leave in heard and enter not in heard and self._observed.extremes.entered.get(enter, math.inf) > end:
                    return f"{path} awaits {leave}, which could not come, since {enter} never did"
                if leave in heard and enter not in heard and (why := self.unoccupied(leave, end)):
                    return why
        return ""

    def _missed(self, reader: str, slot: int, taken: Collection[int], since: float, until: float) -> str:
        flag = self._describer.hit_flag(slot)
        if flag is None or flag in taken:
            return ""
        first, last = self._observed.extremes.down.get(flag, (math.inf, 0))
        if first > until or last < since - 1:
            return ""
        what = f"{reader} took {self._name(slot)} at {self._time(max(first, since))}, when it had found nothing"
        return f"{what}; have it read {self._name(flag)} too, or measure 'while' that"

    def _parted(self, slot: int, until: float) -> str:
        """A case that expects a joint to break may measure the force that broke it."""
        joint, broken = self._ports[slot].info.prim, self._observed.extremes.broken
        tick = (self._observed.detached() | ({} if self._graph.name(slot) == "force" else broken)).get(joint, math.inf)
        if slot not in self._graph.of_bodies or tick >= until:
            return ""
        what = f"{self._name(slot)} means nothing since the joint parted at {self._time(tick)}"
        return f"{what}; end the measure by then, or measure the body"

    def _held_apart(self, sources: Collection[int], until: float) -> str:
        graph, parted = self._graph, self._observed.parted(until)
        contacts = sorted(it for it in sources if it in graph.of_bodies and graph.name(it) in CONTACTS)
        whys = [graph.untouchable(it, parted) for it in contacts]
        return f"{self._name(contacts[0])} cannot leave 0: {whys[0]}" if whys and all(whys) else ""

    def _locked(self, slots: Collection[int]) -> str:
        """Only if that is all that they show. A joint that could break, or that was detached, was put to the test."""
        graph = self._graph
        leaves = [it for it in self._behind(slots) if it not in graph.models]
        joints = {it.path for it in self._mechanics.joints}
        if not (leaves and all(graph.is_of_motion(it) or self._ports[it].info.prim in joints for it in leaves)):
            return ""
        if not all(any(self._shows([slot], it) for it in leaves) for slot in slots):
            return ""
        locks = self._locks()
        whys = [locks.why_locked(self._ports[it].info.prim, graph.name(it)) for it in leaves]
        return whys[0] if all(whys) else ""

    def _locks(self) -> Locks:
        loose = {*self._observed.detached(), *(path for it in self._mechanics.vehicles for path in it.couplings)}
        return Locks(self._mechanics, loose, filter(self._describer.is_parked, self._mechanics.bodies))

    def unheeded(self, slots: Iterable[int]) -> str:
        sources = self._graph.of_bodies.intersection(self._behind(slots))
        return next(filter(None, self._unheeded.doubts(sources, self._locks())), "") if sources else ""

    def foreign_contact(self, look: Look, end: float) -> str:
        """A body's motion at an event that only another body's touch raised."""
        graph, (name, *_), then = self._graph, look.events, min(end, look.last + 2)  # it is read just before the touch
        shown = (it for it in self._behind(look.slots) if it in graph.of_bodies and self._shows(look.slots, it))
        sources, felt = set(shown) if look.is_at_event else graph.sources_of(look.slots), self._behind(look.triggers)
        owner, own = (
            self._assembly.mission.entities.get(name.source),
            {it for slot in sources for it in graph.mechanisms.get(slot, ())},
        )
        is_at_event = look.is_at_event and not (owner and owner.body and owner.body not in own)  # unless it says whose
        if is_at_event and name.name == COLLISION:
            felt = [slot for (_, _, port), slot in self._assembly.physics_slots.items() if port == "contact"]
        elif is_at_event and not felt:  # a script may pass on a touch that it has just read
            read = self._behind(slot for _, texts, slots in self._scripts if name.name in texts for slot in slots)
            since = look.last - _RELAY_S / self._assembly.mission.tick_s
            felt = [it for it in read if self.was_zero(it, since)]
        is_asked = look.is_of_impact or (is_at_event and self._is_landing(sources, end))
        return self._unheeded.foreign_contact(sources, felt, then, is_asked=is_asked)

    def _is_landing(self, sources: Collection[int], end: float) -> bool:
        """Whether their body's own touch came later, or was still to come. A height asks about another's."""
        graph, motions = self._graph, self._observed.at(end).motions
        contacts = self._contacts(sources, lambda it: graph.is_of_motion(it) and graph.name(it) != "position_y")
        return any(
            self._unheeded.has_touched(its, end) or approach(self._graph, it, its, motions) for _, it, its in contacts
        )

    def _capped(self, sources: Collection[int]) -> str:
        """A cap brakes a body with no force that the design has."""
        extremes, slots = self._observed.extremes, self._assembly.physics_slots
        bodies = {self._ports[it].info.prim for it in sources if self._graph.is_of_motion(it)}
        for cap in (it for it in self._mechanics.speed_caps if it.body in bodies):
            for name, most in (("speed", cap.speed), *((it, cap.spin) for it in axes("angvel"))):
                slot = slots[cap.body, "out", name]
                if most and max(extremes.high[slot], -extremes.low[slot]) * _ROUNDED >= most:
                    return f"{self._name(slot)} was held to its cap of {most:g}; raise that physxRigidBody velocity"
        return ""

    def _left_behind(self, slot: int, until: float) -> str:
        """A fixed ray whose reading moved is watching something."""
        graph, info = self._graph, self._ports[slot].info
        is_of_sky = slot in graph.of_environment and info.prim in self._sky_sensors and info.unit != "m/s2"
        if is_of_sky or self._is_still_ray(slot, until):
            for body in (it for it in self._groups.beside(info.prim) if self._has_moved(it, until)):
                return f"no body carries {info.prim}, so it stayed behind when {body} moved; put it under that body"
        return ""

    def _blocked(self, slot: int, until: float) -> str:
        """A ray passes through its own body, but not through the rest of its mechanism.

        One that gauges a stroke has a reach to suit, or hides nothing that comes and goes by more than that stroke.
        """
        prim, mechanics, blocked = self._ports[slot].info.prim, self._mechanics, self._observed.blocked_rays
        if not (blocked and prim in blocked.parts and blocked.freed.get(prim, math.inf) > until):
            return ""
        ray, parts = next(it for it in mechanics.mounts if it.path == prim and it.kind == "ray"), blocked.parts[prim]
        bodies, parted = {it.body for it in mechanics.colliders if it.path in parts}, self._observed.parted(until)
        joints = [it for it in mechanics.joints if it.path not in parted]
        if not (self._has_moved(ray.body, until) and bodies.issubset(joined_to(ray.body, joints))):
            return ""
        if bodies.issubset(joined_to(ray.body, [it for it in joints if it.kind == "fixed"])):
            return f"{prim} only ever hit {parts[0]}, which is fixed to its own body; move the ray or aim it past"
        reading, extremes = self._assembly.physics_slots[prim, "out", "ray_distance"], self._observed.extremes
        least, most = blocked.hidden.get(prim, (0.0, 0.0))
        stroke = max(extremes.high[reading] - extremes.low[reading], _STEADY)
        if min(ray.limit, most) <= _PLAINLY * extremes.high[reading] or most - least <= _PLAINLY * stroke:
            return ""
        what = f"{prim} only ever hit {parts[0]}, which is jointed to its own body and hid what lay {most:.3g} m away"
        return f"{what}; aim the ray past it, or shorten its maxDistance if it gauges that part"

    def _buried(self, slot: int, until: float) -> str:
        mission, prim = self._assembly.mission, self._ports[slot].info.prim
        is_light = self._graph.name(slot) in ("sun_irradiance", "sun_visible") and prim in mission.surroundings.probes
        if is_light and self.was_zero(slot, until) and is_buried(mission, prim):
            return f"{prim} is under a plane or inside a collider, where no light can come; move it out"
        return ""

    def _is_still_ray(self, slot: int, until: float) -> bool:
        prim = self._ports[slot].info.prim
        reading = self._assembly.physics_slots.get((prim, "out", "ray_distance"))
        if reading is None or slot not in self._graph.of_bodies or self._assembly.mission.entities[prim].body:
            return False
        return not self._observed.extremes.has_moved(reading, until)

    def _has_moved(self, body: str, until: float) -> bool:
        slots = (self._assembly.physics_slots.get((body, "out", it)) for it in (*axes("position"), *axes("quat")))
        return any(self._observed.extremes.has_moved(it, until) for it in slots if it is not None)

    @cached_property
    def _sky_sensors(self) -> set[str]:
        surroundings = self._assembly.mission.surroundings
        here = (it for it in surroundings.probes if surroundings.place_of(it) == surroundings.site)
        return {*here, *(it.path for it in surroundings.radios if surroundings.place_of(it.path) == surroundings.site)}

    @cached_property
    def _groups(self) -> Groups:
        return Groups(self._assembly.mission.entities, self._mechanics.colliders)

    def _readers(self, slot: int) -> Iterator[tuple[str, frozenset[int], bool]]:
        """What computes a port: its path, the sources that it reads, and whether it may have a memory."""
        graph = self._graph
        if placed := graph.models.get(slot):
            definition, fed = placed.model.definition, graph.sources_of(self.inputs_of(slot))
            flags = graph.sources_of(self._inputs(placed)).intersection(map(self._describer.hit_flag, fed))
            remembers = definition.states or not definition.motions or "stepwise" in definition.motions.values()
            yield placed.model.program.path, frozenset(fed | flags), bool(remembers)
        elif self._ports[slot].writable and graph.is_commanded(slot):
            name = graph.name(slot).rpartition(":")[2]
            yield from ((path, read, True) for path, texts, read in self._scripts if name in texts)

    @cached_property
    def _scripts(self) -> list[tuple[str, set[str], frozenset[int]]]:
        """Each script's path, the names in it, and the sources of the ports that it may read."""
        assembly, access, found = self._assembly, Access(self._assembly.scripts), []
        for program, scripts in assembly.scripts.parsed.items():
            every = (node for it in scripts for node in walk(it.body, *it.definitions))
            literals = {it.value for it in every if isinstance(it, nodes.Literal) and isinstance(it.value, str)}
            texts = literals | {it.rpartition("puts:")[2] for it in literals}
            read = (slot for key, slot in assembly.names.items() if key[2] in texts and access.may_read(*key))
            found.append((program.path, texts, frozenset(self._graph.sources_of(read))))
        return found

    def was_zero(self, slot: int, end: float) -> bool:
        return self._observed.extremes.is_zero(slot, end)

    def clamped(self, slots: Iterable[int], end: float) -> str:
        """A command that a model computes, or that takes several values, may saturate by design, unless measured."""
        graph, extremes = self._graph, self._observed.extremes
        slots = list(slots)
        bodies = {prim for slot in graph.sources_of(slots) for prim in graph.mechanisms.get(slot, ())}
        if why := self._overdriven(slots):
            return why
        for body, slot, low, high in self._commands:
            values = [it for it, tick in extremes.levels[slot].items() if tick <= end]
            if body in bodies and len(values) <= FEW and graph.sources_of([slot]).isdisjoint(graph.models):
                for value in (it for it in sorted(values) if not low <= it <= high):
                    what = f"{self._name(slot)} was {value:g}, which acts as {min(max(value, low), high):g}"
                    return f"{what}; give it a value from {low:g} to {high:g}"
            if body in bodies and extremes.low[slot] < low == 0 and self._never_pushed(body):
                what = f"{self._name(slot)} went down to {extremes.low[slot]:g} and never above 0, so it never pushed"
                return f"{what}; a thruster cannot pull, so check the sign"
        return next(filter(None, (self._past_stops(it) for it in self._mechanics.joints if bodies & {*it.bodies})), "")

    def _overdriven(self, slots: Collection[int]) -> str:
        """A command, or what is wired to one, tells what was asked. That is what acted only within the range."""
        graph, extremes = self._graph, self._observed.extremes
        measured = [graph.sources_of([it]) for it in slots if it not in graph.of_bodies]
        for slot, low, high in self._ranges:
            if slot not in slots and graph.sources_of([slot]) not in measured:
                continue
            # A signed demand that is shared out to opposed thrusters asks one of them for less than nothing.
            is_shared = low == 0 and slot not in slots and len(self._commands) > 1
            for value in (extremes.high[slot], *([] if is_shared else [extremes.low[slot]])):
                acts = min(max(value, low), high)
                if math.isfinite(value) and not math.isclose(value, acts, rel_tol=1e-6, abs_tol=1e-9):
                    what = f"{self._name(slot)} was {value:g}, which acts as {acts:g}"
                    return f"{what}; keep it from {low:g} to {high:g}, or measure its effect"
        return ""

    @cached_property
    def _ranges(self) -> list[tuple[int, float, float]]:
        """Each command that physics holds to a range."""
        slots, mechanics = self._assembly.physics_slots, self._mechanics
        found = [it[1:] for it in self._commands]
        found += [(slots[it.path, "in", "ctrl"], *it.commands) for it in mechanics.actuators]
        found += [(slots[it.path, "in", "ctrl"], *it.motor.commands) for it in mechanics.mounts if it.motor]
        for vehicle in (it for it in mechanics.vehicles if it.wheels):
            keys = [(vehicle.path, name) for name in ("throttle", "steer") if vehicle.outputs]
            keys += [(it.path, name) for it in vehicle.wheels for name in ("drive", "steer")]
            keys += [(it.motor.path, "demand") for it in vehicle.wheels if it.motor]
            found += [(slots[prim, "in", name], -1.0, 1.0) for prim, name in keys if (prim, "in", name) in slots]
        for joint in (it for it in mechanics.joints if it.kind in POSITIONS):
            found.append(
                (slots[joint.path, "in", POSITIONS[joint.kind]], joint.freedoms[0].low, joint.freedoms[0].high)
            )
        return found

    def why_portless(self, prim: str) -> str:
        entity = self._assembly.mission.entities.get(prim)
        joints = {it.path for it in self._mechanics.joints}
        is_off = entity and entity.type in ("PhysicsRevoluteJoint", "PhysicsPrismaticJoint") and prim not in joints
        return "its physics:jointEnabled is false, so switch the joint on or measure a body" if is_off else ""

    def _past_stops(self, joint: Joint) -> str:
        """A target a little past a stop holds the hinge against it. One that is half a turn past is in other units."""
        extremes, slot = self._observed.extremes, self._assembly.physics_slots.get((joint.path, "in", "angle"))
        if slot is None or not self._graph.sources_of([slot]).isdisjoint(self._graph.models):
            return ""
        low, high = joint.freedoms[0].low, joint.freedoms[0].high
        for target in (it for it in (extremes.low[slot], extremes.high[slot]) if it):
            if not low - math.pi <= target <= high + math.pi:
                what = f"{joint.path} was sent to {target:g} rad, far past its stops at {low:.3g} and {high:.3g} rad"
                return f"{what}; give the angle in radians"
        return ""

    def _never_pushed(self, body: str) -> bool:
        """Of two opposed thrusters, one may well be asked for less than nothing."""
        extremes, own = self._observed.extremes, (it for it in self._commands if it[0] == body)
        return all(extremes.high[slot] <= 0 and max(extremes.low[slot], low) == 0 for _, slot, low, _ in own)

    @cached_property
    def _commands(self) -> list[tuple[str, int, float, float]]:
        """Each actuator's body, its command and the range of that."""
        slots, mounts = self._assembly.physics_slots, (it for it in self._mechanics.mounts if it.kind in COMMANDS)
        return [
            (it.body, slots[it.path, "in", COMMANDS[it.kind]], -most if it.kind == "torque" else 0.0, most)
            for it in mounts
            if (most := it.limit * _ROUNDED)
        ]

    def upright(self, slot: int) -> tuple[str, float, float] | None:
        info, name, extremes = self._ports[slot].info, self._graph.name(slot), self._observed.extremes
        up = self._assembly.physics_slots.get((info.prim, info.direction, f"{name[:-1]}y"))
        if up is None or not (self._assembly.mission.is_z_up and info.frame == "world" and name.endswith("_z")):
            return None
        return self._name(up), float(extremes.low[up]), float(extremes.high[up])

    def _behind(self, slots: Iterable[int]) -> list[int]:
        return self._graph.behind(slots, lambda it: self.inputs_of(it) if it in self._graph.models else ())

    def inputs_of(self, output: int) -> list[int]:
        """Those of its model that can change it."""
        placed = self._graph.models[output]
        definition, own = placed.model.definition, placed.slots
        idle = {own.get(name) for name in definition.unused}
        idle.update(own.get(name) for name, fed in definition.feeds.items() if output not in map(own.get, fed))
        return [it for it in self._inputs(placed) if it not in idle]

    def _inputs(self, placed: Placed) -> list[int]:
        return self._inputs_by_path[placed.model.program.path]

    @cached_property
    def _inputs_by_path(self) -> dict[str, list[int]]:
        return {it.path: list(it.inputs) for it in self._assembly.flow.steppers}

    def _time(self, tick: float) -> str:
        return f"{tick * self._assembly.mission.tick_s:.6g} s"
