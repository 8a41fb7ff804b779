"""In a finer run, follows what a script's calls give from tick to tick, and shows what lay between two of them."""

import math
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise

from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.headings import STEADY

_SPACING_M = 0.05  # between the rays that fill a gap
_MOST_RAYS = 32
_UNEVEN = 3  # times its last moves

_Past = tuple[float, ...]
_Ray = Sequence[float]


class Readings:
    SAVED = ("_tick", "_before", "_now", "_turns", "_told")

    def __init__(self, clock: Clock, on_the_way: Callable[[float, float, float], float]) -> None:
        """`on_the_way` takes an origin, a sample and a target, and gives a value at the scripts' numbers."""
        self._clock, self._on_the_way = clock, on_the_way
        self._tick = -1
        self._before: dict[Hashable, list[_Past]] = {}
        self._now: dict[Hashable, list[_Past]] = {}
        self._turns: dict[Hashable, int] = {}
        self._told: dict[Hashable, list[float]] = {}  # in this tick, by call and sample

    def follow(self, call: Hashable, values: Sequence[float], *, is_size: bool = False) -> list[float]:
        """A size is a distance or the like, whose square is smooth where it is least."""
        shown, key = [self._shown(past, is_size) for past in self._note(call, values)], (call, *values)
        if shown != list(values):
            self._told[key] = shown
        return self._told.get(key, shown)  # a check sees what ended the wait before it

    def peak(self, call: Hashable, value: float) -> float | None:
        """The value at which it turned since the last tick, if it did."""
        return _turn(*self._note(call, [value]))

    def sweep(
        self, call: Hashable, ray: _Ray, score: Callable[[_Ray], float], at_shapes: Callable[[_Ray, _Ray], list[float]]
    ) -> _Ray:
        """Of the rays that a steadily moving one has passed through, that which stands out most.

        `at_shapes` gives the shares of the way between two rays at which a thin shape or a gap may lie.
        """
        pasts = self._note(call, ray)
        if len(pasts[0]) < 3:
            return ray
        course = list(zip(*pasts, strict=True))
        *moves, moved = (math.dist(*it) for it in pairwise(course))
        # A place that was itself shown at a threshold moves unevenly, but does not leap.
        if not 0 < moved <= _UNEVEN * max(moves) < math.inf:
            return ray
        last, is_steady = course[-2], abs(moved - moves[-1]) <= STEADY * moved
        count = min(_MOST_RAYS, math.ceil(moved / _SPACING_M)) if is_steady else 1
        if not (shares := [*(at / count for at in range(1, count)), *at_shapes(last, ray)]):
            return ray
        rays = [[a + (b - a) * share for a, b in zip(last, ray, strict=True)] for share in (0.0, *shares, 1.0)]
        scores = [score(it) for it in rays]
        low, high = sorted((scores[0], scores[-1]))
        beyond, at = max((max(low - it, it - high), at) for at, it in enumerate(scores))
        return rays[at] if beyond > 0 else ray

    def _note(self, call: Hashable, values: Sequence[float]) -> list[_Past]:
        """Each value after those of the three ticks before. Calls that are alike are told apart by their turn."""
        if (tick := self._clock.tick) != self._tick:
            self._before = self._now if tick == self._tick + 1 else {}
            self._tick, self._now, self._turns, self._told = tick, {}, {}, {}
        turn = self._turns[call] = self._turns.get(call, 0) + 1
        before = self._before.get((call, turn), [])
        if len(before) != len(values):
            before = [()] * len(values)
        pasts = self._now[call, turn] = [(*past[-3:], value) for past, value in zip(before, values, strict=True)]
        return pasts

    def _shown(self, past: _Past, is_size: bool) -> float:
        now = past[-1]
        if len(past) < 3 or now == past[-2] == past[-3]:
            return now
        squares = tuple(it * it for it in past) if is_size else past
        if (turn := _turn(squares)) is not None:
            return math.sqrt(max(turn, 0.0)) if is_size else turn
        earlier, change = past[-2] - past[-3], now - past[-2]
        if abs(change - earlier) > STEADY * abs(change):
            return now
        if not is_size:
            return self._on_the_way(past[-2] + earlier, now, now + change)
        ahead = 3 * (squares[-1] - squares[-2]) + squares[-3]
        turn = _turn((*squares[-3:], ahead))
        return self._on_the_way(now, now, math.sqrt(max(ahead if turn is None else turn, 0.0)))


def _turn(past: _Past) -> float | None:
    """The top of the parabola through the samples, if they lie on one and it came in the last step."""
    if len(past) < 4:
        return None
    first, second, third = (after - before for before, after in pairwise(past))
    bend = third - second
    if not bend or not abs(bend - (second - first)) <= STEADY * abs(bend):
        return None
    slope = third + bend / 2
    return past[-1] - slope * slope / (2 * bend) if 0 < slope / bend < 1 else None
