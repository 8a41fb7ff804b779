"""When a straight line between two samples would mislead, and how many rows may stand in its place."""

from collections.abc import Sequence
from itertools import pairwise

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.program import SPLIT, Motion

# A parabola s (1 - s) times this, times its distance from the line at SPLIT, passes through all three samples.
BULGE = 1 / (SPLIT * (1 - SPLIT))
# The bulge, as a share of the output's range, whose area is 1e-4 of that range.
AREA_SHARE = 6e-4
JUMP_SHARE = 0.03
# A held input makes a sawtooth of most outputs. Teeth under this share of the value count only as new extremes.
RIPPLE_SHARE = 1e-4
LIMIT_COUNT = 5
MAX_ROWS = 16_384


class Scale:
    """The range of some outputs in the periods that were looked into, and the rounding noise found in each."""

    SAVED = ("low", "high", "noise")

    def __init__(self, initial: Sequence[float], tolerance: float) -> None:
        self.tolerance = tolerance
        self.low, self.high, self.noise = list(initial), list(initial), [0.0] * len(initial)

    def widen(self, row: Sequence[float]) -> None:
        low, high = self.low, self.high
        for at, value in enumerate(row):
            if value < low[at]:
                low[at] = value
            elif value > high[at]:
                high[at] = value

    def slack(self, at: int) -> float:
        """A difference that means nothing."""
        return self.tolerance * max(self.high[at], -self.low[at]) + self.noise[at]

    def bent(self, first: Sequence[float], inside: Sequence[float], last: Sequence[float], looseness: float) -> bool:
        """Whether a line would miss a peak, or too much of the area."""
        for at, (a, between, b) in enumerate(zip(first, inside, last, strict=True)):
            bulge = abs(between - a - SPLIT * (b - a)) * BULGE - self.slack(at)
            if 2 * bulge > abs(b - a) or bulge > looseness * AREA_SHARE * (self.high[at] - self.low[at]):
                return True
        return False

    def limits(self) -> list[float]:
        """What `judge` takes, for each output in turn."""
        found: list[float] = []
        for at, (low, high) in enumerate(zip(self.low, self.high, strict=True)):
            slack, size = self.slack(at), high - low
            found += slack / BULGE, AREA_SHARE * size / BULGE, JUMP_SHARE * size + slack, (low + high) / 2, size / 2
        return found


def judge(samples: ca.SX, previous: ca.SX, limits: ca.SX, motion: Motion) -> tuple[ca.SX, ca.SX]:
    """Whether one output jumps at the start of a fused period, and whether it then bends. Each operation counts."""
    first, inside, last, bends = samples.nonzeros()
    slack, most_bend, most_jump, middle, reach = limits.nonzeros()
    if motion == "stepwise":
        return ca.ne(last, previous), ca.SX(0)
    jump, change = ca.fabs(first - previous), last - first
    jumps = ca.SX(0) if motion == "continuous" else jump > most_jump
    if motion == "held":
        return jumps, bends
    size = ca.fabs(change)
    if motion == "mixed":
        outside = jump + size - ca.fabs(last - previous)  # twice the distance from the samples' span
        ripple = (ca.fabs(first - middle) <= reach) * (2 * RIPPLE_SHARE) * ca.fabs(last)
        jumps += outside > BULGE * slack + ripple
    return jumps, bends + (ca.fabs(inside - first - SPLIT * change) > ca.fmin(most_bend, size * (0.5 / BULGE)) + slack)


def misleading(ticks: Sequence[float], values: Sequence[float], previous: float, size: float, slack: float) -> bool:
    """The same question, of a period that has been followed."""
    start, first, last = ticks[0], values[0], values[-1]
    slope = (last - first) / (ticks[-1] - start)
    return (
        max(max(values) - max(previous, last), min(previous, last) - min(values)) > slack
        or abs(first - previous) > JUMP_SHARE * size + slack
        or max(abs(value - first - slope * (tick - start)) for tick, value in zip(ticks, values, strict=True))
        > AREA_SHARE / 4 * size + slack
    )


def thinned(ticks: Values, values: Values) -> tuple[Values, Values]:
    """One output in about MAX_ROWS rows, and more for its crossings of 0.5. Extremes and areas stay as they were."""
    edges = np.linspace(0, len(ticks) - 1, MAX_ROWS // 9).astype(np.intp)
    extremes = [a + int(pick(values[a : b + 1])) for a, b in pairwise(edges) for pick in (np.argmin, np.argmax)]
    crossings = np.flatnonzero((np.diff(values >= 0.5)) | (np.diff(values > 0.5)))
    kept = np.unique(np.concatenate([edges, extremes, crossings, crossings + 1]))
    # Between two kept rows, the first and last of those dropped are set to the level that has the same area.
    wide = np.diff(kept) > 3
    a, b = kept[:-1][wide], kept[1:][wide]
    areas = np.concatenate([[0.0], np.cumsum(np.diff(ticks) * (values[1:] + values[:-1]))])
    ramps = (ticks[a + 1] - ticks[a]) * values[a] + (ticks[b] - ticks[b - 1]) * values[b]
    width = ticks[b] + ticks[b - 1] - ticks[a + 1] - ticks[a]
    level = np.divide(areas[b] - areas[a] - ramps, width, out=values[a], where=width > 0)
    bounds = (extreme.reduceat(values, kept)[:-1][wide] for extreme in (np.minimum, np.maximum))
    levelled, keep = values.copy(), np.ones(len(ticks), dtype=bool)
    levelled[a + 1] = levelled[b - 1] = np.clip(level, *bounds)
    for start, stop in zip(a.tolist(), b.tolist(), strict=True):
        keep[start + 2 : stop - 1] = False
    return ticks[keep], levelled[keep]
