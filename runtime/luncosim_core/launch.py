"""What to run, and what came of it."""

from typing import Literal

from msgspec import Struct

from luncosim_core.dates import DateError, time_of
from luncosim_core.diagnostics import Diagnostic, InputError, Location, error
from luncosim_core.readings import Event, ExperimentInfo, RequirementResult


class WireFault(Struct, frozen=True, omit_defaults=True):
    """A failure that is put into a run on purpose."""

    kind: Literal["stuck", "biased", "cut"]
    port: str  # the wires into this port fail, or if there are none, those out of it
    source: str = ""  # only the wire from this port
    value: float | None = None  # in the port's unit: the bias, or what it sticks at instead of its last value
    at: float = 0.0  # seconds from the start, or from the event
    on: str = ""  # an event's name
    lasts: float | None = None  # seconds
    unit: str = ""  # of the value, if it is not the port's


class Departure(Struct, frozen=True):
    """How one of a study's runs leaves the course that they all share."""

    at: float  # seconds
    seed: int  # of the scripts, from then on
    values: dict[str, str] = {}  # /Prim.inputs:name -> value


class Launch(Struct, frozen=True):
    target: str = ""  # a scene, a Twin folder, a shipped mission's name or a Modelica model
    until: float | str | None = None  # seconds, or a date
    values: dict[str, str] = {}  # /Prim.attribute -> value
    variants: dict[str, str] = {}  # /Prim:set -> choice
    libraries: list[str] = []
    allow: list[str] = []  # those of ALLOWABLE that become warnings
    trust: bool = False  # native code from the Twin may run
    case: str = ""  # judge this case alone, as a run of a study does
    seed: int = 0
    faults: list[WireFault] = []
    departure: Departure | None = None
    refinement: int = 1  # the tick and every period that is not sampled are divided by this
    out: str = ""  # the record's path
    evidence: str = ""  # a shared folder for results and their records
    api: int | None = None  # the loopback port to serve HTTP on; 0 picks one
    resumes: str = ""  # a record to go on from
    at: str = ""  # its time, date or event to branch from; by default, its end
    opens: str = ""  # a record to show, with nothing running
    group: str = ""  # whose accounts may attach too
    attended: bool = False
    browsing: bool = False  # only the requirements are read: no scene is opened and nothing runs
    earlier_ends: list[float] = []  # of the runs that this one goes on from, whose strides stopped there
    model: str = ""  # the class to run, of a Modelica file or package


def seconds_of(given: float | str | None, epoch_jd: float | None, option: str = "--until") -> float | None:
    """The mission time of an option that may be a date."""
    try:
        return time_of(given, epoch_jd) if isinstance(given, str) else given
    except DateError as problem:
        raise InputError(error("bad-option", str(problem), Location(option))) from None


class Outcome(Struct, frozen=True, omit_defaults=True):
    """The `--json` object. None marks what does not apply."""

    status: Literal["ok", "refused", "finished", "stopped", "fault"]
    name: str | None = None
    sim_time: float | None = None
    ticks: int | None = None
    wall_s: float | None = None
    digest: str | None = None
    record: str | None = None
    what_if: bool | None = None
    verdict: str | None = None  # a script's own PASS or FAIL
    events: list[Event] | None = None
    ports: dict[str, float] | None = None
    requirements: list[RequirementResult] | None = None
    current: list[str] | None = None  # the cases that did not need to run again
    # For `verify`: there is a case, and all that the cases name is passed or waived. For a run: false, if it
    # completed a case and left a requirement of it inconclusive or vacuous.
    shown: bool | None = None
    runs: "list[Outcome] | None" = None
    diagnostics: list[Diagnostic] | None = None
    experiment: ExperimentInfo | None = None
    epoch: str | None = None  # the date of time zero, in UTC
    date: str | None = None  # of `sim_time`


TestResult = Literal["PASS", "FAIL", "NO-VERDICT"]


class SceneResult(Struct, frozen=True):
    scene: str
    result: TestResult
    reason: str
    ticks: int = 0
    sim_time: float = 0.0
    wall_s: float = 0.0
    record: str = ""
    output: list[str] = []  # what its scripts printed
    diagnostics: list[Diagnostic] = []
