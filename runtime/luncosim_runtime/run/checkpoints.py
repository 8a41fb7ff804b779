"""Decides when a run saves its state in its record. It goes by the time that the run has cost, and changes no bit."""

from collections.abc import Callable
from contextlib import suppress
from math import inf
from time import monotonic

from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.saving import CannotSaveError
from luncosim_runtime.cosim.tape import Tape
from luncosim_runtime.record.writer import RecordWriter

EVERY_S = 0.2  # of running, which is what going back must replay
_TIME_SHARE = 0.02  # that saving may take
_SPACE_SHARE = 0.1  # of the samples' size, beyond these bytes:
_FREE_BYTES = 4_000_000


class Checkpoints:
    def __init__(self, tape: Tape, clock: Clock, saved_state: Callable[[], bytes]) -> None:
        self._tape, self._clock, self._saved_state = tape, clock, saved_state
        self._due_in_s = inf

    def keep_in(self, record: RecordWriter) -> None:
        self._record, self._due_in_s, self._tape.on_alarm = record, EVERY_S, self._take

    def __enter__(self) -> None:
        """Around each stretch of running."""
        self._tape.set_alarm(monotonic() + self._due_in_s)

    def __exit__(self, *_: object) -> None:
        self._due_in_s = self._tape.set_alarm(inf) - monotonic()

    def hasten(self) -> None:
        """After what a replay does not repeat, such as a note."""
        self._due_in_s = 0.0

    def _take(self) -> None:
        record, began = self._record, monotonic()
        if record.checkpoint_bytes <= _FREE_BYTES + _SPACE_SHARE * record.sample_bytes:
            with suppress(CannotSaveError):  # going back then starts from an earlier one
                record.add_checkpoint(self._clock.tick, self._saved_state())
        now = monotonic()
        self._tape.set_alarm(now + max(EVERY_S, (now - began) / _TIME_SHARE))
