"""The ranges that physics holds its outputs to, and the ports that show only a part of what is limited."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, product

from luncosim_runtime.run.observed import Observed
from luncosim_runtime.run.port_graph import PortGraph
from luncosim_runtime.scene.mechanics import Mechanics
from luncosim_runtime.scene.vehicles import Motor
from luncosim_runtime.verification.facts import Cap, Carried, Reach, SceneOrigins

POSITIONS = {"revolute": "angle", "prismatic": "displacement"}  # by the kind of joint
_MOST_CAPS = 16  # of one sum
_GOING = 0.1  # of the speed of a motor with no load


class Caps(SceneOrigins):
    def __init__(self, graph: PortGraph, observed: Observed) -> None:
        self._graph, self._observed = graph, observed
        self._assembly, self._ports = graph.assembly, graph.assembly.ports
        self._mechanics = graph.assembly.mission.mechanics

    def caps(self, slot: int) -> list[Cap]:
        """A sum is held only if each of its terms is."""
        made, found = self._graph.passed_on(slot), []
        for caps in islice(product(*map(self._scaled, made.weights.items())), _MOST_CAPS):
            low, high = made.offset + sum(it.low for it in caps), made.offset + sum(it.high for it in caps)
            found.append(Cap(" and ".join(it.what for it in caps), low, high, all(it.is_sole for it in caps)))
        return found

    def _scaled(self, term: tuple[int, float]) -> Iterator[Cap]:
        source, by = term
        if by and source in self._graph.of_bodies:
            prim, name = self._ports[source].info.prim, self._graph.name(source)
            for it in _caps_of(self._mechanics, prim, name, self._is_stuck):
                yield Cap(it.what, min(by * it.low, by * it.high), max(by * it.low, by * it.high), it.is_sole)

    def _is_stuck(self, motor: Motor) -> bool:
        """Each start is a stall. Where the motor then got going, its stall torque is the design's own peak."""
        slot, extremes = self._assembly.physics_slots[motor.path, "out", "axle_speed"], self._observed.extremes
        return bool(max(extremes.high[slot], -extremes.low[slot]) < _GOING * motor.top_speed)

    def reach(self, slot: int) -> Reach:
        """A port that is wired from one other has that one's peaks between ticks."""
        extremes, made = self._observed.extremes, self._graph.made_of(slot)
        source, gain, offset = slot, 1.0, 0.0
        if len(made.weights) == 1:
            ((source, gain),), offset = made.weights.items(), made.offset
        ends = []
        for sign, value in ((-1, float(extremes.low[source])), (1, float(extremes.high[source]))):
            peak, tick = extremes.peaks.get((source, sign), (math.nan, None))
            ends.append((value * gain + offset, tick if peak == value else None))
        (low, low_at), (high, high_at) = ends if gain >= 0 else ends[::-1]
        return Reach(low, high, low_at, high_at)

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


def _caps_of(mechanics: Mechanics, prim: str, name: str, is_stuck: Callable[[Motor], bool]) -> Iterator[Cap]:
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
                if not has_stops:  # a strut that can bottom out can also pass on more
                    yield Cap(f"the yield force of {prim}", -drive.yield_force, drive.yield_force, is_sole=False)
    for follower in (it for it in mechanics.followers if it.path == prim and it.rating and name == "angvel_y"):
        yield Cap(f"the turn rate of {prim}", -follower.turn_rate, follower.turn_rate, is_sole=False)
    for vehicle in mechanics.vehicles:
        if vehicle.path == prim and name in vehicle.outputs:
            yield _either_way(f"the full demand of {prim}", 1.0)
        for wheel in vehicle.wheels:
            if (motor := wheel.motor) and name == "torque" and prim in (motor.path, motor.gearbox):
                most = abs(motor.peak_torque / (motor.leverage if prim == motor.path else 1.0))
                if motor.is_capped:
                    yield _either_way(f"the maxOutputTorque of {motor.gearbox}", most)
                elif is_stuck(motor):
                    yield _either_way(f"the stall torque of {motor.path}", most)
            if (steering := wheel.steering) and name == "steer_angle" and prim == wheel.path:
                sine, cosine = math.sin(steering.lock), math.cos(steering.lock)
                low, high = sorted(math.atan2(it, cosine - steering.toe * it) for it in (-sine, sine))
                yield Cap(f"the steering lock of {prim}", low, high)


def _either_way(what: str, most: float) -> Cap:
    return Cap(what, -most, most)
