"""A run's log, and the filtered views of it that screens scroll through."""

import asyncio
from bisect import bisect_right
from collections.abc import Callable
from itertools import islice
from operator import attrgetter
from typing import get_args

from luncosim_core.readings import EventSeverity, LogLine
from luncosim_runtime.record.spool import SpooledList

_MOST_SEARCHES = 8
_SLICE = 4096  # lines searched before the ticks and the other clients have their turn
_SEVERITIES = get_args(EventSeverity)
_TIME = attrgetter("time")


class _Timeline(SpooledList[LogLine]):
    """In order of time, though an alarm's line comes only when its block of samples does."""

    def __init__(self, on_late: Callable[[int, LogLine], None] = lambda _at, _line: None) -> None:
        super().__init__(LogLine)
        self._on_late = on_late
        self._end = 0.0

    def append(self, item: LogLine) -> None:
        if item.time >= self._end:
            self._end = item.time
            super().append(item)
            return
        reach = 1
        while reach < len(self) and self[-reach].time > item.time:  # from the end, which is in memory
            reach *= 2
        at = bisect_right(self, item.time, max(0, len(self) - reach), key=_TIME)
        self.insert(at, item)
        self._on_late(at, item)


class _Search:
    def __init__(self, text: str, severity: EventSeverity) -> None:
        self.found = _Timeline()
        self.read = 0
        self._text = text.casefold()
        self._severities = frozenset(_SEVERITIES[_SEVERITIES.index(severity) :])

    def consider(self, line: LogLine) -> None:
        if line.severity in self._severities and (
            self._text in f"{line.text} {line.source}".casefold() or self._text == line.kind
        ):
            self.found.append(line)


class Log:
    def __init__(self) -> None:
        self.lines = _Timeline(self._note_late)
        self._searches: dict[tuple[str, EventSeverity], _Search] = {}  # the last asked for comes last
        self._next_slice: asyncio.Handle | None = None

    def matching(self, text: str, severity: EventSeverity) -> SpooledList[LogLine]:
        """On an event loop, those found so far: a long search goes on between the loop's other work."""
        if not text and severity == "debug":
            return self.lines
        search = self._searches.pop((text, severity), None) or _Search(text, severity)
        self._searches[text, severity] = search
        if len(self._searches) > _MOST_SEARCHES:
            del self._searches[next(iter(self._searches))]
        self._pursue(search)
        return search.found

    def is_searched(self, text: str, severity: EventSeverity) -> bool:
        return self.matching(text, severity) is self.lines or self._searches[text, severity].read == len(self.lines)

    def position_at(self, time: float, text: str, severity: EventSeverity) -> int:
        return max(0, bisect_right(self.matching(text, severity), time, key=_TIME) - 1)

    def _pursue(self, search: _Search) -> None:
        """Only the last long search goes on by itself, so the ones that typing leaves behind cost nothing."""
        while True:
            for line in islice(self.lines.since(search.read), _SLICE):
                search.consider(line)
            search.read = min(search.read + _SLICE, len(self.lines))
            if search.read == len(self.lines):
                return
            try:
                loop = asyncio.get_running_loop()
            except RuntimeError:  # the caller steps the run itself, so no one else is waiting
                continue
            if self._next_slice:
                self._next_slice.cancel()
            self._next_slice = loop.call_soon(self._pursue, search)
            return

    def _note_late(self, at: int, line: LogLine) -> None:
        for search in self._searches.values():
            if at < search.read:
                search.read += 1
                search.consider(line)
