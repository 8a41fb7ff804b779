"""Choosing what to run, and starting it again."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from luncosim_core.commands.base import Command


class VariantSet(Struct, frozen=True):
    target: str  # /Prim:set
    choices: tuple[str, ...]
    chosen: str  # empty if the scene selects none


class RecentRecord(Struct, frozen=True):
    path: str
    mission: str
    status: str
    sim_time: float
    written: datetime


class ListVariants(Command[list[VariantSet] | None], frozen=True):
    """A scene's variant sets, with some choices made. Only where nothing runs. None means: ask again."""

    operators_only = True
    scene: str
    chosen: tuple[tuple[str, str], ...] = ()  # /Prim:set and its choice


class ListRecords(Command[list[RecentRecord] | None], frozen=True):
    """The Twin's latest records, newest first. Only where nothing runs. None means: ask again."""

    operators_only = True


class Rewind(Command[None], frozen=True):
    """Go back to a mission time, or to when an event first came, and pause. The run goes on in a new what-if record."""

    changes_run = operators_only = True
    time: Annotated[float, Meta(ge=0, le=1e12)] | None = None
    event: str | None = None


class RestartScene(Command[None], frozen=True):
    """Read the files again and start from time zero, with a new record. The changes add to those of the launch."""

    changes_run = operators_only = True
    values: dict[str, str] = {}  # /Prim.attribute -> value
    variants: dict[str, str] = {}  # /Prim:set -> choice
