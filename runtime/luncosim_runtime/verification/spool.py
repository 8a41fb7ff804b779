"""Rows of numbers that are kept for later, on disk once they are many."""

import tempfile
import weakref
from collections.abc import Iterator

import numpy as np

from luncosim_runtime.verification.timeline import Floats

_IN_MEMORY_BYTES = 2**20
_CHUNK_ROWS = 2**15


class RowSpool:
    SAVED = ("_content",)

    def __init__(self, width: int) -> None:
        self._width = width
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 - it lives as long as the spool
        weakref.finalize(self, self._file.close)
        self.length = 0

    @property
    def _content(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    @_content.setter
    def _content(self, content: bytes) -> None:
        self.append(np.frombuffer(content).reshape(-1, self._width))

    def append(self, rows: Floats) -> None:
        self._file.seek(self.length * self._width * 8)
        self._file.write(rows.tobytes())
        self.length += len(rows)

    def chunks(self, start: int, stop: int) -> Iterator[Floats]:
        """Of the rows from `start` up to `stop`."""
        for first in range(start, stop, _CHUNK_ROWS):
            self._file.seek(first * self._width * 8)
            data = self._file.read(min(_CHUNK_ROWS, stop - first) * self._width * 8)
            yield np.frombuffer(data).reshape(-1, self._width)
