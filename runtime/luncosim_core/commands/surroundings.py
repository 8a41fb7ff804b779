"""Commands for the sky and the radio links. Points are in the solar frame, and bodies go by NAIF id."""

from typing import Annotated

from msgspec import Meta, Struct, field

from luncosim_core.commands.base import Command, Target

Point = tuple[float, float, float]


class LinkNode(Struct, frozen=True):
    id: int
    name: str
    role: str = field(name="class")


class LinkEdge(Struct, frozen=True):
    a: int
    b: int
    range_m: float
    light_time_s: float


class LinkGraph(Struct, frozen=True):
    nodes: list[LinkNode]
    edges: list[LinkEdge]  # those that are up
    adj: dict[str, list[int]]  # each node's peers
    groups: dict[str, list[int]]  # the nodes of each class
    owners: dict[str, list[int]]  # the nodes inside each prim


class Globe(Struct, frozen=True, omit_defaults=True):
    found: bool
    pos: Point | None = None
    radius: float | None = None


class SkyPlace(Struct, frozen=True, omit_defaults=True):
    found: bool
    kind: str | None = None
    body: int | None = None
    pos: Point | None = None
    up: Point | None = None


class Eclipse(Struct, frozen=True):
    occluded: bool
    by: str | None


class Links(Command[LinkGraph], frozen=True):
    """The radios, and the links that are up."""


class WifiLinks(Command[LinkGraph], frozen=True):
    """The short-range radios, and the links between them that are up."""


class SetLinkCadence(Command[None], frozen=True):
    """Set the mission time between two checks of the radio links."""

    changes_simulation = True
    interval_s: Annotated[float, Meta(ge=0, le=1e9)]


class BodyPosition(Command[Globe], frozen=True):
    """Where the Sun (10), the Moon (301) or the Earth (399) is, and its radius."""

    body: int


class SolarPose(Command[SkyPlace], frozen=True):
    """Where a prim is in the solar frame."""

    entity: Target


class Occultation(Command[Eclipse], frozen=True):
    """Whether the Sun, the Moon or the Earth lies between two points of the solar frame."""

    origin: Point
    target: Point


class SetEnvironmentLight(Command[None], frozen=True):
    """Turn the Sun light, in radians. A negative pitch puts the Sun above the horizon."""

    changes_simulation = True
    ignores = (
        "illuminance",
        "sun_color",
        "shadow_maps_enabled",
        "shadow_first_cascade_bound",
        "shadow_max_distance",
        "ambient_brightness",
        "exposure_ev100",
        "earthshine_color",
        "bloom_intensity",
    )
    sun_yaw: float | None = None
    sun_pitch: float | None = None
