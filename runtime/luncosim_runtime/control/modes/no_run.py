"""A run or a record that is still loading, or that was refused."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial

from luncosim_core.commands import CommandError, Explanation, FindInLog, Watch
from luncosim_core.commands.alarms import Alarm, Limits
from luncosim_core.commands.graph import OverridesAndFault
from luncosim_core.commands.mission import Scenery, ScriptBrief
from luncosim_core.readings import Description, Frame, PortInfo, RunState, RunStatus
from luncosim_runtime.control.experiments import described
from luncosim_runtime.control.modes.mode import Refusal, Result
from luncosim_runtime.control.modes.transport import Transport
from luncosim_runtime.control.readers.log import Log
from luncosim_runtime.control.readers.reliefs import Reliefs
from luncosim_runtime.control.readers.review import Key, Review
from luncosim_runtime.control.readers.series import SeriesWork


class NoRun:
    def __init__(self, name: str) -> None:
        self.transport = Transport()  # what is asked of it now holds for the run
        self.log = Log()
        self._name = name
        self._refusal = Refusal()

    @property
    def state(self) -> RunState:
        return "refused" if self._refusal.problems else "loading"

    def status(self, identity: str) -> RunStatus:
        return RunStatus(identity, self._name, self.state, diagnostics=list(self._refusal.problems))

    def description(self) -> Description:
        self._require_settled()
        setup = self._refusal.setup
        return described(setup) if setup else Description(self._name, "", 0.0, None, [], [], [])

    def frame(self, watch: Watch, status: RunStatus) -> Frame:
        return Frame(status)

    def find_in_log(self, command: FindInLog) -> int:
        raise self.why_no_run()

    def ports(self) -> Sequence[PortInfo]:
        raise self.why_no_run()

    def read_series(self, key: Hashable, work: SeriesWork[Result]) -> Result | None:
        raise self.why_no_run()

    def limits(self) -> dict[str, Limits]:
        self._require_settled()
        return {}

    def alarms(self) -> list[Alarm]:
        self._require_settled()
        return []

    def overrides_and_fault(self) -> OverridesAndFault:
        raise self.why_no_run()

    def briefs(self, containing: str) -> tuple[Iterable[ScriptBrief], int]:
        raise self.why_no_run()

    def scenery(self) -> Scenery:
        raise self.why_no_run()

    def reliefs(self) -> Reliefs:
        raise self.why_no_run()

    def review(self) -> Review | None:
        return None

    def explainer(self, review: Review, key: Key) -> Callable[[], Explanation]:
        return partial(review.explain_stored, key)

    def set_transport(self, playing: bool | None, rate: float | None) -> None:
        self.transport.set(playing, rate)

    def step(self, ticks: int) -> None:
        raise self.why_no_run()

    def work(self) -> float | None:
        return None

    def refuse(self, refusal: Refusal) -> None:
        self._refusal = refusal

    def _require_settled(self) -> None:
        """An empty answer is true only once no run is on its way."""
        if not self._refusal.problems:
            raise self.why_no_run()

    def why_no_run(self) -> CommandError:
        problem = "was refused; fix its problems" if self._refusal.problems else "is still loading; try again"
        return CommandError(f"the run {problem}", CommandError.WRONG_STATE)
