"""Which shapes may touch, with what friction, and which do."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import pymunk

from luncosim_runtime.physics.engine import Touch
from luncosim_runtime.physics.planar.native import normal_impulse
from luncosim_runtime.physics.planar.shapes import depth_range, flatten
from luncosim_runtime.scene.mechanics import Collider, Material, Mechanics

_STICKING_SPEED = 0.01


@dataclass(slots=True)
class _Contact:
    first: Collider
    second: Collider
    read_impulse: Callable[[], float]
    impulse: float = 0.0  # so far, in the tick in which it began


class Contacts:
    def __init__(self, mechanics: Mechanics, space: pymunk.Space, bodies: dict[str, pymunk.Body]) -> None:
        self.touches: list[Touch] = []
        self.fresh: dict[frozenset[pymunk.Shape], _Contact] = {}  # begun in this tick, and still touching
        self.colliders: dict[pymunk.Shape, Collider] = {}
        self.depths = {collider.path: depth_range(collider.shape) for collider in mechanics.colliders}
        self.groups = {path: group for group, path in enumerate(bodies, 1) if path}
        self._filtered = mechanics.filtered
        self._steady: dict[frozenset[pymunk.Shape], _Contact] = {}
        self._ended: list[_Contact] = []
        self._sensed: set[frozenset[pymunk.Shape]] = set()
        self._overlaps: Counter[tuple[str, str]] = Counter()
        self._before: dict[tuple[str, str], Touch] = {}
        materials = {material: kind for kind, material in enumerate({c.material: 0 for c in mechanics.colliders}, 1)}
        for collider in mechanics.colliders:
            for shape in flatten(collider.shape, bodies[collider.body]):
                # pymunk multiplies the two shapes' coefficients.
                shape.friction = math.sqrt(collider.material.dynamic_friction)
                shape.elasticity = math.sqrt(collider.material.restitution)
                shape.collision_type = materials[collider.material]
                shape.sensor = bool(collider.zone)
                shape.filter = pymunk.ShapeFilter(group=self.groups.get(collider.body, 0))
                self.colliders[shape] = collider
                space.add(shape)
        space.on_collision(begin=self._begin, separate=self._separate)
        for first, second in combinations_with_replacement(materials, 2):
            if first != second or first.static_friction != first.dynamic_friction:
                space.on_collision(materials[first], materials[second], pre_solve=_rub, data=_average(first, second))

    def gather_impacts(self) -> None:
        for contact in self.fresh.values():
            contact.impulse += contact.read_impulse()

    def forces(self, tick_s: float, substep_s: float) -> list[tuple[Collider, Collider, float]]:
        """An impact is averaged over its tick, so that none falls between two samples."""
        found = [
            (contact.first, contact.second, contact.read_impulse() / substep_s) for contact in self._steady.values()
        ]
        if self.fresh or self._ended:
            brief = (*self.fresh.values(), *self._ended)
            found += [(contact.first, contact.second, contact.impulse / tick_s) for contact in brief]
            self._steady |= self.fresh
            self.fresh.clear()
            self._ended.clear()
        if self._before:
            self._report_touches()
        return found

    def _begin(self, arbiter: pymunk.Arbiter, _space: pymunk.Space, _data: Any) -> None:
        first, second = self._pair(arbiter)
        if not self._may_meet(first, second):
            arbiter.process_collision = False
            return
        key = frozenset(arbiter.shapes)
        if first.zone or second.zone:
            self._sensed.add(key)
        else:
            self.fresh[key] = _Contact(first, second, normal_impulse(arbiter))
        self._count(first, second, 1)

    def _separate(self, arbiter: pymunk.Arbiter, _space: pymunk.Space, _data: Any) -> None:
        if None in arbiter.shapes:  # the space is being freed
            return
        key = frozenset(arbiter.shapes)
        if key in self.fresh:
            self._ended.append(self.fresh.pop(key))
        elif key in self._sensed:
            self._sensed.remove(key)
        elif not self._steady.pop(key, None):
            return
        self._count(*self._pair(arbiter), -1)

    def _pair(self, arbiter: pymunk.Arbiter) -> tuple[Collider, Collider]:
        first, second = (self.colliders[shape] for shape in arbiter.shapes)
        return (first, second) if first.path < second.path else (second, first)

    def _may_meet(self, first: Collider, second: Collider) -> bool:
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


def _average(first: Material, second: Material) -> Material:
    """UsdPhysics combines two materials by their mean."""
    return Material(
        (first.static_friction + second.static_friction) / 2,
        (first.dynamic_friction + second.dynamic_friction) / 2,
        (first.restitution + second.restitution) / 2,
    )


def _rub(arbiter: pymunk.Arbiter, _space: pymunk.Space, material: Material) -> None:
    friction = material.dynamic_friction
    if material.static_friction != friction:
        contact = arbiter.contact_point_set
        one, other = (body.velocity_at_world_point(contact.points[0].point_a) for body in arbiter.bodies)
        if abs(contact.normal.cross(other - one)) < _STICKING_SPEED:
            friction = material.static_friction
    arbiter.friction = friction
    arbiter.restitution = material.restitution
