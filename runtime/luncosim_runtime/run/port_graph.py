"""Where each port of an assembly comes from, what writes it, and whether it moves between samples."""

import math
from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from casadi import SX

from luncosim_core.diagnostics import place
from luncosim_runtime.cosim.sums import Sum, weighted
from luncosim_runtime.cosim.wires import sum_at, sums_of
from luncosim_runtime.environment.ports import LOOK_EVERY_S, environment_ports
from luncosim_runtime.modelica.lines import formula_of, line_of
from luncosim_runtime.modelica.model import CompiledModel, Variable
from luncosim_runtime.physics.ports import axes, physics_ports
from luncosim_runtime.physics.vehicles.ports import COMMANDS, vehicle_ports
from luncosim_runtime.preflight import Assembly, Placed
from luncosim_runtime.run.touching import Touching
from luncosim_runtime.scene.mission import ticks_in_period
from luncosim_runtime.traverse.ports import follower_ports
from luncosim_runtime.verification.facts import MOST_STAGES

CONTACTS = ("contact", "contact_force")
PULSING = ("contact", "force", "acceleration")
_PLACES = ("position", "angle", "displacement", "altitude", "latitude")
_FLAGS = ("contact", "ray_hit_valid", "ground_altitude_valid")
_SIZES = ("speed", "horizontal_speed")
_TURNS = dict.fromkeys(("yaw", "roll", "longitude"), math.pi) | dict.fromkeys(("pitch", "latitude"), math.pi / 2)
_IN_THE_SKY = {
    "azimuth": math.pi,
    "elevation": math.pi / 2,
    "deg": 90.0,
}  # by the last word of a probe's or a radio's port
_SPEEDS = ("speed", "vertical_speed", "horizontal_speed", *axes("velocity"))
_MOTION = {*_SPEEDS, "yaw", "pitch", "roll", *axes("position"), *axes("acceleration"), *axes("angvel"), *axes("quat")}


