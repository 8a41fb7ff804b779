"""What every handler may ask of whatever a session holds. One that has no answer raises CommandError."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Protocol, TypeVar

from msgspec import Struct

from luncosim_core.commands import CommandError, Explanation, FindInLog, Watch
from luncosim_core.commands.alarms import Alarm, Limits
from luncosim_core.commands.graph import OverridesAndFault
from luncosim_core.commands.mission import Scenery, ScriptBrief
from luncosim_core.diagnostics import Diagnostic
from luncosim_core.readings import Description, Frame, PortInfo, RunState, RunStatus
from luncosim_runtime.control.modes.transport import Transport
from luncosim_runtime.control.readers.log import Log
from luncosim_runtime.control.readers.reliefs import Reliefs
from luncosim_runtime.control.readers.review import Key, Review
from luncosim_runtime.control.readers.series import SeriesWork
from luncosim_runtime.run.setup import Setup

Result = TypeVar("Result")


class Refusal(Struct, frozen=True):
    """Why loading failed. With no problems, it did not."""

    problems: Sequence[Diagnostic] = ()
    setup: Setup | None = None  # as far as preflight got


class Mode(Protocol):
    @property
    def transport(self) -> Transport: ...

    @property
    def log(self) -> Log: ...

    @property
    def state(self) -> RunState: ...

    def status(self, identity: str) -> RunStatus: ...

    def description(self) -> Description: ...

    def frame(self, watch: Watch, status: RunStatus) -> Frame: ...

    def find_in_log(self, command: FindInLog) -> int: ...

    def ports(self) -> Sequence[PortInfo]: ...

    def read_series(self, key: Hashable, work: SeriesWork[Result]) -> Result | None:
        """From the record, on a thread. None means: ask again."""

    def limits(self) -> dict[str, Limits]: ...

    def alarms(self) -> list[Alarm]: ...

    def overrides_and_fault(self) -> OverridesAndFault: ...

    def briefs(self, containing: str) -> tuple[Iterable[ScriptBrief], int]:
        """Of the scripts whose path has this folded text, and how many. Those that need an operator come first."""

    def scenery(self) -> Scenery: ...

    def reliefs(self) -> Reliefs: ...

    def review(self) -> Review | None:
        """None until the requirements have been read."""

    def explainer(self, review: Review, key: Key) -> Callable[[], Explanation]:
        """What it gives is called on a thread."""

    def set_transport(self, playing: bool | None, rate: float | None) -> None: ...

    def step(self, ticks: int) -> None: ...

    def work(self) -> float | None:
        """Move on with the wall clock. Gives the seconds until more is due, or None if that takes a command."""

    def refuse(self, refusal: Refusal) -> None:
        """Show that what was being loaded, for it or in its place, could not be."""


class Runless(Mode, Protocol):
    def why_no_run(self) -> CommandError:
        """For the commands that only a live run can answer."""
