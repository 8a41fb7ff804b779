"""Notes when outputs jump and commands change, so that a finer run can tell what even its steps do not resolve."""

from array import array
from collections import defaultdict
from collections.abc import Container, Sequence

import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.traces import Trace

_SHARE = 0.25  # of an output's range so far; a smaller jump is no pulse's edge


class Jumps:
    SAVED = ("ticks", "levels", "first_given", "_ranges", "_given", "_before", "_values")

    def __init__(self, outputs: Container[int], driven: Container[int], commands: Sequence[int]) -> None:
        """`driven` has the outputs whose model has wired inputs. They jump as those are read, through no event."""
        self.ticks: dict[int, array[float]] = defaultdict(lambda: array("d"))  # by slot
        self.levels: dict[int, array[float]] = defaultdict(lambda: array("d"))  # before and after each of those
        self.first_given: dict[int, int] = {}  # the tick of each command's first change, unless that was to 0
        self._outputs, self._driven = outputs, driven
        self._ranges: dict[int, tuple[float, float]] = {}
        self._commands = np.array(commands, np.intp)
        self._given = b""
        self._before: dict[int, tuple[int, float]] = {}  # each command's last change, and its value until then
        self._values: Values = np.zeros(0)

    def follow(self, trace: Trace, values: Values) -> None:
        """`values` are still those of the period's start."""
        at_once = np.flatnonzero(np.diff(trace.ticks) == 0)
        for column, slot in enumerate(trace.slots):
            if slot not in self._outputs or (slot in self._driven and not len(at_once)):
                continue
            path, sample = trace.rows[:, column], float(values[slot])
            low, high = self._ranges.get(slot, (sample, sample))
            self._ranges[slot] = low, high = min(low, float(path.min())), max(high, float(path.max()))
            least = _SHARE * (high - low)
            if slot not in self._driven and abs(path[0] - sample) > least:
                self.ticks[slot].append(trace.ticks[0])
                self.levels[slot].extend((sample, path[0]))
            if len(rows := at_once[np.abs(path[at_once + 1] - path[at_once]) > least]):
                self.ticks[slot].extend(trace.ticks[rows].tolist())
                self.levels[slot].extend(np.column_stack((path[rows], path[rows + 1])).ravel().tolist())

    def sample(self, tick: int, values: Values) -> None:
        """A command that keeps changing is a signal. Only one that goes back to what it was is a pulse."""
        now = values[self._commands]
        if (given := now.tobytes()) == self._given:
            return
        for at in np.flatnonzero(now != self._values).tolist() if self._given else ():
            slot = int(self._commands[at])
            self.first_given.setdefault(slot, tick if now[at] else -1)
            began, before = self._before.get(slot, (0, np.nan))
            if now[at] == before:
                if began not in self.ticks[slot][-1:]:
                    self.ticks[slot].append(began)
                    self.levels[slot].extend((before, self._values[at]))
                self.ticks[slot].append(tick)
                self.levels[slot].extend((self._values[at], before))
            self._before[slot] = tick, float(self._values[at])
        self._given, self._values = given, now
