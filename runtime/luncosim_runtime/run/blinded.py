"""A measure that an injected fault cuts off from the plant shows the fault, and not the mission."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from luncosim_runtime.cosim.failures import Failures
from luncosim_runtime.cosim.wires import Wire
from luncosim_runtime.preflight.access import Access
from luncosim_runtime.run.facts import AssemblyFacts
from luncosim_runtime.verification.facts import Trip
from luncosim_runtime.verification.measures import EventName, Measure


class Blinded:
    def __init__(self, facts: AssemblyFacts, failures: Failures) -> None:
        self._facts, self._failures, self._graph = facts, failures, facts.graph
        self._assembly, self._extremes = facts.graph.assembly, facts.observed.extremes
        self._broken = {wire: it for it in failures.began if it.fault.kind != "biased" for wire in it.wires}

    def doubts(self, measures: Sequence[Measure]) -> Iterator[str]:
        slots = self._assembly.slots_by_name
        ports = {it: [slots[name] for name in (*it.ports, *it.minus) if name in slots] for it in measures}
        read = {slot for own in ports.values() for slot in own}
        for slot in sorted(read):
            wires, failed = self._into(slot), {wire for it in self._failures.began for wire in it.wires}
            if wires and failed.issuperset(wires) and read.isdisjoint(it.source for it in wires):
                yield self._why(self._name(slot), wires[0])
        for measure, own in ports.items():
            # What is read once the wire is whole again is true.
            lasting = {it for it, by in self._broken.items() if measure.take != "last" or self._failures.lasts(by)}
            found = [(self._name(slot), wire) for slot in own for wire in self._hiding(slot, lasting)]
            if measure.event and not any(map(measure.event.matches, self._failures.answers)):
                found += ((str(measure.event), it) for it in self._silencing(measure.event, lasting))
            yield from (self._why(name, wire) for name, wire in found if read.isdisjoint(self._origins(wire)))

    def _why(self, name: str, wire: Wire) -> str:
        what = f"it measures {name}, where the fault hides the real value"
        return f"{what}; measure {self._name(wire.source)}, or an effect on the plant"

    def _hiding(self, slot: int, broken: Collection[Wire]) -> list[Wire]:
        """A flag that changed once the fault had begun is an answer to it."""
        extremes = self._extremes
        is_flag = self._graph.is_boolean(slot) or (
            self._unit(slot) in ("", "1") and {extremes.low[slot], extremes.high[slot]} <= {0, 1}
        )
        if not is_flag:
            return [it for it in self._cuts([slot], broken) if self._reports(slot, it)]
        if extremes.span(slot) and extremes.moved_at[slot] >= min(self._failures.began.values(), default=0):
            return []
        return self._behind_alarm([slot], self._facts.flag_trips(slot, is_up=bool(extremes.low[slot])), broken)

    def _silencing(self, name: EventName, broken: Collection[Wire]) -> list[Wire]:
        assembly = self._assembly
        prims = [it for it in assembly.mission.events if name.names(it.name, it.source)]
        triggers = [slot for it in prims if (slot := assembly.names.get((it.path, "in", "trigger"))) is not None]
        raisers = {name.source} if name.source else assembly.raisable.get(name.name, frozenset())
        scripts = [it.path for it in assembly.scripts.parsed if it.owner in raisers]
        return self._behind_alarm([*triggers, *self._read_by(scripts, name.name)], self._facts.trips(name), broken)

    def _behind_alarm(self, slots: list[int], trips: Iterable[Trip | None], broken: Collection[Wire]) -> list[Wire]:
        """One threshold that it needs is enough to silence it."""
        ways = [slots, *(it.slots for it in trips if it and it.is_needed)]
        return [wire for way in ways for wire in self._cuts(way, broken)]

    def _cuts(self, slots: Iterable[int], broken: Collection[Wire]) -> list[Wire]:
        """The broken wires on the ways back from those ports. None if any way comes to the plant."""
        graph, pending, cuts = self._graph, list(dict.fromkeys(slots)), list[Wire]()
        for slot in pending:
            wires = self._into(slot)
            cuts += (it for it in wires if it in broken)
            before = [it.source for it in wires if it not in broken]
            if slot in graph.models and not wires:
                before = self._facts.origins.inputs_of(slot)
                failed = (wire for it in before for wire in self._into(it) if wire in broken)
                is_own = self._has_state(slot) or (self._extremes.span(slot) and all(map(self._is_given, before)))
                if is_own and not any(self._reports(slot, it) for it in failed):
                    return []
            elif slot in graph.of_bodies or slot in graph.of_environment:
                return []
            elif not wires and graph.is_commanded(slot):
                scripts = [it.path for it in self._assembly.scripts.parsed]
                before = self._read_by(scripts, graph.name(slot).rpartition(":")[2])
            pending += (it for it in dict.fromkeys(before) if it not in pending)
        return cuts

    def _reports(self, slot: int, wire: Wire) -> bool:
        """Whether the port tells of what the wire carries. Otherwise it is a real effect, as a valve's flow is."""
        origins = self._origins(wire)
        is_alike, is_open = self._unit(slot) == self._unit(wire.sink), not self._acts_on(slot, wire.source)
        if not self._graph.of_bodies.isdisjoint(origins):
            return is_alike or is_open
        is_reading = any(map(self._has_state, origins))
        if self._has_state(slot):
            return is_reading and is_alike and is_open
        return (is_alike or is_open) if is_reading else (is_alike and is_open)

    def _acts_on(self, slot: int, source: int) -> bool:
        """Whether it, or a state of its model, is a part of a loop through that source."""
        graph, producer = self._graph, self._assembly.flow.producer

        def inputs_of(it: int) -> Iterable[int]:
            if it in producer:
                return producer[it].inputs
            scripts = [each.path for each in self._assembly.scripts.parsed if graph.is_commanded(it)]
            return self._read_by(scripts, graph.name(it).rpartition(":")[2])

        own = producer[slot].outputs if self._has_state(slot) and slot in producer else graph.sources_of([slot])
        return not set(own).isdisjoint(graph.behind([source], inputs_of))

    def _read_by(self, paths: Collection[str], name: str) -> list[int]:
        """The ports that those scripts may read, if they have that name in them."""
        assembly, access = self._assembly, Access(self._assembly.scripts)
        own = (each for it, each in assembly.scripts.parsed.items() if it.path in paths)
        named = [{text.rpartition("puts:")[2] for it in each for text in it.strings} for each in own]
        texts = {text for it in named if name in it for text in it}
        return [slot for key, slot in assembly.names.items() if key[2] in texts and access.may_read(*key)]

    def _origins(self, wire: Wire) -> set[int]:
        return {wire.source, *self._graph.passed_on(wire.source).weights}

    def _has_state(self, slot: int) -> bool:
        """A program that is not Modelica may have any."""
        placed = self._graph.models.get(slot)
        return bool(placed and (placed.model.definition.states or not self._graph.modelica(slot)))

    def _is_given(self, slot: int) -> bool:
        return all(map(self._graph.is_constant, self._graph.sources_of([slot])))

    def _into(self, slot: int) -> list[Wire]:
        return [it for it in self._assembly.wires if it.sink == slot] if slot in self._assembly.flow.sources else []

    def _name(self, slot: int) -> str:
        return self._assembly.ports[slot].info.name

    def _unit(self, slot: int) -> str:
        """A port with none has that of its wire."""
        units = (self._assembly.ports[it].info.unit for it in (slot, *sorted(self._graph.passed_on(slot).weights)))
        return next(filter(None, units), "")
