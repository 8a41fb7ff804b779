"""What a port can hold in any run, by the equations of the Modelica models that it is wired from."""

from luncosim_core.diagnostics import place
from luncosim_runtime.modelica import CompiledModel, intervals
from luncosim_runtime.modelica.intervals import ANY, Values
from luncosim_runtime.modelica.ranges import output_of
from luncosim_runtime.run.port_graph import PortGraph
from luncosim_runtime.verification.facts import MOST_STAGES, Cause, PortRange


class PortRanges:
    def __init__(self, graph: PortGraph, until: float) -> None:
        self._graph, self._until = graph, until
        self._found: dict[tuple[int, bool], Values] = {}
        self._causes: dict[int, Cause] = {}

    def of(self, slot: int) -> PortRange:
        possible = self._wired(slot, MOST_STAGES, False)
        if possible == ANY:
            return PortRange()
        written, source = self._wired(slot, MOST_STAGES, True), min(self._graph.made_of(slot).weights)
        return PortRange(possible, written, self._cause(slot) or Cause(self._named(source), False))

    def _named(self, slot: int) -> str:
        variable = self._graph.models[slot].model.definition.variables[self._graph.name(slot)]
        return f"{self._graph.assembly.ports[slot].info.name} ({place(variable.location)})"

    def _cause(self, slot: int) -> Cause | None:
        return next(filter(None, map(self._causes.get, self._graph.made_of(slot).weights)), None)

    def _wired(self, slot: int, depth: int, as_written: bool) -> Values:
        made = self._graph.made_of(slot)
        terms = ((by, self._computed(it, depth, as_written)) for it, by in made.weights.items())
        return intervals.weighted(made.offset, terms) if made.weights and all(made.weights.values()) else ANY

    def _computed(self, slot: int, depth: int, as_written: bool) -> Values:
        if (slot, as_written) in self._found:
            return self._found[slot, as_written]
        self._found[slot, as_written] = ANY  # for a loop of wires
        placed, port = self._graph.models.get(slot), self._graph.assembly.ports[slot]
        if (
            not (depth and placed)
            or port.writable
            or not isinstance(model := placed.model.definition.code, CompiledModel)
        ):
            return ANY
        if (name := self._graph.name(slot)) not in model.motions:
            return ANY
        output, slots = output_of(model, name), placed.slots

        def given(name: str) -> Values:
            """A band that lies between the levels of what feeds a model is no fault of the model's."""
            values = self._wired(slots[name], depth - 1, as_written) if name in slots else ANY
            return values if values == intervals.EITHER else intervals.hull(values)

        found = self._found[slot, as_written] = output.range(given, self._until, as_written=as_written)
        if as_written and found != self._found.get((slot, False), found):
            behind = (self._cause(slots[it]) for it in output.inputs.values() if it in slots)
            own = Cause(self._named(slot), output.is_command)
            self._causes[slot] = next(filter(None, behind), own)
        return found
