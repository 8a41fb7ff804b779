"""A list that only grows, and keeps all but its latest items on disk."""

import os
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from tempfile import mkstemp
from typing import TypeVar, overload

import msgspec

from luncosim_core.folders import state_folder

T = TypeVar("T")
_PAGE = 512  # items


class SpooledList(Sequence[T]):
    """Apart from the record, so that it stays whole when the record cannot be written."""

    def __init__(self, kind: type[T]) -> None:
        self._decoder: msgspec.msgpack.Decoder[list[T]] = msgspec.msgpack.Decoder(list[kind])  # type: ignore[valid-type]
        self._latest: list[T] = []
        self._offsets = [0]  # of each page on disk, and of the next
        self._last_read: tuple[int, list[T]] = -1, []
        self._file: int | None = None
        self._spill_at = 2 * _PAGE

    def append(self, item: T) -> None:
        self._latest.append(item)
        if len(self._latest) >= self._spill_at:
            with suppress(OSError):  # on a full disk they stay in memory
                self._spill()
            self._spill_at = len(self._latest) + _PAGE

    def insert(self, at: int, item: T) -> None:
        """For a place near the end: all that follows it is in memory until the next append."""
        if at < self._spilled:
            page = at // _PAGE
            self._latest = list(self.since(page * _PAGE))
            del self._offsets[page + 1 :]
            self._last_read = -1, []
        self._latest.insert(at - self._spilled, item)

    def __len__(self) -> int:
        return self._spilled + len(self._latest)

    def __iter__(self) -> Iterator[T]:
        return self.since(0)

    def since(self, first: int) -> Iterator[T]:
        while first < self._spilled:
            page, at = divmod(first, _PAGE)
            yield from self._page(page)[at:]
            first += _PAGE - at
        yield from self._latest[first - self._spilled :]

    @overload
    def __getitem__(self, where: int) -> T: ...
    @overload
    def __getitem__(self, where: slice) -> list[T]: ...
    def __getitem__(self, where: int | slice) -> T | list[T]:
        if isinstance(where, slice):
            return [self[at] for at in range(len(self))[where]]
        at = range(len(self))[where]
        return self._latest[at - self._spilled] if at >= self._spilled else self._page(at // _PAGE)[at % _PAGE]

    @property
    def _spilled(self) -> int:
        return (len(self._offsets) - 1) * _PAGE

    def _spill(self) -> None:
        if self._file is None:
            self._file, name = mkstemp(dir=state_folder("spool"))  # TMPDIR may be held in memory
            weakref.finalize(self, os.close, self._file)
            os.unlink(name)  # noqa: PTH108
        while len(self._latest) > _PAGE:
            page = msgspec.msgpack.encode(self._latest[:_PAGE])
            if os.pwrite(self._file, page, self._offsets[-1]) < len(page):
                return
            self._offsets.append(self._offsets[-1] + len(page))
            del self._latest[:_PAGE]

    def _page(self, number: int) -> list[T]:
        if self._last_read[0] != number and self._file is not None:
            start, end = self._offsets[number : number + 2]
            self._last_read = number, self._decoder.decode(os.pread(self._file, end - start, start))
        return self._last_read[1]
