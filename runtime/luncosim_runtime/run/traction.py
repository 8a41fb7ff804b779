"""Notes the vehicles that did not drive as they were told to. How such a one went shows nothing."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence, Set

import numpy as np
from numpy.typing import ArrayLike, NDArray

from luncosim_core.readings import Direction, Event
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import LeadIn, Ticks, crossings, has_strides, rows_at, with_ticks
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.physics.vehicles.laws import PRESSED
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.scene.vehicles import SKID_OUTPUTS, Vehicle

_MOST_SETTINGS = 8  # a control that takes more values than this is computed, and may saturate by design
_FALL = 2  # wheel radii below where it last stood, at which a vehicle is falling
_FULL = 1 + 1e-6


class Traction:
    """Of one vehicle with wheels."""

    SAVED = ("_start", "_since", "_settings", "_lead_in", "_stood_at", "_falls")

    def __init__(self, assembly: Assembly, vehicle: Vehicle) -> None:
        def slots(direction: Direction, prims: Iterable[str], *names: str) -> list[int]:
            keys = [(prim, direction, name) for prim in prims for name in names]
            return [assembly.physics_slots[key] for key in keys if key in assembly.physics_slots]

        self.path, self._ports = vehicle.path, assembly.ports
        own, wheels = [vehicle.path], [it.path for it in vehicle.wheels]
        motors = [it.motor.path for it in vehicle.wheels if it.motor]
        self._throttles = slots("in", own, "throttle") + slots("in", wheels, "drive") + slots("in", motors, "demand")
        self._brakes = slots("in", own, "brake")
        self._shown_brakes = slots("out", own, "brake")
        self._loads = slots("out", wheels, "load")
        self._supports = self._loads + slots("out", wheels, "contact")
        self._tick_s = assembly.mission.tick_s
        self._stood_at = -math.inf  # its height when a wheel last touched anything
        self._falls: list[float] = []  # the ticks at which each began and ended, in turn
        self._torques = slots("out", motors, "torque")
        self._supplies = slots("in", motors, "supply")
        self._position = slots("out", own, *axes("position"))
        self._speeds = slots("out", own, "speed", "velocity_x", "velocity_z") if motors else []
        self._steers = slots("in", own, "steer")
        sides, wired = slots("out", own, *SKID_OUTPUTS), {wire.source for wire in assembly.wires}
        is_scripted = not assembly.scripts.strings.isdisjoint(SKID_OUTPUTS)
        self._lost_sides = [] if is_scripted or wired.isdisjoint(sides) else [it for it in sides if it not in wired]
        self._radius = min(it.radius for it in vehicle.wheels)
        self._start: Values | None = None
        self._since: dict[str, int] = {}  # the first tick of each thing that has happened
        clamped = slots("in", own, "throttle", "steer") if vehicle.outputs else []
        demands = set(slots("in", wheels, "drive") + slots("in", motors, "demand"))
        clamped += sorted(demands.difference(wire.sink for wire in assembly.wires))
        clamped += self._brakes
        self._settings: dict[int, dict[float, int]] = {slot: {} for slot in clamped}  # each value's first tick
        self._lead_in = LeadIn()
        self._read = [*self._throttles, *self._steers, *self._brakes, *self._loads, *self._torques, *self._position]

    def feed(self, ticks: Ticks, rows: Values, _events: Sequence[Event], _curves: Curves) -> None:
        def note(what: str, holds: NDArray[np.bool_] | np.bool_) -> None:
            if what not in self._since and holds.any():
                self._since[what] = int(ticks[holds.argmax()])

        if self._start is None:
            self._start = rows[0, self._position]
        _, ticks, rows = self._lead_in.joined(ticks, rows)
        if has_strides(ticks):
            wanted = with_ticks(ticks, *self._turning_ticks(ticks, rows, self._start))
            ticks, rows = wanted, rows_at(wanted, ticks, rows)
        driven, braked = rows[:, self._throttles].any(axis=1), (rows[:, self._brakes] > PRESSED).any(axis=1)
        note("driven", driven)
        if self._lost_sides:
            note("steered", rows[:, self._steers].any(axis=1))
        note("braked", braked)
        note("released", driven & ~braked)
        note("loaded", rows[:, self._loads].any(axis=1))
        note("powered", rows[:, self._torques].any(axis=1))
        note("moved", (np.abs(rows[:, self._position] - self._start) > self._radius).any(axis=1))
        self._follow_falls(ticks, rows)
        for slot, seen in self._settings.items():
            if len(seen) <= _MOST_SETTINGS:
                values, firsts = np.unique(rows[:, slot], return_index=True)
                for index in np.argsort(firsts)[: _MOST_SETTINGS + 1]:
                    seen.setdefault(float(values[index]), int(ticks[firsts[index]]))

    def _turning_ticks(self, ticks: Ticks, rows: Values, start: Values) -> Iterator[ArrayLike]:
        """Those inside strides at which something may first hold."""
        read = rows[:, self._read]
        moves = (np.diff(ticks) > 1) & (read[1:] != read[:-1]).any(axis=1)
        yield ticks[:-1][moves] + 1
        yield crossings(ticks, rows[:, self._brakes], PRESSED)
        yield crossings(ticks, rows[:, self._position] - start, [[[-self._radius]], [[self._radius]]])
        for slot in (slot for slot, seen in self._settings.items() if len(seen) <= _MOST_SETTINGS):
            yield np.add.outer(ticks[:-1][np.diff(rows[:, slot]) != 0][:_MOST_SETTINGS], range(_MOST_SETTINGS + 1))

    def _follow_falls(self, ticks: Ticks, rows: Values) -> None:
        heights, stands = rows[:, self._position[1]], rows[:, self._supports].any(axis=1)
        last = np.maximum.accumulate(np.where(stands, np.arange(len(rows)), -1))
        stood_at = np.where(last < 0, self._stood_at, heights[last])
        turns = np.diff(heights < stood_at - _FALL * self._radius, prepend=bool(len(self._falls) % 2))
        self._falls += ticks[turns].tolist()
        self._stood_at = float(stood_at[-1])

    def fall(self, read: Set[int], tick: float, end: float) -> str:
        """For a check whose last reading is at that tick. One that reads the wheels' touch is a test of that."""
        count = bisect_right(self._falls, end)
        if not count % 2 or self._falls[count - 1] > tick or not read.isdisjoint(self._supports):
            return ""
        time = self._falls[count - 1] * self._tick_s
        return f"{self.path} was falling at {time:.4g} s, and its wheels never touched again; widen the ground"

    def doubt(self, read: Set[int], end: float) -> str:
        """For a check of those ports up to that tick. One that reads what held the vehicle back is a test of that."""
        if self._by("steered", end):
            name = self._ports[self._lost_sides[0]].info.name
            return f"{self.path} was steered, but nothing takes {name}; wire that side's wheels to it"
        if not self._by("driven", end):
            return self._left_standing(read, end)
        if self._loads and not self._by("loaded", end):
            return f"{self.path} was driven, but no wheel ever bore a load; put its wheels on the ground"
        if not self._by("released", end):
            fix = f"release it, or to test the brake measure 'while: {self.path}.brake'"
            is_meant = not read.isdisjoint(self._brakes + self._shown_brakes)
            return "" if is_meant else f"{self.path} was driven only with its brake on; {fix}"
        if self._torques and not self._by("powered", end) and read.isdisjoint(self._supplies):
            return f"{self.path} was driven, but no motor ever gave torque; check their supply and their wires"
        return self._clamped(end)

    def _by(self, what: str, end: float) -> bool:
        return self._since.get(what, math.inf) <= end

    def _left_standing(self, read: Set[int], end: float) -> str:
        if not end or read.isdisjoint(self._speeds) or self._by("braked", end) or self._by("moved", end):
            return ""
        if self._ports[self._throttles[0]].driven:
            return ""
        return f"{self.path} stood still, and nothing drove it; drive it, brake it, or give its throttle the value 0"

    def _clamped(self, end: float) -> str:
        for slot, seen in self._settings.items():
            values = [value for value, tick in seen.items() if tick <= end]
            most, name = max(values, key=abs), self._ports[slot].info.name
            if slot in self._brakes:
                if len(values) <= _MOST_SETTINGS and abs(most) > 0 and max(values) <= PRESSED:
                    return f"{name} was {most:g}, which acts as 0; it is fully on above {PRESSED:g}, and else off"
            elif len(values) <= _MOST_SETTINGS and abs(most) > _FULL:
                return f"{name} was {most:g}, which acts as {math.copysign(1, most):g}; give it a value from -1 to 1"
        return ""
