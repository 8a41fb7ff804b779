"""Runs an engine as a participant: ports in, one tick, ports out."""

import math
from collections.abc import Callable, Collection, Sequence
from struct import Struct
from typing import Literal, cast

import numpy as np

from luncosim_core.diagnostics import FaultError
from luncosim_core.readings import Direction
from luncosim_runtime.cosim.clock import NEVER, Clock
from luncosim_runtime.cosim.kernel import LIGHT, Kernel, Workload
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.routines import Action, RequireSame, Routine
from luncosim_runtime.cosim.strider import Stride, Strider
from luncosim_runtime.cosim.traces import UNTRACED, Tracing
from luncosim_runtime.physics.blocked_rays import BlockedRays
from luncosim_runtime.physics.contact_ports import ContactPorts
from luncosim_runtime.physics.engine import Engine, Flier, Relocating, Touch
from luncosim_runtime.physics.formulas import MASS_PORTS, formulas_for
from luncosim_runtime.physics.ports import INERTIAS, axes
from luncosim_runtime.physics.read_rays import ReadRay
from luncosim_runtime.physics.sleep import Sleep
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.physics.tracer import Tracer
from luncosim_runtime.physics.vehicles.drivetrains import Drivetrains
from luncosim_runtime.physics.watched import RAY_PORTS, watched_of
from luncosim_runtime.physics.whereabouts import GroundAltitudes, Sinking, stray_fault
from luncosim_runtime.scene.mechanics import Body, Mechanics
from luncosim_runtime.terrain.ground import Ground
from luncosim_runtime.terrain.surface import Surface

_SERVO_PORTS = {"revolute": "angle", "prismatic": "displacement"}
_MASS_FLOORS = [-math.inf if name in axes("com") else 0.0 for name in MASS_PORTS]
_DIRECTIONS: tuple[Direction, ...] = ("in", "out")
_RAY_ENDS = Struct("6d")
_RAY_READING = Struct("9d")  # they have consecutive slots, in the order of the port table
_SAVED = (
    *("engine", "_drivetrains", "_applied_masses", "_applied_rows", "_masses_changed", "_contact_ports", "_tracer"),
    *("is_held", "_sleep", "blocked_rays", "_read_rays"),
)

# By tick, what the samples do not show: a joint detached, a port was first written, or the bodies slept or woke.
Interventions = dict[int, list[tuple[Literal["detached", "driven", "slept", "woke"], int]]]


def awake_spans(interventions: Interventions, last: int) -> list[tuple[int, int]]:
    """The ticks that bring the engine to that one. Each span after a sleep begins a tick before the waking."""
    spans, first = [], 0
    for tick, kinds in ((tick, {kind for kind, _ in done}) for tick, done in sorted(interventions.items())):
        first = tick - 1 if first == NEVER else first
        if "slept" in kinds:
            spans.append((first, tick))
            first = NEVER
    return [*spans, (min(first, last - 1), last)]


