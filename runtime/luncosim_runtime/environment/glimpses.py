"""In a finer run, finds what a line of sight passed between two looks, such as a mast's shadow or a gap in a wall.

The later look then shows that in place of its own view, so that a margin which depends on it moves.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from functools import partial

from luncosim_runtime.environment.obstacles import Obstacles, lifted
from luncosim_runtime.environment.solids import Solids
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.vectors import into, minus, plus, unit

_MOST_TRIES = 64  # between two looks: enough to close in on two edges to a ten-thousandth of the way
_STILL = 1e-4  # m at the eye, and as many radians
_MOST_LOOKS = 256
_Line = tuple[Vector, Vector]


class _Tube:
    """Lines near one line, which a set of solids stops all or none of. It saves a search at most looks."""

    def __init__(self) -> None:
        self._known: tuple[Solids, _Line, list[float], bool] | None = None
        self._looks = 1  # how many moves wide to try the next

    def answer(self, solids: Solids, before: _Line, now: _Line) -> bool | None:
        """Of all lines between those two. None if they may differ."""
        if self._known and self._known[0] is solids:
            _, middle, slacks, stops = self._known
            if all(math.dist(line[end], middle[end]) <= slacks[end] for line in (before, now) for end in (0, 1)):
                return stops
        slacks = [self._looks * math.dist(old, new) for old, new in zip(before, now, strict=True)]
        found = solids.always_stops(now[0], unit(minus(now[1], now[0])), math.dist(*now), *slacks)
        self._known = None if found is None else (solids, now, slacks, found)
        self._looks = max(1, self._looks // 4) if found is None else min(_MOST_LOOKS, 2 * self._looks)
        return found


class Glimpses:
    SAVED = ("_lines",)

    def __init__(self) -> None:
        self.is_showing = True  # a stride bounds its own way
        # By viewer: its last line's start and end in the frame of each set of solids. Replaced whole, to be undone.
        self._lines: dict[str, dict[str, _Line]] = {}
        self._tubes = defaultdict[tuple[str, str], _Tube](_Tube)

    def passed(
        self, viewer: str, obstacles: Iterable[Obstacles], start: Vector, way: Vector, reach: float, but: frozenset[str]
    ) -> Callable[[Vector], bool] | None:
        """Whether a ray near that way was stopped, at a moment when this one was not as it is at both looks."""
        sets = {
            f"{at}{body}": (solids, frame) for at, it in enumerate(obstacles) for body, solids, frame in it.sets(but)
        }
        ends = lifted(start), plus(lifted(start), way, reach)
        now = {name: (frame.inside(ends[0]), frame.inside(ends[1])) for name, (_, frame) in sets.items()}
        before, self._lines = self._lines.get(viewer, {}), self._lines | {viewer: now}
        if not (self.is_showing and reach and before.keys() == now.keys()):
            return None
        moves = {name: (math.dist(before[name][0], a), math.dist(before[name][1], b)) for name, (a, b) in now.items()}
        if all(near < _STILL and far < _STILL * (1 + reach) for near, far in moves.values()):
            return None

        answers = {self._tubes[viewer, name].answer(sets[name][0], before[name], now[name]) for name in sets}
        if True in answers or None not in answers:
            return None

        def ray(name: str, share: float, aside: Vector = way) -> tuple[Vector, Vector, float]:
            near, far = (plus(old, minus(new, old), share) for old, new in zip(before[name], now[name], strict=True))
            turn = into(sets[name][1].axes, minus(aside, way))
            return near, unit(plus(unit(minus(far, near)), turn)), math.dist(near, far) or _STILL

        def stops(share: float, aside: Vector = way) -> bool:
            return any(solids.stops(*ray(name, share, aside)) for name, (solids, _) in sets.items())

        if (usual := stops(0.0)) != stops(1.0):
            return None
        pending = deque([(0.5, 0.5)])
        for _ in range(_MOST_TRIES):
            if not pending:
                break
            middle, half = pending.popleft()
            answers = {
                solids.always_stops(*ray(name, middle), *(half * it for it in moves[name]))
                for name, (solids, _) in sets.items()
            }
            if stops(middle) != usual:
                return partial(stops, middle)
            if None in answers and True not in answers:
                pending += [(middle - half / 2, half / 2), (middle + half / 2, half / 2)]
        return None
