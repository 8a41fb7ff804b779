"""What is known of a Twin's requirements. The console, the reports and `coverage --json` all show these."""

from typing import Literal

from msgspec import Struct

from luncosim_core.diagnostics import Diagnostic
from luncosim_core.readings import ClauseResult, RequirementResult, Status

OUTGROWN = "worse than what was waived"  # in the reason of a row whose waiver has lapsed for that

StepKind = Literal["requirement", "case", "measure", "port", "event", "wire", "prim", "file"]
CAVEAT = "A simulated verdict is evidence about the model, not about the hardware."
# In every report, which is how an earlier one is told from a source.
IMPRINT = "Written by luncosim-tui report."


class MeasureInfo(Struct, frozen=True):
    key: str
    ports: tuple[str, ...]
    events: tuple[str, ...]
    file: str
    line: int


class Evidence(Struct, frozen=True):
    """What one case showed of one requirement."""

    result: RequirementResult  # `stale`, with what changed as its reason, if it no longer counts
    record: str = ""
    digest: str = ""
    recorded: str = ""  # ISO 8601, in UTC
    observed_s: float = 0.0  # the mission time that the case watched
    fingerprint: str = ""  # of the requirement, its measures and every source of the run
    measures: tuple[MeasureInfo, ...] = ()
    check: tuple[str, ...] = ()  # how the case judges it: its criterion, its measures, and what it runs or reads


class Waived(Struct, frozen=True):
    """The result that a waiver was given for."""

    status: Status
    margin: float | None = None
    unit: str = ""
    uncertainty: float = 0.0
    clauses: tuple[ClauseResult, ...] = ()  # all others passed. Without them, it is for one clause in one case


class Signoff(Struct, frozen=True):
    """A waiver, or a result from an inspection or a test elsewhere."""

    status: Literal["waived", "pass", "fail"]
    method: str
    reason: str
    by: str
    lapsed: bool  # the requirement has changed since, or its result is worse than what was waived
    file: str
    line: int
    date: str = ""  # ISO 8601, such as 2026-03-04; empty if the file gives none
    superseded: bool = False  # a later one stands in its place
    waives: Waived | None = None  # without this, a waiver is for any result
    omits_values: bool = False  # the requirement has values that its fingerprint does not cover


class Relation(Struct, frozen=True):
    kind: str  # reads after the requirement's name: satisfied by, derived from, derives, refines, refined by
    other: str  # a qualified name
    file: str = ""
    line: int = 0


class Statement(Struct, frozen=True):
    """What the model says of a requirement."""

    parent: str = ""  # the qualified name of the counted requirement that it is nested in
    assumptions: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()  # of verification
    metadata: tuple[str, ...] = ()
    relations: tuple[Relation, ...] = ()
    section: str = ""  # the headings above it in a ReqIF file or a sheet
    subsystem: str = ""  # if it names one


class Entry(Struct, frozen=True):
    result: RequirementResult  # across its cases and sign-offs
    statement: Statement = Statement()
    cases: tuple[str, ...] = ()  # all that verify it, run or not
    evidence: tuple[Evidence, ...] = ()
    signoffs: tuple[Signoff, ...] = ()


class Gap(Struct, frozen=True):
    kind: Literal["no-case", "no-satisfy", "no-constraint", "unbound", "dangling", "cycle", "duplicate-id", "method"]
    requirement: str  # its id, if the gap is about one
    message: str
    file: str = ""
    line: int = 0


class Coverage(Struct, frozen=True):
    name: str
    root: str  # the Twin's folder
    entries: list[Entry]
    gaps: list[Gap]
    diagnostics: list[Diagnostic]

    @property
    def covered_share(self) -> float:
        """A provisional pass is not coverage yet."""
        covered = sum(entry.result.status == "pass" and not entry.result.provisional for entry in self.entries)
        return covered / max(1, len(self.entries))


class Plot(Struct, frozen=True):
    """A measure over a run, in its limit's unit. Each point spans a stretch of ticks, so that no peak is lost."""

    label: str
    unit: str
    times: list[float]
    lows: list[float]
    highs: list[float]
    limit: float | None = None
    relation: str = ""
    windows: list[tuple[float, float]] = []  # when the measure was looking
    marks: list[tuple[float, str]] = []  # events, and the deciding moment
    epoch_jd: float | None = None
    between: tuple[float, float] | None = None  # the times shown, if not from 0 to the last point or mark


class TraceStep(Struct, frozen=True):
    """A row of an indented tree."""

    depth: int
    kind: StepKind
    text: str
    file: str = ""
    line: int = 0
