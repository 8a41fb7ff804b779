"""The rigid-body side of a Mission, the same for every engine.

Everything is SI and in the world frame at time zero, unless a field says otherwise.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from luncosim_runtime.scene.central import Central
from luncosim_runtime.scene.flat import Flat
from luncosim_runtime.scene.followers import Follower
from luncosim_runtime.scene.origin import Origin

if TYPE_CHECKING:
    from luncosim_runtime.scene.vehicles import Vehicle

Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]
ShapeKind = Literal["box", "sphere", "ellipsoid", "cylinder", "capsule", "cone", "plane", "hull", "mesh", "terrain"]
JointKind = Literal["fixed", "revolute", "prismatic", "spherical", "distance", "general"]
Mixing = Literal["average", "min", "multiply", "max"]
MIXINGS: tuple[Mixing, ...] = ("average", "min", "multiply", "max")  # of two, the later wins
_SERVO_FREQUENCY = 2 * math.pi * 3
_SERVO_DAMPING_RATIO = 2.0


class Pose(Struct, frozen=True):
    position: Vector
    axes: Matrix  # its unit X, Y and Z


class Material(Struct, frozen=True):
    static_friction: float = 0.5
    dynamic_friction: float = 0.5
    restitution: float = 0.0
    friction_mixing: Mixing = "average"
    restitution_mixing: Mixing = "average"

    def against(self, other: "Material") -> "Material":
        friction = self.friction_mixing, other.friction_mixing
        return Material(
            _mixed(self.static_friction, other.static_friction, friction),
            _mixed(self.dynamic_friction, other.dynamic_friction, friction),
            _mixed(self.restitution, other.restitution, (self.restitution_mixing, other.restitution_mixing)),
        )


def _mixed(one: float, other: float, rules: tuple[Mixing, Mixing]) -> float:
    return ((one + other) / 2, min(one, other), one * other, max(one, other))[max(map(MIXINGS.index, rules))]


class Softness(Struct, frozen=True):
    """MuJoCo's law for a constraint that gives way: its `solref` and its `solimp`."""

    reference: tuple[float, float] = (0.02, 1.0)
    impedance: tuple[float, float, float, float, float] = (0.9, 0.95, 0.001, 0.5, 2.0)


class Surface(Struct, frozen=True):
    """Of a shape whose contacts are MuJoCo's."""

    softness: Softness
    margin: float
    dimensions: int  # its `condim`
    spin_frictions: tuple[float, float]  # torsional and rolling
    priority: int


class SoftRules(Struct, frozen=True):
    """What a scene says about all that is soft."""

    least_time_constant: float = 0.004
    pyramidal: bool = False  # the friction cone
    friction_hardness: float = 1.0  # its `impratio`


class Shape(Struct, frozen=True):
    """Cylinders, capsules and cones lie along the pose's Z, which is also a plane's normal."""

    kind: ShapeKind
    pose: Pose
    half_size: Vector = (0.0, 0.0, 0.0)  # a capsule's Z leaves out its caps
    points: tuple[Vector, ...] = ()  # of a hull or a mesh, and of facets that stand for an ellipsoid
    triangles: tuple[tuple[int, int, int], ...] = ()
    pieces: tuple[tuple[Vector, ...], ...] = ()  # the corners of the hulls that a concave mesh collides as


class Collider(Struct, frozen=True):
    path: str
    body: str  # empty if static
    shape: Shape
    material: Material
    mass: float
    zone: str  # if named, the shape only senses
    origin: Origin
    surface: Surface | None = None  # none if it is rigid


class Body(Struct, frozen=True):
    path: str
    pose: Pose
    kinematic: bool
    mass: float
    centre_of_mass: Vector  # in the body's frame
    inertia: Matrix  # about that centre, in the body's frame
    velocity: Vector
    angular_velocity: Vector
    linear_damping: float
    angular_damping: float
    origin: Origin
    velocity_origin: Origin
    angular_velocity_origin: Origin
    is_bare: bool = False  # nothing gives it a mass, so it has UsdPhysics' default
    parts_mass: float = 0.0  # what its shapes say that they weigh, where that is more than it does
    stated: tuple[tuple[str, str, float], ...] = ()  # each input that an attribute gives, that attribute, and its value
    derives_inertia: bool = False  # none is authored, so it is in proportion to the mass

    def inertia_scale(self, mass: Any) -> Any:
        """What a change to that mass, a number or an expression, multiplies the inertia by."""
        return mass / self.mass if self.derives_inertia else 1.0


class Drive(Struct, frozen=True):
    """force = stiffness * (target_position - position) + damping * (target_velocity - velocity), up to max_force."""

    stiffness: float
    damping: float
    target_position: float
    target_velocity: float
    max_force: float
    per_mass: bool  # the gains give an acceleration
    yield_force: float = math.inf  # a spring that is compressed harder than this stays shorter


def servo_drive(target: float, most: float) -> Drive:
    """For a joint that is sent somewhere and has no spring of its own."""
    return Drive(_SERVO_FREQUENCY**2, 2 * _SERVO_DAMPING_RATIO * _SERVO_FREQUENCY, target, 0, most, True)


