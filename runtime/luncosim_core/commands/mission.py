"""How far a mission's scripts have got, and the shapes that a map of it needs."""

from typing import Literal

from msgspec import Struct

from luncosim_core.commands.base import Command
from luncosim_core.diagnostics import Diagnostic
from luncosim_core.map_window import Point as Point
from luncosim_core.readings import Decision

# A `dropped` node was cut short, a `skipped` one is not going to run, and `hidden` stands for nodes that are left out.
NodeState = Literal["pending", "running", "complete", "failed", "dropped", "skipped", "hidden"]


class TaskNode(Struct, frozen=True, omit_defaults=True):
    depth: int
    label: str
    state: NodeState
    waits: str = ""  # what a running node waits for, besides time
    until: float | None = None  # the mission time at which its wait ends


class ObjectiveBrief(Struct, frozen=True):
    id: str
    text: str
    state: str
    waits: str


class ScriptBrief(Struct, frozen=True, omit_defaults=True):
    path: str
    state: Literal["ready", "running", "complete", "failed", "paused", "stopped", "error"]
    nodes: list[TaskNode] = []  # depth first
    objectives: list[ObjectiveBrief] = []
    more_objectives: int = 0
    decisions: list[Decision] = []
    more_decisions: int = 0
    problems: list[Diagnostic] = []  # its fault, or why the last edit was refused
    thinned: bool = False  # it changed too often for a record to keep every state


class Brief(Struct, frozen=True):
    checksum: int
    scripts: list[ScriptBrief]
    more_scripts: int = 0


class Figure(Struct, frozen=True):
    """A body. Each part is the corners of a convex shape, in the body's frame."""

    path: str
    parts: list[list[Point]]
    leads: bool  # no other body is above it in the stage
    forward: Point | None = None


class Ground(Struct, frozen=True):
    """The surface of a collider that does not move."""

    points: list[Point]
    triangles: list[tuple[int, int, int]]


class Zone(Struct, frozen=True):
    name: str
    corners: list[Point]


class Waypoint(Struct, frozen=True):
    name: str
    x: float
    y: float | None  # None is on the ground
    z: float


class RouteLine(Struct, frozen=True):
    path: str
    points: list[Point]


class TerrainLayer(Struct, frozen=True):
    file: str
    window: float
    plain: float | None


class Site(Struct, frozen=True):
    """Where the scene stands on the Moon. Angles are in radians."""

    latitude: float
    longitude: float
    height: float
    at: Point
    epoch_jd: float | None
    terrain: list[TerrainLayer]
    is_round: bool  # its ground is the Moon's, and not only its colliders


class Scenery(Struct, frozen=True):
    planar: bool
    bodies: list[Figure]
    ground: list[Ground]
    zones: list[Zone]
    waypoints: list[Waypoint]
    left_out: int = 0  # bodies, shapes, zones and waypoints
    routes: list[RouteLine] = []
    site: Site | None = None
    light: str = ""  # the Sun light's prim


class ReadBrief(Command[Brief], frozen=True):
    """The scripts' task trees, objectives, questions and errors. Those that need an operator come first."""

    operators_only = True
    containing: str = ""  # only the scripts whose path has this, whatever its case


class BriefChecksum(Command[int], frozen=True):
    """The checksum that ReadBrief would give, so that a slow link carries a brief only when it has changed."""

    operators_only = True
    containing: str = ""


class ReadScenery(Command[Scenery], frozen=True):
    """The shapes of the bodies, the ground, the zones and the waypoints, simplified for a map."""

    operators_only = True
