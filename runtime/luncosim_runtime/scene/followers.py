"""The vehicles of a Mission that can follow the terrain with no rigid-body steps. Everything is SI."""

from typing import TYPE_CHECKING

from msgspec import Struct

from luncosim_runtime.scene.origin import Origin

if TYPE_CHECKING:
    from luncosim_runtime.scene.mechanics import Collider, Pose

FOLLOWER_SCHEMA = "LunCoRouteFollowerAPI"


class Rating(Struct, frozen=True):
    """What a follower with no wheels says of itself."""

    top_speed: float
    clearance: float  # of its origin above the ground
    slips: tuple[tuple[float, float], ...]  # each a climb, and the share of its wheels' travel that is lost there


class Follower(Struct, frozen=True):
    path: str
    pose: "Pose"
    wheelbase: float
    track: float
    turn_rate: float
    max_slope: float
    rating: Rating | None  # None if it is a vehicle with wheels, which follows only once it is handed over
    shapes: "tuple[Collider, ...]"  # they cast shadows, and meet nothing
    origin: Origin
