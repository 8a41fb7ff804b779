"""Fills a session from a thread: with a run, a record or a Twin's requirements, and again on a restart."""

import asyncio
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, error, raise_errors
from luncosim_core.launch import Launch
from luncosim_core.readings import EventSeverity, LogLine
from luncosim_core.registry import errors_path
from luncosim_runtime.control.experiments import noted, set_up_target
from luncosim_runtime.control.handlers import from_script
from luncosim_runtime.control.jobs.resume import resume_live, rewind
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.modes.mode import Refusal
from luncosim_runtime.control.modes.open_record import OpenRecord
from luncosim_runtime.control.modes.requirements_only import RequirementsOnly
from luncosim_runtime.control.readers.coverage import read_plan
from luncosim_runtime.control.readers.log import Log
from luncosim_runtime.control.readers.past_review import PastReview
from luncosim_runtime.control.readers.playback import Playback, read_contents
from luncosim_runtime.control.readers.review import Review
from luncosim_runtime.control.readers.watcher import Watcher
from luncosim_runtime.control.session import Restart, Rewinding, Session
from luncosim_runtime.record.catalog import discard, unused_name
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification import plan_of

Result = TypeVar("Result")


class Loader:
    """The slow parts run on threads, one at a time. Only the event loop changes the session's mode."""

    def __init__(self, session: Session, launch: Launch, wake: asyncio.Event) -> None:
        self._session, self._launch, self._wake = session, launch, wake
        self._progress = session.report_progress
        self._turn = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()

    def begin_if_wanted(self) -> None:
        if self._session.begin_loading():
            self._tasks.add(task := asyncio.create_task(self._load()))
            task.add_done_callback(self._tasks.discard)

    async def _load(self) -> None:
        session, launch = self._session, self._launch
        async with self._turn:
            try:
                if isinstance(session.mode, RequirementsOnly):
                    await self._browse(session.mode)
                elif launch.opens:
                    await self._open(Path(launch.opens))
                elif isinstance(session.restart, Rewinding):
                    await self._rewind(session.restart)
                elif launch.resumes:
                    await self._resume()
                else:
                    await self._fly(session.restart)
            except Exception as problem:
                self._refuse(Refusal(self._diagnostics(problem)))
        self._wake.set()

    async def _browse(self, requirements: RequirementsOnly) -> None:
        self._progress("reading the requirements")
        requirements.take_review(await _on_a_thread(lambda: Review(self._launch, *read_plan(self._launch))))

    async def _open(self, path: Path) -> None:
        session = self._session
        self._progress(f"opening {path.name}")
        contents = await _on_a_thread(partial(read_contents, path, self._progress))
        session.show(record := OpenRecord(Playback(path, contents), chosen_rate=session.mode.transport.chosen_rate))
        record.take_review(await self._review(partial(PastReview, path)))

    async def _resume(self) -> None:
        session = self._session
        session.show(live := await _on_a_thread(partial(resume_live, self._launch, session)))
        live.take_review(await self._review(partial(_review_of, live.run.setup)))

    async def _rewind(self, asked: Rewinding) -> None:
        session = self._session
        session.replace_run(live := await _on_a_thread(partial(rewind, session, asked, self._launch.out)))
        live.take_review(await self._review(partial(_review_of, live.run.setup)))

    async def _fly(self, restart: Restart | None) -> None:
        session, log = self._session, Log()
        launch = _changed(self._launch, restart) if restart else self._launch
        setup = await _on_a_thread(partial(set_up_target, launch, self._progress))
        try:
            raise_errors(setup.diagnostics)
        except InputError as problem:
            self._refuse(Refusal(problem.diagnostics, setup))
            return
        self._progress("starting the models")
        run = await _on_a_thread(partial(Run, setup, partial(from_script, session), log.lines.append))
        live = self._started(noted(run), Watcher(run, log))
        if restart:
            session.replace_run(live)
            changes = ", ".join(f"{name}={value}" for name, value in (restart.values | restart.variants).items())
            _say(run, f"restarted with {changes}" if changes else "restarted", restart.sender)
        else:
            session.show(live)
        live.take_review(await self._review(partial(_review_of, setup)))

    def _started(self, run: Run, watcher: Watcher) -> LiveRun:
        """Raises InputError if it faults at once, and would replace a run that has not."""
        session = self._session
        old, transport = session.loaded, session.mode.transport
        playing = (session.state != "paused" if old else transport.playing) and run.last_tick != 0
        live = LiveRun(run, watcher, playing=playing, chosen_rate=transport.chosen_rate)
        with session.lent_to(live):
            run.start()
            if run.fault and old and not old.fault:
                run.counts = False
                run.close(with_events=False)
                discard(run.record.path)
                raise InputError(run.fault)
        return live

    async def _review(self, read: Callable[[], Result]) -> Result | str:
        """Or why there is none."""
        self._wake.set()  # the mission need not wait for this
        try:
            return await _on_a_thread(read)
        except Exception as problem:
            return "; ".join(map(str, self._diagnostics(problem)))

    def _refuse(self, refusal: Refusal) -> None:
        session, problems = self._session, refusal.problems
        if session.loaded and session.restart:
            first = next((item for item in problems if item.severity == "error"), problems[0])
            verb = "rewound" if isinstance(session.restart, Rewinding) else "restarted"
            _say(session.loaded, f"not {verb}: {first}", session.restart.sender, "error")
        session.refuse(refusal)

    def _diagnostics(self, problem: Exception) -> Sequence[Diagnostic]:
        if isinstance(problem, InputError):
            return problem.diagnostics
        traceback.print_exception(problem)
        return [error("internal", f"loading failed ({problem!r}); see {errors_path(self._session.identity)}")]


def _review_of(setup: Setup) -> Review:
    return Review(setup.launch, setup.assets.twin, plan_of(setup.assets.twin))


def _changed(launch: Launch, restart: Restart) -> Launch:
    out = unused_name(launch.out)
    return replace(launch, values=launch.values | restart.values, variants=launch.variants | restart.variants, out=out)


def _say(run: Run, text: str, sender: str, severity: EventSeverity = "info") -> None:
    run.log(LogLine(run.clock.time, "command", text, sender, severity))


async def _on_a_thread(work: Callable[[], Result]) -> Result:
    """Not asyncio's executor, whose threads are joined on exit: leaving must not wait for a compiler."""
    result: Future[Result] = Future()
    result.set_running_or_notify_cancel()

    def do() -> None:
        try:
            result.set_result(work())
        except Exception as problem:
            result.set_exception(problem)

    threading.Thread(target=do, daemon=True).start()
    return await asyncio.wrap_future(result)
