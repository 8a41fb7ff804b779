"""The waypoints and routes of a Mission."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from luncosim_core.units import UnitError, parse_unit
from luncosim_runtime.scene.mechanics import Vector


class RouteNode(Struct, frozen=True):
    """Of a behaviour tree. One with children has the kind of the task that runs it."""

    kind: str
    children: tuple["RouteNode", ...] = ()
    target: str | Vector | None = None  # a prim's path, or a point
    numbers: Mapping[str, float] = {}

    def walk(self) -> Iterator["RouteNode"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def is_empty(self) -> bool:
        return all(node.kind == "seq" for node in self.walk())


class Route(Struct, frozen=True):
    path: str  # of its program prim
    vessel: str
    tree: RouteNode


NOTES = "lunco:route:notes"  # the parameters that the author says nothing needs to read
DWELL = "dwell"  # the parameter that has the seconds for which a drive stays at a station


def is_time_unit(unit: str) -> bool:
    try:
        return parse_unit(unit).dimension == parse_unit("s").dimension
    except UnitError:
        return False


class Station(Struct, frozen=True):
    name: str  # empty for a mere corner of the way
    latitude: float  # in radians
    longitude: float
    position: Vector  # on the ground, in the scene
    parameters: Mapping[str, float | str | bool]  # a number that had a unit is in SI

    @property
    def dwell(self) -> float | str | bool:
        return next((value for key, value in self.parameters.items() if key.lower() == DWELL), 0.0)


class Traverse(Struct, frozen=True):
    """A route by latitude and longitude."""

    path: str
    stations: tuple[Station, ...]  # at least one
    file: Path | None
    figures: frozenset[str]  # the parameters that hold a digit or a flag that varies, and are not known to be notes
    notes: tuple[str, ...] = ()
    units: Mapping[str, str] = {}  # that its file writes the parameters in

    def remedy(self, keys: Sequence[str]) -> str:
        """For figures that nothing heeds. It gives no line to paste, which would drop a stay as readily as a note."""
        if any(key.lower() == DWELL for key in keys):
            return "drive with drive_route or drive_between, or wait for each station's params.dwell"
        if time := next((key for key in keys if is_time_unit(self.units.get(key, ""))), ""):
            return f"if {time!r:.40} is a stay, head it `{DWELL} [{self.units[time]}]`"
        return f"head a stay as `{DWELL}` with its unit; only what cannot change the drive belongs in string[] {NOTES}"


@dataclass(frozen=True)
class Routes:
    waypoints: Mapping[str, str] = field(default_factory=dict)  # each marker, by the path of a zone of its own
    by_vessel: Mapping[str, Route] = field(default_factory=dict)
    files: frozenset[Path] = frozenset()
    traverses: Mapping[str, Traverse] = field(default_factory=dict)  # by prim
