"""A joint's freedoms in the plane, as Chipmunk constraints."""

import math
from collections.abc import Callable
from dataclasses import replace

import pymunk
from pymunk import Vec2d

from luncosim_runtime.physics.planar.drives import Motor, Spring
from luncosim_runtime.physics.planar.native import constraint_impulse
from luncosim_runtime.physics.planar.plane import kept_freedoms
from luncosim_runtime.scene.mechanics import Drive, Freedom, Joint

# A slide's spring and stops hang from this far back along the axis, so that their length is its displacement.
_FAR = 1e5
_SERVO_FREQUENCY = 2 * math.pi * 3
_SERVO_DAMPING_RATIO = 2.0


def _inverse(value: float) -> float:
    return 1 / value if value else math.inf


class Slide:
    def __init__(self, joint: Joint, freedom: Freedom, bodies: tuple[pymunk.Body, pymunk.Body]) -> None:
        self.freedom = freedom
        self._bodies = bodies
        self._anchors = _anchors(joint, bodies)
        self._axis = Vec2d(*joint.frames[0].axes[freedom.axis][:2]).normalized()
        self._behind = self._anchors[0] - self._axis * _FAR
        self._spring: pymunk.DampedSpring

    def guide(self) -> pymunk.Constraint:
        return pymunk.GrooveJoint(*self._bodies, self._behind, self._anchors[0] + self._axis * _FAR, self._anchors[1])

    def stops(self) -> pymunk.Constraint:
        low, high = _FAR + max(self.freedom.low, -_FAR), _FAR + self.freedom.high
        return pymunk.SlideJoint(*self._bodies, self._behind, self._anchors[1], low, high)

    def driven(self, drive: Drive) -> Spring:
        self._spring = pymunk.DampedSpring(*self._bodies, self._behind, self._anchors[1], _FAR, 0, 0)
        return Spring(drive, self, self._spring)

    def position(self) -> float:
        first, second = self._bodies
        return (first.world_to_local(second.local_to_world(self._anchors[1])) - self._anchors[0]).dot(self._axis)

    def velocity(self) -> float:
        first, second = self._bodies
        point = second.local_to_world(self._anchors[1])
        relative = second.velocity_at_world_point(point) - first.velocity_at_world_point(point)
        return relative.dot(self._axis.rotated(first.angle))

    def inertia(self) -> float:
        axis = self._axis.rotated(self._bodies[0].angle)
        arms = ((body, _arm(body, anchor)) for body, anchor in zip(self._bodies, self._anchors, strict=True))
        return _inverse(sum(1 / body.mass + arm.cross(axis) ** 2 / body.moment for body, arm in arms))

    def load(self) -> float:
        return _inverse(sum(1 / body.mass for body in self._bodies))

    def rest_at(self, position: float) -> None:
        self._spring.rest_length = _FAR + position


class Hinge:
    """Its position is `sign * (second.angle - first.angle) + start`."""

    def __init__(self, joint: Joint, freedom: Freedom | None, bodies: tuple[pymunk.Body, pymunk.Body]) -> None:
        self.freedom = freedom or Freedom(True, 2, 0.0, 0.0, None)
        self._bodies = bodies
        self._anchors = _anchors(joint, bodies)
        first, second = joint.frames
        self.sign = math.copysign(1, first.axes[freedom.axis][2]) if freedom else 1.0
        flat = [[Vec2d(*axis[:2]) for axis in frame.axes] for frame in (first, second)]
        pairs = list(zip(*flat, strict=True))
        self.start = self.sign * math.atan2(sum(a.cross(b) for a, b in pairs), sum(a.dot(b) for a, b in pairs))
        self._spring: pymunk.DampedRotarySpring

    def lock(self) -> pymunk.Constraint:
        return pymunk.GearJoint(*self._bodies, self._between(0.0), 1.0)

    def stops(self) -> pymunk.Constraint:
        return pymunk.RotaryLimitJoint(
            *self._bodies, *sorted(map(self._between, (self.freedom.low, self.freedom.high)))
        )

    def driven(self, drive: Drive) -> Spring | Motor:
        if not drive.stiffness:
            # Chipmunk's motor and rotary spring both measure the first body against the second.
            return Motor(drive, self, pymunk.SimpleMotor(*self._bodies, -self.sign * drive.target_velocity))
        self._spring = pymunk.DampedRotarySpring(*self._bodies, 0, 0, 0)
        return Spring(drive, self, self._spring)

    def position(self) -> float:
        return self.sign * (self._bodies[1].angle - self._bodies[0].angle) + self.start

    def velocity(self) -> float:
        return self.sign * (self._bodies[1].angular_velocity - self._bodies[0].angular_velocity)

    def inertia(self) -> float:
        return _inverse(sum(1 / body.moment for body in self._bodies))

    def load(self) -> float:
        arms = ((body, _arm(body, anchor)) for body, anchor in zip(self._bodies, self._anchors, strict=True))
        return _inverse(sum(1 / (body.moment + body.mass * arm.length_squared) for body, arm in arms if _moves(body)))

    def rest_at(self, position: float) -> None:
        self._spring.rest_angle = -self._between(position)

    def _between(self, position: float) -> float:
        return self.sign * (position - self.start)


