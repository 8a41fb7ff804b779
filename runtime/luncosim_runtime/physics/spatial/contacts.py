"""Stops and contacts: what their rows of the solver aim at, their forces, and when they begin and end.

MuJoCo's own contacts are springs that creep, lift a body that slides, and know neither restitution nor UsdPhysics' rule
for two materials. So each row is given the acceleration that leaves it with the right velocity after the substep.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import starmap
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.engine import Touch
from luncosim_runtime.physics.substeps import APART, EVEN, Pulses, SubstepLog
from luncosim_runtime.scene.mechanics import Collider

_SLOP = 0.0005  # a shape rests this deep, so that its contact lasts
_NEVER = 1e6  # the slop of a zone
_MENDING_S, _MENDING_SPEED = 0.1, 0.25  # an overlap is undone gently, not flung apart
_DRIFT = 0.001  # m/s. Mending that is faster moves the bodies and leaves their velocities alone
_STICKING_SPEED = 0.01
_BOUNCING_SPEED = 0.1
_MOST_LAYOUTS = 500
_Pair = tuple[str, str]


class _Layout(Struct, frozen=True):
    """What follows from which geoms touch. A contact has three rows: its normal, then two tangents."""

    pairs: list[tuple[Collider, Collider]]
    pair_of: NDArray[np.intp]
    live: NDArray[np.intp] | slice  # the contacts that have rows
    slop: Values  # for the stops' rows too
    static: Values
    dynamic: Values
    sticks: bool
    restitution: Values | None


class Contacts:
    def __init__(self) -> None:
        self.touches: list[Touch] = []
        self.forces: list[tuple[Collider, Collider, float]] = []
        self._touching: dict[_Pair, tuple[Collider, Collider]] = {}
        self._met: dict[_Pair, tuple[Collider, Collider]] = {}
        self._totals: dict[_Pair, float] = defaultdict(float)
        self.pulses: list[Pulses] = []  # of the last tick
        self._log = SubstepLog(frozenset(), None)
        self._substep = 0
        self._pulses: dict[_Pair, dict[int, float]] = defaultdict(dict)  # by substep

    def watch(self, log: SubstepLog) -> None:
        self._log = log

    def follow(self, colliders: list[Collider], data: Any, welded: Iterable[tuple[int, int]]) -> None:
        self._colliders, self._data = colliders, data
        self._welded = {(first.path, second.path): (first, second) for first, second in starmap(self._pair, welded)}
        self._layouts: dict[tuple[int, int, bytes], _Layout] = {}
        self._key = (-1, 0, b"")
        self._layout = self._lay_out(0, 0)
        self._sum = self._friction = self._gaps = np.zeros(0)
        self._nearest: Values | None = None
        self._pushed: Values | None = None
        self._gathered = False
        self.reaching = False  # whether some contacts may be yet to touch
        self.mending: Values | None = None  # what the rows would aim at besides, to undo their overlaps

    def aim(self, first: int, speeds: Values, aims: Values, substep_s: float) -> bool:
        """Fills the aims of the rows from `first` on. True if a slip may change at a stroke, so `slip` is due."""
        data = self._data
        stops, count = data.nl, data.ncon
        contact = data.contact
        key = stops, len(aims), contact.geom.tobytes() if count else b""
        if changed := key != self._key:
            self._change(key, count)
        layout = self._layout
        gaps = data.efc_pos[first:]
        wanted = np.minimum(np.minimum(gaps / -substep_s, (gaps + layout.slop) / -_MENDING_S), _MENDING_SPEED)
        self.mending = self._split(wanted, substep_s) if wanted.max() > _DRIFT else None
        if len(wanted) == stops:
            aims[:] = (wanted - speeds) / substep_s
            return False
        slip = np.hypot(speeds[stops + 1 :: 3], speeds[stops + 2 :: 3])
        if layout.sticks:
            self._friction = np.where(slip < _STICKING_SPEED, layout.static, layout.dynamic)
        contact.friction[layout.live, :2] = self._friction[:, None]
        contact.mu[layout.live] = self._friction
        normal = wanted[stops::3]
        if layout.restitution is not None:
            closing = speeds[stops::3]
            bounces = (closing < np.minimum(normal, -_BOUNCING_SPEED)) & (layout.restitution > 0)
            normal[bounces] = -(layout.restitution * closing)[bounces]
        # MuJoCo's cone parts two shapes at the friction times their slip, so that much is taken off.
        self._lift = self._friction * slip
        normal -= self._lift
        aims[:] = (wanted - speeds) / substep_s
        if self._pushed is not None:  # a row yields in proportion to its force, which would be creep
            give = data.efc_R[first + stops :] * self._pushed
            give[::3] = 0
            aims[stops:] += give
        if self.reaching:
            self._gaps = gaps = gaps[stops::3].copy()
            self._nearest = gaps if self._nearest is None else np.minimum(gaps, self._nearest)
        return changed and bool((speeds[stops::3] < np.minimum(normal + self._lift, 0) - _BOUNCING_SPEED).any())

    def slip(self, speeds: Values, aims: Values, substep_s: float) -> float:
        """Corrects the aims for the speeds that a trial solution ends with. Gives the greatest correction."""
        stops = self._key[0]
        lift = self._friction * np.hypot(speeds[stops + 1 :: 3], speeds[stops + 2 :: 3])
        change, self._lift = lift - self._lift, lift
        aims[stops::3] -= change / substep_s
        return float(np.abs(change).max())

    def crushed(self, substep_s: float) -> Collider | None:
        """The lighter shape of a contact that gives way faster than it can be mended."""
        if self._pushed is None or (yields := self._yields(substep_s)).max() < _MENDING_SPEED:
            return None
        pair: tuple[Collider, Collider] = self._layout.pairs[self._layout.pair_of[yields.argmax()]]
        return min((each for each in pair if each.body), key=lambda each: each.mass)

    def gather(self) -> None:
        if rows := len(self._sum):
            self._pushed = self._data.efc_force[-rows:].copy()
            self._sum += self._pushed
            self._gathered = True
            if self._log.colliders:
                self._log_pulses(self._pushed)
        self._substep += 1

    def clear(self) -> None:
        """For a substep with no rows."""
        if self._key[1]:
            self._change((0, 0, b""), 0)

    def leave(self) -> None:
        """Keeps the tick's forces so far, before it follows another model."""
        self._bank()

    def end_tick(self, substeps: int) -> None:
        last = self._bank() | self._welded
        met, totals = self._met | self._welded, self._totals
        self.forces = [(a, b, totals[key] / substeps) for key, (a, b) in met.items() if not (a.zone or b.zone)]
        if met.keys() != self._touching.keys() or len(last) != len(met):
            before, during, now = (_by_owners(pairs) for pairs in (self._touching, met, last))
            for key, pair in sorted((before | during).items()):
                self.touches += [Touch(*pair, True)] * (key not in before) + [Touch(*pair, False)] * (key not in now)
        self._touching, self._met = last, {}
        totals.clear()
        if self._log.colliders:
            self._end_pulses(met, substeps)
        self._substep = 0

    def _log_pulses(self, pushed: Values) -> None:
        layout, watched = self._layout, self._log.colliders
        forces = np.bincount(layout.pair_of, pushed[::3]).tolist()
        near = np.bincount(layout.pair_of, self._gaps <= 0) if self.reaching else None
        for index, (first, second) in enumerate(layout.pairs):
            if (first.path in watched or second.path in watched) and (near is None or near[index] or forces[index]):
                self._pulses[first.path, second.path][self._substep] = forces[index]

    def _end_pulses(self, met: dict[_Pair, tuple[Collider, Collider]], substeps: int) -> None:
        self.pulses = []
        for key, (first, second) in met.items():
            if not (first.zone or second.zone or self._log.colliders.isdisjoint(key)):
                found, otherwise = self._pulses[key], 0.0 if key in self._welded else APART
                forces = [found.get(substep, otherwise) for substep in range(substeps)]
                self.pulses.append((first, second, forces))
                self._log.uneven |= min(forces) < (1 - EVEN) * max(forces)
        self._pulses.clear()

    def _yields(self, substep_s: float) -> Values:
        """The speed at which each contact gives way under its last force."""
        assert self._pushed is not None
        yields: Values = self._data.efc_R[-len(self._pushed) :: 3] * self._pushed[::3] * substep_s
        return yields

    def _split(self, wanted: Values, substep_s: float) -> Values | None:
        """Takes out of the wanted speeds all that would leave two bodies parting."""
        excess = wanted - _DRIFT
        if self._pushed is not None:
            excess[self._key[0] :: 3] -= self._yields(substep_s)
        wanted -= np.maximum(excess, 0, out=excess)
        return excess / substep_s if excess.any() else None

    def _change(self, key: tuple[int, int, bytes], count: int) -> None:
        self._bank()
        if key not in self._layouts:
            if len(self._layouts) > _MOST_LAYOUTS:
                self._layouts.clear()
            self._layouts[key] = self._lay_out(key[0], count)
        self._key, self._layout = key, self._layouts[key]
        self._friction, self._sum, self._pushed = self._layout.dynamic, np.zeros(key[1] - key[0]), None

    def _bank(self) -> dict[_Pair, tuple[Collider, Collider]]:
        """Adds the forces under this layout to the tick's. Gives the pairs that touched."""
        layout, touching = self._layout, {}
        if layout.pairs and self._gathered:
            forces = np.bincount(layout.pair_of, self._sum[::3]).tolist()
            near = None if self._nearest is None else np.bincount(layout.pair_of, self._nearest <= 0)
            for index, (first, second) in enumerate(layout.pairs):
                if near is None or near[index] or forces[index]:
                    touching[first.path, second.path] = first, second
                    self._totals[first.path, second.path] += forces[index]
            self._met |= touching
            self._sum[:] = 0
        self._nearest, self._gathered = None, False
        return touching

    def _pair(self, one: int, other: int) -> tuple[Collider, Collider]:
        first, second = self._colliders[one], self._colliders[other]
        return (first, second) if first.path < second.path else (second, first)

    def _lay_out(self, stops: int, count: int) -> _Layout:
        contact = self._data.contact
        live = np.flatnonzero(contact.efc_address[:count] >= 0)
        numbers: dict[_Pair, int] = {}
        pairs: list[tuple[Collider, Collider]] = []
        pair_of = []
        for one, other in contact.geom[live].tolist():
            first, second = self._pair(one, other)
            if (first.path, second.path) not in numbers:
                numbers[first.path, second.path] = len(pairs)
                pairs.append((first, second))
            pair_of.append(numbers[first.path, second.path])
        table = np.array([_properties(*pair) for pair in pairs]).reshape(-1, 4)[pair_of]
        depth, static, dynamic, restitution = table.T.copy()
        slop = np.zeros(stops + 3 * len(live))
        slop[stops::3] = depth
        return _Layout(
            pairs,
            np.array(pair_of, np.intp),
            slice(None) if len(live) == count else live,
            slop,
            static,
            dynamic,
            bool((static != dynamic).any()),
            restitution if restitution.any() else None,
        )


def _properties(first: Collider, second: Collider) -> tuple[float, float, float, float]:
    mixed, least = first.material.against(second.material), 1e-5  # MuJoCo's least friction
    slop = _NEVER if first.zone or second.zone else _SLOP
    return slop, max(mixed.static_friction, least), max(mixed.dynamic_friction, least), mixed.restitution


def _by_owners(pairs: dict[_Pair, tuple[Collider, Collider]]) -> dict[tuple[str, ...], tuple[Collider, Collider]]:
    """By whole body, so that a hull that tips from one of its shapes to the next has not left the ground."""
    return {tuple(sorted(each.body or each.path for each in pair)): pair for pair in pairs.values()}
