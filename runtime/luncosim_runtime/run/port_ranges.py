"""What a port can hold in any run, by the equations of the Modelica models that it is wired from."""

from collections.abc import Mapping
from itertools import permutations

from msgspec.structs import replace

from luncosim_core.diagnostics import place
from luncosim_runtime.cosim.sums import Sum
from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.modelica import CompiledModel, intervals, stops
from luncosim_runtime.modelica.intervals import ANY, Interval, Values
from luncosim_runtime.modelica.lines import formula_of, lag_of, line_of
from luncosim_runtime.modelica.ranges import OutputFormula, output_of
from luncosim_runtime.policy.flags import FlagRule
from luncosim_runtime.preflight.influence import changed_by
from luncosim_runtime.run.declared_ranges import declared_range
from luncosim_runtime.run.port_graph import PortGraph
from luncosim_runtime.verification.facts import MOST_STAGES, PortRange, RangeCause, Stop


class PortRanges:
    def __init__(self, graph: PortGraph, until: float) -> None:
        self._graph, self._until = graph, until
        self._found: dict[tuple[int, bool], Values] = {}
        self._causes: dict[int, RangeCause] = {}

    def of(self, slot: int) -> PortRange:
        possible = self._wired(slot, MOST_STAGES, False)
        if possible == ANY:
            found = self._folded(slot)
            return found if found.cause else self._wrapped(self._graph.passed_on(slot), MOST_STAGES)
        if (shown := self._shown(slot)) and output_of(shown[1], self._graph.name(shown[0])).is_whole:
            return self._kept(possible, shown[0])
        written, source = self._wired(slot, MOST_STAGES, True), min(self._graph.made_of(slot).weights)
        cause = self._cause(slot) or RangeCause(self._graph.declared_as(source), False)
        return PortRange(possible, written, replace(cause, wire=self._lowering(slot, possible)))

    def _lowering(self, slot: int, possible: Values) -> str:
        made, ports = self._graph.made_of(slot), self._graph.assembly.ports
        raised = [it for it in made.weights if self._computed(it, MOST_STAGES, False)[-1][1] >= ACTIVE]
        if not raised or possible[-1][1] >= ACTIVE:
            return ""
        offset = f" and an offset of {made.offset:g}" * bool(made.offset)
        return f"its wire from {ports[raised[0]].info.name} has a factor of {made.weights[raised[0]]:g}{offset}"

    def stops(self, slot: int) -> list[Stop]:
        if not (shown := self._shown(slot)):
            return []
        source, model, gain, offset = shown
        return [
            Stop(level * gain + offset, blur * abs(gain), reach * gain, self._graph.declared_as(source))
            for level, blur, reach in stops.stops(model, self._graph.name(source))
        ]

    def while_flag(self, slot: int, flag: int, *, is_up: bool) -> PortRange:
        if not ((shown := self._shown(slot)) and (gate := self._shown(flag))):
            return self._while_set(slot, flag, is_up)
        (source, model, gain, offset), (own, _, by, shift), graph = shown, gate, self._graph
        if shift or not (is_up or by == 1) or own == source or graph.models[own] is not graph.models[source]:
            return PortRange()
        found = stops.while_flag(model, graph.name(source), graph.name(own), is_up=is_up)
        return self._kept(intervals.weighted(offset, [(gain, found)]), own)

    def are_exclusive(self, halves: Mapping[int, Interval]) -> bool:
        """Whether one model keeps two ports from both lying there. Each range is open at one end."""
        graph, sides = self._graph, []
        for slot, ends in halves.items():
            if not (shown := self._shown(slot)):
                return False
            source, model, gain, offset = shown
            low, high = sorted((it - offset) / gain for it in ends)
            sides.append((graph.models[source], graph.name(source), (low, high)))
        pairs = ((one, other) for one, other in permutations(sides, 2) if one[0] is other[0])
        return any(stops.excludes(model, *one[1:], *other[1:]) for one, other in pairs)

    def _while_set(self, slot: int, flag: int, is_up: bool) -> PortRange:
        """Where only one script's `on_tick` or task sets the flag."""
        graph, made = self._graph, self._graph.made_of(flag)
        ports, parsed = graph.assembly.ports, graph.assembly.scripts.parsed.values()
        if made.offset or list(made.weights.values()) != [1.0] or not graph.is_commanded(own := min(made.weights)):
            return PortRange()
        names = [(ports[it].info.prim, graph.name(it)) for it in (own, slot)]
        rules = {script: FlagRule(script, names[0], names[1]) for each in parsed for script in each}
        setters = [(rule, it) for script, rule in rules.items() for it in script.definitions if rule.is_set_by(it)]
        setters = [it for it in setters if it[1].name != "on_start"]
        if len(setters) != 1:
            return PortRange()
        is_sampled = ports[slot].info.name in changed_by(graph.assembly, slots=[own])
        cells = setters[0][0].cells(setters[0][1], ports[own].initial, is_sampled=is_sampled)
        found = intervals.union(
            cell for cell, left in cells if any(it is None or (it >= ACTIVE) == is_up for it in left)
        )
        cause = RangeCause(f"{ports[own].info.name} ({place(setters[0][1].at)})", False)
        return PortRange() if found in ((), ANY) else PortRange(found, ANY, cause)

    def _folded(self, slot: int) -> PortRange:
        """Only where it is shown: what else a further model makes of a sine or a phase is that model's design."""
        if not (shown := self._shown(slot)):
            return PortRange()
        source, model, gain, offset = shown
        found = output_of(model, self._graph.name(source)).folded()
        return self._kept(intervals.weighted(offset, [(gain, found)]), source)

    def _wrapped(self, made: Sum, depth: int) -> PortRange:
        """No gain and no lag brings back the turns that an angle lost when it wrapped."""
        graph, source = self._graph, min(made.weights)
        if len(made.weights) != 1 or not (depth and made.weights[source] and (model := graph.modelica(source))):
            return PortRange()
        name, values = graph.name(source), graph.models[source].values
        formula, start = lag_of(model, name, values) or (formula_of(model, name, values), None)
        if line := graph.line(source, formula):
            found = self._wrapped(line, depth - 1)
        else:
            found = self._kept(OutputFormula(model, "", formula).wrapped(), source)
        own = intervals.hull(intervals.union([*found.possible, *([] if start is None else [(start, start)])]))
        return replace(found, possible=intervals.weighted(made.offset, [(made.weights[source], own)]))

    def _kept(self, values: Values, by: int) -> PortRange:
        return PortRange() if values == ANY else PortRange(values, ANY, RangeCause(self._graph.declared_as(by), False))

    def _shown(self, slot: int, depth: int = MOST_STAGES) -> tuple[int, CompiledModel, float, float] | None:
        """The one output that a port shows, its model, and the gain and the offset of the wires and models between."""
        made = self._graph.made_of(slot)
        if len(made.weights) != 1:
            return None
        ((source, gain),) = made.weights.items()
        if not (gain and (model := self._graph.modelica(source))):
            return None
        line = None if model.structural else line_of(model, formula_of(model, self._graph.name(source), {}))
        if line and len(line[0]) == 1 and depth:
            ((name, by),), slots = line[0].items(), self._graph.models[source].slots
            if by and name in slots and (behind := self._shown(slots[name], depth - 1)):
                return *behind[:2], gain * by * behind[2], made.offset + gain * (line[1] + by * behind[3])
        return source, model, gain, made.offset

    def _cause(self, slot: int) -> RangeCause | None:
        return next(filter(None, map(self._causes.get, self._graph.made_of(slot).weights)), None)

    def _wired(self, slot: int, depth: int, as_written: bool) -> Values:
        made = self._graph.made_of(slot)
        terms = ((by, self._computed(it, depth, as_written)) for it, by in made.weights.items())
        return intervals.weighted(made.offset, terms) if made.weights and all(made.weights.values()) else ANY

    def _computed(self, slot: int, depth: int, as_written: bool) -> Values:
        if (slot, as_written) in self._found:
            return self._found[slot, as_written]
        self._found[slot, as_written] = ANY  # for a loop of wires
        if not (depth and (model := self._graph.modelica(slot))):
            return ANY
        output, slots = output_of(model, self._graph.name(slot)), self._graph.models[slot].slots

        def given(name: str) -> Values:
            """A band that lies between the levels of what feeds a model is no fault of the model's."""
            values = self._wired(slots[name], depth - 1, as_written) if name in slots else ANY
            return values if values == intervals.EITHER else intervals.hull(values)

        def declared(name: str) -> Interval:
            return declared_range(self._graph, slots[name]) if name in slots else ANY[0]

        found = self._found[slot, as_written] = output.range(given, declared, self._until, as_written=as_written)
        if as_written and found != self._found.get((slot, False), found):
            behind = (self._cause(slots[it]) for it in output.inputs.values() if it in slots)
            own = RangeCause(self._graph.declared_as(slot), output.is_command)
            self._causes[slot] = next(filter(None, behind), own)
        return found
