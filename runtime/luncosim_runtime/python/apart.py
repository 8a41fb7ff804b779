"""A program that reaches the system, in a process of its own."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from luncosim_core.diagnostics import FaultError, Location
from luncosim_core.text import printable
from luncosim_runtime.cosim.child import Child, LostError, Scratch
from luncosim_runtime.python.code import Ask, Declared, Job, Reply

_STARTUP_S = 60.0  # for Python to load, which is not the program's time
_EARLY = 8  # replies after each of which its libraries are looked at; then ever more seldom
_GRACE_S = 1.0  # for its own watchdog, which can name the line


class Apart:
    SAVED = None  # what it has done to the system, and inside other packages, cannot be seen

    def __init__(
        self, job: Job, say: Callable[[str], None], sought: Callable[[str], None], files: Sequence[Path], at: Location
    ) -> None:
        self._sought = sought
        self.seen: dict[str, str] = {}
        self._job, self._say, self._files, self._at = job, say, files, at
        self._main = Path(job.code.modules[0].file)
        self._child: Child | None = None
        self._printed: list[str] = []
        self._replies = 0
        self._decode = msgspec.msgpack.Decoder(Reply).decode

    def describe(self) -> Sequence[Declared]:
        self._launch()
        return self._ask(Ask.DESCRIBE, None, "while loading").ports

    def tune(self, parameters: Mapping[str, float]) -> None:
        self._job = replace(self._job, parameters=dict(parameters))

    def start(self, inputs: Sequence[float]) -> Sequence[float]:
        self._launch()
        self._printed.clear()
        return self._ask(Ask.START, (inputs, self._job.parameters), "while starting").outputs

    def step(self, time: float, dt: float, inputs: Sequence[float]) -> Sequence[float]:
        try:
            return self._ask(Ask.STEP, (time, dt, inputs), "in a step").outputs
        finally:
            self.say_printed()

    def has_drawn(self) -> bool:
        return bool(self._child and self._child.alive and any(self._ask(Ask.DRAWS, None, "at its end").outputs))

    def finish(self) -> None:
        self.close()

    def close(self) -> None:
        if self._child:
            self._child.close()

    def say_printed(self) -> None:
        for line in self._printed:
            self._say(line)
        self._printed.clear()

    def _launch(self) -> None:
        if self._child and self._child.alive:
            return
        try:
            scratch = Scratch(self._files, self._main.parent)
        except OSError as problem:
            message = f"cannot copy the files of {self._main.name} ({problem}); check them, and the space in TMPDIR"
            raise FaultError("python", self._job.path, printable(message), self._at) from None
        self._child = Child("luncosim_runtime.python.host", scratch, self._job.environment)
        self._reply("before it was loaded", _STARTUP_S)
        self._ask(Ask.LOAD, replace(self._job, folder=str(scratch.folder)), "while loading")

    def _ask(self, ask: Ask, content: object, when: str) -> Reply:
        assert self._child
        self._child.send(ask, msgspec.msgpack.encode(content))
        return self._reply(when, self._job.timeout_s)

    def _reply(self, when: str, timeout_s: float) -> Reply:
        assert self._child
        try:
            reply = self._decode(self._child.receive(timeout_s, _GRACE_S)[1])
        except LostError as lost:
            raise self._child.fault(lost, self._main.name, when, self._job.path, self._at) from None
        self._printed += reply.printed
        for name, digest in reply.seen.items():
            self.seen.setdefault(name, digest)
        for pattern in reply.sought:
            self._sought(pattern)
        if reply.fault:
            kind, message, at, variable = reply.fault
            raise FaultError(kind, self._job.path, message, at, variable)
        self._replies += 1
        is_due = self._replies < _EARLY or self._replies.bit_count() == 1
        if is_due and (file := self._job.listing.mapped_by(self._child.pid)):
            raise FaultError("python", self._job.path, self._job.listing.complaint("loads", file), self._at)
        return reply
