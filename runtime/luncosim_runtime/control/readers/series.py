"""Reads ports over time from a record that may still be growing."""

from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import TypeVar

from luncosim_runtime.control.readers.background import BackgroundReads
from luncosim_runtime.record.series import Ahead, RecordOutline, SeriesRecord

Result = TypeVar("Result")
SeriesWork = Callable[[SeriesRecord, RecordOutline], Result]
_PATIENCE_S = 0.015  # most readings take less, and then the console need not ask twice


class SeriesReader:
    def __init__(self, up_to_date: Callable[[], tuple[Path, Ahead | None]]) -> None:
        """`up_to_date` is called before each reading, and gives the record and how far its run has gone past it."""
        self._up_to_date = up_to_date
        self._reads = BackgroundReads()
        self._outline = RecordOutline()

    def poll(self, key: Hashable, work: SeriesWork[Result]) -> Result | None:
        return self._reads.poll(key, lambda: partial(self._read, *self._up_to_date(), work), _PATIENCE_S)

    def _read(self, path: Path, ahead: Ahead | None, work: SeriesWork[Result]) -> Result:
        with SeriesRecord(path, ahead) as record:
            return work(record, self._outline)
