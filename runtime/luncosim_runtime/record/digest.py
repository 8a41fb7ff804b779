"""One number for all that a run gave. It does not depend on where the chunks were cut."""

import hashlib
import math

import msgspec
import numpy as np
from msgspec.structs import replace

from luncosim_core.readings import Event
from luncosim_runtime.record.chunks import Chunk


class Digest:
    def __init__(self) -> None:
        self.next_tick = 0
        self._samples, self._events, self._strides = hashlib.sha256(), hashlib.sha256(), hashlib.sha256()
        self._has_strides = False

    def add_chunk(self, chunk: Chunk) -> None:
        self._samples.update(np.ascontiguousarray(chunk.own()[1]).data)
        ticks, self.next_tick = chunk.ticks, chunk.stop
        if len(strides := np.column_stack((ticks[:-1], ticks[1:]))[np.diff(ticks) > 1]):
            self._strides.update(strides.astype("<i8").data)
            self._has_strides = True

    def add_event(self, event: Event) -> None:
        is_lost = type(event.value) is float and not math.isfinite(event.value)  # in JSON, and so in the record
        self._events.update(msgspec.msgpack.encode(replace(event, value=None) if is_lost else event))

    def __str__(self) -> str:
        parts = self._samples, self._events, *[self._strides] * self._has_strides
        return hashlib.sha256(b"".join(it.digest() for it in parts)).hexdigest()[:16]
