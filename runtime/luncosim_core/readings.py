"""What a run says about itself. The same types go to the console, into JSON and into records."""

from typing import Any, Literal

from msgspec import Struct

from luncosim_core.diagnostics import Diagnostic

EventSeverity = Literal["debug", "info", "warning", "error", "critical"]
AlarmLevel = Literal["warning", "critical"]
Direction = Literal["in", "out"]
Status = Literal["pass", "fail", "vacuous", "inconclusive", "error", "unverified", "stale", "waived"]
RunState = Literal["loading", "refused", "running", "paused", "finished", "stopped", "fault"]
NodeKind = Literal["body", "joint", "actuator", "sensor", "model", "script", "event", "prim"]


class Event(Struct, frozen=True):
    tick: int
    time: float
    name: str
    source: str
    severity: EventSeverity = "info"
    value: bool | int | float | str | None = None
    # An event prim's, in ticks from the start that need not be whole.
    moment: float | None = None  # when its trigger had held for long enough
    cause: tuple[float, float] | None = None  # when its trigger was last seen low, and first seen high


class LogLine(Struct, frozen=True):
    """A row of the log: an event, a line that a script printed, a command or a fault."""

    time: float
    kind: Literal["event", "print", "command", "fault", "alarm", "note"]
    text: str
    source: str
    severity: EventSeverity = "info"


class PortInfo(Struct, frozen=True):
    """A port's place in a list of these is its slot in the port array and in a record."""

    name: str  # /Prim/Path.port; an input that shares an output's name is /Prim/Path.inputs:port
    direction: Direction
    unit: str = ""
    frame: str = ""
    period: int = 1  # ticks between samples
    declared: bool = False  # authored in USD or wired, so of more interest than the ports that every body has
    # Of a judged port that states no unit: the one that reaches it, and from where. `unit` has it if it is sure.
    carried: str = ""

    @property
    def prim(self) -> str:
        return self.name.partition(".")[0]


class WireInfo(Struct, frozen=True):
    source: str
    sink: str
    factor: float = 1.0
    offset: float = 0.0
    problem: str = ""  # why it is not bound


class LinkInfo(Struct, frozen=True):
    """An acausal connection. Each end is /Prim/Path.connector, and their order means nothing."""

    first: str
    second: str
    problem: str = ""


class NetworkInfo(Struct, frozen=True):
    """Models that are solved as one."""

    path: str
    members: list[str]
    links: list[LinkInfo]


class NodeInfo(Struct, frozen=True):
    """A prim that owns ports or runs a script."""

    path: str
    kind: NodeKind


class ClauseResult(Struct, frozen=True, omit_defaults=True):
    """One clause of a requirement, in one case."""

    case: str
    clause: str  # its number; empty for the case as a whole
    status: Status
    margin: float | None = None
    unit: str = ""
    uncertainty: float | None = None
    check: str = ""  # a digest of how it was measured


class Extremes(Struct, frozen=True):
    """The least and the most that a measure read in its windows, or took from them, in SI."""

    key: str
    unit: str  # of its port
    low: float
    high: float


class RequirementResult(Struct, frozen=True, omit_defaults=True):
    id: str  # the short name, else the qualified name
    name: str  # the qualified name
    status: Status
    text: str = ""
    case: str = ""
    reason: str = ""  # why the status is not a plain pass
    # The deciding comparison, `observed relation limit`, in the limit's own unit. A margin below zero is a violation.
    observed: float | None = None
    relation: str = ""
    limit: float | None = None
    margin: float | None = None
    unit: str = ""
    time: float | None = None  # of the worst value or first violation
    date: str | None = None  # of that time, in UTC, if the scene has an epoch
    uncertainty: float | None = None  # how far ever finer steps may move the margin, in its unit
    provisional: bool = False  # a pass that no finer run has confirmed yet, so not coverage
    exercised: float | None = None  # for how many seconds a pass's conditions held, so that it could have failed
    analysis: bool = False  # it was judged from the model alone, so no record stands behind it
    own: Status | None = None  # of its own constraints alone, if it also has nested requirements
    elsewhere: bool = False  # the status comes from a signed inspection or test, not from a run
    record: str = ""  # of the run that decided it
    log: str = ""  # of the test that decided it, from the Twin's folder
    other_scene: bool = False  # it belongs to another mission of the same Twin
    scene_only: bool = False  # a pass that leaves out other scenes' cases of it, as one scene was asked for
    pending: bool = False  # the run is still going and this status may change
    file: str = ""
    line: int = 0
    unmet: tuple[ClauseResult, ...] = ()  # each clause that did not pass
    title: str = ""  # from a ReqIF file or a sheet, where its name is only its id
    extremes: tuple[Extremes, ...] = ()  # in one case's row only


