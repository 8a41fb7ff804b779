"""What each model and script could miss between its samples, for a finer run to show it."""

import math
from collections.abc import Iterator
from functools import partial

from luncosim_runtime.cosim.headings import InputCourse
from luncosim_runtime.cosim.pulses import PulseRoute
from luncosim_runtime.run.port_graph import PULSING, PortGraph

_OF_RAYS = ("ray_distance", "ray_hit")


def pulse_routes(graph: PortGraph) -> Iterator[PulseRoute]:
    """Each way in which a reader could miss a pulse."""
    assembly, moving = graph.assembly, graph.continuous - graph.held
    steppers = (stepper for stepper in assembly.flow.steppers if stepper.path not in graph.sampled)
    readers = {slot: stepper for stepper in steppers for slot in stepper.inputs if slot in graph.sums}
    for slot, reader in readers.items():
        for source in graph.sources_of([slot]):
            own = graph.period(source)
            # A body's place and speed are smooth, and its substep is finer too.
            is_smooth = source in graph.of_bodies and not graph.name(source).startswith(PULSING + _OF_RAYS)
            if (source in moving and not is_smooth) or own < reader.period:
                yield PulseRoute(slot, source, max(own, reader.period), reader.path)
            if graph.is_speed(source) and not reader.is_physics:
                yield PulseRoute(slot, source, reader.period, reader.path, is_speed=True)
    for slot in graph.named:
        for source in graph.sources_of([slot]) & moving:
            if source not in graph.of_bodies or graph.name(source).startswith(_OF_RAYS):
                yield PulseRoute(slot, source, graph.period(source), "")
        if graph.is_speed(slot):
            yield PulseRoute(slot, slot, 1, "", is_speed=True)


def courses_of_models(graph: PortGraph) -> dict[int, InputCourse]:
    steppers = (it for it in graph.assembly.flow.steppers if it.path not in graph.sampled)
    found = (_course(graph, slot) for stepper in steppers for slot in stepper.inputs if slot in graph.sums)
    return {course.slot: course for course in found if course}


def courses_of_scripts(graph: PortGraph) -> list[InputCourse]:
    ports = graph.assembly.ports
    read = (slot for slot in sorted(graph.named) if not (ports[slot].writable and graph.is_commanded(slot)))
    return [course for course in map(partial(_course, graph), read) if course]


def _course(graph: PortGraph, slot: int) -> InputCourse | None:
    """None for a port that never moves, or that holds by design."""
    sources = [it for it in graph.sources_of([slot]) if not graph.is_constant(it)]
    if not sources or not graph.held.isdisjoint(sources):
        return None
    return InputCourse(slot, math.lcm(*map(graph.period, sources)), graph.smooth.issuperset(sources))
