"""What a stage says about a mission, as plain data."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.allowances import ALLOWABLE
from luncosim_core.diagnostics import Diagnostic
from luncosim_core.readings import Direction, EventSeverity
from luncosim_runtime.scene.allocators import Allocator
from luncosim_runtime.scene.mechanics import Mechanics, Pose
from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.scene.program_forms import Setting
from luncosim_runtime.scene.routes import Routes
from luncosim_runtime.scene.surroundings import Surroundings, Trajectory
from luncosim_runtime.terrain.globe import SiteFrame

DEFAULT_TICK_S = 1 / 60
DEFAULT_TOLERANCE = 1e-6
_TIGHTER, _MOST_TIGHTER = 8, 100  # a step of half the length has under an eighth of the error, so it is still taken
_TIGHTEST = 1e-11  # beyond which rounding would stall a solver
_FINER_STEPS = 2000  # that a finer run aims to take at least
_PROGRAM_STEPS = 24_000  # or its share of these, in a scene with few programs and no bodies
_OPAQUE_TICKS = 40_000  # up to which programs that cannot be seen between their steps take each one, between them
_OPAQUE_STEPS = 12_000  # that they share in a longer run, where a step costs as much as many ticks
_MOST_PARTS = 32
_FEW_TICKS = 4
_FINEST_FOR_BODIES_S = 1 / 120
# As USD spells them, lowest first, with the field of Limits that each sets.
LIMIT_KEYS = {
    "criticalLow": "critical_low",
    "warningLow": "warning_low",
    "warningHigh": "warning_high",
    "criticalHigh": "critical_high",
}


class Entity(Struct, frozen=True):
    """A prim, as scripts and commands see it."""

    id: int
    path: str
    type: str
    pose: Pose
    body: str  # the body that carries it, if any
    parameters: Mapping[str, float]
    origin: Origin
    intends_feedback: bool = False
    parameter_units: Mapping[str, str] = {}


class PortAddress(Struct, frozen=True):
    prim: str
    direction: Direction
    name: str

    def __str__(self) -> str:
        return f"{self.prim}.{self.name}"


class AuthoredPort(Struct, frozen=True):
    """An `inputs:` or `outputs:` attribute."""

    address: PortAddress
    value: float | None
    sources: tuple[PortAddress, ...]
    scaling: tuple[float, float] | None  # the author's own factor and offset
    unit: str
    frame: str
    origin: Origin
    wire_origin: Origin
    unit_origin: Origin
    frame_origin: Origin
    is_luncosims: bool = False
    # Known only for an input of a prim that is no program.
    is_new_to_part: bool = False  # authored over a reference that has no such port


class AuthoredLimit(Struct, frozen=True):
    """A `lunco:limit:` attribute."""

    prim: str
    port: str  # as USD spells it
    key: str
    value: float
    origin: Origin
    unit: str = ""  # if it states one; else it is in the port's

    def __str__(self) -> str:
        return f"{self.prim}.lunco:limit:{self.key}:{self.port}"


class Note(Struct, frozen=True):
    """An attribute of the author's own on a program's prim. Only the model can tell if it was meant as an input."""

    prim: str
    name: str
    origin: Origin


class SheetValue(Struct, frozen=True):
    """A row of a parameter sheet, as it was written."""

    origin: Origin
    number: float  # NaN for anything but one number
    unit: str

    @property
    def target(self) -> str:
        """As /Prim.attribute."""
        return self.origin.key


class ProgramPrim(Struct, frozen=True):
    path: str
    kind: str  # its name in the table of kinds
    is_script: bool
    file: Path
    text: str | None  # inline source, which starts at `origin`
    class_name: str
    owner: str  # the prim that a script knows as `me`
    period_s: float | None
    tolerance: float
    timeout_s: float  # of wall clock, for one call into the Twin's own code
    origin: Origin
    period_origin: Origin
    swap_origin: Origin | None  # where it replaces another source, which the prim's ports were written for
    sampled: bool = False  # its period is the design's own sample rate, which a finer run keeps
    start_time_s: float | None = None  # the model's StartTime, if the prim accepts it
    has_connectors: bool = False
    is_plan: bool = False  # its file is a sheet of activities, which preflight makes a script of
    files: tuple[Path, ...] = ()  # that it reads as it runs
    settings: tuple[tuple[str, Setting], ...] = ()  # the attributes that only its kind has


class Connection(Struct, frozen=True):
    ends: tuple[tuple[str, str], tuple[str, str]]  # each a member and its connector
    origin: Origin


class Network(Struct, frozen=True):
    """Modelica programs that are solved as one model."""

    path: str
    members: tuple[str, ...]
    connections: tuple[Connection, ...]
    period_s: float | None
    tolerance: float | None
    origin: Origin
    period_origin: Origin
    sampled: bool = False  # its root or a member says so


class EventPrim(Struct, frozen=True):
    path: str
    name: str
    source: str
    severity: EventSeverity
    latched: bool
    qualification_s: float
    origin: Origin


class Mission(Struct, frozen=True):
    scene: Path
    layers: tuple[Path, ...]
    tick_s: float
    entities: Mapping[str, Entity]
    ports: tuple[AuthoredPort, ...]
    limits: tuple[AuthoredLimit, ...]
    programs: tuple[ProgramPrim, ...]
    networks: tuple[Network, ...]
    events: tuple[EventPrim, ...]
    mechanics: Mechanics
    allocators: tuple[Allocator, ...]
    surroundings: Surroundings
    routes: Routes
    # Prims that could not be read. Wires to them are not reported a second time.
    unread: frozenset[str]
    inactive: Mapping[str, Origin]  # where each prim that is switched off was
    added: Sequence[str]  # each /Prim.attribute that only --set authors
    diagnostics: tuple[Diagnostic, ...]
    # In a finer run: what each period is divided by at least, and the longest that one may be.
    refinement: int = 1
    longest_period_s: float = math.inf
    notes: tuple[Note, ...] = ()
    every_tick: bool = False  # no body sleeps, and no tick is passed over
    open_pins: frozenset[tuple[str, str]] = frozenset()  # each a prim and a connector that may stay unconnected
    sheet_values: tuple[SheetValue, ...] = ()
    is_z_up: bool = False  # the stage is. Ports never are

    @property
    def scripts(self) -> list[ProgramPrim]:
        return [program for program in self.programs if program.is_script]

    @property
    def models(self) -> list[ProgramPrim]:
        """The programs that have ports."""
        return [program for program in self.programs if not program.is_script]

    @property
    def data_files(self) -> list[Path]:
        """The one list of the data that the scene names. Evidence, records, studies and clusters all go by it."""
        central = self.mechanics.central
        return [
            *([central.harmonics.file] if central and central.harmonics else []),
            *dict.fromkeys(Path(it.origin.file) for it in self.sheet_values),
            *(file for layer in self.surroundings.elevation for file in layer.files),
            *(its.file for its in self.surroundings.placements.values() if isinstance(its, Trajectory)),
        ]

    @property
    def is_round(self) -> bool:
        """Whether the ground curves away within the scene. If not, it is the site's plane."""
        return bool(self.surroundings.elevation or self.mechanics.central)

    def site_frame(self) -> SiteFrame | None:
        """None unless the scene stands on the Moon."""
        anchor = self.surroundings.moon_site
        return anchor.frame(self.entities[self.surroundings.site].pose.position) if anchor else None


