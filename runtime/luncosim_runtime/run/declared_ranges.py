"""What a port can be by its declaration: a level of temperature, a `min` and a `max`, or a state of charge."""

import math

from luncosim_core.units import parse_unit
from luncosim_runtime.modelica.intervals import Interval
from luncosim_runtime.run.port_graph import PortGraph

_SLACK = 1e-6  # a test of the bound itself, as in `mass < 0`, is meant to catch the moment that it is reached


def declared_range(graph: PortGraph, slot: int) -> Interval:
    made = graph.made_of(slot)
    parts = [sorted(by * end for end in _of_source(graph, it)) for it, by in made.weights.items() if by]
    if not parts:
        return -math.inf, math.inf
    return made.offset + sum(low for low, _ in parts), made.offset + sum(high for _, high in parts)


def _of_source(graph: PortGraph, slot: int) -> Interval:
    port, (low, high) = graph.assembly.ports[slot], (-math.inf, math.inf)
    if not port.writable and (placed := graph.models.get(slot)):
        variables = placed.model.definition.variables.items()
        low, high = next((it.bounds for name, it in variables if placed.slots.get(name) == slot), (low, high))
        low, high = low - _SLACK * (1 + abs(low)), high + _SLACK * (1 + abs(high))
    if port.holds_level:
        unit = parse_unit(port.info.unit)
        low = max(low, 0.0 - unit.offset / unit.scale)
    return max(low, 0.0) if graph.is_size(slot) else low, high
