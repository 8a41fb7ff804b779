"""Free rays against a scene's solids. Points are in metres, with +Y up."""

from msgspec import Struct

from luncosim_core.commands.base import Command

Point = tuple[float, float, float]


class RayHit(Struct, frozen=True, omit_defaults=True):
    """A miss has only `hit`."""

    hit: bool
    entity: int | None = None
    distance: float | None = None
    point: Point | None = None
    normal: Point | None = None


class Height(Struct, frozen=True):
    found: bool
    height: float | None


class Raycast(Command[RayHit], frozen=True):
    """The first solid along a ray, within a distance. Zones are not seen."""

    casts_ray = True
    origin: Point
    dir: Point
    max: float


class GroundHeight(Command[Height], frozen=True):
    """The top of the highest solid at a place."""

    casts_ray = True
    x: float
    z: float


class TerrainHeight(Command[Height], frozen=True):
    """The top of the highest static solid at a place."""

    casts_ray = True
    x: float
    z: float