def is_cut_short(diagnostics: Iterable[Diagnostic]) -> bool:
    """An error that no --allow lifts may have stopped a reader."""
    return any(item.severity == "error" and item.code not in (*ALLOWABLE, "unstated-gravity") for item in diagnostics)


def ticks_in_period(mission: Mission, seconds: float) -> int:
    """Of something that is worked out only so often."""
    return max(1, math.ceil(min(seconds / mission.refinement, mission.longest_period_s, 1e9) / mission.tick_s - 1e-9))


Stepped = TypeVar("Stepped", ProgramPrim, Network)


def _tighter(it: Stepped) -> Stepped:
    """A loose tolerance is tightened further, since its error need not yet fall in proportion."""
    if not it.tolerance or it.tolerance <= _TIGHTEST:
        return it
    return replace(it, tolerance=max(min(it.tolerance, DEFAULT_TOLERANCE) / _TIGHTER, it.tolerance / _MOST_TIGHTER))


def refined(mission: Mission, parts: int, until: float | None, opaque: Collection[str]) -> Mission:
    """With its tick, and each period that is not sampled, divided into at least that many parts, and tighter solvers.

    Two steps that are much alike can meet a change at the same late sample, and agree on a wrong number. So a step
    that a run takes only a few of is divided further, which costs little.

    An `opaque` program is stepped at each of the plain run's ticks, if that is affordable.
    The two periods of an `opaque` program share no factor, so the finer steps fall on every part of the plain one.
    """
    if parts == 1:
        return mission
    steps = _FINER_STEPS if mission.mechanics.bodies else _PROGRAM_STEPS / max(2, len(mission.programs))
    longest_s = math.inf if until is None else until / max(_FINER_STEPS, steps)
    most = mission.tick_s / _FINEST_FOR_BODIES_S if mission.mechanics.bodies else _MOST_PARTS
    tick_s = mission.tick_s / max(parts, int(min(most, _MOST_PARTS, mission.tick_s / max(longest_s, 1e-300))))

    def finer(it: Stepped) -> Stepped:
        it = _tighter(it)
        if it.sampled:
            return replace(it, period_s=mission.tick_s if it.period_s is None else it.period_s)
        if it.period_s is None:
            return it
        ticks = max(1, round(min(it.period_s / parts, longest_s) / tick_s))
        if it.path in opaque and until is not None:
            shared_s = until * len(opaque)
            shortest_s = mission.tick_s if shared_s <= _OPAQUE_TICKS * mission.tick_s else shared_s / _OPAQUE_STEPS
            ticks = min(ticks, math.ceil(shortest_s / tick_s - 1e-9))
        # One of a few ticks is left, since each tick less would cost much.
        while it.path in opaque and ticks > _FEW_TICKS and math.gcd(ticks, round(it.period_s / tick_s)) > 1:
            ticks -= 1
        return replace(it, period_s=ticks * tick_s)

    # A network's members share one period, which its root or any of them may state.
    kept = {member for network in mission.networks if network.sampled for member in network.members}
    by_path = {it.path: it for it in mission.programs}
    networks = (
        replace(it, period_s=by_path[it.members[0]].period_s) if it.sampled and it.period_s is None else it
        for it in mission.networks
    )
    return replace(
        mission,
        tick_s=tick_s,
        refinement=parts,
        longest_period_s=longest_s,
        programs=tuple(_tighter(it) if it.path in kept else finer(it) for it in mission.programs),
        networks=tuple(map(finer, networks)),
    )
