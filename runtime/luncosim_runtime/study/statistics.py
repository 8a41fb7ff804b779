"""Intervals, spreads and measures of influence."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from luncosim_core.studies import Spread

Floats = NDArray[np.float64]
_STANDARD = NormalDist()
_Z = _STANDARD.inv_cdf(0.975)
_MOST_BINS = 20
_MOST_GROUPS = 8
_LEAST_STRENGTH = 0.01
_ROUNDING = 1e-12  # of a limit


def wilson(passes: int, runs: int) -> tuple[float, float]:
    """At 95%."""
    middle = passes + _Z**2 / 2
    reach = _Z * math.sqrt(passes * (runs - passes) / runs + _Z**2 / 4)
    low, high = (middle - reach) / (runs + _Z**2), (middle + reach) / (runs + _Z**2)
    return low if passes else 0.0, high if passes < runs else 1.0


def spread_of(margins: Floats) -> Spread:
    least, p05, median, p95, most = np.quantile(margins, [0, 0.05, 0.5, 0.95, 1]).tolist()
    edges = _edges(least, most, min(_MOST_BINS, math.isqrt(len(margins)) + 1))
    bins = np.clip(np.searchsorted(edges, margins, side="right") - 1, 0, len(edges) - 2)
    counts = np.bincount(bins, minlength=len(edges) - 1).tolist()
    deviation = float(margins.std(ddof=1)) if least < most else 0.0
    return Spread(len(margins), least, p05, median, p95, most, float(margins.mean()), deviation, edges, counts)


def _edges(least: float, most: float, bins: int) -> list[float]:
    width = (most - least) / bins
    if width <= 1e-13 * max(abs(least), abs(most)):
        return [least, most]
    if least < 0 <= most:  # no bin holds both passes and failures
        return [step * width for step in range(math.floor(least / width), max(1, math.ceil(most / width)) + 1)]
    return [*(least + step * width for step in range(bins)), most]


def latin_points(count: int, inputs: int, random: np.random.Generator) -> Floats:
    """In the unit cube, with one in each slice of each input."""
    return (random.random((count, inputs)).argsort(axis=0) + random.random((count, inputs))) / max(1, count)


def without_rounding(margins: Floats, scale: float) -> Floats:
    """Margins that differ only by a solver's rounding become one, since ranks would make much of that."""
    known = np.isfinite(margins)
    levels, which = np.unique(margins[known], return_inverse=True)
    if len(levels) < 2:
        return margins
    is_new = np.diff(levels, prepend=-math.inf) > max(_ROUNDING * scale, 1e-3 * np.ptp(levels) / len(margins) ** 2)
    merged = margins.copy()
    merged[known] = levels[is_new][np.cumsum(is_new) - 1][which]
    return merged


def unexplained(given: Floats, outcome: Floats, *, is_grid: bool) -> Floats:
    """What is left of an outcome once one input's own effect is taken out. `given` is ranks."""
    if is_grid:
        groups = np.unique(given, return_inverse=True)[1]
        left = outcome - (np.bincount(groups, outcome) / np.bincount(groups))[groups]
    else:
        powers = np.vander(given / len(given), 4)
        left = outcome - powers @ np.linalg.lstsq(powers, outcome)[0]
    return np.asarray(np.round(left, 6))


def ranks(values: Floats) -> Floats:
    """Ties share their mean rank. The ranks are centred on zero."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2 - len(values) / 2)[which], np.float64)


def influence(given: Floats, outcome: Floats, *, is_choice: bool, chance: float | None) -> tuple[float, int] | None:
    """The strength and direction with which one set of ranks follows another. None if it could be noise.

    `chance` is how often noise may pass for influence, or None where there is no noise. A trend is measured by
    Spearman's correlation. A choice, or an effect that turns round, is measured by the correlation ratio of the
    ranks, and tested as Kruskal and Wallis do.
    """
    runs, total = len(outcome), float(outcome @ outcome)
    if not total or not given.any():
        return None
    levels, groups = np.unique(given, return_inverse=True)
    if not is_choice and chance is not None and len(levels) > _most_slices(runs):
        groups = _slices(given)
    sizes = np.bincount(groups)
    explained = float((np.bincount(groups, outcome) ** 2 / sizes).sum()) / total
    trend = 0.0 if is_choice else float(given @ outcome) / math.sqrt(float(given @ given) * total)
    if chance is not None:
        freedom = len(sizes) - 1
        if not _is_beyond(chance / 2, trend**2 * (runs - 1), 1):
            trend = 0.0
        if 0 < freedom < runs - 1 and _is_beyond(chance / 2, explained * (runs - 1), freedom):
            explained = 1 - (1 - explained) * (runs - 1) / (runs - 1 - freedom)  # less what any grouping explains
        else:
            explained = 0.0
    strength = min(1.0, math.sqrt(max(explained, trend**2)))
    if strength < _LEAST_STRENGTH:
        return None
    return round(strength, 6), int(math.copysign(1, trend)) if trend**2 > explained / 2 else 0


def swing(given: Floats, margins: Floats, *, is_grid: bool, is_trend: bool) -> float | None:
    """How far the margin moves over an input's range: along a fitted line, or between the means of groups of runs."""
    if len(given) < 2 or not np.ptp(given):
        return None
    if is_trend and not is_grid:
        share = (given - given.mean()) / np.ptp(given)
        return abs(float(share @ (margins - margins.mean()) / (share @ share)))
    groups = np.unique(given, return_inverse=True)[1] if is_grid else _slices(ranks(given))
    return float(np.ptp(np.bincount(groups, margins) / np.bincount(groups)))


def _slices(given: Floats) -> NDArray[np.intp]:
    """Groups of about equal size, from ranks."""
    return np.unique(((given / len(given) + 0.5) * _most_slices(len(given))).astype(int), return_inverse=True)[1]


def _most_slices(runs: int) -> int:
    return min(_MOST_GROUPS, max(2, runs // 10))


def _is_beyond(chance: float, chi_squared: float, freedom: int) -> bool:
    """By Wilson and Hilferty's cube root, which errs on the side of noise."""
    variance = 2 / (9 * freedom)
    return math.cbrt(chi_squared / freedom) > 1 - variance + _STANDARD.inv_cdf(1 - chance) * math.sqrt(variance)
