"""A body that was still on its way to a solid when a case ended, so that its shock is not known."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from msgspec import Struct

from luncosim_runtime.physics.ports import axes
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.run.port_graph import PortGraph
from luncosim_runtime.scene.vectors import ZERO

_CLOSING = 1e-3  # m/s


class Motion(Struct, frozen=True):
    body: str
    position: tuple[float, ...]
    velocity: tuple[float, ...]
    touches: bool


def motions(assembly: Assembly, cells: Sequence[float]) -> Iterator[Motion]:
    slots = assembly.physics_slots

    def read(body: str, *names: str) -> tuple[float, ...]:
        return tuple(float(cells[slots[body, "out", it]]) if (body, "out", it) in slots else 0.0 for it in names)

    mechanics = assembly.mission.mechanics
    rolling = {it.carrier for vehicle in mechanics.vehicles for it in vehicle.wheels if any(read(it.path, "load"))}
    for body in (it.path for it in mechanics.bodies):
        touches = body in rolling or any(read(body, "contact"))
        yield Motion(body, read(body, *axes("position")), read(body, *axes("velocity")), touches)


def approach(graph: PortGraph, prim: str, mechanism: Collection[str], ending: Sequence[Motion]) -> str:
    """What a body or a collider was closing on, if all of its mechanism was in flight."""
    mechanics, bodies = graph.assembly.mission.mechanics, {it.body: it for it in ending}
    if any(it.touches for it in ending if it.body in mechanism):
        return ""
    for place, body, other, barrier in graph.touching.passages(prim, mechanism):
        one, target = bodies.get(body), bodies.get(other.body)
        if not (one or target):
            continue
        start, speed = (one.position, one.velocity) if one else (place, ZERO)
        way = np.subtract(target.position if target else other.shape.pose.position, start)
        if other.shape.kind == "plane":
            way = -np.array(other.shape.pose.axes[2])
        elif one and not target and any(mechanics.gravity):  # the middle of a wide ground may lie anywhere
            way = np.array(mechanics.gravity)
        if np.subtract(speed, target.velocity if target else 0.0) @ way > _CLOSING * np.linalg.norm(way):
            what = f"{prim} had touched nothing, and was still closing on {other.path} when the case ended"
            return f"{what}, which it cannot touch, since {barrier}" if barrier else what
    return ""
