"""By how many models a step reaches one port later than another."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache

from luncosim_runtime.cosim.wires import sum_at
from luncosim_runtime.modelica.lines import inputs_felt
from luncosim_runtime.run.port_graph import PortGraph
from luncosim_runtime.verification.delays import Delay
from luncosim_runtime.verification.facts import MOST_STAGES

_Periods = tuple[int, ...]  # of the models on one way, in order
_Ways = dict[int | str, set[_Periods]]  # from each port, and from each program that may change several at once

_SCRIPTS = ""
_MOST_WAYS = 4  # from one port; two already show that it has no one delay


class Skews:
    def __init__(self, graph: PortGraph) -> None:
        self._graph = graph
        self._ways, self._felt = cache(self._ways_to), cache(self._inputs_felt)

    def delays(self, slots: Collection[int]) -> dict[int, Delay]:
        """For each that a step reaches sooner than another of them, how to read it beside the last."""
        found = {}
        for slot in filter(self._can_wait, slots):
            gaps = ((self._gaps(slot, it), it) for it in sorted(slots) if it != slot)
            if leads := [(periods, it) for each, it in gaps if len(each) == 1 for periods in each if periods]:
                periods, anchor = max(leads, key=lambda it: sum(it[0]))
                found[slot] = Delay(slot, anchor, periods, self._start(slot), self._only_jumps(slot, anchor))
        return found

    def left(self, slots: Collection[int]) -> tuple[int, str]:
        """For how many ticks a step may have come by one way and not by another, in spite of `delays`, and where."""
        graph, delays, found = self._graph, self.delays(slots), defaultdict[int, set[_Periods]](set)
        for slot in filter(self._can_wait, slots):
            wait = delays[slot].periods if slot in delays else ()
            for cause, ways in self._ways(slot).items():
                if isinstance(cause, int) and cause not in graph.smooth and self._can_wait(cause):
                    found[cause].update((*way, *wait) for way in ways)
        for cause, ways in sorted(found.items()):
            if len(ways) > 1:
                # A step may have to wait a period for a slow model to read it.
                ticks = max(sum(way) + max(way, default=1) - 1 for way in ways) - min(sum(way[:-1]) for way in ways)
                name = graph.assembly.ports[cause].info.name
                return ticks, f"a step of {name} has come by one way and not yet by another"
        return 0, ""

    def _gaps(self, slot: int, later: int) -> set[_Periods | None]:
        """For each pair of ways from a common cause, the models that only the second has. None if it is no longer."""
        graph, own, other = self._graph, self._ways(slot), self._ways(later)
        for early, late in ((slot, later), (later, slot)):
            for source in graph.sources_of([late]) if len(graph.sources_of([late])) == 1 else ():
                if early in self._felt(source):  # a model's own input, even in a loop
                    return {(graph.period(source),) if early == slot else None}
        causes = own.keys() & other.keys()
        direct = {it for it in causes if isinstance(it, int) and (() in own[it] or () in other[it])}
        nearest = direct or {it for it in causes if isinstance(it, int)} or causes
        pairs = ((one, two) for it in nearest for one in own[it] for two in other[it])
        return {two[len(one) :] if two[: len(one)] == one else None for one, two in pairs}

    def _ways_to(self, slot: int) -> _Ways:
        graph, found = self._graph, defaultdict[int | str, set[_Periods]](set)
        pending: list[tuple[int, _Periods, tuple[int, ...]]] = [(slot, (), ())]
        for port, way, passed in pending:
            is_set = graph.assembly.ports[port].writable and graph.is_commanded(port)
            for source in sorted(graph.sources_of([port]) | ({port} if is_set else set())):
                is_new = source not in passed and way not in found.get(source, ())  # a loop is followed once
                if graph.is_constant(source) or not is_new or len(found[source]) >= _MOST_WAYS:
                    continue
                found[source].add(way)
                inputs = [it for it in self._felt(source) if not all(map(graph.is_constant, graph.sources_of([it])))]
                if graph.assembly.ports[source].writable:
                    found[_SCRIPTS].add(way)
                elif not inputs and source in graph.models and source not in graph.smooth:
                    found[graph.models[source].model.program.path].add(way)
                if len(way) < MOST_STAGES:
                    pending += ((it, (graph.period(source), *way), (*passed, source)) for it in inputs)
        return dict(found)

    def _inputs_felt(self, output: int) -> list[int]:
        """Those that it may jump with. The delay of a sampled program is the design's own."""
        graph = self._graph
        if output not in graph.models or output in graph.smooth or output in graph.held:
            return []
        stepper, placed, model = graph.assembly.flow.producer.get(output), graph.models[output], graph.modelica(output)
        felt = {placed.slots.get(it) for it in inputs_felt(model, graph.name(output))} if model else None
        return [it for it in stepper.inputs if felt is None or it in felt] if stepper else []

    def _can_wait(self, slot: int) -> bool:
        """A body's motion takes no steps, and is read at the moment of an impact.

        Nor does the sky wait: a model that acts on a link which has just gone really does so.
        """
        graph = self._graph
        return all(
            graph.is_boolean(it) if it in graph.of_bodies else it in graph.models or graph.assembly.ports[it].writable
            for it in graph.sources_of([slot])
            if not graph.is_constant(it)
        )

    def _only_jumps(self, slot: int, anchor: int) -> bool:
        """A flag does, and a held port that the anchor is not computed from."""
        graph, sources = self._graph, self._graph.sources_of([slot])
        is_apart = sources.isdisjoint(self._ways(anchor)) and graph.continuous.isdisjoint(sources)
        return (is_apart or graph.is_boolean(slot)) and graph.hiding_jumps.isdisjoint(graph.sources_of([anchor]))

    def _start(self, slot: int) -> float | None:
        made, ports = sum_at(self._graph.sums, slot), self._graph.assembly.ports
        if not all(ports[it].writable for it in made.weights):
            return None
        return made.offset + sum(by * ports[it].initial for it, by in made.weights.items())
