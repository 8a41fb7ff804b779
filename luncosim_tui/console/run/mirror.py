"""The console's copy of a run."""

from typing import Any, Literal

from luncosim_core.commands import Command, GetCoverage, Watch
from luncosim_core.coverage import Coverage, Entry, Gap
from luncosim_core.readings import Description, EventSeverity, Frame, LogLine, PortReading, RequirementResult, RunStatus
from luncosim_tui.console.options import ConsoleOptions
from luncosim_tui.console.run.answers import Answers
from luncosim_tui.console.run.wiring import WireIndex
from luncosim_tui.console.text.calendar import Calendar

MAX_HISTORY = 256
MAX_LOG_ROWS = 1000


class Mirror:
    """Panes paint from this. It notes what they read, so the next Watch asks for just what is on screen."""

    def __init__(self, seat: ConsoleOptions = ConsoleOptions()) -> None:  # noqa: B008 - it is frozen
        self.seat = seat
        self.browsing = seat.browsing  # there are only requirements, and no run
        self.answers = Answers()
        self.outbox: list[Command[Any]] = []
        self._gaps: tuple[Coverage | None, int, list[Gap]] = None, 0, []
        self._indexed: Coverage | None = None
        self._entries: dict[tuple[str, str, int], Entry] = {}
        self.frame = Frame(RunStatus(run="", name="", state="loading"), requirements_revision=-1)
        self.wiring = WireIndex()
        self.requirements: list[RequirementResult] = []
        self._others: list[RequirementResult] = []  # those of the Twin's other missions
        self.latest_event = ""
        self.contact: Literal["live", "silent", "lost"] = "live"
        self.refusal = ""  # why the last command was refused
        self.result = ""  # what came of it otherwise
        self.reply: tuple[Command[Any], object] | None = None  # to a typed query, until it is shown
        self.moment: float | None = None  # the ports are shown as they were at this mission time
        self.begin_painting()

    @property
    def status(self) -> RunStatus:
        return self.frame.status

    @property
    def calendar(self) -> Calendar:
        described = self.wiring.description
        return Calendar(described.epoch_jd, max(described.until or 0.0, self.status.recorded_time or self.status.time))

    @property
    def may_change(self) -> bool:
        return not self.browsing and self.status.state in ("running", "paused")

    @property
    def is_record(self) -> bool:
        return self.status.recorded_time is not None

    @property
    def takes_commands(self) -> bool:
        """Whether to offer the keys that act on the run."""
        return self.contact == "live" and not (self.seat.readonly or self.browsing or self.is_record)

    def send(self, command: Command[Any]) -> None:
        self.outbox.append(command)

    @property
    def coverage(self) -> Coverage | None:
        return self.answers.to(GetCoverage(), keep=True)

    def entry(self, result: RequirementResult) -> Entry | None:
        """What the model says of it. The entry's own result is from stored evidence, and not from this run."""
        if (coverage := self.coverage) is not self._indexed:
            entries = coverage.entries if coverage else []
            self._indexed = coverage
            self._entries = {(it.result.name, it.result.file, it.result.line): it for it in entries}
        return self._entries.get((result.name, result.file, result.line))

    @property
    def gaps(self) -> list[Gap] | None:
        """Without those of other missions, whose requirements are not shown either."""
        if not (coverage := self.coverage):
            return None
        if self._gaps[0] is not coverage or self._gaps[1] != len(self._others):
            files = {result.file for result in self._others}
            ids = {result.id for result in self._others} - {result.id for result in self.requirements}
            own = [gap for gap in coverage.gaps if gap.file not in files and gap.requirement not in ids]
            self._gaps = coverage, len(self._others), own
        return self._gaps[2]

    def describe(self, description: Description) -> None:
        self.wiring, self.latest_event, self.moment = WireIndex(description), "", None
        self.answers.forget()

    def accept(self, frame: Frame) -> None:
        has_faulted = frame.status.state == "fault" != self.status.state  # which changes results within a tick
        if has_faulted or (self.browsing and frame.requirements is not None):
            self.answers.forget()
        self.frame = frame
        self.contact = "live"
        if frame.requirements is not None:
            self.requirements = [result for result in frame.requirements if not result.other_scene]
            self._others = [result for result in frame.requirements if result.other_scene]

    def begin_painting(self) -> None:
        self.answers.begin_painting()
        self._slots: set[int] = set()
        self._history = 0
        self._log_start: int | None = None
        self._log_rows = 0
        self._log_filter = ""
        self._log_severity: EventSeverity = "debug"

    def value(self, port: str) -> float | None:
        """None until a frame has brought it, and for a port that does not exist."""
        slot = self.wiring.slots.get(port)
        if slot is None:
            return None
        self._slots.add(slot)
        reading = self.frame.ports.get(slot)
        return reading.value if reading else None

    def reading(self, port: str) -> PortReading | None:
        return None if self.value(port) is None else self.frame.ports[self.wiring.slots[port]]

    def history(self, port: str, samples: int) -> list[float]:
        self._history = max(self._history, min(samples, MAX_HISTORY))
        if self.value(port) is None or not samples:
            return []
        return self.frame.ports[self.wiring.slots[port]].history[-samples:]

    def watch_log(self, start: int | None, rows: int, containing: str, severity: EventSeverity = "debug") -> None:
        self._log_severity = severity
        self._log_start, self._log_rows, self._log_filter = start, min(rows, MAX_LOG_ROWS), containing

    def log_line(self, position: int) -> LogLine | None:
        at = position - self.frame.log_start
        return self.frame.log[at] if 0 <= at < len(self.frame.log) else None

    def on_screen(self) -> Watch:
        return Watch(
            sorted(self._slots),
            self._history,
            self._log_start,
            self._log_rows,
            self._log_filter,
            log_severity=self._log_severity,
            at=self.moment,
        )
