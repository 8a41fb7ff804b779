"""What is known of the study. Reading it may be slow, so painting never waits for that."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from luncosim_core.diagnostics import InputError
from luncosim_core.studies import StudyReport, Trial, TrialResult
from luncosim_tui.console.study.source import Latest, RowOf

REFRESH_S = 1.0


class StudyResults:
    def __init__(self, latest: Latest, row_of: RowOf) -> None:
        self._latest, self._row_of = latest, row_of
        self.report: StudyReport | None = None
        self.problem: InputError | None = None
        self._wanted: int | None = None
        self._read: int | None = None
        self._row: tuple[Trial, TrialResult] | None = None
        self._asked = asyncio.Event()

    def row(self, number: int) -> tuple[Trial, TrialResult] | None:
        """None until it has been read. One run is kept, since one is on screen."""
        self._wanted = number
        if self._read != number:
            self._asked.set()
            return None
        return self._row

    def lacks(self, number: int) -> bool:
        return self._read == number and self._row is None

    async def keep_fresh(self, paint: Callable[[], None], pause_s: Callable[[], float]) -> None:
        """Returns only with a `problem`."""
        due = 0.0
        try:
            while True:
                self._asked.clear()
                if self._is_running and time.monotonic() >= due:
                    self.report = await asyncio.to_thread(self._latest)
                    due = time.monotonic() + max(REFRESH_S, pause_s())
                    paint()
                if (number := self._wanted) is not None and (number != self._read or self._row is None):
                    self._row, self._read = await asyncio.to_thread(self._find, number), number
                    paint()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._asked.wait(), due - time.monotonic() if self._is_running else None)
        except InputError as problem:
            self.problem = problem

    @property
    def _is_running(self) -> bool:
        return self.report is None or self.report.status == "running"

    def _find(self, number: int) -> tuple[Trial, TrialResult] | None:
        try:
            return self._row_of(number)
        except LookupError:
            return None
