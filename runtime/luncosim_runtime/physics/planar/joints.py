"""A joint's freedoms in the plane, as Chipmunk constraints."""

import math
from collections.abc import Callable, Sequence

import casadi as ca
import pymunk
from msgspec.structs import replace
from pymunk import Vec2d

from luncosim_runtime.physics.engine import Expression
from luncosim_runtime.physics.planar.drives import Motor, Spring
from luncosim_runtime.physics.planar.native import constraint_impulse, spin_reader
from luncosim_runtime.physics.planar.plane import kept_freedoms
from luncosim_runtime.scene.mechanics import Drive, Freedom, Joint, servo_drive

# A slide's spring and stops hang from this far back along the axis, so that their length is its displacement.
_FAR = 1e5
_RESTING_ON_STOP = 1e-4
_CREEP = 1e-12  # not zero, which switches a rotary stop off
# The share of a joint's error left after a second. Mending slowly drains a swing, and faster feeds a loaded chain.
_ERROR_LEFT = 1e-25
_MENDING_SPEED = 1.0  # so that bodies authored apart are drawn together, not flung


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

    def loads(self) -> list[float]:
        return [body.mass for body in self._bodies if _moves(body)]

    def rest_at(self, position: float) -> None:
        self._spring.rest_length = _FAR + position

    def clearance(self, first: Expression, second: Expression) -> tuple[Expression, Expression]:
        """The way to its nearer stop, and its speed. A row holds a body's Chipmunk fields, then its centre."""
        ends = []
        for row, anchor in zip((first, second), self._anchors, strict=True):
            angle, x, y, speed_x, speed_y, spin, centre_x, centre_y = ca.horzsplit(row)
            turn = ca.blockcat(ca.cos(angle), -ca.sin(angle), ca.sin(angle), ca.cos(angle))
            place, centre = (
                ca.vertcat(x, y) + turn @ ca.DM(anchor),
                ca.vertcat(x, y) + turn @ ca.vertcat(centre_x, centre_y),
            )
            ends.append((turn, place, centre, ca.vertcat(speed_x, speed_y), spin))
        axis, point = ends[0][0] @ ca.DM(self._axis), ends[1][1]
        across = ca.vertcat(axis[1], -axis[0])
        rates = [ca.dot(axis, speed) + spin * ca.dot(across, point - centre) for _, _, centre, speed, spin in ends]
        position = ca.dot(axis, point - ends[0][1])
        room = ca.fmin(position - self.freedom.low, self.freedom.high - position)
        return room, ca.fabs(rates[1] - rates[0])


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
        self._first_spin, self._second_spin = map(spin_reader, bodies)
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
        return self.sign * (self._second_spin() - self._first_spin())

    def inertia(self) -> float:
        return _inverse(sum(1 / body.moment for body in self._bodies))

    def loads(self) -> list[float]:
        arms = ((body, _arm(body, anchor)) for body, anchor in zip(self._bodies, self._anchors, strict=True))
        return [body.moment + body.mass * arm.length_squared for body, arm in arms if _moves(body)]

    def rest_at(self, position: float) -> None:
        self._spring.rest_angle = -self._between(position)

    def _between(self, position: float) -> float:
        return self.sign * (position - self.start)


