"""A run that has loaded: playing or paused at some rate, until it ends."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from time import monotonic

from msgspec.structs import replace

from luncosim_core.commands import RATES, CommandError, Explanation, FindInLog, Watch
from luncosim_core.commands.alarms import Alarm, Limits
from luncosim_core.commands.graph import OverridesAndFault
from luncosim_core.commands.mission import Scenery, ScriptBrief
from luncosim_core.coverage import Evidence
from luncosim_core.readings import Description, Frame, PortInfo, RunState, RunStatus
from luncosim_runtime.control.experiments import described
from luncosim_runtime.control.modes.mode import Refusal, Result
from luncosim_runtime.control.modes.pacer import Pacer
from luncosim_runtime.control.modes.transport import Transport, watchable_rate
from luncosim_runtime.control.readers.log import Log
from luncosim_runtime.control.readers.past_ports import PastPorts
from luncosim_runtime.control.readers.reliefs import Reliefs
from luncosim_runtime.control.readers.review import Key, Review, key_of
from luncosim_runtime.control.readers.series import SeriesReader, SeriesWork
from luncosim_runtime.control.readers.watcher import Watcher
from luncosim_runtime.policy.outline import brief_of
from luncosim_runtime.record.series import Ahead
from luncosim_runtime.run.run import Goal, Run

_REVISIONS_A_LOAD = 2**32  # so that no revision from before a restart passes for a current one
_ROWS_PER_SCRIPT = 500


class LiveRun:
    def __init__(
        self,
        run: Run,
        watcher: Watcher | None = None,
        *,
        playing: bool = True,
        chosen_rate: float | None = None,
        now: Callable[[], float] = monotonic,
    ) -> None:
        """With no watcher, no screen can show it, and a script's pause does not hold it."""
        self.run, self.watcher = run, watcher
        self.log = watcher.log if watcher else Log()
        self.transport = Transport(playing=playing, default_rate=_default_rate(run), chosen_rate=chosen_rate)
        self._pacer = Pacer(run, self.transport, now)
        self._past = PastPorts(run)
        self._series = SeriesReader(partial(_saved, run))
        self._review: Review | str | None = None
        self._refused_restart = Refusal()

    @property
    def movable_run(self) -> Run:
        run = self.run
        if run.fault or run.simulation.terminated:
            cause = "has faulted" if run.fault else "was ended by a model's terminate"
            raise CommandError(f"the run {cause} and cannot go on; start another", CommandError.WRONG_STATE)
        return run

    @property
    def state(self) -> RunState:
        run = self.run
        if run.fault:
            return "fault"
        if run.simulation.terminated:
            return "stopped"
        if self.transport.playing:
            return "running"
        return "finished" if run.clock.tick == run.last_tick else "paused"

    def status(self, identity: str) -> RunStatus:
        run, state = self.run, self.state
        return RunStatus(
            run=identity,
            name=run.setup.name,
            state=state,
            tick=run.clock.tick,
            time=run.clock.time,
            rate=self.transport.rate,
            achieved_rate=self._pacer.achieved_rate if state == "running" else 0.0,
            what_if=run.what_if,
            record=str(run.record.path),
            progress=_goal_text(run),
            diagnostics=[*self._refused_restart.problems, *run.diagnostics],
            overrides=len(run.simulation.table.overridden),
            alarms=run.alarms.count,
            worst_alarm=run.alarms.worst,
            decisions=run.briefing.open_decisions,
            slowest=self._pacer.slowest,
        )

    def description(self) -> Description:
        return described(self.run.setup)

    def frame(self, watch: Watch, status: RunStatus) -> Frame:
        if not self.watcher:
            return Frame(status)
        base, slots = status.load * _REVISIONS_A_LOAD, watch.slots if watch.at is None else []
        present = replace(watch, slots=slots, requirements_revision=watch.requirements_revision - base)
        frame = self.watcher.frame(present, status)
        if watch.at is not None and watch.slots:
            frame = replace(frame, ports=self._past.readings(watch.at, watch.slots, watch.history))
        return replace(frame, requirements_revision=frame.requirements_revision + base)

    def find_in_log(self, command: FindInLog) -> int:
        return self.log.position_at(command.time, command.log_filter, command.log_severity)

    def ports(self) -> Sequence[PortInfo]:
        return [port.info for port in self.run.setup.assembly.ports]

    def read_series(self, key: Hashable, work: SeriesWork[Result]) -> Result | None:
        return self._series.poll(key, work)

    def limits(self) -> dict[str, Limits]:
        return self.run.alarms.limits

    def alarms(self) -> list[Alarm]:
        self.run.flush()
        return self.run.alarms.listed()

    def overrides_and_fault(self) -> OverridesAndFault:
        table = self.run.simulation.table
        held = [port.info.name for slot, port in enumerate(table.ports) if table.is_overridden(slot)]
        return OverridesAndFault(held, self.run.faulted)

    def briefs(self, containing: str) -> tuple[Iterable[ScriptBrief], int]:
        scripts = [script for script in self.run.simulation.scripts if containing in script.path.casefold()]
        scripts.sort(key=lambda it: not (it.decisions.pending or it.fault or it.refused_edit))
        return (brief_of(script, _ROWS_PER_SCRIPT) for script in scripts), len(scripts)

    @cached_property
    def _reliefs(self) -> Reliefs:
        """Only when asked for, since a trial has no scenery."""
        return Reliefs(self.scenery().site, self.run.setup.assembly.mission.surroundings.ground)

    def scenery(self) -> Scenery:
        return self.run.briefing.scenery

    def reliefs(self) -> Reliefs:
        return self._reliefs

    def take_review(self, review: Review | str) -> None:
        """Or why there is none."""
        self._review = review

    def review(self) -> Review | None:
        if isinstance(self._review, str):
            raise CommandError(self._review, CommandError.WRONG_STATE)
        return self._review

    def explainer(self, review: Review, key: Key) -> Callable[[], Explanation]:
        run = self.run
        record, _ = _saved(run)  # the plots need every tick that the results have seen
        clock, ports = run.clock, self.ports()
        ends = {case.name: run.setup.plan.end_of(case) for case in run.setup.plan.cases}
        found = [
            Evidence(row, str(record), observed_s=min(clock.time, ends.get(row.case) or clock.time))
            for row in run.results(run.ending)
            if key_of(row) == key
        ]
        tick, tick_s = clock.tick, clock.tick_s
        return lambda: review.explain([review.with_measures(each, ports, tick_s) for each in found], tick)

    def set_transport(self, playing: bool | None, rate: float | None) -> None:
        if playing is not None:
            (self.movable_run if playing else self.run).goal = None
        self.transport.set(playing, rate)

    def run_until(self, goal: Goal) -> None:
        self.movable_run.goal = goal
        self.transport.set(playing=True)

    def step(self, ticks: int) -> None:
        run = self.movable_run
        run.goal = None
        self.transport.pause(after_steps=ticks - 1)  # the rest follow without holding up other clients
        run.advance(1)

    def work(self) -> float | None:
        return self._pacer.work()

    def refuse(self, refusal: Refusal) -> None:
        self._refused_restart = refusal


def _saved(run: Run) -> tuple[Path, Ahead | None]:
    run.save(wait=True)
    return run.record.path, None if run.fault else Ahead(run.clock.tick, run.simulation.table.values.copy())


def _default_rate(run: Run) -> float:
    if not run.setup.launch.attended:
        return 1.0
    is_experiment = run.setup.authored.scene.suffix == ".mo"  # which is there for its results
    return RATES[-1] if is_experiment else watchable_rate(run.clock.tick_s)


def _goal_text(run: Run) -> str:
    if not (goal := run.goal):
        return ""
    time = None if goal.tick is None else f"{goal.tick * run.clock.tick_s:.10g} s"
    return f"until {' or '.join(filter(None, (goal.event, time)))}"
