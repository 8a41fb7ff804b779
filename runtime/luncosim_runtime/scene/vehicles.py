"""The wheels, drivetrains and controls of a Mission, the same for every engine.

Everything is SI and in the world frame at time zero.
"""

from msgspec import Struct

from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.origin import Origin


class Motor(Struct, frozen=True):
    """A motor and its gearbox, as the axle feels them."""

    path: str
    gearbox: str  # empty for a direct drive
    peak_torque: float
    top_speed: float
    inertia: float
    leverage: float  # the axle's torque over the shaft's
    ratio: float
    needs_bus: bool  # a model with a connector pays for its torque
    origin: Origin
    gearbox_origin: Origin
    is_capped: bool = False  # its peak is the gearbox's maxOutputTorque, short of what the motor could give


class Steering(Struct, frozen=True):
    lock: float
    toe: float  # how much tighter it turns to the right than a wheel on the centre line, by Ackermann's geometry


class Tyre(Struct, frozen=True):
    grip: float  # force over the speed of slip
    cornering: float  # force over the angle of slip, at `full_load` and above
    full_load: float


class Suspension(Struct, frozen=True):
    reach: float  # from the top of the strut to the bottom of the unloaded wheel
    stiffness: float
    damping: float
    origin: Origin


class Wheel(Struct, frozen=True):
    path: str
    carrier: str
    hub: Vector
    up: Vector
    forward: Vector
    radius: float
    width: float
    mass: float
    inertia: float  # about its axle
    drag: float
    brake_torque: float
    friction: float
    motor: Motor | None
    has_drive: bool  # its own `drive` input commands the motor, in place of the motor's `demand`
    steering: Steering | None
    origin: Origin


class RaycastWheel(Wheel, frozen=True):
    """It is no body. A ray finds the ground, and the tyre's forces act on the carrier."""

    tyre: Tyre
    suspension: Suspension


class PhysicalWheel(Wheel, frozen=True):
    """A body on a hinge."""

    hinge: str
    tyre: Tyre | None = None  # with none, it grips sideways until it slides

    # A steered one hangs on a body and a joint that no prim describes. Their ports are shown on the wheel.
    @property
    def knuckle(self) -> str:
        return f"{self.path}.knuckle"

    @property
    def kingpin(self) -> str:
        return f"{self.path}.kingpin"


class MixTerm(Struct, frozen=True):
    port: str
    throttle: float = 0.0
    steer: float = 0.0
    brake: float = 0.0


class Vehicle(Struct, frozen=True):
    """A prim with controls, wheels or both."""

    path: str
    controls: tuple[str, ...]  # the inputs that its `Controls` child names
    law: str  # "skid", "linear" or the name that the scene gives; empty if it does not drive
    terms: tuple[MixTerm, ...]  # of a linear law
    outputs: tuple[str, ...]  # the drive outputs that no wire supplies
    wheels: tuple[Wheel, ...]
    bodies: frozenset[str]  # its own, which its wheels do not stand on
    couplings: tuple[str, ...]  # the joints that `release` detaches
    origin: Origin

    @property
    def drives(self) -> bool:
        return bool(self.law or self.wheels)


SKID_OUTPUTS = ("drive_left", "drive_right")
