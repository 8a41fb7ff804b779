"""A run as its commands see it: loading, then playing or paused at some rate, until it ends."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.commands import RATES, CommandError
from luncosim_core.diagnostics import Diagnostic
from luncosim_core.launch import Launch
from luncosim_core.readings import RunState, RunStatus
from luncosim_runtime.control.readers.background import BackgroundReads
from luncosim_runtime.control.readers.past_ports import PastPorts
from luncosim_runtime.control.readers.playback import Playback
from luncosim_runtime.control.readers.review import Review
from luncosim_runtime.control.readers.watcher import Watcher
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.scene.mission import Entity

_FEWEST_TICKS_A_SECOND = 3


class Restart(Struct, frozen=True):
    values: dict[str, str]
    variants: dict[str, str]
    sender: str


class Session:
    def __init__(self, identity: str, name: str, browsing: bool = False) -> None:
        self.identity = identity
        self.name = name
        self.progress = "starting"
        self.refusal: Sequence[Diagnostic] = ()
        self.loaded: Run | None = None
        self.watcher: Watcher | None = None
        self.playing = True
        self._chosen_rate: float | None = None
        self.achieved_rate = 0.0
        self.steps = 0  # ticks still owed to a step command
        self.leaving = False
        self.browsing = browsing  # there is only a review, and never a run
        self.wants_loading = True
        self.review: Review | None = None
        self.review_problem = ""  # why a run has none
        self.review_revision = 0
        self.refused_setup: Setup | None = None  # as far as preflight got
        self.playback: Playback | None = None  # there is only a record, and never a run
        self.launch: Launch | None = None  # only in a process of its own
        self.cannot_restart = "a run in this process cannot restart; load the scene again"
        self.restart: Restart | None = None  # while it loads
        self.restart_problems: Sequence[Diagnostic] = ()  # why the run in progress was not replaced
        self.earlier_events = 0  # of the runs that restarts have replaced
        self.hindsight: PastPorts | None = None
        self.errands = BackgroundReads()
        self.load = 0
        self.changes = 0
        self.sender = ""  # of the command that is being handled
        self.controller = ""
        self.slowest = ""

    def forget_review(self) -> None:
        self.review, self.refusal = None, ()
        self.review_revision += 1

    @property
    def rate(self) -> float:
        """Until one is chosen: real time, unless someone watches and would wait over a second for each tick."""
        if self._chosen_rate is not None:
            return self._chosen_rate
        if self.playback:
            return _watchable_rate(self.playback.record.tick_s)
        run = self.loaded
        if run and run.setup.launch.attended and run.setup.authored.scene.suffix == ".mo":
            return RATES[-1]  # an experiment is there for its results
        return _watchable_rate(run.clock.tick_s) if run and run.setup.launch.attended else 1.0

    @rate.setter
    def rate(self, rate: float) -> None:
        self._chosen_rate = rate

    @property
    def run(self) -> Run:
        if self.browsing:
            raise CommandError("only the requirements are open; start a run", CommandError.WRONG_STATE)
        if self.playback:
            raise CommandError("only a record is open; start a run, or use `resume`", CommandError.WRONG_STATE)
        if not self.loaded:
            problem = "was refused; fix its problems" if self.refusal else "is still loading; try again"
            raise CommandError(f"the run {problem}", CommandError.WRONG_STATE)
        return self.loaded

    @property
    def movable_run(self) -> Run:
        run = self.run
        if run.fault or run.simulation.terminated:
            cause = "has faulted" if run.fault else "was ended by a model's terminate"
            raise CommandError(f"the run {cause} and cannot go on; start another", CommandError.WRONG_STATE)
        return run

    @property
    def state(self) -> RunState:
        run = self.loaded
        if self.playback:
            return "running" if self.playing else "paused"
        if not run:
            return "refused" if self.refusal else "paused" if self.review else "loading"
        if run.fault:
            return "fault"
        if run.simulation.terminated:
            return "stopped"
        if self.playing:
            return "running"
        return "finished" if run.clock.tick == run.last_tick else "paused"

    def status(self) -> RunStatus:
        return replace(self._own_status(), load=self.load, changes=self.changes, controller=self.controller)

    def _own_status(self) -> RunStatus:
        run, state = self.loaded, self.state
        if self.playback:
            return self.playback.status(self.identity, self.rate, self.playing)
        if not run and self.review:
            coverage = self.review.coverage
            return RunStatus(self.identity, coverage.name, state, diagnostics=coverage.diagnostics)
        if not run:
            progress = "" if self.refusal else self.progress
            return RunStatus(self.identity, self.name, state, progress=progress, diagnostics=list(self.refusal))
        return RunStatus(
            run=self.identity,
            name=run.setup.name,
            state=state,
            tick=run.clock.tick,
            time=run.clock.time,
            rate=self.rate,
            achieved_rate=self.achieved_rate if state == "running" else 0.0,
            what_if=run.what_if,
            record=str(run.record.path),
            progress=self.progress if self.restart else _goal_text(run),
            diagnostics=[*self.restart_problems, *run.diagnostics],
            overrides=len(run.simulation.table.overridden),
            alarms=run.alarms.count,
            worst_alarm=run.alarms.worst,
            decisions=run.briefing.open_decisions,
            slowest=self.slowest,
        )

    def entity(self, target: int | str) -> Entity:
        entity = self.run.simulation.world.entity(target)
        if not entity:
            raise CommandError(f"there is no entity {target}; give a prim's path or id", CommandError.UNKNOWN_ENTITY)
        return entity


def _watchable_rate(tick_s: float) -> float:
    return 1.0 if tick_s <= 1 else next((rate for rate in RATES if rate >= _FEWEST_TICKS_A_SECOND * tick_s), RATES[-1])


def _goal_text(run: Run) -> str:
    if not (goal := run.goal):
        return ""
    time = None if goal.tick is None else f"{goal.tick * run.clock.tick_s:.10g} s"
    return f"until {' or '.join(filter(None, (goal.event, time)))}"