class Physics(Strider):
    period = 1

    def __init__(
        self,
        mechanics: Mechanics,
        engine: Engine,
        table: PortTable,
        slots: Slots,
        clock: Clock,
        on_touch: Callable[[Touch], None],
        on_break: Callable[[str], None],
        tracing: Tracing = UNTRACED,
        workload: Workload = LIGHT,
        may_sleep: bool = False,
        ground: Ground | None = None,
        surface: Surface | None = None,
    ) -> None:
        self.engine = engine
        self.SAVED = engine.SAVED and _SAVED
        self.interventions: Interventions = {}
        self.mechanics = mechanics
        self.is_held = False  # while a vehicle is handed over to its follower
        self._table = table
        self._clock = clock
        self._on_touch, self._on_break = on_touch, on_break
        formulas = formulas_for(mechanics, engine, slots, len(table.values), clock.tick_s)
        self._drivetrains = Drivetrains(formulas, table) if mechanics.vehicles else None
        of_wheels = self._drivetrains.loads if self._drivetrains else np.zeros(0)
        self._acting = Kernel(formulas.acting(engine), table.values, engine.state, of_wheels, workload=workload)
        self._loads = self._acting.results["loads"]
        self._applied_masses = b""
        self._applied_rows: list[list[float]] = [[] for _ in mechanics.bodies]
        self._stepped = np.zeros(1)
        sensing = formulas.sensing
        self._sensing = Kernel(sensing.function, table.values, engine.state, self._stepped, workload=workload)
        self._sensing.write_into(table.values, sensing.stretches)
        self._fixed, self._strays = sensing.fixed, self._sensing.results["strays"].data
        self._altitudes = GroundAltitudes(mechanics, ground, table, slots) if ground and mechanics.central else None
        self._sinking = Sinking(mechanics, None if mechanics.central else surface, table, slots) or None
        self._mass_inputs, self._mass_outputs = (
            np.array([slots[body.path, direction, name] for body in mechanics.bodies for name in MASS_PORTS], np.intp)
            for direction in _DIRECTIONS
        )
        self._masses_changed = False
        self._derived_moments = [
            (body, slots[body.path, "in", "mass"], slot, body.inertia[axis][axis])
            for body in mechanics.bodies
            for axis, slot in enumerate(slots[body.path, "in", name] for name in INERTIAS)
            if body.derives_inertia and slot not in table.driven
        ]
        rays = [(index, mount) for index, mount in enumerate(mechanics.mounts) if mount.kind == "ray"]
        self._rays = [
            (index, mount.limit, ends.data, slots[mount.path, "out", "ray_distance"] * table.values.itemsize)
            for (index, mount), ends in zip(rays, self._sensing.results["rays"].reshape(-1, 6), strict=True)
        ]
        self.blocked_rays = BlockedRays(mechanics, engine, (index for index, _ in rays))
        joints = list(enumerate(mechanics.joints))
        self.joints = {joint.path: index for index, joint in joints}
        self._struts = [
            (index, slots[joint.path, "out", "displacement"], slots[joint.path, "out", "force"])
            for index, joint in joints
            if joint.kind == "prismatic"
        ]
        self._servo_inputs = {
            slots[joint.path, "in", _SERVO_PORTS[joint.kind]]: index
            for index, joint in joints
            if joint.kind in _SERVO_PORTS
        }
        self._commands = [slots[actuator.path, "in", "ctrl"] for actuator in mechanics.actuators]
        self._steered = [
            (index, [slots[body.path, "in", name] for name in axes("position")])
            for index, body in enumerate(mechanics.bodies)
            if body.kinematic
        ]
        self._contact_ports = ContactPorts(mechanics.colliders, slots, table)
        self._driven_count = -1
        self._undriven = {*self._servo_inputs, *(slot for _, slots in self._steered for slot in slots)}
        self._undriven.update(slot for _, _, slot, _ in self._derived_moments)
        self._servos: list[tuple[int, int]] = []
        of_rays = {at: tracing.slots & {slots[it.path, "out", name] for name in RAY_PORTS} for at, it in rays}
        read = {at: own for at, own in of_rays.items() if own and own <= tracing.only_read}
        self._read_rays = [ReadRay(at, formulas, engine, table.values, clock, tracing) for at in read]
        watched = watched_of(formulas, tracing.slots.difference(*read.values()))
        self._tracer = Tracer(watched, engine, table.values, clock, tracing, workload) if watched else None
        self.inputs = [slot for (_, direction, _), slot in slots.items() if direction == "in"]
        self._followed = [*self._servo_inputs, *(slot for _, own in self._steered for slot in own)]
        self._settings = np.array([*self._mass_inputs, *self._commands, *self._followed], np.intp)
        self._sleep = Sleep(mechanics, slots, table, clock.tick_s, self._asked)
        self._look_every = self._sleep.look_every if may_sleep else NEVER

    def initialise(self) -> None:
        self._table.values[list(self._fixed)] = list(self._fixed.values())
        self._scale_moments()
        self._publish_masses()
        self._sense()

    def start(self) -> None:
        self._scale_moments()
        self._apply_masses()
        self._stepped[0] = 1
        self._start_traces()

    def step(self, tick: int) -> None:
        if self.is_held:
            return
        sleep = self._sleep
        if sleep.is_asleep and not sleep.is_undisturbed():
            sleep.wake()
            self.interventions.setdefault(tick, []).append(("woke", 0))
        elif not (tick % self._look_every or sleep.is_asleep or self._is_flying()):
            sleep.look()
            if sleep.is_asleep:
                self.interventions.setdefault(tick, []).append(("slept", 0))
        if sleep.is_asleep:
            return
        table = self._table
        if has_new_masses := table.values[self._mass_inputs].tobytes() != self._applied_masses:
            self._scale_moments()
        if self._drivetrains:
            self._drivetrains.act()
        self._acting.run()
        if has_new_masses:
            self._apply_masses()
        cells, driven = table.cells, table.driven
        if len(driven) != self._driven_count:  # a joint is free until something first writes its port
            self._driven_count = len(driven)
            for slot in sorted(self._undriven & driven):
                self._undriven.remove(slot)
                self.interventions.setdefault(tick, []).append(("driven", slot))
            self._servos = [(joint, slot) for slot, joint in self._servo_inputs.items() if slot in driven]
        for joint, slot in self._servos:
            self.engine.servo(joint, cells[slot])
        if self._commands:
            self.engine.actuate([cells[slot] for slot in self._commands])
        for body, slots in self._steered:
            if not driven.isdisjoint(slots):
                self.engine.move_to(body, [cells[slot] for slot in slots])
        self.engine.time = tick * self._clock.tick_s
        self.engine.advance(self._loads)

    def publish(self) -> None:
        if self.is_held:
            assert self._drivetrains
            self._drivetrains.publish()
            return
        self._sense()
        if self._sleep.is_asleep:
            self._sleep.still()
            return
        if self._strays[0] > 0:
            raise stray_fault(self.mechanics, self.mechanics.bodies[int(np.argmax(self._strays[1:]))])
        if self._sinking:
            self._sinking.publish()
        cells, engine = self._table.cells, self.engine
        for joint, displacement, slot in self._struts:
            cells[slot] = engine.joint_force(joint, cells[displacement])
        self._contact_ports.publish(*engine.contact_forces(), self._drivetrains.borne() if self._drivetrains else ())
        if self._masses_changed:
            self._publish_masses()
        if self._tracer:
            self._tracer.publish(self._contact_ports.of_wheels)
        for ray in self._read_rays:
            ray.publish()
        if engine.touches:
            for touch in engine.touches:
                self._on_touch(touch)
            engine.touches.clear()
        while engine.broken:
            self._on_break(self.mechanics.joints[engine.broken.pop(0)].path)

    def routine(self, tick: int) -> Routine | None:
        """Only of bodies in free flight, which are never at rest and touch nothing."""
        values, engine = self._table.values, self.engine
        if not isinstance(engine, Flier) or self._rays or self._altitudes or self._sleep.is_asleep:
            return None
        flight = engine.routine(self._loads, tick)
        if not flight or values[self._mass_inputs].tobytes() != self._applied_masses:
            return None
        step: list[Action] = [RequireSame(values, self._mass_inputs), self._acting, *flight.step]
        traced = self._tracer.routine() if self._tracer else Routine()
        if traced is None:
            return None
        return Routine(step, (self._sensing, *traced.publish), (*flight.state, *traced.state), flight.until)

    def detach(self, joint: int) -> None:
        self.interventions.setdefault(self._clock.tick, []).append(("detached", joint))
        self._sleep.wake()
        self.engine.detach(joint)

    def detached(self) -> dict[str, int]:
        """The tick at which each joint was."""
        every = ((tick, *it) for tick, each in self.interventions.items() for it in each)
        return {self.mechanics.joints[joint].path: tick for tick, kind, joint in every if kind == "detached"}

    def peak_loads(self) -> dict[str, tuple[float, float]]:
        """The greatest force and torque in each joint that can break. Only an engine that breaks joints has them."""
        return {self.mechanics.joints[at].path: it for at, it in getattr(self.engine, "peak_loads", {}).items()}

    def hold(self) -> None:
        self.is_held = True

    def let_go(self, bodies: Collection[str], turn: Sequence[float], shift: Sequence[float]) -> None:
        """Those bodies have been carried elsewhere."""
        assert self._drivetrains
        rows = [row for row, body in enumerate(self.mechanics.bodies) if body.path in bodies]
        cast(Relocating, self.engine).relocate(rows, turn, shift)
        self._drivetrains.stop_wheels(bodies)
        self.is_held = False
        self._sleep.wake()
        self._sense()
        self._start_traces()

    def repeat(self, interventions: Interventions, tick: int) -> None:
        """Sleeping and waking come again by themselves."""
        for kind, number in interventions.get(tick, ()):
            if kind == "detached":
                self.detach(number)
            elif kind == "driven":
                self._table.driven.add(number)

    def strider(self) -> Strider:
        return self

    def reach(self, tick: int) -> int:
        return NEVER if self.is_held or (self._sleep.is_asleep and self._sleep.is_undisturbed()) else tick

    def allows(self, stride: Stride, low: Values, high: Values) -> bool:
        return self.is_held or self._sleep.is_undisturbed()

    def arrive(self, stride: Stride) -> bool:
        self.publish()
        return True

    def close(self) -> None:
        pass

    def _start_traces(self) -> None:
        if self._tracer:
            self._tracer.start()
        for ray in self._read_rays:
            ray.start()

    def _is_flying(self) -> bool:
        return isinstance(self.engine, Flier) and self.engine.is_flying

    def _asked(self) -> Values:
        """All that the ports ask of the engine. A servo or a kinematic body begins to follow when first written."""
        of_vehicles = self._drivetrains.asked() if self._drivetrains else ()
        self._acting.run()
        is_driven = [slot in self._table.driven for slot in self._followed]
        return np.concatenate((self._loads, self._table.values[self._settings], is_driven, *of_vehicles))

    def _sense(self) -> None:
        self._sensing.run()
        if self._altitudes:
            self._altitudes.publish()
        if self._drivetrains:
            self._drivetrains.publish()
        for mount, reach, ends, offset in self._rays:
            x, y, z, far_x, far_y, far_z = _RAY_ENDS.unpack(ends)
            cells, time = self._table.cells, self._clock.tick * self._clock.tick_s
            if mount in self.blocked_rays.followed:
                self.blocked_rays.look(mount, (x, y, z), (far_x, far_y, far_z), self._clock.tick)
            if hit := self.engine.cast(mount, (x, y, z), (far_x, far_y, far_z)):
                share, (out_x, out_y, out_z) = hit
                x, y, z = x + share * (far_x - x), y + share * (far_y - y), z + share * (far_z - z)
                _RAY_READING.pack_into(cells, offset, share * reach, 1.0, x, y, z, out_x, out_y, out_z, time)
            else:
                _RAY_READING.pack_into(cells, offset, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, time)

    def _scale_moments(self) -> None:
        """A moment that comes from the shapes follows the mass, until something writes it."""
        cells, driven = self._table.cells, self._table.driven
        for body, mass, slot, moment in self._derived_moments:
            if slot not in driven:
                cells[slot] = moment * body.inertia_scale(cells[mass])

    def _publish_masses(self) -> None:
        values, self._masses_changed = self._table.values, False
        values[self._mass_outputs] = values[self._mass_inputs]

    def _apply_masses(self) -> None:
        masses = self._table.values[self._mass_inputs]
        self._applied_masses, self._masses_changed = masses.tobytes(), True
        rows, applied = masses.reshape(-1, len(MASS_PORTS)).tolist(), self._applied_rows
        for index, row in enumerate(rows):
            if row != applied[index]:
                if not (min(row[:4]) > 0 and math.isfinite(sum(row))):
                    self._check_mass(self.mechanics.bodies[index], row)
                self.engine.set_mass(index, row[0], row[1:4], row[4:])
        self._applied_rows = rows

    @staticmethod
    def _check_mass(body: Body, row: list[float]) -> None:
        for name, least, value in zip(MASS_PORTS, _MASS_FLOORS, row, strict=True):
            if not least < value < math.inf:
                message = f"{name} is {value:g}, and must be finite and above {least:g}; check what drives it"
                raise FaultError("bad-mass", body.path, message, body.origin.locate(), name)
