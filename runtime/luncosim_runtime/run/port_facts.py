"""What a monitor needs to know of a port, to tell whether its samples show anything."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from luncosim_core.units import parse_unit
from luncosim_runtime.environment.ports import placeholders
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.preflight import Placed
from luncosim_runtime.run.port_graph import CONTACTS, PULSING, PortGraph
from luncosim_runtime.scene.mechanics import Body, Joint
from luncosim_runtime.traverse.ports import ON_WHEELS, held_ports
from luncosim_runtime.verification.facts import (
    PortFacts,
    TriggerStage,
)

_OUT_OF_PLANE = {"position_z", "velocity_z", "acceleration_z", "yaw", "pitch", "angvel_x", "angvel_y"}
_OF_A_HIT = {"ray_distance", *axes("ray_hit_position"), *axes("ray_hit_normal")}
_OF_UNIT = {"quat_w", *axes("quat"), *axes("ray_hit_normal")}  # the parts of something of length 1
_SIZES = {"contact_force", "ray_distance", "mass"}


class PortDescriber:
    def __init__(self, graph: PortGraph) -> None:
        self._graph, self._assembly = graph, graph.assembly

    def of(self, slot: int) -> PortFacts:
        graph = self._graph
        sources = graph.sources_of([slot])
        holds = [flag for flag, held in self._held.items() if not held.isdisjoint(sources)]
        flags = [*map(self.hit_flag, sources), *holds]
        least, most = self._ends(slot)
        return PortFacts(
            unit=self._graph.assembly.ports[slot].info.unit,
            continuous=any(it in graph.continuous and it not in self._held for it in sources),
            lateness=0.0 if graph.of_environment.isdisjoint(sources) else graph.look,
            bodies=frozenset().union(*(graph.mechanisms.get(source, ()) for source in sources)),
            first_sample=max((graph.period(it) for it in sources - graph.continuous if it in graph.models), default=0),
            starts_blank=any(it in graph.of_bodies and graph.name(it).startswith(PULSING) for it in sources),
            stillness=stills[0] if all(stills := [self._stillness(it) for it in sorted(sources)]) else "",
            is_contact=slot in graph.of_bodies and graph.name(slot) in CONTACTS,
            is_shifted=self._assembly.ports[slot].is_shifted,
            is_level=self._assembly.ports[slot].holds_level,
            may_be_celsius=self._assembly.ports[slot].may_be_celsius,
            is_size=graph.is_size(slot),
            is_boolean=graph.is_boolean(slot),
            is_fraction=graph.is_fraction(slot),
            hides_jumps=not graph.hiding_jumps.isdisjoint(sources),
            is_polled=not self._polled.isdisjoint(sources),
            is_commanded=any(self._assembly.ports[it].writable and graph.is_commanded(it) for it in sources),
            peak=sum(map(self._peak, sources)),
            wraps_at=graph.wraps_at(slot),
            least=least,
            most=most,
            part_of=self._assembly.ports[slot].info.name.rpartition("_")[0] if self._is_of_unit(slot) else "",
            valid=tuple(flag for flag in flags if flag is not None),
            held_by=self._assembly.ports[holds[0]].info.prim if holds else "",
            placeholder=self.placeholder(sources),
            unwritten=all(map(graph.is_unwritten, sources)),
            untouchable=next(filter(None, map(graph.untouchable, sorted(sources))), ""),
            has_default=self._assembly.ports[slot].initial != 0 and self._is_model_input(slot),
            stage=self._stage(graph.models[slot]) if slot in graph.models else None,
        )

    @cached_property
    def _polled(self) -> set[int]:
        return self._graph.sources_of(self._graph.named)

    def _ends(self, slot: int) -> tuple[float, float]:
        """For a measure, and for what a replay may tell a script."""
        graph, port, made = self._graph, self._assembly.ports[slot], self._graph.passed_on(slot)
        if graph.is_boolean(slot):
            return 0.0, 1.0
        lows, highs = [-graph.wraps_at(slot)], [graph.wraps_at(slot)]
        if parts := [sorted(by * end for end in self._of_physics(it)) for it, by in made.weights.items() if by]:
            lows.append(made.offset + sum(low for low, _ in parts))
            highs.append(made.offset + sum(high for _, high in parts))
        if port.holds_level:
            unit = parse_unit(port.info.unit)
            lows.append(0.0 - unit.offset / unit.scale)
        return max(*lows, 0.0 if graph.is_size(slot) else -math.inf), min(highs)

    def _is_of_unit(self, slot: int) -> bool:
        return self._assembly.ports[slot].owner == "physics" and self._graph.name(slot) in _OF_UNIT

    def _of_physics(self, slot: int) -> tuple[float, float]:
        port, name = self._assembly.ports[slot], self._graph.name(slot)
        floors = {"position_y": self._graph.touching.lowest, "ground_altitude": self._graph.touching.clearance}
        if name in floors and slot in self._graph.of_bodies:
            return floors[name](port.info.prim), math.inf
        if port.owner != "physics" or name not in _OF_UNIT | _SIZES:
            return -math.inf, math.inf
        rays = (it for it in self._assembly.mission.mechanics.mounts if it.kind == "ray" and name == "ray_distance")
        reach = next((it.limit for it in rays if it.path == port.info.prim), math.inf)
        return (-1.0, 1.0) if name in _OF_UNIT else (0.0, reach)

    def _peak(self, slot: int) -> float:
        placed = self._graph.models.get(slot)
        variable = placed.model.definition.variables.get(self._graph.name(slot)) if placed else None
        return variable.peak if variable else 0.0

    def _is_model_input(self, slot: int) -> bool:
        return any(slot in it.inputs for it in self._assembly.flow.steppers if not it.is_physics)

    def placeholder(self, sources: Iterable[int]) -> str:
        return next((self._placeholders[it] for it in sorted(sources) if it in self._placeholders), "")

    @cached_property
    def _placeholders(self) -> dict[int, str]:
        """Why each port that the scene cannot compute means nothing, and so each output of a model behind one."""
        slots = self._assembly.physics_slots
        found = {
            slots[prim, "out", name]: f"{prim}.{name} is a placeholder, since {why}"
            for prim, name, why in placeholders(self._assembly.mission)
        }
        return self._with_models_behind(found)

    @cached_property
    def _held(self) -> dict[int, set[int]]:
        """The ports that mean nothing while a vehicle is handed over, by the flag that says it is not."""
        mission, slots, found = self._assembly.mission, self._assembly.physics_slots, {}
        for path in (it.path for it in mission.mechanics.followers if not it.rating):
            own = {slots[it.prim, "out", it.name]: path for it in held_ports(mission, path)}
            found[slots[path, "out", ON_WHEELS]] = set(self._with_models_behind(own))
        return found

    def _with_models_behind(self, found: dict[int, str]) -> dict[int, str]:
        models, pending = [it for it in self._assembly.flow.steppers if not it.is_physics], list(found)
        readers = defaultdict(list)
        for stepper in models if found else ():
            for source in self._graph.sources_of(stepper.inputs):
                readers[source].append(stepper)
        for source in pending:
            for slot in (slot for stepper in readers[source] for slot in stepper.outputs if slot not in found):
                found[slot] = found[source]
                pending.append(slot)
        return found

    def _stillness(self, slot: int) -> str:
        if slot not in self._graph.of_bodies:
            return ""
        mechanics, prim = self._assembly.mission.mechanics, self._assembly.ports[slot].info.prim
        if self._graph.name(slot) in ("state_valid", "acceleration_valid"):
            return "once the run has begun, since a state that is not valid faults the run; measure the motion itself"
        if mechanics.planar and self._graph.name(slot) in _OUT_OF_PLANE:
            return "in a planar scene; measure X, Y or roll, or make the scene 3D"
        if self._graph.is_of_motion(slot) and any(self.is_parked(it) for it in mechanics.bodies if it.path == prim):
            return "on a kinematic body that nothing moves; remove physics:kinematicEnabled"
        if self._graph.name(slot) == "force" and any(it.path == prim and _is_free(it) for it in mechanics.joints):
            return "on a slide with no drive, stop, damping or friction; it leaves out the load across the axis"
        for wheel in (it for vehicle in mechanics.vehicles for it in vehicle.wheels):
            if self._graph.name(slot) == "torque" and wheel.motor and prim in (wheel.motor.path, wheel.motor.gearbox):
                slots = self._assembly.physics_slots
                found = slots.get((wheel.path, "in", "drive")), slots.get((wheel.motor.path, "in", "demand"))
                commands = (it for it in found if it is not None)
                if all(map(self._graph.is_unwritten, commands)):
                    return f"while nothing commands it; wire {wheel.path}.drive"
        return ""

    def is_parked(self, body: Body) -> bool:
        """Kinematic, and nothing moves it."""
        if not body.kinematic or any((*body.velocity, *body.angular_velocity)):
            return False
        places = (self._assembly.physics_slots[body.path, "in", name] for name in axes("position"))
        return not any(self._assembly.ports[it].driven or self._graph.is_commanded(it) for it in places)

    def _stage(self, placed: Placed) -> TriggerStage:
        stepper = next(it for it in self._assembly.flow.steppers if it.path == placed.model.program.path)
        sources = (it for it in self._graph.sources_of(stepper.inputs) if not self._graph.is_constant(it))
        return TriggerStage(stepper.period, tuple(sorted(sources)))

    def hit_flag(self, slot: int) -> int | None:
        prim, _, name = self._assembly.ports[slot].info.name.partition(".")
        flag = "ray_hit_valid" if name in _OF_A_HIT else "ground_altitude_valid" if name == "ground_altitude" else ""
        return self._assembly.physics_slots.get((prim, "out", flag))


def _is_free(joint: Joint) -> bool:
    acts = (it.drive or it.spring or it.friction or any(it.load_friction) for it in joint.freedoms)
    stops = (math.isfinite(end) for it in joint.freedoms for end in (it.low, it.high, it.most_speed))
    return not (any(acts) or any(stops) or any(joint.damping))
