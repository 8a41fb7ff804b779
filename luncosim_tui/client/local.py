"""A run in this process. It moves only when it is told to, and is recorded like any other."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import msgspec

from luncosim_core.commands import Command, CommandError, Reply, SetTimeTransport, StepPhysics
from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch, Outcome
from luncosim_core.readings import RunStatus
from luncosim_runtime.control.experiments import noted, set_up_target
from luncosim_runtime.control.handlers import from_outside, from_script
from luncosim_runtime.control.jobs.resume import rewind
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.modes.mode import Refusal
from luncosim_runtime.control.readers.log import Log
from luncosim_runtime.control.readers.watcher import Watcher
from luncosim_runtime.control.session import Rewinding, Session
from luncosim_runtime.run.run import Run
from luncosim_tui.client.handle import Handle
from luncosim_tui.client.results import Results

_NO_REVIEW = "a run in this process reads no stored evidence; use its results, or `start`"


class LocalRun(Handle):
    def __init__(self, launch: Launch) -> None:
        setup, log = set_up_target(launch), Log()
        self._session = session = Session("", setup.name)
        run = noted(Run(setup, partial(from_script, session), log.lines.append))
        session.show(LiveRun(run, Watcher(run, log)))
        session.live.take_review(_NO_REVIEW)
        self._out = launch.out
        self._outcome: Outcome | None = None
        self._run.start()
        session.live.transport.pause()

    @property
    def _run(self) -> Run:
        return self._session.run

    def step(self, ticks: int = 1) -> RunStatus:
        return self.call(StepPhysics(ticks))

    def finish(self, *, ports: Sequence[str] = ("*",)) -> Results:
        """Run what remains, and close the record."""
        if not self._outcome:
            if self._run.last_tick is None:
                problem = "nothing says when this run ends; load it with `until`, or take its `results` here"
                raise CommandError(problem, CommandError.WRONG_STATE)
            self._advance_to(self._run.last_tick)
        return self.results(ports=ports)

    def results(self, *, ports: Sequence[str] = ("*",)) -> Results:
        """End the run where it is, and close the record."""
        return Results(self._end(), ports)

    def close(self) -> None:
        self._end()

    def _end(self) -> Outcome:
        self._outcome = self._outcome or self._run.close()
        return self._outcome

    def _send(self, command: Command[Reply]) -> Reply:
        session = self._session
        if self._outcome:
            raise CommandError("the run is closed; read its results, or load it again", CommandError.WRONG_STATE)
        if _plays(command):
            raise CommandError("a run in this process does not play; use `step` or `finish`", CommandError.WRONG_STATE)
        reply = from_outside(session, type(command).__name__, msgspec.structs.asdict(command), "python")
        if isinstance(command, StepPhysics):
            self._advance_to(self._run.clock.tick + session.live.transport.steps)
            reply = session.status()
        if isinstance(session.restart, Rewinding):
            self._rewind(session.restart)
        if session.leaving:
            self.close()
        return cast(Reply, reply)

    def _rewind(self, asked: Rewinding) -> None:
        session = self._session
        try:
            session.replace_run(rewind(session, asked, self._out))
        except InputError as problem:
            session.refuse(Refusal(problem.diagnostics))
            raise CommandError(f"not rewound: {problem}") from None
        session.live.take_review(_NO_REVIEW)

    def _advance_to(self, tick: int) -> None:
        """A script's pause does not hold it up, as in a headless run."""
        run = self._run
        while run.clock.tick < tick and not (run.fault or run.simulation.terminated):
            run.simulation.master.interrupted = False
            run.advance(tick - run.clock.tick)
        run.save()  # nothing else does while the caller is idle
        self._session.live.transport.set(playing=False)


def _plays(command: object) -> bool:
    if isinstance(command, StepPhysics):
        return command.hold is False and command.steps is None
    return isinstance(command, SetTimeTransport) and bool(command.playing)