class ExperimentInfo(Struct, frozen=True):
    """Of a Modelica model that runs with no scene."""

    model: str
    start_s: float  # the model's time at tick 0
    shown: dict[str, str]  # its outputs or else its states, as ports, with their units


class Description(Struct, frozen=True):
    """What does not change during a run."""

    name: str
    scene: str
    tick_s: float
    until: float | None
    nodes: list[NodeInfo]
    ports: list[PortInfo]
    wires: list[WireInfo]
    networks: list[NetworkInfo] = []
    experiment: ExperimentInfo | None = None
    epoch_jd: float | None = None  # the Julian date of time zero, in TT


class RunStatus(Struct, frozen=True):
    run: str
    name: str
    state: RunState
    tick: int = 0
    time: float = 0.0
    rate: float = 1.0  # mission seconds asked for in each wall-clock second
    achieved_rate: float = 0.0
    what_if: bool = False
    progress: str = ""  # what is being loaded
    record: str = ""
    diagnostics: list[Diagnostic] = []
    load: int = 0  # counts the restarts, after each of which all that was described is void
    changes: int = 0  # counts the operators' commands, so that a paused run's readings can be seen to be out of date
    overrides: int = 0
    alarms: int = 0  # latched or active, and not shelved
    worst_alarm: AlarmLevel | None = None  # of those that no one has acknowledged
    decisions: int = 0  # that wait for an answer
    controller: str = ""  # the operator who holds control
    slowest: str = ""  # the participant that takes the most time, while the run lags
    recorded_time: float | None = None  # where a record is open and nothing runs: the time of its last sample


class PortReading(Struct, frozen=True, omit_defaults=True):
    value: float
    history: list[float] = []  # oldest first: samples evenly spaced in mission time, or a peak since the one before
    age: float = 0.0  # mission seconds since whatever supplies it last did
    overridden: bool = False


class Frame(Struct, frozen=True):
    """Everything that one screen shows, taken between two ticks."""

    status: RunStatus
    ports: dict[int, PortReading] = {}  # by slot
    log_length: int = 0
    log_start: int = 0
    log: list[LogLine] = []
    requirements: list[RequirementResult] | None = None  # None: no change since the revision that the client holds
    requirements_revision: int = 0


class Decision(Struct, frozen=True):
    """A question that a task is waiting on."""

    name: str
    script: str
    question: str
    choices: tuple[str, ...]
    default: str
    deadline: float  # the mission time at which the default is taken


class ObjectiveState(Struct, frozen=True):
    id: str
    text: str
    state: str


class ScriptState(Struct, frozen=True):
    state: Literal["idle", "ready", "error"]
    ok: bool
    diagnostics: list[Diagnostic]  # its fault, or why the last edit was refused


class ScriptInspection(Struct, frozen=True):
    path: str
    file: str
    status: ScriptState
    paused: bool
    running: bool
    started: bool
    generation: int  # how many times it has been replaced
    hooks: list[str]
    state: dict[str, Any]  # its `this`
    task: Literal["none", "running", "complete", "failed"]
    active_node: str
    objectives: list[ObjectiveState]
    decisions: list[Decision]
    scripted: bool = True
    compiled: bool = True
    language: str = "rhai"


class Evaluation(Struct, frozen=True):
    value: Any
    stdout: str
