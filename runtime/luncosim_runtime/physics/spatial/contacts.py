"""Stops and contacts: what their rows of the solver aim at, their forces, and when they begin and end.

MuJoCo's own contacts are springs that creep, lift a body that slides, and know neither restitution nor UsdPhysics' rule
for two materials. So each row is given the acceleration that leaves it with the right velocity after the substep.
Only what is written for MuJoCo is soft, and its rows are left alone.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.engine import Touch
from luncosim_runtime.physics.spatial.layouts import Layout, lay_out, pair_of_geoms
from luncosim_runtime.physics.spatial.model import Model
from luncosim_runtime.physics.substeps import APART, EVEN, Pulses, SubstepLog
from luncosim_runtime.scene.mechanics import Collider

_MENDING_S, _MENDING_SPEED = 0.1, 0.25  # an overlap is undone gently, not flung apart
_DRIFT = 0.001  # m/s. Mending that is faster moves the bodies and leaves their velocities alone
_STICKING_SPEED = 0.01
_BOUNCING_SPEED = 0.1
_MOST_LAYOUTS = 500
_SLACK = -1e9  # an aim at which a row gives no force
_Pair = tuple[str, str]
_Key = tuple[int, int, bytes]  # the numbers of stops and of rows, and which geoms and stops they belong to


class Contacts:
    SAVED = (
        *("forces", "_touching", "_welded", "_key", "_layout", "_sum", "_friction", "_nearest", "_pushed", "_first"),
        *("_gathered", "reaching", "mending"),
    )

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

    def follow(self, model: Model, data: Any, welded: Iterable[tuple[int, int]]) -> None:
        self._model, self._data = model, data
        self._has_soft = any(it.soft_stops for _, it in model.axes) or any(it.surface for it in model.colliders)
        pairs = (pair_of_geoms(model, *geoms) for geoms in welded)
        self._welded = {(first.path, second.path): (first, second) for first, second in pairs}
        self._layouts: dict[_Key, Layout] = {}
        self._key = (-1, 0, b"")
        self._layout = lay_out(model, data, 0, 0, 0)
        self._sum = self._friction = self._gaps = np.zeros(0)
        self._nearest: Values | None = None
        self._pushed: Values | None = None  # by the rigid contacts' rows
        self._first = 0
        self._gathered = False
        self.reaching = False  # whether some contacts may be yet to touch
        self.mending: Values | None = None  # what the rows would aim at besides, to undo their overlaps

    def aim(self, first: int, speeds: Values, aims: Values, substep_s: float) -> bool:
        """Fills the aims of the rows from `first` on. True if a slip may change at a stroke, so `slip` is due."""
        data = self._data
        stops, count = data.nl, data.ncon
        contact = data.contact
        which = contact.geom.tobytes() if count else b""
        if self._has_soft:
            which += contact.efc_address.tobytes() + data.efc_id[first : first + stops].tobytes()
        key, self._first = (stops, len(aims), which), first
        if changed := key != self._key:
            self._change(key)
        layout, gaps = self._layout, data.efc_pos[first:]
        if self.reaching and layout.pairs:
            self._gaps = apart = gaps[stops:][layout.normals] - layout.margins
            self._nearest = apart if self._nearest is None else np.minimum(apart, self._nearest)
        if isinstance(layout.rigid, slice):
            return self._aim_rigid(gaps, speeds, aims, substep_s) and changed
        aims[layout.idle] = _SLACK
        if self.reaching:  # a soft contact does not act from as far ahead as a fast body's are found
            rows = first + layout.soft
            ahead = data.efc_margin[rows] - layout.soft_margins
            aims[layout.soft] -= data.efc_KBIP[rows, 0] * data.efc_KBIP[rows, 2] * ahead
            aims[layout.soft[gaps[layout.soft] > layout.soft_margins]] = _SLACK
        self.mending = None
        if not len(layout.rigid):
            return False
        own = aims[layout.rigid]
        is_struck = self._aim_rigid(gaps[layout.rigid], speeds[layout.rigid], own, substep_s)
        aims[layout.rigid] = own
        if self.mending is not None:
            own, self.mending = self.mending, np.zeros(len(aims))
            self.mending[layout.rigid] = own
        return is_struck and changed

    def _aim_rigid(self, gaps: Values, speeds: Values, aims: Values, substep_s: float) -> bool:
        layout, contact = self._layout, self._data.contact
        stops = layout.stops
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
            give = self._give() * self._pushed
            give[::3] = 0
            aims[stops:] += give
        return bool((speeds[stops::3] < np.minimum(normal + self._lift, 0) - _BOUNCING_SPEED).any())

    def slip(self, speeds: Values, aims: Values, substep_s: float) -> float:
        """Corrects the aims for the speeds that a trial solution ends with. Gives the greatest correction."""
        rigid, stops = self._layout.rigid, self._layout.stops
        speeds = speeds[rigid]
        lift = self._friction * np.hypot(speeds[stops + 1 :: 3], speeds[stops + 2 :: 3])
        change, self._lift = lift - self._lift, lift
        aims[np.arange(len(aims))[rigid][stops::3]] -= change / substep_s
        return float(np.abs(change).max())

    def crushed(self, substep_s: float) -> Collider | None:
        """The lighter shape of a contact that gives way faster than it can be mended."""
        if self._pushed is None or (yields := self._yields(substep_s)).max() < _MENDING_SPEED:
            return None
        pair: tuple[Collider, Collider] = self._layout.pairs[self._layout.rigid_pair_of[yields.argmax()]]
        return min((each for each in pair if each.body), key=lambda each: each.mass)

    def gather(self) -> None:
        if rows := len(self._sum):
            layout, forces = self._layout, self._data.efc_force
            self._sum += forces[-rows:]
            self._gathered = True
            if len(layout.rigid_pair_of):
                self._pushed = forces[self._first :][layout.rigid][layout.stops :].copy()
            if self._log.colliders:
                self._log_pulses(forces[-rows:])
        self._substep += 1

    def clear(self) -> None:
        """For a substep with no rows."""
        if self._key[1]:
            self._change((0, 0, b""))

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
        forces = np.bincount(layout.pair_of, pushed[layout.normals]).tolist()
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
        return self._give()[::3] * self._pushed[::3] * substep_s

    def _give(self) -> Values:
        """Of the rigid contacts' rows."""
        give: Values = self._data.efc_R[self._first :][self._layout.rigid][self._layout.stops :]
        return give

    def _split(self, wanted: Values, substep_s: float) -> Values | None:
        """Takes out of the wanted speeds all that would leave two bodies parting."""
        excess = wanted - _DRIFT
        if self._pushed is not None:
            excess[self._layout.stops :: 3] -= self._yields(substep_s)
        wanted -= np.maximum(excess, 0, out=excess)
        return excess / substep_s if excess.any() else None

    def _change(self, key: _Key) -> None:
        self._bank()
        if key not in self._layouts:
            if len(self._layouts) > _MOST_LAYOUTS:
                self._layouts.clear()
            self._layouts[key] = lay_out(self._model, self._data, self._first, *key[:2])
        self._key, self._layout = key, self._layouts[key]
        self._friction, self._sum, self._pushed = self._layout.dynamic, np.zeros(key[1] - key[0]), None

    def _bank(self) -> dict[_Pair, tuple[Collider, Collider]]:
        """Adds the forces under this layout to the tick's. Gives the pairs that touched."""
        layout, touching = self._layout, {}
        if layout.pairs and self._gathered:
            forces = np.bincount(layout.pair_of, self._sum[layout.normals]).tolist()
            near = None if self._nearest is None else np.bincount(layout.pair_of, self._nearest <= 0)
            for index, (first, second) in enumerate(layout.pairs):
                if near is None or near[index] or forces[index]:
                    touching[first.path, second.path] = first, second
                    self._totals[first.path, second.path] += forces[index]
            self._met |= touching
            self._sum[:] = 0
        self._nearest, self._gathered = None, False
        return touching


def _by_owners(pairs: dict[_Pair, tuple[Collider, Collider]]) -> dict[tuple[str, ...], tuple[Collider, Collider]]:
    """By whole body, so that a hull that tips from one of its shapes to the next has not left the ground."""
    return {tuple(sorted(each.body or each.path for each in pair)): pair for pair in pairs.values()}
