"""Runs a route follower as a participant."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

import numpy as np

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.cosim.clock import NEVER, Clock
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.strider import Stride, Strider
from luncosim_runtime.cosim.traces import Trace, Tracing
from luncosim_runtime.physics.rotations import quaternion_of
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.physics.vehicles.laws import PRESSED
from luncosim_runtime.physics.vehicles.ports import COMMANDS
from luncosim_runtime.scene.followers import Follower
from luncosim_runtime.scene.mechanics import Collider, Vector
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.vectors import Numbers, cross, dot, plus, scaled, unit
from luncosim_runtime.traverse.gaits import Gait, RatedGait
from luncosim_runtime.traverse.motion import Goal, Move, Order, Planner, State
from luncosim_runtime.traverse.ports import EFFORT, GROUND, MOTION
from luncosim_runtime.traverse.survey import Stand, Surveyor, start_of
from luncosim_runtime.traverse.zones import Zones

_MOST_MOVES = 100_000  # in one tick
_ECHO = 3  # ticks in which a jump passes through the models, and a stride would only be tried in vain
_DRIFT = 1e-5  # of a port, in one tick
_Piece = tuple[Move, float]  # with the seconds that it lasted


class Following(Strider):
    """A stride lies within one move, so every port is on a straight line in it, or else turns steadily."""

    SAVED: tuple[str, ...] = ("state", "goal", "blockage", "inside", "_last_row", "_jumped_at")
    period = 1
    is_following = True

    def __init__(
        self,
        mission: Mission,
        follower: Follower,
        table: PortTable,
        slots: Slots,
        clock: Clock,
        tracing: Tracing,
        on_zone: Callable[[str, Collider, bool], None],
        on_block: Callable[[str, str], None],
    ) -> None:
        """`on_block` is given its path and the reason, which is empty when it is free again."""
        self.follower, self.path = follower, follower.path
        self._table, self._slots, self._clock, self._keep = table, slots, clock, tracing.keep
        self._on_zone, self._on_block = on_zone, on_block
        self._surveyor = Surveyor(mission, follower)
        self._controls = [slots[self.path, "in", name] for name in COMMANDS]
        self.state, gait, self._supplies = self._beginning(mission)
        self._planner = Planner(follower, self._surveyor, gait)
        self._zones = Zones(follower, mission.mechanics.colliders)
        self.inputs = [*self._controls, *self._supplies]
        self._outputs = np.array(self._output_slots(), np.intp)
        self._efforts = [slots[self.path, "out", name] for name in EFFORT]
        self._traced = [at for at, slot in enumerate(self._outputs.tolist()) if slot in tracing.slots]
        self.goal: Goal | None = None
        self.blockage = ""  # why it cannot do as it is told
        self.inside: set[str] = set()  # zones
        self._last_row = [0.0] * len(self._outputs)
        self._jumped_at = 0
        self._pieces: list[_Piece] = []
        self._planned: tuple[State, Order, Move] | None = None
        self._halfway = self._arrival = self.state

    def _beginning(self, mission: Mission) -> tuple[State, Gait, list[int]]:
        """With the slots of its supplies."""
        rating, start = self.follower.rating, start_of(self.follower, self._surveyor)
        assert rating
        assert isinstance(start, Stand)
        return State(start, rating.clearance), RatedGait(rating), [self._slots[self.path, "in", "supply"]]

    def _output_slots(self) -> list[int]:
        return [self._slots[self.path, "out", name] for name in (*GROUND, *MOTION)]

    def setting(self) -> tuple[float, ...]:
        return tuple(self._table.cells[slot] for slot in self._controls)

    def is_at(self, goal: Goal) -> bool:
        return self._planner.is_at(self.state.stand.position, goal)

    def is_cut_off(self, goal: Goal) -> bool:
        """Whether it has stopped on its way there, for a reason that will not pass."""
        order = self._order()
        if not (self.blockage and order.goal == goal and order.supply > 0):
            return False
        return self._move(self.state, order).barrier is not None

    def initialise(self) -> None:
        self._show([(Move(self.state), self._clock.tick_s)], self.state)

    def start(self) -> None:
        self._enter(self._zones.around(self.state.stand.position))

    def step(self, tick: int) -> None:
        state, order, left = self.state, self._order(), self._clock.tick_s
        self._pieces = pieces = []
        while left > 0:
            move = self._move(state, order)
            if move.barrier and move.barrier.fault:
                raise self._fault(move.barrier.fault, f"it cannot drive on, as {move.barrier.reason}; change its route")
            seconds = min(move.seconds, left)
            pieces.append((move, seconds))
            state, left = move.after(seconds), left - seconds
            if len(pieces) > _MOST_MOVES:
                raise self._fault("too-fast", "it circles too often in one tick; shorten lunco:physics:tick")
        self.state = state

    def publish(self) -> None:
        pieces, before = self._pieces, self._last_row
        self._show(pieces, self.state)
        if len(pieces) > 1 or _is_jump(before, self._row(pieces[0][0], pieces[0][0].start)):
            self._jumped_at = self._clock.tick
            if self._traced:
                self._trace(pieces)
        for move, seconds in pieces:
            for zone, enters in self._crossings(move, seconds):
                self.cross(zone, enters)
        self._block(_blockage(pieces[-1][0]))

    def close(self) -> None:
        pass

    def has_moved(self) -> bool:
        return any(move.pace.speed or move.turn_rate for move, _ in self._pieces)

    def corners(self) -> list[float]:
        shares = accumulate(seconds / self._clock.tick_s for _, seconds in self._pieces[:-1])
        return [it for it in shares if 0 < it < 1]

    def show_at(self, share: float) -> None:
        left, row = share * self._clock.tick_s, self._last_row
        for move, seconds in self._pieces if share < 1 else ():
            if left <= seconds:
                row = self._row(move, move.after(left))
                break
            left -= seconds
        self._table.values[self._outputs] = row

    def cross(self, zone: str, enters: bool) -> None:
        if enters != (zone in self.inside):
            self.inside ^= {zone}
            self._on_zone(self.path, self._zones.by_path[zone], enters)

    def strider(self) -> Strider:
        return self

    def reach(self, tick: int) -> int:
        if tick <= self._jumped_at + _ECHO:
            return tick
        move = self._move(self.state, self._order())
        if _blockage(move) != self.blockage or _is_jump(self._last_row, self._row(move, move.start)):
            return tick
        seconds = move.seconds
        if move.pace.speed:
            crossings = self._zones.crossings(move.start.stand.position, move.velocity, seconds)
            seconds = next((time for time, zone, enters in crossings if time > 0), seconds)
        return NEVER if seconds == math.inf else tick + math.ceil(seconds / self._clock.tick_s) - 2

    def depart(self, stride: Stride) -> bool:
        """It shows its end at once, since that is where the environment looks from."""
        if not (half := self._half(self.state, stride)):
            return False
        self._halfway = half[0].after(half[1])
        return self.arrive(stride)

    def arrive(self, stride: Stride) -> bool:
        if not (half := self._half(self._halfway, stride)):
            return False
        self._arrival, shown = half[0].after(half[1]), self._last_row
        self._show([half], self._arrival)
        self._last_row = shown
        return True

    def end(self, is_taken: bool) -> None:
        if is_taken:
            self.state, self._last_row = self._arrival, self._table.values[self._outputs].tolist()

    def _block(self, blockage: str) -> None:
        if blockage != self.blockage:
            self.blockage = blockage
            self._on_block(self.path, blockage)

    def _half(self, state: State, stride: Stride) -> _Piece | None:
        """None if anything would happen in it."""
        move, seconds = self._move(state, self._order()), stride.ticks // 2 * self._clock.tick_s
        is_steady = move.seconds > seconds and _blockage(move) == self.blockage
        return (move, seconds) if is_steady and not any(self._crossings(move, seconds)) else None

    def _order(self) -> Order:
        """Any steering, or an operator's hand on a control, overrules the goal."""
        table, cells = self._table, self._table.cells
        throttle, steer, brake = (max(-1.0, min(cells[slot], 1.0)) for slot in self._controls)
        supply = min([1.0, *(cells[slot] for slot in self._supplies)])
        if brake > PRESSED:
            return Order(0.0, 0.0, supply, None)
        is_overruled = steer or (table.overridden and any(map(table.is_overridden, self._controls[:2])))
        return Order(throttle, steer, supply, None if is_overruled else self.goal)

    def _move(self, state: State, order: Order) -> Move:
        planned = self._planned
        if not (planned and planned[0] is state and planned[1] == order):
            self._planned = planned = state, order, self._planner.next_move(state, order)
        return planned[2]

    def _crossings(self, move: Move, seconds: float) -> Iterator[tuple[str, bool]]:
        if move.pace.speed:
            inside = set(self.inside)
            for _, zone, enters in self._zones.crossings(move.start.stand.position, move.velocity, seconds):
                if enters != (zone in inside):
                    inside ^= {zone}
                    yield zone, enters

    def _enter(self, zones: Sequence[str]) -> None:
        for zone in zones:
            self.cross(zone, enters=True)

    def _show(self, pieces: Sequence[_Piece], state: State) -> None:
        self._table.values[self._outputs] = self._last_row = self._row(pieces[-1][0], state)
        driven = rolled = risen = whole = 0.0
        for move, seconds in pieces:
            travel = move.pace.wheel_speed * seconds
            whole, driven = whole + seconds, driven + seconds * bool(travel)
            rolled, risen = rolled + travel, risen + travel * math.sin(move.climb)
        efforts = (driven / whole, rolled / driven, math.asin(risen / rolled)) if driven else (0.0, 0.0, 0.0)
        if len(pieces) == 1 and driven:  # with no rounding that depends on the length of a stride
            efforts = 1.0, move.pace.wheel_speed, move.climb
        for slot, value in zip(self._efforts, efforts, strict=True):
            self._table.cells[slot] = value

    def _row(self, move: Move, state: State) -> list[float]:
        stand = state.stand
        turn = attitude(stand.normal, stand.heading, stand.vertical)
        spin = scaled(stand.normal, -move.turn_rate)
        return self._ground_row(move, state) + motion_row(stand.position, move.velocity, turn, spin)

    @staticmethod
    def _ground_row(move: Move, state: State) -> list[float]:
        stand, slip = state.stand, move.pace.slip if move.pace.speed else 0.0
        return [stand.slope, stand.slope, slip, state.distance, float(bool(move.barrier))]

    def _trace(self, pieces: Sequence[_Piece]) -> None:
        ticks, rows, at = list[float](), list[list[float]](), float(self._clock.tick - 1)
        for move, seconds in pieces:
            end = min(at + seconds / self._clock.tick_s, self._clock.tick)
            ticks += at, end
            rows += self._row(move, move.start), self._row(move, move.after(seconds))
            at = end
        ticks[-1], rows[-1] = self._clock.tick, self._last_row
        self._keep(Trace(self._outputs[self._traced].tolist(), np.array(ticks), np.array(rows)[:, self._traced]))

    def _fault(self, kind: str, message: str) -> FaultError:
        return FaultError(kind, self.path, message, self.follower.origin.locate())


