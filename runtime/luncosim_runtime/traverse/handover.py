"""A vehicle with wheels that can be handed over to its follower and back. While it follows, physics is held."""

import math
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from luncosim_runtime.cosim.clock import NEVER
from luncosim_runtime.cosim.strider import Stride
from luncosim_runtime.physics.engine import Relocating
from luncosim_runtime.physics.participant import Physics
from luncosim_runtime.physics.ports import axes, physics_ports
from luncosim_runtime.physics.vehicles.ports import vehicle_ports
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.vectors import (
    ZERO,
    Numbers,
    angle_between,
    composed,
    cross,
    dot,
    into,
    inverse,
    minus,
    plus,
    rotated,
    scaled,
)
from luncosim_runtime.traverse.follower import Following, attitude, motion_row
from luncosim_runtime.traverse.gaits import Gait
from luncosim_runtime.traverse.motion import Move, State
from luncosim_runtime.traverse.ports import GROUND, MOTION, ON_WHEELS
from luncosim_runtime.traverse.survey import Barrier, Stand, level
from luncosim_runtime.traverse.wheels import WheeledGait

_AT_REST = 1e-3  # m/s or rad/s
_ROLLING = 1e-3  # m/s of its treads
_MOST_LEAN = math.radians(15)  # from the ground's normal
_TURN = ("quat_w", *axes("quat"))
_ON_THE_MOON = ("altitude", "latitude", "longitude", "vertical_speed", "horizontal_speed")
_LOADS = (*axes("force"), *axes("torque"), *axes("force_local"), "force_command", "torque_command", "ctrl")