class Freedom(Struct, frozen=True):
    """A motion that a joint allows, along or about an axis of its first frame."""

    angular: bool
    axis: int
    low: float
    high: float
    drive: Drive | None
    spring: Drive | None = None  # the joint's own spring and damper, which no port moves
    armature: float = 0.0  # a mass or an inertia that only this motion has
    friction: float = 0.0
    load_friction: tuple[float, float] = (0.0, 0.0)  # more, for each N and each N.m that the joint carries
    most_speed: float = math.inf
    start: float | None = None  # if given, these overrule the bodies' poses and velocities
    start_speed: float | None = None
    soft_stops: Softness | None = None
    stop_margin: float = 0.0  # soft stops act from this far inside the limits
    soft_friction: Softness | None = None


class Joint(Struct, frozen=True):
    path: str
    kind: JointKind
    bodies: tuple[str, str]  # empty for the world
    frames: tuple[Pose, Pose]
    freedoms: tuple[Freedom, ...]
    distance: tuple[float, float]  # the range of a distance joint
    bodies_collide: bool
    origin: Origin
    axis_origin: Origin
    rotor_inertia: float = 0.0  # of a revolute joint's motor and gears, as its second body feels it
    has_motor: bool = False  # `Engine.motor` may be called on it
    cone: tuple[int, float] | None = None  # an axis of a spherical joint's frames, and how far the two may part
    damping: tuple[float, float] = (0.0, 0.0)  # of its slides and of its turns, in 1/s
    strength: tuple[float, float] = (math.inf, math.inf)  # the force and the torque that break it
    fixture: frozenset[str] = frozenset()  # the static prims that stand for the world at one end
    places_link: bool = False  # its anchors are apart, and its articulation brings the second body to the first


class Gear(Struct, frozen=True):
    """Holds the first hinge's or slide's position at `ratio` times the second's, plus `offset`."""

    path: str
    hinges: tuple[str, str]
    ratio: float
    offset: float
    origin: Origin
    softness: Softness | None = None


class Actuator(Struct, frozen=True):
    """force = gain * command + bias - stiffness * position - damping * velocity, along a hinge or a slide."""

    path: str
    joint: str
    gain: float
    bias: float
    stiffness: float
    damping: float
    commands: tuple[float, float]  # the ranges that it is held to
    forces: tuple[float, float]
    unit: str  # of the command
    origin: Origin
    delay_s: float = 0.0  # of the command


class SpeedCap(Struct, frozen=True):
    """A body is braked when it moves or turns faster than these."""

    body: str
    speed: float
    spin: float
    origin: Origin


class SiteMotor(Struct, frozen=True):
    """Its effort is gain * command + bias. That times its mount's direction is a force, and times `twist` a torque."""

    twist: Vector
    gain: float
    bias: float
    commands: tuple[float, float]  # the ranges that it is held to
    efforts: tuple[float, float]


class Mount(Struct, frozen=True):
    """An actuator or a ray, fixed to a body."""

    path: str
    kind: Literal["force", "torque", "ray", "site"]
    body: str  # empty for a ray that is fixed to the world
    position: Vector
    direction: Vector
    limit: float  # the greatest force, torque or distance
    origin: Origin
    motor: SiteMotor | None = None  # of a site
    has_rotor: bool = False  # a torque actuator that is told the momentum which it stores


class Mechanics(Struct, frozen=True):
    planar: bool
    gravity: Vector  # at the site, if it is central
    bodies: tuple[Body, ...]
    colliders: tuple[Collider, ...]
    joints: tuple[Joint, ...]
    mounts: tuple[Mount, ...]
    # Each pair holds two sets of collider paths that pass through one another.
    filtered: tuple[tuple[frozenset[str], frozenset[str]], ...]
    origin: Origin
    vehicles: "tuple[Vehicle, ...]" = ()
    gears: tuple[Gear, ...] = ()
    actuators: tuple[Actuator, ...] = ()
    speed_caps: tuple[SpeedCap, ...] = ()
    soft_rules: SoftRules = SoftRules()
    followers: tuple[Follower, ...] = ()
    central: Central | None = None
    flat: Flat | None = None  # if gravity is uniform, and the Moon's
    unsolid: tuple[tuple[str, str, Shape, str], ...] = ()  # a shape that collides with nothing: its path, body and why

    @property
    def carriers(self) -> list[str]:
        """All that moves and has a pose in its ports."""
        return [*(it.path for it in self.bodies), *(it.path for it in self.followers if it.rating)]

    @property
    def driven(self) -> set[str]:
        """The vehicles and the route followers."""
        return {it.path for it in self.vehicles} | {it.path for it in self.followers}

    def soft_laws(self) -> Iterator[Softness]:
        yield from (collider.surface.softness for collider in self.colliders if collider.surface)
        yield from (gear.softness for gear in self.gears if gear.softness)
        for freedom in (freedom for joint in self.joints for freedom in joint.freedoms):
            yield from filter(None, (freedom.soft_stops, freedom.soft_friction))
