"""What the map shows besides the scenery: the terrain, where bodies have been, and which way is which."""

from typing import Annotated

from msgspec import Meta, Struct

from luncosim_core.commands.base import Command
from luncosim_core.map_window import Flat, MapWindow

MOST_TRACKS = 8
# A sample of terrain is a letter, from the slope that faces away from the Sun to the one that faces it.
LIT, SHADOWED = "ABCDEFGHIJKLMNOP", "abcdefghijklmnop"
HOLE, PAST_EDGE, OFF_MOON = "?", "~", " "
Stroke = tuple[int, int, int, int]  # from a column and row to another, either of which may be outside the window


class GroundCut(Struct, frozen=True, array_like=True):
    """Where a side view cuts the Moon."""

    top: float  # in rows, from the top of the window
    bottom: float
    sample: str  # in a hole or past the edge, the top is the datum's


class Relief(Struct, frozen=True, omit_defaults=True):
    checksum: int
    samples: list[str] = []  # from above: two rows of them to each row of the window
    profile: list[GroundCut | None] = []  # from the side
    heights: Flat | None = None  # the lowest and the highest, above the datum
    problem: str = ""  # why the terrain is not shown


class Track(Struct, frozen=True):
    strokes: list[Stroke]
    bounds: list[tuple[float, float, float]]  # the least and greatest corners of all of them, in the scene


class Bearings(Struct, frozen=True, omit_defaults=True):
    """At a body. Angles are in degrees, and azimuths clockwise from north. Without a site there is only the Sun."""

    latitude: float | None = None
    longitude: float | None = None
    height: float | None = None  # above the datum
    heading: float | None = None
    north: tuple[float, float, float] | None = None  # as a direction in the scene
    sun: tuple[float, float, float] | None = None
    sun_elevation: float | None = None


class ReliefChecksum(Command[int | None], frozen=True):
    """Shades the terrain in a window, and gives the checksum of that relief. Null means: ask again."""

    operators_only = True
    window: MapWindow
    at: float | None = None  # a mission time in the past


class ReadRelief(Command[Relief | None], frozen=True):
    """The terrain in a window, with its shadows, holes and edge. Null means: ask again."""

    operators_only = True
    window: MapWindow
    at: float | None = None
    checksum: int | None = None  # from ReliefChecksum: that relief, while it is still held


class ReadTrack(Command[Track | None], frozen=True):
    """Where these bodies have been so far, as strokes between the cells of a window. Null means: ask again."""

    operators_only = True
    bodies: Annotated[tuple[str, ...], Meta(max_length=MOST_TRACKS)]
    window: MapWindow
    at: float | None = None


class ReadBearings(Command[Bearings], frozen=True):
    """A body's latitude, longitude and heading, and where north and the Sun are from there."""

    operators_only = True
    body: str
    at: float | None = None
