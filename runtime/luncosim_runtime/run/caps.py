"""The ranges that physics holds its outputs to, and the ports that show only a part of what is limited."""

import math
from collections.abc import Iterable, Iterator

from luncosim_runtime.run.observed import Observed
from luncosim_runtime.run.port_graph import PortGraph
from luncosim_runtime.scene.mechanics import Mechanics
from luncosim_runtime.verification.facts import Cap, Carried, SceneOrigins

POSITIONS = {"revolute": "angle", "prismatic": "displacement"}  # by the kind of joint


class Caps(SceneOrigins):
    def __init__(self, graph: PortGraph, observed: Observed) -> None:
        self._graph, self._observed = graph, observed
        self._assembly, self._ports = graph.assembly, graph.assembly.ports
        self._mechanics = graph.assembly.mission.mechanics

    def caps(self, slot: int) -> list[Cap]:
        made = self._graph.made_of(slot)
        if len(made.weights) != 1 or not self._graph.of_bodies.issuperset(made.weights):
            return []
        ((source, by),) = made.weights.items()
        own = _caps_of(self._mechanics, self._ports[source].info.prim, self._graph.name(source)) if by else ()
        scaled = ((it, [made.offset + by * end for end in (it.low, it.high)]) for it in own)
        return [Cap(it.what, min(ends), max(ends), it.is_sole) for it, ends in scaled]

    def carried(self, slot: int, measured: Iterable[int]) -> Carried | None:
        graph, slots = self._graph, self._assembly.physics_slots
        masses = {it.path: slots[it.path, "out", "mass"] for it in self._mechanics.bodies}
        sources, read = graph.sources_of([slot]), graph.sources_of(measured)
        joined = [path for path, it in masses.items() if sources == {it} or slot == slots[path, "in", "mass"]]
        for body in joined:
            ends = {end for it in self._mechanics.joints if body in it.bodies for end in it.bodies}
            joined += sorted(it for it in ends.difference(joined) if it in masses and it.startswith(f"{joined[0]}/"))
        parts = [it for it in joined[1:] if masses[it] not in read]
        if not parts:
            return None
        low, high, own = self._observed.extremes.low, self._observed.extremes.high, masses[joined[0]]
        return Carried(float(low[own]), float(high[own]), sum(float(low[masses[it]]) for it in parts), parts[0])

    def follower(self, slot: int) -> tuple[str, float, float] | None:
        slots, extremes = self._assembly.physics_slots, self._observed.extremes
        for joint in (it for it in self._mechanics.joints if it.kind in POSITIONS):
            target, actual = (slots[joint.path, way, POSITIONS[joint.kind]] for way in ("in", "out"))
            if slot == target:
                return self._name(actual), float(extremes.low[actual]), float(extremes.high[actual])
        return None

    def _name(self, slot: int) -> str:
        return self._ports[slot].info.name


def _caps_of(mechanics: Mechanics, prim: str, name: str) -> Iterator[Cap]:
    """Of that output, in SI."""
    for joint in (it for it in mechanics.joints if it.path == prim and it.kind in POSITIONS):
        freedom = joint.freedoms[0]
        if name == POSITIONS[joint.kind] and not freedom.soft_stops:
            yield Cap(f"the stop of {prim}", freedom.low, freedom.high)
        if name == "velocity":
            yield _either_way(f"the speed limit of {prim}", freedom.most_speed)
        if name == "force":
            actuators = [it for it in mechanics.actuators if it.joint == prim]
            yield from (Cap(f"the force range of {it.path}", *it.forces, is_sole=False) for it in actuators)
            if drive := freedom.drive:
                has_stops = any(map(math.isfinite, (freedom.low, freedom.high, freedom.most_speed)))
                is_shared = has_stops or actuators or freedom.spring or freedom.friction or any(joint.damping)
                yield Cap(f"the maxForce of {prim}", -drive.max_force, drive.max_force, not is_shared)
    for vehicle in mechanics.vehicles:
        if vehicle.path == prim and name in vehicle.outputs:
            yield _either_way(f"the full demand of {prim}", 1.0)
        for wheel in vehicle.wheels:
            if (motor := wheel.motor) and name == "torque" and prim in (motor.path, motor.gearbox):
                most = motor.peak_torque / (motor.leverage if prim == motor.path else 1.0)
                yield _either_way(f"the stall torque of {motor.path}", abs(most))
            if (steering := wheel.steering) and name == "steer_angle" and prim == wheel.path:
                sine, cosine = math.sin(steering.lock), math.cos(steering.lock)
                low, high = sorted(math.atan2(it, cosine - steering.toe * it) for it in (-sine, sine))
                yield Cap(f"the steering lock of {prim}", low, high)


def _either_way(what: str, most: float) -> Cap:
    return Cap(what, -most, most)
