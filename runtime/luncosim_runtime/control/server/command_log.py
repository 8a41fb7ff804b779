"""The log's lines for operators' commands and for control. A burst is counted, so it cannot bury the events."""

from asyncio import TimerHandle
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from luncosim_core.commands import Command, Exit, SetTimeTransport, StepPhysics
from luncosim_core.commands.shifts import GiveUpControl, TakeControl
from luncosim_core.readings import EventSeverity, LogLine
from luncosim_runtime.control.session import Session

Later = Callable[[float, Callable[[], None]], TimerHandle]

BURST_S = 2.0
BURST_LINES = 8
_MOST_WAITING = 64
_LONGEST = 400


@dataclass
class _Burst:
    lines: int = 0
    counted: dict[tuple[str, EventSeverity], tuple[str, int]] = field(default_factory=dict)  # the last line, how many


class CommandLog:
    def __init__(self, session: Session, later: Later) -> None:
        self._session, self._later = session, later
        self._bursts: dict[str, _Burst] = {}
        self._last = "", ""
        self._waiting: deque[tuple[str, str, EventSeverity]] = deque(maxlen=_MOST_WAITING)

    def command(self, sender: str, name: str, text: str, refusal: str) -> None:
        if sender not in self._bursts:
            self._bursts[sender] = _Burst()
            self._later(BURST_S, partial(self._end_burst, sender))
        burst = self._bursts[sender]
        severity: EventSeverity = "warning" if refusal else "info"
        line = f"{text}: refused: {refusal}"[:_LONGEST] if refusal else f"{text}: accepted"
        is_repeat = burst.lines > 0 and self._last == (sender, line)
        if is_repeat or burst.lines >= BURST_LINES:
            _, count = burst.counted.get((name, severity), ("", 0))
            burst.counted[name, severity] = f"{text}: {'refused' if refusal else 'accepted'}", count + 1
        else:
            burst.lines += 1
            self.say(sender, line, severity)

    def say(self, sender: str, text: str, severity: EventSeverity = "info") -> None:
        """What was counted of this sender's comes first, so that the lines stay in order."""
        self._write_counts(sender)
        self._last = sender, text
        self._waiting.append((text, sender, severity))
        self.catch_up()

    def catch_up(self) -> None:
        """There is no log until the run has loaded."""
        while self._waiting and (run := self._session.loaded):
            run.log(LogLine(run.clock.time, "command", *self._waiting.popleft()))

    def end_bursts(self) -> None:
        for sender in list(self._bursts):
            self._end_burst(sender)

    def _end_burst(self, sender: str) -> None:
        self._write_counts(sender)
        self._bursts.pop(sender, None)
        self.catch_up()

    def _write_counts(self, sender: str) -> None:
        burst = self._bursts.get(sender, _Burst())
        for (_, severity), (last, count) in burst.counted.items():
            if burst.lines < BURST_LINES:
                last += f", {count} more time{'s' * (count > 1)}"
            elif count > 1:
                last += f", after {count - 1} more of its kind"
            self._waiting.append((last, sender, severity))
        burst.counted.clear()


def spelt(command: Command[Any]) -> str:
    match command:
        case SetTimeTransport(playing=playing, rate=rate) if playing is not None or rate:
            words = {True: "play", False: "pause", None: ""}[playing], f"rate {rate:g}x" if rate else ""
            return ", ".join(filter(None, words))
        case StepPhysics(steps=None, hold=bool(hold)):
            return "pause" if hold else "play"
        case StepPhysics(steps=steps):
            return f"step {steps}" if steps else "step"
        case TakeControl(force=force):
            return "take control by force" if force else "take control"
        case GiveUpControl():
            return "give up control"
        case Exit():
            return "stop the run"
    return f"{command!s:.200}"
