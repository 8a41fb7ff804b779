"""When a straight line between two samples would mislead, and how many rows may stand in its place."""

from itertools import pairwise

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.modelica.program import SPLIT

# A parabola s (1 - s) times this, times its distance from the line at SPLIT, passes through all three samples.
BULGE = 1 / (SPLIT * (1 - SPLIT))
# The bulge, as a share of the output's range, whose area is 1e-4 of that range.
AREA_SHARE = 6e-4
JUMP_SHARE = 0.03
FLOOR = 1e-14  # less than this is rounding, in an output that should be zero
MAX_ROWS = 16_384
STRAIGHT, JUMPS, BENDS = range(3)


def judge(samples: ca.SX, before: ca.SX, tolerance: float, stepwise: bool) -> tuple[ca.SX, list[ca.SX]]:
    """What a fused period was like for one output, and the new `before`: its last sample, lowest and highest."""
    first, inside, last, rough = samples.nonzeros()
    previous, low, high = before.nonzeros()
    low, high = ca.fmin(low, last), ca.fmax(high, last)
    if stepwise:
        return ca.ne(last, previous), [last, low, high]
    slack, size = tolerance * ca.fmax(high, -low) + FLOOR, high - low
    jump = ca.fabs(first - previous)
    outside = jump + ca.fabs(last - first) - ca.fabs(last - previous)  # twice the distance from the samples' span
    jumps = ca.fmax(jump - JUMP_SHARE * size, outside) > slack
    bulge = ca.fabs(inside - first - SPLIT * (last - first)) * BULGE
    bends = ca.logic_or(rough, ca.logic_not(bulge <= ca.fmin(AREA_SHARE * size, ca.fabs(last - first) / 2) + slack))
    return jumps + BENDS * bends, [last, low, high]


def misleading(ticks: Values, rows: Values, previous: Values, size: Values, slack: Values) -> bool:
    """The same question, of a period that has been followed. An output with no slack must not change at all."""
    first, last = rows[0], rows[-1]
    line = first + np.outer((ticks - ticks[0]) / (ticks[-1] - ticks[0]), last - first)
    beyond = np.maximum(rows.max(axis=0) - np.maximum(previous, last), np.minimum(previous, last) - rows.min(axis=0))
    excess = np.maximum(np.abs(rows - line).max(axis=0) - AREA_SHARE / 4 * size, beyond)
    return bool((np.maximum(excess, np.abs(first - previous) - JUMP_SHARE * size) > slack).any())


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
