"""Which shapes may touch, and which do."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import pymunk

from luncosim_runtime.physics.engine import Pair, Touch
from luncosim_runtime.physics.planar import native
from luncosim_runtime.physics.planar.materials import dress
from luncosim_runtime.physics.planar.shapes import depth_range, flatten
from luncosim_runtime.physics.substeps import APART, EVEN, Pulses, SubstepLog
from luncosim_runtime.scene.mechanics import Collider, Mechanics

TERRAIN = 1  # the only category of its slabs
_STEADY = 0.02  # a force that changes by less than this share in a tick is read in the last substep alone
# The solver passes a heavy body's impulse through a light one a little in each iteration. With too few, the light
# one is driven into the ground and throws the heavy one back. A steady load needs few, as it starts from the last.
_ITERATIONS = 10
_ITERATIONS_PER_MASS_RATIO = 3
_MOST_ITERATIONS = 3000


@dataclass(slots=True)
class _Contact:
    first: Collider
    second: Collider
    arbiter: native.Handle | None  # None once the shapes have parted
    count_points: Callable[[], int] | None = None  # None for a circle, which has no second corner to land on
    iterations: int = _ITERATIONS  # while its force changes
    impulse: float = 0.0  # gathered in this tick
    force: float = 0.0  # in the tick before
    pulses: list[float] | None = None  # each impulse gathered in this tick, if it is traced
    is_new: bool = True


_Listing = tuple[list[_Contact], list[Pair], Callable[[], list[float]]]  # the last reads their impulses
_UNREAD = repeat(APART)


class Contacts:
    def __init__(self, mechanics: Mechanics, space: pymunk.Space, bodies: dict[str, pymunk.Body]) -> None:
        self.touches: list[Touch] = []
        self.changing = bytearray(1)  # if its byte is set, `gather` must follow each substep
        self.colliders: dict[pymunk.Shape, Collider] = {}
        self.order: dict[pymunk.Shape, int] = {}  # as Chipmunk's own differs between processes
        self.depths = {collider.path: depth_range(collider.shape) for collider in mechanics.colliders}
        self.groups = {path: group for group, path in enumerate(bodies, 1) if path}
        self.burdens: dict[pymunk.Body, float] = {}  # the heaviest mass among the bodies that each is joined to
        self.space = space
        self._iterations = space.iterations = _ITERATIONS
        self._filtered = mechanics.filtered
        self._fixtures = {
            index: [(body, path) for body in joint.bodies if body for path in joint.fixture]
            for index, joint in enumerate(mechanics.joints)
            if not joint.bodies_collide
        }
        self._fixed = Counter(pair for pairs in self._fixtures.values() for pair in pairs)  # a body and a static prim
        self._passing: dict[frozenset[pymunk.Shape], pymunk.Arbiter] = {}  # shapes that overlap but may not meet
        # In the order in which they began. Chipmunk parts them in an order that differs between processes.
        self._contacts: dict[frozenset[pymunk.Shape], _Contact] = {}
        self._listing: _Listing | None = None  # dropped when a contact begins or ends
        self._impulses = native.impulses
        self._gathered = 0
        self._log = SubstepLog(frozenset(), None)
        self._uneven: dict[int, Pulses] = {}  # by their ids, the traced contacts that varied in the last tick
        self._sensed: set[frozenset[pymunk.Shape]] = set()
        self._overlaps: Counter[tuple[str, str]] = Counter()
        self._before: dict[tuple[str, str], Touch] = {}
        for collider in mechanics.colliders:
            for shape in flatten(collider.shape, bodies[collider.body]):
                shape.sensor = bool(collider.zone)
                shape.filter = pymunk.ShapeFilter(group=self.groups.get(collider.body, 0))
                self.order[shape] = len(self.colliders)
                self.colliders[shape] = collider
                space.add(shape)
        space.on_collision(begin=self._begin, separate=self._separate)
        # The terrain's slabs are dressed as this one, which is in no space.
        self._ground = {
            pymunk.Segment(None, (0, 0), (1, 0), 0): it for it in mechanics.colliders if it.shape.kind == "terrain"
        }
        dress(space, self.colliders | self._ground)

    def add_ground(self, slabs: Sequence[pymunk.Shape]) -> None:
        ((like, collider),) = self._ground.items()
        for slab in slabs:
            slab.collision_type, slab.friction, slab.elasticity = (
                like.collision_type,
                like.friction,
                like.elasticity,
            )
            slab.filter, self.colliders[slab] = pymunk.ShapeFilter(categories=TERRAIN), collider
        self.space.add(*slabs)

    def remove_ground(self, slabs: Sequence[pymunk.Shape]) -> None:
        self.space.remove(*slabs)
        for slab in slabs:
            del self.colliders[slab]

    def compile(self) -> None:
        from luncosim_runtime.physics.planar.compiled import impulses

        self._impulses, self._listing = impulses, None

    def watch(self, log: SubstepLog) -> None:
        self._log = log

    def substep_forces(self, substeps: int) -> list[Pulses]:
        """To be called in each tick that the log calls uneven."""
        uneven, self._uneven = self._uneven, {}
        traced = (it for it in self._contacts.values() if it.pulses is not None and id(it) not in uneven)
        return [*uneven.values(), *((it.first, it.second, [it.force] * substeps) for it in traced)]

    def gather(self) -> None:
        self._gathered += 1
        contacts, _, read = self._listing or self._list()
        for contact, impulse in zip(contacts, read()):  # noqa: B905 - the keyword would double its cost
            if impulse != APART:
                contact.impulse += impulse
            if contact.pulses is not None:
                contact.pulses.append(impulse)

    def detach(self, joint: int) -> None:
        """Its body meets the static prim again, even where they overlap now."""
        self._fixed.subtract(self._fixtures.pop(joint, ()))
        passing, self._passing = self._passing, {}
        for arbiter in passing.values():
            arbiter.process_collision = True
            self._begin(arbiter, self.space, None)

    def supported(self) -> set[str]:
        """The bodies that touch something."""
        return {collider.body for contact in self._contacts.values() for collider in (contact.first, contact.second)}

    def forces(self, substeps: int, substep_s: float) -> tuple[list[Pair], list[float]]:
        """Means over the tick, so that no impact falls between two samples."""
        found, iterations, gathered = [], 0, self._gathered
        contacts, pairs, read = self._listing or self._list()
        for contact, impulse in zip(contacts, _UNREAD if gathered else read()):  # noqa: B905
            if impulse == APART:
                force = (contact.impulse / substep_s + contact.force * (substeps - gathered)) / substeps
                contact.impulse = 0.0
                if pulses := contact.pulses:
                    if contact.is_new or not contact.arbiter or abs(max(pulses) / substep_s - force) > EVEN * force:
                        self._log_pulses(contact, pulses, substeps, substep_s)
                    pulses.clear()
            else:
                force = impulse / substep_s
            if abs(force - contact.force) > _STEADY * force or (contact.count_points and contact.count_points() == 1):
                iterations = max(iterations, contact.iterations)
            contact.force = force
            found.append(force)
        self.changing[0], self._gathered = iterations > 0, 0
        if (iterations or _ITERATIONS) != self._iterations:
            self.space.iterations = self._iterations = iterations or _ITERATIONS
        if self._before:
            self._contacts = {key: contact for key, contact in self._contacts.items() if contact.arbiter}
            self._listing = None
            self._report_touches()
        return pairs, found

    def _list(self) -> _Listing:
        contacts = list(self._contacts.values())
        pairs, arbiters = [(it.first, it.second) for it in contacts], [it.arbiter for it in contacts]
        self._listing = contacts, pairs, self._impulses(arbiters)
        return self._listing

    def _log_pulses(self, contact: _Contact, pulses: list[float], substeps: int, substep_s: float) -> None:
        """Before the gathering began, a contact kept its force."""
        earlier = APART if contact.is_new else contact.force * substep_s
        forces = [it if it == APART else it / substep_s for it in [earlier] * (substeps - len(pulses)) + pulses]
        self._uneven[id(contact)] = contact.first, contact.second, forces
        self._log.uneven, contact.is_new = True, False

    def _begin(self, arbiter: pymunk.Arbiter, _space: pymunk.Space, _data: Any) -> None:
        first, second = self._pair(arbiter)
        key = frozenset(arbiter.shapes)
        if not self.may_meet(first, second):
            arbiter.process_collision = False
            self._passing[key] = arbiter
            return
        if first.zone or second.zone:
            self._sensed.add(key)
        else:
            contact = self._contacts.setdefault(key, _Contact(first, second, None))
            contact.arbiter = native.handle_of(arbiter)
            if contact.pulses is None and not self._log.colliders.isdisjoint((first.path, second.path)):
                contact.pulses = []
            contact.iterations = self._iterations_for(arbiter.bodies)
            self.space.iterations = self._iterations = max(self._iterations, contact.iterations)
            if not any(isinstance(shape, pymunk.Circle) for shape in key):
                contact.count_points = native.point_counter(arbiter)
            self.changing[0], self._listing = True, None
        self._count(first, second, 1)

    def _separate(self, arbiter: pymunk.Arbiter, _space: pymunk.Space, _data: Any) -> None:
        if None in arbiter.shapes:  # the space is being freed
            return
        key = frozenset(arbiter.shapes)
        if key in self._sensed:
            self._sensed.remove(key)
        elif key in self._contacts:
            self._contacts[key].arbiter = self._contacts[key].count_points = None
            self.changing[0], self._listing = True, None
        else:
            self._passing.pop(key, None)
            return
        self._count(*self._pair(arbiter), -1)

    def _iterations_for(self, bodies: tuple[pymunk.Body, pymunk.Body]) -> int:
        ratio = max(self.burdens.get(body, 0.0) for body in bodies) / min(body.mass for body in bodies)
        return int(min(max(_ITERATIONS_PER_MASS_RATIO * ratio, _ITERATIONS), _MOST_ITERATIONS))

    def _pair(self, arbiter: pymunk.Arbiter) -> tuple[Collider, Collider]:
        first, second = (self.colliders[shape] for shape in arbiter.shapes)
        return (first, second) if first.path < second.path else (second, first)

    def may_meet(self, first: Collider, second: Collider) -> bool:
        if self._fixed[first.body, second.path] or self._fixed[second.body, first.path]:
            return False
        (near, far), (other_near, other_far) = self.depths[first.path], self.depths[second.path]
        return (near < other_far and other_near < far) and not any(
            (first.path in these and second.path in those) or (first.path in those and second.path in these)
            for these, those in self._filtered
        )

    def _count(self, first: Collider, second: Collider, change: int) -> None:
        """Counts by whole body, so that a wheel that rolls from one facet to the next has not left the ground."""
        key = _owners(first, second)
        self._before.setdefault(key, Touch(first, second, not self._overlaps[key]))
        self._overlaps[key] += change

    def _report_touches(self) -> None:
        for key, touch in sorted(self._before.items()):
            if touch.began:
                self.touches.append(touch)
            if not self._overlaps[key]:
                self.touches.append(Touch(touch.first, touch.second, False))
        self._before.clear()


def _owners(first: Collider, second: Collider) -> tuple[str, str]:
    one, other = sorted((first.body or first.path, second.body or second.path))
    return one, other
