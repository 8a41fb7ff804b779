"""Notes a body that turns far in one tick while something that is held over the tick is fixed to it."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from luncosim_core.readings import Event
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.preflight.influence import downstream
from luncosim_runtime.run.port_graph import PortGraph
from luncosim_runtime.verification.timeline import Floats

_MOST_TURN = 2.0  # radians in a tick; then the finer run still has six steps to a turn
_ATTITUDE = ("quat_w", *axes("quat"), "yaw", "pitch", "roll")


class _Fixed(NamedTuple):
    body: str
    what: str
    commands: Sequence[int] = ()  # one of these is not 0 while it acts; with none, it always does
    sensed: Sequence[int] = ()  # the ports that it spoils, if it does not move the body


class Spins:
    SAVED = ("_first",)

    def __init__(self, graph: PortGraph) -> None:
        self._assembly, self._tick_s = graph.assembly, graph.assembly.mission.tick_s
        slots = graph.assembly.physics_slots
        self._fixed = [it for it in _fixed_to_bodies(graph) if (it.body, "out", "angvel_x") in slots]
        self._bodies = sorted({it.body for it in self._fixed})
        self._spins = [slots[body, "out", name] for body in self._bodies for name in axes("angvel")]
        self._first: dict[int, tuple[float, float]] = {}  # for each of the fixed things: the time, and the turn

    @property
    def is_needed(self) -> bool:
        return bool(self._spins)

    def feed(self, ticks: Ticks, rows: Floats, _events: Sequence[Event], _curves: Curves) -> None:
        spins = rows[:, self._spins]
        if not len(ticks) or 2 * np.abs(spins).max() * self._tick_s < _MOST_TURN:
            return
        sizes = np.linalg.norm(spins.reshape(len(ticks), -1, 3), axis=2).T
        turns = dict(zip(self._bodies, sizes * self._tick_s, strict=True))
        for at, it in enumerate(self._fixed):
            is_used = rows[:, it.commands].any(axis=1) if it.commands else True
            for row in np.flatnonzero((turns[it.body] > _MOST_TURN) & is_used)[:1]:
                self._first.setdefault(at, (float(ticks[row]) * self._tick_s, float(turns[it.body][row])))

    def doubt(self, prims: Collection[str], tick: float) -> str:
        """Of a spin before that tick, which leads to one of the prims."""
        for at, (time, turn) in sorted(self._first.items()):
            it = self._fixed[at]
            moved = [] if it.sensed else [it.body]
            if time < tick * self._tick_s and downstream(self._assembly, slots=it.sensed, prims=moved) & {*prims}:
                why = f"{it.body} turns {math.degrees(turn):.0f} deg in a tick at {time:.6g} s"
                return f"{why}, and {it.what} is taken once a tick; shorten the tick"
        return ""


def _fixed_to_bodies(graph: PortGraph) -> Iterator[_Fixed]:
    assembly = graph.assembly
    mechanics, slots = assembly.mission.mechanics, assembly.physics_slots

    def in_use(prim: str, names: Collection[str]) -> list[int]:
        own = (slots[prim, "in", name] for name in names if (prim, "in", name) in slots)
        return [it for it in own if it in graph.sums or assembly.ports[it].initial or graph.is_commanded(it)]

    read = graph.sources_of(slot for it in assembly.flow.steppers for slot in it.inputs) | graph.named
    for body in (it.path for it in mechanics.bodies):
        if commands := in_use(body, axes("force_local")):
            yield _Fixed(body, "its force_local", commands)
        if sensed := [slots[body, "out", it] for it in _ATTITUDE if slots.get((body, "out", it)) in read]:
            yield _Fixed(body, "its attitude", sensed=sensed)
    for mount in (it for it in mechanics.mounts if it.body):
        if mount.kind in ("ray", "site") or mount.has_rotor:
            yield _Fixed(mount.body, f"the direction of {mount.path}")
        elif commands := in_use(mount.path, [f"{mount.kind}_command"]):
            yield _Fixed(mount.body, f"the direction of {mount.path}", commands)
    for wheel in (it for vehicle in mechanics.vehicles for it in vehicle.wheels):
        yield _Fixed(wheel.carrier, f"the load of {wheel.path}")
    for slot in sorted(graph.of_environment & read):
        port = assembly.ports[slot].info
        if port.direction == "out" and (body := assembly.mission.entities[port.prim].body):
            yield _Fixed(body, port.name, sensed=[slot])