class PortGraph:
    def __init__(self, assembly: Assembly, faulted: Collection[int]) -> None:
        """`faulted` has the ports whose wires a fault may change."""
        self.assembly, self._faulted = assembly, faulted
        self.sums = sums_of(assembly.wires)
        self.look = ticks_in_period(assembly.mission, LOOK_EVERY_S)
        self.touching = Touching(assembly.mission.mechanics)

    def sources_of(self, slots: Iterable[int]) -> set[int]:
        return {source for slot in slots for source in sum_at(self.sums, slot).weights}

    def behind(self, slots: Iterable[int], inputs_of: Callable[[int], Iterable[int]]) -> list[int]:
        """Their sources, and those of the inputs on the way, the nearest first."""
        found = sorted(seen := self.sources_of(slots))
        for slot in found:
            found += sorted(fresh := self.sources_of(inputs_of(slot)) - seen)
            seen |= fresh
        return found

    def made_of(self, slot: int) -> Sum:
        return sum_at(self._forwards, slot)

    def passed_on(self, slot: int, depth: int = MOST_STAGES) -> Sum:
        """As `made_of`, and on through the models that only scale and add their inputs in this run."""
        if slot not in self._passed_on:
            self._passed_on[slot] = made = self.made_of(slot)  # for a loop of wires
            parts = ((by, self._through(it, depth)) for it, by in made.weights.items())
            self._passed_on[slot] = weighted(made.offset, parts)
        return self._passed_on[slot]

    @cached_property
    def _passed_on(self) -> dict[int, Sum]:
        return {}

    def _through(self, output: int, depth: int) -> Sum:
        if depth and (model := self.modelica(output)):
            formula = formula_of(model, self.name(output), self.models[output].values)
            if found := self.line(output, formula, depth - 1):
                return found
        return Sum({output: 1.0})

    def line(self, output: int, formula: SX, depth: int = MOST_STAGES) -> Sum | None:
        """A formula of that output's model, if it only scales and adds inputs. One that is fixed is an offset."""
        model, slots, ports = self.modelica(output), self.models[output].slots, self.assembly.ports
        if not (model and (line := line_of(model, formula)) and line[0].keys() <= slots.keys()):
            return None
        made = weighted(line[1], ((by, self.passed_on(slots[it], depth)) for it, by in line[0].items()))
        fixed = {it: by for it, by in made.weights.items() if self.is_constant(it) and it not in self._faulted}
        rest = {it: by for it, by in made.weights.items() if it not in fixed}
        return Sum(rest, made.offset + sum(by * ports[it].initial for it, by in fixed.items())) if rest else None

    def declared_as(self, output: int) -> str:
        """Its name, and its place in its model."""
        variable = self.models[output].model.definition.variables[self.name(output)]
        return f"{self.assembly.ports[output].info.name} ({place(variable.location)})"

    def modelica(self, slot: int) -> CompiledModel | None:
        """That computes it."""
        if not (placed := self.models.get(slot)) or self.assembly.ports[slot].writable:
            return None
        model = placed.model.definition.code
        return model if isinstance(model, CompiledModel) and self.name(slot) in model.motions else None

    @cached_property
    def _forwards(self) -> dict[int, Sum]:
        """A port that a script or a fault may change is more than its wire."""
        wires = (it for it in self.assembly.wires if it.sink not in self._faulted)
        return sums_of(it for it in wires if not self.is_commanded(it.sink))

    @cached_property
    def continuous(self) -> frozenset[int]:
        """The outputs that move between their samples. Those of a sampled program hold, unless it integrates them."""
        moving = {slot for slot, placed in self.models.items() if not is_sampled(placed)}
        for placed in (it for it in self.assembly.models if is_sampled(it) and it.model.definition.states):
            own = placed.model.definition
            moving.update(
                placed.slots[it] for it, how in own.motions.items() if how == "continuous" or it in own.states
            )
        return self.of_bodies | moving

    @cached_property
    def held(self) -> frozenset[int]:
        """The outputs whose readers get only their samples, by design."""
        return frozenset(slot for slot, placed in self.models.items() if is_sampled(placed))

    def name(self, slot: int) -> str:
        return self.assembly.ports[slot].info.name.partition(".")[2]

    def is_speed(self, slot: int) -> bool:
        return slot in self.of_bodies and self.name(slot) in _SPEEDS

    def is_of_motion(self, slot: int) -> bool:
        """Whether it says where a body is, or how it moves."""
        is_of_body = slot in self.of_bodies and self.name(slot) in _MOTION
        return is_of_body and self.assembly.ports[slot].info.prim in self.assembly.mission.mechanics.carriers

    def is_size(self, slot: int) -> bool:
        made = self.made_of(slot)
        sizes = (by > 0 and self.is_speed(it) and self.name(it) in _SIZES for it, by in made.weights.items())
        return made.offset >= 0 and all(sizes)

    def is_boolean(self, slot: int) -> bool:
        return self._is_flag_or(slot, lambda it: it.is_boolean)

    def is_fraction(self, slot: int) -> bool:
        return self._is_flag_or(slot, lambda it: it.is_boolean or it.is_fraction)

    def _is_flag_or(self, slot: int, holds: Callable[[Variable], bool]) -> bool:
        """Whether it is a plain copy of a body's flag, or of such a variable."""
        made = self.made_of(slot)
        if made.offset or list(made.weights.values()) != [1.0]:
            return False
        (source,) = made.weights
        if not (placed := self.models.get(source)):
            return source in self.of_bodies and self.name(source) in _FLAGS
        variables = placed.model.definition.variables.items()
        return any(holds(it) and placed.slots.get(name) == source for name, it in variables)

    def wraps_at(self, slot: int) -> float:
        made = self.passed_on(slot)
        sizes = {it: self._turn(it) for it in made.weights}
        return abs(made.offset) + sum(abs(by) * sizes[it] for it, by in made.weights.items() if by) or math.inf

    def _turn(self, slot: int) -> float:
        light = self.assembly.mission.surroundings.light  # whose azimuth winds on
        if slot in self.of_environment and not (light and light.path == self.assembly.ports[slot].info.prim):
            return _IN_THE_SKY.get(self.name(slot).rpartition("_")[2], math.inf)
        return _TURNS.get(self.name(slot), math.inf) if slot in self.of_bodies else math.inf

    def period(self, slot: int) -> int:
        return self.assembly.ports[slot].info.period

    def is_constant(self, slot: int) -> bool:
        port = self.assembly.ports[slot]
        return port.owner == "parameter" or (port.writable and not self.is_commanded(slot))

    def is_commanded(self, slot: int) -> bool:
        assembly = self.assembly
        prim, _, name = assembly.ports[slot].info.name.partition(".")
        mechanics = assembly.mission.mechanics
        controls = [it.controls for it in mechanics.vehicles if it.path == prim]
        controls += [COMMANDS for it in mechanics.followers if it.path == prim]
        name = name.rpartition(":")[2]
        is_named = not {name, f"inputs:{name}", f"outputs:{name}"}.isdisjoint(assembly.scripts.written)
        return is_named or (bool(assembly.mission.routes.by_vessel) and any(name in each for each in controls))

    def untouchable(self, slot: int, parted: Collection[str] | None = None) -> str:
        """Of a port of contact: why nothing can raise it. `parted` has the joints that did; by default any may."""
        prim, name = self.assembly.ports[slot].info.prim, self.name(slot)
        if slot not in self.of_bodies or name not in CONTACTS:
            return ""
        is_borne = self.touching.meets_wheels(prim, or_is_borne=name == "contact_force")
        return "" if is_borne else self.touching.why_untouchable(prim, parted)

    def is_unwritten(self, slot: int) -> bool:
        port = self.assembly.ports[slot]
        if self.untouchable(slot):
            return True
        has_value = port.driven or (port.owner == "physics" and port.initial != 0)
        return port.writable and not has_value and not self.is_commanded(slot)

    @cached_property
    def named(self) -> set[int]:
        """The ports that a script may read."""
        return {slot for (_, _, name), slot in self.assembly.names.items() if name in self.assembly.scripts.strings}

    @cached_property
    def sampled(self) -> set[str]:
        return {placed.model.program.path for placed in self.assembly.models if is_sampled(placed)}

    @cached_property
    def models(self) -> dict[int, Placed]:
        """By the slot of each output."""
        ports, models = self.assembly.ports, self.assembly.models
        return {slot: it for it in models for slot in it.slots.values() if ports[slot].info.direction == "out"}

    @cached_property
    def of_bodies(self) -> frozenset[int]:
        mechanics, slots = self.assembly.mission.mechanics, self.assembly.physics_slots
        ports = (*physics_ports(mechanics), *vehicle_ports(mechanics)) if mechanics.bodies else ()
        ports += tuple(follower_ports(self.assembly.mission))
        return frozenset(slots[port.prim, "out", port.name] for port in ports if port.direction == "out")

    @cached_property
    def smooth(self) -> frozenset[int]:
        """The outputs that cannot jump."""
        found = {slot for slot in self.of_bodies if self.name(slot).startswith(_PLACES)}
        for placed in self.assembly.models:
            motions = placed.model.definition.motions.items()
            found.update(placed.slots[name] for name, motion in motions if motion == "continuous")
        return frozenset(found)

    @cached_property
    def untraced(self) -> frozenset[int]:
        """The ports that scripts may read, and that follow a body, whose substeps they are not shown."""
        return frozenset(it for it in self.named if not self.of_bodies.isdisjoint(self.sources_of([it])))

    @cached_property
    def hiding_jumps(self) -> frozenset[int]:
        """The outputs that may jump between two points without their trace showing it."""
        assembly = self.assembly
        traced = {it.slots[name] for it in assembly.models for name in it.model.definition.motions}
        followed = {it.path for it in assembly.mission.mechanics.followers}
        traced.update(
            it for it in self.of_bodies if self.name(it) not in _FLAGS and assembly.ports[it].info.prim not in followed
        )
        return self.continuous - traced - self.smooth

    @cached_property
    def of_environment(self) -> frozenset[int]:
        slots = self.assembly.physics_slots
        return frozenset(slots[it.prim, it.direction, it.name] for it in environment_ports(self.assembly.mission))

    @cached_property
    def mechanisms(self) -> dict[int, frozenset[str]]:
        """The prims behind each output of a body, and of a model that reads one."""
        flow = self.assembly.flow
        found = {slot: flow.producer[slot].prims for slot in self.of_bodies if slot in flow.producer}
        for stepper in (it for it in flow.steppers if not it.is_physics):
            if prims := frozenset[str]().union(*(found.get(slot, ()) for slot in self.sources_of(stepper.inputs))):
                found |= dict.fromkeys(stepper.outputs, prims)
        return found


def is_sampled(placed: Placed) -> bool:
    model = placed.model
    return model.network.network.sampled if model.network else model.program.sampled
