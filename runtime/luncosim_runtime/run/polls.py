"""What a reading did between the samples of a script that takes it at intervals."""

import math
from bisect import bisect_right
from collections.abc import Callable
from itertools import pairwise
from statistics import median

from luncosim_core.diagnostics import Location
from luncosim_runtime.policy.structure import has_timed_loop
from luncosim_runtime.policy.tasks import Task
from luncosim_runtime.policy.transcript import CallAnswers, floats_of
from luncosim_runtime.rhai import Value
from luncosim_runtime.rhai.uses import COMPARED, Use
from luncosim_runtime.verification.facts import Reach

EXTREMES = {Use("passed", "max"), Use("passed", "min")}
FEW_SAMPLES = 8  # a task may read a port at as many chosen moments
_JITTER = 2  # ticks

Side = Callable[..., float]  # max or min


def hidden_peaks(
    track: CallAnswers, side: Side, tree: Task | None, *, is_shown: bool = False, reach: Reach | None = None
) -> dict[int, Value]:
    """By the tick of the sample before. Only of a reading that is polled, and not where the polling paused.

    `is_shown` says that every sample counts, whatever the script does with it. `reach` is the port's, in the whole run.
    """
    steps = [after - before for before, after in pairwise(track.ticks)]
    is_kept = not track.uses.isdisjoint(EXTREMES)
    counts = is_shown or is_kept or COMPARED in track.uses
    is_looped = counts and track.hook == "task" and bool(tree and has_timed_loop(tree))
    if is_shown and track.hook == "on_tick" and len(steps) == 1:  # a third sample was not yet due
        is_looped = max(track.ticks[0], track.gaps[1].ticks if 1 in track.gaps else 0) <= steps[0] + _JITTER
    if not is_looped and len(steps) < (2 if is_kept or track.hook == "on_tick" else FEW_SAMPLES):
        return {}
    if (usual := median(steps or [max([*track.ticks, *(it.ticks for it in track.gaps.values())])])) <= 1:
        return {}
    found: dict[int, Value] = {}
    ends = {index: gap.high if side is max else gap.low for index, gap in track.gaps.items()}
    if reach and (own := _unseen(track, side, reach, usual)):
        ends[own[0]] = [own[1]]
    for index, between in ends.items():
        is_last = index == len(steps)
        if is_last and not (counts and (index not in track.gaps or track.gaps[index].ticks <= usual)):
            continue
        if not is_last and abs(steps[index] - usual) > _JITTER:
            continue
        before, after = (floats_of(track.answers[it][0]) for it in (index, index + (not is_last)))
        peak = [it if side(a, b, it) != side(a, b) else a for a, b, it in zip(before, after, between, strict=False)]
        if peak != before:
            found[track.ticks[index]] = peak if type(track.answers[index][0]) is list else peak[0]
    return found


def _unseen(track: CallAnswers, side: Side, reach: Reach, usual: float) -> tuple[int, float] | None:
    """An extreme that came between two ticks, or in the wait before the first sample, and the sample that missed it."""
    value, tick = (reach.high, reach.high_at) if side is max else (reach.low, reach.low_at)
    seen = [*(it for each in track.answers for it in floats_of(each[0]))]
    seen += (it for gap in track.gaps.values() for it in (*gap.low, *gap.high))
    if not seen or side(value, *seen) == side(seen) or not track.ticks[0] - usual - _JITTER <= (tick or 0):
        return None
    if tick is None:
        return (0, value) if track.ticks[0] else None
    return (max(0, bisect_right(track.ticks, tick) - 1), value) if tick <= track.ticks[-1] + usual else None


def heeds_at_intervals(first_break: Callable[[float, float], int | None]) -> bool:
    """Whether a reading that is taken on every tick counts only on lone ticks, again and again.

    `first_break` gives the tick of the outcome, if the reading is at its worst from one tick to another.
    A debounce needs more than one tick, and a monitor that is armed for a phase heeds the next tick too.
    """
    start = 0
    for _ in range(2):
        if (tick := first_break(start, math.inf)) is None or first_break(tick, tick) is None:
            return False
        if first_break(tick + 1, tick + _JITTER) is not None:
            return False
        start = tick + 1
    return True


def with_values(values: dict[Location, dict[int, Value]], value: Value, tick: int, at: Location) -> Value:
    return values.get(at, {}).get(tick, value)