def _is_jump(before: list[float], after: list[float]) -> bool:
    """A supply that sags changes the speed a little in every tick."""
    return before != after and any(abs(a - b) > _DRIFT * (abs(a) + _DRIFT) for a, b in zip(before, after, strict=True))


def _blockage(move: Move) -> str:
    return move.barrier.reason if move.barrier else ""


@lru_cache(16)
def attitude(normal: Vector, heading: Vector, vertical: Vector) -> Numbers:
    """Of a frame with +Y along the normal, and -Z in the ground's plane, plumb over the heading."""
    back = unit(plus(scaled(heading, -1.0), vertical, dot(heading, normal) / dot(vertical, normal)))
    return tuple(quaternion_of((cross(normal, back), normal, back)))


def motion_row(position: Numbers, velocity: Numbers, turn: Numbers, spin: Numbers) -> list[float]:
    """In the order of MOTION."""
    w, x, y, z = turn
    yaw = math.atan2(2 * (x * z + w * y), 1 - 2 * (x * x + y * y))
    pitch = math.asin(max(-1.0, min(2 * (w * x - y * z), 1.0)))
    roll = math.atan2(2 * (x * y + w * z), 1 - 2 * (x * x + z * z))
    return [it + 0.0 for it in (*position, *velocity, math.hypot(*velocity), *turn, yaw, pitch, roll, *spin)]
