"""Notes the route followers that never drove. How such a one went shows nothing."""

import math
from collections.abc import Sequence, Set

from luncosim_core.readings import Event
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.rows import Ticks
from luncosim_runtime.cosim.traces import Curves
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.scene.followers import Follower

_OF_DRIVING = ("speed", *axes("velocity"), "slope", "tilt", "pitch", "roll", "slip", "climb", "wheel_speed")


class Headway:
    SAVED = ("_since",)

    def __init__(self, assembly: Assembly, follower: Follower) -> None:
        self.path = path = follower.path
        slots = assembly.physics_slots
        # Traction knows when a vehicle with wheels may well stand still, but not that it then meets no slope.
        names = _OF_DRIVING if follower.rating else ("slope", "slip", "climb", "wheel_speed")
        self._of_driving = {slots[path, "out", name] for name in names}
        self._hindrances = {slots[path, "in", "brake"], slots[path, "out", "blocked"]}
        self._watched = {"moved": slots[path, "out", "distance"]}
        self._watched |= {"driven": slots[path, "in", "throttle"]} if follower.rating else {}
        self._least = 0.0 if follower.rating else follower.wheelbase / 2  # springs settle
        self._since: dict[str, int] = {}  # the first tick of each thing that has happened

    def feed(self, ticks: Ticks, rows: Values, _events: Sequence[Event], _curves: Curves) -> None:
        for what, slot in self._watched.items():
            if what not in self._since and (holds := abs(rows[:, slot]) > self._least).any():
                self._since[what] = int(ticks[holds.argmax()])

    def doubt(self, read: Set[int], end: float) -> str:
        """For a check of those ports up to that tick. One that reads what held the vehicle back is a test of that."""
        if not end or self._since.get("moved", math.inf) <= end or not read.isdisjoint(self._hindrances):
            return ""
        if self._since.get("driven", math.inf) <= end:
            return f"{self.path} was driven, but never moved; check its brake, its supply and the slope ahead"
        is_blind = not read.isdisjoint(self._of_driving)
        return f"{self.path} never moved, so its ports show nothing of a drive; drive it" if is_blind else ""

    def fall(self, _read: Set[int], _tick: float, _end: float) -> str:
        return ""
