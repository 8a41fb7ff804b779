"""Which physics outputs are traced, how each is found in a substep, and how to tell cheaply that a tick was quiet."""

from collections.abc import Iterable
from itertools import pairwise

import casadi as ca
import numpy as np

from luncosim_runtime.physics.engine import Expression
from luncosim_runtime.physics.formulas import Formulas
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.physics.substeps import EVEN
from luncosim_runtime.physics.vehicles.formulas import VehicleFormulas
from luncosim_runtime.physics.vehicles.ports import parts_of
from luncosim_runtime.scene.recent import Recent

RAY_PORTS = ("ray_distance", "ray_hit_valid", *axes("ray_hit_position"), *axes("ray_hit_normal"))
RAY_WIDTH = len(RAY_PORTS)
# A line between two samples stands if no substep is further from it than this, in the port's own unit.
_TOLERANCE = 1e-4
_RATE_TOLERANCE = 1e-3
_RATES = {*axes("velocity"), *axes("angvel"), *axes("acceleration"), "velocity", "speed", "spin", "axle_speed"}
_RATES |= {"vertical_speed", "horizontal_speed"}
_ANGLES = ("yaw", "pitch", "roll", "longitude")


class Watched:
    """Its columns are the ports of motion, the rays', then those that hold through a substep: forces and the like."""

    def __init__(self, formulas: Formulas, traced: frozenset[int]) -> None:
        self._formulas = formulas
        mechanics = formulas.mechanics
        self._names = {slot: (path, name) for (path, _, name), slot in formulas.slots.items()}

        def watches(path: str, names: Iterable[str]) -> bool:
            return not traced.isdisjoint(self._outputs(path, names))

        of_motion = self._of_motion(traced)
        accelerations = {
            acceleration: velocity
            for path in formulas.paths
            for acceleration, velocity in zip(
                self._outputs(path, axes("acceleration")), self._outputs(path, axes("velocity")), strict=True
            )
            if of_motion.pop(acceleration, None) is not None and acceleration in traced
        }
        moving = sorted({*accelerations.values(), *traced.intersection(of_motion)})
        rays = {at: it for at, it in enumerate(mechanics.mounts) if it.kind == "ray" and watches(it.path, RAY_PORTS)}
        struts = {
            at: it.path
            for at, it in enumerate(mechanics.joints)
            if it.kind == "prismatic" and watches(it.path, ["force"])
        }
        owners = {it.path: dict.fromkeys(filter(None, (it.path, it.body))) for it in mechanics.colliders}
        ports = {path: self._outputs(path, ("contact", "contact_force")) for its in owners.values() for path in its}
        touching = {path: slots for path, slots in ports.items() if not traced.isdisjoint(slots)}

        self.slots = [*moving, *(slot for ray in rays.values() for slot in self._outputs(ray.path, RAY_PORTS))]
        self.held = len(self.slots)  # the first column of those that hold
        self.slots += [slot for path in struts.values() for slot in self._outputs(path, ["force"])]
        self.moving, self.sensed = slice(0, len(moving)), slice(len(moving), len(self.slots))
        self.slots += [*accelerations, *(slot for slots in touching.values() for slot in slots)]
        column = {slot: at for at, slot in enumerate(self.slots)}
        self.rays = [(at, ray.limit) for at, ray in rays.items()]
        self.struts = list(struts)
        self.accelerations = [(column[slot], column[velocity]) for slot, velocity in accelerations.items()]
        self.contacts = {  # by collider, the flags and the forces that it adds to
            collider: [(column[touching[path][0]], column[touching[path][1]]) for path in its if path in touching]
            for collider, its in owners.items()
            if not touching.keys().isdisjoint(its)
        }
        self.flags = [column[flag] for flag, _ in touching.values()]
        self.angles = [column[slot] for slot in moving if self._names[slot][1] in _ANGLES]
        self.tolerances = np.array(
            [_RATE_TOLERANCE if self._names[it][1] in _RATES else _TOLERANCE for it in self.slots]
        )

        self.motion = formulas.function("motion", [], {"ports": _stacked(of_motion[slot] for slot in moving)})
        places = (of_motion.get(self._outputs(path, ["displacement"])[0], ca.SX(0)) for path in struts.values())
        aims = {"rays": formulas.ray_ends(list(rays.values())), "displacements": _stacked(places)}
        bodies = len(mechanics.bodies) if rays else 0
        poses = ca.horzcat(formulas.motion.position, formulas.motion.turn)[:bodies, :]
        aims["rays"] = ca.densify(ca.vertcat(aims["rays"], ca.vec(poses.T)))  # then each body's pose
        self.mechanics = mechanics
        self.aiming = formulas.function("aiming", [], aims)
        self._screens: dict[int, tuple[ca.Function, ca.Function]] = {}

    def screens(self, substeps: int, width: int) -> tuple[ca.Function, ca.Function]:
        """Each takes the ports, the state, the substeps' states and the last samples, and gives at most 1 if quiet.

        The first finds whether the ports are on their lines halfway through, then gives those samples and the new ones.
        Any one blow or bend shows there. The second finds uneven speeding up, as by two blows that undo each other.
        """
        if substeps not in self._screens:
            self._screens[substeps] = self._build_screens(substeps, width)
        return self._screens[substeps]

    def _build_screens(self, substeps: int, width: int) -> tuple[ca.Function, ca.Function]:
        formulas = self._formulas
        values, state, substep_s = formulas.values, formulas.state, formulas.tick_s / substeps
        kept, before = ca.SX.sym("states", width, substeps - 1), ca.SX.sym("before", len(self.slots))
        states = [*(ca.vertcat(kept[:, at], state[width:]) for at in range(substeps - 1)), state]
        now = _stacked(values[slot] for slot in self.slots)
        bends = [
            (ca.fabs(now[at] - before[at]) - EVEN * ca.fabs(now[at])) / self.tolerances[at]
            for at in range(self.held, len(self.slots))
        ]
        if (half := substeps // 2) and self.moving.stop:
            line = (before + (now - before) * (half / substeps))[self.moving]
            bends.append(ca.fabs(self.motion(values, states[half - 1]) - line) / self.tolerances[self.moving])
        for acceleration, velocity in self.accelerations:
            course = ca.vertcat(before[velocity], *(self.motion(values, each)[velocity] for each in states))
            bends.append(ca.fabs(ca.diff(course) / substep_s - now[acceleration]) / _RATE_TOLERANCE)
        rates = list(map(self._rates(), states))
        gains = [after - earlier for earlier, after in pairwise(rates)]
        jolts = [ca.fabs(gain - gains[0]) / _RATE_TOLERANCE for gain in gains[1:]]
        bend, jolt = (ca.mmax(_stacked([ca.SX(0), *each])) for each in (bends, jolts))
        # Results are written in turn, so the last may overwrite `before`.
        return (
            formulas.function("bend", [ca.vec(kept), before], {"bend": bend, "before": before, "now": now}),
            formulas.function("jolt", [ca.vec(kept), before], {"jolt": jolt}),
        )

    def _rates(self) -> ca.Function:
        """From a state: the velocities and spins of the bodies that the ports of motion follow."""
        formulas = self._formulas
        mechanics, motion = formulas.mechanics, formulas.motion
        ends: dict[str, Iterable[str]] = {joint.path: joint.bodies for joint in mechanics.joints}
        ends |= {part: vehicle.bodies for vehicle in mechanics.vehicles for part in parts_of(vehicle)}
        prims = (self._names[slot][0] for slot in self.slots[self.moving])
        rows = sorted({formulas.row[body] for prim in prims for body in ends.get(prim, [prim]) if body in formulas.row})
        rates = ca.densify(ca.horzcat(motion.velocity[rows, :], motion.spin[rows, :])).nonzeros()
        return ca.Function(
            "rates", [formulas.state], [_stacked([ca.SX(0), *(it for it in rates if not it.is_constant())])]
        )

    def _of_motion(self, traced: frozenset[int]) -> dict[int, Expression]:
        """The outputs that follow from the state."""
        formulas = self._formulas
        sensing, values = formulas.sensing, ca.SX(formulas.values)
        found: dict[int, Expression] = {}
        results = sensing.function.call([formulas.values, formulas.state, ca.SX(1)])
        for stretch, result in zip(sensing.stretches, results, strict=False):
            found.update(enumerate(ca.vertsplit(result), stretch.start))
            values[stretch] = result
        parts = {part for vehicle in formulas.mechanics.vehicles for part in parts_of(vehicle)}
        if any(self._names[slot][0] in parts for slot in traced - found.keys()):
            # A wheel on a hinge turns with it. One on a ray is worked out once a tick, from what it remembers.
            reporting, slots = VehicleFormulas(formulas).reporting()
            memories = [reporting.sx_in(at) for at in range(2, reporting.n_in())]
            ports = ca.vertsplit(reporting.call([values, formulas.state, *memories])[0])
            memory = _stacked(memories)
            found |= {slot: it for slot, it in zip(slots, ports, strict=True) if not ca.depends_on(it, memory)}
        return {slot: it for slot, it in found.items() if ca.depends_on(it, formulas.state)}

    def _outputs(self, path: str, names: Iterable[str]) -> list[int]:
        return [self._formulas.slots[path, "out", name] for name in names]


def watched_of(formulas: Formulas, traced: frozenset[int]) -> Watched | None:
    """None if nothing that is traced can change within a tick."""
    if not (own := traced.intersection(slot for (_, way, _), slot in formulas.slots.items() if way == "out")):
        return None
    watched = _RECENT.get((formulas, own), lambda: Watched(formulas, own))
    return watched if watched.slots else None


def _stacked(parts: Iterable[Expression]) -> Expression:
    return ca.vertcat(ca.SX(0, 1), *parts)


_RECENT = Recent[Watched](4)
