"""A Twin's requirements and stored evidence, with no run. A scene is chosen from here."""

from luncosim_core.commands import CommandError, Watch
from luncosim_core.launch import Launch
from luncosim_core.readings import Frame, RunState, RunStatus
from luncosim_runtime.control.modes.mode import Refusal
from luncosim_runtime.control.modes.no_run import NoRun
from luncosim_runtime.control.readers.background import BackgroundReads
from luncosim_runtime.control.readers.review import Review


class RequirementsOnly(NoRun):
    def __init__(self, name: str, launch: Launch) -> None:
        super().__init__(name)
        self.launch = launch
        self.reads = BackgroundReads()
        self._review: Review | None = None
        self._revision = 0

    @property
    def state(self) -> RunState:
        return "paused" if self._review else super().state

    def status(self, identity: str) -> RunStatus:
        if not self._review:
            return super().status(identity)
        coverage = self._review.coverage
        return RunStatus(identity, coverage.name, self.state, diagnostics=coverage.diagnostics)

    def frame(self, watch: Watch, status: RunStatus) -> Frame:
        entries = self._review.coverage.entries if self._review else []
        rows = None if watch.requirements_revision == self._revision else [entry.result for entry in entries]
        return Frame(status, requirements=rows, requirements_revision=self._revision)

    def take_review(self, review: Review | None) -> None:
        """None, while they are read again."""
        self._review, self._refusal = review, Refusal()
        self._revision += 1

    def review(self) -> Review | None:
        return self._review

    def refuse(self, refusal: Refusal) -> None:
        self.take_review(None)
        super().refuse(refusal)

    def _require_settled(self) -> None:
        pass

    def why_no_run(self) -> CommandError:
        return CommandError("only the requirements are open; start a run", CommandError.WRONG_STATE)
