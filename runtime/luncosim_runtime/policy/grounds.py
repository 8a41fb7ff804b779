"""What the scripts had read and checked, on which a PASS rests. Kept only in a run that has a scripted case."""

from collections.abc import Callable, Sequence

from luncosim_core.diagnostics import Location
from luncosim_runtime.cosim.traces import ACTIVE
from luncosim_runtime.rhai.uses import place_of_running_call

_MOST_ABSENT = 1000


class Grounds:
    SAVED = ("speakers", "last_spoke", "read", "read_invalid", "absent", "checked")

    def __init__(self, flags_of: Callable[[int], Sequence[int]]) -> None:
        """`flags_of` gives the flags without which a port's value means nothing."""
        self._flags_of = flags_of
        self.speakers: dict[tuple[str, str], int] = {}  # the tick of the first PASS, by script and channel
        self.last_spoke = -1  # the latest of those
        self.read: dict[tuple[str, int], int] = {}  # the first tick, by script and port
        self.read_invalid: dict[tuple[str, int, int], int] = {}  # and by the flag that was down
        # By script, place and name: the first tick at which that was not found, and what is lacking.
        self.absent: dict[tuple[str, Location, str], tuple[int, str]] = {}
        self.checked: set[tuple[str, Location]] = set()  # the checks and the readings that were made

    def note_pass(self, script: str, channel: str, tick: int) -> None:
        self.last_spoke = max(self.last_spoke, self.speakers.setdefault((script, channel), tick))

    def note_read(self, script: str, slot: int, tick: int, cells: Sequence[float]) -> None:
        self.read.setdefault((script, slot), tick)
        for flag in self._flags_of(slot):
            if cells[flag] < ACTIVE:
                self.read_invalid.setdefault((script, slot, flag), tick)

    def note_absent(self, script: str, lack: str, name: str, tick: int) -> None:
        if len(self.absent) < _MOST_ABSENT:
            self.absent.setdefault((script, place_of_running_call(), name[:80]), (tick, lack))
