"""A study's runs, and what they show. The same types go to workers, to disk, into JSON and onto the screen."""

from typing import Literal

from msgspec import Struct

from luncosim_core.case_runs import Detail
from luncosim_core.diagnostics import Diagnostic
from luncosim_core.launch import Launch, WireFault
from luncosim_core.readings import RequirementResult, Status


def exactly(value: float | str) -> str:
    """As it is typed after `--set`, with every digit."""
    return value if isinstance(value, str) else repr(value).removesuffix(".0")


class StudyStart(Struct, frozen=True):
    """The moment from which the runs differ, and what they are all given until then."""

    at: float  # seconds
    seed: int
    values: dict[str, str]


class Sampling(Struct, frozen=True):
    """The ports that a fit reads."""

    ports: list[str]
    times: list[bytes]  # for each port, seconds as doubles


class StudyJob(Struct, frozen=True):
    """What all of a study's runs share."""

    launch: Launch  # its target is the Twin's folder
    case: str
    start: StudyStart | None = None
    sampling: Sampling | None = None


class Trial(Struct, frozen=True, omit_defaults=True):
    """One run of a study. Its values and variants add to the case's own."""

    number: int  # from 1
    seed: int = 0
    values: dict[str, str] = {}
    variants: dict[str, str] = {}
    faults: list[WireFault] = []
    refinement: int = 1
    inputs: dict[str, float | str] = {}  # what was drawn or chosen, by the name that the study gives it
    is_sampled: bool = False


class TrialResult(Struct, frozen=True, omit_defaults=True):
    number: int
    status: Literal["finished", "stopped", "fault", "refused"]
    requirements: list[RequirementResult] = []
    problem: Diagnostic | None = None
    wall_s: float = 0.0  # of the tick loop alone
    spared: bool = False  # a fault that was to be injected never began
    details: list[Detail] = []  # one for each requirement
    samples: bytes = b""  # doubles, port after port, if the trial is sampled; NaN after the run's end
    inputs: dict[str, float | str] = {}  # of a run that its number alone does not decide
    outside: dict[str, str] = {}  # what its programs read beyond the study's files, with digests
    has_drawn: bool = False  # from its seed. A program's draws show only in a finer run


class Spread(Struct, frozen=True):
    """Of a requirement's margin, over the runs that gave one."""

    count: int
    least: float
    p05: float
    median: float
    p95: float
    most: float
    mean: float
    deviation: float
    edges: list[float]  # of the histogram's bins; one is at zero if the margins cross it
    counts: list[int]


class Influence(Struct, frozen=True):
    input: str
    strength: float  # from 0 to 1
    direction: int = 0  # the margin rises (1) or falls (-1) with it; 0 if neither, or for a choice
    swing: float | None = None  # how far it moves the margin over its whole range, in the finding's unit


class Group(Struct, frozen=True):
    """A requirement in the runs that share one value of an input."""

    value: float | str
    runs: int
    passes: int
    interval: tuple[float, float] | None
    least: float | None  # margin, in the finding's unit


class Breakdown(Struct, frozen=True):
    """A requirement by variant, or by the values of a grid."""

    input: str
    groups: list[Group]  # in the study's order
    left_out: int = 0  # groups that did no worse than those listed


class Finding(Struct, frozen=True):
    """What a study shows of one requirement."""

    id: str
    name: str
    runs: int
    passes: int
    pass_rate: float
    interval: tuple[float, float] | None  # at 95%; None where the runs are no random sample
    statuses: dict[Status, int]
    unit: str = ""
    margin: Spread | None = None
    worst_run: int | None = None
    influences: list[Influence] = []  # the strongest first
    breakdowns: list[Breakdown] = []


class GridPoint(Struct, frozen=True):
    """One combination of a study's grids and variants."""

    run: int  # its first
    inputs: dict[str, float | str]


class Points(Struct, frozen=True):
    """Which combinations pass every requirement in all of their runs."""

    count: int
    passing: int
    undecided: int  # they have passed so far, and have runs to come
    listed: list[GridPoint]  # the first of those that pass


class FailedRun(Struct, frozen=True):
    number: int
    status: str
    reason: str


class SearchRun(Struct, frozen=True):
    """One run of a search."""

    run: int
    value: float
    status: Status
    margin: float | None
    unit: str = ""


class Threshold(Struct, frozen=True):
    """The result of a search."""

    input: str
    requirement: str
    passes_at: float | None
    fails_at: float | None
    note: str = ""  # why one of the two is missing, or why they are not the whole story
    probes: list[SearchRun] = []  # by value
    unit: str = ""  # of the values, if it is known


class WorstCase(Struct, frozen=True):
    """The worst run that a search over several inputs found. There may be a worse one."""

    requirement: str
    runs: int
    statuses: dict[Status, int]
    run: int
    status: Status  # once the finer run has been heard
    margin: float | None
    unit: str
    inputs: dict[str, float | str]
    ranges: dict[str, tuple[float, float]]  # of the inputs that are numbers
    finer_run: int
    finer_margin: float | None
    reason: str
    arguments: list[str]  # of `run`, in the Twin's folder; empty if only the study's `--run` can repeat it


class FittedValue(Struct, frozen=True):
    name: str
    value: float
    interval: tuple[float, float] | None = None  # at 95%; None if the fit has a problem
    error: float | None = None  # the standard error
    moved: float | None = None  # by finer steps. The interval includes it


class FittedColumn(Struct, frozen=True):
    column: str
    port: str
    unit: str  # the port's
    values: int
    gaps: int
    rms: float  # of the residuals
    independent: float  # how many independent values they are worth


class Fit(Struct, frozen=True):
    log: str
    runs: int
    run: int | None  # the best
    parameters: list[FittedValue]
    columns: list[FittedColumn]
    problems: list[str]  # why the values are not to be relied on


class Move(Struct, frozen=True):
    """A requirement at the scene's tick, and with finer steps."""

    run: int
    requirement: str
    statuses: tuple[Status, Status]
    margins: tuple[float | None, float | None]
    unit: str
    flagged: bool
    overturned: bool = False  # it makes the run inconclusive


class StudyReport(Struct, frozen=True):
    """The `--json` object. While a study goes on, it is of the runs so far."""

    status: Literal["running", "finished", "stopped"]
    name: str
    file: str
    case: str
    planned: int
    runs: int
    inputs: list[str]
    requirements: list[Finding]
    faults: list[FailedRun]
    wall_s: float = 0.0
    tick_loops_s: float = 0.0
    remaining_s: float | None = None
    search: Threshold | None = None
    timing: list[Move] | None = None
    diagnostics: list[Diagnostic] = []
    reused: int = 0  # results that an earlier start left, those of the timing check and the search too
    timing_runs: int = 0  # how many runs the timing check has repeated
    points: Points | None = None  # if there are several
    worst: WorstCase | None = None
    fit: Fit | None = None
    from_s: float | None = None  # the moment until which all runs are the same


class PassRate(Struct, frozen=True):
    requirement: str  # its qualified name
    passes: int
    runs: int
    interval: tuple[float, float] | None = None
    worst: Status | None = None  # of a search for the worst case, which is one run and no rate


class StudyRates(Struct, frozen=True):
    """What a report says of a study."""

    name: str
    file: str  # from the Twin's folder
    rates: list[PassRate]
    lack: str = ""  # why it has no current rates
