"""Ports over time, in order, and in lists."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from luncosim_core.commands.base import Command
from luncosim_core.readings import EventSeverity

MOST_PLOTTED = 8
MOST_COLUMNS = 1000
GRAIN = 16  # ticks; a wider column is made of whole grains, whose extremes the run keeps

Span = tuple[float, float]  # the lowest and highest value


class Mark(Struct, frozen=True):
    """The first of the most severe events in a column."""

    tick: int
    name: str
    severity: EventSeverity
    others: int = 0


class Traces(Struct, frozen=True):
    spans: list[list[Span | None]]  # by port, then by column as far as the record goes; None where it has no sample
    marks: list[Mark]
    ticks: int  # how many the record had


class PlotPorts(Command[Traces | None], frozen=True):
    """Each port's lowest and highest value in columns of `stride` ticks, from the record. None means: ask again.

    A stride above 16 is a multiple of 16, and so is its `start`.
    """

    operators_only = True
    ports: Annotated[tuple[str, ...], Meta(min_length=1, max_length=MOST_PLOTTED)]
    start: Annotated[int, Meta(ge=0, le=2**48)] = 0
    stride: Annotated[int, Meta(ge=1, le=2**40)] = GRAIN
    columns: Annotated[int, Meta(ge=1, le=MOST_COLUMNS)] = 100
    as_of: int = 0  # the run's tick, so that a reading which began before it is not taken for this one


class Ranking(Struct, frozen=True):
    slots: list[int]
    time: float


class RankPorts(Command[Ranking], frozen=True):
    """The slots of the ports, with the highest value or the greatest age first."""

    operators_only = True
    by: Literal["value", "age"]
    only_declared: bool = False
    at: Annotated[float, Meta(ge=0)] | None = None  # as they were at this mission time


class WatchList(Struct, frozen=True):
    name: str
    slots: list[int]  # in the order of its globs
    problems: list[str] = []  # one for each glob that matches no port


class ListWatchLists(Command[list[WatchList] | None], frozen=True):
    """The lists of ports that the Twin ships. None means: ask again."""

    operators_only = True
