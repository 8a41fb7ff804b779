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
# A held input makes a sawtooth of most outputs. Teeth under this share of the value count only as new extremes.
RIPPLE_SHARE = 1e-4
FLOOR = 1e-14  # less than this is rounding, in an output that should be zero
MAX_ROWS = 16_384


def judge(samples: ca.SX, before: ca.SX, tolerance: float, stepwise: bool, continuous: bool) -> tuple[ca.SX, ...]:
    """Whether one output jumps and whether it bends, in a fused period. Then its last sample, lowest and highest."""
    first, inside, last, rough = samples.nonzeros()
    previous, low, high = before.nonzeros()
    jumps = bends = ca.SX(0)
    if stepwise:
        return ca.ne(last, previous), bends, last, low, high
    low, high = ca.fmin(low, last), ca.fmax(high, last)
    slack, size, change = tolerance * ca.fmax(high, -low) + FLOOR, high - low, last - first
    if not continuous:
        jump = ca.fabs(first - previous)
        outside = jump + ca.fabs(change) - ca.fabs(last - previous)  # twice the distance from the samples' span
        excess = ca.fmax(jump - JUMP_SHARE * size, outside - 2 * RIPPLE_SHARE * ca.fabs(last))
        jumps = ca.fmax(excess, ca.fmax(first - high, low - first)) > slack
        low, high = ca.fmin(low, first), ca.fmax(high, first)
    if not ca.is_equal(first, last):
        bulge = ca.fabs(inside - first - SPLIT * change) * BULGE
        bends = bulge > ca.fmin(AREA_SHARE * size, 0.5 * ca.fabs(change)) + slack
    return jumps, bends + rough, last, low, high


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