class Handover(Following):
    SAVED = (*Following.SAVED, "is_following", "_gait", "_riders", "_left", "_held", "_surveyed_at")

    def __init__(self, physics: Physics, mission: Mission, *rest: Any) -> None:
        """The rest is as for Following."""
        self._physics, self._mechanics, self._frame = physics, mission.mechanics, mission.site_frame()
        self.is_following = False
        self._riders: dict[str, tuple[Numbers, Numbers]] = {}  # each body's place and turn, in the ground's frame
        self._left: tuple[Numbers, Numbers] = ZERO, ZERO  # the pose in which the engine has it
        self._held: list[float] = []
        self._surveyed_at = -math.inf  # a distance
        super().__init__(mission, *rest)
        vehicle, slots = self._vehicle, self._slots
        drive = {vehicle.path, *(it.path for it in vehicle.wheels)}
        drive.update(path for it in vehicle.wheels if it.motor for path in (it.motor.path, it.motor.gearbox))
        of_vehicles = (it for it in vehicle_ports(self._mechanics) if it.prim not in drive or it.name == "release")
        asked = (it for it in (*physics_ports(self._mechanics), *of_vehicles) if it.direction == "in")
        self._asked = [slots[it.prim, "in", it.name] for it in asked]

    def _beginning(self, mission: Mission) -> tuple[State, Gait, list[int]]:
        self._vehicle = vehicle = next(it for it in self._mechanics.vehicles if it.path == self.path)
        self._bodies = {it.path: it for it in self._mechanics.bodies if it.path.partition(".")[0] in vehicle.bodies}
        self._gait = WheeledGait(self.follower, vehicle)
        pose, wheel = self.follower.pose, vehicle.wheels[0]
        self._up, self._forward = into(pose.axes, wheel.up), into(pose.axes, wheel.forward)
        self._ride_height = dot(minus(pose.position, wheel.hub), wheel.up) + wheel.radius
        start = Stand(pose.position, wheel.up, wheel.up, wheel.forward, 0.0)
        supplies = [self._slots[it.motor.path, "in", "supply"] for it in vehicle.wheels if it.motor]
        return State(start, self._ride_height), self._gait, supplies

    def _output_slots(self) -> list[int]:
        names = (*MOTION, *(_ON_THE_MOON if self._mechanics.central else ()))
        ports = [(self.path, name) for name in (*GROUND, "following")]
        ports += [(path, name) for path in self._bodies for name in names]
        for wheel in self._vehicle.wheels:
            ports.append((wheel.path, "spin"))
            if motor := wheel.motor:
                ports += (motor.path, "axle_speed"), (motor.path, "torque")
                ports += [(motor.gearbox, "torque")] if motor.gearbox else []
        self._body_width = len(names)
        return [self._slots[prim, "out", name] for prim, name in ports]

    def why_not(self) -> str:
        """What keeps it from being handed over now."""
        if self._physics.is_held:
            return "another vehicle has been handed over, and the bodies are held; hand that one back"
        joined, stand = self._joined(), self._as_it_stands()
        if outside := sorted(joined - self._bodies.keys()):
            return f"a joint holds it to {outside[0] or 'the world'}; release it first"
        for first, second in self._physics.engine.contact_forces()[0]:
            if len(pair := {first.body, second.body} - {""}) == 2 and len(others := pair - joined) == 1:
                return f"it touches {min(others)}, which would stay behind; drive clear of it, or join it on"
        for path in (it.path for it in self._mechanics.bodies if it.path not in joined):
            if max(map(abs, self._read(path, *axes("velocity"), *axes("angvel")))) > _AT_REST:
                return f"{path} is moving, and no body moves while a vehicle follows; wait until it rests"
        for prim in (*joined, *(it.path for it in self._mechanics.mounts if it.body in joined)):
            for slot in (self._slots[prim, "in", it] for it in _LOADS if (prim, "in", it) in self._slots):
                if self._table.cells[slot]:
                    return f"{self._table.ports[slot].info.name} acts on it, and a follower feels no load; make that 0"
        ground = self._surveyor.stand(stand.position, stand.heading, self._ride_height)
        if isinstance(ground, Barrier):
            return f"{ground.reason}; drive it onto the terrain"
        is_off = math.dist(ground.position, stand.position) > self._vehicle.wheels[0].radius
        if is_off or angle_between(ground.normal, stand.normal) > _MOST_LEAN:
            return "it does not stand on the terrain with its wheels; drive it there, and let it settle"
        return ""

    def hand_over(self) -> None:
        if self.is_following:
            return
        if why := self.why_not():  # an operator's command is taken a tick after it is judged
            raise self._fault("bad-handover", f"it cannot be handed over: {why}")
        stand, joined = self._as_it_stands(), self._joined()
        ground = cast(Stand, self._surveyor.stand(stand.position, stand.heading, 0.0))
        clearance = dot(minus(stand.position, ground.position), ground.normal)
        back = inverse(attitude(stand.normal, stand.heading, stand.vertical))
        self._riders = {
            path: (rotated(back, minus(position, stand.position)), composed(back, turn))
            for path in self._bodies
            if path in joined
            for position, turn in [self._pose_of(path)]
        }
        masses = (self._table.cells[self._slots[path, "in", "mass"]] for path in self._riders)
        self._gait.weight = sum(masses) * math.hypot(*self._mechanics.gravity)
        self.state = State(stand._replace(slope=ground.slope), clearance, self.state.distance)
        self._left, self._held = self._pose_of(self.path), self._table.values[self._asked].tolist()
        self._physics.hold()
        self._switch(is_following=True)
        blank = [(path, name) for path in self._riders for name in (*axes("acceleration"), "acceleration_valid")]
        blank += [(it.path, "ray_hit_valid") for it in self._mechanics.mounts if it.kind == "ray"]
        self._table.values[[self._slots[prim, "out", name] for prim, name in blank]] = 0.0

    def hand_back(self) -> None:
        """It is set down at rest, on the ground as that is at this very place."""
        if not self.is_following:
            return
        state, (left_at, left_turn) = self.state, self._left
        if math.dist(state.stand.position, left_at) > self._surveyor.step:
            found = self._surveyor.stand(state.stand.position, state.stand.heading, state.clearance)
            state = state._replace(stand=found) if isinstance(found, Stand) else state
        self.state = State(state.stand, state.clearance, state.distance)
        self._show([(Move(self.state), self._clock.tick_s)], self.state)
        position, turn = self._pose_of(self.path)
        turn = composed(turn, inverse(left_turn))
        self._physics.let_go(self._riders.keys(), turn, minus(position, rotated(turn, left_at)))
        self._switch(is_following=False)

    def _switch(self, *, is_following: bool) -> None:
        self.is_following, self.goal, self._jumped_at = is_following, None, self._clock.tick
        self._table.cells[self._slots[self.path, "out", "following"]] = float(is_following)
        self._table.cells[self._slots[self.path, "out", ON_WHEELS]] = float(not is_following)
        self._block("")

    def initialise(self) -> None:
        self._surveyed_at = -math.inf
        self._watch()

    def step(self, tick: int) -> None:
        if not self.is_following:
            return
        if (asked := self._table.values[self._asked].tolist()) != self._held:
            slot = self._asked[int(np.argmax(np.not_equal(asked, self._held)))]
            name = self._table.ports[slot].info.name
            raise self._fault("bodies-held", f"{name} changed while it follows, when no body moves; hand it back first")
        super().step(tick)

    def publish(self) -> None:
        if self.is_following:
            super().publish()
            return
        before = self.state.stand.position
        self._watch()
        for _, zone, enters in self._zones.crossings(before, minus(self.state.stand.position, before), 1.0):
            self.cross(zone, enters)

    def reach(self, tick: int) -> int:
        if not self.is_following:
            return NEVER
        return super().reach(tick) if self._is_undisturbed() else tick

    def depart(self, stride: Stride) -> bool:
        return not self.is_following or super().depart(stride)

    def arrive(self, stride: Stride) -> bool:
        return not self.is_following or super().arrive(stride)

    def allows(self, stride: Stride, low: Any, high: Any) -> bool:
        return not self.is_following or self._is_undisturbed()

    def end(self, is_taken: bool) -> None:
        super().end(is_taken and self.is_following)

    def _is_undisturbed(self) -> bool:
        return bool(self._table.values[self._asked].tolist() == self._held)

    def _watch(self) -> None:
        """On its wheels, its own ports follow from those of physics."""
        state, stand, cells = self.state, self._as_it_stands(), self._table.cells
        distance = state.distance + math.dist(stand.position, state.stand.position) * (self._clock.tick > 0)
        if distance >= self._surveyed_at + self._surveyor.step / 2:
            ground, self._surveyed_at = self._surveyor.stand(stand.position, stand.heading, 0.0), distance
            stand = stand._replace(slope=ground.slope) if isinstance(ground, Stand) else stand
        self.state = State(stand, state.clearance, distance)
        wheels, velocity = self._vehicle.wheels, self._read(self.path, *axes("velocity"))
        treads = sum(abs(self._read(it.path, "spin")[0]) * it.radius for it in wheels) / len(wheels)
        forward = rotated(self._read(self.path, *_TURN), self._forward)
        speed, is_rolling = dot(velocity, forward), treads > _ROLLING
        climb = math.pi / 2 - angle_between(velocity, stand.vertical) if abs(speed) > _ROLLING else 0.0
        slip = max(-1.0, 1 - abs(speed) / treads) if is_rolling else 0.0
        own = angle_between(stand.normal, stand.vertical), stand.slope, slip, distance, 0.0
        self._table.values[self._outputs[: len(GROUND)]] = own
        for slot, value in zip(self._efforts, (1.0, treads, climb) if is_rolling else ZERO, strict=True):
            cells[slot] = value

    def _row(self, move: Move, state: State) -> list[float]:
        stand = state.stand
        row = [*self._ground_row(move, state), 1.0]
        row[0] = angle_between(stand.normal, stand.vertical)
        frame, spin = attitude(stand.normal, stand.heading, stand.vertical), scaled(stand.normal, -move.turn_rate)
        for path, body in self._bodies.items():
            if path not in self._riders:  # it was left behind
                row += self._table.values[self._outputs[len(row) : len(row) + self._body_width]].tolist()
                continue
            offset, turn = rotated(frame, self._riders[path][0]), composed(frame, self._riders[path][1])
            arm = plus(offset, rotated(turn, body.centre_of_mass))
            velocity = plus(move.velocity, cross(spin, arm))
            row += motion_row(plus(stand.position, offset), velocity, turn, spin)
            if self._mechanics.central:
                row += self._on_the_moon(plus(stand.position, arm), velocity)
        for wheel, (rate, torque) in zip(self._vehicle.wheels, self._gait.axles(move), strict=True):
            row.append(rate)
            if motor := wheel.motor:
                row += [rate, torque / motor.leverage, *[torque] * bool(motor.gearbox)]
        return row

    def _on_the_moon(self, centre: Vector, velocity: Vector) -> Iterator[float]:
        assert self._frame
        latitude, longitude, height = map(float, self._frame.to_places(centre))
        up = self._surveyor.vertical(centre)
        yield from (height, latitude, longitude, dot(velocity, up), math.hypot(*cross(velocity, up)))

    def _as_it_stands(self) -> Stand:
        (x, y, z), turn = self._pose_of(self.path)
        vertical = self._surveyor.vertical((x, y, z))
        heading = level(rotated(turn, self._forward), vertical)
        return Stand((x, y, z), vertical, rotated(turn, self._up), heading, self.state.stand.slope)

    def _joined(self) -> set[str]:
        """Its body, and all that joints hold to that. The world is an empty path."""
        attached = cast(Relocating, self._physics.engine).attached()
        pairs, found = [set(self._mechanics.joints[at].bodies) for at in attached], {self.path}
        while fresh := {end for pair in pairs if pair & found - {""} for end in pair} - found:
            found |= fresh
        return found

    def _pose_of(self, body: str) -> tuple[Numbers, Numbers]:
        return self._read(body, *axes("position")), self._read(body, *_TURN)

    def _read(self, prim: str, *names: str) -> list[float]:
        return [self._table.cells[self._slots[prim, "out", name]] for name in names]
