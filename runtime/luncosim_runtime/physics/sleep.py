"""Lets the bodies sleep once all of them are at rest, for as long as what acts on them stays as it is."""

import math
from collections.abc import Callable

import numpy as np

from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.scene.mechanics import Mechanics

_LOOK_EVERY_S, _FEWEST_TICKS = 10.0, 64
_AT_REST = 1e-8  # m/s or rad/s, which is under 3 cm in a month
_STILL = 1e-13  # the same for a body that nothing would stop: it is pressed against nothing, or may roll or glide
_STEADY = 1.001  # a speed that gains less from one look to the next is not being gathered
_ROUNDING = 1e-12  # of a load
_JITTER = 1e-6  # of the least weight. A load that follows resting bodies may move by this much, and no other load may
_ROUND = ("sphere", "ellipsoid", "cylinder", "capsule", "cone")
_RATES = ("m/s", "rad/s")


def _joined(mechanics: Mechanics) -> list[set[str]]:
    """For each body, itself and those that joints tie it to."""
    groups = {it.path: {it.path} for it in mechanics.bodies}
    for joint in mechanics.joints:
        both = {path for end in joint.bodies for path in groups.get(end, ())}
        groups |= dict.fromkeys(both, both)
    return list(groups.values())


def _is_gripped(group: frozenset[str], mechanics: Mechanics) -> bool:
    """Whether friction would stop those bodies. It does not stop one round shape, or any on a slick surface."""
    solid = [it for it in mechanics.colliders if not it.zone]
    own = [it for it in solid if it.body in group]
    others = {it.material for it in solid if it.body not in group}
    may_roll = len(own) == 1 and own[0].shape.kind in _ROUND
    return not may_roll and all(
        it.against(other).dynamic_friction for it in {it.material for it in own} for other in others
    )


class Sleep:
    SAVED = ("is_asleep", "_poses", "_speeds", "_settled", "_asked", "_room", "_stilled")

    def __init__(
        self, mechanics: Mechanics, slots: Slots, table: PortTable, tick_s: float, asked: Callable[[], Values]
    ) -> None:
        """`asked` gives all that the ports ask of the engine."""

        def of_bodies(*names: str) -> list[list[int]]:
            return [[slots[body.path, "out", name] for name in names] for body in mechanics.bodies]

        self.is_asleep = False
        self.look_every = max(_FEWEST_TICKS, ticks_in(_LOOK_EVERY_S, tick_s))
        self._values, self._ask = table.values, asked
        self._pose_slots = np.array(of_bodies(*axes("position"), *axes("quat"), "quat_w"), np.intp)
        self._speed_slots = np.array(of_bodies(*axes("velocity"), *axes("angvel")), np.intp)
        self._accelerations = np.ravel(of_bodies(*axes("acceleration")))
        rates = (slot for (_, way, _), slot in slots.items() if way == "out" and table.ports[slot].info.unit in _RATES)
        self._rates = np.fromiter(rates, np.intp)
        self._look_s = self.look_every * tick_s
        groups, vehicles = _joined(mechanics), {it.path for it in mechanics.vehicles}
        solid = {it.body for it in mechanics.colliders}
        gripped = {it for it in set(map(frozenset, groups)) if _is_gripped(it, mechanics)}
        self._forces = [
            [slots[it, "out", "contact_force"] for it in group & solid if group in gripped] for group in groups
        ]
        self._is_on_wheels = np.array([not vehicles.isdisjoint(it) for it in groups])
        self._jitter = _JITTER * min(body.mass for body in mechanics.bodies) * math.hypot(*mechanics.gravity)
        self._poses, self._speeds = np.zeros(self._pose_slots.shape), np.full(len(mechanics.bodies), np.inf)
        self._settled = np.zeros(len(mechanics.bodies), bool)  # those seen not to gather speed, however slow they are
        self._asked = self._room = np.zeros(0)
        self._stilled = np.zeros(0, np.intp)

    def look(self) -> None:
        """The bodies must have been at rest, with the same asked of them, at two looks in a row."""
        values, before = self._values, self._asked
        poses, speeds = values[self._pose_slots], np.abs(values[self._speed_slots]).max(axis=1)
        is_slow = speeds.max() <= _AT_REST
        self._asked = asked = self._ask() if is_slow else np.zeros(0)
        if is_slow and len(before) and self._has_stayed(poses):
            self._settled |= speeds <= self._speeds * _STEADY
            self._room = _ROUNDING * np.abs(asked) + self._jitter * (asked != before)
            self.is_asleep = bool(self._settled.all()) and self._is_same(before)
            self._stilled = np.append(self._rates[np.abs(values[self._rates]) <= 2 * _AT_REST], self._accelerations)
        else:
            self._settled[:] = False
        self._poses, self._speeds = poses, speeds

    def still(self) -> None:
        """Or a controller would add up the last rounding of a speed for ever."""
        self._values[self._stilled] = 0.0

    def is_undisturbed(self) -> bool:
        return self._is_same(self._ask())

    def wake(self) -> None:
        self.is_asleep, self._asked = False, np.zeros(0)

    def _has_stayed(self, poses: Values) -> bool:
        """A solver lets a body creep on what grips it. Any other motion is the body's own, however slow."""
        is_borne = self._is_on_wheels | [self._values[it].any() for it in self._forces]
        moves = np.abs(poses - self._poses).max(axis=1)
        return bool((moves <= np.where(is_borne, _AT_REST, _STILL) * self._look_s).all())

    def _is_same(self, asked: Values) -> bool:
        return bool((np.abs(asked - self._asked) <= self._room).all())
