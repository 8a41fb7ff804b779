"""Values of a scene that its run could not honour, and on which a pass therefore cannot rest."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from luncosim_core.readings import Direction
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.preflight.strays import UNTAKEN
from luncosim_runtime.run.extremes import COMMANDS, Extremes
from luncosim_runtime.run.locks import Locks
from luncosim_runtime.run.port_graph import CONTACTS, PortGraph
from luncosim_runtime.scene.mechanics import Body, Material
from luncosim_runtime.scene.origin import COMMAND_LINE
from luncosim_runtime.scene.vehicles import RaycastWheel

_OF_TURNING = {"yaw", "pitch", "roll", "angle", *axes("angvel"), *axes("quat"), "quat_w"}
_LOADS = (*axes("force"), *axes("force_local"))
_ROUNDED = 1.05  # the moments of a thin plate are at the bound, and may be given to two digits
_OUTSIZE = 30  # times the reach of a body's shapes. These may be only its feet
_PLAINLY = 2  # times what a bus or the ground can give
_LIGHTER = 0.99
_NEAR, _NEAR_IF_SET = 1.25, 3.0  # times an authored value. A case or a study may fill a tank otherwise
_RADIANS = [math.radians(it) for it in (30, 45, 60, 90, 120, 135, 180, 270, 360)]
_GROUNDS = ("Plane", "Cube", "Mesh")


class Unheeded:
    def __init__(self, graph: PortGraph, extremes: Extremes) -> None:
        self._graph, self._extremes, self._assembly = graph, extremes, graph.assembly
        self._mechanics, self._slots = graph.assembly.mission.mechanics, graph.assembly.physics_slots

    def doubts(self, sources: Collection[int], locks: Locks) -> Iterator[str]:
        """For those outputs of physics. An empty one is none."""
        graph = self._graph
        prims = {self._prim(it) for it in sources} | self._mechanism(sources)
        moved = {self._prim(it) for it in sources if graph.is_of_motion(it)}
        turned = {self._prim(it) for it in sources if graph.name(it) in _OF_TURNING}
        turned |= {it.bodies[1] for it in self._mechanics.joints if it.path in turned}
        for body in (it for it in self._mechanics.bodies if it.path in prims and not it.kinematic):
            yield self._massless(body) if body.path in moved else ""
            yield self._impossible(body) if body.path in turned else ""
            yield self._stopped(body, locks)
            yield self._outweighed(body, sources) or self._replaced(body, sources)
            yield self._unlightened(body) if body.path in moved else ""
        yield from self._dropped_controls(prims)
        yield from self._in_radians(prims)
        yield from self._oversupplied(prims)
        yield from self._overgripped(prims)

    def _dropped_controls(self, prims: Collection[str]) -> Iterator[str]:
        for slot in (it for it in sorted(self._assembly.untaken_controls) if self._prim(it) in prims):
            if self._extremes.low[slot] or self._extremes.high[slot]:
                yield f"the run commanded {self._assembly.ports[slot].info.name}, {UNTAKEN}"

    def _massless(self, body: Body) -> str:
        if not body.is_bare or self._is_given(body, "mass"):
            return ""
        what = f"{body.path} is pushed, but its 1 kg is only USD's default"
        return f"{what}; give it a physics:mass" if self._is_pushed(body) else ""

    def _is_pushed(self, body: Body) -> bool:
        return any(self._peak(prim, "in", name) for prim, name in self._loads(body))

    def _outweighed(self, body: Body, sources: Collection[int]) -> str:
        if not body.parts_mass or self._is_given(body, "mass"):
            return ""
        what = f"{body.path} ran at {body.mass:g} kg, but its shapes give {body.parts_mass:g} kg"
        return f"{what}; give the body its whole mass" if self._mass_matters(body, sources) else ""

    def _mass_matters(self, body: Body, sources: Collection[int]) -> bool:
        """Only how a free body falls and bounces is the same at any mass."""
        is_held = any(body.path in it.bodies for it in self._mechanics.joints)
        is_driven = any(it.path == body.path for it in self._mechanics.vehicles)
        is_load = any(self._assembly.ports[it].info.unit in ("kg", "N", "kg.m2") for it in sources)
        is_turned = any(self._peak(body.path, "in", it) for it in axes("torque"))
        return is_load or is_held or is_driven or is_turned or self._is_pushed(body)

    def _replaced(self, body: Body, sources: Collection[int]) -> str:
        """A wire takes the place of an authored value, and does not add to it."""
        for name, attribute, stated in body.stated:
            slot = self._slots.get((body.path, "in", name))
            if slot not in self._assembly.flow.sources or slot is None or self._is_near(body, slot, stated):
                continue
            if name != "mass" or self._mass_matters(body, sources):
                info, start = self._assembly.ports[slot].info, self._extremes.start(slot)
                what = f"the wire into {info.name} began at {start:.4g} {info.unit}, in place of the {stated:g}"
                return f"{what} of its {attribute}; wire the whole value, or correct or remove the attribute"
        return ""

    def _is_near(self, body: Body, slot: int, stated: float) -> bool:
        graph, start = self._graph, self._extremes.start(slot)
        if graph.name(slot).rpartition(":")[2] in axes("com"):
            return not stated or not abs(start - stated) > math.sqrt(np.max(body.inertia) / body.mass)
        models = [graph.models[it] for it in graph.sources_of([slot]) if it in graph.models]
        own = [value for it in models for value in (*it.values.values(), *map(self._extremes.start, it.slots.values()))]
        # The attribute may be the dry value, if the wire's model has both that and the rest.
        if all(
            part > 0 and any(math.isclose(it, part, rel_tol=1e-5) for it in own) for part in (stated, start - stated)
        ):
            return True
        prims = {it.program.path for placed in models for it in placed.model.interfaces}
        is_set = any(it.origin.file == COMMAND_LINE and it.address.prim in prims for it in self._assembly.mission.ports)
        near = _NEAR_IF_SET if is_set else _NEAR
        return not (start * near < stated or start > stated * near)

    def _unlightened(self, body: Body) -> str:
        """A model that pushes a body, and has an output that fell from that body's very mass."""
        graph, extremes = self._graph, self._extremes
        if self._is_given(body, "mass"):
            return ""
        loads = (self._slots[prim, "in", name] for prim, name in self._loads(body))
        pushing = {graph.models[it].model.program.path for it in graph.sources_of(loads) if it in graph.models}
        used = graph.sources_of(self._slots[it.path, "in", "mass"] for it in self._mechanics.bodies)
        for slot in (at for at, it in graph.models.items() if it.model.program.path in pushing and at not in used):
            info, low, high = self._assembly.ports[slot].info, extremes.low[slot], extremes.high[slot]
            if info.unit == "kg" and math.isclose(high, body.mass, rel_tol=1e-6) and 0 < low < _LIGHTER * high:
                what = f"{info.name} fell from {high:g} to {low:.4g} kg, but {body.path} kept its {body.mass:g} kg"
                return f"{what}; wire it to that body's inputs:mass"
        return ""

    def _loads(self, body: Body) -> list[tuple[str, str]]:
        thrusters = (it.path for it in self._mechanics.mounts if it.body == body.path and it.kind == "force")
        return [*((body.path, it) for it in _LOADS), *((it, COMMANDS["force"]) for it in thrusters)]

    def _in_radians(self, prims: Collection[str]) -> Iterator[str]:
        """A hinge that came to a stop at 1.5708 degrees, or the like."""
        for joint in (it for it in self._mechanics.joints if it.kind == "revolute" and it.bodies[1] in prims):
            slot, freedom = self._slots[joint.path, "out", "angle"], joint.freedoms[0]
            for stop, reached in ((-freedom.low, -self._extremes.low[slot]), (freedom.high, self._extremes.high[slot])):
                written = abs(math.degrees(stop))
                if any(math.isclose(written, it, rel_tol=1e-3) for it in _RADIANS) and reached >= stop - 1e-4:
                    what = f"{joint.path} came to its stop at {written:.5g} degrees"
                    yield f"{what}, which is {math.degrees(written):.0f} degrees written in radians; give it in degrees"

    def _impossible(self, body: Body) -> str:
        """A planar scene uses one moment, so the other two may be anything."""
        if self._is_given(body, "mass", "inertia_xx", "inertia_yy", "inertia_zz", *axes("com")):
            return ""
        least, middle, most = np.linalg.eigvalsh(body.inertia)
        if most > _ROUNDED * (least + middle) and not self._mechanics.planar:
            return f"no solid has the inertia of {body.path}, as one moment exceeds the sum of the others; correct it"
        shapes = [it.shape for it in self._mechanics.colliders if it.body == body.path]
        reaches = (
            math.dist(it.pose.position, body.pose.position) + max(math.hypot(*at) for at in (it.half_size, *it.points))
            for it in shapes
        )
        reach, spread = max(reaches, default=math.inf), math.sqrt(most / body.mass) if body.mass else 0.0
        if (far := max(spread, math.hypot(*body.centre_of_mass))) > _OUTSIZE * reach:
            what = f"the mass of {body.path} lies {far:.3g} m out, but its shapes reach {reach:.3g} m"
            return f"{what}; check the units of its physics:diagonalInertia and physics:centerOfMass"
        return ""

    def _stopped(self, body: Body, locks: Locks) -> str:
        for family, name, start in (
            ("velocity", "velocity", body.velocity),
            ("angvel", "angularVelocity", body.angular_velocity),
        ):
            ports = [port for port, value in zip(axes(family), start, strict=True) if abs(value) > 1e-9]
            if ports and all(locks.why_locked(body.path, it) for it in ports):
                return f"{body.path} lost all its physics:{name}, which its joints forbid; check their axes and its own"
        return ""

    def _oversupplied(self, prims: Collection[str]) -> Iterator[str]:
        """A full battery may stand somewhat above a motor's rating."""
        wheels = (wheel for it in self._mechanics.vehicles if it.path in prims for wheel in it.wheels)
        followers = (it.path for it in self._mechanics.followers if it.path in prims)
        for prim in (*(it.motor.path for it in wheels if it.motor), *followers):
            if (most := self._peak(prim, "in", "supply")) > _PLAINLY:
                yield f"{prim}.supply was {most:g}, which acts as 1; give the share of its rated voltage"

    def _overgripped(self, prims: Collection[str]) -> Iterator[str]:
        wheels = [wheel for it in self._mechanics.vehicles if it.path in prims for wheel in it.wheels]
        grounds = [it.material for it in self._mechanics.colliders if not (it.zone or it.body in prims)]
        if not (wheels and grounds) or Material() in grounds:
            return
        friction = max(it.static_friction for it in grounds)
        for wheel in (it for it in wheels if isinstance(it, RaycastWheel)):
            pull, load = (self._peak(wheel.path, "out", it) for it in ("traction", "load"))
            if max(pull, self._peak(wheel.path, "out", "side_force")) > _PLAINLY * friction * load:
                what = f"{wheel.path} gripped far harder than the ground's friction of {friction:g} allows"
                yield f"{what}, as a raycast wheel has only its tyre's; give the tyre that physics:dynamicFriction"

    def foreign_contact(
        self, sources: Collection[int], triggers: Collection[int], end: float, *, is_asked: bool
    ) -> str:
        """An event that only another body raised, where their own touch could have, or `is_asked` about."""
        graph, own = self._graph, self._mechanism(sources)
        if not (sources and all(map(graph.is_of_motion, sources))) or self.has_touched(own, end):
            return ""
        touched = {self._prim(it) for it in triggers if it in graph.of_bodies and graph.name(it) in CONTACTS}
        entities = self._assembly.mission.entities
        is_meant = is_asked or any(entities[it].body in own or not entities[it].body for it in touched)
        if not (is_meant and self.has_touched(touched, end)):
            return ""
        body = self._prim(min(sources))
        fix = "give it an event of its own, or name the other body as the event's source"
        return f"{body} had touched nothing, so another body raised its event; {fix}"

    def unsolid_ground(self, prim: str, mechanism: Collection[str], end: float) -> str:
        """For a body's acceleration that never changed, in a scene where it had nothing to meet."""
        mechanics, slot = self._mechanics, self._slots.get((prim, "out", "acceleration_y"))
        solids = [it for it in mechanics.colliders if not it.zone]
        if slot is None or not (end and solids and any(mechanics.gravity)) or any(not it.body for it in solids):
            return ""
        ends = self._extremes.low[slot], self._extremes.high[slot]
        if not np.allclose(ends, (mechanics.gravity[1], 0), atol=1e-6) or self.has_touched(mechanism, end):
            return ""
        shapes = {it.path for it in mechanics.colliders}
        drawn = (it for it in self._assembly.mission.entities.values() if it.type in _GROUNDS and not it.body)
        ground = next((it.path for it in drawn if it.path not in shapes), "")
        return ground and f"{prim} only fell freely, and {ground} has no PhysicsCollisionAPI to stop it"

    def has_touched(self, prims: Collection[str], end: float) -> bool:
        slots = (self._slots.get((prim, "out", name)) for prim in prims for name in CONTACTS)
        return any(not self._extremes.is_zero(it, end) for it in slots if it is not None)

    def _is_given(self, body: Body, *names: str) -> bool:
        slots = (self._slots.get((body.path, "in", it)) for it in names)
        return any(self._assembly.ports[it].driven or self._graph.is_commanded(it) for it in slots if it is not None)

    def _peak(self, prim: str, direction: Direction, name: str) -> float:
        slot = self._slots.get((prim, direction, name))
        return 0.0 if slot is None else float(max(self._extremes.high[slot], -self._extremes.low[slot]))

    def _mechanism(self, sources: Collection[int]) -> set[str]:
        return {prim for it in sources for prim in self._graph.mechanisms.get(it, ())}

    def _prim(self, slot: int) -> str:
        return self._assembly.ports[slot].info.prim