class PlanarJoint:
    def __init__(self, joint: Joint, bodies: tuple[pymunk.Body, pymunk.Body], space: pymunk.Space) -> None:
        self.joint = joint
        self.drives: list[Spring | Motor] = []
        self._space = space
        self._constraints: list[pymunk.Constraint] = []
        self._attached = any(map(_moves, bodies))  # Chipmunk divides by zero if neither body can move
        self._drive_impulse: Callable[[], float] = float
        self._stop_impulse: Callable[[], float] = float
        kept = kept_freedoms(joint)
        slides = [Slide(joint, freedom, bodies) for freedom in kept if not freedom.angular]
        turn = next((freedom for freedom in kept if freedom.angular), None)
        self.hinge = Hinge(joint, turn, bodies)
        self._axis: Slide | Hinge = slides[0] if joint.kind == "prismatic" else self.hinge
        if not self._attached:
            return
        if joint.kind == "distance":
            gap = joint.frames[1].position[2] - joint.frames[0].position[2]
            reach = (math.sqrt(max(0.0, length * length - gap * gap)) for length in joint.distance)
            self._add(pymunk.SlideJoint(*bodies, *_anchors(joint, bodies), *reach))
            return
        if len(slides) < 2:
            self._add(slides[0].guide() if slides else pymunk.PivotJoint(*bodies, *_anchors(joint, bodies)))
        if not turn and joint.kind != "spherical":
            self._add(self.hinge.lock())
        axes: list[Slide | Hinge] = [*slides, self.hinge] if turn else [*slides]
        for axis in axes:
            if axis.freedom.drive:
                self._drive(axis, axis.freedom.drive)
            if math.isfinite(axis.freedom.low) or math.isfinite(axis.freedom.high):
                self._stop_impulse = constraint_impulse(self._add(axis.stops()))

    def impulse(self) -> float:
        """Along a prismatic joint's axis, in the last substep."""
        stop = self._stop_impulse()
        if stop:
            freedom, position = self._axis.freedom, self._axis.position()
            stop = stop if position - freedom.low < freedom.high - position else -stop
        return self._drive_impulse() + stop

    def servo(self, target: float) -> bool:
        """Aim the joint's own spring at the target, or a servo's if it has none. True if the drives changed."""
        if not self._attached:
            return False
        sprung = bool(self.drives and self.drives[0].drive.stiffness)
        if sprung:
            if self.drives[0].drive.target_position == target:
                return False
            self.drives[0].drive = replace(self.drives[0].drive, target_position=target)
            return True
        most = self.drives[0].drive.max_force if self.drives else math.inf
        for old in self.drives:
            self._space.remove(old.constraint)
            self._constraints.remove(old.constraint)
        self.drives.clear()
        self._drive(
            self._axis, Drive(_SERVO_FREQUENCY**2, 2 * _SERVO_DAMPING_RATIO * _SERVO_FREQUENCY, target, 0, most, True)
        )
        return True

    def detach(self) -> None:
        self._space.remove(*self._constraints)
        self._constraints.clear()
        self.drives.clear()
        self._attached = False
        self._drive_impulse = self._stop_impulse = float

    def _drive(self, axis: Slide | Hinge, drive: Drive) -> None:
        if drive.per_mass:
            drive = replace(drive, stiffness=drive.stiffness * axis.load(), damping=drive.damping * axis.load())
        self.drives.append(axis.driven(drive))
        self._drive_impulse = constraint_impulse(self._add(self.drives[-1].constraint))

    def _add(self, constraint: pymunk.Constraint) -> pymunk.Constraint:
        constraint.collide_bodies = self.joint.bodies_collide or not all(self.joint.bodies)
        self._constraints.append(constraint)
        self._space.add(constraint)
        return constraint


def _anchors(joint: Joint, bodies: tuple[pymunk.Body, pymunk.Body]) -> tuple[Vec2d, Vec2d]:
    first, second = (
        Vec2d(*frame.position[:2]) - body.position for frame, body in zip(joint.frames, bodies, strict=True)
    )
    return first, second


def _arm(body: pymunk.Body, anchor: Vec2d) -> Vec2d:
    return (anchor - body.center_of_gravity).rotated(body.angle)


def _moves(body: pymunk.Body) -> bool:
    return body.body_type == pymunk.Body.DYNAMIC