class PlanarJoint:
    def __init__(self, joint: Joint, bodies: tuple[pymunk.Body, pymunk.Body], space: pymunk.Space) -> None:
        self.joint = joint
        self.bodies = bodies
        self.drives: list[Spring | Motor] = []
        self.motor: Motor | None = None
        self._space = space
        self._constraints: list[pymunk.Constraint] = []
        self._stops: list[tuple[Slide | Hinge, pymunk.Constraint]] = []
        self.stop_impulses: list[Callable[[], float]] = []  # a tether's too
        self.strut: Slide | None = None  # a slide whose stops can be seen coming
        self.is_aimed = False  # if so, a new target may throw it at one
        self.attached = any(map(_moves, bodies))  # Chipmunk divides by zero if neither body can move
        self._drive_impulse: Callable[[], float] = float
        self._stop_impulse: Callable[[], float] = float
        kept = kept_freedoms(joint)
        slides = [Slide(joint, freedom, bodies) for freedom in kept if not freedom.angular]
        turn = next((freedom for freedom in kept if freedom.angular), None)
        self.hinge = Hinge(joint, turn, bodies)
        self._axis: Slide | Hinge = slides[0] if joint.kind == "prismatic" else self.hinge
        if not self.attached:
            return
        if joint.kind == "distance":
            gap = joint.frames[1].position[2] - joint.frames[0].position[2]
            nearest, farthest = (math.sqrt(max(0.0, length * length - gap * gap)) for length in joint.distance)
            if 0 < nearest == farthest:  # a range of no width would rattle between its ends
                rod = pymunk.PinJoint(*bodies, *_anchors(joint, bodies))
                rod.distance = nearest
                self._hold(rod)
            else:
                tether = self._add(pymunk.SlideJoint(*bodies, *_anchors(joint, bodies), nearest, farthest))
                self.stop_impulses.append(constraint_impulse(tether))
            return
        if len(slides) < 2:
            self._hold(slides[0].guide() if slides else pymunk.PivotJoint(*bodies, *_anchors(joint, bodies)))
        if not turn and joint.kind != "spherical":
            self._hold(self.hinge.lock())
        axes: list[Slide | Hinge] = [*slides, self.hinge] if turn else [*slides]
        for axis in axes:
            if axis.freedom.drive:
                self._drive(axis, axis.freedom.drive)
            if math.isfinite(axis.freedom.low) or math.isfinite(axis.freedom.high):
                self._stops.append((axis, self._add(axis.stops())))
                self._stop_impulse = constraint_impulse(self._stops[-1][1])
                self.stop_impulses.append(self._stop_impulse)
        if len(self._stops) == 1 and isinstance(stopped := self._stops[0][0], Slide):
            self.strut = stopped
        if joint.has_motor:
            self.motor = Motor(Drive(0, 0, 0, 0, 0, False), self.hinge, pymunk.SimpleMotor(*bodies, 0))
            self._add(self.motor.constraint)

    def seat(self) -> None:
        """Chipmunk's stop lets go for a substep once it has pushed a load all the way back, so halt it just short."""
        for axis, stop in self._stops:
            beyond = 0.0
            if stop.impulse:
                position = axis.position()
                beyond = max(axis.freedom.low - position, position - axis.freedom.high)
            stop.max_bias = _CREEP if 0 < beyond < _RESTING_ON_STOP else math.inf

    def impulse(self, position: float) -> float:
        """Along a prismatic joint's axis, in the last substep. Chipmunk gives a stop's without its sign."""
        stop = self._stop_impulse()
        if stop and position - self._axis.freedom.low >= self._axis.freedom.high - position:
            stop = -stop
        return self._drive_impulse() + stop

    def servo(self, target: float) -> bool:
        """Aim the joint's own spring at the target, or a servo's if it has none. True if it needs tuning again."""
        if not self.attached:
            return False
        is_first, self.is_aimed = not self.is_aimed, True
        if self.drives and isinstance(spring := self.drives[0], Spring) and spring.drive.stiffness:
            if spring.drive.target_position != target:
                spring.aim(target)
            return is_first
        most = self.drives[0].drive.max_force if self.drives else math.inf
        for old in self.drives:
            self._space.remove(old.constraint)
            self._constraints.remove(old.constraint)
        self.drives.clear()
        self._drive(self._axis, servo_drive(target, most))
        return True

    def detach(self) -> None:
        self._space.remove(*self._constraints)
        self._constraints.clear()
        self.drives.clear()
        self._stops.clear()
        self.stop_impulses.clear()
        self.motor = None
        self.attached = False
        self._drive_impulse = self._stop_impulse = float

    def _drive(self, axis: Slide | Hinge, drive: Drive) -> None:
        if drive.per_mass:
            load = _inverse(sum(1 / end for end in axis.loads()))
            drive = replace(drive, stiffness=drive.stiffness * load, damping=drive.damping * load)
        self.drives.append(axis.driven(drive))
        self._drive_impulse = constraint_impulse(self._add(self.drives[-1].constraint))

    def _hold(self, constraint: pymunk.Constraint) -> None:
        constraint.error_bias, constraint.max_bias = _ERROR_LEFT, _MENDING_SPEED
        self._add(constraint)

    def _add(self, constraint: pymunk.Constraint) -> pymunk.Constraint:
        constraint.collide_bodies = self.joint.bodies_collide or not all(self.joint.bodies)
        self._constraints.append(constraint)
        self._space.add(constraint)
        return constraint


def burdens(bodies: Sequence[pymunk.Body], joints: Sequence[PlanarJoint]) -> dict[pymunk.Body, float]:
    """For each dynamic body, the greatest mass in its assembly."""
    heaviest = {body: body.mass for body in bodies if _moves(body)}
    links = [joint.bodies for joint in joints if joint.attached and all(map(_moves, joint.bodies))]
    while uneven := [(first, second) for first, second in links if heaviest[first] != heaviest[second]]:
        for first, second in uneven:
            heaviest[first] = heaviest[second] = max(heaviest[first], heaviest[second])
    return heaviest


def _anchors(joint: Joint, bodies: tuple[pymunk.Body, pymunk.Body]) -> tuple[Vec2d, Vec2d]:
    first, second = (
        Vec2d(*frame.position[:2]) - body.position for frame, body in zip(joint.frames, bodies, strict=True)
    )
    return first, second


def _arm(body: pymunk.Body, anchor: Vec2d) -> Vec2d:
    return (anchor - body.center_of_gravity).rotated(body.angle)


def _moves(body: pymunk.Body) -> bool:
    return body.body_type == pymunk.Body.DYNAMIC
