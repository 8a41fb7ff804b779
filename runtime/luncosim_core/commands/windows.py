"""The command that lists when the Sun, the Earth and each class of radio are in view."""

from typing import Annotated

from msgspec import Meta, Struct

from luncosim_core.commands.base import Command


class Span(Struct, frozen=True):
    start_s: float  # of mission time
    end_s: float
    start: str  # in UTC; empty if the scene has no date
    end: str

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s


class WindowList(Struct, frozen=True):
    place: str
    kind: str  # sun, earth, or link: and a class
    windows: list[Span]
    total_s: float
    share: float  # of the period
    longest_gap: Span | None


class WindowReport(Struct, frozen=True):
    period: Span
    lists: list[WindowList]
    left_out: list[str] = []  # each body and radio that the lists do not follow, and why


class Windows(Command[WindowReport | None], frozen=True):
    """When the Sun, the Earth and each class of radio are in view: worked out ahead, or as `recorded`."""

    operators_only = True
    at: str = ""  # a prim or a route; with no place, each probe and radio on the Moon, or else the site
    lat: Annotated[float, Meta(ge=-90, le=90)] | None = None
    lon: Annotated[float, Meta(ge=-360, le=360)] | None = None
    height: Annotated[float, Meta(ge=0, le=1e4)] | None = None  # above the ground
    speed: Annotated[float, Meta(ge=1e-6, le=100)] | None = None  # along a route; with none, each of its stations
    radio: str = ""  # the prim whose class, mask and reach a place or a route has
    start: float | str = 0.0  # mission time, or a date
    until: float | str | None = None
    disc: Annotated[float, Meta(gt=0, le=1)] = 0.5  # the share of the Sun or the Earth that must show
    recorded: bool = False
