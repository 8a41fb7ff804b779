"""Finds the strides that a run can take. docs/timing.md gives the rules, with the numbers used here.

The inputs of the first half of a stride are those of its start, and the inputs of the second half those of its end.
That is the trapezium rule, so what a model adds up is right to second order, and what it passes on is not late.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.cosim.clock import NEVER, Clock
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.strider import Stride, Strider
from luncosim_runtime.cosim.sums import Sum

_FIRST_TICK = 2**14  # a shorter run would not repay building the long steps
_SHORTEST = 16  # ticks, which cost about as much as one try
_LONGEST = 2**24
_LONGEST_WAIT = 2**10
_MOST_CREDIT = 64 * _SHORTEST
_MOST_ROUNDS = 12
# As shares of a port's scale: how far an input may move, and how far a port may lie from a straight line.
_MOVE, _BEND = 1e-2, 2.5e-5
_BEND_SHOWN = 1e-3  # where that line is only for plots
# The scale is the port's range, but follows its size down to a share of that, and is at least a share of its size.
_SHARE_OF_RANGE, _SHARE_OF_SIZE = 1e-2, 1e-3
_LEAST_SCALE = 1e-7  # so that rounding around a zero is no motion
_LEAST_LEFT = 1e-3  # of an input's scale
_CLOSING = 0.25  # of an input's largest miss, which shows that a loop of wires forgets its guess
_DOUBLING = 0.4  # of what is allowed, below which a stride of twice the length should pass


class Strides:
    """What it does depends only on the run so far, and never on how many ticks it is asked for."""

    SAVED = (
        "next_try",
        "_low",
        "_high",
        "_past",
        "_past_tick",
        "_length",
        "_barrier",
        "_debt",
        "_has_jumped",
        "any_taken",
    )

    def __init__(
        self,
        clock: Clock,
        table: PortTable,
        striders: Sequence[Strider],
        watched: Iterable[int],
        fineness: int,
        *,
        is_eager: bool = False,
    ) -> None:
        """With no striders, every tick is visited. Monitors, alarms and event prims read the `watched` ports.

        An eager run is one of days with many small jumps. It begins early, and never waits long for another try.
        """
        self._clock, self._table, self._striders, self._fineness = clock, table, striders, fineness
        self._most_bends = np.full(len(table.values), _BEND_SHOWN / fineness**2)
        read = (slot for it in striders for slot in it.inputs)
        self._most_bends[[*watched, *read]] = _BEND / fineness**2
        self.stops: set[int] = set()  # ticks that must be sampled, and that leave the strides before them as they are
        self._staleness = max((it.staleness for it in striders), default=0)
        self._first_tick = _LONGEST_WAIT if is_eager else _FIRST_TICK * fineness
        self._most_debt = _SHORTEST if is_eager else _LONGEST_WAIT
        self.next_try = _LONGEST_WAIT if striders else NEVER  # until then the master visits each tick
        self.under_way: Stride | None = None
        self.any_taken = False
        self._change = np.zeros(0)  # of each port, in that one
        self._after = np.zeros(0)
        self._low, self._high = np.full(len(table.values), np.inf), np.full(len(table.values), -np.inf)
        self._past, self._past_tick = np.zeros(len(table.values)), 0  # the ports at the last try
        self._length = _SHORTEST
        self._barrier = 0  # a stride to this tick was dropped, so none grows until it is passed
        self._debt = -_MOST_CREDIT  # what tries have cost beyond what they saved, in ticks
        self._has_jumped = False  # something was due since the last try
        self._wired: tuple[Mapping[int, Sum], NDArray[np.intp]] | None = None

    def begin(self) -> None:
        """Have a stride under way, or else move `next_try` on."""
        tick, before = self._clock.tick, self._table.values.copy()
        finite, span = np.where(np.isfinite(before), before, 0.0), tick - self._past_tick
        slope = (finite - self._past) / max(1, span)
        self._past, self._past_tick = finite, tick
        np.minimum(self._low, finite, out=self._low)
        np.maximum(self._high, finite, out=self._high)
        if tick < self._first_tick:
            self.next_try = tick + _LONGEST_WAIT
            return
        has_jumped, self._has_jumped, reach = self._has_jumped, False, self._reach(tick)
        if has_jumped:
            wait = 2  # for a slope with no jump in it
        elif reach - tick < _SHORTEST:
            wait, self._has_jumped = max(reach - tick, 0) + 2, True
        elif self._find(before, slope, span, reach):
            return
        else:
            wait, self._length = _SHORTEST, _SHORTEST
        self._debt = min(self._debt + _SHORTEST // 2, self._most_debt)
        self.next_try = tick + max(wait, self._debt)

    def _find(self, before: Values, slope: Values, span: int, reach: int) -> bool:
        tick, size, extent = self._clock.tick, np.abs(self._past), self._high - self._low
        scales = np.minimum(extent, np.maximum(size, _SHARE_OF_RANGE * extent))
        scales = np.maximum(scales, _SHARE_OF_SIZE * size + _LEAST_SCALE)
        while (ticks := min(self._length, (reach - tick) & ~1)) >= _SHORTEST:
            if not self._try(Stride(tick, ticks, before, scales, self._fineness), slope, span):
                self._length, self._barrier, self._debt = _power_below(ticks), tick + ticks, self._debt + _SHORTEST
            elif stops := [stop for stop in self.stops if tick < stop <= tick + ticks]:
                self.drop()
                reach = min(stops) - 1
            else:
                self._debt = max(self._debt - ticks + _SHORTEST, -_MOST_CREDIT)
                return True
        return False

    def follow(self, tick: int) -> bool:
        """Move along the stride as far as that tick. Whether its end is reached."""
        stride, values = self.under_way, self._table.values
        assert stride is not None
        self._clock.tick = tick = min(tick, stride.end)
        if tick < stride.end:
            values[:] = stride.before + self._change * ((tick - stride.start) / stride.ticks)
            return False
        values[:], self.any_taken = self._after, True
        self._end(is_taken=True)
        return True

    def drop(self) -> None:
        """Back to where the stride began."""
        stride = self.under_way
        assert stride is not None
        self._table.values[:], self._clock.tick = stride.before, stride.start
        self._end(is_taken=False)

    def _end(self, *, is_taken: bool) -> None:
        self.under_way = None
        for strider in self._striders:
            strider.end(is_taken)

    def _reach(self, tick: int) -> int:
        reach = NEVER
        for strider in self._striders:
            if (reach := min(reach, strider.reach(tick))) <= tick:
                break
        return reach

    def _try(self, stride: Stride, slope: Values, span: int) -> bool:
        self.under_way, self._clock.tick = stride, stride.end
        if self._is_sound(stride, slope, span):
            self._after = self._table.values.copy()
            self._table.values[:], self._clock.tick = stride.before, stride.start
            return True
        self.drop()
        return False

    def _is_sound(self, stride: Stride, slope: Values, span: int) -> bool:
        inputs, ticks, fineness = self._inputs(), stride.ticks, self._fineness
        most_moves = stride.scales[inputs] * (_MOVE / fineness)
        if (np.abs(slope[inputs]) * ticks > 2 * most_moves).any():
            return False
        if not (all(it.depart(stride) for it in self._striders) and self._arrive(stride, slope, inputs)):
            return False
        change = self._change
        # How far the parabola through the last three samples lies from the stride's line.
        bends = np.abs(change - slope * ticks) * (ticks / (4 * (ticks + span)))
        # Ordinary ticks make a staircase of a stale output, so a line is no worse if it lies within a step of that.
        stairs = np.abs(change) * (self._staleness / ticks / 2)
        # An input that dies away may grow again, so its errors count against what is left of it.
        scales, left = stride.scales.copy(), np.abs(stride.before[inputs]) + np.abs(change[inputs]) / _MOVE
        scales[inputs] = np.clip(left, _LEAST_LEFT * scales[inputs] + _LEAST_SCALE, scales[inputs])
        bent = float(((bends - stairs) / (scales * self._most_bends)).max(initial=0))
        moved = float((np.abs(change[inputs]) / most_moves).max(initial=0))
        if not (bent <= 1 and moved <= 1):
            return False
        ends, room = (stride.before, self._table.values), 2 * bends
        low, high = np.minimum(*ends) - room, np.maximum(*ends) + room
        if not all(it.allows(stride, low, high) for it in self._striders):
            return False
        if max(bent**0.5, moved) < _DOUBLING and ticks == self._length and stride.end >= self._barrier:
            self._length = min(2 * ticks, _LONGEST)
        return True

    def _arrive(self, stride: Stride, slope: Values, inputs: NDArray[np.intp]) -> bool:
        """Repeat the second half until the inputs that it was given are those that it leads to."""
        values, before, ticks = self._table.values, stride.before, stride.ticks
        # A miss that the next stride takes for the truth may come again in every tick, so it must be that small.
        harmless = stride.scales[inputs] * (_BEND / ticks)
        given = before[inputs] + slope[inputs] * (ticks - 1)
        for _ in range(_MOST_ROUNDS):
            values[inputs] = given
            if not all(it.arrive(stride) for it in self._striders):
                return False
            self._table.wiring.propagate()
            self._change = np.where(values == before, 0.0, values - before)
            wanted = values[inputs] - self._change[inputs] / ticks  # an input is read a tick before its effect shows
            misses = np.abs(wanted - given)
            if (misses <= harmless).all():
                return True
            harmless, given = np.maximum(harmless, _CLOSING * misses), wanted
        return False

    def _inputs(self) -> NDArray[np.intp]:
        """Those that wires write. A hold or a swap replaces the sums."""
        sums = self._table.wiring.sums
        if not self._wired or self._wired[0] is not sums:
            slots = sorted({slot for it in self._striders for slot in it.inputs if slot in sums})
            self._wired = sums, np.array(slots, np.intp)
        return self._wired[1]


def _power_below(ticks: int) -> int:
    return (1 << (ticks - 1).bit_length()) >> 1
