"""What the physics participant asks of an engine. Bodies, joints and mounts go by their place in the Mechanics."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias

import casadi as ca
from msgspec import Struct

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.routines import Routine
from luncosim_runtime.cosim.saving import Saved
from luncosim_runtime.physics.substeps import Pulses, SubstepLog
from luncosim_runtime.scene.mechanics import Collider, Vector

if TYPE_CHECKING:
    from luncosim_runtime.physics.terrain import Terrain

Expression: TypeAlias = ca.SX

LEAST_SUBSTEP_RATE = 240.0
MOST_SUBSTEP_RATE = 120_000.0
Pair = tuple[Collider, Collider]


class Motion(Struct, frozen=True):
    """One row for each body, then one for the world."""

    position: Expression  # of the prim's origin
    turn: Expression  # the quaternion (w, x, y, z) of the rotation since time zero
    velocity: Expression  # of the centre of mass
    spin: Expression


class Touch(Struct, frozen=True):
    """Two colliders that met or parted."""

    first: Collider
    second: Collider
    began: bool


class Hit(Struct, frozen=True):
    collider: Collider
    distance: float
    point: Vector
    normal: Vector


class RayError(Exception):
    """The engine cannot cast such a ray."""


class Flier:
    """An engine that moves free bodies by kernels alone while they are far from everything."""

    is_flying = False

    def routine(self, loads: Values, tick: int) -> Routine | None:
        """What `advance` does in such a tick."""
        raise NotImplementedError


class Relocating(Protocol):
    """An engine in space, where a vehicle can be handed over to a route follower."""

    def attached(self) -> Collection[int]:
        """The joints that still hold."""

    def relocate(self, bodies: Sequence[int], turn: Sequence[float], shift: Sequence[float]) -> None:
        """Turn them about the world's origin by a quaternion, then shift them, and leave them at rest."""


class Engine(Protocol):
    state: Values  # in the engine's own layout
    touches: list[Touch]  # the caller empties this
    broken: list[int]  # the joints that their loads have broken; the caller empties this too
    terrain: "Terrain | None"
    substeps: int  # of the last tick
    time: float  # at the start of the tick; the caller sets this

    @property
    def SAVED(self) -> Saved: ...

    def motion(self, state: Expression) -> Motion: ...

    def joint_angle(self, state: Expression, joint: int) -> Expression:
        """A revolute joint's angle, counting whole turns."""

    def loads(self, state: Expression, force: Expression, torque: Expression) -> Expression:
        """What `advance` takes, given the world forces and the torques about the centres of mass."""

    def advance(self, loads: Values) -> None:
        """Step one tick with these loads in every substep, and the bodies' damping, then refresh `state`."""

    def contact_forces(self) -> tuple[list[Pair], list[float]]:
        """The pairs that touched during the last tick, and the mean normal force within each."""

    def joint_force(self, joint: int, displacement: float) -> float:
        """What a prismatic joint put on its second body in the last substep, along the axis."""

    def keep_substeps(self, log: SubstepLog) -> None:
        """Fill this log in every tick from now on. It changes no result."""

    def substep_forces(self) -> list[Pulses]:
        """The last tick's contacts of the log's colliders. Call it after `contact_forces`."""

    def cast(self, mount: int, start: Sequence[float], end: Sequence[float]) -> tuple[float, Vector] | None:
        """The fraction of the way to the first hit, and the normal there."""

    def probe(
        self, start: Sequence[float], direction: Sequence[float], reach: float, sees: Callable[[Collider], bool]
    ) -> Hit | None:
        """The first solid along a ray that no prim carries. The direction is a unit vector."""

    def set_mass(self, body: int, mass: float, inertia: Sequence[float], centre: Sequence[float]) -> None:
        """The inertia's diagonal and the centre are in the body's frame."""

    def move_to(self, body: int, position: Sequence[float]) -> None:
        """Have a kinematic body arrive there at the end of the next tick."""

    def servo(self, joint: int, target: float) -> None: ...

    def motor(self, joint: int, speed: float, gain: float, most: float) -> None:
        """From now on a revolute joint gets `gain * (speed - its rate)`, up to `most`. A large gain is a brake."""

    def actuate(self, commands: Sequence[float]) -> None:
        """One for each actuator, from now on."""

    def detach(self, joint: int) -> None: ...
