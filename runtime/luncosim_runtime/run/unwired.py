"""Inputs whose wire seems forgotten: a model takes a flow or a load, the scene computes one, and the two never meet."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from luncosim_core.units import UnitError, parse_unit
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.influence import downstream
from luncosim_runtime.preflight.sums import adds


def lost_loads(assembly: Assembly, is_commanded: Callable[[int], bool]) -> Iterator[tuple[int, int]]:
    """Each input that keeps its default, with an output of another model that it may have been meant to take.

    A model that has a load of that kind may have no use for a second. A default other than 0 may be the rating
    of a load that the model gives, and then what follows from that load is not what it lacks.
    """
    ports = assembly.ports
    outputs = [slot for it in assembly.models for slot in it.slots.values() if ports[slot].info.direction == "out"]
    fed = {slot for slot, port in enumerate(ports) if port.writable and (port.driven or is_commanded(slot))}
    for placed in (it for it in assembly.models if not it.model.network):
        unused, own = placed.model.definition.unused, set(placed.slots.values())
        for name, slot in placed.slots.items():
            port = ports[slot]
            if not port.writable or slot in fed or name in unused or not adds(port.info.unit):
                continue
            if not any(it in fed and are_alike(assembly, it, slot) for it in own):
                given = [it for it in own if port.initial and are_alike(assembly, it, slot) and not ports[it].writable]
                after = downstream(assembly, slots=given) if given else ()
                others = (it for it in outputs if it not in own and ports[it].info.prim not in after)
                alike = (it for it in others if are_alike(assembly, it, slot))
                yield from ((slot, it) for it in islice(alike, 1))


def are_alike(assembly: Assembly, one: int, other: int) -> bool:
    first, second = (assembly.ports[slot].info.unit for slot in (one, other))
    with suppress(UnitError):
        return bool(first and second) and parse_unit(first).dimension == parse_unit(second).dimension
    return False
