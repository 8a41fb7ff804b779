"""The conversation with a run: commands in order, then a frame, and no new frame until that one is painted."""

import asyncio
import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future

from msgspec.structs import replace

from luncosim_core.client import RunLink
from luncosim_core.commands import Command, CommandError, Describe, Exit, Reply, Watch
from luncosim_core.readings import Frame, RunStatus
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.run.wiring import NOT_DESCRIBED

SILENCE_S = 2.0
EVENT_SEARCH_ROWS = 200

# Made when its turn comes, so that a burst of keys builds on the replies to the earlier ones.
Order = Callable[[RunStatus], Command[RunStatus]]


class Feed:
    def __init__(self, link: RunLink, run: Mirror, changed: Callable[[], None], refresh_s: Callable[[], float]) -> None:
        self._refresh_s = refresh_s
        self._link = link
        self._run = run
        self._changed = changed
        self._orders: deque[Order] = deque()
        self._watch = Watch()
        self._wake = asyncio.Event()
        self._log_searched = 0
        self._described_load = 0

    def send(self, order: Order) -> None:
        self._orders.append(order)
        self._wake.set()

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        """Around a paint. What that reads of the run is asked for next."""
        self._run.begin_painting()
        yield
        watch = self._run.on_screen()
        if watch != self._watch or self._run.answers.has_new_query or self._run.outbox:
            self._watch = watch
            self._wake.set()

    async def stop_run(self) -> bool:
        """Whether the run has ended."""
        try:
            with contextlib.suppress(ConnectionError):  # it may hang up before it replies
                await self._call(Exit())
        except CommandError as refusal:
            self._refused(refusal)
            return False
        return True

    async def keep_fresh(self) -> None:
        while True:
            try:
                await self.exchange()
            except ConnectionError:
                self._run.contact = "lost"
                self._changed()
                return
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._refresh_s()):
                    await self._wake.wait()

    async def exchange(self) -> None:
        """One round. Raises ConnectionError."""
        self._wake.clear()
        try:
            await self._send_orders()
            await self._poll()
            await self._ask()
        except CommandError as refusal:
            self._orders.clear()
            self._refused(refusal)

    def _refused(self, refusal: CommandError) -> None:
        self._run.refusal = str(refusal)
        self._changed()

    async def _send_orders(self) -> None:
        run, status = self._run, self._run.status
        while self._orders:
            status = await self._call(self._orders.popleft()(status))
        while run.outbox:
            reply = await self._call(command := run.outbox.pop(0))
            if reply is not None and not command.changes_run:
                run.reply = command, reply
            else:
                is_later = command.changes_simulation and status.state != "running"
                run.result = f"Accepted: {command}" + ("; it applies at the next tick" if is_later else "")
            self._changed()

    async def _poll(self) -> None:
        run = self._run
        watch = replace(self._watch, requirements_revision=run.frame.requirements_revision)
        try:
            frame = await self._call(watch)
        except CommandError:  # as when a restart has taken away a port on screen
            if (frame := await self._call(Watch())).status.load == self._described_load:
                raise
        before = (run.frame, run.contact, run.latest_event)
        if frame.status.state != "loading":
            if run.wiring.description is NOT_DESCRIBED or frame.status.load != self._described_load:
                self._described_load, self._log_searched = frame.status.load, 0
                run.describe(await self._call(Describe()))
                frame = await self._call(watch := Watch())  # the slots and revisions on screen were another run's
            await self._find_latest_event(watch, frame)
        run.accept(frame)
        if (run.frame, run.contact, run.latest_event) != before:
            self._changed()

    async def _ask(self) -> None:
        answers = self._run.answers
        stamp = self._run.status.tick, self._run.status.changes
        for query in answers.due(stamp, time.monotonic()):
            try:
                if (reply := await self._call(query)) is None:
                    continue
                is_news = answers.accept(query, reply, stamp, time.monotonic())
            except CommandError as refusal:
                is_news = answers.accept(query, None, stamp, time.monotonic(), str(refusal))
            if is_news:
                self._changed()

    async def _find_latest_event(self, watch: Watch, frame: Frame) -> None:
        """The header names it even while the log is filtered, scrolled or hidden."""
        revision = frame.requirements_revision
        if watch.log_filter or watch.log_severity != "debug" or watch.log_start is not None:
            frame = await self._call(Watch(requirements_revision=revision))
        if frame.log_length < self._log_searched:  # a record has gone back in time
            self._log_searched, self._run.latest_event = 0, ""
        unseen = min(frame.log_length - self._log_searched, EVENT_SEARCH_ROWS)
        if unseen <= 0:
            return
        if len(frame.log) < unseen or frame.log_start + len(frame.log) < frame.log_length:
            start = frame.log_length - unseen
            frame = await self._call(Watch(log_start=start, log_rows=unseen, requirements_revision=revision))
        self._log_searched = frame.log_start + len(frame.log)
        events = (line.text for line in reversed(frame.log) if line.kind == "event" and line.severity != "debug")
        self._run.latest_event = next(events, self._run.latest_event)

    async def _call(self, command: Command[Reply]) -> Reply:
        reply: Future[Reply] = Future()
        reply.set_running_or_notify_cancel()

        def call() -> None:
            try:
                reply.set_result(self._link.call(command))
            except Exception as problem:
                reply.set_exception(problem)

        # Not asyncio's executor, whose threads are joined on exit: leaving must not wait for a run that hangs.
        threading.Thread(target=call, daemon=True).start()
        awaited = asyncio.wrap_future(reply)
        try:
            while not (await asyncio.wait([awaited], timeout=SILENCE_S))[0]:
                self._run.contact = "silent"
                self._changed()  # again and again, since the link's account of its trouble changes
            return awaited.result()
        finally:
            awaited.cancel()
