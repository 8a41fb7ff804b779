"""The console's copy of a run."""

from typing import Literal

from luncosim_core.commands import Watch
from luncosim_core.readings import Frame, LogLine, RequirementResult, RunStatus
from luncosim_tui.console.run.wiring import Wiring

MAX_HISTORY = 256
MAX_LOG_ROWS = 1000


class Mirror:
    """Panes paint from this. It notes what they read, so the next Watch asks for just what is on screen."""

    def __init__(self) -> None:
        self.frame = Frame(RunStatus(run="", name="", state="loading"), requirements_revision=-1)
        self.wiring = Wiring()
        self.requirements: list[RequirementResult] = []
        self.latest_event = ""
        self.contact: Literal["live", "silent", "lost"] = "live"
        self.refusal = ""  # why the last command was refused
        self.begin_painting()

    @property
    def status(self) -> RunStatus:
        return self.frame.status

    def accept(self, frame: Frame) -> None:
        self.frame = frame
        self.contact = "live"
        if frame.requirements is not None:
            self.requirements = frame.requirements

    def begin_painting(self) -> None:
        self._slots: set[int] = set()
        self._history = 0
        self._log_start: int | None = None
        self._log_rows = 0
        self._log_filter = ""

    def value(self, port: str) -> float | None:
        """None until a frame has brought it, and for a port that does not exist."""
        slot = self.wiring.slots.get(port)
        if slot is None:
            return None
        self._slots.add(slot)
        reading = self.frame.ports.get(slot)
        return reading.value if reading else None

    def history(self, port: str, samples: int) -> list[float]:
        self._history = max(self._history, min(samples, MAX_HISTORY))
        if self.value(port) is None or not samples:
            return []
        return self.frame.ports[self.wiring.slots[port]].history[-samples:]

    def watch_log(self, start: int | None, rows: int, containing: str) -> None:
        self._log_start, self._log_rows, self._log_filter = start, min(rows, MAX_LOG_ROWS), containing

    def log_line(self, position: int) -> LogLine | None:
        at = position - self.frame.log_start
        return self.frame.log[at] if 0 <= at < len(self.frame.log) else None

    def on_screen(self) -> Watch:
        return Watch(sorted(self._slots), self._history, self._log_start, self._log_rows, self._log_filter)
